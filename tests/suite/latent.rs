//! The latent variable model.

use std::f64::consts::TAU;

use gaussproc::kernel::{Function, Noise, Rbf};
use gaussproc::ndarray::{Array2, ArrayView2, Axis, s};
use gaussproc::optim::Lbfgs;
use gaussproc::{Gplvm, Result};

use crate::common::*;

fn model(dimensions: usize) -> Gplvm {
    Gplvm::new(Rbf::new() + Noise::new(), dimensions)
}

/// Noisy points along an arc, in order.
fn arc(rows: usize) -> Array2<f64> {
    Array2::from_shape_fn((rows, 4), |(i, c)| {
        let t = i as f64 / rows as f64;
        [(TAU * t / 2.0).cos(), (TAU * t / 2.0).sin(), t, t * t][c] + 0.002 * noise(4 * i + c)
    })
}

#[test]
fn each_column_is_the_gaussian_process_of_the_latent_positions() -> Result<()> {
    let y = arc(30);
    let embedding = model(1).with_shared_units().fit(&y)?;
    let gp = automatic().with_values(embedding.parameters());
    let new = [-0.7, 0.2, 9.0];
    let plain = embedding.predict(&new)?;
    let observed = embedding.predict_observed(&new)?;
    let mut total = 0.0;
    for (c, column) in y.columns().into_iter().enumerate() {
        let posterior = gp.condition(&embedding.latent(), &column)?;
        total += posterior.log_marginal_likelihood();
        assert_all_close(plain.mean.column(c), &posterior.predict(&new)?.mean, 1e-7);
        assert_all_close(
            plain.variance.column(c),
            &posterior.predict(&new)?.variance,
            1e-7,
        );
        assert_all_close(
            observed.variance.column(c),
            &posterior.predict_observed(&new)?.variance,
            1e-7,
        );
    }
    assert_close(embedding.log_marginal_likelihood(), total, 1e-5);
    Ok(())
}

#[test]
fn an_arc_is_unrolled_in_order_and_new_rows_land_between_their_neighbours() -> Result<()> {
    let y = arc(61);
    let embedding = model(1).fit(&y.slice(s![..;2, ..]))?;
    let known = embedding.latent();
    let placed = embedding.place(&y.slice(s![1..;2, ..]))?;
    let direction = known[(30, 0)] - known[(0, 0)];
    for i in 0..30 {
        assert!(
            direction * (placed[(i, 0)] - known[(i, 0)]) > 0.0,
            "{embedding} {known} {placed}"
        );
        assert!(direction * (known[(i + 1, 0)] - placed[(i, 0)]) > 0.0);
    }
    assert_all_close(
        &embedding.predict(&placed)?.mean,
        y.slice(s![1..;2, ..]),
        0.01,
    );
    Ok(())
}

#[test]
fn units_and_constant_columns_change_no_position() -> Result<()> {
    let y = arc(20);
    let steps = Lbfgs::new().max_iterations(15);
    let mut other = Array2::from_elem((20, 5), 0.1);
    other
        .slice_mut(s![.., ..4])
        .assign(&(&y * &gaussproc::ndarray::arr1(&[1e8, 1.0, 1e-6, 3.0]) + 1e-3));
    let a = model(2).fit_with(&y, &steps)?;
    let b = model(2).fit_with(&other, &steps)?;
    assert_all_close(a.latent(), b.latent(), 1e-5);
    assert_eq!(b.predict(&[[0.0, 0.0]])?.mean[(0, 4)], 0.1);
    Ok(())
}

#[test]
fn wide_tables_repeated_rows_and_no_noise_give_finite_positions() -> Result<()> {
    let wide = Array2::from_shape_fn((6, 40), |(i, c)| noise(40 * i + c));
    let repeated = arc(8).select(Axis(0), &[0, 1, 1, 2, 3, 4, 5, 5, 6, 7]);
    for (model, y) in [
        (model(2), &wide),
        (model(4), &repeated),
        (Gplvm::new(Rbf::new(), 1), &arc(8)),
    ] {
        let embedding = model.fit(y)?;
        assert!(
            embedding
                .latent()
                .iter()
                .chain(&embedding.place(y)?)
                .all(|x| x.is_finite())
        );
    }
    Ok(())
}

#[test]
fn bad_input_is_refused_with_its_cause() -> Result<()> {
    let mut y = arc(10);
    assert_refused(model(0).fit(&y), &["latent_dimensions"]);
    assert_refused(model(5).fit(&y), &["latent_dimensions", "4 columns"]);
    assert_refused(model(1).fit(&y.slice(s![..1, ..])), &["does not vary"]);
    assert_refused(model(1).fit(&y.slice(s![..0, ..])), &["does not vary"]);
    assert_refused(
        model(1).with_memory_limit(100).fit(&y),
        &["memory limit", "place"],
    );
    let blind = Function::new("blind", |a, b, _| a[0] * b[0]) + Noise::new();
    assert_refused(
        Gplvm::new(blind, 1).fit(&y),
        &["blind", "gradients by input"],
    );
    let embedding = model(1).fit(&y)?;
    assert_refused(embedding.predict(&[[0.0, 0.0]]), &["latent", "2 columns"]);
    assert_refused(embedding.place(&[[0.0, 0.0]]), &["`y`", "2 columns"]);
    y[(3, 1)] = f64::NAN;
    assert_refused(model(1).fit(&y), &["`y`", "row 3"]);
    Ok(())
}

/// The points whose nearest neighbour has another label.
fn strays(points: ArrayView2<f64>, labels: &[f64]) -> usize {
    let is_stray = |&i: &usize| {
        let distances = (&points - &points.row(i)).pow2().sum_axis(Axis(1));
        let others = (0..labels.len()).filter(|&j| j != i);
        labels[others
            .min_by(|&a, &b| distances[a].total_cmp(&distances[b]))
            .unwrap()]
            != labels[i]
    };
    (0..labels.len()).filter(is_stray).count()
}

#[test]
#[ignore = "needs GAUSSPROC_DATA"]
fn the_phases_of_oil_flow_separate() -> Result<()> {
    let table = read_table("oil_flow.csv");
    let embedding = model(2).fit(&table.slice(s![.., ..12]))?;
    let strays = strays(embedding.latent(), &table.column(12).to_vec());
    println!("{embedding}\n{strays} strays");
    assert!(strays <= 8);
    Ok(())
}
