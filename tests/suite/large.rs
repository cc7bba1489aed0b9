//! What `Solver::Auto` does past the sizes that it solves exactly: blocks to learn, and a checked
//! approximation to predict.

use gaussproc::kernel::*;
use gaussproc::ndarray::{Array1, Array2, ArrayView1, Axis, s};
use gaussproc::rand::rngs::StdRng;
use gaussproc::rand::{RngExt, SeedableRng};
use gaussproc::{
    FitOptions, GaussianProcess, Likelihood, Mean, Posterior, Prediction, Result, Solver, Transform,
};
use rand_distr::{Poisson, StandardNormal};

use crate::common::*;

/// The promise of `Solver::Auto`.
#[track_caller]
pub fn assert_near_exact(found: &Prediction, exact: &Prediction) {
    let squares = (&found.mean - &exact.mean).pow2() / &exact.variance;
    let distance = squares.mean().unwrap().sqrt();
    assert!(distance < 0.3, "the means are {distance} deviations off");
    let ratios = found.deviation() / exact.deviation();
    let error = (&ratios - 1.0).pow2().mean().unwrap().sqrt();
    assert!(error < 0.2, "the deviations are off by {error}");
}

fn uniform(rng: &mut StdRng, rows: usize, columns: usize) -> Array2<f64> {
    Array2::from_shape_simple_fn((rows, columns), || rng.random())
}

fn normal(rng: &mut StdRng, rows: usize) -> Array1<f64> {
    Array1::from_shape_simple_fn(rows, || rng.sample(StandardNormal))
}

fn field(x: &Array2<f64>) -> Array1<f64> {
    let at = |x: ArrayView1<f64>| {
        (4.0 * x[0]).sin() + (5.0 * x[1]).cos() + 0.3 * (40.0 * x[0] * x[1]).sin()
    };
    x.map_axis(Axis(1), at)
}

fn is_approximate(posterior: &Posterior) -> bool {
    matches!(posterior.solver(), Solver::Vecchia { .. })
}

/// Moves most rows into towns of many sizes, or on to narrow roads across the first two columns.
fn gather(rng: &mut StdRng, x: &mut Array2<f64>, is_along_roads: bool) {
    let count = rng.random_range(3..30);
    let centres = uniform(rng, count, x.ncols());
    let radii = uniform(rng, count, 1).mapv(|u| 0.001 * 20f64.powf(u));
    let share = [0.9, 1.0][rng.random_range(0..2)];
    for mut row in x.rows_mut() {
        if rng.random_bool(share) {
            let own = rng.random_range(0..count);
            let along = row[own % 2];
            row.assign(&(normal(rng, centres.ncols()) * radii[(own, 0)] + centres.row(own)));
            if is_along_roads {
                row[own % 2] = along;
            }
        }
    }
}

/// A random kernel, likelihood and design for each seed, with readings drawn from the model.
fn compare_with_dense(seed: u64, most_rows: usize) -> Result<bool> {
    let rng = &mut StdRng::seed_from_u64(seed);
    let columns = [2, 2, 3, 6][rng.random_range(0..4)];
    let rows = rng.random_range(2100..most_rows);
    let power = rng.random_range(1.0..2.0);
    let mut all = uniform(rng, rows + 300, columns).powf(power);
    if !seed.is_multiple_of(3) {
        gather(rng, &mut all, seed % 3 == 2);
    }
    let length = columns as f64 * 10f64.powf(rng.random_range(-1.5..-0.3));
    let signal = match rng.random_range(0..4) {
        0 => Term::new(Matern12::new().variance(1.0).length_scale(length)),
        1 => Term::new(Matern52::new().variance(1.0).length_scale(length)),
        2 => Term::new(Rbf::new().variance(1.0).length_scale(length)),
        _ => Term::new(
            Rbf::new().variance(1.0).length_scale(3.0 * length)
                + Matern32::new().variance(0.1).length_scale(0.3 * length),
        ),
    };
    let x = all.slice(s![..rows, ..]);
    let new = all.slice(s![rows.., ..]);
    let gp = GaussianProcess::new(signal.clone());
    let f = gp.sample(&x, 1, rng)?.row(0).to_owned();
    let (gp, y) = match rng.random_range(0..6) {
        0 => (
            gp.with_likelihood(Likelihood::Bernoulli),
            f.mapv(|f| f64::from(rng.random::<f64>() * (1.0 + (2.0 - f).exp()) < 1.0)),
        ),
        1 => (
            gp.with_likelihood(Likelihood::Poisson),
            f.mapv(|f| rng.sample(Poisson::new(f.exp()).unwrap())),
        ),
        _ => {
            let noise = 10f64.powf(rng.random_range(-3.0..0.5));
            (
                GaussianProcess::new(signal + Noise::new().variance(noise)),
                f + noise.sqrt() * normal(rng, rows),
            )
        }
    };
    let found = gp.condition(&x, &y)?;
    if is_approximate(&found) {
        println!("seed {seed}, {columns} columns: {found}");
        let exact = gp.with_solver(Solver::Dense).condition(&x, &y)?;
        assert_near_exact(&found.predict(&new)?, &exact.predict(&new)?);
        assert!(found.to_string().contains("deviations of f from exact"));
    }
    Ok(is_approximate(&found))
}

#[test]
#[ignore = "slow"]
fn approximations_keep_their_promise_on_random_problems() -> Result<()> {
    let tried = (0..8).map(|seed| compare_with_dense(seed, 3200));
    assert!(tried.collect::<Result<Vec<_>>>()?.contains(&true));
    Ok(())
}

#[test]
#[ignore = "slow"]
fn approximations_keep_their_promise_on_many_random_problems() -> Result<()> {
    let tried = (100..160).map(|seed| compare_with_dense(seed, 7000));
    assert!(tried.collect::<Result<Vec<_>>>()?.contains(&true));
    Ok(())
}

#[test]
fn small_data_and_a_named_dense_solver_stay_exact() -> Result<()> {
    let rng = &mut rng();
    let x = uniform(rng, 3000, 2);
    let y = field(&x) + 0.3 * normal(rng, 3000);
    let gp = GaussianProcess::new(Matern12::new().length_scale(1.0) + Noise::new().variance(0.09));
    let few = gp.condition(&x.slice(s![..2000, ..]), &y.slice(s![..2000]))?;
    assert_eq!(few.solver(), Solver::Dense);
    assert!(is_approximate(&gp.condition(&x, &y)?));

    let dense = gp.clone().with_solver(Solver::Dense);
    assert_eq!(dense.condition(&x, &y)?.solver(), Solver::Dense);
    let [found, expected] = [gp, dense].map(|gp| {
        let mut objective = gp.objective(&x, &y)?;
        objective.value(&objective.initial())
    });
    assert_eq!(found?, expected?);
    Ok(())
}

#[test]
fn blocks_learn_the_values_that_made_the_data() -> Result<()> {
    let rng = &mut rng();
    let x = uniform(rng, 4000, 2);
    let truth = Matern32::new().variance(2.0).length_scale(0.04);
    let y = &GaussianProcess::new(truth).sample(&x, 1, rng)?.row(0) + 0.3 * normal(rng, 4000);
    let found = GaussianProcess::new(Matern32::new() + Noise::new()).fit(&x, &y)?;
    assert_close(found.parameter("matern32.variance")?, 2.0, 0.4);
    assert_close(found.parameter("matern32.length_scale")?, 0.04, 0.005);
    assert_close(found.parameter("noise.variance")?, 0.09, 0.012);
    Ok(())
}

#[test]
#[ignore = "slow"]
fn maximum_likelihood_ends_where_the_exact_gradient_vanishes() -> Result<()> {
    let rng = &mut rng();
    for (rows, solver) in [(1500, Solver::Auto), (2200, Solver::Dense)] {
        let x = uniform(rng, rows, 2);
        let y = field(&x) + 0.3 * normal(rng, rows);
        let gp = GaussianProcess::new(Matern52::new() + Noise::new()).with_solver(solver);
        let found = gp.fit_with(&x, &y, FitOptions::new().maximum_likelihood())?;
        let mut objective = gp.with_values(found.parameters()).objective(&x, &y)?;
        let theta = objective.initial();
        let mut gradient = theta.clone();
        objective.value_and_gradient(&theta, &mut gradient)?;
        assert_all_close(&gradient, &[0.0; 3], 0.05);
    }
    Ok(())
}

#[test]
fn a_dense_field_is_mapped_with_bands_that_hold() -> Result<()> {
    let rng = &mut rng();
    let x = uniform(rng, 15_000, 2);
    let y = field(&x) + 0.3 * normal(rng, 15_000);
    let new = 0.1 + 0.8 * uniform(rng, 1000, 2);
    let posterior = GaussianProcess::new(Matern52::new() + Noise::new()).fit(&x, &y)?;
    let scores = posterior.predict(&new)?.score(&field(&new))?;
    assert!(scores.rmse < 0.046 && scores.coverage > 0.92, "{scores:?}");
    assert_close(posterior.leave_one_out_scores()?.rmse, 0.3, 0.015);
    Ok(())
}

#[test]
#[ignore = "slow"]
fn rare_events_on_a_slanted_line_are_learnt_as_in_state_space() -> Result<()> {
    let t = series(5200, |i| i as f64);
    let slanted =
        |t: &Array1<f64>| Array2::from_shape_fn((t.len(), 2), |(i, c)| t[i] * [0.6, 0.8][c]);
    let rate = |t: f64| 0.02 * (1.5 * (t / 800.0).sin()).exp();
    let y = t.mapv(|t| f64::from((0.618_033_988_749_895 * t).fract() < rate(t)));
    let new = grid(0.0, 5200.0, 100);
    for likelihood in [Likelihood::Bernoulli, Likelihood::Poisson] {
        let kernel = Matern52::new().variance(2.0).length_scale(2000.0);
        let gp = GaussianProcess::new(kernel).with_likelihood(likelihood);
        let found = gp.condition(&slanted(&t), &y)?;
        let exact = gp.condition(&t, &y)?;
        assert_eq!(exact.solver(), Solver::StateSpace);
        assert_near_exact(&found.predict(&slanted(&new))?, &exact.predict(&new)?);
        let events = found.predict_observed(&slanted(&new))?.mean.sum();
        assert_close(events / exact.predict_observed(&new)?.mean.sum(), 1.0, 0.03);

        let learnt = gp.fit(&slanted(&t), &y)?.parameter("matern52.variance")?;
        let expected = gp.fit(&t, &y)?.parameter("matern52.variance")?;
        assert_close(learnt / expected, 1.0, 0.2);
    }
    Ok(())
}

#[test]
fn a_model_near_the_memory_limit_can_grow_and_learn_again() -> Result<()> {
    let rng = &mut rng();
    let x = uniform(rng, 2410, 8);
    let y = (6.0 * &x).sin().sum_axis(Axis(1)) + 0.01 * normal(rng, 2410);
    let gp = GaussianProcess::new(Rbf::new() + Noise::new()).with_memory_limit(8 * 2900 * 2900);
    let mut posterior = gp.fit(&x.slice(s![..2400, ..]), &y.slice(s![..2400]))?;
    assert_eq!(posterior.solver(), Solver::Dense);
    posterior.clone().refit()?;
    let before = posterior.score(&x.slice(s![2400.., ..]), &y.slice(s![2400..]))?;
    posterior.add(&x.slice(s![2400.., ..]), &y.slice(s![2400..]))?;
    assert_eq!(posterior.rows(), 2410);
    let after = posterior.score(&x.slice(s![2400.., ..]), &y.slice(s![2400..]))?;
    assert!(after.rmse < 0.5 * before.rmse, "{before:?} {after:?}");
    Ok(())
}

#[test]
#[ignore = "slow"]
fn random_effects_past_the_memory_limit_have_bands_that_hold() -> Result<()> {
    let rng = &mut rng();
    let levels = 2000;
    let effects = 0.5 * normal(rng, levels);
    let mut all = uniform(rng, 10_000, 3);
    (all.column_mut(2)).mapv_inplace(|u| (u * levels as f64).floor());
    let rough = GaussianProcess::new(Matern12::new().length_scale(0.1).on_columns([0, 1]));
    let f =
        all.column(2).mapv(|level| effects[level as usize]) + rough.sample(&all, 1, rng)?.row(0);
    let y = &f.slice(s![..8000]) + 0.3 * normal(rng, 8000);
    let kernel =
        Matern12::new().on_columns([0, 1]) + Categories::new().on_columns([2]) + Noise::new();
    let gp = GaussianProcess::new(kernel).with_memory_limit(200 << 20);
    let posterior = gp.fit(&all.slice(s![..8000, ..]), &y)?;
    let found = posterior.predict(&all.slice(s![8000.., ..]))?;
    assert!(is_approximate(&posterior));
    assert_close(found.score(&f.slice(s![8000..]))?.coverage, 0.95, 0.02);
    Ok(())
}

#[cfg(feature = "serde")]
#[test]
fn a_saved_approximation_predicts_as_it_did() -> Result<()> {
    let rng = &mut rng();
    let x = uniform(rng, 9000, 2);
    let y = field(&x) + 0.3 * normal(rng, 9000);
    let posterior = given(1.0, 0.15, 0.09).condition(&x, &y)?;
    let summary = posterior.to_string();
    assert!(summary.contains("merged") && summary.contains("inducing"));
    let loaded: Posterior =
        serde_json::from_str(&serde_json::to_string(&posterior).unwrap()).unwrap();
    assert_eq!(loaded.to_string(), summary);
    let new = uniform(rng, 50, 2);
    assert_same_prediction(&loaded.predict(&new)?, &posterior.predict(&new)?, 1e-12);
    Ok(())
}

#[test]
#[ignore = "slow"]
fn a_steep_mean_is_not_learnt_as_noise_within_cells() -> Result<()> {
    let rng = &mut rng();
    let x = uniform(rng, 30_000, 2);
    let y = 1000.0 * &x.column(0) + (4.0 * &x.column(1)).sin() + 0.1 * normal(rng, 30_000);
    for mean in [Mean::Linear, Mean::function(|x| 1000.0 * x[0])] {
        let gp = GaussianProcess::new(Matern52::new() + Noise::new()).with_mean(mean);
        assert_close(gp.fit(&x, &y)?.parameter("noise.variance")?, 0.01, 1e-3);
    }
    Ok(())
}

#[test]
fn blocks_learn_a_transform_and_a_long_scale_as_all_the_rows_do() -> Result<()> {
    let rng = &mut rng();
    let x = uniform(rng, 1800, 2);
    let truth = GaussianProcess::new(Matern32::new().variance(1.0).length_scale(0.5));
    let y = (&truth.sample(&x, 1, rng)?.row(0) + 0.2 * normal(rng, 1800)).exp();
    let gp = GaussianProcess::new(Matern32::new() + Noise::new()).with_transform(Transform::BoxCox);
    let exact = gp.clone().with_solver(Solver::Dense).fit(&x, &y)?;
    let loss = exact.log_marginal_likelihood() - gp.fit(&x, &y)?.log_marginal_likelihood();
    assert!(loss < 3.0, "{loss}");
    Ok(())
}

#[test]
fn walks_from_one_origin_keep_their_noise_on_blocks() -> Result<()> {
    let rng = &mut rng();
    let x = Array2::from_shape_fn((3000, 2), |(i, c)| [i % 100, i / 100][c] as f64);
    let mut y = 1.0 + normal(rng, 3000);
    for mut walk in y.exact_chunks_mut(100) {
        walk[0] = 0.0;
        walk.accumulate_axis_inplace(Axis(0), |before, own| *own += before);
    }
    let walks = RandomWalk::new().on_columns([0]) * Categories::new().on_columns([1]);
    let gp = GaussianProcess::new(walks + Noise::new());
    let found = gp.fit(&x, &(y + 0.5 * normal(rng, 3000)))?;
    assert!(found.parameter("noise.variance")? < 0.4, "{found}");
    Ok(())
}

#[test]
#[ignore = "slow"]
fn a_noisy_output_learns_from_a_precise_one() -> Result<()> {
    let rng = &mut rng();
    let mut x = uniform(rng, 4200, 3);
    (x.column_mut(2)).assign(&series(4200, |i| (i % 2) as f64));
    let rough = Matern12::new().length_scale(0.3).on_columns([0, 1]);
    let f = GaussianProcess::new(rough).sample(&x, 1, rng)?;
    let y = &f.row(0) + x.column(2).mapv(|output| [1.0, 0.05][output as usize]) * normal(rng, 4200);
    let gp = GaussianProcess::new(Coregional::new(2) * Matern12::new() + Noise::new());
    let old = x.slice(s![..4000, ..]);
    let y = y.slice(s![..4000]);
    let found = gp.fit(&old, &y)?;
    let gp = gp
        .with_values(found.parameters())
        .with_solver(Solver::Dense);
    let new = x.slice(s![4000.., ..]);
    assert_near_exact(
        &found.predict(&new)?,
        &gp.condition(&old, &y)?.predict(&new)?,
    );
    assert!(found.predict(&new)?.score(&f.slice(s![0, 4000..]))?.rmse < 0.3);
    Ok(())
}

#[test]
fn one_wild_coordinate_does_not_merge_a_whole_column() -> Result<()> {
    let rng = &mut rng();
    let mut x = uniform(rng, 5000, 2);
    let y = field(&x) + 0.3 * normal(rng, 5000);
    x[(4321, 0)] = -3.4e38;
    let new = uniform(rng, 200, 2);
    let gp = given(1.0, 0.15, 0.09);
    let exact = gp.clone().with_solver(Solver::Dense).condition(&x, &y)?;
    assert_near_exact(&gp.condition(&x, &y)?.predict(&new)?, &exact.predict(&new)?);
    Ok(())
}

#[test]
fn a_large_set_beside_a_more_telling_small_one_is_learnt_on_blocks() -> Result<()> {
    let rng = &mut rng();
    let mut large = uniform(rng, 9000, 3);
    large.column_mut(2).fill(0.5);
    let sets = [uniform(rng, 300, 3), large].map(|x| {
        let y = field(&x) + 0.3 * normal(rng, x.nrows());
        (x, y)
    });
    let found = GaussianProcess::new(Matern52::new().ard() + Noise::new()).fit_sets(&sets)?;
    let history = &found[1].report().unwrap().history;
    assert!(history.iter().all(|step| step.rows != 9300));
    assert_close(found[1].parameter("noise.variance")?, 0.09, 0.01);
    Ok(())
}

/// A town can lie within one cell, where no cell beside it shows the slope that its rows would.
#[test]
#[ignore = "slow"]
fn noisy_readings_in_towns_and_along_roads_are_near_exact() -> Result<()> {
    const ROWS: usize = 5000;
    for seed in 0..6 {
        let rng = &mut StdRng::seed_from_u64(seed);
        let mut all = uniform(rng, ROWS + 300, 2);
        gather(rng, &mut all, seed % 3 == 2);
        let x = all.slice(s![..ROWS, ..]);
        let new = all.slice(s![ROWS.., ..]);
        let signal = Matern32::new().variance(1.0).length_scale(0.1);
        let gp = GaussianProcess::new(signal + Noise::new().variance(1.0));
        let y = field(&(&x * 2.0)) + normal(rng, ROWS);
        let posterior = gp.condition(&x, &y)?;
        assert!(is_approximate(&posterior));
        let exact = gp.with_solver(Solver::Dense).condition(&x, &y)?;
        assert_near_exact(&posterior.predict(&new)?, &exact.predict(&new)?);
    }
    Ok(())
}

/// A block holds only a few events, so nearly all that they say lies between blocks.
#[test]
#[ignore = "slow"]
fn rare_events_in_a_table_are_learnt_as_well_as_the_true_values_explain_them() -> Result<()> {
    const ROWS: usize = 12_000;
    let mut lost = 0.0;
    for seed in 0..3 {
        let rng = &mut StdRng::seed_from_u64(seed);
        let x = uniform(rng, ROWS, 5);
        let truth = Matern52::new()
            .variance(1.7)
            .length_scales([0.5, 0.7, 1.0, 3.0, 100.0]);
        let truth = GaussianProcess::new(truth);
        let far = truth.condition(&[[1e6; 5]], &[0.0])?;
        let f = far.sample_function(rng)?.evaluate(&x)?;
        let level = 4.0 + f.mean().unwrap();
        let y = f.mapv(|f| f64::from(rng.random::<f64>() * (1.0 + (level - f).exp()) < 1.0));
        let gp = GaussianProcess::new(Matern52::new().ard()).with_likelihood(Likelihood::Bernoulli);
        let truth = truth.with_likelihood(Likelihood::Bernoulli);
        lost += truth.condition(&x, &y)?.log_marginal_likelihood()
            - gp.fit(&x, &y)?.log_marginal_likelihood();
    }
    assert!(lost < 0.0, "{lost}");
    Ok(())
}
