//! Observations added to a posterior and taken from it.

use std::sync::Arc;

use ndarray::{ArrayView1, ArrayView2, aview1};

use super::{Draft, Posterior};
use crate::data::Data;
use crate::data::observations::Observations;
use crate::data::points::{Inputs, Points};
use crate::data::targets::Targets;
use crate::error::{Error, Result};
use crate::model::Model;
use crate::model::allowances::Allowances;
use crate::model::copies::{self, Verdict};
use crate::numeric::job;
use crate::solver::policy::Request;
use crate::solver::{Change, Plan};

/// The nats by which new inducing points must raise the bound to replace the present ones.
const WORTHWHILE: f64 = 1.0;

impl Posterior {
    /// Adds observations after the present ones, as if the model had been conditioned on all.
    ///
    /// The [`parameters`](Self::parameters) stay as they are, but an average or estimated mean is computed again from
    /// all the rows. The number of classes may grow, and never falls. Rows without known noise count as having none,
    /// and rows without an exposure or a number of trials get 1. The fit report is dropped.
    ///
    /// The sparse solver keeps its inducing points, unless it has room for more or a new choice raises its bound.
    ///
    /// **Cost:** O(n²) for each point on the dense solver, unless it needs jitter or the likelihood is not Gaussian. In
    /// state space a normal reading that is later than all others takes O(s²), after at most one pass over the rows on
    /// the first such call. So does a prediction at or after the latest reading; the first question of any other kind
    /// then conditions on all the rows. Every other case is [conditioned afresh](crate::GaussianProcess#costs).
    ///
    /// ```
    /// use gaussproc::GaussianProcess;
    /// use gaussproc::kernel::Rbf;
    ///
    /// let gp = GaussianProcess::new(Rbf::new().length_scale(1.0));
    /// let mut posterior = gp.condition(&[0.0, 1.0], &[0.0, 0.8])?;
    /// posterior.add(&[2.0], &[0.9])?;
    /// assert!((posterior.predict(&[2.0])?.mean[0] - 0.9).abs() < 1e-9);
    /// # Ok::<(), gaussproc::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`GaussianProcess::condition`](crate::GaussianProcess::condition), or if `x` has other
    /// columns than the present data. The model is then as it was.
    #[doc(alias("online", "update"))]
    pub fn add(&mut self, x: &(impl Inputs + ?Sized), y: &(impl Targets + ?Sized)) -> Result<()> {
        let x = Points::from_view(self.model.accept(x.to_array()?)?.view());
        self.extend(&x, &y.to_observations())
    }

    /// Removes the observations in `rows`, which count from 0 and may come in any order. The others keep their order.
    /// The hyperparameters, the mean and the fit report are treated as in [`Self::add`].
    ///
    /// **Cost:** O(n²) for each of a few rows on the dense solver, unless it needs jitter or the likelihood is not
    /// Gaussian. Every other case is [conditioned afresh](crate::GaussianProcess#costs).
    ///
    /// ```
    /// use gaussproc::GaussianProcess;
    /// use gaussproc::kernel::Rbf;
    ///
    /// let gp = GaussianProcess::new(Rbf::new());
    /// let mut posterior = gp.condition(&[0.0, 1.0, 2.0], &[0.0, 0.8, 0.9])?;
    /// posterior.remove(&[0])?;
    /// assert_eq!(posterior.inputs().column(0).to_vec(), [1.0, 2.0]);
    /// assert_eq!(posterior.targets().to_vec(), [0.8, 0.9]);
    /// # Ok::<(), gaussproc::Error>(())
    /// ```
    ///
    /// # Errors
    /// If a row is out of range or listed twice, if none would be left, or if those left cannot be
    /// conditioned on, as when they are too few to estimate the mean. The model is then as it was.
    pub fn remove(&mut self, rows: &[usize]) -> Result<()> {
        let gone = in_order(rows, self.rows())?;
        if gone.is_empty() {
            return Ok(());
        }
        let kept = Vec::from_iter((0..self.rows()).filter(|row| gone.binary_search(row).is_err()));
        self.update(
            self.data().x.select(&kept),
            self.data().y.select(&kept),
            Change::Removed(&gone),
        )
    }

    /// The points of the observations, one a row.
    pub fn inputs(&self) -> ArrayView2<'_, f64> {
        self.data().x.view()
    }

    /// The target of each observation. That of an interval is its middle, or its only finite end.
    pub fn targets(&self) -> ArrayView1<'_, f64> {
        aview1(&self.data().y.values)
    }

    /// What is asked of the solvers for a model of so many `readings` that is to replace this one.
    pub(crate) fn request_beside(&self, readings: usize) -> Result<Request> {
        let held = self.first.solutions[0].targets.data.readings();
        (self.model.settings.request()).beside(&self.plan, held, readings)
    }

    /// The model on other `data`. It keeps every class that it has.
    pub(crate) fn model_for(&self, data: &Data) -> Result<Arc<Model>> {
        self.model.check(data)?;
        let latents = self.model.settings.likelihood.latents(&data.y);
        let has_intervals = data.y.ends.is_some();
        Ok(
            match latents > self.model.latents || has_intervals != self.model.has_intervals {
                true => Arc::new(Model {
                    latents: latents.max(self.model.latents),
                    has_intervals,
                    ..Model::clone(&self.model)
                }),
                false => self.model.clone(),
            },
        )
    }

    fn extend(&mut self, x: &Points, y: &Observations) -> Result<()> {
        let old = self.rows();
        let added = x.rows();
        y.check(added)?;
        self.model.check_observations(y)?;
        if added == 0 {
            return Ok(());
        }
        if y.gradients.is_none() && y.ends.is_none() && job::uninterrupted(|| self.stream(x, y))? {
            self.report = None;
            return Ok(());
        }
        let x = self.data().x.followed_by(x.all());
        let y = self.data().y.followed_by(y)?;
        // The caller counts rows within the arguments.
        let recount = |mut error| {
            if let Error::InvalidValue { row, .. } = &mut error {
                *row = row.checked_sub(old).unwrap_or(*row);
            }
            error
        };
        self.update(x, y, Change::Added(added)).map_err(recount)
    }

    /// Moves to the data `x` and `y`, which differ from the present ones by `change`.
    fn update(&mut self, x: Points, y: Observations, change: Change) -> Result<()> {
        let data = Data::new(x, y)?;
        let model = self.model_for(&data)?;
        let allowances = match change {
            Change::Added(_) => self.allowances_for(&data)?,
            Change::Removed(_) => self.allowances,
        };
        let mut draft = Draft::new(model, data, self.estimates.clone(), allowances)?;
        let plan = draft.plan(Some(&self.plan))?;
        if plan == self.plan
            && plan.is_exact()
            && job::uninterrupted(|| self.follow(&draft, change))?
        {
            self.first.data = draft.data;
            self.first.places = draft.places;
            self.report = None;
        } else {
            draft.request = self.request_beside(draft.targets[0].data.readings())?;
            let plan = draft.plan(Some(&plan))?;
            *self = draft.condition_cheaply(plan)?.or_on_new_points()?;
        }
        Ok(())
    }

    /// The present allowances, unless `data` show that what passed for copies are real replicates.
    fn allowances_for(&self, data: &Data) -> Result<Allowances> {
        let mut allowances = self.allowances;
        if allowances.copies_merged
            && matches!(copies::weigh(&self.model, data), Verdict::Replicates)
        {
            allowances.copies_merged = false;
        }
        allowances.unless_fixed(&self.model.settings)
    }

    /// Moves the solution to `draft` in place, and says whether that could be done.
    fn follow(&mut self, draft: &Draft, change: Change) -> Result<bool> {
        if self.recent.is_some()
            || draft.allowances != self.allowances
            || draft.model.latents > 1
            || draft.model.has_intervals
        {
            return Ok(false);
        }
        let before = self.first.solutions[0].targets.rows();
        let after = draft.targets[0].rows();
        let gone: Vec<usize>;
        let among_counted = match change {
            Change::Added(_) => Change::Added(after - before),
            Change::Removed(rows) => {
                // The old place of each row that still counts. They ascend, unless a copy has taken over.
                let mut is_kept = vec![false; before];
                let kept = (0..self.rows()).filter(|row| rows.binary_search(row).is_err());
                let places = kept.map(|row| self.first.place_of(row));
                let firsts = Vec::from_iter(
                    places.filter(|&place| !std::mem::replace(&mut is_kept[place], true)),
                );
                if !firsts.is_sorted() {
                    return Ok(false);
                }
                gone = (0..before).filter(|&place| !is_kept[place]).collect();
                Change::Removed(&gone)
            }
        };
        let targets = draft.targets[0].linearised(&draft.tangents);
        Ok(after == before || self.first.solutions[0].update(targets, among_counted)?)
    }

    /// Rows far from every inducing point would have no effect on predictions.
    fn or_on_new_points(self) -> Result<Self> {
        if !matches!(self.plan, Plan::Sparse(_)) {
            return Ok(self);
        }
        let draft = Draft::new(
            self.model.clone(),
            self.data().clone(),
            self.estimates.clone(),
            self.allowances,
        )?;
        let plan = draft.plan(None)?;
        let new = draft.condition(plan)?;
        let gain = new.log_marginal_likelihood() - self.log_marginal_likelihood();
        let has_room = self.solver() != self.model.settings.solver;
        Ok(if has_room || gain > WORTHWHILE {
            new
        } else {
            self
        })
    }
}

/// `rows` in ascending order, if they can be removed from `count` rows.
fn in_order(rows: &[usize], count: usize) -> Result<Vec<usize>> {
    let mut rows = rows.to_vec();
    rows.sort_unstable();
    let (problem, remedy) = if let Some(row) = rows.last().filter(|&&row| row >= count) {
        let problem = format!("holds {row}, but the model has {count} rows");
        (problem, "count the rows from 0")
    } else if let Some(pair) = rows.windows(2).find(|pair| pair[0] == pair[1]) {
        (format!("holds {} twice", pair[0]), "list each row once")
    } else if rows.len() == count {
        let remedy = "keep at least one, or add the new rows first";
        ("holds every row".into(), remedy)
    } else {
        return Ok(rows);
    };
    Err(Error::argument("rows", problem, remedy))
}
