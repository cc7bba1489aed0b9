//! How the size of errors varies from row to row.
//!
//! A row's variance is a·v + exp(w·φ) + Σ b·g, where v is that of the latent function, and g that of each of its
//! gaps. The features φ are 1, the predicted level and its square, each number, and a 1 for each common label.
//!
//! The errors show a only for such v as the training rows had. Rows on an even grid all have the same, and a point
//! between them has much less. So half of any fall below their least is not believed, and any rise past their
//! greatest counts in full.

use ndarray::{Array1, ArrayView1, ArrayView2};

use super::super::saved;
use super::super::scale::MISSING;
use super::gaps::Gap;
use super::shape::{self, FREEDOM};
use crate::Prediction;
use crate::error::Result;
use crate::kernel::Field;
use crate::numeric::slices;
use crate::optim::{Lbfgs, Optimiser, Problem};

/// The rows that a label needs for a weight of its own.
const COMMON: usize = 10;

/// The deviations from 0 past which a level or a number has no further effect.
const FURTHEST: f64 = 2.5;

/// The places of ln a and of the weights of the features that every row has.
const OF_LATENT: usize = 0;
const OF_ONE: usize = 1;
const OF_LEVEL: usize = 2;
const OF_SQUARE: usize = 3;
const SHARED: usize = 4;

/// The widths of the priors on those four, on each ln b, and on the weights of all the columns together.
const SHARED_WIDTHS: [f64; SHARED] = [0.5, 3.0, 0.4, 0.15];
const GAP_WIDTH: f64 = 0.5;
const COLUMNS_WIDTH: f64 = 0.3;

saved! {
    #[derive(Debug, Clone)]
    pub(super) struct Spread {
        columns: Vec<Features>,
        gaps: Vec<Gap>,
        /// The least and the greatest v of the training rows.
        seen: (f64, f64),
        /// The shared ones, ln b of each gap, and those of each column.
        weights: Vec<f64>,
    }

    #[derive(Debug, Clone)]
    enum Features {
        Number,
        /// One for each of these codes, which are in order.
        Labels(Vec<f64>),
    }
}

/// What one row's variance is made of. Its features and the variances of its gaps go by the places of their weights.
struct Row {
    latent: f64,
    features: Vec<(usize, f64)>,
    gaps: Vec<(usize, f64)>,
}

impl Row {
    /// The three terms of its variance, under these `weights`.
    fn terms(&self, weights: &[f64]) -> [f64; 3] {
        let log_noise: f64 = self
            .features
            .iter()
            .map(|&(k, value)| weights[k] * value)
            .sum();
        [
            weights[OF_LATENT].exp() * self.latent,
            log_noise.clamp(-30.0, 30.0).exp(),
            self.gaps.iter().map(|&(k, g)| weights[k].exp() * g).sum(),
        ]
    }
}

impl Features {
    fn new(field: Field, column: ArrayView1<f64>) -> Self {
        if field != Field::Label {
            return Self::Number;
        }
        let sorted = slices::sorted(&column.to_vec());
        let runs = sorted.chunk_by(|a, b| a == b);
        Self::Labels(
            runs.filter(|run| run.len() >= COMMON)
                .map(|run| run[0])
                .collect(),
        )
    }

    fn count(&self) -> usize {
        match self {
            Self::Number => 1,
            Self::Labels(codes) => codes.len(),
        }
    }

    /// The one that is not zero for a `cell`, and its value.
    fn of(&self, cell: f64) -> Option<(usize, f64)> {
        match self {
            Self::Number if cell == MISSING => None,
            Self::Number => Some((0, cell.clamp(-FURTHEST, FURTHEST))),
            Self::Labels(codes) => Some((
                codes.binary_search_by(|code| code.total_cmp(&cell)).ok()?,
                1.0,
            )),
        }
    }
}

impl Spread {
    /// The most probable one, given the `errors` of some `latent` predictions at the points `x`. Those
    /// follow Student's t with this `freedom`, so that no large one has much say, and a wild one has none.
    pub(super) fn learn(
        fields: &[Field],
        gaps: Vec<Gap>,
        x: ArrayView2<f64>,
        latent: &Prediction,
        errors: &Array1<f64>,
        freedom: f64,
    ) -> Result<Self> {
        let columns = fields.iter().zip(x.columns());
        let mut spread = Self {
            columns: columns
                .map(|(&field, column)| Features::new(field, column))
                .collect(),
            gaps,
            seen: slices::ends(&latent.variance.to_vec()),
            weights: Vec::new(),
        };
        let rows = Vec::from_iter(spread.rows(x, latent));
        let mut start = vec![0.0; spread.count()];
        start[OF_ONE] = (slices::median(errors.pow2()) + 1e-8).ln();
        let mut widths = SHARED_WIDTHS.to_vec();
        widths.resize(SHARED + spread.gaps.len(), GAP_WIDTH);
        widths.resize(start.len(), COLUMNS_WIDTH / (fields.len() as f64).sqrt());

        // More freedom is for tied targets, of which only the few others tell of the spread.
        let worth = FREEDOM / freedom;
        let log_posterior = |weights: &[f64], gradient: &mut [f64], wild: f64| {
            let mut total = 0.0;
            for (k, by_weight) in gradient.iter_mut().enumerate() {
                let (log_density, slope) = student(weights[k] - start[k], widths[k]);
                total += log_density;
                *by_weight = slope;
            }
            for (row, error) in rows.iter().zip(errors) {
                let [of_latent, noise, of_gaps] = row.terms(weights);
                let least = (error / wild).powi(2);
                let variance = (of_latent + noise + of_gaps).max(least);
                let square = error * error / variance;
                total -=
                    0.5 * worth * (variance.ln() + (freedom + 1.0) * (square / freedom).ln_1p());
                if variance == least {
                    continue;
                }
                let by_variance =
                    0.5 * worth * ((freedom + 1.0) * square / (freedom + square) - 1.0) / variance;
                gradient[OF_LATENT] += by_variance * of_latent;
                for &(k, g) in &row.gaps {
                    gradient[k] += by_variance * weights[k].exp() * g;
                }
                for &(k, value) in &row.features {
                    gradient[k] += by_variance * noise * value;
                }
            }
            Ok(total)
        };
        let optimiser = Lbfgs::new()
            .max_step(1.0)
            .value_tolerance(0.003)
            .max_iterations(100);
        let best = |from: &[f64], wild: f64| {
            let objective =
                |weights: &[f64], gradient: &mut [f64]| log_posterior(weights, gradient, wild);
            optimiser.solve(Problem::maximise(objective, from))
        };
        let wild = shape::wild(freedom);
        let mut found = best(&start, wild)?;
        let is_wild = |(row, error): (&Row, &f64)| {
            (error / wild).powi(2) > row.terms(&found.point).iter().sum()
        };
        if rows.iter().zip(errors).any(is_wild) {
            // Such rows may be a noisy group, which only a fit that heeds them can find.
            let heeding = best(&best(&start, f64::INFINITY)?.point, wild)?;
            if heeding.value > found.value {
                found = heeding;
            }
        }
        spread.weights = found.point;
        Ok(spread)
    }

    /// The number of weights.
    fn count(&self) -> usize {
        SHARED + self.gaps.len() + self.columns.iter().map(Features::count).sum::<usize>()
    }

    /// Those of one `point` that are not zero, by their places.
    fn features(&self, point: ArrayView1<f64>, level: f64) -> Vec<(usize, f64)> {
        let level = level.clamp(-FURTHEST, FURTHEST);
        let mut all = vec![(OF_ONE, 1.0), (OF_LEVEL, level), (OF_SQUARE, level * level)];
        let mut first = SHARED + self.gaps.len();
        for (column, &cell) in self.columns.iter().zip(point) {
            all.extend(column.of(cell).map(|(k, value)| (first + k, value)));
            first += column.count();
        }
        all
    }

    /// Those of the `latent` predictions at the points `x`.
    fn rows(&self, x: ArrayView2<f64>, latent: &Prediction) -> impl Iterator<Item = Row> {
        (0..x.nrows()).map(move |i| {
            let gaps = (SHARED..).zip(&self.gaps);
            Row {
                latent: latent.variance[i],
                features: self.features(x.row(i), latent.mean[i]),
                gaps: gaps
                    .filter_map(|(k, gap)| Some((k, gap.at(x.row(i))?)))
                    .collect(),
            }
        })
    }

    /// The variance that the latent function and all else each give the `latent` prediction at each point of `x`.
    pub(super) fn variances(&self, x: ArrayView2<f64>, latent: &Prediction) -> Vec<(f64, f64)> {
        let (least, greatest) = self.seen;
        let a = self.weights[OF_LATENT].exp();
        let of_row = |row: Row| {
            let [of_latent, noise, of_gaps] = row.terms(&self.weights);
            let fall = 0.5 * a * (least - row.latent).max(0.0);
            let rise = (1.0 - a).max(0.0) * (row.latent - greatest).max(0.0);
            (of_latent + fall + rise, noise + of_gaps)
        };
        self.rows(x, latent).map(of_row).collect()
    }

    #[cfg(feature = "serde")]
    pub(super) fn suits(&self, columns: usize) -> bool {
        let is_valid = |gap: &Gap| gap.column < columns && gap.variance >= 0.0;
        self.columns.len() == columns
            && self.weights.len() == self.count()
            && self.gaps.iter().all(is_valid)
    }
}

/// The log density of a weight's `change` and its slope, under Student's t with 3 degrees of freedom and this
/// `width`. Most columns have no effect, and a few a great one.
fn student(change: f64, width: f64) -> (f64, f64) {
    let room = 3.0 * width * width;
    (
        -2.0 * (change * change / room).ln_1p(),
        -4.0 * change / (room + change * change),
    )
}
