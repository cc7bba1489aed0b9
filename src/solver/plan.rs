//! The choice of a solver.

use std::fmt;
use std::sync::Arc;

use super::contract::Engine;
use super::dense::Dense;
use super::sparse::{self, Sparse};
use super::state_space::{self, StateSpace};
use super::vecchia::{self, Neighbourhoods};
use crate::data::points::Points;
use crate::error::Result;
use crate::kernel::Covariance;
use crate::numeric::memory::MemoryLimit;
use crate::solver::Design;
use crate::solver::Solver;

/// The neighbours in the likelihood of `Solver::Auto`.
const NEIGHBOURS: usize = 30;

/// A solver together with whatever its approximation depends on. The same plan, rows and
/// hyperparameters give the same answers.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Plan {
    Dense,
    /// The inducing points.
    Sparse(Arc<Points>),
    Vecchia(Neighbourhoods),
    StateSpace,
}

impl Plan {
    /// The plan that suits these hyperparameters.
    pub(crate) fn choose(
        solver: Solver,
        covariance: &Covariance,
        design: Design,
        (limit, most_exact): (MemoryLimit, Option<usize>),
    ) -> Result<Self> {
        let n = design.rows();
        match solver {
            Solver::Auto if state_space::is_preferable(covariance, n, limit) => {
                Ok(Self::StateSpace)
            }
            Solver::Auto
                if n > most_exact.unwrap_or(n) || (n > NEIGHBOURS && !limit.fits((n, n))) =>
            {
                let plan = Neighbourhoods::new(NEIGHBOURS, 5 * NEIGHBOURS, covariance, design.x)?;
                Ok(Self::Vecchia(match most_exact {
                    Some(_) => plan,
                    None => plan.sized(covariance, design, limit)?,
                }))
            }
            Solver::Auto | Solver::Dense => Ok(Self::Dense),

            Solver::Sparse { inducing } => {
                let points = sparse::choose(inducing, covariance, design, limit)?;
                Ok(Self::Sparse(Arc::new(points)))
            }
            Solver::StateSpace => {
                state_space::check(covariance, design.rows(), limit).map(|()| Self::StateSpace)
            }
            Solver::Vecchia {
                neighbours,
                prediction_neighbours,
            } => Neighbourhoods::new(neighbours, prediction_neighbours, covariance, design.x)
                .map(Self::Vecchia),
        }
    }

    /// The plan for other rows, which keeps any inducing points.
    pub(crate) fn carried_to(
        &self,
        solver: Solver,
        covariance: &Covariance,
        design: Design,
        limits: (MemoryLimit, Option<usize>),
    ) -> Result<Self> {
        match self {
            Self::Sparse(_) => sparse::check_noise(covariance, design).map(|()| self.clone()),
            _ => Self::choose(solver, covariance, design, limits),
        }
    }

    pub(crate) fn engine(&self, x: &Arc<Points>, limit: MemoryLimit) -> Result<Box<dyn Engine>> {
        match self {
            Self::Dense => Ok(Box::new(Dense::new(x.clone(), limit)?)),
            Self::Sparse(points) => Ok(Box::new(Sparse::new(x.clone(), points.clone(), limit)?)),
            Self::Vecchia(plan) => vecchia::engine(plan, x, limit),
            Self::StateSpace => Ok(Box::new(StateSpace::new(x.clone(), limit))),
        }
    }

    /// Whether its answers are the dense solver's, to rounding.
    pub(crate) fn is_exact(&self) -> bool {
        matches!(self, Self::Dense | Self::StateSpace)
    }

    /// Whether its likelihood is a lower bound on the exact one.
    pub(crate) fn is_lower_bound(&self) -> bool {
        matches!(self, Self::Sparse(_))
    }

    /// If it is exact in linear time, about what a row costs, the least being 1.
    pub(crate) fn linear_cost(&self, covariance: &Covariance) -> Option<usize> {
        (*self == Self::StateSpace).then(|| state_space::cost(covariance))
    }

    pub(crate) fn solver(&self) -> Solver {
        match self {
            Self::Dense => Solver::Dense,
            Self::Sparse(points) => Solver::sparse(points.rows()),
            Self::Vecchia(plan) => Solver::Vecchia {
                neighbours: plan.neighbours,
                prediction_neighbours: plan.prediction_neighbours,
            },
            Self::StateSpace => Solver::StateSpace,
        }
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Dense => f.write_str("dense"),
            Self::Sparse(points) => write!(f, "sparse with {} inducing points", points.rows()),
            Self::Vecchia(plan) => {
                write!(
                    f,
                    "Vecchia with {} neighbours ({} to predict",
                    plan.neighbours, plan.prediction_neighbours
                )?;
                if let Some(closeness) = plan.closeness {
                    write!(
                        f,
                        ", which alone come within {closeness:.2} deviations of exact predictions"
                    )?;
                }
                f.write_str(if plan.is_refined {
                    "; means refined on the exact model)"
                } else {
                    ")"
                })
            }
            Self::StateSpace => f.write_str("state-space"),
        }
    }
}

#[cfg(test)]
mod tests {
    use approx::assert_abs_diff_eq;

    use super::*;
    use crate::kernel::{Matern12, Noise};
    use crate::process::GaussianProcess;
    use crate::solver::contract::Rows;
    use crate::solver::derivatives::{Derivatives, Movable};

    #[test]
    fn engines_take_new_noise_give_marginals_and_refuse_gradients_that_they_lack() -> Result<()> {
        let x = Vec::from_iter((0..20).map(|i| f64::from(i * i % 41) / 9.0));
        let model = GaussianProcess::new(Matern12::new() + Noise::new()).bind(&x, &x)?;
        let covariance = model.covariance(vec![1.0, 0.3, 0.01]);
        let limit = MemoryLimit::DEFAULT;
        let targets = model.target_columns()?;
        for solver in [
            Solver::Dense,
            Solver::StateSpace,
            Solver::sparse(7),
            Solver::vecchia(18),
        ] {
            let plan = Plan::choose(solver, &covariance, model.design(), (limit, None))?;
            let mut engine = plan.engine(&model.x, limit)?;
            for level in [0.1, 0.02] {
                let noise = Vec::from_iter(x.iter().map(|x| level * x));
                let rows = Rows {
                    targets: targets.view(),
                    noise: Some(&noise),
                };
                let evidence = engine.evidence(&covariance, rows, None)?;
                let (fresh, given) = plan.engine(&model.x, limit)?.condition(&covariance, rows)?;
                assert_eq!(evidence.log_determinant, fresh.log_determinant);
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
