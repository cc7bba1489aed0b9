//! Watching and cancelling long calls.
//!
//! A job is known to the thread that runs it, and `parallel` hands it to each task. Every task is a checkpoint, which
//! leaves a cancelled job by unwinding to [`Job::run`]. So the algebra needs no error of its own for it, and never
//! returns half a result.

use std::cell::RefCell;
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use crate::error::{Error, Result};

/// Watches any calls of this crate, and lets another thread cancel them. A clone stands for the same job.
///
/// ```
/// use gaussproc::{Error, Forecaster, Job};
///
/// let t: Vec<f64> = (0..500).map(f64::from).collect();
/// let y: Vec<f64> = t.iter().map(|t| (t / 4.0).sin() + (t * t).sin()).collect();
///
/// let job = Job::new().with_progress(|progress| eprintln!("step {}", progress.steps));
/// let button = job.clone();
/// std::thread::spawn(move || button.cancel());
/// match job.run(|| Forecaster::new().fit(&t, &y)) {
///     Ok(forecast) => println!("{forecast}"),
///     Err(error) => assert_eq!(error, Error::Cancelled),
/// }
/// ```
///
/// A cancelled call changes nothing. The work stops between two of its tasks, usually within milliseconds, by
/// unwinding the stack without a panic message. These parts run to their end first:
///
/// - an update that `add` or `remove` makes in place, and one evaluation of an [`Objective`](crate::Objective);
/// - one factorisation by LAPACK, or one product of two matrices;
/// - with `panic = "abort"`, as in WebAssembly, and over MPI: everything but the searches and the sampler, which stop
///   at their next step. Over MPI, cancel on every rank: it takes effect through the one that runs the optimiser.
///
/// To end a search early but keep its best result, use [`FitOptions::observer`](crate::FitOptions::observer).
///
/// # Calls by task
///
/// | To | Call |
/// |---|---|
/// | Make one | [`new`](Self::new), [`with_progress`](Self::with_progress) |
/// | Run calls in it | [`run`](Self::run) |
/// | Cancel them, from any thread | [`cancel`](Self::cancel), [`is_cancelled`](Self::is_cancelled) |
#[doc(alias("abort", "timeout"))]
#[derive(Clone, Default)]
pub struct Job {
    shared: Arc<Shared>,
    show: Option<Arc<dyn Fn(Progress) + Send + Sync>>,
}

#[derive(Debug, Default)]
struct Shared {
    is_cancelled: AtomicBool,
    steps: AtomicUsize,
}

/// How far a [`Job`] has come. A search cannot know beforehand how many steps it will need.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Progress {
    /// The steps so far: evaluations of a likelihood in all its searches, and iterations of the sampler.
    pub steps: usize,
    /// The rows that the latest step used. On large data that may be a subset. A row counts again for each class or
    /// block that it is in.
    pub rows: usize,
}

impl Job {
    /// A job that has not been cancelled, and shows no progress.
    pub fn new() -> Self {
        Self::default()
    }

    /// Calls `show` after each step, on whichever thread took it. Clones that were made earlier show nothing.
    #[must_use]
    pub fn with_progress(self, show: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        Self {
            show: Some(Arc::new(show)),
            ..self
        }
    }

    /// Does the `work` as part of this job, and of no job that is already running. That covers the calls which it makes
    /// on this thread, so keep the closure to calls of this crate:
    ///
    /// - Put `run` inside a parallel loop of your own, and inside `ThreadPool::install`. A closure that waits for rayon
    ///   loses its job, and may lend it to the unrelated work that its thread takes up meanwhile.
    /// - Take any lock before `run`. One that is held inside is poisoned when the stack unwinds.
    ///
    /// # Errors
    /// [`Error::Cancelled`] if cancelling the job has stopped the work, and otherwise any error of the work. Calls that
    /// the work had already finished stay done.
    pub fn run<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let was_stopped = Arc::new(AtomicBool::new(false));
        let scope = Scope {
            job: self.clone(),
            may_unwind: cfg!(panic = "unwind"),
            was_stopped: was_stopped.clone(),
        };
        match catch_unwind(AssertUnwindSafe(|| within(Some(scope), work))) {
            Ok(Ok(value)) if !was_stopped.load(Relaxed) => Ok(value),
            Ok(Err(error)) if !self.is_cancelled() => Err(error),
            Err(panic) if !panic.is::<Interruption>() => resume_unwind(panic),
            _ => Err(Error::Cancelled),
        }
    }

    /// Stops all that runs as part of it, now or later. This returns at once.
    pub fn cancel(&self) {
        self.shared.is_cancelled.store(true, Relaxed);
    }

    /// Whether it has been cancelled.
    pub fn is_cancelled(&self) -> bool {
        self.shared.is_cancelled.load(Relaxed)
    }
}

impl fmt::Debug for Job {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Job")
            .field("is_cancelled", &self.is_cancelled())
            .field("steps", &self.shared.steps)
            .finish_non_exhaustive()
    }
}

/// What unwinds out of a cancelled job.
struct Interruption;

/// One run of a job.
#[derive(Clone)]
pub(super) struct Scope {
    job: Job,
    may_unwind: bool,
    /// Whether a step has failed for it. A caller that tries something else on an error would hide that.
    was_stopped: Arc<AtomicBool>,
}

thread_local! {
    static CURRENT: RefCell<Option<Scope>> = const { RefCell::new(None) };
}

pub(super) fn current() -> Option<Scope> {
    CURRENT.with_borrow(Option::clone)
}

pub(super) fn within<T>(scope: Option<Scope>, work: impl FnOnce() -> T) -> T {
    struct Restore(Option<Scope>);

    impl Drop for Restore {
        fn drop(&mut self) {
            CURRENT.set(self.0.take());
        }
    }

    let _outer = Restore(CURRENT.replace(scope));
    work()
}

/// Does `work` outside any job, because it changes something in place.
pub(crate) fn uninterrupted<T>(work: impl FnOnce() -> T) -> T {
    within(None, work)
}

/// Does `work` that may be given up. Cancelling it is then only its own error, and the caller goes on.
pub(crate) fn attempt<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    match current() {
        Some(scope) => scope.job.run(work),
        None => work(),
    }
}

/// Does `work` that only an error may end, because other processes must hear of it.
#[cfg(feature = "mpi")]
pub(crate) fn without_unwinding<T>(work: impl FnOnce() -> T) -> T {
    let may_unwind = false;
    within(
        current().map(|scope| Scope {
            may_unwind,
            ..scope
        }),
        work,
    )
}

/// Leaves the current job if it has been cancelled, and can be left from here.
pub(crate) fn checkpoint() {
    let must_leave = |scope: &Scope| scope.may_unwind && scope.job.is_cancelled();
    if CURRENT.with_borrow(|scope| scope.as_ref().is_some_and(must_leave)) {
        resume_unwind(Box::new(Interruption));
    }
}

/// Counts one step on so many `rows`, and fails if the job has been cancelled.
pub(crate) fn step(rows: usize) -> Result<()> {
    let Some(Scope {
        job, was_stopped, ..
    }) = current()
    else {
        return Ok(());
    };
    let steps = job.shared.steps.fetch_add(1, Relaxed) + 1;
    if let Some(show) = &job.show {
        uninterrupted(|| show(Progress { steps, rows }));
    }
    if !job.is_cancelled() {
        return Ok(());
    }
    checkpoint();
    was_stopped.store(true, Relaxed);
    Err(Error::Cancelled)
}
