//! What a file holds. These types share nothing with the rest of the crate, because files of
//! version 1 must open whatever becomes of it. `docs/saving.md` says what each field means.
//!
//! Each version only adds choices, and fields with a default, so one set of types reads them all.

use serde::{Deserialize, Deserializer, Serialize};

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

/// Reads a field that may be null, but may not be missing.
fn nullable<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    from: D,
) -> Result<Option<T>, D::Error> {
    Option::deserialize(from)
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
        #[serde(deserialize_with = "nullable")]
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

    pub(super) struct Approximation {
        pub(super) neighbours: usize,
        pub(super) prediction_neighbours: usize,
        pub(super) cells: Vec<f64>,
        pub(super) inducing: Vec<Inducing>,
        #[serde(deserialize_with = "nullable")]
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

    pub(super) enum Likelihood {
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
        #[serde(deserialize_with = "nullable")]
        pub(super) noise: Option<Vec<f64>>,
        #[serde(deserialize_with = "nullable")]
        pub(super) exposure: Option<Vec<f64>>,
        #[serde(default)]
        pub(super) trials: Option<Vec<f64>>,
        #[serde(default)]
        pub(super) gradients: Option<Vec<Vec<f64>>>,
        #[serde(default)]
        pub(super) ends: Option<Vec<[Option<f64>; 2]>>,
    }

    pub(super) struct Kernel {
        #[serde(deserialize_with = "nullable")]
        pub(super) name: Option<String>,
        #[serde(deserialize_with = "nullable")]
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
        Matern { variance: Param, length_scale: PerColumn, smoothness: Param, axes: Axes },
        RationalQuadratic {
            variance: Param,
            length_scale: PerColumn,
            alpha: Param,
            #[serde(default)]
            axes: Axes,
        },
        RandomWalk { variance: Param },
        IntegratedRandomWalk { variance: Param },
        Categories { variance: Param },
        Mixed { fields: Vec<Field>, variance: Param, roughness: Param, length_scale: Param },
        Additive { fields: Vec<Field>, variance: Param },
        DampedSlope { variance: Param, length_scale: Param },
        ChangePoint { location: Param, width: Param, along: usize, sides: Box<[Kernel; 2]> },
        Periodic { variance: Param, length_scale: PerColumn, period: Param },
        Harmonics { count: usize, variance: Param, corner: Param, decay: Param, period: Param },
        Cosine { variance: Param, period: Param },
        Oscillator { variance: Param, period: Param, quality: Param },
        Linear { variance: PerColumn, centre: Centre },
        Coregional { outputs: usize, variance: Param, correlated: bool },
        Constant { variance: Param },
        Noise { variance: Param },
        NoiseShape {},
        Own { name: String },
    }

    pub(super) enum Field {
        Number { missing: f64 },
        Label,
    }

    pub(super) struct Radial {
        pub(super) variance: Param,
        pub(super) length_scale: PerColumn,
        #[serde(default)]
        pub(super) axes: Axes,
    }

    #[derive(Default)]
    pub(super) enum Axes {
        #[default]
        Columns,
        Rotated,
        Sphere,
    }

    pub(super) enum PerColumn {
        Shared(Param),
        Repeated(Param),
        Listed(Vec<Param>),
    }

    pub(super) enum Centre {
        Auto,
        Repeated(f64),
        Listed(Vec<f64>),
    }

    pub(super) struct Param {
        #[serde(deserialize_with = "nullable")]
        pub(super) given: Option<f64>,
        pub(super) fixed: bool,
        #[serde(deserialize_with = "nullable")]
        pub(super) bounds: Option<Bounds>,
        #[serde(deserialize_with = "nullable")]
        pub(super) prior: Option<Prior>,
    }

    /// JSON has no infinity, so null stands for it.
    pub(super) struct Bounds {
        #[serde(deserialize_with = "nullable")]
        pub(super) lower: Option<f64>,
        #[serde(deserialize_with = "nullable")]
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

/// The error for a file that is not as `save` left it.
pub(super) fn damaged(problem: impl std::fmt::Display) -> Error {
    Error::InvalidFile {
        problem: format!("is not valid: {problem}"),
        remedy: "undo any edit, or save the model again",
    }
}
