//! Bayesian optimisation of the Branin function, which has three equal minima, in 40 evaluations.
//!
//! `cargo run --release --example minimise`

mod common;

use std::f64::consts::PI;
use std::process::ExitCode;

use common::Result;
use common::figure::{self, BLUE, GREY, ORANGE, Panel, grid};
use gaussproc::kernel::{Noise, Rbf};
use gaussproc::ndarray::Array2;
use gaussproc::rand::rngs::StdRng;
use gaussproc::rand::{RngExt, SeedableRng};
use gaussproc::{Acquisition, GaussianProcess};

const BOUNDS: [(f64, f64); 2] = [(-5.0, 10.0), (0.0, 15.0)];
const MINIMUM: f64 = 1.25 / PI;
const RANDOM: usize = 8;
const EVALUATIONS: usize = 40;

fn branin([a, b]: [f64; 2]) -> f64 {
    let valley = b - 5.1 * (a / (2.0 * PI)).powi(2) + 5.0 * a / PI - 6.0;
    valley * valley + 10.0 * (1.0 - 1.0 / (8.0 * PI)) * a.cos() + 10.0
}

/// The points evaluated, in order.
fn minimise(seed: u64) -> Result<Vec<[f64; 2]>> {
    let gp = GaussianProcess::new(Rbf::new().ard() + Noise::new());
    let mut rng = StdRng::seed_from_u64(seed);
    let mut anywhere = || BOUNDS.map(|(lower, upper)| rng.random_range(lower..upper));
    let mut x: Vec<[f64; 2]> = (0..RANDOM).map(|_| anywhere()).collect();
    let mut y: Vec<f64> = x.iter().copied().map(branin).collect();
    while x.len() < EVALUATIONS {
        let posterior = gp.fit(&x, &y)?;
        let best = y.iter().copied().fold(f64::INFINITY, f64::min);
        let next =
            Acquisition::log_expected_improvement(&posterior, best).maximise(&BOUNDS, &mut rng)?;
        x.push([next[0], next[1]]);
        y.push(branin([next[0], next[1]]));
    }
    Ok(x)
}

/// How far the best value so far is above the minimum, after each evaluation.
fn regrets(x: &[[f64; 2]]) -> Vec<f64> {
    let lower = |best: &mut f64, &point| {
        *best = branin(point).min(*best);
        Some(*best - MINIMUM)
    };
    x.iter().scan(f64::INFINITY, lower).collect()
}

fn main() -> ExitCode {
    common::report(run())
}

fn run() -> Result {
    let runs = (0..10).map(minimise).collect::<Result<Vec<_>>>()?;
    let mut last: Vec<f64> = runs.iter().map(|x| regrets(x)[EVALUATIONS - 1]).collect();
    last.sort_by(f64::total_cmp);
    let median = (last[4] + last[5]) / 2.0;
    println!("Above the minimum of {MINIMUM:.6} after {EVALUATIONS} evaluations, over ten seeds:");
    println!(
        "best {:.1e}, median {median:.1e}, worst {:.1e}",
        last[0], last[9]
    );

    let [across, up] = BOUNDS.map(|range| grid(range, 150));
    let heights = Array2::from_shape_fn((150, 150), |(i, j)| branin([across[j], up[i]]));
    let levels = [1.0, 3.0, 10.0, 30.0, 100.0];
    let mut map = Panel::new("The points of one run", "first input", "second input")
        .contours(BOUNDS[0], BOUNDS[1], &heights, &levels, GREY);
    for (points, colour, label) in [
        (&runs[0][..RANDOM], BLUE, "random"),
        (&runs[0][RANDOM..], ORANGE, "chosen"),
    ] {
        let [a, b] = [0, 1].map(|c| Vec::from_iter(points.iter().map(|point| point[c])));
        map = map.points(a, b, colour).size(4.0).label(label);
    }
    let mut progress = Panel::new("Ten runs", "evaluations", "log10 of the gap to the minimum");
    for x in &runs {
        let gaps = Vec::from_iter(regrets(x).iter().map(|gap| gap.max(1e-12).log10()));
        progress = progress.line(grid((1.0, EVALUATIONS as f64), EVALUATIONS), gaps, BLUE);
    }
    figure::save_sized("minimise", (1000, 500), &[&[map, progress]])
}

#[test]
fn the_median_of_ten_seeds_is_within_a_thousandth_of_the_minimum() -> Result {
    let runs = (0..10).map(minimise).collect::<Result<Vec<_>>>()?;
    let is_near = |x: &&Vec<[f64; 2]>| x.iter().any(|&point| branin(point) < 0.397_887 + 1e-3);
    assert!(runs.iter().filter(is_near).count() > 5);
    Ok(())
}
