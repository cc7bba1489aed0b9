//! Vecchia's approximation (1988): p(y) ≈ Π p(yᵢ | the m nearest of the earlier observations).
//!
//! Each factor is a normal density of an error eᵢ = uᵢᵀy with variance dᵢ, so ln |K| ≈ Σ ln dᵢ and
//! K⁻¹ ≈ Σ uᵢuᵢᵀ/dᵢ. The first m + 1 factors are exact, and are left to the dense solver.
//!
//! `metric` says what is near, `order` what is earlier, and `graph` finds the neighbours in a
//! `tree`. `batch` computes the factors, and `likelihood` sums them for `response`. Under much
//! noise, `latent` approximates the signal in that way instead, and solves a `latent_system` with
//! the sparse matrices of `factor`.
//!
//! `conditioned` predicts from the nearest rows. `layered` leaves the terms of `low_rank` to
//! inducing points, and `refined` solves for the means on the exact kernel where the errors that
//! `sizing` measures call for that.

mod arranged;
mod batch;
mod conditioned;
mod factor;
mod graph;
mod joint;
mod latent;
mod latent_system;
mod layered;
mod likelihood;
mod low_rank;
mod metric;
mod order;
mod refined;
mod response;
mod sizing;
mod tree;

use std::sync::Arc;

use super::contract::Engine;
use crate::data::points::Points;
use crate::error::{Error, Result};
use crate::numeric::memory::MemoryLimit;
use graph::Graph;
use latent::Latent;
use response::Response;

pub(crate) use metric::Neighbourhoods;

/// Refuses a `plan` on n distinct points, if its work space does not fit.
pub(super) fn check_size(plan: &Neighbourhoods, n: usize, limit: MemoryLimit) -> Result<()> {
    let check = |shape, m: usize| {
        let what = || format!("the Vecchia solver with {m} neighbours on {n} points");
        limit.check(shape, what, "use fewer neighbours; 30 are usually enough")
    };
    let m = plan.neighbours;
    let most = plan.prediction_neighbours;
    // An index is half a number, and a batch holds up to eight triangles and their places. The
    // signal's approximation holds up to two more lists of conditioning sets, and two of weights.
    let lists = if plan.is_latent { 7 } else { 1 };
    check((n.saturating_mul(lists) / 2 + 6 * m, m + 1), m)?;
    check((5 * most.min(n), most.min(n)), most)
}

/// The engine that follows `plan` on the distinct points `x`.
pub(super) fn engine(
    plan: &Neighbourhoods,
    x: &Arc<Points>,
    limit: MemoryLimit,
) -> Result<Box<dyn Engine>> {
    let n = x.rows();
    let most = plan.prediction_neighbours;
    check_size(plan, n, limit)?;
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
