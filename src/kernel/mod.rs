//! Covariance functions, and the trait behind them.
//!
//! Add and multiply kernels with `+` and `*`, limit any of them to some columns with `on_columns`,
//! and name it with `named`. Values that you leave out come from the data.
//!
//! ```
//! use gaussproc::Param;
//! use gaussproc::kernel::{Matern32, Noise, Periodic, Rbf};
//!
//! let yearly = Periodic::new().period(Param::fixed(365.25));
//! let kernel = Rbf::new().named("trend")
//!     + (Rbf::new() * yearly).named("season")
//!     + Matern32::new()
//!     + Noise::new();
//! ```
//!
//! | To model | Use |
//! |---|---|
//! | A function of distance, from rough to smooth | [`Matern12`], [`Matern32`], [`Matern52`], [`Matern`], [`RationalQuadratic`], [`Rbf`] |
//! | Noise | [`Noise`] |
//! | A level or a trend | [`Constant`], [`Linear`], [`RandomWalk`], [`IntegratedRandomWalk`], [`DampedSlope`] |
//! | A cycle | [`Periodic`], [`Harmonics`], [`Cosine`], [`Oscillator`] |
//! | Labels and gaps | [`Categories`], [`Mixed`], [`Additive`] |
//! | Several outputs | [`Coregional`] |
//! | Combinations | [`Sum`], [`Product`], [`ChangePoint`] |
//!
//! [The guide](crate::guide::kernels) describes each.
//!
//! A kernel of your own is one of three things, from least work to most control:
//!
//! 1. A [`Profile`], a function of distance. [`Radial`] gives it a variance, length scales and
//!    all gradients.
//! 2. A closure on two points, in a [`Function`].
//! 3. A type with the [`Kernel`] trait. [`Term`] gives it the operators.
//!
//! A stationary profile or type may also state a [`StateSpaceForm`] and a [`Spectrum`], as the
//! built-in kernels do, and then runs wherever they run. [`check`] tests any of them for the properties that
//! a kernel must have.

// Each group imports only from those above it.

// What a kernel states, and the traits.
mod contract;
mod frame;
mod frequencies;
mod harmonics;
mod jet;
mod profile;
mod spectrum;
mod state_space;
mod structure;
mod tape;

// Single kernels, and what they share.
mod builders;
mod categories;
mod constant;
mod coregional;
mod damped_slope;
mod differences;
mod fields;
mod function;
mod gate;
mod linear;
mod matern;
mod matern_table;
mod noise;
mod noise_shape;
mod oscillator;
mod periodic;
mod radial;
mod rational_quadratic;
mod rbf;
mod tiled;
mod walk;

// Kernels made of others, as a user writes them.
mod built_in;
mod compose;

// The same laid out for a model's columns, and all that is computed from that.
mod check;
mod components;
mod composite;
mod covariance;
mod derived;
mod expression;
mod features;
mod formula;
mod node;
mod point;
mod subsystems;
mod tiles;

pub use categories::Categories;
pub use check::check;
pub use compose::{ChangePoint, Product, Sum, Term};
pub use constant::Constant;
pub use contract::{Gradient, Kernel};
pub use coregional::Coregional;
pub use damped_slope::DampedSlope;
pub use fields::{Additive, Field, Mixed};
pub use frequencies::Frequencies;
pub use function::Function;
pub use harmonics::Harmonics;
pub use jet::{Jet, JetInputs};
pub use linear::Linear;
pub use matern::{Matern, Matern12, Matern32, Matern52};
pub use noise::Noise;
pub use oscillator::{Cosine, Oscillator};
pub use periodic::Periodic;
pub use profile::Profile;
pub use radial::Radial;
pub use rational_quadratic::RationalQuadratic;
pub use rbf::Rbf;
pub use spectrum::Spectrum;
pub use state_space::StateSpaceForm;
pub use structure::{Axes, Level, Pattern, Reads, Structure};
pub use walk::{IntegratedRandomWalk, RandomWalk};

pub use crate::data::points::{Block, Pairs};
pub use crate::parameter::{Parameter, Role};

pub(crate) use built_in::are_of_one_kind;
pub(crate) use coregional::Outputs;
pub(crate) use covariance::{Covariance, Jitter};
pub(crate) use expression::Expression;
pub(crate) use features::Features;
pub(crate) use frame::Frame;
pub(crate) use gate::MOST_GATES;
pub(crate) use node::{Leaf, Node};
pub(crate) use noise::GradientNoise;
pub(crate) use point::AtPoint;
pub(crate) use state_space::{Dynamics, Motion, Spans, Subsystem, Transition};
pub(crate) use tiles::Evaluator;
#[cfg(feature = "serde")]
pub(crate) use {
    builders::PerColumn, compose::Form, coregional::MOST_OUTPUTS, noise_shape::NoiseShape,
};
