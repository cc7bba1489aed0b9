//! The public behaviour of the crate.

mod acquisition;
mod allowances;
mod averages;
mod bad_input;
mod chances;
mod checking;
mod common;
mod components;
mod conformance;
mod counts;
#[cfg(feature = "serde")]
mod damaged_tasks;
mod defaults;
mod experiment_cases;
mod experiment_goals;
mod experiment_grades;
mod experiment_limits;
mod experiment_plateaus;
mod experiment_rounding;
mod experiments;
mod fields;
mod forecast_cases;
mod forecast_streams;
mod forecasts;
#[cfg(feature = "serde")]
mod formats;
mod function_draws;
mod gradients;
mod honest;
mod importances;
mod intervals;
mod jobs;
mod large;
mod latent;
mod leave_one_out;
mod levels;
mod likelihoods;
mod live;
#[cfg(feature = "mcmc")]
mod mcmc;
mod means;
mod normal;
mod numerics;
mod optim;
mod options;
mod outputs;
mod own_kernels;
mod policy;
mod predictions;
mod priors;
mod properties;
mod pseudo_observations;
mod reference;
mod refits;
#[cfg(feature = "serde")]
mod released_files;
#[cfg(all(feature = "serde", unix))]
mod replacing;
#[cfg(feature = "serde")]
mod saving;
mod scale;
mod search;
mod sets;
mod slopes;
mod sparse;
mod state_space;
mod structures;
mod sweep;
mod table_cases;
#[cfg(feature = "serde")]
mod table_files;
mod tables;
mod targets;
mod toeplitz;
mod types;
mod updates;
mod vecchia;
mod vectors;
mod warps;
