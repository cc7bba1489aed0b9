//! What the start of a segment does to the rest of it, so that segments can be filtered apart
//! (Särkkä and García-Fernández 2021).

use ndarray::{Array2, ArrayView2, aview1};

use super::algebra::{Matrix, Vector};
use super::kalman::{Message, Tape};
use super::stack::Steps;
use crate::error::Result;
use crate::numeric::linalg::{self, Lower};
use crate::numeric::simd;

/// An influence under this is none. It would go on into slow subnormal numbers.
const FADED: f64 = f64::EPSILON * f64::EPSILON * f64::EPSILON;

/// The steps between two looks for such influences.
const FADING_STEPS: usize = 24;

/// Moving the mean at the start by δ moves the latest mean by Φδ, and adds ηᵀδ − ½δᵀJδ to the log
/// likelihood.
#[derive(Debug)]
pub(super) struct Influence<M: Matrix> {
    /// Φ, until the filter has forgotten its start.
    carry: Option<M>,
    /// J and η, which are the segment's own message from the right.
    pull: Message<M>,
}

fn square<M: Matrix>(matrix: &M) -> ArrayView2<'_, f64> {
    let size = matrix.entries().len().isqrt();
    ArrayView2::from_shape((size, size), matrix.entries()).expect("it is square")
}

/// to += BMBᵀ.
fn add_sandwich<M: Matrix>(to: &mut M, b: ArrayView2<f64>, m: ArrayView2<f64>) {
    let sum = linalg::product(linalg::product(b, m).view(), b.t());
    let pairs = sum.iter().zip(sum.t());
    to.entries_mut()
        .iter_mut()
        .zip(pairs)
        .for_each(|(to, (a, b))| *to += 0.5 * (a + b));
}

impl<M: Matrix> Influence<M> {
    /// Before any row. One that is not `wanted` stays at nothing.
    pub(super) fn new(size: usize, columns: usize, is_wanted: bool) -> Self {
        Self {
            carry: is_wanted.then(|| M::diagonal(size, 1.0)),
            pull: Message::empty(size, columns),
        }
    }

    pub(super) fn is_forgotten(&self) -> bool {
        self.carry.is_none()
    }

    /// Follows the first `steps` rows on a `tape`:
    ///
    /// Φ ← AΦ, v = Φᵀh, J ← J + vvᵀ/s, η ← η + v·e/s, Φ ← Φ − kvᵀ.
    pub(super) fn follow(
        &mut self,
        h: &M::Vector,
        tape: &Tape<M>,
        transitions: &Steps,
        steps: usize,
    ) {
        let Some(mut carry) = self.carry.take() else {
            return;
        };
        let mut information = self.pull.matrix.clone();
        let q = self.pull.vectors.len();
        let a = &mut M::step(&transitions.a, 0);
        for step in 0..steps {
            M::load(a, &transitions.a, step);
            carry = carry.moved(a);
            let seen = carry.transposed_times(h);
            let weighted = seen.scaled(tape.pivots[step].recip());
            information = information.plus_outer(&weighted, &seen);
            for (score, &error) in self.pull.vectors.iter_mut().zip(&tape.errors[step * q..]) {
                *score = weighted.scaled(error).plus(1.0, score);
            }
            carry = carry.plus_outer(&tape.gains[step].scaled(-1.0), &seen);
            if (step + 1) % FADING_STEPS == 0 {
                for entry in carry.entries_mut() {
                    *entry *= f64::from(entry.abs() > FADED);
                }
            }
        }
        self.pull.matrix = information.symmetric();
        self.carry = carry
            .entries()
            .iter()
            .any(|&entry| entry != 0.0)
            .then_some(carry);
    }

    /// The message from the left at the end, for a filter that reached `end` from an empty start
    /// and should have had this `start`.
    ///
    /// With J = RRᵀ and W = S + SR(I − RᵀSR)⁻¹RᵀS, the end gains ΦWΦᵀ and Φ(m − W(η − Jm)).
    pub(super) fn forward(&self, start: &Message<M>, mut end: Message<M>) -> Result<Message<M>> {
        let Some(carry) = &self.carry else {
            return Ok(end);
        };
        let s = square(&start.matrix);
        let j = &self.pull.matrix;
        let root = linalg::semidefinite_root(square(j), &vec![0.0; s.nrows()])?;
        let mut shared = linalg::product(root.t(), s);
        let inner = linalg::product(shared.view(), root.view());
        let mut factor = Lower::from_fn(inner.nrows(), |i, j| f64::from(i == j) - inner[(i, j)]);
        factor.cholesky()?;
        factor.solve(shared.view_mut());
        let w = linalg::product(shared.t(), shared.view()) + s;
        add_sandwich(&mut end.matrix, square(carry), w.view());
        for (c, mean) in end.vectors.iter_mut().enumerate() {
            let m = &start.vectors[c];
            let excess = j.times(m).plus(-1.0, &self.pull.vectors[c]);
            let shift = w.dot(&aview1(excess.entries())).to_vec();
            let moved = M::Vector::padded(&shift).plus(1.0, m);
            *mean = carry.times(&moved).plus(1.0, mean);
        }
        Ok(end)
    }

    /// The message from the right at the start, given the `later` one at the end: J + ΦᵀNΦ and
    /// η + Φᵀr.
    pub(super) fn backward(&self, later: &Message<M>) -> Message<M> {
        let mut earlier = self.pull.clone();
        if let Some(carry) = &self.carry {
            add_sandwich(
                &mut earlier.matrix,
                square(carry).t(),
                square(&later.matrix),
            );
            for (score, r) in earlier.vectors.iter_mut().zip(&later.vectors) {
                *score = carry.transposed_times(r).plus(1.0, score);
            }
        }
        earlier
    }

    /// Whether a start at `right` in place of `used` would move ln |K| by under this much, and each
    /// yᵀK⁻¹y by under its element on the diagonal of `gram`.
    pub(super) fn is_indifferent(
        &self,
        used: &Message<M>,
        right: &Message<M>,
        log_determinant: f64,
        gram: &Array2<f64>,
    ) -> bool {
        let mut gap = right.matrix.clone();
        simd::add_scaled(gap.entries_mut(), -1.0, used.matrix.entries());
        let is_near = |(c, score): (usize, &M::Vector)| {
            let shift = right.vectors[c].clone().plus(-1.0, &used.vectors[c]);
            (2.0 * score.dot(&shift)).abs()
                + self.pull.matrix.times(&shift).dot(&shift)
                + gap.times(score).dot(score).abs()
                <= gram[(c, c)]
        };
        simd::dot(gap.entries(), self.pull.matrix.entries()).abs() <= log_determinant
            && self.pull.vectors.iter().enumerate().all(is_near)
    }
}
