//! Anderson's acceleration of an iteration x ← x + f(x) (Walker and Ni 2011).

use std::collections::VecDeque;

use crate::linalg::{self, Lower};
use crate::simd;

/// The earlier steps that are mixed.
const MEMORY: usize = 6;

/// Steps that nearly repeat each other are damped by this share.
const RIDGE: f64 = 1e-8;

/// The latest points, each with its step. Every row has two coordinates.
#[derive(Default)]
pub(super) struct Anderson(VecDeque<[Vec<[f64; 2]>; 2]>);

impl Anderson {
    /// Whether the latest proposal was a plain step.
    pub(super) fn is_plain(&self) -> bool {
        self.0.len() <= 1
    }

    /// x + `length`·f, at the mixture of this and earlier points whose step f is least. `measure`
    /// turns a row's step into two numbers whose squares are its size.
    pub(super) fn propose(
        &mut self,
        x: Vec<[f64; 2]>,
        f: Vec<[f64; 2]>,
        length: f64,
        measure: impl Fn(usize, [f64; 2]) -> [f64; 2],
    ) -> Vec<[f64; 2]> {
        let count = self.0.len();
        let (mut gram, mut shares) = (Lower::zeros(count), linalg::matrix(count, 1));
        let mut changes = vec![[0.0; 2]; count];
        let dot = |a: [f64; 2], b: [f64; 2]| a[0] * b[0] + a[1] * b[1];
        for (row, &now) in f.iter().enumerate() {
            for (change, [_, then]) in changes.iter_mut().zip(&self.0) {
                *change = measure(row, [0, 1].map(|c| then[row][c] - now[c]));
            }
            let now = measure(row, now);
            for (j, &change) in changes.iter().enumerate() {
                shares[(j, 0)] -= dot(change, now);
                for (sum, &other) in gram.column_mut(j).iter_mut().zip(&changes).skip(j) {
                    *sum += dot(change, other);
                }
            }
        }
        (0..count).for_each(|j| gram[(j, j)] *= 1.0 + RIDGE);
        if gram.cholesky().is_err() {
            self.0.clear();
        } else {
            gram.solve(shares.view_mut());
            gram.solve_transposed(shares.view_mut());
        }

        let stepped = |x: &[[f64; 2]], f: &[[f64; 2]]| {
            let mut next = x.to_vec();
            simd::add_scaled(next.as_flattened_mut(), length, f.as_flattened());
            next
        };
        let plain = stepped(&x, &f);
        let mut next = plain.clone();
        for ([x, f], &share) in self.0.iter().zip(&shares) {
            let mut change = stepped(x, f);
            simd::add_scaled(change.as_flattened_mut(), -1.0, plain.as_flattened());
            simd::add_scaled(next.as_flattened_mut(), share, change.as_flattened());
        }
        self.0.push_back([x, f]);
        if self.0.len() > MEMORY {
            self.0.pop_front();
        }
        next
    }
}
