//! The models of an experiment's objectives, its constraints and its chance of failure, and what they make of each trial.

use ndarray::{Array1, Array2};
use rand::rngs::StdRng;

use super::failure::Failure;
use super::front::{self, Estimate};
use super::quantity::{Quantity, Role};
use super::readings::Readings;
use super::repeats::{Repeats, Verdict};
use super::state::Experiment;
use crate::error::{Error, Result};
use crate::numeric::slices;
use crate::numeric::special::normal_cdf;

/// Under this variance on a quantity's scale, noise would change no choice.
const NEGLIGIBLE: f64 = 1e-4;

/// The chance with which a trial must keep its noisy constraints to count as feasible.
const SURE: f64 = 0.8;

/// The most repeats that are asked for to test for noise. They may all be lost, or be run at slightly other settings.
const MOST_TESTS: usize = 4;

/// The share of a draw that is used with several objectives. With all of it, too many places are on some draw's front.
const SHARE_FOR_FRONTS: f64 = 0.5;

#[derive(Clone)]
pub(super) struct Surrogate {
    /// Each is to be minimised.
    pub(super) objectives: Vec<Quantity>,
    pub(super) constraints: Vec<Quantity>,
    /// Whether each objective has ties that its model may misjudge, so that an ordinal one is to rank the trials.
    pub(super) is_graded: Vec<bool>,
    /// Whether each trial gave no value or a penalty, and any model of that.
    has_failed: Vec<bool>,
    pub(super) failure: Option<Failure>,
    /// The feasible trials, and those of them that no other beats.
    pub(super) feasible: Vec<Estimate>,
    pub(super) front: Vec<Estimate>,
    /// Whether a repeat has shown noise, and whether one is needed to tell noise from detail.
    pub(super) is_noisy: bool,
    pub(super) needs_repeat: bool,
    /// How far each trial is from the models whose readings tie and need a repeat, summed over those models.
    pub(super) surprises: Vec<f64>,
    /// Whether the first objective's repeats have agreed, but too few times to rule out luck.
    pub(super) may_be_lucky: bool,
    /// Whether so many repeats have agreed that no more are needed.
    pub(super) is_surely_exact: bool,
}

/// One quantity, and what is known of its noise.
struct Judged {
    readings: Readings,
    quantity: Quantity,
    repeats: Repeats,
    /// Whether it may be noisy: either its model has found noise that no repeat has tested, or the test is unfinished.
    is_in_doubt: bool,
}

impl Judged {
    fn is_noisy(&self) -> bool {
        self.repeats.verdict() == Verdict::Noisy
    }

    /// Whether its model says more of a trial than the reading does.
    fn is_estimated(&self) -> bool {
        self.is_noisy() || self.is_in_doubt
    }

    /// Whether its readings may be noisy, and tie in a way that matters. They may be a few grades. Or, if it `is_traded`
    /// against other objectives, its best value may be a limit: a smooth model would rank the trials there, where only
    /// the others should.
    fn is_graded(&self, is_traded: bool) -> bool {
        let sorted = slices::sorted(&self.readings.y);
        let recur = Vec::from_iter(sorted.chunk_by(|a, b| a == b).map(|run| run.len() > 1));
        // One plateau makes many ties too, but the other values are then mostly different.
        let most_recur = 2 * recur.iter().filter(|&&own| own).count() >= recur.len();
        let are_grades = most_recur && self.repeats.often_tie();
        self.is_estimated() && (are_grades || is_traded && recur[0])
    }

    /// How far each reading is from its model, if a repeat is needed and could agree by luck. Otherwise they are all 0.
    /// A pass among passes would pass again even under noise, but a pass among fails would not.
    fn surprises(&self) -> Result<Array1<f64>> {
        let Readings { x, y } = &self.readings;
        if !(self.is_in_doubt && self.repeats.is_coarse()) {
            return Ok(Array1::zeros(y.len()));
        }
        Ok((self.quantity.scale.apply(y) - self.quantity.posterior.predict_mean(x)?).abs())
    }

    /// What is believed of the value in each row.
    fn values(&self) -> Result<Vec<f64>> {
        match self.is_estimated() {
            true => self.quantity.medians(&self.readings.x),
            false => Ok(self.readings.y.clone()),
        }
    }

    /// The chance that it is at most 0 in each row. Values that often tie are codes, such as 0 for a constraint that
    /// is met, until a repeat shows otherwise.
    fn chances(&self) -> Result<Vec<f64>> {
        if !(self.is_noisy() || self.is_in_doubt && !self.repeats.is_coarse()) {
            return Ok(self
                .readings
                .y
                .iter()
                .map(|&y| f64::from(y <= 0.0))
                .collect());
        }
        let latent = self.quantity.posterior.predict(&self.readings.x)?;
        let scores = (self.quantity.scale.at(0.0) - &latent.mean) / latent.deviation();
        Ok(scores.mapv(normal_cdf).to_vec())
    }
}

impl Experiment {
    /// The places of the trials in some `rows`.
    pub(super) fn places(&self, rows: impl IntoIterator<Item = usize>) -> Array2<f64> {
        self.region()
            .places(rows.into_iter().map(|row| &self.trials[row].point[..]))
    }

    /// The trials that gave values, of which there must be one.
    pub(super) fn succeeded(&self) -> Result<Vec<usize>> {
        self.check_goals()?;
        let rows =
            Vec::from_iter((0..self.trials.len()).filter(|&row| self.trials[row].value.is_some()));
        match rows.is_empty() {
            true => Err(Error::unsupported(
                "no trial has given a value yet",
                "`tell` one first",
            )),
            false => Ok(rows),
        }
    }

    /// The readings of objective `k` in some `rows`, as something to minimise.
    pub(super) fn objective(&self, k: usize, rows: &[usize]) -> Readings {
        Readings {
            x: self.places(rows.iter().copied()),
            y: rows
                .iter()
                .map(|&row| self.goals[k].sign() * self.trials[row].values[k])
                .collect(),
        }
    }

    fn judge(&self, readings: Readings, role: Role) -> Result<Judged> {
        let quantity = Quantity::learn(&self.variables, &readings, role)?;
        let repeats = Repeats::new(&readings, &quantity)?;
        let is_suspect = repeats.verdict() == Verdict::Untested && quantity.noise()? > NEGLIGIBLE;
        Ok(Judged {
            is_in_doubt: is_suspect || repeats.may_be_lucky(),
            readings,
            quantity,
            repeats,
        })
    }

    /// The models that judge the trials, which need none of failure.
    pub(super) fn surrogate(&self) -> Result<Surrogate> {
        let rows = self.succeeded()?;
        let role = match self.goals.len() {
            _ if self.is_exploring => Role::Exploration,
            1 => Role::Objective,
            _ => Role::Trade,
        };
        let objective = |k: usize| self.judge(self.objective(k, &rows), role);
        let objectives = (0..self.goals.len())
            .map(objective)
            .collect::<Result<Vec<_>>>()?;
        let constraint = |k: usize| {
            let readings = Readings {
                x: objectives[0].readings.x.clone(),
                y: rows
                    .iter()
                    .map(|&row| self.trials[row].constraints[k])
                    .collect(),
            };
            self.judge(readings, Role::Constraint)
        };
        let count = self.trials[rows[0]].constraints.len();
        let constraints = (0..count).map(constraint).collect::<Result<Vec<_>>>()?;

        let mut has_failed = vec![true; self.trials.len()];
        for (i, &row) in rows.iter().enumerate() {
            has_failed[row] = objectives
                .iter()
                .any(|own| own.readings.y[i] > own.quantity.greatest);
        }
        let values = objectives
            .iter()
            .map(Judged::values)
            .collect::<Result<Vec<_>>>()?;
        let estimate = |i: usize| Estimate {
            trial: Some(rows[i]),
            place: objectives[0].readings.x.row(i).to_vec(),
            values: values.iter().map(|own| own[i]).collect(),
        };
        let feasible = Vec::from_iter(
            self.feasible(&rows, &has_failed, &constraints)?
                .into_iter()
                .map(estimate),
        );

        let all = || objectives.iter().chain(&constraints);
        let is_in_doubt = all().any(|own| own.is_in_doubt);
        let mut surprises = vec![0.0; self.trials.len()];
        for own in all() {
            let each = rows.iter().zip(own.surprises()?);
            for (&row, surprise) in each.filter(|&(&row, _)| !has_failed[row]) {
                surprises[row] += surprise;
            }
        }
        Ok(Surrogate {
            surprises,
            front: front::undominated(&feasible),
            feasible,
            is_noisy: all().any(Judged::is_noisy) || is_in_doubt && self.tests >= MOST_TESTS,
            needs_repeat: is_in_doubt && self.tests < MOST_TESTS,
            may_be_lucky: objectives[0].repeats.may_be_lucky(),
            is_surely_exact: all().all(|own| own.repeats.leave_no_doubt()),
            is_graded: objectives
                .iter()
                .map(|own| own.is_graded(objectives.len() > 1))
                .collect(),
            failure: None,
            has_failed,
            objectives: objectives.into_iter().map(|own| own.quantity).collect(),
            constraints: constraints.into_iter().map(|own| own.quantity).collect(),
        })
    }

    /// The models that choose new points: those, and one of where runs fail, if any has.
    pub(super) fn surrogate_with_failures(&self) -> Result<Surrogate> {
        let mut surrogate = self.surrogate()?;
        let x = self.places(0..self.trials.len());
        surrogate.failure = Failure::learn(&self.variables, &x, &surrogate.has_failed)?;
        // Where a failure was no accident, there is nothing more to learn.
        if let Some(Failure { lost, .. }) = &surrogate.failure {
            for objective in &mut surrogate.objectives {
                objective.believe(lost)?;
            }
        }
        Ok(surrogate)
    }

    /// The places among some `rows` of the trials that are in the space, and are sure enough to keep the `constraints`.
    /// If none is, then only noise that has been shown overrules what was told.
    fn feasible(
        &self,
        rows: &[usize],
        has_failed: &[bool],
        constraints: &[Judged],
    ) -> Result<Vec<usize>> {
        let region = self.region();
        let is_usable =
            |&i: &usize| !has_failed[rows[i]] && region.holds(&self.trials[rows[i]].point);
        let usable = Vec::from_iter((0..rows.len()).filter(is_usable));
        let each = constraints
            .iter()
            .map(Judged::chances)
            .collect::<Result<Vec<_>>>()?;
        let chance = |i: usize| each.iter().map(|own| own[i]).product::<f64>();
        let greatest = usable.iter().map(|&i| chance(i)).fold(0.0, f64::max);
        let goes_by_models = greatest >= 0.5 || constraints.iter().any(Judged::is_noisy);
        let is_feasible = |&i: &usize| match goes_by_models {
            true => chance(i) >= greatest.clamp(0.5, SURE),
            false => self.trials[rows[i]].is_feasible(),
        };
        Ok(usable.iter().copied().filter(is_feasible).collect())
    }
}

impl Surrogate {
    /// Takes the point at `place` to have turned out as predicted.
    pub(super) fn believe(&mut self, place: &[f64]) -> Result<()> {
        let mut values = Vec::new();
        for objective in &mut self.objectives {
            let z = objective.believe(&[place])?[0];
            values.push(objective.scale.invert(z));
        }
        let mut is_feasible = true;
        for constraint in &mut self.constraints {
            is_feasible &= constraint.believe(&[place])?[0] <= constraint.scale.at(0.0);
        }
        if is_feasible && !self.feasible.is_empty() {
            self.front.push(Estimate {
                trial: None,
                place: place.into(),
                values,
            });
            self.feasible.extend(self.front.last().cloned());
            self.front = front::undominated(&self.front);
        }
        Ok(())
    }

    /// One guess at what the trials would have given without noise. A gain over that allows for how a place's values
    /// go with those of its neighbours, whereas a gain over the means would send every point to the same few places. It is
    /// the noisy expected improvement of Letham and others (2019), from one draw.
    pub(super) fn drawn(&self, rng: &mut StdRng) -> Result<Self> {
        let mut drawn = self.clone();
        if self.feasible.is_empty() {
            return Ok(drawn);
        }
        let share = if self.objectives.len() > 1 {
            SHARE_FOR_FRONTS
        } else {
            1.0
        };
        let places = Vec::from_iter(self.feasible.iter().map(|own| &own.place[..]));
        for (k, objective) in drawn.objectives.iter_mut().enumerate() {
            *objective = objective.drawn(share, rng)?;
            for (estimate, value) in drawn.feasible.iter_mut().zip(objective.medians(&places)?) {
                estimate.values[k] = value;
            }
        }
        drawn.front = front::undominated(&drawn.feasible);
        Ok(drawn)
    }
}
