//! Linear limits on the variables, and points that keep them.

use ndarray::{Array2, Axis};
use rand::rngs::StdRng;

use super::polytope::{Polytope, Range, Walk};
use super::variable::Variable;
use crate::error::{Error, Result, check_count, check_values};
use crate::numeric::{job, simd, slices};
use crate::tasks::saved;

const MOST_LIMITS: usize = 64;

/// How far the sum of a told point may be from an equality, as when shares were rounded, and past any other limit, as
/// when they were kept as `f32`. Both are shares of the size of one term.
const OFF_EQUALITY: f64 = 0.02;
const PAST_LIMIT: f64 = 1e-6;

/// The whole values that are tried for a first point, and for each later one, beyond one for each variable.
const FIRST_TRIES: usize = 50_000;
const LATER_TRIES: usize = 50;

saved! {
    /// lower ≤ Σ cᵢxᵢ ≤ upper, in the user's units. An infinite end is the greatest number.
    #[derive(Debug, Clone, PartialEq)]
    pub(crate) struct Limit {
        coefficients: Vec<f64>,
        lower: f64,
        upper: f64,
    }
}

impl Limit {
    pub(crate) fn new(coefficients: &[f64], lower: f64, upper: f64) -> Self {
        Self {
            coefficients: coefficients.into(),
            lower: lower.clamp(f64::MIN, f64::MAX),
            upper: upper.clamp(f64::MIN, f64::MAX),
        }
    }

    fn check(&self, variables: &[Variable]) -> Result<()> {
        let Self {
            coefficients,
            lower,
            upper,
        } = self;
        let remedy = "give a finite one for each variable";
        check_count(
            "coefficients",
            "values",
            coefficients.len(),
            variables.len(),
            remedy,
        )?;
        check_values("coefficients", coefficients, f64::is_finite, remedy)?;
        let is_sized_label = |&c: &usize| variables[c].is_category() && coefficients[c] != 0.0;
        if let Some(c) = (0..variables.len()).find(is_sized_label) {
            let problem = "is a category, which has no size";
            return Err(Error::argument(
                variables[c].label(c),
                problem,
                "give it a coefficient of 0",
            ));
        }
        if lower > upper || lower.is_nan() || upper.is_nan() {
            let problem = format!("is {lower:?}, and `upper` is {upper:?}");
            return Err(Error::argument(
                "lower",
                problem,
                "give two numbers, the lower first",
            ));
        }
        Ok(())
    }

    fn nearly_holds(&self, point: &[f64], variables: &[Variable]) -> bool {
        let slack = |((c, x), variable): ((&f64, &f64), &Variable)| {
            let (lower, upper) = variable.range();
            let is_rounded = self.lower == self.upper && !variable.is_whole();
            c.abs()
                * (PAST_LIMIT * x.abs() + OFF_EQUALITY * (upper - lower) * f64::from(is_rounded))
        };
        let terms = self.coefficients.iter().zip(point).zip(variables);
        let slack = terms.map(slack).fold(0.0, f64::max);
        (self.lower - slack..=self.upper + slack).contains(&simd::dot(&self.coefficients, point))
    }
}

/// One or more limits on some variables, with room left.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Limits {
    pub(crate) list: Vec<Limit>,
    polytope: Polytope,
    walk: Walk,
    /// A point that keeps them, in whole numbers where it must be.
    witness: Vec<f64>,
}

impl Limits {
    /// It narrows the `variables` to what the `list` leaves of them, since a model takes its lengths from their ranges.
    pub(crate) fn new(list: Vec<Limit>, variables: &mut [Variable]) -> Result<Self> {
        if list.len() > MOST_LIMITS {
            let remedy = format!("give at most {MOST_LIMITS}");
            return Err(Error::unsupported(
                "there are too many linear limits",
                remedy,
            ));
        }
        list.iter().try_for_each(|limit| limit.check(variables))?;
        let no_room = || {
            let remedy = "widen the limits, or the ranges of the variables";
            Error::unsupported(
                "no point was found that keeps all the linear limits",
                remedy,
            )
        };
        let shape = (list.len(), variables.len());
        let coefficients = Array2::from_shape_fn(shape, |(k, c)| list[k].coefficients[c]);
        let ends = Vec::from_iter(list.iter().map(|limit| (limit.lower, limit.upper)));
        let polytope = Polytope::new(&ranges(variables), &coefficients, &ends);
        let extremes = polytope.extremes();
        let middle = extremes.mean_axis(Axis(0)).ok_or_else(no_room)?.to_vec();
        let mut has_narrowed = false;
        if extremes.nrows() == 2 * (shape.0 + shape.1) {
            for (variable, values) in variables.iter_mut().zip(extremes.columns()) {
                has_narrowed |= variable.narrow(slices::ends(&values.to_vec()));
            }
        }
        if has_narrowed {
            return Self::new(list, variables);
        }
        Ok(Self {
            witness: nearest(&polytope, &middle, variables, FIRST_TRIES).ok_or_else(no_room)?,
            walk: polytope.walk(&middle).ok_or_else(no_room)?,
            polytope,
            list,
        })
    }

    pub(super) fn hold(&self, point: &[f64]) -> bool {
        self.polytope.holds(point)
    }

    /// The same for a `point` that was told.
    pub(super) fn nearly_hold(&self, point: &[f64], variables: &[Variable]) -> bool {
        self.list
            .iter()
            .all(|limit| limit.nearly_holds(point, variables))
    }

    /// A point that keeps them and is near to any `point`, if one is found.
    pub(super) fn nearest(&self, point: &[f64], variables: &[Variable]) -> Option<Vec<f64>> {
        nearest(&self.polytope, point, variables, LATER_TRIES)
    }

    /// A `point` with random values that keep them, in place of those of the variables that they involve.
    pub(super) fn redrawn(
        &self,
        point: &[f64],
        variables: &[Variable],
        rng: &mut StdRng,
    ) -> Vec<f64> {
        let drawn = self.walk.draw(rng).to_vec();
        let is_involved = |c: usize| self.polytope.weight(c) > 0.0;
        let with = |values: &[f64]| {
            Vec::from_iter(
                (0..point.len()).map(|c| if is_involved(c) { values[c] } else { point[c] }),
            )
        };
        let found = self.nearest(&with(&drawn), variables);
        found.unwrap_or_else(|| with(&self.witness))
    }
}

fn ranges(variables: &[Variable]) -> Vec<Range> {
    variables.iter().map(Variable::range).collect()
}

fn nearest(
    polytope: &Polytope,
    point: &[f64],
    variables: &[Variable],
    tries: usize,
) -> Option<Vec<f64>> {
    let mut search = WholeSearch {
        polytope,
        variables,
        tries: tries + variables.len(),
    };
    let ranges = ranges(variables);
    let is_apart = |c: usize| variables[c].is_whole() && polytope.weight(c) == 0.0;
    let point = Vec::from_iter((0..point.len()).map(|c| {
        if is_apart(c) {
            point[c].round()
        } else {
            point[c]
        }
    }));
    search.complete(polytope.nearest(&point, &ranges)?, ranges)
}

/// A search in depth for whole numbers. It fixes one at a time, the weightiest first, so that the finer ones can make up
/// for it.
struct WholeSearch<'a> {
    polytope: &'a Polytope,
    variables: &'a [Variable],
    tries: usize,
}

impl WholeSearch<'_> {
    /// A point near one of the polytope that is whole where it must be, within some `ranges`.
    fn complete(&mut self, point: Vec<f64>, mut ranges: Vec<Range>) -> Option<Vec<f64>> {
        let is_broken = |&c: &usize| self.variables[c].is_whole() && point[c].fract() != 0.0;
        let weight =
            |&a: &usize, &b: &usize| self.polytope.weight(a).total_cmp(&self.polytope.weight(b));
        let Some(c) = (0..point.len()).filter(is_broken).max_by(weight) else {
            return Some(point);
        };
        let (lower, upper) = ranges[c];
        // The next values below and above. One that leaves no room has none beyond it.
        let mut next = vec![point[c].floor(), point[c].ceil()];
        while !next.is_empty() {
            job::checkpoint();
            self.tries = self.tries.checked_sub(1)?;
            let whole =
                next.swap_remove(slices::order(next.iter().map(|x| (x - point[c]).abs()))[0]);
            ranges[c] = (whole, whole);
            let Some(moved) = self.polytope.nearest(&point, &ranges) else {
                continue;
            };
            if let Some(found) = self.complete(moved, ranges.clone()) {
                return Some(found);
            }
            let beyond = whole + (whole - point[c]).signum();
            next.extend(Some(beyond).filter(|x| (lower..=upper).contains(x)));
        }
        None
    }
}
