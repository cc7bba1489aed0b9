//! Vecchia's approximation (1988): p(y) ≈ Π p(yᵢ | the m nearest of the earlier observations).
//!
//! Each factor is a normal density of an error eᵢ = uᵢᵀy with variance dᵢ, so ln |K| ≈ Σ ln dᵢ and
//! K⁻¹ ≈ Σ uᵢuᵢᵀ/dᵢ. The first m + 1 factors are exact, and are left to the dense solver.
//!
//! `metric` says what is near, `order` what is earlier, and `graph` finds the neighbours in a
//! `tree`. `batch` computes the factors, and `likelihood` sums them for `response`.
//! Under much noise, `latent`
//! approximates the signal in that way instead, with the sparse matrices of `factor`.
//!
//! `conditioned` predicts from the nearest rows. `layered` leaves the terms of `low_rank` to
//! inducing points, and `refined` solves for the means on the exact kernel where `sizing` finds
//! that needed.

mod arranged;
mod batch;
mod conditioned;
mod factor;
mod graph;
mod joint;
mod latent;
mod layered;
mod likelihood;
mod low_rank;
mod metric;
mod order;
mod refined;
mod response;
mod sizing;
mod tree;

use super::merged;
use std::sync::Arc;

use super::contract::Engine;
use super::dense::Dense;
use crate::data::points::Points;
use crate::error::{Error, Result};
use crate::numeric::memory::MemoryLimit;
use graph::Graph;
use latent::Latent;
use response::Response;

pub(crate) use metric::Neighbourhoods;

/// Up to this many rows, the dense solver is as quick as the approximation of the signal.
const FEW_ROWS: usize = 500;

/// The most neighbours in the likelihood and in a prediction, unless the dense solver is quicker.
/// Time grows with their cube.
const MOST_NEIGHBOURS: (usize, usize) = (300, 2000);

/// The engine that follows `plan` on the points `x`.
pub(super) fn engine(
    plan: &Neighbourhoods,
    x: &Arc<Points>,
    limit: MemoryLimit,
) -> Result<Box<dyn Engine>> {
    match plan.neighbours >= x.rows().saturating_sub(1) {
        true => on_sites(plan, x, limit),
        false => merged::engine(x, |sites| on_sites(plan, sites, limit)),
    }
}

fn on_sites(plan: &Neighbourhoods, x: &Arc<Points>, limit: MemoryLimit) -> Result<Box<dyn Engine>> {
    let n = x.rows();
    let is_small = plan.is_latent && n <= FEW_ROWS && limit.fits((n, n));
    let is_costly = plan.neighbours > MOST_NEIGHBOURS.0
        || plan.prediction_neighbours.min(n) > MOST_NEIGHBOURS.1;
    let is_dense = is_small
        || (is_costly && n <= 10 * plan.prediction_neighbours.max(plan.neighbours).min(1000))
        || plan.neighbours >= n.saturating_sub(1);
    let check = |shape, m: usize| {
        let what = || format!("the Vecchia solver with {m} neighbours on {n} points");
        limit.check(shape, what, "use fewer neighbours; 30 are usually enough")
    };
    if is_dense {
        check((n, n), plan.neighbours)?;
        return Ok(Box::new(Dense::new(x.clone(), limit)?));
    }
    // An index is half a number, and a batch holds up to eight triangles and their places.
    let m = plan.neighbours;
    let most = plan.prediction_neighbours;
    // The signal's approximation holds two more lists of families, and two sets of weights.
    let lists = if plan.is_latent { 7 } else { 1 };
    check((n.saturating_mul(lists) / 2 + 6 * m, m + 1), m)?;
    check((5 * most.min(n), most.min(n)), most)?;
    if is_costly {
        let remedy = format!(
            "give it at most {}, and {} to predict; 30 are usually enough",
            MOST_NEIGHBOURS.0, MOST_NEIGHBOURS.1
        );
        return Err(Error::argument(
            "solver",
            format!("has {m} neighbours, and {most} to predict"),
            remedy,
        ));
    }
    if u32::try_from(n).is_err() {
        let what = format!("the Vecchia solver cannot index {n} points");
        return Err(Error::unsupported(what, "use a subset of the rows"));
    }
    let response = Response::new(Arc::new(Graph::new(x, plan)), most, plan.is_refined, limit)?;
    Ok(match plan.is_latent {
        true => Box::new(Latent::new(response)),
        false => Box::new(response),
    })
}
