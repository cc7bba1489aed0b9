//! Independent tasks on the caller's thread pool, with results in a fixed order.

use std::ops::Range;
use std::sync::Mutex;

use super::job;

/// Waking a pool costs about as much as this many vectorised floating-point operations.
#[cfg(feature = "threads")]
const SMALL_JOB: usize = 2_000_000;

/// The product of `factors` as an estimate of work, which stops at the largest `usize`. On 32 bits,
/// quite ordinary jobs reach that.
pub(crate) fn work<const N: usize>(factors: [usize; N]) -> usize {
    factors.into_iter().fold(1, usize::saturating_mul)
}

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
    let task = |item| {
        job::checkpoint();
        task(item)
    };
    if threads(work) < 2 {
        return items.into_iter().map(task).collect();
    }
    // Each slot belongs to one task, and no lock is held while that runs.
    let slot = |item| Mutex::new((Some(item), None));
    let slots = Vec::from_iter(items.into_iter().map(slot));
    let lock = |index: usize| slots[index].lock().expect("no panic under the lock");
    share_in_job(slots.len(), &|index| {
        let item = lock(index).0.take().expect("one turn for each item");
        let result = task(item);
        lock(index).1 = Some(result);
    });
    let result = |index| lock(index).1.take().expect("every task has run");
    (0..slots.len()).map(result).collect()
}

/// A thread that waits in the pool takes up other callers' work, so only the tasks themselves are in the current job.
fn share_in_job(count: usize, task: &(dyn Fn(usize) + Sync)) {
    let scope = job::current();
    job::uninterrupted(|| {
        share(0..count, &|index| {
            job::within(scope.clone(), || task(index))
        })
    });
}

/// Runs `task` on each index. It is not generic, so rayon's machinery is compiled only once.
fn share(indices: Range<usize>, task: &(dyn Fn(usize) + Sync)) {
    #[cfg(feature = "threads")]
    if indices.len() > 1 {
        let middle = indices.start + indices.len() / 2;
        rayon::join(
            || share(indices.start..middle, task),
            || share(middle..indices.end, task),
        );
        return;
    }
    indices.for_each(task);
}

/// Runs `task` on one of the pool's threads if `work` is worth sharing, so that its many parallel
/// steps do not each pay to wake the pool and then the caller.
pub(crate) fn in_pool<R: Send>(work: usize, task: impl FnOnce() -> R + Send) -> R {
    match threads(work) {
        #[cfg(feature = "threads")]
        2.. => {
            let scope = job::current();
            job::uninterrupted(|| rayon::scope(|_| job::within(scope, task)))
        }
        _ => task(),
    }
}

/// Sorts `items` upwards.
pub(crate) fn sort(items: &mut [(i64, usize)]) {
    match threads(work([items.len(), 100])) {
        #[cfg(feature = "threads")]
        2.. => job::uninterrupted(|| rayon::slice::ParallelSliceMut::par_sort_unstable(items)),
        _ => items.sort_unstable(),
    }
}

/// `range` in consecutive pieces of at most `size`.
pub(crate) fn pieces(range: Range<usize>, size: usize) -> impl Iterator<Item = Range<usize>> {
    let end = range.end;
    range
        .step_by(size)
        .map(move |i| i..end.min(i.saturating_add(size)))
}

#[cfg(test)]
mod tests {
    use super::{map, pieces, work};

    #[test]
    fn estimates_of_work_saturate() {
        assert_eq!(work([2, 3, 7]), 42);
        assert_eq!(work([2, usize::MAX / 3, 5]), usize::MAX);
        assert_eq!(pieces(3..9, usize::MAX).next(), Some(3..9));
    }

    #[test]
    fn results_keep_the_order_of_their_items() {
        for count in [0, 1, 2, 37] {
            let squares = map(0..count, usize::MAX, |i| i * i);
            assert!(squares.into_iter().eq((0..count).map(|i| i * i)));
        }
    }
}
