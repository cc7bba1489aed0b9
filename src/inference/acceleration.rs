//! Anderson's acceleration of an iteration x ← x + f(x) (Walker and Ni 2011).

use std::collections::VecDeque;

use ndarray::Array2;

use super::row::{Naturals, Row, work};
use crate::numeric::linalg::Lower;
use crate::numeric::{parallel, simd};

/// The earlier steps that are mixed.
const MEMORY: usize = 6;

/// Steps that nearly repeat each other are damped by this share.
const RIDGE: f64 = 1e-8;

/// A point x with its step f, in one row.
type Move = [[f64; 2]; 2];

/// The latest moves, each by task and then by row.
#[derive(Default)]
pub(super) struct Anderson(VecDeque<Vec<Vec<Move>>>);

impl Anderson {
    /// Whether the latest proposal was a plain step.
    pub(super) fn is_plain(&self) -> bool {
        self.0.len() <= 1
    }

    /// x + `length`·f, at the mixture of the `rows`' move and earlier ones whose step f is least.
    pub(super) fn propose(
        &mut self,
        rows: &[Vec<Row>],
        move_of: impl Fn(&Row) -> Move + Sync,
        length: f64,
    ) -> Naturals {
        let count = self.0.len();
        let work = work(rows);
        // The change to each earlier step, and then the step itself, as columns.
        let parts = parallel::map(rows.iter().enumerate(), work, |(task, rows)| {
            let moves = Vec::from_iter(rows.iter().map(&move_of));
            let mut columns = Vec::from_iter(self.0.iter().map(|earlier| {
                let each = rows.iter().zip(&moves).zip(&earlier[task]);
                Vec::from_iter(each.map(|((row, [_, now]), [_, then])| {
                    row.measure([0, 1].map(|c| then[c] - now[c]))
                }))
            }));
            columns.push(
                rows.iter()
                    .zip(&moves)
                    .map(|(row, [_, now])| row.measure(*now))
                    .collect(),
            );
            let dot = |i: usize, j: usize| {
                simd::dot(columns[i].as_flattened(), columns[j].as_flattened())
            };
            (Lower::from_fn(count + 1, dot), moves)
        });
        let total = |i: usize, j: usize| parts.iter().map(|part| part.0[(i, j)]).sum::<f64>();
        let mut gram = Lower::from_fn(count, |i, j| {
            total(i, j) * (1.0 + RIDGE * f64::from(i == j))
        });
        let mut shares = Array2::from_shape_fn((count, 1), |(j, _)| -total(count, j));
        if gram.cholesky().is_err() {
            self.0.clear();
        } else {
            gram.solve_both(shares.view_mut());
        }

        let moves = Vec::from_iter(parts.into_iter().map(|part| part.1));
        let stepped = |[x, f]: &Move| [0, 1].map(|c| x[c] + length * f[c]);
        let next = parallel::map(
            rows.iter().zip(&moves).enumerate(),
            work,
            |(task, (rows, moves))| {
                let mut next = Vec::from_iter(moves.iter().map(stepped));
                for (earlier, share) in self.0.iter().zip(&shares) {
                    for ((next, now), then) in next.iter_mut().zip(moves).zip(&earlier[task]) {
                        *next =
                            [0, 1].map(|c| next[c] + share * (stepped(then)[c] - stepped(now)[c]));
                    }
                }
                next.iter_mut()
                    .zip(rows)
                    .for_each(|(next, row)| *next = row.bounded(*next));
                next
            },
        );
        self.0.push_back(moves);
        if self.0.len() > MEMORY {
            self.0.pop_front();
        }
        next
    }
}
