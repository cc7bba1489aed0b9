//! A forecast in a file.

use std::path::Path;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

use super::forecaster::Forecaster;
use super::outlook::Forecast;
use super::series::Series;
use super::structure::{LEVEL, season_name};
use crate::error::{Error, Result};
use crate::{Curve, Likelihood, Posterior, Warp, save};

const FORMAT: &str = "gaussproc forecast";

/// The relative error with which another machine may compute a target.
const ROUNDING: f64 = 1e-14;

impl Forecast {
    /// Writes it with its data to a JSON file, as [`Posterior::save`] does. Needs the feature
    /// `serde`.
    ///
    /// # Errors
    /// If the file cannot be written.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        save::save(path.as_ref(), FORMAT, self)
    }

    /// Reads what [`Self::save`] wrote.
    ///
    /// # Errors
    /// If the file cannot be read, or is not such a file; or if it is damaged, as when its readings
    /// and its model disagree.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        save::load(path.as_ref(), FORMAT)
    }
}

/// Writes the contents of a file, in any format.
impl Serialize for Forecast {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let curve = match self.warp.curve() {
            Curve::Identity => SavedCurve::Identity,
            Curve::Root => SavedCurve::Root,
            Curve::Log => SavedCurve::Log,
            other => return Err(ser::Error::custom(format!("a file cannot hold {other:?}"))),
        };
        let saved = Saved {
            forecaster: self.forecaster.clone(),
            x: self.series.x.outer_iter().map(|row| row.to_vec()).collect(),
            y: self.series.y.to_vec(),
            outliers: self.outliers.clone(),
            scale: Scale {
                curve,
                centre: self.warp.centre(),
                spread: self.warp.spread(),
            },
            posterior: &self.posterior,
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

/// The posterior is borrowed for writing, and owned when it is read.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename = "Forecast")]
struct Saved<P> {
    forecaster: Forecaster,
    x: Vec<Vec<f64>>,
    y: Vec<f64>,
    outliers: Vec<usize>,
    scale: Scale,
    posterior: P,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Scale {
    curve: SavedCurve,
    centre: f64,
    spread: f64,
}

#[derive(Serialize, Deserialize)]
#[serde(rename = "Curve", rename_all = "snake_case")]
enum SavedCurve {
    Identity,
    Root,
    Log,
}

impl Saved<Posterior> {
    fn restore(self) -> Result<Forecast> {
        self.forecaster.check()?;
        let curve = match self.scale.curve {
            SavedCurve::Identity => Curve::Identity,
            _ if self.forecaster.is_signed => {
                return Err(damaged("curve", "is not for a signed series"));
            }
            SavedCurve::Root => Curve::Root,
            SavedCurve::Log => Curve::Log,
        };
        let forecast = Forecast {
            forecaster: self.forecaster,
            series: Series::new(&self.x, &self.y)?,
            outliers: self.outliers,
            warp: Warp::new(curve, self.scale.centre, self.scale.spread)?,
            posterior: self.posterior,
        };
        check_rows(&forecast)?;
        check_terms(&forecast)?;
        Ok(forecast)
    }
}

/// The posterior's rows must be the readings that are not wild, through the warp.
fn check_rows(
    Forecast {
        series,
        outliers,
        warp,
        posterior,
        ..
    }: &Forecast,
) -> Result<()> {
    let is_in_range = outliers.iter().all(|&row| row < series.rows());
    if !(is_in_range && outliers.is_sorted_by(|a, b| a < b)) {
        return Err(damaged("outliers", "is not an ascending list of rows"));
    }
    let mut kept = series.order();
    kept.retain(|row| outliers.binary_search(row).is_err());
    let readings = series.select(&kept);
    let modelled = Series::new(&posterior.inputs(), &posterior.targets())?;
    let modelled = modelled.select(&modelled.order());
    if readings.x != modelled.x {
        return Err(damaged(
            "x",
            "less the `outliers` is not the posterior's inputs",
        ));
    }
    let offset = (warp.centre() / warp.spread()).abs();
    let agree = |(a, b): (&f64, &f64)| (a - b).abs() <= ROUNDING * (1.0 + b.abs() + offset);
    match warp
        .transform(&readings.y)?
        .iter()
        .zip(&modelled.y)
        .all(agree)
    {
        true => Ok(()),
        false => Err(damaged(
            "y",
            "on its `scale` is not the posterior's targets",
        )),
    }
}

fn check_terms(forecast: &Forecast) -> Result<()> {
    let mut terms = vec![LEVEL.to_owned()];
    terms.extend((0..forecast.seasons().len()).map(season_name));
    let posterior = &forecast.posterior;
    match posterior.component_names() == terms && posterior.likelihood() == Likelihood::Gaussian {
        true => Ok(()),
        false => Err(damaged(
            "posterior",
            "is not a level and seasons with normal noise",
        )),
    }
}

fn damaged(field: &str, problem: &str) -> Error {
    Error::argument(field, problem, "fit the readings afresh")
}
