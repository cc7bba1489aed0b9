//! How the time of a default fit and 1,000 predictions grows with the rows, from 100 to a million in
//! steps of √2: `cargo bench --bench growth`. It draws that, and prints the greatest factor by which
//! any job is slower than a larger one.

#[allow(unused_imports, reason = "a bench leaves out that module's tests")]
#[path = "common/made_up.rs"]
mod made_up;

use std::time::Instant;

use common::Result;
use common::figure::{self, COLOURS, Panel};
use gaussproc::kernel::{Matern12, Matern52, Noise};
use gaussproc::{GaussianProcess, Likelihood};
use made_up::{Problem, Truth};

const STEPS: i32 = 27;
const NEW: usize = 1000;

/// A job is timed again while its turns have taken under so many seconds, and the best counts.
const PATIENCE: f64 = 1.0;

fn seconds(gp: &GaussianProcess, problem: &Problem) -> Result<f64> {
    let all = Instant::now();
    let mut best = f64::MAX;
    while all.elapsed().as_secs_f64() < PATIENCE {
        let clock = Instant::now();
        gp.fit(&problem.x, &problem.y)?.predict(&problem.new)?;
        best = best.min(clock.elapsed().as_secs_f64());
    }
    Ok(best)
}

/// The greatest ratio of one of the `times` to a later one.
fn steepest_fall(times: &[f64]) -> f64 {
    let ratios =
        (0..times.len()).flat_map(|k| times[k..].iter().map(move |later| times[k] / later));
    ratios.fold(1.0, f64::max)
}

fn main() -> Result {
    let normal = Likelihood::Gaussian;
    let smooth = GaussianProcess::new(Matern52::new() + Noise::new());
    let rough = GaussianProcess::new(Matern12::new() + Noise::new());
    let wide = GaussianProcess::new(Matern52::new().ard() + Noise::new());
    let labels = GaussianProcess::new(Matern52::new());
    let jobs: [(&str, GaussianProcess, Likelihood, usize, Truth); 4] = [
        ("smooth field", smooth, normal, 2, made_up::field),
        ("rough field", rough, normal, 2, made_up::rough_field),
        ("table of 8 columns", wide, normal, 8, made_up::table),
        (
            "labels on a map",
            labels,
            Likelihood::Bernoulli,
            2,
            made_up::field,
        ),
    ];
    let sizes = (0..=STEPS).map(|step| (100.0 * (f64::from(step) / 2.0).exp2()).min(1e6));
    let sizes = Vec::from_iter(sizes);
    let mut panel = Panel::new(
        "A default fit, and 1,000 predictions",
        "log₁₀ rows",
        "log₁₀ seconds",
    );
    for ((name, gp, likelihood, columns, truth), colour) in jobs.into_iter().zip(COLOURS) {
        let gp = gp.with_likelihood(likelihood);
        let time = |&rows: &f64| {
            seconds(
                &gp,
                &Problem::new(truth, likelihood, (rows as usize, columns), NEW),
            )
        };
        let times = sizes.iter().map(time).collect::<Result<Vec<_>>>()?;
        println!("{name}: {times:.3?}");
        println!(
            "  at most {:.2} times as long as a larger job",
            steepest_fall(&times)
        );
        let [x, y] = [&sizes, &times].map(|values| values.iter().map(|value| value.log10()));
        panel = panel.line(x, y, colour).label(name);
    }
    figure::save_sized("growth", (640, 440), &[&[panel]])
}
