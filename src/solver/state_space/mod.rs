//! Exact inference in O(n) along one column, for kernels that are the covariances of linear systems
//! (Särkkä and Solin, Applied Stochastic Differential Equations, chapter 12).
//!
//! `transition` and `system` turn a kernel into transitions, and `series` puts the rows in order.
//! `kalman` holds the recursions, `chain` runs them for the evidence and its gradient, and
//! `smoother` runs them around new points, for the predictions in `conditioned`.

mod chain;
mod conditioned;
mod kalman;

mod series;
mod small;
mod smoother;
mod stack;
mod system;
mod transition;

use std::sync::Arc;

use ndarray::ArrayView2;

use super::contract::{Conditioned, Derivatives, Engine, Evidence, Rows};
use crate::error::Result;
use crate::kernel::{Covariance, Node};
use crate::points::Points;
use crate::settings::MemoryLimit;
use chain::Chain;
use series::Series;
use smoother::Smoother;
use system::{MOST_STATES, System};

/// Evaluates `$body` with the constant `$D` the least of the sizes that holds the `$states`. Each
/// size is compiled apart, so they are few.
macro_rules! with_size {
    ($states:expr, [$($size:literal),+], |$D:ident| $body:expr) => {
        match $states {
            $(states if states <= $size => {
                const $D: usize = $size;
                $body
            })+
            _ => {
                const $D: usize = MOST_STATES;
                $body
            }
        }
    };
}

/// Fails with `Unsupported`, and says why, unless this solver takes the kernel.
pub(super) fn check(signal: &Node) -> Result<()> {
    System::new(signal).map(drop)
}

/// Whether this solver takes the kernel, and on so many `rows` does better than the dense one.
pub(super) fn is_preferable(signal: &Node, rows: usize, limit: MemoryLimit) -> bool {
    let dense_fits = limit.check((rows, rows), String::new, "").is_ok();
    System::new(signal).is_ok_and(|system| !dense_fits || rows >= break_even(system.size))
}

/// About what a row costs, in rows with up to four states.
pub(super) fn cost(signal: &Node) -> usize {
    System::new(signal).map_or(1, |system| (system.size.pow(2) / 16).max(1))
}

/// The rows from which a likelihood with its gradient is faster than the dense solver's.
fn break_even(states: usize) -> usize {
    let padded = if states > 16 { MOST_STATES } else { states };
    12 + 2 * padded * padded / 3
}

/// The kernel is first seen in a call, so that is where the rows are put in order.
#[derive(Debug)]
pub(super) struct StateSpace {
    x: Arc<Points>,
    prepared: Option<(Arc<Series>, Arc<System>)>,
    /// In the order of the series, row by row.
    targets: Vec<f64>,
}

impl StateSpace {
    pub(super) fn new(x: Arc<Points>) -> Self {
        Self {
            x,
            prepared: None,
            targets: Vec::new(),
        }
    }

    fn prepare(
        &mut self,
        covariance: &Covariance,
        targets: ArrayView2<f64>,
    ) -> Result<(Arc<Series>, Arc<System>)> {
        let prepared = match self.prepared.take() {
            Some(prepared) => prepared,
            None => {
                let system = System::new(&covariance.expression.signal)?;
                let series = Series::new(&self.x, system.column);
                (Arc::new(series), Arc::new(system))
            }
        };
        prepared.0.arrange(targets, &mut self.targets);
        Ok(self.prepared.insert(prepared).clone())
    }
}

impl Engine for StateSpace {
    fn evidence(
        &mut self,
        covariance: &Covariance,
        rows: Rows,
        wanted: Option<Derivatives>,
    ) -> Result<Evidence> {
        let wanted = wanted.map(Derivatives::by_parameter_only).transpose()?;
        let (series, system) = self.prepare(covariance, rows.targets)?;
        with_size!(system.size, [1, 2, 3, 4, 6, 8, 12, 16], |D| {
            let chain = Chain::<D>::new(&series, &system, covariance, rows);
            let (evidence, starts) = chain.forward(&self.targets, Chain::<D>::BLOCK)?;
            if let Some(wanted) = wanted {
                chain.add_gradient(&self.targets, &starts, wanted.draws, wanted.parameters);
            }
            Ok(evidence)
        })
    }

    fn condition(
        &mut self,
        covariance: &Covariance,
        rows: Rows,
    ) -> Result<(Evidence, Box<dyn Conditioned>)> {
        let (series, system) = self.prepare(covariance, rows.targets)?;
        with_size!(system.size, [2, 4, 8, 16], |D| {
            let chain = Chain::<D>::new(&series, &system, covariance, rows);
            let (evidence, smoother) = Smoother::new(chain, std::mem::take(&mut self.targets))?;
            Ok((evidence, Box::new(smoother)))
        })
    }
}

#[cfg(test)]
mod tests {
    use approx::assert_abs_diff_eq;

    use super::*;
    use crate::kernel::{Constant, Cosine, Matern12, Matern52, Noise};
    use crate::points::Block;
    use crate::process::GaussianProcess;
    use crate::solver::dense::Dense;

    #[test]
    fn parts_and_gradients_on_several_target_columns_are_those_of_dense() -> Result<()> {
        let kernel = Matern52::new() + Matern12::new() * (Cosine::new() + Constant::new());
        let x = Vec::from_iter((0..70).map(|i| f64::from(i * i % 67) / 9.0));
        let model = GaussianProcess::new(kernel + Noise::new()).bind(&x, &x)?;
        let values = vec![0.9, 1.1, 0.6, 2.0, 0.5, 1.3, 0.4, 0.05];
        let covariance = model.covariance(values);
        let mut targets = crate::linalg::matrix(70, 3);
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
        let found = answers(&mut StateSpace::new(model.x.clone()))?;
        let limit = model.settings.memory_limit;
        let expected = answers(&mut Dense::new(model.x.clone(), limit)?)?;
        assert_abs_diff_eq!(found[..], expected[..], epsilon = 1e-8);
        Ok(())
    }
}
