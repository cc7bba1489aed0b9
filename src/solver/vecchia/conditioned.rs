//! Predictions, each from the observations nearest to it.

use std::ops::Range;
use std::sync::Arc;

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis, aview1, s};

use super::arranged::Arranged;
use super::batch::{Batch, Observed};
use super::factor::Factor;
use super::graph::{Graph, SEARCH_WORK};
use super::joint::{self, Kriging};
use crate::data::points::Block;
use crate::error::Result;
use crate::kernel::Covariance;
use crate::numeric::linalg;
use crate::numeric::memory::MemoryLimit;
use crate::numeric::parallel::{self, pieces};
use crate::solver::Design;
use crate::solver::contract::{Conditioned, Correction, Marginals};
use crate::solver::functional::Functionals;
use crate::solver::pathwise::{Simulation, mix};

/// The points predicted in one task.
const TASK: usize = 128;

#[derive(Debug, Clone)]
pub(super) struct Local {
    pub(super) graph: Arc<Graph>,
    pub(super) limit: MemoryLimit,
    /// The number behind each prediction.
    pub(super) neighbours: usize,
    pub(super) covariance: Covariance,
    /// From [`steady_diagonal`].
    diagonal: Vec<f64>,
    pub(super) rows: Arranged,
}

/// The variance of each observation, with just enough noise for any `neighbours` to factorise.
/// Without noise, a prediction's conditioning set may be singular where the likelihood's are not.
fn steady_diagonal(covariance: &Covariance, design: Design, neighbours: usize) -> Vec<f64> {
    let least = 1.0 + 10.0 * neighbours as f64 * f64::EPSILON;
    let signal = covariance.signal().variances(design.x.all());
    let both = design.variances(covariance).into_iter().zip(signal);
    both.map(|(total, signal)| total.max(least * signal))
        .collect()
}

impl Local {
    /// Predictions from at `most` so many of the nearest `rows`.
    pub(super) fn new(
        graph: &Arc<Graph>,
        covariance: &Covariance,
        rows: Arranged,
        most: usize,
        limit: MemoryLimit,
    ) -> Self {
        let neighbours = most.min(graph.x.rows());
        Self {
            graph: graph.clone(),
            limit,
            neighbours,
            covariance: covariance.clone(),
            diagonal: steady_diagonal(covariance, rows.design(graph), neighbours),
            rows,
        }
    }

    /// The variance of each row's noise.
    pub(super) fn noise(&self) -> Vec<f64> {
        let design = self.rows.design(&self.graph);
        design.row_noise(&self.covariance, 0..design.rows())
    }

    /// What the rows would read under a `draw` from the prior.
    pub(super) fn simulate(&self, draw: &mut Simulation) -> Array1<f64> {
        draw.observe(self.rows.design(&self.graph), &self.covariance)
    }

    /// The likelihood's approximation to K⁻¹.
    pub(super) fn factor(&self) -> Result<Factor<'_>> {
        let noise = self.rows.noise.as_deref();
        Factor::new(&self.graph, &self.graph.sets, &self.covariance, noise)
    }

    fn observed(&self) -> Observed<'_> {
        Observed {
            x: self.graph.x.all(),
            variances: &self.diagonal,
        }
    }

    fn krige(&self, functionals: Functionals) -> Result<Kriging> {
        let x = functionals.x;
        let m = self.neighbours;
        let sites = self.graph.neighbours(x, self.neighbours, None);
        let mut batch = Batch::new(m + 1, x.columns());
        let mut weights = Vec::new();
        let mut variances = Vec::new();
        for rows in pieces(0..x.rows(), batch.width) {
            let neighbours = &sites[rows.start * m..rows.end * m];
            batch.krige_new(
                &self.covariance,
                self.observed(),
                neighbours,
                functionals.slice(rows.clone()),
            )?;
            variances.extend(&batch.variances()[..rows.len()]);
            for lane in 0..rows.len() {
                weights.extend(batch.weights(lane).take(m).map(|u| -u));
            }
        }
        Ok(Kriging {
            sites,
            weights,
            variances,
        })
    }

    /// The gradient at the few points of one batch. The weights on a point's covariances with its
    /// neighbours are A⁻¹Y·by_mean + 2·u·by_variance.
    fn batch_gradient(
        &self,
        batch: &mut Batch,
        x: Block,
        by_mean: ArrayView2<f64>,
        by_variance: Option<&[f64]>,
    ) -> Result<Array2<f64>> {
        let signal = self.covariance.signal();
        let points = &self.graph.x;
        let m = self.neighbours;
        let neighbours = self.graph.neighbours(x, self.neighbours, None);
        let width = batch.width;
        batch.krige_new(
            &self.covariance,
            self.observed(),
            &neighbours,
            Functionals::values(signal.node, x),
        )?;
        let mut solved = vec![0.0; m * width];
        for (k, &site) in neighbours.iter().enumerate() {
            let lane = k / m;
            let targets = self.rows.targets.row(site as usize);
            solved[k % m * width + lane] = targets.dot(&by_mean.row(lane));
        }
        batch.solve(&mut solved);
        let gradient = neighbours.chunks(m).enumerate().map(|(lane, set)| {
            let twice = by_variance.map_or(0.0, |all| 2.0 * all[lane]);
            let own = solved[lane..].iter().step_by(width);
            let both = own.zip(batch.weights(lane));
            let weights = Vec::from_iter(both.map(|(solved, u)| solved + twice * u));
            let rows = Vec::from_iter(set.iter().map(|&site| site as usize));
            let point = x.slice(lane..lane + 1);
            let set = points.select(&rows);
            signal.slopes(point, set.all(), &weights, Some(&[twice]))
        });
        Ok(linalg::stack_rows(&Vec::from_iter(gradient), x.columns()))
    }

    /// The rough cost of predicting at `x`.
    fn work(&self, x: Block) -> usize {
        Batch::work(self.neighbours)
            .saturating_add(SEARCH_WORK.saturating_mul(self.neighbours))
            .saturating_mul(x.rows())
    }

    /// Krigs `x` piece by piece on threads, and keeps what `keep` makes of each piece.
    fn krige_pieces<T: Send>(
        &self,
        functionals: Functionals,
        keep: impl Fn(Kriging) -> T + Sync,
    ) -> Result<Vec<T>> {
        let x = functionals.x;
        let task = |rows: Range<usize>| self.krige(functionals.slice(rows)).map(&keep);
        let parts = parallel::map(pieces(0..x.rows(), TASK), self.work(x), task);
        parts.into_iter().collect()
    }

    /// The predicted means, row-major.
    fn kriged_means(&self, kriging: &Kriging) -> Vec<f64> {
        let m = self.neighbours;
        let points = kriging.sites.chunks(m).zip(kriging.weights.chunks(m));
        let means =
            points.flat_map(|(sites, weights)| combine(self.rows.targets.view(), sites, weights));
        means.collect()
    }

    /// The same predictor for other `targets`, which are row-major.
    pub(super) fn with_targets(&self, targets: Array2<f64>) -> Self {
        let mut local = self.clone();
        local.rows.targets = targets;
        local
    }

    /// The same for one other column.
    pub(super) fn given(&self, targets: Array1<f64>) -> Box<dyn Conditioned> {
        Box::new(self.with_targets(targets.insert_axis(Axis(1))))
    }

    fn table(&self, means: Vec<f64>) -> Array2<f64> {
        let q = self.rows.targets.ncols();
        Array2::from_shape_vec((means.len() / q, q), means).expect("whole rows")
    }
}

/// Σ w·y over some sites, for each column y of `targets`.
fn combine(targets: ArrayView2<f64>, sites: &[u32], weights: &[f64]) -> Vec<f64> {
    let sum = |c| {
        let term = |(&site, w): (&u32, &f64)| w * targets[(site as usize, c)];
        sites.iter().zip(weights).map(term).sum()
    };
    (0..targets.ncols()).map(sum).collect()
}

impl Conditioned for Local {
    fn moments(&self, functionals: Functionals) -> Result<(Array2<f64>, Vec<f64>)> {
        let pieces = self.krige_pieces(functionals, |piece| {
            (self.kriged_means(&piece), piece.variances)
        })?;
        let (means, variances): (Vec<_>, Vec<_>) = pieces.into_iter().unzip();
        Ok((self.table(means.concat()), variances.concat()))
    }

    fn joint(&self, x: Block) -> Result<(Array2<f64>, Array2<f64>)> {
        let p = x.rows();
        let m = self.neighbours;
        let what = || format!("the joint distribution of {p} points with {m} neighbours each");
        self.limit.check_cross((p, 4 * m), what)?;
        let values = Functionals::values(&self.covariance.expression.signal, x);
        let pieces = self.krige_pieces(values, |piece| piece)?;
        let means = pieces
            .iter()
            .flat_map(|piece| self.kriged_means(piece))
            .collect();
        let signal = self.covariance.signal();
        let covariance =
            joint::error_covariance(signal, &self.graph.x, &self.diagonal, x, &pieces, m);
        Ok((self.table(means), covariance))
    }

    /// Each point keeps its neighbours as it moves.
    fn gradient_by_input(
        &self,
        x: Block,
        by_mean: ArrayView2<f64>,
        by_variance: Option<&[f64]>,
    ) -> Result<Array2<f64>> {
        let tasks = parallel::map(pieces(0..x.rows(), TASK), self.work(x), |rows| {
            let mut batch = Batch::new(self.neighbours + 1, x.columns());
            Vec::from_iter(pieces(rows, batch.width).map(|rows| {
                let by_mean = by_mean.slice(s![rows.clone(), ..]);
                let by_variance = by_variance.map(|all| &all[rows.clone()]);
                self.batch_gradient(&mut batch, x.slice(rows), by_mean, by_variance)
            }))
        });
        let parts = tasks.into_iter().flatten().collect::<Result<Vec<_>>>()?;
        Ok(linalg::stack_rows(&parts, x.columns()))
    }

    /// From K⁻¹ ≈ Σ uuᵀ/d.
    fn marginals(&self) -> Result<Marginals> {
        let rows = &self.rows;
        let factor = self.factor()?;
        let mut solved = rows.targets.clone();
        for mut column in solved.columns_mut() {
            let targets = column.to_vec();
            column.assign(&aview1(&factor.solve(&targets)));
        }
        Ok(rows.restore(&solved, &factor.precisions()))
    }

    fn correction(&self, weights: ArrayView1<f64>, draw: &mut Simulation) -> Result<Correction> {
        let errors = mix(self.rows.targets.view(), weights) - self.simulate(draw);
        Ok(Correction::Mean(self.given(errors)))
    }

    fn clone_box(&self) -> Box<dyn Conditioned> {
        Box::new(self.clone())
    }
}

#[cfg(test)]
mod tests {
    use approx::assert_abs_diff_eq;

    use crate::data::points::Points;
    use crate::error::Result;
    use crate::kernel::{Matern12, Noise, Rbf};
    use crate::process::GaussianProcess;
    use crate::solver::Solver;

    #[test]
    fn one_term_of_a_sum_is_predicted_as_by_the_dense_solver() -> Result<()> {
        let x: Vec<f64> = (0..20).map(|i| f64::from(i).sqrt()).collect();
        let gp = GaussianProcess::new(Rbf::new() + Matern12::new() + Noise::new());
        let new = Points::from_columns(vec![0.3, 2.0, 5.5], 1);
        let predict = |solver| {
            let posterior = gp.clone().with_solver(solver).condition(&x, &x)?;
            let part = posterior.model.expression.signal.through(&(1..2));
            posterior.solution()?.predict(&part, new.all())
        };
        let found = predict(Solver::vecchia(4))?;
        let expected = predict(Solver::Dense)?;
        for i in 0..3 {
            assert_abs_diff_eq!(found.0[i], expected.0[i], epsilon = 1e-10);
            assert_abs_diff_eq!(found.1[i], expected.1[i], epsilon = 1e-10);
        }
        Ok(())
    }
}
