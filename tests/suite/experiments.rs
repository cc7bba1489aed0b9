//! Ask and tell.

#[path = "../../benches/common/tuning.rs"]
mod tuning;

use gaussproc::{Experiment, Result, Variable};

use crate::common::*;

#[test]
fn failures_penalties_wells_constraints_and_mixed_spaces_are_solved() -> Result<()> {
    for problem in tuning::problems().into_iter().skip(4) {
        let mut regrets = Vec::new();
        for seed in 50..53 {
            let experiment = problem.run(seed)?;
            let trials = experiment.history();
            let is_repeat = |&k: &usize| trials[..k].iter().any(|own| own.point == trials[k].point);
            assert!((0..trials.len()).filter(is_repeat).count() <= 3);
            regrets.push((problem.regret)(&experiment.best()?.point));
        }
        regrets.sort_by(f64::total_cmp);
        assert!(regrets[1] < 0.05, "{}: {regrets:?}", problem.name);
    }
    Ok(())
}

#[test]
fn a_finite_space_is_used_up_once_repeats_agree() -> Result<()> {
    let mut experiment =
        Experiment::new([Variable::integer(-3, 4), Variable::category(3)])?.maximising();
    let mut rng = rng();
    for point in experiment.ask(30, &mut rng)? {
        experiment.tell(&point, point[1] - point[0].abs())?;
    }
    assert_eq!(experiment.history().len(), 24);
    for _ in 0..10 {
        for point in experiment.ask(1, &mut rng).unwrap_or_default() {
            experiment.tell(&point, point[1] - point[0].abs())?;
        }
    }
    assert!((27..30).contains(&experiment.history().len()));
    assert_eq!(experiment.best()?.point, [0.0, 2.0]);
    assert_refused(experiment.ask(1, &mut rng), &["used up"]);
    Ok(())
}

#[test]
fn the_best_is_not_a_lucky_reading_and_idle_variables_do_not_matter() -> Result<()> {
    let mut experiment = Experiment::new([Variable::real(0.0, 5.0), Variable::real(0.0, 5.0)])?;
    for (i, point) in scatter(0, 100, 2).outer_iter().enumerate() {
        experiment.tell(&point.to_vec(), (point[0] - 1.0).abs() + 0.7 * noise(i))?;
    }
    experiment.tell(&[3.0, 2.0], -1.0)?;
    assert_close(experiment.best()?.point[0], 1.0, 0.6);
    assert_all_close(&experiment.importances()?, &[1.0, 0.0], 0.1);
    Ok(())
}

#[test]
fn bad_input_is_refused_and_changes_nothing() -> Result<()> {
    for variable in [
        Variable::real(2.0, 1.0),
        Variable::log(0.0, 1.0),
        Variable::integer(2, 1),
        Variable::category(0),
        Variable::real(0.0, f64::NAN),
    ] {
        assert_refused(
            Experiment::new([variable.named("dose")]),
            &["dose", "range"],
        );
    }
    assert_refused(Experiment::new([]), &["variables"]);
    let mut experiment = Experiment::new([Variable::integer(0, 9).named("depth")])?;
    assert_refused(experiment.best(), &["no trial"]);
    experiment.tell_constrained(&[1.0], 2.0, &[0.5])?;
    let point = experiment.ask(1, &mut rng())?.remove(0);
    let before = experiment.clone();
    assert_refused(
        experiment.tell_constrained(&[1.5], 2.0, &[0.0]),
        &["depth", "whole"],
    );
    assert_refused(experiment.tell_failed(&[1.0, 2.0]), &["point"]);
    assert_refused(
        experiment.tell_constrained(&point, f64::NAN, &[0.0]),
        &["tell_failed"],
    );
    assert_refused(experiment.tell(&point, 1.0), &["constraints"]);
    assert_refused(experiment.withdraw(&[1.0]), &["not pending"]);
    assert_refused(experiment.ask(usize::MAX, &mut rng()), &["count"]);
    assert_refused(experiment.best(), &["feasible"]);
    assert_eq!(experiment, before);
    experiment.withdraw(&point)?;
    assert!(experiment.pending().is_empty());
    Ok(())
}

#[cfg(feature = "serde")]
#[test]
fn a_resumed_experiment_goes_on_as_the_saved_one() -> Result<()> {
    let mut saved = tuning::problems()[8].run(0)?;
    let path = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("experiment.json");
    saved.ask(2, &mut rng())?;
    saved.save(&path)?;
    let mut loaded = Experiment::load(&path)?;
    assert_eq!(loaded, saved);
    assert_eq!(loaded.ask(2, &mut rng())?, saved.ask(2, &mut rng())?);
    assert_refused(gaussproc::Forecast::load(&path), &["experiment"]);
    Ok(())
}

#[cfg(feature = "serde")]
#[test]
fn goals_limits_and_rounding_are_saved() -> Result<()> {
    use gaussproc::Goal;

    let mut saved = Experiment::new(vec![Variable::real(0.0, 1.0); 3])?
        .objectives([Goal::Maximise, Goal::Minimise])
        .subject_to(&[1.0; 3], f64::NEG_INFINITY, 1.5)?;
    for point in saved.design(16, &mut rng())? {
        let set = Vec::from_iter(point.iter().map(|x| (100.0 * x).floor() / 100.0));
        saved.tell_values(&set, &[set[0], set[0] - set[1]], &[set[2] - 0.5])?;
    }
    let path = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("goals.json");
    for mut saved in [saved.clone(), saved.exploring()] {
        saved.save(&path)?;
        let mut loaded = Experiment::load(&path)?;
        assert_eq!(loaded, saved);
        assert_eq!(loaded.ask(2, &mut rng())?, saved.ask(2, &mut rng())?);
    }
    Ok(())
}
