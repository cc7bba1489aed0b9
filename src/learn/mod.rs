//! Learning hyperparameters: the `objective`, the `search` for its maximum, and the `sampler`.

pub(crate) mod objective;
#[cfg(feature = "mcmc")]
pub(crate) mod sampler;
pub(crate) mod search;
