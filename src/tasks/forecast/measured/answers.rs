//! What a measured series says in the units of its readings.

use ndarray::{Array1, Array2, ArrayView2, Axis, concatenate};
use rand::{Rng, RngExt};
use rand_distr::StandardNormal;

use super::super::series::Series;
use super::Measured;
use crate::Curve;
use crate::error::Result;
use crate::numeric::mixture::{Mixture, Part};
use crate::numeric::special::mean_above_zero;

/// The deviations of an ordinary reading past which its mean is not allowed.
const EDGE_OF_THE_BAND: f64 = 1.9;

impl Measured {
    /// The readings of some values `z`.
    pub(crate) fn invert<D: ndarray::Dimension>(
        &self,
        z: &ndarray::Array<f64, D>,
    ) -> Result<ndarray::Array<f64, D>> {
        let least = if self.learnt.is_amount { 0.0 } else { f64::MIN };
        Ok(self.learnt.warp.invert(z)?.mapv_into(|y| y.max(least)))
    }

    pub(crate) fn cdf(&self, mixture: &Mixture, y: f64) -> f64 {
        match self.learnt.warp.transform(&[y]) {
            Ok(z) if y >= 0.0 || !self.learnt.is_amount => mixture.cdf(z[0]),
            _ => 0.0,
        }
    }

    /// The mean of an ordinary reading in each of the `mixtures`.
    pub(crate) fn means(&self, mixtures: &[Mixture]) -> Result<Array1<f64>> {
        let of_ordinary =
            |value: fn(Part) -> f64| Array1::from_iter(mixtures.iter().map(|all| value(all.0[0])));
        let mut means = (self.learnt.warp).mean(
            &of_ordinary(|part| part.mean),
            &of_ordinary(|part| part.variance),
        )?;
        if self.learnt.is_amount && self.learnt.warp.curve() == Curve::Identity {
            let deviations = of_ordinary(|part| part.variance.sqrt()) * self.learnt.warp.spread();
            means.zip_mut_with(&deviations, |mean, &deviation| {
                *mean = mean_above_zero(*mean, deviation)
            });
        }
        let edges = self.invert(&of_ordinary(|part| {
            part.mean + EDGE_OF_THE_BAND * part.variance.sqrt()
        }))?;
        means.zip_mut_with(&edges, |mean, edge| *mean = mean.min(*edge));
        Ok(means)
    }

    /// `count` paths of readings at the points of `x`, one a row.
    pub(crate) fn sample(
        &self,
        series: &Series,
        x: ArrayView2<f64>,
        count: usize,
        rng: &mut (impl Rng + ?Sized),
    ) -> Result<Array2<f64>> {
        let model = if self.old_rows(x).is_empty() {
            &self.recent
        } else {
            self.whole(series)?
        };
        let latent = model.posterior.predict(&x)?;
        let mixtures = self.mixtures(series, x)?;
        let factor = self.learnt.volatility.factor;
        let mut paths = (model.posterior.sample(&x, count, rng)? - latent.mean) * factor.sqrt();
        for mut path in paths.rows_mut() {
            let for_level: f64 = rng.random();
            for ((z, Mixture([likelier, other, wild])), variance) in
                path.iter_mut().zip(&mixtures).zip(&latent.variance)
            {
                let part = match for_level * (1.0 - wild.weight) < other.weight {
                    _ if rng.random::<f64>() < wild.weight => wild,
                    true => other,
                    false => likelier,
                };
                let rest = (part.variance - factor * variance).max(0.0);
                *z += part.mean + rest.sqrt() * rng.sample::<f64, _>(StandardNormal);
            }
        }
        self.invert(&paths)
    }

    /// The level, and then that with each further season, as a column for each.
    pub(crate) fn totals(&self, series: &Series, x: ArrayView2<f64>) -> Result<Array2<f64>> {
        let structure = &self.learnt.structure;
        let mut parts = self.recent.seasons(structure, x)?;
        let old = self.old_rows(x);
        if !old.is_empty() {
            let found = (self.whole(series)?).seasons(structure, x.select(Axis(0), &old).view())?;
            old.into_iter()
                .zip(found.rows())
                .for_each(|(row, own)| parts.row_mut(row).assign(&own));
        }
        // The heavy tails move the median a little.
        let medians = Array1::from_iter(
            self.mixtures(series, x)?
                .iter()
                .map(|own| own.quantile(0.5)),
        );
        let level = medians - parts.sum_axis(Axis(1));
        let mut parts = concatenate![Axis(1), level.insert_axis(Axis(1)), parts];
        parts.accumulate_axis_inplace(Axis(1), |before, own| *own += before);
        self.invert(&parts)
    }
}
