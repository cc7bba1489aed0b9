//! Learning again.

use crate::error::Result;
use crate::learn::search::FitOptions;
use crate::model::Model;
use crate::posterior::Posterior;

impl Posterior {
    /// Learns the hyperparameters again on the present data. It is the search of a fresh fit, with
    /// the present values as one more start, so it is as good and usually quicker.
    ///
    /// Only what you said about the model stays. The average, a `Linear` kernel's centre, automatic
    /// bounds and any inducing points come from the present data.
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
    /// # Errors
    /// As [`GaussianProcess::fit_with`](crate::GaussianProcess::fit_with).
    pub fn refit_with(&self, options: FitOptions) -> Result<Self> {
        let old = &self.model;
        self.check_room_for(&self.plan, old.readings())?;
        let model = Model::new(&old.settings, old.x.clone(), old.given.clone())?;
        super::run::fit(model, Some(self), options)
    }
}
