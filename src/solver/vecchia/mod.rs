//! Vecchia's approximation (1988): p(y) ≈ Π p(yᵢ | the m nearest of the earlier observations).
//!
//! Each factor is a normal density of an error eᵢ = uᵢᵀy with variance dᵢ, so ln |K| ≈ Σ ln dᵢ and
//! K⁻¹ ≈ Σ uᵢuᵢᵀ/dᵢ. The first m + 1 factors are exact, and are left to the dense solver.
//!
//! `metric` says what is near, `order` what is earlier, and `graph` finds the neighbours in a
//! `tree`. `batch` computes the factors, and `response` sums them. Under much noise, `latent`
//! approximates the signal in that way instead, with the sparse matrices of `factor`.

mod batch;
mod conditioned;
mod factor;
mod graph;
mod joint;
mod latent;
mod metric;
mod order;
mod response;
mod tree;

use std::sync::Arc;

use super::contract::Engine;
use super::dense::Dense;
use crate::error::{Error, Result};
use crate::points::Points;
use crate::settings::MemoryLimit;
use graph::Graph;
use latent::Latent;
use response::Response;

pub(crate) use metric::Neighbourhoods;

/// Up to this many rows, the dense solver is as quick as the approximation of the signal.
const FEW_ROWS: usize = 500;

/// The engine that follows `plan` on the points `x`.
pub(super) fn engine(
    plan: &Neighbourhoods,
    x: &Arc<Points>,
    limit: MemoryLimit,
) -> Result<Box<dyn Engine>> {
    let n = x.rows();
    let is_small = plan.is_latent && n <= FEW_ROWS && limit.check((n, n), String::new, "").is_ok();
    let is_dense = is_small || plan.neighbours >= n.saturating_sub(1);
    let check = |shape, m: usize| {
        let what = || format!("the Vecchia solver with {m} neighbours on {n} points");
        limit.check(shape, what, "use fewer neighbours; 30 are usually enough")
    };
    if is_dense {
        check((n, n), plan.neighbours)?;
        return Ok(Box::new(Dense::new(x.clone(), limit)?));
    }
    // An index is half a number, and a batch holds up to eight triangles and their places.
    let (m, most) = (plan.neighbours, plan.prediction_neighbours);
    // The signal's approximation holds two more lists of families, and two sets of weights.
    let lists = if plan.is_latent { 7 } else { 1 };
    check((n.saturating_mul(lists) / 2 + 6 * m, m + 1), m)?;
    check((5 * most.min(n), most.min(n)), most)?;
    if u32::try_from(n).is_err() {
        let what = format!("the Vecchia solver cannot index {n} points");
        return Err(Error::unsupported(what, "use a subset of the rows"));
    }
    let response = Response::new(Graph::new(x, plan), most, limit)?;
    Ok(match plan.is_latent {
        true => Box::new(Latent::new(response)),
        false => Box::new(response),
    })
}
