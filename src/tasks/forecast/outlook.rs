//! What a fitted forecaster says.

use std::fmt;

use ndarray::{Array1, Array2, CowArray, Ix2};
use rand::Rng;

use super::forecaster::Forecaster;
use super::learning;
use super::model::{Learnt, Model};
use super::monitor::Monitor;
use super::series::{self, Series};
use crate::data::points::table;
use crate::error::{Result, check_count};
use crate::numeric::rounded::{Rounded, significant};
use crate::tasks::scales;
use crate::{Inputs, Posterior, Targets};

impl Forecaster {
    /// Learns from the readings `y` at the times `t`, which may be in any unit, spacing and order.
    ///
    /// `t` may have more columns after the first: covariates, such as 1 on a holiday, which get a
    /// slope each and must be given for every prediction too.
    ///
    /// **Cost:** a search whose likelihoods each take O(w·s²), or O(w²) on even steps where that is quicker. Readings
    /// before the window add a few passes of the same kind, which are linear in n.
    ///
    /// # Errors
    /// If the data are empty, not finite or of different lengths, a season is not positive and
    /// finite, or no rows are to be kept.
    pub fn fit(&self, t: &(impl Inputs + ?Sized), y: &(impl Targets + ?Sized)) -> Result<Forecast> {
        Forecast::new(self, Series::new(t, y, 0)?)
    }
}

/// A series that has been learnt, from [`Forecaster::fit`]. It prints as a summary.
///
/// Every `t` here must have the same columns as in the fit: the time, and then any covariates.
///
/// ```
/// use gaussproc::Forecaster;
///
/// let t: Vec<f64> = (0..40).map(f64::from).collect();
/// let y: Vec<f64> = t.iter().map(|t| 50.0 + t + (t * t).sin()).collect();
/// let mut forecast = Forecaster::new().fit(&t, &y)?;
/// forecast.add(&[40.0], &[90.5])?;
/// let band = forecast.predict_quantiles(&[41.0], &[0.025, 0.975])?;
/// assert!(band[(0, 0)] < band[(0, 1)]);
/// # Ok::<(), gaussproc::Error>(())
/// ```
///
/// # Calls by task
///
/// | To | Call |
/// |---|---|
/// | Forecast | [`predict_quantiles`](Self::predict_quantiles), [`predict_mean`](Self::predict_mean) |
/// | Draw whole paths, for totals and peaks | [`sample`](Self::sample) |
/// | Judge whether a reading is unusual | [`predict_cdf`](Self::predict_cdf), [`outliers`](Self::outliers) |
/// | Take new readings | [`add`](Self::add) |
/// | See what was learnt | [`seasons`](Self::seasons), [`components`](Self::components), [`posterior`](Self::posterior) |
/// | Save and load, with the feature `serde` | `save`, `load` |
///
/// # Costs
///
/// The letters are those of a [`Forecaster`](crate::Forecaster#costs), and a call asks about p times. Forecasts are
/// conditioned on the window alone. For measurements, the first question about a time before the window conditions on
/// all n readings, and the result is kept until the next `add`.
#[derive(Debug, Clone)]
pub struct Forecast {
    pub(super) forecaster: Forecaster,
    /// Every row that is kept.
    pub(super) series: Series,
    /// The rows that were ever given.
    pub(super) given: usize,
    pub(super) model: Model,
    pub(super) monitor: Monitor,
    /// The numbers of the model's wild rows, in ascending order.
    pub(super) outliers: Vec<usize>,
}

/// The parts of a forecast at some times, in the units of `y`. They add up to its median, or for small
/// counts and sparse amounts to its mean.
#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Components {
    /// The level, with the effect of any covariates.
    #[cfg_attr(feature = "serde", serde(with = "crate::numeric::plain::list"))]
    pub level: Array1<f64>,
    /// What each of [`Forecast::seasons`] adds to the level and the seasons before it.
    #[cfg_attr(feature = "serde", serde(with = "crate::numeric::plain::lists"))]
    pub seasons: Vec<Array1<f64>>,
}

impl Forecast {
    pub(super) fn new(forecaster: &Forecaster, all: Series) -> Result<Self> {
        forecaster.check()?;
        let given = all.rows();
        let series = match forecaster.keep {
            Some(rows) => all.last(rows),
            None => all,
        };
        let mut learnt = learning::choose(forecaster, &series)?;
        if let Learnt::Measured(learnt) = &mut learnt {
            let older = learning::older_wild(&series, learnt)?;
            learnt.wild.extend(older);
        }
        let model = learnt.given(&series, false)?;
        Ok(Self {
            forecaster: forecaster.clone(),
            monitor: Monitor::new(model.interval(series.rows())),
            outliers: outliers(&model),
            series,
            given,
            model,
        })
    }

    pub(super) fn accept<'a>(
        &self,
        t: &'a (impl Inputs + ?Sized),
    ) -> Result<CowArray<'a, f64, Ix2>> {
        let x = table("t", t.to_array()?)?;
        if x.is_empty() {
            return Ok(Array2::zeros((0, self.series.x.ncols())).into());
        }
        let remedy = "give each row its time and the covariates that the fit had";
        check_count("t", "columns", x.ncols(), self.series.x.ncols(), remedy)?;
        Ok(x)
    }

    /// The quantiles of a reading at each time, as times by `levels`.
    ///
    /// **Cost:** as [`Self::predict_mean`], plus a numerical search for each time and level. For counts, each level
    /// repeats the prediction.
    ///
    /// # Errors
    /// As [`Self::predict_mean`], or if a level is not strictly between 0 and 1.
    pub fn predict_quantiles(
        &self,
        t: &(impl Inputs + ?Sized),
        levels: &[f64],
    ) -> Result<Array2<f64>> {
        (self.model).quantiles(&self.series, self.accept(t)?.view(), levels)
    }

    /// The chance that a reading at each time is at or under its `y`. Ask before you [`add`](Self::add) a
    /// reading, and a chance near 0 or 1 marks it as an anomaly.
    ///
    /// **Cost:** as [`Self::predict_mean`].
    ///
    /// # Errors
    /// As [`Self::predict_mean`], or if `y` is not finite or does not match `t`.
    #[doc(alias = "anomaly")]
    pub fn predict_cdf(
        &self,
        t: &(impl Inputs + ?Sized),
        y: &(impl Targets + ?Sized),
    ) -> Result<Array1<f64>> {
        let x = self.accept(t)?;
        (self.model).cdf(&self.series, x.view(), &series::plain(y, x.nrows())?)
    }

    /// The expected reading at each time, leaving out the small chance of an outlier.
    ///
    /// **Cost:** as [`Posterior::predict`] on the window, which is O(p·(s² + log w)) in state space.
    ///
    /// # Errors
    /// If `t` is not finite or has other columns than in the fit, or a result overflows.
    pub fn predict_mean(&self, t: &(impl Inputs + ?Sized)) -> Result<Array1<f64>> {
        self.model.means(&self.series, self.accept(t)?.view())
    }

    /// `count` whole paths of readings at the times `t`, one path a row, for totals and peaks.
    ///
    /// **Cost:** as [`Posterior::sample`] on the window.
    ///
    /// # Errors
    /// As [`Self::predict_mean`], or if the draws or their covariance matrix would pass the memory limit.
    pub fn sample(
        &self,
        t: &(impl Inputs + ?Sized),
        count: usize,
        rng: &mut (impl Rng + ?Sized),
    ) -> Result<Array2<f64>> {
        (self.model).sample(&self.series, self.accept(t)?.view(), count, rng)
    }

    /// The level and the seasons at each time.
    ///
    /// **Cost:** a few times [`Self::predict_mean`], and once more for each season.
    ///
    /// # Errors
    /// As [`Self::predict_mean`].
    #[doc(alias = "decomposition")]
    pub fn components(&self, t: &(impl Inputs + ?Sized)) -> Result<Components> {
        let totals = self.model.totals(&self.series, self.accept(t)?.view())?;
        let season = |k: usize| &totals.column(k) - &totals.column(k - 1);
        Ok(Components {
            level: totals.column(0).to_owned(),
            seasons: (1..totals.ncols()).map(season).collect(),
        })
    }

    /// The period of each season, in the units of time.
    pub fn seasons(&self) -> Vec<f64> {
        self.model
            .seasons()
            .iter()
            .map(|season| season.period)
            .collect()
    }

    /// The rows that the model takes for outliers ("wild" readings), and so discounts. They are numbered from 0 over
    /// all the readings that were ever given.
    pub fn outliers(&self) -> &[usize] {
        &self.outliers
    }

    /// The process behind it, with its rows in order of time. Its scores, quantiles and observed
    /// predictions are in the units of the readings, as under any [`Transform`](crate::Transform), but
    /// have no heavy tails. For sparse amounts it is the classifier of whether there is any.
    ///
    /// **Cost:** for measurements that go back beyond the window, the first call after a fit or an `add` conditions on
    /// all n readings. Otherwise it is free.
    pub fn posterior(&self) -> &Posterior {
        self.model.posterior(&self.series)
    }
}

pub(super) fn outliers(model: &Model) -> Vec<usize> {
    let mut rows = Vec::from_iter(model.wild().iter().map(|wild| wild.row));
    rows.sort_unstable();
    rows
}

/// Some numbers with commas between them, or "none".
fn listed(values: impl Iterator<Item = impl fmt::Display>) -> String {
    let all = Vec::from_iter(values.map(|value| value.to_string()));
    if all.is_empty() {
        "none".into()
    } else {
        all.join(", ")
    }
}

impl fmt::Display for Forecast {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (kind, events) = match &self.model {
            Model::Counts(_) => ("as counts", &[][..]),
            Model::Sparse(..) => ("as sparse amounts", &[][..]),
            Model::Measured(model) => {
                let scale = scales::name(model.learnt.warp.curve());
                (scale, &model.learnt.events[..])
            }
        };
        let readings = self.series.rows();
        let wild = self.outliers.len();
        writeln!(
            f,
            "readings: {readings}, modelled {kind}; {wild} discounted as wild"
        )?;
        writeln!(
            f,
            "seasons: {}",
            listed(self.seasons().into_iter().map(Rounded))
        )?;
        let shifts = events.iter().filter_map(|event| event.shift());
        writeln!(
            f,
            "shifts of level: {}",
            listed(shifts.map(|time| significant(time, 12)))
        )?;
        match &self.model {
            Model::Measured(model) => model.recent_posterior().fmt(f),
            Model::Counts(model) => model.posterior.fmt(f),
            Model::Sparse(any, size, _) => {
                let size = size.recent_posterior();
                write!(
                    f,
                    "whether there is any:\n{}\nits size:\n{size}",
                    any.posterior
                )
            }
        }
    }
}
