//! A forecast in a file: its readings, and what was learnt of them.

use std::collections::HashSet;
use std::path::Path;

use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::forecaster::{Forecaster, Sign};
use super::measured;
use super::measured::events::Event;
use super::model::Learnt;
use super::monitor::Monitor;
use super::outlook::{Forecast, outliers};
use super::series::Series;
use crate::error::{Error, Result};
use crate::save;

const FORMAT: &str = "gaussproc forecast";
const VERSION: u64 = 2;

impl Forecast {
    /// Writes it with its data to a JSON file, as [`Posterior::save`](crate::Posterior::save) does. Needs
    /// the feature `serde`.
    ///
    /// **Cost:** O(n).
    ///
    /// # Errors
    /// If the file cannot be written.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        save::save(path.as_ref(), FORMAT, VERSION, self)
    }

    /// Reads what [`Self::save`] wrote. The readings in a file of version 1 are learnt afresh.
    ///
    /// Needs the feature `serde`.
    ///
    /// **Cost:** reading the file and conditioning on the window. A file of version 1 costs a [`Forecaster::fit`].
    ///
    /// # Errors
    /// If the file cannot be read, or is not such a file, or is damaged.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        save::load(path.as_ref(), FORMAT, VERSION)
    }
}

/// Writes the contents of a file, in any format.
impl Serialize for Forecast {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Forecaster {
            seasons,
            sign,
            keep,
        } = self.forecaster.clone();
        let saved = Saved {
            forecaster: Settings {
                seasons,
                sign,
                keep,
                is_signed: false,
            },
            x: self.series.x.outer_iter().map(|row| row.to_vec()).collect(),
            y: self.series.y.to_vec(),
            state: Some(State {
                numbers: self.series.numbers.clone(),
                given: self.given,
                model: self.model.learnt(),
                monitor: self.monitor,
            }),
            outliers: None,
            scale: None,
            posterior: None,
        };
        saved.serialize(serializer)
    }
}

/// Reads as [`Forecast::load`] does, with the same checks.
impl<'de> Deserialize<'de> for Forecast {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Saved::deserialize(deserializer)?
            .restore()
            .map_err(de::Error::custom)
    }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename = "Forecast")]
struct Saved {
    forecaster: Settings,
    x: Vec<Vec<f64>>,
    y: Vec<f64>,
    #[serde(default)]
    state: Option<State>,
    /// Version 1 has these in its place, of a model that is no longer used.
    #[serde(default, skip_serializing)]
    outliers: Option<IgnoredAny>,
    #[serde(default, skip_serializing)]
    scale: Option<IgnoredAny>,
    #[serde(default, skip_serializing)]
    posterior: Option<IgnoredAny>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename = "Forecaster")]
pub(super) struct Settings {
    seasons: Option<Vec<f64>>,
    #[serde(default)]
    sign: Option<Sign>,
    #[serde(default)]
    keep: Option<usize>,
    /// The `sign` of version 1.
    #[serde(default, skip_serializing)]
    is_signed: bool,
}

impl From<Settings> for Forecaster {
    fn from(saved: Settings) -> Self {
        Self {
            seasons: saved.seasons,
            sign: saved.sign.or(saved.is_signed.then_some(Sign::Signed)),
            keep: saved.keep,
        }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct State {
    numbers: Vec<usize>,
    given: usize,
    model: Learnt,
    monitor: Monitor,
}

impl Saved {
    fn restore(self) -> Result<Forecast> {
        let forecaster = Forecaster::from(self.forecaster);
        let mut series = Series::new(&self.x, &self.y, 0)?;
        let is_of_version_1 =
            self.outliers.is_some() && self.scale.is_some() && self.posterior.is_some();
        let mut state = match self.state {
            Some(state) => state,
            None if is_of_version_1 => return Forecast::new(&forecaster, series),
            None => return Err(damaged("state", "is missing")),
        };
        forecaster.check()?;
        let numbers = HashSet::<&usize>::from_iter(&state.numbers);
        let is_each_once = numbers.len() == series.rows() && state.numbers.len() == series.rows();
        if !is_each_once
            || numbers.iter().any(|&&number| number >= state.given)
            || state.given > isize::MAX as usize
        {
            return Err(damaged("numbers", "does not number each row once"));
        }
        let wild = state.model.wild();
        let rows = HashSet::<&usize>::from_iter(wild.iter().map(|wild| &wild.row));
        if rows.len() < wild.len() || !rows.is_subset(&numbers) {
            return Err(damaged("wild", "does not list rows once each"));
        }
        if let Some(learnt) = state.model.measured() {
            check(learnt)?;
        }
        series.numbers = series
            .numbers
            .iter()
            .map(|&row| state.numbers[row])
            .collect();
        let model = state.model.given(&series, false)?;
        Ok(Forecast {
            outliers: outliers(&model),
            given: state.given,
            monitor: state.monitor,
            forecaster,
            series,
            model,
        })
    }
}

/// Checks what conditioning does not.
fn check(learnt: &measured::Learnt) -> Result<()> {
    if !learnt.volatility.is_valid() {
        return Err(damaged("volatility", "is out of range"));
    }
    let is_cyclic = |event: &Event| event.day().or(event.period()).is_none_or(|own| own > 0.0);
    let structure = &learnt.structure;
    let is_sound =
        structure.step > 0.0 && structure.span >= 0.0 && learnt.events.iter().all(is_cyclic);
    match is_sound
        && structure.seasons.len() <= 8
        && structure.seasons.iter().all(|season| season.doubt >= 0.0)
    {
        true => Ok(()),
        false => Err(damaged("structure", "is out of range")),
    }
}

fn damaged(field: &str, problem: &str) -> Error {
    Error::argument(field, problem, "fit the readings afresh")
}
