//! Readings that come later than all others, added to a series one at a time.

use gaussproc::kernel::*;
use gaussproc::ndarray::{Array1, Axis, array, s};
use gaussproc::rand::RngExt;
use gaussproc::{GaussianProcess, Mean, Observations, Param, Posterior, Result, Solver, Transform};

use crate::common::*;

const FIRST: usize = 30;
const ALL: usize = 130;

fn kernels() -> Vec<Term> {
    let smooth = || Matern52::new().variance(0.9).length_scale(1.1);
    let noise = || Noise::new().variance(0.05);
    let season = Periodic::new().period(2.0).length_scale(1.5);
    vec![
        Term::new(smooth() + noise()),
        Term::new(smooth() + Noise::varying()),
        Term::new(Matern32::new() * season + noise()),
        Term::new(RandomWalk::new() + Linear::new() + DampedSlope::new() + noise()),
        Term::new(
            ChangePoint::new(smooth(), Matern12::new().variance(0.5)).location(5.0) + noise(),
        ),
    ]
}

fn means() -> Vec<Mean> {
    let rate = [("rate", Param::new(0.1))];
    vec![
        Mean::Average,
        Mean::Zero,
        Mean::Constant,
        Mean::Linear,
        Mean::function(|t| 2.0 + t[0].cos()),
        Mean::parametric(rate, |t, v| (v[0] * t[0]).exp()),
    ]
}

/// Uneven times, and positive readings that drift.
fn sensor() -> (Array1<f64>, Array1<f64>) {
    let t = series(ALL, |i| 0.1 * i as f64 + 0.03 * (i as f64).sin());
    let y = series(ALL, |i| 3.0 + 0.2 * t[i] + t[i].sin() + 0.1 * noise(i));
    (t, y)
}

/// The dense solver on all the rows of `posterior`, which are `y`, with its values.
fn dense(gp: &GaussianProcess, posterior: &Posterior, y: &Observations) -> Result<Posterior> {
    let gp = gp.clone().with_values(posterior.parameters());
    gp.with_solver(Solver::Dense)
        .condition(&posterior.inputs(), y)
}

#[test]
fn later_readings_give_what_the_dense_solver_does_on_all() -> Result<()> {
    let (t, y) = sensor();
    let mut rng = rng();
    let ahead = array![[t[ALL - 1]], [13.2], [14.0]];
    let anywhere = array![[-1.0], [2.0], [7.7], [14.0]];
    for (k, kernel) in kernels().into_iter().enumerate() {
        for (m, mean) in means().into_iter().enumerate() {
            // The vague prior on the errors of a mean's parameters has its scale from the first rows.
            let is_parametric = matches!(mean, Mean::Parametric(_));
            let tolerance = if is_parametric { 1e-4 } else { 1e-7 };
            let transform =
                [Transform::Identity, Transform::Log][(k + m) % 2 * usize::from(!is_parametric)];
            let gp = GaussianProcess::new(kernel.clone())
                .with_mean(mean)
                .with_transform(transform)
                .with_solver(Solver::StateSpace);
            let mut posterior = gp.condition(&t.slice(s![..FIRST]), &y.slice(s![..FIRST]))?;
            let mut known = Array1::zeros(ALL);
            while posterior.rows() < ALL {
                let start = posterior.rows();
                let rows = s![start..ALL.min(start + rng.random_range(1..=4))];
                let mut new = Observations::new(y.slice(rows));
                if rng.random_bool(0.3) {
                    known.slice_mut(rows).fill(0.02);
                    new = new.with_noise(known.slice(rows));
                }
                posterior.add(&t.slice(rows), &new)?;
            }
            assert_eq!(posterior.inputs().column(0), t);
            assert_eq!(posterior.targets(), y);
            let expected = dense(&gp, &posterior, &Observations::new(&y).with_noise(&known))?;
            assert_same_posterior(&posterior, &expected, &ahead, tolerance);
            assert_same_posterior(&posterior, &expected, &anywhere, tolerance);
            let means = posterior.predict_mean(&ahead)?;
            assert_all_close(&means, &expected.predict_mean(&ahead)?, tolerance);
            let left_out = posterior.leave_one_out()?;
            assert_same_prediction(&left_out, &expected.leave_one_out()?, tolerance);
        }
    }
    Ok(())
}

#[test]
fn earlier_readings_ties_and_removals_may_come_between() -> Result<()> {
    let (t, y) = sensor();
    let gp = GaussianProcess::new(kernels().remove(0)).with_solver(Solver::StateSpace);
    let mut posterior = gp.condition(&t.slice(s![..FIRST]), &y.slice(s![..FIRST]))?;
    let mut rows = Vec::from_iter(0..FIRST);
    let mut rng = rng();
    for next in FIRST..ALL {
        let row = match rng.random_range(0..6) {
            0 => rng.random_range(0..next),
            _ => next,
        };
        posterior.add(&[t[row]], &[y[row]])?;
        rows.push(row);
        if rng.random_bool(0.1) {
            posterior.remove(&[0])?;
            rows.remove(0);
        }
        assert_eq!(posterior.inputs().column(0), t.select(Axis(0), &rows));
        let all = Observations::new(&y.select(Axis(0), &rows));
        let expected = dense(&gp, &posterior, &all)?;
        assert_same_posterior(&posterior, &expected, &array![[t[next] + 0.2]], 1e-8);
        assert_same_posterior(&posterior, &expected, &array![[t[next] - 0.2]], 1e-8);
    }
    Ok(())
}

#[test]
fn a_refused_reading_leaves_the_series_as_it_was() -> Result<()> {
    let (t, y) = sensor();
    let gp = GaussianProcess::new(kernels().remove(0))
        .with_transform(Transform::Log)
        .with_solver(Solver::StateSpace);
    let mut posterior = gp.condition(&t, &y)?;
    posterior.add(&[13.0], &[6.0])?;
    let before = posterior.clone();
    assert_refused(
        posterior.add(&[14.0, 15.0], &[6.0, -1.0]),
        &["y", "positive"],
    );
    assert_refused(posterior.add(&[14.0], &[f64::NAN]), &["y"]);
    assert_eq!(posterior.targets(), before.targets());
    assert_same_posterior(&posterior, &before, &array![[14.5]], 0.0);
    Ok(())
}

#[cfg(feature = "serde")]
#[test]
fn added_readings_are_saved() -> Result<()> {
    let (t, y) = sensor();
    let gp = GaussianProcess::new(kernels().remove(0)).with_solver(Solver::StateSpace);
    let mut posterior = gp.fit(&t, &y)?;
    posterior.add(&[13.0, 13.1], &[6.0, 6.2])?;
    let mut file = Vec::new();
    posterior.to_writer(&mut file)?;
    let loaded = Posterior::from_reader(&file[..])?;
    assert_eq!(loaded.targets(), posterior.targets());
    assert_same_posterior(&loaded, &posterior, &array![[13.1], [14.5]], 1e-8);
    Ok(())
}
