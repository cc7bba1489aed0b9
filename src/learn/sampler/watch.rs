//! One observer for all chains, which no chain ever waits for.
//!
//! An observer that uses rayon lets its thread steal other work, and that may be another chain. Had
//! that chain to wait for the observer, which lies under it on the same stack, neither would go on.
//! So a chain leaves its step in a queue, and whichever finds the observer idle shows it the queue.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::options::{Observer, SamplingStep};
use crate::numeric::job;

pub(super) struct Watch<'a> {
    queue: Option<Mutex<Queue<'a>>>,
    is_stopped: AtomicBool,
}

struct Queue<'a> {
    steps: VecDeque<SamplingStep>,
    /// The observer, unless a chain has taken it or it has stopped the run.
    idle: Option<Observer<'a>>,
    /// How many iterations of each chain it has been shown.
    seen: Vec<usize>,
}

impl<'a> Watch<'a> {
    pub(super) fn new(observer: Option<Observer<'a>>, chains: usize) -> Self {
        let queue = |observer| Queue {
            steps: VecDeque::new(),
            idle: Some(observer),
            seen: vec![0; chains],
        };
        Self {
            queue: observer.map(queue).map(Mutex::new),
            is_stopped: AtomicBool::new(false),
        }
    }

    pub(super) fn show(&self, step: SamplingStep) {
        let Some(shared) = &self.queue else {
            return;
        };
        let mut queue = lock(shared);
        queue.steps.push_back(step);
        let Some(mut observer) = queue.idle.take() else {
            return;
        };
        let _guard = StopOnPanic(&self.is_stopped);
        while let Some(step) = queue.steps.pop_front() {
            queue.seen[step.chain] += 1;
            drop(queue);
            if job::uninterrupted(|| observer(&step)).is_break() {
                return self.is_stopped.store(true, Ordering::Relaxed);
            }
            queue = lock(shared);
        }
        queue.idle = Some(observer);
    }

    pub(super) fn is_stopped(&self) -> bool {
        self.is_stopped.load(Ordering::Relaxed)
    }

    /// How many iterations of `chain` the observer has seen, if there is an observer.
    pub(super) fn seen(&self, chain: usize) -> Option<usize> {
        self.queue.as_ref().map(|queue| lock(queue).seen[chain])
    }
}

/// The observer never runs under this lock, so it cannot leave the queue half changed.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// An observer's panic reaches the caller only once the other chains have ended.
struct StopOnPanic<'a>(&'a AtomicBool);

impl Drop for StopOnPanic<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.0.store(true, Ordering::Relaxed);
        }
    }
}
