//! Several outputs at once.

use ndarray::{ArrayView2, AsArray, Ix2};

use super::GaussianProcess;
use crate::data::Data;
use crate::data::number::Number;
use crate::data::points::{Inputs, Points, with_two_axes};
use crate::error::Result;
use crate::learn::search::{self, FitOptions, Study};
use crate::model::Model;
use crate::model::outputs::Detrended;
use crate::posterior::VectorPosterior;

impl GaussianProcess {
    /// [`Self::fit`] of several outputs that were all read at the points of `x`, such as a simulator's curve or a
    /// machine's next state. `y` is a two-dimensional ndarray, rows by outputs, each in its own units.
    ///
    /// They share the kernel's values and one factorisation, so a hundred outputs cost about as much as a few. Each
    /// output has its own mean level or coefficients, and one scale factor that multiplies both its function and its
    /// noise. So only the ratios between any variances that you give matter. Outputs that need different length scales
    /// are better fitted apart, and [`Coregional`](crate::kernel::Coregional) is for those that were read at different
    /// points.
    ///
    /// **Cost:** as [`Self::fit`], learning from at most 32 of the q outputs. Then it conditions on them all, which on
    /// the dense solver takes O(n³ + q·n²).
    ///
    /// ```
    /// use gaussproc::GaussianProcess;
    /// use gaussproc::kernel::Matern52;
    /// use gaussproc::ndarray::Array2;
    ///
    /// let rates: Vec<f64> = (1..=20).map(|i| 0.1 * f64::from(i)).collect();
    /// let curves = Array2::from_shape_fn((20, 50), |(run, step)| (-rates[run] * step as f64 / 10.0).exp());
    /// let model = GaussianProcess::new(Matern52::new()).fit_outputs(&rates, &curves)?;
    ///
    /// let curve = model.predict_observed(&[0.75])?;
    /// assert!((curve.mean[(0, 10)] - (-0.75_f64).exp()).abs() < 1e-3);
    /// assert_eq!(curve.variance[(0, 0)], 0.0); // every run starts at 1
    /// # Ok::<(), gaussproc::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`Self::fit`]; unless `y` has a row for each point and at least one column; or if the model has another
    /// likelihood than the normal one, `Transform::BoxCox`, `Coregional`, or a mean that is your own function.
    #[doc(alias = "multi-output")]
    pub fn fit_outputs<'a, T: Number + 'a>(
        &self,
        x: &(impl Inputs + ?Sized),
        y: impl AsArray<'a, T, Ix2>,
    ) -> Result<VectorPosterior> {
        self.fit_outputs_with(x, y, FitOptions::new())
    }

    /// [`Self::fit_outputs`], with a choice of optimiser, starts and observer.
    ///
    /// **Cost:** as [`Self::fit_outputs`].
    ///
    /// # Errors
    /// As [`Self::fit_outputs`], or if the options are not valid.
    pub fn fit_outputs_with<'a, T: Number + 'a>(
        &self,
        x: &(impl Inputs + ?Sized),
        y: impl AsArray<'a, T, Ix2>,
        options: FitOptions,
    ) -> Result<VectorPosterior> {
        let y = with_two_axes("y", T::widen("y", y.into().into_dyn())?)?;
        self.fit_columns(Points::new(x.to_array()?)?, y.view(), options)
    }

    fn fit_columns(
        &self,
        x: Points,
        y: ArrayView2<f64>,
        options: FitOptions,
    ) -> Result<VectorPosterior> {
        let (settings, warp) = self.settings.for_outputs()?;
        let outputs = Detrended::new(&Model::lay_out(&settings, x.columns(), false)?, warp, &x, y)?;
        let data = Data::new(x, outputs.observations())?;
        let study = Study::of_one(Model::new(&settings, &data)?.into(), data, &options)?;
        let shared = search::fit(&study, None, options)?.remove(0);
        VectorPosterior::new(shared, y.to_owned(), warp)
    }
}
