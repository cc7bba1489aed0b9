//! Exact inference in O(n) along one column, for kernels that are the covariances of linear systems
//! (Särkkä and Solin, Applied Stochastic Differential Equations, chapter 12).
//!
//! `transition`, `system` and `assembly` turn a kernel into transitions, and `series` puts the rows
//! in order. `kalman` holds the recursions, `sweep` runs them along a `chain` for the evidence and
//! its gradient, and `smoother` runs them around new points, for the predictions in `conditioned`.

mod algebra;
mod assembly;
mod chain;
mod conditioned;
mod influence;
mod kalman;
mod series;
mod small;
mod smoother;
mod stack;
mod sweep;
mod system;
mod transition;
mod wide;

use super::dense::Dense;
use crate::numeric::parallel;
use std::sync::Arc;

use super::contract::{Conditioned, Engine, Evidence, Rows};
use super::derivatives::Derivatives;
use crate::data::points::Points;
use crate::error::{Error, Result};
use crate::kernel::Covariance;
use crate::numeric::memory::MemoryLimit;
use algebra::Matrix;
use chain::Chain;
use series::Series;
use small::Small;
use smoother::Smoother;
use system::System;
use wide::Wide;

/// The most states for which code is compiled at a fixed size.
const MOST_SMALL: usize = 16;

/// Evaluates `$body` with `$M` the matrix of the least of the sizes that holds the `$states`. Each
/// size is compiled apart, so they are few.
macro_rules! with_size {
    ($states:expr, [$($size:literal),+], |$M:ident| $body:expr) => {
        match $states {
            $(states if states <= $size => {
                type $M = Small<$size>;
                $body
            })+
            _ => {
                type $M = Wide;
                $body
            }
        }
    };
}

/// Fails, and says why, unless this solver takes the kernel on so many `rows`.
pub(super) fn check(covariance: &Covariance, rows: usize, limit: MemoryLimit) -> Result<()> {
    check_size(&System::new(covariance)?, rows, limit)
}

fn check_size(system: &System, rows: usize, limit: MemoryLimit) -> Result<()> {
    if system.size <= MOST_SMALL {
        return Ok(());
    }
    let what = || {
        format!(
            "the state-space solver with {} states on {rows} points",
            system.size
        )
    };
    let messages = 2 * rows / Wide::STRIDE + 2 * Wide::BLOCK * parallel::threads(usize::MAX);
    limit.check(
        (messages, system.size.pow(2)),
        what,
        "use `Solver::vecchia` or `Solver::sparse`",
    )
}

/// Whether this solver takes the kernel, and on so many `rows` does better than the dense one.
pub(super) fn is_preferable(covariance: &Covariance, rows: usize, limit: MemoryLimit) -> bool {
    System::new(covariance).is_ok_and(|system| {
        !is_dense_quicker(system.size, rows, limit) && check_size(&system, rows, limit).is_ok()
    })
}

/// About what a row costs, in rows with up to four states.
pub(super) fn cost(covariance: &Covariance) -> usize {
    System::new(covariance).map_or(1, |system| (system.size.pow(2) / 16).max(1))
}

/// Whether the dense solver fits, and is quicker for a likelihood with its gradient.
fn is_dense_quicker(states: usize, rows: usize, limit: MemoryLimit) -> bool {
    let break_even = match states {
        ..=MOST_SMALL => 12 + 2 * states * states / 3,
        _ => 16 * states + states * states / 64,
    };
    rows < break_even && limit.fits((rows, rows))
}

/// The kernel is first seen in a call, so that is where the rows are put in order.
#[derive(Debug)]
pub(super) struct StateSpace {
    x: Arc<Points>,
    limit: MemoryLimit,
    series: Option<Arc<Series>>,
}

impl StateSpace {
    pub(super) fn new(x: Arc<Points>, limit: MemoryLimit) -> Self {
        Self {
            x,
            limit,
            series: None,
        }
    }

    /// The system at these values, or none if a search has come to a cycle of so many harmonics
    /// that the dense solver is far quicker.
    fn prepare(&mut self, covariance: &Covariance) -> Result<Option<(Arc<Series>, Arc<System>)>> {
        let n = self.x.rows();
        let limit = self.limit;
        let system = match System::new(covariance) {
            Ok(system) if system.size > 128 && is_dense_quicker(system.size, n, limit) => {
                return Ok(None);
            }
            Ok(system) if check_size(&system, n, limit).is_ok() => system,
            _ if limit.fits((n, n)) => return Ok(None),
            _ => {
                return Err(Error::NotFinite {
                    what: "the number of a cycle's harmonics",
                });
            }
        };
        let series = self
            .series
            .get_or_insert_with(|| Arc::new(Series::new(&self.x, system.column)));

        Ok(Some((series.clone(), Arc::new(system))))
    }
}

impl Engine for StateSpace {
    fn evidence(
        &mut self,
        covariance: &Covariance,
        rows: Rows,
        wanted: Option<Derivatives>,
    ) -> Result<Evidence> {
        let wanted = wanted.map(Derivatives::without_points).transpose()?;
        let Some((series, system)) = self.prepare(covariance)? else {
            return Dense::new(self.x.clone(), self.limit)?.evidence(covariance, rows, wanted);
        };
        let targets = series.arrange(rows.targets);
        with_size!(system.size, [1, 2, 3, 4, 6, 8, 12, 16], |M| {
            let chain = Chain::<M>::new(&series, &system, covariance, rows);
            let (evidence, segments) = chain.forward(&targets, M::BLOCK)?;
            if let Some(wanted) = wanted {
                chain.add_gradient(&targets, segments, wanted);
            }
            Ok(evidence)
        })
    }

    fn condition(
        &mut self,
        covariance: &Covariance,
        rows: Rows,
    ) -> Result<(Evidence, Box<dyn Conditioned>)> {
        let Some((series, system)) = self.prepare(covariance)? else {
            return Dense::new(self.x.clone(), self.limit)?.condition(covariance, rows);
        };
        with_size!(system.size, [2, 4, 8, 16], |M| {
            let chain = Chain::<M>::new(&series, &system, covariance, rows);
            let (evidence, smoother) =
                Smoother::new(chain, series.arrange(rows.targets).into_owned())?;
            Ok((evidence, Box::new(smoother)))
        })
    }
}

#[cfg(test)]
mod tests {
    use approx::assert_abs_diff_eq;

    use super::*;
    use crate::data::points::Block;
    use crate::kernel::{Constant, Cosine, Matern12, Matern52, Noise};
    use crate::process::GaussianProcess;

    #[test]
    fn parts_and_gradients_on_several_target_columns_are_those_of_dense() -> Result<()> {
        let kernel = Matern52::new() + Matern12::new() * (Cosine::new() + Constant::new());
        let x = Vec::from_iter((0..70).map(|i| f64::from(i * i % 67) / 9.0));
        let model = GaussianProcess::new(kernel + Noise::new()).bind(&x, &x)?;
        let values = vec![0.9, 1.1, 0.6, 2.0, 0.5, 1.3, 0.4, 0.05];
        let covariance = model.covariance(values);
        let mut targets = crate::numeric::linalg::matrix(70, 3);
        (targets.indexed_iter_mut()).for_each(|((i, c), y)| *y = (x[i] + c as f64).sin());

        let noise = Vec::from_iter((0..70).map(|i| 0.01 * f64::from(i % 3)));
        let rows = Rows {
            targets: targets.view(),
            noise: Some(&noise),
        };
        let answers = |engine: &mut dyn Engine| -> Result<Vec<f64>> {
            let mut answers = vec![0.0; covariance.values.len()];
            let gradient = Some(Derivatives::new(&mut answers));
            let evidence = engine.evidence(&covariance, rows, gradient)?;
            answers.extend(&evidence.gram);
            let (_, conditioned) = engine.condition(&covariance, rows)?;
            for leaves in [0..1, 1..2, 2..3, 3..4, 1..4] {
                let part = model.expression.signal.through(&leaves);
                let new = Block::contiguous(&[-1.0, 3.3, 1.0, 9.0], 4, 1);
                let (means, variances) = conditioned.predict(&part, new)?;
                answers.extend(means.iter().chain(&variances));
            }
            Ok(answers)
        };
        let found = answers(&mut StateSpace::new(model.x.clone(), MemoryLimit::DEFAULT))?;
        let limit = model.settings.memory_limit;
        let expected = answers(&mut Dense::new(model.x.clone(), limit)?)?;
        assert_abs_diff_eq!(found[..], expected[..], epsilon = 1e-8);
        Ok(())
    }
}
