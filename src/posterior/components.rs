//! The parts that a prediction is the sum of.

use ndarray::ArrayView2;

use super::predict::in_chunks;
use super::{Posterior, Prediction};
use crate::data::points::Inputs;
use crate::error::Result;
use crate::kernel::Node;

impl Posterior {
    /// The names of the kernel's outermost terms, in order and without its noise. The means of
    /// these components and of [`Self::predict_trend`] add up to that of [`Self::predict`].
    ///
    /// A term that you did not name goes by its automatic name, such as `rbf_2`, and a product by
    /// the names of its factors, such as `rbf_2 * periodic`.
    pub fn component_names(&self) -> Vec<String> {
        self.model.expression.component_names()
    }

    /// The mean and variance at each point of `x` of one term of the latent function:
    /// kₐᵀK⁻¹(y − m) and kₐ(x, x) − kₐᵀK⁻¹kₐ, with kₐ the kernel of that term alone. The variance
    /// also includes the uncertainty of an estimated mean.
    ///
    /// `name` is one of [`Self::component_names`], or the full name of a term of an inner sum. In
    /// `(a + b) * c`, the component `a` has the kernel `a * c`.
    ///
    /// **Cost:** as [`Self::predict`].
    ///
    /// ```
    /// use gaussproc::GaussianProcess;
    /// use gaussproc::kernel::{Cosine, Linear, Noise};
    ///
    /// let x: Vec<f64> = (0..48).map(f64::from).collect();
    /// let wave = |x: f64| (std::f64::consts::TAU * x / 12.0).sin();
    /// let y: Vec<f64> = x.iter().map(|&x| 0.3 * x + wave(x)).collect();
    /// let season = Cosine::new().period(12.0).named("season");
    /// let kernel = Linear::new() + season + Noise::new().variance(0.01);
    /// let posterior = GaussianProcess::new(kernel).condition(&x, &y)?;
    ///
    /// assert_eq!(posterior.component_names(), ["linear", "season"]);
    /// let season = posterior.predict_component("season", &[51.0])?;
    /// assert!((season.mean[0] - wave(51.0)).abs() < 0.01);
    /// # Ok::<(), gaussproc::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`Self::predict`], or if `name` is unknown, is noise, or is only a factor of a product.
    /// The message lists the terms.
    pub fn predict_component(&self, name: &str, x: &(impl Inputs + ?Sized)) -> Result<Prediction> {
        let part = self.model.expression.component(name)?;
        self.part(Some(&part), self.model.accept(x.to_array()?)?.view())
    }

    /// The model's [`Mean`](crate::Mean) at each point of `x`, without any term of the kernel. Its
    /// variance is zero unless it is estimated, as `Constant`, `Linear` and `parametric` are.
    ///
    /// **Cost:** O(p).
    ///
    /// ```
    /// use gaussproc::GaussianProcess;
    /// use gaussproc::kernel::Rbf;
    ///
    /// let posterior = GaussianProcess::new(Rbf::new()).condition(&[0.0, 1.0], &[3.0, 5.0])?;
    /// assert_eq!(posterior.predict_trend(&[0.2])?.mean[0], 4.0);
    /// # Ok::<(), gaussproc::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`Self::predict`].
    pub fn predict_trend(&self, x: &(impl Inputs + ?Sized)) -> Result<Prediction> {
        self.part(None, self.model.accept(x.to_array()?)?.view())
    }

    /// A term of the kernel, or else the mean.
    fn part(&self, term: Option<&Node>, x: ArrayView2<f64>) -> Result<Prediction> {
        in_chunks(x, |x| {
            let (mean, variance) = match term {
                Some(term) => self.solution()?.component(term, x)?,
                None => self.solution()?.trend(x)?,
            };
            Prediction::checked(mean, variance)
        })
    }
}
