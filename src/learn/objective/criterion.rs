//! What a search maximises: the likelihood of some sets of rows times the priors, as a function of `theta`.

use std::sync::Arc;

use super::blocks::Cut;
use super::packer::Packer;
use super::ranks::Ranks;
use super::set::{Problem, Set};
use super::sets::Sets;
use crate::error::Result;
use crate::inference::Score;
use crate::model::Model;

pub(crate) struct Criterion<'r> {
    pub(crate) model: Arc<Model>,
    pub(crate) packer: Packer,
    pub(crate) sets: Sets<'r>,
}

impl Criterion<'_> {
    /// The same on other `problems` of this rank alone, with plans that suit `theta` and steady jitter.
    pub(crate) fn on(&self, problems: Vec<Problem>, theta: &[f64]) -> Result<Criterion<'static>> {
        let values = self.packer.unpack(theta)?;
        let sets = problems
            .into_iter()
            .map(|problem| Set::new(problem, &values, None));
        let mut criterion = Criterion {
            model: self.model.clone(),
            packer: self.packer.clone(),
            sets: Sets::new(
                self.model.clone(),
                sets.collect::<Result<_>>()?,
                Ranks::ALONE,
            ),
        };
        criterion.steady_jitter()?;
        Ok(criterion)
    }

    pub(crate) fn rows(&self) -> usize {
        self.sets.rows
    }

    /// The set that tells the most, which stands for all where only one can be looked at.
    pub(crate) fn reference(&self) -> &Set {
        &self.sets.own[0]
    }

    pub(crate) fn initial(&self) -> Vec<f64> {
        self.packer.initial()
    }

    /// The likelihood at `theta`, without priors. It is only as exact as screening needs.
    pub(crate) fn score(&mut self, theta: &[f64]) -> Result<Score> {
        self.sets.evaluate(&self.packer.unpack(theta)?, None)
    }

    pub(crate) fn value_and_gradient(
        &mut self,
        theta: &[f64],
        gradient: &mut [f64],
    ) -> Result<f64> {
        self.packer
            .differentiate(theta, gradient, |values, by_value| {
                let score = self.sets.evaluate(values, Some(by_value))?;
                Ok(score.log_likelihood)
            })
    }

    /// As [`Sets::replan`].
    pub(crate) fn replan(&mut self, theta: &[f64]) -> Result<bool> {
        self.sets.replan(&self.packer.unpack(theta)?)
    }

    /// As [`Sets::cut`], with steady jitter.
    pub(crate) fn cut(&mut self, theta: &[f64], count: usize) -> Result<Cut> {
        let cut = self.sets.cut(&self.packer.unpack(theta)?, count)?;
        self.steady_jitter()?;
        Ok(cut)
    }

    /// As [`Sets::steady_jitter`], judged at the initial values.
    pub(crate) fn steady_jitter(&mut self) -> Result<()> {
        self.sets
            .steady_jitter(&self.packer.unpack(&self.initial())?);
        Ok(())
    }

    /// As [`Set::surprises`], in the first term of the sum.
    pub(crate) fn surprises(&mut self, theta: &[f64]) -> Result<Vec<f64>> {
        self.sets.terms_mut()[0].surprises(&self.packer.unpack(theta)?)
    }
}
