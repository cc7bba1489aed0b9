//! Classes and counts, by Laplace's approximation.

use std::f64::consts::TAU;

use gaussproc::Likelihood::{self, Bernoulli, Gaussian, Poisson};
use gaussproc::kernel::{Kernel, Matern32, Noise, Periodic, Rbf};
use gaussproc::ndarray::{Array1, Array2, Axis, s};
use gaussproc::{GaussianProcess, Mean, Observations, Result, Solver};

use crate::common::*;

fn model(kernel: impl Kernel, likelihood: Likelihood) -> GaussianProcess {
    GaussianProcess::new(kernel).with_likelihood(likelihood)
}

fn rbf(variance: f64) -> Rbf {
    Rbf::new().variance(variance).length_scales([1.0, 2.0])
}

fn labels(x: &Array2<f64>) -> Array1<f64> {
    series(x.nrows(), |i| {
        f64::from(x.row(i).sin().sum() + noise(i) > 0.0)
    })
}

fn counts(x: &Array2<f64>, level: f64) -> Array1<f64> {
    let rates = x.sin().sum_axis(Axis(1)).exp() * level;
    series(x.nrows(), |i| {
        (rates[i] + 1.7 * rates[i].sqrt() * noise(i))
            .round()
            .max(0.0)
    })
}

fn exposures(rows: usize) -> Array1<f64> {
    series(rows, |i| 1.0 + 0.5 * noise(i + 3))
}

/// Labels, small counts with exposures, and counts near a million.
fn each_kind(x: &Array2<f64>) -> [(Likelihood, Observations); 3] {
    let exposed = Observations::new(&counts(x, 2.0)).with_exposure(&exposures(x.nrows()));
    [
        (Bernoulli, Observations::new(&labels(x))),
        (Poisson, exposed),
        (Poisson, Observations::new(&counts(x, 1e6))),
    ]
}

fn means() -> [Mean; 5] {
    let function = Mean::function(|x| 0.3 * x[0]);
    [
        Mean::Average,
        Mean::Zero,
        Mean::Constant,
        Mean::Linear,
        function,
    ]
}

#[test]
fn the_classifier_agrees_with_scikit_learn() -> Result<()> {
    for line in include_str!("../reference/laplace.csv").lines() {
        let numbers: Vec<f64> = line.split(',').map(|n| n.parse().unwrap()).collect();
        let x = scatter(0, numbers[0] as usize, 2);
        let gp = model(rbf(numbers[1]), Bernoulli).with_mean(Mean::Zero);
        let posterior = gp.condition(&x, &labels(&x))?;
        assert_close(posterior.log_marginal_likelihood(), numbers[2], 1e-6);
        let (mut objective, mut gradient) = (gp.objective(&x, &labels(&x))?, [0.0; 3]);
        objective.value_and_gradient(&objective.initial(), &mut gradient)?;
        assert_all_close(&gradient, &numbers[3..6], 1e-6);
        let latent = posterior.predict(&scatter(5000, 3, 2))?;
        assert_all_close(
            latent.mean.iter().chain(&latent.variance),
            &numbers[6..],
            1e-6,
        );
    }
    Ok(())
}

#[test]
fn the_gradient_follows_the_mode_for_every_mean() -> Result<()> {
    let x = scatter(0, 40, 2);
    for (likelihood, y) in each_kind(&x) {
        for mean in means() {
            let gp = model(rbf(2.0) + Noise::new().variance(0.1), likelihood).with_mean(mean);
            assert_gradient_is_right(&mut gp.objective(&x, &y)?);
        }
    }
    Ok(())
}

#[test]
fn the_value_does_not_depend_on_earlier_calls() -> Result<()> {
    let x = scatter(0, 60, 2);
    for (likelihood, y) in each_kind(&x) {
        let mut objective = model(Matern32::new(), likelihood).objective(&x, &y)?;
        let first = objective.value(&[1.0, 0.5])?;
        for other in [[1.001, 0.5], [9.0, -3.0], [-12.0, 6.0], [6.0, 3.0]] {
            objective.value(&other)?;
            assert_close(objective.value(&[1.0, 0.5])?, first, 1e-10 * first.abs());
        }
    }
    Ok(())
}

#[test]
fn two_counts_agree_with_quadrature() -> Result<()> {
    let (y, exposure, rho) = ([40.0, 90.0], [20.0, 30.0], (-0.5_f64).exp());
    let (step, mut evidence, mut rate) = (0.01, 0.0, 0.0);
    let factorials: f64 = (1..=40).chain(1..=90).map(|k| f64::from(k).ln()).sum();
    for (a, b) in (-100..300).flat_map(|a| (-100..300).map(move |b| (a, b))) {
        let f = [f64::from(a) * step, f64::from(b) * step];
        let row = |i: usize| y[i] * (f[i] + f64::ln(exposure[i])) - exposure[i] * f[i].exp();
        let square = (f[0] * f[0] - 2.0 * rho * f[0] * f[1] + f[1] * f[1]) / (1.0 - rho * rho);
        let density = (row(0) + row(1) - factorials - 0.5 * square).exp();
        evidence += density;
        rate += density * f[0].exp();
    }
    let posterior = model(Rbf::new().variance(1.0).length_scale(1.0), Poisson)
        .with_mean(Mean::Zero)
        .condition(&[0.0, 1.0], &Observations::new(&y).with_exposure(&exposure))?;
    let expected = (evidence * step * step / (TAU * (1.0 - rho * rho).sqrt())).ln();
    // The approximation errs by about Σ 1/12y in the first, and by a share 1/2y in the second.
    assert_close(posterior.log_marginal_likelihood(), expected, 0.004);
    assert_close(
        posterior.predict_observed(&[0.0])?.mean[0],
        rate / evidence,
        0.03,
    );
    Ok(())
}

#[test]
fn far_from_the_data_a_count_is_poisson_log_normal_around_the_average() -> Result<()> {
    let y = Observations::new(&[3.0, 0.0, 4.0]).with_exposure(&[1.0, 2.0, 2.0]);
    let posterior = given(0.4, 1.0, 0.2)
        .with_likelihood(Poisson)
        .condition(&[0.0, 1.0, 2.0], &y)?;
    let (latent, count) = (
        posterior.predict(&[1e3])?,
        posterior.predict_observed(&[1e3])?,
    );
    assert_close(latent.mean[0], 1.5_f64.ln(), 1e-12);
    assert_close(latent.variance[0], 0.4, 1e-12);
    let mean = 1.5 * 0.3_f64.exp();
    assert_close(count.mean[0], mean, 1e-12);
    assert_close(
        count.variance[0],
        mean + mean * mean * 0.6_f64.exp_m1(),
        1e-12,
    );
    Ok(())
}

#[test]
fn an_unknown_constant_is_a_constant_kernel_of_variance_9() -> Result<()> {
    let (x, new) = (scatter(0, 30, 2), scatter(100, 5, 2));
    for (likelihood, y) in each_kind(&x) {
        let unknown = model(rbf(2.0), likelihood).with_mean(Mean::Constant);
        let flat = Rbf::new().variance(9.0).length_scale(1e12);
        let written_out = model(rbf(2.0) + flat, likelihood).condition(&x, &y)?;
        let found = unknown.condition(&x, &y)?;
        let evidence = written_out.log_marginal_likelihood();
        assert_close(
            found.log_marginal_likelihood(),
            evidence,
            1e-8 * evidence.abs(),
        );
        assert_same_prediction(&found.predict(&new)?, &written_out.predict(&new)?, 1e-8);
        // Counts may be millions, so each is held to its own size.
        let (found, expected) = (
            found.predict_observed(&new)?,
            written_out.predict_observed(&new)?,
        );
        for ratios in [
            found.mean / expected.mean,
            found.variance / expected.variance,
        ] {
            assert_all_close(&ratios, &[1.0; 5], 1e-8);
        }
    }
    Ok(())
}

#[test]
fn extreme_data_fit_with_every_mean() -> Result<()> {
    let (x, ends) = (grid(0.0, 10.0, 40), [1.0, 9.0]);
    let large = series(40, |i| (1e6 + 1e4 * x[i] + 1700.0 * noise(i)).round());
    let cases = [
        (Bernoulli, x.mapv(|x| f64::from(x > 5.0)), [0.0, 1.0], 0.25),
        (Bernoulli, Array1::ones(40), [1.0, 1.0], 0.1),
        (Poisson, Array1::zeros(40), [0.0, 0.0], 0.2),
        (Poisson, large, [1.01e6, 1.09e6], 1e3),
    ];
    for (likelihood, y, expected, tolerance) in cases {
        for mean in means() {
            let is_default = matches!(mean, Mean::Average);
            let posterior = model(Rbf::new(), likelihood).with_mean(mean).fit(&x, &y)?;
            let medians = posterior.predict(&ends)?.mean.mapv(|f| match likelihood {
                Bernoulli => 1.0 / (1.0 + (-f).exp()),
                _ => f.exp(),
            });
            assert_all_close(&medians, &expected, tolerance);
            // A mean's unknown coefficients widen f, which pulls the average from the median.
            let observed = posterior.predict_observed(&ends)?;
            if is_default {
                assert_all_close(&observed.mean, &expected, tolerance);
            }
        }
    }
    Ok(())
}

#[test]
fn the_mode_is_found_under_a_vast_variance() -> Result<()> {
    let x = grid(0.0, 10.0, 50);
    let step = x.mapv(|x| f64::from(x > 5.0));
    for (likelihood, y) in [(Bernoulli, step.clone()), (Poisson, 1e6 * step)] {
        let gp = model(Matern32::new().variance(1e6).length_scale(3.0), likelihood);
        let latent = gp
            .with_mean(Mean::Zero)
            .condition(&x, &y)?
            .predict(&[1.0, 9.0])?;
        assert!(
            latent.mean[0] < -10.0 && latent.mean[1] > 10.0,
            "{latent:?}"
        );
    }
    Ok(())
}

#[test]
fn leave_one_out_is_near_to_conditioning_without_the_row() -> Result<()> {
    let x = scatter(0, 80, 2);
    for (likelihood, y) in [(Bernoulli, labels(&x)), (Poisson, counts(&x, 20.0))] {
        let gp = model(rbf(1.0) + Noise::new().variance(0.05), likelihood).with_mean(Mean::Zero);
        let all = gp.condition(&x, &y)?.leave_one_out()?;
        let others = gp.condition(&x.slice(s![1.., ..]), &y.slice(s![1..]))?;
        let first = others.predict_observed(&x.slice(s![..1, ..]))?;
        assert_close(all.mean[0] / first.mean[0], 1.0, 0.01);
        assert_close(all.variance[0] / first.variance[0], 1.0, 0.02);
    }
    Ok(())
}

#[test]
fn the_units_of_inputs_and_exposures_change_nothing() -> Result<()> {
    let x = scatter(0, 50, 2);
    let fit = |unit: f64| {
        let y = Observations::new(&counts(&x, 3.0)).with_exposure(&(exposures(50) * unit));
        let posterior = model(Rbf::new().ard(), Poisson).fit(&(&x * unit), &y)?;
        Result::Ok((
            posterior.log_marginal_likelihood(),
            posterior.leave_one_out()?,
        ))
    };
    let (plain, scaled) = (fit(1.0)?, fit(1e9)?);
    assert_close(scaled.0, plain.0, 1e-6);
    assert_same_prediction(&scaled.1, &plain.1, 1e-4);
    Ok(())
}

#[test]
fn a_fit_finds_the_period_of_counts() -> Result<()> {
    let x = series(90, |i| i as f64);
    let y = series(90, |i| {
        (4.0 * (TAU * x[i] / 11.3).sin().exp() + 1.4 * noise(i)).round()
    });
    let posterior = model(Periodic::new(), Poisson).fit(&x, &y)?;
    assert_close(posterior.parameter("periodic.period")?, 11.3, 0.1);
    assert!(!posterior.report().unwrap().no_better_than_noise);
    Ok(())
}

#[test]
fn labels_without_a_pattern_are_reported_as_noise() -> Result<()> {
    let (x, y) = (
        series(60, |i| (i / 2) as f64),
        series(60, |i| (i % 2) as f64),
    );
    for mean in [Mean::Average, Mean::Linear] {
        let posterior = model(Rbf::new(), Bernoulli).with_mean(mean).fit(&x, &y)?;
        assert!(posterior.report().unwrap().no_better_than_noise);
        assert_close(posterior.predict_observed(&[7.0])?.mean[0], 0.5, 1e-6);
    }
    Ok(())
}

#[test]
fn what_cannot_work_is_refused_with_its_cause() -> Result<()> {
    let (x, y) = ([0.0, 1.0, 2.0], Observations::new(&[0.0, 1.0, 1.0]));
    let gp = |likelihood| model(Rbf::new(), likelihood);
    for (likelihood, bad) in [
        (Bernoulli, -1.0),
        (Bernoulli, 0.5),
        (Bernoulli, 2.0),
        (Poisson, -1.0),
        (Poisson, 2.5),
        (Poisson, f64::NAN),
    ] {
        assert_refused(gp(likelihood).fit(&x, &[0.0, 1.0, bad]), &["`y`", "row 2"]);
    }
    let exposed = |exposures: &[f64]| y.clone().with_exposure(exposures);
    assert_refused(
        gp(Poisson).fit(&x, &exposed(&[1.0, 0.0, 1.0])),
        &["`exposure`", "row 1"],
    );
    assert_refused(gp(Poisson).fit(&x, &exposed(&[1.0])), &["`exposure`", "3"]);
    for likelihood in [Gaussian, Bernoulli] {
        assert_refused(gp(likelihood).fit(&x, &exposed(&[1.0; 3])), &["Poisson"]);
    }
    assert_refused(
        gp(Poisson).fit(&x, &y.clone().with_noise(&[1.0; 3])),
        &["`Noise`"],
    );
    for solver in [Solver::StateSpace, Solver::vecchia(2), Solver::sparse(2)] {
        assert_refused(
            gp(Poisson).with_solver(solver).fit(&x, &y),
            &["Solver::Dense"],
        );
    }
    assert_refused(
        gp(Poisson).with_memory_limit(100).fit(&x, &y),
        &["memory limit"],
    );
    let posterior = gp(Bernoulli).condition(&x, &y)?;
    assert_refused(posterior.predict_joint_observed(&x), &["predict_observed"]);
    assert_refused(
        posterior.log_predictive_density(&x, &y),
        &["predict_observed"],
    );
    let vague = model(Rbf::new().variance(1e4), Poisson).condition(&x, &y)?;
    assert_refused(vague.predict_observed(&[1e3]), &["not finite"]);
    Ok(())
}

#[test]
#[ignore = "reads GAUSSPROC_DATA"]
fn ripley_and_pima_reach_their_best_optima() -> Result<()> {
    for (name, least, most_errors) in [("ripley_synth", -79.39, 0.10), ("pima", -100.13, 0.22)] {
        let [train, test] = ["train", "test"].map(|part| read_table(&format!("{name}_{part}.csv")));
        let gp = model(Rbf::new().ard(), Bernoulli).with_mean(Mean::Zero);
        let posterior = gp.fit_with(
            &train.slice(s![.., ..-1]),
            &train.slice(s![.., -1]),
            plain(),
        )?;
        let chances = posterior.predict_observed(&test.slice(s![.., ..-1]))?.mean;
        let errors = (chances.round() - test.slice(s![.., -1]))
            .abs()
            .mean()
            .unwrap();
        println!("{posterior}\ntest error: {errors}");
        assert!(posterior.log_marginal_likelihood() >= least && errors <= most_errors);
    }
    Ok(())
}

#[test]
#[ignore = "reads GAUSSPROC_DATA"]
fn the_rate_of_coal_disasters_falls_from_three_a_year_to_one() -> Result<()> {
    let table = read_table("coal_counts.csv");
    let posterior = model(Rbf::new(), Poisson).fit(&table.column(0), &table.column(1))?;
    let rates = posterior.predict_observed(&[1870.0, 1915.0])?.mean;
    println!("{posterior}\n{rates}");
    assert_all_close(&rates, &[3.2, 0.9], 0.4);
    Ok(())
}

#[test]
fn an_expected_count_is_given_even_where_its_variance_overflows() -> Result<()> {
    let kernel = Rbf::new().variance(400.0).length_scale(1.0);
    let gp = GaussianProcess::new(kernel).with_likelihood(Likelihood::Poisson);
    let far = gp
        .with_mean(Mean::Zero)
        .condition(&[0.0], &[3.0])?
        .predict_observed(&[1e3])?;
    assert_close(far.mean[0].ln(), 200.0, 1e-9);
    assert_eq!(far.variance[0], f64::MAX);
    Ok(())
}
