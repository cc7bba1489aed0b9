//! Models of tables in files, with their encodings.

use std::path::Path;

use serde::{Deserialize, Deserializer, de};

use super::classification::{self, Classification};
use super::encoding::Encoding;
use super::regression::{self, Regression};
use crate::error::Result;
use crate::save;

const REGRESSION: &str = "gaussproc regression";
const CLASSIFICATION: &str = "gaussproc classification";
const VERSION: u64 = 1;

impl Regression {
    /// Writes it with its encoding and its rows to a JSON file, as
    /// [`Posterior::save`](crate::Posterior::save) does. Needs the feature `serde`.
    ///
    /// **Cost:** O(n·d), for n rows and d columns.
    ///
    /// # Errors
    /// If the file cannot be written.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        save::save(path.as_ref(), REGRESSION, VERSION, self)
    }

    /// Reads what [`Self::save`] wrote.
    ///
    /// Needs the feature `serde`.
    ///
    /// **Cost:** as [`Posterior::load`](crate::Posterior::load).
    ///
    /// # Errors
    /// If the file cannot be read, or is damaged or not such a file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        save::load_with_models(path.as_ref(), REGRESSION, VERSION)
    }
}

impl Classification {
    /// As [`Regression::save`].
    ///
    /// Needs the feature `serde`.
    ///
    /// **Cost:** O(c·n·d), for c posteriors of n rows and d columns.
    ///
    /// # Errors
    /// If the file cannot be written.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        save::save(path.as_ref(), CLASSIFICATION, VERSION, self)
    }

    /// Reads what [`Self::save`] wrote.
    ///
    /// Needs the feature `serde`.
    ///
    /// **Cost:** c times [`Posterior::load`](crate::Posterior::load).
    ///
    /// # Errors
    /// If the file cannot be read, or is damaged or not such a file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        save::load_with_models(path.as_ref(), CLASSIFICATION, VERSION)
    }
}

/// Reads as [`Regression::load`] does, with the same checks.
impl<'de> Deserialize<'de> for Regression {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields, rename = "Regression")]
        struct Saved {
            encoding: Encoding,
            model: regression::Model,
        }
        let Saved { encoding, model } = Saved::deserialize(deserializer)?;
        require(
            encoding.suits(&model.posterior),
            "the encoding does not suit the posterior",
        )?;
        require(model.is_valid(), "the model of the errors is damaged")?;
        Ok(Self { encoding, model })
    }
}

/// Reads as [`Classification::load`] does, with the same checks.
impl<'de> Deserialize<'de> for Classification {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields, rename = "Classification")]
        struct Saved {
            encoding: Encoding,
            classes: Vec<String>,
            model: classification::Model,
        }
        let Saved {
            encoding,
            classes,
            model,
        } = Saved::deserialize(deserializer)?;
        let are_suited = model.posteriors.iter().all(|own| encoding.suits(own));
        require(are_suited, "the encoding does not suit the posteriors")?;
        require(
            classes.is_sorted_by(|a, b| a < b),
            "the classes are not in order",
        )?;
        require(
            model.is_valid(classes.len()),
            "the model does not suit the classes",
        )?;
        Ok(Self {
            encoding,
            classes,
            model,
        })
    }
}

fn require<E: de::Error>(holds: bool, problem: &str) -> Result<(), E> {
    holds.then_some(()).ok_or_else(|| E::custom(problem))
}
