//! Gaussian processes that fit raw data by default.

mod error;
mod fit;
mod gplvm;
pub mod kernel;
mod likelihood;
mod linalg;
mod manual;
#[cfg(feature = "mcmc")]
mod mcmc;
mod mean;
mod model;
mod normal;
mod objective;
mod observations;
pub mod optim;
mod parallel;
mod param;
mod points;
mod posterior;
mod prior;
mod process;
mod report;
mod rounded;
#[cfg(feature = "serde")]
mod save;
mod settings;
mod simd;
mod solver;

pub use error::{Error, Result};
pub use fit::{FitOptions, Starts};
pub use gplvm::{Embedding, Gplvm, Reconstruction};
pub use likelihood::Likelihood;
#[cfg(feature = "mcmc")]
pub use mcmc::{HyperparameterDraws, ParameterSummary, SamplingOptions, SamplingStep};
pub use mean::{Mean, MeanFunction};
pub use normal::MultivariateNormal;
pub use objective::Objective;
pub use observations::{Observations, Targets};
pub use param::Param;
pub use points::{Inputs, Row};
pub use posterior::{FunctionDraw, Posterior, Prediction, PredictionGradient, Scores};
pub use prior::Prior;
pub use process::GaussianProcess;
pub use report::{FitReport, FitStep};
pub use settings::Solver;
pub use {ndarray, rand};
