//! The function at any point, from the messages on either side of it.
//!
//! Moved to the point, those from the left are S and m, and those from the right N and r. With
//! u = g − Sh, the mean is hᵀm + uᵀr and the variance is hᵀu − uᵀNu.

use std::cell::LazyCell;
use std::ops::Range;

use super::chain::Chain;
use super::kalman::{Message, Messages, Smoothed, Tape, Visit};
use super::small::{Matrix, Vector};
use super::stack::Stack;
use crate::error::Result;
use crate::points::Block;
use crate::slices;
use crate::solver::contract::Evidence;

/// Messages are kept at every this many readings, and a prediction recomputes the stretch between
/// two. It divides the filter's blocks.
pub(super) const STRIDE: usize = 24;
/// The rounding error of a variance, in units of the prior variance's, up to which N is used as it is.
const AMPLIFICATION: f64 = 1e3;

#[derive(Debug, Clone)]
pub(super) struct Smoother<const D: usize> {
    pub(super) chain: Chain<D>,
    /// In the order of the series, row by row.
    pub(super) targets: Vec<f64>,
    /// The message into each stretch from the left, and from the right.
    earlier: Messages<D>,
    later: Messages<D>,
}

/// Where a point stands among readings at its own time. Only the slope at a kink depends on it.
#[derive(Clone, Copy)]
pub(super) enum Tie {
    Before,
    After,
}

/// What is known of the function at one point.
pub(super) struct Local<'a, const D: usize> {
    pub(super) means: &'a [f64],
    /// u, the covariance of the state with the function, given the readings to the left.
    pub(super) forward: Vector<D>,
    /// h − Nu, which turns any such covariance into one with the function given all readings.
    pub(super) backward: Vector<D>,
}

/// The filter over consecutive readings, and N after the last of them.
struct Passage<const D: usize> {
    /// A into each reading, its gain k and its pivot s.
    readings: Vec<(Matrix<D>, Vector<D>, f64)>,
    beyond: Matrix<D>,
}

impl<const D: usize> Passage<D> {
    /// Nu at the reading `first`, by filtering u to the end and smoothing it back. Before precise
    /// readings, N itself is a small difference of large terms and u is not small.
    fn curvature_times(&self, h: Vector<D>, first: usize, mut u: Vector<D>) -> Vector<D> {
        let readings = &self.readings[first..];
        let mut errors = Vec::with_capacity(readings.len());
        for (step, (a, gain, pivot)) in readings.iter().enumerate() {
            let moved = if step == 0 { u } else { a * u };
            errors.push(h.dot(moved) / pivot);
            u = moved - *gain * h.dot(moved);
        }
        let mut slope = &self.beyond * u;
        for (step, (a, gain, _)) in readings.iter().enumerate().rev() {
            slope = slope + h * (errors[step] - gain.dot(slope));
            if step > 0 {
                slope = a.transposed_times(slope);
            }
        }
        slope
    }
}

impl<const D: usize> Smoother<D> {
    pub(super) fn new(chain: Chain<D>, targets: Vec<f64>) -> Result<(Evidence, Self)> {
        let (evidence, earlier) = chain.forward(&targets, STRIDE)?;
        let (stretches, q) = (chain.rows() / STRIDE + 1, chain.columns);
        let mut smoother = Self {
            chain,
            targets,
            earlier,
            later: Messages::empty(stretches, q),
        };
        let mut tape = Tape::new(STRIDE, q);
        for stretch in (1..stretches).rev() {
            let transitions = smoother.transitions(stretch, &[]);
            let message = smoother.replay(stretch, &transitions, &mut tape, &mut |_| {});
            (smoother.later).set(stretch - 1, &message.matrix, &message.vectors);
        }
        Ok((evidence, smoother))
    }

    fn places(&self, stretch: usize) -> Range<usize> {
        stretch * STRIDE..self.chain.rows().min((stretch + 1) * STRIDE)
    }

    /// A into each reading of a stretch, and then over `more` gaps.
    pub(super) fn transitions(&self, stretch: usize, more: &[f64]) -> Stack {
        let mut gaps = self.chain.series.gaps(self.places(stretch));
        gaps.extend(more);
        self.chain.transitions(&gaps)
    }

    /// Filters and smooths one stretch, and returns the message that leaves it to the left.
    pub(super) fn replay(
        &self,
        stretch: usize,
        transitions: &Stack,
        tape: &mut Tape<D>,
        visit: &mut dyn FnMut(&Smoothed<D>),
    ) -> Message<D> {
        let (places, mut message) = (self.places(stretch), self.later.copy(stretch));
        let (steps, start) = (places.len(), (&self.earlier, stretch));
        (self.chain).filter(tape, start, (places, transitions), &self.targets);
        let h = self.chain.readout[0];
        tape.smooth(h, &mut message, (transitions, steps), Visit::Rows(visit));
        message
    }

    /// The passage through a stretch and the next.
    fn passage(&self, first: usize) -> Passage<D> {
        let last = (first + 1).min(self.chain.rows() / STRIDE);
        let (mut readings, mut tape) = (Vec::new(), Tape::new(STRIDE, self.chain.columns));
        for stretch in first..=last {
            let (places, transitions) = (self.places(stretch), self.transitions(stretch, &[]));
            let (steps, start) = (0..places.len(), (&self.earlier, stretch));
            (self.chain).filter(&mut tape, start, (places, &transitions), &self.targets);
            readings.extend(steps.map(|k| (transitions.get(k), tape.gains[k], tape.pivots[k])));
        }
        let beyond = *self.later.get(last).0;
        Passage { readings, beyond }
    }

    /// The largest term that goes into N within a stretch, whose filter is on `tape`.
    fn sharpness(&self, stretch: usize, tape: &Tape<D>) -> f64 {
        let pivots = &tape.pivots[..self.places(stretch).len()];
        let beyond = self.later.get(stretch).0.0.as_flattened().iter().copied();
        (pivots.iter().map(|s| s.recip()).chain(beyond)).fold(0.0, f64::max)
    }

    /// The number of readings to the left of `time`.
    fn place(&self, time: f64, tie: Tie) -> usize {
        (self.chain.series.times()).partition_point(|&reading| match tie {
            Tie::Before => reading < time,
            Tie::After => reading <= time,
        })
    }

    /// Shows `visit` each of the ascending `times` in turn.
    pub(super) fn at(
        &self,
        [h, g]: [Vector<D>; 2],
        times: &[f64],
        tie: Tie,
        visit: &mut dyn FnMut(Local<D>),
    ) {
        let (readings, q) = (self.chain.series.times(), self.chain.columns);
        let points: Vec<(usize, f64)> = times.iter().map(|&t| (self.place(t, tie), t)).collect();
        // Past the last reading there is no message, and the last of `from_right` stays empty.
        let (mut tape, mut from_right) = (Tape::new(STRIDE, q), Messages::empty(STRIDE + 1, q));
        let mut means = vec![0.0; q];
        for points in points.chunk_by(|a, b| a.0 / STRIDE == b.0 / STRIDE) {
            let stretch = points[0].0 / STRIDE;
            let either_side = |&(place, time): &(usize, f64)| {
                let left = readings[..place]
                    .last()
                    .map_or(0.0, |reading| time - reading);
                [
                    left,
                    readings.get(place).map_or(0.0, |reading| reading - time),
                ]
            };
            let gaps: Vec<f64> = points.iter().flat_map(either_side).collect();
            let transitions = self.transitions(stretch, &gaps);
            self.replay(stretch, &transitions, &mut tape, &mut |reading| {
                from_right.record(reading);
            });
            let sharpness = self.sharpness(stretch, &tape);
            let passage = LazyCell::new(|| self.passage(stretch));
            for (&(place, _), k) in points.iter().zip((self.places(stretch).len()..).step_by(2)) {
                let (left, right) = (transitions.get::<D>(k), transitions.get::<D>(k + 1));
                let (step, is_last) = (place % STRIDE, place == readings.len());
                let (explained, filtered) = tape.filtered.get(step);
                let (curvature, slopes) = from_right.get(if is_last { STRIDE } else { step });
                let seen = left.transposed_times(h);
                let forward = g - &left * (explained * seen);
                let moved = &right * forward;
                for ((mean, &m), &r) in means.iter_mut().zip(filtered).zip(slopes) {
                    *mean = seen.dot(m) + moved.dot(r);
                }
                let is_accurate = (moved * sharpness).dot(moved) <= AMPLIFICATION * h.dot(g).abs();
                let pull = match is_last || is_accurate {
                    true => curvature * moved,
                    false => passage.curvature_times(self.chain.readout[0], step, moved),
                };
                visit(Local {
                    means: &means,
                    forward,
                    backward: h - right.transposed_times(pull),
                });
            }
        }
    }

    /// What carries a covariance with the state from time `from` to time `to`: A over each gap, and
    /// I − khᵀ at each reading.
    pub(super) fn carry(&self, from: f64, to: f64, tape: &mut Tape<D>) -> Matrix<D> {
        let (readings, h) = (self.chain.series.times(), self.chain.readout[0]);
        let passed = self.place(from, Tie::After)..self.place(to, Tie::After);
        let mut now = from;
        let mut carry = Matrix::from_fn(|i, j| f64::from(i == j));
        for stretch in passed.start / STRIDE..=passed.end / STRIDE {
            let places = self.places(stretch);
            let passed = passed.start.max(places.start)..passed.end.min(places.end);
            let Some(&first) = readings[passed.clone()].first() else {
                continue;
            };
            let transitions = self.transitions(stretch, &[first - now]);
            let start = (&self.earlier, stretch);
            (self.chain).filter(tape, start, (places.clone(), &transitions), &self.targets);
            for place in passed.clone() {
                let step = place % STRIDE;
                let gap = if place == passed.start {
                    places.len()
                } else {
                    step
                };
                carry = &transitions.get(gap) * &carry;
                carry = carry.plus_outer(tape.gains[step] * -1.0, carry.transposed_times(h));
            }
            now = readings[passed.end - 1];
            // What has decayed this far would go on into slow subnormal numbers.
            if (carry.0.as_flattened().iter()).all(|entry| entry.abs() < f64::EPSILON.powi(2)) {
                return Matrix::ZERO;
            }
        }
        &self.chain.transitions(&[to - now]).get(0) * &carry
    }

    /// The points of `x` in order along the column, and their times.
    pub(super) fn sorted(&self, x: Block) -> (Vec<usize>, Vec<f64>) {
        let times = x.column(self.chain.system.column);
        let rows = slices::order(times.iter().copied());
        let times = slices::select(times, &rows);
        (rows, times)
    }
}
