//! The posterior over hyperparameters.

use std::ops::ControlFlow;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;
use std::time::Duration;

use gaussproc::kernel::{Function, Matern32, Noise, Periodic, Rbf, Role};
use gaussproc::ndarray::{Array1, Axis, array};
use gaussproc::rand::{SeedableRng, rngs::StdRng};
use gaussproc::{GaussianProcess, HyperparameterDraws, Inputs, Param, Prior};
use gaussproc::{Likelihood, Mean, Result, SamplingOptions, Solver};
use rayon::prelude::*;

use crate::common::*;

fn short<'a>() -> SamplingOptions<'a> {
    SamplingOptions::new().warm_up(50).draws(100)
}

fn sample(
    gp: &GaussianProcess,
    x: &impl Inputs,
    y: &Array1<f64>,
    options: SamplingOptions,
) -> Result<HyperparameterDraws> {
    gp.sample_hyperparameters_with(x, y, &mut rng(), options)
}

fn median(draws: &HyperparameterDraws, name: &str) -> f64 {
    let summary = draws.summary();
    summary.iter().find(|p| p.name == name).unwrap().median
}

#[track_caller]
fn assert_mixed(draws: &HyperparameterDraws, r_hat: f64, effective: f64) {
    for p in draws.summary() {
        assert!(p.r_hat < r_hat, "{draws}");
        assert!(p.effective_sample_size >= effective, "{draws}");
    }
}

fn dozen() -> (Array1<f64>, Array1<f64>) {
    let x = grid(0.0, 5.5, 12);
    let y = series(12, |i| x[i].sin() + 0.4 * noise(i));
    (x, y)
}

/// Compares 3,000 draws with the midpoint rule over the logarithms of the three parameters. Each
/// has a log-normal prior (mu, sigma) and bounds.
fn assert_matches_quadrature(gp: &GaussianProcess, axes: [((f64, f64), (f64, f64)); 3]) {
    const NODES: usize = 24;
    let (x, y) = dozen();
    let new = [2.3, 6.5, 9.0];
    // Three logarithms, three means, and three latent and three observed second moments.
    let mut mass = 0.0;
    let mut first = Array1::zeros(12);
    let mut second = Array1::zeros(12);
    for node in 0..NODES.pow(3) {
        let mut log_prior = 0.0;
        let theta = [0, 1, 2].map(|k| {
            let ((mu, sigma), (lower, upper)) = axes[k];
            let from = lower.ln().max(mu - 4.0 * sigma);
            let to = upper.ln().min(mu + 4.0 * sigma);
            let place = (node / NODES.pow(k as u32) % NODES) as f64 + 0.5;
            let theta = from + (to - from) * place / NODES as f64;
            log_prior -= 0.5 * ((theta - mu) / sigma).powi(2);
            theta
        });
        let at = given(theta[0].exp(), theta[1].exp(), theta[2].exp()).with_solver(Solver::Dense);
        let posterior = at.condition(&x, &y).unwrap();
        let latent = posterior.predict(&new).unwrap();
        let square = latent.mean.pow2() + &latent.variance;
        let observed = &square + theta[2].exp();
        let terms = theta.iter().chain(&latent.mean).chain(&square);
        let terms = Array1::from_iter(terms.chain(&observed).copied());
        let weight = (posterior.log_marginal_likelihood() + log_prior).exp();
        mass += weight;
        first.scaled_add(weight, &terms);
        second.scaled_add(weight, &terms.pow2());
    }
    let expected = first / mass;
    let deviation = (second / mass - expected.pow2()).sqrt();

    let draws = gp.sample_hyperparameters(&x, &y, &mut rng()).unwrap();
    assert_mixed(&draws, 1.01, 900.0);
    let [latent, observed] =
        [draws.predict(&new), draws.predict_observed(&new)].map(|p| p.unwrap());
    let logarithms = draws.values().ln().mean_axis(Axis(0)).unwrap();
    let squares = [&latent, &observed].map(|p| p.mean.pow2() + &p.variance);
    let found = logarithms.iter().chain(&latent.mean);
    for (k, found) in found.chain(squares.iter().flatten()).enumerate() {
        // Three standard errors of 900 independent draws.
        assert_close(*found, expected[k], 3.0 * deviation[k] / 30.0);
    }
}

fn with_axes(axes: [((f64, f64), (f64, f64)); 3]) -> GaussianProcess {
    let [variance, length, noise] = axes.map(|((mu, sigma), (lower, upper))| {
        (Param::auto().prior(Prior::log_normal(mu, sigma))).bounds(lower, upper)
    });
    let signal = Rbf::new().variance(variance).length_scale(length);
    GaussianProcess::new(signal + Noise::new().variance(noise))
}

const OPEN: (f64, f64) = (0.0, f64::INFINITY);

#[test]
fn draws_and_predictions_match_quadrature() {
    let axes = [((0.0, 1.0), OPEN), ((0.0, 0.7), OPEN), ((-2.0, 1.0), OPEN)];
    assert_matches_quadrature(&with_axes(axes), axes);
}

#[test]
fn bounds_that_cut_off_the_mode_match_quadrature() {
    let axes = [
        ((0.0, 1.0), (0.0, 0.4)),
        ((0.0, 0.7), (0.5, 1.2)),
        ((-2.0, 1.0), (0.2, f64::INFINITY)),
    ];
    assert_matches_quadrature(&with_axes(axes), axes);
}

#[test]
fn a_parameter_that_the_data_ignore_keeps_its_whole_prior() -> Result<()> {
    // With one point the length has no effect, and its prior lies far outside automatic bounds.
    let length = Param::auto().prior(Prior::log_normal(30.0, 10.0));
    let gp = GaussianProcess::new(Rbf::new().variance(Param::fixed(1.0)).length_scale(length));
    let draws = gp.sample_hyperparameters(&[0.0], &[1.0], &mut rng())?;
    let logarithms = draws.parameter("rbf.length_scale")?.ln();
    assert_close(logarithms.mean().unwrap(), 30.0, 1.0);
    assert_close(logarithms.std(1.0), 10.0, 0.7);
    assert_close(draws.summary()[0].upper.ln(), 46.45, 1.5);
    Ok(())
}

#[test]
fn default_priors_follow_the_units() -> Result<()> {
    let (x, y) = sine();
    let plain = automatic().sample_hyperparameters(&x, &y, &mut rng())?;
    let scaled = automatic().sample_hyperparameters(&(x * 1e9), &(y * 1e-6), &mut rng())?;
    assert_mixed(&scaled, 1.01, 400.0);
    for (name, factor) in plain.names().iter().zip([1e-12, 1e9, 1e-12]) {
        assert_close(
            median(&scaled, name) / median(&plain, name) / factor,
            1.0,
            0.15,
        );
    }
    Ok(())
}

#[test]
fn default_priors_let_noise_be_tiny_or_absent() -> Result<()> {
    let x = series(30, |i| i as f64);
    let exact = (&x / 4.0).sin();
    let nearly = &exact + series(30, |i| 1e-4 * noise(i));
    let draws = sample(&automatic(), &x, &nearly, short())?;
    assert_close(median(&draws, "noise.variance") / (1e-8 / 3.0), 1.0, 0.6);
    for gp in [automatic(), GaussianProcess::new(Rbf::new())] {
        let draws = sample(&gp, &x, &exact, short())?;
        assert_mixed(&draws, 1.1, 50.0);
        assert_close(draws.predict(&[10.5])?.mean[0], 2.625_f64.sin(), 1e-4);
    }
    Ok(())
}

#[test]
fn default_priors_let_a_column_be_irrelevant() -> Result<()> {
    let x = scatter(0, 40, 2);
    let y = series(40, |i| x[(i, 0)].sin() + 0.1 * noise(i));
    let gp = GaussianProcess::new(Rbf::new().ard() + Noise::new());
    let draws = sample(&gp, &x, &y, short())?;
    assert!(median(&draws, "rbf.length_scale[1]") > 10.0 * median(&draws, "rbf.length_scale[0]"));
    Ok(())
}

#[test]
fn a_sharp_period_is_sampled() -> Result<()> {
    let x = series(50, |i| i as f64 + 0.3 * noise(i + 5));
    let y = series(50, |i| x[i].sin().exp() + 0.01 * noise(i));
    let gp = GaussianProcess::new(Periodic::new() + Noise::new());
    let draws = sample(&gp, &x, &y, short())?;
    assert_mixed(&draws, 1.1, 50.0);
    assert_close(
        median(&draws, "periodic.period"),
        std::f64::consts::TAU,
        3e-3,
    );
    Ok(())
}

#[test]
fn every_solver_agrees_with_the_dense_one() -> Result<()> {
    let (x, y) = dozen();
    let gp = GaussianProcess::new(Matern32::new() + Noise::new());
    let predict = |solver| {
        let draws = sample(&gp.clone().with_solver(solver), &x, &y, short().draws(200))?;
        assert_eq!(draws.posterior(0)?.solver(), solver);
        draws.predict_observed(&[1.2, 3.3])
    };
    let dense = predict(Solver::Dense)?;
    for solver in [Solver::StateSpace, Solver::vecchia(6), Solver::sparse(12)] {
        assert_same_prediction(&predict(solver)?, &dense, 0.02);
    }
    Ok(())
}

#[test]
fn draws_on_vecchia_match_quadrature_over_its_objective_and_not_the_dense_one() -> Result<()> {
    let (x, y) = sine();
    let length = Param::auto().prior(Prior::log_normal(1.0, 1.0));
    let signal = Rbf::new().variance(Param::fixed(1.0)).length_scale(length);
    let gp = GaussianProcess::new(signal + Noise::new().variance(Param::fixed(0.001)));
    let [dense, vecchia] = [Solver::Dense, Solver::vecchia(1)].map(|s| gp.clone().with_solver(s));
    let expected = mean_by_quadrature(&vecchia, &x, &y)?;
    assert!((mean_by_quadrature(&dense, &x, &y)? - expected).abs() > 0.1);
    let draws = sample(&vecchia, &x, &y, short().draws(500))?;
    assert_close(draws.values().ln().mean().unwrap(), expected, 0.02);
    Ok(())
}

/// The posterior mean of the logarithm of the one free parameter.
fn mean_by_quadrature(gp: &GaussianProcess, x: &Array1<f64>, y: &Array1<f64>) -> Result<f64> {
    let mut objective = gp.objective(x, y)?;
    let thetas = grid(-5.0, 5.0, 201);
    let weights = thetas.mapv(|theta| objective.value(&[theta]).unwrap().exp());
    Ok(weights.dot(&thetas) / weights.sum())
}

#[test]
fn inducing_points_stay_fixed() -> Result<()> {
    let (x, y) = sine();
    let draws = sample(&automatic().with_solver(Solver::sparse(8)), &x, &y, short())?;
    let first = draws.posterior(0)?;
    let last = draws.posterior(399)?;
    assert_eq!(first.inducing_points(), last.inducing_points());
    assert_ne!(first.parameters(), last.parameters());
    Ok(())
}

fn on_threads<T: Send>(threads: usize, job: impl FnOnce() -> T + Send) -> T {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
    pool.unwrap().install(job)
}

#[test]
fn a_seed_gives_the_same_draws_on_any_number_of_threads() {
    let (x, y) = sine();
    let run = |threads, seed| {
        on_threads(threads, || {
            let rng = &mut StdRng::seed_from_u64(seed);
            let draws = automatic().sample_hyperparameters_with(&x, &y, rng, short());
            let draws = draws.unwrap();
            (draws.values().to_owned(), draws.predict(&[3.5]).unwrap())
        })
    };
    assert_eq!(run(1, 1), run(3, 1));
    assert_ne!(run(3, 1), run(3, 2));
}

#[test]
fn chains_take_turns_when_only_one_matrix_fits() {
    let (x, y) = sine();
    let mut order = Vec::new();
    let gp = (automatic().with_solver(Solver::Dense)).with_memory_limit(12 * 30 * 30);
    let options = short().draws(20).observer(|step| {
        order.push(step.chain);
        ControlFlow::Continue(())
    });
    on_threads(4, || sample(&gp, &x, &y, options)).unwrap();
    assert!(order.len() == 4 * 70 && order.is_sorted());
}

#[test]
fn a_stopped_run_keeps_its_draws() -> Result<()> {
    let (x, y) = sine();
    let stopped_at = |last| {
        let options = short().observer(move |step| match (step.chain, step.iteration) == last {
            true => ControlFlow::Break(()),
            false => ControlFlow::Continue(()),
        });
        on_threads(1, || sample(&automatic(), &x, &y, options))
    };
    let draws = stopped_at((1, 59))?;
    assert_eq!(draws.chains(), [0..100, 100..110]);
    assert!(draws.is_stopped() && draws.to_string().contains("stopped"));
    assert_eq!(draws.thinned(10).chains(), [0..10, 10..11]);
    assert!(stopped_at((0, 50))?.summary()[0].r_hat.is_infinite());
    assert_refused(stopped_at((0, 49)), &["observer", "first draw"]);
    Ok(())
}

/// Fails, where a deadlock in `job` would hang the whole suite.
fn in_time<T: Send + 'static>(job: impl FnOnce() -> T + Send + 'static) -> T {
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || sender.send(job()));
    receiver.recv_timeout(Duration::from_secs(60)).unwrap()
}

#[test]
fn an_observer_that_uses_rayon_sees_every_step_in_order_and_changes_no_draw() {
    let run = || {
        let (x, y) = dozen();
        let mut seen = [0; 4];
        let options = short().observer(|step| {
            assert_eq!(step.iteration, seen[step.chain]);
            seen[step.chain] += 1;
            assert_eq!((0..64).into_par_iter().with_max_len(1).sum::<u32>(), 2016);
            ControlFlow::Continue(())
        });
        let draws = sample(&automatic(), &x, &y, options).unwrap();
        assert_eq!(seen, [150; 4]);
        draws.values().to_owned()
    };
    let (x, y) = dozen();
    let unobserved = sample(&automatic(), &x, &y, short()).unwrap();
    assert_eq!(in_time(run), unobserved.values());
    for threads in [1, 3, 4, 8] {
        assert_eq!(
            in_time(move || on_threads(threads, run)),
            unobserved.values()
        );
    }
}

#[test]
#[cfg(feature = "threads")]
fn a_chain_that_the_observers_thread_steals_neither_blocks_nor_outruns_a_stop() {
    let job = || {
        // With the pool's other thread held, the second chain waits to be stolen.
        let (release, held) = mpsc::channel::<()>();
        let (start, started) = mpsc::channel();
        rayon::spawn(move || {
            start.send(()).unwrap();
            held.recv().unwrap_err();
        });
        started.recv().unwrap();
        let (x, y) = dozen();
        let options = short().chains(2).observer(|step| {
            rayon::yield_now();
            match (step.chain, step.iteration) {
                (1, 59) => ControlFlow::Break(()),
                _ => ControlFlow::Continue(()),
            }
        });
        let draws = sample(&automatic(), &x, &y, options);
        drop(release);
        draws.unwrap()
    };
    let draws = in_time(move || on_threads(2, job));
    assert!(draws.is_stopped());
    assert_eq!(draws.values().nrows(), 10);
}

#[test]
fn an_observers_panic_ends_every_chain_and_reaches_the_caller() {
    let job = || {
        let (x, y) = sine();
        let options = short()
            .warm_up(1_000_000)
            .observer(|_| panic!("the observer's own"));
        catch_unwind(AssertUnwindSafe(|| sample(&automatic(), &x, &y, options))).is_err()
    };
    assert!(in_time(move || on_threads(3, job)));
}

#[test]
fn a_higher_target_acceptance_takes_more_steps() {
    let [bold, careful] = [0.6, 0.99].map(|acceptance| {
        let (x, y) = sine();
        let mut evaluations = 0;
        let options = short().target_acceptance(acceptance).observer(|step| {
            evaluations += step.evaluations;
            ControlFlow::Continue(())
        });
        sample(&automatic(), &x, &y, options).unwrap();
        evaluations
    });
    assert!(2 * careful > 3 * bold, "{careful} and {bold}");
}

/// Few noisy rows leave it open whether there is any signal, which makes the posterior a funnel.
#[test]
fn small_problems_do_not_diverge_by_default() -> Result<()> {
    let gp = with_axes([((0.0, 2.5), OPEN), ((0.0, 2.0), OPEN), ((-2.0, 3.0), OPEN)]);
    for rows in 10..18 {
        let x = scatter(10 * rows, rows, 1);
        let y = series(rows, |i| x[(i, 0)].sin() + 0.5 * noise(i + rows));
        let draws = gp.sample_hyperparameters(&x, &y, &mut rng())?;
        assert_eq!(draws.divergences(), 0, "{draws}");
    }
    Ok(())
}

#[test]
fn the_summary_prints_each_tail_effective_size() -> Result<()> {
    let (x, y) = sine();
    let draws = sample(&automatic(), &x, &y, short())?;
    let text = draws.to_string();
    assert!(text.lines().next().unwrap().ends_with("tail ESS"));
    for (p, line) in draws.summary().iter().zip(text.lines().skip(1)) {
        assert!(line.ends_with(&format!(" {:.0}", p.tail_effective_sample_size)));
    }
    Ok(())
}

#[test]
fn a_failed_factorisation_is_a_divergence() -> Result<()> {
    // K = [[1.01, c], [c, 1.01]] has no factor for |c| ≥ 1.01, where the prior has mass.
    let pair = Function::new("pair", |a, b, c| if a == b { 1.0 } else { c[0] })
        .variance(Param::fixed(1.0))
        .parameter("c", Role::Real, Param::auto());
    let gp = GaussianProcess::new(pair + Noise::new().variance(Param::fixed(0.01)));
    let gp = gp.with_mean(Mean::Zero);
    // With the first targets the density falls to 0 before that edge, so shorter steps turn back.
    // The others put the mode on it.
    for (second, diverges) in [(0.1, false), (0.5, true), (-0.5, true)] {
        let careful = short().target_acceptance(0.99);
        let draws = sample(&gp, &[0.0, 1.0], &array![0.5, second], careful)?;
        assert_eq!(draws.divergences() > 0, diverges, "{draws}");
        assert_eq!(draws.to_string().contains("divergences may"), diverges);
        assert!(draws.values().iter().all(|c| c.abs() < 1.01));
    }
    Ok(())
}

#[test]
fn counts_match_quadrature_over_their_objective() -> Result<()> {
    let x = grid(0.0, 7.0, 8);
    let y = array![0., 1., 4., 9., 6., 2., 0., 1.];
    let variance = Param::auto().prior(Prior::log_normal(0.0, 1.0));
    let kernel = Rbf::new()
        .variance(variance)
        .length_scale(Param::fixed(1.5));
    let gp = GaussianProcess::new(kernel).with_likelihood(Likelihood::Poisson);
    let draws = sample(&gp, &x, &y, short().draws(500))?;
    let expected = mean_by_quadrature(&gp, &x, &y)?;
    assert_close(draws.values().ln().mean().unwrap(), expected, 0.1);
    assert_eq!(draws.posterior(0)?.jitter(), 0.0);
    Ok(())
}

#[test]
fn what_cannot_be_sampled_is_refused() -> Result<()> {
    fn shareable(_: &(impl Clone + Send + Sync)) {}
    let (x, y) = dozen();
    let gp = automatic();
    assert_refused(sample(&gp, &x, &y, short().chains(0)), &["chains"]);
    assert_refused(sample(&gp, &x, &y, short().warm_up(0)), &["warm_up"]);
    assert_refused(sample(&gp, &x, &y, short().draws(usize::MAX)), &["draws"]);
    for acceptance in [0.0, 1.0, -0.5, 80.0, f64::NAN] {
        let options = short().target_acceptance(acceptance);
        assert_refused(
            sample(&gp, &x, &y, options),
            &["target_acceptance", "below 1"],
        );
    }
    let small = gp.clone().with_memory_limit(4000);
    assert_refused(sample(&small, &x, &y, short()), &["400 draws"]);
    let constant = sample(&gp, &x, &Array1::ones(12), short());
    assert_refused(constant, &["rbf.variance", "constant", "Prior"]);
    let pinned = Rbf::new().variance(Param::auto().bounds(1.0, 1.0));
    let pinned = GaussianProcess::new(pinned.length_scale(Param::fixed(1.0)));
    assert_refused(sample(&pinned, &x, &y, short()), &["no free", "condition"]);

    let draws = sample(&gp, &x, &y, short())?;
    shareable(&draws);
    assert_refused(draws.parameter("period"), &["period", "noise.variance"]);
    assert_refused(draws.posterior(400), &["400"]);
    assert_refused(draws.predict(&array![[1.0, 2.0]]), &["columns"]);
    Ok(())
}

#[test]
#[ignore = "reads GAUSSPROC_DATA, and takes minutes"]
fn the_defaults_mix_on_aichi() -> Result<()> {
    let table = read_columns("aichi_daily_temp.csv", &["day", "temp_c", "observed"]);
    let rows = Vec::from_iter((0..table.nrows()).filter(|&i| table[(i, 2)] == 1.0));
    let [x, y] = [0, 1].map(|c| table.column(c).select(Axis(0), &rows));
    let evaluations = AtomicUsize::new(0);
    let options = SamplingOptions::new().observer(|step| {
        evaluations.fetch_add(step.evaluations, Ordering::Relaxed);
        ControlFlow::Continue(())
    });
    let draws = sample(&automatic(), &x, &y, options)?;
    println!("{draws}\nevaluations: {evaluations:?}");
    assert_mixed(&draws, 1.01, 400.0);
    Ok(())
}

#[test]
fn one_class_alone_can_be_sampled() -> Result<()> {
    let gp = GaussianProcess::new(Rbf::new()).with_likelihood(Likelihood::Bernoulli);
    let draws = sample(&gp, &grid(0.0, 1.0, 8), &Array1::ones(8), short())?;
    let chance = draws.predict_observed(&[0.5])?.mean[0];
    assert!((0.7..1.0).contains(&chance), "{chance}");
    Ok(())
}

#[test]
fn two_optima_are_visited_in_proportion_to_their_mass() -> Result<()> {
    let x = series(100, |i| i as f64);
    let y = (&x / 10.0).sin() + 0.27 * (0.9 * &x).sin() + 0.25 * series(100, noise);
    let variance = y.var(0.0).ln();
    let axes = [
        ((variance, 2.5), OPEN),
        ((x.std(0.0).ln(), 2.0), OPEN),
        ((variance - 10_f64.ln(), 3.0), OPEN),
    ];
    let draws = with_axes(axes).sample_hyperparameters(&x, &y, &mut rng())?;
    let short = draws
        .parameter("rbf.length_scale")?
        .mapv(|length| f64::from(length < 6.0));
    // By quadrature over the three logarithms.
    assert_close(short.mean().unwrap(), 0.88, 0.03);
    assert_mixed(&draws, 1.01, 400.0);
    Ok(())
}

#[test]
fn a_means_coefficients_are_integrated_out() -> Result<()> {
    let noise = Noise::new().variance(Param::auto().prior(Prior::inverse_gamma(2.0, 0.1)));
    let gp = GaussianProcess::new(noise).with_mean(Mean::Linear);
    let draws = gp.sample_hyperparameters(
        &grid(0.0, 5.0, 6),
        &[0.0, 1.0, 0.0, 1.0, 0.0, 1.0],
        &mut rng(),
    )?;
    // The posterior is inverse gamma, of shape 2 + (6 − 2)/2 and scale 0.1 + half the residuals'
    // squares.
    assert_close(
        draws.values().mean().unwrap(),
        (0.1 + (1.5 - 2.25 / 17.5) / 2.0) / 3.0,
        0.02,
    );
    Ok(())
}
