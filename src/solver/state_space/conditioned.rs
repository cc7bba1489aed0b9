//! Predictions from the messages on either side of a point.
//!
//! Moved to the point, those from the left are S and m, and those from the right N and r. With
//! u = g − Sh, the mean is hᵀm + uᵀr and the variance is hᵀu − uᵀNu.

use std::ops::Range;

use ndarray::{Array2, ArrayView1, ArrayView2, aview1};

use super::chain::Chain;
use super::kalman::{Message, Messages, Smoothed, Tape, Visit};

use super::small::{Matrix, Vector};
use super::stack::Stack;
use crate::kernel::{Block, Node};
use crate::parallel::{self, pieces};
use crate::solver::pathwise::mix;
use crate::solver::{Conditioned, Correction, Evidence, Simulation};
use crate::{Result, slices};

/// Messages are kept at every this many sites, and a prediction recomputes the stretch between
/// two. It divides the filter's blocks.
const STRIDE: usize = 24;

/// The points predicted in one task.
const BATCH: usize = 512;

#[derive(Debug, Clone)]
pub(super) struct Smoother<const D: usize> {
    chain: Chain<D>,
    /// In the order of the series, row by row.
    targets: Vec<f64>,
    /// The message into each stretch from the left, and from the right.
    earlier: Messages<D>,
    later: Messages<D>,
}

/// Where a point stands among sites at its own time. Only the slope at a kink depends on it.
#[derive(Clone, Copy)]
enum Tie {
    Before,
    After,
}

/// What is known of the function at one point.
struct Local<'a, const D: usize> {
    means: &'a [f64],
    /// u, the covariance of the state with the function, given the sites to the left.
    forward: Vector<D>,
    /// h − Nu, which turns any such covariance into one with the function given all sites.
    backward: Vector<D>,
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

    /// A into each site of a stretch, and then over `more` gaps.
    fn transitions(&self, stretch: usize, more: &[f64]) -> Stack {
        let mut gaps = self.chain.series.gaps(self.places(stretch));
        gaps.extend(more);
        self.chain.transitions(&gaps)
    }

    /// Filters and smooths one stretch, and returns the message that leaves it to the left.
    fn replay(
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
        tape.smooth(h, &mut message, (transitions, steps), Visit::Sites(visit));
        message
    }

    /// The number of sites to the left of `time`.
    fn place(&self, time: f64, tie: Tie) -> usize {
        (self.chain.series.times()).partition_point(|&site| match tie {
            Tie::Before => site < time,
            Tie::After => site <= time,
        })
    }

    /// Shows `visit` each of the ascending `times` in turn.
    fn at(&self, [h, g]: [Vector<D>; 2], times: &[f64], tie: Tie, visit: &mut dyn FnMut(Local<D>)) {
        let (sites, q) = (self.chain.series.times(), self.chain.columns);
        let points: Vec<(usize, f64)> = times.iter().map(|&t| (self.place(t, tie), t)).collect();
        // Past the last site there is no message, and the last of `from_right` stays empty.
        let (mut tape, mut from_right) = (Tape::new(STRIDE, q), Messages::empty(STRIDE + 1, q));
        let mut means = vec![0.0; q];
        for points in points.chunk_by(|a, b| a.0 / STRIDE == b.0 / STRIDE) {
            let stretch = points[0].0 / STRIDE;
            let either_side = |&(place, time): &(usize, f64)| {
                let left = sites[..place].last().map_or(0.0, |site| time - site);
                [left, sites.get(place).map_or(0.0, |site| site - time)]
            };
            let gaps: Vec<f64> = points.iter().flat_map(either_side).collect();
            let transitions = self.transitions(stretch, &gaps);
            self.replay(stretch, &transitions, &mut tape, &mut |site| {
                from_right.record(site);
            });
            for (&(place, _), k) in points.iter().zip((self.places(stretch).len()..).step_by(2)) {
                let (left, right) = (transitions.get::<D>(k), transitions.get::<D>(k + 1));
                let (step, is_last) = (place % STRIDE, place == sites.len());
                let (explained, filtered) = tape.filtered.get(step);
                let (curvature, slopes) = from_right.get(if is_last { STRIDE } else { step });
                let seen = left.transposed_times(h);
                let forward = g - &left * (explained * seen);
                let moved = &right * forward;
                for ((mean, &m), &r) in means.iter_mut().zip(filtered).zip(slopes) {
                    *mean = seen.dot(m) + moved.dot(r);
                }
                visit(Local {
                    means: &means,
                    forward,
                    backward: h - right.transposed_times(curvature * moved),
                });
            }
        }
    }

    /// What carries a covariance with the state from time `from` to time `to`: A over each gap, and
    /// I − khᵀ at each site.
    fn carry(&self, from: f64, to: f64, tape: &mut Tape<D>) -> Matrix<D> {
        let (sites, h) = (self.chain.series.times(), self.chain.readout[0]);
        let (passed, mut now) = (
            self.place(from, Tie::After)..self.place(to, Tie::After),
            from,
        );
        let mut carry = Matrix::from_fn(|i, j| f64::from(i == j));
        for stretch in passed.start / STRIDE..=passed.end / STRIDE {
            let places = self.places(stretch);
            let passed = passed.start.max(places.start)..passed.end.min(places.end);
            let Some(&first) = sites[passed.clone()].first() else {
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
            now = sites[passed.end - 1];
            // What has decayed this far would go on into slow subnormal numbers.
            if (carry.0.as_flattened().iter()).all(|entry| entry.abs() < f64::EPSILON.powi(2)) {
                return Matrix::ZERO;
            }
        }
        &self.chain.transitions(&[to - now]).get(0) * &carry
    }

    /// The points of `x` in order along the column, and their times.
    fn sorted(&self, x: Block) -> (Vec<usize>, Vec<f64>) {
        let times = x.column(self.chain.system.column);
        let rows = slices::order(times.iter().copied());
        let times = slices::select(times, &rows);
        (rows, times)
    }
}

impl<const D: usize> Conditioned for Smoother<D> {
    fn predict(&self, part: &Node, x: Block) -> Result<(Array2<f64>, Vec<f64>)> {
        let ((rows, times), q) = (self.sorted(x), self.chain.columns);
        let (readout, work) = (self.chain.readout_of(part), rows.len() * 2000 * D);
        let batches = parallel::map(times.chunks(BATCH), work, |times| {
            let mut found = Vec::with_capacity(times.len() * (q + 1));
            self.at(readout, times, Tie::After, &mut |local| {
                found.extend(local.means);
                found.push(local.backward.dot(local.forward));
            });
            found
        });
        let (mut means, mut variances) = (Array2::zeros((rows.len(), q)), vec![0.0; rows.len()]);
        let found = batches.iter().flat_map(|found| found.chunks_exact(q + 1));
        for (&row, found) in rows.iter().zip(found) {
            (0..q).for_each(|c| means[(row, c)] = found[c]);
            variances[row] = found[q];
        }
        Ok((means, variances))
    }

    /// The covariance of two points is the earlier one's u, carried to the later one, times that
    /// one's h − Nu.
    fn joint(&self, x: Block) -> Result<(Array2<f64>, Array2<f64>)> {
        let ((rows, times), m, q) = (self.sorted(x), x.rows(), self.chain.columns);
        let (mut means, mut covariance) = (Array2::zeros((m, q)), Array2::zeros((m, m)));
        let (mut carried, mut tape) = (Vec::with_capacity(m), Tape::new(STRIDE, q));
        let negligible = f64::EPSILON.powi(2) * self.chain.readout[0].dot(self.chain.readout[1]);
        let mut oldest = 0;
        for batch in pieces(0..m, BATCH) {
            self.at(
                self.chain.readout,
                &times[batch],
                Tie::After,
                &mut |local| {
                    let k = carried.len();
                    let carry = self.carry(times[k.saturating_sub(1)], times[k], &mut tape);
                    carried[oldest..].iter_mut().for_each(|u| *u = &carry * *u);
                    carried.push(local.forward);
                    while oldest < k && carried[oldest].0.iter().all(|u| u.abs() < negligible) {
                        oldest += 1;
                    }
                    (0..q).for_each(|c| means[(rows[k], c)] = local.means[c]);
                    for (&other, &u) in rows.iter().zip(&carried).skip(oldest) {
                        covariance[(rows[k], other)] = local.backward.dot(u);
                        covariance[(other, rows[k])] = covariance[(rows[k], other)];
                    }
                },
            );
        }
        Ok((means, covariance))
    }

    /// With h′ and g′ in place of h and g, the means are those of the slope, and the variance
    /// changes by 2·(h − Nu)ᵀu′ − 2·hᵀg′. At a kink, hᵀg′ ≠ 0, the two sides are averaged.
    fn slopes(
        &self,
        x: Block,
        by_mean: ArrayView2<f64>,
        by_variance: Option<&[f64]>,
    ) -> Result<Array2<f64>> {
        let (chain, (rows, times)) = (&self.chain, self.sorted(x));
        let [h, g] = chain.readout;
        let readout = chain.system.slope_readout(&g.0, &chain.covariance.values);
        let readout = readout.map(|vector| Vector::padded(&vector));
        let kink = h.dot(readout[1]);
        let ties = &[Tie::After, Tie::Before][..if kink == 0.0 { 1 } else { 2 }];
        let batches = rows.chunks(BATCH).zip(times.chunks(BATCH));
        let found = parallel::map(batches, rows.len() * 4000 * D, |(rows, times)| {
            let mut totals = vec![0.0; rows.len()];
            for &tie in ties {
                let (mut backward, mut k) = (Vec::new(), 0);
                if by_variance.is_some() {
                    self.at([h, g], times, tie, &mut |local| {
                        backward.push(local.backward)
                    });
                }
                self.at(readout, times, tie, &mut |slope| {
                    totals[k] += by_mean.row(rows[k]).dot(&aview1(slope.means));
                    if let Some(weights) = by_variance {
                        totals[k] +=
                            2.0 * weights[rows[k]] * (backward[k].dot(slope.forward) - kink);
                    }
                    k += 1;
                });
            }
            totals
        });
        let mut slopes = Array2::zeros((x.rows(), x.columns()));
        for (&row, total) in rows.iter().zip(found.iter().flatten()) {
            slopes[(row, chain.system.column)] = total / ties.len() as f64;
        }
        Ok(slopes)
    }

    fn precision(&self) -> Result<(Array2<f64>, Vec<f64>)> {
        let (n, q) = (self.chain.rows(), self.chain.columns);
        let (mut solved, mut diagonal) = (Array2::zeros((n, q)), vec![0.0; n]);
        let mut tape = Tape::new(STRIDE, q);
        for stretch in 0..n.div_ceil(STRIDE) {
            let transitions = self.transitions(stretch, &[]);
            self.replay(stretch, &transitions, &mut tape, &mut |site| {
                let row = self.chain.series.row(stretch * STRIDE + site.step);
                solved[(row, site.column)] = site.alpha;
                diagonal[row] = site.precision;
            });
        }
        Ok((solved, diagonal))
    }

    fn correction(&self, weights: ArrayView1<f64>, draw: &mut Simulation) -> Result<Correction> {
        let chain = Chain {
            columns: 1,
            ..self.chain.clone()
        };
        let targets = ArrayView2::from_shape((chain.rows(), weights.len()), &self.targets);
        let errors = mix(targets.expect("whole rows"), weights)
            - draw.observe(&chain.series.sites, &chain.covariance);
        Ok(Correction::Mean(Box::new(
            Self::new(chain, errors.to_vec())?.1,
        )))
    }

    fn clone_box(&self) -> Box<dyn Conditioned> {
        Box::new(self.clone())
    }
}
