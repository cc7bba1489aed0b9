//! Runs the manual's code as doc tests.
#![cfg(doctest)]

macro_rules! pages {
    ($($name:ident: $path:literal),* $(,)?) => {$(
        #[doc = include_str!(concat!("../", $path))]
        struct $name;
    )*};
}

pages! {
    Readme: "README.md",
    Fitting: "docs/fitting.md",
    Forecasting: "docs/forecasting.md",
    Kernels: "docs/kernels.md",
    Latent: "docs/latent.md",
    Likelihoods: "docs/likelihoods.md",
    Optimising: "docs/optimising.md",
    Posterior: "docs/posterior.md",
    ScikitLearn: "docs/scikit-learn.md",
    Solvers: "docs/solvers.md",
    Tables: "docs/tables.md",
}

#[cfg(feature = "mcmc")]
pages!(Sampling: "docs/sampling.md");

#[cfg(feature = "serde")]
pages!(Saving: "docs/saving.md");
