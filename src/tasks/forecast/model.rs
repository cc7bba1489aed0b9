//! The three kinds of series, and what each answers.

use ndarray::{Array1, Array2, ArrayView2, Axis};
use rand::Rng;

use super::counted::{self, Counted};
use super::measured::events::Wild;
use super::measured::{self, Measured};
use super::saved;
use super::season::Season;
use super::series::{Series, is_count};
use crate::Posterior;
use crate::error::{Result, check_levels};
use crate::numeric::special::normal_quantile;

#[derive(Debug, Clone)]
pub(super) enum Model {
    Measured(Box<Measured>),
    Counts(Counted),
    /// Whether there is any amount, and then its size (Croston, 1972). The sizes may be whole.
    Sparse(Counted, Box<Measured>, bool),
}

saved! {
    /// A model without its rows.
    #[derive(Debug, Clone)]
    pub(super) enum Learnt {
        Measured(measured::Learnt),
        Counts(counted::Learnt),
        Sparse(counted::Learnt, Box<measured::Learnt>),
    }
}

impl Learnt {
    /// What was learnt of measurements, if anything.
    #[cfg(feature = "serde")]
    pub(super) fn measured(&mut self) -> Option<&mut measured::Learnt> {
        match self {
            Self::Measured(learnt) => Some(learnt),
            Self::Sparse(_, learnt) => Some(learnt),
            Self::Counts(_) => None,
        }
    }

    pub(super) fn wild(&mut self) -> &mut Vec<Wild> {
        match self {
            Self::Measured(learnt) => &mut learnt.wild,
            Self::Sparse(_, learnt) => &mut learnt.wild,
            Self::Counts(learnt) => &mut learnt.wild,
        }
    }

    /// The model given `series`. One that `is_live` is ready for more readings.
    pub(super) fn given(self, series: &Series, is_live: bool) -> Result<Model> {
        Ok(match self {
            Self::Measured(learnt) => {
                Model::Measured(Measured::new(learnt, series, is_live)?.into())
            }
            Self::Counts(learnt) => Model::Counts(Counted::new(learnt, series)?),
            Self::Sparse(occurrences, of_sizes) => Model::Sparse(
                Counted::new(occurrences, series)?,
                Measured::new(*of_sizes, series, is_live)?.into(),
                series.y.iter().all(|&y| y < 0.0 || is_count(y)),
            ),
        })
    }
}

impl Model {
    pub(super) fn learnt(&self) -> Learnt {
        match self {
            Self::Measured(model) => Learnt::Measured(model.learnt.clone()),
            Self::Counts(model) => Learnt::Counts(model.learnt.clone()),
            Self::Sparse(any, size, _) => {
                Learnt::Sparse(any.learnt.clone(), size.learnt.clone().into())
            }
        }
    }

    /// The rows that forecasts are conditioned on.
    pub(super) fn rows(&self) -> usize {
        match self {
            Self::Measured(model) => model.rows(),
            Self::Counts(model) | Self::Sparse(model, ..) => model.rows(),
        }
    }

    /// The readings after which it is learnt again, in a series of so many `rows`. Learning looks over all
    /// those for long seasons, so it comes the more seldom. But each count costs more than the last, and
    /// little is known yet of a new level.
    pub(super) fn interval(&self, rows: usize) -> usize {
        match self {
            Self::Measured(model) => {
                let of_level = model.rows_since_shift().map_or(usize::MAX, |age| 3 * age);
                (model.rows() / 2).min(of_level).max(rows / 32)
            }
            _ => self.rows() / 2,
        }
    }

    pub(super) fn seasons(&self) -> &[Season] {
        match self {
            Self::Measured(model) => &model.learnt.structure.seasons,
            Self::Counts(model) | Self::Sparse(model, ..) => &model.learnt.seasons,
        }
    }

    pub(super) fn wild(&self) -> &[Wild] {
        match self {
            Self::Measured(model) => &model.learnt.wild,
            Self::Sparse(_, model, _) => &model.learnt.wild,
            Self::Counts(model) => &model.learnt.wild,
        }
    }

    pub(super) fn posterior(&self, series: &Series) -> &Posterior {
        match self {
            Self::Measured(model) => model.posterior(series),
            Self::Counts(model) | Self::Sparse(model, ..) => &model.posterior,
        }
    }

    /// Whether a reading `y` is possible under it.
    pub(super) fn allows(&self, y: f64) -> bool {
        match self {
            Self::Measured(_) => true,
            Self::Counts(_) | Self::Sparse(.., true) => is_count(y),
            Self::Sparse(..) => y >= 0.0,
        }
    }

    /// Whether any of some `rows` would be an ordinary one, were it not that the scale cannot take it.
    pub(super) fn needs_other_scale(&self, rows: &Series) -> bool {
        matches!(self, Self::Measured(model) if model.needs_other_scale(rows))
    }

    /// What was learnt, with any of some `new` rows that are wild beside `series`.
    pub(super) fn learnt_with(&self, series: &Series, new: &Series) -> Result<Learnt> {
        let mut learnt = self.learnt();
        learnt.wild().extend(match self {
            Self::Measured(model) => model.wild_among(series, new)?,
            Self::Counts(model) => model.wild_among(new)?,
            Self::Sparse(_, size, _) => match new.sizes() {
                Some(sizes) => size.wild_among(series, &sizes)?,
                None => Vec::new(),
            },
        });
        Ok(learnt)
    }

    /// Whether it can take `row` without being conditioned afresh.
    pub(super) fn is_ready_for(&self, row: &Series) -> bool {
        match self {
            Self::Measured(model) => model.is_ready_for(row),
            Self::Sparse(_, size, _) => row.y[0] == 0.0 || size.is_ready_for(row),
            Self::Counts(_) => true,
        }
    }

    /// Takes one more `row` after `series`, and returns the square of its surprise in deviations.
    pub(super) fn observe(&mut self, series: &Series, row: &Series) -> Result<f64> {
        if let Self::Measured(model) = self {
            return model.observe(row);
        }
        // A reading that has a chance of its own is taken to lie in the middle of that.
        let ordinary = |y: &Array1<f64>| match &*self {
            Self::Counts(model) => model.posterior.predict_cdf(&row.x, y),
            _ => self.cdf(series, row.x.view(), y),
        };
        let up_to = ordinary(&row.y)?[0];
        let below = ordinary(&(&row.y - 1e-9 * row.y[0].max(1.0)))?[0];
        let square = normal_quantile(up_to.midpoint(below).clamp(1e-12, 1.0 - 1e-12)).powi(2);
        match self {
            Self::Sparse(any, size, _) if row.y[0] > 0.0 => {
                let mut next = size.clone();
                next.observe(row)?;
                any.observe(row)?;
                *size = next;
            }
            Self::Counts(model) | Self::Sparse(model, ..) => model.observe(row)?,
            Self::Measured(_) => {}
        }
        // Zeros are never less surprising than the model expects.
        Ok(square.max(1.0))
    }

    pub(super) fn quantiles(
        &self,
        series: &Series,
        x: ArrayView2<f64>,
        levels: &[f64],
    ) -> Result<Array2<f64>> {
        check_levels(levels)?;
        let shape = (x.nrows(), levels.len());
        match self {
            Self::Counts(model) => model.quantiles(x, levels),
            Self::Measured(model) => {
                let mixtures = model.mixtures(series, x)?;
                model.invert(&Array2::from_shape_fn(shape, |(i, k)| {
                    mixtures[i].quantile(levels[k])
                }))
            }
            Self::Sparse(any, size, are_whole) => {
                let chances = any.means(x)?;
                let among_sizes = Array2::from_shape_fn(shape, |(i, k): (usize, usize)| {
                    1.0 - (1.0 - levels[k]) / chances[i]
                });
                let mixtures = size.mixtures(series, x)?;
                let z = |(i, k): (usize, usize)| {
                    mixtures[i].quantile(f64::clamp(among_sizes[(i, k)], 1e-12, 1.0 - 1e-12))
                };
                let amounts = rounded(size.invert(&Array2::from_shape_fn(shape, z))?, *are_whole);
                Ok(amounts * among_sizes.mapv(|level| f64::from(level > 0.0)))
            }
        }
    }

    pub(super) fn cdf(
        &self,
        series: &Series,
        x: ArrayView2<f64>,
        y: &Array1<f64>,
    ) -> Result<Array1<f64>> {
        match self {
            Self::Counts(model) => model.cdf(x, y),
            Self::Measured(model) => {
                let mixtures = model.mixtures(series, x)?;
                Ok(mixtures
                    .iter()
                    .zip(y)
                    .map(|(own, &y)| model.cdf(own, y))
                    .collect())
            }
            Self::Sparse(any, size, are_whole) => {
                let chances = any.means(x)?;
                let mixtures = size.mixtures(series, x)?;
                let up_to = |i: usize| match y[i] {
                    ..0.0 => 0.0,
                    y if y == 0.0 || (*are_whole && y < 1.0) => 1.0 - chances[i],
                    y => {
                        let end = if *are_whole { y.floor() + 0.5 } else { y };
                        1.0 - chances[i] * (1.0 - size.cdf(&mixtures[i], end))
                    }
                };
                Ok((0..y.len()).map(up_to).collect())
            }
        }
    }

    pub(super) fn means(&self, series: &Series, x: ArrayView2<f64>) -> Result<Array1<f64>> {
        match self {
            Self::Counts(model) => model.means(x),
            Self::Measured(model) => model.means(&model.mixtures(series, x)?),
            Self::Sparse(any, size, _) => {
                Ok(any.means(x)? * size.means(&size.mixtures(series, x)?)?)
            }
        }
    }

    pub(super) fn sample(
        &self,
        series: &Series,
        x: ArrayView2<f64>,
        count: usize,
        rng: &mut (impl Rng + ?Sized),
    ) -> Result<Array2<f64>> {
        match self {
            Self::Counts(model) => model.sample(x, count, rng),
            Self::Measured(model) => model.sample(series, x, count, rng),
            Self::Sparse(any, size, are_whole) => {
                let amounts = rounded(size.sample(series, x, count, rng)?, *are_whole);
                Ok(any.sample(x, count, rng)? * amounts)
            }
        }
    }

    /// The level, and then that with each further season, as a column for each.
    pub(super) fn totals(&self, series: &Series, x: ArrayView2<f64>) -> Result<Array2<f64>> {
        match self {
            Self::Measured(model) => model.totals(series, x),
            Self::Counts(model) | Self::Sparse(model, ..) => {
                Ok(model.shares(x)? * self.means(series, x)?.insert_axis(Axis(1)))
            }
        }
    }
}

/// Some sizes, as counts from 1 if they `are_whole`.
fn rounded(sizes: Array2<f64>, are_whole: bool) -> Array2<f64> {
    sizes.mapv_into(|size| {
        if are_whole {
            size.round().max(1.0)
        } else {
            size
        }
    })
}
