//! Known linear limits, mixtures and fixed variables.

use gaussproc::rand::RngExt;
use gaussproc::{Experiment, Result, Variable};

use crate::common::*;
use crate::experiment_cases::{bowl, cube, run, sorted};

#[test]
fn a_mixture_sums_to_one_and_finds_the_best_blend() -> Result<()> {
    let regrets = sorted::<3>(|rng| {
        let parts = normals(4, rng).exp();
        let blend = &parts / parts.sum();
        let loss = |x: &[f64]| (0..4).map(|c| (x[c] - blend[c]).powi(2)).sum();
        let mixture = cube(4)?.subject_to(&[1.0; 4], 1.0, 1.0)?;
        let experiment = run(mixture, 40, rng, |own, x, _| {
            assert_close(x.iter().sum(), 1.0, 1e-11);
            own.tell(x, loss(x))
        })?;
        Ok(loss(&experiment.best()?.point))
    })?;
    assert!(regrets[1] < 1e-3, "{regrets:?}");
    Ok(())
}

#[test]
fn no_point_breaks_random_limits_on_any_kind_of_number() -> Result<()> {
    let mut rng = rng();
    let space = [
        Variable::real(-2.0, 3.0),
        Variable::log(0.01, 10.0),
        Variable::integer(0, 8),
        Variable::real(1.5, 1.5),
        Variable::real(0.0, 1000.0),
    ];
    let sum = |a: &[f64], x: &[f64]| a.iter().zip(x).map(|(a, x)| a * x).sum::<f64>();
    for round in 0..8 {
        let mut experiment = Experiment::new(space.clone())?;
        let inside = experiment.clone().design(1, &mut rng)?.remove(0);
        let mut limits = Vec::new();
        for k in 0..1 + round % 3 {
            let weights = [1.0, 1.0, 1.0, 1.0, 0.01].map(|size| size * rng.random_range(-1.0..1.0));
            let room = [0.0, 0.3, f64::INFINITY][(round + k) % 3];
            let lower = sum(&weights, &inside) - room.min(1.0);
            let upper = sum(&weights, &inside) + room;
            experiment = experiment.subject_to(&weights, lower, upper)?;
            limits.push((weights, lower - 1e-10..=upper + 1e-10));
        }
        for _ in 0..8 {
            for x in experiment.ask(3, &mut rng)? {
                assert!(limits.iter().all(|(a, range)| range.contains(&sum(a, &x))));
                assert!(x[2].fract() == 0.0 && x[3] == 1.5 && (0.01..=10.0).contains(&x[1]));
                experiment.tell(&x, x[0] + x[1].ln() + x[2])?;
            }
        }
    }
    Ok(())
}

#[test]
fn an_optimum_on_a_limit_is_found() -> Result<()> {
    // The bowl's centre sums to 1.2, so each variable gives up 0.1.
    let limited = cube(3)?.subject_to(&[1.0; 3], f64::NEG_INFINITY, 0.9)?;
    let experiment = run(limited, 35, &mut rng(), |own, x, _| own.tell(x, bowl(x)))?;
    assert_all_close(&experiment.best()?.point, &[0.2, 0.3, 0.4], 0.01);
    Ok(())
}

#[test]
fn limits_that_leave_no_room_or_make_no_sense_are_refused() -> Result<()> {
    assert_refused(cube(2)?.subject_to(&[1.0; 2], 2.5, 3.0), &["no point"]);
    let corner = cube(2)?.subject_to(&[1.0; 2], 0.0, 0.5)?;
    assert_refused(corner.subject_to(&[1.0, -1.0], 0.6, 1.0), &["no point"]);
    let whole = Experiment::new(vec![Variable::integer(0, 9); 2])?;
    assert_refused(whole.subject_to(&[2.0, 4.0], 7.0, 7.0), &["no point"]);
    assert_refused(cube(2)?.subject_to(&[1.0], 0.0, 1.0), &["each variable"]);
    assert_refused(cube(1)?.subject_to(&[f64::NAN], 0.0, 1.0), &["finite"]);
    assert_refused(cube(1)?.subject_to(&[1.0], 1.0, 0.0), &["lower first"]);
    let labels = Experiment::new([Variable::category(3).named("oven")])?;
    assert_refused(labels.subject_to(&[1.0], 0.0, 1.0), &["oven", "category"]);
    Ok(())
}

#[test]
fn limits_that_nearly_coincide_leave_their_room() -> Result<()> {
    let octanes = [87.0, 91.0, 95.0, 98.0];
    for (lower, upper) in [
        (93.0, 93.0),
        (92.99, 93.01),
        (97.9, f64::INFINITY),
        (98.0, 98.0),
    ] {
        let blend = cube(4)?
            .subject_to(&[1.0; 4], 0.0, 1.0)?
            .subject_to(&[1.0; 4], 1.0, 2.0)?;
        let mut blend = blend.subject_to(&octanes, lower, upper)?;
        let points = blend.ask(12, &mut rng())?;
        assert_eq!(points.len(), if lower == 98.0 { 1 } else { 12 });
        for x in points {
            let octane: f64 = x.iter().zip(octanes).map(|(x, own)| x * own).sum();
            assert!((lower - 1e-9..=upper + 1e-9).contains(&octane));
            assert_close(x.iter().sum(), 1.0, 1e-11);
        }
    }
    Ok(())
}

#[test]
fn a_design_fills_what_a_budget_leaves_of_far_wider_ranges() -> Result<()> {
    // Over the simplex, the sum to the power of its dimension is uniform.
    for count in [3, 8, 20] {
        let channels = Experiment::new(vec![Variable::real(0.0, 1e6); count])?;
        let mut budget = channels.subject_to(&vec![1.0; count], f64::NEG_INFINITY, 100.0)?;
        let points = budget.design(100, &mut rng())?;
        let shares = series(100, |i| points[i].iter().sum::<f64>() / 100.0);
        assert!(shares.iter().all(|&share| share <= 1.0));
        assert_close(shares.powi(count as i32).mean().unwrap(), 0.5, 0.15);
    }
    Ok(())
}

#[test]
fn every_whole_solution_of_an_equality_is_found() -> Result<()> {
    for weights in [[19, 35, 59], [199, 349, 599], [13, 17, 1]] {
        let total = 20 * weights[0] + 10 * weights[1] + 5 * weights[2];
        let is_solved = |k: &i32| {
            let rest = total - k / 31 * weights[0] - k % 31 * weights[1];
            rest % weights[2] == 0 && (0..=30).contains(&(rest / weights[2]))
        };
        let space = Experiment::new(vec![Variable::integer(0, 30); 3])?;
        let mut experiment =
            space.subject_to(&weights.map(f64::from), total.into(), total.into())?;
        assert_eq!(
            experiment.ask(200, &mut rng())?.len(),
            (0..31 * 31).filter(is_solved).count()
        );
    }
    Ok(())
}

#[test]
fn a_repeat_of_a_rounded_blend_keeps_the_sum() -> Result<()> {
    sorted::<4>(|rng| {
        let mixture = cube(4)?.subject_to(&[1.0; 4], 1.0, 1.0)?;
        run(mixture, 30, rng, |own, x, i| {
            assert_close(x.iter().sum(), 1.0, 1e-11);
            let set = Vec::from_iter(x.iter().map(|x| (100.0 * x).round() / 100.0));
            own.tell(&set, bowl(&set) + 0.05 * noise(i))
        })?;
        Ok(0.0)
    })?;
    Ok(())
}

#[test]
fn whole_solutions_are_found_in_any_order_of_the_variables() -> Result<()> {
    let parts = [1, 500, 500, 500].map(|most| Variable::integer(0, most));
    let mut odd = Experiment::new(parts)?.subject_to(&[1.0, 2.0, 2.0, 2.0], 1001.0, 1001.0)?;
    assert!(odd.ask(10, &mut rng())?.iter().all(|x| x[0] == 1.0));
    let coins = [Variable::integer(0, 1_000_000), Variable::integer(0, 4)];
    let mut change = Experiment::new(coins)?.subject_to(&[1.0, 250_000.0], 1e6, 1e6)?;
    assert_eq!(change.ask(10, &mut rng())?.len(), 5);
    Ok(())
}
