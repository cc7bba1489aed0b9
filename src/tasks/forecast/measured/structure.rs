//! The kernel of a measured series and its priors, for standardised readings.

use super::super::saved;
use super::super::season::{LEVEL, Season, longest, season_name};
use crate::kernel::{
    Constant, DampedSlope, Harmonics, Linear, Matern12, Matern32, Noise, RandomWalk, Sum, Term,
};
use crate::{GaussianProcess, Mean, Param, Prior};

/// The readings in a unit of time for which the priors are stated.
const MONTHS: f64 = 12.0;

/// The least noise. Under it the rounding of the solvers would show.
const QUIETEST: f64 = 1e-6;

/// A parameter with this `median`, which data can move by orders of magnitude, as where a term is absent.
fn roughly(median: f64, scale: f64) -> Param {
    Param::new(median).prior(Prior::log_logistic(median.ln(), scale))
}

/// The name of one `parameter` of a season's cycle.
pub(crate) fn of_cycle(index: usize, parameter: &str) -> String {
    format!("{}.harmonics.{parameter}", season_name(index))
}

saved! {
    /// All that the kernel depends on.
    #[derive(Debug, Clone)]
    pub(crate) struct Structure {
        pub(crate) seasons: Vec<Season>,
        /// The usual gap between readings, and the time that those which are learnt from cover.
        pub(crate) step: f64,
        pub(crate) span: f64,
        /// The variance that rounding gives a reading.
        pub(crate) rounding: f64,
        pub(crate) loudness: Loudness,
    }

    /// Factors on the medians of the priors.
    #[derive(Debug, Clone, Copy)]
    pub(crate) struct Loudness {
        /// For the noise and the short memory.
        pub(crate) noise: f64,
        /// For the walk, the spells and the drift of seasons.
        pub(crate) wander: f64,
        /// For changes of the slope.
        pub(crate) growth: f64,
    }
}

impl Structure {
    /// The time that the priors are stated in: the longest season, or else a tenth of the span and at least
    /// a few steps.
    pub(crate) fn unit(&self) -> f64 {
        let span = self.span;
        match longest(&self.seasons) {
            Some(longest) => longest.clamp(span / 40.0, span).max(self.step),
            None => (span / 10.0).max(3.0 * self.step),
        }
    }

    /// A factor on the changes that last. Series with many readings in a cycle, as of weather or traffic,
    /// owe less to those.
    pub(crate) fn lasting(&self) -> f64 {
        (MONTHS * self.step / self.unit()).min(1.0)
    }

    pub(crate) fn least_noise(&self) -> f64 {
        self.rounding.max(QUIETEST)
    }

    /// About the number of states of its filter.
    pub(crate) fn states(&self) -> usize {
        10 + 2 * self
            .seasons
            .iter()
            .map(|season| season.harmonics)
            .sum::<usize>()
    }

    /// A level, the seasons and noise, along the first column and with no mean.
    pub(crate) fn process(&self) -> GaussianProcess {
        let mut terms = vec![self.level()];
        terms.extend((0..self.seasons.len()).map(|index| self.season(index)));
        let least = self.least_noise();
        let noise =
            roughly((0.04 * self.loudness.noise).max(least), 1.0).bounds(least, f64::INFINITY);
        terms.push(Term::new(Noise::new().variance(noise)));
        GaussianProcess::new(Sum::new(terms).on_columns([0]))
            .with_mean(Mean::Zero)
            // Every reading counts, as it does in the Jacobians by which scales are compared.
            .with_param("copies_merged", Param::fixed(0.0))
    }

    /// A line, a walk and growth that fades, which last. Beside them are spells of about one unit and a
    /// memory of a few steps, rough or as a smooth swell, which revert.
    fn level(&self) -> Term {
        let unit = self.unit();
        let Loudness {
            noise,
            wander,
            growth,
        } = self.loudness;
        let lasting = self.lasting();
        let line = Linear::new().variance(roughly(0.082 / unit.powi(2), 0.75));
        let walk = RandomWalk::new().variance(roughly(0.22 * lasting * wander / unit, 0.75));
        // A slope that faded within a few steps would be a memory that never reverts.
        let slope = DampedSlope::new()
            .variance(roughly(0.135 * lasting * growth / unit.powi(2), 0.75))
            .length_scale(Param::about(unit, lasting.sqrt().max(0.3)));
        let spells = Matern12::new()
            .variance(roughly(0.03 * wander, 0.75))
            .length_scale(Param::fixed(unit));
        let few_steps = Param::about(4.0 * self.step, 1.0);
        let memory = Matern12::new()
            .variance(roughly(0.01 * noise, 1.0))
            .length_scale(few_steps);
        let swell = Matern32::new()
            .variance(roughly(0.005 * noise, 1.0))
            .length_scale(few_steps);
        let constant = Constant::new().variance(Param::fixed(100.0));
        (constant
            + line
            + walk
            + slope
            + spells.named("spells")
            + memory.named("memory")
            + swell.named("swell"))
        .named(LEVEL)
    }

    /// A cycle that drifts slowly.
    fn season(&self, index: usize) -> Term {
        let Season {
            period,
            doubt,
            harmonics,
        } = self.seasons[index];
        let cycle = Harmonics::new(harmonics)
            .variance(Param::about(0.1, 2.0))
            .corner(Param::about(1.5, 1.0))
            .decay(Param::about(1.5, 0.6))
            .period(match doubt > 0.0 {
                true => Param::about(period, doubt),
                false => Param::fixed(period),
            });
        let drift =
            Matern12::new().length_scale(roughly(33.0 * self.unit() / self.loudness.wander, 0.5));
        (cycle * drift).named(season_name(index))
    }
}
