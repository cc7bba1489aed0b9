//! Given values, at the edges of what `f64` can do.

use gaussproc::kernel::*;
use gaussproc::ndarray::{Array2, Axis, array, s};
use gaussproc::{GaussianProcess, Mean, Result};
use rayon::prelude::*;

use crate::common::*;

fn exact(variance: f64) -> GaussianProcess {
    GaussianProcess::new(Rbf::new().variance(variance).length_scale(1.0))
}

fn between(kernel: Term, a: f64, b: f64) -> f64 {
    let prior = GaussianProcess::new(kernel).prior(&[a, b]).unwrap();
    prior.covariance()[(0, 1)]
}

#[test]
fn noise_belongs_to_rows_and_not_to_equal_inputs() -> Result<()> {
    let x = [0.0, 0.0];
    let gp = given(1.0, 1.0, 0.25).with_mean(Mean::Zero);
    let posterior = gp.condition(&x, &[1.0, 3.0])?;
    let latent = posterior.predict_joint(&x)?;
    assert_all_close(latent.mean(), &[16.0 / 9.0; 2], 1e-14);
    assert_all_close(latent.covariance(), &[1.0 / 9.0; 4], 1e-14);
    let expected = array![13.0, 4.0, 4.0, 13.0] / 36.0;
    let observed = posterior.predict_joint_observed(&x)?;
    assert_all_close(observed.covariance(), &expected, 1e-14);
    Ok(())
}

#[test]
fn given_values_are_in_the_units_of_the_data() -> Result<()> {
    let posterior = given(1e4, 1.0, 4.0).condition(&[0.0, 100.0], &[-100.0, 100.0])?;
    let prediction = posterior.predict(&[100.0])?;
    assert_close(prediction.mean[0], 99.96001599, 1e-8);
    assert_close(prediction.deviation()[0], 1.99960012, 1e-8);
    Ok(())
}

#[test]
fn a_repeated_exact_row_gets_jitter_and_says_so() -> Result<()> {
    let posterior = exact(1e8).condition(&[0.0, 1.0, 1.0, 2.0], &[0.0, 1e4, 1e4, 2e4])?;
    let means = posterior.predict(&[0.0, 1.0, 2.0])?.mean;
    assert_all_close(&means, &[0.0, 1e4, 2e4], 1e-3);
    assert!(posterior.jitter() > 0.0 && posterior.to_string().contains("jitter"));
    Ok(())
}

#[test]
fn tiny_exact_targets_are_interpolated_without_jitter() -> Result<()> {
    let x = [0.0, 1.0, 2.0];
    let y = [1e-9, 3e-9, 2e-9];
    let posterior = GaussianProcess::new(Rbf::new().length_scale(1.0)).condition(&x, &y)?;
    assert_all_close(&posterior.predict(&x)?.mean, &y, 1e-17);
    assert_eq!(posterior.jitter(), 0.0);
    Ok(())
}

#[test]
fn variances_keep_their_digits_when_the_noise_is_tiny() -> Result<()> {
    let x = grid(0.0, 1.0, 25);
    let new = grid(0.0, 1.0, 101);
    let posterior = given(1.0, 1.0, 1e-10).condition(&x, &x.pow2())?;
    let variances = posterior.predict(&new)?.variance;
    let is_plausible = |v: &f64| (1e-11..=1e-10).contains(v);
    assert!(variances.iter().all(is_plausible), "{variances}");
    let joint = posterior.predict_joint(&new)?;
    assert_all_close(&variances, joint.covariance().diag(), 1e-14);
    Ok(())
}

#[test]
fn prior_draws_on_a_singular_grid_have_the_right_moments() -> Result<()> {
    let x = series(201, |i| if i < 200 { i as f64 } else { 50.0 } / 199.0);
    let draws = exact(1.0).sample(&x, 4000, &mut rng())?;
    assert!(draws.iter().all(|draw| draw.is_finite()));
    assert_all_close(draws.column(200), draws.column(50), 1e-4);
    assert_all_close(&draws.mean_axis(Axis(0)).unwrap(), &[0.0; 201], 0.07);
    let moments = draws.t().dot(&draws.column(0)) / 4000.0;
    assert_all_close(&moments, &(-0.5 * x.pow2()).exp(), 0.09);
    Ok(())
}

#[test]
fn covariances_keep_their_digits_far_from_the_origin() {
    for t in [0.0, 1.7e9, 1.7e12, 1.7e15] {
        let found = between(Term::new(Rbf::new().length_scale(3.0)), t, t + 1.0);
        assert_close(found, 0.9459594689067654, 2.0 * f64::EPSILON);
    }
}

#[test]
fn each_kernel_has_its_textbook_value() {
    let periodic = Periodic::new().length_scale(2.0).period(4.0);
    let kernels = [
        Term::new(Rbf::new().length_scale(2.0)),
        Term::new(Matern12::new().length_scale(2.0)),
        Term::new(Matern32::new().length_scale(2.0)),
        Term::new(Matern52::new().length_scale(2.0)),
        Term::new(periodic),
        Term::new(Rbf::textbook(3.0, 5.0)),
    ];
    let expected = [
        0.8824969025845955,
        0.6065306597126334,
        0.7848876539574506,
        0.8286491424181253,
        0.7788007830714049,
        3.0 * f64::exp(-0.2),
    ];
    assert_all_close(&kernels.map(|k| between(k, 0.0, 1.0)), &expected, 1e-15);
}

#[test]
fn extreme_distances_and_shapes_reach_their_limits() {
    assert_eq!(between(Term::new(Matern52::new()), 0.0, 1e160), 0.0);
    let mixture = RationalQuadratic::new().length_scale(2.0).alpha(1e17);
    assert_close(between(Term::new(mixture), 0.0, 2.0), 0.60653066, 1e-8);
}

#[test]
fn a_periodic_kernel_repeats_along_each_column() -> Result<()> {
    let gp = GaussianProcess::new(Periodic::new().period(1.0));
    let prior = gp.prior(&[[0.0, 0.0], [1.0, 0.0], [0.0, 1.0]])?;
    assert_all_close(prior.covariance(), &[1.0; 9], 1e-15);
    Ok(())
}

#[test]
fn a_prediction_does_not_depend_on_the_points_beside_it() -> Result<()> {
    let (x, y) = sine();
    let posterior = automatic().condition(&x, &y)?;
    let alone = posterior.predict(&[3.3])?;
    let edges = [4, 8, 68, 256, 2048, 131_072];
    let places = Vec::from_iter(edges.iter().flat_map(|&edge| [edge - 1, edge]));
    let crowd = series(131_075, |i| if places.contains(&i) { 3.3 } else { 1e12 });
    let together = posterior.predict(&crowd)?;
    for place in places {
        assert_close(together.mean[place], alone.mean[0], 1e-13);
        assert_close(together.variance[place], alone.variance[0], 1e-13);
    }
    Ok(())
}

#[test]
fn the_order_of_the_rows_changes_nothing() -> Result<()> {
    let x = scatter(0, 41, 2);
    let new = scatter(100, 9, 2);
    let y = readings(&x);
    let order = Vec::from_iter((0..41).map(|i| i * 17 % 41));
    let mixed_x = x.select(Axis(0), &order);
    let mixed_y = y.select(Axis(0), &order);
    let gp = automatic();
    let mixed = automatic().condition(&mixed_x, &mixed_y)?;
    assert_same_posterior(&mixed, &gp.condition(&x, &y)?, &new, 1e-11);
    assert_same_posterior(&gp.fit(&mixed_x, &mixed_y)?, &gp.fit(&x, &y)?, &new, 1e-6);
    Ok(())
}

#[test]
fn every_form_and_layout_of_input_gives_the_same_answer() -> Result<()> {
    let x = scatter(0, 12, 2);
    let y = readings(&x);
    let gp = automatic();
    let expected = gp.condition(&x, &y)?;
    let column_major = x.t().as_standard_layout().into_owned().reversed_axes();
    let spaced =
        Array2::from_shape_fn((24, 6), |(i, c)| x[(i / 2, c / 3)] + (i % 2 + c % 3) as f64);
    let flipped = Array2::from_shape_fn((12, 2), |(i, c)| x[(11 - i, 1 - c)]);
    let backwards = series(24, |i| y[11 - i / 2]);
    let stepped = spaced.slice(s![..;2, ..;3]);
    let reversed = flipped.slice(s![..;-1, ..;-1]);
    for view in [column_major.view(), stepped, reversed] {
        let found = gp.condition(&view, &backwards.slice(s![..;-2]))?;
        assert_same_posterior(&found, &expected, &x, 0.0);
        assert_eq!(expected.predict(&view)?, expected.predict(&x)?);
    }
    let nested: Vec<Vec<f64>> = x.rows().into_iter().map(|row| row.to_vec()).collect();
    let pairs: Vec<[f64; 2]> = nested.iter().map(|row| [row[0], row[1]]).collect();
    assert_same_posterior(&gp.condition(&nested, &y.to_vec())?, &expected, &x, 0.0);
    let from_slices = gp.condition(&pairs[..], y.as_slice().unwrap())?;
    assert_same_posterior(&from_slices, &expected, &x, 0.0);
    let list = x.column(0);
    let table = x.slice(s![.., ..1]).to_owned();
    let a = gp.condition(&list, &y)?;
    let b = gp.condition(&table, &y)?;
    assert_same_posterior(&a, &b, &table, 0.0);
    Ok(())
}

#[test]
fn any_pool_of_threads_gives_the_same_fit() {
    let x = scatter(0, 260, 2);
    let new = scatter(1000, 600, 2);
    let y = readings(&x);
    let fit = || automatic().fit(&x, &y).unwrap();
    let expected = fit();
    for threads in [1, 2, 16] {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads);
        pool.build().unwrap().install(|| {
            let agree = |_| assert_same_posterior(&fit(), &expected, &new, 1e-9);
            (0..threads.min(3)).into_par_iter().for_each(agree);
        });
    }
}
