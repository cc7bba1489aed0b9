//! `solver()` names what ran.

use gaussproc::kernel::{Matern32, Noise, Periodic};
use gaussproc::{GaussianProcess, Likelihood, Param, Result, Solver};

use crate::common::*;

#[test]
fn vecchia_gives_way_to_the_dense_solver_by_name() -> Result<()> {
    let gp = GaussianProcess::new(Matern32::new() + Noise::new()).with_solver(Solver::vecchia(30));
    let x = scatter(0, 200, 2);
    let few = scatter(0, 31, 2);
    let sites = x.mapv(f64::floor);
    assert_eq!(
        gp.condition(&x, &readings(&x))?.solver(),
        Solver::vecchia(30)
    );
    assert_eq!(gp.condition(&sites, &readings(&x))?.solver(), Solver::Dense);
    let labels = readings(&x).mapv(|y| f64::from(y > 0.0));
    let classifier = gp.clone().with_likelihood(Likelihood::Bernoulli);
    assert_eq!(classifier.condition(&x, &labels)?.solver(), Solver::Dense);

    let mut growing = gp.condition(&few, &readings(&few))?;
    assert_eq!(growing.solver(), Solver::Dense);
    #[cfg(feature = "serde")]
    {
        let mut file = Vec::new();
        growing.to_writer(&mut file)?;
        growing = gaussproc::Posterior::from_reader(&file[..])?;
    }
    growing.add(&x, &readings(&x))?;
    assert_eq!(growing.solver(), Solver::vecchia(30));
    Ok(())
}

#[test]
fn values_that_outgrow_a_filter_are_solved_densely_and_say_so() -> Result<()> {
    let x = series(600, |i| 0.37 * i as f64);
    let y = x.sin() + 0.1 * series(600, noise);
    let cycle = Periodic::new().period(Param::fixed(6.3)).length_scale(2.0);
    let gp = GaussianProcess::new(cycle + Noise::new());
    let mut objective = gp.objective(&x, &y)?;
    assert_eq!(
        objective.posterior(&objective.initial())?.solver(),
        Solver::StateSpace
    );
    for length in [0.05_f64, 0.002] {
        let theta = [0.0, length.ln(), -2.0];
        let expected = gp
            .clone()
            .with_solver(Solver::Dense)
            .objective(&x, &y)?
            .value(&theta)?;
        assert_close(objective.value(&theta)?, expected, 1e-7);
        assert_eq!(objective.posterior(&theta)?.solver(), Solver::Dense);
    }
    Ok(())
}
