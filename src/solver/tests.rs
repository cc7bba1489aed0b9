//! Claims that hold for every engine.

use std::sync::Arc;

use approx::assert_abs_diff_eq;
use ndarray::{Array2, ShapeBuilder};

use super::Plan;
use super::contract::{Engine, Rows};
use super::dense::{Dense, with_gradients};
use super::derivatives::Derivatives;
use super::sparse::Sparse;
use super::state_space::StateSpace;
use super::testing::Example;
use super::vecchia::Approximation;
use crate::data::points::Points;
use crate::error::Result;
use crate::kernel::{Covariance, Jitter, Matern32, Noise};
use crate::numeric::difference::Difference;
use crate::numeric::memory::MemoryLimit;

const LIMIT: MemoryLimit = MemoryLimit::DEFAULT;
const DRAWS: f64 = 3.0;

/// Unordered points, of which the first so many `sites` differ, and a kernel with jitter.
fn problem(rows: usize, sites: usize) -> Result<(Arc<Points>, Covariance)> {
    let place = |i: usize| 40.0 * ((i % sites) as f64 * 2_f64.sqrt()).fract();
    let x = Vec::from_iter((0..rows).map(place));
    let model = Example::new(Matern32::new() + Noise::new(), &x)?;
    let mut covariance = model.covariance(vec![1.3, 2.0, 0.05]);
    covariance.jitter = Jitter {
        relative: 0.01,
        floor: 0.0,
    };
    Ok((model.x.clone(), covariance))
}

/// The gradient by the noise of `count` rows is that of the evidence, for this many `readings`.
fn assert_gradient_by_noise(
    engine: &mut dyn Engine,
    covariance: &Covariance,
    count: usize,
    readings: usize,
) -> Result<()> {
    let targets = Array2::from_shape_fn((readings, 2).f(), |(i, c)| ((i * i + c) as f64).sin());
    let noise = Vec::from_iter((0..count).map(|i| 0.2 + 0.1 * (i % 7) as f64));
    let mut evaluate = |noise: &[f64], wanted: Option<Derivatives>| -> Result<f64> {
        let rows = Rows {
            targets: targets.view(),
            noise: Some(noise),
        };
        let evidence = engine.evidence(covariance, rows, wanted)?;
        let determinant = evidence.log_determinant + evidence.trace;
        Ok(-0.5 * (evidence.gram.diag().sum() + DRAWS * determinant))
    };
    let mut by_parameter = vec![0.0; covariance.values.len()];
    let mut by_noise = vec![0.0; count];
    let wanted = Derivatives::new(&mut by_parameter).with_draws(DRAWS);
    evaluate(&noise, Some(wanted.with_noise(Some(&mut by_noise))))?;
    for row in (0..count).step_by(count.div_ceil(20)) {
        let expected = Difference::central(noise[row], 30.0).quotient(|variance| {
            let mut moved = noise.clone();
            moved[row] = variance;
            evaluate(&moved, None).unwrap()
        });
        assert_abs_diff_eq!(by_noise[row], expected, epsilon = 1e-3);
    }
    Ok(())
}

#[test]
fn the_gradient_by_each_rows_noise_matches_differences() -> Result<()> {
    for (rows, sites) in [(600, 600), (700, 550)] {
        let (x, covariance) = problem(rows, sites)?;
        let inducing = Arc::new(x.select(&Vec::from_iter(0..25)));
        let plan = Approximation::plain(9, 20, &covariance, &x)?;
        let engines: [Box<dyn Engine>; _] = [
            Box::new(Dense::new(x.clone(), LIMIT)?),
            Box::new(Sparse::new(x.clone(), inducing, LIMIT)?),
            Box::new(StateSpace::new(x.clone(), usize::MAX, LIMIT)),
            Plan::Vecchia(plan.clone()).engine(&x, LIMIT)?,
        ];
        for mut engine in engines {
            assert_gradient_by_noise(&mut *engine, &covariance, rows, rows)?;
        }
    }
    Ok(())
}

#[test]
fn the_gradient_by_noise_keeps_its_order_across_segments_and_shards() -> Result<()> {
    let rows = 12_000;
    let (x, covariance) = problem(rows, rows)?;
    let inducing = Arc::new(x.select(&Vec::from_iter(0..10)));
    let mut sparse = Sparse::new(x.clone(), inducing, LIMIT)?;
    assert_gradient_by_noise(&mut sparse, &covariance, rows, rows)?;
    assert_gradient_by_noise(
        &mut StateSpace::new(x, usize::MAX, LIMIT),
        &covariance,
        rows,
        rows,
    )
}

#[test]
fn beside_observed_gradients_the_noise_is_that_of_the_values() -> Result<()> {
    let (x, covariance) = problem(20, 20)?;
    assert_gradient_by_noise(&mut *with_gradients(&x, LIMIT)?, &covariance, 20, 40)
}
