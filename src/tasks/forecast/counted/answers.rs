//! What a series of counts says of new readings.

use ndarray::{Array1, Array2, ArrayView2, Axis};
use rand::{Rng, RngExt};
use rand_distr::{Distribution, Gamma, Poisson};

use super::{Counted, Tally};
use crate::error::{Error, Result};
use crate::numeric::special::{logistic, softplus};

fn total(chances: &[(f64, f64)]) -> f64 {
    chances.iter().map(|&(_, chance)| chance).sum()
}

impl Counted {
    pub(crate) fn cdf(&self, x: ArrayView2<f64>, y: &Array1<f64>) -> Result<Array1<f64>> {
        let mut all = self.posterior.predict_cdf(&x, y)?;
        for ((own, &time), &y) in all.iter_mut().zip(x.column(0)).zip(y) {
            let wild = self.tail.chances(time);
            let up_to = wild.partition_point(|&(count, _)| count <= y);
            *own = (*own * (1.0 - total(&wild)) + total(&wild[..up_to])).min(1.0);
        }
        Ok(all)
    }

    pub(crate) fn quantiles(&self, x: ArrayView2<f64>, levels: &[f64]) -> Result<Array2<f64>> {
        let mut all = Array2::zeros((x.nrows(), levels.len()));
        let (later, earlier): (Vec<_>, Vec<_>) =
            (0..x.nrows()).partition(|&row| x[(row, 0)] > self.tail.latest);
        for rows in [earlier, later].iter().filter(|rows| !rows.is_empty()) {
            let x = x.select(Axis(0), rows);
            for (k, &level) in levels.iter().enumerate() {
                for (&row, found) in rows.iter().zip(self.quantile(x.view(), level)?) {
                    all[(row, k)] = found;
                }
            }
        }
        Ok(all)
    }

    /// That at points which have the same tail. It is the least count that lies over some of the wild
    /// ones, and over enough ordinary ones to make up the `level`.
    fn quantile(&self, x: ArrayView2<f64>, level: f64) -> Result<Array1<f64>> {
        let wild = self.tail.chances(x[(0, 0)]);
        let ordinary = 1.0 - total(&wild);
        let mut least = Array1::from_elem(x.nrows(), f64::MAX);
        let mut left = level;
        for (count, chance) in std::iter::once((0.0, 0.0)).chain(wild) {
            left -= chance;
            if least.iter().all(|&least| least <= count) {
                break;
            } else if left <= 0.0 {
                least.mapv_inplace(|least| least.min(count));
            } else if left < ordinary {
                let own = self.posterior.predict_quantiles(&x, &[left / ordinary])?;
                least.zip_mut_with(&own.column(0), |least, own| {
                    *least = least.min(own.max(count))
                });
            }
        }
        Ok(least)
    }

    /// The expected count, or the chance of any amount.
    pub(crate) fn means(&self, x: ArrayView2<f64>) -> Result<Array1<f64>> {
        Ok(self.posterior.predict_observed(&x)?.mean)
    }

    /// `count` paths of counts, or of 0 and 1, one a row.
    pub(crate) fn sample(
        &self,
        x: ArrayView2<f64>,
        count: usize,
        rng: &mut (impl Rng + ?Sized),
    ) -> Result<Array2<f64>> {
        let latent = self.posterior.sample(&x, count, rng)?;
        if self.learnt.tally == Tally::Occurrences {
            return Ok(latent.mapv_into(|f| f64::from(rng.random::<f64>() < logistic(f).0)));
        }
        let shape = self.posterior.parameter("likelihood.dispersion")?.recip();
        let what = "a drawn count";
        let gamma = Gamma::new(shape, shape.recip()).map_err(|_| Error::NotFinite { what })?;
        let mut paths = latent;
        for mut path in paths.rows_mut() {
            let new_level = self
                .tail
                .new_level()
                .filter(|&(_, chance)| rng.random_bool(chance));
            for (value, &time) in path.iter_mut().zip(x.column(0)) {
                let rate = (value.exp() * gamma.sample(rng)).max(f64::MIN_POSITIVE);
                let ordinary = Poisson::new(rate).map_err(|_| Error::NotFinite { what })?;
                *value = match new_level {
                    Some((count, _)) if time > self.tail.latest => count,
                    _ => self.tail.spike(rng).unwrap_or_else(|| ordinary.sample(rng)),
                };
            }
        }
        Ok(paths)
    }

    /// For the level, and then that with each further season, the share that it is of the whole rate or
    /// chance.
    pub(crate) fn shares(&self, x: ArrayView2<f64>) -> Result<Array2<f64>> {
        let mut total = self.posterior.predict_trend(&x)?.mean;
        let mut totals = Array2::zeros((x.nrows(), 0));
        for name in self.posterior.component_names() {
            total += &self.posterior.predict_component(&name, &x)?.mean;
            totals
                .push_column(total.view())
                .expect("a value for each row");
        }
        let logarithm = |f: f64| match self.learnt.tally {
            Tally::Counts => f,
            Tally::Occurrences => -softplus(-f),
        };
        Ok((totals.mapv(logarithm) - total.mapv(logarithm).insert_axis(Axis(1))).exp())
    }
}
