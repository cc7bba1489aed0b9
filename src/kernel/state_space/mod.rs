//! Kernels on one column as linear stochastic differential equations, dz = F·z·dt + noise, whose
//! first state is the function (Särkkä and Solin, Applied Stochastic Differential Equations).
//!
//! A kernel's `form` is a sum of subsystems, each with a variance and `dynamics`. Any kernel can
//! state a stationary one by its matrices, which `time_invariant` turns into transitions by an
//! `exponential`. Built-in kernels with closed forms implement [`Dynamics`] in their own files.

mod dynamics;
mod exponential;
mod form;
mod time_invariant;

pub(crate) use dynamics::{Dynamics, Motion, Roughness, Spans, Transition};
pub(super) use dynamics::{Matrices, Setting};
pub use form::StateSpaceForm;
pub(crate) use form::Subsystem;
pub(super) use time_invariant::{TimeInvariant, by_rate};
