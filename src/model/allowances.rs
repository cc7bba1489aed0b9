//! What a fit concludes besides its estimates. A posterior lists it after them, so that
//! conditioning at its parameters predicts as it does.

use super::Model;
use super::settings::{COPIES_MERGED, LEVEL_ESTIMATED, Settings, WIDENING};
use crate::error::{Error, Result};
use crate::kernel::{Leaf, Node};
use crate::parameter::{Domain, Param, Parameter, Role};

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Allowances {
    /// The factor on the variances that allows for their having been learnt.
    pub(crate) widening: f64,
    /// Whether rows that are equal in every way count once.
    pub(crate) copies_merged: bool,
    /// Whether `Mean::Average` acts as `Mean::Constant`, because the rows are one set of several.
    pub(crate) level_estimated: bool,
}

impl Allowances {
    pub(crate) const NONE: Self = Self {
        widening: 1.0,
        copies_merged: false,
        level_estimated: false,
    };

    /// Those that the user gave by name.
    pub(crate) fn given(settings: &Settings) -> Result<Self> {
        Self::NONE.replaced(|name| settings.said_about(name, Param::auto()).value)
    }

    /// These, but for any that the user fixed.
    pub(crate) fn unless_fixed(self, settings: &Settings) -> Result<Self> {
        self.replaced(|name| {
            let param = settings.said_about(name, Param::auto());
            param.value.filter(|_| param.fixed)
        })
    }

    /// These, with whatever values `value_of` has for their names.
    pub(crate) fn replaced(mut self, value_of: impl Fn(&str) -> Option<f64>) -> Result<Self> {
        if let Some(widening) = value_of(WIDENING) {
            Param::new(widening).check(WIDENING, Domain::Positive)?;
            self.widening = widening;
        }
        let flag = |name: &str, own: bool| match value_of(name) {
            None => Ok(own),
            Some(flag @ (0.0 | 1.0)) => Ok(flag == 1.0),
            Some(other) => Err(Error::argument(
                name,
                format!("is {other:?}"),
                "give 1 for yes, or 0 for no",
            )),
        };
        self.copies_merged = flag(COPIES_MERGED, self.copies_merged)?;
        self.level_estimated = flag(LEVEL_ESTIMATED, self.level_estimated)?;
        Ok(self)
    }

    pub(crate) fn named(self) -> [(&'static str, f64); 3] {
        [
            (WIDENING, self.widening),
            (COPIES_MERGED, f64::from(self.copies_merged)),
            (LEVEL_ESTIMATED, f64::from(self.level_estimated)),
        ]
    }

    /// The names and values of those that have an effect.
    pub(crate) fn listed(self) -> impl Iterator<Item = (String, f64)> {
        let all = self.named().into_iter().zip(Self::NONE.named());
        all.filter(|(own, none)| own != none)
            .map(|((name, value), _)| (name.into(), value))
    }
}

impl Model {
    /// `values` with each learnt term of the kernel `factor` times as large, as far as the user's
    /// bounds and priors allow. If no term is learnt, the factor was given by hand and is for all.
    pub(crate) fn widened(&self, values: &[f64], factor: f64) -> Vec<f64> {
        let mut values = values.to_vec();
        if factor == 1.0 {
            return values;
        }
        let mut amplitudes = self.amplitudes(Parameter::is_free);
        if amplitudes.is_empty() {
            amplitudes = self.amplitudes(|_| true);
        }
        for index in amplitudes {
            let Param { bounds, prior, .. } = self.parameters[index].param;
            // A variance is in no more doubt after learning than its prior left it in.
            let doubt = prior.map_or(f64::INFINITY, |prior| prior.of_theta(true).bulk().1);
            let greatest = bounds.map_or(f64::MAX, |(_, upper)| upper.max(values[index]));
            values[index] = greatest.min(values[index] * factor.min(doubt.exp()));
        }
        values
    }

    /// For each outermost term that has such, `chosen` variances that scale it when they move together.
    pub(crate) fn amplitudes(&self, chosen: fn(&Parameter) -> bool) -> Vec<usize> {
        self.amplitudes_among(&self.expression.whole, chosen)
    }

    /// The terms of an inner sum count as outermost, so that naming them together changes nothing.
    fn amplitudes_among(&self, node: &Node, chosen: fn(&Parameter) -> bool) -> Vec<usize> {
        match node {
            Node::Sum(terms) => (terms.iter())
                .flat_map(|term| self.amplitudes_among(term, chosen))
                .collect(),
            term => self.amplitudes_of(term, chosen).unwrap_or_default(),
        }
    }

    /// The places of `chosen` variances that scale `node` when they move together, if it has such.
    pub(crate) fn amplitudes_of(
        &self,
        node: &Node,
        chosen: fn(&Parameter) -> bool,
    ) -> Option<Vec<usize>> {
        let of_part = |part| self.amplitudes_of(part, chosen);
        match node {
            Node::Leaf(leaf) => Some(self.variances_of(leaf)).filter(|variances| {
                !variances.is_empty() && variances.iter().all(|&i| chosen(&self.parameters[i]))
            }),
            Node::Sum(terms) => {
                let each: Option<Vec<_>> = terms.iter().map(of_part).collect();
                each.map(|each| each.concat())
            }
            Node::Product(factors) => factors.iter().find_map(of_part),
        }
    }

    fn variances_of(&self, leaf: &Leaf) -> Vec<usize> {
        let is_variance = |&index: &usize| self.parameters[index].role == Role::Variance;
        leaf.parameters.clone().filter(is_variance).collect()
    }
}
