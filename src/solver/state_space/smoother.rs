//! The function at any point, from the messages on either side of it.
//!
//! Moved to the point, those from the left are S and m, and those from the right N and r. With
//! u = g − Sh, the mean is hᵀm + uᵀr and the variance is hᵀu − uᵀNu.

use std::cell::LazyCell;
use std::ops::Range;

use super::algebra::{Matrix, Vector};
use super::chain::Chain;
use super::kalman::{Message, Messages, Readout, Smoothed, Tape, Visit};
use super::latest::Latest;
use super::stack::Steps;
use super::sweep::Segment;
use crate::data::points::Block;
use crate::error::Result;
use crate::kernel::Spans;
use crate::numeric::{parallel, slices};
use crate::solver::contract::Evidence;

/// The rounding error of a variance, in units of the prior variance's, up to which N is used as it
/// is.
const AMPLIFICATION: f64 = 1e3;

#[derive(Debug, Clone)]
pub(super) struct Smoother<M: Matrix> {
    pub(super) chain: Chain<M>,
    /// In the order of the series, row by row.
    pub(super) targets: Vec<f64>,
    /// The message into each stretch from the left, and from the right.
    earlier: Messages<M>,
    later: Messages<M>,
    pub(super) latest: Latest<M>,
}

/// Where a point stands among readings at its own time. Only the slope at a kink depends on it.
#[derive(Clone, Copy)]
pub(super) enum Tie {
    Before,
    After,
}

/// What is known of the function at one point.
pub(super) struct Local<'a, M: Matrix> {
    pub(super) means: &'a [f64],
    /// u, the covariance of the state with the function, given the readings to the left.
    pub(super) forward: M::Vector,
    /// h − Nu, which turns any such covariance into one with the function given all readings.
    pub(super) backward: M::Vector,
}

/// The filter over consecutive readings, and N after the last of them.
struct Passage<M: Matrix> {
    /// A into each reading, its gain k and its pivot s.
    readings: Vec<(M::Step, M::Vector, f64)>,
    beyond: M,
}

impl<M: Matrix> Passage<M> {
    /// Nu at the reading `first`, by filtering u to the end and smoothing it back. Before precise
    /// readings, N itself is a small difference of large terms and u is not small.
    fn information_times(&self, h: &M::Vector, first: usize, mut u: M::Vector) -> M::Vector {
        let readings = &self.readings[first..];
        let mut errors = Vec::with_capacity(readings.len());
        for (step, (a, gain, pivot)) in readings.iter().enumerate() {
            let moved = if step == 0 { u } else { M::forward(a, &u) };
            let error = h.dot(&moved);
            errors.push(error / pivot);
            u = moved.plus(-error, gain);
        }
        let mut score = self.beyond.times(&u);
        for (step, (a, gain, _)) in readings.iter().enumerate().rev() {
            let alpha = errors[step] - gain.dot(&score);
            score = score.plus(alpha, h);
            if step > 0 {
                score = M::backward(a, &score);
            }
        }
        score
    }
}

impl<M: Matrix> Smoother<M> {
    pub(super) fn new(chain: Chain<M>, targets: Vec<f64>) -> Result<(Evidence, Self)> {
        let (evidence, segments) = chain.forward(&targets, M::STRIDE)?;
        let end = segments[segments.len() - 1].end.clone();
        let parts = |segment: Segment<M>| (segment.earlier, (segment.places, segment.later));
        let (earlier, ends): (_, Vec<_>) = segments.into_iter().map(parts).unzip();
        let mut smoother = Self {
            earlier: Messages::joined(earlier),
            later: chain.messages(0),
            latest: Latest::new(chain.clone(), end, evidence.clone()),
            chain,
            targets,
        };
        let later = parallel::map(ends, smoother.chain.work(), |(places, last)| {
            smoother.messages_from_right(places, last)
        });
        smoother.later = Messages::joined(later);
        Ok((evidence, smoother))
    }

    /// The one into each stretch of a segment at `places`, given the `message` at its end.
    fn messages_from_right(&self, places: Range<usize>, mut message: Message<M>) -> Messages<M> {
        let first = places.start / M::STRIDE;
        let mut later = self.chain.messages(places.len() / M::STRIDE + 1);
        let mut tape = self.chain.tape(M::STRIDE);
        for k in (0..places.len().div_ceil(M::STRIDE)).rev() {
            later.set(k, &message.matrix, &message.vectors);
            let transitions = self.transitions(first + k, &[]);
            self.smooth(
                first + k,
                &transitions,
                &mut message,
                &mut tape,
                &mut |_| {},
            );
        }
        later
    }

    fn places(&self, stretch: usize) -> Range<usize> {
        stretch * M::STRIDE..self.chain.rows().min((stretch + 1) * M::STRIDE)
    }

    /// The steps into each reading of a stretch, and then over `more` spans.
    pub(super) fn transitions(&self, stretch: usize, more: &[(f64, f64)]) -> Steps {
        let spans = self.chain.series.spans(self.places(stretch));
        self.chain.transitions(&spans.followed_by(more))
    }

    /// Filters one stretch onto `tape`.
    fn filter(&self, stretch: usize, transitions: &Steps, tape: &mut Tape<M>) {
        let start = self.earlier.get(stretch);
        self.chain.filter(
            tape,
            start,
            self.places(stretch),
            transitions,
            &self.targets,
        );
    }

    /// Filters one stretch, and takes the `later` message back through it.
    fn smooth(
        &self,
        stretch: usize,
        transitions: &Steps,
        later: &mut Message<M>,
        tape: &mut Tape<M>,
        visit: &mut dyn FnMut(&Smoothed<M>),
    ) {
        let steps = self.places(stretch).len();
        self.filter(stretch, transitions, tape);
        tape.smooth(
            &self.chain.readout.h,
            later,
            transitions,
            steps,
            Visit::Rows(visit),
        );
    }

    /// The same from the message that is kept for it.
    pub(super) fn replay(
        &self,
        stretch: usize,
        transitions: &Steps,
        tape: &mut Tape<M>,
        visit: &mut dyn FnMut(&Smoothed<M>),
    ) {
        let mut later = self.later.copy(stretch);
        self.smooth(stretch, transitions, &mut later, tape, visit);
    }

    /// The passage through a stretch and the next.
    fn passage(&self, first: usize) -> Passage<M> {
        let last = (first + 1).min(self.chain.rows() / M::STRIDE);
        let mut readings = Vec::new();
        let mut tape = self.chain.tape(M::STRIDE);
        for stretch in first..=last {
            let transitions = self.transitions(stretch, &[]);
            let steps = 0..self.places(stretch).len();
            self.filter(stretch, &transitions, &mut tape);
            readings.extend(steps.map(|k| {
                (
                    M::step(&transitions.a, k),
                    tape.gains[k].clone(),
                    tape.pivots[k],
                )
            }));
        }
        let beyond = self.later.get(last).0.clone();
        Passage { readings, beyond }
    }

    /// The largest term that goes into N within a stretch, whose filter is on `tape`.
    fn sharpness(&self, stretch: usize, tape: &Tape<M>) -> f64 {
        let pivots = &tape.pivots[..self.places(stretch).len()];
        let beyond = self.later.get(stretch).0.entries().iter().copied();
        (pivots.iter().map(|s| s.recip()).chain(beyond)).fold(0.0, f64::max)
    }

    /// The number of readings to the left of `time`.
    fn place(&self, time: f64, tie: Tie) -> usize {
        (self.chain.series.times()).partition_point(|&reading| match tie {
            Tie::Before => reading < time,
            Tie::After => reading <= time,
        })
    }

    /// For each of some `points`, given by place and time, the span from the reading on its left and
    /// then that to the reading on its right.
    fn spans_beside(&self, points: &[(usize, f64)]) -> Vec<(f64, f64)> {
        let readings = self.chain.series.times();
        let either_side = |&(place, time): &(usize, f64)| {
            let earlier = *readings[..place].last().unwrap_or(&f64::NEG_INFINITY);
            let later = *readings.get(place).unwrap_or(&time);
            [(earlier, time), (time, later)]
        };
        points.iter().flat_map(either_side).collect()
    }

    /// Shows `visit` each of the ascending `times` in turn, through the h and g that `readout` has
    /// there.
    pub(super) fn at(
        &self,
        readout: &dyn Fn(f64) -> Readout<M>,
        times: &[f64],
        tie: Tie,
        visit: &mut dyn FnMut(Local<M>),
    ) {
        let readings = self.chain.series.times();
        let q = self.chain.columns;
        let points: Vec<(usize, f64)> = times.iter().map(|&t| (self.place(t, tie), t)).collect();
        // Past the last reading there is no message, and the last of `from_right` stays empty.
        let mut tape = self.chain.tape(M::STRIDE);
        let mut from_right = self.chain.messages(M::STRIDE + 1);
        let mut means = vec![0.0; q];
        for points in points.chunk_by(|a, b| a.0 / M::STRIDE == b.0 / M::STRIDE) {
            let stretch = points[0].0 / M::STRIDE;
            let transitions = self.transitions(stretch, &self.spans_beside(points));
            self.replay(stretch, &transitions, &mut tape, &mut |reading| {
                from_right.record(reading)
            });
            let sharpness = self.sharpness(stretch, &tape);
            let passage = LazyCell::new(|| self.passage(stretch));
            let left_spans = (self.places(stretch).len()..).step_by(2);
            for (&(place, time), k) in points.iter().zip(left_spans) {
                let Readout { h, g } = readout(time);
                let left = &M::step(&transitions.a, k);
                let right = &M::step(&transitions.a, k + 1);
                let step = place % M::STRIDE;
                let is_last = place == readings.len();
                let (explained, filtered) = tape.filtered.get(step);
                let (information, scores) = from_right.get(if is_last { M::STRIDE } else { step });
                let seen = M::backward(left, &h);
                let prior = h.dot(&g).abs();
                let mut forward = g.plus(-1.0, &M::forward(left, &explained.times(&seen)));
                if let Some(gained) = &transitions.q {
                    forward = forward.plus(1.0, &M::forward(&M::step(gained, k), &h));
                }
                let moved = M::forward(right, &forward);
                for ((mean, m), r) in means.iter_mut().zip(filtered).zip(scores) {
                    *mean = seen.dot(m) + moved.dot(r);
                }
                let is_accurate = moved.scaled(sharpness).dot(&moved)
                    <= AMPLIFICATION * prior.max(h.dot(&forward));
                let pull = match is_last || is_accurate {
                    true => information.times(&moved),
                    false => passage.information_times(&self.chain.readout.h, step, moved),
                };
                visit(Local {
                    means: &means,
                    forward,
                    backward: h.plus(-1.0, &M::backward(right, &pull)),
                });
            }
        }
    }

    /// What carries a covariance with the state from time `from` to time `to`: A over each gap, and
    /// I − khᵀ at each reading.
    pub(super) fn carry(&self, from: f64, to: f64, tape: &mut Tape<M>) -> M {
        let readings = self.chain.series.times();
        let h = &self.chain.readout.h;
        let passed = self.place(from, Tie::After)..self.place(to, Tie::After);
        let mut now = from;
        let mut carry = M::diagonal(self.chain.system.size, 1.0);
        for stretch in passed.start / M::STRIDE..=passed.end / M::STRIDE {
            let places = self.places(stretch);
            let passed = passed.start.max(places.start)..passed.end.min(places.end);
            let Some(&first) = readings[passed.clone()].first() else {
                continue;
            };
            let transitions = self.transitions(stretch, &[(now, first)]);
            self.filter(stretch, &transitions, tape);
            for place in passed.clone() {
                let step = place % M::STRIDE;
                let gap = if place == passed.start {
                    places.len()
                } else {
                    step
                };
                carry = carry.moved(&M::step(&transitions.a, gap));
                let seen = carry.transposed_times(h);
                carry = carry.plus_outer(&tape.gains[step].scaled(-1.0), &seen);
            }
            now = readings[passed.end - 1];
            // What has decayed this far would go on into slow subnormal numbers.
            if (carry.entries().iter()).all(|entry| entry.abs() < f64::EPSILON.powi(2)) {
                return M::diagonal(self.chain.system.size, 0.0);
            }
        }
        let last = self
            .chain
            .transitions(&Spans::default().followed_by(&[(now, to)]));
        carry.moved(&M::step(&last.a, 0))
    }

    /// The points of `x` in order along the column, and their times.
    pub(super) fn sorted(&self, x: Block) -> (Vec<usize>, Vec<f64>) {
        let times = x.column(self.chain.system.column);
        let rows = slices::order(times.iter().copied());
        let times = slices::select(times, &rows);
        (rows, times)
    }
}
