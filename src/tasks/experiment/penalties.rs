//! Values such as 1e6 that say only that a run went badly. They are the rival of a model that takes every value as a
//! measurement, and evidence decides between the two.

use super::scale::is_rounding;
use crate::numeric::slices;

/// A gap in the values that multiplies their range by less than this is not worth a second fit.
const LEAST_LEAP: f64 = 5.0;

/// One that multiplies it by this may be a penalty's even where poor values matter too.
const VAST_LEAP: f64 = 1e4;

/// The range of ln y over which a penalty may lie, and the chance that one repeats another exactly.
const PENALTY_RANGE: f64 = 20.0;
const LOG_TIE: f64 = 10.0;

/// A way to part some values into measurements and penalties.
#[derive(Clone, Copy)]
pub(super) struct Gap {
    /// The greatest value that would be a measurement. Rows that were not among those values may lie in the gap.
    pub(super) greatest: f64,
    pub(super) is_vast: bool,
    /// The values over it, and how many of those differ.
    over: usize,
    different: usize,
}

impl Gap {
    /// Those that are worth a fit where all of `y` matter. Penalties that differ are a minority of the different values.
    pub(super) fn all(y: &[f64]) -> Vec<Self> {
        let mut different = slices::sorted(y);
        different.dedup();
        let median = different[different.len() / 2];
        let fewest = y.iter().filter(|&&y| y < median).count();
        let mut gaps = Vec::from_iter(Self::under_recurring(y));
        gaps.extend(
            Self::widest(y, fewest).filter(|gap| gaps.iter().all(|own| own.over != gap.over)),
        );
        gaps
    }

    /// One over which every value of `y` recurs.
    pub(super) fn under_recurring(y: &[f64]) -> Option<Self> {
        let recur = |gap: &Self| {
            let sorted = slices::sorted(y);
            let mut runs = sorted[y.len() - gap.over..].chunk_by(|a, b| a == b);
            runs.all(|run| run.len() > 1)
        };
        Self::widest(y, 0).filter(recur)
    }

    /// That which most multiplies the range of `y`, with at least three values up to it and the `fewest` under it, if
    /// it is worth a second fit.
    pub(super) fn widest(y: &[f64], fewest: usize) -> Option<Self> {
        let sorted = slices::sorted(y);
        let height = |k: usize| 0.5 * sorted[k] - 0.5 * sorted[0];
        let is_gap =
            |&k: &usize| height(k) > 0.0 && !is_rounding(sorted[0], height(k), height(k + 1));
        let gaps = (fewest.max(2)..y.len() - 1).filter(is_gap);
        let leaps = gaps.map(|k| (height(k + 1) / height(k), k));
        let (leap, k) = leaps.max_by(|a, b| a.0.total_cmp(&b.0))?;
        let over = &sorted[k + 1..];
        (leap > LEAST_LEAP).then(|| Self {
            greatest: sorted[k] + 2.0 * height(k),
            is_vast: leap > VAST_LEAP,
            over: over.len(),
            different: over.chunk_by(|a, b| a == b).count(),
        })
    }

    /// Whether most values over it are tied, as codes are.
    pub(super) fn has_codes(&self) -> bool {
        self.different <= self.over.div_ceil(2) && (self.over > 1 || self.is_vast)
    }
}

/// The log density of those of `y` that are over an `edge`, as penalties: of which rows they are, and of their sizes.
pub(super) fn log_density(y: &[f64], edge: f64) -> f64 {
    let sorted = slices::sorted(y);
    let penalties = &sorted[sorted.partition_point(|&y| y <= edge)..];
    let share = penalties.len() as f64 / y.len() as f64;
    let of_rows = y.len() as f64 * (share * share.ln() + (1.0 - share) * (-share).ln_1p());
    // A tie among penalties says little where the measurements tie too.
    let luck = share_tied(&sorted[..y.len() - penalties.len()]);
    let of_tie = LOG_TIE.min((PENALTY_RANGE / luck).ln());
    let of_run = |run: &[f64]| {
        let of_size = -(PENALTY_RANGE.ln() + 2_f64.ln() + (0.5 * run[0] - 0.5 * sorted[0]).ln());
        run.len() as f64 * of_size + of_tie * (run.len() - 1) as f64
    };
    of_rows + penalties.chunk_by(|a, b| a == b).map(of_run).sum::<f64>()
}

/// The share of the pairs of some `values` that tie.
pub(super) fn share_tied(values: &[f64]) -> f64 {
    let sorted = slices::sorted(values);
    let pairs = |all: &[f64]| all.len() as f64 * (all.len() as f64 - 1.0);
    let tied: f64 = sorted.chunk_by(|a, b| a == b).map(pairs).sum();
    tied / pairs(values).max(1.0)
}
