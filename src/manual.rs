//! Runs the manual's code as doc tests.

#[cfg(doctest)]
#[doc = include_str!("../docs/kernels.md")]
struct Kernels;
