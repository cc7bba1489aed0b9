//! Which columns matter.

use ndarray::{Array2, Axis};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::Posterior;
use crate::data::points::Inputs;
use crate::error::{Error, Result, check_count};
use crate::numeric::sensitivity::total_indices;

/// The random points that stand for a box.
const IN_A_BOX: usize = 4096;

impl Posterior {
    /// How much each column matters, from 0 to 1: the share of the predicted mean's variance over the rows of `x` that
    /// involves that column, alone or together with others. With several classes, their probabilities take the place of
    /// the mean.
    ///
    /// It is Sobol's total index, E\[(f(x) − f(x′))²\]/(2·Var f), where x′ takes that one column from another row. An
    /// interaction between columns counts in full for each of them, so the sum may pass 1. A thousand rows give about
    /// two digits. With more than 16 columns, those that matter least are judged on fewer rows.
    ///
    /// **Cost:** d + 1 calls of [`Self::predict_mean`] at the p points. Past 16 columns it is about 33 such calls, or
    /// more if p is small. With several classes each call is [`Self::predict_probabilities`].
    ///
    /// ```
    /// use gaussproc::GaussianProcess;
    /// use gaussproc::kernel::{Noise, Rbf};
    ///
    /// let x: Vec<[f64; 2]> = (0..50).map(|i| [f64::from(i % 7), f64::from(i % 11)]).collect();
    /// let y: Vec<f64> = x.iter().map(|x| (x[1] / 3.0).sin()).collect();
    /// let posterior = GaussianProcess::new(Rbf::new().ard() + Noise::new()).fit(&x, &y)?;
    /// let shares = posterior.importances(&x)?;
    /// assert!(shares[0] < 0.01 && shares[1] > 0.8);
    /// # Ok::<(), gaussproc::Error>(())
    /// ```
    ///
    /// # Errors
    /// If `x` is empty, or as [`Self::predict_mean`].
    #[doc(alias("Sobol", "sensitivity"))]
    pub fn importances(&self, x: &(impl Inputs + ?Sized)) -> Result<Vec<f64>> {
        let x = self.model.accept(x.to_array()?)?;
        if x.nrows() == 0 {
            return Err(Error::argument("x", "is empty", "give a sample of rows"));
        }
        total_indices(x.view(), |x| match self.model.latents {
            1 => Ok(self.predict_mean(x)?.insert_axis(Axis(1))),
            _ => self.predict_probabilities(x),
        })
    }

    /// [`Self::importances`] over a box, with the least and greatest value of each column as its `bounds`.
    ///
    /// **Cost:** as [`Self::importances`], with p = 4,096.
    ///
    /// # Errors
    /// Unless there is one pair of finite bounds for each column.
    pub fn importances_within(&self, bounds: &[(f64, f64)]) -> Result<Vec<f64>> {
        let columns = self.inputs().ncols();
        check_count(
            "bounds",
            "pairs",
            bounds.len(),
            columns,
            "give one for each column",
        )?;
        if let Some(c) = bounds
            .iter()
            .position(|(least, greatest)| !(greatest - least).is_finite())
        {
            let problem = format!("is not finite in column {c}");
            return Err(Error::argument(
                "bounds",
                problem,
                "give the ends of the box",
            ));
        }
        let mut rng = StdRng::seed_from_u64(0);
        let within = |(least, greatest): (f64, f64), share: f64| least + share * (greatest - least);
        self.importances(&Array2::from_shape_fn((IN_A_BOX, columns), |(_, c)| {
            within(bounds[c], rng.random())
        }))
    }
}
