//! Runs the manual's code as doc tests.

#[cfg(doctest)]
#[doc = include_str!("../docs/kernels.md")]
struct Kernels;

#[cfg(doctest)]
#[doc = include_str!("../docs/posterior.md")]
struct Posterior;

#[cfg(doctest)]
#[doc = include_str!("../docs/fitting.md")]
struct Fitting;

#[cfg(doctest)]
#[doc = include_str!("../docs/likelihoods.md")]
struct Likelihoods;

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;

#[cfg(all(doctest, feature = "mcmc"))]
#[doc = include_str!("../docs/sampling.md")]
struct Sampling;

#[cfg(doctest)]
#[doc = include_str!("../docs/latent.md")]
struct Latent;

#[cfg(all(doctest, feature = "serde"))]
#[doc = include_str!("../docs/saving.md")]
struct Saving;
