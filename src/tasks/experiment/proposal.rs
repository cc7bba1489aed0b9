//! The next places to try.

use ndarray::Array1;
use rand::rngs::StdRng;

use super::surrogate::Surrogate;
use crate::error::Result;
use crate::numeric::special::normal_log_cdf;
use crate::tasks::acquisition::Acquisition;
use crate::tasks::search::{self, Criterion, Effort, Place, Region};

const EFFORT: Effort = Effort {
    scattered: 512,
    nearby: 128,
    least_reach: 1e-3,
    starts: 2,
    tolerance: 1e-3,
    iterations: 40,
};

/// An expected gain under this share of the scores' spread promises nothing.
const NOTHING: f64 = 1e-7;

/// The points of a Sobol sequence, after which it starts again.
const SEQUENCE_LENGTH: u32 = 1 << 16;

/// The scrambled Sobol sequence that an experiment starts with. A file holds it as a pair.
#[derive(Debug, Clone, Copy, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(from = "(u32, u32)", into = "(u32, u32)")
)]
pub(super) struct Sequence {
    seed: u32,
    used: u32,
}

impl Sequence {
    pub(super) fn new(seed: u32) -> Self {
        Self { seed, used: 0 }
    }

    /// Its next point in the unit cube.
    pub(super) fn advance(&mut self, dimensions: usize) -> Vec<f64> {
        let index = self.used % SEQUENCE_LENGTH;
        self.used = self.used.wrapping_add(1);
        let share = |c: usize| f64::from(sobol_burley::sample(index, c as u32, self.seed));
        (0..dimensions).map(share).collect()
    }
}

impl From<(u32, u32)> for Sequence {
    fn from((seed, used): (u32, u32)) -> Self {
        Self { seed, used }
    }
}

impl From<Sequence> for (u32, u32) {
    fn from(sequence: Sequence) -> Self {
        (sequence.seed, sequence.used)
    }
}

/// The free place with the greatest expected improvement times chance of being feasible, unless
/// none promises anything.
pub(super) fn most_promising(
    surrogate: &Surrogate,
    region: &Region,
    rng: &mut StdRng,
) -> Result<Option<Place>> {
    let mut factors = Vec::new();
    let mut incumbents = Vec::new();
    if let Some(incumbent) = surrogate.incumbent {
        factors.push(Acquisition::log_expected_improvement(
            &surrogate.value,
            incumbent.score,
        ));
        incumbents.push(surrogate.value.inputs().row(incumbent.trial).to_vec());
    }
    let log_chance = |mean: f64, deviation: f64| normal_log_cdf(-mean / deviation);
    factors.extend(
        surrogate
            .constraints
            .iter()
            .map(|margin| Acquisition::from_rule(margin, log_chance)),
    );
    let best = search::maximise(&LogProduct(factors), region, &incumbents, &EFFORT, rng)?;
    Ok(best
        .filter(|best| best.value > NOTHING.ln())
        .map(|best| best.place))
}

/// The place to try when nothing is promising, if any is free.
pub(super) fn least_explored(region: &Region, rng: &mut StdRng) -> Option<Place> {
    region.farthest(EFFORT.scattered, rng)
}

/// The sum of acquisitions that are each the logarithm of a factor.
struct LogProduct<'a>(Vec<Acquisition<'a>>);

impl Criterion for LogProduct<'_> {
    fn is_logarithm(&self) -> bool {
        true
    }

    fn values(&self, places: &[Place]) -> Result<Array1<f64>> {
        let mut sum = Array1::zeros(places.len());
        for factor in &self.0 {
            sum += &factor.values(places)?;
        }
        Ok(sum)
    }

    fn value_and_gradient(&self, place: &[f64]) -> Result<(f64, Array1<f64>)> {
        let mut sum = 0.0;
        let mut gradient = Array1::zeros(place.len());
        for factor in &self.0 {
            let (values, gradients) = factor.values_and_gradient(&[place])?;
            sum += values[0];
            gradient += &gradients.row(0);
        }
        Ok((sum, gradient))
    }
}
