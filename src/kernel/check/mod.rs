//! The properties that every kernel must have.

mod gradients;

use super::{Expression, Kernel, Leaf, Node, Term};
use crate::data::points::{Block, Pairs};
use crate::error::{Error, Result};
use crate::numeric::linalg::Lower;
use crate::numeric::simd;
use crate::numeric::slices::largest;
use crate::parameter::{Parameter, Role};

/// The points in a set: several vectors of any width and part of another. It is prime, so that
/// any stride visits every row.
const ROWS: usize = 37;

/// For each trial, the factor on free parameters and the reach of the points in length scales. No
/// factor is 1, where a gradient by value and one by logarithm would agree.
const TRIALS: [(f64, f64); 3] = [(0.73, 1.0), (1.37, 4.0), (0.91, 11.0)];

/// Relative differences under this are rounding.
const ROUNDING: f64 = 1e-9;

/// Tests `kernel` on points with this many `columns`, as the built-in kernels are tested.
///
/// Each kernel within it, and then the whole, must:
///
/// - overwrite its output in [`Kernel::covariance`], and add to it in [`Kernel::gradient`];
/// - be finite, with finite gradients, on equal points too;
/// - be symmetric and positive semi-definite;
/// - give the same for a pair of points whether they come zipped or in a grid;
/// - scale with its variances;
/// - have gradients that match finite differences, by each free parameter and, if it declares
///   them, by input.
///
/// The trials are always the same. They use values near the given ones, within their bounds, and
/// points with positive coordinates that reach over a few length scales. Passing them is good
/// evidence, not proof.
///
/// ```
/// use gaussproc::kernel::{Function, check};
///
/// check(Function::new("brownian", |a, b, _| a[0].min(b[0])), 1)?;
///
/// let error = check(Function::new("largest", |a, b, _| a[0].max(b[0])), 1).unwrap_err();
/// assert!(error.to_string().contains("`largest` is not positive semi-definite"));
/// # Ok::<(), gaussproc::Error>(())
/// ```
///
/// # Errors
/// [`Error::InvalidArgument`], which names the first property that fails and the kernel or
/// parameter at fault.
pub fn check(kernel: impl Kernel, columns: usize) -> Result<()> {
    check_term(&Term::new(kernel), columns)
}

fn check_term(term: &Term, columns: usize) -> Result<()> {
    if columns == 0 {
        return Err(Error::argument("columns", "is 0", "give at least one"));
    }
    let (expression, parameters) = Expression::new(term, columns)?;
    parameters.check()?;
    // One at a time first, since the rest of a sum can hide a term that is not a covariance.
    let leaves = expression.whole.leaves().into_iter();
    let alone = leaves.map(|leaf| (leaf.name.as_str(), isolate(&expression.whole, leaf)));
    for (name, node) in alone.chain([(term.name(), expression.whole.clone())]) {
        for settings in TRIALS {
            Trial::new(name, &node, &parameters, columns, settings).run()?;
        }
    }
    Ok(())
}

fn isolate(node: &Node, leaf: &Leaf) -> Node {
    match node {
        Node::Leaf(own) if own.index == leaf.index => node.clone(),
        Node::Leaf(_) => Node::ZERO,
        Node::Sum(nodes) | Node::Product(nodes) => {
            Node::sum(nodes.iter().map(|n| isolate(n, leaf)))
        }
    }
}

/// A number in (0, 1) for each `index`, in no pattern that a kernel could share.
fn scattered(index: usize) -> f64 {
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
    (base * factor * (1.0 + 0.05 * scattered(index))).clamp(lower, upper)
}

/// One kernel at one set of values. Points have their columns laid end to end.
struct Trial<'a> {
    name: &'a str,
    node: &'a Node,
    parameters: &'a [Parameter],
    values: Vec<f64>,
    /// The shortest length that acts on each column.
    units: Vec<f64>,
    left: Vec<f64>,
    right: Vec<f64>,
}

impl<'a> Trial<'a> {
    fn new(
        name: &'a str,
        node: &'a Node,
        parameters: &'a [Parameter],
        columns: usize,
        (factor, reach): (f64, f64),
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

    fn run(&self) -> Result<()> {
        let left = self.block(&self.left);
        let right = self.block(&self.right);
        for other in [left, right] {
            self.check_covariances(left, other)?;
        }
        self.check_definite(left)?;
        self.check_scaling(Pairs::grid(left, right))?;
        self.check_gradients()
    }

    fn check_covariances(&self, left: Block, right: Block) -> Result<()> {
        let over = |fill: f64, pairs: Pairs| {
            let mut out = vec![fill; pairs.count()];
            self.node.covariance(&self.values, pairs, &mut out);
            out
        };
        let grid = Pairs::grid(left, right);
        let zipped = Pairs::zipped(left, right);
        for pairs in [grid, zipped] {
            let out = over(0.0, pairs);
            let remedy = "make it finite for every pair, equal points included";
            self.require(is_finite(&out), "is not finite", remedy)?;
            let problem = "does not overwrite its output in `covariance`";
            let remedy = "set every element of `out`, whatever it held";
            self.require(agree(&out, &over(f64::NAN, pairs)), problem, remedy)?;
        }
        let matrix = over(0.0, grid);
        let diagonal: Vec<f64> = matrix.iter().copied().step_by(ROWS + 1).collect();
        let problem = "differs between zipped pairs and the diagonal of a grid";
        let remedy = "take the pairs from `Pairs::indices`";
        self.require(agree(&diagonal, &over(0.0, zipped)), problem, remedy)?;

        let swapped = over(0.0, Pairs::grid(right, left));
        let transposed: Vec<f64> = grid.indices().map(|(i, j)| swapped[i * ROWS + j]).collect();
        let remedy = "make k(a, b) equal k(b, a)";
        self.require(agree(&matrix, &transposed), "is not symmetric", remedy)
    }

    fn check_definite(&self, x: Block) -> Result<()> {
        let matrix = self.covariances(&self.values, Pairs::grid(x, x));
        let size = largest(&matrix).max(f64::MIN_POSITIVE);
        let lifted =
            |i: usize, j: usize| matrix[j * ROWS + i] / size + ROUNDING * f64::from(i == j);
        let holds = Lower::from_fn(ROWS, lifted).cholesky().is_ok();
        let remedy = "use a valid covariance for this many columns, or bound its parameters";
        self.require(holds, "is not positive semi-definite", remedy)
    }

    fn check_scaling(&self, pairs: Pairs) -> Result<()> {
        let Node::Leaf(leaf) = self.node else {
            return Ok(());
        };
        let mut values = self.values.clone();
        for i in leaf.parameters.clone() {
            if self.parameters[i].role == Role::Variance {
                values[i] *= 3.0;
            }
        }
        let mut expected = self.covariances(&self.values, pairs);
        simd::scale(&mut expected, 3.0);
        let holds = values == self.values || agree(&expected, &self.covariances(&values, pairs));
        let remedy =
            "give `Role::Variance` only to what multiplies the kernel, and do not square it";
        self.require(holds, "does not scale with its variances", remedy)
    }

    fn covariances(&self, values: &[f64], pairs: Pairs) -> Vec<f64> {
        let mut out = vec![0.0; pairs.count()];
        self.node.covariance(values, pairs, &mut out);
        out
    }

    fn block<'b>(&self, points: &'b [f64]) -> Block<'b> {
        Block::contiguous(points, ROWS, self.units.len())
    }

    fn require(&self, holds: bool, problem: &str, remedy: &str) -> Result<()> {
        match holds {
            true => Ok(()),
            false => Err(Error::argument(self.name, problem, remedy)),
        }
    }
}

fn is_finite(values: &[f64]) -> bool {
    values.iter().all(|value| value.is_finite())
}

fn agree(a: &[f64], b: &[f64]) -> bool {
    let tolerance = ROUNDING * largest(a);
    a.iter().zip(b).all(|(a, b)| (a - b).abs() <= tolerance)
}
