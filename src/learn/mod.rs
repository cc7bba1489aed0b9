//! Learning hyperparameters: the `objective`, the `search` for its maximum, and the `sampler`.
//! `positions` learns them together with unknown inputs.

pub(crate) mod objective;
pub(crate) mod positions;
#[cfg(feature = "mcmc")]
pub(crate) mod sampler;
pub(crate) mod search;
