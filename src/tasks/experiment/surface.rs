//! One objective all over the space, in its own units: a smooth part, and any plateau at either end of its values.

use ndarray::{Array1, Array2};

use super::penalties::Gap;
use super::plateau::Plateau;
use super::quantity::{Quantity, Role};
use super::readings::Readings;
use super::repeats::{Repeats, Verdict};
use crate::error::Result;
use crate::numeric::special::normal_log_density;
use crate::numeric::{simd, slices};
use crate::tasks::search::Variable;

/// The deviations at which a prediction is carried back to the user's units.
const NODES: [f64; 9] = [-4.0, -3.0, -2.0, -1.0, 0.0, 1.0, 2.0, 3.0, 4.0];

/// The chance that what a model takes for noise is fine detail, while no repeat has told them apart.
const DETAIL: f64 = 0.25;

pub(super) struct Surface {
    /// −1 if the `readings` were negated, so that their codes are the greatest. Otherwise 1.
    sign: f64,
    readings: Readings,
    smooth: Quantity,
    plateau: Option<Plateau>,
}

impl Surface {
    /// That of some `readings` in this `role`. Only a value that recurs can be a code among the best: a lone one there
    /// is what a search is for.
    pub(super) fn learn(variables: &[Variable], readings: Readings, role: Role) -> Result<Self> {
        let mut sign = 1.0;
        let mut smooth = Quantity::learn(variables, &readings, role)?;
        let negated = readings.negated();
        let distinct = negated
            .without_copies()
            .map_or_else(|| negated.y.clone(), |own| own.y);
        if !smooth.has_penalties() && Gap::all(&distinct).iter().any(Gap::has_codes) {
            let rival = Quantity::learn(variables, &negated, role)?;
            if rival.has_penalties() {
                sign = -1.0;
                smooth = rival;
            }
        }
        let readings = if sign < 0.0 { negated } else { readings };
        Ok(Self {
            sign,
            plateau: Plateau::learn(variables, &readings, smooth.greatest)?,
            readings,
            smooth,
        })
    }

    /// The rows that its smooth part is conditioned on.
    pub(super) fn rows(&self) -> usize {
        self.smooth.posterior.rows()
    }

    /// The mean and variance at each of some `places`.
    pub(super) fn moments(&self, places: &Array2<f64>) -> Result<Vec<[f64; 2]>> {
        let Quantity {
            scale, posterior, ..
        } = &self.smooth;
        let detail = match Repeats::new(&self.readings, &self.smooth)?.verdict() {
            Verdict::Exact => 1.0,
            Verdict::Untested => DETAIL,
            Verdict::Noisy => 0.0,
        };
        let mut latent = posterior.predict(places)?;
        latent.variance += detail * self.smooth.noise()?;

        // Where the smooth part would pass a code, that code is a cap.
        let over = self
            .readings
            .y
            .iter()
            .filter(|&&y| y > self.smooth.greatest);
        let cap = over.copied().fold(f64::MAX, f64::min);
        let ends = slices::ends(&posterior.targets().to_vec());
        let weights = NODES.map(|u| normal_log_density(u, 1.0).exp());
        let average =
            |values: [f64; NODES.len()]| simd::dot(&weights, &values) / simd::sum(&weights);
        let in_units = |(&z, deviation): (&f64, f64)| {
            let values = NODES.map(|u| scale.invert_beside(ends, z, deviation, u).min(cap));
            let mean = average(values);
            [mean, average(values.map(|value| (value - mean).powi(2)))]
        };
        let mut moments = Vec::from_iter(latent.mean.iter().zip(latent.deviation()).map(in_units));
        if let Some(plateau) = &self.plateau {
            plateau.overlay(places, &mut moments)?;
        }
        moments.iter_mut().for_each(|[mean, _]| *mean *= self.sign);
        Ok(moments)
    }

    /// How far the mean at each of some `places` is through the range of the measurements. They stop at the greatest,
    /// where any plateau is put.
    pub(super) fn shares(&self, places: &Array2<f64>) -> Result<Array1<f64>> {
        let Quantity {
            scale, posterior, ..
        } = &self.smooth;
        let (least, greatest) = slices::ends(&posterior.targets().to_vec());
        let [lowest, highest] = [least, greatest].map(|z| 0.5 * scale.invert(z));
        let range = (highest - lowest).max(f64::MIN_POSITIVE);
        let share = |z: f64| (0.5 * scale.invert(z.min(greatest)) - lowest) / range;
        let mut shares = posterior.predict_mean(places)?.mapv(share);
        if let Some(plateau) = &self.plateau {
            shares += &(plateau.chances(places)? * (1.0 - &shares));
        }
        Ok(shares)
    }
}
