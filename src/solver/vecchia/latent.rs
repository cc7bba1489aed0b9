//! Vecchia's approximation to the signal, for rows with much noise (Katzfuss and Guinness 2021).
//!
//! Noisy neighbours screen badly, so the means come from K ≈ S + Λ, where S⁻¹ is Vecchia's for the
//! signal alone and Λ is the noise. Conjugate gradients solve that system, with the approximation
//! to the noisy rows as preconditioner. That one also gives ln |K|, which it can only overstate,
//! and variances come from the nearest noisy rows, which can only overstate them too.

use std::slice;
use std::sync::Arc;

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis};

use super::arranged::Arranged;
use super::conditioned::Local;
use super::factor::{Factor, Weights, krige_each};
use super::graph::Graph;
use super::response::Response;
use crate::data::points::Block;
use crate::error::{Error, Result};
use crate::kernel::{Covariance, Gradient, Jitter, Node};
use crate::numeric::conjugate_gradients::{self, Iterate, System};
use crate::numeric::{linalg, parallel, simd};
use crate::solver::contract::{Conditioned, Correction, Engine, Evidence, Marginals, Rows};
use crate::solver::derivatives::Derivatives;
use crate::solver::functional::Functionals;
use crate::solver::pathwise::{Simulation, mix};

/// The share of its variance that the signal gains as noise, so that smooth kernels factorise.
const NUGGET: f64 = 1e-6;

/// A solve ends when its error is worth under this many nats a row.
const TOLERANCE: f64 = 1e-10;
const MOST_STEPS: usize = 2000;

#[derive(Debug)]
pub(super) struct Latent {
    response: Response,
    /// The conditioning sets from the earliest to the latest.
    ordered: Vec<u32>,
    /// For each site, the nearest others.
    nearest: Arc<Vec<u32>>,
    /// The factor of S⁻¹, with the values that it is for.
    signal: Option<(Vec<f64>, Weights)>,
    /// The latest columns of K⁻¹Y, of which one is usually near each of the next.
    earlier: Vec<Vec<f64>>,
}

/// The end of a solve. Both matrices are by site.
struct Solved {
    rows: Arranged,
    evidence: Evidence,
    /// K⁻¹Y.
    alpha: Array2<f64>,
    /// S·K⁻¹Y: the signal's means, as rows without noise.
    means: Arranged,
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
            nearest: Arc::new(graph.nearest_sets()),
            signal: None,
            earlier: Vec::new(),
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
        let work = parallel::work([100, graph.sets.len()]);
        let columns = parallel::map(rows.targets.columns(), work, |y| {
            let alpha = system.solve(y.to_vec(), &self.earlier)?;
            Ok((system.signal.multiply(&alpha), alpha))
        });
        let (means, alpha): (Vec<_>, Vec<_>) = columns.into_iter().collect::<Result<_>>()?;
        let table = |columns: &[Vec<f64>]| {
            Array2::from_shape_fn(rows.targets.dim(), |(site, c)| columns[c][site])
        };
        let means = Arranged {
            origins: rows.origins.clone(),
            targets: table(&means),
            noise: None,
        };
        self.earlier = alpha;
        let alpha = table(&self.earlier);
        let gram = linalg::product(rows.targets.t(), alpha.view());
        let evidence = Evidence {
            log_determinant: system.preconditioner.log_determinant(),
            gram: 0.5 * (&gram + &gram.t()),
            trace: 0.0,
        };
        Ok(Solved {
            rows,
            evidence,
            alpha,
            means,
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
        let by_noise = (0.5 * solved.alpha.pow2().sum_axis(Axis(1))).to_vec();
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

/// (S + Λ)α = y.
struct LatentSystem<'a> {
    signal: Factor<'a>,
    noise: Vec<f64>,
    preconditioner: Factor<'a>,
}

impl LatentSystem<'_> {
    /// (S + Λ)v.
    fn product(&self, v: &[f64]) -> Vec<f64> {
        let mut product = self.signal.multiply(v);
        for ((product, v), noise) in product.iter_mut().zip(v).zip(&self.noise) {
            *product += noise * v;
        }
        product
    }

    /// α, from the best multiple of whichever of the `earlier` solutions is most in line with y.
    fn solve(&self, y: Vec<f64>, earlier: &[Vec<f64>]) -> Result<Vec<f64>> {
        let mut system = self;
        let alignment =
            |v: &[f64]| simd::dot(v, &y).powi(2) / simd::dot(v, v).max(f64::MIN_POSITIVE);
        let start = earlier
            .iter()
            .max_by(|a, b| alignment(a).total_cmp(&alignment(b)));
        // A column of the mean's basis has no units, so the error is also judged against its own
        // size.
        let tolerance = TOLERANCE * system.size(&y).min(y.len() as f64);
        let mut iterate = Iterate::new(y, tolerance);
        if let Some(start) = start {
            iterate.step(start, &self.product(start));
        }
        match conjugate_gradients::solve(&mut system, slice::from_mut(&mut iterate), MOST_STEPS) {
            true => Ok(iterate.solution),
            false => Err(Error::NotConverged),
        }
    }
}

/// Threads share one system.
impl System for &LatentSystem<'_> {
    fn multiply(&mut self, vectors: &[Vec<f64>]) -> Vec<Vec<f64>> {
        vectors.iter().map(|v| self.product(v)).collect()
    }

    fn precondition(&mut self, v: &[f64]) -> Vec<f64> {
        self.preconditioner.solve(v)
    }
}

/// Each row's precision is that of its prediction from the `nearest` others. Its mean is the
/// signal's, whatever error the solve has left.
fn marginals(
    graph: &Graph,
    nearest: &[u32],
    covariance: &Covariance,
    rows: &Arranged,
    means: &Arranged,
) -> Result<Marginals> {
    let own = rows.noise.as_deref();
    let precisions = krige_each(graph, nearest, covariance, own, 1, |batch, lane, out| {
        out[0] = batch.variances()[lane].recip();
    })?;
    let noise = Array1::from(covariance.row_noise(graph.x.all(), own));
    let solved = (&rows.targets - &means.targets) / noise.insert_axis(Axis(1));
    Ok(rows.restore(&solved, &precisions))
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
        let solved = self.solve(covariance, rows)?;
        let graph = &self.response.graph;
        let marginals = marginals(
            graph,
            &self.nearest,
            covariance,
            &solved.rows,
            &solved.means,
        )?;
        Ok((solved.evidence, marginals))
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
            nearest: self.nearest.clone(),
        };
        Ok((solved.evidence, Box::new(kriged)))
    }

    fn forget(&mut self) {
        self.earlier.clear();
    }
}

/// Means from the `signal`'s means at the nearest rows, and variances from the nearest `noisy`
/// rows.
#[derive(Debug, Clone)]
struct Kriged {
    signal: Local,
    noisy: Local,
    nearest: Arc<Vec<u32>>,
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

    fn marginals(&self) -> Result<Marginals> {
        let noisy = &self.noisy;
        marginals(
            &noisy.graph,
            &self.nearest,
            &noisy.covariance,
            &noisy.rows,
            &self.signal.rows,
        )
    }

    fn clone_box(&self) -> Box<dyn Conditioned> {
        Box::new(self.clone())
    }
}
