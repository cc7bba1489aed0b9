//! The filter and its adjoint over all the rows, a block at a time. The way back recomputes each
//! block from the message at its start, so memory stays far below one message a row.

use super::stack::Blocks;
use std::f64::consts::LN_2;
use std::ops::Range;
use std::sync::Arc;

use ndarray::Array2;

use super::algebra::{Matrix, Vector};
use super::kalman::{Adjoints, Message, Messages, Tape, Visit};
use super::series::{Series, Spans};
use super::stack::Steps;
use super::system::System;
use crate::design::Design;
use crate::error::{Error, Result};
use crate::kernel::{Covariance, Gradient, Node};
use crate::parallel::pieces;
use crate::solver::contract::{Evidence, Rows};

/// A system with values, on a series.
#[derive(Debug, Clone)]
pub(super) struct Chain<M: Matrix> {
    pub(super) series: Arc<Series>,
    pub(super) system: Arc<System>,
    pub(super) covariance: Covariance,
    /// The rows' own noise, in order.
    pub(super) noise: Option<Arc<[f64]>>,
    /// h and g of the signal.
    pub(super) readout: [M::Vector; 2],
    /// The number of target columns.
    pub(super) columns: usize,
}

impl<M: Matrix> Chain<M> {
    pub(super) fn new(
        series: &Arc<Series>,
        system: &Arc<System>,
        covariance: &Covariance,
        rows: Rows,
    ) -> Self {
        let readout = system.readout(&covariance.expression.signal, &covariance.values);
        Self {
            series: series.clone(),
            system: system.clone(),
            covariance: covariance.clone(),
            readout: readout.map(|vector| Vector::padded(&vector)),
            noise: rows.noise.map(|noise| series.in_order(noise)),
            columns: rows.targets.ncols(),
        }
    }

    pub(super) fn rows(&self) -> usize {
        self.series.x.rows()
    }

    /// In order.
    pub(super) fn design(&self) -> Design<'_> {
        Design::new(&self.series.x, self.noise.as_deref())
    }

    /// h and g of some of the signal's terms.
    pub(super) fn readout_of(&self, part: &Node) -> [M::Vector; 2] {
        (self.system.readout(part, &self.covariance.values)).map(|vector| Vector::padded(&vector))
    }

    /// A and Q over each span.
    pub(super) fn transitions(&self, spans: &Spans) -> Steps {
        let (system, values) = (&self.system, &self.covariance.values);
        system.assemble(
            values,
            &mut system.transitions(values, spans, false),
            M::PADDED,
            spans.ends.len(),
        )
    }

    /// Room for blocks of up to `steps` rows.
    pub(super) fn tape(&self, steps: usize) -> Tape<M> {
        Tape::new(steps, self.system.size, self.columns)
    }

    /// This many messages of no data.
    pub(super) fn messages(&self, count: usize) -> Messages<M> {
        Messages::empty(count, self.system.size, self.columns)
    }

    /// Filters the rows at `places` from the message `start` of `starts`, and returns their noise.
    pub(super) fn filter(
        &self,
        tape: &mut Tape<M>,
        (starts, start): (&Messages<M>, usize),
        (places, transitions): (Range<usize>, &Steps),
        targets: &[f64],
    ) -> Vec<f64> {
        let targets = &targets[places.start * self.columns..];
        let noise = self.design().row_noise(&self.covariance, places);
        tape.filter(
            &self.readout,
            starts.get(start),
            transitions,
            &noise,
            targets,
        );
        noise
    }

    /// The evidence, and the message from the left before every `stride`th row, `stride` being a
    /// divisor of [`Matrix::BLOCK`]. ln |K| = Σ ln s and YᵀK⁻¹Y = Σ eeᵀ/s.
    pub(super) fn forward(
        &self,
        targets: &[f64],
        stride: usize,
    ) -> Result<(Evidence, Messages<M>)> {
        let (n, q, [h, g]) = (self.rows(), self.columns, &self.readout);
        let (variance, rounding) = (h.dot(g), n as f64 * f64::EPSILON);
        let mut starts = self.messages(n / stride + 1);
        let mut tape = self.tape(M::BLOCK.min(n));
        let (mut log_determinant, mut gram) = (0.0, Array2::zeros((q, q)));
        for places in pieces(0..n, M::BLOCK) {
            let (first, steps) = (places.start / stride, places.len());
            let transitions = self.transitions(&self.series.spans(places.clone()));
            let mut noise =
                self.filter(&mut tape, (&starts, first), (places, &transitions), targets);
            noise
                .iter_mut()
                .zip(&transitions.rounded)
                .for_each(|(noise, more)| *noise += more);
            for k in 1..=steps / stride {
                let (explained, means) = tape.filtered.get(k * stride);
                starts.set(first + k, explained, means);
            }

            // As in a dense factorisation, a smaller pivot is within its own rounding error.
            let pivots = &tape.pivots[..steps];
            let is_sound =
                |all, (s, noise): (&f64, &f64)| all & (*s > rounding * (variance + noise));
            if !pivots.iter().zip(&noise).fold(true, is_sound) {
                return Err(Error::NotPositiveDefinite);
            }
            log_determinant += log_product(pivots);
            add_gram(&mut gram, &tape.errors, pivots);
        }
        let evidence = Evidence {
            log_determinant,
            gram,
            trace: 0.0,
        };
        Ok((evidence, starts))
    }

    /// Adds the gradient of the log likelihood, given the message at the start of each block.
    pub(super) fn add_gradient(
        &self,
        targets: &[f64],
        starts: &Messages<M>,
        draws: f64,
        to: &mut [f64],
    ) {
        let (n, values) = (self.rows(), &self.covariance.values);
        let mut later = Message::<M>::empty(self.system.size, self.columns);
        let mut tape = self.tape(M::BLOCK.min(n));
        for block in (0..n.div_ceil(M::BLOCK)).rev() {
            let places = block * M::BLOCK..n.min((block + 1) * M::BLOCK);
            let (steps, x) = (places.len(), self.series.x.block(places.clone()));
            let mut of_factors =
                (self.system).transitions(values, &self.series.spans(places.clone()), true);
            let transitions = self
                .system
                .assemble(values, &mut of_factors, M::PADDED, steps);
            self.filter(&mut tape, (starts, block), (places, &transitions), targets);

            let mut adjoints = Adjoints::<M> {
                transitions: Steps {
                    a: transitions.a.zeroed(),
                    q: transitions.q.as_ref().map(Blocks::zeroed),
                    rounded: Vec::new(),
                },
                noise: vec![0.0; steps],
                g: self.readout[0].scaled(0.0),
                share: draws / self.columns as f64,
            };
            let visit = Visit::Gradient(&mut adjoints);
            tape.smooth(&self.readout[0], &mut later, (&transitions, steps), visit);
            (self.system).add_gradient(
                values,
                &of_factors,
                (&adjoints.transitions, adjoints.g.entries()),
                to,
            );
            (self.covariance).contract_row_noise(x, &adjoints.noise, Gradient::new(to));
        }
    }
}

/// Adds Σ eeᵀ/s.
fn add_gram(gram: &mut Array2<f64>, errors: &[f64], pivots: &[f64]) {
    let q = gram.nrows();
    for (i, j) in (0..q).flat_map(|i| (0..=i).map(move |j| (i, j))) {
        let terms = errors.chunks_exact(q).zip(pivots);
        gram[(i, j)] += terms.map(|(e, s)| e[i] / s * e[j]).sum::<f64>();
        gram[(j, i)] = gram[(i, j)];
    }
}

/// Σ ln of fewer than 1024 positive numbers, with one logarithm: their binary exponents add up,
/// and their mantissas, each under 2, multiply without overflow.
fn log_product(values: &[f64]) -> f64 {
    const FRACTION: u32 = f64::MANTISSA_DIGITS - 1;
    let (mut exponents, mut mantissas) = (0, 1.0);
    for bits in values.iter().map(|value| value.to_bits()) {
        exponents += (bits >> FRACTION) as i64 - i64::from(f64::MAX_EXP - 1);
        mantissas *= f64::from_bits(bits & ((1 << FRACTION) - 1) | 1.0_f64.to_bits());
    }
    exponents as f64 * LN_2 + mantissas.ln()
}
