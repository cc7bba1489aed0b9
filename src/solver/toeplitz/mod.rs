//! Exact inference on an evenly spaced series, in O(n²) time and O(n) memory for a kernel of any detail.
//!
//! Let u = Dy be the first reading and then each change from one to the next. Under stationary kernels,
//! walks and lines the changes are stationary, so DKDᵀ = [[a, bᵀ], [b, T]] with T Toeplitz. All of that
//! follows from the first two columns of K. `inverse` solves with it, and `conditioned` predicts.

mod conditioned;
mod inverse;

use std::sync::Arc;

use ndarray::Array2;

use super::Design;
use super::contract::{Conditioned, Engine, Evidence, Rows};
use super::derivatives::Derivatives;
use crate::data::points::Points;
use crate::error::{Error, Result};
use crate::kernel::{Covariance, Gradient};
use crate::numeric::memory::MemoryLimit;
use crate::numeric::toeplitz::Convolver;
use crate::numeric::{linalg, slices};
use conditioned::Solved;
use inverse::{Inverse, changes};

/// The most rows. Time grows with their square.
const MOST_ROWS: usize = 200_000;

/// The share of a step by which a time may be off, and that of the largest covariance by which the
/// changes may seem not to be stationary.
const UNEVEN: f64 = 1e-7;
const UNSTEADY: f64 = 1e-6;

/// Fails unless the rows of `design` and the kernel suit this solver.
pub(super) fn check(covariance: &Covariance, design: Design) -> Result<()> {
    let x = design.x;
    let n = x.rows();
    let refuse = |what: &str| {
        let what = format!("`Solver::Toeplitz` needs {what}");
        Err(Error::unsupported(what, "use `Solver::Auto`"))
    };
    if !(3..=MOST_ROWS).contains(&n) {
        return refuse(&format!("from 3 to {MOST_ROWS} rows"));
    }
    let is_even = |c: usize| {
        let times = x.column(c);
        let step = (times[n - 1] - times[0]) / (n - 1) as f64;
        let error = |(i, time): (usize, &f64)| (time - times[0] - i as f64 * step).abs();
        times
            .iter()
            .enumerate()
            .all(|own| error(own) <= UNEVEN * step.abs())
    };
    if !covariance
        .expression
        .signal
        .columns()
        .into_iter()
        .all(is_even)
    {
        return refuse("rows in order, at even steps");
    }
    let noise = design.row_noise(covariance, 0..n);
    if noise.iter().any(|&own| own != noise[0] || own == 0.0) {
        return refuse("the same noise in every row, and some");
    }
    let with_change = |first: usize| {
        let pair = covariance
            .signal()
            .matrix(x.all(), x.block(first..first + 2));
        changes(
            (&pair.column(1) - &pair.column(0))
                .as_slice()
                .expect("contiguous"),
        )
    };
    let early = with_change(0);
    let late = with_change(n - 2);
    let allowed = UNSTEADY * (slices::largest(&early[1..]) + noise[0]);
    let is_same = |(early, late): (&f64, &f64)| (early - late).abs() <= allowed;
    match early[1..].iter().zip(late.iter().rev()).all(is_same) {
        true => Ok(()),
        false => refuse("a kernel whose changes are alike at all times"),
    }
}

#[derive(Debug)]
pub(super) struct Toeplitz {
    x: Arc<Points>,
    convolver: Convolver,
    limit: MemoryLimit,
    /// That of the latest call, and its values.
    known: Option<(Covariance, Option<f64>, Inverse)>,
}

impl Toeplitz {
    pub(super) fn new(x: Arc<Points>, limit: MemoryLimit) -> Self {
        Self {
            convolver: Convolver::new(x.rows() - 1),
            x,
            limit,
            known: None,
        }
    }

    fn inverse(&mut self, covariance: &Covariance, rows: Rows) -> Result<&Inverse> {
        let own = rows.noise.map(|noise| noise[0]);
        let is_same = |(at, noise, _): &(Covariance, Option<f64>, Inverse)| {
            (&at.values, at.jitter, *noise) == (&covariance.values, covariance.jitter, own)
        };
        let known = match self.known.take().filter(is_same) {
            Some(known) => known,
            None => {
                let mut columns = covariance.signal().matrix(self.x.all(), self.x.block(0..2));
                let noise = Design::new(&self.x, rows.noise).row_noise(covariance, 0..1)[0];
                columns[(0, 0)] += noise;
                columns[(1, 1)] += noise;
                (
                    covariance.clone(),
                    own,
                    Inverse::new(&columns, &self.convolver)?,
                )
            }
        };
        Ok(&self.known.insert(known).2)
    }

    /// The evidence, and K⁻¹Y.
    fn solve(&mut self, covariance: &Covariance, rows: Rows) -> Result<(Evidence, Array2<f64>)> {
        let inverse = self.inverse(covariance, rows)?;
        let solved = inverse.solve(rows.targets);
        let gram = linalg::product(rows.targets.t(), solved.view());
        let evidence = Evidence {
            log_determinant: inverse.log_determinant,
            gram: 0.5 * (&gram + &gram.t()),
            trace: 0.0,
        };
        Ok((evidence, solved))
    }
}

impl Engine for Toeplitz {
    fn evidence(
        &mut self,
        covariance: &Covariance,
        rows: Rows,
        wanted: Option<Derivatives>,
    ) -> Result<Evidence> {
        let (evidence, solved) = self.solve(covariance, rows)?;
        let Some(wanted) = wanted.map(Derivatives::without_points).transpose()? else {
            return Ok(evidence);
        };
        if wanted.noise.is_some() {
            let what = "`Solver::Toeplitz` cannot learn a transform of known noise";
            return Err(Error::unsupported(what, "use `Solver::Auto`"));
        }
        let convolver = self.convolver.clone();
        let weights = (self.inverse(covariance, rows)?).weights(&solved, wanted.draws, &convolver);
        let first = self.x.block(0..2);
        let by_noise = weights[(0, 0)] + weights[(1, 1)];
        covariance.contract_row_noise(
            first.slice(0..1),
            &[by_noise],
            Gradient::new(wanted.parameters),
        );
        let by_pair = weights.as_slice_memory_order().expect("contiguous");
        (covariance.signal()).contract(
            self.x.all(),
            first,
            by_pair,
            Gradient::new(wanted.parameters),
        );
        Ok(evidence)
    }

    fn condition(
        &mut self,
        covariance: &Covariance,
        rows: Rows,
    ) -> Result<(Evidence, Box<dyn Conditioned>)> {
        let (evidence, solved) = self.solve(covariance, rows)?;
        let conditioned = Solved {
            inverse: self.inverse(covariance, rows)?.clone(),
            x: self.x.clone(),
            noise: rows.noise.map(<[f64]>::to_vec),
            covariance: covariance.clone(),
            limit: self.limit,
            solved,
        };
        Ok((evidence, Box::new(conditioned)))
    }
}
