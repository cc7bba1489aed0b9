//! The kernel of each of a table's columns alone.

use super::super::builders::variance_builder;
use super::super::contract::{Gradient, Kernel};
use super::super::structure::{Level, Structure};
use super::column::Column;
use super::{Field, check};
use crate::data::points::Pairs;
use crate::error::Result;
use crate::parameter::{Param, Parameter, Role};

/// A sum of one function for each column. The function of a [`Field::Number`] is a line and a random walk from 0: k =
/// u·ab + v·(|a| + |b| − |a − b|)/2. A missing number has an effect of its own, with the variance u + v. Each
/// [`Field::Label`] has one too, with the variance v.
///
/// Its parameters are `additive.variance[c]` for v and, in each column of numbers,
/// `additive.slope_variance[c]` for u. Add it to [`Mixed`](super::Mixed), which has their interactions.
///
/// ```
/// use gaussproc::kernel::{Additive, Field, Mixed, Noise};
///
/// let fields = [Field::Number { missing: -9.0 }, Field::Label];
/// let kernel = Additive::new(fields) + Mixed::new(fields) + Noise::new();
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct Additive {
    pub(crate) fields: Vec<Field>,
    pub(crate) variance: Param,
}

impl Additive {
    /// The kernel with automatic values, for columns that hold these `fields`. Its [`Self::variance`] sets
    /// every u and v.
    pub fn new(fields: impl IntoIterator<Item = Field>) -> Self {
        Self {
            fields: fields.into_iter().collect(),
            variance: Param::auto(),
        }
    }

    variance_builder!(variance);

    /// Each column with its field, and the place of its v among the parameters. Any u comes next.
    fn columns(&self) -> impl Iterator<Item = (usize, Field, usize)> {
        self.fields.iter().enumerate().scan(0, |next, (c, &field)| {
            let first = *next;
            *next += if field == Field::Label { 1 } else { 2 };
            Some((c, field, first))
        })
    }
}

#[inline(always)]
fn line(a: f64, b: f64) -> f64 {
    a * b
}

#[inline(always)]
fn walk(a: f64, b: f64) -> f64 {
    0.5 * (a.abs() + b.abs() - (a - b).abs())
}

#[inline(always)]
fn same(a: f64, b: f64) -> f64 {
    if a == b { 1.0 } else { 0.0 }
}

impl Kernel for Additive {
    fn name(&self) -> &str {
        "additive"
    }

    fn parameters(&self, columns: usize) -> Result<Vec<Parameter>> {
        check(&self.fields, columns)?;
        let mut all = Vec::new();
        for (c, &field) in self.fields.iter().enumerate() {
            let named = |name| Parameter::new(name, Role::Variance, self.variance).of_column(c);
            all.push(named("variance"));
            all.extend((field != Field::Label).then(|| named("slope_variance")));
        }
        Ok(all)
    }

    fn covariance(&self, values: &[f64], pairs: Pairs, out: &mut [f64]) {
        out.fill(0.0);
        for (c, field, first) in self.columns() {
            let v = values[first];
            let column = Column::new(&pairs, c);
            let Field::Number { missing } = field else {
                column.add_each(out, move |a, b| v * same(a, b));
                continue;
            };
            let u = values[first + 1];
            let (numbers, gaps) = column.split(missing);
            numbers.add_each(out, move |a, b| v * walk(a, b) + u * line(a, b));
            if let Some(gaps) = gaps {
                gaps.add_each(out, move |a, b| (u + v) * line(a, b));
            }
        }
    }

    fn gradient(&self, _: &[f64], pairs: Pairs, weights: &[f64], gradient: Gradient) {
        let totals = gradient.parameters;
        for (c, field, first) in self.columns() {
            let column = Column::new(&pairs, c);
            let Field::Number { missing } = field else {
                totals[first] += column.weighted_sum(weights, same);
                continue;
            };
            let (numbers, gaps) = column.split(missing);
            let of_gaps = gaps.map_or(0.0, |gaps| gaps.weighted_sum(weights, line));
            totals[first] += numbers.weighted_sum(weights, walk) + of_gaps;
            totals[first + 1] += numbers.weighted_sum(weights, line) + of_gaps;
        }
    }

    fn structure(&self) -> Structure {
        match self.fields.contains(&Field::Label) {
            true => Structure::default(),
            false => Structure::default().level(Level::Pinned),
        }
    }
}
