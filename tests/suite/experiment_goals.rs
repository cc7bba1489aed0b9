//! Experiments with several objectives, and those that explore.

#[path = "../../benches/common/fronts.rs"]
mod fronts;
#[path = "../../benches/common/simulators.rs"]
mod simulators;

use gaussproc::rand::RngExt;
use gaussproc::rand::{SeedableRng, rngs::StdRng};
use gaussproc::{Experiment, Goal, Result, Variable};

use crate::common::*;
use crate::experiment_cases::{cube, run, sorted};

#[test]
fn the_measure_of_a_front_is_the_volume_of_its_boxes() {
    let boxes = vec![vec![0.0, 1.0, 1.0], vec![1.0, 0.0, 1.0], vec![3.0; 3]];
    assert_eq!(fronts::hypervolume(boxes, &[2.0; 3]), 3.0);
}

#[test]
fn fronts_come_near_the_true_ones() -> Result<()> {
    // The true volumes are 59.36, 0.877 and 0.807. A few dozen points leave much of a surface uncovered.
    let problems = fronts::problems();
    for (k, least) in [(0, 58.0), (2, 0.85), (3, 0.65)] {
        let front = problems[k].run(300)?.front()?;
        let volume = problems[k].volume(front.iter().map(|own| &own.point));
        assert!(volume > least, "{}: {volume}", problems[k].name);
    }
    Ok(())
}

#[test]
fn the_front_of_exact_trials_is_those_that_nothing_dominates() -> Result<()> {
    let mut rng = rng();
    for count in 2..=4 {
        let goals = Vec::from_iter((0..count).map(|k| [Goal::Minimise, Goal::Maximise][k % 2]));
        let mut experiment = cube(2)?.objectives(goals);
        let mut costs = Vec::new();
        for row in 0..40 {
            let point = [rng.random(), rng.random()];
            let values = Vec::from_iter((0..count).map(|_| rng.random::<f64>()));
            let margin = rng.random_range(-2.0..1.0);
            experiment.tell_values(&point, &values, &[margin])?;
            experiment.tell_values(&point, &values, &[margin])?;
            if margin <= 0.0 {
                let cost = (0..count).map(|k| values[k] * [1.0, -1.0][k % 2]);
                costs.push((row, Vec::from_iter(cost)));
            }
        }
        let is_beaten = |own: &Vec<f64>| {
            let beats = |other: &Vec<f64>| other.iter().zip(own).all(|(a, b)| a < b);
            costs.iter().any(|(_, other)| beats(other))
        };
        let unbeaten = costs.iter().filter(|(_, own)| !is_beaten(own));
        let mut found = Vec::from_iter(experiment.front()?.iter().map(|own| own.trial / 2));
        found.sort_unstable();
        assert_eq!(found, Vec::from_iter(unbeaten.map(|(row, _)| *row)));
    }
    Ok(())
}

#[test]
fn a_front_keeps_its_constraint_and_takes_the_best_label_in_any_units() -> Result<()> {
    let space = [Variable::real(0.0, 1.0), Variable::category(3)];
    let mut experiment = Experiment::new(space)?.objectives([Goal::Minimise, Goal::Maximise]);
    let mut rng = rng();
    for _ in 0..12 {
        for x in experiment.ask(4, &mut rng)? {
            let cost = 1e6 * (x[0] + 0.3 * f64::from(x[1] != 1.0));
            match x[0] > 0.9 {
                true => experiment.tell_failed(&x)?,
                false => experiment.tell_values(&x, &[cost, 1e-6 * x[0].sqrt()], &[0.2 - x[0]])?,
            }
        }
    }
    let front = experiment.front()?;
    let right = Vec::from_iter(front.iter().filter(|own| own.point[1] == 1.0));
    assert!(
        right.len() >= 15 && right.len() + 3 >= front.len(),
        "{front:?}"
    );
    assert!((0.2..0.25).contains(&front[0].point[0]), "{front:?}");
    assert!(front[front.len() - 1].point[0] > 0.8, "{front:?}");
    Ok(())
}

#[test]
fn goals_and_values_must_agree() -> Result<()> {
    let mut experiment = cube(1)?.objectives([Goal::Minimise; 2]);
    assert_refused(experiment.tell(&[0.5], 1.0), &["tell_values"]);
    assert_refused(
        experiment.tell_values(&[0.5], &[1.0, f64::NAN], &[]),
        &["tell_failed"],
    );
    assert!(experiment.history().is_empty());
    experiment.tell_values(&[0.5], &[1.0, 2.0], &[])?;
    assert_refused(experiment.best(), &["front"]);
    assert_refused(
        experiment.objectives([Goal::Maximise]).front(),
        &["goals", "earlier trials"],
    );
    for count in [0, 5] {
        let mut experiment = cube(1)?.objectives(vec![Goal::Minimise; count]);
        assert_refused(experiment.ask(1, &mut rng()), &["goals", "1 to 4"]);
    }
    Ok(())
}

#[test]
fn exploring_beats_a_design_of_the_same_size() -> Result<()> {
    let simulator = &simulators::ALL[2];
    let explored = simulator.error(30, 300)?;
    let designed = simulator.error(80, 300)?;
    assert!(
        explored < designed,
        "{}: {explored}, {designed}",
        simulator.name
    );
    Ok(())
}

#[test]
fn a_design_has_a_point_in_every_stratum_whatever_was_told() -> Result<()> {
    let mut experiment = cube(3)?;
    let mut rng = rng();
    for _ in 0..4 {
        for point in experiment.design(16, &mut rng)? {
            experiment.tell(&point, point[0])?;
        }
    }
    for c in 0..3 {
        let trials = experiment.history().iter();
        let mut strata = Vec::from_iter(trials.map(|own| (64.0 * own.point[c]) as usize));
        strata.sort_unstable();
        assert_eq!(strata, Vec::from_iter(0..64));
    }
    Ok(())
}

#[test]
fn predictions_are_in_the_users_units_and_their_bands_hold() -> Result<()> {
    let truth = |x: &[f64]| 300.0 + 40.0 * (x[0].ln() + 3.0 * x[1]).sin();
    let shares = sorted::<3>(|rng| {
        let space = [Variable::log(0.1, 10.0), Variable::real(-1.0, 0.0)];
        let experiment = Experiment::new(space)?.maximising().exploring();
        let errors = 2.0 * normals(40, rng);
        let experiment = run(experiment, 40, rng, |own, x, i| {
            own.tell(x, truth(x) + errors[i])
        })?;
        let points = experiment.clone().design(200, rng)?;
        let found = experiment.predict(&points)?;
        let gaps = found.mean.column(0).to_owned() - series(200, |i| truth(&points[i]));
        assert!(gaps.pow2().mean().unwrap() < 9.0);
        let squares = gaps.pow2() / found.variance.column(0);
        Ok(squares.mean().unwrap())
    })?;
    assert!((0.4..2.0).contains(&shares[1]), "{shares:?}");
    Ok(())
}

#[test]
#[ignore = "slow"]
fn bands_hold_under_heavy_noise_and_over_fine_detail() -> Result<()> {
    let smooth = |x: &[f64]| 2.0 * (5.0 * x[0]).cos() + 3.0 * x[1] * x[2];
    for (noise, ripple) in [(1.2, 0.0), (0.0, 0.5)] {
        let truth = |x: &[f64]| smooth(x) + ripple * (300.0 * (x[0] + x[1] * x[2])).sin();
        let covered = sorted::<8>(|rng| {
            let errors = noise * normals(40, rng);
            let experiment = run(cube(3)?.exploring(), 40, rng, |own, x, i| {
                own.tell(x, truth(x) + errors[i])
            })?;
            let points = experiment.clone().design(200, rng)?;
            let found = experiment.predict(&points)?;
            let is_within = |&i: &usize| {
                (found.mean[(i, 0)] - truth(&points[i])).abs()
                    < 1.96 * found.variance[(i, 0)].sqrt()
            };
            Ok((0..200).filter(is_within).count() as f64 / 200.0)
        })?;
        assert!(covered.iter().sum::<f64>() / 8.0 > 0.9, "{covered:?}");
    }
    Ok(())
}

#[test]
fn a_plainly_exponential_response_is_followed_into_its_corner() -> Result<()> {
    let mut experiment = cube(2)?;
    for x in experiment.design(32, &mut StdRng::seed_from_u64(0))? {
        experiment.tell(&x, (8.0 * x[0] + 2.0 * x[1]).exp())?;
    }
    let corner = experiment.predict(&[[1.0, 1.0]])?;
    let error = (corner.mean[(0, 0)] - 10_f64.exp()).abs();
    assert!(
        error < 2000.0 && error < 4.0 * corner.variance[(0, 0)].sqrt(),
        "{corner:?}"
    );
    Ok(())
}

#[test]
fn a_steep_end_of_a_front_is_no_penalty() -> Result<()> {
    let [.., least] = sorted::<4>(|rng| {
        let space = Experiment::new([Variable::real(0.001, 1.0)])?.objectives([Goal::Minimise; 2]);
        let experiment = run(space, 30, rng, |own, x, _| {
            own.tell_values(x, &[x[0], x[0].recip()], &[])
        })?;
        let told = experiment.history().iter().map(|own| own.point[0]);
        Ok(experiment.front()?[0].point[0] / told.fold(1.0, f64::min))
    })?;
    assert_eq!(least, 1.0);
    Ok(())
}

#[test]
fn under_noise_the_trials_still_cover_the_front() -> Result<()> {
    let problem = &fronts::problems()[1];
    let volumes = sorted::<3>(|rng| {
        let experiment = problem.run(rng.random())?;
        Ok(problem.volume(experiment.history().iter().map(|own| &own.point)))
    })?;
    assert!(volumes[1] > 53.0, "{volumes:?}");
    Ok(())
}
