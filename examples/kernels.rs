//! Draws functions from each kernel, for `docs/kernels.md`.
//!
//! `cargo run --release --example kernels`

use std::process::ExitCode;

use common::Result;
use common::figure::{self, COLOURS, Panel, grid};
use gaussproc::GaussianProcess;
use gaussproc::kernel::*;
use gaussproc::rand::{RngExt, SeedableRng, rngs::StdRng};
use rand_distr::StandardNormal;

fn main() -> ExitCode {
    common::report(run())
}

fn run() -> Result {
    // Without data, every value that is not given is 1.
    let cycle = || Periodic::new().period(2.0);
    let kernels = [
        ("rbf", "RBF", Term::new(Rbf::new())),
        ("matern52", "Matérn 5/2", Term::new(Matern52::new())),
        ("matern32", "Matérn 3/2", Term::new(Matern32::new())),
        ("matern12", "Matérn 1/2", Term::new(Matern12::new())),
        (
            "rational_quadratic",
            "Rational quadratic, α = 0.3",
            Term::new(RationalQuadratic::new().alpha(0.3)),
        ),
        ("periodic", "Periodic, p = 2", Term::new(cycle())),
        ("linear", "Linear", Term::new(Linear::new())),
        ("constant", "Constant", Term::new(Constant::new())),
        (
            "sum",
            "Linear + periodic",
            Term::new(Linear::new() + cycle()),
        ),
        (
            "product",
            "RBF (l = 4) × periodic",
            Term::new(Rbf::new().length_scale(4.0) * cycle()),
        ),
        (
            "cosine",
            "Cosine, p = 2",
            Term::new(Cosine::new().period(2.0)),
        ),
        (
            "oscillator",
            "Oscillator, p = 2, Q = 5",
            Term::new(Oscillator::new().period(2.0).quality(5.0)),
        ),
        ("random_walk", "Random walk", Term::new(RandomWalk::new())),
        (
            "integrated_random_walk",
            "Integrated random walk",
            Term::new(IntegratedRandomWalk::new()),
        ),
        (
            "change_point",
            "RBF, then Matérn 1/2 from x = 1",
            Term::new(
                ChangePoint::new(Rbf::new(), Matern12::new())
                    .location(1.0)
                    .width(0.1),
            ),
        ),
    ];
    let x = grid((-5.0, 5.0), 240);
    let mut rng = StdRng::seed_from_u64(2);
    let save =
        |name: &str, panel| figure::save_sized(&format!("kernel_{name}"), (560, 220), &[&[panel]]);
    for (name, title, kernel) in kernels {
        let draws = GaussianProcess::new(kernel).sample(&x, 4, &mut rng)?;
        save(
            name,
            Panel::new(title, "x", "f(x)").draws(&x, &draws, &COLOURS),
        )?;
    }

    // Noise is no part of the function, so `sample` leaves it out.
    let x = grid((-5.0, 5.0), 120);
    let draw = GaussianProcess::new(Rbf::new()).sample(&x, 1, &mut rng)?;
    let readings = draw.mapv(|f| f + 0.05_f64.sqrt() * rng.sample::<f64, _>(StandardNormal));
    save(
        "noise",
        Panel::new("RBF + noise, v = 0.05", "x", "y").points(&x, &readings, COLOURS[0]),
    )
}
