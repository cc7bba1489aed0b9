//! Products and solves on large matrices, through copies of their blocks in the order that the
//! registers read them.
//!
//! From the top down: `grid` shares blocks among the threads, `block` works on one, `microkernel`
//! on one tile of it, and `copy` packs and unpacks.

pub(super) mod block;
mod copy;
pub(super) mod grid;
mod microkernel;
