//! Vecchia's approximation to the signal, for rows with much noise (Katzfuss and Guinness 2021).
//!
//! Noisy neighbours screen badly, so the means come from K ≈ S + Λ, where S⁻¹ is Vecchia's for the
//! signal alone and Λ is the noise. Conjugate gradients solve that system, with the approximation
//! to the noisy rows as preconditioner. That one also gives ln |K|, which it can only overstate.
//! Predictions take their variances from the nearest noisy rows, which can only overstate them too.

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis};

use super::arranged::Arranged;
use super::batch::Batch;
use super::conditioned::Local;
use super::factor::{Factor, Weights, krige_each};
use super::graph::Graph;
use super::latent_system::{LatentSystem, Solution};
use super::response::Response;
use crate::data::points::Block;
use crate::error::Result;
use crate::kernel::{Covariance, Gradient, Jitter, Node};
use crate::solver::contract::{Conditioned, Correction, Engine, Evidence, Marginals, Rows};
use crate::solver::derivatives::Derivatives;
use crate::solver::functional::Functionals;
use crate::solver::pathwise::{Simulation, mix};

/// The share of its variance that the signal gains as noise, so that smooth kernels factorise.
const NUGGET: f64 = 1e-6;

#[derive(Debug)]
pub(super) struct Latent {
    response: Response,
    /// The conditioning sets from the earliest to the latest.
    ordered: Vec<u32>,
    /// The factor of S⁻¹, with the values that it is for.
    signal: Option<(Vec<f64>, Weights)>,
    /// The latest K⁻¹Y, of whose columns one is usually near each of the next.
    alpha: Array2<f64>,
}

/// The end of a solve, by site.
struct Solved {
    rows: Arranged,
    evidence: Evidence,
    /// S·K⁻¹Y: the signal's means, as rows without noise.
    means: Arranged,
    /// The derivative of ln |K| by each row's noise.
    precisions: Vec<f64>,
}

fn with_nugget(covariance: &Covariance) -> Covariance {
    Covariance {
        jitter: Jitter {
            relative: NUGGET,
            floor: 1e-100,
        },
        ..covariance.without_noise()
    }
}

impl Latent {
    pub(super) fn new(response: Response) -> Self {
        let graph = &response.graph;
        Self {
            ordered: graph.ordered_sets(),
            signal: None,
            alpha: Array2::default((0, 0)),
            response,
        }
    }

    fn solve(&mut self, covariance: &Covariance, rows: Rows) -> Result<Solved> {
        let graph = &*self.response.graph;
        let rows = Arranged::new(graph, rows);
        let known = self
            .signal
            .take()
            .filter(|(values, _)| *values == covariance.values);
        let weights = match known {
            Some((_, weights)) => weights,
            None => Weights::new(graph, &self.ordered, &with_nugget(covariance), None)?,
        };
        let (_, weights) = self.signal.insert((covariance.values.clone(), weights));
        let system = LatentSystem {
            signal: weights.on(graph, &self.ordered),
            noise: rows.design(graph).row_noise(covariance, 0..graph.x.rows()),
            preconditioner: Factor::new(graph, &graph.sets, covariance, rows.noise.as_deref())?,
        };
        let Solution { alpha, means, gram } = system.solve(rows.targets.view(), &self.alpha)?;
        self.alpha = alpha;
        let means = Arranged {
            origins: rows.origins.clone(),
            targets: means,
            noise: None,
        };
        let evidence = Evidence {
            log_determinant: system.preconditioner.log_determinant(),
            gram,
            trace: 0.0,
        };
        Ok(Solved {
            rows,
            evidence,
            means,
            precisions: system.preconditioner.precisions(),
        })
    }

    /// yᵀK⁻¹y is the least of fᵀS⁻¹f + (y − f)ᵀΛ⁻¹(y − f), so its gradient is that with the means f
    /// held still.
    fn add_gradient(
        &mut self,
        covariance: &Covariance,
        solved: Solved,
        mut wanted: Derivatives,
    ) -> Result<()> {
        let Response {
            graph, likelihood, ..
        } = &mut self.response;
        let mut rows = solved.rows;
        let by_noise = (0.5 * self.alpha.pow2().sum_axis(Axis(1))).to_vec();
        covariance.contract_row_noise(graph.x.all(), &by_noise, Gradient::new(wanted.parameters));
        wanted.add_noise(covariance, rows.origins.iter().copied().zip(by_noise));

        let of_means = wanted.by_parameter().with_draws(0.0);
        likelihood.evidence(&with_nugget(covariance), &solved.means, Some(of_means))?;

        // Targets of zero leave ln |K| alone.
        rows.targets = Array2::zeros((graph.x.rows(), 1));
        likelihood.evidence(covariance, &rows, Some(wanted))?;
        Ok(())
    }
}

/// The marginals of `rows` with these `precisions`. Their means are the signal's, whatever error
/// the solve has left.
fn marginals(
    graph: &Graph,
    covariance: &Covariance,
    rows: &Arranged,
    means: &Arranged,
    precisions: &[f64],
) -> Marginals {
    let noise = Array1::from(covariance.row_noise(graph.x.all(), rows.noise.as_deref()));
    let solved = (&rows.targets - &means.targets) / noise.insert_axis(Axis(1));
    rows.restore(&solved, precisions)
}

impl Engine for Latent {
    fn evidence(
        &mut self,
        covariance: &Covariance,
        rows: Rows,
        wanted: Option<Derivatives>,
    ) -> Result<Evidence> {
        let solved = self.solve(covariance, rows)?;
        let evidence = solved.evidence.clone();
        if let Some(wanted) = wanted {
            self.add_gradient(covariance, solved, wanted.without_points()?)?;
        }
        Ok(evidence)
    }

    fn marginals(&mut self, covariance: &Covariance, rows: Rows) -> Result<(Evidence, Marginals)> {
        let Solved {
            rows,
            evidence,
            means,
            precisions,
            ..
        } = self.solve(covariance, rows)?;
        let graph = &self.response.graph;
        Ok((
            evidence,
            marginals(graph, covariance, &rows, &means, &precisions),
        ))
    }

    fn condition(
        &mut self,
        covariance: &Covariance,
        rows: Rows,
    ) -> Result<(Evidence, Box<dyn Conditioned>)> {
        let solved = self.solve(covariance, rows)?;
        let kriged = Kriged {
            signal: self.response.local(&with_nugget(covariance), solved.means),
            noisy: self.response.local(covariance, solved.rows),
        };
        Ok((solved.evidence, Box::new(kriged)))
    }

    fn forget(&mut self) {
        self.alpha = Array2::default((0, 0));
    }
}

/// Means from the `signal`'s means at the nearest rows, and variances from the nearest `noisy`
/// rows.
#[derive(Debug, Clone)]
struct Kriged {
    signal: Local,
    noisy: Local,
}

impl Conditioned for Kriged {
    fn moments(&self, functionals: Functionals) -> Result<(Array2<f64>, Vec<f64>)> {
        let (means, _) = self.signal.moments(functionals)?;
        let (_, variances) = self.noisy.moments(functionals)?;
        Ok((means, variances))
    }

    fn means(&self, part: &Node, x: Block) -> Result<Array2<f64>> {
        self.signal.means(part, x)
    }

    fn joint(&self, x: Block) -> Result<(Array2<f64>, Array2<f64>)> {
        let means = self.means(&self.signal.covariance.expression.signal, x)?;
        let (_, covariance) = self.noisy.joint(x)?;
        Ok((means, covariance))
    }

    fn gradient_by_input(
        &self,
        x: Block,
        by_mean: ArrayView2<f64>,
        by_variance: Option<&[f64]>,
    ) -> Result<Array2<f64>> {
        let mut gradient = self.signal.gradient_by_input(x, by_mean, None)?;
        if by_variance.is_some() {
            gradient += &self.noisy.gradient_by_input(
                x,
                Array2::zeros(by_mean.dim()).view(),
                by_variance,
            )?;
        }
        Ok(gradient)
    }

    fn correction(&self, weights: ArrayView1<f64>, draw: &mut Simulation) -> Result<Correction> {
        let mean = self
            .signal
            .given(mix(self.signal.rows.targets.view(), weights));
        let error = self.noisy.given(-self.noisy.simulate(draw));
        Ok(Correction::Mean(mean).plus(Correction::Mean(error)))
    }

    /// Each row's precision is that of its prediction from the nearest others.
    fn marginals(&self) -> Result<Marginals> {
        let Local {
            graph,
            covariance,
            rows,
            ..
        } = &self.noisy;
        let precision = |batch: &Batch, lane: usize, out: &mut [f64]| {
            out[0] = batch.variances()[lane].recip();
        };
        let own = rows.noise.as_deref();
        let precisions = krige_each(graph, &graph.nearest_sets(), covariance, own, 1, precision)?;
        Ok(marginals(
            graph,
            covariance,
            rows,
            &self.signal.rows,
            &precisions,
        ))
    }

    fn clone_box(&self) -> Box<dyn Conditioned> {
        Box::new(self.clone())
    }
}
