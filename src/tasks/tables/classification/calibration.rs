//! From the chance of each class against the rest to probabilities that add up to 1, and hold.

use ndarray::{Array2, ArrayView2, Axis, aview1};

use super::super::saved;
use crate::error::Result;
use crate::optim::{Lbfgs, Optimiser, Problem};

/// The deviations of the priors on the part of ln a that all classes share, on each one's own part, and on each b.
const SHARED_WIDTH: f64 = 0.3;
const OWN_WIDTH: f64 = 0.4;
const OFFSET_WIDTH: f64 = 1.0;

saved! {
    /// The softmax of a·ln p + b, where each class has a chance p, a slope a and an offset b. With two classes it
    /// is the beta calibration of Kull, Silva Filho and Flach (2017).
    #[derive(Debug, Clone)]
    pub(super) struct Calibration {
        slopes: Vec<f64>,
        offsets: Vec<f64>,
    }
}

impl Calibration {
    /// The most probable one, given ln p in some rows by classes as `scores`, and their true `classes`.
    pub(super) fn learn(scores: ArrayView2<f64>, classes: &[usize]) -> Result<Self> {
        let count = scores.ncols();
        let widths = [
            vec![SHARED_WIDTH],
            vec![OWN_WIDTH; count],
            vec![OFFSET_WIDTH; count],
        ]
        .concat();
        let at = |point: &[f64]| Self {
            slopes: point[1..=count]
                .iter()
                .map(|own| (point[0] + own).exp())
                .collect(),
            offsets: point[1 + count..].to_vec(),
        };
        let log_posterior = |point: &[f64], gradient: &mut [f64]| {
            let mut total = 0.0;
            for (k, by_own) in gradient.iter_mut().enumerate() {
                total -= 0.5 * (point[k] / widths[k]).powi(2);
                *by_own = -point[k] / widths[k].powi(2);
            }
            let calibration = at(point);
            for ((row, k), chance) in calibration.probabilities(scores).indexed_iter() {
                let is_true = classes[row] == k;
                let error = f64::from(is_true) - chance;
                total += if is_true { chance.ln() } else { 0.0 };
                let by_log_slope = error * calibration.slopes[k] * scores[(row, k)];
                gradient[0] += by_log_slope;
                gradient[1 + k] += by_log_slope;
                gradient[1 + count + k] += error;
            }
            Ok(total)
        };
        let start = vec![0.0; widths.len()];
        let optimiser = Lbfgs::new().max_step(1.0).value_tolerance(1e-4);
        Ok(at(&optimiser
            .solve(Problem::maximise(log_posterior, &start))?
            .point))
    }

    /// The same, for scores that are less sure by this `factor`.
    pub(super) fn tempered(mut self, factor: f64) -> Self {
        self.slopes.iter_mut().for_each(|slope| *slope /= factor);
        self
    }

    pub(super) fn probabilities(&self, scores: ArrayView2<f64>) -> Array2<f64> {
        let mut all = &scores * &aview1(&self.slopes) + aview1(&self.offsets);
        for mut row in all.axis_iter_mut(Axis(0)) {
            let most = row.fold(f64::MIN, |most, &own| own.max(most));
            row.mapv_inplace(|own| (own - most).max(-700.0).exp());
            row /= row.sum();
        }
        all
    }

    #[cfg(feature = "serde")]
    pub(super) fn suits(&self, classes: usize) -> bool {
        self.slopes.len() == classes && self.offsets.len() == classes
    }
}
