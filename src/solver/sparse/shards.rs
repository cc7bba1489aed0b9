//! Sums over the rows of the data, in shards that know nothing of each other.

use std::ops::Range;

use crate::numeric::parallel::{self, pieces};

/// The rows handled together: enough for a solve to run at the speed of a matrix product.
pub(super) const BLOCK: usize = 512;

/// The rows of a shard. Adding its total to the others' costs little beside making it.
const SHARD: usize = 4 * BLOCK;

pub(super) trait Total: Send {
    fn add(&mut self, other: Self);
}

/// Starts each shard from `zero`, calls `add_block` on each of its blocks, and adds the shards in
/// order. Only a few are held at once, and their edges do not depend on the number of threads.
pub(super) fn sum<T: Total>(
    rows: usize,
    inducing: usize,
    zero: impl Fn() -> T + Sync,
    add_block: impl Fn(&mut T, Range<usize>) + Sync,
) -> T {
    let work = work(rows, inducing);
    let mut total = zero();
    for wave in pieces(0..rows, 2 * parallel::threads(work) * SHARD) {
        let parts = parallel::map(pieces(wave, SHARD), work, |shard| {
            let mut part = zero();
            pieces(shard, BLOCK).for_each(|block| add_block(&mut part, block));
            part
        });
        parts.into_iter().for_each(|part| total.add(part));
    }
    total
}

/// The rough cost of projecting `rows` points, in the operations of a matrix product.
pub(super) fn work(rows: usize, inducing: usize) -> usize {
    rows.saturating_mul(inducing.saturating_mul(inducing + 100))
}
