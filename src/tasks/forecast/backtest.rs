//! How a forecaster would have done in the past.

use ndarray::Array1;

use super::forecaster::Forecaster;
use super::outlook::Forecast;
use super::series::Series;
use crate::error::{Error, Result};
use crate::{Inputs, Targets};

/// Scores from [`Forecaster::backtest`], with one element for each number of readings ahead.
#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Backtest {
    /// The mean absolute error of the median, in the units of `y`.
    #[cfg_attr(feature = "serde", serde(with = "crate::numeric::plain::list"))]
    pub mean_absolute_error: Array1<f64>,
    /// The share of readings within the central 95 % band.
    #[cfg_attr(feature = "serde", serde(with = "crate::numeric::plain::list"))]
    pub coverage: Array1<f64>,
}

impl Forecaster {
    /// Fits afresh at this many `origins`, spread over the later half of the series, and scores
    /// each forecast of the next `horizon` readings.
    ///
    /// **Cost:** one [`Self::fit`] for each of the `origins`.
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
        let series = Series::new(t, y, 0)?;
        let rows = series.rows();
        let last = rows.saturating_sub(horizon);
        if horizon == 0 || origins == 0 || last < origins.saturating_add(2) {
            let problem = format!("is {horizon}, with {origins} origins and {rows} readings");
            let remedy = "make both positive, and together at least two fewer than the readings";
            return Err(Error::argument("horizon", problem, remedy));
        }
        let stride = (last.saturating_sub(rows / 2) / origins).max(1);
        let mut errors = Array1::zeros(horizon);
        let mut covered = Array1::zeros(horizon);
        for origin in (0..origins).map(|k| last - k * stride) {
            let forecast = Forecast::new(self, series.slice(0..origin))?;
            let next = series.slice(origin..origin + horizon);
            let bands = forecast.predict_quantiles(&next.x, &[0.025, 0.5, 0.975])?;
            errors += &(&next.y - &bands.column(1)).abs();
            for (ahead, band) in bands.outer_iter().enumerate() {
                covered[ahead] += f64::from((band[0]..=band[2]).contains(&next.y[ahead]));
            }
        }
        Ok(Backtest {
            mean_absolute_error: errors / origins as f64,
            coverage: covered / origins as f64,
        })
    }
}
