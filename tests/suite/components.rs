//! The terms of a sum, one at a time.

use gaussproc::kernel::*;
use gaussproc::{GaussianProcess, Likelihood, Mean, Result, Solver};

use crate::common::*;

fn layered() -> GaussianProcess {
    let slow = (Matern52::new() + Constant::new()).named("slow");
    let cycle = Matern12::new() * Cosine::new().period(2.0);
    let plain = (Matern32::new() + Noise::new()).on_columns([0]);
    GaussianProcess::new(slow + cycle + plain)
}

#[test]
fn the_components_and_the_mean_add_up_to_the_whole() -> Result<()> {
    let x = scatter(0, 50, 1);
    let new = grid(-2.0, 8.0, 15);
    let y = readings(&x).mapv(|y| y.abs().round());
    let solvers = [
        Solver::Dense,
        Solver::StateSpace,
        Solver::vecchia(3),
        Solver::sparse(10),
    ];
    let models = solvers.map(|solver| layered().with_solver(solver));
    for gp in models
        .into_iter()
        .chain([layered().with_likelihood(Likelihood::Poisson)])
    {
        for mean in [Mean::Average, Mean::Linear, Mean::function(|x| 0.1 * x[0])] {
            let posterior = gp.clone().with_mean(mean).condition(&x, &y)?;
            let names = posterior.component_names();
            assert_eq!(names, ["slow", "matern12 * cosine", "matern32"]);
            let part = |name: &str| posterior.predict_component(name, &new).unwrap().mean;
            let total = (names.iter()).fold(posterior.predict_trend(&new)?.mean, |sum, name| {
                sum + part(name)
            });
            assert_all_close(&total, &posterior.predict(&new)?.mean, 1e-9);
            assert_all_close(
                &(part("slow.matern52") + part("slow.constant")),
                &part("slow"),
                1e-9,
            );
        }
    }
    Ok(())
}

#[test]
fn one_observation_is_shared_in_proportion_to_the_variances() -> Result<()> {
    let terms = Rbf::new().variance(2.0).named("a") + Matern32::new().variance(1.0);
    let kernel = terms * Constant::new().variance(2.0) + Noise::new().variance(2.0);
    let posterior = GaussianProcess::new(kernel)
        .with_mean(Mean::Zero)
        .condition(&[1.0], &[8.0])?;
    assert_eq!(posterior.component_names(), ["(a + matern32) * constant"]);
    let a = posterior.predict_component("a", &[1.0])?;
    assert_close(a.mean[0], 8.0 * 4.0 / 8.0, 1e-12);
    assert_close(a.variance[0], 4.0 - 16.0 / 8.0, 1e-12);
    Ok(())
}

#[test]
fn an_estimated_mean_is_the_limit_of_a_vague_term() -> Result<()> {
    let (x, y) = sine();
    let new = grid(-5.0, 40.0, 12);
    let kernel = || Rbf::new().variance(1.0).length_scale(5.0) + Noise::new().variance(0.01);
    let vague = Constant::new().variance(1e6);
    let found = GaussianProcess::new(kernel())
        .with_mean(Mean::Constant)
        .condition(&x, &y)?;
    let limit = GaussianProcess::new(kernel() + vague).condition(&x, &y)?;
    let expected = limit.predict_component("rbf", &new)?;
    assert_same_prediction(&found.predict_component("rbf", &new)?, &expected, 1e-5);
    let level = limit.predict_component("constant", &new)?;
    assert_all_close(&found.predict_trend(&new)?.variance, &level.variance, 1e-5);
    Ok(())
}

#[test]
fn a_name_that_is_no_term_is_refused_with_the_terms() -> Result<()> {
    let (x, y) = sine();
    let posterior = layered().condition(&x, &y)?;
    for (name, cause) in [
        ("cosine", "a factor"),
        ("noise", "is noise"),
        ("tide", "not a term"),
    ] {
        let words = [
            name,
            cause,
            "`slow`",
            "`slow.constant`",
            "`matern12 * cosine`",
        ];
        assert_refused(posterior.predict_component(name, &x), &words);
    }
    Ok(())
}
