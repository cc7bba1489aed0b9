//! Cross-validation.

use std::collections::BTreeMap;

use super::GaussianProcess;
use crate::data::Data;
use crate::data::points::Inputs;
use crate::data::targets::Targets;
use crate::error::{Error, Result, check_count};
use crate::learn::search::{self, FitOptions, Study};
use crate::numeric::parallel;
use crate::posterior::Scores;

/// Up to so many readings, a fit keeps few threads busy and takes little memory, so the folds are fitted side by side.
const SMALL: usize = 1000;

impl GaussianProcess {
    /// The [`Posterior::score`](crate::Posterior::score) of all the rows, each from a [`Self::fit`] without its
    /// fold. `folds` has a label for each row, and rows with the same label are held out together.
    ///
    /// Choose folds that are as far from the rest as new points will be: `row % 10` for gaps among the rows, a
    /// patient's or a batch's number for new groups, or tiles of a map for new ground. The hyperparameters are learnt
    /// again for each fold, unlike in [`Posterior::leave_one_out_scores`](crate::Posterior::leave_one_out_scores).
    ///
    /// **Cost:** one [`Self::fit`] and one [`Posterior::score`](crate::Posterior::score) for each fold.
    ///
    /// ```
    /// use gaussproc::GaussianProcess;
    /// use gaussproc::kernel::{Matern52, Noise};
    ///
    /// let x: Vec<f64> = (0..60).map(f64::from).collect();
    /// let y: Vec<f64> = x.iter().map(|x| (x / 4.0).sin() + 0.1 * (x * x).sin()).collect();
    /// let gp = GaussianProcess::new(Matern52::new() + Noise::new());
    /// let scattered: Vec<usize> = (0..60).map(|row| row % 4).collect();
    /// let stretches: Vec<usize> = (0..60).map(|row| row / 15).collect();
    /// assert!(gp.cross_validate(&x, &y, &scattered)?.rmse < gp.cross_validate(&x, &y, &stretches)?.rmse);
    /// # Ok::<(), gaussproc::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`Self::fit`], or unless `folds` has a label for each row and at least two that differ.
    #[doc(alias = "k-fold")]
    pub fn cross_validate(
        &self,
        x: &(impl Inputs + ?Sized),
        y: &(impl Targets + ?Sized),
        folds: &[usize],
    ) -> Result<Scores> {
        let (model, data) = self.bind(x, y)?;
        cross_validate(&data, folds, &|known, held| {
            let options = FitOptions::new();
            let study = Study::of_one(model.clone(), known, &options)?;
            search::fit(&study, None, options)?[0].score(&held.x.view(), &*held.y)
        })
    }
}

/// Pools what `score` gives for the known and the held rows of each of the `folds`.
fn cross_validate(
    data: &Data,
    folds: &[usize],
    score: &(dyn Fn(Data, &Data) -> Result<Scores> + Sync),
) -> Result<Scores> {
    let n = data.rows();
    check_count(
        "folds",
        "labels",
        folds.len(),
        n,
        "give one for each row of `x`",
    )?;
    let mut held = BTreeMap::<usize, Vec<usize>>::new();
    for (row, &fold) in folds.iter().enumerate() {
        held.entry(fold).or_default().push(row);
    }
    if held.len() < 2 {
        let remedy = "give at least two, such as `row % 10`";
        return Err(Error::argument("folds", "has only one label", remedy));
    }
    let of_fold = |(fold, rows): (usize, Vec<usize>)| {
        let known = Vec::from_iter((0..n).filter(|&row| folds[row] != fold));
        let scores = score(data.select(&known), &data.select(&rows)).map_err(|error| {
            if !matches!(
                error,
                Error::InvalidArgument { .. } | Error::InvalidValue { .. }
            ) {
                return error;
            }
            let problem = format!("cannot hold out fold {fold}, since {error}");
            Error::argument("folds", problem, "mend that, or choose other folds")
        })?;
        Ok((scores, rows.len()))
    };
    let each: Result<Vec<_>> = match data.readings() <= SMALL {
        true => parallel::map(held, usize::MAX, of_fold)
            .into_iter()
            .collect(),
        false => held.into_iter().map(of_fold).collect(),
    };
    Ok(Scores::pooled(&each?))
}
