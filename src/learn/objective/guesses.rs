//! What the targets suggest for the parameters that the points say nothing about.

use super::least_squares;
use crate::data::Data;
use crate::data::points::Spread;
use crate::model::Model;
use crate::model::likelihood::Reading;
use crate::model::mean::Mean;
use crate::model::transform::Transform;
use crate::numeric::simd;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Guess {
    pub(super) range: Range,
    /// A change that makes a modest difference.
    pub(super) unit: f64,
}

/// Where the data put a parameter.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Range {
    pub(super) lower: f64,
    pub(super) typical: f64,
    pub(super) upper: f64,
}

impl Range {
    pub(super) const fn new(lower: f64, typical: f64, upper: f64) -> Self {
        Self {
            lower,
            typical,
            upper,
        }
    }

    pub(super) const fn only(value: f64) -> Self {
        Self::new(value, value, value)
    }
}

/// The guess for each parameter that has one, and values with those of the transform and the mean in
/// their places.
pub(super) fn guess(model: &Model, data: &Data) -> (Vec<Option<Guess>>, Vec<f64>) {
    let mut guesses = vec![None; model.parameters.len()];
    let mut values = vec![0.0; model.parameters.len()];
    let of_transform = model.places.transform.clone();
    if !of_transform.is_empty() {
        for (index, value) in of_transform.zip(Transform::guess(&data.y.values)) {
            values[index] = super::automatic::within(&model.parameters[index], || value);
            // The reach of its weak prior is a thousandth of this range.
            guesses[index] = Some(Guess {
                range: Range::new(value - 1e3, value, value + 1e3),
                unit: 0.25,
            });
        }
    }
    let warped = Data {
        x: data.x.clone(),
        y: (model.warp(&values)).map_or(data.y.clone(), |warp| warp.apply(&data.y).0),
    };
    if let Mean::Parametric(mean) = &model.settings.mean {
        let own = model.places.mean.clone();
        let levels = levels(model, &warped);
        let found = least_squares::guess(mean, &model.parameters[own.clone()], &data.x, &levels);
        for (index, guess) in own.zip(found) {
            values[index] = guess.range.typical;
            guesses[index] = Some(guess);
        }
    }
    for (c, guess) in gradient_noises(&warped).into_iter().enumerate() {
        if let Ok(index) = (model.parameters).find(&format!("gradient_noise.variance[{c}]")) {
            guesses[index] = Some(guess);
        }
    }
    (guesses, values)
}

/// Where each row alone puts the latent function. With several classes, no row says that of all.
fn levels(model: &Model, Data { y, .. }: &Data) -> Vec<f64> {
    let alone = |row: usize| {
        let reading = Reading {
            y: y.values[row],
            ends: None,
            trials: y.trials(row),
            noise: 1.0,
            shape: 4.0,
        };
        model.family().density().alone(reading).mean - y.log_exposure(row)
    };
    match model.latents {
        1 => (0..y.values.len()).map(alone).collect(),
        _ => vec![0.0; y.values.len()],
    }
}

/// The guess for the noise of any gradients along each column.
fn gradient_noises(Data { x, y }: &Data) -> Vec<Guess> {
    let Some(gradients) = &y.gradients else {
        return Vec::new();
    };
    let spread = Spread::new(x);
    let along = |c: usize| {
        let span = spread.extent(&[c]).map_or(1.0, |extent| extent.span);
        let observed = gradients.column(c).pow2().mean().unwrap_or(0.0);
        let implied = simd::variance(&y.values) / (span * span);
        let size = [observed, implied]
            .into_iter()
            .find(|size| size.is_normal());
        let size = size.unwrap_or(1.0);
        Guess {
            range: Range::new(1e-10 * size, size, 1e8 * size),
            unit: 1.0,
        }
    };
    (0..x.columns()).map(along).collect()
}
