//! What the `policy` decided, as plain data.

use std::fmt;
use std::sync::Arc;

use super::cells::Cells;
use super::contract::Engine;
use super::dense::{self, Dense};
use super::sparse::Sparse;
use super::state_space::StateSpace;
use super::toeplitz::Toeplitz;
use super::vecchia::{Approximation, Layout};
use super::{Solver, merged};
use crate::data::points::Points;
use crate::error::Result;
use crate::numeric::memory::MemoryLimit;

/// A solver together with whatever its approximation depends on. The same plan, rows and
/// hyperparameters give the same answers.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Plan {
    Dense,
    /// With the rows at each point merged.
    DenseOnSites,
    /// With a row for each partial derivative too.
    DenseWithGradients,
    /// The inducing points.
    Sparse(Arc<Points>),
    Vecchia(Approximation),
    Toeplitz,
    /// Values that need more states fail with [`TOO_MANY_STATES`](super::TOO_MANY_STATES).
    StateSpace {
        most_states: usize,
    },
}

impl Plan {
    /// State space, for as many states as it takes.
    pub(super) const FILTER: Self = Self::StateSpace {
        most_states: usize::MAX,
    };

    pub(crate) fn engine(&self, x: &Arc<Points>, limit: MemoryLimit) -> Result<Box<dyn Engine>> {
        match self {
            Self::Dense => Ok(Box::new(Dense::new(x.clone(), limit)?)),
            Self::DenseOnSites => {
                let cells = Cells::new(x, &[]);
                Ok(merged::engine(
                    x,
                    &cells,
                    Self::Dense.engine(&cells.sites, limit)?,
                ))
            }
            Self::DenseWithGradients => dense::with_gradients(x, limit),
            Self::Sparse(points) => Ok(Box::new(Sparse::new(x.clone(), points.clone(), limit)?)),
            Self::Vecchia(plan) => {
                Layout::new(Cells::new(x, &plan.cells), plan, limit)?.engine(x, plan, limit)
            }
            Self::Toeplitz => Ok(Box::new(Toeplitz::new(x.clone(), limit))),
            Self::StateSpace { most_states } => {
                Ok(Box::new(StateSpace::new(x.clone(), *most_states, limit)))
            }
        }
    }

    /// Whether its answers are the dense solver's, to rounding.
    pub(crate) fn is_exact(&self) -> bool {
        !matches!(self, Self::Sparse(_) | Self::Vecchia(_))
    }

    /// Whether it holds a matrix of every reading with every other.
    pub(crate) fn is_dense(&self) -> bool {
        matches!(self, Self::Dense | Self::DenseWithGradients)
    }

    /// Whether its likelihood is a lower bound on the exact one.
    pub(crate) fn is_lower_bound(&self) -> bool {
        matches!(self, Self::Sparse(_))
    }

    pub(crate) fn solver(&self) -> Solver {
        match self {
            Self::Dense | Self::DenseOnSites | Self::DenseWithGradients => Solver::Dense,
            Self::Sparse(points) => Solver::sparse(points.rows()),
            Self::Vecchia(plan) => Solver::Vecchia {
                neighbours: plan.neighbours,
                prediction_neighbours: plan.prediction_neighbours,
            },
            Self::StateSpace { .. } => Solver::StateSpace,
            Self::Toeplitz => Solver::Toeplitz,
        }
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Dense | Self::DenseWithGradients => f.write_str("dense"),
            Self::DenseOnSites => f.write_str("dense, with the rows at each point merged"),
            Self::Sparse(points) => write!(f, "sparse with {} inducing points", points.rows()),
            Self::Vecchia(plan) => plan.fmt(f),
            Self::StateSpace { .. } => f.write_str("state-space"),
            Self::Toeplitz => f.write_str("Toeplitz"),
        }
    }
}

#[cfg(test)]
mod tests {
    use approx::assert_abs_diff_eq;

    use super::*;
    use crate::kernel::{Matern12, Noise};
    use crate::solver::contract::Rows;
    use crate::solver::derivatives::{Derivatives, Movable};
    use crate::solver::policy::{Job, Readings, Request};
    use crate::solver::testing::Example;

    #[test]
    fn engines_take_new_noise_give_marginals_and_refuse_gradients_that_they_lack() -> Result<()> {
        let x = Vec::from_iter((0..20).map(|i| f64::from(i * i % 41) / 9.0));
        let model = Example::new(Matern12::new() + Noise::new(), &x)?;
        let covariance = model.covariance(vec![1.0, 0.3, 0.01]);
        let limit = MemoryLimit::DEFAULT;
        let targets = ndarray::aview1(&x).insert_axis(ndarray::Axis(1));
        for solver in [
            Solver::Dense,
            Solver::StateSpace,
            Solver::sparse(7),
            Solver::vecchia(18),
        ] {
            let job = Job {
                request: Request::new(solver, limit),
                covariance: &covariance,
                x: &model.x,
                noise: None,
                readings: Readings::Normal,
            };
            let plan = job.plan(None)?;
            let mut engine = plan.engine(&model.x, limit)?;
            for level in [0.1, 0.02] {
                let noise = Vec::from_iter(x.iter().map(|x| level * x));
                let rows = Rows {
                    targets: targets.view(),
                    noise: Some(&noise),
                };
                let evidence = engine.evidence(&covariance, rows, None)?;
                let (fresh, given) = plan.engine(&model.x, limit)?.condition(&covariance, rows)?;
                assert_abs_diff_eq!(
                    evidence.log_determinant,
                    fresh.log_determinant,
                    epsilon = 1e-13
                );
                let (means, variances) = given.predict(&model.expression.signal, model.x.all())?;
                let marginals = given.marginals()?;
                for (i, noise) in noise.iter().map(|own| own + 0.01).enumerate() {
                    let omitted = marginals.omitted.as_ref().map_or(0.0, |all| all[i]);
                    let variance = noise - noise * noise * marginals.precisions[i] + omitted;
                    let mean = targets[(i, 0)] - noise * marginals.solved[(i, 0)];
                    assert_abs_diff_eq!(
                        [mean, variance][..],
                        [means[(i, 0)], variances[i]][..],
                        epsilon = 1e-6
                    );
                }
            }
            for (kind, owner) in [
                (Movable::Inputs, Solver::Dense),
                (Movable::InducingPoints, Solver::sparse(7)),
            ] {
                let points = Some((kind, &mut [0.0; 20][..]));
                let parameters = &mut [0.0; 3];
                let wanted = Derivatives::new(parameters).with_points(points);
                let rows = Rows {
                    targets: targets.view(),
                    noise: None,
                };
                assert_eq!(
                    engine.evidence(&covariance, rows, Some(wanted)).is_ok(),
                    solver == owner
                );
            }
        }
        Ok(())
    }
}
