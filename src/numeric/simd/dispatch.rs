//! The choice of instruction set, made at run time.

use pulp::{Arch, Simd, WithSimd};

/// The best instruction set that the processor has.
#[inline]
pub(crate) fn instruction_set() -> Arch {
    #[cfg(test)]
    if let Some(set) = super::testing::FORCED.get() {
        return set;
    }
    Arch::new()
}

/// Whether the code at hand has a fused multiply-add. Where it has none, `f64::mul_add` calls an
/// emulation that is about a hundred times slower.
#[derive(Debug, Clone, Copy)]
pub struct Fma {
    is_fused: bool,
}

impl Fma {
    /// For code that may run on any processor of the target.
    pub(crate) const BASELINE: Self = Self {
        is_fused: cfg!(any(target_feature = "fma", target_arch = "aarch64")),
    };

    /// a·b + c, rounded once or twice.
    #[inline(always)]
    pub(crate) fn mul_add(self, a: f64, b: f64, c: f64) -> f64 {
        if self.is_fused {
            a.mul_add(b, c)
        } else {
            a * b + c
        }
    }
}

/// Runs `body` with the best instruction set enabled. Only code inlined into it gains, so mark the
/// closure `#[inline(always)]`.
#[inline]
pub(crate) fn vectorised<R>(body: impl FnOnce() -> R) -> R {
    vectorised_with(
        #[inline(always)]
        |_| body(),
    )
}

/// [`vectorised`], for a `body` that calls elementary functions. Its argument is a constant in each
/// instruction set's copy of it, so the choice costs nothing.
#[inline]
pub(crate) fn vectorised_with<R>(body: impl FnOnce(Fma) -> R) -> R {
    struct Body<F>(F);
    impl<R, F: FnOnce(Fma) -> R> WithSimd for Body<F> {
        type Output = R;

        #[inline(always)]
        fn with_simd<S: Simd>(self, _: S) -> R {
            // pulp uses vectors on x86 only from AVX2 with FMA upwards.
            let is_x86 = cfg!(any(target_arch = "x86", target_arch = "x86_64"));
            let is_fused = Fma::BASELINE.is_fused || (is_x86 && S::F64_LANES > 1);
            self.0(Fma { is_fused })
        }
    }
    instruction_set().dispatch(Body(body))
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
            $crate::numeric::simd::dispatch::instruction_set().dispatch(Call($($argument),*))
        }
    };
}
pub(crate) use with_simd;
