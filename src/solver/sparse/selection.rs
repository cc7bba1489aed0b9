//! The choice of inducing points among the data.

use super::shards::BLOCK;
use crate::data::points::{Points, Spread, diagonal_order};
use crate::error::{Error, Result};
use crate::kernel::Covariance;
use crate::numeric::memory::MemoryLimit;
use crate::numeric::parallel::pieces;
use crate::numeric::slices;
use crate::solver::Design;
use crate::solver::pivots::Pivots;

/// The candidates for each inducing point, and the fewest in all.
const CHOICE: usize = 4;
const FEWEST_CANDIDATES: usize = 2048;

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
    let candidates = x.select(&slices::evenly(
        &order,
        (CHOICE * count).max(FEWEST_CANDIDATES),
    ));
    Ok(candidates.select(&among(count, covariance, &candidates, &units)))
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

/// The places of `count` among the candidates `x`. Where fewer explain all, as they do if the
/// kernel's scale is far too long, each of the rest is the farthest from those before it.
fn among(count: usize, covariance: &Covariance, x: &Points, units: &[(usize, f64)]) -> Vec<usize> {
    let mut pivots = Pivots::new(covariance.signal(), x);
    while pivots.take(count - pivots.chosen.len()).is_some() {}
    let mut chosen = pivots.chosen;
    let mut distances = vec![f64::INFINITY; x.rows()];
    for place in 0..count {
        if place == chosen.len() {
            // Single precision makes ties of distances that differ only by rounding.
            chosen.extend((0..x.rows()).max_by_key(|&i| (distances[i] as f32).to_bits()));
        }
        let to_latest = x.squared_distances(chosen[place], units);
        for (distance, new) in distances.iter_mut().zip(to_latest) {
            *distance = distance.min(new);
        }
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
