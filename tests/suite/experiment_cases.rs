//! What real experiments bring: noise, crashes, rounding and earlier results.

use std::f64::consts::TAU;

use gaussproc::rand::{RngExt, SeedableRng, rngs::StdRng};
use gaussproc::{Experiment, Result, Variable};

use crate::common::*;

pub fn cube(count: usize) -> Result<Experiment> {
    Experiment::new(vec![Variable::real(0.0, 1.0); count])
}

/// Its least value is 0.
pub fn bowl(x: &[f64]) -> f64 {
    let gap = |j: usize| x[j] - 0.3 - 0.1 * (j % 5) as f64;
    (0..x.len()).map(|j| gap(j).powi(2)).sum()
}

/// Asks for so many `trials` one by one, and has each told with its number.
pub fn run(
    mut experiment: Experiment,
    trials: usize,
    rng: &mut StdRng,
    mut tell: impl FnMut(&mut Experiment, &[f64], usize) -> Result<()>,
) -> Result<Experiment> {
    for i in 0..trials {
        let point = experiment.ask(1, rng)?.remove(0);
        tell(&mut experiment, &point, i)?;
    }
    Ok(experiment)
}

/// A `figure` for each of so many seeds, in rising order.
pub fn sorted<const N: usize>(figure: impl Fn(&mut StdRng) -> Result<f64>) -> Result<[f64; N]> {
    let mut all = [0.0; N];
    for (seed, own) in all.iter_mut().enumerate() {
        *own = figure(&mut StdRng::seed_from_u64(300 + seed as u64))?;
    }
    all.sort_by(f64::total_cmp);
    Ok(all)
}

#[test]
fn a_lone_dip_is_the_best_once_a_repeat_confirms_it() -> Result<()> {
    let mut rng = rng();
    for dip in [48.0, 3.0, 33.0, 64.0] {
        let value = |x: f64| 1.0 + (x - 20.0).powi(2) / 2000.0 - 1.1 * f64::from(x == dip);
        let mut experiment = Experiment::new([Variable::integer(1, 64)])?;
        for x in (1..=64).map(f64::from) {
            experiment.tell(&[x], value(x))?;
        }
        let experiment = run(experiment, 3, &mut rng, |own, x, _| {
            own.tell(x, value(x[0]))
        })?;
        assert_eq!(experiment.best()?.point, [dip]);
    }
    Ok(())
}

#[test]
fn on_an_exact_rough_function_the_best_is_the_least_told() -> Result<()> {
    let rastrigin = |x: &[f64]| x.iter().map(|x| x * x - 10.0 * (TAU * x).cos()).sum();
    let [.., worst] = sorted::<6>(|rng| {
        let space = vec![Variable::real(-4.0, 6.0); rng.random_range(1..4)];
        let trials = rng.random_range(25..45);
        let experiment = run(Experiment::new(space)?, trials, rng, |own, x, _| {
            own.tell(x, rastrigin(x))
        })?;
        let told = experiment.history().iter().filter_map(|trial| trial.value);
        Ok(experiment.best()?.value - told.fold(f64::MAX, f64::min))
    })?;
    assert_eq!(worst, 0.0);
    Ok(())
}

#[test]
fn luck_does_not_make_a_noisy_constraint_hold() -> Result<()> {
    let breaches = sorted::<5>(|rng| {
        let experiment = run(cube(2)?, 50, rng, |own, x, i| {
            let margin = 1.0 - x[0] - x[1] + 0.2 * noise(i);
            own.tell_constrained(x, x[0] * x[0] + x[1] * x[1], &[margin])
        })?;
        Ok(1.0 - experiment.best()?.point.iter().sum::<f64>())
    })?;
    assert!(breaches[0] > -0.15 && breaches[4] < 0.06, "{breaches:?}");
    Ok(())
}

#[test]
fn a_chance_crash_does_not_poison_its_region() -> Result<()> {
    for is_retried in [true, false] {
        let regrets = sorted::<5>(|rng| {
            let phase = rng.random_range(0..7);
            let experiment = run(cube(4)?, 50, rng, |own, x, i| {
                let dies = i % 7 == phase;
                if dies {
                    own.tell_failed(x)?;
                }
                if is_retried || !dies {
                    own.tell(x, bowl(x))?;
                }
                Ok(())
            })?;
            Ok(bowl(&experiment.best()?.point))
        })?;
        assert!(regrets[2] < 1e-4, "{regrets:?}");
    }
    Ok(())
}

#[test]
fn earlier_results_in_one_corner_do_not_replace_the_start() -> Result<()> {
    let regrets = sorted::<5>(|rng| {
        let mut experiment = cube(6)?;
        for i in 0..24 {
            let x = Vec::from_iter((0..6).map(|j| 0.025 * (1.0 + noise(6 * i + j))));
            experiment.tell(&x, bowl(&x))?;
        }
        let experiment = run(experiment, 40, rng, |own, x, _| own.tell(x, bowl(x)))?;
        Ok(bowl(&experiment.best()?.point))
    })?;
    assert!(regrets[2] < 4e-5, "{regrets:?}");
    Ok(())
}

#[test]
fn results_outside_the_space_inform_the_model_but_are_never_the_best() -> Result<()> {
    let value = |x: f64| (x + 0.5).powi(2);
    let mut experiment = cube(1)?;
    for x in [-1.0, -0.75, -0.5, -0.25, -0.05, 0.9, 1.2, 1.5] {
        experiment.tell(&[x], value(x))?;
    }
    assert_eq!(experiment.best()?.point, [0.9]);
    assert_close(experiment.predict(&[0.1])?.mean[(0, 0)], value(0.1), 0.05);
    Ok(())
}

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
fn a_small_noisy_space_is_repeated_until_the_best_shows() -> Result<()> {
    let labels = sorted::<5>(|rng| {
        let space = [Variable::category(3), Variable::integer(1, 2)];
        let experiment = run(Experiment::new(space)?, 60, rng, |own, x, i| {
            own.tell(x, 0.6 * x[0] + noise(i))
        })?;
        Ok(experiment.best()?.point[0])
    })?;
    assert_eq!(labels, [0.0; 5]);
    Ok(())
}

#[test]
fn importances_are_shares_of_the_values_in_their_own_units() -> Result<()> {
    let space = [Variable::category(3), Variable::real(0.0, 1.0)];
    let experiment = run(Experiment::new(space)?, 30, &mut rng(), |own, x, _| {
        own.tell(x, 100.0 * x[0] + x[1] / 2.0)
    })?;
    assert_all_close(&experiment.importances()?, &[1.0, 0.0], 0.05);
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
fn two_noisy_choices_and_passes_or_fails_are_repeated() -> Result<()> {
    let pair = Experiment::new([Variable::category(2)])?;
    let pair = run(pair, 30, &mut rng(), |own, x, i| {
        own.tell(x, noise(i) - x[0])
    })?;
    assert_eq!(pair.best()?.point, [1.0]);
    let chances = sorted::<8>(|rng| {
        let luck = Vec::from_iter((0..60).map(|_| rng.random::<f64>()));
        let chance = |x: &[f64]| 0.1 + 0.1 * x[0];
        let coins = Experiment::new([Variable::integer(0, 7)])?.maximising();
        let coins = run(coins, 60, rng, |own, x, i| {
            own.tell(x, f64::from(luck[i] < chance(x)))
        })?;
        Ok(chance(&coins.best()?.point))
    })?;
    assert!(chances[2] > 0.65, "{chances:?}");
    Ok(())
}

#[test]
fn vast_penalties_that_vary_hide_nothing() -> Result<()> {
    for size in [1e4, 1e15, 1e300] {
        let regrets = sorted::<3>(|rng| {
            let value = |x: &[f64]| {
                if x[0] > 0.6 {
                    size * (1.0 + x[0])
                } else {
                    bowl(x)
                }
            };
            let experiment = run(cube(2)?, 35, rng, |own, x, _| own.tell(x, value(x)))?;
            Ok(experiment.best()?.value)
        })?;
        assert!(regrets[1] < 1e-4, "{size:e}: {regrets:?}");
    }
    Ok(())
}

#[test]
fn a_constraint_that_is_told_as_a_code_is_taken_at_its_word() -> Result<()> {
    for count in [2, 5, 30] {
        let mut experiment = cube(1)?;
        for x in grid(0.0, 1.0, count) {
            experiment.tell_constrained(&[x], -x, &[f64::from(x > 0.5)])?;
        }
        let last = grid(0.0, 1.0, count)[(count - 1) / 2];
        assert_eq!(experiment.best()?.point, [last]);
    }
    Ok(())
}

#[test]
fn a_penalty_of_any_size_is_predicted_where_it_lies_and_nowhere_else() -> Result<()> {
    for penalty in [10.0, 3e3, 1e300] {
        let mut experiment = cube(3)?;
        for x in experiment.design(50, &mut StdRng::seed_from_u64(1))? {
            experiment.tell(&x, if x[0] > 0.8 { penalty } else { bowl(&x) })?;
        }
        let points = [[0.1, 0.8, 0.3], [0.6, 0.2, 0.6], [0.95, 0.5, 0.5]];
        let found = experiment.predict(&points)?;
        for (i, point) in points[..2].iter().enumerate() {
            assert_close(found.mean[(i, 0)], bowl(point), 0.01);
            assert!(found.variance[(i, 0)] < 1e-3);
        }
        assert_eq!(found.mean[(2, 0)], penalty);
    }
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
fn predictions_ignore_penalties_and_stay_near_two_levels() -> Result<()> {
    let acidity = |x: &[f64]| 7.0 + 4.0 * (40.0 * (x[0] - 0.3 - 0.4 * x[1])).tanh();
    let [.., greatest] = sorted::<4>(|rng| {
        let mut titration = cube(2)?;
        let mut penalised = cube(2)?;
        for x in titration.design(40, rng)? {
            titration.tell(&x, acidity(&x))?;
            penalised.tell(&x, if x[0] > 0.7 { 1e9 } else { bowl(&x) })?;
        }
        assert_close(penalised.predict(&[[0.3, 0.4]])?.mean[(0, 0)], 0.0, 0.01);
        let means = titration
            .predict(&titration.clone().design(300, rng)?)?
            .mean;
        Ok(means.fold(0.0, |most, mean| (mean - 7.0).abs().max(most)))
    })?;
    assert!(greatest < 7.0, "{greatest}");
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
fn a_rare_penalty_does_not_disturb_predictions_elsewhere() -> Result<()> {
    for (trials, penalty) in [(60, 100.0), (190, 1e4), (400, 1e4), (400, -50.0)] {
        let mut rng = StdRng::seed_from_u64(trials);
        let mut experiment = cube(2)?;
        for x in [[0.999, 0.2], [0.998, 0.7]] {
            experiment.tell(&x, penalty)?;
        }
        for _ in 0..trials {
            let x = [0.99 * rng.random::<f64>(), rng.random()];
            experiment.tell(&x, bowl(&x))?;
        }
        let found = experiment.predict(&[[0.5, 0.6]])?;
        assert_close(found.mean[(0, 0)], bowl(&[0.5, 0.6]), 1e-3);
        assert!(found.variance[(0, 0)] < 1e-5, "{trials}: {found:?}");
    }
    Ok(())
}

#[test]
fn a_cap_or_a_floor_is_predicted_with_what_lies_beside_it() -> Result<()> {
    for sign in [1.0, -1.0] {
        let value = |x: &[f64]| sign * bowl(x).min(0.25);
        let mut experiment = cube(2)?;
        for x in experiment.design(40, &mut StdRng::seed_from_u64(5))? {
            experiment.tell(&x, value(&x))?;
        }
        let points = [[0.3, 0.4], [0.6, 0.6], [0.95, 0.9], [0.9, 0.05]];
        let found = experiment.predict(&points)?.mean;
        assert_all_close(&found, &points.map(|x| value(&x)), 2e-3);
    }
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
