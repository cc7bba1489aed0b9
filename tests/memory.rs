//! Peak memory, counted by the allocator. A binary of its own keeps other tests out of the count.

use std::sync::Mutex;

use gaussproc::kernel::{Matern52, Noise, Periodic, Rbf};
use gaussproc::ndarray::{Array1, Array2};
use gaussproc::{GaussianProcess, Mean, Result, Solver};
use peak_alloc::PeakAlloc;

#[global_allocator]
static ALLOCATOR: PeakAlloc = PeakAlloc;

/// The most numbers that `job` holds at once, on two threads, with nothing else running.
fn peak(job: impl FnOnce() -> Result<()> + Send) -> f64 {
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock().unwrap();
    let pool = rayon::ThreadPoolBuilder::new().num_threads(2).build();
    let before = ALLOCATOR.current_usage();
    ALLOCATOR.reset_peak_usage();
    pool.unwrap().install(job).unwrap();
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
    assert!((0.0..50e6).contains(&bytes), "{bytes} bytes");
}

#[test]
fn a_gradient_takes_little_beyond_one_matrix_whatever_the_parameters() {
    const ROWS: usize = 2000;
    let kernel = Rbf::new().ard() * Periodic::new() + Matern52::new().ard() + Noise::new();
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
