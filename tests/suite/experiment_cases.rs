//! What real experiments bring: noise, crashes and earlier results.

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
