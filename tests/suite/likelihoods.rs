//! Classes, counts and outliers: what they give, and what they refuse.

use std::f64::consts::TAU;

use gaussproc::Likelihood::{self, *};
use gaussproc::kernel::*;
use gaussproc::ndarray::{Array1, Array2, Axis, s};
use gaussproc::{GaussianProcess, Mean, Observations, Result};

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
    let y = [40.0, 90.0];
    let exposure = [20.0, 30.0];
    let rho = (-0.5_f64).exp();
    let step = 0.01;
    let mut evidence = 0.0;
    let mut rate = 0.0;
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
    let latent = posterior.predict(&[1e3])?;
    let count = posterior.predict_observed(&[1e3])?;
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
    let x = scatter(0, 30, 2);
    let new = scatter(100, 5, 2);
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
        let found = found.predict_observed(&new)?;
        let expected = written_out.predict_observed(&new)?;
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
    let x = grid(0.0, 10.0, 40);
    let ends = [1.0, 9.0];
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
    let plain = fit(1.0)?;
    let scaled = fit(1e9)?;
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
    let x = series(60, |i| (i / 2) as f64);
    let y = series(60, |i| (i % 2) as f64);
    for mean in [Mean::Average, Mean::Linear] {
        let posterior = model(Rbf::new(), Bernoulli).with_mean(mean).fit(&x, &y)?;
        assert!(posterior.report().unwrap().no_better_than_noise);
        assert_close(posterior.predict_observed(&[7.0])?.mean[0], 0.5, 1e-6);
    }
    Ok(())
}

#[test]
fn what_cannot_work_is_refused_with_its_cause() -> Result<()> {
    let x = [0.0, 1.0, 2.0];
    let y = Observations::new(&[0.0, 1.0, 1.0]);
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

    assert_refused(
        gp(Poisson).with_memory_limit(50).fit(&x, &y),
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
fn ripley_and_pima_are_classified_as_well_as_is_known() -> Result<()> {
    for (name, most_loss, most_errors) in [("ripley_synth", 0.26, 0.10), ("pima", 0.46, 0.22)] {
        let [train, test] = ["train", "test"].map(|part| read_table(&format!("{name}_{part}.csv")));
        let posterior = model(Rbf::new().ard(), Bernoulli)
            .fit(&train.slice(s![.., ..-1]), &train.slice(s![.., -1]))?;
        let x = test.slice(s![.., ..-1]);
        let y = test.slice(s![.., -1]);
        let errors = (posterior.predict_observed(&x)?.mean.round() - y)
            .abs()
            .mean()
            .unwrap();
        let loss = -posterior.score(&x, &y)?.log_predictive_density;
        assert!(
            loss <= most_loss && errors <= most_errors,
            "{loss}, {errors} from {posterior}"
        );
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

/// The model at given values with zero mean, and the default fit.
fn given_and_fitted(gp: GaussianProcess, y: &Array1<f64>) -> Result<[gaussproc::Posterior; 2]> {
    let x = series(y.len(), |i| i as f64);
    Ok([
        gp.clone().with_mean(Mean::Zero).condition(&x, y)?,
        gp.fit(&x, y)?,
    ])
}

#[test]
fn separable_and_rare_classes_get_the_probabilities_of_exact_sampling() -> Result<()> {
    let gp = model(Rbf::new().variance(100.0).length_scale(10.0), Bernoulli);
    for posterior in given_and_fitted(gp.clone(), &series(40, |i| f64::from(i >= 20)))? {
        assert!(
            posterior.predict_probabilities(&[0.0])?[(0, 1)] < 0.05,
            "{posterior}"
        );
    }
    for posterior in given_and_fitted(gp, &series(200, |i| f64::from((100..106).contains(&i))))? {
        assert_close(
            posterior.predict_observed(&posterior.inputs())?.mean.sum(),
            7.0,
            1.0,
        );
    }
    Ok(())
}

#[test]
fn runs_of_zeros_expect_next_to_nothing() -> Result<()> {
    let shop = series(48, |i| 20.0 * f64::from((9..18).contains(&(i % 24))));
    for posterior in given_and_fitted(
        model(Matern52::new().variance(25.0).length_scale(4.0), Poisson),
        &shop,
    )? {
        assert!(
            posterior.predict_observed(&[25.0])?.mean[0] < 0.1,
            "{posterior}"
        );
    }
    let outbreak = series(100, |i| {
        let rate = 200.0 * (-(i as f64 - 60.0).powi(2) / 50.0).exp();
        (rate + 1.7 * rate.sqrt() * noise(i)).round().max(0.0)
    });
    for posterior in given_and_fitted(
        model(Rbf::new().variance(100.0).length_scale(15.0), Poisson),
        &outbreak,
    )? {
        assert_all_close(
            &posterior.predict_observed(&[0.0, 0.5])?.mean,
            &[0.0; 2],
            0.1,
        );
        assert_close(
            posterior.predict_observed(&posterior.inputs())?.mean.sum(),
            2592.0,
            26.0,
        );
    }
    Ok(())
}

#[test]
fn a_linear_kernel_on_counts_is_a_log_linear_model() -> Result<()> {
    let x = series(20, |i| i as f64);
    let found = model(Linear::new(), Poisson)
        .fit(&x, &(5.0 * (&x / 4.0).exp()).round())?
        .predict_observed(&[0.0, 10.0])?
        .mean;
    assert_all_close(&[found[0] / 4.98, found[1] / 60.8], &[1.0; 2], 0.02);
    Ok(())
}

#[test]
fn each_output_of_counts_has_its_own_level() -> Result<()> {
    let x = Array2::from_shape_fn((40, 2), |(i, c)| [i % 20, i / 20][c] as f64);
    let y = series(40, |i| {
        let t = x[(i, 0)] / 2.0;
        [5.0 + 3.0 * t.sin(), 500.0 + 150.0 * t.cos()][i / 20].round()
    });
    let far = model(Coregional::new(2) * Matern52::new(), Poisson)
        .fit(&x, &y)?
        .predict_observed(&[[40.0, 0.0]])?;
    assert!((2.0..15.0).contains(&far.mean[0]), "{far:?}");
    Ok(())
}

#[test]
#[ignore = "reads GAUSSPROC_DATA"]
fn a_linear_mean_that_separates_the_classes_fits() -> Result<()> {
    let table = read_table("breast_cancer_split.csv");
    let x = table.slice(s![.., ..-1]);
    let y = table.slice(s![.., -1]);
    let posterior = model(Rbf::new(), Bernoulli)
        .with_mean(Mean::Linear)
        .fit(&x, &y)?;
    assert!(posterior.score(&x, &y)?.log_predictive_density > -0.1);
    Ok(())
}

#[test]
fn students_t_ignores_outliers_and_names_them() -> Result<()> {
    let x = series(100, |i| i as f64);
    for (rows, size) in [
        (vec![], 0.0),
        (vec![7, 29, 53, 54, 88], 3.0),
        (vec![53], 50.0),
        (vec![0, 70], -1e9),
        (vec![0, 70], -2e9),
        (vec![0, 71], -1e9),
        (vec![1, 70], 1e12),
    ] {
        let y = series(100, |i| {
            (x[i] / 8.0).sin() + 0.05 * noise(i) + size * f64::from(rows.contains(&i))
        });
        let posterior = automatic().with_likelihood(StudentT).fit(&x, &y)?;
        let new = midpoints(&x);
        assert!(
            rmse(&posterior.predict_mean(&new)?, &(&new / 8.0).sin()) < 0.02,
            "{posterior}"
        );
        assert_eq!(posterior.outliers()?, rows);
    }
    Ok(())
}

#[test]
fn the_negative_binomial_learns_how_much_counts_scatter() -> Result<()> {
    use gaussproc::rand::RngExt;

    let mut rng = rng();
    let x = Array2::from_shape_simple_fn((700, 2), || rng.random::<f64>());
    let means = (2.0 + (6.0 * &x.column(0)).sin() + x.column(1)).exp();
    let y = means.mapv(|mean| {
        let rate: f64 = rng.sample(rand_distr::Gamma::new(0.5, 2.0 * mean).unwrap());
        rng.sample(rand_distr::Poisson::new(rate + 1e-12).unwrap())
    });
    let posterior = model(Matern52::new().ard(), NegativeBinomial)
        .fit(&x.slice(s![..400, ..]), &y.slice(s![..400]))?;
    let found = posterior.predict_observed(&x)?;
    assert_close((found.mean / &means).mean().unwrap(), 1.0, 0.2);
    assert_close(
        (found.variance / (&means + 2.0 * means.pow2()))
            .mean()
            .unwrap()
            .log2(),
        0.0,
        1.0,
    );
    assert_close(posterior.parameter("likelihood.dispersion")?, 2.0, 0.4);
    assert_close(
        posterior
            .score(&x.slice(s![400.., ..]), &y.slice(s![400..]))?
            .coverage,
        0.97,
        0.025,
    );
    Ok(())
}

#[test]
fn a_binomial_row_equals_its_bernoulli_rows() -> Result<()> {
    let x = [0.0, 1.0, 2.5];
    let successes = [1.0, 0.0, 3.0];
    let trials = [3.0, 2.0, 4.0];
    let each_x = [0.0, 0.0, 0.0, 1.0, 1.0, 2.5, 2.5, 2.5, 2.5];
    let each_y = [1.0, 0.0, 0.0, 0.0, 0.0, 1.0, 1.0, 1.0, 0.0];
    let kernel = Rbf::new().variance(3.0).length_scale(1.2);
    let grouped = model(kernel.clone(), Binomial)
        .condition(&x, &Observations::new(&successes).with_trials(&trials))?;
    let single = model(kernel, Bernoulli).condition(&each_x, &each_y)?;
    assert_same_prediction(
        &grouped.predict_observed(&[0.5, 4.0])?,
        &single.predict_observed(&[0.5, 4.0])?,
        1e-6,
    );
    assert_close(
        grouped.log_marginal_likelihood() - single.log_marginal_likelihood(),
        12_f64.ln(),
        1e-9,
    );
    Ok(())
}

#[test]
fn several_classes_are_told_apart_and_an_absent_one_is_unlikely() -> Result<()> {
    let x = scatter(0, 240, 2);
    let y = x.column(0).mapv(|x| [0.0, 1.0, 3.0][(x * 0.6) as usize]);
    let mut posterior =
        model(Rbf::new().ard(), Categorical).fit(&x.slice(s![..90, ..]), &y.slice(s![..90]))?;
    posterior.add(&x.slice(s![90..100, ..]), &y.slice(s![90..100]))?;
    let chances = posterior.predict_probabilities(&x)?;
    assert_all_close(&chances.sum_axis(Axis(1)), &[1.0; 240], 1e-12);
    assert!(chances.column(2).mean().unwrap() < 0.03);
    let score = posterior.score(&x.slice(s![100.., ..]), &y.slice(s![100..]))?;
    assert!(score.log_predictive_density > -0.25, "{score}");
    assert_eq!(
        posterior.predict_quantiles(&[[4.5, 2.0]], &[0.5])?[(0, 0)],
        3.0
    );
    assert_refused(
        posterior.predict(&x),
        &["each class", "predict_probabilities"],
    );
    assert_refused(posterior.leave_one_out(), &["each class"]);
    assert_refused(posterior.score(&[[0.0, 0.0]], &[4.0]), &["row 0", "0 to 3"]);
    Ok(())
}

/// Far from the data g is N(0, 0.7), so the predictive distribution is a sum over a fine grid of g.
#[test]
fn scores_and_quantiles_are_those_of_the_predictive_distribution() -> Result<()> {
    let choose = |n: f64, k: f64| {
        (0..k as i32)
            .map(|j| (n - f64::from(j)) / f64::from(j + 1))
            .product::<f64>()
    };
    let factorial = |k: f64| (1..=k as i32).map(f64::from).product::<f64>();
    let chance = |g: f64| 1.0 / (1.0 + (-g).exp());
    let average = |of: &dyn Fn(f64) -> f64| {
        let nodes = grid(-9.0, 9.0, 3601);
        nodes
            .iter()
            .map(|z| 0.005 * (-0.5 * z * z).exp() / TAU.sqrt() * of(z * 0.7_f64.sqrt()))
            .sum::<f64>()
    };
    let far = |gp: GaussianProcess| gp.with_mean(Mean::Zero).condition(&[1e3], &[1.0]);
    let kernel = || Rbf::new().variance(0.7).length_scale(1.0);
    let poisson = |k: f64, g: f64| (k * g - g.exp()).exp() / factorial(k);
    let scattered = |k: f64, g: f64| {
        choose(k + 1.0, k) * chance(g - 2_f64.ln()).powf(k) * chance(2_f64.ln() - g).powi(2)
    };
    let cases: [(_, &dyn Fn(f64, f64) -> f64); 2] = [
        (model(kernel(), Poisson), &poisson),
        (
            model(kernel(), NegativeBinomial).with_param("likelihood.dispersion", 0.5),
            &scattered,
        ),
    ];
    for (gp, probability) in cases {
        let posterior = far(gp)?;
        let mut total = 0.0;
        for count in (0..12).map(f64::from) {
            let expected = average(&|g| probability(count, g));
            assert_close(
                posterior.score(&[0.0], &[count])?.log_predictive_density,
                expected.ln(),
                1e-7,
            );
            total += expected;
            assert_all_close(
                &posterior.predict_quantiles(&[0.0], &[total - 1e-6, total + 1e-6])?,
                &[count, count + 1.0],
                0.0,
            );
        }
    }
    let seven_of_nine = far(model(kernel(), Binomial))?
        .score(&[0.0], &Observations::new(&[7.0]).with_trials(&[9.0]))?;
    assert_close(
        seven_of_nine.log_predictive_density,
        average(&|g| 36.0 * chance(g).powi(7) * chance(-g).powi(2)).ln(),
        1e-7,
    );

    let heavy = model(kernel() + Noise::new().variance(0.04), StudentT)
        .with_param("likelihood.degrees_of_freedom", 1.0);
    let posterior = far(heavy)?;
    let levels = [0.001, 0.3, 0.975];
    for (level, &y) in levels
        .into_iter()
        .zip(&posterior.predict_quantiles(&[0.0], &levels)?)
    {
        assert_close(
            average(&|g| 0.5 + 2.0 * ((y - g) / 0.2).atan() / TAU),
            level,
            1e-7,
        );
        let cauchy = average(&|g| 0.4 / TAU / (0.04 + (y - g).powi(2)));
        assert_close(
            posterior.score(&[0.0], &[y])?.log_predictive_density,
            cauchy.ln(),
            1e-6,
        );
    }
    let normal = far(model(kernel() + Noise::new().variance(0.3), Gaussian))?;
    assert_close(
        normal.predict_quantiles(&[0.0], &[0.975])?[(0, 0)],
        1.959_963_984_540_054,
        1e-9,
    );
    assert_close(
        normal.score(&[0.0], &[2.0])?.log_predictive_density,
        -2.0 - 0.5 * TAU.ln(),
        1e-12,
    );
    Ok(())
}

#[test]
fn bad_trials_labels_levels_and_questions_are_refused() -> Result<()> {
    let x = [0.0, 1.0];
    let gp = |likelihood| model(Rbf::new(), likelihood);
    let among = |trials: &[f64]| Observations::new(&[1.0, 3.0]).with_trials(trials);
    assert_refused(
        gp(Binomial).fit(&x, &among(&[2.0, 2.0])),
        &["row 1", "2 trials"],
    );
    assert_refused(
        gp(Binomial).fit(&x, &among(&[2.5, 4.0])),
        &["`trials`", "row 0"],
    );
    assert_refused(
        gp(Binomial).fit(&x, &among(&[4.0])),
        &["`trials`", "1 values"],
    );
    assert_refused(gp(Poisson).fit(&x, &among(&[4.0, 4.0])), &["Binomial"]);
    assert_refused(
        gp(NegativeBinomial).fit(&x, &[1.0, -1.0]),
        &["row 1", "whole count"],
    );
    assert_refused(
        gp(Categorical).fit(&x, &[1.0, 2024.0]),
        &["row 1", "up to 255"],
    );
    assert_refused(gp(StudentT).fit(&x, &[1.0, 2.0]), &["Noise::new()"]);
    let counts = gp(Poisson).condition(&x, &[1.0, 2.0])?;
    assert_refused(
        counts.predict_probabilities(&x),
        &["no classes", "predict_quantiles"],
    );
    assert_refused(
        counts.predict_quantiles(&x, &[0.5, 95.0]),
        &["`levels`", "between 0 and 1"],
    );
    assert_refused(counts.outliers(), &["StudentT"]);
    Ok(())
}

#[test]
fn varying_noise_follows_the_scatter_on_every_solver() -> Result<()> {
    use gaussproc::Solver;
    use gaussproc::rand::RngExt;

    check(Noise::varying(), 1)?;
    check(Noise::varying(), 3)?;
    let x = grid(0.0, 1.0, 400);
    let mut rng = rng();
    let deviation = |x: f64| 0.02 * (3.0 * x).exp();
    let y = x.mapv(|x| {
        (6.0 * x).sin() + deviation(x) * rng.sample::<f64, _>(rand_distr::StandardNormal)
    });
    for solver in [
        Solver::Dense,
        Solver::StateSpace,
        Solver::vecchia(20),
        Solver::sparse(20),
    ] {
        let posterior = GaussianProcess::new(Matern52::new() + Noise::varying())
            .with_solver(solver)
            .fit(&x, &y)?;
        let new = grid(0.1, 0.9, 5);
        assert_all_close(
            &(posterior.predict_observed(&new)?.deviation() / new.mapv(deviation)),
            &[1.0; 5],
            0.3,
        );
    }
    Ok(())
}
