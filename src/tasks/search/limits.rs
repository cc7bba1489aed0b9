//! Linear limits on the variables, and the nearest point that keeps them.

use super::variable::Variable;
use crate::error::{Error, Result, check_count, check_values};
use crate::numeric::simd;
use crate::tasks::saved;

/// How far a sum may be from an equality, and is kept inside any other limit, as a share of its size.
const ROUNDING: f64 = 1e-12;

/// How far that of a told point may be from an equality, as when shares were rounded, as a share of one term's range.
const LENIENCE: f64 = 0.02;

/// The most passes over the limits in one projection, and the steps towards each one's multiplier.
const MOST_PASSES: usize = 500;
const MOST_STEPS: usize = 100;

saved! {
    /// lower ≤ Σ cᵢxᵢ ≤ upper, in the user's units. An infinite end is the greatest number.
    #[derive(Debug, Clone, PartialEq)]
    pub(crate) struct Limit {
        pub(crate) coefficients: Vec<f64>,
        pub(crate) lower: f64,
        pub(crate) upper: f64,
    }
}

impl Limit {
    pub(crate) fn new(
        variables: &[Variable],
        coefficients: &[f64],
        lower: f64,
        upper: f64,
    ) -> Result<Self> {
        let remedy = "give a finite one for each variable";
        check_count(
            "coefficients",
            "values",
            coefficients.len(),
            variables.len(),
            remedy,
        )?;
        check_values("coefficients", coefficients, f64::is_finite, remedy)?;
        if let Some(c) =
            (0..variables.len()).find(|&c| variables[c].is_category() && coefficients[c] != 0.0)
        {
            return Err(Error::argument(
                variables[c].label(c),
                "is a category, which has no size",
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
        Ok(Self {
            coefficients: coefficients.into(),
            lower: lower.clamp(f64::MIN, f64::MAX),
            upper: upper.clamp(f64::MIN, f64::MAX),
        })
    }

    fn sum(&self, point: &[f64]) -> f64 {
        self.coefficients
            .iter()
            .zip(point)
            .map(|(c, x)| c * x)
            .sum()
    }

    /// The error that its sum may have within the `ranges`.
    fn rounding(&self, ranges: &[(f64, f64)]) -> f64 {
        let size =
            |(c, (lower, upper)): (&f64, &(f64, f64))| c.abs() * lower.abs().max(upper.abs());
        ROUNDING * self.coefficients.iter().zip(ranges).map(size).sum::<f64>()
    }

    /// Whether a `point` within the `ranges` keeps it.
    pub(super) fn holds(&self, point: &[f64], ranges: &[(f64, f64)]) -> bool {
        let rounding = self.rounding(ranges);
        let slack = if self.upper - self.lower < 4.0 * rounding {
            rounding
        } else {
            0.0
        };
        (self.lower - slack..=self.upper + slack).contains(&self.sum(point))
    }

    /// The same for a `point` that was told.
    pub(super) fn nearly_holds(&self, point: &[f64], ranges: &[(f64, f64)]) -> bool {
        let terms = self
            .coefficients
            .iter()
            .zip(ranges)
            .map(|(c, (lower, upper))| c.abs() * (upper - lower));
        let lenience = LENIENCE * terms.fold(0.0, f64::max) * f64::from(self.lower == self.upper);
        let slack = lenience + self.rounding(ranges);
        (self.lower - slack..=self.upper + slack).contains(&self.sum(point))
    }

    /// The step along `direction` that takes a `point`, clipped to the `ranges`, within it. The sum rises with the
    /// step, in straight pieces.
    fn step(&self, point: &[f64], direction: &[f64], ranges: &[(f64, f64)]) -> Option<f64> {
        let margin = (0.5 * self.rounding(ranges)).min(0.5 * self.upper - 0.5 * self.lower);
        let start = self.sum(&clipped(point, ranges));
        let goal = start.max(self.lower + margin).min(self.upper - margin);
        let sign = (goal - start).signum();
        let mut step = 0.0;
        for _ in 0..MOST_STEPS + 2 * point.len() {
            let moved = Vec::from_iter(point.iter().zip(direction).map(|(x, d)| x + step * d));
            let lack = sign * (goal - self.sum(&clipped(&moved, ranges)));
            // Every coordinate that has not reached its far end may yet help, so this cannot overshoot.
            let can_help = |&c: &usize| {
                if sign * direction[c] > 0.0 {
                    moved[c] < ranges[c].1
                } else {
                    moved[c] > ranges[c].0
                }
            };
            let helping = (0..point.len())
                .filter(|&c| ranges[c].0 < ranges[c].1)
                .filter(can_help);
            let (inside, outside): (Vec<_>, Vec<_>) =
                helping.partition(|&c| (ranges[c].0..=ranges[c].1).contains(&moved[c]));
            let slope: f64 = inside
                .iter()
                .map(|&c| self.coefficients[c] * direction[c])
                .sum();
            let entry = |&c: &usize| {
                ((moved[c].clamp(ranges[c].0, ranges[c].1) - moved[c]) / direction[c]).abs()
            };
            let next_entry = outside.iter().map(entry).fold(f64::INFINITY, f64::min);
            let reach = (lack / slope).min(next_entry * (1.0 + 1e-12) + 1e-15 * step.abs());
            if lack <= 0.1 * self.rounding(ranges) || !reach.is_finite() {
                return (lack <= self.rounding(ranges)).then_some(step);
            }
            step += sign * reach;
        }
        Some(step)
    }
}

fn clipped(point: &[f64], ranges: &[(f64, f64)]) -> Vec<f64> {
    point
        .iter()
        .zip(ranges)
        .map(|(x, &(lower, upper))| x.clamp(lower, upper))
        .collect()
}

/// The point within the `ranges` and the `limits` that is nearest to a `point`, in shares of the `widths`, if there is
/// one. Each limit in turn takes the multiplier that suits the others' (Hildreth, 1957).
fn projected(
    point: &[f64],
    limits: &[Limit],
    ranges: &[(f64, f64)],
    widths: &[f64],
) -> Option<Vec<f64>> {
    let direction = |limit: &Limit| {
        Vec::from_iter(
            limit
                .coefficients
                .iter()
                .zip(widths)
                .map(|(c, width)| c * width * width),
        )
    };
    let directions = Vec::from_iter(limits.iter().map(direction));
    let mut steps = vec![0.0; limits.len()];
    let mut moved = point.to_vec();
    for _ in 0..MOST_PASSES {
        let within = clipped(&moved, ranges);
        if limits.iter().all(|limit| limit.holds(&within, ranges)) {
            return Some(within);
        }
        for ((limit, direction), step) in limits.iter().zip(&directions).zip(&mut steps) {
            simd::add_scaled(&mut moved, -*step, direction);
            *step = limit.step(&moved, direction, ranges)?;
            simd::add_scaled(&mut moved, *step, direction);
        }
    }
    None
}

/// A point of the `variables` that keeps the `limits` and is near to a `point`, if one is found. Whole numbers are
/// rounded one at a time, and the rest make up for each.
pub(super) fn nearest(point: &[f64], variables: &[Variable], limits: &[Limit]) -> Option<Vec<f64>> {
    let mut ranges = Vec::from_iter(variables.iter().map(Variable::range));
    let widths = Vec::from_iter(ranges.iter().map(|(lower, upper)| upper - lower));
    let mut point = projected(point, limits, &ranges, &widths)?;
    for c in (0..variables.len()).filter(|&c| variables[c].is_whole()) {
        let nearer = point[c].round();
        let further = (nearer + (point[c] - nearer).signum()).clamp(ranges[c].0, ranges[c].1);
        point = [nearer, further].into_iter().find_map(|whole| {
            ranges[c] = (whole + 0.0, whole + 0.0);
            projected(&point, limits, &ranges, &widths)
        })?;
    }
    Some(point)
}
