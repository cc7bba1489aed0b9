//! Means from the exact kernel, by conjugate gradients with the approximation as preconditioner.
//!
//! For any α the exact mean is kᵀα plus that for the targets Y − Kα. The approximation predicts
//! only those, so its error shrinks with them, however few steps are taken.

use std::sync::Arc;

use ndarray::{Array2, ArrayView1, ArrayView2, Axis, aview1};

use super::conditioned::Local;
use super::factor::Factor;
use crate::data::points::{Block, Points};
use crate::error::Result;
use crate::kernel::{Covariance, Evaluator};
use crate::numeric::conjugate_gradients::{self, Iterate, System};
use crate::solver::contract::{Conditioned, Correction, Marginals};
use crate::solver::functional::Functionals;
use crate::solver::pathwise::{Simulation, mix};

/// The steps end when this share of the targets is left, in the square.
const TOLERANCE: f64 = 3e-3;
const MOST_STEPS: usize = 36;

/// The process given the rows of `local`, with `approximate` for what is left of them.
pub(super) fn condition(
    local: &Local,
    approximate: impl FnOnce(Local) -> Result<Box<dyn Conditioned>>,
) -> Result<Box<dyn Conditioned>> {
    let mut system = ExactSystem {
        signal: local.covariance.signal(),
        x: local.graph.x.all(),
        noise: local.noise(),
        preconditioner: local.factor()?,
    };
    let targets = &local.rows.targets;
    let mut iterates = Vec::new();
    for y in targets.columns().into_iter().map(|y| y.to_vec()) {
        let tolerance = TOLERANCE * system.size(&y);
        iterates.push(Iterate::new(y, tolerance));
    }
    // Whatever is left goes to the approximation, so the steps need not converge.
    conjugate_gradients::solve(&mut system, &mut iterates, MOST_STEPS);
    let residuals = Array2::from_shape_fn(targets.dim(), |(i, c)| iterates[c].residual[i]);
    Ok(Box::new(Refined {
        x: local.graph.x.clone(),
        covariance: local.covariance.clone(),
        alpha: Array2::from_shape_fn(targets.dim(), |(i, c)| iterates[c].solution[i]),
        rest: approximate(local.with_targets(residuals))?,
    }))
}

/// Kα = y.
struct ExactSystem<'a> {
    signal: Evaluator<'a>,
    x: Block<'a>,
    noise: Vec<f64>,
    preconditioner: Factor<'a>,
}

impl System for ExactSystem<'_> {
    fn multiply(&mut self, vectors: &[Vec<f64>]) -> Vec<Vec<f64>> {
        let v = Array2::from_shape_fn((self.x.rows(), vectors.len()), |(i, c)| vectors[c][i]);
        let of_noise = &v * &aview1(&self.noise).insert_axis(Axis(1));
        let products = self.signal.symmetric_product(self.x, v.view()) + of_noise;
        products
            .columns()
            .into_iter()
            .map(|product| product.to_vec())
            .collect()
    }

    fn precondition(&mut self, v: &[f64]) -> Vec<f64> {
        self.preconditioner.solve(v)
    }
}

#[derive(Debug, Clone)]
struct Refined {
    x: Arc<Points>,
    covariance: Covariance,
    alpha: Array2<f64>,
    rest: Box<dyn Conditioned>,
}

impl Refined {
    /// kᵀα.
    fn exact(&self, functionals: Functionals) -> Array2<f64> {
        functionals.weighted_sums(&self.covariance, self.x.all(), self.alpha.view())
    }
}

impl Conditioned for Refined {
    fn moments(&self, functionals: Functionals) -> Result<(Array2<f64>, Vec<f64>)> {
        let (means, variances) = self.rest.moments(functionals)?;
        Ok((means + self.exact(functionals), variances))
    }

    fn joint(&self, x: Block) -> Result<(Array2<f64>, Array2<f64>)> {
        let (means, covariance) = self.rest.joint(x)?;
        let values = Functionals::values(&self.covariance.expression.signal, x);
        Ok((means + self.exact(values), covariance))
    }

    fn gradient_by_input(
        &self,
        x: Block,
        by_mean: ArrayView2<f64>,
        by_variance: Option<&[f64]>,
    ) -> Result<Array2<f64>> {
        let mut gradient = self.rest.gradient_by_input(x, by_mean, by_variance)?;
        let signal = self.covariance.signal();
        for (alpha, weights) in self.alpha.columns().into_iter().zip(by_mean.columns()) {
            let of_column = signal.weighted_slopes(x, self.x.all(), alpha);
            gradient += &(of_column * weights.insert_axis(Axis(1)));
        }
        Ok(gradient)
    }

    fn correction(&self, weights: ArrayView1<f64>, draw: &mut Simulation) -> Result<Correction> {
        let exact = Correction::Kernels {
            points: self.x.clone(),
            weights: mix(self.alpha.view(), weights),
        };
        Ok(exact.plus(self.rest.correction(weights, draw)?))
    }

    fn marginals(&self) -> Result<Marginals> {
        let mut marginals = self.rest.marginals()?;
        marginals.solved += &self.alpha;
        Ok(marginals)
    }

    fn clone_box(&self) -> Box<dyn Conditioned> {
        Box::new(self.clone())
    }
}
