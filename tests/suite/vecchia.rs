//! Vecchia's approximation, against the dense solver.

use gaussproc::kernel::{Linear, Matern12, Matern32, Matern52, Noise, Periodic, Rbf};
use gaussproc::ndarray::{Array2, ArrayView1, Axis, array, s};
use gaussproc::rand::RngExt;
use gaussproc::{FitOptions, GaussianProcess, Mean, Observations, Result, Solver, Starts};

use crate::common::*;

fn vecchia(gp: &GaussianProcess, neighbours: usize) -> GaussianProcess {
    gp.clone().with_solver(Solver::vecchia(neighbours))
}

/// Sums, products, chosen columns, noise that varies, and a trend.
fn elaborate() -> GaussianProcess {
    let signal = Matern32::new().length_scales([1.0, 2.0])
        + Periodic::new().period(2.0).on_columns([0]) * Rbf::new()
        + Linear::new().on_columns([1]);
    let noise = Noise::new().variance(0.1) + Noise::new().variance(0.02) * Linear::new();
    GaussianProcess::new(signal + noise).with_mean(Mean::Linear)
}

fn with_known_noise(x: &Array2<f64>) -> Observations {
    Observations::new(&readings(x)).with_noise(&series(x.nrows(), |i| 0.01 * (i % 5) as f64))
}

fn rough(length_scales: [f64; 2]) -> GaussianProcess {
    let signal = Matern12::new().variance(1.0).length_scales(length_scales);
    GaussianProcess::new(signal + Noise::new().variance(0.02))
}

/// Points at random, so that no distances tie, around a first one that is alone at their centre.
fn around_a_centre(rows: usize, columns: usize) -> Array2<f64> {
    let mut rng = rng();
    let mut x = Array2::from_shape_fn((rows, columns), |_| {
        rng.random_range(0.5..2.5) * if rng.random() { 1.0 } else { -1.0 }
    });
    x.row_mut(0).fill(0.0);
    x
}

/// The `count` of `rows` that are nearest to `point`, each with its squared distance.
fn nearest(
    places: &Array2<f64>,
    rows: &[usize],
    point: ArrayView1<f64>,
    count: usize,
) -> Vec<(usize, f64)> {
    let square = |&row: &usize| (row, (&places.row(row) - &point).pow2().sum());
    let mut rows = Vec::from_iter(rows.iter().map(square));
    rows.sort_by(|a, b| a.1.total_cmp(&b.1));
    rows.truncate(count);
    rows
}

/// From row 0, each row is the furthest from all those before it.
fn max_min_order(places: &Array2<f64>) -> Vec<usize> {
    let mut order = vec![0];
    while order.len() < places.nrows() {
        let gap = |&row: &usize| nearest(places, &order, places.row(row), 1)[0].1;
        order.extend((0..places.nrows()).max_by(|a, b| gap(a).total_cmp(&gap(b))));
    }
    order
}

#[test]
fn the_answers_are_those_of_dense_models_on_each_points_neighbours() -> Result<()> {
    const ROWS: usize = 40;
    let signal = Matern32::new()
        + Periodic::new().period(2.0) * Rbf::new()
        + Linear::new().centre(0.0) * Matern32::new();
    let noise_term =
        Noise::new().variance(0.1) + Noise::new().variance(0.02) * Linear::new().centre(0.0);
    let composite = GaussianProcess::new(signal + noise_term);
    for (gp, lengths) in [
        (rough([1.0, 2.0]), array![1.0, 2.0]),
        (composite, array![1.0]),
    ] {
        let x = around_a_centre(ROWS, lengths.len());
        let new = scatter(0, 5, lengths.len()) - 2.5;
        let y = readings(&x);
        let known = series(ROWS, |i| 0.01 * (i % 5) as f64);
        let on_rows = |gp: &GaussianProcess, rows: &[usize]| {
            let y = Observations::new(&y.select(Axis(0), rows));
            gp.condition(
                &x.select(Axis(0), rows),
                &y.with_noise(&known.select(Axis(0), rows)),
            )
        };
        let places = &x / &lengths;
        let order = max_min_order(&places);
        let gp = gp.with_mean(Mean::Zero).with_solver(Solver::Dense);
        let dense = gp.clone().with_values(on_rows(&gp, &order)?.parameters());
        let evidence = |rows: &[usize]| on_rows(&dense, rows).map(|p| p.log_marginal_likelihood());
        let near = |rows: &[usize], point: ArrayView1<f64>, count| {
            Vec::from_iter(
                nearest(&places, rows, point, count)
                    .iter()
                    .map(|near| near.0),
            )
        };
        for m in [1, 4, 9, ROWS - 2, ROWS - 1, usize::MAX] {
            let k = m.saturating_add(1);
            let solver = Solver::Vecchia {
                neighbours: m,
                prediction_neighbours: k,
            };
            let found = on_rows(&dense.clone().with_solver(solver), &order)?;
            assert_eq!(
                found.solver(),
                if m < ROWS - 1 { solver } else { Solver::Dense }
            );

            // ln p(y | its neighbours) = ln p(y, its neighbours) − ln p(its neighbours).
            let mut expected = evidence(&[0])?;
            for (place, &row) in order.iter().enumerate().skip(1) {
                let neighbours = near(&order[..place], places.row(row), m);
                expected += evidence(&[&neighbours[..], &[row]].concat())? - evidence(&neighbours)?;
            }
            assert_close(found.log_marginal_likelihood(), expected, 1e-9);

            for point in new.rows() {
                let local = on_rows(&dense, &near(&order, (&point / &lengths).view(), k))?;
                let point = point.insert_axis(Axis(0));
                let observed = [
                    found.predict_observed(&point)?,
                    local.predict_observed(&point)?,
                ];
                assert_same_prediction(&observed[0], &observed[1], 1e-9);
            }
        }
    }
    Ok(())
}

/// The clusters are independent, so nothing is lost by leaving out the other clusters' points.
#[test]
fn neighbours_that_cover_each_cluster_give_the_dense_answers() -> Result<()> {
    let apart = |mut x: Array2<f64>| {
        x.column_mut(0)
            .scaled_add(1e3, &series(63, |i| (i % 9) as f64));
        x
    };
    let x = apart(scatter(0, 63, 2));
    let new = apart(scatter(100, 63, 2));
    let y = with_known_noise(&x);
    let gp = rough([1.0, 2.0]).with_mean(Mean::Linear);
    let dense = gp.condition(&x, &y)?;
    for neighbours in [6, 7, 8, 9, 30] {
        let found = vecchia(&gp, neighbours).condition(&x, &y)?;
        assert_same_posterior(&found, &dense, &new, 1e-9);
        assert_same_prediction(&found.leave_one_out()?, &dense.leave_one_out()?, 1e-9);
    }
    Ok(())
}

#[test]
fn predictions_from_every_point_are_exact_whatever_the_likelihood_uses() -> Result<()> {
    let x = scatter(0, 90, 2);
    let new = scatter(100, 70, 2);
    let y = with_known_noise(&x);
    let gp = elaborate().with_mean(Mean::Average);
    let solver = Solver::Vecchia {
        neighbours: 2,
        prediction_neighbours: usize::MAX,
    };
    let dense = gp.condition(&x, &y)?;
    let found = gp.with_solver(solver).condition(&x, &y)?;
    assert_same_prediction(&found.predict(&new)?, &dense.predict(&new)?, 1e-9);
    let joints = [found.predict_joint(&new)?, dense.predict_joint(&new)?];
    assert_all_close(joints[0].covariance(), joints[1].covariance(), 1e-9);
    let draws = [&found, &dense].map(|p| p.sample(&new, 2, &mut rng()).unwrap());
    assert_all_close(&draws[0], &draws[1], 1e-8);
    Ok(())
}

#[test]
fn the_gradient_matches_finite_differences() -> Result<()> {
    let x = scatter(0, 70, 2);
    for neighbours in [1, 2, 7, 12] {
        let gp = vecchia(&elaborate(), neighbours);
        assert_gradient_is_right(&mut gp.objective(&x, &with_known_noise(&x))?);
    }
    Ok(())
}

#[test]
fn the_joint_prediction_has_the_marginal_ones_and_can_be_drawn_from() -> Result<()> {
    let x = scatter(0, 400, 2);
    let new = scatter(500, 150, 2) / 3.0;
    let posterior = vecchia(&elaborate(), 3).condition(&x, &readings(&x))?;
    let joint = posterior.predict_joint(&new)?;
    let marginal = posterior.predict(&new)?;
    assert_all_close(joint.mean(), &marginal.mean, 1e-10);
    assert_all_close(joint.covariance().diag(), &marginal.variance, 1e-10);
    assert_eq!(posterior.sample(&new, 3, &mut rng())?.dim(), (3, 150));
    assert!(posterior.predict(&new.slice(s![..0, ..]))?.mean.is_empty());
    Ok(())
}

#[test]
fn neighbours_follow_the_length_scales() -> Result<()> {
    let x = scatter(0, 600, 2);
    let gp = rough([0.2, 20.0]);
    let y = gp.sample(&x, 1, &mut rng())?.row(0).to_owned() + 0.2 * series(600, noise);
    let dense = gp.condition(&x, &y)?;
    let found = vecchia(&gp, 30).condition(&x, &y)?;
    assert_close(
        found.log_marginal_likelihood(),
        dense.log_marginal_likelihood(),
        1.0,
    );
    Ok(())
}

#[test]
fn a_grid_with_replicates_gives_the_same_in_any_order_units_and_threads() -> Result<()> {
    let x = Array2::from_shape_fn((1200, 2), |(i, c)| [i % 30, i / 30 % 30][c] as f64);
    let y = readings(&x);
    let new = x.slice(s![..50, ..]).mapv(|x| x + 0.5);
    let expected = vecchia(&rough([3.0, 3.0]), 6).condition(&x, &y)?;

    let rows = Vec::from_iter((0..1200).map(|i| i * 7 % 1200));
    let convert = |x: &Array2<f64>| x * &array![0.1, 7e5] + 13.7;
    let x = convert(&x.select(Axis(0), &rows));
    let y = y.select(Axis(0), &rows);
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(3)
        .build()
        .unwrap();
    let found = pool.install(|| vecchia(&rough([0.3, 21e5]), 6).condition(&x, &y))?;
    assert_close(
        found.log_marginal_likelihood(),
        expected.log_marginal_likelihood(),
        1e-7,
    );
    assert_same_prediction(
        &found.predict(&convert(&new))?,
        &expected.predict(&new)?,
        1e-9,
    );
    Ok(())
}

#[test]
fn readings_at_a_single_place_give_their_noise() -> Result<()> {
    let x = Array2::<f64>::ones((20_000, 2));
    let y = series(20_000, noise);
    let gp = vecchia(&given(1e-12, 1.0, 0.5), 5).with_mean(Mean::Zero);
    let expected = -y.dot(&y) - 10_000.0 * std::f64::consts::PI.ln();
    assert_close(
        gp.condition(&x, &y)?.log_marginal_likelihood(),
        expected,
        1e-4,
    );
    Ok(())
}

#[test]
fn a_smooth_function_without_noise_is_interpolated() -> Result<()> {
    let x = scatter(0, 500, 2);
    let new = scatter(600, 50, 2);
    let truth = |x: &Array2<f64>| x.sin().sum_axis(Axis(1));
    let gp = vecchia(&GaussianProcess::new(Rbf::new().length_scale(2.0)), 20);
    let found = gp.condition(&x, &truth(&x))?.predict(&new)?;
    assert_all_close(&found.mean, &truth(&new), 1e-3);
    Ok(())
}

#[test]
fn a_fit_is_near_the_dense_one_and_its_values_give_its_likelihood() -> Result<()> {
    let x = scatter(0, 200, 2);
    let y = readings(&x);
    let gp = GaussianProcess::new(Matern52::new().ard() + Noise::new());
    let best = gp.fit(&x, &y)?.log_marginal_likelihood();
    for starts in [Starts::Screened, Starts::Initial] {
        let fit = vecchia(&gp, 40).fit_with(&x, &y, FitOptions::new().starts(starts))?;
        let fitted = gp.clone().with_values(fit.parameters());
        assert_close(
            fitted.condition(&x, &y)?.log_marginal_likelihood(),
            best,
            0.5,
        );
        let again = vecchia(&fitted, 40).condition(&x, &y)?;
        assert_close(
            again.log_marginal_likelihood(),
            fit.log_marginal_likelihood(),
            1e-9,
        );
    }
    Ok(())
}

#[test]
fn no_neighbours_and_too_many_are_refused() {
    let x = grid(0.0, 1.0, 100_000);
    let attempt = |neighbours| vecchia(&given(1.0, 1.0, 0.1), neighbours).condition(&x, &x);
    assert_refused(attempt(0), &["no neighbours", "Solver::vecchia(30)"]);
    assert_refused(attempt(50_000), &["50000 neighbours", "fewer"]);
    assert_refused(attempt(usize::MAX), &["neighbours", "fewer"]);
}

/// The competition of Heaton et al. (2019).
#[test]
#[ignore = "reads GAUSSPROC_DATA"]
fn cloud_gaps_in_satellite_temperatures_are_filled() -> Result<()> {
    let [train, test] = ["train", "test"].map(|s| read_table(&format!("heaton_modis_{s}.csv")));
    let gp = GaussianProcess::new(Matern12::new() + Noise::new()).with_mean(Mean::Linear);
    let posterior = vecchia(&gp, 30).fit(&train.slice(s![.., ..2]), &train.column(2))?;
    let prediction = posterior.predict_observed(&test.slice(s![.., ..2]))?;
    let scores = prediction.score(&test.column(2))?;
    assert!(scores.rmse <= 1.66, "{scores}");
    assert!((0.92..=0.97).contains(&scores.coverage), "{scores}");
    Ok(())
}
