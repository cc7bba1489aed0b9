//! The likelihood of the mean with nothing but noise around it, which a fit has to beat.

use std::f64::consts::TAU;
use std::sync::Arc;

use super::ranks::Ranks;
use crate::error::Result;
use crate::inference::{self, Purpose};
use crate::kernel::Covariance;
use crate::model::{LatentTargets, Model};
use crate::solver::policy;

/// The log likelihood of the `sets` of every rank, each given as the targets of its latent functions
/// and its covariance. Normal noise is at its best, and any other as in that covariance.
pub(crate) fn noise_alone(
    model: &Arc<Model>,
    sets: &[(&[LatentTargets], Covariance)],
    ranks: Ranks,
) -> Result<f64> {
    if model.family().is_normal() {
        let sets = Vec::from_iter(sets.iter().map(|(targets, _)| &targets[0]));
        let jacobian = ranks.total(sets.iter().map(|set| set.jacobian).sum());
        return Ok(of_values(model, &sets, ranks)? + of_gradients(model, &sets, ranks) + jacobian);
    }
    let of_set = |(targets, covariance): &(&[LatentTargets], Covariance)| {
        let engine =
            policy::WITHOUT_SIGNAL.engine(&targets[0].data.x, model.settings.memory_limit)?;
        let mut inference = inference::inference(model, targets, engine)?;
        let score = inference.evaluate(&covariance.without_signal(), Purpose::Optimise, None)?;
        Ok(score.log_likelihood)
    };
    Ok(ranks.total(ranks.agree(sets.iter().map(of_set).sum())?))
}

/// A reading's squared residual and known noise.
#[derive(Clone, Copy)]
struct Residual {
    square: f64,
    known: f64,
}

/// With one variance for each output, beside each row's known noise.
fn of_values(model: &Model, sets: &[&LatentTargets], ranks: Ranks) -> Result<f64> {
    let outputs = model.expression.outputs;
    let residuals: Vec<_> = ranks.agree(sets.iter().map(|set| set.residuals()).collect())?;
    let mut by_output = vec![Vec::new(); outputs.map_or(1, |outputs| outputs.count)];
    for (set, residuals) in sets.iter().zip(residuals) {
        for (row, residual) in residuals.into_iter().enumerate() {
            let output = outputs.map_or(0.0, |outputs| set.data.x.column(outputs.column)[row]);
            by_output[output as usize].push(Residual {
                square: residual * residual,
                known: set.data.y.noise.as_ref().map_or(0.0, |noise| noise[row]),
            });
        }
    }
    let apart: f64 = by_output
        .iter()
        .map(|rows| at_best_noise(rows, ranks))
        .sum();
    // An output that does not vary has no best variance of its own.
    Ok(match apart.is_finite() {
        true => apart,
        false => at_best_noise(&by_output.concat(), ranks),
    })
}

/// With one variance for the gradients along each column.
fn of_gradients(model: &Model, sets: &[&LatentTargets], ranks: Ranks) -> f64 {
    let gradients = Vec::from_iter(sets.iter().filter_map(|set| set.data.y.gradients.as_ref()));
    if ranks.total(gradients.len() as f64) == 0.0 {
        return 0.0;
    }
    let residual = |slope: &f64| Residual {
        square: slope * slope,
        known: 0.0,
    };
    let along = |c: usize| {
        let slopes = gradients.iter().flat_map(|all| all.column(c));
        at_best_noise(&Vec::from_iter(slopes.map(residual)), ranks)
    };
    (0..model.columns)
        .map(along)
        .filter(|total| total.is_finite())
        .sum()
}

/// The greatest log likelihood of every rank's `rows`, whose variance is their known one plus v.
fn at_best_noise(rows: &[Residual], ranks: Ranks) -> f64 {
    let total = |of: &dyn Fn(&Residual) -> f64| ranks.total(rows.iter().map(of).sum());
    let count = ranks.total(rows.len() as f64);
    let mut v = total(&|row| row.square) / count;
    if v == 0.0 {
        return f64::INFINITY;
    }
    if total(&|row| row.known) == 0.0 {
        return -0.5 * count * (1.0 + (TAU * v).ln());
    }
    // At the maximum, Σ r²/(v + known)² = Σ 1/(v + known).
    for _ in 0..30 {
        let share = |row: &Residual| v / (v + row.known);
        let seen = total(&|row| row.square * share(row).powi(2));
        v = (seen / total(&share)).max(v / 10.0);
    }
    -0.5 * total(&|row| row.square / (v + row.known) + (TAU * (v + row.known)).ln())
}
