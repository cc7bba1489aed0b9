//! Whether bands hold what they promise.
//!
//! `cargo bench --features mcmc --bench calibration` prints the coverage of the 95 % band and the
//! loss on fresh rows: for the default fit, for maximum likelihood and for sampling. It also draws
//! promised against actual coverage. Real data are used if `GAUSSPROC_DATA` names their folder.

#[allow(unused_imports, reason = "a bench leaves out that module's tests")]
mod problems;

use std::ops::Range;

use common::figure::{self, BLUE, GREEN, GREY, ORANGE, Panel};
use gaussproc::ndarray::{Array1, Array2, Axis};
use gaussproc::rand::{SeedableRng, rngs::StdRng};
use gaussproc::{FitOptions, SamplingOptions};
use problems::{FEW_ROWS, OTHERS, Problem, Source};
use rayon::prelude::*;

/// The defaults were not chosen on these.
const SEEDS: Range<u64> = 1000..1020;

/// Sampling is slow, so it has short chains, the first few seeds, and only the smaller problems.
const SAMPLED_SEEDS: Range<u64> = 1000..1004;
const MOST_SAMPLED: usize = 1000;

/// Central bands, each with its half width in standard deviations.
const BANDS: [(f64, f64); 6] = [
    (0.2, 0.2533),
    (0.5, 0.6745),
    (0.8, 1.2816),
    (0.9, 1.6449),
    (0.95, 1.96),
    (0.99, 2.5758),
];

#[derive(Clone, Copy, PartialEq)]
enum Method {
    Default,
    MaximumLikelihood,
    Sampling,
}

/// The coverage at 95 %, the loss, and then the coverage of each of the `BANDS`.
fn trial(problem: &Problem, method: Method, seed: u64) -> gaussproc::Result<Array1<f64>> {
    let split = problem.split(seed);
    let gp = (problem.model)();
    let x = &split.x;
    let y = &split.y;
    let new = &split.new_x;
    let prediction = match method {
        Method::Default => gp.fit(x, y)?.predict_observed(new)?,
        Method::MaximumLikelihood => gp
            .fit_with(x, y, FitOptions::new().maximum_likelihood())?
            .predict_observed(new)?,
        Method::Sampling => {
            let options = SamplingOptions::new().chains(1).warm_up(60).draws(100);
            let draws =
                gp.sample_hyperparameters_with(x, y, &mut StdRng::seed_from_u64(seed), options)?;
            draws.predict_observed(new)?
        }
    };
    let errors = (&prediction.mean - &split.new_y).abs() / prediction.deviation();
    let covered = BANDS.map(|(_, width)| {
        errors.iter().filter(|&&z| z <= width).count() as f64 / errors.len() as f64
    });
    Ok(split
        .score(&prediction)?
        .into_iter()
        .chain(covered)
        .collect())
}

fn main() -> common::Result {
    let has_data = std::env::var_os("GAUSSPROC_DATA").is_some();
    let methods = [
        (Method::Default, "default", BLUE),
        (Method::MaximumLikelihood, "maximum likelihood", ORANGE),
        (Method::Sampling, "sampling", GREEN),
    ];
    let mut tables = methods.map(|_| Array2::zeros((0, 2 + BANDS.len())));
    println!(
        "| Problem | Rows × columns | Default | Maximum likelihood | Sampling |\n|---|---|---|---|---|"
    );
    for problem in FEW_ROWS.iter().map(|(problem, _)| problem).chain(&OTHERS) {
        if matches!(problem.source, Source::File(_)) && !has_data {
            continue;
        }
        let (rows, columns) = problem.split(0).x.dim();
        print!(
            "| {} | {rows} × {columns} |",
            problem.name.trim_end_matches("_train")
        );
        for ((method, ..), table) in methods.iter().zip(&mut tables) {
            let is_sampled = *method == Method::Sampling;
            if is_sampled && rows * columns.max(10) > MOST_SAMPLED {
                print!(" |");
                continue;
            }
            let seeds = if is_sampled { SAMPLED_SEEDS } else { SEEDS };
            let trials: Vec<_> = seeds
                .into_par_iter()
                .map(|seed| trial(problem, *method, seed))
                .collect::<Result<_, _>>()?;
            let mean = trials
                .iter()
                .fold(Array1::zeros(table.ncols()), |sum, trial| sum + trial)
                / trials.len() as f64;
            match mean[1] < 1e3 {
                true => print!(" {:.2}, {:.2} |", mean[0], mean[1]),
                false => print!(" {:.2}, {:.0e} |", mean[0], mean[1]),
            }
            table.push_row(mean.view())?;
        }
        println!();
    }
    let mut panel = Panel::new(
        "Coverage of fresh rows, averaged over the problems",
        "promised",
        "actual",
    )
    .line([0.0, 1.0], [0.0, 1.0], GREY)
    .size(1.0);
    for ((_, name, colour), table) in methods.into_iter().zip(tables) {
        let actual = table.mean_axis(Axis(0)).ok_or("there are no problems")?;
        println!("{name}: mean coverage {:.3}", actual[0]);
        panel = panel
            .line(BANDS.map(|band| band.0), actual.iter().skip(2), colour)
            .label(name);
    }
    figure::save_sized("calibration", (520, 440), &[&[panel]])
}
