//! Labels.

use std::hash::{DefaultHasher, Hash, Hasher};

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::builders::variance_builder;
use super::contract::{Gradient, Kernel};
use super::jet::{Jet, JetInputs};
use super::spectrum::{Factors, Spectrum};
use super::structure::{Reads, Structure};
use crate::data::points::Pairs;
use crate::error::Result;
use crate::numeric::simd;
use crate::parameter::{Param, Parameter, Role};

/// k = v where two points have the same label, and otherwise 0: a random effect for each site,
/// batch or person. Times another kernel, it gives each label a function of its own.
///
/// A label is any number, or on several columns any combination, and there may be any number of
/// them. One that was not in the training data gets the prior. Show it only the labels, with
/// `on_columns`.
///
/// Its parameter is `categories.variance`.
///
/// ```
/// use gaussproc::kernel::{Categories, Noise, Rbf};
///
/// // A shared curve along column 0, and a level for each label in column 1.
/// let kernel = Rbf::new().on_columns([0]) + Categories::new().on_columns([1]) + Noise::new();
/// ```
#[doc(alias = "random effect")]
#[derive(Debug, Clone, PartialEq, Default)]
pub struct Categories {
    pub(crate) variance: Param,
}

impl Categories {
    /// The kernel with an automatic variance.
    pub fn new() -> Self {
        Self::default()
    }

    variance_builder!(variance);
}

impl Kernel for Categories {
    fn name(&self) -> &str {
        "categories"
    }

    fn parameters(&self, _columns: usize) -> Result<Vec<Parameter>> {
        Ok(vec![Parameter::new(
            "variance",
            Role::Variance,
            self.variance,
        )])
    }

    fn covariance(&self, values: &[f64], pairs: Pairs, out: &mut [f64]) {
        // The scale keeps the square of any difference from vanishing.
        simd::squared_distances(&pairs, &vec![1e200; pairs.columns()], out);
        simd::vectorised(
            #[inline(always)]
            || {
                out.iter_mut()
                    .for_each(|k| *k = if *k == 0.0 { values[0] } else { 0.0 })
            },
        );
    }

    fn gradient(&self, _: &[f64], pairs: Pairs, weights: &[f64], gradient: Gradient) {
        let mut tile = vec![0.0; weights.len()];
        self.covariance(&[1.0], pairs, &mut tile);
        gradient.parameters[0] += simd::dot(weights, &tile);
    }

    fn has_input_gradient(&self) -> bool {
        true
    }

    fn structure(&self) -> Structure {
        Structure::default().reads(Reads::Labels)
    }

    fn spectrum(&self, values: &[f64], _: usize) -> Option<Spectrum> {
        Some(Spectrum::real(values[0], |request| Signs {
            seed: request.rng.random(),
        }))
    }

    fn jet<'t>(&self, at: JetInputs<'t>) -> Option<Jet<'t>> {
        Some(at.flat(|values, pairs, out| self.covariance(values, pairs, out)))
    }
}

/// φ = ±1, with a sign for each label.
#[derive(Debug)]
struct Signs {
    seed: u64,
}

impl Factors for Signs {
    fn values(&self, point: &[f64], out: &mut [f64]) {
        let mut hasher = DefaultHasher::new();
        for label in point {
            // Adding zero makes −0 the same label as 0.
            (self.seed, (label + 0.0).to_bits()).hash(&mut hasher);
        }
        let mut rng = StdRng::seed_from_u64(hasher.finish());
        out.fill_with(|| if rng.random() { 1.0 } else { -1.0 });
    }
}
