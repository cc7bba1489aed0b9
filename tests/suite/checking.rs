//! Cross-validation and variograms.

use gaussproc::kernel::{Linear, Matern12, Noise};
use gaussproc::ndarray::{Array1, Axis};
use gaussproc::{GaussianProcess, Likelihood, Mean, Observations, Result};

use crate::common::*;

#[test]
fn cross_validation_pools_fits_without_each_fold() -> Result<()> {
    let x = scatter(0, 50, 2);
    let y = readings(&x);
    let noise = series(50, |i| 0.01 * (i % 3) as f64);
    let folds = Vec::from_iter((0..50).map(|row| [7, 7, 900, 2, 7][row % 5]));
    let some = |rows: &[usize]| {
        Observations::new(&y.select(Axis(0), rows)).with_noise(&noise.select(Axis(0), rows))
    };
    let mut squares = 0.0;
    let mut densities = 0.0;
    for row in 0..50 {
        let known = Vec::from_iter((0..50).filter(|&other| folds[other] != folds[row]));
        let posterior = automatic().fit(&x.select(Axis(0), &known), &some(&known))?;
        let own = posterior.score(&x.select(Axis(0), &[row]), &some(&[row]))?;
        squares += own.rmse.powi(2);
        densities += own.log_predictive_density;
    }
    let found =
        automatic().cross_validate(&x, &Observations::new(&y).with_noise(&noise), &folds)?;
    assert_close(found.rmse, (squares / 50.0).sqrt(), 1e-9);
    assert_close(found.log_predictive_density, densities / 50.0, 1e-9);
    Ok(())
}

#[test]
fn a_fold_may_hold_all_of_a_class() -> Result<()> {
    let x = grid(0.0, 1.0, 12);
    let labels = series(12, |i| (i / 5) as f64);
    let folds = Vec::from_iter((0..12).map(|row| row / 4));
    let gp = automatic().with_likelihood(Likelihood::Categorical);
    assert!(
        gp.cross_validate(&x, &labels, &folds)?
            .log_predictive_density
            > -10.0
    );
    assert_refused(gp.cross_validate(&x, &labels, &[0; 12]), &["folds", "two"]);
    assert_refused(
        gp.cross_validate(&x, &labels, &[0, 1]),
        &["folds", "each row"],
    );
    Ok(())
}

#[test]
fn a_variogram_has_the_textbook_values() -> Result<()> {
    let kernel = Matern12::new().variance(2.0).length_scale(3.0) + Noise::new().variance(0.5);
    let posterior =
        GaussianProcess::new(kernel).condition(&[0.0, 1.0, 2.0, 3.0], &[1.0, 3.0, 2.0, 6.0])?;
    let found = posterior.variogram_within(2.5, 5)?;
    assert_eq!(found.pairs, [3, 2]);
    assert_all_close(&found.distance, &[1.0, 2.0], 1e-12);
    assert_all_close(&found.data, &[21.0 / 6.0, 10.0 / 4.0], 1e-12);
    assert_all_close(
        &found.model,
        &(2.5 - 2.0 * (-&found.distance / 3.0).exp()),
        1e-12,
    );
    assert_refused(posterior.variogram(0), &["bins"]);
    assert_refused(posterior.variogram_within(-1.0, 5), &["reach"]);
    let line =
        GaussianProcess::new(Linear::new() + Noise::new()).condition(&[0.0, 1.0], &[0.0, 1.0])?;
    assert_refused(line.variogram(5), &["distance"]);
    Ok(())
}

#[test]
fn the_models_variogram_is_the_average_of_many_fields_around_their_fitted_trends() -> Result<()> {
    let x = scatter(0, 60, 2);
    let signal = Matern12::new().variance(1.0).length_scale(4.0);
    let gp = GaussianProcess::new(signal + Noise::new().variance(0.09)).with_mean(Mean::Linear);
    let rng = &mut rng();
    let mut ratios = Array1::zeros(4);
    for f in gp.sample(&x, 600, rng)?.outer_iter() {
        let y = &f + 0.3 * normals(60, rng) + 5.0 * &x.column(0);
        let variogram = gp.condition(&x, &y)?.variogram_within(6.0, 4)?;
        ratios += &(variogram.data / variogram.model / 600.0);
    }
    assert_all_close(&ratios, &[1.0; 4], 0.08);
    Ok(())
}
