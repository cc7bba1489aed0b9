//! Successes in one trial or several, by the logistic link.

use std::borrow::Cow;

use rand::RngExt;
use rand::rngs::StdRng;

use super::family::{
    self, Density, Expectation, Extra, Family, LARGEST_COUNT, Normal, Reading, allow_only,
    check_whole,
};
use super::logistic::{Averages, Tally};
use crate::data::observations::Observations;
use crate::error::{Error, Result};
use crate::numeric::special::{logistic, softplus};
use crate::numeric::{simd, slices};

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
            let remedy = "label the two classes 0 and 1, or for more use `Likelihood::Categorical`";
            return check_whole("y", &y.values, 1.0, remedy);
        }
        allow_only(Extra::Trials, y)?;
        let trials = y.trials.as_deref().unwrap_or_default();
        check_whole(
            "trials",
            trials,
            LARGEST_COUNT,
            "give a whole number of trials",
        )?;
        let remedy = "give a whole number of successes, and not their share";
        check_whole("y", &y.values, LARGEST_COUNT, remedy)?;
        let Some(row) = (0..y.values.len()).find(|&row| y.values[row] > y.trials(row)) else {
            return Ok(());
        };
        Err(Error::InvalidValue {
            argument: "y",
            row,
            value: y.values[row],
            remedy: format!(
                "give no more successes than the row's {} trials, which \
                 `Observations::with_trials` sets",
                y.trials(row)
            ),
        })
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

fn tally(row: Reading) -> Tally {
    Tally {
        successes: row.y,
        failures: row.trials - row.y,
    }
}

impl Density for Binomial {
    fn log_density(&self, row: Reading, g: f64) -> f64 {
        tally(row).log_probability(g)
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
        let averages = Averages::over(g);
        Expectation {
            value: tally(row).expected_log_probability(g.mean, &averages),
            by_mean: tally(row).by_mean(&averages),
            precision: row.trials * averages.curvature,
            ..Expectation::default()
        }
    }

    fn draw(&self, row: Reading, g: f64, rng: &mut StdRng) -> f64 {
        let chance = crate::numeric::special::logistic(g).0;
        rand_distr::Binomial::new(row.trials as u64, chance)
            .map_or(f64::NAN, |binomial| rng.sample(binomial) as f64)
    }

    /// With p = σ(g), the variance is n·E[p(1 − p)] + n²·Var p.
    fn moments(&self, Reading { trials, .. }: Reading, g: Normal) -> (f64, f64) {
        let averages = Averages::over(g);
        let of_one = averages.success * averages.failure;
        let of_chance = (of_one - averages.curvature).max(0.0);
        (
            trials * averages.success,
            trials * (of_one + (trials - 1.0) * of_chance),
        )
    }

    fn log_predictive(&self, row: Reading, g: Normal) -> f64 {
        if row.trials != 1.0 {
            return family::log_predictive(self, row, g);
        }
        let averages = Averages::over(g);
        let chance = if row.y == 1.0 {
            averages.success
        } else {
            averages.failure
        };
        chance.max(f64::MIN_POSITIVE).ln()
    }

    fn cdf(&self, row: Reading, g: Normal) -> f64 {
        match row.trials {
            trials if row.y >= trials => 1.0,
            1.0 => Averages::over(g).failure,
            _ => family::cdf(self, row, g),
        }
    }

    /// More successes than y are as likely as fewer failures than trials − y.
    fn survival(&self, row: Reading, g: Normal) -> f64 {
        let y = row.trials - row.y - 1.0;
        if y < 0.0 {
            return 0.0;
        }
        self.cdf(Reading { y, ..row }, Normal { mean: -g.mean, ..g })
    }
}
