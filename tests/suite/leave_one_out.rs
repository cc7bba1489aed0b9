//! Scores of each row given the others, and scores of classes.

use gaussproc::kernel::{Matern52, Noise, Rbf};
use gaussproc::ndarray::Array1;
use gaussproc::{GaussianProcess, Likelihood, Mean, Observations, Posterior, Result, Transform};

use crate::common::*;

/// The mean log density and the root mean square error, by removing each row in turn.
fn by_removal(posterior: &Posterior, row: impl Fn(usize) -> Observations) -> Result<(f64, f64)> {
    let mut log_density = 0.0;
    let mut square = 0.0;
    let n = posterior.rows();
    for i in 0..n {
        let mut others = posterior.clone();
        others.remove(&[i])?;
        let scores = others.score(&[posterior.inputs()[(i, 0)]], &row(i))?;
        log_density += scores.log_predictive_density / n as f64;
        square += scores.rmse.powi(2) / n as f64;
    }
    Ok((log_density, square.sqrt()))
}

fn plain_rows(y: &Array1<f64>) -> impl Fn(usize) -> Observations {
    |i| Observations::new(&[y[i]])
}

#[test]
fn under_normal_noise_they_are_exact_with_any_transform_and_known_noise() -> Result<()> {
    let (x, y) = sine();
    let y = y.exp();
    let known = series(30, |i| 0.002 * (i % 3) as f64);
    for transform in [Transform::Identity, Transform::Log, Transform::BoxCox] {
        let gp = automatic()
            .with_mean(Mean::Constant)
            .with_transform(transform);
        let posterior = gp.fit(&x, &Observations::new(&y).with_noise(&known))?;
        let row = |i: usize| Observations::new(&[y[i]]).with_noise(&[known[i]]);
        let (log_density, error) = by_removal(&posterior, row)?;
        let found = posterior.leave_one_out_scores()?;
        assert_close(found.log_predictive_density, log_density, 1e-7);
        assert_close(found.rmse, error, 1e-7);
    }
    Ok(())
}

#[test]
fn an_outlier_is_scored_by_students_t() -> Result<()> {
    let x = series(60, |i| i as f64);
    let mut y = x.mapv(|x| (x / 8.0).sin() + 0.05 * (x * x).sin());
    y[31] = 9.0;
    let posterior = automatic()
        .with_likelihood(Likelihood::StudentT)
        .fit(&x, &y)?;
    let found = posterior.leave_one_out_scores()?.log_predictive_density;
    assert_close(found, 1.43, 0.15);
    assert_close(found, by_removal(&posterior, plain_rows(&y))?.0, 0.05);
    Ok(())
}

#[test]
fn counts_and_classes_score_nearly_as_by_removal() -> Result<()> {
    let x = series(45, |i| i as f64);
    let f = series(45, |i| (i as f64 / 6.0).sin() + 0.5 * noise(i));
    let gp = GaussianProcess::new(Rbf::new()).with_mean(Mean::Zero);
    for (likelihood, y) in [
        (Likelihood::Poisson, (&f + 1.0).exp().round()),
        (Likelihood::Bernoulli, f.mapv(|f| f64::from(f > 0.0))),
        (
            Likelihood::Categorical,
            f.mapv(|f| f64::from(f > -0.4) + f64::from(f > 0.5)),
        ),
    ] {
        let posterior = gp.clone().with_likelihood(likelihood).fit(&x, &y)?;
        let (log_density, error) = by_removal(&posterior, plain_rows(&y))?;
        let found = posterior.leave_one_out_scores()?;
        assert_close(found.log_predictive_density, log_density, 0.03);
        assert_close(found.rmse / error, 1.0, 0.05);
    }
    Ok(())
}

#[test]
fn the_numbers_of_classes_change_no_score() -> Result<()> {
    let x = series(60, |i| i as f64);
    let classes = |first: usize| {
        series(60, |i| {
            ((i as f64 + 9.0 * noise(first + i)) / 15.0)
                .clamp(0.0, 3.0)
                .floor()
        })
    };
    let kernel = Matern52::new().variance(30.0).length_scale(15.0);
    let gp = GaussianProcess::new(kernel).with_likelihood(Likelihood::Categorical);
    let mut held_out = classes(60);
    held_out[2] = 2.0;
    let scores = [
        [0.0, 1.0, 2.0, 3.0],
        [2.0, 0.0, 3.0, 1.0],
        [3.0, 2.0, 0.0, 1.0],
    ]
    .map(|labels| {
        let renumbered = |y: &Array1<f64>| y.mapv(|y| labels[y as usize]);
        let posterior = gp.condition(&x, &renumbered(&classes(0))).unwrap();
        posterior.score(&x, &renumbered(&held_out)).unwrap()
    });
    assert!((0.9..1.0).contains(&scores[0].coverage));
    for other in &scores {
        assert_eq!(other.coverage, scores[0].coverage);
        assert_close(
            other.log_predictive_density,
            scores[0].log_predictive_density,
            1e-9,
        );
    }
    Ok(())
}

#[test]
fn a_class_keeps_its_column_when_its_rows_are_removed() -> Result<()> {
    let x = series(12, |i| i as f64);
    let gp =
        GaussianProcess::new(Rbf::new() + Noise::new()).with_likelihood(Likelihood::Categorical);
    let mut posterior = gp.condition(&x, &(&x / 4.0).floor())?;
    posterior.remove(&[8, 9, 10, 11])?;
    assert_eq!(posterior.predict_probabilities(&x)?.ncols(), 3);
    assert_eq!(posterior.refit()?.predict_probabilities(&x)?.ncols(), 3);
    #[cfg(feature = "serde")]
    {
        let mut file = Vec::new();
        posterior.to_writer(&mut file)?;
        let loaded = Posterior::from_reader(&file[..])?;
        assert_eq!(
            loaded.predict_probabilities(&x)?,
            posterior.predict_probabilities(&x)?
        );
    }
    posterior.add(&[20.0], &[4.0])?;
    assert_eq!(posterior.predict_probabilities(&x)?.ncols(), 5);
    Ok(())
}
