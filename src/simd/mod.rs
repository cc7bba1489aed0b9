//! Loops in the widest vector instructions that the processor has, chosen at run time.
//!
//! Element-wise loops are left to the compiler, inside [`vectorised`], with the branch-free
//! functions of `elementary`. Sums, and loops over short runs of pairs, name their vectors.

mod elementary;
mod elementwise;
mod oscillation;
mod pairwise;
mod sums;

pub(crate) use elementary::{decay, ln_1p, sin_cos_pi};
pub(crate) use elementwise::{add_scaled, multiply, scale};
pub(crate) use oscillation::{Oscillation, turn};
pub(crate) use pairwise::{add_by_left, differences, squared_distances, weighted_squares};
pub(crate) use sums::{dot, mean, sum, variance};

/// Runs `body` with the best instruction set enabled. Only code inlined into it gains, so mark the
/// closure `#[inline(always)]`.
#[inline]
pub(crate) fn vectorised<R>(body: impl FnOnce() -> R) -> R {
    pulp::Arch::new().dispatch(body)
}

/// Turns a function of `simd: S` and other arguments into a function of the others alone, which is
/// compiled for each instruction set and chooses one at run time.
macro_rules! with_simd {
    (
        $(#[$attribute:meta])*
        $visibility:vis fn $name:ident<$life:lifetime, $set:ident: Simd>(
            $simd:ident: S, $($argument:ident: $type:ty),* $(,)?
        ) $(-> $output:ty)? $body:block
    ) => {
        $(#[$attribute])*
        $visibility fn $name<$life>($($argument: $type),*) $(-> $output)? {
            struct Call<$life>($($type),*);
            impl<$life> pulp::WithSimd for Call<$life> {
                #[allow(unused_parens, reason = "they make the unit type where there is no output")]
                type Output = ($($output)?);

                #[inline(always)]
                fn with_simd<$set: pulp::Simd>(self, $simd: $set) -> Self::Output {
                    let Self($($argument),*) = self;
                    $body
                }
            }
            pulp::Arch::new().dispatch(Call($($argument),*))
        }
    };
}
pub(crate) use with_simd;
