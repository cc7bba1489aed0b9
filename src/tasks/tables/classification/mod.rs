//! A label from the rest of its row.
//!
//! `learning` gives each class a process against the rest. Their predictions of each row from the others set the
//! `calibration` of the probabilities.

mod calibration;
mod learning;

use std::collections::BTreeSet;
use std::fmt;

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis, aview1};

use super::copies::Copies;
use super::effect::{Effect, Settings};
use super::encoding::Encoding;
use super::ranking;
use super::table::Table;
use super::{audition, saved};
use crate::error::{Error, Result, check_count};
use crate::numeric::sensitivity::total_indices;
use crate::numeric::special::softplus;
use crate::posterior::class_scores;
use crate::{Posterior, Prediction, Scores};
use calibration::Calibration;

/// Each class has a process of its own.
const MOST_CLASSES: usize = 256;

/// No process is taken to be surer than this of either answer.
const LEAST_CHANCE: f64 = 1e-12;

/// Learns a label from a [`Table`], with nothing to choose.
///
/// ```
/// use gaussproc::{Classifier, Table};
///
/// let age: Vec<u32> = (0..80).map(|i| 18 + i * 37 % 60).collect();
/// let plan: Vec<&str> = (0..80).map(|i| ["monthly", "yearly"][i % 2]).collect();
/// let leaves = |i: usize| age[i] < 45 && plan[i] == "monthly";
/// let labels: Vec<&str> = (0..80).map(|i| if leaves(i) { "leaves" } else { "stays" }).collect();
///
/// let table = Table::new().numbers("age", &age).labels("plan", &plan);
/// let model = Classifier::new().fit(&table, &labels)?;
/// assert_eq!(model.classes(), ["leaves", "stays"]);
///
/// let new = Table::new().numbers("age", [25, 25]).labels("plan", ["monthly", "yearly"]);
/// let chances = model.predict_probabilities(&new)?;
/// assert!(chances[(0, 0)] > 0.8 && chances[(1, 0)] < 0.2);
/// assert_eq!(model.predict_classes(&new)?, ["leaves", "stays"]);
/// # Ok::<(), gaussproc::Error>(())
/// ```
#[doc(alias = "GaussianProcessClassifier")]
#[derive(Debug, Clone, PartialEq, Eq, Default)]
#[non_exhaustive]
pub struct Classifier {}

/// What a [`Classifier`] has learnt. It prints its columns in order of importance.
///
/// See [`Classifier`] for an example, and [the guide](crate::guide::tables) for the model.
///
/// # Calls by task
///
/// | To | Call |
/// |---|---|
/// | Predict | [`predict_classes`](Self::predict_classes), [`predict_probabilities`](Self::predict_probabilities), [`classes`](Self::classes) |
/// | Score held-out rows | [`score`](Self::score) |
/// | See which columns matter, and what each does | [`importances`](Self::importances), [`effect`](Self::effect) |
/// | Save and load, with the feature `serde` | `save`, `load` |
///
/// # Costs
///
/// It holds c posteriors of n rows: one for each class, or just one for two classes. A call asks about p rows. Their
/// [costs](crate::Posterior#costs) are the dense solver's up to 2,000 rows, and Vecchia's past that. Printing it calls
/// `importances`.
#[derive(Debug, Clone)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Classification {
    pub(super) encoding: Encoding,
    pub(super) classes: Vec<String>,
    pub(super) model: Model,
}

saved! {
    #[derive(Debug, Clone)]
    pub(super) struct Model {
        calibration: Calibration,
        copies: Copies,
        /// Of each class against the rest. Of two classes, only the second has one.
        pub(super) posteriors: Vec<Posterior>,
    }
}

impl Classifier {
    /// The classifier.
    pub fn new() -> Self {
        Self::default()
    }

    /// Learns the `labels`, one for each row of `table`. The same data give the same model.
    ///
    /// **Cost:** one or two calls of [`GaussianProcess::fit_sets`](crate::GaussianProcess::fit_sets) on at most 10,000
    /// of the rows, whose cost grows as the logarithm of the number of classes. Then each class takes one
    /// [`GaussianProcess::condition`](crate::GaussianProcess::condition) and one [`Posterior::leave_one_out`] on all
    /// the rows, by Vecchia's approximation past 2,000. Two classes count as one.
    ///
    /// # Errors
    /// If the table is empty or has over 5,000 columns, a name is repeated, lengths differ, a cell is infinite,
    /// a label is empty, or there are under 2 or over 256 classes.
    pub fn fit(&self, table: &Table, labels: &[impl AsRef<str>]) -> Result<Classification> {
        let mut encoding = Encoding::learn(table)?;
        let classes = BTreeSet::from_iter(labels.iter().map(AsRef::as_ref));
        let classes = Vec::from_iter(classes.into_iter().map(String::from));
        let numbers = numbers(labels, &classes, table)?;
        if !(2..=MOST_CLASSES).contains(&classes.len()) {
            let problem = format!("has a count of classes of {}", classes.len());
            let remedy = format!(
                "give rows of 2 to {MOST_CLASSES} classes, or learn a number with `Regressor`"
            );
            return Err(Error::argument("labels", problem, remedy));
        }
        let signs = learning::signs(&numbers, classes.len());
        audition::drop_idle(&mut encoding, table, &signs)?;
        let x = encoding.encode(table)?;
        let (copies, rows) =
            Copies::find(x.view(), &Vec::from_iter(numbers.iter().map(|&k| k as f64)));
        let x = x.select(Axis(0), &rows);
        let numbers = Vec::from_iter(rows.iter().map(|&row| numbers[row]));
        let model = learning::learn(&encoding, x.view(), &numbers, classes.len())?;
        Ok(Classification {
            encoding,
            classes,
            model: Model { copies, ..model },
        })
    }
}

/// The place among the `classes` of each of the `labels`, which has one for each row of `table`.
fn numbers(labels: &[impl AsRef<str>], classes: &[String], table: &Table) -> Result<Vec<usize>> {
    check_count(
        "labels",
        "labels",
        labels.len(),
        table.rows(),
        "give one for each row of the table",
    )?;
    let number = |(row, label): (usize, &str)| match place(label, classes) {
        _ if label.is_empty() => Err(Error::argument(
            "labels",
            format!("is empty in row {row}"),
            "leave out the rows whose target is missing",
        )),
        Some(number) => Ok(number),
        None => Err(Error::argument(
            "labels",
            format!("holds {label:?} in row {row}, which no training row had"),
            "leave that row out, or fit on rows of every class",
        )),
    };
    labels
        .iter()
        .map(AsRef::as_ref)
        .enumerate()
        .map(number)
        .collect()
}

fn place(label: &str, classes: &[String]) -> Option<usize> {
    classes
        .binary_search_by(|class| class.as_str().cmp(label))
        .ok()
}

/// The `answers` of each of some `posteriors`, as rows by posteriors.
fn side_by_side(
    posteriors: &[Posterior],
    answers: impl Fn(&Posterior) -> Result<Array1<f64>>,
) -> Result<Array2<f64>> {
    let all = posteriors.iter().map(answers).collect::<Result<Vec<_>>>()?;
    Ok(Array2::from_shape_fn(
        (all[0].len(), all.len()),
        |(row, k)| all[k][row],
    ))
}

/// The log odds of the `chances` that each of the `posteriors` gives, as rows by posteriors.
fn log_odds(
    posteriors: &[Posterior],
    chances: impl Fn(&Posterior) -> Result<Prediction>,
) -> Result<Array2<f64>> {
    let all = side_by_side(posteriors, |posterior| Ok(chances(posterior)?.mean))?;
    Ok(all
        .clamp(LEAST_CHANCE, 1.0 - LEAST_CHANCE)
        .mapv(|p| (p / (1.0 - p)).ln()))
}

/// From such `log_odds`, the logarithm of the chance of each class against the rest.
fn scores(log_odds: ArrayView2<f64>) -> Array2<f64> {
    let of_each = match log_odds.ncols() {
        1 => &log_odds * &aview1(&[-1.0, 1.0]),
        _ => log_odds.to_owned(),
    };
    of_each.mapv(|s| -softplus(-s))
}

impl Model {
    fn log_odds(&self, x: &Array2<f64>) -> Result<Array2<f64>> {
        log_odds(&self.posteriors, |posterior| posterior.predict_observed(x))
    }

    fn probabilities(&self, log_odds: ArrayView2<f64>) -> Array2<f64> {
        self.calibration.probabilities(scores(log_odds).view())
    }

    /// Those at the points `x`, of which some may be those of copies.
    fn at_points(&self, x: ArrayView2<f64>, log_odds: ArrayView2<f64>) -> Array2<f64> {
        let mut all = self.probabilities(log_odds);
        for (row, class) in self.copies.among(x, self.posteriors[0].inputs()) {
            let mut own = all.row_mut(row);
            own *= 1.0 - self.copies.chance;
            own[class as usize] += self.copies.chance;
        }
        all
    }

    /// Whether it is one of so many `classes`.
    #[cfg(feature = "serde")]
    pub(super) fn is_valid(&self, classes: usize) -> bool {
        let is_of_two =
            |posterior: &Posterior| posterior.likelihood() == crate::Likelihood::Bernoulli;
        classes >= 2
            && self.posteriors.len() == classes - usize::from(classes == 2)
            && self.posteriors.iter().all(is_of_two)
            && self.calibration.suits(classes)
            && (self.copies).suits(self.posteriors[0].rows(), |class| class < classes as f64)
    }
}

impl Classification {
    /// The labels that it was fitted on, in sorted order.
    pub fn classes(&self) -> &[String] {
        &self.classes
    }

    /// The chance of each class in each row of `table`, as rows by [`Self::classes`].
    ///
    /// **Cost:** c times [`Posterior::predict`], which is O(c·p·n²) on the dense solver.
    ///
    /// # Errors
    /// If a column that it was fitted on is not there or is of the other kind, a name is repeated, lengths
    /// differ, or a cell is infinite.
    #[doc(alias = "predict_proba")]
    pub fn predict_probabilities(&self, table: &Table) -> Result<Array2<f64>> {
        let x = self.encoding.encode(table)?;
        Ok(self
            .model
            .at_points(x.view(), self.model.log_odds(&x)?.view()))
    }

    /// The likeliest class of each row of `table`.
    ///
    /// **Cost:** as [`Self::predict_probabilities`].
    ///
    /// # Errors
    /// As [`Self::predict_probabilities`].
    pub fn predict_classes(&self, table: &Table) -> Result<Vec<&str>> {
        let likeliest = |chances: ArrayView1<f64>| {
            let both = self.classes.iter().zip(chances);
            both.max_by(|a, b| a.1.total_cmp(b.1))
                .map_or("", |(class, _)| class)
        };
        Ok(self
            .predict_probabilities(table)?
            .outer_iter()
            .map(likeliest)
            .collect())
    }

    /// How well it predicts the `labels` of the rows of `table`. The mean log density is minus the log loss,
    /// and an error is 1 less the chance of the true class.
    ///
    /// **Cost:** as [`Self::predict_probabilities`].
    ///
    /// # Errors
    /// As [`Self::predict_probabilities`], or unless each row has a label among the classes.
    pub fn score(&self, table: &Table, labels: &[impl AsRef<str>]) -> Result<Scores> {
        let probabilities = self.predict_probabilities(table)?;
        let numbers = numbers(labels, &self.classes, table)?;
        class_scores(
            probabilities,
            &Vec::from_iter(numbers.into_iter().map(|k| k as f64)),
        )
    }

    /// Each column with the share of the variation in the probabilities that involves it, the greatest first. They are
    /// as [`Posterior::importances`], over the training rows.
    ///
    /// **Cost:** c times [`Posterior::importances`], at up to 2,048 training rows.
    ///
    /// # Errors
    /// If a prediction is not finite.
    pub fn importances(&self) -> Result<Vec<(String, f64)>> {
        let posteriors = &self.model.posteriors;
        let at_means = |x: &Array2<f64>| {
            let means = side_by_side(posteriors, |posterior| posterior.predict_mean(x))?;
            Ok(self.model.probabilities(means.view()))
        };
        let shares = total_indices(ranking::sample(posteriors).view(), at_means)?;
        Ok(ranking::ranked(&self.encoding, &shares))
    }

    /// What one `column` does to the chance of one `class`.
    ///
    /// **Cost:** one [`Posterior::predict_joint`] and one [`Self::predict_probabilities`], at up to 1,200 points.
    ///
    /// # Errors
    /// If it was fitted on no such column or class.
    pub fn effect(&self, column: &str, class: &str) -> Result<Effect> {
        let Some(k) = place(class, &self.classes) else {
            let problem = format!("is {class:?}, which no training row had");
            return Err(Error::argument(
                "class",
                problem,
                "give one of those that `classes` lists",
            ));
        };
        let own = k.min(self.model.posteriors.len() - 1);
        let Some(settings) = Settings::new(&self.encoding, &self.model.posteriors[own], column)?
        else {
            return Ok(Effect::none());
        };
        let log_odds = self.model.log_odds(&settings.x)?;
        settings.effect(|shifts| {
            let mut moved = log_odds.clone();
            moved.column_mut(own).scaled_add(1.0, shifts);
            Ok(self
                .model
                .at_points(settings.x.view(), moved.view())
                .column(k)
                .to_owned())
        })
    }
}

impl fmt::Display for Classification {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let rows = self.model.posteriors[0].rows();
        write!(
            f,
            "targets: {rows}, in the classes {}",
            self.classes.join(", ")
        )?;
        ranking::write_ranking(f, self.importances())
    }
}
