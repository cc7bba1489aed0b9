//! The models of an experiment's objectives, its constraints and its chance of failure, and what they make of each trial.

use ndarray::{Array1, Array2, Axis};
use rand::rngs::StdRng;

use super::front::{self, Estimate};
use super::process::{self, process};
use super::quantity::{Quantity, Role};
use super::readings::Readings;
use super::repeats::{Noise, Repeats};
use super::state::Experiment;
use crate::error::{Error, Result};
use crate::numeric::slices;
use crate::numeric::special::normal_cdf;
use crate::{Mean, Param, Posterior};

/// Under this variance on a quantity's scale, noise would change no choice.
const NEGLIGIBLE: f64 = 1e-4;

/// The chance with which a trial must keep its noisy constraints to count as feasible.
const SURE: f64 = 0.8;

/// The most trials that the chance of failure is learnt on.
const MOST_OUTCOMES: usize = 200;

/// The share of a draw that is used with several objectives. With all of it, too many places are on some draw's front.
const SHARE_FOR_FRONTS: f64 = 0.5;

#[derive(Clone)]
pub(super) struct Surrogate {
    /// Each is to be minimised.
    pub(super) objectives: Vec<Quantity>,
    pub(super) constraints: Vec<Quantity>,
    /// Of 1 for a failure and −1 for a success, if there have been both. Runs that die by chance are its noise.
    pub(super) failure: Option<Posterior>,
    /// The feasible trials, and those of them that no other beats.
    feasible: Vec<Estimate>,
    pub(super) front: Vec<Estimate>,
    /// Whether a repeat has shown noise, and whether one is needed to tell noise from detail.
    pub(super) is_noisy: bool,
    pub(super) needs_repeat: bool,
    /// The fewest repeats that have tied in any one quantity.
    pub(super) ties: usize,
}

/// One quantity, with the chance that it is under its limit or else its value, in each trial that gave one.
struct Judged {
    quantity: Quantity,
    beliefs: Vec<f64>,
    repeats: Repeats,
    is_in_doubt: bool,
}

impl Experiment {
    /// The place of every trial.
    pub(super) fn places(&self) -> Array2<f64> {
        let coordinate =
            |(i, c): (usize, usize)| self.variables[c].coordinate(self.trials[i].point[c]);
        Array2::from_shape_fn((self.trials.len(), self.variables.len()), coordinate)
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
            x: self.places().select(Axis(0), rows),
            y: rows
                .iter()
                .map(|&row| self.goals[k].sign() * self.trials[row].values[k])
                .collect(),
        }
    }

    fn judge(&self, rows: &[usize], readings: &Readings, role: Role) -> Result<Judged> {
        let quantity = Quantity::learn(&self.variables, readings, role)?;
        let points = rows.iter().map(|&row| &self.trials[row].point[..]);
        let repeats = Repeats::new(points.zip(readings.y.iter().copied()));
        let is_material = quantity.noise()? > NEGLIGIBLE;
        let is_exact =
            repeats.noise == Noise::Absent || (repeats.noise == Noise::Untested && !is_material);
        let beliefs = match role.limit() {
            None if is_exact => readings.y.clone(),
            Some(limit) if is_exact => readings.y.iter().map(|&y| f64::from(y <= limit)).collect(),
            None => quantity.medians(&readings.x)?,
            Some(limit) => {
                let latent = quantity.posterior.predict(&readings.x)?;
                ((quantity.scale.at(limit) - &latent.mean) / latent.deviation())
                    .mapv(normal_cdf)
                    .to_vec()
            }
        };
        Ok(Judged {
            is_in_doubt: repeats.noise == Noise::Untested && is_material,
            quantity,
            beliefs,
            repeats,
        })
    }

    pub(super) fn surrogate(&self) -> Result<Surrogate> {
        let rows = self.succeeded()?;
        let x = self.places();
        let role = match self.goals.len() {
            _ if self.is_exploring => Role::Response,
            1 => Role::Objective,
            _ => Role::Trade,
        };
        let objectives =
            (0..self.goals.len()).map(|k| self.judge(&rows, &self.objective(k, &rows), role));
        let objectives = objectives.collect::<Result<Vec<_>>>()?;
        let constraint = |k: usize| {
            let y = rows
                .iter()
                .map(|&row| self.trials[row].constraints[k])
                .collect();
            self.judge(
                &rows,
                &Readings {
                    x: x.select(Axis(0), &rows),
                    y,
                },
                Role::Constraint,
            )
        };
        let constraints = (0..self.trials[rows[0]].constraints.len())
            .map(constraint)
            .collect::<Result<Vec<_>>>()?;

        let mut has_failed = vec![true; self.trials.len()];
        for &row in &rows {
            let values = self
                .goals
                .iter()
                .zip(&self.trials[row].values)
                .map(|(goal, value)| goal.sign() * value);
            has_failed[row] = values
                .zip(&objectives)
                .any(|(y, own)| y > own.quantity.greatest);
        }
        let region = self.region();
        let chance =
            |i: usize| match has_failed[rows[i]] || !region.holds(&self.trials[rows[i]].point) {
                true => 0.0,
                false => constraints.iter().map(|own| own.beliefs[i]).product(),
            };
        let chances = Vec::from_iter((0..rows.len()).map(chance));
        let needed = slices::largest(&chances).clamp(0.5, SURE);
        let estimate = |i: usize| Estimate {
            trial: Some(rows[i]),
            place: x.row(rows[i]).to_vec(),
            values: objectives.iter().map(|own| own.beliefs[i]).collect(),
        };
        let feasible = (0..rows.len())
            .filter(|&i| chances[i] >= needed)
            .map(estimate)
            .collect::<Vec<_>>();

        let all = || objectives.iter().chain(&constraints);
        let mut surrogate = Surrogate {
            front: front::undominated(&feasible),
            feasible,
            is_noisy: all().any(|own| own.repeats.noise == Noise::Present),
            needs_repeat: all().any(|own| own.is_in_doubt),
            ties: all().map(|own| own.repeats.ties).min().unwrap_or(0),
            failure: self.failure(&x, &has_failed)?,
            objectives: objectives.into_iter().map(|own| own.quantity).collect(),
            constraints: constraints.into_iter().map(|own| own.quantity).collect(),
        };
        surrogate.expect_nothing(&x, &has_failed)?;
        Ok(surrogate)
    }

    fn failure(&self, x: &Array2<f64>, has_failed: &[bool]) -> Result<Option<Posterior>> {
        if !has_failed.contains(&true) {
            return Ok(None);
        }
        let rows = slices::evenly(&Vec::from_iter(0..x.nrows()), MOST_OUTCOMES);
        let signs = Array1::from_iter(
            has_failed
                .iter()
                .map(|&has_failed| if has_failed { 1.0 } else { -1.0 }),
        );
        let gp = process(&self.variables, Param::about(0.1, 1.5)).with_mean(Mean::Average);
        process::fit(
            &gp,
            &x.select(Axis(0), &rows),
            &signs.select(Axis(0), &rows),
        )
        .map(Some)
    }
}

impl Surrogate {
    /// Where a failure at one of the places `x` was no accident, there is nothing more to learn.
    fn expect_nothing(&mut self, x: &Array2<f64>, has_failed: &[bool]) -> Result<()> {
        let Some(failure) = &self.failure else {
            return Ok(());
        };
        let tendencies = failure.predict_mean(x)?;
        let lost =
            Vec::from_iter((0..x.nrows()).filter(|&row| has_failed[row] && tendencies[row] > 0.0));
        let lost = x.select(Axis(0), &slices::evenly(&lost, MOST_OUTCOMES));
        for quantity in &mut self.objectives {
            let means = quantity.posterior.predict_mean(&lost)?;
            quantity.posterior.add(&lost, &means)?;
        }
        Ok(())
    }

    /// Takes the point at `place` to have turned out as predicted.
    pub(super) fn believe(&mut self, place: &[f64]) -> Result<()> {
        let mut values = Vec::new();
        for objective in &mut self.objectives {
            let z = objective.believe(place)?;
            values.push(objective.scale.invert(z));
        }
        let mut is_feasible = true;
        for constraint in &mut self.constraints {
            is_feasible &= constraint.believe(place)? <= constraint.scale.at(0.0);
        }
        if is_feasible && !self.feasible.is_empty() {
            self.feasible.push(Estimate {
                trial: None,
                place: place.into(),
                values,
            });
            self.front = front::undominated(&self.feasible);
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
