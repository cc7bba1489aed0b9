//! Several outputs.

use gaussproc::kernel::*;
use gaussproc::ndarray::{Array1, Array2, Axis, arr2, concatenate};
use gaussproc::{GaussianProcess, Mean, Result, Solver};

use crate::common::*;

fn model(outputs: usize) -> GaussianProcess {
    GaussianProcess::new(Coregional::new(outputs) * Rbf::new() + Noise::new())
}

/// Three related outputs at different places, as rows of place and output.
fn readings_of(scales: [f64; 3], offsets: [f64; 3]) -> (Array2<f64>, Array1<f64>) {
    let x = Array2::from_shape_fn((45, 2), |(i, c)| [i as f64 / 5.0, (i % 3) as f64][c]);
    let y = series(45, |i| {
        let t = x[(i, 0)];
        let output = i % 3;
        let signal = [t.sin(), t.cos() - t.sin(), t.cos()][output];
        offsets[output] + scales[output] * (signal + 0.1 * noise(i))
    });
    (x, y)
}

#[test]
fn the_kernel_conforms_and_follows_its_formula() -> Result<()> {
    check(Coregional::new(3), 1)?;
    check(Coregional::independent(2), 2)?;
    let values = [
        ("variance[0]", 4.0),
        ("variance[1]", 9.0),
        ("weight[1,0]", -0.75),
    ];
    let gp = GaussianProcess::new(Coregional::new(2) * Rbf::new().length_scale(2.0))
        .with_values(values.map(|(name, value)| (format!("coregional.{name}"), value)));
    let between = 2.0 * 3.0 * -0.6 * (-0.125_f64).exp();
    let prior = gp.prior(&[[0.0, 0.0], [1.0, 1.0]])?;
    assert_all_close(
        prior.covariance(),
        &arr2(&[[4.0, between], [between, 9.0]]),
        1e-14,
    );
    Ok(())
}

#[test]
fn the_gradient_matches_finite_differences() -> Result<()> {
    let (x, y) = readings_of([1.0, 30.0, 0.01], [0.0, 5.0, 1.0]);
    let weights = [
        ("coregional.weight[1,0]", 0.4),
        ("coregional.weight[2,1]", -1.3),
    ];
    let gp = model(3).with_values(weights).with_mean(Mean::Linear);
    assert_gradient_is_right(&mut gp.objective(&x, &y)?);
    Ok(())
}

#[test]
fn uncorrelated_outputs_are_separate_models_with_their_own_mean_and_noise() -> Result<()> {
    let (x, y) = readings_of([1.0, 1e4, 1e-3], [0.0, 1e6, -2.0]);
    let place = || Rbf::new().length_scale(1.5);
    for (mean, of_each) in [
        (Mean::Average, Mean::Constant),
        (Mean::Constant, Mean::Constant),
        (Mean::Linear, Mean::Linear),
    ] {
        let joint = GaussianProcess::new(Coregional::new(3) * place() + Noise::new());
        let joint = joint.with_mean(mean).condition(&x, &y)?;
        for output in 0..3 {
            let rows = Vec::from_iter((output..45).step_by(3));
            let t = x.column(0).select(Axis(0), &rows);
            let y = y.select(Axis(0), &rows);
            let alone = GaussianProcess::new(place() + Noise::new()).with_mean(of_each.clone());
            let expected = alone.condition(&t, &y)?.predict_observed(&[12.0])?;
            let found = joint.predict_observed(&[[12.0, output as f64]])?;
            assert_close(found.mean[0] / expected.mean[0], 1.0, 1e-9);
            assert_close(found.variance[0] / expected.variance[0], 1.0, 1e-9);
        }
    }
    Ok(())
}

#[test]
fn the_units_of_each_output_change_no_fit() -> Result<()> {
    let new = [[9.5, 0.0], [4.3, 1.0]];
    let (x, y) = readings_of([1.0; 3], [0.0; 3]);
    let expected = model(3).fit(&x, &y)?.predict(&new)?.mean;
    let (x, y) = readings_of([1e-5, 1e6, 2.0], [1.0, 1e8, 0.0]);
    let found = model(3).fit(&x, &y)?.predict(&new)?.mean;
    assert_all_close(
        &[(found[0] - 1.0) / 1e-5, (found[1] - 1e8) / 1e6],
        &expected,
        1e-3,
    );
    Ok(())
}

#[test]
fn wrong_output_numbers_are_refused() -> Result<()> {
    let (x, y) = readings_of([1.0; 3], [0.0; 3]);
    assert_refused(model(2).fit(&x, &y), &["row 2", "column 1", "0 to 1"]);
    assert_refused(model(0).fit(&x, &y), &["coregional.outputs"]);
    assert_refused(
        model(3).condition(&x, &y)?.predict(&[[1.0, 0.5]]),
        &["0.5", "row 0"],
    );
    let two = GaussianProcess::new(Coregional::new(3) + Coregional::new(4));
    assert_refused(two.fit(&x, &y), &["same outputs"]);
    Ok(())
}

#[test]
#[ignore = "needs GAUSSPROC_DATA"]
fn nickel_and_zinc_help_to_predict_cadmium() -> Result<()> {
    let names = ["Xloc", "Yloc", "Cd", "Ni", "Zn"];
    let [train, test] = ["jura_train.csv", "jura_test.csv"].map(|file| read_columns(file, &names));
    let all = concatenate![Axis(0), train, test];
    let mut x = Vec::new();
    let mut y: Vec<f64> = Vec::new();
    for (output, sites) in [&train, &all, &all].into_iter().enumerate() {
        x.extend(
            sites
                .rows()
                .into_iter()
                .map(|site| [site[0], site[1], output as f64]),
        );
        y.extend(sites.column(2 + output));
    }
    let new = Vec::from_iter(test.rows().into_iter().map(|site| [site[0], site[1], 0.0]));
    for place in [Term::new(Matern12::new()), Term::new(Rbf::new())] {
        let posterior =
            GaussianProcess::new(Coregional::new(3) * place + Noise::new()).fit(&x, &y)?;
        let error = posterior
            .predict(&new)?
            .score(&test.column(2))?
            .mean_absolute_error;
        println!("{posterior}\nmean absolute error {error:.3}");
        assert!(error <= 0.49);
    }
    Ok(())
}

#[test]
fn the_units_of_an_output_do_not_choose_the_inducing_points() -> Result<()> {
    let [plain, scaled] = [[1.0; 3], [1e-6, 1.0, 1e6]].map(|scales| {
        let (x, y) = readings_of(scales, [0.0; 3]);
        model(3).with_solver(Solver::sparse(12)).condition(&x, &y)
    });
    assert_eq!(scaled?.inducing_points(), plain?.inducing_points());
    Ok(())
}

#[test]
fn noise_in_different_units_is_no_better_than_noise() -> Result<()> {
    let x = Array2::from_shape_fn((100, 2), |(i, c)| [i / 2, i % 2][c] as f64);
    let y = series(100, |i| noise(i / 2 + 17 * (i % 2)) * [1.0, 1e3][i % 2]);
    let gp = GaussianProcess::new(Coregional::independent(2) * Rbf::new() + Noise::new());
    assert!(gp.fit(&x, &y)?.report().unwrap().no_better_than_noise);
    let (x, y) = readings_of([1e-3, 1.0, 1e3], [0.0; 3]);
    assert!(!model(3).fit(&x, &y)?.report().unwrap().no_better_than_noise);
    Ok(())
}
