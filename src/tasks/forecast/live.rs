//! New readings for a forecast.

use std::collections::HashSet;

use super::learning;
use super::model::{Learnt, Model};
use super::outlook::{Forecast, outliers};
use super::series::Series;
use crate::error::Result;
use crate::numeric::job;
use crate::{Inputs, Targets};

/// A full forecast forgets one in so many of its rows at once.
const FORGOTTEN_ONE_IN: usize = 8;

impl Forecast {
    /// Takes new readings.
    ///
    /// A reading far from its forecast is discounted as wild, and until later readings decide, the outer quantiles
    /// allow for its being the start of a new level. The series is learnt again now and then as it grows, and when
    /// several readings in a row say that it has changed.
    ///
    /// **Cost:** constant on average for one reading that is later than all others, however many came before. That is
    /// O(s²) for a measurement, while counts and sparse amounts, and any reading out of order, condition on the window
    /// afresh. A call that learns again costs a [`Forecaster::fit`](crate::Forecaster::fit).
    ///
    /// # Errors
    /// As [`Forecaster::fit`](super::Forecaster::fit), or if `t` has other columns than the fit's. The
    /// forecast is then as it was.
    pub fn add(&mut self, t: &(impl Inputs + ?Sized), y: &(impl Targets + ?Sized)) -> Result<()> {
        let new = Series::new(&self.accept(t)?, y, self.given)?;
        let is_possible =
            new.y.iter().all(|&y| self.model.allows(y)) && !self.model.needs_other_scale(&new);
        if !is_possible || 2 * new.rows() > self.model.rows() + 1 {
            return self.learn_again(self.with(&new), new.rows());
        }
        self.take(&new)
    }

    /// Takes `new` rows into the present model.
    fn take(&mut self, new: &Series) -> Result<()> {
        let is_later = new.times()[0] > self.series.latest();
        if !is_later {
            let series = self.with(new);
            let model = self.condition(self.model.learnt_with(&self.series, new)?, &series)?;
            (0..new.rows()).for_each(|_| self.monitor.observe(1.0));
            self.replace(series, model, new.rows());
        } else if new.rows() == 1 && self.model.is_ready_for(new) {
            let square = job::uninterrupted(|| self.model.observe(&self.series, new))?;
            self.record(new, &[square]);
        } else {
            self.observe_all(new)?;
        }
        // The readings are in, so a model that cannot be improved stays as it is.
        drop(job::attempt(|| self.tidy()));
        Ok(())
    }

    /// Takes `new` rows one by one on a copy of the model.
    fn observe_all(&mut self, new: &Series) -> Result<()> {
        let mut model = self.model.clone();
        let mut squares = Vec::new();
        let mut is_ready = true;
        for row in (0..new.rows()).map(|row| new.slice(row..row + 1)) {
            is_ready &= model.is_ready_for(&row);
            squares.push(model.observe(&self.series, &row)?);
        }
        if !is_ready {
            let mut series = self.series.clone();
            series.append(new);
            model = self.condition(model.learnt(), &series)?;
        }
        self.model = model;
        self.record(new, &squares);
        Ok(())
    }

    /// Follows the model, which has taken `new` rows with these `squares` of their surprises.
    fn record(&mut self, new: &Series, squares: &[f64]) {
        self.series.append(new);
        self.given += new.rows();
        squares
            .iter()
            .for_each(|&square| self.monitor.observe(square));
        let known = self.outliers.len();
        (self.outliers).extend(self.model.wild()[known..].iter().map(|wild| wild.row));
        self.outliers[known..].sort_unstable();
    }

    /// Learns again if that is due, and forgets old rows if it is full.
    fn tidy(&mut self) -> Result<()> {
        let keep = self
            .forecaster
            .keep
            .filter(|&keep| self.series.rows() > keep);
        let kept = keep.map(|keep| self.series.last(keep - keep / FORGOTTEN_ONE_IN));
        if self.monitor.is_due() {
            let outcome = self.learn_again(kept.unwrap_or_else(|| self.series.clone()), 0);
            // What has failed is not tried again at once.
            return outcome.inspect_err(|_| self.renew_monitor());
        }
        if let Some(series) = kept {
            match self.condition(self.model.learnt(), &series) {
                Ok(model) => self.replace(series, model, 0),
                Err(_) => return self.learn_again(series, 0),
            }
        }
        Ok(())
    }

    /// The rows that are kept of the present ones and some `new` ones.
    fn with(&self, new: &Series) -> Series {
        let mut all = self.series.clone();
        all.append(new);
        all.sorted()
            .last(self.forecaster.keep.unwrap_or(usize::MAX))
    }

    /// Moves to a fresh model of `series`, in which so many rows were `added`. Wild readings that are too
    /// old to be looked at again stay wild.
    fn learn_again(&mut self, series: Series, added: usize) -> Result<()> {
        let mut learnt = learning::choose(&self.forecaster, &series)?;
        if let (Learnt::Measured(learnt), Model::Measured(_)) = (&mut learnt, &self.model) {
            let mut recent = HashSet::<usize>::from_iter(series.since(learnt.since).numbers);
            recent.extend(learnt.wild.iter().map(|wild| wild.row));
            let older = self
                .model
                .wild()
                .iter()
                .filter(|wild| !recent.contains(&wild.row));
            learnt.wild.extend(older);
        }
        let model = self.condition(learnt, &series)?;
        self.replace(series, model, added);
        self.renew_monitor();
        Ok(())
    }

    fn renew_monitor(&mut self) {
        let interval = self.model.interval(self.series.rows());
        self.monitor = self.monitor.renewed(interval);
    }

    /// What was `learnt`, given `series` and without any wild row that it no longer has.
    fn condition(&self, mut learnt: Learnt, series: &Series) -> Result<Model> {
        if self.forecaster.keep.is_some() {
            let kept = HashSet::<&usize>::from_iter(&series.numbers);
            learnt.wild().retain(|wild| kept.contains(&wild.row));
        }
        learnt.given(series, true)
    }

    fn replace(&mut self, series: Series, model: Model, added: usize) {
        self.outliers = outliers(&model);
        self.series = series;
        self.model = model;
        self.given += added;
    }
}
