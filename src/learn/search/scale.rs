//! The lengths of one kernel, and the ladder of values that they are tried at.

use crate::learn::objective::{Automatic, Free};

/// With up to this many rows for each length, a kernel's columns can imitate noise.
const FEW_ROWS: usize = 8;

/// How closely a ladder covers the lengths from the point spacing to the span.
#[derive(Debug, Clone, Copy)]
pub(super) struct Ladder {
    /// The logarithm of the factor between rungs.
    pub(super) step: f64,
    most_steps: f64,
}

pub(super) const COARSE: Ladder = Ladder {
    step: 1.1,
    most_steps: 11.0,
};

pub(super) const FINE: Ladder = Ladder {
    step: 0.4,
    most_steps: 16.0,
};

#[derive(Debug, Clone, Copy)]
pub(super) struct Length {
    /// Its place in `theta`.
    pub(super) place: usize,
    /// The logarithm of the deviation of its columns.
    unit: f64,
}

impl Length {
    /// The logarithm of the length in its own unit.
    pub(super) fn rung(self, theta: &[f64]) -> f64 {
        theta[self.place] - self.unit
    }

    pub(super) fn set(self, theta: &mut [f64], rung: f64) {
        theta[self.place] = self.unit + rung;
    }

    /// `theta` with this length on another `rung`.
    pub(super) fn moved(self, theta: &[f64], rung: f64) -> Vec<f64> {
        let mut moved = theta.to_vec();
        self.set(&mut moved, rung);
        moved
    }
}

/// Lengths that move together: each is its column's own unit times exp(rung).
#[derive(Debug, Clone)]
pub(super) struct Scale {
    pub(super) lengths: Vec<Length>,
    /// The rung of the point spacing.
    pub(super) spacing: f64,
    /// The rung of the span.
    pub(super) span: f64,
    /// The variances that size its term.
    pub(super) variances: Vec<usize>,
    /// Whether it has several lengths, and few rows for each.
    pub(super) has_few_rows: bool,
}

impl Scale {
    /// That of the lengths at `places`, unless all their columns are constant.
    pub(super) fn new(
        automatic: &Automatic,
        free: &[Free],
        places: &[usize],
        variances: &[usize],
    ) -> Option<Self> {
        let mut lengths = Vec::new();
        let mut units = Vec::new();
        let mut span = 0.0_f64;
        for &place in places {
            let index = free[place].index;
            let Some(extent) = automatic.extent(index) else {
                continue;
            };
            let unit = extent.deviation.ln();
            lengths.push(Length { place, unit });
            let columns = automatic.spread.varying(automatic.columns(index));
            units.extend(columns.into_iter().map(|column| (column, extent.deviation)));
            span = span.hypot(extent.span / extent.deviation);
        }
        (!units.is_empty()).then(|| Self {
            has_few_rows: lengths.len() > 1 && automatic.x.rows() <= FEW_ROWS * lengths.len(),
            lengths,
            spacing: automatic.spread.spacing(&units).min(span / 8.0).ln(),
            span: span.ln(),
            variances: variances.to_vec(),
        })
    }

    /// Whether its columns have lengths of their own.
    pub(super) fn has_columns(&self) -> bool {
        self.lengths.len() > 1
    }

    /// The rung that lies a `fraction` of the way from the spacing to the span.
    pub(super) fn rung_at(&self, fraction: f64) -> f64 {
        self.spacing + fraction * (self.span - self.spacing)
    }

    /// The fractions at which the `ladder` has rungs.
    pub(super) fn fractions(&self, ladder: Ladder) -> impl Iterator<Item = f64> + use<> {
        let steps = ((self.span - self.spacing) / ladder.step).ceil();
        let steps = steps.clamp(3.0, ladder.most_steps) as usize;
        (0..=steps).map(move |step| step as f64 / steps as f64)
    }

    pub(super) fn set(&self, theta: &mut [f64], rung: f64) {
        for length in &self.lengths {
            length.set(theta, rung);
        }
    }

    /// The one rung that would give the same typical r².
    pub(super) fn rung(&self, theta: &[f64]) -> f64 {
        let squares = (self.lengths.iter()).map(|length| (-2.0 * length.rung(theta)).exp());
        -0.5 * (squares.sum::<f64>() / self.lengths.len() as f64).ln()
    }
}
