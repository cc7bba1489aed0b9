//! Means from the exact kernel, by conjugate gradients with the approximation as preconditioner.
//!
//! For any α the exact mean is kᵀα plus that for the targets Y − Kα. The approximation predicts
//! only those, so its error shrinks with them, however few steps are taken.

use std::sync::Arc;

use ndarray::{Array2, ArrayView1, ArrayView2, Axis, aview1};

use super::conditioned::Local;
use super::factor::Weights;
use crate::data::points::{Block, Points};
use crate::error::Result;
use crate::kernel::Covariance;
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
    let Local {
        graph,
        rows,
        covariance,
        ..
    } = local;
    let weights = Weights::new(graph, &graph.sets, covariance, rows.noise.as_deref())?;
    let noise = rows.design(graph).row_noise(covariance, 0..graph.x.rows());
    let dots = |a: &Array2<f64>, b: &Array2<f64>| (a * b).sum_axis(Axis(0)) + f64::MIN_POSITIVE;
    let mut residuals = rows.targets.clone();
    let mut alpha = 0.0 * &residuals;
    let mut directions = 0.0 * &residuals;
    let mut first = None;
    let mut last = None;
    for _ in 0..MOST_STEPS {
        let mut guesses = residuals.clone();
        for mut column in guesses.columns_mut() {
            let solved = weights.on(graph, &graph.sets).solve(&column.to_vec());
            column.assign(&aview1(&solved));
        }
        let errors = dots(&residuals, &guesses);
        if errors
            .iter()
            .zip(&*first.get_or_insert(errors.clone()))
            .all(|(error, first)| *error <= TOLERANCE * first + 1e-300)
        {
            break;
        }
        directions = guesses + directions * (&errors / last.as_ref().unwrap_or(&errors));
        let products = covariance
            .signal()
            .symmetric_product(graph.x.all(), directions.view())
            + &directions * &aview1(&noise).insert_axis(Axis(1));
        let lengths = &errors / dots(&directions, &products);
        alpha += &(&directions * &lengths);
        residuals -= &(products * lengths);
        last = Some(errors);
    }
    Ok(Box::new(Refined {
        rest: approximate(local.with_targets(residuals))?,
        x: graph.x.clone(),
        covariance: covariance.clone(),
        alpha,
    }))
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
        for (alpha, weights) in self.alpha.columns().into_iter().zip(by_mean.columns()) {
            gradient += &(self
                .covariance
                .signal()
                .weighted_slopes(x, self.x.all(), alpha)
                * weights.insert_axis(Axis(1)));
        }
        Ok(gradient)
    }

    fn correction(&self, weights: ArrayView1<f64>, draw: &mut Simulation) -> Result<Correction> {
        let exact = Correction::Kernels {
            points: self.x.clone(),
            weights: mix(self.alpha.view(), weights),
        };
        Ok(Correction::Both(Box::new([
            exact,
            self.rest.correction(weights, draw)?,
        ])))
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
