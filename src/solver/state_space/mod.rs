//! Exact inference in O(n) along one column, for kernels that are the covariances of linear systems
//! (Särkkä and Solin, Applied Stochastic Differential Equations, chapter 12).
//!
//! `transition`, `system` and `assembly` turn a kernel into transitions, and `series` puts the rows
//! in order. `kalman` holds the recursions, `sweep` runs them along a `chain` for the evidence and
//! its gradient, and `smoother` runs them around new points, for the predictions in `conditioned`.
//! `latest` goes on from the last row.

mod algebra;
mod assembly;
mod bands;
mod chain;
mod chunks;
mod conditioned;
mod influence;
mod kalman;
mod latest;
mod series;
mod small;
mod smoother;
mod stack;
mod sweep;
mod system;
mod transition;
mod wide;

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

pub(super) use system::MOST_STATES;

/// The most states for which code is compiled at a fixed size.
pub(super) const MOST_SMALL: usize = 16;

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

/// The error at values that give a cycle more harmonics than the plan or the memory allows. A search
/// takes it for a step too far.
pub(crate) const TOO_MANY_STATES: Error = Error::NotFinite {
    what: "the number of a cycle's harmonics",
};

/// The size of the kernel's state, or why it has none.
pub(super) fn states(covariance: &Covariance) -> Result<usize> {
    Ok(System::new(covariance)?.size)
}

/// Refuses so many `states` on so many `rows`, if they do not fit.
pub(super) fn check_size(states: usize, rows: usize, limit: MemoryLimit) -> Result<()> {
    if states <= MOST_SMALL {
        return Ok(());
    }
    let what = || format!("the state-space solver with {states} states on {rows} points");
    let messages = 2 * rows / Wide::STRIDE + 2 * Wide::BLOCK * parallel::threads(usize::MAX);
    let remedy = "use `Solver::vecchia` or `Solver::sparse`";
    limit.check((messages, states * states), what, remedy)
}

/// The kernel is first seen in a call, so that is where the rows are put in order.
#[derive(Debug)]
pub(super) struct StateSpace {
    x: Arc<Points>,
    most_states: usize,
    limit: MemoryLimit,
    series: Option<Arc<Series>>,
}

impl StateSpace {
    pub(super) fn new(x: Arc<Points>, most_states: usize, limit: MemoryLimit) -> Self {
        Self {
            x,
            most_states,
            limit,
            series: None,
        }
    }

    /// The rows in order, and the system at these values.
    fn prepare(&mut self, covariance: &Covariance) -> Result<(Arc<Series>, Arc<System>)> {
        let fits = |system: &System| {
            system.size <= self.most_states
                && check_size(system.size, self.x.rows(), self.limit).is_ok()
        };
        let system = System::new(covariance).ok().filter(fits);
        let system = system.ok_or(TOO_MANY_STATES)?;
        let series = self
            .series
            .get_or_insert_with(|| Arc::new(Series::new(&self.x, system.column)));
        Ok((series.clone(), Arc::new(system)))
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
        let (series, system) = self.prepare(covariance)?;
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
        let (series, system) = self.prepare(covariance)?;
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
    use crate::solver::dense::Dense;
    use crate::solver::testing::Example;

    #[test]
    fn parts_and_gradients_on_several_target_columns_are_those_of_dense() -> Result<()> {
        let kernel = Matern52::new() + Matern12::new() * (Cosine::new() + Constant::new());
        let x = Vec::from_iter((0..70).map(|i| f64::from(i * i % 67) / 9.0));
        let model = Example::new(kernel + Noise::new(), &x)?;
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
        let found = answers(&mut StateSpace::new(
            model.x.clone(),
            usize::MAX,
            MemoryLimit::DEFAULT,
        ))?;
        let limit = MemoryLimit::DEFAULT;
        let expected = answers(&mut Dense::new(model.x.clone(), limit)?)?;
        assert_abs_diff_eq!(found[..], expected[..], epsilon = 1e-8);
        Ok(())
    }
}
