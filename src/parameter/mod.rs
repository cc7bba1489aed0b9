//! Hyperparameters: what a user says about one, its prior, and a model's table of them all.

mod param;
pub(crate) mod prior;
mod table;

pub(crate) use param::Domain;
pub use param::Param;
pub(crate) use table::Parameters;
pub use table::{Parameter, Role};
