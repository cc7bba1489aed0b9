//! What the targets suggest for the parameters that the points say nothing about.

use std::sync::Arc;

use super::Model;
use crate::data::points::Spread;
use crate::error::Result;
use crate::model::likelihood::Reading;
use crate::model::mean::Mean;
use crate::model::transform::Transform;
use crate::numeric::simd;
use crate::parameter::Guess;

impl Model {
    /// Fills in those guesses, and returns the values for the transform and the mean.
    pub(super) fn guess(&mut self) -> Result<Vec<f64>> {
        let places = self.held_places();
        let of_mean = self.mean_parameters();
        if places.is_empty() && self.y.gradients.is_none() {
            return Ok(Vec::new());
        }
        let mut parameters = (*self.parameters).clone();
        let mut held = Vec::new();
        for (parameter, value) in parameters[places.start..of_mean.start]
            .iter_mut()
            .zip(Transform::guess(&self.given.values))
        {
            let (lower, upper) = parameter.param.bounds.unwrap_or((f64::MIN, f64::MAX));
            held.push(parameter.param.value.unwrap_or(value.clamp(lower, upper)));
            // The reach of its weak prior is a thousandth of this range.
            parameter.guess = Some(Guess {
                range: [value - 1e3, value, value + 1e3],
                unit: 0.25,
            });
        }
        let warp = self.settings.transform.with_values(&held);
        let y = warp.map_or(self.given.clone(), |warp| warp.apply(&self.given).0);
        if let Mean::Parametric(mean) = &self.settings.mean {
            let alone = |i: usize| {
                let reading = Reading {
                    y: y.values[i],
                    trials: y.trials(i),
                    noise: 1.0,
                    shape: 4.0,
                };
                let exposure = y.exposure.as_ref().map_or(0.0, |all| all[i].ln());
                if self.classes.is_empty() {
                    self.family().density().alone(reading).mean - exposure
                } else {
                    0.0
                }
            };
            let guesses = mean.guess(
                &parameters[of_mean.clone()],
                &self.x,
                &Vec::from_iter((0..self.rows()).map(alone)),
            );
            for (parameter, guess) in parameters[of_mean].iter_mut().zip(guesses) {
                held.push(guess.range[1]);
                parameter.guess = Some(guess);
            }
        }
        let spread = Spread::new(&self.x);
        for (c, slopes) in y.gradients.iter().flat_map(|all| all.columns()).enumerate() {
            let Ok(index) = parameters.find(&format!("gradient_noise.variance[{c}]")) else {
                continue;
            };
            let implied = simd::variance(&y.values)
                / spread
                    .extent(&[c])
                    .map_or(1.0, |extent| extent.span.powi(2));
            let sizes = [slopes.pow2().mean().unwrap_or(0.0), implied];
            let size = sizes
                .into_iter()
                .find(|size| size.is_normal())
                .unwrap_or(1.0);
            parameters[index].guess = Some(Guess {
                range: [1e-10 * size, size, 1e8 * size],
                unit: 1.0,
            });
        }
        self.parameters = Arc::new(parameters);
        self.classes = self
            .classes
            .iter()
            .map(|class| Self {
                parameters: self.parameters.clone(),
                ..class.clone()
            })
            .collect();
        Ok(held)
    }
}
