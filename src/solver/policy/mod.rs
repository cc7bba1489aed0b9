//! Every choice of a solver or a size. An engine does what its [`Plan`] says, or fails.
//!
//! Here is the plan for an objective, which is exact while it can be. `refinement` goes on from that
//! to the cheapest one for a posterior, within a `budget`, by the `closeness` of each `trial`.
//! `learning` sizes the subsets and blocks of a search, and `weak_rows` says where inducing points replace those.

mod budget;
mod closeness;
mod learning;
mod refinement;
mod trial;
mod weak_rows;

use std::collections::HashSet;
use std::sync::Arc;

use super::vecchia::Approximation;
use super::{Design, Plan, Solver, cells, dense, sparse, state_space, toeplitz};
use crate::data::points::{Points, Spread};
use crate::error::{Error, Result};
use crate::kernel::Covariance;
use crate::numeric::memory::MemoryLimit;
use crate::numeric::slices;

pub(crate) use closeness::Answers;
pub(crate) use learning::{Learning, block_counts, objective_engine, rows_to_move};
pub(crate) use trial::Checked;

/// Up to this many rows, `Solver::Auto` predicts exactly.
const MOST_EXACT: usize = 2000;

/// The neighbours of `Solver::Auto` in the likelihood, and behind a prediction that was not checked.
const NEIGHBOURS: usize = 30;
const FEW_TO_PREDICT: usize = 150;

/// The most neighbours that a user may ask for. Time grows with their cube.
const MOST_IN_LIKELIHOOD: usize = 300;
const MOST_TO_PREDICT: usize = 2000;

/// The most pseudo-observations whose objective `Solver::Auto` takes exactly, since each evaluation
/// takes many factorisations.
const MOST_EXACT_PSEUDO: usize = 5000;

/// Up to this many pseudo-observations, the dense solver is as quick as Vecchia's.
const FEW_PSEUDO: usize = 500;

/// The rows that stand for all where a size is judged.
const SAMPLE: usize = 2000;

/// Up to this many states a search stays in state space, even where that has become the slower way.
const FEW_STATES: usize = 128;

/// The plan for a kernel of noise alone, which a filter takes in linear time on any columns.
pub(crate) const WITHOUT_SIGNAL: Plan = Plan::FILTER;

/// The plan for a block of near rows.
pub(crate) const FOR_BLOCKS: Plan = Plan::DenseOnSites;

/// The plan for a gradient by the inputs, which only the dense solver has.
pub(crate) const FOR_UNKNOWN_INPUTS: Plan = Plan::Dense;

/// What is asked of the solvers.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Request {
    solver: Solver,
    pub(crate) limit: MemoryLimit,
}

/// What the solver will be given.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Readings {
    Normal,
    /// Normal values and gradients.
    WithGradients,
    /// Pseudo-observations, for so many `latents` functions.
    Pseudo {
        latents: usize,
        /// For classes and counts, the harmonic mean of the variance of what each says of its own latent value.
        typical: Option<f64>,
    },
}

impl Readings {
    fn latents(self) -> usize {
        match self {
            Self::Pseudo { latents, .. } => latents,
            _ => 1,
        }
    }
}

/// Rows to be solved at some hyperparameters.
pub(crate) struct Job<'a> {
    pub(crate) request: Request,
    pub(crate) covariance: &'a Covariance,
    pub(crate) x: &'a Arc<Points>,
    /// The variance of each row's own noise.
    pub(crate) noise: Option<&'a [f64]>,
    pub(crate) readings: Readings,
}

impl Job<'_> {
    /// The plan that suits it. The inducing points of an `earlier` sparse one stay. One that is too
    /// large is refused here, since a search would only come to it after all its subsets.
    pub(crate) fn plan(&self, earlier: Option<&Plan>) -> Result<Plan> {
        let Self {
            request,
            covariance,
            x,
            noise,
            readings,
        } = *self;
        let design = Design::new(x, noise);
        let plan = match readings {
            Readings::WithGradients => return request.plan_with_gradients(covariance, x),
            Readings::Normal => request.choose(covariance, design, usize::MAX, earlier)?,
            Readings::Pseudo { .. } if request.solver == Solver::Toeplitz => {
                let what =
                    "`Solver::Toeplitz` takes only `Likelihood::Gaussian`, with plain readings";
                return Err(Error::unsupported(what, "use `Solver::Auto`"));
            }
            Readings::Pseudo { latents, .. } => {
                // Pseudo-observations always have some noise.
                let some = vec![1.0; x.rows()];
                let most_dense = MOST_EXACT_PSEUDO.min(request.limit.side(latents));
                request.choose(covariance, Design::new(x, Some(&some)), most_dense, earlier)?
            }
        };
        let plan = match plan {
            Plan::Vecchia(plan) => request.vecchia_or_dense(plan, x, readings)?,
            plan => plan,
        };
        request.check_dense(&plan, x.rows(), readings.latents())?;
        Ok(plan)
    }

    /// Whether `Solver::Auto` keeps to a dense plan. A series has one only where that is quicker than
    /// its exact filter.
    fn stays_exact(&self) -> bool {
        self.x.rows() <= MOST_EXACT || state_space::states(self.covariance).is_ok()
    }

    fn least_noise(&self) -> f64 {
        let noise = self.covariance.row_noise(self.x.all(), self.noise);
        noise.into_iter().fold(f64::MAX, f64::min)
    }

    /// The widths of cells in which f has this `share` of a row's noise, as judged at a `sample`. A
    /// link bends within a unit, however little a row says.
    fn cell_widths(&self, sample: &Points, share: f64) -> Vec<f64> {
        let noise = match self.readings {
            Readings::Pseudo {
                typical: Some(variance),
                ..
            } => variance.min(1.0),
            _ => self.least_noise(),
        };
        cells::widths(self.covariance, sample, noise, share)
    }

    /// Rows spread over all the data, whatever their order.
    fn sample(&self) -> Points {
        self.x
            .select(&slices::evenly(Spread::new(self.x).order(), SAMPLE))
    }
}

impl Request {
    pub(crate) fn new(solver: Solver, limit: MemoryLimit) -> Self {
        Self { solver, limit }
    }

    fn is_automatic(self) -> bool {
        self.solver == Solver::Auto
    }

    /// For a model of so many `rows` that is to replace one on a `present` plan, which has so many
    /// `held` rows. `Solver::Auto` makes do with the room beside a dense factor where it may
    /// approximate, and otherwise a second factor must fit there.
    pub(crate) fn beside(self, present: &Plan, held: usize, rows: usize) -> Result<Self> {
        if !present.is_dense() {
            return Ok(self);
        }
        let numbers = held * held;
        if self.is_automatic() && *present == Plan::Dense && rows > MOST_EXACT {
            let bytes = numbers as u64 * size_of::<f64>() as u64;
            return Ok(Self::new(
                self.solver,
                MemoryLimit(self.limit.0.saturating_sub(bytes)),
            ));
        }
        if matches!(self.solver, Solver::Auto | Solver::Dense) {
            let what = || format!("a second factor of {rows} points beside the present one");
            let both = rows.saturating_mul(rows).saturating_add(numbers);
            let remedy = "drop this posterior, and then fit or condition afresh";
            self.limit.check((both, 1), what, remedy)?;
        }
        Ok(self)
    }

    /// For a subset that is small enough to be solved exactly.
    pub(crate) fn exact(self) -> Self {
        Self::new(Solver::Auto, self.limit)
    }

    fn plan_with_gradients(self, covariance: &Covariance, x: &Points) -> Result<Plan> {
        covariance.slope_variance(&x.block(0..1).to_rows(), 0, "observing gradients")?;
        match self.solver {
            Solver::Auto | Solver::Dense => {
                dense::check_size_with_gradients(x, self.limit).map(|()| Plan::DenseWithGradients)
            }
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
            Approximation::plain(neighbours, to_predict, covariance, design.x).map(Plan::Vecchia)
        };
        let is_too_large = n > most_dense || (n > NEIGHBOURS && !self.limit.fits((n, n)));
        match (self.solver, earlier) {
            (_, Some(plan @ Plan::Sparse(_))) => {
                sparse::check_noise(covariance, design).map(|()| plan.clone())
            }
            (Solver::Auto, _) if self.prefers_state_space(covariance, n) => Ok(Plan::StateSpace {
                most_states: self.most_states(n),
            }),
            (Solver::Auto, _) if n > MOST_EXACT && self.has_few_sites(design.x) => {
                Ok(Plan::DenseOnSites)
            }
            (Solver::Auto, _) if is_too_large => vecchia(NEIGHBOURS, FEW_TO_PREDICT),
            (Solver::Auto | Solver::Dense, _) => Ok(Plan::Dense),
            (Solver::StateSpace, _) => {
                state_space::check_size(state_space::states(covariance)?, n, self.limit)?;
                Ok(Plan::FILTER)
            }
            (Solver::Toeplitz, _) => toeplitz::check(covariance, design).map(|()| Plan::Toeplitz),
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

    fn has_few_sites(self, x: &Points) -> bool {
        let most = MOST_EXACT.min(x.rows() / 2).min(self.limit.side(2));
        count_sites(x, most + 1) <= most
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

    /// Vecchia's approximation, unless the dense solver gives its limit for no more work.
    fn vecchia_or_dense(self, plan: Approximation, x: &Points, readings: Readings) -> Result<Plan> {
        let m = plan.neighbours;
        let to_predict = plan.prediction_neighbours;
        let is_costly = |n: usize| m > MOST_IN_LIKELIHOOD || to_predict.min(n) > MOST_TO_PREDICT;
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
        let is_few = matches!(readings, Readings::Pseudo { .. })
            && sites <= FEW_PSEUDO
            && self.limit.fits((sites, sites));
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
            plan.check_size(x.rows(), self.limit)?;
            return Err(Error::argument(
                "solver",
                format!("has {m} neighbours, and {to_predict} to predict"),
                format!(
                    "give it at most {MOST_IN_LIKELIHOOD}, and {MOST_TO_PREDICT} to predict; 30 are \
                     usually enough"
                ),
            ));
        }
        Ok(Plan::Vecchia(plan))
    }

    /// Refuses a dense plan whose factors, one for each class, do not fit together.
    fn check_dense(self, plan: &Plan, rows: usize, classes: usize) -> Result<()> {
        if *plan != Plan::Dense {
            return Ok(());
        }
        if classes == 1 {
            return dense::check_size(rows, self.limit);
        }
        let what = || format!("the dense solver on {rows} points in {classes} classes");
        let remedy = "use `Solver::vecchia` or `Solver::sparse`";
        (self.limit).check((rows, rows.saturating_mul(classes)), what, remedy)
    }
}

/// The number of distinct points, or `enough` if there are more.
fn count_sites(x: &Points, enough: usize) -> usize {
    let mut sites = HashSet::new();
    for point in x.view().rows() {
        sites.insert(slices::key(point));
        if sites.len() == enough {
            break;
        }
    }
    sites.len()
}
