//! Independent tasks on the caller's thread pool, with results in a fixed order.

use std::ops::Range;

#[cfg(feature = "threads")]
use rayon::prelude::*;

/// Waking a pool costs about as much as this many vectorised floating-point operations.
#[cfg(feature = "threads")]
const SMALL_JOB: usize = 2_000_000;

/// The number of threads worth using for a job of about `work` floating-point operations.
#[cfg(feature = "threads")]
pub(crate) fn threads(work: usize) -> usize {
    if work < SMALL_JOB {
        1
    } else {
        rayon::current_num_threads()
    }
}

#[cfg(not(feature = "threads"))]
pub(crate) fn threads(_work: usize) -> usize {
    1
}

/// Runs `task` on each item and returns the results in the items' order, so that a sum over them
/// does not depend on the number of threads. `work` is for all items together, as in [`threads`].
pub(crate) fn map<T: Send, R: Send>(
    items: impl IntoIterator<Item = T>,
    work: usize,
    task: impl Fn(T) -> R + Sync,
) -> Vec<R> {
    if threads(work) > 1 {
        #[cfg(feature = "threads")]
        return Vec::from_iter(items)
            .into_par_iter()
            .with_max_len(1)
            .map(&task)
            .collect();
    }
    items.into_iter().map(task).collect()
}

/// Runs `job` on one of the pool's threads if `work` is worth sharing, so that its many parallel
/// steps do not each pay to wake the pool and then the caller.
pub(crate) fn in_pool<R: Send>(work: usize, job: impl FnOnce() -> R + Send) -> R {
    match threads(work) {
        #[cfg(feature = "threads")]
        2.. => rayon::scope(|_| job()),
        _ => job(),
    }
}

/// `range` in consecutive pieces of at most `size`.
pub(crate) fn pieces(range: Range<usize>, size: usize) -> impl Iterator<Item = Range<usize>> {
    let end = range.end;
    range.step_by(size).map(move |i| i..end.min(i + size))
}
