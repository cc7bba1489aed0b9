//! The optimisers, on functions whose optima are known. `tests/reference/optim.py` gives SciPy's
//! counts.

use std::ops::ControlFlow;

use gaussproc::optim::{Adam, Lbfgs, Optimiser, Outcome, Problem, Schedule, Stop};
use gaussproc::{Error, Result};

type Function = fn(&[f64], &mut [f64]) -> Result<f64>;

/// A function, its variables, their start and bounds, and SciPy's least value and evaluations.
type Case = (Function, usize, f64, (f64, f64), f64, usize);

const FREE: (f64, f64) = (f64::NEG_INFINITY, f64::INFINITY);

fn rosenbrock(x: &[f64], g: &mut [f64]) -> Result<f64> {
    g.fill(0.0);
    let mut value = 0.0;
    for i in 1..x.len() {
        let a = x[i] - x[i - 1] * x[i - 1];
        let b = 1.0 - x[i - 1];
        value += 100.0 * a * a + b * b;
        g[i] += 200.0 * a;
        g[i - 1] -= 400.0 * a * x[i - 1] + 2.0 * b;
    }
    Ok(value)
}

/// A quadratic with curvatures from 1 to 10⁴, whose axes are the variables' running sums.
fn valley(x: &[f64], g: &mut [f64]) -> Result<f64> {
    let mut sum = 0.0;
    let mut value = 0.0;
    g.fill(0.0);
    for i in 0..x.len() {
        sum += x[i] - (i as f64).cos();
        let weight = 1e4_f64.powf(i as f64 / (x.len() - 1) as f64);
        value += 0.5 * weight * sum * sum;
        g[..=i].iter_mut().for_each(|g| *g += weight * sum);
    }
    Ok(value)
}

/// Two steep variables, and others that flatten out as irrelevant log length scales do.
fn plateau(x: &[f64], g: &mut [f64]) -> Result<f64> {
    let tails = x.iter().enumerate().skip(2);
    let tails = tails.map(|(i, x)| i as f64 * (-2.0 * x).exp());
    let tails: Vec<f64> = tails.collect();
    let tail: f64 = tails.iter().sum();
    let a = x[0] - 1.0 + 0.1 * tail;
    let b = x[1] - x[0];
    g[1] = 50.0 * (b.exp() - 1.0);
    g[0] = 20.0 * a - g[1];
    for (g, term) in g[2..].iter_mut().zip(tails) {
        *g = -2.0 * term * (1.0 + 2.0 * a);
    }
    Ok(10.0 * a * a + 50.0 * (b.exp() - b - 1.0) + tail)
}

fn bowl(x: &[f64], g: &mut [f64]) -> Result<f64> {
    g.iter_mut().zip(x).for_each(|(g, x)| *g = x - 3.0);
    Ok(g.iter().map(|g| 0.5 * g * g).sum())
}

/// A number in (−1, 1) that changes with every bit of `x`.
fn scramble(x: &[f64], seed: u64) -> f64 {
    let mix = |h: u64, x: &f64| (h.rotate_left(29) ^ x.to_bits()).wrapping_mul(0x9e3779b97f4a7c15);
    x.iter().chain(x).fold(seed, mix) as i64 as f64 / i64::MAX as f64
}

fn both() -> [Box<dyn Optimiser>; 2] {
    [Box::new(Lbfgs::new()), Box::new(Adam::new())]
}

fn lbfgs(problem: Problem<'_>) -> Outcome {
    Lbfgs::new().solve(problem).unwrap()
}

#[test]
fn lbfgs_reaches_scipys_optima_in_fewer_evaluations_overall() {
    let cases: [Case; 8] = [
        (rosenbrock, 2, -1.2, FREE, 0.000000, 35),
        (rosenbrock, 20, 0.0, FREE, 0.000000, 134),
        (rosenbrock, 10, -1.2, (-2.0, 0.8), 6.001016, 42),
        (valley, 5, 0.0, FREE, 0.000000, 27),
        (valley, 15, 0.0, FREE, 0.000000, 184),
        (valley, 15, 0.0, (-0.7, 0.7), 95.785064, 135),
        (plateau, 4, 0.0, (-12.0, 12.0), 0.000000, 38),
        (plateau, 10, 0.0, (-5.0, 5.0), 0.001998, 26),
    ];
    let mut ours = 0;
    let mut scipys = 0;
    for (f, n, start, bounds, value, evaluations) in cases {
        let outcome = lbfgs(Problem::minimise(f, &vec![start; n]).bounds(&vec![bounds; n]));
        assert_eq!(outcome.stop, Stop::Converged);
        assert!(outcome.value < value + 1e-5, "{outcome:?}");
        ours += outcome.evaluations;
        scipys += evaluations;
    }
    assert!(ours < scipys, "{ours} against {scipys}");
}

#[test]
fn lbfgs_finds_the_rounding_floor_in_a_few_evaluations() {
    for gradient_noise in [0.0, 1e-6, 1e-4] {
        let mut wasted = 0;
        for seed in 0..50 {
            let mut calls = 0;
            let mut floor = None;
            let noisy = |x: &[f64], g: &mut [f64]| {
                let value = rosenbrock(x, g)?;
                calls += 1;
                floor = floor.or((value < 1e-6).then_some(calls));
                g[0] += gradient_noise * scramble(x, seed + 100);
                g[1] += gradient_noise * scramble(x, seed + 200);
                Ok(value + 1e-6 * scramble(x, seed))
            };
            let outcome = lbfgs(Problem::minimise(noisy, &[-1.2, 1.0]));
            assert!(outcome.value < 5e-6, "{outcome:?}");
            wasted += calls - floor.unwrap_or(calls);
        }
        assert!(wasted <= 4 * 50, "{wasted}");
    }
}

#[test]
fn lbfgs_ignores_a_constant_added_to_the_function() {
    let raised = |x: &[f64], g: &mut [f64]| Ok(rosenbrock(x, g)? + 1e5);
    let plain = lbfgs(Problem::minimise(rosenbrock, &[-1.2, 1.0]));
    let raised = lbfgs(Problem::minimise(raised, &[-1.2, 1.0]));
    assert_eq!(plain.evaluations, raised.evaluations);
    assert!((raised.point[0] - 1.0).abs() < 1e-5);
}

#[test]
fn lbfgs_solves_thousands_of_coupled_and_bounded_variables() {
    let chain = |x: &[f64], g: &mut [f64]| {
        let mut value = 0.0;
        for i in 0..x.len() {
            let a = x[i] - (0.01 * i as f64).sin();
            let b = x[i] - x[i.max(1) - 1];
            value += 0.5 * (a * a + 10.0 * b * b);
            g[i] = a + 10.0 * b;
            g[i.max(1) - 1] -= 10.0 * b;
        }
        Ok(value)
    };
    let outcome = lbfgs(Problem::minimise(chain, &[0.0; 5000]).bounds(&[(-0.5, 0.5); 5000]));
    let mut gradient = vec![0.0; 5000];
    chain(&outcome.point, &mut gradient).unwrap();
    for (x, g) in outcome.point.iter().zip(gradient) {
        assert!(((x - g).clamp(-0.5, 0.5) - x).abs() < 1e-4);
    }
}

#[test]
fn lbfgs_keeps_every_step_within_max_step() {
    let mut last = 40.0;
    let problem = Problem::minimise(bowl, &[40.0]).observer(|step| {
        assert!((std::mem::replace(&mut last, step.point[0]) - step.point[0]).abs() <= 0.5 + 1e-12);
        ControlFlow::Continue(())
    });
    let outcome = Lbfgs::new().max_step(0.5).solve(problem).unwrap();
    assert!((outcome.point[0] - 3.0).abs() < 1e-5);
}

#[test]
fn adam_steps_by_its_schedule_on_a_constant_slope() {
    let slope = |x: &[f64], g: &mut [f64]| {
        g[0] = 7.0;
        Ok(7.0 * x[0])
    };
    for (schedule, total) in [
        (Schedule::Constant, 3.0),
        (Schedule::Exponential { decay: 0.5 }, 1.75),
        (Schedule::InverseTime { decay: 1.0 }, 11.0 / 6.0),
        (Schedule::Cosine, 2.0),
    ] {
        let adam = Adam::new().learning_rate(2.0).schedule(schedule);
        let outcome = adam
            .max_iterations(3)
            .solve(Problem::maximise(slope, &[0.0]));
        let outcome = outcome.unwrap();
        assert!((outcome.point[0] - 2.0 * total).abs() < 1e-12);
        assert_eq!(outcome.stop, Stop::IterationLimit);
    }
}

#[test]
fn bounds_may_be_active_equal_or_infinite() {
    for optimiser in both() {
        let bounds = [(-1.0, 0.7), (5.0, 5.0), FREE];
        let problem = Problem::minimise(bowl, &[-9.0, 0.0, 0.0]).bounds(&bounds);
        let outcome = optimiser.solve(problem).unwrap();
        assert_eq!(outcome.stop, Stop::Converged);
        assert_eq!(outcome.point[..2], [0.7, 5.0]);
        assert!((outcome.point[2] - 3.0).abs() < 1e-5);
    }
}

#[test]
fn no_variables_take_one_evaluation() {
    for optimiser in both() {
        let outcome = optimiser.solve(Problem::maximise(|_, _| Ok(4.0), &[]));
        let outcome = outcome.unwrap();
        assert_eq!((outcome.value, outcome.evaluations), (4.0, 1));
    }
}

#[test]
fn the_observer_sees_the_users_sign_and_can_stop_the_search() {
    for optimiser in both() {
        let mut seen = Vec::new();
        let problem = Problem::maximise(bowl, &[5.0]).observer(|step| {
            seen.push((step.iteration, step.value, step.gradient[0]));
            match step.iteration {
                0 => ControlFlow::Continue(()),
                _ => ControlFlow::Break(()),
            }
        });
        let outcome = optimiser.solve(problem.bounds(&[(0.0, 9.0)])).unwrap();
        assert_eq!((outcome.stop, outcome.iterations), (Stop::Observer, 1));
        assert_eq!((seen[0], seen[1].1), ((0, 2.0, 2.0), outcome.value));
    }
}

#[test]
fn numerical_failures_are_stepped_back_from_except_at_the_start() {
    let other = || Error::ConflictingTargets {
        first: 0,
        second: 1,
    };
    for optimiser in both() {
        let solve = |start: f64, wall: f64, failure: Result<f64>| {
            let f = |x: &[f64], g: &mut [f64]| {
                if x[0] > wall {
                    failure.clone()
                } else {
                    bowl(x, g)
                }
            };
            optimiser.solve(Problem::minimise(f, &[start]))
        };
        for failure in [
            Err(Error::NotPositiveDefinite),
            Ok(f64::NAN),
            Ok(f64::NEG_INFINITY),
        ] {
            for wall in [2.9, 3.01] {
                let outcome = solve(2.5, wall, failure.clone()).unwrap();
                assert!((outcome.point[0] - wall.min(3.0)).abs() < 1e-4);
            }
            assert!(solve(4.0, 3.5, failure).is_err());
        }
        assert_eq!(solve(0.0, 1.0, Err(other())), Err(other()));
    }
}

#[test]
fn invalid_input_is_named() {
    let refuses = |optimiser: &dyn Optimiser, start: f64, bounds: &[(f64, f64)], name: &str| {
        let error = optimiser.solve(Problem::minimise(bowl, &[start]).bounds(bounds));
        assert!(error.unwrap_err().to_string().contains(name), "{name}");
    };
    let lbfgs = Lbfgs::new();
    let adam = Adam::new();
    refuses(&lbfgs, f64::NAN, &[FREE], "start");
    refuses(&lbfgs, 0.0, &[], "bounds");
    refuses(&adam, 0.0, &[(1.0, 0.0)], "bounds[0]");
    refuses(&adam, 0.0, &[(f64::NAN, 0.0)], "bounds[0]");
    refuses(&lbfgs.memory(0), 0.0, &[FREE], "memory");
    refuses(&lbfgs.max_step(0.0), 0.0, &[FREE], "max_step");
    refuses(
        &lbfgs.value_tolerance(-1.0),
        0.0,
        &[FREE],
        "value_tolerance",
    );
    refuses(&adam.learning_rate(0.0), 0.0, &[FREE], "learning_rate");
    refuses(&adam.betas(0.9, 1.0), 0.0, &[FREE], "betas");
    let growth = Schedule::Exponential { decay: 2.0 };
    refuses(&adam.schedule(growth), 0.0, &[FREE], "decay");
}

#[test]
fn units_make_a_badly_scaled_bowl_easy_and_stay_out_of_the_answer() -> gaussproc::Result<()> {
    let bowl = |x: &[f64], slope: &mut [f64]| {
        let a = x[0] / 1e-7 - 2.0;
        let b = x[1] / 3e5 - 4.0;
        slope.copy_from_slice(&[2.0 * a / 1e-7, 2.0 * b / 3e5]);
        Ok(a * a + b * b)
    };
    let problem = |units: &[f64]| {
        Problem::minimise(bowl, &[0.0; 2])
            .units(units)
            .bounds(&[(0.0, 1.0), (0.0, 1e6)])
    };
    let best = Lbfgs::new().solve(problem(&[1e-7, 3e5]))?;
    assert!(
        (best.point[0] / 2e-7 - 1.0).abs() < 1e-6 && best.point[1] == 1e6 && best.iterations < 6
    );
    crate::common::assert_refused(Lbfgs::new().solve(problem(&[1.0, 0.0])), &["units"]);
    Ok(())
}
