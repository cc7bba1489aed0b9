//! The forecaster on competition data, on random series of many kinds, and on a stream.
//!
//! `cargo bench --bench forecasts -- [NAME..]` runs every job, or those whose names hold one of the
//! words. `odd` or `even` takes half of each competition, `unaided` gives no season, and `fresh` takes
//! other seeds for the families. The real data need the folder `GAUSSPROC_DATA`.

mod competitions;
mod electricity;
mod families;
mod stream;

use rayon::prelude::*;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

const OPTIONS: [&str; 6] = ["--bench", "odd", "even", "unaided", "fresh", "worst"];

/// The series of each family.
const SERIES: u64 = 12;

fn has(word: &str) -> bool {
    std::env::args().any(|given| given == word)
}

fn is_wanted(name: &str) -> bool {
    let words = std::env::args().skip(1);
    let words = Vec::from_iter(words.filter(|word| !OPTIONS.contains(&word.as_str())));
    words.is_empty() || words.iter().any(|word| name.contains(word))
}

/// The records of one of the files of real data.
fn read(name: &str) -> Result<Vec<csv::StringRecord>> {
    let path = format!("{}/{name}.csv", std::env::var("GAUSSPROC_DATA")?);
    Ok((csv::Reader::from_path(path)?.records()).collect::<csv::Result<_>>()?)
}

/// Prints each family's interval score over the true band's, on its median and its worst series.
fn families() -> Result {
    let first = if has("fresh") { 1000 } else { 0 };
    for (index, (name, family)) in (0..).zip(families::FAMILIES) {
        if !is_wanted(&format!("families: {name}")) {
            continue;
        }
        let seeds = (first..first + SERIES).into_par_iter();
        let run = |seed| Ok((seed, families::run(family, 10_000 * index + seed)?));
        let mut outcomes = seeds.map(run).collect::<Result<Vec<_>>>()?;
        outcomes.sort_by(|a, b| a.1.ratio.total_cmp(&b.1.ratio));
        let coverage = outcomes.iter().map(|(_, own)| own.coverage).sum::<f64>() / SERIES as f64;
        let typical = outcomes[outcomes.len() / 2].1.ratio;
        let (seed, worst) = &outcomes[outcomes.len() - 1];
        println!(
            "{name}: typically {typical:.2}, at worst {:.2}; coverage {coverage:.3}",
            worst.ratio
        );
        if has("worst") {
            println!("seed {seed}\n{}\n", worst.forecast);
        }
    }
    Ok(())
}

fn main() -> Result {
    competitions::run()?;
    if is_wanted("electricity") {
        electricity::run()?;
    }
    families()?;
    if is_wanted("stream") {
        stream::run()?;
    }
    Ok(())
}
