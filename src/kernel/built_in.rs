//! The list of built-in kernels, and the operators of every kernel that this crate exports.

use std::any::{Any, TypeId};
use std::ops::{Add, Mul};

use super::categories::Categories;
use super::compose::{ChangePoint, Product, Sum, Term};
use super::constant::Constant;
use super::contract::Kernel;
use super::coregional::Coregional;
use super::damped_slope::DampedSlope;
use super::fields::{Additive, Mixed};
use super::function::Function;
use super::gate::Gate;
use super::harmonics::Harmonics;
use super::linear::Linear;
use super::matern::{Matern, Matern12, Matern32, Matern52};
use super::noise::Noise;
use super::noise_shape::NoiseShape;
use super::oscillator::{Cosine, Oscillator};
use super::periodic::Periodic;
use super::radial::Radial;
use super::rational_quadratic::RationalQuadratic;
use super::rbf::Rbf;
use super::walk::{IntegratedRandomWalk, RandomWalk};

/// Implements `+` and `*`, which Rust does not allow for all kernels at once.
macro_rules! arithmetic {
    ($kernel:ty) => {
        impl<K: Kernel> Add<K> for $kernel {
            type Output = Sum;

            fn add(self, other: K) -> Sum {
                Sum::new([Term::new(self), Term::new(other)])
            }
        }

        impl<K: Kernel> Mul<K> for $kernel {
            type Output = Product;

            fn mul(self, other: K) -> Product {
                Product::new([Term::new(self), Term::new(other)])
            }
        }
    };
}

/// Implements `+`, `*`, `named` and `on_columns`.
macro_rules! operators {
    ($($kernel:ty),+) => {$(
        arithmetic!($kernel);

        impl $kernel {
            /// Names this kernel, and with it its parameters: `trend.variance` for one kernel, and
            /// `season.periodic.period` within a sum or product.
            #[must_use]
            pub fn named(self, name: impl Into<String>) -> Term {
                Term::new(self).with_name(name.into())
            }

            /// Shows this kernel only these columns of `x`, counted from 0.
            #[doc(alias = "active_dims")]
            #[must_use]
            pub fn on_columns(self, columns: impl IntoIterator<Item = usize>) -> Term {
                Term::new(self).with_columns(columns.into_iter().collect())
            }
        }
    )+};
}

macro_rules! built_in {
    ($($kernel:ty),+) => {
        operators!($($kernel),+);

        /// Whether `kernel` is a single one whose type says what it computes: it holds no code of
        /// the user's.
        fn is_built_in(kernel: &dyn Kernel) -> bool {
            [TypeId::of::<NoiseShape>(), $(TypeId::of::<$kernel>()),+].contains(&type_of(kernel))
        }
    };
}

built_in!(
    Additive,
    Categories,
    Constant,
    Coregional,
    Cosine,
    DampedSlope,
    Harmonics,
    IntegratedRandomWalk,
    Linear,
    Matern,
    Matern12,
    Matern32,
    Matern52,
    Mixed,
    Noise,
    Oscillator,
    Periodic,
    RandomWalk,
    RationalQuadratic,
    Rbf
);
operators!(ChangePoint, Function, Product, Radial, Sum, Term);
arithmetic!(Box<dyn Kernel>);

fn type_of(kernel: &dyn Kernel) -> TypeId {
    (kernel as &dyn Any).type_id()
}

/// The kernel of distance that `kernel` is, if it is one.
pub(super) fn radial_of(kernel: &dyn Kernel) -> Option<&Radial> {
    (kernel.downcast::<Radial>())
        .or_else(|| Some(&kernel.downcast::<Rbf>()?.inner))
        .or_else(|| Some(&kernel.downcast::<Matern12>()?.inner))
        .or_else(|| Some(&kernel.downcast::<Matern32>()?.inner))
        .or_else(|| Some(&kernel.downcast::<Matern52>()?.inner))
        .or_else(|| Some(&kernel.downcast::<Matern>()?.inner))
        .or_else(|| Some(&kernel.downcast::<RationalQuadratic>()?.inner))
}

/// Whether two kernels are built in, and of one kind. Nothing is known of what a user's computes.
pub(crate) fn are_of_one_kind(a: &dyn Kernel, b: &dyn Kernel) -> bool {
    is_built_in(a) && type_of(a) == type_of(b)
}

/// Whether all that `kernel` states about itself is this crate's, and so needs no check.
pub(super) fn is_trusted(kernel: &dyn Kernel) -> bool {
    is_built_in(kernel) || kernel.downcast::<Gate>().is_some()
}
