//! Learns one column of a table from the others, scores that on held-out rows, and draws what each column does.
//!
//! `cargo run --release --example table [-- FILE TARGET]`
//!
//! FILE is a CSV file with a header, and TARGET the name of a column. A number is regressed, unless it has just two
//! values, and a label is classified. Without them, it learns the mass of penguins.

mod line;
mod panels;
mod sheet;

use std::path::Path;
use std::process::ExitCode;

use common::{Result, figure};
use gaussproc::ndarray::{Array1, Array2};
use gaussproc::rand::SeedableRng;
use gaussproc::rand::rngs::StdRng;
use gaussproc::rand::seq::SliceRandom;
use gaussproc::{Classifier, Effect, Job, Regressor};
use indicatif::ProgressBar;
use sheet::{Cells, Sheet};

const FEWEST_ROWS: usize = 10;

/// The columns whose effects are drawn.
const DRAWN: usize = 6;

fn main() -> ExitCode {
    common::report(run())
}

fn run() -> Result {
    let sheet = match &Vec::from_iter(std::env::args_os().skip(1))[..] {
        [] => Sheet::parse(include_bytes!("../data/penguins.csv"), "body_mass_g")?,
        [path, target] => Sheet::read(Path::new(path), &target.to_string_lossy())?,
        _ => return Err("usage: table [FILE TARGET], where TARGET names a column of FILE".into()),
    };
    println!("{sheet}");
    if sheet.rows() < FEWEST_ROWS {
        return Err(format!("give at least {FEWEST_ROWS} rows that have a target").into());
    }
    let mut rows = Vec::from_iter(0..sheet.rows());
    rows.shuffle(&mut StdRng::seed_from_u64(0));
    let (held_out, training) = rows.split_at(rows.len() / 4);
    match &sheet.target.cells {
        Cells::Numbers(y) => regress(&sheet, y, training, held_out),
        Cells::Labels(labels) => classify(&sheet, labels, training, held_out),
    }
}

fn regress(sheet: &Sheet, y: &[f64], training: &[usize], held_out: &[usize]) -> Result {
    let of = |rows: &[usize]| Array1::from_iter(rows.iter().map(|&row| y[row]));
    let bar = ProgressBar::new_spinner();
    let model =
        shown_on(&bar).run(|| Regressor::new().fit(&sheet.table(training), &of(training)))?;
    bar.finish_and_clear();
    println!("{model}");

    let scores = model.score(&sheet.table(held_out), &of(held_out))?;
    let error = |predicted: Array1<f64>| {
        ((predicted - of(held_out)).pow2().sum() / held_out.len() as f64).sqrt()
    };
    let average = of(training).sum() / training.len() as f64;
    println!(
        "root mean square error on {} held-out rows:",
        held_out.len()
    );
    println!(
        "  a constant  {:.4}",
        error(Array1::from_elem(held_out.len(), average))
    );
    println!(
        "  a line      {:.4}",
        error(line::means(sheet, &of(training), training, held_out)?)
    );
    println!("  this model  {:.4}", scores.rmse);
    println!(
        "its 95 % bands hold {:.0} % of those rows",
        100.0 * scores.coverage
    );
    draw(&model.importances()?, &sheet.target.name, |column| {
        model.effect(column)
    })
}

fn classify(sheet: &Sheet, labels: &[String], training: &[usize], held_out: &[usize]) -> Result {
    let of = |rows: &[usize]| Vec::from_iter(rows.iter().map(|&row| &labels[row]));
    let bar = ProgressBar::new_spinner();
    let model =
        shown_on(&bar).run(|| Classifier::new().fit(&sheet.table(training), &of(training)))?;
    bar.finish_and_clear();
    println!("{model}");

    let classes = model.classes();
    let class = |row: usize| classes.binary_search(&labels[row]).ok();
    // A class that no training row has cannot be scored.
    let held_out = Vec::from_iter(held_out.iter().copied().filter(|&row| class(row).is_some()));
    if held_out.is_empty() {
        return Err("no held-out row has the class of a training row; is the target an id?".into());
    }
    let numbers = |rows: &[usize]| Vec::from_iter(rows.iter().filter_map(|&row| class(row)));
    let print = |name: &str, chances: Array2<f64>| {
        let mut loss = 0.0;
        let mut right = 0.0;
        for (row, class) in chances.outer_iter().zip(numbers(&held_out)) {
            loss -= row[class].ln() / held_out.len() as f64;
            right +=
                f64::from(row.iter().all(|&other| other <= row[class])) / held_out.len() as f64;
        }
        println!("  {name}  {loss:.4}, and {:.0} % right", 100.0 * right);
    };
    let mut shares = vec![0.0; classes.len()];
    for class in numbers(training) {
        shares[class] += 1.0 / training.len() as f64;
    }
    println!("log loss on {} held-out rows:", held_out.len());
    print(
        "a constant",
        Array2::from_shape_fn((held_out.len(), classes.len()), |(_, k)| shares[k]),
    );
    print(
        "a line    ",
        line::chances(sheet, &numbers(training), training, &held_out)?,
    );
    print(
        "this model",
        model.predict_probabilities(&sheet.table(&held_out))?,
    );

    let last = &classes[classes.len() - 1];
    draw(
        &model.importances()?,
        &format!("chance of {last}"),
        |column| model.effect(column, last),
    )
}

fn shown_on(bar: &ProgressBar) -> Job {
    let bar = bar.clone();
    Job::new().with_progress(move |progress| {
        bar.set_message(format!(
            "step {}, on {} rows",
            progress.steps, progress.rows
        ));
    })
}

fn draw(
    ranked: &[(String, f64)],
    answer: &str,
    effect: impl Fn(&str) -> gaussproc::Result<Effect>,
) -> Result {
    let mut effects = Vec::new();
    for (column, _) in ranked.iter().take(DRAWN).filter(|(_, share)| *share > 0.0) {
        effects.push(panels::effect(column, answer, &effect(column)?));
    }
    let importances = [panels::importances(ranked)];
    let rows = std::iter::once(&importances[..]).chain(effects.chunks(2));
    figure::save("table", &Vec::from_iter(rows))
}
