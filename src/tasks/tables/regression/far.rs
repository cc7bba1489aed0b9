//! Errors so far out that no band would reach them.
//!
//! A mistake in a table is rare, or is a code that always has the same value, or has slipped its decimal point. It
//! says nothing of new rows. Other far errors that keep coming, as a server's cold starts do, are a tail of the
//! target's own. Their sizes are on the model's scale, and have nothing to do with a row's usual deviation.

use std::ops::RangeInclusive;

use super::super::saved;
use super::shape::nodes;
use super::units::Units;
use crate::numeric::special::normal_log_density;
use crate::numeric::{simd, slices};

/// The far errors that are more than accidents, and the size over their median past which one is not of their kind.
const FEWEST: usize = 5;
const APART: f64 = 30.0;

/// A target that more than one in so many of them have is a code.
const CODE_ONE_IN: usize = 3;

/// The standard errors by which their mean must differ from zero.
const CLEAR: f64 = 2.0;

/// The places by which a decimal point may slip.
const SLIPS: RangeInclusive<i32> = -3..=6;

/// The nats by which a distribution that was fitted to a few rows flatters each.
const OF_OWN_FIT: f64 = 0.7;

saved! {
    /// The far errors that recur.
    #[derive(Debug, Clone, Default)]
    pub(super) struct Far {
        /// The means of equal shares of them, in order.
        pub(super) nodes: Vec<f64>,
        /// The shares of all errors that are among them, below and above.
        shares: [f64; 2],
        /// Whether their mean is more than noise.
        is_lopsided: bool,
    }
}

/// One row that has a far error.
pub(super) struct Surprise {
    error: f64,
    target: f64,
    /// The log density of ln |target|, if its decimal point has slipped by the likeliest number of places.
    if_slipped: f64,
}

impl Surprise {
    /// That of a `target` with this `error`, from a `centre` with this usual `deviation` in some `units`.
    pub(super) fn new(target: f64, error: f64, deviation: f64, centre: f64, units: Units) -> Self {
        let if_meant = |meant: f64| {
            let (z, log_slope) = units.at(meant).ok()?;
            Some(normal_log_density(z - centre, deviation.powi(2)) + log_slope + meant.abs().ln())
        };
        let meant = SLIPS.map(|places| target / 10_f64.powi(places));
        Self {
            error,
            target,
            if_slipped: meant.filter_map(if_meant).fold(f64::MIN, f64::max),
        }
    }
}

/// Whether a typical one of some `surprises` is as likely to be a slip as to come from a log-normal distribution of
/// their own.
fn are_slips(surprises: &[&Surprise]) -> bool {
    let logs = Vec::from_iter(
        surprises
            .iter()
            .map(|own| (own.target.abs() + f64::MIN_POSITIVE).ln()),
    );
    let mean = simd::mean(&logs);
    let variance = simd::variance(&logs) + f64::EPSILON;
    let odds =
        |(own, log): (&&Surprise, &f64)| own.if_slipped - normal_log_density(log - mean, variance);
    slices::median(surprises.iter().zip(&logs).map(odds)) > -OF_OWN_FIT
}

/// That of a quantile.
pub(super) enum Place {
    /// At this far error.
    Below(f64),
    Above(f64),
    /// At this level of the other errors.
    Near(f64),
}

impl Far {
    /// Those among the `surprises` of so many `rows`.
    pub(super) fn learn(surprises: &[Surprise], rows: usize) -> Self {
        let targets = slices::sorted(&Vec::from_iter(surprises.iter().map(|own| own.target)));
        let runs = targets.chunk_by(|a, b| a == b);
        let is_code = |run: &&[f64]| run.len() > 1 && CODE_ONE_IN * run.len() > targets.len();
        let codes = Vec::from_iter(runs.filter(is_code).map(|run| run[0]));
        let mut alike = Vec::from_iter(surprises.iter().filter(|own| !codes.contains(&own.target)));
        if !alike.is_empty() {
            let typical = slices::median(alike.iter().map(|own| own.error.abs()));
            alike.retain(|own| own.error.abs() < APART * typical);
        }
        if alike.len() < FEWEST || are_slips(&alike) {
            return Self::default();
        }
        let errors = slices::sorted(&Vec::from_iter(alike.iter().map(|own| own.error)));
        let below = errors.partition_point(|&error| error < 0.0);
        let above = errors.len() - below;
        Self {
            nodes: nodes(&errors),
            shares: [below, above].map(|count| count as f64 / rows as f64),
            is_lopsided: simd::sum(&errors).abs() >= CLEAR * simd::dot(&errors, &errors).sqrt(),
        }
    }

    /// Their share of all errors.
    pub(super) fn share(&self) -> f64 {
        self.shares[0] + self.shares[1]
    }

    /// Their weight in a mean.
    pub(super) fn weight(&self) -> f64 {
        self.share() * f64::from(self.is_lopsided)
    }

    /// Where the quantile at a `level` of all errors lies.
    pub(super) fn place(&self, level: f64) -> Place {
        let [below, above] = self.shares;
        let (lower, upper) = self
            .nodes
            .split_at(self.nodes.partition_point(|&node| node < 0.0));
        let among = |nodes: &[f64], level: f64| {
            let place = (level * nodes.len() as f64) as usize;
            nodes.get(place).or(nodes.last()).copied().unwrap_or(0.0)
        };
        if level <= below {
            Place::Below(among(lower, level / below))
        } else if level >= 1.0 - above {
            Place::Above(among(upper, 1.0 - (1.0 - level) / above))
        } else {
            Place::Near((level - below) / (1.0 - below - above))
        }
    }

    /// The log density of an `error` that is one of them, as if their sizes were log-uniform over the range that
    /// they may have.
    pub(super) fn log_density(&self, error: f64) -> f64 {
        let share = self.shares[usize::from(error > 0.0)];
        (share / (2.0 * APART.ln() * error.abs())).ln()
    }

    #[cfg(feature = "serde")]
    pub(super) fn is_valid(&self) -> bool {
        self.shares.iter().all(|&share| share >= 0.0)
            && self.share() < 1.0
            && self.nodes.is_sorted()
            && self.nodes.is_empty() == (self.share() == 0.0)
    }
}
