//! Points that are told at other settings than were asked for.

use gaussproc::rand::{RngExt, SeedableRng, rngs::StdRng};
use gaussproc::{Experiment, Result, Variable};

use crate::common::*;
use crate::experiment_cases::{bowl, cube, run, sorted};

#[test]
fn a_rounded_setting_settles_the_point_that_was_asked() -> Result<()> {
    let mut rng = rng();
    for step in [0.1, 1.0, 0.01, 2.0] {
        let oven = Experiment::new([Variable::real(150.0, 250.0)])?;
        let experiment = run(oven, 25, &mut rng, |own, x, _| {
            let set = (x[0] / step).round() * step;
            own.tell(&[set], (set - 183.26).powi(2))
        })?;
        assert!(experiment.pending().is_empty());
        let trials = experiment.history();
        for trial in trials {
            assert!(trials.iter().filter(|own| own.point == trial.point).count() <= 2);
        }
        assert_close(experiment.best()?.point[0], 183.26, step.max(0.1));
    }
    Ok(())
}

#[test]
fn settings_that_are_read_back_neither_stall_the_search_nor_lose_a_bound() -> Result<()> {
    for loudness in [0.0, 0.02] {
        let regrets = sorted::<3>(|rng| {
            let loss = |x: &[f64]| 1.0 - x[0] + (x[1] - 0.6).powi(2);
            let experiment = run(cube(2)?, 35, rng, |own, x, i| {
                let read = [x[0] + 5e-4 * (1.0 + noise(i)), f64::from(x[1] as f32)];
                own.tell(&read, loss(&read) + loudness * noise(i + 40))
            })?;
            Ok(loss(&experiment.best()?.point))
        })?;
        assert!(regrets[2] < 1e-3 + loudness, "{regrets:?}");
    }
    Ok(())
}

#[test]
fn a_retry_settles_no_other_point_of_its_batch() -> Result<()> {
    let mut experiment = cube(2)?;
    let mut rng = rng();
    for _ in 0..10 {
        for (k, x) in experiment.ask(4, &mut rng)?.iter().enumerate() {
            experiment.tell(x, bowl(x))?;
            experiment.tell(x, bowl(x))?;
            assert_refused(experiment.withdraw(x), &["not pending"]);
            assert_eq!(experiment.pending().len(), 3 - k);
        }
    }
    assert!(bowl(&experiment.best()?.point) < 1e-5);
    Ok(())
}

#[test]
fn coarse_steps_settle_their_points_in_batches_too() -> Result<()> {
    for (step, batch) in [(15.0, 1), (25.0, 1), (20.0, 4), (50.0, 3)] {
        let mut experiment = Experiment::new(vec![Variable::real(150.0, 250.0); 2])?;
        let mut rng = StdRng::seed_from_u64(2);
        for _ in 0..24 / batch {
            for asked in experiment.ask(batch, &mut rng)? {
                let x = Vec::from_iter(asked.iter().map(|x| (x / step).round() * step));
                experiment.tell(&x, (x[0] - 183.0).hypot(x[1] - 214.0).powi(2))?;
            }
        }
        assert!(experiment.pending().is_empty(), "{step}");
        let nearest = [183.0, 214.0].map(|x: f64| (x / step).round() * step);
        assert_eq!(experiment.best()?.point, nearest);
    }
    Ok(())
}

#[test]
fn a_grid_shows_despite_a_baseline_off_it_and_corners_make_none() -> Result<()> {
    let mut rng = StdRng::seed_from_u64(4);
    let mut stepped = cube(2)?;
    stepped.tell(&[0.332, 0.617], bowl(&[0.332, 0.617]))?;
    let stepped = run(stepped, 24, &mut rng, |own, x, _| {
        let x = Vec::from_iter(x.iter().map(|x| (4.0 * x).round() / 4.0));
        own.tell(&x, bowl(&x))
    })?;
    assert!(stepped.pending().len() <= 1, "{:?}", stepped.pending());
    let batch = stepped.clone().ask(40, &mut rng)?;
    assert!((1..40).all(|i| !batch[..i].contains(&batch[i])));

    let mut waiting = cube(3)?;
    let asked = waiting.ask(8, &mut rng)?;
    for corner in 0..8 {
        let x = [1, 2, 4].map(|bit| f64::from(corner & bit > 0));
        waiting.tell(&x, bowl(&x))?;
    }
    assert_eq!(waiting.pending(), asked);
    Ok(())
}

#[test]
fn a_point_that_was_changed_in_one_variable_is_settled_and_a_stranger_is_not() -> Result<()> {
    let mut experiment = cube(3)?;
    let asked = experiment.ask(2, &mut StdRng::seed_from_u64(3))?;
    let moved = |x: f64| (x + 0.4) % 1.0;
    experiment.tell(&Vec::from_iter(asked[0].iter().map(|&x| moved(x))), 1.0)?;
    assert_eq!(experiment.pending(), asked);
    experiment.tell(&[moved(asked[1][0]), asked[1][1], asked[1][2]], 2.0)?;
    assert_eq!(experiment.pending(), &asked[..1]);
    Ok(())
}

#[test]
fn one_slip_in_a_setting_does_not_coarsen_the_search() -> Result<()> {
    let experiment = run(cube(1)?, 30, &mut rng(), |own, x, i| {
        let set = [x[0] + 0.05 * f64::from(i == 11)];
        own.tell(&set, bowl(&set))
    })?;
    assert!(experiment.best()?.value < 1e-6);
    Ok(())
}

#[test]
fn two_levels_settle_their_points_and_so_does_one_that_keeps_returning() -> Result<()> {
    let mut rng = StdRng::seed_from_u64(6);
    for (step, earlier) in [(0.6, 0), (1.0, 0), (0.25, 60)] {
        let mut experiment = cube(3)?;
        for _ in 0..earlier {
            let x: [f64; 3] = rng.random();
            experiment.tell(&x, bowl(&x))?;
        }
        let experiment = run(experiment, 20, &mut rng, |own, x, _| {
            let x = Vec::from_iter(x.iter().map(|x| (x / step).round() * step));
            own.tell(&x, bowl(&x))
        })?;
        assert!(experiment.pending().len() <= 1, "{step}");
    }
    Ok(())
}

#[test]
fn three_suggestions_that_are_put_off_stay_pending() -> Result<()> {
    let mut rng = StdRng::seed_from_u64(7);
    let mut experiment = cube(5)?;
    for _ in 0..4 {
        experiment.ask(1, &mut rng)?;
        let own: [f64; 5] = rng.random();
        experiment.tell(&own, bowl(&own))?;
    }
    assert_eq!(experiment.pending().len(), 4);
    Ok(())
}

#[test]
fn settings_from_a_series_of_standard_sizes_are_settled() -> Result<()> {
    let resistors = [1.0, 4.7, 10.0, 22.0, 33.0, 47.0, 68.0, 100.0];
    settles_on(&resistors, 1.0, 100.0)?;
    // These have a common step, and the next reach past the range.
    settles_on(&[10.0, 20.0, 50.0, 100.0], 10.0, 100.0)?;
    settles_on(&resistors, 1.5, 95.0)
}

/// Checks that a search from `lower` to `upper` leaves little pending, when each setting is the nearest of some `sizes`.
fn settles_on(sizes: &[f64], lower: f64, upper: f64) -> Result<()> {
    let stocked = |asked: &f64| {
        let nearer = |a: f64, b: f64| {
            if (a - asked).abs() < (b - asked).abs() {
                a
            } else {
                b
            }
        };
        sizes.iter().copied().fold(sizes[0], nearer)
    };
    for seed in 20..24 {
        let mut rng = StdRng::seed_from_u64(seed);
        let mut experiment = Experiment::new(vec![Variable::real(lower, upper); 2])?;
        for _ in 0..30 {
            let x = Vec::from_iter(experiment.ask(1, &mut rng)?[0].iter().map(stocked));
            experiment.tell(&x, x.iter().map(|size| (size / 30.0).ln().powi(2)).sum())?;
        }
        assert!(experiment.pending().len() <= 1, "{seed}: {experiment}");
    }
    Ok(())
}

#[test]
fn fine_rounding_lets_no_retry_or_outside_result_settle_a_point() -> Result<()> {
    for seed in 0..10 {
        let mut experiment = Experiment::new([Variable::real(0.0, 1.0)])?;
        let asked = experiment.ask(4, &mut StdRng::seed_from_u64(seed))?;
        let set = Vec::from_iter(asked.iter().map(|x| (1e3 * x[0]).round() / 1e3));
        for x in [set[0], set[1], set[2], set[0], -3.0] {
            experiment.tell(&[x], x * x)?;
        }
        assert_eq!(experiment.pending().len(), 1, "{seed}");
    }
    Ok(())
}

#[test]
fn unasked_results_on_round_numbers_settle_no_point_that_rounds_elsewhere() -> Result<()> {
    let mut experiment = Experiment::new(vec![Variable::real(0.0, 10.0); 2])?;
    let mut rng = StdRng::seed_from_u64(0);
    let mut asked = experiment.ask(3, &mut rng)?;
    for level in [1.0, 2.0, 3.0] {
        experiment.tell(&[level, level], level)?;
    }
    asked.extend(experiment.ask(1, &mut rng)?);
    experiment.tell(&[1.0, 2.0], 1.5)?;
    assert_eq!(experiment.pending(), asked);
    Ok(())
}

#[test]
fn earlier_results_off_the_grid_do_not_keep_rounded_points_pending() -> Result<()> {
    let [.., most] = sorted::<6>(|rng| {
        let mut experiment = cube(2)?;
        for batch in 0..12 {
            let asked = experiment.ask(4, rng)?;
            for _ in 0..if batch == 0 { 4 } else { 0 } {
                experiment.tell(&[rng.random(), rng.random()], 1.0)?;
            }
            for x in asked {
                let set = [x[0], x[1]].map(|own| (5.0 * own).round() / 5.0);
                experiment.tell(&set, bowl(&set))?;
            }
        }
        Ok(experiment.pending().len() as f64)
    })?;
    assert_eq!(most, 0.0);
    Ok(())
}
