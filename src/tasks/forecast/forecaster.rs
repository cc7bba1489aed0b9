//! What a user may say about a series.

use super::saved;
use crate::error::{Error, Result};

const MOST_SEASONS: usize = 4;

/// Forecasts a series as a level with a short memory, growth and seasons that drift, on a scale that
/// suits it. Small counts and sparse amounts get models of their own.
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
///
/// # Calls by task
///
/// | To | Call |
/// |---|---|
/// | Leave everything to the data | [`new`](Self::new) |
/// | Say which seasons there are | [`season`](Self::season), [`without_seasons`](Self::without_seasons) |
/// | Say whether it can be negative | [`signed`](Self::signed), [`amount`](Self::amount) |
/// | Bound the memory of a live forecast | [`keep`](Self::keep) |
/// | Learn a series | [`fit`](Self::fit) |
/// | See how it would have done in the past | [`backtest`](Self::backtest) |
///
/// # Costs
///
/// The series has n readings. The model is learnt on a window of the latest w of them: at least 1,500 if there are that
/// many, and up to 30,000 for long seasons. For small counts it is 500 to 3,000. Its kernel has s states, most of them
/// two for each harmonic of a season. [The guide](crate::guide::forecasting) describes the model.
#[doc(alias = "time series")]
#[derive(Debug, Clone, Default, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(from = "super::file::Settings")
)]
pub struct Forecaster {
    /// None if they are to be found.
    pub(super) seasons: Option<Vec<f64>>,
    /// None if the readings are to show it.
    pub(super) sign: Option<Sign>,
    /// The most rows that a forecast holds.
    pub(super) keep: Option<usize>,
}

saved! {
    #[derive(Debug, Clone, Copy, PartialEq)]
    pub(super) enum Sign {
        Signed,
        Amount,
    }
}

impl Forecaster {
    /// The forecaster that finds any seasons itself.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a season with this `period`, in the units of time. Up to four may be given, and no other is then looked
    /// for. A period shorter than two steps between readings has no effect.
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
    /// not yet. Otherwise that follows from the readings: it may if one has, or if their noise does not
    /// shrink towards zero and they are not counts.
    #[must_use]
    pub fn signed(mut self) -> Self {
        self.sign = Some(Sign::Signed);
        self
    }

    /// Says that the series is an amount, which cannot go below zero, so no forecast is negative. It is the opposite of
    /// [`Self::signed`].
    #[must_use]
    pub fn amount(mut self) -> Self {
        self.sign = Some(Sign::Amount);
        self
    }

    /// Lets a forecast hold no more than so many of the latest `rows`, which bounds its memory and its
    /// file. When it is full, [`add`](super::Forecast::add) forgets the oldest eighth at once.
    #[must_use]
    pub fn keep(mut self, rows: usize) -> Self {
        self.keep = Some(rows);
        self
    }

    pub(super) fn check(&self) -> Result<()> {
        if self.keep == Some(0) {
            let remedy = "keep at least one row, and several cycles of any season";
            return Err(Error::argument("keep", "is 0", remedy));
        }
        let given = self.seasons.as_deref().unwrap_or_default();
        let is_period = |period: &f64| period.is_normal() && *period > 0.0;
        if given.len() <= MOST_SEASONS && given.iter().all(is_period) {
            return Ok(());
        }
        let remedy = "give up to four positive, finite periods";
        Err(Error::argument(
            "season",
            format!("is given as {given:?}"),
            remedy,
        ))
    }
}
