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
//! A kernel of your own is one of three things, from least work to most control:
//!
//! 1. A [`Profile`], a function of distance. [`Radial`] gives it a variance, length scales and
//!    all gradients.
//! 2. A closure on two points, in a [`Function`].
//! 3. A type with the [`Kernel`] trait. [`Term`] gives it the operators.
//!
//! [`check`] tests any of them for the properties that a kernel must have.

mod builders;
mod categories;
mod change_point;
mod check;
mod components;
mod compose;
mod constant;
mod contract;
mod coregional;
mod covariance;
mod damped_slope;
mod derived;
mod description;
mod expression;
mod features;
mod formula;
mod frame;
mod function;
mod jet;
mod linear;
mod matern;
mod matern_table;
mod node;
mod noise_shape;
mod oscillator;
mod periodic;
mod profile;
mod radial;
mod rational_quadratic;
mod rbf;
mod tape;
mod tiles;
mod walk;

pub use check::check;
pub use compose::{Product, Sum, Term};
pub use constant::{Constant, Noise};
pub use contract::{Gradient, Kernel};
pub use coregional::Coregional;
pub(crate) use coregional::Outputs;
pub(crate) use covariance::{Covariance, Jitter};
pub(crate) use description::{Dynamics, StateSpaceForm};
pub(crate) use expression::Expression;
pub(crate) use features::Features;
pub use function::Function;
pub use linear::Linear;
pub(crate) use node::{Leaf, Node};
pub use oscillator::{Cosine, Oscillator};

pub use categories::Categories;
pub use change_point::ChangePoint;
pub use damped_slope::DampedSlope;
pub(crate) use derived::GradientNoise;
pub(crate) use frame::Frame;
pub use matern::{Matern, Matern12, Matern32, Matern52};
pub use periodic::Periodic;
pub use profile::Profile;
pub use radial::Radial;
pub use rational_quadratic::RationalQuadratic;
pub use rbf::Rbf;
pub(crate) use tiles::Evaluator;
pub use walk::{IntegratedRandomWalk, RandomWalk};

pub use crate::data::points::{Block, Pairs};
pub use crate::parameter::{Parameter, Role};
#[cfg(feature = "serde")]
pub(crate) use {
    builders::PerColumn,
    compose::Form,
    coregional::MOST_OUTPUTS,
    description::{Field, Recipe},
    noise_shape::NoiseShape,
    radial::Axes,
};
