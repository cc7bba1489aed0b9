//! One fit of several data sets.

use std::ops::ControlFlow;

use gaussproc::kernel::{Matern12, Matern32, Noise};
use gaussproc::ndarray::Array1;
use gaussproc::{FitOptions, GaussianProcess, Likelihood, Mean, Result};

use crate::common::*;

/// z[i] = 0.8·z[i − 1] + `steps`[i].
fn autoregressive(steps: Array1<f64>) -> Vec<f64> {
    let next = |z: &mut f64, step: f64| {
        *z = 0.8 * *z + step;
        Some(*z)
    };
    steps.into_iter().scan(0.0, next).collect()
}

#[test]
fn bands_from_many_short_sets_hold_beyond_them() -> Result<()> {
    let portable = series(408, |i| noise(i * i * i % 1009));
    for (steps, length) in [(portable, 4), (normals(1208, &mut rng()), 6)] {
        let z = autoregressive(steps);
        let t = series(length, |i| i as f64);
        let starts = Vec::from_iter((0..z.len() - 8).step_by(length));
        let sets = Vec::from_iter(
            starts
                .iter()
                .map(|&first| (t.clone(), &z[first..first + length])),
        );
        let posteriors = GaussianProcess::new(Matern12::new() + Noise::new()).fit_sets(&sets)?;
        let mut covered = 0.0;
        for (posterior, first) in posteriors.iter().zip(&starts) {
            covered += posterior.score(&[8.0], &[z[first + 8]])?.coverage / starts.len() as f64;
        }
        assert!(
            (0.88..0.995).contains(&covered),
            "{covered}: {}",
            posteriors[0]
        );
    }
    Ok(())
}

#[test]
fn conditioning_at_a_sets_parameters_predicts_as_it_does() -> Result<()> {
    let (x, y) = sine();
    let posterior = automatic()
        .fit_sets(&[(&x, &y), (&x, &(&y * -2.0))])?
        .remove(0);
    let again = automatic()
        .with_values(posterior.parameters())
        .condition(&x, &y)?;
    assert_eq!(again.parameters(), posterior.parameters());
    assert_same_prediction(
        &again.predict(&[70.0])?,
        &posterior.predict(&[70.0])?,
        1e-10,
    );
    Ok(())
}

#[test]
fn one_set_gives_what_fit_does() -> Result<()> {
    let (x, y) = sine();
    let alone = automatic().fit(&x, &y)?;
    let of_sets = automatic().fit_sets(&[(&x, &y)])?.remove(0);
    assert_eq!(of_sets.parameters(), alone.parameters());
    assert_eq!(of_sets.report(), alone.report());
    assert_eq!(of_sets.predict(&[40.0])?, alone.predict(&[40.0])?);
    Ok(())
}

#[test]
fn the_plain_optimum_is_that_of_the_sum_of_the_objectives() -> Result<()> {
    let mut rng = rng();
    let sets = [12, 40, 1, 25].map(|rows| {
        let t = series(rows, |i| i as f64);
        let y = (&t / 3.0).sin() + 0.2 * normals(rows, &mut rng);
        (t, y)
    });
    let gp = automatic().with_mean(Mean::Zero);
    let posteriors = gp.fit_sets_with(&sets, plain())?;
    let theta = Vec::from_iter(
        posteriors[0]
            .parameters()
            .iter()
            .map(|(_, value)| value.ln()),
    );
    let mut total = Array1::<f64>::zeros(3);
    for ((x, y), posterior) in sets.iter().zip(&posteriors) {
        assert_eq!(posterior.targets(), y);
        let mut gradient = [0.0; 3];
        gp.objective(x, y)?
            .value_and_gradient(&theta, &mut gradient)?;
        total += &Array1::from(gradient.to_vec());
    }
    assert_all_close(&total, &[0.0; 3], 0.01);
    Ok(())
}

#[test]
fn an_observer_sees_every_row_and_can_stop_the_fit() -> Result<()> {
    let (x, y) = sine();
    let options = FitOptions::new().observer(|step| {
        assert_eq!(step.rows, 60);
        ControlFlow::Break(())
    });
    for posterior in automatic().fit_sets_with(&[(&x, &y), (&x, &-&y)], options)? {
        assert_eq!(
            posterior.report().unwrap().stop,
            gaussproc::optim::Stop::Observer
        );
    }
    Ok(())
}

#[test]
fn varying_noise_is_one_function_across_the_sets() -> Result<()> {
    let mut rng = rng();
    let deviation = |t: f64| 0.05 * (t / 150.0).exp();
    let tiles = [0.0, 100.0, 200.0, 300.0].map(|first| {
        let t = grid(first, first + 99.0, 100);
        let y = (&t / 8.0).sin() + t.mapv(deviation) * normals(100, &mut rng);
        (t, y)
    });
    let posteriors = GaussianProcess::new(Matern32::new() + Noise::varying()).fit_sets(&tiles)?;
    let at = grid(50.0, 350.0, 4);
    for posterior in &posteriors {
        assert_eq!(posterior.parameters(), posteriors[0].parameters());
        let noise = posterior.predict_observed(&at)?.variance - posterior.predict(&at)?.variance;
        assert_all_close(&(noise.sqrt() / at.mapv(deviation)), &[1.0; 4], 0.35);
    }
    Ok(())
}

#[test]
fn every_set_has_every_class() -> Result<()> {
    let x = grid(0.0, 1.0, 12);
    let sets = [2.0, 3.0].map(|classes| (x.clone(), (&x * (classes - 0.01)).floor()));
    let gp = GaussianProcess::new(Matern32::new()).with_likelihood(Likelihood::Categorical);
    for posterior in gp.fit_sets(&sets)? {
        assert_eq!(posterior.predict_probabilities(&[0.5])?.ncols(), 3);
    }
    Ok(())
}
