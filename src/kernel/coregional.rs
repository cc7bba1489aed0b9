//! Covariances between several outputs.

use ndarray::{Array1, Array2, ArrayView1};

use super::builders::variance_builder;
use super::contract::{Gradient, Kernel};
use super::frequencies::normal;
use super::jet::{Jet, JetInputs};
use super::spectrum::{Factors, Request, Spectrum};
use super::structure::{Level, Reads, Structure};
use crate::data::points::{Block, Pairs, Points};
use crate::error::{Error, Result, check_count};
use crate::parameter::{Param, Parameter, Role};

/// Every tile rebuilds the table between outputs, in time cubic in their number.
pub(crate) const MOST_OUTPUTS: usize = 64;

/// The covariance between outputs, k = √(vᵢ·vⱼ)·Rᵢⱼ, with R a learnt correlation matrix. Multiply
/// it by a kernel of place, and outputs observed at different places inform each other.
///
/// Each row of the data is one reading of one output, and the **last column** of `x` holds that
/// output's number, from 0. Use `on_columns` if it is another. In a model with this kernel, each
/// output has its own mean and its own `Noise` variance, so they may be in different units, and the
/// other kernels do not see that column.
///
/// Its parameters are `coregional.variance[i]` and `coregional.weight[i,j]` for j < i. R = LLᵀ,
/// where row i of L is (weights of i, 1) scaled to length 1; so R₁₀ = w/√(1 + w²).
///
/// ```
/// use gaussproc::GaussianProcess;
/// use gaussproc::kernel::{Coregional, Noise, Rbf};
///
/// // Output 0 is read everywhere. Output 1 is in other units, and stops at t = 5.
/// let (mut x, mut y) = (Vec::new(), Vec::new());
/// for t in (0..25).map(|i| 0.4 * f64::from(i)) {
///     x.push([t, 0.0]);
///     y.push(t.sin());
///     if t < 5.0 {
///         x.push([t + 0.1, 1.0]);
///         y.push(900.0 - 50.0 * (t + 0.1).sin());
///     }
/// }
/// let kernel = Coregional::new(2) * Rbf::new() + Noise::new();
/// let posterior = GaussianProcess::new(kernel).fit(&x, &y)?;
/// let forecast = posterior.predict(&[[8.0, 1.0]])?.mean[0];
/// assert!((forecast - (900.0 - 50.0 * 8.0_f64.sin())).abs() < 5.0);
/// # Ok::<(), gaussproc::Error>(())
/// ```
#[doc(alias("cokriging", "ICM", "LMC", "multi-task"))]
#[derive(Debug, Clone, PartialEq)]
pub struct Coregional {
    pub(crate) outputs: usize,
    pub(crate) variance: Param,
    pub(crate) is_correlated: bool,
}

impl Coregional {
    /// The kernel of this many outputs, at most 64, which start uncorrelated.
    pub fn new(outputs: usize) -> Self {
        Self {
            outputs,
            variance: Param::auto(),
            is_correlated: true,
        }
    }

    /// The same with R = I, for a term that each output has on its own.
    pub fn independent(outputs: usize) -> Self {
        Self {
            is_correlated: false,
            ..Self::new(outputs)
        }
    }

    variance_builder!(variance);

    /// The weights' places in L.
    fn places(&self) -> impl Iterator<Item = (usize, usize)> + use<> {
        let rows = if self.is_correlated { self.outputs } else { 0 };
        (0..rows).flat_map(|i| (0..i).map(move |j| (i, j)))
    }

    /// S = diag(√v)·L, whose rows' products are the covariances.
    fn root(&self, values: &[f64]) -> Array2<f64> {
        let mut root = Array2::eye(self.outputs);
        for (place, &weight) in self.places().zip(&values[self.outputs..]) {
            root[place] = weight;
        }
        for (mut row, variance) in root.rows_mut().into_iter().zip(values) {
            row *= (variance / row.dot(&row)).sqrt();
        }
        root
    }

    /// The output of each point.
    fn numbers(&self, points: Block) -> Vec<usize> {
        let column = points.column(points.columns() - 1);
        column.iter().map(|&x| nearest(x, self.outputs)).collect()
    }
}

/// Outside a model, which checks them, a `number` goes to the nearest of the `outputs`.
fn nearest(number: f64, outputs: usize) -> usize {
    (number.round() as usize).min(outputs - 1)
}

impl Kernel for Coregional {
    fn name(&self) -> &str {
        "coregional"
    }

    fn parameters(&self, _columns: usize) -> Result<Vec<Parameter>> {
        if !(1..=MOST_OUTPUTS).contains(&self.outputs) {
            let problem = format!("is {}", self.outputs);
            let remedy = format!("give from 1 to {MOST_OUTPUTS}");
            return Err(Error::argument("outputs", problem, remedy));
        }
        let variance = |i| Parameter::new(format!("variance[{i}]"), Role::Variance, self.variance);
        let weight = |(i, j)| Parameter::new(format!("weight[{i},{j}]"), Role::Real, Param::auto());
        let variances = (0..self.outputs).map(variance);
        Ok(variances.chain(self.places().map(weight)).collect())
    }

    fn covariance(&self, values: &[f64], pairs: Pairs, out: &mut [f64]) {
        let root = self.root(values);
        let table = Array2::from_shape_fn(root.dim(), |(a, b)| root.row(a).dot(&root.row(b)));
        let left = self.numbers(pairs.left());
        let right = self.numbers(pairs.right());
        let indices = pairs.indices().enumerate();
        indices.for_each(|(k, (i, j))| out[k] = table[(left[i], right[j])]);
    }

    /// With G the weights summed by pair of outputs, the gradient by S is (G + Gᵀ)·S.
    fn gradient(&self, values: &[f64], pairs: Pairs, weights: &[f64], gradient: Gradient) {
        let left = self.numbers(pairs.left());
        let right = self.numbers(pairs.right());
        let mut totals = Array2::<f64>::zeros((self.outputs, self.outputs));
        let indices = pairs.indices().enumerate();
        indices.for_each(|(k, (i, j))| totals[(left[i], right[j])] += weights[k]);
        let root = self.root(values);
        let totals = &totals + &totals.t();
        let by_root =
            Array2::from_shape_fn(root.dim(), |(a, b)| totals.row(a).dot(&root.column(b)));

        let along = |i: usize| by_root.row(i).dot(&root.row(i)) / values[i].max(f64::MIN_POSITIVE);
        let (by_variance, by_weight) = gradient.parameters.split_at_mut(self.outputs);
        for (i, total) in by_variance.iter_mut().enumerate() {
            *total += 0.5 * along(i);
        }
        // A weight turns its row of S and leaves the length, and Sᵢᵢ is the row's scale.
        for (total, (i, j)) in by_weight.iter_mut().zip(self.places()) {
            *total += root[(i, i)] * (by_root[(i, j)] - along(i) * root[(i, j)]);
        }
    }

    fn has_input_gradient(&self) -> bool {
        true
    }

    fn structure(&self) -> Structure {
        Structure::default()
            .reads(Reads::Outputs(self.outputs))
            .level(Level::Included)
    }

    fn spectrum(&self, values: &[f64], _: usize) -> Option<Spectrum> {
        let root = self.root(values);
        Some(Spectrum::real(1.0, move |request| {
            Loadings::draw(&root, request)
        }))
    }

    fn jet<'t>(&self, at: JetInputs<'t>) -> Option<Jet<'t>> {
        Some(at.flat(|values, pairs, out| self.covariance(values, pairs, out)))
    }
}

/// φ = S·z for a standard normal z, as a list of draws for each output.
#[derive(Debug)]
struct Loadings(Vec<Vec<f64>>);

impl Loadings {
    fn draw(root: &Array2<f64>, request: Request) -> Self {
        let mut outputs = vec![Vec::new(); root.nrows()];
        for _ in 0..request.count {
            let z = Array1::from_shape_simple_fn(root.ncols(), || normal(request.rng));
            for (draws, row) in outputs.iter_mut().zip(root.rows()) {
                draws.push(row.dot(&z));
            }
        }
        Self(outputs)
    }
}

impl Factors for Loadings {
    fn values(&self, point: &[f64], out: &mut [f64]) {
        out.copy_from_slice(&self.0[nearest(point[point.len() - 1], self.0.len())]);
    }
}

/// Where `x` says which of several outputs a row is of.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Outputs {
    pub(crate) column: usize,
    pub(crate) count: usize,
}

impl Outputs {
    /// The rows of `x` that are of one `output`.
    pub(crate) fn rows_of(self, output: usize, x: &Points) -> Vec<usize> {
        (0..x.rows())
            .filter(|&row| x.column(self.column)[row] == output as f64)
            .collect()
    }

    /// Fails unless every one of `numbers` is an output's.
    pub(crate) fn check(self, numbers: ArrayView1<f64>) -> Result<()> {
        let is_valid = |x: f64| x.fract() == 0.0 && (0.0..self.count as f64).contains(&x);
        match numbers.iter().position(|&x| !is_valid(x)) {
            None => Ok(()),
            Some(row) => Err(Error::InvalidValue {
                argument: "x",
                row,
                value: numbers[row],
                remedy: format!(
                    "give column {} the number of the row's output, from 0 to {}",
                    self.column,
                    self.count - 1
                ),
            }),
        }
    }

    /// Fails unless two kernels describe the same outputs.
    pub(super) fn agree(self, other: Self) -> Result<Self> {
        let remedy = "give every `Coregional` the same outputs and the same column";
        check_count("coregional", "outputs", other.count, self.count, remedy)?;
        match self == other {
            true => Ok(self),
            false => Err(Error::argument("coregional", "is on two columns", remedy)),
        }
    }
}
