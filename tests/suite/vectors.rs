//! Several outputs that share a factorisation, and predictions at one point.

use gaussproc::kernel::*;
use gaussproc::ndarray::{Array2, Axis, s};
use gaussproc::{
    GaussianProcess, Likelihood, Mean, Observations, Posterior, Predictor, Result, Solver,
    Transform,
};

use crate::common::*;

/// Outputs in very different units, of which the last never varies.
fn outputs(x: &Array2<f64>) -> Array2<f64> {
    Array2::from_shape_fn((x.nrows(), 4), |(i, j)| {
        let wave = (x.row(i).sum() + j as f64).sin() + 0.1 * noise(4 * i + j);
        [wave, 3e6 + 1e5 * wave, 1e-8 * wave, 7.5][j]
    })
}

const SOLVERS: [Solver; 3] = [Solver::Dense, Solver::StateSpace, Solver::Toeplitz];

#[test]
fn each_output_is_its_own_process_at_the_shared_values() -> Result<()> {
    let x = grid(0.0, 5.0, 60).insert_axis(Axis(1));
    let y = outputs(&x);
    let new = scatter(0, 7, 1) * 1.3;
    for solver in SOLVERS.into_iter().chain([Solver::vecchia(10)]) {
        for mean in [Mean::Average, Mean::Linear] {
            let gp = GaussianProcess::new(Matern52::new() + Noise::new())
                .with_mean(mean)
                .with_solver(solver);
            let model = gp.fit_outputs(&x, &y)?;
            let found = model.predict_observed(&new)?;
            for j in 0..3 {
                let alone = gp
                    .clone()
                    .with_values(model.parameters())
                    .condition(&x, &y.column(j))?;
                let expected = alone.predict_observed(&new)?;
                let scale = model.scales()[j];
                assert_all_close(found.mean.column(j), &expected.mean, 1e-6 * scale);
                assert_all_close(
                    &(&found.variance.column(j) / scale.powi(2)),
                    &expected.variance,
                    1e-6,
                );
            }
            assert_all_close(found.mean.column(3), &[7.5; 7], 0.0);
            assert_all_close(found.variance.column(3), &[0.0; 7], 0.0);
        }
    }
    Ok(())
}

#[test]
fn the_shared_values_are_the_likeliest_for_all_the_outputs() -> Result<()> {
    let x = scatter(0, 40, 2);
    let y = outputs(&x).slice_move(s![.., ..3]);
    let gp = GaussianProcess::new(Rbf::new().ard() + Noise::new());
    let values = gp.fit_outputs_with(&x, &y, plain())?.parameters();

    // Each output at its best scale, where ln p is −½·(n·ln yᵀK⁻¹y + ln |K|) and a constant. A tenth of the
    // middle yᵀK⁻¹y is added to each.
    let mut profile = |logs: &[f64]| {
        let named = values
            .iter()
            .zip(logs)
            .map(|((name, _), log)| (name.clone(), log.exp()));
        let gp = gp.clone().with_values(named);
        let at = |y| gp.condition(&x, &y).unwrap().log_marginal_likelihood();
        let of_determinant = at(0.0 * &y.column(0));
        let quadratic = |j: usize| of_determinant - at(&y.column(j) / y.column(j).std(0.0));
        let mut quadratics = [0, 1, 2].map(quadratic);
        quadratics.sort_by(f64::total_cmp);
        let of_output = |q: f64| of_determinant - 20.0 * (q + 0.1 * quadratics[1]).ln();
        quadratics.map(of_output).iter().sum::<f64>()
    };
    let logs = Vec::from_iter(values.iter().map(|(_, value)| value.ln()));
    assert_all_close(&finite_differences(&mut profile, &logs), &[0.0; 4], 0.02);
    Ok(())
}

#[test]
fn a_curve_is_predicted_nearly_as_well_as_by_separate_fits() -> Result<()> {
    let curves = |x: &Array2<f64>| {
        Array2::from_shape_fn((x.nrows(), 12), |(i, step)| {
            let t = step as f64 / 11.0;
            (1.0 + x[(i, 0)]) * (-0.3 * x[(i, 1)] * t).exp() * ((1.0 + 0.6 * x[(i, 2)]) * t).sin()
        })
    };
    let x = scatter(0, 80, 3);
    let new = scatter(500, 300, 3);
    let y = curves(&x);
    let truth = curves(&new);
    let gp = GaussianProcess::new(Matern52::new().ard());
    let found = gp.fit_outputs(&x, &y)?.predict_observed(&new)?;
    let mut squares = 0.0;
    for (y, truth) in y.columns().into_iter().zip(truth.columns()) {
        squares += (gp.fit(&x, &y)?.predict_mean(&new)? - truth).pow2().sum();
    }
    let errors = &found.mean - &truth;
    assert!(errors.pow2().sum() < 1.5_f64.powi(2) * squares);
    let covered = (1.96 * found.deviation() - errors.abs()).mapv(|room| f64::from(room >= 0.0));
    assert!(covered.mean().unwrap() > 0.92);
    Ok(())
}

#[test]
fn an_exact_output_does_not_take_the_kernel_from_a_noisy_one() -> Result<()> {
    let x = scatter(0, 340, 2) / 5.0;
    let truth = (6.0 * &x.column(1)).sin() + x.column(0);
    let noisy = &truth + 0.05 * normals(340, &mut rng());
    let y = gaussproc::ndarray::stack![Axis(1), (3.0 * &x.column(0)).sin(), noisy];
    let gp = GaussianProcess::new(Matern52::new().ard() + Noise::new());
    let means = gp
        .fit_outputs(&x.slice(s![..40, ..]), y.slice(s![..40, ..]))?
        .predict_mean(&x)?;
    assert!(rmse(&means.column(1).to_owned(), &truth) < 0.1);
    Ok(())
}

#[test]
fn outputs_may_be_logged_constant_or_very_many() -> Result<()> {
    let x = grid(0.0, 5.0, 25);
    let y = Array2::from_shape_fn((25, 1100), |(i, j)| (x[i] + 0.01 * j as f64).sin().exp());
    let model = automatic()
        .with_transform(Transform::Log)
        .fit_outputs(&x, &y)?;
    let expected = series(1100, |j| (2.3 + 0.01 * j as f64).sin());
    assert_all_close(&model.predict_observed(&[2.3])?.mean, &expected.exp(), 1e-3);
    let mut means = [0.0; 1100];
    model.predictor()?.means(&[2.3], &mut means)?;
    assert_all_close(&means, &expected, 1e-3);

    let flat = automatic()
        .fit_outputs(&x, &Array2::from_elem((25, 2), 4.0))?
        .predict(&[9.0])?;
    assert_eq!([flat.mean[(0, 1)], flat.variance[(0, 1)]], [4.0, 0.0]);
    Ok(())
}

#[test]
fn bad_outputs_are_refused() {
    let x = scatter(0, 10, 1);
    let mut y = outputs(&x);
    assert_refused(
        automatic()
            .with_likelihood(Likelihood::StudentT)
            .fit_outputs(&x, &y),
        &["fit_sets"],
    );
    assert_refused(
        automatic()
            .with_transform(Transform::BoxCox)
            .fit_outputs(&x, &y),
        &["Log"],
    );
    assert_refused(automatic().fit_outputs(&x, y.t()), &["rows"]);
    assert_refused(
        automatic().fit_outputs(&x, y.slice(s![.., ..0])),
        &["no columns"],
    );
    y[(6, 2)] = f64::NAN;
    assert_refused(automatic().fit_outputs(&x, &y), &["column 2", "6"]);
}

#[cfg(feature = "serde")]
#[test]
fn loaded_outputs_predict_as_they_did() -> Result<()> {
    let x = scatter(0, 30, 2);
    let gp = automatic()
        .with_mean(Mean::basis([|x: &[f64]| x[0]]))
        .with_transform(Transform::Log);
    let model = gp.fit_outputs(&x, &(outputs(&x) + 2.0))?;
    let path = std::env::temp_dir().join(format!("gaussproc-outputs-{}.json", std::process::id()));
    model.save(&path)?;
    let loaded = gaussproc::VectorPosterior::load_with(&path, &gp)?;
    assert!(gaussproc::VectorPosterior::load(&path).is_err());
    automatic().fit_outputs(&x, &x)?.save(&path)?;
    assert_eq!(gaussproc::VectorPosterior::load(&path)?.targets(), x);
    std::fs::remove_file(path).unwrap();
    assert_eq!(
        loaded.predict_observed(&(&x + 0.1))?,
        model.predict_observed(&(&x + 0.1))?
    );
    Ok(())
}

/// The answers of `predictor` at each of some points are those of `posterior`.
#[track_caller]
pub fn assert_as_posterior(
    predictor: &mut Predictor,
    posterior: &Posterior,
    x: &Array2<f64>,
    tolerance: f64,
) -> Result<()> {
    let expected = posterior.predict(x)?;
    let slopes = posterior.predict_gradient(x)?.mean;
    let mut gradient = vec![f64::NAN; x.ncols()];
    for (i, point) in x.outer_iter().enumerate() {
        let point = point.to_vec();
        assert_close(
            predictor.mean_and_gradient(&point, &mut gradient)?,
            expected.mean[i],
            tolerance,
        );
        assert_all_close(&gradient, slopes.row(i), tolerance);
        assert_close(predictor.variance(&point)?, expected.variance[i], tolerance);
    }
    Ok(())
}

#[test]
fn a_predictor_answers_as_its_posterior_does() -> Result<()> {
    let x = scatter(0, 45, 2);
    let y = readings(&x);
    let new = scatter(40, 9, 2);
    let kernels = [
        Term::new(Matern52::new().ard()),
        Term::new(Matern12::new().on_columns([1]) + Constant::new()),
        Term::new(
            RationalQuadratic::new() * Periodic::new().on_columns([0]) * Rbf::new() + Linear::new(),
        ),
        Term::new(Matern::new().rotated() + Rbf::new().on_sphere()),
    ];
    let means = [
        Mean::Average,
        Mean::Linear,
        Mean::function(|x| x[0].cos()),
        Mean::basis([|x: &[f64]| x[0] * x[1]]),
    ];
    for (kernel, mean) in kernels
        .iter()
        .flat_map(|kernel| means.iter().map(move |mean| (kernel, mean)))
    {
        for solver in [Solver::Dense, Solver::sparse(10), Solver::vecchia(6)] {
            let gp = GaussianProcess::new(kernel.clone() + Noise::new()).with_mean(mean.clone());
            let posterior = gp.with_solver(solver).condition(&x, &y)?;
            assert_as_posterior(&mut posterior.predictor()?, &posterior, &new, 1e-7)?;
        }
    }
    let with_slopes = automatic().condition(&x, &Observations::new(&y).with_gradients(&x.cos()))?;
    assert_as_posterior(&mut with_slopes.predictor()?, &with_slopes, &new, 1e-7)
}

#[test]
fn a_predictor_of_several_outputs_gives_their_jacobian() -> Result<()> {
    let x = scatter(0, 50, 2);
    let point = [1.3, 2.9];
    for solver in [Solver::Dense, Solver::sparse(20), Solver::vecchia(8)] {
        let model = automatic()
            .with_mean(Mean::Linear)
            .with_solver(solver)
            .fit_outputs(&x, &outputs(&x))?;
        let mut predictor = model.predictor()?;
        let [mut means, mut variances] = [[f64::NAN; 4]; 2];
        let mut jacobian = [f64::NAN; 8];
        predictor.means_and_gradients(&point, &mut means, &mut jacobian)?;
        predictor.variances(&point, &mut variances)?;
        let expected = model.predict(&[point])?;
        for (j, scale) in model.scales().into_iter().enumerate() {
            let mut mean = |at: &[f64]| model.predict_mean(&[[at[0], at[1]]]).unwrap()[(0, j)];
            assert_close(means[j], expected.mean[(0, j)], 1e-7 * scale);
            assert_close(
                variances[j],
                expected.variance[(0, j)],
                1e-7 * scale * scale,
            );
            assert_all_close(
                &jacobian[2 * j..][..2],
                &finite_differences(&mut mean, &point),
                1e-5 * scale + 1e-11,
            );
        }
        assert_refused(predictor.mean(&point), &["means"]);
        assert_refused(predictor.means(&[1.0], &mut means), &["point"]);
        assert_refused(
            predictor.means(&[1.0, f64::NAN], &mut means),
            &["point", "finite"],
        );
        assert_refused(
            predictor.means_and_gradients(&point, &mut means, &mut [0.0; 2]),
            &["gradient"],
        );
    }
    Ok(())
}
