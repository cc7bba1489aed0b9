//! Straight lines and planes.

use super::builders::PerColumn;
use super::compose::operators;
use super::description::{Dynamics, Field, Level, Recipe, Spectrum, StateSpaceForm};
use super::jet::{At, Jet};
use super::{Gradient, Kernel};
use crate::data::points::{Block, Pairs};
use crate::error::Result;
use crate::numeric::simd;
use crate::parameter::Param;
use crate::parameter::{Parameter, Role};

/// The linear kernel, k = v·(x − c)·(x′ − c). Its functions are planes through zero at c.
///
/// Its parameters are `linear.variance` and `linear.centre[column]`. The centre c is the mean of
/// the training inputs unless it is given, and is never learnt; with no data it is zero.
#[derive(Debug, Clone)]
pub struct Linear {
    pub(crate) variances: PerColumn,
    centres: PerColumn,
}

impl Linear {
    /// The kernel with an automatic variance and centre.
    pub fn new() -> Self {
        Self {
            variances: PerColumn::default(),
            centres: PerColumn::Repeated(Param::auto()),
        }
    }

    /// Sets the variance v of the slope, as a number or a [`Param`].
    #[must_use]
    pub fn variance(mut self, variance: impl Into<Param>) -> Self {
        self.variances.set(variance.into());
        self
    }

    /// Gives each column's slope a variance of its own. Columns in different units need this.
    #[must_use]
    pub fn ard(mut self) -> Self {
        self.variances.repeat();
        self
    }

    /// Sets the centre to the same value in every column.
    #[must_use]
    pub fn centre(mut self, centre: f64) -> Self {
        self.centres.set(Param::fixed(centre));
        self
    }

    /// Sets the centre, with one value for each column.
    #[must_use]
    pub fn centres(mut self, values: impl IntoIterator<Item = f64>) -> Self {
        self.centres = PerColumn::Listed(values.into_iter().map(Param::fixed).collect());
        self
    }

    /// The index of a column's variance, and its centre.
    fn column(&self, values: &[f64], pairs: Pairs, column: usize) -> (usize, f64) {
        let centres = &values[self.variances.count(pairs.columns())..];
        (self.variances.index(column), centres[column])
    }
}

impl Default for Linear {
    fn default() -> Self {
        Self::new()
    }
}

fn centred(points: Block, column: usize, centre: f64) -> Vec<f64> {
    points.column(column).iter().map(|x| x - centre).collect()
}

impl Kernel for Linear {
    fn name(&self) -> &str {
        "linear"
    }

    fn parameters(&self, columns: usize) -> Result<Vec<Parameter>> {
        let variances = (self.variances).parameters("variance", Role::Variance, columns)?;
        let centres = self.centres.parameters("centre", Role::Centre, columns)?;
        Ok([variances, centres].concat())
    }

    fn covariance(&self, values: &[f64], pairs: Pairs, out: &mut [f64]) {
        let mut right = vec![0.0; out.len()];
        out.fill(0.0);
        for c in 0..pairs.columns() {
            let (index, centre) = self.column(values, pairs, c);
            let left = centred(pairs.left(), c, centre);
            pairs.spread_right(&centred(pairs.right(), c, centre), &mut right);
            let rows = left.len().max(1);
            for (out, right) in out.chunks_exact_mut(rows).zip(right.chunks_exact(rows)) {
                simd::add_by_left(out, values[index], &left, right);
            }
        }
    }

    fn gradient(&self, values: &[f64], pairs: Pairs, weights: &[f64], mut gradient: Gradient) {
        let mut right = vec![0.0; weights.len()];
        for c in 0..pairs.columns() {
            let (index, centre) = self.column(values, pairs, c);
            pairs.spread_right(&centred(pairs.right(), c, centre), &mut right);
            let mut pulls = vec![0.0; pairs.left().rows()];
            simd::add_by_left(&mut pulls, 1.0, weights, &right);
            gradient.parameters[index] += simd::dot(&pulls, &centred(pairs.left(), c, centre));
            if let Some(totals) = gradient.input(c) {
                simd::add_scaled(totals, values[index], &pulls);
            }
        }
    }

    fn has_input_gradient(&self) -> bool {
        true
    }

    fn state_space(&self, _: &[f64], _: &[bool]) -> Vec<StateSpaceForm> {
        StateSpaceForm::only(Dynamics::Line { centre: 1 })
    }

    fn jet<'t>(&self, at: At<'t>) -> Option<Jet<'t>> {
        let centres = &at.values[self.variances.count(at.columns())..];
        let term = |c| {
            let [left, right] = at.coordinates(c).map(|x| x - centres[c]);
            left * right * at.value(self.variances.index(c))
        };
        Some((0..at.columns()).map(term).sum())
    }

    fn spectrum(&self, values: &[f64], columns: usize) -> Option<Spectrum> {
        let (variances, centres) = values.split_at(self.variances.count(columns));
        Some(Spectrum::Plane {
            variances: self.variances.each(variances, columns).collect(),
            centres: centres.to_vec(),
        })
    }

    fn level(&self) -> Level {
        Level::Pinned
    }

    fn recipe(&self) -> Option<Recipe> {
        let recipe = Recipe::new("linear")
            .with("variance", Field::PerColumn(self.variances.clone()))
            .with("centre", Field::Centres(self.centres.clone()));
        Some(recipe)
    }
}

operators!(Linear);
