//! The filter and its adjoint over all the rows, in segments that threads share.
//!
//! Each segment is filtered as if no row came before it. Its [`Influence`] then gives every
//! segment its right start, from which it is filtered again for as long as that matters: for most
//! kernels a block, and to its end for those that never forget, such as a fixed season.
//!
//! The way back recomputes each block from the message at its start, so memory stays far below one
//! message a row.

use std::f64::consts::LN_2;
use std::ops::Range;

use ndarray::Array2;

use super::algebra::{Matrix, Vector};
use super::chain::Chain;
use super::influence::Influence;
use super::kalman::{Adjoints, Message, Messages, Tape, Visit};
use super::stack::Steps;
use crate::error::{Error, Result};
use crate::kernel::Gradient;
use crate::numeric::parallel::{self, pieces};
use crate::numeric::simd;
use crate::solver::contract::Evidence;
use crate::solver::derivatives::Derivatives;

/// The usual and the fewest rows in a segment with up to four states.
const USUAL_ROWS: usize = 16_000;
const FEWEST_ROWS: usize = 2400;

/// More states take fewer rows, but at least so many for each, so that joining segments costs
/// little.
const ROWS_A_STATE: usize = 16;

/// Under this many segments, the rows are filtered as one.
const FEWEST_SEGMENTS: usize = 4;

/// The error that a joint may leave, relative to its segment's share of the evidence.
const TOLERANCE: f64 = 1e-10;

/// Consecutive rows, filtered.
pub(super) struct Segment<M: Matrix> {
    pub(super) places: Range<usize>,
    /// The message from the left before every so many rows.
    pub(super) earlier: Messages<M>,
    /// The messages from either side at its end.
    pub(super) end: Message<M>,
    pub(super) later: Message<M>,
    /// One for each block.
    terms: Vec<Term>,
    influence: Influence<M>,
    /// The blocks that depend on its start.
    memory: usize,
}

/// A block's share of the evidence.
#[derive(Clone, Default)]
pub(super) struct Term {
    /// Σ ln s.
    pub(super) log_determinant: f64,
    /// Σ eeᵀ/s.
    pub(super) gram: Array2<f64>,
}

/// ln |K| = Σ ln s and YᵀK⁻¹Y = Σ eeᵀ/s.
fn evidence<M: Matrix>(segments: &[Segment<M>], columns: usize) -> Evidence {
    let mut log_determinant = 0.0;
    let mut gram = Array2::zeros((columns, columns));
    for term in segments.iter().flat_map(|segment| &segment.terms) {
        log_determinant += term.log_determinant;
        gram += &term.gram;
    }
    Evidence {
        log_determinant,
        gram,
        trace: 0.0,
    }
}

impl<M: Matrix> Chain<M> {
    /// The evidence, and segments with a message before every `stride`th row, `stride` being a
    /// divisor of [`Matrix::BLOCK`].
    pub(super) fn forward(
        &self,
        targets: &[f64],
        stride: usize,
    ) -> Result<(Evidence, Vec<Segment<M>>)> {
        let n = self.rows();
        let size = self.system.size;
        let cost = (size.pow(2) / 16).max(1);
        let segments_of = |rows: usize| n / (rows / cost).max(ROWS_A_STATE * size);
        // Filtering twice in full pays only where there are threads to share it, and neither the first
        // segment nor the last need be.
        let count = match self.system.forgets() {
            true => (segments_of(USUAL_ROWS) / FEWEST_SEGMENTS).max(1) * FEWEST_SEGMENTS,
            false => parallel::threads(usize::MAX).min(segments_of(FEWEST_ROWS)),
        };
        if segments_of(FEWEST_ROWS) >= FEWEST_SEGMENTS
            && count > 1
            && let Some(found) = self.apart(targets, stride, count)
        {
            return Ok(found);
        }
        let whole = vec![self.segment(0..n, targets, stride, false)?];
        Ok((evidence(&whole, self.columns), whole))
    }

    /// The same from `count` segments, unless rounding spoils a joint.
    fn apart(
        &self,
        targets: &[f64],
        stride: usize,
        count: usize,
    ) -> Option<(Evidence, Vec<Segment<M>>)> {
        let length = self.rows().div_ceil(count).next_multiple_of(M::BLOCK);
        let segments = parallel::map(pieces(0..self.rows(), length), self.work(), |places| {
            let is_idle = places.start > 0 && places.end == self.rows() && !self.system.forgets();
            self.segment(places, targets, stride, is_idle)
        });
        let mut segments = segments.into_iter().collect::<Result<Vec<_>>>().ok()?;
        let mut starts = vec![segments[0].end.clone()];
        for k in 1..segments.len() - 1 {
            let Segment { influence, end, .. } = &segments[k];
            starts.push(influence.forward(&starts[k - 1], end.clone()).ok()?);
        }
        let again = parallel::map(
            segments[1..].iter_mut().zip(&starts),
            self.work(),
            |(segment, start)| self.scan(segment, start, targets, stride),
        );
        again.into_iter().collect::<Result<()>>().ok()?;

        let evidence = evidence(&segments, self.columns);
        let gram = &evidence.gram * (TOLERANCE / count as f64);
        for (k, start) in starts.iter().enumerate().rev() {
            let Segment {
                influence, later, ..
            } = &segments[k + 1];
            let log_determinant = TOLERANCE * length as f64;
            if !influence.is_indifferent(start, &segments[k].end, log_determinant, &gram) {
                return None;
            }
            segments[k].later = influence.backward(later);
        }
        Some((evidence, segments))
    }

    /// The rows at `places`, as if none came before. One that `is_idle` waits for its right start.
    fn segment(
        &self,
        places: Range<usize>,
        targets: &[f64],
        stride: usize,
        is_idle: bool,
    ) -> Result<Segment<M>> {
        let empty = Message::empty(self.system.size, self.columns);
        let mut segment = Segment {
            earlier: self.messages(places.len() / stride + 1),
            end: empty.clone(),
            later: empty.clone(),
            terms: vec![Default::default(); places.len().div_ceil(M::BLOCK)],
            influence: Influence::new(self.system.size, self.columns, false),
            memory: usize::MAX,
            places,
        };
        if !is_idle {
            self.scan(&mut segment, &empty, targets, stride)?;
        }
        Ok(segment)
    }

    /// Filters a segment from this `start`, until neither that nor any former start matters.
    fn scan(
        &self,
        segment: &mut Segment<M>,
        start: &Message<M>,
        targets: &[f64],
        stride: usize,
    ) -> Result<()> {
        let Segment {
            places,
            earlier,
            influence,
            terms,
            end,
            memory: former,
            ..
        } = segment;
        let mut tape = self.tape(M::BLOCK.min(places.len()));
        tape.keeps_only_ends = stride == M::BLOCK;
        let mut memory = 0;
        *influence = Influence::new(self.system.size, self.columns, places.start > 0);
        earlier.set(0, &start.matrix, &start.vectors);
        for (block, places) in pieces(places.clone(), M::BLOCK).enumerate() {
            let first = block * M::BLOCK / stride;
            let steps = places.len();
            let transitions = self.transitions(&self.series.spans(places.clone()));
            let noise = self.filter(&mut tape, earlier.get(first), places, &transitions, targets);
            for k in 1..=steps / stride {
                let (explained, means) = tape.filtered.get(k * stride);
                earlier.set(first + k, explained, means);
            }
            terms[block] = self.term(&tape, noise, &transitions, self.rows())?;
            memory += usize::from(!influence.is_forgotten());
            influence.follow(&self.readout.h, &tape, &transitions, steps);
            if block + 1 == terms.len() {
                *end = tape.filtered.copy(steps);
            } else if influence.is_forgotten() && block + 1 >= *former {
                return Ok(());
            }
        }
        *former = memory;
        Ok(())
    }

    /// The term of the block on `tape`, whose rows have this `noise`. As in a dense factorisation, it
    /// fails if a pivot is within its own rounding error among so many `rows`.
    pub(super) fn term(
        &self,
        tape: &Tape<M>,
        mut noise: Vec<f64>,
        transitions: &Steps,
        rows: usize,
    ) -> Result<Term> {
        let variance = self.readout.variance();
        let rounding = rows as f64 * f64::EPSILON;
        simd::add_scaled(&mut noise, 1.0, &transitions.rounded);
        let pivots = &tape.pivots[..noise.len()];
        let is_sound = |all, (s, noise): (&f64, &f64)| all & (*s > rounding * (variance + noise));
        if !pivots.iter().zip(&noise).fold(true, is_sound) {
            return Err(Error::NotPositiveDefinite);
        }
        Ok(Term {
            log_determinant: log_product(pivots),
            gram: gram(&tape.errors, pivots, self.columns),
        })
    }

    /// Adds the gradient of the log likelihood, given the message at the start of each block.
    pub(super) fn add_gradient(
        &self,
        targets: &[f64],
        segments: Vec<Segment<M>>,
        mut wanted: Derivatives,
    ) {
        let draws = wanted.draws;
        let wants_noise = wanted.noise.is_some();
        let parts = parallel::map(segments, self.work(), |segment| {
            let places = segment.places.clone();
            let mut by_noise = wants_noise.then(|| vec![0.0; places.len()]);
            let by_parameter = self.gradient(targets, segment, draws, by_noise.as_deref_mut());
            (places, by_parameter, by_noise)
        });
        for (places, by_parameter, by_noise) in parts {
            simd::add_scaled(wanted.parameters, 1.0, &by_parameter);
            let rows = places.map(|place| self.series.row(place));
            wanted.add_noise(&self.covariance, rows.zip(by_noise.into_iter().flatten()));
        }
    }

    /// One segment's gradient by parameter. On request it writes that by each of its rows' noise.
    fn gradient(
        &self,
        targets: &[f64],
        segment: Segment<M>,
        draws: f64,
        mut by_noise: Option<&mut [f64]>,
    ) -> Vec<f64> {
        let system = &self.system;
        let share = draws / self.columns as f64;
        let mut later = segment.later;
        let mut tape = self.tape(M::BLOCK.min(segment.places.len()));
        let mut to = vec![0.0; self.covariance.values.len()];
        let blocks = Vec::from_iter(pieces(segment.places, M::BLOCK));
        for (block, places) in blocks.into_iter().enumerate().rev() {
            let steps = places.len();
            let x = self.series.x.block(places.clone());
            let mut of_factors = system.transitions(&self.series.spans(places.clone()), true);
            let transitions = system.assemble(&mut of_factors, M::PADDED, steps);
            let start = segment.earlier.get(block);
            self.filter(&mut tape, start, places, &transitions, targets);

            let mut adjoints = Adjoints::new(&transitions, steps, system.size, share);
            let visit = Visit::Gradient(&mut adjoints);
            tape.smooth(&self.readout.h, &mut later, &transitions, steps, visit);
            system.add_gradient(
                &of_factors,
                &adjoints.transitions,
                adjoints.g.entries(),
                &mut to,
            );
            self.covariance
                .contract_row_noise(x, &adjoints.noise, Gradient::new(&mut to));
            if let Some(by_noise) = &mut by_noise {
                by_noise[block * M::BLOCK..][..steps].copy_from_slice(&adjoints.noise);
            }
        }
        to
    }
}

/// Σ eeᵀ/s, for `q` columns of errors.
fn gram(errors: &[f64], pivots: &[f64], q: usize) -> Array2<f64> {
    let mut gram = Array2::zeros((q, q));
    for (i, j) in (0..q).flat_map(|i| (0..=i).map(move |j| (i, j))) {
        let terms = errors.chunks_exact(q).zip(pivots);
        gram[(i, j)] = terms.map(|(e, s)| e[i] / s * e[j]).sum::<f64>();
        gram[(j, i)] = gram[(i, j)];
    }
    gram
}

/// Σ ln of fewer than 1024 positive numbers, with one logarithm: their binary exponents add up,
/// and their mantissas, each under 2, multiply without overflow.
fn log_product(values: &[f64]) -> f64 {
    const FRACTION: u32 = f64::MANTISSA_DIGITS - 1;
    let mut exponents = 0;
    let mut mantissas = 1.0;
    for bits in values.iter().map(|value| value.to_bits()) {
        exponents += (bits >> FRACTION) as i64 - i64::from(f64::MAX_EXP - 1);
        mantissas *= f64::from_bits(bits & ((1 << FRACTION) - 1) | 1.0_f64.to_bits());
    }
    exponents as f64 * LN_2 + mantissas.ln()
}
