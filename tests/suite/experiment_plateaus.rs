//! What an experiment says beside penalties, caps and floors.

use gaussproc::rand::{RngExt, SeedableRng, rngs::StdRng};
use gaussproc::{Experiment, Goal, Result, Variable};

use crate::common::*;
use crate::experiment_cases::{bowl, cube, run, sorted};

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
fn a_yield_between_a_floor_and_a_cap_is_predicted_after_a_search() -> Result<()> {
    let value = |x: &[f64]| (200.0 * x[0] + 80.0 * x[1] - 90.0).clamp(0.0, 100.0);
    let errors = sorted::<5>(|rng| {
        let experiment = run(cube(3)?.maximising(), 32, rng, |own, x, _| {
            own.tell(x, value(x))
        })?;
        let points = [0.35, 0.45, 0.55, 0.65].map(|x| [x, 0.5, 0.5]);
        let found = experiment.predict(&points)?;
        assert!(
            found
                .variance
                .iter()
                .all(|&variance| variance < 12.0 * 12.0)
        );
        let truths = series(4, |i| value(&points[i]));
        let scores = (truths - found.mean.column(0)) / found.variance.column(0).sqrt();
        Ok(scores.abs().fold(0.0, |most, &score| score.max(most)))
    })?;
    assert!(errors[3] < 2.0, "{errors:?}");
    Ok(())
}

#[test]
fn two_levels_leave_the_curvature_between_them_in_doubt() -> Result<()> {
    let mut experiment = cube(2)?;
    for x in experiment.design(24, &mut rng())? {
        let x = [x[0].round(), x[1]];
        experiment.tell(&x, bowl(&x))?;
    }
    let found = experiment.predict(&[[0.5, 0.5], [1.0, 0.5]])?;
    let error = found.mean[(0, 0)] - bowl(&[0.5, 0.5]);
    assert!(
        error.abs() < 2.0 * found.variance[(0, 0)].sqrt(),
        "{found:?}"
    );
    assert!(found.variance[(1, 0)] < 1e-5);
    Ok(())
}

#[test]
fn of_the_trials_at_a_cap_only_the_cheapest_is_on_the_front() -> Result<()> {
    for step in [1e-9, 1.0, 5.0] {
        let counts = sorted::<4>(|rng| {
            let mut experiment = cube(2)?.objectives([Goal::Maximise, Goal::Minimise]);
            let uncapped = |x: &[f64]| 120.0 * x[0] + 40.0 * x[1];
            for x in experiment.design(30, rng)? {
                let read = ((uncapped(&x) / step).round() * step).min(100.0);
                experiment.tell_values(&x, &[read, x[0] + 2.0 * x[1]], &[])?;
            }
            let front = experiment.front()?;
            assert_eq!(front[0].values[0], 100.0);
            // Rounding may hide whether a trial has quite reached the cap.
            let is_past = |x: &[f64]| uncapped(x) > 100.0 + 0.5 * step;
            Ok(front[1..].iter().filter(|own| is_past(&own.point)).count() as f64)
        })?;
        assert_eq!(counts, [0.0; 4], "{step}");
    }
    Ok(())
}

#[test]
fn a_penalty_among_repeats_is_no_measurement() -> Result<()> {
    let mut experiment = cube(2)?;
    for (i, x) in experiment.design(30, &mut rng())?.iter().enumerate() {
        experiment.tell(x, bowl(x))?;
        experiment.tell(x, if i == 7 { 1e6 } else { bowl(x) })?;
    }
    let mean = experiment.predict(&[[0.5, 0.6]])?.mean[(0, 0)];
    assert_close(mean, bowl(&[0.5, 0.6]), 1e-3);
    Ok(())
}

#[test]
fn crashes_that_are_told_as_zero_by_chance_are_left_out() -> Result<()> {
    let accuracy = |x: &[f64]| 0.9 - 0.5 * bowl(x);
    let mut experiment = cube(2)?.maximising();
    for (i, x) in experiment.design(42, &mut rng())?.iter().enumerate() {
        experiment.tell(x, if i % 9 == 4 { 0.0 } else { accuracy(x) })?;
    }
    let points = [[0.2, 0.3], [0.5, 0.6], [0.8, 0.4]];
    assert_all_close(
        &experiment.predict(&points)?.mean,
        &points.map(|x| accuracy(&x)),
        1e-3,
    );
    Ok(())
}

#[test]
fn many_noisy_readings_on_a_floor_do_not_bias_those_beside_them() -> Result<()> {
    let mut rng = rng();
    let mut experiment = cube(1)?;
    for error in normals(400, &mut rng) {
        let x = rng.random::<f64>();
        experiment.tell(&[x], (8.0 * x - 3.0 + error).max(0.0))?;
    }
    // The average reading at a true 0.2 is 0.2·Φ(0.2) + φ(0.2). Without the floored ones it would be 0.88.
    assert_close(experiment.predict(&[0.4])?.mean[(0, 0)], 0.507, 0.15);
    Ok(())
}

#[test]
fn a_best_value_that_was_only_repeated_is_no_code() -> Result<()> {
    let mut experiment = Experiment::new([Variable::category(4)])?;
    for (label, value) in [
        (0.0, 10.0),
        (1.0, 10.2),
        (2.0, 10.1),
        (3.0, 0.0),
        (3.0, 0.0),
    ] {
        experiment.tell(&[label], value)?;
    }
    let found = experiment.predict(&[3.0])?;
    assert!(
        found.mean[(0, 0)] < 2.0 * found.variance[(0, 0)].sqrt() + 1e-6,
        "{found:?}"
    );
    Ok(())
}

/// A peak of 130, of which a third is over 100.
fn dome(x: &[f64]) -> f64 {
    130.0 - 500.0 * ((x[0] - 0.6).powi(2) + (x[1] - 0.4).powi(2))
}

/// The share of some `points` at which the 95 % band holds the `truth`, and the band's interval score.
pub fn band_scores(
    experiment: &Experiment,
    points: &[Vec<f64>],
    truth: impl Fn(&[f64]) -> f64,
) -> Result<[f64; 2]> {
    let found = experiment.predict(points)?;
    let mut sums = [0.0; 2];
    for (i, point) in points.iter().enumerate() {
        let half = 1.96 * found.variance[(i, 0)].sqrt();
        let miss = ((truth(point) - found.mean[(i, 0)]).abs() - half).max(0.0);
        sums[0] += f64::from(miss < 1e-9);
        sums[1] += 2.0 * half + 40.0 * miss;
    }
    Ok(sums.map(|sum| sum / points.len() as f64))
}

#[test]
fn a_cap_is_found_however_coarsely_it_is_read() -> Result<()> {
    let capped = |x: &[f64]| dome(x).min(97.3);
    for step in [1.0, 2.0, 5.0, 10.0] {
        let mut experiment = cube(2)?;
        for x in experiment.design(40, &mut rng())? {
            experiment.tell(&x, (capped(&x) / step).round() * step)?;
        }
        let points = cube(2)?.design(200, &mut StdRng::seed_from_u64(9))?;
        let [covered, score] = band_scores(&experiment, &points, capped)?;
        // The band of one rounded reading would score 1.13 steps.
        assert!(covered > 0.93, "{step}: {covered}");
        assert!(score < 2.0 + 2.0 * step, "{step}: {score}");
    }
    Ok(())
}

#[test]
fn a_timeout_just_over_rounded_measurements_is_a_code() -> Result<()> {
    let mut experiment = cube(2)?;
    for x in experiment.design(40, &mut rng())? {
        let seconds = (30.0 * bowl(&x)).round();
        experiment.tell(&x, if x[0] > 0.8 { 25.0 } else { seconds })?;
    }
    let found = experiment.predict(&[[0.65, 0.4], [0.95, 0.4]])?.mean;
    assert_all_close(&found, &[30.0 * bowl(&[0.65, 0.4]), 25.0], 0.5);
    Ok(())
}

#[test]
fn ties_by_symmetry_make_no_floor() -> Result<()> {
    let centred = |x: &[f64]| (x[0] - 0.5).powi(2) + (x[1] - 0.5).powi(2);
    let mut experiment = cube(2)?;
    for i in 0..36 {
        let x = [i % 6, i / 6].map(|level| f64::from(level) / 5.0);
        experiment.tell(&x, (1e6 * centred(&x)).round() / 1e6)?;
    }
    // The four nearest runs tie at 0.02.
    assert_close(experiment.predict(&[[0.5, 0.5]])?.mean[(0, 0)], 0.0, 2e-3);
    Ok(())
}

#[test]
fn few_runs_do_not_take_a_bad_region_for_accidents() -> Result<()> {
    let mut experiment = cube(1)?;
    for (i, seconds) in [13.0, 16.0, 19.0, 60.0, 60.0, 60.0].into_iter().enumerate() {
        experiment.tell(&[0.2 * i as f64], seconds)?;
    }
    let [covered, _] = band_scores(&experiment, &[vec![0.8], vec![0.9]], |_| 60.0)?;
    assert_eq!(covered, 1.0);
    Ok(())
}

#[test]
fn crashes_by_accident_make_no_variable_important() -> Result<()> {
    // The measurements lie between 56 and 90.
    for code in [0.0, 56.0] {
        let [.., greatest] = sorted::<6>(|rng| {
            let mut experiment = cube(3)?.maximising();
            for x in experiment.design(70, rng)? {
                let has_crashed = rng.random::<f64>() < 0.1;
                let value = (90.0 - 40.0 * bowl(&x[..2])).round();
                experiment.tell(&x, if has_crashed { code } else { value })?;
            }
            Ok(experiment.importances()?[2])
        })?;
        assert!(greatest < 0.02, "{code}: {greatest}");
    }
    Ok(())
}

#[test]
fn a_search_that_crowds_on_a_cap_leaves_the_slope_under_it_as_it_was() -> Result<()> {
    let value = |x: &[f64]| (160.0 * x[0] + 80.0 * x[1] - 70.0).clamp(0.0, 100.0);
    let [.., worst] = sorted::<4>(|rng| {
        let mut experiment = cube(2)?;
        for (i, x) in experiment.design(16, rng)?.iter().enumerate() {
            experiment.tell(x, value(&[x[0] + 0.02 * noise(i), x[1]]).round())?;
        }
        for _ in 0..100 {
            let x = [0; 2].map(|_| 0.8 + 0.2 * rng.random::<f64>());
            experiment.tell(&x, 100.0)?;
        }
        let points = [0.3, 0.45, 0.6, 0.75].map(|x| [x, 0.5]);
        let found = experiment.predict(&points)?.mean;
        let errors = series(4, |i| value(&points[i])) - found.column(0);
        Ok(errors.abs().fold(0.0, |most, &error| error.max(most)))
    })?;
    assert!(worst < 6.0, "{worst}");
    Ok(())
}

#[test]
fn a_search_with_rounded_settings_and_results_keeps_an_honest_band() -> Result<()> {
    let cost = |x: &[f64]| 20.0 * bowl(x);
    let points = cube(2)?.design(200, &mut rng())?;
    let [least, ..] = sorted::<5>(|rng| {
        let experiment = run(cube(2)?, 36, rng, |own, x, _| {
            let x = Vec::from_iter(x.iter().map(|x| (20.0 * x).round() / 20.0));
            own.tell(&x, (2.0 * cost(&x)).round() / 2.0)
        })?;
        Ok(band_scores(&experiment, &points, cost)?[0])
    })?;
    assert!(least > 0.8, "{least}");
    Ok(())
}

#[test]
fn exact_whole_numbers_are_not_taken_for_rounded_ones() -> Result<()> {
    let mut experiment = Experiment::new(vec![Variable::integer(0, 9); 2])?;
    for x in experiment.design(40, &mut rng())? {
        experiment.tell(&x, 3.0 * x[0] + 2.0 * x[1])?;
    }
    let [covered, score] = band_scores(&experiment, &[vec![4.0, 5.0]], |_| 22.0)?;
    assert!(covered == 1.0 && score < 0.1, "{score}");
    Ok(())
}
