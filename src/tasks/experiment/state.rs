//! An experiment: what it has asked, and what it has been told.

use super::grid::Stray;
use super::sequence::Sequence;
use super::trial::Trial;
use crate::error::{Error, Result, check_count};
use crate::tasks::search::{Limit, Limits, Region, Rounding, Variable};

const MOST_VARIABLES: usize = sobol_burley::NUM_DIMENSIONS as usize;

/// The most points that may be pending.
pub(super) const MOST_PENDING: usize = 2000;

/// The volume of a front takes a time that grows as a power of their number.
const MOST_GOALS: usize = 4;

/// What is wanted of one objective.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Goal {
    /// The least value.
    Minimise,
    /// The greatest.
    Maximise,
}

impl Goal {
    /// What makes its values ones to minimise.
    pub(super) fn sign(self) -> f64 {
        match self {
            Self::Minimise => 1.0,
            Self::Maximise => -1.0,
        }
    }
}

/// Finds the settings that minimise something costly, in few trials. Ask for points, try them, and
/// tell it the results.
///
/// ```
/// use gaussproc::rand::{SeedableRng, rngs::StdRng};
/// use gaussproc::{Experiment, Variable};
///
/// let loss = |x: &[f64]| (x[0].log10() + 3.0).powi(2) + (x[1] - 5.0).powi(2) / 9.0 + x[2];
/// let rate = Variable::log(1e-5, 1.0).named("rate");
/// let mut experiment = Experiment::new([rate, Variable::integer(1, 12), Variable::category(3)])?;
/// let mut rng = StdRng::seed_from_u64(0);
/// for _ in 0..12 {
///     for point in experiment.ask(3, &mut rng)? {
///         experiment.tell(&point, loss(&point))?;
///     }
/// }
/// assert!(loss(&experiment.best()?.point) < 0.1);
/// # Ok::<(), gaussproc::Error>(())
/// ```
///
/// # Calls by task
///
/// | To | Call |
/// |---|---|
/// | Describe it | [`new`](Self::new), [`maximising`](Self::maximising), [`objectives`](Self::objectives), [`exploring`](Self::exploring), [`subject_to`](Self::subject_to) |
/// | Get points to try | [`ask`](Self::ask), [`design`](Self::design) |
/// | Report results | [`tell`](Self::tell), [`tell_constrained`](Self::tell_constrained), [`tell_values`](Self::tell_values), [`tell_failed`](Self::tell_failed), [`withdraw`](Self::withdraw) |
/// | Find the best trials | [`best`](Self::best), [`front`](Self::front) |
/// | Question its model | [`predict`](Self::predict), [`importances`](Self::importances), [`posterior`](Self::posterior) |
/// | Read its state | [`history`](Self::history), [`pending`](Self::pending) |
/// | Save and resume, with the feature `serde` | `save`, `load` |
///
/// # Costs
///
/// There are d variables, and n trials and pending points. An experiment keeps no model between calls, so each call
/// that needs one **learns the models** afresh, and so does printing it. For each objective and constraint, that takes
/// a few fits on at most 150 trials and one conditioning on at most 500. Failed runs add to `ask` one fit on at most 200. So the
/// cost is cubic in n up to those sizes, and grows slowly past them. [The guide](crate::guide::optimising) has more.
#[doc(alias(
    "Bayesian optimization",
    "Bayesian optimisation",
    "tuning",
    "surrogate"
))]
#[derive(Debug, Clone, PartialEq)]
pub struct Experiment {
    pub(super) variables: Vec<Variable>,
    pub(super) goals: Vec<Goal>,
    pub(super) is_exploring: bool,
    pub(super) limits: Option<Limits>,
    /// That of each variable.
    pub(super) rounding: Vec<Rounding>,
    /// The repeats that were asked for to test for noise.
    pub(super) tests: usize,
    pub(super) trials: Vec<Trial>,
    pub(super) pending: Vec<Vec<f64>>,
    pub(super) strays: Vec<Stray>,
    /// None until the first `ask` draws its seed.
    pub(super) sequence: Option<Sequence>,
}

impl Experiment {
    /// An experiment over these `variables`, with nothing tried yet.
    ///
    /// # Errors
    /// If there are none or over 256, or a range is reversed or not finite.
    pub fn new(variables: impl IntoIterator<Item = Variable>) -> Result<Self> {
        let variables = Vec::from_iter(variables.into_iter().take(MOST_VARIABLES + 1));
        if !(1..=MOST_VARIABLES).contains(&variables.len()) {
            return Err(Error::argument(
                "variables",
                format!("has {}", variables.len()),
                format!("give from 1 to {MOST_VARIABLES}"),
            ));
        }
        for (index, variable) in variables.iter().enumerate() {
            variable.check(index)?;
        }
        Ok(Self {
            rounding: vec![Rounding::default(); variables.len()],
            tests: 0,
            variables,
            goals: vec![Goal::Minimise],
            is_exploring: false,
            limits: None,
            trials: Vec::new(),
            pending: Vec::new(),
            strays: Vec::new(),
            sequence: None,
        })
    }

    /// Seeks the greatest value instead of the least, for every objective that has been set so far.
    #[doc(alias = "maximizing")]
    #[must_use]
    pub fn maximising(self) -> Self {
        let count = self.goals.len();
        self.objectives(vec![Goal::Maximise; count])
    }

    /// Seeks the best trade-offs among up to four objectives, each with its goal. Tell their values with
    /// [`Self::tell_values`], and choose among the [`Self::front`]. They need no weights, and may be in any units.
    ///
    /// ```
    /// use gaussproc::rand::{SeedableRng, rngs::StdRng};
    /// use gaussproc::{Experiment, Goal, Variable};
    ///
    /// let thickness = Variable::real(1.0, 10.0);
    /// let mut experiment = Experiment::new([thickness])?.objectives([Goal::Minimise, Goal::Maximise]);
    /// let mut rng = StdRng::seed_from_u64(0);
    /// for _ in 0..20 {
    ///     let x = experiment.ask(1, &mut rng)?.remove(0);
    ///     let (mass, strength) = (7.8 * x[0], x[0] * (12.0 - x[0]));
    ///     experiment.tell_values(&x, &[mass, strength], &[])?;
    /// }
    /// assert!(experiment.front()?.iter().all(|trade| trade.point[0] < 6.3));
    /// # Ok::<(), gaussproc::Error>(())
    /// ```
    ///
    /// The next call fails if there are no goals or more than four, or if earlier trials have a different number of
    /// values.
    #[doc(alias = "multi-objective")]
    #[must_use]
    pub fn objectives(self, goals: impl IntoIterator<Item = Goal>) -> Self {
        let goals = goals.into_iter().take(MOST_GOALS + 1).collect();
        Self { goals, ..self }
    }

    /// Seeks an accurate model instead of an optimum: each point is the one that most reduces the model's variance over
    /// the space. Points still keep away from where constraints are broken or runs fail. Ask the model with
    /// [`Self::predict`].
    #[must_use]
    pub fn exploring(self) -> Self {
        Self {
            is_exploring: true,
            ..self
        }
    }

    /// Keeps every point that is asked for to `lower` ≤ Σ cᵢxᵢ ≤ `upper`, with one of the `coefficients` for each
    /// variable, in their own units. Either end may be infinite. Equal ends fix the sum, as for the shares of a
    /// mixture, to twelve digits. The ranges of the variables shrink to what the limits leave of them.
    ///
    /// **Cost:** 2·(d + l) projections onto the region within the l limits so far, repeated while the ranges shrink,
    /// and a search for one point inside. No model is learnt.
    ///
    /// ```
    /// use gaussproc::{Experiment, Variable};
    ///
    /// let mut blend = Experiment::new(vec![Variable::real(0.0, 1.0); 3])?.subject_to(&[1.0; 3], 1.0, 1.0)?;
    /// for shares in blend.ask(5, &mut gaussproc::rand::rng())? {
    ///     assert!((shares.iter().sum::<f64>() - 1.0).abs() < 1e-11);
    /// }
    /// # Ok::<(), gaussproc::Error>(())
    /// ```
    ///
    /// # Errors
    /// Unless there is a finite coefficient for each variable, which is 0 for a category, and the ends are in order;
    /// if there are over 64 limits; or if no point is found that keeps this one and the earlier ones.
    pub fn subject_to(mut self, coefficients: &[f64], lower: f64, upper: f64) -> Result<Self> {
        let mut list = self.limits.take().map_or(Vec::new(), |limits| limits.list);
        list.push(Limit::new(coefficients, lower, upper));
        self.limits = Some(Limits::new(list, &mut self.variables)?);
        Ok(self)
    }

    pub(super) fn region(&self) -> Region<'_> {
        Region::new(&self.variables)
            .within(self.limits.as_ref())
            .rounded(&self.rounding)
    }

    /// Fails unless there are one to four goals, and a value for each in any trials.
    pub(super) fn check_goals(&self) -> Result<()> {
        let count = self.goals.len();
        if !(1..=MOST_GOALS).contains(&count) {
            return Err(Error::argument(
                "goals",
                format!("has {count}"),
                format!("give from 1 to {MOST_GOALS}"),
            ));
        }
        let told = self.trials.iter().find(|trial| trial.value.is_some());
        let remedy = "give one for each value of the earlier trials";
        check_count(
            "goals",
            "entries",
            count,
            told.map_or(count, |trial| trial.values.len()),
            remedy,
        )
    }

    /// Records the `value` at `point`, which need not have been asked for. Give the settings that were really used,
    /// even if they were rounded. The pending point that it came from [stops being pending](crate::guide::optimising#rounded-settings).
    /// A point outside the space informs the model, but is never the best.
    ///
    /// **Cost:** O(n·d). No model is learnt.
    ///
    /// # Errors
    /// If a variable could not have such a value, the value is not finite, or other trials had constraints.
    pub fn tell(&mut self, point: &[f64], value: f64) -> Result<()> {
        self.tell_constrained(point, value, &[])
    }

    /// [`Self::tell`], with the value of each of the `constraints` too. A point is feasible where all of them are at
    /// most 0.
    ///
    /// **Cost:** as [`Self::tell`].
    ///
    /// # Errors
    /// If the point or value is not as [`Self::tell`] needs it, a constraint is not finite, or other trials had another
    /// number of them.
    pub fn tell_constrained(
        &mut self,
        point: &[f64],
        value: f64,
        constraints: &[f64],
    ) -> Result<()> {
        self.tell_values(point, &[value], constraints)
    }

    /// [`Self::tell_constrained`], with one of the `values` for each of the [`Self::objectives`]. `constraints` may be
    /// empty.
    ///
    /// **Cost:** as [`Self::tell`].
    ///
    /// # Errors
    /// As [`Self::tell_constrained`], or unless there is a value for each objective.
    pub fn tell_values(
        &mut self,
        point: &[f64],
        values: &[f64],
        constraints: &[f64],
    ) -> Result<()> {
        self.check_count_of(values)?;
        self.record(Trial::new(point, values, constraints))
    }

    /// Records that the run at `point` gave no value. Later points keep away from where failures gather, and are
    /// not put off by runs that die by chance.
    ///
    /// **Cost:** as [`Self::tell`].
    ///
    /// # Errors
    /// If a variable could not have such a value.
    pub fn tell_failed(&mut self, point: &[f64]) -> Result<()> {
        self.record(Trial::new(point, &[], &[]))
    }

    pub(super) fn check(&self, point: &[f64]) -> Result<()> {
        let remedy = "give one for each variable";
        check_count("point", "values", point.len(), self.variables.len(), remedy)?;
        (self.variables.iter().enumerate())
            .try_for_each(|(index, variable)| variable.check_value(index, point[index]))
    }

    fn check_count_of(&self, values: &[f64]) -> Result<()> {
        let remedy = "give `tell_values` one for each of the `objectives`";
        check_count("values", "values", values.len(), self.goals.len(), remedy)
    }

    pub(super) fn record(&mut self, trial: Trial) -> Result<()> {
        self.check(&trial.point)?;
        self.check_goals()?;
        if trial.value.is_some() {
            self.check_count_of(&trial.values)?;
        }
        trial.check_result(&self.trials)?;
        self.trials.push(trial);
        self.settle();
        Ok(())
    }

    /// Every trial, in the order that they were told.
    pub fn history(&self) -> &[Trial] {
        &self.trials
    }

    /// The points that were asked for and not yet told.
    pub fn pending(&self) -> &[Vec<f64>] {
        &self.pending
    }
}
