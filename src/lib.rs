//! Gaussian processes that fit raw data by default.
//!
//! A Gaussian process is a distribution over functions. Given observations, it predicts the
//! function anywhere, with an honest variance. You write the structure that you believe in as a
//! [kernel](mod@kernel); [`GaussianProcess::fit`] finds its hyperparameters in whatever units the
//! data have, and returns a [`Posterior`] to ask questions of.
//!
//! ```
//! use gaussproc::GaussianProcess;
//! use gaussproc::kernel::{Noise, Rbf};
//!
//! let days = [0.0, 30.0, 61.0, 91.0, 122.0, 152.0, 183.0, 213.0, 244.0, 274.0];
//! let celsius = [4.9, 6.3, 8.1, 11.9, 14.2, 17.8, 19.4, 19.9, 16.5, 12.0];
//!
//! let posterior = GaussianProcess::new(Rbf::new() + Noise::new()).fit(&days, &celsius)?;
//! println!("{posterior}"); // the kernel as a formula, its values, how the fit went
//! let curve = posterior.predict(&[45.0, 200.0])?; // the underlying function
//! let reading = posterior.predict_observed(&[45.0, 200.0])?; // a new measurement
//! assert!(reading.variance[0] > curve.variance[0]);
//! # Ok::<(), gaussproc::Error>(())
//! ```
//!
//! **Rows are points**, in an ndarray, a slice, a `Vec` or an array: see [`Inputs`]. Bad input is
//! an [`Error`] that names its cause and a remedy, and the library never prints. The [`guide`] is a short
//! manual.
//!
//! # Examples
//!
//! ## Forecast a series with a trend and a cycle
//!
//! The season need not be known, and time may be a raw timestamp.
//!
//! ```
//! use gaussproc::Forecaster;
//!
//! let seconds = |hour: f64| 1.7e9 + 3600.0 * hour;
//! let load = |hour: f64| 50.0 + 0.1 * hour + 8.0 * (hour * std::f64::consts::TAU / 24.0).sin();
//! let reading = |hour: f64| (seconds(hour), load(hour) + (hour * hour).sin());
//! let (t, y): (Vec<f64>, Vec<f64>) = (0..120).map(f64::from).map(reading).unzip();
//!
//! let forecast = Forecaster::new().fit(&t, &y)?;
//! let band = forecast.predict_quantiles(&[seconds(134.0)], &[0.025, 0.975])?;
//! assert!(band[(0, 0)] < load(134.0) && load(134.0) < band[(0, 1)]);
//! # Ok::<(), gaussproc::Error>(())
//! ```
//!
//! ## Learn from a table, and check the model
//!
//! With `ard`, each column has its own length scale, and so its own units.
//!
//! ```
//! use gaussproc::GaussianProcess;
//! use gaussproc::kernel::{Matern52, Noise};
//!
//! let row = |i: u32| [300.0 + f64::from(i * 7 % 40), 1e-3 * f64::from(i * 11 % 37)];
//! let x: Vec<[f64; 2]> = (0..50).map(row).collect();
//! let y: Vec<f64> = x.iter().map(|[kelvin, dose]| (kelvin / 9.0).sin() + 30.0 * dose).collect();
//!
//! let gp = GaussianProcess::new(Matern52::new().ard() + Noise::new());
//! let posterior = gp.fit(&x[..40], &y[..40])?;
//! assert!(posterior.score(&x[40..], &y[40..])?.rmse < 0.01);
//! # Ok::<(), gaussproc::Error>(())
//! ```
//!
//! ## Map a large field
//!
//! [`Solver::Auto`] answers at any size. Past 2,000 rows it may approximate, and then says how closely.
//!
//! ```
//! use gaussproc::kernel::{Matern12, Noise};
//! use gaussproc::{GaussianProcess, Mean, Solver};
//!
//! let gp = GaussianProcess::new(Matern12::new() + Noise::new()).with_mean(Mean::Linear);
//! let exact_or_an_error = gp.clone().with_solver(Solver::Dense);
//! ```
//!
//! ## Classify
//!
//! ```
//! use gaussproc::kernel::Rbf;
//! use gaussproc::{GaussianProcess, Likelihood};
//!
//! let dose = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 9.0, 10.0];
//! let responded = [0.0, 0.0, 0.0, 0.0, 0.0, 1.0, 1.0, 1.0, 1.0, 1.0];
//! let gp = GaussianProcess::new(Rbf::new()).with_likelihood(Likelihood::Bernoulli);
//! let chances = gp.fit(&dose, &responded)?.predict_probabilities(&[8.5])?;
//! assert!(chances[(0, 1)] > 0.75);
//! # Ok::<(), gaussproc::Error>(())
//! ```
//!
//! ## And more
//!
//! | To | See |
//! |---|---|
//! | Learn from labels and gaps, with no kernel to write | [`Table`], [`Regressor`], [`Classifier`] |
//! | Model counts, outliers or changing noise | [`Likelihood`], [`kernel::Noise::varying`] |
//! | Get quantiles, or score held-out rows | [`Posterior::predict_quantiles`], [`Posterior::score`] |
//! | Tune an experiment | [`Experiment`], [`Acquisition`] |
//! | Add a drift, a physical law or a transform | [`Mean`], [`Transform`] |
//! | Add and remove observations | [`Posterior::add`] |
//! | Get a slope with its uncertainty | [`Posterior::predict_slope`] |
//! | Differentiate a prediction, or draw whole functions | [`Posterior::predict_gradient`], [`Posterior::sample_function`] |
//! | Model several outputs together | [`GaussianProcess::fit_outputs`], [`kernel::Coregional`] |
//! | Get block means, or the chance of passing a limit | [`Posterior::predict_average`], [`Posterior::predict_cdf`] |
//! | Check a model | [`GaussianProcess::cross_validate`], [`Posterior::variogram`] |
//! | Predict in microseconds | [`Predictor`] |
//! | Give each reading its own noise, exposure or detection limit | [`Observations`] |
//! | Fix, bound or put a prior on a hyperparameter | [`Param`], [`Prior`] |
//! | Use your own optimiser or sampler | [`FitOptions`], [`Objective`], [`optim`] |
//! | Show progress, or cancel a long call | [`Job`] |
//! | Find a few coordinates behind many columns | [`Gplvm`] |
//!
//! # Features
//!
//! | Feature | Adds |
//! |---|---|
//! | `threads` (default) | Work on the caller's rayon pool. Without it the crate builds for WebAssembly |
//! | `serde` | `save` and `load` for every fitted model but `Embedding` and `HyperparameterDraws`, and serde's traits for those, for results and for a `GaussianProcess` |
//! | `mcmc` | `GaussianProcess::sample_hyperparameters` |
//! | `mpi` | `GaussianProcess::fit_sets_across`, on the system's MPI |
//! | `lapack` | Factorisations by the LAPACK that you link, through ndarray-linalg |
//! | `openblas-system` | `lapack`, linked to the system's OpenBLAS |
//!
//! The default build is pure Rust. Numerical code is very slow unoptimised, so put this in your
//! `Cargo.toml` to get nearly release speed in debug builds:
//!
//! ```toml
//! [profile.dev.package."*"]
//! opt-level = 3
//! ```

mod data;
mod error;
pub mod guide;
mod inference;
pub mod kernel;
mod learn;
mod model;
mod numeric;
pub mod optim;
mod parameter;
mod posterior;
mod process;
#[cfg(feature = "serde")]
mod save;
mod solver;
mod tasks;

pub use data::number::Number;
pub use data::observations::Observations;
pub use data::points::{Columns, Inputs, Row};
pub use data::targets::Targets;
pub use error::{Error, Result};
pub use learn::objective::Objective;
#[cfg(feature = "mcmc")]
pub use learn::sampler::{HyperparameterDraws, ParameterSummary, SamplingOptions, SamplingStep};
pub use learn::search::{FitOptions, Starts};
pub use model::likelihood::Likelihood;
pub use model::mean::{Mean, MeanFunction, ParametricMean};
pub use model::transform::{Curve, Transform, Warp};
pub use numeric::job::{Job, Progress};
pub use numeric::normal::MultivariateNormal;
pub use parameter::Param;
pub use parameter::prior::Prior;
pub use posterior::report::{FitReport, FitStep};
pub use posterior::{
    FunctionDraw, Posterior, Prediction, PredictionGradient, Predictor, Scores, SlopePrediction,
    Variogram, VectorPosterior, VectorPrediction,
};
pub use process::GaussianProcess;
pub use solver::Solver;
pub use tasks::acquisition::Acquisition;
pub use tasks::experiment::{Best, Experiment, Goal, Trial};
pub use tasks::forecast::{Backtest, Components, Forecast, Forecaster};
pub use tasks::gplvm::{Embedding, Gplvm, Reconstruction};
pub use tasks::search::Variable;
pub use tasks::tables::{
    Cell, Classification, Classifier, Effect, Regression, Regressor, Table, Values,
};
pub use {ndarray, rand};
