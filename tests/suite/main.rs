//! The public behaviour of the crate.

mod common;
mod conformance;
mod normal;
mod optim;
