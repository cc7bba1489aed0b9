//! What the model held before it saw the data.

use ndarray::Array1;

use super::Posterior;
use super::predict::each_chunk;
use crate::data::points::Inputs;
use crate::error::{Result, check_finite};
use crate::model::likelihood::Likelihood;

impl Posterior {
    /// The distribution of an observation, given the latent function.
    pub fn likelihood(&self) -> Likelihood {
        self.model.settings.likelihood
    }

    /// k(x, x) at each point of `x`, without `Noise`: the variance that the kernel gives the latent
    /// function before any data.
    ///
    /// **Cost:** O(p).
    ///
    /// # Errors
    /// If `x` is not as [`Self::predict`] needs it, or a variance overflows.
    pub fn prior_variance(&self, x: &(impl Inputs + ?Sized)) -> Result<Array1<f64>> {
        let mut variances = Vec::new();
        each_chunk(self.model.accept(x.to_array()?)?.view(), |x| {
            variances.extend(self.covariance.signal().variances(x));
            Ok(())
        })?;
        check_finite("a prior variance", &variances)?;
        Ok(variances.into())
    }
}
