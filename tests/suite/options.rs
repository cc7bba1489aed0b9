//! Steering a fit: fixed and bounded values, optimisers, starts and observers.

use std::ops::ControlFlow;

use gaussproc::kernel::{Noise, Rbf};
use gaussproc::optim::{Adam, Stop};
use gaussproc::{FitOptions, GaussianProcess, Param, Result, Starts};

use crate::common::*;

#[test]
fn fixed_values_stay_and_active_bounds_are_reported() -> Result<()> {
    let (x, y) = sine();
    let kernel = Rbf::new().length_scale(Param::auto().bounds(0.5, 3.0))
        + Noise::new().variance(Param::fixed(0.003));
    let posterior = GaussianProcess::new(kernel).fit(&x, &y)?;
    assert_eq!(posterior.parameter("noise.variance")?, 0.003);
    assert_eq!(posterior.parameter("rbf.length_scale")?, 3.0);
    let report = posterior.report().unwrap();
    assert_eq!(report.names, ["rbf.variance", "rbf.length_scale"]);
    assert_eq!(report.active_bounds, ["rbf.length_scale"]);
    Ok(())
}

#[test]
fn with_nothing_free_a_fit_only_conditions() -> Result<()> {
    let x = scatter(0, 9, 1);
    let [v, l] = [2.0, 0.3].map(Param::fixed);
    let gp = GaussianProcess::new(Rbf::new().variance(v).length_scale(l));
    let a = gp.fit(&x, &readings(&x))?;
    let b = gp.condition(&x, &readings(&x))?;
    assert_same_posterior(&a, &b, &x, 0.0);
    Ok(())
}

#[test]
fn the_same_data_give_the_same_fit() -> Result<()> {
    let (x, y) = sine();
    let a = automatic().fit(&x, &y)?;
    let b = automatic().fit(&x, &y)?;
    assert_eq!((a.parameters(), a.report()), (b.parameters(), b.report()));
    Ok(())
}

#[test]
fn other_optimisers_and_starts_reach_the_same_optimum() -> Result<()> {
    let (x, y) = sine();
    let best = automatic().fit(&x, &y)?.log_marginal_likelihood();
    let starts = vec![vec![-9.0, -3.0, 0.0], vec![0.0, 2.0, -6.0]];
    let adam = Adam::new().learning_rate(0.05).max_iterations(3000);
    for options in [
        FitOptions::new().starts(Starts::Initial),
        FitOptions::new().starts(Starts::At(starts)),
        FitOptions::new().starts(Starts::Initial).optimiser(adam),
    ] {
        let posterior = automatic().fit_with(&x, &y, options)?;
        assert_close(posterior.log_marginal_likelihood(), best, 1e-3);
    }
    Ok(())
}

#[test]
fn the_observer_sees_the_history_whose_values_give_its_objective() -> Result<()> {
    let (x, y) = sine();
    let mut seen = Vec::new();
    let options = plain().observer(|step| {
        seen.push(step.clone());
        ControlFlow::Continue(())
    });
    let posterior = automatic().fit_with(&x, &y, options)?;
    let report = posterior.report().unwrap();
    assert!(seen.len() > 3 && seen == report.history);
    for step in seen {
        let gp = automatic().with_values(report.names.iter().zip(step.values));
        let likelihood = gp.condition(&x, &y)?.log_marginal_likelihood();
        assert_close(likelihood, step.objective, 1e-6);
    }
    Ok(())
}

#[test]
fn an_observer_that_breaks_ends_the_fit_at_the_best_so_far() -> Result<()> {
    let (x, y) = sine();
    for starts in [Starts::Screened, Starts::Initial] {
        let mut calls = 0;
        let options = plain().starts(starts).observer(|_| {
            calls += 1;
            match calls {
                3 => ControlFlow::Break(()),
                _ => ControlFlow::Continue(()),
            }
        });
        let posterior = automatic().fit_with(&x, &y, options)?;
        let report = posterior.report().unwrap();
        assert_eq!((report.stop, calls), (Stop::Observer, 3));
        let reached = posterior.log_marginal_likelihood() + 1e-9;
        assert!(report.history.iter().all(|step| step.objective <= reached));
    }
    Ok(())
}

#[test]
fn bad_starts_settings_and_names_are_refused() {
    let (x, y) = sine();
    let fit = |options| automatic().fit_with(&x, &y, options);
    let from = |starts| fit(FitOptions::new().starts(Starts::At(starts)));
    assert_refused(from(vec![]), &["starts", "empty"]);
    assert_refused(from(vec![vec![0.0]]), &["1 values where 3"]);
    assert_refused(from(vec![vec![f64::NAN; 3]]), &["NaN"]);
    let backwards = FitOptions::new().optimiser(Adam::new().learning_rate(-1.0));
    assert_refused(fit(backwards), &["learning_rate"]);
    let misspelt = automatic().with_values([("rbf.lengthscale", 1.0)]);
    assert_refused(misspelt.fit(&x, &y), &["lengthscale", "rbf.length_scale"]);
    let negative = automatic().with_values([("noise.variance", -1.0)]);
    assert_refused(negative.fit(&x, &y), &["`noise.variance` is -1"]);
}

#[test]
fn with_param_replaces_all_that_was_said_and_the_last_word_stands() -> gaussproc::Result<()> {
    let (x, y) = sine();
    let gp = given(1.0, 2.0, 0.1).with_values([("rbf.length_scale", 9.0)]);
    let fixed = gp.with_param("rbf.length_scale", gaussproc::Param::fixed(3.0));
    assert_eq!(fixed.fit(&x, &y)?.parameter("rbf.length_scale")?, 3.0);
    let moved = fixed.clone().with_values([("rbf.length_scale", 4.0)]);
    assert_eq!(moved.fit(&x, &y)?.parameter("rbf.length_scale")?, 4.0);
    assert_refused(
        fixed.clone().with_param("rbf.width", 1.0).fit(&x, &y),
        &["rbf.width", "rbf.variance"],
    );
    assert_refused(
        fixed.with_param("noise.variance", -1.0).fit(&x, &y),
        &["noise.variance"],
    );
    Ok(())
}

#[test]
fn a_search_in_which_every_climb_fails_returns_the_cause() {
    use gaussproc::kernel::{Noise, Profile, Radial};

    struct Slopeless;

    impl Profile for Slopeless {
        fn name(&self) -> &str {
            "slopeless"
        }
        fn value(&self, r2: f64) -> f64 {
            (-r2).exp()
        }
        fn slope(&self, _: f64) -> f64 {
            f64::NAN
        }
    }

    let gp = gaussproc::GaussianProcess::new(Radial::new(Slopeless) + Noise::new());
    let (x, y) = sine();
    for starts in [Starts::Screened, Starts::Initial] {
        assert_refused(
            gp.fit_with(&x, &y, FitOptions::new().starts(starts)),
            &["gradient", "not finite"],
        );
    }
}
