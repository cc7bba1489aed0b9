//! The distribution of a new count, at any size and far into its tails.

use std::f64::consts::{PI, SQRT_2, TAU};

use gaussproc::kernel::{Matern52, Noise, Rbf};
use gaussproc::{GaussianProcess, Likelihood, Mean, Observations, Posterior, Result, Scores};

use crate::common::*;

/// A place so far from the one training row that f has its prior there.
const FAR: [f64; 1] = [1e6];

/// Levels, and the standard normal's quantile at each.
const LEVELS: [f64; 7] = [
    1e-100,
    1e-9,
    0.025,
    0.5,
    0.975,
    1.0 - 1e-9,
    1.0 - f64::EPSILON,
];
const SCORES: [f64; 7] = [
    -21.273_454,
    -5.997_807,
    -1.959_964,
    0.0,
    1.959_964,
    5.997_807,
    8.125_891,
];

/// A model whose f is N(`mean`, `variance`) at [`FAR`].
fn model(likelihood: Likelihood, mean: f64, variance: f64) -> GaussianProcess {
    GaussianProcess::new(Rbf::new().variance(variance).length_scale(1.0))
        .with_mean(Mean::function(
            move |x| if x[0] == 0.0 { 0.0 } else { mean },
        ))
        .with_likelihood(likelihood)
}

fn on_one_row(gp: GaussianProcess) -> Result<Posterior> {
    gp.condition(&[0.0], &[1.0])
}

fn dispersed(dispersion: f64, mean: f64, variance: f64) -> Result<Posterior> {
    let gp = model(Likelihood::NegativeBinomial, mean, variance);
    on_one_row(gp.with_param("likelihood.dispersion", dispersion))
}

/// The scores of a reading that is `z` deviations from the centre of a normal distribution.
#[track_caller]
fn assert_normal(scores: &Scores, z: f64, deviation: f64) {
    let expected = -0.5 * z * z - (deviation * TAU.sqrt()).ln();
    assert_close(
        scores.log_predictive_density,
        expected,
        1e-3 * (1.0 + z * z),
    );
    assert_eq!(scores.coverage, f64::from(z.abs() < 1.96), "{z}");
}

#[test]
fn fitted_quantiles_of_huge_counts_ascend_around_the_mean() -> Result<()> {
    let x = series(40, |i| i as f64);
    for likelihood in [Likelihood::Poisson, Likelihood::NegativeBinomial] {
        for size in [1e7, 1e9, 1e12, 1e15] {
            let truth = |x: f64| size * (x / 5.0).sin().exp();
            let gp = GaussianProcess::new(Matern52::new()).with_likelihood(likelihood);
            let posterior = gp.fit(&x, &x.mapv(truth).round())?;
            let at = [0.1, 17.0, 30.5];
            let bands = posterior.predict_quantiles(&at, &[0.025, 0.5, 0.975])?;
            for (band, x) in bands.outer_iter().zip(at) {
                assert!(band[0] < band[1] && band[1] < band[2], "{band}");
                assert_all_close(band, &[truth(x); 3], 0.01 * truth(x));
            }
        }
    }
    Ok(())
}

#[test]
fn a_huge_count_is_log_normal_at_every_level() -> Result<()> {
    for size in [1e9, 1e12, 1e15, 1e40_f64] {
        for variance in [1e-20, 1e-9, 1e-4, 0.01] {
            let posterior = on_one_row(model(Likelihood::Poisson, size.ln(), variance))?;
            let deviation = (variance + size.recip()).sqrt();
            let found = posterior.predict_quantiles(&FAR, &LEVELS)?;
            assert_all_close(&((found / size).ln() / deviation), &SCORES, 0.005);
            for z in [-20.0, -2.0, -1.9, 0.0, 1.9, 2.0, 20.0] {
                let y = (size * (z * deviation).exp()).round();
                if y < 9e15 {
                    assert_normal(&posterior.score(&FAR, &[y])?, z, y * deviation);
                }
            }
        }
    }
    Ok(())
}

#[test]
fn a_dispersion_of_one_gives_the_geometric_distribution_at_any_size() -> Result<()> {
    for size in [1e-12, 0.01, 3.0, 1e4, 1e9, 1e14_f64] {
        let posterior = dispersed(1.0, size.ln(), 1e-14)?;
        // P(Y > y) = exp(−rate·(y + 1)).
        let rate = size.recip().ln_1p();
        for (found, level) in posterior
            .predict_quantiles(&FAR, &LEVELS)?
            .iter()
            .zip(LEVELS)
        {
            let expected = (-(-level).ln_1p() / rate).ceil() - 1.0;
            assert_close(*found, expected, 1e-7 * expected);
        }
        for y in [0.0, size.ceil(), 30.0 * size.ceil()] {
            let found = posterior.score(&FAR, &[y])?.log_predictive_density;
            assert_close(found, -size.ln_1p() - rate * y, 1e-7);
        }
    }
    Ok(())
}

#[test]
fn successes_in_very_many_trials_are_normal() -> Result<()> {
    for trials in [1e10, 1e13, 9e15_f64] {
        for chance in [0.01, 0.5, 0.9_f64] {
            for variance in [1e-22, 1e-10] {
                let odds = chance / (1.0 - chance);
                let posterior = on_one_row(model(Likelihood::Binomial, odds.ln(), variance))?;
                let scatter = trials * chance * (1.0 - chance);
                let deviation = (scatter + variance * scatter * scatter).sqrt();
                for z in [-20.0, -2.0, -1.9, 0.0, 1.9, 2.0, 20.0] {
                    let y = [(trials * chance + z * deviation).round()];
                    let y = Observations::new(&y).with_trials(&[trials]);
                    assert_normal(&posterior.score(&FAR, &y)?, z, deviation);
                }
            }
        }
    }
    Ok(())
}

#[test]
fn a_fit_to_very_many_trials_finds_their_chances() -> Result<()> {
    let x = series(30, |i| i as f64);
    let chance = |x: f64| 0.5 + 0.4 * (x / 5.0).sin();
    for trials in [1e9, 1e15] {
        let y = Observations::new(&(x.mapv(chance) * trials).round()).with_trials(&[trials; 30]);
        let gp = GaussianProcess::new(Matern52::new()).with_likelihood(Likelihood::Binomial);
        let found = gp.fit(&x, &y)?.predict_observed(&midpoints(&x))?.mean;
        assert_all_close(&found, &midpoints(&x).mapv(chance), 1e-3);
    }
    Ok(())
}

#[test]
fn small_counts_match_a_fine_sum_over_the_rate() -> Result<()> {
    for (mean, deviation) in [
        (-25.0, 3.0),
        (-3.0, 0.01),
        (0.0, 1.0),
        (4.0, 0.2),
        (9.0, 0.5),
        (2.0, 30.0_f64),
    ] {
        let posterior = on_one_row(model(Likelihood::Poisson, mean, deviation * deviation))?;
        for y in [0.0, 1.0, 7.0, 60.0] {
            let term = |z: f64| {
                let g = mean + deviation * z;
                (y * g - g.exp() - libm::lgamma(y + 1.0) - 0.5 * z * z).exp()
            };
            let sum = grid(-30.0, 30.0, 60_001).mapv(term).sum() * 1e-3 / TAU.sqrt();
            assert_close(
                posterior.score(&FAR, &[y])?.log_predictive_density,
                sum.ln(),
                1e-7,
            );
        }
    }
    Ok(())
}

#[test]
fn students_t_has_its_closed_form_far_into_both_tails() -> Result<()> {
    let signal = Rbf::new().variance(1e-20).length_scale(1.0);
    let gp = GaussianProcess::new(signal + Noise::new().variance(1.0))
        .with_mean(Mean::Zero)
        .with_likelihood(Likelihood::StudentT);
    let cauchy: fn(f64) -> f64 = |tail| (PI * tail).tan().recip();
    let two_degrees = |tail: f64| (1.0 - 2.0 * tail) / (SQRT_2 * (tail * (1.0 - tail)).sqrt());
    for (degrees, size) in [(1.0, cauchy), (2.0, two_degrees)] {
        let posterior = on_one_row(
            gp.clone()
                .with_param("likelihood.degrees_of_freedom", degrees),
        )?;
        for (found, level) in posterior
            .predict_quantiles(&FAR, &LEVELS)?
            .iter()
            .zip(LEVELS)
        {
            let expected = size(level.min(1.0 - level)).copysign(level - 0.5);
            assert_close(*found, expected, 1e-7 * (1.0 + expected.abs()));
        }
    }
    Ok(())
}
