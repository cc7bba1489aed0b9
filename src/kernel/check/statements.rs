//! What a user's kernel states about itself, against its covariances.

use rand::SeedableRng;
use rand::rngs::StdRng;

use super::gradients::weight;
use super::trial::{ROWS, Trial};
use crate::data::points::{Block, Pairs, Points};
use crate::error::{Error, Result};
use crate::kernel::built_in::is_trusted;
use crate::kernel::contract::Gradient;
use crate::kernel::features::Waves;
use crate::kernel::node::{Leaf, Node};
use crate::kernel::tape::{LEFT, RIGHT, Tape};
use crate::kernel::tiles::Evaluator;
use crate::numeric::simd;
use crate::numeric::slices::largest;
use crate::parameter::Parameter;

/// The features that estimate a covariance, to within 0.3 % of the variance.
const FEATURES: usize = 1 << 16;

/// The standard errors by which such an estimate may miss.
const STANDARD_ERRORS: f64 = 5.0;

/// How far a jet's derivatives may be from finite differences, relative to the largest.
const JET_TOLERANCE: f64 = 1e-4;

impl Trial<'_> {
    pub(super) fn check_statements(&self) -> Result<()> {
        let Node::Leaf(leaf) = self.node else {
            return Ok(());
        };
        if is_trusted(&*leaf.kernel) {
            return Ok(());
        }
        self.check_state_space(leaf)?;
        self.check_spectrum(leaf)?;
        self.check_jet(leaf)
    }

    fn check_state_space(&self, leaf: &Leaf) -> Result<()> {
        if leaf.columns.len() > 1 && leaf.reads_columns() {
            return Ok(());
        }
        let is_free = Vec::from_iter(self.parameters.iter().map(Parameter::is_free));
        let Some(subsystems) = leaf.subsystems(&self.values, &is_free)? else {
            return Ok(());
        };
        // From two starts, since the form is stationary and the kernel may not be.
        let lags = self.block(&self.left).column(leaf.columns[0]);
        let values = &self.values[leaf.parameters.clone()];
        leaf.verify(&subsystems, values, 0.0, lags)?;
        leaf.verify(&subsystems, values, largest(lags), lags)
    }

    fn check_spectrum(&self, leaf: &Leaf) -> Result<()> {
        if leaf.spectrum(&self.values).is_none() {
            return Ok(());
        }
        let d = self.units.len();
        let x = Points::from_columns(self.left.clone(), d);
        let kernel = Evaluator::new(self.node, &self.values);
        let waves = Waves::draw(kernel, &x, FEATURES, &mut StdRng::seed_from_u64(0))?;
        let expected = self.covariances(&self.values, Pairs::grid(x.all(), x.block(0..1)));
        let points = x.all().to_rows();
        for (point, &k) in points.chunks(d).zip(&expected).step_by(2) {
            let each = waves.covariances(point, &points[..d]);
            let found = simd::mean(&each);
            let error = (simd::variance(&each) / FEATURES as f64).sqrt();
            if (found - k).abs() > STANDARD_ERRORS * error + 1e-6 * largest(&expected) {
                let problem =
                    format!("has a spectrum that gives {found:e} for a covariance of {k:e}");
                let remedy = "state the distribution of ω, in radians for each length scale, \
                              for which the correlation is E[cos ω·r]";
                return Err(Error::argument(self.name, problem, remedy));
            }
        }
        Ok(())
    }

    fn check_jet(&self, leaf: &Leaf) -> Result<()> {
        let right = self.block(&self.right);
        let pairs = Pairs::zipped(self.block(&self.left), right);
        let tape = Tape::recorded();
        let Some(jet) = self.node.jet(&tape, &self.values, pairs, [None; 2]) else {
            return Ok(());
        };
        let covariances = self.covariances(&self.values, pairs);
        self.compare_jet(&self.jet_part(pairs, None, 0), &covariances)?;
        for &c in &leaf.columns {
            let part =
                |left: Block, place| self.jet_part(Pairs::zipped(left, right), Some(c), place);
            for place in [0, RIGHT] {
                let expected = self.by_left(c, |left| part(left, place)).each;
                self.compare_jet(&part(pairs.left(), place | LEFT), &expected.to_vec())?;
            }
        }
        let weights = Vec::from_iter((0..ROWS).map(weight));
        let mut gradient = vec![0.0; self.values.len()];
        let by_flat = |_, weights: &[f64], to: &mut [f64]| {
            self.node
                .gradient(&self.values, pairs, weights, Gradient::new(to));
        };
        tape.add_gradient(jet.index, 0, &weights, by_flat, &mut gradient);
        self.compare_gradient(&gradient, "through `jet` a gradient", pairs)
    }

    /// The derivative at a `place` of the jet along one `column`.
    fn jet_part(&self, pairs: Pairs, column: Option<usize>, place: usize) -> Vec<f64> {
        let tape = Tape::default();
        let mut part = vec![f64::NAN; pairs.count()];
        if let Some(jet) = self.node.jet(&tape, &self.values, pairs, [column; 2]) {
            tape.read(jet.index, place, &mut part);
        }
        part
    }

    fn compare_jet(&self, found: &[f64], expected: &[f64]) -> Result<()> {
        let tolerance = JET_TOLERANCE * largest(expected);
        let holds = found
            .iter()
            .zip(expected)
            .all(|(a, b)| (a - b).abs() <= tolerance);
        let problem = "has derivatives by input that differ from those of its covariances";
        let remedy = "check its `jet`, or a profile's `higher_derivatives`";
        self.require(holds, problem, remedy)
    }
}
