//! One approximation on trial, and how far from exact its own answers show it to be.

use std::rc::Rc;

use super::closeness::{Answers, Probes, left_by_neighbours};
use crate::data::points::Block;
use crate::error::Result;
use crate::solver::vecchia::{Approximation, Layout};

/// A posterior, as far as a check sees it.
pub(crate) trait Checked {
    fn answers(&self, x: Block) -> Result<Answers>;

    /// Moves to a `plan` that differs only in its neighbours to predict, and in its closeness.
    fn adopt(&mut self, plan: &Approximation);
}

pub(super) struct Trial<T> {
    pub(super) plan: Approximation,
    pub(super) layout: Rc<Layout>,
    /// The distance from exact that its cells seem to cost.
    pub(super) by_cells: f64,
    /// What its latest inducing points changed, and what more of them would, which is infinite
    /// while nothing has shown it.
    pub(super) by_latest_points: f64,
    pub(super) by_points: f64,
    posterior: T,
    probes: Rc<Probes>,
    /// From each number of neighbours that was tried.
    answers: Vec<(usize, Answers)>,
}

/// A number of neighbours to predict, and the distance from exact that it leaves.
#[derive(Debug, Clone, Copy)]
pub(super) struct Choice {
    pub(super) neighbours: usize,
    pub(super) closeness: f64,
}

impl<T: Checked> Trial<T> {
    pub(super) fn new(
        plan: Approximation,
        layout: Rc<Layout>,
        posterior: T,
        probes: Rc<Probes>,
    ) -> Self {
        Self {
            plan,
            layout,
            by_cells: 0.0,
            by_latest_points: 0.0,
            by_points: 0.0,
            posterior,
            probes,
            answers: Vec::new(),
        }
    }

    pub(super) fn sites(&self) -> usize {
        self.layout.sites().rows()
    }

    /// Its answers at the probes, from so many `neighbours`.
    pub(super) fn answers(&mut self, neighbours: usize) -> Result<Answers> {
        if let Some((_, known)) = self.answers.iter().find(|(count, _)| *count == neighbours) {
            return Ok(known.clone());
        }
        self.plan.prediction_neighbours = neighbours;
        self.posterior.adopt(&self.plan);
        let answers = self.posterior.answers(self.probes.x.all())?;
        self.answers.push((neighbours, answers.clone()));
        Ok(answers)
    }

    /// How far its answers are from those of a `finer` one, from so many `neighbours`.
    pub(super) fn step_to(&mut self, finer: &mut Self, neighbours: usize) -> Result<f64> {
        let own = self.answers(neighbours)?;
        Ok(self.probes.distance(&own, &finer.answers(neighbours)?))
    }

    /// How far its answers from `few` neighbours are from those from `many`.
    fn step(&mut self, few: usize, many: usize) -> Result<f64> {
        let coarse = self.answers(few)?;
        let fine = self.answers(many)?;
        Ok(self.probes.distance(&coarse, &fine))
    }

    /// What the further half of so many `neighbours` changes.
    pub(super) fn last_step(&mut self, neighbours: usize) -> Result<f64> {
        self.step(neighbours.div_ceil(2), neighbours)
    }

    /// What neighbours beyond the `most` would change.
    fn beyond(&mut self, most: usize) -> Result<f64> {
        if most >= self.sites() {
            return Ok(0.0);
        }
        let earlier = self.last_step(most.div_ceil(2))?;
        Ok(left_by_neighbours(earlier, self.last_step(most)?))
    }

    /// Whether more than so many `neighbours` would show it to be closer.
    pub(super) fn lacks_neighbours(&mut self, neighbours: usize) -> Result<bool> {
        Ok(self.by_points.is_infinite() || self.beyond(neighbours)? > self.by_points)
    }

    /// How close it is with so many `neighbours`, as its answers from up to the `most` show.
    pub(super) fn judge(&mut self, neighbours: usize, most: usize) -> Result<Choice> {
        let beyond = self.beyond(most)?;
        // More neighbours and more inducing points would mend the same error, and not that of the cells.
        let missed = self
            .step(neighbours, most)?
            .hypot(beyond)
            .max(self.by_points);
        Ok(Choice {
            neighbours,
            closeness: missed.hypot(self.by_cells),
        })
    }

    /// The last of some falling `counts` of neighbours with which it is so `close`, as the `most` show.
    pub(super) fn fewest(
        &mut self,
        counts: impl Iterator<Item = usize>,
        most: usize,
        close: f64,
    ) -> Result<Option<Choice>> {
        let mut fewest = None;
        for count in counts {
            match self.judge(count, most)? {
                choice if choice.closeness <= close => fewest = Some(choice),
                _ => break,
            }
        }
        Ok(fewest)
    }

    pub(super) fn conclude(mut self, choice: Choice) -> T {
        self.plan.prediction_neighbours = choice.neighbours;
        self.plan.closeness = Some(choice.closeness).filter(|distance| distance.is_finite());
        self.posterior.adopt(&self.plan);
        self.posterior
    }
}
