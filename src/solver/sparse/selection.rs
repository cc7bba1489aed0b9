//! The choice of inducing points among the data.

use super::shards::BLOCK;
use crate::data::points::{Points, Spread, diagonal_order};
use crate::error::{Error, Result};
use crate::kernel::Covariance;
use crate::numeric::memory::MemoryLimit;
use crate::numeric::parallel::pieces;
use crate::solver::Design;
use crate::solver::pivots::Pivots;

/// The candidates for each inducing point, and the fewest in all.
const CHOICE: usize = 4;
const FEWEST_CANDIDATES: usize = 2048;

/// Each variance is counted in steps of this fraction of its prior one, so that neither rounding
/// nor the units of an output decide anything.
const STEP: f64 = 1e-9;

/// `count` distinct points of the data, or all if there are no more. They depend neither on the
/// units nor on the order of the rows.
pub(crate) fn choose(
    count: usize,
    covariance: &Covariance,
    design: Design,
    limit: MemoryLimit,
) -> Result<Points> {
    if count == 0 {
        let remedy = "give `Solver::sparse` at least one; a few hundred is usual";
        return Err(Error::argument("solver", "has no inducing points", remedy));
    }
    check_noise(covariance, design)?;
    let x = design.x;
    let spread = Spread::new(design.x);
    let seen = covariance.expression.signal.columns();
    let deviation = |&c: &usize| Some((c, spread.extent(&[c])?.deviation));
    let units = Vec::from_iter(seen.iter().filter_map(deviation));

    let mut order = diagonal_order(x, &units);
    order.dedup_by(|a, b| seen.iter().all(|&c| x.column(c)[*a] == x.column(c)[*b]));
    check_size(count.min(order.len()), limit)?;
    if count >= order.len() {
        return Ok(x.select(&order));
    }
    let size = (CHOICE * count).max(FEWEST_CANDIDATES).min(order.len());
    let evenly =
        |k: usize| order[(k as u64 * (order.len() - 1) as u64 / (size - 1) as u64) as usize];
    let candidates = x.select(&Vec::from_iter((0..size).map(evenly)));
    Ok(candidates.select(&greedy(count, covariance, &candidates, &units)))
}

pub(crate) fn check_noise(covariance: &Covariance, design: Design) -> Result<()> {
    let mut noise = pieces(0..design.rows(), BLOCK).flat_map(|r| design.row_noise(covariance, r));
    match noise.position(|noise| noise <= 0.0) {
        None => Ok(()),
        Some(row) => Err(Error::unsupported(
            format!("the sparse solver needs noise in every row, and row {row} has none"),
            "add `Noise` to the kernel, or use `Solver::Dense`",
        )),
    }
}

/// Takes in turn the candidate with the most variance given those before it, which is a pivoted
/// Cholesky factorisation (Burt, Rasmussen and van der Wilk, 2020). Among equals it takes the
/// farthest from them, so the points still spread where the kernel's scale is far too short or
/// long.
fn greedy(count: usize, covariance: &Covariance, x: &Points, units: &[(usize, f64)]) -> Vec<usize> {
    let mut pivots = Pivots::new(covariance.signal(), x);
    let size = x.rows();
    let step = Vec::from_iter(
        pivots
            .variances
            .iter()
            .map(|k| STEP * k.max(f64::MIN_POSITIVE)),
    );
    let mut distances = vec![f64::INFINITY; size];
    let mut chosen = Vec::with_capacity(count);
    for _ in 0..count {
        let steps = |i: usize| (pivots.variances[i] / step[i]).round() as u64;
        let key = |&i: &usize| (steps(i), (distances[i] as f32).to_bits());
        let next = (0..size).max_by_key(key).expect("there are candidates");
        if steps(next) > 0 {
            pivots.take(next);
        }
        for (distance, new) in distances.iter_mut().zip(x.squared_distances(next, units)) {
            *distance = distance.min(new);
        }
        chosen.push(next);
    }
    chosen
}

/// The m×m matrices that a gradient holds at once on a few threads.
const MATRICES: usize = 8;

pub(super) fn check_size(inducing: usize, limit: MemoryLimit) -> Result<()> {
    limit.check(
        (inducing, inducing.saturating_mul(MATRICES)),
        || format!("the sparse solver with {inducing} inducing points"),
        "give `Solver::sparse` fewer inducing points",
    )
}
