//! The power of a series at evenly spaced frequencies, its peaks and their background.

mod fourier;
#[cfg(test)]
mod tests;

use std::ops::Range;

use super::slices;

pub(crate) use fourier::{Frequencies, Phasors};

/// The share of the number of points that is added to Σcos² and Σsin². It keeps the least-squares
/// power finite where sines or cosines vanish at every point.
const RIDGE: f64 = 0.01;

pub(crate) struct Periodogram {
    pub(crate) frequencies: Frequencies,
    /// One for each frequency.
    pub(crate) powers: Vec<f64>,
}

impl Periodogram {
    /// Schuster's: |Σ y·exp(−2πi·f·t)|².
    pub(crate) fn classical(times: &[f64], values: &[f64], frequencies: Frequencies) -> Self {
        let sums = fourier::sums(times, values, frequencies);
        Self {
            frequencies,
            powers: sums.iter().map(|sum| sum.norm_sqr()).collect(),
        }
    }

    /// Lomb's: the sum of squares that the best sinusoid of each frequency explains.
    ///
    /// With F = Σ y·exp(−2πi·f·t), W = Σ exp(−4πi·f·t) and m the number of points plus twice the
    /// ridge, that is 2·(m·|F|² − Re(F²·W̄))/(m² − |W|²).
    pub(crate) fn lomb(times: &[f64], values: &[f64], frequencies: Frequencies) -> Self {
        let (sums, window) = fourier::sums_and_window(times, values, frequencies);
        let m = times.len() as f64 * (1.0 + 2.0 * RIDGE);
        let powers = (sums.iter().zip(window))
            .map(|(f, w)| 2.0 * (m * f.norm_sqr() - (f * f * w.conj()).re) / (m * m - w.norm_sqr()))
            .collect();
        Self {
            frequencies,
            powers,
        }
    }

    /// The places of the local maxima, in order. The last place may be one, but never the first.
    pub(crate) fn peaks(&self) -> impl Iterator<Item = usize> {
        let powers = &self.powers;
        (1..powers.len()).filter(|&k| {
            powers[k - 1] < powers[k] && powers.get(k + 1).is_none_or(|&next| powers[k] >= next)
        })
    }

    /// The frequency with the most power.
    pub(crate) fn highest(&self) -> f64 {
        let places = 0..self.powers.len();
        let best = places.max_by(|&a, &b| self.powers[a].total_cmp(&self.powers[b]));
        self.frequencies.at(best.unwrap_or(0))
    }

    /// The median power over those of `places` that exist. Trends raise all low frequencies, so a
    /// cycle is what stands above its neighbours.
    pub(crate) fn background(&self, places: Range<usize>) -> f64 {
        let around = &self.powers[places.start..places.end.min(self.powers.len())];
        slices::median(around.iter().copied())
    }
}
