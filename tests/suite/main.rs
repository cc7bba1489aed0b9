//! The public behaviour of the crate.

mod normal;
mod optim;
