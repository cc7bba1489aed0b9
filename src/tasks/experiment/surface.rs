//! One objective all over the space, in its own units: a smooth part, and any plateau at either end of its values.

use ndarray::{Array1, Array2};

use super::censoring;
use super::penalties::Gap;
use super::plateau::Plateau;
use super::quantity::{Quantity, Role, Survey};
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
    readings: Readings,
    /// The least value that is a measurement.
    least: f64,
    smooth: Quantity,
    /// The nearest codes under and over the measurements. Where the smooth part would pass one, that is a floor or a cap.
    bounds: (f64, f64),
    /// The low one is that of the negated values.
    low: Option<Plateau>,
    high: Option<Plateau>,
}

impl Surface {
    /// That of some `readings` in this `role`. Only a value that recurs can be a code among the best: a lone one there
    /// is what a search is for.
    pub(super) fn learn(variables: &[Variable], readings: &Readings, role: Role) -> Result<Self> {
        let negated = readings.negated();
        let distinct = negated.without_copies();
        let least = match Gap::under_recurring(&distinct.as_ref().unwrap_or(&negated).y) {
            Some(_) => -Survey::new(variables, &negated, Role::Recurrence)?.greatest,
            None => f64::MIN,
        };
        let smooth = Quantity::learn(variables, &readings.between(least, f64::MAX), role)?;
        let greatest = smooth.greatest;
        let values = || readings.y.iter().copied();
        let floor = values().filter(|&y| y < least).reduce(f64::max);
        let cap = values().filter(|&y| y > greatest).reduce(f64::min);

        // Codes that adjoin the measurements may be the same function, cut off.
        let adjoin = floor.or(cap).is_some()
            && floor.is_none_or(|floor| floor == least.next_down())
            && cap.is_none_or(|cap| cap == greatest.next_up());
        let censored = match adjoin {
            true => censoring::learn(variables, readings, (least, greatest), role)?,
            false => None,
        };
        let plateau = |readings: &Readings, greatest: f64| match censored {
            Some(_) => Ok(None),
            None => Plateau::learn(variables, readings, greatest),
        };
        Ok(Self {
            readings: readings.clone(),
            least,
            bounds: (floor.unwrap_or(f64::MIN), cap.unwrap_or(f64::MAX)),
            low: plateau(&negated, -least)?,
            high: plateau(readings, greatest)?,
            smooth: censored.unwrap_or(smooth),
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
        let measured = self.readings.between(self.least, self.smooth.greatest);
        let detail = match Repeats::new(&measured, &self.smooth)?.verdict() {
            Verdict::Exact => 1.0,
            Verdict::Untested => DETAIL,
            Verdict::Noisy => 0.0,
        };
        let mut latent = posterior.predict(places)?;
        latent.variance += detail * self.smooth.noise()?;
        latent.variance += &self.unseen_curvature(places);

        let (floor, cap) = self.bounds;
        let ends = slices::ends(&posterior.targets().to_vec());
        let weights = NODES.map(|u| normal_log_density(u, 1.0).exp());
        let average =
            |values: [f64; NODES.len()]| simd::dot(&weights, &values) / simd::sum(&weights);
        let in_units = |(&z, deviation): (&f64, f64)| {
            let values =
                NODES.map(|u| scale.invert_beside(ends, z, deviation, u).clamp(floor, cap));
            let mean = average(values);
            [mean, average(values.map(|value| (value - mean).powi(2)))]
        };
        let mut moments = Vec::from_iter(latent.mean.iter().zip(latent.deviation()).map(in_units));
        for plateau in [&self.high, &self.low] {
            if let Some(plateau) = plateau {
                plateau.overlay(places, &mut moments)?;
            }
            moments.iter_mut().for_each(|[mean, _]| *mean = -*mean);
        }
        Ok(moments)
    }

    /// The variance at some `places` of what the trials cannot show: the curvature in each variable that has had only two
    /// values. Each such parabola is as high as an equal share of the values' variance.
    fn unseen_curvature(&self, places: &Array2<f64>) -> Array1<f64> {
        let mut sum = Array1::zeros(places.nrows());
        for (told, asked) in self.readings.x.columns().into_iter().zip(places.columns()) {
            let mut levels = slices::sorted(&told.to_vec());
            levels.dedup();
            if let [a, b] = levels[..] {
                sum +=
                    &asked.mapv(|u| (4.0 * (u - a) * (b - u) / (b - a).powi(2)).powi(2).min(1.0));
            }
        }
        sum / places.ncols() as f64
    }

    /// How far the mean at each of some `places` is through the range of the measurements. A plateau is put
    /// at the nearer end of that.
    pub(super) fn shares(&self, places: &Array2<f64>) -> Result<Array1<f64>> {
        let Quantity {
            scale, posterior, ..
        } = &self.smooth;
        let (least, greatest) = slices::ends(&posterior.targets().to_vec());
        let [lowest, highest] = [least, greatest].map(|z| 0.5 * scale.invert(z));
        let range = (highest - lowest).max(f64::MIN_POSITIVE);
        let share =
            |z: f64| (0.5 * scale.invert(z.min(greatest)).max(self.bounds.0) - lowest) / range;
        let mut shares = posterior.predict_mean(places)?.mapv(share);
        for (plateau, end) in [(&self.high, 1.0), (&self.low, 0.0)] {
            if let Some(plateau) = plateau {
                shares += &(plateau.chances(places)? * (end - &shares));
            }
        }
        Ok(shares)
    }
}
