//! The state-space solver answers as the dense one does, and the oscillating kernels are right.

use std::f64::consts::TAU;

use gaussproc::kernel::*;
use gaussproc::ndarray::{Array1, Array2, Axis};
use gaussproc::rand::RngExt;
use gaussproc::{GaussianProcess, Mean, Observations, Param, Result, Solver};

use crate::common::*;

fn on(solver: Solver, kernel: &Term) -> GaussianProcess {
    GaussianProcess::new(kernel.clone()).with_solver(solver)
}

fn oscillator(quality: f64) -> Oscillator {
    Oscillator::new().variance(0.8).period(1.7).quality(quality)
}

/// Every kind of leaf, and sums and products of up to about a hundred states.
fn signals() -> Vec<Term> {
    let rough = || Matern12::new().variance(0.6).length_scale(2.0);
    let medium = || Matern32::new().variance(1.3).length_scale(0.7);
    let smooth = || Matern52::new().variance(0.9).length_scale(1.1).ard();
    let cosine = || Cosine::new().variance(0.5).period(1.3);
    let level = || Constant::new().variance(0.4);
    let mut signals = vec![
        Term::new(rough()),
        Term::new(medium()),
        Term::new(smooth()),
        Term::new(cosine()),
        Term::new(level()),
        Term::new(smooth() + medium()),
        Term::new(Matern::new().smoothness(Param::fixed(1.5))),
        Term::new(Periodic::new().period(1.3).length_scale(0.9)),
        Term::new(Harmonics::new(6).period(1.3).corner(2.0).decay(1.4) * medium()),
        Term::new(medium() * Periodic::new().period(2.0).length_scale(1.5)),
        Term::new(RandomWalk::new()),
        Term::new(
            RandomWalk::new() + Linear::new() + DampedSlope::new().length_scale(1.5) * cosine(),
        ),
        Term::new(IntegratedRandomWalk::new() + rough()),
        Term::new(
            RandomWalk::new() * Periodic::new().period(2.0).length_scale(2.0)
                + IntegratedRandomWalk::new() * cosine(),
        ),
        Term::new(smooth() * cosine() + rough() * oscillator(3.0) + level()),
        Term::new(
            RandomWalk::new() * medium() + oscillator(2.0) * Linear::new() * cosine() * rough(),
        ),
        Term::new(DampedSlope::new() * RandomWalk::new()),
        Term::new(ChangePoint::new(level(), level())),
        Term::new(ChangePoint::new(smooth() + level(), rough() * cosine()).width(0.004)),
        Term::new(ChangePoint::new(
            medium(),
            ChangePoint::new(RandomWalk::new(), smooth())
                .location(3.5)
                .width(0.05),
        )),
        Term::new((medium() + level()) * (cosine() + rough()) * smooth()),
    ];
    signals.extend([0.05, 0.5, 0.5001, 40.0].map(|quality| Term::new(oscillator(quality))));
    signals
}

fn column(values: Array1<f64>) -> Array2<f64> {
    values.insert_axis(Axis(1))
}

/// Everything that a user can ask for agrees to 1e-8.
pub fn assert_same_as_dense(
    gp: &GaussianProcess,
    (x, y): (&Array2<f64>, &Observations),
    new: &Array2<f64>,
) -> Result<()> {
    let both = [Solver::StateSpace, Solver::Dense].map(|solver| gp.clone().with_solver(solver));
    let found = both[0].condition(x, y)?;
    let expected = both[1].condition(x, y)?;
    println!("{expected}");
    assert_same_posterior(&found, &expected, new, 1e-8);
    assert_same_prediction(&found.leave_one_out()?, &expected.leave_one_out()?, 1e-8);
    let joints = (found.predict_joint(new)?, expected.predict_joint(new)?);
    assert_all_close(joints.0.mean(), joints.1.mean(), 1e-8);
    assert_all_close(joints.0.covariance(), joints.1.covariance(), 1e-8);

    let [found, expected] = both.map(|gp| {
        let mut objective = gp.objective(x, y).unwrap();
        let theta = objective.initial();
        let mut gradient = objective.initial();
        objective.value_and_gradient(&theta, &mut gradient).unwrap();
        gradient
    });
    let size = expected.iter().fold(1.0, |top, g| g.abs().max(top));
    assert_all_close(&found, &expected, 1e-8 * size);
    Ok(())
}

fn noisy(signal: Term) -> GaussianProcess {
    GaussianProcess::new(signal + Noise::new().variance(0.05))
}

#[test]
fn it_agrees_with_dense_on_unsorted_points_with_ties_known_noise_and_every_mean() -> Result<()> {
    let x = scatter(0, 80, 1).select(Axis(0), &Vec::from_iter((0..96).map(|i| i % 80)));
    let y = Observations::new(&readings(&x)).with_noise(&series(96, |i| 0.001 * i as f64));
    let new = column(series(40, |i| {
        [x[(i, 0)], 2.5 + 4.0 * noise(i), 1.0][i % 3]
    }));
    for signal in signals() {
        for mean in [Mean::Average, Mean::Linear] {
            assert_same_as_dense(&noisy(signal.clone()).with_mean(mean), (&x, &y), &new)?;
        }
    }
    Ok(())
}

#[test]
fn it_agrees_with_dense_at_every_size_around_its_blocks() -> Result<()> {
    for n in [1, 2, 23, 24, 25, 72, 73, 504, 505] {
        let x = scatter(0, n, 1);
        let y = Observations::new(&readings(&x));
        let new = column(grid(-1.0, 6.0, 9));
        for signal in [&signals()[1], &signals()[5]] {
            assert_same_as_dense(&noisy(signal.clone()), (&x, &y), &new)?;
        }
    }
    Ok(())
}

#[test]
fn it_agrees_with_dense_over_tiny_and_huge_gaps_and_on_timestamps() -> Result<()> {
    let y = Observations::new(&series(60, |i| (i as f64 / 9.0).sin() + 0.2 * noise(i)));
    let layouts: [fn(f64) -> f64; 4] = [
        |i| 1e-6 * i,
        |i| 1e6 * (i / 30.0).floor() + 0.3 * i,
        |i| (i / 4.0).floor() + 1e-6 * i,
        |i| 1.7e9 + 0.25 * i,
    ];
    for layout in layouts {
        let x = column(series(60, |i| layout(i as f64)));
        let new = column(series(20, |i| layout(3.3 * i as f64 - 1.0)));
        for signal in signals() {
            let is_wide = x[(59, 0)] - x[(0, 0)] > 1e6;
            // There a walk's variance would take the dense solver's digits.
            if is_wide && format!("{signal:?}").contains("walk") {
                continue;
            }
            if !matches!(signal.name(), "cosine" | "periodic") || !is_wide {
                assert_same_as_dense(&noisy(signal), (&x, &y), &new)?;
                continue;
            }
            // Across a million periods each dense entry has its own phase error of 1e-9, which
            // moves dense's answers by 2e-8. So it is given the points less whole periods, which is
            // exact.
            let gp = |solver| noisy(signal.clone()).with_solver(solver);
            let found = gp(Solver::StateSpace).condition(&x, &y)?.predict(&new)?;
            let expected = gp(Solver::Dense).condition(&(&x % 1.3), &y)?;
            assert_same_prediction(&found, &expected.predict(&(&new % 1.3))?, 1e-8);
        }
    }
    Ok(())
}

#[test]
fn it_takes_one_column_of_several_any_noise_and_variances_of_zero() -> Result<()> {
    let x = scatter(0, 50, 3);
    let silent = Matern52::new().variance(Param::fixed(0.0));
    let signal = (Matern32::new().ard() + silent * Cosine::new()).on_columns([1]);
    let kernel = signal + Constant::new() + Noise::new() * (Linear::new() + Rbf::new());
    let y = Observations::new(&readings(&x));
    assert_same_as_dense(&GaussianProcess::new(kernel), (&x, &y), &scatter(50, 9, 3))?;
    assert_same_as_dense(&GaussianProcess::new(Noise::new()), (&x, &y), &x)
}

#[test]
fn without_noise_it_interpolates_and_takes_jitter_only_for_ties() -> Result<()> {
    let kernel = Term::new(Matern52::new().variance(1.0).length_scale(1.0));
    let x = column(grid(0.0, 20.0, 50));
    let y = Observations::new(&x.column(0).sin());
    assert_same_as_dense(&on(Solver::Auto, &kernel), (&x, &y), &(&x + 0.1))?;
    let gp = on(Solver::StateSpace, &kernel);
    assert_eq!(gp.condition(&x, &y)?.jitter(), 0.0);

    let x = [0.0, 1.0, 1.0, 2.0];
    let y = [0.0, 1.0, 1.0, 2.0];
    let tied = gp.condition(&x, &y)?;
    assert!(tied.jitter() > 0.0);
    assert_all_close(&tied.predict(&x)?.mean, &y, 1e-8);
    Ok(())
}

/// Inducing points are exact for a kernel of finite rank, whose filter never forgets.
#[test]
fn segments_of_a_long_series_join_up_exactly() -> Result<()> {
    let x = column(series(70_000, |i| i as f64 + 0.3 * noise(i)));
    let y = series(70_000, |i| {
        (i as f64 / 4.0).sin() + 1e-5 * i as f64 + 0.3 * noise(i)
    });
    let new = column(series(30, |i| 17_640.0 * (i / 7) as f64 + 3.1 * noise(i)));
    let rigid = Cosine::new().period(25.13) + Constant::new() + Linear::new();
    let [found, expected] = [Solver::StateSpace, Solver::sparse(12)].map(|solver| {
        noisy(Term::new(rigid.clone()))
            .with_solver(solver)
            .condition(&x, &y)
    });
    let found = found?;
    let expected = expected?;
    assert_same_posterior(&found, &expected, &new, 1e-6);
    assert_same_prediction(&found.leave_one_out()?, &expected.leave_one_out()?, 1e-6);

    // A filter that forgets says the same with the series cut short.
    let gp =
        noisy(Term::new(Matern32::new().variance(1.0).length_scale(9.0))).with_mean(Mean::Zero);
    let near = Vec::from_iter(17_300..18_000);
    let part = gp
        .clone()
        .with_solver(Solver::Dense)
        .condition(&x.select(Axis(0), &near), &y.select(Axis(0), &near))?;
    let joint = column(grid(17_600.0, 17_700.0, 41));
    assert_same_prediction(
        &gp.condition(&x, &y)?.predict(&joint)?,
        &part.predict(&joint)?,
        1e-10,
    );
    Ok(())
}

#[test]
fn it_agrees_with_dense_across_segments_of_many_states() -> Result<()> {
    let x = series(2200, |i| i as f64);
    let y = series(2200, |i| (i as f64 / 4.0).sin() + noise(i));
    let season = Periodic::new().period(Param::fixed(25.0)).length_scale(1.0);
    let change = ChangePoint::new(Constant::new(), Matern12::new())
        .location(1200.0)
        .width(90.0);
    let gp = noisy(Term::new(
        Matern32::new().length_scale(9.0) + season + change,
    ));
    let x = column(x);
    let new = column(grid(-5.0, 2210.0, 50));
    assert_same_as_dense(
        &gp.with_mean(Mean::Linear),
        (&x, &Observations::new(&y)),
        &new,
    )
}

#[test]
fn auto_takes_it_on_a_long_series() -> Result<()> {
    let x = series(50_000, |i| i as f64);
    let posterior = noisy(Term::new(Matern32::new())).condition(&x, &(&x / 9e3).sin())?;
    assert_eq!(posterior.solver(), Solver::StateSpace);
    Ok(())
}

#[test]
fn what_it_cannot_take_is_refused_with_the_kernel_and_another_solver() {
    let x = scatter(0, 9, 2);
    let along = |column| Matern32::new().on_columns([column]);
    for (kernel, word) in [
        (Rbf::new().on_columns([0]), "`rbf`"),
        (Term::new(Matern32::new()), "`matern32`"),
        (Term::new(along(0) + along(1)), "`matern32_2`"),
        (Term::new(Product::new(vec![along(0); 100])), "states"),
        (Matern::new().on_columns([0]), "`matern`"),
        (
            (0..9).fold(along(0), |after, _| {
                Term::new(ChangePoint::new(Constant::new(), after))
            }),
            "change points",
        ),
    ] {
        let result = on(Solver::StateSpace, &kernel).condition(&x, &readings(&x));
        assert_refused(result, &[word, "Solver::Dense"]);
    }
}

#[test]
fn the_default_fit_finds_the_period_and_quality_of_an_oscillator() -> Result<()> {
    // A second-order autoregression has the poles of an oscillator read at unit steps.
    for (period, quality) in [(12.0, 2.0), (31.0, 40.0)] {
        let (omega, zeta): (f64, f64) = (TAU / period, 0.5 / quality);
        let radius = (-zeta * omega).exp();
        let angle = omega * (1.0 - zeta * zeta).sqrt();
        let mut rng = rng();
        let mut last = (0.0, 0.0);
        let y = Array1::from_shape_simple_fn(20_000, || {
            let next = 2.0 * radius * angle.cos() * last.0 - radius * radius * last.1;
            last = (next + rng.random_range(-1.0..1.0), last.0);
            last.0 + rng.random_range(-2.0..2.0)
        });
        let gp = GaussianProcess::new(Oscillator::new() + Noise::new());
        let posterior = gp.fit(&series(y.len(), |i| i as f64), &y)?;
        assert_close(
            posterior.parameter("oscillator.period")? / period,
            1.0,
            0.02,
        );
        assert_close(
            posterior.parameter("oscillator.quality")? / quality,
            1.0,
            0.3,
        );
    }
    Ok(())
}

#[test]
fn the_default_fit_finds_the_period_of_a_cosine_on_a_trend() -> Result<()> {
    let x = series(2000, |i| i as f64 + 0.3 * noise(i));
    let mut rng = rng();
    let y = x.mapv(|x| (TAU * x / 23.9).sin() + 3.0 * (x / 400.0).sin() + rng.random::<f64>());
    let posterior =
        GaussianProcess::new(Matern32::new() + Cosine::new() + Noise::new()).fit(&x, &y)?;
    assert_close(posterior.parameter("cosine.period")?, 23.9, 0.01);
    Ok(())
}

fn covariance(kernel: impl Kernel, lag: f64) -> f64 {
    let prior = GaussianProcess::new(kernel).prior(&[0.0, lag]).unwrap();
    prior.covariance()[(0, 1)]
}

#[test]
fn the_oscillating_kernels_match_their_closed_forms_at_every_damping() {
    for lag in [0.0, 1e-5, 0.05, 0.3, 1.0, 7.0] {
        let tau = TAU * lag / 1.7;
        assert_close(covariance(Cosine::new().period(1.7), lag), tau.cos(), 1e-14);
        for quality in [0.02, 0.4, 0.5 - 1e-9, 0.5, 0.5 + 1e-9, 0.6, 30.0] {
            let zeta: f64 = 0.5 / quality;
            let eta = (1.0 - zeta * zeta).abs().sqrt();
            let shape = match zeta {
                1.0 => 1.0 + tau,
                ..1.0 => (eta * tau).cos() + zeta * (eta * tau).sin() / eta,
                _ => (eta * tau).cosh() + zeta * (eta * tau).sinh() / eta,
            };
            let expected = 0.8 * (-zeta * tau).exp() * shape;
            assert_close(covariance(oscillator(quality), lag), expected, 1e-12);
        }
    }
}

#[test]
fn the_oscillators_gradient_is_right_through_critical_damping() -> Result<()> {
    let x = scatter(0, 20, 2);
    for quality in [0.01, 0.4999, 0.5, 0.5001, 100.0] {
        gaussproc::kernel::check(oscillator(quality), 2)?;
        let gp = noisy(Term::new(oscillator(quality)));
        assert_gradient_is_right(&mut gp.objective(&x, &readings(&x))?);
    }
    Ok(())
}

#[test]
fn variances_before_precise_readings_are_as_accurate_as_those_after() -> Result<()> {
    let signal = Matern52::new().variance(1.0).length_scale(5.0);
    let kernel = Term::new(signal + Noise::new().variance(1e-11));
    // The second cluster starts at every place in the solver's stretches of sites.
    for first in 22..48 {
        let x = series(first + 40, |i| {
            0.02 * i as f64 + if i < first { 0.0 } else { 9.0 }
        });
        let at = [
            -1.0,
            -0.1,
            x[first - 1] + 0.1,
            5.0,
            x[first] - 1.0,
            x[first] - 0.1,
        ];
        let [fast, dense] = [Solver::StateSpace, Solver::Dense]
            .map(|solver| on(solver, &kernel).condition(&x, &x.sin()).unwrap());
        let ratios = fast.predict(&at)?.variance / dense.predict(&at)?.variance;
        assert_all_close(&ratios, &[1.0; 6], 1e-3);
        let ratios = fast.predict_gradient(&at)?.variance / dense.predict_gradient(&at)?.variance;
        assert_all_close(&ratios, &[1.0; 6], 1e-3);
    }
    Ok(())
}

#[test]
fn a_faint_signal_that_only_the_whole_series_shows_is_found() -> Result<()> {
    let mut rng = rng();
    let x = grid(0.0, 1.0, 100_000);
    let truth = 0.1 * (300.0 * &x).sin();
    let y = truth.mapv(|f| f + rng.random_range(-1.7..1.7));
    let posterior = GaussianProcess::new(Matern32::new() + Noise::new()).fit(&x, &y)?;
    // Calling it all noise gives 0.071.
    let error = rmse(&posterior.predict(&x)?.mean, &truth);
    assert!(error < 0.045, "{error}\n{posterior}");
    Ok(())
}
