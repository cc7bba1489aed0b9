//! What the report says about a result.

use std::f64::consts::TAU;

use crate::kernel::Outputs;
use crate::model::Model;
use crate::solver::Laplace;
use crate::{Objective, Result};

/// The nats by which a fit must beat pure noise to mean something.
pub(super) const MEANINGFUL: f64 = 2.0;

/// The greatest log likelihood of independent noise around the mean: each row's known noise plus
/// one variance v for each output. Classes and counts bring their own noise.
pub(super) fn noise_alone(model: &Model) -> Result<f64> {
    if let Some(link) = model.link() {
        return Laplace::new(model, link)?.mean_alone();
    }
    let residuals = model.residuals()?;
    let known = |i: usize| model.sites.noise.as_ref().map_or(0.0, |noise| noise[i]);
    let rows = || residuals.iter().enumerate().map(|(i, r)| (r * r, known(i)));
    let whole = best_noise(rows, model.sites.noise.is_some());
    let Some(Outputs { column, count }) = model.expression.outputs else {
        return Ok(whole);
    };
    let of_output = |output: usize| {
        let numbered = || rows().zip(model.sites.x.column(column));
        let own =
            move || numbered().filter_map(move |(row, &k)| (k == output as f64).then_some(row));
        best_noise(own, model.sites.noise.is_some())
    };
    // An output that does not vary has no best variance of its own.
    let apart: f64 = (0..count).map(of_output).sum();
    Ok(if apart.is_finite() { apart } else { whole })
}

/// The same for `rows` of a squared residual and a known noise.
fn best_noise<I: Iterator<Item = (f64, f64)>>(rows: impl Fn() -> I, has_known: bool) -> f64 {
    let mut v = rows().map(|(square, _)| square).sum::<f64>() / rows().count() as f64;
    if v == 0.0 {
        return f64::INFINITY;
    }
    if has_known {
        // At the maximum, Σ r²/(v + known)² = Σ 1/(v + known).
        for _ in 0..30 {
            let share = |known: f64| v / (v + known);
            let seen: f64 = rows()
                .map(|(square, known)| square * share(known).powi(2))
                .sum();
            let expected: f64 = rows().map(|(_, known)| share(known)).sum();
            v = (seen / expected).max(v / 10.0);
        }
    }
    let term = |(square, known): (f64, f64)| square / (v + known) + (TAU * (v + known)).ln();
    -0.5 * rows().map(term).sum::<f64>()
}

pub(super) fn active_bounds(objective: &Objective, theta: &[f64]) -> Vec<String> {
    let each = objective
        .names()
        .into_iter()
        .zip(objective.bounds())
        .zip(theta);
    each.filter(|&((_, (lower, upper)), &theta)| theta <= lower || theta >= upper)
        .map(|((name, _), _)| name)
        .collect()
}
