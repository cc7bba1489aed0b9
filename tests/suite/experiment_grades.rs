//! What an experiment says of passes, grades and small counts.

use gaussproc::rand::{RngExt, SeedableRng, rngs::StdRng};
use gaussproc::{Experiment, Goal, Result, Variable};

use crate::common::*;
use crate::experiment_cases::{bowl, cube, run, sorted};
use crate::experiment_plateaus::band_scores;

#[test]
fn passes_and_rare_counts_are_predicted_by_their_rates() -> Result<()> {
    let rate = |x: &[f64]| 0.1 + 0.8 * x[0];
    for tries in [1, 5] {
        let mut rng = rng();
        let mut experiment = cube(2)?;
        for x in experiment.design(600, &mut rng)? {
            let is_hit = |_: &i32| rng.random::<f64>() < rate(&x) / f64::from(tries);
            experiment.tell(&x, (0..tries).filter(is_hit).count() as f64)?;
        }
        // The standard error of one rate is about 0.05, and that of their average 0.03.
        let points = cube(2)?.design(100, &mut rng)?;
        let errors =
            &experiment.predict(&points)?.mean.column(0) - series(100, |i| rate(&points[i]));
        assert_close(errors.sum() / 100.0, 0.0, 0.09);
        assert!((errors.pow2().sum() / 100.0).sqrt() < 0.15, "{errors}");
    }
    Ok(())
}

#[test]
fn exact_passes_and_fails_are_in_doubt_only_along_their_edge() -> Result<()> {
    let passes = |x: &[f64]| f64::from(bowl(x) < 0.15);
    let mut experiment = cube(2)?;
    for x in experiment.design(100, &mut rng())? {
        experiment.tell(&x, passes(&x))?;
    }
    let points = cube(2)?.design(400, &mut StdRng::seed_from_u64(9))?;
    let [covered, score] = band_scores(&experiment, &points, passes)?;
    // The band from 0 to 1 would score 1.
    assert!(covered > 0.95 && score < 0.6, "{covered} {score}");
    let means = experiment.predict(&points)?.mean;
    assert!(means.iter().all(|mean| (0.0..=1.0).contains(mean)));
    Ok(())
}

#[test]
fn two_values_that_a_label_decides_are_predicted_exactly() -> Result<()> {
    let mut experiment = Experiment::new([Variable::category(2), Variable::real(0.0, 1.0)])?;
    for x in experiment.design(16, &mut rng())? {
        experiment.tell(&x, 100.0 * x[0])?;
    }
    let points = [vec![0.0, 0.5], vec![1.0, 0.5]];
    let [covered, score] = band_scores(&experiment, &points, |x| 100.0 * x[0])?;
    assert!(covered == 1.0 && score < 1.0, "{covered} {score}");
    Ok(())
}

#[test]
fn the_band_of_equal_readings_follows_the_rule_of_three() -> Result<()> {
    for (value, runs) in [(0.0, 30), (1.0, 30), (0.0, 300)] {
        let mut experiment = cube(2)?;
        for x in experiment.design(runs, &mut rng())? {
            experiment.tell(&x, value)?;
        }
        let found = experiment.predict(&[[0.5, 0.5]])?;
        assert_eq!(found.mean[(0, 0)], value);
        assert_close(2.0 * found.deviation()[(0, 0)] * runs as f64, 3.0, 0.5);
    }
    Ok(())
}

#[test]
fn passes_in_one_corner_say_little_of_another() -> Result<()> {
    let mut experiment = cube(2)?;
    for x in experiment.design(60, &mut rng())? {
        experiment.tell(&[0.2 * x[0], 0.2 * x[1]], 1.0)?;
    }
    let deviations = experiment.predict(&[[0.1, 0.1], [1.0, 1.0]])?.deviation();
    assert!(
        deviations[(0, 0)] < 0.03 && deviations[(1, 0)] > 0.3,
        "{deviations}"
    );
    Ok(())
}

#[test]
fn replicates_give_a_rate_its_binomial_error() -> Result<()> {
    let mut experiment = Experiment::new([Variable::category(2)])?;
    let rates = [0.9_f64, 0.6];
    for (label, rate) in [0.0, 1.0].into_iter().zip(rates) {
        for i in 0..200 {
            experiment.tell(&[label], f64::from(f64::from(i % 10) + 0.5 < 10.0 * rate))?;
        }
    }
    let found = experiment.predict(&[0.0, 1.0])?;
    assert_all_close(&found.mean, &rates, 0.01);
    let errors = rates.map(|rate| (rate * (1.0 - rate) / 200.0).sqrt());
    assert_all_close(&found.deviation(), &errors, 0.003);
    Ok(())
}

/// The places of the front of some evenly spaced trials, each with a `grade` to maximise and its place as its cost.
fn front_of(runs: u32, mut grade: impl FnMut(f64) -> f64) -> Result<Vec<f64>> {
    let mut experiment = cube(1)?.objectives([Goal::Maximise, Goal::Minimise]);
    for x in (0..=runs).map(|i| f64::from(i) / f64::from(runs)) {
        experiment.tell_values(&[x], &[grade(x), x], &[])?;
    }
    Ok(experiment.front()?.iter().map(|own| own.point[0]).collect())
}

#[test]
fn of_exact_grades_only_the_cheapest_of_each_is_on_the_front() -> Result<()> {
    for runs in [10, 20, 200] {
        assert_eq!(front_of(runs, |x| f64::from(x >= 0.5))?, [0.5, 0.0]);
        let grade = |x: f64| f64::from(x >= 0.3) + f64::from(x >= 0.7);
        assert_eq!(front_of(runs, grade)?, [0.7, 0.3, 0.0]);
    }
    Ok(())
}

#[test]
fn a_lucky_pass_does_not_push_the_likely_ones_off_the_front() -> Result<()> {
    let [least, ..] = sorted::<6>(|rng| {
        let front = front_of(100, |x| f64::from(rng.random::<f64>() < x))?;
        Ok(front[0])
    })?;
    assert!(least > 0.7, "{least}");
    Ok(())
}

#[test]
fn the_best_of_rare_counts_is_not_a_lucky_zero() -> Result<()> {
    let rate = |x: &[f64]| 0.05 + 2.0 * x[0];
    let rates = sorted::<7>(|rng| {
        let mut experiment = cube(2)?;
        for x in experiment.design(100, rng)? {
            let is_defect = |_: &i32| rng.random::<f64>() < rate(&x) / 50.0;
            experiment.tell(&x, (0..50).filter(is_defect).count() as f64)?;
        }
        Ok(rate(&experiment.best()?.point))
    })?;
    // A zero that is chosen at random has a rate of 0.74 on average.
    assert!(rates[3] < 0.2 && rates[6] < 0.5, "{rates:?}");
    Ok(())
}

#[test]
fn the_best_of_an_exact_function_with_many_ties_is_the_least_value_told() -> Result<()> {
    let well = |x: &[f64]| bowl(x).min(0.05);
    let terraces = |x: &[f64]| (4.0 * bowl(x) + (40.0 * x[0]).sin()).round();
    for value in [&well as &dyn Fn(&[f64]) -> f64, &terraces] {
        let [.., worst] = sorted::<5>(|rng| {
            let experiment = run(cube(2)?, 40, rng, |own, x, _| own.tell(x, value(x)))?;
            let told = experiment.history().iter().map(|trial| trial.values[0]);
            Ok(experiment.best()?.value - told.fold(f64::MAX, f64::min))
        })?;
        assert_eq!(worst, 0.0);
    }
    Ok(())
}

#[test]
fn the_front_of_exact_counts_keeps_their_low_end() -> Result<()> {
    // The counts run from 0 to 402, and the cheapest place of each is on the front.
    let count = |x: f64| (6.0 * (1.0 - x).powi(2)).exp().floor() - 1.0;
    let mut expected = Vec::from_iter((0..=20).map(|i| f64::from(i) / 20.0));
    expected.dedup_by_key(|x| count(*x));
    let front = front_of(20, |x| -count(x))?;
    // With no repeat to rule out noise, the dearer of two equal counts may be the truly lower, unless both are 0.
    assert!(expected.iter().all(|x| front.contains(x)), "{front:?}");
    assert_eq!(front.first(), expected.last());
    Ok(())
}

#[test]
fn rough_grades_stand_as_told_once_their_repeats_agree() -> Result<()> {
    let grades = [1.0, 1.0, 1.0, 1.0, 1.0, 2.0, 2.0, 3.0, 0.0, 3.0, 3.0, 2.0];
    let mut experiment = Experiment::new([Variable::integer(0, 11)])?;
    // Only the constraint is noisy.
    for (i, at) in (0..12).chain(0..3).enumerate() {
        experiment.tell_constrained(&[at as f64], grades[at], &[0.1 * noise(i) - 10.0])?;
    }
    assert_eq!(experiment.best()?.point, [8.0]);
    Ok(())
}

#[test]
#[ignore = "slow"]
fn flaky_passes_are_seldom_taken_for_exact() -> Result<()> {
    let places = sorted::<7>(|rng| {
        let mut experiment = cube(1)?.objectives([Goal::Maximise, Goal::Minimise]);
        for _ in 0..60 {
            let x = experiment.ask(1, rng)?.remove(0);
            let pass = f64::from(rng.random::<f64>() < 0.2 + 0.75 * x[0]);
            experiment.tell_values(&x, &[pass, x[0]], &[])?;
        }
        Ok(experiment.front()?[0].point[0])
    })?;
    // As told, the front would be the cheapest lucky pass, which is close to 0.
    assert!(places[2] > 0.5, "{places:?}");
    Ok(())
}

#[test]
fn labels_whose_repeats_agree_are_predicted_as_they_were_told() -> Result<()> {
    for (values, tolerance) in [(&[0.0, 1.0][..], 0.03), (&[10.3, 20.7, 40.1], 0.1)] {
        let mut experiment = Experiment::new([Variable::category(values.len())])?;
        let labels = series(values.len(), |label| label as f64);
        for (label, value) in labels.iter().zip(values) {
            (0..50).try_for_each(|_| experiment.tell(&[*label], *value))?;
        }
        let found = experiment.predict(&labels)?;
        assert_all_close(&found.mean, values, tolerance);
        assert!(found.deviation().iter().all(|&own| own < tolerance));
    }
    Ok(())
}

#[test]
fn one_lucky_repeat_does_not_end_the_test_for_noise() -> Result<()> {
    let [fewest, .., most] = sorted::<5>(|rng| {
        let grade = |x: &[f64]| (4.0 * bowl(x) + (40.0 * x[0]).sin()).round();
        let mut experiment = cube(2)?;
        for x in experiment.design(20, rng)? {
            experiment.tell(&x, grade(&x))?;
        }
        let first = experiment.history()[0].point.clone();
        experiment.tell(&first, grade(&first))?;
        let experiment = run(experiment, 20, rng, |own, x, _| own.tell(x, grade(x)))?;
        let all = experiment.history();
        let is_repeat = |&i: &usize| all[..i].iter().any(|own| own.point == all[i].point);
        Ok((0..all.len()).filter(is_repeat).count() as f64)
    })?;
    assert_eq!([fewest, most], [3.0, 3.0]);
    Ok(())
}

#[test]
fn a_winner_that_was_confirmed_once_is_the_best() -> Result<()> {
    let [.., worst] = sorted::<20>(|rng| {
        let count = |x: &[f64]| (8.0 * bowl(x) + (60.0 * x[0]).sin()).round();
        let mut experiment = cube(2)?;
        let mut points = experiment.design(30, rng)?;
        points.sort_by(|a, b| count(a).total_cmp(&count(b)));
        for x in points.iter().chain(&points[..1]) {
            experiment.tell(x, count(x))?;
        }
        Ok(experiment.best()?.value - count(&points[0]))
    })?;
    assert_eq!(worst, 0.0);
    Ok(())
}

#[test]
fn a_middle_grade_is_not_certain_where_its_repeat_reached_an_end() -> Result<()> {
    let mut experiment = cube(1)?;
    let grade = |x: f64| (8.0 * x - 3.0).round().clamp(0.0, 2.0);
    let points = series(41, |i| i as f64 / 40.0);
    for shift in [-0.015, 0.015] {
        for &x in &points {
            experiment.tell(&[x], grade(x + shift))?;
        }
    }
    // These were told as 0 and 1, and as 1 and 2.
    let found = experiment.predict(&[0.425, 0.45, 0.55, 0.575])?;
    assert!(found.deviation().iter().all(|&own| own > 0.03), "{found:?}");
    Ok(())
}
