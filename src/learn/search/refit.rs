//! Learning again.

use super::options::FitOptions;
use super::run::fit;
use super::study::Study;
use crate::error::Result;
use crate::model::Model;
use crate::posterior::Posterior;

impl Posterior {
    /// Learns the hyperparameters again on the present data. It is the search of a fresh fit, with
    /// the present values as one more start, so it is as good and usually quicker.
    ///
    /// The settings that you gave stay, and everything automatic is chosen again. A `Linear` kernel's centre, automatic
    /// bounds and any inducing points come from the present data.
    ///
    /// **Cost:** as [`GaussianProcess::fit`](crate::GaussianProcess::fit).
    ///
    /// ```
    /// use gaussproc::GaussianProcess;
    /// use gaussproc::kernel::{Noise, Rbf};
    ///
    /// let gp = GaussianProcess::new(Rbf::new() + Noise::new());
    /// let mut posterior = gp.fit(&[0.0, 1.0, 2.0, 3.0], &[0.0, 0.8, 0.9, 0.1])?;
    /// posterior.add(&[4.0, 5.0, 6.0], &[-0.8, -1.0, -0.3])?;
    /// let better = posterior.refit()?;
    /// assert!(better.log_marginal_likelihood() > posterior.log_marginal_likelihood());
    /// # Ok::<(), gaussproc::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`GaussianProcess::fit`](crate::GaussianProcess::fit).
    pub fn refit(&self) -> Result<Self> {
        self.refit_with(FitOptions::new())
    }

    /// [`Self::refit`], with a choice of optimiser, starts and observer.
    /// [`Starts::Initial`](crate::Starts::Initial) makes one run from the present values, which is
    /// quickest where the data have changed little.
    ///
    /// **Cost:** as [`GaussianProcess::fit_with`](crate::GaussianProcess::fit_with).
    ///
    /// # Errors
    /// As [`GaussianProcess::fit_with`](crate::GaussianProcess::fit_with).
    pub fn refit_with(&self, options: FitOptions) -> Result<Self> {
        let request = self.request_beside(self.data().readings())?;
        // A draw of the sampler takes more of its parameters as known than the user does.
        let mut model = Model::new(&self.model.settings, self.data())?;
        model.latents = self.model.latents;
        let mut study = Study::of_one(model.into(), self.data().clone(), &options)?;
        study.members[0].problem.request = request;
        Ok(fit(&study, Some(&self.estimates), options)?.remove(0))
    }
}
