//! Vecchia's approximation to the signal, for rows with much noise (Katzfuss and Guinness 2021).
//!
//! Noisy neighbours screen badly, so the means come from K ≈ S + Λ, where S⁻¹ is Vecchia's for the
//! signal alone and Λ is the noise. Conjugate gradients solve that system, with the approximation
//! to the noisy rows as preconditioner. That one also gives ln |K|, which it can only overstate,
//! and variances come from the nearest noisy rows, which can only overstate them too.

use std::sync::Arc;

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis};

use super::conditioned::Local;
use super::factor::{Factor, Weights, krige_each};
use super::graph::{Arranged, Graph};
use super::response::Response;
use crate::data::points::Block;
use crate::error::{Error, Result, check_finite};
use crate::kernel::{Covariance, Gradient, Jitter, Node};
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
    ordered: Vec<u32>,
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
        let rows = graph.arrange(rows);
        let signal = match self
            .signal
            .take()
            .filter(|(values, _)| *values == covariance.values)
        {
            Some(known) => known,
            None => (
                covariance.values.clone(),
                Weights::new(graph, &self.ordered, &with_nugget(covariance), None)?,
            ),
        };
        let noisy = Weights::new(graph, &graph.sets, covariance, rows.noise.as_deref())?;
        let noise = rows.design(graph).row_noise(covariance, 0..graph.x.rows());
        let system = System {
            signal: self.signal.insert(signal).1.on(graph, &self.ordered),
            noise: &noise,
            preconditioner: noisy.on(graph, &graph.sets),
        };
        let work = parallel::work([100, graph.sets.len()]);
        let columns = parallel::map(rows.targets.columns(), work, |y| {
            system.solve(&y.to_vec(), &self.earlier)
        });
        let (alpha, means): (Vec<_>, Vec<_>) = columns.into_iter().collect::<Result<_>>()?;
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
}

/// (S + Λ)α = y.
struct System<'a> {
    signal: Factor<'a>,
    noise: &'a [f64],
    preconditioner: Factor<'a>,
}

impl System<'_> {
    /// Sv, and (S + Λ)v.
    fn multiply(&self, v: &[f64]) -> (Vec<f64>, Vec<f64>) {
        let signal = self.signal.multiply(v);
        let whole = signal
            .iter()
            .zip(v)
            .zip(self.noise)
            .map(|((signal, v), noise)| signal + noise * v)
            .collect();
        (signal, whole)
    }

    /// α and Sα, from the best multiple of whichever of the `earlier` solutions is most in line
    /// with y.
    fn solve(&self, y: &[f64], earlier: &[Vec<f64>]) -> Result<(Vec<f64>, Vec<f64>)> {
        let mut alpha = vec![0.0; y.len()];
        let mut means = vec![0.0; y.len()];
        let mut residual = y.to_vec();
        let mut step = |direction: &[f64], residual: &mut [f64]| {
            let (signal, whole) = self.multiply(direction);
            let length = simd::dot(residual, direction) / simd::dot(direction, &whole);
            if length.is_finite() {
                simd::add_scaled(&mut alpha, length, direction);
                simd::add_scaled(&mut means, length, &signal);
                simd::add_scaled(residual, -length, &whole);
            }
        };
        let alignment =
            |v: &Vec<f64>| simd::dot(v, y).powi(2) / simd::dot(v, v).max(f64::MIN_POSITIVE);
        if let Some(start) = earlier
            .iter()
            .max_by(|a, b| alignment(a).total_cmp(&alignment(b)))
        {
            step(start, &mut residual);
        }
        // A column of the mean's basis has no units, so the error is also judged against its own
        // size.
        let size = simd::dot(y, &self.preconditioner.solve(y)).min(y.len() as f64);
        let mut direction = vec![0.0; y.len()];
        let mut last = f64::INFINITY;
        for _ in 0..MOST_STEPS {
            let guess = self.preconditioner.solve(&residual);
            let error = simd::dot(&residual, &guess);
            if error <= TOLERANCE * size {
                return Ok((alpha, means));
            }
            check_finite("a step of conjugate gradients", [&error])?;
            simd::scale(&mut direction, error / last);
            simd::add_scaled(&mut direction, 1.0, &guess);
            step(&direction, &mut residual);
            last = error;
        }
        Err(Error::NotConverged)
    }
}

/// Each row's precision is that of its prediction from the `nearest` others. Its mean is the
/// signal's, whatever error the solve has left.
fn marginals(
    graph: &Graph,
    nearest: &[u32],
    covariance: &Covariance,
    rows: &Arranged,
    means: &Array2<f64>,
) -> Result<Marginals> {
    let design = rows.design(graph);
    let precisions = krige_each(
        graph,
        nearest,
        (covariance.signal(), &design.variances(covariance)),
        1,
        |batch, lane, out| out[0] = batch.variances()[lane].recip(),
    )?;
    let noise = Array1::from(design.row_noise(covariance, 0..design.rows()));
    Ok(rows.restore(
        &((&rows.targets - means) / noise.insert_axis(Axis(1))),
        &precisions,
    ))
}

impl Engine for Latent {
    /// yᵀK⁻¹y is the least of fᵀS⁻¹f + (y − f)ᵀΛ⁻¹(y − f), so its gradient is that with the means f
    /// held still.
    fn evidence(
        &mut self,
        covariance: &Covariance,
        rows: Rows,
        wanted: Option<Derivatives>,
    ) -> Result<Evidence> {
        let Solved {
            mut rows,
            evidence,
            alpha,
            means,
        } = self.solve(covariance, rows)?;
        if let Some(mut wanted) = wanted.map(Derivatives::without_points).transpose()? {
            let by_noise = 0.5 * alpha.pow2().sum_axis(Axis(1));
            covariance.contract_row_noise(
                self.response.graph.x.all(),
                &by_noise.to_vec(),
                Gradient::new(wanted.parameters),
            );
            wanted.add_noise(covariance, rows.origins.iter().copied().zip(by_noise));
            let of_means = wanted.by_parameter().with_draws(0.0);
            self.response
                .by_site(&with_nugget(covariance), &means, Some(of_means))?;
            rows.targets = Array2::zeros((alpha.nrows(), 1));
            self.response.by_site(covariance, &rows, Some(wanted))?;
        }
        Ok(evidence)
    }

    fn marginals(&mut self, covariance: &Covariance, rows: Rows) -> Result<(Evidence, Marginals)> {
        let Solved {
            rows,
            evidence,
            means,
            ..
        } = self.solve(covariance, rows)?;
        Ok((
            evidence,
            marginals(
                &self.response.graph,
                &self.nearest,
                covariance,
                &rows,
                &means.targets,
            )?,
        ))
    }

    fn condition(
        &mut self,
        covariance: &Covariance,
        rows: Rows,
    ) -> Result<(Evidence, Box<dyn Conditioned>)> {
        let Solved {
            rows,
            evidence,
            means,
            ..
        } = self.solve(covariance, rows)?;
        let kriged = Kriged {
            signal: self.response.local(&with_nugget(covariance), means),
            noisy: self.response.local(covariance, rows),
            nearest: self.nearest.clone(),
        };
        Ok((evidence, Box::new(kriged)))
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
        Ok((
            self.means(&self.signal.covariance.expression.signal, x)?,
            self.noisy.joint(x)?.1,
        ))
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
        let Local {
            graph,
            rows,
            covariance,
            ..
        } = &self.noisy;
        let simulated = draw.observe(rows.design(graph), covariance);
        Ok(Correction::Means(vec![
            self.signal
                .given(mix(self.signal.rows.targets.view(), weights)),
            self.noisy.given(-simulated),
        ]))
    }

    fn marginals(&self) -> Result<Marginals> {
        let Local {
            graph,
            rows,
            covariance,
            ..
        } = &self.noisy;
        marginals(
            graph,
            &self.nearest,
            covariance,
            rows,
            &self.signal.rows.targets,
        )
    }

    fn clone_box(&self) -> Box<dyn Conditioned> {
        Box::new(self.clone())
    }
}
