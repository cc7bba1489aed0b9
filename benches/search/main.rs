//! How often the search for the highest likelihood reaches the best of many random restarts.
//!
//! `cargo bench --bench search` prints the fit's log likelihood less the restarts', with a row for
//! each family of problems and a column for each seed. A dot is within 0.05 nats.

mod cases;
mod restarts;

use cases::{FAMILIES, Maker};

/// But for one move, the search was not developed on these.
const SEEDS: std::ops::Range<u64> = 900..910;
const RESTARTS: usize = 20;

fn main() -> gaussproc::Result<()> {
    for (index, (name, family)) in (0..).zip(FAMILIES) {
        print!("{name:26}");
        let mut evaluations = 0;
        for seed in SEEDS {
            let mut maker = Maker::new(1000 * index + seed);
            let case = family(&mut maker);
            let posterior = case.gp.fit_with(
                &case.x,
                &case.y,
                gaussproc::FitOptions::new().maximum_likelihood(),
            )?;
            evaluations += posterior.report().map_or(0, |report| report.evaluations);
            let best = restarts::best(&case, RESTARTS, &mut maker.rng)?;
            match posterior.log_marginal_likelihood() - best {
                gain if gain.abs() < 0.05 => print!("      ."),
                gain => print!(" {gain:+6.1}"),
            }
        }
        println!("   {} evaluations a fit", evaluations / SEEDS.count());
    }
    Ok(())
}
