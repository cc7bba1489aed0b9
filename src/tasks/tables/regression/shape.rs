//! The distribution of errors that have been divided by their deviations.

use super::super::saved;
use crate::numeric::mixture::{Mixture, Part};
use crate::numeric::special::{normal_log_density, normal_quantile};
use crate::numeric::{simd, slices};
use crate::posterior::TAIL;

/// The variance of each part over the first's, and the errors that the prior gives it.
const VARIANCES: [f64; 3] = [1.0, 5.0, 25.0];
const PRIOR_COUNTS: [f64; 3] = [20.0, 0.5, 0.05];

/// The errors of zero that the prior adds to the mean of each part.
const CENTRED: f64 = 5.0;

/// The degrees of freedom of errors where few targets are tied, and the deviations past which one is wild there.
pub(super) const FREEDOM: f64 = 6.0;
const WILD: f64 = 15.0;

/// The steps of expectation and maximisation.
const STEPS: usize = 30;

/// The most errors that stand for all in a mean.
const NODES: usize = 128;

saved! {
    /// A mixture of a narrow normal distribution and two wide ones, whose means give it any skew.
    #[derive(Debug, Clone)]
    pub(super) struct Shape {
        weights: [f64; 3],
        means: [f64; 3],
        /// That of the narrow one.
        variance: f64,
        /// The size from which an error is too far out to be one of these.
        pub(super) wild: f64,
        /// The share of errors that are.
        pub(super) share_wild: f64,
        /// The means of equal shares of the errors, in order (Duan, 1983).
        pub(super) nodes: Vec<f64>,
    }
}

impl Shape {
    /// That of some `errors`, which are mostly of about size 1, and have this `freedom`.
    pub(super) fn learn(errors: &[f64], freedom: f64) -> Self {
        let wild = wild(freedom);
        let mut errors = slices::sorted(errors);
        let count = errors.len();
        errors.retain(|error| error.abs() < wild);
        let mut shape = Self {
            weights: [0.9, 0.09, 0.01],
            means: [0.0; 3],
            variance: 1.0,
            wild,
            share_wild: 1.0 - errors.len() as f64 / count as f64,
            nodes: nodes(&errors),
        };
        (0..STEPS).for_each(|_| shape.improve(&errors));
        shape
    }

    fn improve(&mut self, errors: &[f64]) {
        let mut counts = [0.0; 3];
        let mut sums = [0.0; 3];
        let mut squares = 0.0;
        for &error in errors {
            for (k, share) in self.shares(error).into_iter().enumerate() {
                counts[k] += share;
                sums[k] += share * error;
                squares += share * (error - self.means[k]).powi(2) / VARIANCES[k];
            }
        }
        let count = errors.len() as f64;
        self.weights =
            [0, 1, 2].map(|k| (counts[k] + PRIOR_COUNTS[k]) / (count + simd::sum(&PRIOR_COUNTS)));
        self.means = [0, 1, 2].map(|k| sums[k] / (counts[k] + CENTRED));
        self.variance = (squares + 1.0) / (count + 1.0);
    }

    /// Multiplies the square of every error by this `factor`.
    pub(super) fn widen(&mut self, factor: f64) {
        self.variance *= factor;
        simd::scale(&mut self.means, factor.sqrt());
    }

    pub(super) fn mixture(&self) -> Mixture {
        Mixture([0, 1, 2].map(|k| Part {
            weight: self.weights[k],
            mean: self.means[k],
            variance: self.variance * VARIANCES[k],
        }))
    }

    /// The variance of the normal distribution that has as wide a 95 % band.
    pub(super) fn band_variance(&self) -> f64 {
        let mixture = self.mixture();
        let width = mixture.quantile(1.0 - TAIL) - mixture.quantile(TAIL);
        (0.5 * width / normal_quantile(TAIL)).powi(2)
    }

    /// The chance that an `error` came from each part.
    fn shares(&self, error: f64) -> [f64; 3] {
        let mut shares = self.mixture().log_densities(error);
        slices::softmax(&mut shares);
        shares
    }

    pub(super) fn log_density(&self, error: f64) -> f64 {
        slices::softmax(&mut self.mixture().log_densities(error))
    }

    /// The same, but a wild `error` costs no more than it takes to say how large it is.
    pub(super) fn log_density_if_wild(&self, error: f64) -> f64 {
        let of_wild = normal_log_density(5.0, 1.0) - error.abs().max(1.0).ln();
        self.log_density(error).max(of_wild)
    }

    /// The mean of the narrow part, on which a fit with weights would centre.
    pub(super) fn mode(&self) -> f64 {
        self.means[0]
    }

    /// The variance with which a reading that has this `error` should count.
    pub(super) fn variance_given(&self, error: f64) -> f64 {
        let shares = self.shares(error);
        let square =
            |k: usize| self.variance * VARIANCES[k] + (self.means[k] - self.mode()).powi(2);
        match self.is_wild(error) {
            true => error * error,
            false => 1.0 / (0..3).map(|k| shares[k] / square(k)).sum::<f64>(),
        }
    }

    pub(super) fn is_wild(&self, error: f64) -> bool {
        error.abs() >= self.wild
    }

    /// The share of errors that come from the wide parts.
    pub(super) fn tails(&self) -> f64 {
        1.0 - self.weights[0]
    }

    #[cfg(feature = "serde")]
    pub(super) fn is_valid(&self) -> bool {
        let is_whole = (simd::sum(&self.weights) - 1.0).abs() < 1e-9;
        is_whole
            && self.weights.iter().all(|&w| w > 0.0)
            && self.variance > 0.0
            && self.wild > 0.0
            && !self.nodes.is_empty()
    }
}

/// The degrees of freedom ν of the errors of the targets `y`. Student's t shrinks onto a tie that has a share of
/// ν/(ν + 1), and takes all else for wild, as it would the claims among policies. So ν stays well above that.
pub(super) fn freedom(y: &[f64]) -> f64 {
    let tied = slices::sorted(y)
        .chunk_by(|a, b| a == b)
        .map(<[f64]>::len)
        .max()
        .unwrap_or(0);
    FREEDOM.max(4.0 * tied as f64 / (y.len() - tied + 1) as f64)
}

/// The deviations past which an error with this `freedom` is wild.
pub(super) fn wild(freedom: f64) -> f64 {
    WILD * (freedom / FREEDOM).powi(2)
}

/// The means of equal shares of some `sorted` errors.
pub(super) fn nodes(sorted: &[f64]) -> Vec<f64> {
    if sorted.is_empty() {
        return vec![0.0];
    }
    let count = sorted.len().min(NODES);
    let start = |k: usize| k * sorted.len() / count;
    Vec::from_iter((0..count).map(|k| simd::mean(&sorted[start(k)..start(k + 1)])))
}
