//! The types that data may come in, and the traits that ours have.

use gaussproc::ndarray::{Array2, Axis};
use gaussproc::*;

use crate::common::*;

fn mean_of(x: &(impl Inputs + ?Sized), y: &(impl Targets + ?Sized)) -> Result<f64> {
    Ok(given(4.0, 3.0, 0.1)
        .condition(x, y)?
        .predict_mean(&[[1.5, 6.0]])?[0])
}

#[test]
fn every_type_and_layout_of_the_same_numbers_gives_the_same_model() -> Result<()> {
    let expected = mean_of(&[[0.0, 5.0], [1.0, 7.0], [3.0, 4.0]], &[2.0, 9.0, 1.0])?;
    let table = Array2::from(vec![[0_f32, 5.0], [1.0, 7.0], [3.0, 4.0]]);
    let counts = vec![2_u8, 9, 1];
    let found = [
        mean_of(&table, &counts)?,
        mean_of(&[[0_i64, 5], [1, 7], [3, 4]], &[2_f32, 9.0, 1.0])?,
        mean_of(
            &vec![vec![0_usize, 5], vec![1, 7], vec![3, 4]],
            &[[2], [9], [1]],
        )?,
        mean_of(
            &(&[0_i64, 1, 3], table.column(1)),
            &Observations::new(&counts),
        )?,
        mean_of(
            &Columns(&[[0, 1, 3], [5, 7, 4]]),
            &ndarray::arr1(&counts).insert_axis(Axis(1)),
        )?,
    ];
    assert_eq!(found, [expected; 5]);
    Ok(())
}

#[test]
fn a_forecaster_takes_timestamps_and_counts() -> Result<()> {
    let seconds = Vec::from_iter((0..60).map(|day| 1_700_000_000 + 86_400_i64 * day));
    let sold = Vec::from_iter((0..60_u32).map(|day| 40 + 9 * (day % 7) + day * day % 5));
    let found = Forecaster::new()
        .fit(&seconds, &sold)?
        .predict_quantiles(&[1_705_270_400_i64], &[0.5])?;
    let t = series(60, |i| seconds[i] as f64);
    let y = series(60, |i| sold[i].into());
    let expected = Forecaster::new()
        .fit(&t, &y)?
        .predict_quantiles(&[1_705_270_400.0], &[0.5])?;
    assert_eq!(found, expected);
    Ok(())
}

#[test]
fn lost_digits_and_wrong_shapes_are_refused() {
    let fine = 1_700_000_000_000_000_001_i64;
    let gp = automatic();
    let words = ["1700000000000000001", "row 1", "digits"];
    assert_refused(gp.fit(&[[0, 0], [0, fine]], &[0.0, 1.0]), &words);
    assert_refused(gp.fit(&[0.0, 1.0], &[0, fine]), &["`y`", "row 1", "digits"]);
    assert_refused(gp.fit(&[0.0, 1.0], &[0, u64::MAX]), &["digits"]);
    let noisy = Observations::new(&[0, 1]).with_noise(&[0, fine]);
    assert_refused(gp.fit(&[0.0, 1.0], &noisy), &["`noise`", "digits"]);
    let table = Table::new().numbers("a", [0, 1]);
    assert_refused(Regressor::new().fit(&table, &[0, fine]), &words);
    assert_refused(
        gp.fit(&[0, 1], &[[0, 1], [2, 3]]),
        &["2 columns", "fit_outputs"],
    );
    assert_refused(
        gp.fit(&([0, 1], [0, 1, 2]), &[0, 1]),
        &["column 1", "same length"],
    );
    assert_refused(gp.fit(&Columns::<Vec<f64>>(&[]), &[0, 1]), &["no columns"]);
}

#[test]
fn options_and_models_move_between_threads() -> Result<()> {
    fn shared<T: Send + Sync + Clone + std::fmt::Debug>(_: Option<T>) {}
    shared::<(
        GaussianProcess,
        Posterior,
        VectorPosterior,
        Predictor,
        FunctionDraw,
        Job,
        Error,
    )>(None);
    shared::<(
        Forecaster,
        Forecast,
        Experiment,
        Table,
        Regression,
        Classification,
        Embedding,
    )>(None);

    let mut steps = 0;
    let options = FitOptions::new().observer(|_| {
        steps += 1;
        std::ops::ControlFlow::Continue(())
    });
    let (x, y) = sine();
    let fit = || automatic().fit_with(&x, &y, options);
    let posterior = std::thread::scope(|scope| scope.spawn(fit).join().unwrap())?;
    assert_eq!(steps, posterior.report().unwrap().history.len());
    Ok(())
}
