//! The likelihood of independent sets of rows, which is the sum of theirs.
//!
//! They may lie on several ranks. One of those leads: it makes the calls here, and each call first
//! tells the others, who wait in [`Sets::serve`], to make it too.

use std::sync::Arc;

use super::blocks::{self, Cut};
use super::null::noise_alone;
use super::ranks::Ranks;
use super::set::Set;
use crate::error::{Error, Result};
use crate::inference::{Purpose, Score};
use crate::model::Model;
use crate::numeric::{parallel, simd};
use crate::solver::policy::Learning;

pub(crate) struct Sets<'r> {
    /// Those on this rank. On the leading one, the first is the one that tells the most.
    pub(crate) own: Vec<Set>,
    /// If there are any, these stand for them in the sum.
    blocks: Vec<Set>,
    /// In all the terms of the sum, on every rank.
    pub(crate) rows: usize,
    /// The relative variance among those terms of the factor on K that each would like, in the latest sum.
    pub(crate) unevenness: f64,
    /// How the sets on all ranks are learnt by default, and by a plain search.
    learning: [Learning; 2],
    model: Arc<Model>,
    ranks: Ranks<'r>,
}

/// What the leader asks of every rank, at some values.
#[derive(Clone, Copy, PartialEq)]
enum Order {
    Score,
    Differentiate,
    CompareWithNoise,
    Replan,
    SteadyJitter,
    Cut,
    Join,
    Finish,
}

impl Order {
    /// In the order of their numbers.
    const ALL: [Self; 8] = [
        Self::Score,
        Self::Differentiate,
        Self::CompareWithNoise,
        Self::Replan,
        Self::SteadyJitter,
        Self::Cut,
        Self::Join,
        Self::Finish,
    ];
}

impl<'r> Sets<'r> {
    /// Every rank must call this.
    pub(crate) fn new(model: Arc<Model>, own: Vec<Set>, ranks: Ranks<'r>) -> Self {
        let learning = [false, true].map(|is_plain| {
            let ways = Vec::from_iter(own.iter().map(|set| set.learning(is_plain)));
            let is_needed = |way: &Learning| ranks.total(f64::from(ways.contains(way))) > 0.0;
            let with_blocks = [Learning::Blocks, Learning::WholeAfterBlocks];
            with_blocks
                .into_iter()
                .find(is_needed)
                .unwrap_or(Learning::Whole)
        });
        let mut sets = Self {
            learning,
            own,
            blocks: Vec::new(),
            rows: 0,
            unevenness: 0.0,
            model,
            ranks,
        };
        sets.count_rows();
        sets
    }

    /// How they are learnt by a search that `is_plain`, or not.
    pub(crate) fn learning(&self, is_plain: bool) -> Learning {
        self.learning[usize::from(is_plain)]
    }

    /// Whether no other rank has a part in them.
    fn are_all_here(&self) -> bool {
        self.ranks.count == 1
    }

    /// The likelihood at these `values`, with a mean's coefficients integrated out. On request it
    /// is differentiated by each, and the result is written to `gradient`.
    pub(crate) fn evaluate(
        &mut self,
        values: &[f64],
        gradient: Option<&mut [f64]>,
    ) -> Result<Score> {
        self.tell(
            if gradient.is_some() {
                Order::Differentiate
            } else {
                Order::Score
            },
            values,
        );
        self.sum(values, gradient)
    }

    /// The nats by which the likelihood at these `values` beats that of noise alone, each as a
    /// posterior gives it. The caller has the likelihood with a mean's coefficients `integrated` out.
    pub(crate) fn gain_over_noise(&mut self, values: &[f64], integrated: f64) -> Result<f64> {
        self.tell(Order::CompareWithNoise, values);
        let has_estimate =
            |set: &Set| self.model.family().is_normal() && set.targets()[0].trend.unknowns() > 0;
        let is_same = self.are_all_here() && !self.terms().iter().any(has_estimate);
        self.gain(values, is_same.then_some(integrated))
    }

    /// Moves each set to the plan that suits these `values`, and says whether an approximation changed.
    pub(crate) fn replan(&mut self, values: &[f64]) -> Result<bool> {
        self.tell(Order::Replan, values);
        self.replan_own(values)
    }

    /// Gives sets without noise the least jitter for the whole of a search. Otherwise the best
    /// length scale would be wherever rounding first breaks the factorisation.
    pub(crate) fn steady_jitter(&mut self, values: &[f64]) {
        self.tell(Order::SteadyJitter, values);
        self.steady_own_jitter(values);
    }

    /// Lets about `count` blocks that suit these `values` stand for the large sets.
    pub(crate) fn cut(&mut self, values: &[f64], count: usize) -> Result<Cut> {
        self.tell(Order::Cut, &[&[count as f64], values].concat());
        self.cut_own(values, count)
    }

    /// Returns to the sets themselves.
    pub(crate) fn join(&mut self) {
        self.tell(Order::Join, &[]);
        self.join_own();
    }

    /// Whether several blocks stand for a set.
    pub(crate) fn is_cut(&self) -> bool {
        self.blocks.len() > self.own.len()
    }

    /// This rank's terms of the sum.
    pub(crate) fn terms(&self) -> &[Set] {
        if self.blocks.is_empty() {
            &self.own
        } else {
            &self.blocks
        }
    }

    pub(crate) fn terms_mut(&mut self) -> &mut [Set] {
        if self.blocks.is_empty() {
            &mut self.own
        } else {
            &mut self.blocks
        }
    }

    /// Ends [`Self::serve`] on the other ranks.
    pub(crate) fn finish(&self) {
        self.tell(Order::Finish, &[]);
    }

    /// Follows the leader until it finishes. Any error here reaches it, and it decides what follows.
    pub(crate) fn serve(&mut self) {
        loop {
            let mut values = self.ranks.share(Vec::new());
            match Order::ALL[values.remove(0) as usize] {
                Order::Score => drop(self.sum(&values, None)),
                Order::Differentiate => drop(self.sum(&values, Some(&mut vec![0.0; values.len()]))),
                Order::CompareWithNoise => drop(self.gain(&values, None)),
                Order::Replan => drop(self.replan_own(&values)),
                Order::SteadyJitter => self.steady_own_jitter(&values),
                Order::Cut => drop(self.cut_own(&values[1..], values[0] as usize)),
                Order::Join => self.join_own(),
                Order::Finish => return,
            }
        }
    }

    fn tell(&self, order: Order, values: &[f64]) {
        if !self.are_all_here() {
            self.ranks
                .share([&[f64::from(order as u8)], values].concat());
        }
    }

    fn sum(&mut self, values: &[f64], mut gradient: Option<&mut [f64]>) -> Result<Score> {
        let parameters = gradient.as_ref().map(|gradient| gradient.len());
        let terms = self.terms_mut();
        let work = terms
            .iter()
            .skip(1)
            .map(|set| parallel::work([set.rows(); 3]));
        let work = work.fold(0, usize::saturating_add);
        let scores = parallel::map(terms, work, |set| {
            let mut own = vec![0.0; parameters.unwrap_or(0)];
            let score = match parameters {
                Some(_) => set.differentiate(values, Purpose::Optimise, &mut own, None)?,
                None => set.score(values, Purpose::Screen)?,
            };
            Ok((score, own))
        });
        // The log likelihood, rᵀK⁻¹r, the degrees of freedom, and those times the square of the best factor.
        let mut totals = [0.0; 4];
        let result = scores.into_iter().try_for_each(|result: Result<_>| {
            let (score, own) = result?;
            totals[0] += score.log_likelihood;
            totals[1] += score.best_scale * score.freedom;
            totals[2] += score.freedom;
            totals[3] += score.best_scale.powi(2) * score.freedom;
            if let Some(gradient) = &mut gradient {
                simd::add_scaled(gradient, 1.0, &own);
            }
            Ok(())
        });
        // Values that fail on one rank are a rejected step on all.
        let is_rejected = result.as_ref().is_err_and(Error::is_numerical);
        if self.ranks.total(f64::from(is_rejected)) > 0.0 {
            return result.and(Err(Error::NotPositiveDefinite));
        }
        self.ranks.agree(result)?;
        (self.ranks.sum)(&mut totals);
        gradient.map(self.ranks.sum);
        let [log_likelihood, squares, freedom, fourths] = totals;
        self.unevenness = (fourths * freedom / (squares * squares) - 1.0).max(0.0);
        Ok(Score {
            log_likelihood,
            best_scale: if freedom > 0.0 {
                squares / freedom
            } else {
                1.0
            },
            freedom,
        })
    }

    fn gain(&mut self, values: &[f64], likelihood: Option<f64>) -> Result<f64> {
        let own = self
            .terms_mut()
            .iter_mut()
            .try_fold(0.0, |total, set| match likelihood {
                Some(likelihood) => set.move_targets(values).map(|()| likelihood),
                None => Ok(total + set.score(values, Purpose::Report)?.log_likelihood),
            });
        let likelihood = self.ranks.total(self.ranks.agree(own)?);
        let sets = Vec::from_iter(
            self.terms()
                .iter()
                .map(|set| (set.targets(), set.covariance(values))),
        );
        Ok(likelihood - noise_alone(&self.model, &sets, self.ranks)?)
    }

    fn cut_own(&mut self, values: &[f64], count: usize) -> Result<Cut> {
        self.blocks.clear();
        let all = self
            .ranks
            .total(self.own.iter().map(Set::rows).sum::<usize>() as f64);
        let each = self
            .own
            .iter()
            .map(|set| blocks::of(set, values, count, set.rows() as f64 / all));
        let each: Vec<(Vec<Set>, Cut)> = self.ranks.agree(each.collect())?;
        let total =
            |of: fn(&Cut) -> f64| self.ranks.total(each.iter().map(|(_, cut)| of(cut)).sum());
        let cut = Cut {
            sites: total(|cut| cut.sites),
            is_final: total(|cut| f64::from(!cut.is_final)) == 0.0,
            is_complete: total(|cut| f64::from(!cut.is_complete)) == 0.0,
            is_bound: total(|cut| f64::from(cut.is_bound)) > 0.0,
        };
        self.blocks = each.into_iter().flat_map(|(blocks, _)| blocks).collect();
        self.count_rows();
        Ok(cut)
    }

    fn join_own(&mut self) {
        self.blocks.clear();
        self.count_rows();
    }

    fn count_rows(&mut self) {
        let own: usize = self.terms().iter().map(Set::rows).sum();
        self.rows = self.ranks.total(own as f64) as usize;
    }

    fn replan_own(&mut self, values: &[f64]) -> Result<bool> {
        let changes = self.own.iter_mut().try_fold(0.0, |count, set| {
            Ok(count + f64::from(set.replan(values)? && !set.plan.is_exact()))
        });
        Ok(self.ranks.total(self.ranks.agree(changes)?) > 0.0)
    }

    fn steady_own_jitter(&mut self, values: &[f64]) {
        for set in self
            .terms_mut()
            .iter_mut()
            .filter(|set| set.is_at_risk(values))
        {
            set.raise_jitter(values);
        }
    }
}
