//! The values and the points on which a kernel is tried.

use crate::data::points::{Block, Pairs};
use crate::error::{Error, Result};
use crate::kernel::node::Node;
use crate::numeric::slices::largest;
use crate::parameter::{Parameter, Role};

/// The points in a set: several vectors of any width and part of another. It is prime, so that
/// any stride visits every row.
pub(super) const ROWS: usize = 37;

/// Relative differences under this are rounding.
pub(super) const ROUNDING: f64 = 1e-9;

pub(super) struct Setup {
    /// What free parameters are multiplied by. It is not 1, where a gradient by value and one by
    /// logarithm would agree.
    factor: f64,
    /// How many length scales the points cover.
    reach: f64,
}

pub(super) const SETUPS: [Setup; 3] = [
    Setup {
        factor: 0.73,
        reach: 1.0,
    },
    Setup {
        factor: 1.37,
        reach: 4.0,
    },
    Setup {
        factor: 0.91,
        reach: 11.0,
    },
];

/// A number in (0, 1) for each `index`, in no pattern that a kernel could share.
pub(super) fn scattered(index: usize) -> f64 {
    ((index + 1) as f64)
        .powf(1.5)
        .mul_add(std::f64::consts::PI, 0.1)
        .fract()
}

/// A coordinate in (0, 1), in a slot of its own on either `side`, so that no finite difference
/// straddles the kink that some kernels have at equal points.
fn coordinate(side: usize, row: usize, column: usize) -> f64 {
    let stride = 1 + (7 * column + 13 * side + 10) % (ROWS - 1);
    let slot = 2 * ((row * stride + 5 * column) % ROWS) + side;
    (slot as f64 + 0.1 + 0.8 * scattered(slot + 2 * ROWS * column)) / (2 * ROWS) as f64
}

fn trial_value(index: usize, parameter: &Parameter, factor: f64) -> f64 {
    let param = parameter.param;
    let base = match param.value {
        Some(value) if !parameter.is_free() => return value,
        Some(value) if value != 0.0 => value,
        _ => 1.0,
    };
    let (lower, upper) = param.bounds.unwrap_or((f64::MIN, f64::MAX));
    let value = (base * factor * (1.0 + 0.05 * scattered(index))).clamp(lower, upper);
    // On a bound a difference quotient is one-sided, and too rough to be checked.
    let margin = (1e-3 * value.abs()).min(0.25 * upper - 0.25 * lower);
    value.clamp(lower + margin, upper - margin)
}

/// One kernel at one set of values. Points have their columns laid end to end.
pub(super) struct Trial<'a> {
    pub(super) name: &'a str,
    pub(super) node: &'a Node,
    pub(super) parameters: &'a [Parameter],
    pub(super) values: Vec<f64>,
    /// The shortest length that acts on each column.
    pub(super) units: Vec<f64>,
    pub(super) left: Vec<f64>,
    pub(super) right: Vec<f64>,
}

impl<'a> Trial<'a> {
    pub(super) fn new(
        name: &'a str,
        node: &'a Node,
        parameters: &'a [Parameter],
        columns: usize,
        Setup { factor, reach }: Setup,
    ) -> Self {
        let value = |(index, parameter)| trial_value(index, parameter, factor);
        let values: Vec<f64> = parameters.iter().enumerate().map(value).collect();
        let unit = |c: usize| {
            let leaves = node.leaves().into_iter();
            let seeing = leaves.filter(|leaf| leaf.columns.contains(&c));
            (seeing.flat_map(|leaf| leaf.parameters.clone()))
                .filter(|&i| matches!(parameters[i].role, Role::Length | Role::Period))
                .filter(|&i| parameters[i].column.is_none_or(|own| own == c))
                .map(|i| values[i])
                .reduce(f64::min)
        };
        let units: Vec<f64> = (0..columns).map(|c| unit(c).unwrap_or(1.0)).collect();
        let reach = reach / (columns as f64).sqrt();
        let points = |side: usize| {
            let scaled = |k: usize| reach * units[k / ROWS] * coordinate(side, k % ROWS, k / ROWS);
            (0..ROWS * columns).map(scaled).collect()
        };
        Self {
            left: points(0),
            right: points(1),
            name,
            node,
            parameters,
            values,
            units,
        }
    }

    pub(super) fn covariances(&self, values: &[f64], pairs: Pairs) -> Vec<f64> {
        let mut out = vec![0.0; pairs.count()];
        self.node.covariance(values, pairs, &mut out);
        out
    }

    pub(super) fn block<'b>(&self, points: &'b [f64]) -> Block<'b> {
        Block::contiguous(points, ROWS, self.units.len())
    }

    pub(super) fn require(&self, holds: bool, problem: &str, remedy: &str) -> Result<()> {
        match holds {
            true => Ok(()),
            false => Err(Error::argument(self.name, problem, remedy)),
        }
    }
}

pub(super) fn is_finite(values: &[f64]) -> bool {
    values.iter().all(|value| value.is_finite())
}

pub(super) fn agree(a: &[f64], b: &[f64]) -> bool {
    let tolerance = ROUNDING * largest(a);
    a.iter().zip(b).all(|(a, b)| (a - b).abs() <= tolerance)
}
