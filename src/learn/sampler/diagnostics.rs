//! Whether chains agree, and what their draws are worth (Vehtari, Gelman, Simpson, Carpenter and
//! Bürkner, 2021).

use crate::numeric::simd;
use crate::numeric::slices::sorted;
use crate::numeric::special::normal_quantile;

#[derive(Debug, PartialEq)]
pub(super) struct Diagnostics {
    /// The rank-normalised split R-hat.
    pub(super) r_hat: f64,
    /// The effective sample size of the ranks' normal scores.
    pub(super) bulk_size: f64,
    /// The smaller effective sample size of the indicators of the 5 % and 95 % quantiles.
    pub(super) tail_size: f64,
}

impl Diagnostics {
    /// For chains that are too short to tell, or that never moved.
    const WORTHLESS: Self = Self {
        r_hat: f64::INFINITY,
        bulk_size: 0.0,
        tail_size: 0.0,
    };
}

/// The chains must be of equal length.
pub(super) fn diagnose(chains: &[&[f64]]) -> Diagnostics {
    let length = chains[0].len();
    let half = chains[0].len() / 2;
    let halves = chains
        .iter()
        .flat_map(|c| [&c[..half], &c[length - half..]]);
    if half < 2 || halves.clone().all(|h| h.iter().all(|v| *v == h[0])) {
        return Diagnostics::WORTHLESS;
    }
    let draws = Vec::from_iter(halves.flatten().copied());
    let order = sorted(&draws);
    let [lower, upper] = [0.05, 0.95].map(|probability| {
        let edge = quantile(&order, probability);
        let indicator = draws.iter().map(|&draw| f64::from(draw <= edge));
        Halves::new(indicator.collect(), half).effective_size()
    });
    let median = quantile(&order, 0.5);
    let folded = Vec::from_iter(draws.iter().map(|draw| (draw - median).abs()));
    let [bulk, spread] = [draws, folded].map(|values| Halves::new(normal_scores(&values), half));
    Diagnostics {
        r_hat: bulk.r_hat().max(spread.r_hat()),
        bulk_size: bulk.effective_size(),
        tail_size: lower.min(upper),
    }
}

/// Interpolates linearly between the values on either side.
pub(super) fn quantile(sorted: &[f64], probability: f64) -> f64 {
    let place = probability * (sorted.len() - 1) as f64;
    let below = sorted[place as usize];
    let above = sorted[place.ceil() as usize];
    below + place.fract() * (above - below)
}

/// Φ⁻¹((rank − ⅜)/(S + ¼)) for each of S values. Ties share their mean rank.
fn normal_scores(values: &[f64]) -> Vec<f64> {
    let order = sorted(values);
    let score = |value: &f64| {
        let below = order.partition_point(|other| other < value);
        let rank = 0.5 * (below + 1 + order.partition_point(|other| other <= value)) as f64;
        normal_quantile((rank - 0.375) / (values.len() as f64 + 0.25))
    };
    values.iter().map(score).collect()
}

/// Half chains, one after another, each less its own mean.
struct Halves {
    centred: Vec<f64>,
    length: usize,
    /// W, the mean variance within a half.
    within: f64,
    /// var⁺ = W·(N − 1)/N + the variance of the halves' means.
    pooled: f64,
}

impl Halves {
    fn new(mut centred: Vec<f64>, length: usize) -> Self {
        let means = Vec::from_iter(centred.chunks(length).map(simd::mean));
        for (half, mean) in centred.chunks_mut(length).zip(&means) {
            half.iter_mut().for_each(|value| *value -= mean);
        }
        let n = length as f64;
        let m = means.len() as f64;
        let square = simd::dot(&centred, &centred) / (n * m);
        Self {
            centred,
            length,
            within: square * n / (n - 1.0),
            pooled: square + simd::variance(&means) * m / (m - 1.0),
        }
    }

    fn r_hat(&self) -> f64 {
        (self.pooled / self.within).sqrt()
    }

    /// ρ = 1 − (W − the mean autocovariance)/var⁺.
    fn correlation(&self, lag: usize) -> f64 {
        if lag == 0 {
            return 1.0;
        }
        let product = |half: &[f64]| simd::dot(&half[lag..], &half[..self.length - lag]);
        let total: f64 = self.centred.chunks(self.length).map(product).sum();
        1.0 - (self.within - total / self.centred.len() as f64) / self.pooled
    }

    /// S/τ with τ = 2·Σρ − 1, summed in pairs while those are positive and made to fall (Geyer).
    fn effective_size(&self) -> f64 {
        // An indicator is constant when a chain stuck at the greatest value for a whole tail.
        if self.pooled == 0.0 {
            return 0.0;
        }
        let pairs = (0..self.length / 2)
            .map(|k| self.correlation(2 * k) + self.correlation(2 * k + 1))
            .take_while(|pair| *pair > 0.0)
            .scan(f64::INFINITY, |least, pair| {
                *least = pair.min(*least);
                Some(*least)
            });
        let size = self.centred.len() as f64;
        size / (2.0 * pairs.sum::<f64>() - 1.0).max(size.log10().recip())
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng, rngs::StdRng};
    use rand_distr::StandardNormal;

    use super::*;

    /// Diagnoses four AR(1) chains of unit variance, after `change(chain, step, value)`.
    fn autoregressive(phi: f64, change: fn(usize, usize, f64) -> f64) -> Diagnostics {
        let mut rng = StdRng::seed_from_u64(1);
        let mut value = 0.0;
        let draws = Vec::from_iter((0..40_000).map(|i| {
            value = phi * value + (1.0 - phi * phi).sqrt() * rng.sample::<f64, _>(StandardNormal);
            change(i / 10_000, i % 10_000, value)
        }));
        diagnose(&Vec::from_iter(draws.chunks(10_000)))
    }

    #[test]
    fn the_effective_size_of_an_autoregression_is_its_closed_form_on_any_scale() {
        for phi in [-0.3, 0.0, 0.5, 0.8] {
            let Diagnostics {
                r_hat,
                bulk_size: size,
                ..
            } = autoregressive(phi, |_, _, value| (3.0 * value).exp());
            let expected = 40_000.0 * (1.0 - phi) / (1.0 + phi);
            assert!((size / expected - 1.0).abs() < 0.1, "{size} at {phi}");
            assert!((r_hat - 1.0).abs() < 0.003);
        }
    }

    /// Being in the tail is a Markov chain of two states, whose autocorrelation is λ to the lag.
    #[test]
    fn the_tail_size_is_that_of_the_stickier_tail() {
        let stay = 0.8;
        let enter = 0.2 * 0.05 / 0.95;
        let lambda = stay - enter;
        let expected = 200_000.0 * (1.0 - lambda) / (1.0 + lambda);
        for side in [-1.0, 1.0] {
            let mut rng = StdRng::seed_from_u64(1);
            let mut is_in_tail = false;
            let draws = Vec::from_iter((0..200_000).map(|_| {
                is_in_tail = rng.random_bool(if is_in_tail { stay } else { enter });
                side * (f64::from(is_in_tail) + rng.random::<f64>())
            }));
            let found = diagnose(&Vec::from_iter(draws.chunks(50_000)));
            assert!((found.tail_size / expected - 1.0).abs() < 0.1, "{found:?}");
            assert!(found.bulk_size > 2.0 * expected, "{found:?}");
        }
    }

    #[test]
    fn a_tail_of_one_repeated_value_is_worth_nothing() {
        assert_eq!(
            autoregressive(0.0, |_, _, value| value.min(1.0)).tail_size,
            0.0
        );
    }

    #[test]
    fn r_hat_sees_a_shift_a_drift_and_a_change_of_spread() {
        // Half of the eight halves lie 0.5 higher, so their means have a variance of 0.25²·8/7.
        let expected = (1.0 + 0.0625 * 8.0 / 7.0_f64).sqrt();
        let shift = autoregressive(0.0, |chain, _, value| value + 0.5 * (chain % 2) as f64);
        let drift = autoregressive(0.0, |_, step, value| value + 0.5 * (step / 5000) as f64);
        assert!((shift.r_hat - expected).abs() < 0.004 && (drift.r_hat - expected).abs() < 0.004);
        assert!(autoregressive(0.0, |chain, _, value| value * (1 + chain) as f64).r_hat > 1.05);
    }

    #[test]
    fn short_and_stuck_chains_are_worth_nothing() {
        assert_eq!(diagnose(&[&[1.0, 2.0, 3.0]]), Diagnostics::WORTHLESS);
        assert_eq!(diagnose(&[&[1.0; 9], &[2.0; 9]]), Diagnostics::WORTHLESS);
    }
}
