//! Successes in one trial or several, by the logistic link.

use std::borrow::Cow;

use super::family::{
    self, Density, Expectation, Extra, Family, LARGEST_COUNT, Normal, Reading, allow_only,
    check_whole,
};
use super::logistic::averages;
use crate::data::observations::Observations;
use crate::error::{Error, Result};
use crate::numeric::special::{logistic, softplus};
use crate::numeric::{simd, slices};
use libm::lgamma;

#[derive(Debug)]
pub(super) struct Binomial {
    takes_trials: bool,
}

impl Binomial {
    pub(super) const ONE_TRIAL: Self = Self {
        takes_trials: false,
    };
    pub(super) const ANY_TRIALS: Self = Self { takes_trials: true };
}

impl Family for Binomial {
    fn density(&self) -> &'static dyn Density {
        &Self::ANY_TRIALS
    }

    fn check(&self, y: &Observations) -> Result<()> {
        if !self.takes_trials {
            allow_only(Extra::Nothing, y)?;
            return check_whole(
                "y",
                &y.values,
                1.0,
                "label the two classes 0 and 1, or for more use `Likelihood::Categorical`",
            );
        }
        allow_only(Extra::Trials, y)?;
        check_whole(
            "trials",
            y.trials.as_deref().unwrap_or_default(),
            LARGEST_COUNT,
            "give a whole number of trials",
        )?;
        check_whole(
            "y",
            &y.values,
            LARGEST_COUNT,
            "give a whole number of successes, and not their share",
        )?;
        match (0..y.values.len()).find(|&row| y.values[row] > y.trials(row)) {
            None => Ok(()),
            Some(row) => Err(Error::InvalidValue {
                argument: "y",
                row,
                value: y.values[row],
                remedy: format!(
                    "give no more successes than the row's {} trials, which `Observations::with_trials` sets",
                    y.trials(row)
                ),
            }),
        }
    }

    /// Half an observation more keeps the level finite.
    fn levels<'a>(&self, y: &'a Observations) -> Cow<'a, [f64]> {
        let successes = simd::sum(&y.values);
        let rows = y.values.len();
        let trials = y.trials.as_deref().map_or(rows as f64, simd::sum);
        vec![((successes + 0.5) / (trials - successes + 0.5)).ln(); rows].into()
    }

    fn residuals(&self, y: &Observations, g: &mut [f64]) {
        for (row, g) in g.iter_mut().enumerate() {
            let trials = y.trials(row);
            *g = 4.0 * (y.values[row] - trials * logistic(*g).0) / trials.max(1.0);
        }
    }

    /// Every trial failed, or every one succeeded.
    fn is_explained(&self, y: &[f64], residuals: &[f64]) -> bool {
        slices::largest(y) == 0.0 || slices::are_equal(residuals, 1e-12)
    }

    fn least_variance(&self, _: &[f64], _: &[f64]) -> f64 {
        4.0
    }

    /// Where classes are separable, a greater variance gains next to nothing.
    fn greatest_share(&self) -> f64 {
        1e3
    }
}

/// ln C(trials, y).
fn log_choices(Reading { y, trials, .. }: Reading) -> f64 {
    match y == 0.0 || y == trials {
        true => 0.0,
        false => lgamma(trials + 1.0) - lgamma(y + 1.0) - lgamma(trials - y + 1.0),
    }
}

/// The chances of a failure and of a success in one trial.
fn chances(g: Normal) -> [f64; 2] {
    let rarer = averages(Normal {
        mean: -g.mean.abs(),
        ..g
    })[1];
    if g.mean > 0.0 {
        [rarer, 1.0 - rarer]
    } else {
        [1.0 - rarer, rarer]
    }
}

impl Density for Binomial {
    fn log_density(&self, row: Reading, g: f64) -> f64 {
        log_choices(row) - row.y * softplus(-g) - (row.trials - row.y) * softplus(g)
    }

    fn log_threshold(&self, row: Reading, g: f64) -> f64 {
        self.log_density(row, g) + (row.trials - row.y).ln() - softplus(-g)
    }

    fn alone(&self, row: Reading) -> Normal {
        let successes = row.y + 0.5;
        let failures = row.trials - row.y + 0.5;
        Normal {
            mean: (successes / failures).ln(),
            variance: successes.recip() + failures.recip(),
        }
    }

    fn expect(&self, row: Reading, g: Normal) -> Expectation {
        let [softplus, chance, curvature] = averages(g);
        Expectation {
            value: log_choices(row) + row.y * g.mean - row.trials * softplus,
            by_mean: row.y - row.trials * chance,
            precision: row.trials * curvature,
            ..Expectation::default()
        }
    }

    /// With p = σ(g), the variance is n·E[p(1 − p)] + n²·Var p.
    fn moments(&self, Reading { trials, .. }: Reading, g: Normal) -> (f64, f64) {
        let [q, p] = chances(g);
        let within = if trials > 1.0 { averages(g)[2] } else { 0.0 };
        (
            trials * p,
            trials * (trials * p * q - (trials - 1.0) * within),
        )
    }

    fn log_predictive(&self, row: Reading, g: Normal) -> f64 {
        match row.trials {
            1.0 => chances(g)[row.y as usize].max(f64::MIN_POSITIVE).ln(),
            _ => family::log_predictive(self, row, g),
        }
    }

    fn cdf(&self, row: Reading, g: Normal) -> f64 {
        match row.trials {
            trials if row.y >= trials => 1.0,
            1.0 => chances(g)[0],
            _ => family::cdf(self, row, g),
        }
    }
}
