//! Progress, and cancelling.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use gaussproc::kernel::{Noise, Rbf};
use gaussproc::*;
use rayon::prelude::*;

use crate::common::*;

/// A job that cancels itself at this step, and the steps that it has shown.
fn cancelled_at(step: usize) -> (Job, Arc<AtomicUsize>) {
    let shown = Arc::new(AtomicUsize::new(0));
    let count = shown.clone();
    let button = Job::new();
    let job = button.clone().with_progress(move |progress| {
        count.fetch_add(1, Relaxed);
        if progress.steps == step {
            button.cancel();
        }
    });
    (job, shown)
}

#[test]
fn every_long_call_shows_progress_and_stops_when_cancelled() -> Result<()> {
    let x = scatter(0, 120, 3);
    let y = readings(&x);
    let t = grid(0.0, 119.0, 120);
    let table = Table::new().numbers("a", x.column(0));
    let labels = Vec::from_iter(y.iter().map(|&y| if y > 0.0 { "up" } else { "down" }));
    let folds = Vec::from_iter((0..120).map(|row| row % 4));
    let mut experiment = Experiment::new(vec![Variable::real(0.0, 5.0); 3])?;
    for (point, &value) in x.outer_iter().zip(&y) {
        experiment.tell(&point.to_vec(), value)?;
    }
    let calls: Vec<Box<dyn Fn() -> Result<()>>> = vec![
        Box::new(|| automatic().fit(&x, &y).map(drop)),
        Box::new(|| automatic().cross_validate(&x, &y, &folds).map(drop)),
        Box::new(|| automatic().fit_outputs(&t, &x).map(drop)),
        Box::new(|| Forecaster::new().fit(&t, &y).map(drop)),
        Box::new(|| Regressor::new().fit(&table, &y).map(drop)),
        Box::new(|| Classifier::new().fit(&table, &labels).map(drop)),
        Box::new(|| Gplvm::new(Rbf::new() + Noise::new(), 1).fit(&x).map(drop)),
        Box::new(|| experiment.clone().ask(1, &mut rng()).map(drop)),
        #[cfg(feature = "mcmc")]
        Box::new(|| {
            automatic()
                .sample_hyperparameters(&x, &y, &mut rng())
                .map(drop)
        }),
    ];
    for (k, call) in calls.iter().enumerate() {
        let (job, shown) = cancelled_at(3);
        assert_eq!(job.run(call), Err(Error::Cancelled), "{k}");
        assert!(
            (3..=3 + rayon::current_num_threads()).contains(&shown.load(Relaxed)),
            "{k}"
        );
        assert_eq!(job.run(call), Err(Error::Cancelled));
    }
    Ok(())
}

#[test]
fn a_job_that_is_left_alone_changes_no_result() -> Result<()> {
    let (x, y) = sine();
    let (job, shown) = cancelled_at(usize::MAX);
    let posterior = job.run(|| automatic().fit(&x, &y))?;
    assert_eq!(
        posterior.parameters(),
        automatic().fit(&x, &y)?.parameters()
    );
    assert!(shown.load(Relaxed) > 10);
    assert_refused(job.run(|| automatic().fit(&x, &[1.0])), &["`y`"]);
    Ok(())
}

#[test]
fn the_algebra_stops_too_and_leaves_a_model_whole() -> Result<()> {
    let x = scatter(0, 900, 2);
    let y = readings(&x);
    let new = scatter(900, 700, 2);
    for solver in [Solver::Dense, Solver::vecchia(10), Solver::sparse(40)] {
        let gp = given(1.0, 1.0, 0.1).with_solver(solver);
        let mut posterior = gp.condition(&x, &y)?;
        let before = posterior.clone().predict(&new)?;
        let cancelled = |work: &mut dyn FnMut() -> Result<()>| {
            let job = Job::new();
            job.run(|| {
                job.cancel();
                work()
            })
        };
        assert_eq!(
            cancelled(&mut || gp.condition(&x, &y).map(drop)),
            Err(Error::Cancelled)
        );
        assert_eq!(
            cancelled(&mut || posterior.predict(&new).map(drop)),
            Err(Error::Cancelled)
        );
        match cancelled(&mut || posterior.add(&new, &readings(&new))) {
            Ok(()) => assert_eq!(posterior.rows(), 1600),
            Err(_) => assert_eq!(posterior.predict(&new)?, before),
        }
    }
    Ok(())
}

#[test]
fn other_work_in_the_same_pool_goes_on() {
    let x = scatter(0, 400, 2);
    let y = readings(&x);
    let outcomes: Vec<_> = (0..12)
        .into_par_iter()
        .map(|k| match k % 2 {
            0 => automatic().fit(&x, &y).is_ok(),
            _ => cancelled_at(5 * k)
                .0
                .run(|| automatic().fit(&x, &y))
                .is_ok(),
        })
        .collect();
    assert!(outcomes.iter().step_by(2).all(|&is_ok| is_ok) && !outcomes[1]);
}

#[test]
#[should_panic(expected = "my own")]
fn a_panic_of_the_callers_is_passed_on() {
    drop(Job::new().run(|| -> Result<()> { panic!("my own") }));
}
