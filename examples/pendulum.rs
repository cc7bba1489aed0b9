//! Learns how a pendulum moves from noisy samples, and swings the learnt one at 1 kHz under a linearising controller.
//!
//! `cargo run --release --example pendulum`

use std::process::ExitCode;
use std::time::Instant;

use common::Result;
use common::figure::{self, BLUE, GREY, Panel, grid};
use gaussproc::GaussianProcess;
use gaussproc::kernel::{Matern52, Noise};
use gaussproc::ndarray::Array2;
use gaussproc::rand::{RngExt, SeedableRng, rngs::StdRng};
use rand_distr::StandardNormal;

const RUNS: usize = 600;

/// The seconds of one step, the steps of the swing, and that from which a motor lifts the pendulum.
const STEP: f64 = 0.001;
const STEPS: usize = 8000;
const LIFTED: usize = 5000;

/// The angle that it is lifted to, and the rate at which it should settle there.
const GOAL: f64 = 1.0;
const RATE: f64 = 4.0;

fn main() -> ExitCode {
    common::report(run())
}

/// How the angle and its speed change, at an angle, a speed and a motor's torque.
fn rates([angle, speed, torque]: [f64; 3]) -> [f64; 2] {
    [
        speed,
        -9.81 * angle.sin() - 0.3 * speed - 0.05 * speed * speed.abs() + 2.0 * torque,
    ]
}

fn run() -> Result {
    let rng = &mut StdRng::seed_from_u64(1);
    let x = Vec::from_iter(
        (0..RUNS).map(|_| [2.5, 6.0, 9.0].map(|reach: f64| rng.random_range(-reach..reach))),
    );
    let y = Array2::from_shape_fn((RUNS, 2), |(run, output)| {
        rates(x[run])[output] + [0.01, 0.05][output] * rng.sample::<f64, _>(StandardNormal)
    });
    let model = GaussianProcess::new(Matern52::new().ard() + Noise::new()).fit_outputs(&x, &y)?;
    println!("{model}");

    let mut predictor = model.predictor()?;
    let [mut learnt, mut real] = [[2.0, 0.0, 0.0]; 2];
    let mut means = [0.0; 2];
    let mut jacobian = [0.0; 6];
    let mut angles = Array2::zeros((2, STEPS));
    let clock = Instant::now();
    for step in 0..STEPS {
        predictor.means_and_gradients(&learnt, &mut means, &mut jacobian)?;
        let [angle, speed, torque] = learnt;
        advance(&mut learnt, means);
        let of_real = rates(real);
        advance(&mut real, of_real);
        if step >= LIFTED {
            // Newton's step towards the torque that gives the wanted acceleration.
            let wanted = RATE * RATE * (GOAL - angle) - 2.0 * RATE * speed;
            learnt[2] = (torque + (wanted - means[1]) / jacobian[5]).clamp(-9.0, 9.0);
            real[2] = learnt[2];
        }
        angles[(0, step)] = real[0];
        angles[(1, step)] = learnt[0];
    }
    println!(
        "one step, with its Jacobian: {:.1} µs",
        1e6 * clock.elapsed().as_secs_f64() / STEPS as f64
    );

    let seconds = grid((STEP, STEP * STEPS as f64), STEPS);
    let panel = Panel::new(
        "A free swing, and from 5 s a lift with the learnt model's torques",
        "seconds",
        "radians",
    )
    .line(&seconds, angles.row(0), GREY)
    .size(4.0)
    .label("real")
    .line(&seconds, angles.row(1), BLUE)
    .label("learnt");
    figure::save("pendulum", &[&[panel]])
}

fn advance(state: &mut [f64; 3], rates: [f64; 2]) {
    state[0] += STEP * rates[0];
    state[1] += STEP * rates[1];
}
