//! A kernel's gradients against finite differences.

use super::{ROWS, Trial, agree, is_finite, scattered};
use crate::data::points::{Block, Pairs};
use crate::error::{Error, Result};
use crate::kernel::Gradient;
use crate::numeric::simd;
use crate::numeric::slices::largest;

/// The step of central differences, relative to what is moved.
const STEP: f64 = 1e-6;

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
            for i in self.node.leaves().iter().flat_map(|l| l.parameters.clone()) {
                let parameter = &self.parameters[i];
                let value = self.values[i];
                if !parameter.is_free() {
                    continue;
                }
                let unit = value.abs().max(f64::from(!parameter.is_positive()));
                let moved = |step: f64| {
                    let mut values = self.values.clone();
                    values[i] += step;
                    self.covariances(&values, pairs)
                };
                let name = &parameter.name;
                compare(name, "a gradient", found[i], unit, &moved, |_| true)?;
            }
        }
        Ok(())
    }

    fn check_input_gradient(&self, layout: Layout) -> Result<()> {
        let right = self.block(&self.right);
        let (_, found) = self.gradient(layout.pairs(self.block(&self.left), right), true)?;
        for (c, &unit) in self.units.iter().enumerate() {
            let what = format!("a gradient by input, in column {c},");
            // A pair depends on one left-hand point, so they can all move at once.
            let sides = [1.0, -1.0].map(|sign| {
                let mut left = self.left.clone();
                let column = &mut left[c * ROWS..][..ROWS];
                column.iter_mut().for_each(|x| *x += sign * STEP * unit);
                self.covariances(&self.values, layout.pairs(self.block(&left), right))
            });
            let moved = |step: f64| sides[usize::from(step < 0.0)].clone();
            for row in 0..ROWS {
                let found = found[c * ROWS + row];
                compare(self.name, &what, found, unit, &moved, |k| k % ROWS == row)?;
            }
        }
        Ok(())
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

fn weight(pair: usize) -> f64 {
    2.0 * scattered(pair + 7) - 0.8
}

/// Fails unless `found` is the slope of Σ w·k over the `chosen` pairs, where `moved(step)` gives
/// every k after a step in a quantity of size `unit`.
fn compare(
    name: &str,
    what: &str,
    found: f64,
    unit: f64,
    moved: &dyn Fn(f64) -> Vec<f64>,
    chosen: impl Fn(usize) -> bool,
) -> Result<()> {
    let step = STEP * unit;
    let above = moved(step);
    let below = moved(-step);
    let rounding = 1e3 * f64::EPSILON * largest(&above) / step;
    let mut expected = 0.0;
    let mut tolerance = 0.0;
    for k in (0..above.len()).filter(|&k| chosen(k)) {
        let slope = (above[k] - below[k]) / (2.0 * step);
        expected += weight(k) * slope;
        tolerance += weight(k).abs() * (1e-5 * slope.abs() + rounding);
    }
    if (found - expected).abs() <= tolerance {
        return Ok(());
    }
    let problem = format!("has {what} of {found:e} where finite differences give {expected:e}");
    let remedy = "check the derivative of Σ w·k, which is by the value and not its logarithm";
    Err(Error::argument(name, problem, remedy))
}
