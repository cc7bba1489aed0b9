//! Values and bounds from the data's own scales, so that a change of units changes nothing.

use std::borrow::Cow;
use std::f64::consts::TAU;
use std::sync::OnceLock;

use ndarray::ArrayView1;

use super::guesses::{self, Guess, Range};
use crate::data::Data;
use crate::data::points::{Extent, Points, Spread};
use crate::error::Result;
use crate::kernel::{Evaluator, Expression, Frame, Leaf};
use crate::model::likelihood::Likelihood;
use crate::model::{LatentTargets, Model};
use crate::numeric::rounded::resolution;
use crate::numeric::{simd, slices};
use crate::parameter::{Param, Parameter, Role};

/// The share of y's variance that automatic noise takes.
const NOISE_SHARE: f64 = 0.1;

/// The lower bound of a variance, relative to one that would explain all of y.
const LEAST_SHARE: f64 = 1e-10;

/// That of noise where inference iterates. With a signal over about 10¹² times as great, as exact readings would
/// otherwise give, rounding errors keep it from settling.
const LEAST_ITERATED_NOISE: f64 = 1e-7;

/// The least length relative to the gap between points, and the greatest relative to their span.
const SHORTEST: f64 = 1e-2;
const LONGEST: f64 = 1e5;

/// The length along a constant column. The data say nothing of its scale, so it has no effect in
/// any units.
const ENDLESS: f64 = 1e140;

const LEAST_SHAPE: f64 = 1e-3;
const GREATEST_SHAPE: f64 = 1e5;
const REALS: Range = Range::new(-1e3, 0.0, 1e3);

pub(crate) struct Automatic<'a> {
    pub(crate) parameters: &'a [Parameter],
    pub(crate) expression: &'a Expression,
    pub(crate) x: &'a Points,
    pub(crate) spread: Spread<'a>,
    /// y less the baseline of its mean.
    pub(crate) residuals: Vec<f64>,
    leaves: Vec<&'a Leaf>,
    /// Whether the mean leaves nothing for a kernel to explain.
    pub(crate) is_explained: bool,
    /// Those of the first latent function, and the readings in the user's units, unless the
    /// residuals are all that there is.
    targets: Option<(LatentTargets, &'a [f64])>,
    /// For each parameter that the points say nothing about.
    guesses: Vec<Option<Guess>>,
    /// [`Self::squares`] of all rows.
    whole: OnceLock<(f64, f64)>,
}

/// The values where there are no data: given ones, and otherwise 1, or 0 for either sign.
pub(crate) fn without_data(parameters: &[Parameter]) -> Vec<f64> {
    let value = |p: &Parameter| within(p, || f64::from(p.is_positive()));
    parameters.iter().map(value).collect()
}

/// The given value, or else the automatic one moved inside the user's bounds.
pub(super) fn within(parameter: &Parameter, automatic: impl FnOnce() -> f64) -> f64 {
    let Param { value, bounds, .. } = parameter.param;
    let (lower, upper) = bounds.unwrap_or((f64::MIN, f64::MAX));
    value.unwrap_or_else(|| automatic().clamp(lower, upper))
}

impl<'a> Automatic<'a> {
    pub(crate) fn new(model: &'a Model, data: &'a Data) -> Result<Self> {
        let (guesses, values) = guesses::guess(model, data);
        let mut latents = model.targets(data, &values)?;
        let mut is_explained = true;
        for targets in &latents {
            is_explained = is_explained && targets.is_explained()?;
        }
        let first = latents.swap_remove(0);
        let mut residuals = first.residuals()?;
        simd::scale(
            &mut residuals,
            first.data.y.share_of_variance().sqrt().recip(),
        );
        Ok(Self {
            is_explained,
            targets: Some((first, &data.y.values)),
            guesses,
            ..Self::with_residuals(&model.parameters, &model.expression, &data.x, residuals)
        })
    }

    /// Lets its data stand for several sets, whose residuals have this `mean_square`, and which put
    /// the parameters at some places at these `values`.
    pub(crate) fn pool(&mut self, mean_square: f64, values: &[(usize, f64)]) {
        let own = simd::dot(&self.residuals, &self.residuals) / self.residuals.len() as f64;
        let factor = (mean_square / own).sqrt();
        if factor.is_normal() && !self.is_explained {
            simd::scale(&mut self.residuals, factor);
        }
        for &(index, value) in values {
            self.guesses[index] = Some(Guess {
                range: Range::only(value),
                unit: 1.0,
            });
        }
    }

    /// For measurements that vary.
    pub(crate) fn with_residuals(
        parameters: &'a [Parameter],
        expression: &'a Expression,
        x: &'a Points,
        residuals: Vec<f64>,
    ) -> Self {
        Self {
            parameters,
            expression,
            x,
            spread: Spread::new(x),
            residuals,
            leaves: expression.whole.leaves(),
            is_explained: false,
            targets: None,
            guesses: vec![None; parameters.len()],
            whole: OnceLock::new(),
        }
    }

    /// The value of every parameter. Variances come last and in order, each judged by its effect
    /// on k(x, x) given all before it.
    pub(crate) fn values(&self) -> Vec<f64> {
        let parameters = self.parameters;
        let provisional = |(i, p): (usize, &Parameter)| match p.role {
            Role::Variance => p.param.value.unwrap_or(0.0),
            _ => within(p, || self.range(i, &[]).typical),
        };
        let mut values: Vec<f64> = parameters.iter().enumerate().map(provisional).collect();
        for (i, parameter) in parameters.iter().enumerate() {
            if parameter.role == Role::Variance {
                values[i] = within(parameter, || match self.amplitudes(i, &values) {
                    (around_mean, _) if self.expression.is_noise(i) => NOISE_SHARE * around_mean,
                    (_, around_zero) => around_zero,
                });
            }
        }
        values
    }

    /// Where the data put a parameter. Only variances look at the
    /// others' `values`.
    pub(crate) fn range(&self, index: usize, values: &[f64]) -> Range {
        let parameter = &self.parameters[index];
        if let Some(guess) = self.guesses[index] {
            return guess.range;
        }
        match parameter.role {
            Role::Variance => {
                let (around_mean, around_zero) = self.amplitudes(index, values);
                let typical = if self.expression.is_noise(index) {
                    around_mean
                } else {
                    around_zero
                };
                let family = (self.targets.as_ref())
                    .map_or(Likelihood::Gaussian.family(), |(targets, _)| targets.family);
                let least = match self.expression.is_noise(index) && !family.is_normal() {
                    true => LEAST_ITERATED_NOISE * around_mean,
                    false => LEAST_SHARE * around_mean,
                };
                // A walk may have to be far livelier than one that only just spans y.
                let room = if self.leaf(index).is_walk() {
                    (self.x.rows() as f64).powi(2)
                } else {
                    1.0
                };
                Range::new(least, typical, family.greatest_share() * around_zero * room)
            }
            Role::Length | Role::Period if self.is_along_constant(index) => Range::only(ENDLESS),
            Role::Length | Role::Period => {
                let Some(extent) = self.extent(index) else {
                    return Range::new(SHORTEST, 1.0, LONGEST);
                };
                // With a length for each of d columns, r² sums d terms.
                let typical = extent.deviation * (self.sharing(index) as f64).sqrt();
                Range::new(SHORTEST * extent.gap, typical, LONGEST * extent.span)
            }
            Role::Shape => Range::new(LEAST_SHAPE, parameter.typical, GREATEST_SHAPE),
            Role::Least => Range::only(self.ends(index).0),
            Role::Greatest => Range::only(self.ends(index).1),
            Role::Location => {
                let (least, greatest) = self.ends(index);
                Range::new(least, simd::mean(self.coordinates(index)), greatest)
            }
            Role::Angle => Range::new(-TAU, 0.0, TAU),
            Role::Real => REALS,
            Role::Centre => Range::only(simd::mean(self.coordinates(index))),
        }
    }

    /// The number of lengths, one for each column that varies, among which the one at `index` is.
    pub(super) fn sharing(&self, index: usize) -> usize {
        match self.parameters[index].column {
            Some(_) => self.spread.varying(&self.leaf(index).columns).len().max(1),
            None => 1,
        }
    }

    pub(super) fn has_guess(&self, index: usize) -> bool {
        self.guesses[index].is_some()
    }

    /// The extent of the columns that a parameter belongs to.
    pub(crate) fn extent(&self, index: usize) -> Option<Extent> {
        let leaf = self.leaf(index);
        if leaf.is_on_sphere() {
            return Spread::new(&Frame::Sphere.embed(self.x.all().showing(&leaf.columns)))
                .extent(&[0, 1, 2]);
        }
        self.spread.extent(self.columns(index))
    }

    /// A change in a parameter's θ that makes a modest difference.
    pub(crate) fn unit(&self, index: usize) -> f64 {
        let parameter = &self.parameters[index];
        match (parameter.role, self.guesses[index]) {
            (Role::Location, _) => self
                .extent(index)
                .map_or(1.0, |extent| (extent.gap * extent.deviation).sqrt()),
            (_, Some(guess)) => guess.unit,
            _ => 1.0,
        }
    }

    /// The least and greatest of a parameter's coordinates.
    fn ends(&self, index: usize) -> (f64, f64) {
        slices::ends(self.coordinates(index))
    }

    /// The columns of `x` that a parameter belongs to.
    pub(crate) fn columns(&self, index: usize) -> &[usize] {
        match &self.parameters[index].column {
            Some(column) => std::slice::from_ref(column),
            None => &self.leaf(index).columns,
        }
    }

    /// The coordinates along the first of those.
    pub(crate) fn coordinates(&self, index: usize) -> &[f64] {
        self.x.column(self.columns(index)[0])
    }

    /// The kernel that a parameter belongs to.
    pub(crate) fn leaf(&self, index: usize) -> &'a Leaf {
        let is_earlier = |leaf: &&Leaf| leaf.parameters.end <= index;
        self.leaves[self.leaves.partition_point(is_earlier)]
    }

    /// Whether a parameter belongs to constant columns, in points that differ in others.
    fn is_along_constant(&self, index: usize) -> bool {
        self.extent(index).is_none()
            && self
                .spread
                .extent(&Vec::from_iter(0..self.x.columns()))
                .is_some()
    }

    /// Whether the data can say nothing about a parameter: it belongs to a constant column, or it
    /// sizes an output whose targets are all the same.
    pub(crate) fn is_idle(&self, index: usize, values: &[f64]) -> bool {
        let parameter = &self.parameters[index];
        match (parameter.role, &self.targets) {
            _ if self.has_guess(index) => false,
            (Role::Length | Role::Period, _) => self.is_along_constant(index),
            (Role::Variance, _) if parameter.column.is_some() => self.is_along_constant(index),
            (Role::Variance, Some((targets, _))) if self.expression.outputs.is_some() => {
                let effects = self.effects(index, values);
                let y = reached(&targets.data.y.values, &effects);
                let residuals = reached(&self.residuals, &effects);
                effects.is_empty() || targets.family.is_explained(&y, &residuals)
            }
            _ => false,
        }
    }

    /// The variance h²/12 of rounding the targets to their common step h, or zero if they have none.
    pub(crate) fn rounding_variance(&self) -> f64 {
        let values = (self.targets.as_ref()).map_or(&self.residuals, |(own, _)| &own.data.y.values);
        slices::common_step(values).powi(2) / 12.0
    }

    /// The number of rows whose values a variance acts on, or all if it acts on their gradients.
    pub(crate) fn rows_reached(&self, index: usize, values: &[f64]) -> usize {
        match self.effects(index, values) {
            effects if effects.is_empty() => self.x.rows(),
            effects => effects.iter().filter(|&&effect| effect > 0.0).count(),
        }
    }

    /// k(x, x) of a variance's term when that variance is 1, or nothing if it reaches no row.
    fn effects(&self, index: usize, values: &[f64]) -> Vec<f64> {
        let leaf = self.leaf(index);
        let term = self.expression.whole.through_leaf(leaf);
        // A factor whose variance is still to come would silence the term, unless it counts as 1.
        for unset in [0.0, 1.0] {
            let mut values = values.to_vec();
            for (i, parameter) in self.parameters.iter().enumerate() {
                if parameter.role == Role::Variance && leaf.parameters.contains(&i) {
                    values[i] = f64::from(i == index);
                } else if parameter.role == Role::Variance && values[i] == 0.0 {
                    values[i] = unset;
                }
            }
            let effects = Evaluator::new(&term, &values).variances(self.x.all());
            if simd::sum(&effects).is_normal() {
                return effects;
            }
        }
        Vec::new()
    }

    /// The values of a variance at which its term alone would explain the residuals, around their
    /// mean and around zero, on the rows that it reaches.
    fn amplitudes(&self, index: usize, values: &[f64]) -> (f64, f64) {
        if let Some(guess) = self.guesses[index] {
            return (guess.range.typical, guess.range.typical);
        }
        if self.parameters[index].column.is_some() && self.is_along_constant(index) {
            return (ENDLESS.powi(-2), ENDLESS.powi(-2));
        }
        let effects = self.effects(index, values);
        let count = effects.iter().filter(|&&effect| effect > 0.0).count();
        let (variance, around_zero) = match count {
            0 => return (1.0, 1.0),
            _ if count == effects.len() => *self.whole.get_or_init(|| self.squares(&effects)),
            _ => self.squares(&effects),
        };
        let effect = simd::sum(&effects) / count as f64;
        match (variance / effect).is_normal() && (around_zero / effect).is_normal() {
            true => (variance / effect, around_zero / effect),
            false => (1.0, 1.0),
        }
    }

    /// The mean square of the residuals around their mean and around zero, where there are
    /// `effects`.
    fn squares(&self, effects: &[f64]) -> (f64, f64) {
        let residuals = reached(&self.residuals, effects);
        let variance = simd::variance(&residuals).max(self.least_variance(&residuals, effects));
        (variance, variance + simd::mean(&residuals).powi(2))
    }

    /// The number of the mean's coefficients that act on the rows with `effects`.
    fn unknowns_among(&self, effects: &[f64]) -> usize {
        let Some((targets, _)) = &self.targets else {
            return 0;
        };
        let basis = targets.trend.basis_beside_zeros(self.x.all());
        let acts = |h: &ArrayView1<f64>| {
            h.iter()
                .zip(effects)
                .any(|(&h, &effect)| h != 0.0 && effect > 0.0)
        };
        basis.columns().into_iter().filter(acts).count()
    }

    /// The variance of f to assume where the `residuals` of the rows with `effects` have less.
    fn least_variance(&self, residuals: &[f64], effects: &[f64]) -> f64 {
        let Some((targets, readings)) = &self.targets else {
            return 0.0;
        };
        let y = reached(&targets.data.y.values, effects);
        let is_measurement = targets.family.density().is_measurement();
        // Equal readings show that f varies by less than their last digit. One alone shows nothing.
        if is_measurement && y.len() > 1 && targets.family.is_explained(&y, residuals) {
            let reading = reached(readings, effects)[0];
            let derivative = targets
                .warp
                .map_or(1.0, |warp| warp.forward(reading).1.exp());
            return (resolution(reading) * derivative).powi(2);
        }
        let least = targets.family.least_variance(&y, residuals);
        // A mean with a coefficient for each row would pass through any readings at all.
        match is_measurement
            && y.len() <= targets.trend.unknowns()
            && y.len() <= self.unknowns_among(effects)
        {
            true => least.max(simd::variance(&y)),
            false => least,
        }
    }
}

/// The `values` of the rows whose `effects` are positive.
fn reached<'v>(values: &'v [f64], effects: &[f64]) -> Cow<'v, [f64]> {
    if effects.iter().all(|&effect| effect > 0.0) {
        return values.into();
    }
    values
        .iter()
        .zip(effects)
        .filter_map(|(&value, &effect)| (effect > 0.0).then_some(value))
        .collect()
}
