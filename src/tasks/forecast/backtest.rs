//! How a forecaster would have done in the past.

use ndarray::{Array1, Axis, s};

use super::{Forecaster, checked};
use crate::data::observations::Targets;
use crate::data::points::Inputs;
use crate::error::{Error, Result};
use crate::numeric::slices;

/// Scores from [`Forecaster::backtest`], with one element for each number of readings ahead.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Backtest {
    /// The mean absolute error of the median, in the units of `y`.
    pub mean_absolute_error: Array1<f64>,
    /// The share of readings within the central 95 % band.
    pub coverage: Array1<f64>,
}

impl Forecaster {
    /// Fits afresh at this many `origins`, spread over the later half of the series, and scores
    /// each forecast of the next `horizon` readings.
    ///
    /// # Errors
    /// As [`Self::fit`], or if a count is zero or the series is too short for them.
    pub fn backtest(
        &self,
        t: &(impl Inputs + ?Sized),
        y: &(impl Targets + ?Sized),
        horizon: usize,
        origins: usize,
    ) -> Result<Backtest> {
        let (x, y) = checked(t, y)?;
        let order = slices::order(x.column(0).iter().copied());
        let last = y.len().saturating_sub(horizon);
        if horizon == 0 || origins == 0 || last < origins.saturating_add(2) {
            let problem = format!(
                "is {horizon}, with {origins} origins and {} readings",
                y.len()
            );
            return Err(Error::argument(
                "horizon",
                problem,
                "make both positive, and together at least two fewer than the readings",
            ));
        }
        let x = x.select(Axis(0), &order);
        let y = y.select(Axis(0), &order);
        let stride = (last.saturating_sub(y.len() / 2) / origins).max(1);
        let [mut errors, mut covered] = [(); 2].map(|()| Array1::zeros(horizon));
        for origin in (0..origins).map(|k| last - k * stride) {
            let forecast =
                self.learn(x.slice(s![..origin, ..]), &y.slice(s![..origin]).to_owned())?;
            let bands = forecast.predict_quantiles(
                &x.slice(s![origin..origin + horizon, ..]),
                &[0.025, 0.5, 0.975],
            )?;
            for (ahead, band) in bands.outer_iter().enumerate() {
                errors[ahead] += (y[origin + ahead] - band[1]).abs();
                covered[ahead] += f64::from((band[0]..=band[2]).contains(&y[origin + ahead]));
            }
        }
        Ok(Backtest {
            mean_absolute_error: errors / origins as f64,
            coverage: covered / origins as f64,
        })
    }
}
