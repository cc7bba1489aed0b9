//! The Matérn kernels of order 1/2, 3/2 and 5/2, and of any order.

use std::sync::Arc;

use ndarray::{Array2, array};

use super::description::Frequencies;
use super::matern_table::Table;
use super::profile::{Profile, value_and_slope};
use super::radial::radial_kernel;
use crate::numeric::simd::decay;
use crate::parameter::Param;
use crate::parameter::{Parameter, Role};

radial_kernel! {
    /// The Matérn 1/2 or exponential kernel, k = v·exp(−r), with r the distance in length scales.
    /// Its functions are continuous but have no slope, like a random walk.
    ///
    /// Its parameters are `matern12.variance` and `matern12.length_scale`.
    Matern12("matern12", Exponential)
}

struct Exponential;

impl Profile for Exponential {
    value_and_slope!("matern12", |_, fma, r2| {
        let r = r2.sqrt();
        let e = decay(fma, r);
        (e, -0.5 * e / r)
    });

    fn frequencies(&self, _: &[f64]) -> Option<Frequencies> {
        Some(Frequencies::Student { nu: 0.5 })
    }

    fn drift(&self, _: &[f64]) -> Option<(Array2<f64>, f64)> {
        Some((array![[-1.0]], 1.0))
    }
}

radial_kernel! {
    /// The Matérn 3/2 kernel, k = v·(1 + s)·exp(−s), with s = √3·r and r the distance in length
    /// scales. Its functions have one derivative.
    ///
    /// Its parameters are `matern32.variance` and `matern32.length_scale`.
    Matern32("matern32", OnceSmooth)
}

struct OnceSmooth;

impl Profile for OnceSmooth {
    value_and_slope!("matern32", |_, fma, r2| {
        let s = (3.0 * r2).sqrt();
        let e = decay(fma, s);
        ((1.0 + s) * e, -1.5 * e)
    });

    fn frequencies(&self, _: &[f64]) -> Option<Frequencies> {
        Some(Frequencies::Student { nu: 1.5 })
    }

    fn drift(&self, _: &[f64]) -> Option<(Array2<f64>, f64)> {
        Some((array![[0.0, 1.0], [-1.0, -2.0]], 3_f64.sqrt()))
    }

    #[inline(always)]
    fn bends(&self, r2: f64) -> [f64; 2] {
        let s = (3.0 * r2).sqrt();
        let second = -1.5 * self.slope(r2) / s;
        [second, -1.5 * second * (1.0 + s) / (s * s)]
    }
}

radial_kernel! {
    /// The Matérn 5/2 kernel, k = v·(1 + s + s²/3)·exp(−s), with s = √5·r and r the distance in
    /// length scales. Its functions have two derivatives.
    ///
    /// Its parameters are `matern52.variance` and `matern52.length_scale`.
    Matern52("matern52", TwiceSmooth)
}

struct TwiceSmooth;

impl Profile for TwiceSmooth {
    value_and_slope!("matern52", |_, fma, r2| {
        let s = (5.0 * r2).sqrt();
        let e = decay(fma, s);
        ((1.0 + s + 5.0 / 3.0 * r2) * e, -5.0 / 6.0 * (1.0 + s) * e)
    });

    fn frequencies(&self, _: &[f64]) -> Option<Frequencies> {
        Some(Frequencies::Student { nu: 2.5 })
    }

    fn drift(&self, _: &[f64]) -> Option<(Array2<f64>, f64)> {
        let a = (1.0_f64 / 3.0).sqrt();
        let b = (8.0_f64 / 3.0).sqrt();
        let drift = array![[0.0, a, 0.0], [-a, 0.0, b], [0.0, -b, -3.0]];
        Some((drift, 5_f64.sqrt()))
    }

    #[inline(always)]
    fn bends(&self, r2: f64) -> [f64; 2] {
        let s = (5.0 * r2).sqrt();
        let second =
            25.0 / 12.0 * crate::numeric::simd::decay(crate::numeric::simd::Fma::BASELINE, s);
        [second, -2.5 * second / s]
    }
}

radial_kernel! {
    /// The Matérn kernel of any order ν, k = v·2^(1−ν)/Γ(ν)·s^ν·K_ν(s), with s = √(2ν)·r and r the
    /// distance in length scales. Its functions have as many derivatives as there are whole numbers
    /// from 1 to under ν, and it becomes [`Rbf`](super::Rbf) as ν grows.
    ///
    /// Its parameters are `matern.variance`, `.length_scale` and `.smoothness`.
    Matern("matern", AnyOrder(Table::of(1.5)))
}

impl Matern {
    /// Sets ν, as a number to start from or a [`Param`]. The automatic value is 3/2.
    #[must_use]
    pub fn smoothness(mut self, nu: impl Into<Param>) -> Self {
        self.inner.shape[0].param = nu.into();
        self
    }
}

struct AnyOrder(Arc<Table>);

impl Profile for AnyOrder {
    value_and_slope!("matern", |profile, _fma, r2| {
        let [value, slope, ..] = profile.0.at(r2);
        (value, slope)
    });

    fn shape(&self) -> Vec<Parameter> {
        vec![Parameter {
            typical: 1.5,
            ..Parameter::new("smoothness", Role::Shape, Param::auto())
        }]
    }

    fn with_shape(&self, values: &[f64]) -> Option<Self> {
        Some(Self(Table::of(values[0])))
    }

    #[inline(always)]
    fn shape_slope(&self, r2: f64, _: usize) -> Option<f64> {
        Some(self.0.at(r2)[2])
    }

    fn frequencies(&self, shape: &[f64]) -> Option<Frequencies> {
        Some(Frequencies::Student { nu: shape[0] })
    }

    fn drift(&self, shape: &[f64]) -> Option<(Array2<f64>, f64)> {
        match shape {
            [0.5] => Exponential.drift(&[]),
            [1.5] => OnceSmooth.drift(&[]),
            [2.5] => TwiceSmooth.drift(&[]),
            _ => None,
        }
    }

    fn is_smooth(&self) -> bool {
        self.0.nu > 1.0
    }
}
