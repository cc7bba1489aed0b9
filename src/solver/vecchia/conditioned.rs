//! Predictions from the features, and from the observations nearest to each point.
//!
//! The neighbours c predict the residual r with the weights b = R(c, c)⁻¹·R(c, x), which leave it
//! the variance d. With v = φ(x) − Φ(c)ᵀb, the mean is bᵀY(c) + vᵀβ and the variance d + vᵀB⁻¹v.

use std::ops::Range;
use std::sync::Arc;

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis, aview1, s};

use super::arranged::Arranged;
use super::batch::{Batch, Observed};
use super::graph::{Graph, SEARCH_WORK};
use super::joint::{self, Kriging};
use super::weights::Weights;
use crate::data::points::Block;
use crate::error::Result;
use crate::kernel::Covariance;
use crate::numeric::memory::MemoryLimit;
use crate::numeric::parallel::{self, pieces};
use crate::numeric::{linalg, simd};
use crate::solver::contract::{Conditioned, Correction, Marginals};
use crate::solver::functional::{Functionals, Operator};
use crate::solver::pathwise::{Simulation, mix};

/// The most points predicted in one task, and the tasks into which fewer are cut.
const TASK: usize = 128;
const FEWEST_TASKS: usize = 4;

/// The points whose neighbours a total holds at once.
const WAVE: usize = 16 * TASK;

/// The least noise of a neighbour, as a share of its signal. Without noise, a prediction's
/// conditioning set may be singular where the likelihood's are not.
const STEADYING: f64 = 2000.0 * f64::EPSILON;

#[derive(Debug, Clone)]
pub(super) struct Kriged {
    covariance: Covariance,
    rows: Arc<Arranged>,
    weights: Weights,
    /// The number behind each prediction.
    neighbours: usize,
    /// The variance of each observation.
    diagonal: Arc<[f64]>,
    limit: MemoryLimit,
}

/// The predictions at some points.
struct Piece {
    kriging: Kriging,
    /// Points by columns of Y.
    means: Array2<f64>,
    /// v, with a column for each point.
    unexplained: Array2<f64>,
}

impl Kriged {
    /// Predictions from at `most` so many of the nearest `rows`.
    pub(super) fn new(
        covariance: &Covariance,
        rows: Arranged,
        weights: Weights,
        most: usize,
        limit: MemoryLimit,
    ) -> Self {
        let design = rows.design(&weights.factor.graph);
        let neighbours = most.min(design.rows());
        let least = 1.0 + STEADYING.max(10.0 * neighbours as f64 * f64::EPSILON);
        let signal = covariance.signal().variances(design.x.all());
        let both = design.variances(covariance).into_iter().zip(signal);
        Self {
            covariance: covariance.clone(),
            diagonal: both
                .map(|(total, signal)| total.max(least * signal))
                .collect(),
            rows: Arc::new(rows),
            weights,
            neighbours,
            limit,
        }
    }

    fn graph(&self) -> &Graph {
        &self.weights.factor.graph
    }

    fn observed(&self) -> Observed<'_> {
        Observed {
            x: self.graph().x.all(),
            variances: &self.diagonal,
            features: Some(&self.weights.features),
        }
    }

    /// Runs `task` on ranges of so many `points`, on threads.
    fn in_tasks<T: Send>(
        &self,
        points: usize,
        task: impl Fn(Range<usize>) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let rank = self.weights.features.rank();
        let work = Batch::work(self.neighbours, rank)
            .saturating_add(SEARCH_WORK.saturating_mul(self.neighbours))
            .saturating_add(2 * rank * rank);
        let size = points.div_ceil(FEWEST_TASKS).clamp(8, TASK);
        let parts = parallel::map(pieces(0..points, size), work.saturating_mul(points), task);
        parts.into_iter().collect()
    }

    fn krige(&self, functionals: Functionals) -> Result<Piece> {
        let x = functionals.x;
        let m = self.neighbours;
        let features = &self.weights.features;
        let sites = self.graph().neighbours(x, m, None);
        let mut unexplained = features.of(&self.covariance, functionals);
        let mut batch = Batch::new(m + 1, x.columns());
        let mut weights = Vec::new();
        let mut variances = Vec::new();
        for rows in pieces(0..x.rows(), batch.width) {
            batch.krige_new(
                &self.covariance,
                self.observed(),
                &sites[rows.start * m..rows.end * m],
                functionals.slice(rows.clone()),
                unexplained.slice(s![.., rows.clone()]),
            )?;
            variances.extend(&batch.variances()[..rows.len()]);
            for lane in 0..rows.len() {
                weights.extend(batch.weights(lane).take(m).map(|u| -u));
            }
        }

        let targets = &self.rows.targets;
        let mut means = Array2::zeros((x.rows(), targets.ncols()));
        for (i, (sites, weights)) in sites.chunks(m).zip(weights.chunks(m)).enumerate() {
            let v = linalg::column_mut(&mut unexplained, i);
            for (&site, &b) in sites.iter().zip(weights) {
                simd::add_scaled(v, -b, features.at(site));
                (0..targets.ncols()).for_each(|c| means[(i, c)] += b * targets[(site as usize, c)]);
            }
        }
        linalg::multiply_add(
            means.view_mut(),
            1.0,
            unexplained.t(),
            self.weights.mean.view(),
        );
        Ok(Piece {
            kriging: Kriging {
                sites,
                weights,
                variances,
            },
            means,
            unexplained,
        })
    }

    /// The means and the variance of the sum of the predictions at `x`, with these `weights`. It is as in
    /// [`Conditioned::joint`], with one column of U.
    fn total(&self, x: Block, weights: &[f64]) -> Result<(Array2<f64>, Vec<f64>)> {
        let signal = self.covariance.signal();
        let values = Functionals::values(signal.node, x);
        let mut means = Array2::zeros((1, self.rows.targets.ncols()));
        let mut v = Array1::zeros(self.weights.features.rank());
        let mut of_sites = vec![0.0; self.diagonal.len()];
        for wave in pieces(0..x.rows(), WAVE) {
            let values = values.slice(wave.clone());
            let parts = self.in_tasks(wave.len(), |rows| self.krige(values.slice(rows)))?;
            let mut rest = &weights[wave];
            for Piece {
                kriging,
                means: own,
                unexplained,
            } in parts
            {
                let w;
                (w, rest) = rest.split_at(own.nrows());
                means += &aview1(w).dot(&own);
                v += &unexplained.dot(&aview1(w));
                for (k, (&site, b)) in kriging.sites.iter().zip(kriging.weights).enumerate() {
                    of_sites[site as usize] -= b * w[k / self.neighbours];
                }
            }
        }
        let mut v = v.to_vec();
        let of_errors = joint::error_variance(
            signal,
            &self.graph().x,
            &self.diagonal,
            &of_sites,
            x,
            weights,
        );
        let of_features = simd::dot(&v, &v);
        Ok((
            means,
            vec![of_errors - of_features + self.weights.precision.whitened_square(&mut v)],
        ))
    }

    /// The gradient at the few points of one batch. Let c be `by_variance`, A = R(c, c), and
    /// g = β·by_mean + 2c·B⁻¹v. The weights on a point's covariances with its neighbours are
    /// ω = A⁻¹(Y·by_mean − Φg) − 2c·b, and those on its features g − 2c·φ − Φᵀω.
    fn batch_gradient(
        &self,
        batch: &mut Batch,
        x: Block,
        by_mean: ArrayView2<f64>,
        by_variance: &[f64],
    ) -> Result<Array2<f64>> {
        let signal = self.covariance.signal();
        let features = &self.weights.features;
        let m = self.neighbours;
        let width = batch.width;
        let values = Functionals::values(signal.node, x);
        let own = features.of(&self.covariance, values);
        let neighbours = self.graph().neighbours(x, m, None);
        batch.krige_new(
            &self.covariance,
            self.observed(),
            &neighbours,
            values,
            own.view(),
        )?;

        let twice = 2.0 * &aview1(by_variance);
        let mut g = own.clone();
        for (lane, set) in neighbours.chunks(m).enumerate() {
            for (&site, u) in set.iter().zip(batch.weights(lane)) {
                simd::add_scaled(linalg::column_mut(&mut g, lane), u, features.at(site));
            }
        }
        self.weights.precision.solve_both(g.view_mut());
        g *= &twice;
        let by_column = by_mean.as_standard_layout();
        linalg::multiply_add(g.view_mut(), 1.0, self.weights.mean.view(), by_column.t());

        let mut solved = vec![0.0; m * width];
        for (k, &site) in neighbours.iter().enumerate() {
            let lane = k / m;
            let reading = self.rows.targets.row(site as usize).dot(&by_mean.row(lane));
            solved[k % m * width + lane] =
                reading - simd::dot(features.at(site), linalg::column(&g, lane));
        }
        batch.solve(&mut solved);

        g -= &(own * &twice);
        let mut gradient = Vec::new();
        for (lane, set) in neighbours.chunks(m).enumerate() {
            let both = solved[lane..]
                .iter()
                .step_by(width)
                .zip(batch.weights(lane));
            let omega = Vec::from_iter(both.map(|(solved, u)| solved + twice[lane] * u));
            for (&site, omega) in set.iter().zip(&omega) {
                simd::add_scaled(linalg::column_mut(&mut g, lane), -omega, features.at(site));
            }
            let rows = Vec::from_iter(set.iter().map(|&site| site as usize));
            let set = self.graph().x.select(&rows);
            let point = x.slice(lane..lane + 1);
            gradient.push(signal.slopes(point, set.all(), &omega, Some(&[twice[lane]])));
        }
        Ok(linalg::stack_rows(&gradient, x.columns()) + features.gradient(&self.covariance, x, &g))
    }
}

impl Conditioned for Kriged {
    fn moments(&self, functionals: Functionals) -> Result<(Array2<f64>, Vec<f64>)> {
        if let Operator::Total(weights) = functionals.operator {
            return self.total(functionals.x, weights);
        }
        let parts = self.in_tasks(functionals.count(), |rows| {
            let mut piece = self.krige(functionals.slice(rows))?;
            self.weights.precision.solve(piece.unexplained.view_mut());
            let mut variances = piece.kriging.variances;
            for (variance, v) in variances
                .iter_mut()
                .zip(linalg::columns(&piece.unexplained))
            {
                *variance += simd::dot(v, v);
            }
            Ok((piece.means, variances))
        })?;
        let (means, variances): (Vec<_>, Vec<_>) = parts.into_iter().unzip();
        let means = linalg::stack_rows(&means, self.rows.targets.ncols());
        Ok((means, variances.concat()))
    }

    /// Under the whole kernel the neighbours' errors hold vᵀw, whose covariance goes from I to B⁻¹.
    fn joint(&self, x: Block) -> Result<(Array2<f64>, Array2<f64>)> {
        let p = x.rows();
        let m = self.neighbours;
        let rank = self.weights.features.rank();
        let what = || format!("the joint distribution of {p} points with {m} neighbours each");
        self.limit.check_cross((p, 4 * m + rank), what)?;
        let values = Functionals::values(&self.covariance.expression.signal, x);
        let mut krigings = Vec::new();
        let mut means = Vec::new();
        let mut v = linalg::matrix(rank, 0);
        for piece in self.in_tasks(p, |rows| self.krige(values.slice(rows)))? {
            krigings.push(piece.kriging);
            means.push(piece.means);
            (v.append(Axis(1), piece.unexplained.view())).expect("equal heights");
        }
        let signal = self.covariance.signal();
        let sites = &self.graph().x;
        let mut joint = joint::error_covariance(signal, sites, &self.diagonal, x, &krigings, m);
        linalg::multiply_add(joint.view_mut(), -1.0, v.t(), v.view());
        self.weights.precision.solve(v.view_mut());
        linalg::multiply_add(joint.view_mut(), 1.0, v.t(), v.view());
        Ok((linalg::stack_rows(&means, self.rows.targets.ncols()), joint))
    }

    /// Each point keeps its neighbours as it moves.
    fn gradient_by_input(
        &self,
        x: Block,
        by_mean: ArrayView2<f64>,
        by_variance: Option<&[f64]>,
    ) -> Result<Array2<f64>> {
        let none = vec![0.0; x.rows()];
        let by_variance = by_variance.unwrap_or(&none);
        let tasks = self.in_tasks(x.rows(), |rows| {
            let mut batch = Batch::new(self.neighbours + 1, x.columns());
            let parts = pieces(rows, batch.width).map(|rows| {
                let by_mean = by_mean.slice(s![rows.clone(), ..]);
                self.batch_gradient(
                    &mut batch,
                    x.slice(rows.clone()),
                    by_mean,
                    &by_variance[rows],
                )
            });
            Ok(linalg::stack_rows(
                &parts.collect::<Result<Vec<_>>>()?,
                x.columns(),
            ))
        })?;
        Ok(linalg::stack_rows(&tasks, x.columns()))
    }

    fn marginals(&self) -> Result<Marginals> {
        let (solved, precisions) = self.weights.marginals(self.rows.targets.view());
        Ok(self.rows.restore(&solved, &precisions))
    }

    fn correction(&self, weights: ArrayView1<f64>, draw: &mut Simulation) -> Result<Correction> {
        let simulated = draw.observe(self.rows.design(self.graph()), &self.covariance);
        let errors = mix(self.rows.targets.view(), weights) - simulated;
        let rows = Arranged {
            targets: errors.insert_axis(Axis(1)),
            ..Arranged::clone(&self.rows)
        };
        Ok(Correction::Mean(Box::new(Self {
            weights: self.weights.given(rows.targets.view()),
            rows: Arc::new(rows),
            ..self.clone()
        })))
    }

    fn predict_from(&mut self, neighbours: usize) {
        let rows = Arranged::clone(&self.rows);
        *self = Self::new(
            &self.covariance,
            rows,
            self.weights.clone(),
            neighbours,
            self.limit,
        );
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
