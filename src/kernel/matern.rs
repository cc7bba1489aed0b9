//! The Matérn kernels of order 1/2, 3/2 and 5/2, and of any order.

use std::sync::{Arc, LazyLock};

use ndarray::{Array2, array};

use super::frequencies::Frequencies;
use super::matern_table::{MOST_SMOOTHNESS, Table};
use super::profile::Profile;
use super::radial::radial_kernel;
use super::state_space::StateSpaceForm;
use super::tiled::{Evaluation, evaluated};
use crate::numeric::simd::{Fma, decay};
use crate::parameter::{Param, Parameter, Role};

/// The system with F = rate·`drift`, whose state has the covariance I. Each order keeps its own,
/// since on a short series building it would be a fifth of the work.
fn whitened(drift: Array2<f64>, rate: f64) -> StateSpaceForm {
    let covariance = Array2::eye(drift.nrows());
    StateSpaceForm::stationary(drift * rate, covariance)
}

radial_kernel! {
    /// The Matérn 1/2 or exponential kernel, k = v·exp(−r), with r the distance in length scales.
    /// Its functions are continuous but have no slope, like a random walk.
    ///
    /// Its parameters are `matern12.variance` and `matern12.length_scale`.
    ///
    /// ```
    /// use gaussproc::kernel::{Matern12, Noise};
    ///
    /// let kernel = Matern12::new() + Noise::new();
    /// ```
    #[doc(alias("exponential", "Ornstein-Uhlenbeck"))]
    Matern12(Exponential)
}

struct Exponential;

impl Evaluation<Self> for Exponential {
    #[inline(always)]
    fn both(_: &Self, fma: Fma, r2: f64) -> (f64, f64) {
        let r = r2.sqrt();
        let e = decay(fma, r);
        (e, -0.5 * e / r)
    }
}

impl Profile for Exponential {
    evaluated!("matern12");

    fn spectrum(&self) -> Option<Frequencies> {
        Some(Frequencies::student(1.0))
    }

    fn state_space(&self) -> Option<StateSpaceForm> {
        static FORM: LazyLock<StateSpaceForm> = LazyLock::new(|| whitened(array![[-1.0]], 1.0));
        Some(FORM.clone())
    }
}

radial_kernel! {
    /// The Matérn 3/2 kernel, k = v·(1 + s)·exp(−s), with s = √3·r and r the distance in length
    /// scales. Its functions have one derivative.
    ///
    /// Its parameters are `matern32.variance` and `matern32.length_scale`.
    ///
    /// ```
    /// use gaussproc::kernel::{Matern32, Noise};
    ///
    /// let kernel = Matern32::new().length_scale(10.0) + Noise::new();
    /// ```
    Matern32(OnceSmooth)
}

pub(super) struct OnceSmooth;

impl Evaluation<Self> for OnceSmooth {
    #[inline(always)]
    fn both(_: &Self, fma: Fma, r2: f64) -> (f64, f64) {
        let s = (3.0 * r2).sqrt();
        let e = decay(fma, s);
        ((1.0 + s) * e, -1.5 * e)
    }
}

impl Profile for OnceSmooth {
    evaluated!("matern32");

    fn spectrum(&self) -> Option<Frequencies> {
        Some(Frequencies::student(3.0))
    }

    fn state_space(&self) -> Option<StateSpaceForm> {
        static FORM: LazyLock<StateSpaceForm> =
            LazyLock::new(|| whitened(array![[0.0, 1.0], [-1.0, -2.0]], 3_f64.sqrt()));
        Some(FORM.clone())
    }

    #[inline(always)]
    fn higher_derivatives(&self, r2: f64) -> [f64; 2] {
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
    ///
    /// ```
    /// use gaussproc::kernel::{Matern52, Noise};
    ///
    /// let kernel = Matern52::new().ard() + Noise::new();
    /// ```
    Matern52(TwiceSmooth)
}

struct TwiceSmooth;

impl Evaluation<Self> for TwiceSmooth {
    #[inline(always)]
    fn both(_: &Self, fma: Fma, r2: f64) -> (f64, f64) {
        let s = (5.0 * r2).sqrt();
        let e = decay(fma, s);
        ((1.0 + s + 5.0 / 3.0 * r2) * e, -5.0 / 6.0 * (1.0 + s) * e)
    }
}

impl Profile for TwiceSmooth {
    evaluated!("matern52");

    fn spectrum(&self) -> Option<Frequencies> {
        Some(Frequencies::student(5.0))
    }

    fn state_space(&self) -> Option<StateSpaceForm> {
        static FORM: LazyLock<StateSpaceForm> = LazyLock::new(|| {
            let a = (1.0_f64 / 3.0).sqrt();
            let b = (8.0_f64 / 3.0).sqrt();
            let drift = array![[0.0, a, 0.0], [-a, 0.0, b], [0.0, -b, -3.0]];
            whitened(drift, 5_f64.sqrt())
        });
        Some(FORM.clone())
    }

    #[inline(always)]
    fn higher_derivatives(&self, r2: f64) -> [f64; 2] {
        let s = (5.0 * r2).sqrt();
        let second = 25.0 / 12.0 * decay(Fma::BASELINE, s);
        [second, -2.5 * second / s]
    }
}

radial_kernel! {
    /// The Matérn kernel of any order ν, k = v·2^(1−ν)/Γ(ν)·s^ν·K_ν(s), with s = √(2ν)·r and r the
    /// distance in length scales. Its functions have as many derivatives as there are whole numbers
    /// from 1 to under ν, and it becomes [`Rbf`](super::Rbf) as ν grows.
    ///
    /// Its parameters are `matern.variance`, `.length_scale` and `.smoothness`.
    ///
    /// ```
    /// use gaussproc::kernel::{Matern, Noise};
    ///
    /// let kernel = Matern::new().smoothness(1.0) + Noise::new();
    /// ```
    Matern(AnyOrder(Table::of(1.5)))
}

impl Matern {
    /// Sets ν, as a number to start from or a [`Param`]. The automatic value is 3/2. A value
    /// over 10¹² is an error, since the kernel is then an [`Rbf`](super::Rbf) to twelve digits.
    #[must_use]
    pub fn smoothness(mut self, nu: impl Into<Param>) -> Self {
        self.inner.shape[0].param = nu.into();
        self
    }
}

struct AnyOrder(Arc<Table>);

impl Evaluation<Self> for AnyOrder {
    #[inline(always)]
    fn both(profile: &Self, _fma: Fma, r2: f64) -> (f64, f64) {
        let [value, derivative, ..] = profile.0.at(r2);
        (value, derivative)
    }
}

impl Profile for AnyOrder {
    evaluated!("matern");

    fn shape(&self) -> Vec<Parameter> {
        vec![Parameter {
            typical: 1.5,
            ceiling: MOST_SMOOTHNESS,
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

    fn spectrum(&self) -> Option<Frequencies> {
        Some(Frequencies::student(2.0 * self.0.nu))
    }

    fn state_space(&self) -> Option<StateSpaceForm> {
        match self.0.nu {
            0.5 => Exponential.state_space(),
            1.5 => OnceSmooth.state_space(),
            2.5 => TwiceSmooth.state_space(),
            _ => None,
        }
    }

    fn is_differentiable(&self) -> bool {
        self.0.nu > 1.0
    }
}
