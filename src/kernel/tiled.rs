//! A profile on whole tiles of squared distances, in vector loops.

use std::marker::PhantomData;

use super::differences::difference;
use super::frequencies::Frequencies;
use super::jet::tabulate;
use super::profile::{NEARLY_ZERO, Profile};
use super::state_space::StateSpaceForm;
use crate::numeric::simd::{self, Fma};

/// Squared distances stop here, so that a profile never meets infinity.
const FAR: f64 = 1e300;

#[inline(always)]
pub(super) fn near(r2: f64) -> f64 {
    if r2 < FAR { r2 } else { FAR }
}

/// A [`Profile`] c with its type erased, at the given values of its `shape` parameters.
pub(super) trait TiledProfile: Send + Sync {
    fn name(&self) -> &str;

    /// r² → v·c(r²).
    fn covariances(&self, variance: f64, shape: &[f64], tile: &mut [f64]);

    /// r² → w·c′(r²), and writes c(r²) to `correlations`.
    fn by_distance(
        &self,
        shape: &[f64],
        weights: &[f64],
        tile: &mut [f64],
        correlations: &mut [f64],
    );

    /// The derivative of Σ w·c(r²) by shape parameter `k`.
    fn by_shape(&self, shape: &[f64], k: usize, weights: &[f64], tile: &[f64]) -> f64;

    /// c(r²) and its first three derivatives, if it is differentiable.
    fn derivatives(&self, shape: &[f64], tile: &[f64]) -> Option<[Vec<f64>; 4]>;

    fn state_space(&self, shape: &[f64]) -> Option<StateSpaceForm>;

    fn spectrum(&self, shape: &[f64]) -> Option<Frequencies>;
}

/// A way to c and c′ inside a vector loop, which may fuse multiplications and additions where `fma`
/// allows. A built-in profile is its own.
pub(super) trait Evaluation<P>: Send + Sync {
    fn both(profile: &P, fma: Fma, r2: f64) -> (f64, f64);

    #[inline(always)]
    fn correlation(profile: &P, fma: Fma, r2: f64) -> f64 {
        Self::both(profile, fma, r2).0
    }
}

/// Through the public methods of any profile.
pub(super) struct Plain;

impl<P: Profile> Evaluation<P> for Plain {
    #[inline(always)]
    fn both(profile: &P, _: Fma, r2: f64) -> (f64, f64) {
        (profile.value(r2), profile.slope(r2))
    }

    #[inline(always)]
    fn correlation(profile: &P, _: Fma, r2: f64) -> f64 {
        profile.value(r2)
    }
}

/// The methods of a built-in [`Profile`] that follow from its name and its [`Evaluation`].
macro_rules! evaluated {
    ($name:literal) => {
        fn name(&self) -> &str {
            $name
        }

        #[inline(always)]
        fn value(&self, r2: f64) -> f64 {
            Self::both(self, Fma::BASELINE, r2).0
        }

        #[inline(always)]
        fn slope(&self, r2: f64) -> f64 {
            Self::both(self, Fma::BASELINE, r2).1
        }
    };
}
pub(super) use evaluated;

pub(super) struct Tiled<P, E>(P, PhantomData<E>);

impl<P: Profile, E: Evaluation<P>> Tiled<P, E> {
    pub(super) fn new(profile: P) -> Self {
        Self(profile, PhantomData)
    }

    #[inline(always)]
    fn shaped<T>(&self, shape: &[f64], job: impl FnOnce(&P) -> T) -> T {
        job(self.0.with_shape(shape).as_ref().unwrap_or(&self.0))
    }

    /// r² → ∂c/∂(shape parameter `k`), by central differences.
    fn quotients(&self, shape: &[f64], k: usize, tile: &mut [f64]) {
        let ends = difference(&self.0.shape()[k], shape[k]);
        let mut moved = shape.to_vec();
        let mut below = tile.to_vec();
        moved[k] = ends.below;
        self.covariances(ends.run().recip(), &moved, &mut below);
        moved[k] = ends.above;
        self.covariances(ends.run().recip(), &moved, tile);
        simd::add_scaled(tile, -1.0, &below);
    }
}

impl<P: Profile, E: Evaluation<P>> TiledProfile for Tiled<P, E> {
    fn name(&self) -> &str {
        self.0.name()
    }

    fn covariances(&self, variance: f64, shape: &[f64], tile: &mut [f64]) {
        self.shaped(shape, |profile| {
            simd::vectorised_with(
                #[inline(always)]
                |fma| {
                    for r2 in tile {
                        *r2 = variance * E::correlation(profile, fma, near(*r2));
                    }
                },
            );
        });
    }

    fn by_distance(
        &self,
        shape: &[f64],
        weights: &[f64],
        tile: &mut [f64],
        correlations: &mut [f64],
    ) {
        self.shaped(shape, |profile| {
            simd::vectorised_with(
                #[inline(always)]
                |fma| {
                    for ((r2, correlation), w) in tile.iter_mut().zip(correlations).zip(weights) {
                        let at = near(*r2);
                        let (value, derivative) = E::both(profile, fma, at);
                        *correlation = value;
                        // Equal points stay equal at any length scale, even where c′ is infinite.
                        *r2 = if at > 0.0 { w * derivative } else { 0.0 };
                    }
                },
            );
        });
    }

    fn by_shape(&self, shape: &[f64], k: usize, weights: &[f64], tile: &[f64]) -> f64 {
        let mut derivatives = tile.to_vec();
        self.shaped(shape, |profile| {
            if profile.shape_slope(1.0, k).is_none() {
                return self.quotients(shape, k, &mut derivatives);
            }
            simd::vectorised(
                #[inline(always)]
                || {
                    for r2 in &mut derivatives {
                        *r2 = profile.shape_slope(near(*r2), k).unwrap_or(0.0);
                    }
                },
            );
        });
        simd::dot(weights, &derivatives)
    }

    fn derivatives(&self, shape: &[f64], tile: &[f64]) -> Option<[Vec<f64>; 4]> {
        self.shaped(shape, |profile| {
            profile.is_differentiable().then(|| {
                tabulate(
                    tile,
                    #[inline(always)]
                    |fma, r2| {
                        let at = near(r2).max(NEARLY_ZERO);
                        let (value, first) = E::both(profile, fma, at);
                        let [second, third] = profile.higher_derivatives(at);
                        match r2 < NEARLY_ZERO {
                            true => [1.0, first, 0.0, 0.0],
                            false => [value, first, second, third],
                        }
                    },
                )
            })
        })
    }

    fn state_space(&self, shape: &[f64]) -> Option<StateSpaceForm> {
        self.shaped(shape, P::state_space)
    }

    fn spectrum(&self, shape: &[f64]) -> Option<Frequencies> {
        self.shaped(shape, P::spectrum)
    }
}
