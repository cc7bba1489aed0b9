//! A number from the rest of its row.
//!
//! `learning` fits the process in some `units`. Its errors on each row given the others show their `spread` and
//! their `shape`, with any `far` ones, which make the bands. What `gaps` cost is part of the spread.

mod far;
mod gaps;
mod learning;
mod shape;
mod spread;
mod units;

use std::fmt;

use ndarray::{Array1, Array2, ArrayView2, Axis, aview1};

use super::audition;
use super::copies::Copies;
use super::effect::{Effect, Settings};
use super::encoding::Encoding;
use super::ranking;
use super::saved;
use super::scale::{self, Scale};
use super::table::Table;
use crate::error::{Error, Result, check_count, check_finite, check_levels, check_values};
use crate::posterior::{Outcome, TAIL};
use crate::{Observations, Posterior, Scores, Targets};
use far::{Far, Place};
use gaps::Gap;
use shape::Shape;
use spread::Spread;
use units::Units;

/// Learns a number from a [`Table`], with nothing to choose.
///
/// ```
/// use gaussproc::{Regressor, Table};
///
/// let area: Vec<f64> = (0..60).map(|i| f64::from(40 + i * 37 % 90)).collect();
/// let town: Vec<&str> = (0..60).map(|i| ["Leeds", "York", "Hull"][i % 3]).collect();
/// let price = |i: usize| area[i] * [3.0, 4.0, 2.0][i % 3] + 5.0 * ((i * i) as f64).sin();
/// let prices: Vec<f64> = (0..60).map(price).collect();
///
/// let table = Table::new().numbers("area", &area).labels("town", &town);
/// let model = Regressor::new().fit(&table, &prices)?;
///
/// let new = Table::new().labels("town", ["York", "Bath"]).numbers("area", [100.0, 100.0]);
/// assert!((model.predict_mean(&new)?[0] - 400.0).abs() < 15.0);
/// let bands = model.predict_quantiles(&new, &[0.025, 0.975])?;
/// assert!(bands[(1, 1)] - bands[(1, 0)] > bands[(0, 1)] - bands[(0, 0)]);
/// # Ok::<(), gaussproc::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Eq, Default)]
#[non_exhaustive]
pub struct Regressor {}

/// What a [`Regressor`] has learnt. It prints its columns in order of importance.
///
/// See [`Regressor`] for an example, and [the guide](crate::guide::tables) for the model.
///
/// # Calls by task
///
/// | To | Call |
/// |---|---|
/// | Predict | [`predict_mean`](Self::predict_mean), [`predict_quantiles`](Self::predict_quantiles) |
/// | Score held-out rows | [`score`](Self::score) |
/// | See which columns matter, and what each does | [`importances`](Self::importances), [`effect`](Self::effect) |
/// | Save and load, with the feature `serde` | `save`, `load` |
///
/// # Costs
///
/// It holds one posterior of n rows and d columns, and a call asks about p rows. That posterior's
/// [costs](crate::Posterior#costs) depend on the solver that [`Solver::Auto`](crate::Solver::Auto) chose, which is
/// dense up to 2,000 rows. Printing it calls `importances`.
#[derive(Debug, Clone)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Regression {
    pub(super) encoding: Encoding,
    pub(super) model: Model,
}

saved! {
    #[derive(Debug, Clone)]
    pub(super) struct Model {
        units: Units,
        spread: Spread,
        shape: Shape,
        far: Far,
        copies: Copies,
        /// Of the targets on the scale of the units.
        pub(super) posterior: Posterior,
    }
}

impl Regressor {
    /// The regressor.
    pub fn new() -> Self {
        Self::default()
    }

    /// Learns the targets `y`, one for each row of `table`, in any units. The same data give the same model.
    ///
    /// **Cost:** a few calls of [`GaussianProcess::fit`](crate::GaussianProcess::fit) and [`Posterior::leave_one_out`]
    /// on the rows, each fit one run of at most 60 steps. Smaller fits choose the columns and the scale of the target.
    ///
    /// # Errors
    /// If the table is empty or has over 5,000 columns, a name is repeated, lengths differ, a cell is infinite,
    /// or a target is missing or infinite.
    pub fn fit(&self, table: &Table, y: &(impl Targets + ?Sized)) -> Result<Regression> {
        let mut encoding = Encoding::learn(table)?;
        let y = targets(y, table)?;
        if let Some(scale) = Scale::learn(&y.to_vec()) {
            audition::drop_idle(&mut encoding, table, &[y.mapv(|y| scale.encode(y))])?;
        }
        let x = encoding.encode(table)?;
        let (copies, rows) = Copies::find(x.view(), &y.to_vec());
        let x = x.select(Axis(0), &rows);
        let model = learning::learn(&encoding, x.view(), &y.select(Axis(0), &rows))?;
        Ok(Regression {
            encoding,
            model: Model { copies, ..model },
        })
    }
}

/// The values of `y`, which has one for each row of `table`.
fn targets(y: &(impl Targets + ?Sized), table: &Table) -> Result<Array1<f64>> {
    let y = y.to_observations();
    y.check_copy()?;
    check_count(
        "y",
        "targets",
        y.values.len(),
        table.rows(),
        "give one for each row of the table",
    )?;
    check_values(
        "y",
        &y.values,
        f64::is_finite,
        "leave out the rows whose target is missing",
    )?;
    if y != Observations::new(&y.values) {
        let remedy = "pass the values alone, or use the kernels `Mixed` and `Additive`";
        return Err(Error::unsupported(
            "a regressor takes plain targets",
            remedy,
        ));
    }
    Ok(y.values.into())
}

/// The targets at some points, on the model's scale.
struct Predicted {
    centres: Array1<f64>,
    /// Of the errors that are not far.
    deviations: Array1<f64>,
    /// Whether each is expected to repeat some copies, and so has no far errors.
    are_recalled: Vec<bool>,
}

impl Model {
    fn predict(&self, x: ArrayView2<f64>) -> Result<Predicted> {
        let latent = self.posterior.predict(&x)?;
        let variances = self.spread.variances(x, &latent);
        let variances = Array1::from_iter(variances.iter().map(|(latent, noise)| latent + noise));
        // Doubts are known as they are, and not in proportion to the errors that were seen.
        let doubts = self.doubts(x, &latent.mean)? / self.shape.band_variance();
        let mut deviations = (variances + doubts).sqrt();
        let mut centres = latent.mean;
        let mut are_recalled = vec![false; x.nrows()];
        let chance = self.copies.chance;
        for (row, y) in self.copies.among(x, self.posterior.inputs()) {
            centres[row] += chance * (self.units.at(y)?.0 - centres[row]);
            deviations[row] *= (1.0 - chance).sqrt();
            are_recalled[row] = true;
        }
        Ok(Predicted {
            centres,
            deviations,
            are_recalled,
        })
    }

    /// The variance that each point of `x` has from cells unlike any in training: a first gap in its column, or a
    /// number where its scale levels off. A trend may go on there, so that adds half the square of what it would
    /// change in their `centres`.
    fn doubts(&self, x: ArrayView2<f64>, centres: &Array1<f64>) -> Result<Array1<f64>> {
        let straight = x.mapv(scale::straightened);
        let far = Vec::from_iter((0..x.nrows()).filter(|&row| straight.row(row) != x.row(row)));
        let otherwise = self
            .posterior
            .predict_mean(&straight.select(Axis(0), &far))?;
        let gaps = Gap::unseen(&self.posterior, x)?;
        let mut doubts = x.map_axis(Axis(1), |point| {
            gaps.iter().filter_map(|gap| gap.at(point)).sum::<f64>()
        });
        for (row, other) in far.into_iter().zip(otherwise) {
            doubts[row] += 0.5 * (other - centres[row]).powi(2);
        }
        Ok(doubts)
    }

    /// The quantiles at some `levels` of the targets that are so `predicted`, as points by levels.
    fn quantiles(&self, predicted: &Predicted, levels: &[f64]) -> Result<Array2<f64>> {
        let mixture = self.shape.mixture();
        let Predicted {
            centres,
            deviations,
            are_recalled,
        } = predicted;
        // Where the near errors end, so that the quantiles stay in order.
        let edge = if self.far.share() > 0.0 {
            self.shape.wild
        } else {
            f64::MAX
        };
        let mut z = Array2::zeros((centres.len(), levels.len()));
        for (mut column, &level) in z.columns_mut().into_iter().zip(levels) {
            let mut errors = match self.far.place(level) {
                Place::Below(far) => deviations.mapv(|deviation| far.min(-edge * deviation)),
                Place::Above(far) => deviations.mapv(|deviation| far.max(edge * deviation)),
                Place::Near(level) => deviations * mixture.quantile(level).clamp(-edge, edge),
            };
            let usual = mixture.quantile(level);
            for row in (0..errors.len()).filter(|&row| are_recalled[row]) {
                errors[row] = deviations[row] * usual;
            }
            column.assign(&(centres + errors));
        }
        self.units.invert(&z)
    }

    /// The log density of a target `y`, or the log probability of a zero where those are tied.
    fn log_density(
        &self,
        y: f64,
        centre: f64,
        deviation: f64,
        of_error: fn(&Self, f64, f64) -> f64,
    ) -> Result<f64> {
        if let (0.0, Some(as_zero)) = (y, self.units.as_zero) {
            let error = (self.units.at(as_zero)?.0 - centre) / deviation;
            return Ok(self.shape.mixture().cdf(error).max(f64::MIN_POSITIVE).ln());
        }
        let (z, log_slope) = self.units.at(y)?;
        Ok(of_error(self, z - centre, deviation) + log_slope)
    }

    fn log_density_of_error(&self, error: f64, deviation: f64) -> f64 {
        let surprise = error / deviation;
        let of_near =
            self.shape.log_density(surprise) + ((1.0 - self.far.share()) / deviation).ln();
        match self.shape.is_wild(surprise) {
            true => of_near.max(self.far.log_density(error)),
            false => of_near,
        }
    }

    /// The errors were seen within any limits, so those hold only for their average.
    fn means(&self, predicted: &Predicted) -> Result<Array1<f64>> {
        let Predicted {
            centres,
            deviations,
            are_recalled,
        } = predicted;
        let average = |deviations: &Array1<f64>, nodes: &[f64]| -> Result<Array1<f64>> {
            let z = |(row, k): (usize, usize)| centres[row] + deviations[row] * nodes[k];
            let z = Array2::from_shape_fn((centres.len(), nodes.len()), z);
            Ok((self.units.for_means().unlimited(&z)? / nodes.len() as f64).sum_axis(Axis(1)))
        };
        let of_near = average(deviations, &self.shape.nodes)?;
        let of_far = average(&Array1::ones(centres.len()), &self.far.nodes)?;
        let weights =
            aview1(are_recalled).mapv(|is_recalled| self.far.weight() * f64::from(!is_recalled));
        let mut means = (1.0 - &weights) * of_near + weights * of_far;
        // Past the greatest target a mean is cautious, but it does not leave a narrow band.
        let lows = self.units.unlimited(&(centres - deviations))?;
        means.zip_mut_with(&lows, |mean, &low| {
            if low > self.units.greatest {
                *mean = mean.max(low);
            }
        });
        check_finite("a prediction", &means)?;
        Ok(means.mapv_into(|mean| self.units.limited(mean)))
    }

    #[cfg(feature = "serde")]
    pub(super) fn is_valid(&self) -> bool {
        self.spread.suits(self.posterior.inputs().ncols())
            && self.shape.is_valid()
            && self.far.is_valid()
            && self.copies.suits(self.posterior.rows(), f64::is_finite)
    }
}

impl Regression {
    /// The expected target of each row of `table`, leaving out any training targets that look like mistakes.
    ///
    /// **Cost:** as [`Posterior::predict`], since the mean in the units of the target needs the variance too: O(p·n²)
    /// on the dense solver.
    ///
    /// # Errors
    /// If a column that it was fitted on is not there or is of the other kind, a name is repeated, lengths
    /// differ, or a cell is infinite.
    pub fn predict_mean(&self, table: &Table) -> Result<Array1<f64>> {
        let x = self.encoding.encode(table)?;
        self.model.means(&self.model.predict(x.view())?)
    }

    /// The quantiles of each row's target, as rows by `levels`. A gap or an unseen label widens them.
    ///
    /// **Cost:** as [`Self::predict_mean`].
    ///
    /// # Errors
    /// As [`Self::predict_mean`], or if a level is not strictly between 0 and 1.
    pub fn predict_quantiles(&self, table: &Table, levels: &[f64]) -> Result<Array2<f64>> {
        check_levels(levels)?;
        let x = self.encoding.encode(table)?;
        self.model.quantiles(&self.model.predict(x.view())?, levels)
    }

    /// How well it predicts the targets `y` of the rows of `table`, in their own units.
    ///
    /// **Cost:** as [`Self::predict_mean`].
    ///
    /// # Errors
    /// As [`Self::predict_mean`], or unless there is a finite target for each row.
    pub fn score(&self, table: &Table, y: &(impl Targets + ?Sized)) -> Result<Scores> {
        let x = self.encoding.encode(table)?;
        let y = targets(y, table)?;
        let predicted = self.model.predict(x.view())?;
        let means = self.model.means(&predicted)?;
        let bands = self.model.quantiles(&predicted, &[TAIL, 1.0 - TAIL])?;
        let Predicted {
            centres,
            deviations,
            ..
        } = predicted;
        let log_density = |row: usize| {
            self.model.log_density(
                y[row],
                centres[row],
                deviations[row],
                Model::log_density_of_error,
            )
        };
        let outcome = |row: usize| Outcome {
            error: y[row] - means[row],
            log_density: log_density(row).unwrap_or(f64::NEG_INFINITY),
            is_covered: (bands[(row, 0)]..=bands[(row, 1)]).contains(&y[row]),
        };
        Scores::new(&Vec::from_iter((0..y.len()).map(outcome)))
    }

    /// Each column with the share of the model's variation that involves it, the greatest first. They are
    /// [`Posterior::importances`] over the training rows.
    ///
    /// **Cost:** as [`Posterior::importances`], at up to 2,048 training rows.
    ///
    /// # Errors
    /// If a prediction is not finite.
    pub fn importances(&self) -> Result<Vec<(String, f64)>> {
        let posterior = &self.model.posterior;
        let shares = posterior.importances(&ranking::sample(std::slice::from_ref(posterior)))?;
        Ok(ranking::ranked(&self.encoding, &shares))
    }

    /// What one `column` does to the typical target, in its units.
    ///
    /// **Cost:** one [`Posterior::predict_joint`] and one [`Posterior::predict`], at up to 1,200 points.
    ///
    /// # Errors
    /// If it was fitted on no such column.
    pub fn effect(&self, column: &str) -> Result<Effect> {
        let posterior = &self.model.posterior;
        let Some(settings) = Settings::new(&self.encoding, posterior, column)? else {
            return Ok(Effect::none());
        };
        let centres = self.model.predict(settings.x.view())?.centres;
        settings.effect(|shifts| self.model.units.invert(&(&centres + shifts)))
    }
}

impl fmt::Display for Regression {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Model {
            units,
            posterior,
            shape,
            far,
            ..
        } = &self.model;
        let scale = units.name();
        let tails = 100.0 * (shape.tails() + far.share());
        write!(
            f,
            "targets: {}, modelled {scale}; {tails:.0} % of errors in heavy tails",
            posterior.rows()
        )?;
        let mistaken = shape.share_wild - far.share();
        if mistaken > 1e-9 {
            write!(
                f,
                "\n{:.2} % of targets look like mistakes, and are left out of means and bands",
                100.0 * mistaken
            )?;
        }
        ranking::write_ranking(f, self.importances())
    }
}
