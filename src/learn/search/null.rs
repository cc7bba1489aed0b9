//! The likelihood of the mean with nothing but noise around it, which a fit has to beat.

use std::f64::consts::TAU;
use std::sync::Arc;

use crate::error::Result;
use crate::inference::{self, Purpose};
use crate::kernel::{Covariance, Outputs};
use crate::model::{LatentTargets, Model};
use crate::solver::Plan;

/// The log likelihood of some data sets, each given as the targets of its latent functions. Normal
/// noise is at its best, and any other as in `covariance`.
pub(super) fn noise_alone(
    model: &Arc<Model>,
    sets: &[&[LatentTargets]],
    covariance: &Covariance,
) -> Result<f64> {
    if model.family().is_normal() {
        let sets = Vec::from_iter(sets.iter().copied().flatten());
        let jacobian: f64 = sets.iter().map(|set| set.jacobian).sum();
        return Ok(of_values(&sets, model.expression.outputs)? + of_gradients(&sets) + jacobian);
    }
    let of_set = |targets: &&[LatentTargets]| {
        let engine = Plan::FILTER.engine(&targets[0].data.x, model.settings.memory_limit)?;
        let mut inference = inference::inference(model, targets, engine)?;
        let score = inference.evaluate(&covariance.without_signal(), Purpose::Optimise, None)?;
        Ok(score.log_likelihood)
    };
    sets.iter().map(of_set).sum()
}

/// A reading's squared residual and known noise.
#[derive(Clone, Copy)]
struct Residual {
    square: f64,
    known: f64,
}

/// With one variance for each output, beside each row's known noise.
fn of_values(sets: &[&LatentTargets], outputs: Option<Outputs>) -> Result<f64> {
    let mut by_output = vec![Vec::new(); outputs.map_or(1, |outputs| outputs.count)];
    for set in sets {
        for (row, residual) in set.residuals()?.into_iter().enumerate() {
            let output = outputs.map_or(0.0, |outputs| set.data.x.column(outputs.column)[row]);
            by_output[output as usize].push(Residual {
                square: residual * residual,
                known: set.data.y.noise.as_ref().map_or(0.0, |noise| noise[row]),
            });
        }
    }
    let apart: f64 = by_output.iter().map(|rows| at_best_noise(rows)).sum();
    // An output that does not vary has no best variance of its own.
    Ok(match apart.is_finite() {
        true => apart,
        false => at_best_noise(&by_output.concat()),
    })
}

/// With one variance for the gradients along each column.
fn of_gradients(sets: &[&LatentTargets]) -> f64 {
    let gradients = Vec::from_iter(sets.iter().filter_map(|set| set.data.y.gradients.as_ref()));
    let along = |c: usize| {
        let slopes = gradients.iter().flat_map(|all| all.column(c));
        at_best_noise(&Vec::from_iter(slopes.map(|slope| Residual {
            square: slope * slope,
            known: 0.0,
        })))
    };
    let columns = 0..gradients.first().map_or(0, |all| all.ncols());
    columns.map(along).filter(|total| total.is_finite()).sum()
}

/// The greatest log likelihood of `rows` whose variance is their known one plus v.
fn at_best_noise(rows: &[Residual]) -> f64 {
    let count = rows.len() as f64;
    let mut v = rows.iter().map(|row| row.square).sum::<f64>() / count;
    if v == 0.0 {
        return f64::INFINITY;
    }
    if rows.iter().all(|row| row.known == 0.0) {
        return -0.5 * count * (1.0 + (TAU * v).ln());
    }
    // At the maximum, Σ r²/(v + known)² = Σ 1/(v + known).
    for _ in 0..30 {
        let share = |row: &Residual| v / (v + row.known);
        let seen: f64 = rows.iter().map(|row| row.square * share(row).powi(2)).sum();
        let expected: f64 = rows.iter().map(share).sum();
        v = (seen / expected).max(v / 10.0);
    }
    let term = |row: &Residual| row.square / (v + row.known) + (TAU * (v + row.known)).ln();
    -0.5 * rows.iter().map(term).sum::<f64>()
}
