//! The manual, a page for each topic.
//!
//! | You have | Start with |
//! |---|---|
//! | A series to forecast | [`forecasting`] |
//! | A table with labels and gaps | [`tables`] |
//! | Something costly to tune | [`optimising`] |
//! | A model of your own in mind | [`kernels`], then [`fitting`] and [`posterior`] |
//! | Code for scikit-learn | [`scikit_learn`] |
//! | A service, or another platform | [`programs`] |

macro_rules! pages {
    ($($name:ident: $file:literal),* $(,)?) => {$(
        #[doc = include_str!(concat!(env!("OUT_DIR"), "/", $file, ".md"))]
        pub mod $name {}
    )*};
}

pages! {
    comparison: "comparison",
    design: "design",
    fitting: "fitting",
    forecasting: "forecasting",
    kernels: "kernels",
    latent: "latent",
    likelihoods: "likelihoods",
    optimising: "optimising",
    performance: "performance",
    posterior: "posterior",
    programs: "programs",
    sampling: "sampling",
    saving: "saving",
    scikit_learn: "scikit-learn",
    solvers: "solvers",
    tables: "tables",
}

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
