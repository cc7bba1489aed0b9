//! The multivariate normal, against closed forms.

use std::f64::consts::TAU;

use gaussproc::MultivariateNormal;
use gaussproc::ndarray::{Array2, array, s};
use gaussproc::rand::{SeedableRng, rngs::StdRng};

use crate::common::read_columns;

fn chain() -> MultivariateNormal {
    let covariance = [[4.0, 2.0, 1.0], [2.0, 4.0, 2.0], [1.0, 2.0, 4.0]];
    MultivariateNormal::new(&[1.0, 2.0, 3.0], &covariance).unwrap()
}

fn assert_near(found: &MultivariateNormal, expected: &MultivariateNormal, tolerance: f64) {
    let mean = &found.mean() - &expected.mean();
    let covariance = &found.covariance() - &expected.covariance();
    let mut errors = mean.iter().chain(&covariance);
    assert!(errors.all(|error| error.abs() <= tolerance), "{found:?}");
}

#[test]
fn marginals_keep_the_order_asked_for() {
    let expected = MultivariateNormal::new(&[3.0, 1.0], &[[4.0, 1.0], [1.0, 4.0]]);
    assert_eq!(chain().marginal(&[2, 0]), expected);
}

#[test]
fn the_middle_of_a_markov_chain_separates_its_ends() {
    let ends = MultivariateNormal::new(&[2.0, 4.0], &[[3.0, 0.0], [0.0, 3.0]]).unwrap();
    assert_near(&chain().conditional(&[1], &[4.0]).unwrap(), &ends, 1e-14);
    let middle = MultivariateNormal::new(&[4.0], &[[2.4]]).unwrap();
    assert_near(
        &chain().conditional(&[2, 0], &[8.0, 1.0]).unwrap(),
        &middle,
        1e-14,
    );
    assert_eq!(chain().conditional(&[], &[]).unwrap(), chain());
    let nothing = chain().conditional(&[0, 1, 2], &[0.0; 3]).unwrap();
    assert_eq!(nothing.dimension(), 0);
}

#[test]
fn the_log_density_follows_the_formula_in_any_units() {
    for unit in [1e-100, 1.0, 1e100] {
        let covariance = array![[2.0 * unit * unit, unit], [unit, 2.0]];
        let normal = MultivariateNormal::new(&[0.0, 1.0], &covariance).unwrap();
        let expected = -1.0 - 0.5 * 3.0_f64.ln() - f64::ln(TAU * unit);
        assert!((normal.log_density(&[unit, 0.0]).unwrap() - expected).abs() < 1e-12);
    }
}

#[test]
fn estimates_survive_an_offset_and_any_layout() {
    let wide = array![[1.0, 0.0, 2.0, 0.0, 3.0], [2.0, 0.0, 6.0, 0.0, 4.0]] + 1e9;
    let found = MultivariateNormal::estimate(wide.slice(s![.., ..;-2]).t());
    let expected = MultivariateNormal::new(&[1e9 + 2.0, 1e9 + 4.0], &[[1.0, 1.0], [1.0, 4.0]]);
    assert_eq!(found, expected);
}

#[test]
fn draws_have_the_moments_asked_for() {
    let draws = chain().sample(100_000, &mut StdRng::seed_from_u64(1));
    let estimate = MultivariateNormal::estimate(&draws.unwrap()).unwrap();
    assert_near(&estimate, &chain(), 0.08);
}

#[test]
fn a_singular_normal_has_draws_but_no_density() {
    let mut rng = StdRng::seed_from_u64(2);
    let line = MultivariateNormal::new(&[0.0, 5.0], &[[1.0, 3.0], [3.0, 9.0]]).unwrap();
    for draw in line.sample(10, &mut rng).unwrap().rows() {
        assert!(draw[0] != 0.0 && (draw[1] - 5.0 - 3.0 * draw[0]).abs() < 1e-12);
    }
    assert!(line.log_density(&[0.0, 5.0]).is_err());
    let point = line.conditional(&[0], &[1.0]).unwrap();
    assert_eq!(point.sample(2, &mut rng).unwrap(), array![[8.0], [8.0]]);
}

#[test]
fn bad_input_is_named() {
    let new = |covariance: [[f64; 2]; 2]| MultivariateNormal::new(&[0.0; 2], &covariance).err();
    let mut rng = StdRng::seed_from_u64(3);
    for (error, words) in [
        (new([[1e-30, 1e-31], [0.0, 1e-30]]), "symmetric"),
        (new([[1e-30, 2e-30], [2e-30, 1e-30]]), "semi-definite"),
        (new([[-1e-30, 0.0], [0.0, 1.0]]), "semi-definite"),
        (new([[1.0, 0.0], [0.0, f64::NAN]]), "row 1"),
        (
            MultivariateNormal::new(&[0.0], &[[1.0, 0.0]]).err(),
            "columns",
        ),
        (
            MultivariateNormal::estimate(&[[1.0, 2.0]]).err(),
            "two samples",
        ),
        (chain().marginal(&[3]).err(), "3 variables"),
        (chain().conditional(&[1, 1], &[0.0; 2]).err(), "twice"),
        (chain().conditional(&[1], &[f64::NAN]).err(), "values"),
        (chain().log_density(&[0.0]).err(), "point"),
        (chain().sample(usize::MAX, &mut rng).err(), "count"),
        (chain().sample(1 << 50, &mut rng).err(), "count"),
    ] {
        assert!(error.expect(words).to_string().contains(words), "{words}");
    }
}

#[test]
#[ignore = "reads the folder GAUSSPROC_DATA"]
fn consecutive_days_in_aichi_give_the_known_figures() {
    let celsius = read_columns("aichi_daily_temp.csv", &["temp_c"]);
    let pairs = Array2::from_shape_fn((730, 2), |(day, lag)| celsius[(day + lag, 0)]);
    let normal = MultivariateNormal::estimate(&pairs).unwrap();
    let covariance = [[76.93263, 75.43888], [75.43888, 77.04298]];
    assert_near(
        &normal,
        &MultivariateNormal::new(normal.mean(), &covariance).unwrap(),
        5e-6,
    );
    let tomorrow = MultivariateNormal::new(&[24.838678], &[[3.068852]]).unwrap();
    assert_near(&normal.conditional(&[0], &[25.0]).unwrap(), &tomorrow, 5e-7);
}
