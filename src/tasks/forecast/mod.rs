//! Forecasts with no kernel to write.
//!
//! `scale` chooses what is modelled, `seasons` finds periods, and `structure` is the kernel and its
//! priors.

mod backtest;
mod outlook;
mod scale;
mod seasons;
mod structure;

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis};

use crate::data::observations::Targets;
use crate::data::points::{Inputs, table};
use crate::error::{Error, Result};
use crate::numeric::slices::{self, median};

pub use backtest::Backtest;
pub use outlook::{Components, Forecast};

/// A reading is wild if it lies this many robust deviations from what the others predict. Once some
/// are set aside, only far wilder ones are worth another fit.
const WILD: f64 = 7.0;

/// If more than this share of the readings seem wild, such jumps are part of the series.
const MOST_WILD: f64 = 0.05;

/// So many readings in a row are a new level, and at the end of a series two are.
const RUN: usize = 5;

const MOST_SEASONS: usize = 4;

/// Forecasts a series as a level, a damped slope and seasons that drift, on a scale that suits it.
///
/// ```
/// use gaussproc::Forecaster;
///
/// let month: Vec<f64> = (0..72).map(f64::from).collect();
/// let sales = |t: f64| 200.0 + 2.0 * t + 30.0 * (t * std::f64::consts::TAU / 12.0).sin();
/// let y: Vec<f64> = month.iter().map(|&t| sales(t) + 4.0 * (t * t).sin()).collect();
///
/// let forecast = Forecaster::new().fit(&month, &y)?;
/// assert_eq!(forecast.seasons(), [12.0]);
/// let band = forecast.predict_quantiles(&[80.0], &[0.025, 0.975])?;
/// assert!(band[(0, 0)] < sales(80.0) && sales(80.0) < band[(0, 1)]);
/// # Ok::<(), gaussproc::Error>(())
/// ```
#[derive(Debug, Clone, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Forecaster {
    /// None if they are to be found.
    seasons: Option<Vec<f64>>,
    #[cfg_attr(feature = "serde", serde(default))]
    is_signed: bool,
}

impl Forecaster {
    /// The forecaster that finds any seasons itself.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a season with this `period`, in the units of time. Up to four may be given, and no
    /// other is then looked for. One of under two readings has no effect.
    #[must_use]
    pub fn season(mut self, period: f64) -> Self {
        self.seasons.get_or_insert_default().push(period);
        self
    }

    /// Says that the series has no season.
    #[must_use]
    pub fn without_seasons(mut self) -> Self {
        self.seasons = Some(Vec::new());
        self
    }

    /// Says that the series may go below zero, as a temperature or a balance can, even if it has
    /// not yet. Otherwise a series without negative readings is taken for an amount, and no
    /// forecast is negative.
    #[must_use]
    pub fn signed(mut self) -> Self {
        self.is_signed = true;
        self
    }

    /// Learns from the readings `y` at the times `t`, which may be in any unit, spacing and order.
    ///
    /// `t` may have more columns after the first: covariates, such as 1 on a holiday, which get a
    /// slope each and must be given for every prediction too. A few wild readings are set aside.
    ///
    /// # Errors
    /// If the data are empty, not finite or of different lengths, or a season is not positive and
    /// finite.
    pub fn fit(&self, t: &(impl Inputs + ?Sized), y: &(impl Targets + ?Sized)) -> Result<Forecast> {
        let (x, y) = checked(t, y)?;
        self.learn(x.view(), &y)
    }

    fn learn(&self, x: ArrayView2<f64>, y: &Array1<f64>) -> Result<Forecast> {
        let given = self.seasons.as_deref().unwrap_or_default();
        if given.len() > MOST_SEASONS
            || !given
                .iter()
                .all(|period| period.is_normal() && *period > 0.0)
        {
            return Err(Error::argument(
                "season",
                format!("is given as {given:?}"),
                "give up to four positive, finite periods",
            ));
        }
        let mut kept = slices::order(x.column(0).iter().copied());
        let mut outliers = Vec::new();
        let mut round = 0;
        let mut earlier = None;
        loop {
            round += 1;
            let at = x.select(Axis(0), &kept);
            let readings = y.select(Axis(0), &kept);
            let (posterior, scale, surprises) = structure::fit(&at, &readings, self, &mut earlier)?;
            let mut wild = wild(&surprises, WILD * f64::from(round));
            wild.retain(|&i| {
                !is_step(posterior.targets(), i) && !is_step(posterior.targets(), i + 1)
            });
            if wild.is_empty()
                || round == 4
                || (outliers.len() + wild.len()) as f64 > MOST_WILD * y.len() as f64 + 1.0
            {
                outliers.sort_unstable();
                let rows = x.outer_iter().map(|row| row.to_vec()).collect();
                return Ok(Forecast {
                    forecaster: self.clone(),
                    x: rows,
                    y: y.to_vec(),
                    outliers,
                    scale,
                    posterior,
                });
            }
            outliers.extend(wild.iter().rev().map(|&place| kept.remove(place)));
        }
    }
}

/// The times and covariates as a table, and the readings.
fn checked(
    t: &(impl Inputs + ?Sized),
    y: &(impl Targets + ?Sized),
) -> Result<(Array2<f64>, Array1<f64>)> {
    let x = table("t", t.to_array()?)?;
    let y = y.to_observations();
    y.check(x.nrows())?;
    if x.is_empty() {
        return Err(Error::argument(
            "t",
            "has no rows",
            "pass at least one reading",
        ));
    } else if y != crate::Observations::new(&y.values) {
        return Err(Error::unsupported(
            "a forecaster takes plain readings",
            "pass the values alone, or write a kernel",
        ));
    }
    Ok((x.into_owned(), y.values.into()))
}

/// The places of the wild readings among these `surprises`. One also surprises its neighbours, but
/// less.
fn wild(surprises: &Array1<f64>, deviations: f64) -> Vec<usize> {
    let n = surprises.len();
    let centre = median(surprises.iter().copied());
    let sizes = (surprises - centre).abs();
    let least = (deviations * 1.4826 * median(sizes.iter().copied())).max(2.0);
    let is_peak =
        |i: usize| (i.saturating_sub(1)..n.min(i + 2)).all(|other| sizes[other] <= sizes[i]);
    let top = sizes.fold(0.0, |top, size| size.max(top));
    (0..n)
        .filter(|&i| n >= 12 && sizes[i] > least.max(0.1 * top) && is_peak(i))
        .collect()
}

/// Whether the series moves to a new level at `place`: the few readings before the jump stay on one
/// side of it, and those after it on the other. The last reading alone shows nothing.
fn is_step(z: ArrayView1<f64>, place: usize) -> bool {
    let n = z.len();
    (2..n - 1).contains(&place) && {
        let is_after = |i: usize| (z[i] - z[place]).abs() < (z[i] - z[place - 1]).abs();
        (place.saturating_sub(RUN)..n.min(place + RUN)).all(|i| is_after(i) == (i >= place))
    }
}
