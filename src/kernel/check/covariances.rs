//! What makes a function a covariance.

use super::trial::{ROUNDING, ROWS, Trial, agree, is_finite};
use crate::data::points::{Block, Pairs};
use crate::error::Result;
use crate::kernel::node::Node;
use crate::numeric::linalg::Lower;
use crate::numeric::simd;
use crate::numeric::slices::largest;
use crate::parameter::Role;

impl Trial<'_> {
    pub(super) fn check_covariances(&self) -> Result<()> {
        let left = self.block(&self.left);
        let right = self.block(&self.right);
        for other in [left, right] {
            self.check_pairs(left, other)?;
        }
        self.check_definite(left)?;
        self.check_scaling(Pairs::grid(left, right))
    }

    fn check_pairs(&self, left: Block, right: Block) -> Result<()> {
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
}
