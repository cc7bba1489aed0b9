//! The posterior means of one output or several, which share their points and their kernel.

use std::sync::Arc;

use ndarray::{Array1, Array2, ArrayView2, Axis, aview1, concatenate, s};

use super::estimate::Estimate;
use super::solution::Solution;
use crate::data::points::Block;
use crate::error::Result;
use crate::kernel::{Covariance, Node};
use crate::model::LatentTargets;
use crate::model::mean::Trend;
use crate::model::outputs::Detrended;
use crate::numeric::parallel::pieces;
use crate::solver::{Conditioned, Engine, Expansion, Marginals, Rows};

/// The outputs that share a factorisation, unless the rows are more. A solver's evidence takes the square of their
/// number.
const GROUP: usize = 1024;

#[derive(Debug, Clone)]
pub(crate) struct Means {
    groups: Vec<Group>,
    /// The mean of each output with its estimated coefficients, as a known one.
    pub(crate) trends: Vec<Trend>,
}

#[derive(Debug, Clone)]
struct Group {
    /// Given [H, r₁, r₂, …].
    conditioned: Arc<dyn Conditioned>,
    /// β, with a column for each output.
    betas: Array2<f64>,
}

impl Group {
    /// [H, r₁, r₂, …] → each r − Hβ.
    fn residuals(&self, columns: ArrayView2<f64>) -> Array2<f64> {
        let (basis, outputs) = columns.split_at(Axis(1), self.betas.nrows());
        &outputs - &basis.dot(&self.betas)
    }
}

impl Means {
    pub(crate) fn of_one(solution: &Solution) -> Self {
        Self {
            trends: vec![solution.targets.trend.given(solution.beta())],
            groups: vec![Group {
                conditioned: solution.conditioned.clone().into(),
                betas: solution.estimate.beta.clone().insert_axis(Axis(1)),
            }],
        }
    }

    /// Those of some `outputs` at the points of the `shared` targets. With them comes the factor on K that suits
    /// each, which is the mean square of its errors on each row given the others, over their variances.
    /// A few rows make most of that, so it is often too small. Where the likeliest factor is greater, it goes halfway
    /// there.
    pub(crate) fn of_several(
        outputs: &Detrended,
        shared: &LatentTargets,
        covariance: &Covariance,
        engine: &mut dyn Engine,
    ) -> Result<(Self, Array1<f64>)> {
        let n = shared.rows();
        let mut means = Self {
            groups: Vec::new(),
            trends: Vec::new(),
        };
        let mut factors = Vec::new();
        for own in pieces(0..outputs.trends.len(), GROUP.max(n)) {
            let residuals = outputs.residuals.slice(s![.., own.clone()]);
            let columns = shared
                .trend
                .basis_beside_all(shared.data.x.all(), residuals);
            let (evidence, conditioned) =
                engine.condition(covariance, Rows::new(columns.view(), None))?;
            let (estimates, quadratics) = Estimate::of_each(&evidence, &shared.trend, n)?;
            let group = Group {
                conditioned: conditioned.into(),
                betas: Array2::from_shape_fn((shared.trend.unknowns(), own.len()), |(k, j)| {
                    estimates[j].beta[k]
                }),
            };
            let Marginals {
                solved, precisions, ..
            } = group.conditioned.marginals()?;
            let variances = estimates[0].left_out_variances(solved.view(), &precisions);
            let weights =
                variances.mapv(|variance| if variance.is_finite() { variance } else { 0.0 });
            let counted = variances
                .iter()
                .filter(|variance| variance.is_finite())
                .count();
            let by_errors =
                weights.dot(&group.residuals(solved.view()).pow2()) / counted.max(1) as f64;
            let freedom = n.saturating_sub(shared.trend.unknowns()).max(1) as f64;
            let factor = |(errors, quadratic): (&f64, f64)| {
                errors.max((errors * quadratic / freedom).sqrt())
            };
            factors.extend(by_errors.iter().zip(quadratics).map(factor));
            let with_beta =
                |(trend, beta): (&Trend, ndarray::ArrayView1<f64>)| trend.given(&beta.to_vec());
            means.trends.extend(
                outputs.trends[own]
                    .iter()
                    .zip(group.betas.columns())
                    .map(with_beta),
            );
            means.groups.push(group);
        }
        Ok((means, factors.into()))
    }

    /// Their values at `x`, as points by outputs.
    pub(crate) fn values(&self, signal: &Node, x: Block) -> Result<Array2<f64>> {
        let of_group =
            |group: &Group| Ok(group.residuals(group.conditioned.means(signal, x)?.view()));
        let mut values = side_by_side(
            &self
                .groups
                .iter()
                .map(of_group)
                .collect::<Result<Vec<_>>>()?,
        );
        for (mut column, trend) in values.columns_mut().into_iter().zip(&self.trends) {
            column += &aview1(&trend.baseline(x)?);
        }
        Ok(values)
    }

    /// The gradient of one `output` by each point of `x`.
    pub(crate) fn gradient(&self, x: Block, output: usize) -> Result<Array2<f64>> {
        let size = self.groups[0].betas.ncols();
        let Group { conditioned, betas } = &self.groups[output / size];
        let weight = |(_, k): (usize, usize)| match k.checked_sub(betas.nrows()) {
            None => -betas[(k, output % size)],
            Some(j) => f64::from(j == output % size),
        };
        let weights = Array2::from_shape_fn((x.rows(), betas.nrows() + betas.ncols()), weight);
        Ok(conditioned.gradient_by_input(x, weights.view(), None)?
            + self.trends[output].baseline_gradient(x)?)
    }

    /// What they add to their trends as sums of kernels, with a column of weights for each, if they are such.
    pub(crate) fn expansion(&self) -> Option<Expansion> {
        let mut points = None;
        let mut weights = Vec::new();
        for group in &self.groups {
            let own = group.conditioned.expansion()?;
            weights.push(group.residuals(own.weights.view()));
            points = Some(own.points);
        }
        Some(Expansion {
            points: points?,
            weights: side_by_side(&weights),
        })
    }
}

fn side_by_side(parts: &[Array2<f64>]) -> Array2<f64> {
    concatenate(
        Axis(1),
        &Vec::from_iter(parts.iter().map(|part| part.view())),
    )
    .expect("equal heights")
}
