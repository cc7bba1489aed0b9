//! A kernel's gradients against finite differences.

use ndarray::Array1;

use super::trial::{ROWS, Trial, agree, is_finite, scattered};
use crate::data::points::{Block, Pairs};
use crate::error::{Error, Result};
use crate::kernel::contract::Gradient;
use crate::kernel::differences::unit;
use crate::numeric::difference::Difference;
use crate::numeric::simd;
use crate::numeric::slices::largest;

/// The share of a length over which a kernel is taken to change. The step is then short enough to
/// straddle hardly any kink, as at the edge of a kernel's support.
const SHARE: f64 = 0.165;

/// The derivative of some numbers, one for each pair, by a difference quotient.
pub(super) struct Quotients {
    pub(super) each: Array1<f64>,
    /// The error that rounding may leave in one.
    rounding: f64,
}

impl Quotients {
    /// By a quantity of size `unit`, where `moved(step)` gives every number after a step in it.
    pub(super) fn new(unit: f64, moved: impl Fn(f64) -> Vec<f64>) -> Self {
        let ends = Difference::central(0.0, SHARE * unit);
        let mut size: f64 = 0.0;
        let each = ends.quotient(|step| {
            let numbers = moved(step);
            size = size.max(largest(&numbers));
            Array1::from(numbers)
        });
        let rounding = 2e3 * f64::EPSILON * size / ends.run();
        Self { each, rounding }
    }

    /// Fails unless `found` is the derivative of Σ w·k over the `chosen` pairs.
    fn compare(
        &self,
        name: &str,
        what: &str,
        found: f64,
        chosen: impl Fn(usize) -> bool,
    ) -> Result<()> {
        let mut expected = 0.0;
        let mut tolerance = 0.0;
        for (k, derivative) in self.each.iter().enumerate().filter(|&(k, _)| chosen(k)) {
            expected += weight(k) * derivative;
            tolerance += weight(k).abs() * (1e-5 * derivative.abs() + self.rounding);
        }
        if (found - expected).abs() <= tolerance {
            return Ok(());
        }
        let problem = format!("has {what} of {found:e} where finite differences give {expected:e}");
        let remedy = "check the derivative of Σ w·k, which is by the value and not its logarithm";
        Err(Error::argument(name, problem, remedy))
    }
}

impl Trial<'_> {
    pub(super) fn check_gradients(&self) -> Result<()> {
        let left = self.block(&self.left);
        let right = self.block(&self.right);
        for layout in [Layout::Grid, Layout::Zipped] {
            for other in [right, left] {
                self.check_parameter_gradient(layout.pairs(left, other))?;
            }
            if self.has_input_gradient() {
                self.check_input_gradient(layout)?;
            }
        }
        Ok(())
    }

    fn check_parameter_gradient(&self, pairs: Pairs) -> Result<()> {
        for with_inputs in [false, self.has_input_gradient()] {
            let (found, _) = self.gradient(pairs, with_inputs)?;
            self.compare_gradient(&found, "a gradient", pairs)?;
        }
        Ok(())
    }

    /// Fails unless `found` is the gradient of Σ w·k by each free parameter.
    pub(super) fn compare_gradient(&self, found: &[f64], what: &str, pairs: Pairs) -> Result<()> {
        let leaves = self.node.leaves();
        let own = leaves.iter().flat_map(|leaf| leaf.parameters.clone());
        for i in own.filter(|&i| self.parameters[i].is_free()) {
            let parameter = &self.parameters[i];
            let quotients = Quotients::new(unit(parameter, self.values[i]), |step| {
                let mut values = self.values.clone();
                values[i] += step;
                self.covariances(&values, pairs)
            });
            quotients.compare(&parameter.name, what, found[i], |_| true)?;
        }
        Ok(())
    }

    fn check_input_gradient(&self, layout: Layout) -> Result<()> {
        let right = self.block(&self.right);
        let (_, found) = self.gradient(layout.pairs(self.block(&self.left), right), true)?;
        for c in 0..self.units.len() {
            let what = format!("a gradient by input, in column {c},");
            let quotients = self.by_left(c, |left| {
                self.covariances(&self.values, layout.pairs(left, right))
            });
            for row in 0..ROWS {
                quotients.compare(self.name, &what, found[c * ROWS + row], |k| k % ROWS == row)?;
            }
        }
        Ok(())
    }

    /// The derivatives of what `of` gives for the left-hand points, along one `column`. A pair
    /// depends on one of them, so they can all move at once.
    pub(super) fn by_left(&self, column: usize, of: impl Fn(Block) -> Vec<f64>) -> Quotients {
        Quotients::new(self.units[column], |step| {
            let mut left = self.left.clone();
            left[column * ROWS..][..ROWS]
                .iter_mut()
                .for_each(|x| *x += step);
            of(self.block(&left))
        })
    }

    /// The gradient of Σ w·k by parameter and by input, once it is known to be finite and added.
    fn gradient(&self, pairs: Pairs, with_inputs: bool) -> Result<(Vec<f64>, Vec<f64>)> {
        let weights: Vec<f64> = (0..pairs.count()).map(weight).collect();
        let add = |(mut parameters, mut inputs): (Vec<f64>, Vec<f64>)| {
            let mut gradient = Gradient::new(&mut parameters);
            if with_inputs {
                gradient = gradient.with_inputs(&mut inputs, ROWS);
            }
            self.node.gradient(&self.values, pairs, &weights, gradient);
            (parameters, inputs)
        };
        let once = add((vec![0.0; self.values.len()], vec![0.0; self.left.len()]));
        let twice = add(once.clone());
        for (once, mut twice) in [(&once.0, twice.0), (&once.1, twice.1)] {
            let remedy = "make it finite for every pair, equal points included";
            self.require(is_finite(once), "has a gradient that is not finite", remedy)?;
            simd::scale(&mut twice, 0.5);
            let problem = "does not add to the totals in `gradient`";
            self.require(agree(once, &twice), problem, "use `+=`, not `=`")?;
        }
        Ok(once)
    }

    fn has_input_gradient(&self) -> bool {
        let leaves = self.node.leaves();
        leaves.iter().all(|leaf| leaf.kernel.has_input_gradient())
    }
}

#[derive(Clone, Copy)]
enum Layout {
    Grid,
    Zipped,
}

impl Layout {
    fn pairs<'b>(self, left: Block<'b>, right: Block<'b>) -> Pairs<'b> {
        match self {
            Self::Grid => Pairs::grid(left, right),
            Self::Zipped => Pairs::zipped(left, right),
        }
    }
}

pub(super) fn weight(pair: usize) -> f64 {
    2.0 * scattered(pair + 7) - 0.8
}
