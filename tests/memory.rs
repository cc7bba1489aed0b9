//! Peak memory, counted by the allocator. A binary of its own keeps other tests out of the count.

use std::sync::{LazyLock, Mutex};

use gaussproc::kernel::{Linear, Matern52, Noise, Rbf};
use gaussproc::ndarray::{Array1, Array2};
use gaussproc::{GaussianProcess, Mean, Result, Solver};
use peak_alloc::PeakAlloc;
use rayon::{ThreadPool, ThreadPoolBuilder};

#[global_allocator]
static ALLOCATOR: PeakAlloc = PeakAlloc;

/// A fixed number of threads, since each has buffers of its own.
static POOL: LazyLock<Mutex<ThreadPool>> =
    LazyLock::new(|| Mutex::new(ThreadPoolBuilder::new().num_threads(2).build().unwrap()));

/// The most numbers that `job` holds at once, with nothing else running.
fn peak(job: impl FnOnce() -> Result<()> + Send) -> f64 {
    let pool = POOL.lock().unwrap();
    let before = ALLOCATOR.current_usage();
    ALLOCATOR.reset_peak_usage();
    pool.install(job).unwrap();
    ALLOCATOR.peak_usage().saturating_sub(before) as f64 / 8.0
}

#[test]
fn a_million_predictions_take_little_beyond_their_input_and_output() {
    let numbers = peak(|| {
        let x = Array1::linspace(0.0, 9.0, 100);
        let posterior = GaussianProcess::new(Rbf::new() + Noise::new()).condition(&x, &x.sin())?;
        let new = Array1::linspace(0.0, 9.0, 1_000_000);
        posterior.predict_observed(&new).map(drop)
    });
    let bytes = 8.0 * (numbers - 3e6);
    assert!(bytes < 50e6, "{bytes} bytes");
}

#[test]
fn a_gradient_takes_little_beyond_one_matrix_whatever_the_parameters() {
    const ROWS: usize = 1200;
    let kernel =
        Rbf::new().ard() * Linear::new().on_columns([0]) + Matern52::new().ard() + Noise::new();
    let gp = GaussianProcess::new(kernel).with_mean(Mean::Constant);
    let numbers = peak(|| {
        let x = Array2::from_shape_fn((ROWS, 8), |(i, c)| ((i * (c + 1)) as f64).sin());
        let mut objective = (gp.with_solver(Solver::Dense)).objective(&x, &x.column(0))?;
        let mut gradient = objective.initial();
        (objective.value_and_gradient(&objective.initial(), &mut gradient)).map(drop)
    });
    let matrices = numbers / (ROWS * ROWS) as f64;
    assert!((0.5..=1.2).contains(&matrices), "{matrices} matrices");
}

#[test]
fn the_sparse_solver_holds_no_matrix_of_rows_by_inducing_points() {
    const INDUCING: usize = 100;
    let gp = GaussianProcess::new(Rbf::new() + Noise::new()).with_solver(Solver::sparse(INDUCING));
    let [few, many] = [10_000, 100_000].map(|rows| {
        peak(|| {
            let x = Array2::from_shape_fn((rows, 2), |(i, c)| ((i * (c + 1)) as f64).sin());
            let mut objective = gp.objective(&x, &x.column(0))?;
            let theta = objective.initial();
            let mut gradient = objective.initial();
            objective.value_and_gradient(&theta, &mut gradient)?;
            objective.posterior(&theta)?.leave_one_out().map(drop)
        })
    });
    let for_each_row = (many - few) / 90_000.0;
    assert!(for_each_row < 15.0, "{few} and {many} numbers");
}

#[test]
fn every_job_keeps_its_work_space_under_the_limit() -> Result<()> {
    const ROWS: usize = 1500;
    let limit = 1.3 * (ROWS * ROWS) as f64;
    let points = |rows| Array2::from_shape_fn((rows, 2), |(i, c)| ((i * (c + 1)) as f64).sin());
    let gp =
        GaussianProcess::new(Matern52::new() + Noise::new()).with_memory_limit(8 * limit as u64);
    // The factor of the first fills most of the limit, and the second is approximated.
    for rows in [ROWS, 2 * ROWS] {
        let numbers = peak(|| {
            let x = points(rows);
            let y = Array1::from_shape_fn(x.nrows(), |i| x[(i, 0)] + 0.1 * ((i * i) as f64).sin());
            let mut posterior = gp.fit(&x, &y)?;
            posterior.leave_one_out()?;
            posterior.predict(&x)?;
            posterior.predict_gradient(&x)?;
            posterior.remove(&[0])?;
            // These may be refused.
            drop(posterior.add(&[[0.5, 0.5]], &[0.0]));
            drop(posterior.refit());
            Ok(())
        });
        assert!(
            numbers < limit,
            "{} of the limit on {rows} rows",
            numbers / limit
        );
    }
    Ok(())
}

#[test]
fn a_later_reading_and_its_forecast_hold_nothing_of_the_size_of_the_series() -> Result<()> {
    const ROWS: usize = 200_000;
    let gp = GaussianProcess::new(Matern52::new().length_scale(50.0) + Noise::new());
    // The series is made and dropped while no other test counts.
    let mut posterior = {
        let _alone = POOL.lock().unwrap();
        let t = Array1::range(0.0, ROWS as f64, 1.0);
        let mut posterior = gp.condition(&t, &(&t / 80.0).sin())?;
        posterior.add(&[ROWS as f64], &[0.0])?;
        posterior
    };
    let numbers = peak(|| {
        for time in (1..=100).map(|step| (ROWS + step) as f64) {
            posterior.predict_cdf(&[time], &[0.0])?;
            posterior.add(&[time], &[0.0])?;
        }
        Ok(())
    });
    assert!(numbers < 0.1 * ROWS as f64, "{numbers} numbers");
    let _alone = POOL.lock().unwrap();
    drop(posterior);
    Ok(())
}

#[test]
fn an_average_holds_no_matrix_of_its_points() {
    const POINTS: usize = 10_000;
    let x = Array2::from_shape_fn((200, 2), |(i, c)| ((i * (c + 1)) as f64).sin());
    let new = Array2::from_shape_fn((POINTS, 2), |(i, c)| ((i * (c + 2)) as f64).cos());
    for solver in [Solver::Dense, Solver::sparse(20), Solver::vecchia(10)] {
        let gp = GaussianProcess::new(Matern52::new() + Noise::new()).with_solver(solver);
        let numbers = peak(|| {
            gp.condition(&x, &x.column(0))?
                .predict_average(&new, &[1.0; POINTS])
                .map(drop)
        });
        assert!(numbers < 100.0 * POINTS as f64, "{solver:?} {numbers}");
    }
}

#[test]
fn a_predictor_allocates_nothing() -> Result<()> {
    let _alone = POOL.lock().unwrap();
    let x = Array2::from_shape_fn((100, 2), |(i, c)| ((i * (c + 1)) as f64).sin());
    for solver in [Solver::Dense, Solver::sparse(20)] {
        let kernel = Matern52::new().ard()
            + Rbf::new().on_columns([0]) * Rbf::new().on_columns([1])
            + Noise::new();
        let gp = GaussianProcess::new(kernel)
            .with_mean(Mean::Linear)
            .with_solver(solver);
        let mut predictor = gp.fit_outputs(&x, &x.exp())?.predictor()?;
        // The test harness may allocate on another thread, but not during every turn.
        let mut least = usize::MAX;
        for _ in 0..20 {
            ALLOCATOR.reset_peak_usage();
            predictor.means_and_gradients(&[0.1, 0.2], &mut [0.0; 2], &mut [0.0; 4])?;
            predictor.variances(&[0.1, 0.2], &mut [0.0; 2])?;
            least = least.min(
                ALLOCATOR
                    .peak_usage()
                    .saturating_sub(ALLOCATOR.current_usage()),
            );
        }
        assert_eq!(least, 0);
    }
    Ok(())
}
