//! Bad input gets an error that names the cause and the remedy.

use gaussproc::kernel::*;
use gaussproc::ndarray::{Array2, Array3};
use gaussproc::{
    Error, FitOptions, GaussianProcess, Mean, Observations, Param, Prior, Result, Solver,
};

use crate::common::*;

const X: [f64; 3] = [0.0, 1.0, 2.0];
const Y: [f64; 3] = [1.0, 3.0, 2.0];
const NOT_FINITE: [f64; 3] = [f64::NAN, f64::INFINITY, f64::NEG_INFINITY];

/// Every way to bind data refuses them.
#[track_caller]
fn assert_unusable(gp: &GaussianProcess, x: &[f64], y: &Observations, words: &[&str]) {
    assert_refused(gp.fit(x, y), words);
    assert_refused(gp.condition(x, y), words);
    assert_refused(gp.objective(x, y), words);
}

#[test]
fn numbers_that_are_not_finite_are_refused_by_row() -> Result<()> {
    let gp = automatic();
    let y = Observations::new(&Y);
    let posterior = gp.condition(&X, &Y)?;
    for bad in NOT_FINITE {
        let values = [0.0, 1.0, bad];
        let in_x = ["`x`", "row 2"];
        let in_y = ["`y`", "row 2"];
        assert_unusable(&gp, &values, &y, &in_x);
        assert_unusable(&gp, &X, &Observations::new(&values), &in_y);
        assert_unusable(&gp, &X, &y.clone().with_noise(&values), &["noise", "row 2"]);
        assert_refused(gp.sample(&values, 1, &mut rng()), &in_x);
        assert_refused(posterior.predict(&values), &in_x);
        assert_refused(posterior.predict_observed(&values), &in_x);
        assert_refused(posterior.sample(&values, 1, &mut rng()), &in_x);
        assert_refused(posterior.log_predictive_density(&X, &values), &in_y);
        assert_refused(posterior.predict(&X)?.score(&values), &in_y);
        let mean = Mean::function(move |x| if x[0] == 2.0 { bad } else { 0.0 });
        assert_unusable(&gp.clone().with_mean(mean), &X, &y, &["`mean`", "row 2"]);
    }
    Ok(())
}

#[test]
fn shapes_that_do_not_match_are_refused() -> Result<()> {
    let gp = automatic();
    let y = Observations::new(&Y);
    assert_unusable(&gp, &[], &Observations::new(&Y[..0]), &["no rows"]);
    assert_unusable(&gp, &X[..2], &y, &["`y` has 3 values where 2"]);
    assert_unusable(&gp, &X, &y.with_noise(&[1.0]), &["`noise` has 1"]);
    assert_refused(gp.fit(&Array2::<f64>::zeros((3, 0)), &Y), &["no columns"]);
    assert_refused(gp.fit(&Array3::<f64>::zeros((3, 1, 1)), &Y), &["3 axes"]);
    let ragged = vec![vec![0.0], vec![1.0, 2.0], vec![3.0]];
    assert_refused(gp.fit(&ragged, &Y), &["2 columns in row 1"]);
    let posterior = gp.condition(&X, &Y)?;
    assert_refused(posterior.predict(&[[0.0, 1.0]]), &["2 columns where 1"]);
    assert_refused(posterior.log_predictive_density(&X, &[1.0]), &["`y`"]);
    Ok(())
}

#[test]
fn hyperparameters_out_of_range_are_refused_by_name() {
    let refuse = |kernel: Term, name: &str| {
        let gp = GaussianProcess::new(kernel);
        assert_unusable(&gp, &X, &Observations::new(&Y), &[name]);
        assert_refused(gp.prior(&X), &[name]);
    };
    let values = [0.0, -1.0, f64::NAN, f64::INFINITY].map(Param::new);
    let bounds = [(2.0, 1.0), (-1.0, 1.0), (f64::NAN, 1.0), (0.0, 0.0)];
    let priors = [
        Prior::log_normal(0.0, 0.0),
        Prior::gamma(-1.0, 1.0),
        Prior::gamma(1.0, 0.0),
        Prior::inverse_gamma(1.0, f64::NAN),
        Prior::half_normal(-1.0),
        Prior::normal(-9.0, 1.0),
    ];
    let bad = (values.into_iter())
        .chain(bounds.map(|(lower, upper)| Param::auto().bounds(lower, upper)))
        .chain(priors.map(|prior| Param::auto().prior(prior)))
        .chain([Param::new(5.0).bounds(1.0, 2.0)]);
    for param in bad {
        refuse(Rbf::new().length_scale(param).named("a"), "a.length_scale");
        refuse(Periodic::new().period(param).named("b"), "b.period");
        refuse(RationalQuadratic::new().alpha(param).named("c"), "c.alpha");
    }
    refuse(Term::new(Noise::new().variance(-1.0)), "noise.variance");
    refuse(Term::new(Rbf::textbook(1.0, -1.0)), "rbf.length_scale");
    refuse(Term::new(Rbf::new().length_scales([1.0; 2])), "2 values");
    refuse(Rbf::new().on_columns([1]), "column 1");
    refuse(Rbf::new().on_columns([]), "at least one column");
    refuse(Term::new(Sum::new(Vec::<Term>::new())), "is empty");
    let twins = Rbf::new().named("a") + Noise::new().named("a");
    refuse(Term::new(twins), "`a` names two kernels");
}

#[test]
fn extreme_sizes_give_an_error_or_finite_answers() {
    let (x, y) = sine();
    let is_finite = |posterior: gaussproc::Posterior| {
        let prediction = posterior.leave_one_out()?;
        let numbers = prediction.mean.iter().chain(&prediction.variance);
        let likelihood = [posterior.log_marginal_likelihood()];
        Ok::<_, Error>(numbers.chain(&likelihood).all(|number| number.is_finite()))
    };
    assert_refused(automatic().fit(&x, &(&y * 1e160)), &["`y`", "rescale"]);
    for size in [1e-300, 1e-160, 1e160, 1e290] {
        for result in [
            automatic().fit(&(&x * size), &y),
            automatic().fit(&x, &(&y * size)),
            given(size, 1.0, 1.0).fit(&x, &y),
            given(1.0, size, 1.0).fit(&x, &y),
            given(size, size, size).condition(&x, &y),
            GaussianProcess::new(Linear::new() + Noise::new()).fit(&(&x * size), &y),
            GaussianProcess::new(Periodic::new() + Noise::new()).fit(&(&x * size), &y),
        ] {
            assert_ne!(result.and_then(is_finite), Ok(false), "at {size:e}");
        }
    }
}

#[test]
fn a_refused_theta_leaves_the_objective_and_gradient_as_they_were() -> Result<()> {
    let mut objective = automatic().objective(&X, &Y)?;
    let theta = objective.initial();
    let mut gradient = [7.0; 3];
    let before = objective.value(&theta)?;
    for bad in [&[0.0; 2][..], &[0.0, f64::NAN, 0.0], &[1e4, 0.0, 0.0]] {
        assert_refused(objective.value(bad), &["theta"]);
        assert_refused(objective.value_and_gradient(bad, &mut gradient), &["theta"]);
        assert_refused(objective.posterior(bad), &["theta"]);
    }
    let short = objective.value_and_gradient(&theta, &mut gradient[..2]);
    assert_refused(short, &["gradient"]);
    assert_eq!((gradient, objective.value(&theta)?), ([7.0; 3], before));
    Ok(())
}

#[test]
fn a_closure_that_is_no_covariance_is_refused() {
    let negative = Function::new("negative", |a, b, _| -(a[0] - b[0]).abs());
    for kernel in [negative, Function::new("undefined", |_, _, _| f64::NAN)] {
        let gp = GaussianProcess::new(kernel);
        assert_refused(gp.condition(&X, &Y), &["not positive definite"]);
        assert_refused(gp.fit(&X, &Y), &["not positive definite"]);
        assert!(gp.sample(&X, 1, &mut rng()).is_err());
    }
}

#[test]
fn a_fit_past_the_memory_limit_is_refused_before_its_search() {
    let x = series(5000, |i| i as f64);
    let y = Observations::new(&x);
    let with_gradients = y.clone().with_gradients(&Array2::<f64>::ones((5000, 1)));
    let jobs = [
        (Solver::Dense, &y, "dense solver on 5000 points"),
        (Solver::Auto, &with_gradients, "5000 points with gradients"),
        (Solver::vecchia(100), &y, "neighbours on 5000 points"),
    ];
    for (solver, y, cause) in jobs {
        let gp = automatic().with_solver(solver).with_memory_limit(5 << 20);
        let options = FitOptions::new().observer(|_| panic!("{solver:?} began a search"));
        assert_refused(gp.fit_with(&x, y, options), &[cause]);
    }
}

#[test]
fn jobs_past_the_memory_limit_are_refused_with_the_remedies() -> Result<()> {
    let x = series(100_000, |i| i as f64).to_vec();
    let words = ["74.5 GiB", "8 GiB", "with_memory_limit", "Solver::Auto"];
    let gp = automatic().with_solver(Solver::Dense);
    assert_unusable(&gp, &x, &Observations::new(&x), &words);
    assert_refused(gp.prior(&x), &["100000 points"]);
    assert_refused(gp.sample(&X, usize::MAX, &mut rng()), &["draws"]);
    let posterior = gp.condition(&X, &Y)?;
    assert_refused(posterior.predict_joint(&x), &["100000 points"]);
    assert_refused(posterior.sample(&X, usize::MAX, &mut rng()), &["draws"]);
    assert_refused(gp.with_memory_limit(64).fit(&X, &Y), &["72 bytes"]);
    Ok(())
}
