//! What a file holds. These types share nothing with the rest of the crate, because files of
//! version 1 must open whatever becomes of it. `docs/saving.md` says what each field means.
//!
//! Each version only adds choices, and fields with a default, so one set of types reads them all.
//! `outline` checks that a file has the fields that only TOML or a configuration may leave out.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::error::Error;

pub(super) const NAME: &str = "gaussproc";
pub(super) const VERSION: u64 = 3;

/// Makes each item readable and writable, with unknown fields an error.
macro_rules! strict {
    ($($item:item)*) => {$(
        #[derive(Serialize, Deserialize)]
        #[serde(deny_unknown_fields, rename_all = "snake_case")]
        $item
    )*};
}

strict! {
    pub(super) struct File {
        pub(super) format: String,
        pub(super) version: u64,
        pub(super) values: Vec<(String, f64)>,
        pub(super) mean: Mean,
        pub(super) likelihood: Likelihood,
        pub(super) solver: Solver,
        pub(super) jitter: Jitter,
        pub(super) fit: Option<Fit>,
        pub(super) kernel: Kernel,
        pub(super) data: Data,
        #[serde(default)]
        pub(super) params: Vec<(String, Param)>,
        #[serde(default)]
        pub(super) fingerprint: Vec<f64>,
        #[serde(default)]
        pub(super) transform: Option<Transform>,
        #[serde(default)]
        pub(super) classes: Option<usize>,
        #[serde(default)]
        pub(super) approximation: Option<Approximation>,
    }

    /// A `GaussianProcess`. Its maps are in order, so that the same one is always written alike.
    pub(super) struct Process {
        pub(super) kernel: Kernel,
        #[serde(default)]
        pub(super) mean: ChosenMean,
        #[serde(default)]
        pub(super) likelihood: Likelihood,
        pub(super) transform: Option<Transform>,
        #[serde(default)]
        pub(super) solver: ChosenSolver,
        #[serde(default)]
        pub(super) params: BTreeMap<String, Param>,
        #[serde(default)]
        pub(super) values: BTreeMap<String, f64>,
        pub(super) memory_limit: Option<u64>,
    }

    #[derive(Default)]
    pub(super) enum ChosenMean {
        #[default]
        Average,
        Zero,
        Constant,
        Linear,
        LinearOn(Vec<usize>),
    }

    #[derive(Default)]
    pub(super) enum ChosenSolver {
        #[default]
        Auto,
        Dense,
        StateSpace,
        Toeplitz,
        Sparse { inducing: usize },
        Vecchia { neighbours: usize, prediction_neighbours: Option<usize> },
    }

    pub(super) struct Approximation {
        pub(super) neighbours: usize,
        pub(super) prediction_neighbours: usize,
        pub(super) cells: Vec<f64>,
        pub(super) inducing: Vec<Inducing>,
        pub(super) closeness: Option<f64>,
    }

    pub(super) struct Inducing {
        pub(super) term: usize,
        pub(super) points: Vec<Vec<f64>>,
    }

    pub(super) enum Transform {
        Log,
        BoxCox,
        Fixed { curve: Curve, centre: f64, spread: f64 },
    }

    pub(super) enum Curve {
        Identity,
        Root,
        Log,
        BoxCox { power: f64, centre: f64, knot: f64 },
        YeoJohnson { power: f64 },
        Asinh { scale: f64 },
        Shifted { power: f64, shift: f64 },
    }

    pub(super) enum Mean {
        Average(Vec<Option<f64>>),
        Zero,
        Constant,
        Linear,
        LinearOn(Vec<usize>),
        Own,
    }

    #[derive(Default)]
    pub(super) enum Likelihood {
        #[default]
        Gaussian,
        Bernoulli,
        Poisson,
        Binomial,
        NegativeBinomial,
        StudentT,
        Categorical,
    }

    pub(super) enum Solver {
        Auto,
        Dense,
        StateSpace,
        Toeplitz,
        Sparse { inducing: usize, points: Vec<Vec<f64>> },
        Vecchia {
            neighbours: usize,
            prediction_neighbours: usize,
            scales: Vec<f64>,
            #[serde(default)]
            angles: Vec<f64>,
        },
    }

    pub(super) struct Jitter {
        pub(super) relative: f64,
        pub(super) floor: f64,
    }

    pub(super) struct Fit {
        pub(super) stop: Stop,
        pub(super) evaluations: usize,
        pub(super) active_bounds: Vec<String>,
        pub(super) no_better_than_noise: bool,
        #[serde(default)]
        pub(super) undetermined: Vec<String>,
        #[serde(default)]
        pub(super) widening: Option<f64>,
    }

    pub(super) enum Stop {
        Converged,
        Rounding,
        IterationLimit,
        Observer,
    }

    pub(super) struct Data {
        pub(super) x: Vec<Vec<f64>>,
        pub(super) y: Vec<f64>,
        pub(super) noise: Option<Vec<f64>>,
        pub(super) exposure: Option<Vec<f64>>,
        #[serde(default)]
        pub(super) trials: Option<Vec<f64>>,
        #[serde(default)]
        pub(super) gradients: Option<Vec<Vec<f64>>>,
        #[serde(default)]
        pub(super) ends: Option<Vec<[f64; 2]>>,
    }

    pub(super) struct Kernel {
        pub(super) name: Option<String>,
        pub(super) columns: Option<Vec<usize>>,
        pub(super) form: Form,
    }

    pub(super) enum Form {
        Sum(Vec<Kernel>),
        Product(Vec<Kernel>),
        Rbf(Radial),
        Matern12(Radial),
        Matern32(Radial),
        Matern52(Radial),
        Matern {
            #[serde(default)] variance: Param,
            #[serde(default)] length_scale: PerColumn,
            #[serde(default)] smoothness: Param,
            #[serde(default)] axes: Axes,
        },
        RationalQuadratic {
            #[serde(default)] variance: Param,
            #[serde(default)] length_scale: PerColumn,
            #[serde(default)] alpha: Param,
            #[serde(default)] axes: Axes,
        },
        RandomWalk { #[serde(default)] variance: Param },
        IntegratedRandomWalk { #[serde(default)] variance: Param },
        Categories { #[serde(default)] variance: Param },
        Mixed {
            fields: Vec<Field>,
            #[serde(default)] variance: Param,
            #[serde(default)] roughness: Param,
            #[serde(default)] length_scale: Param,
        },
        Additive { fields: Vec<Field>, #[serde(default)] variance: Param },
        DampedSlope { #[serde(default)] variance: Param, #[serde(default)] length_scale: Param },
        ChangePoint {
            #[serde(default)] location: Param,
            #[serde(default)] width: Param,
            along: usize,
            sides: Box<[Kernel; 2]>,
        },
        Periodic {
            #[serde(default)] variance: Param,
            #[serde(default)] length_scale: PerColumn,
            #[serde(default)] period: Param,
        },
        Harmonics {
            count: usize,
            #[serde(default)] variance: Param,
            #[serde(default)] corner: Param,
            #[serde(default)] decay: Param,
            #[serde(default)] period: Param,
        },
        Cosine { #[serde(default)] variance: Param, #[serde(default)] period: Param },
        Oscillator {
            #[serde(default)] variance: Param,
            #[serde(default)] period: Param,
            #[serde(default)] quality: Param,
        },
        Linear { #[serde(default)] variance: PerColumn, #[serde(default)] centre: Centre },
        Coregional { outputs: usize, #[serde(default)] variance: Param, correlated: bool },
        Constant { #[serde(default)] variance: Param },
        Noise { #[serde(default)] variance: Param },
        NoiseShape {},
        Own { name: String },
    }

    pub(super) enum Field {
        Number { missing: f64 },
        Label,
    }

    #[derive(Default)]
    #[serde(default)]
    pub(super) struct Radial {
        pub(super) variance: Param,
        pub(super) length_scale: PerColumn,
        pub(super) axes: Axes,
    }

    #[derive(Default)]
    pub(super) enum Axes {
        #[default]
        Columns,
        Rotated,
        Sphere,
    }

    #[serde(remote = "Self")]
    pub(super) enum PerColumn {
        Shared(Param),
        Repeated(Param),
        Listed(Vec<Param>),
    }

    #[derive(Default)]
    pub(super) enum Centre {
        #[default]
        Auto,
        Repeated(f64),
        Listed(Vec<f64>),
    }

    #[derive(Default)]
    #[serde(default, remote = "Self")]
    pub(super) struct Param {
        pub(super) given: Option<f64>,
        pub(super) fixed: bool,
        pub(super) bounds: Option<Bounds>,
        pub(super) prior: Option<Prior>,
    }

    /// JSON has no infinity, so null stands for it.
    pub(super) struct Bounds {
        pub(super) lower: Option<f64>,
        pub(super) upper: Option<f64>,
    }

    pub(super) enum Prior {
        LogNormal { mu: f64, sigma: f64 },
        LogLogistic { mu: f64, scale: f64 },
        Gamma { shape: f64, rate: f64 },
        InverseGamma { shape: f64, scale: f64 },
        HalfNormal { scale: f64 },
        Normal { mean: f64, deviation: f64 },
    }
}

impl Default for PerColumn {
    fn default() -> Self {
        Self::Shared(Param::default())
    }
}

/// The error for a file that is not as `save` left it.
pub(super) fn damaged(problem: impl std::fmt::Display) -> Error {
    Error::InvalidFile {
        problem: format!("is not valid: {problem}"),
        remedy: "undo any edit, or save the model again",
    }
}
