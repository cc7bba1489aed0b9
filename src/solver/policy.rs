//! Every choice of a solver or a size. An engine does what its [`Plan`] says, or fails.

use std::collections::HashSet;
use std::sync::Arc;

use super::vecchia::Neighbourhoods;
use super::{Design, Plan, Solver, sparse, state_space};
use crate::data::points::Points;
use crate::error::{Error, Result};
use crate::kernel::Covariance;
use crate::numeric::memory::MemoryLimit;

/// The neighbours in the likelihood of `Solver::Auto`, and its two choices for a prediction.
const NEIGHBOURS: usize = 30;
const FEW_TO_PREDICT: usize = 150;
const MANY_TO_PREDICT: usize = 300;

/// An error of this many deviations adds half a per cent to a band.
const CLOSE: f64 = 0.1;

/// The most rows on which Vecchia's means are refined, which takes O(n²) a step.
const MOST_REFINED: usize = 70_000;

/// The most neighbours that a user may ask for. Time grows with their cube.
const MOST_NEIGHBOURS: usize = 300;
const MOST_TO_PREDICT: usize = 2000;

/// The most pseudo-observations that `Solver::Auto` takes exactly, since each evaluation then
/// takes many factorisations.
const MOST_EXACT_PSEUDO: usize = 5000;

/// Up to this many pseudo-observations, the dense solver is as quick as Vecchia's.
const FEW_PSEUDO: usize = 500;

/// Up to this many rows `Solver::Auto` learns exactly. On more it does so only for subsets up to
/// the second size, and checks the result on one of the third.
const MOST_LEARNT_EXACTLY: usize = 6000;
const MOST_IN_EXACT_SUBSET: usize = 2000;
const ROWS_TO_CHECK: usize = 5000;

/// Data up to this size are searched whole.
const SEARCHED_WHOLE: usize = 1000;

/// The rows of a search's first subset, and the factor by which each later one is larger.
const FIRST_SUBSET: usize = 600;
const GROWTH: usize = 3;

/// Solvers for more rows than this take linear time, so a subset saves little unless it is small.
const LARGE: usize = 10_000;

/// The rows for each inducing point on which those first move, and the fewest in all.
const ROWS_PER_POINT: usize = 8;
const FEWEST_TO_MOVE_POINTS: usize = 4000;

/// The growth of subsets for an exact solver in linear time.
const LINEAR_GROWTH: usize = 10;

/// Up to this many states a search stays in state space, even where that has become the slower way.
const FEW_STATES: usize = 128;

/// The plan for a kernel of noise alone, which a filter takes in linear time on any columns.
pub(crate) const WITHOUT_SIGNAL: Plan = Plan::FILTER;

/// The plan for a gradient by the inputs, which only the dense solver has.
pub(crate) const FOR_UNKNOWN_INPUTS: Plan = Plan::Dense;

/// What is asked of the solvers.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Request {
    solver: Solver,
    pub(crate) limit: MemoryLimit,
    /// Whether the plan is for learning from so many rows that an approximation has to serve.
    pub(crate) is_for_learning: bool,
}

/// What the solver will be given.
pub(crate) enum Readings<'a> {
    Normal,
    /// Normal values and gradients.
    WithGradients,
    /// Pseudo-observations, for so many `latents` functions.
    Pseudo {
        latents: usize,
        /// About how much noise they have beyond the kernel's.
        noise: &'a dyn Fn() -> Option<Vec<f64>>,
    },
}

impl Request {
    pub(crate) fn new(solver: Solver, limit: MemoryLimit) -> Self {
        Self {
            solver,
            limit,
            is_for_learning: false,
        }
    }

    /// For a search on so many normal `rows`. One that `prefers_exact` is exact while it can be.
    pub(crate) fn for_learning(self, rows: usize, prefers_exact: bool) -> Self {
        let is_too_large =
            !self.limit.fits((rows, rows)) || (rows > MOST_LEARNT_EXACTLY && !prefers_exact);
        Self {
            is_for_learning: self.solver == Solver::Auto && is_too_large,
            ..self
        }
    }

    /// For a subset that is small enough to be solved exactly.
    pub(crate) fn exact(self) -> Self {
        Self::new(Solver::Auto, self.limit)
    }

    /// The plan that suits these hyperparameters. The inducing points of an `earlier` one stay.
    pub(crate) fn plan(
        self,
        covariance: &Covariance,
        design: Design,
        readings: Readings,
        earlier: Option<&Plan>,
    ) -> Result<Plan> {
        match readings {
            Readings::Normal => self.plan_normal(covariance, design, earlier),
            Readings::WithGradients => self.plan_with_gradients(covariance, design.x),
            Readings::Pseudo { latents, noise } => {
                let plan = self.plan_pseudo(covariance, design.x, latents, noise, earlier)?;
                self.check_classes(&plan, design.rows(), latents)?;
                Ok(plan)
            }
        }
    }

    fn plan_normal(
        self,
        covariance: &Covariance,
        design: Design,
        earlier: Option<&Plan>,
    ) -> Result<Plan> {
        let most_dense = match self.is_for_learning {
            true => MOST_IN_EXACT_SUBSET,
            false => usize::MAX,
        };
        let plan = self.choose(covariance, design, most_dense, earlier)?;
        let Plan::Vecchia(mut neighbourhoods) = plan else {
            return Ok(plan);
        };
        if self.solver == Solver::Auto && !self.is_for_learning {
            self.size(&mut neighbourhoods, covariance, design)?;
        }
        self.vecchia_or_dense(neighbourhoods, design.x)
    }

    fn plan_pseudo(
        self,
        covariance: &Covariance,
        x: &Points,
        latents: usize,
        noise: &dyn Fn() -> Option<Vec<f64>>,
        earlier: Option<&Plan>,
    ) -> Result<Plan> {
        // Pseudo-observations always have some noise.
        let some = vec![1.0; x.rows()];
        let most_dense = MOST_EXACT_PSEUDO.min(self.limit.side(latents));
        let plan = self.choose(covariance, Design::new(x, Some(&some)), most_dense, earlier)?;
        let Plan::Vecchia(mut neighbourhoods) = plan else {
            return Ok(plan);
        };
        if self.solver == Solver::Auto {
            self.size(
                &mut neighbourhoods,
                covariance,
                Design::new(x, noise().as_deref()),
            )?;
        }
        self.vecchia_or_dense(neighbourhoods.for_noisy_rows(), x)
    }

    fn plan_with_gradients(self, covariance: &Covariance, x: &Points) -> Result<Plan> {
        covariance.slope_variance(&x.block(0..1).to_rows(), 0, "observing gradients")?;
        match self.solver {
            Solver::Auto | Solver::Dense => Ok(Plan::DenseWithGradients),
            _ => Err(Error::unsupported(
                "only the dense solver takes gradients",
                "use `Solver::Auto`, or leave them out",
            )),
        }
    }

    /// The solver that was named, or else the fastest exact one, of which the dense one may have
    /// `most_dense` rows.
    fn choose(
        self,
        covariance: &Covariance,
        design: Design,
        most_dense: usize,
        earlier: Option<&Plan>,
    ) -> Result<Plan> {
        let n = design.rows();
        let vecchia = |neighbours, to_predict| {
            Neighbourhoods::new(neighbours, to_predict, covariance, design.x).map(Plan::Vecchia)
        };
        let is_too_large = n > most_dense || (n > NEIGHBOURS && !self.limit.fits((n, n)));
        match (self.solver, earlier) {
            (_, Some(plan @ Plan::Sparse(_))) => {
                sparse::check_noise(covariance, design).map(|()| plan.clone())
            }
            (Solver::Auto, _) if self.prefers_state_space(covariance, n) => Ok(Plan::StateSpace {
                most_states: self.most_states(n),
            }),
            (Solver::Auto, _) if is_too_large => vecchia(NEIGHBOURS, FEW_TO_PREDICT),
            (Solver::Auto | Solver::Dense, _) => Ok(Plan::Dense),
            (Solver::StateSpace, _) => {
                state_space::check_size(state_space::states(covariance)?, n, self.limit)?;
                Ok(Plan::FILTER)
            }
            (Solver::Sparse { inducing }, _) => {
                let points = sparse::choose(inducing, covariance, design, self.limit)?;
                Ok(Plan::Sparse(Arc::new(points)))
            }
            (
                Solver::Vecchia {
                    neighbours,
                    prediction_neighbours,
                },
                _,
            ) => vecchia(neighbours, prediction_neighbours),
        }
    }

    fn prefers_state_space(self, covariance: &Covariance, rows: usize) -> bool {
        state_space::states(covariance).is_ok_and(|states| {
            !self.is_dense_quicker(states, rows)
                && state_space::check_size(states, rows, self.limit).is_ok()
        })
    }

    /// Whether the dense solver fits, and is quicker for a likelihood with its gradient.
    fn is_dense_quicker(self, states: usize, rows: usize) -> bool {
        let break_even = match states {
            ..=state_space::MOST_SMALL => 12 + 2 * states * states / 3,
            _ => 16 * states + states * states / 64,
        };
        rows < break_even && self.limit.fits((rows, rows))
    }

    /// The states past which a search, as it comes to a cycle of ever more harmonics, needs another plan.
    fn most_states(self, rows: usize) -> usize {
        (FEW_STATES..state_space::MOST_STATES)
            .find(|&states| self.is_dense_quicker(states + 1, rows))
            .unwrap_or(usize::MAX)
    }

    /// Takes the fewest neighbours whose predictions come close to exact on the data, or else
    /// refines the means.
    fn size(
        self,
        plan: &mut Neighbourhoods,
        covariance: &Covariance,
        design: Design,
    ) -> Result<()> {
        let can_refine = design.rows() <= MOST_REFINED;
        // Rows with the same label lie anywhere, so no set of near rows would count as exact.
        if !plan.labels.is_empty() {
            plan.is_refined = can_refine;
            return Ok(());
        }
        let choices = [FEW_TO_PREDICT, MANY_TO_PREDICT];
        let Some([of_few, of_many]) = plan.errors(choices, covariance, design, self.limit)? else {
            return Ok(());
        };
        plan.closeness = Some(of_few);
        plan.is_refined = of_few > CLOSE && can_refine;
        if of_few > CLOSE && self.limit.fits((5 * MANY_TO_PREDICT, MANY_TO_PREDICT)) {
            plan.prediction_neighbours = MANY_TO_PREDICT;
            plan.closeness = Some(of_many);
        }
        Ok(())
    }

    /// Vecchia's approximation, unless the dense solver gives its limit for no more work.
    fn vecchia_or_dense(self, plan: Neighbourhoods, x: &Points) -> Result<Plan> {
        let m = plan.neighbours;
        let to_predict = plan.prediction_neighbours;
        let is_costly = |n: usize| m > MOST_NEIGHBOURS || to_predict.min(n) > MOST_TO_PREDICT;
        let most_if_costly = 10 * to_predict.max(m).min(1000);
        let dense = |plan: Plan, n: usize| {
            let what = || format!("the Vecchia solver with {m} neighbours on {n} points");
            let remedy = "use fewer neighbours; 30 are usually enough";
            self.limit.check((n, n), what, remedy).map(|()| plan)
        };
        if m >= x.rows() - 1 {
            return dense(Plan::Dense, x.rows());
        }
        let sites = count_sites(x, most_if_costly.max(FEW_PSEUDO).max(m + 1) + 1);
        let is_few = plan.is_latent && sites <= FEW_PSEUDO && self.limit.fits((sites, sites));
        if is_few || m >= sites - 1 || (is_costly(sites) && sites <= most_if_costly) {
            let has_repeats = sites < x.rows();
            return dense(
                if has_repeats {
                    Plan::DenseOnSites
                } else {
                    Plan::Dense
                },
                sites,
            );
        }
        if is_costly(sites) {
            super::vecchia::check_size(&plan, x.rows(), self.limit)?;
            return Err(Error::argument(
                "solver",
                format!("has {m} neighbours, and {to_predict} to predict"),
                format!(
                    "give it at most {MOST_NEIGHBOURS}, and {MOST_TO_PREDICT} to predict; 30 are \
                     usually enough"
                ),
            ));
        }
        Ok(Plan::Vecchia(plan))
    }

    /// Refuses a dense factor for each class, if those do not fit together.
    fn check_classes(self, plan: &Plan, rows: usize, classes: usize) -> Result<()> {
        if classes == 1 || *plan != Plan::Dense {
            return Ok(());
        }
        let what = || format!("the dense solver on {rows} points in {classes} classes");
        let remedy = "use `Solver::vecchia` or `Solver::sparse`";
        (self.limit).check((rows, rows.saturating_mul(classes)), what, remedy)
    }

    /// The rows on which values that were learnt on an approximation of so many are checked.
    pub(crate) fn rows_to_check(self, rows: usize) -> usize {
        ROWS_TO_CHECK.min(self.limit.side(2)).min(rows)
    }
}

/// The sizes of the subsets on which a search starts, before it comes to all `rows` on `plan`. The
/// first is to be solved exactly.
pub(crate) fn subset_sizes(plan: &Plan, covariance: &Covariance, rows: usize) -> Vec<usize> {
    if rows <= SEARCHED_WHOLE {
        return Vec::from_iter((!plan.is_exact()).then_some(rows));
    }
    let (first, growth) = match plan {
        Plan::StateSpace { .. } => {
            // In rows with up to four states.
            let cost = state_space::states(covariance).map_or(1, |d| (d * d / 16).max(1));
            ((LARGE / cost).max(FIRST_SUBSET), LINEAR_GROWTH)
        }
        _ => (FIRST_SUBSET, GROWTH),
    };
    std::iter::successors(Some(first), |size| Some(size * growth))
        .take_while(|size| 3 * size <= 2 * rows)
        .take_while(|&size| size <= LARGE || size * GROWTH * GROWTH <= rows)
        .collect()
}

/// The ever larger numbers of rows on which so many inducing `points` are moved.
pub(crate) fn rows_to_move(points: usize) -> impl Iterator<Item = usize> {
    let first = (ROWS_PER_POINT * points).max(FEWEST_TO_MOVE_POINTS);
    std::iter::successors(Some(first), |size| size.checked_mul(GROWTH))
}

/// The number of distinct points, or `enough` if there are more.
fn count_sites(x: &Points, enough: usize) -> usize {
    let mut sites = HashSet::new();
    for point in x.view().rows() {
        // Adding zero makes the two zeros one.
        sites.insert(Vec::from_iter(point.iter().map(|x| (x + 0.0).to_bits())));
        if sites.len() == enough {
            break;
        }
    }
    sites.len()
}
