//! A model of several outputs in a file: the posterior that they share, and their readings.

use std::path::Path;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::format::{File, damaged};
use super::{model, wrapped};
use crate::data::observations::Observations;
use crate::data::points::{Inputs, table};
use crate::error::Result;
use crate::model::transform::Warp;
use crate::posterior::{Posterior, VectorPosterior};
use crate::process::GaussianProcess;

const FORMAT: &str = "gaussproc outputs";
const VERSION: u64 = 1;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename = "VectorPosterior")]
struct Saved<P> {
    shared: P,
    #[serde(with = "super::transform::warp")]
    warp: Warp,
    y: Vec<Vec<f64>>,
}

impl VectorPosterior {
    /// Writes it to a JSON file, as [`Posterior::save`] does. Needs the feature `serde`.
    ///
    /// **Cost:** O(n·(d + q)).
    ///
    /// # Errors
    /// As [`Posterior::save`].
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        wrapped::save(path.as_ref(), FORMAT, VERSION, self)
    }

    /// Reads what [`Self::save`] wrote.
    ///
    /// Needs the feature `serde`.
    ///
    /// **Cost:** [`Posterior::load`], and then conditioning on all the outputs, which is O(n³ + q·n²) on the dense
    /// solver.
    ///
    /// # Errors
    /// As [`Posterior::load`].
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        wrapped::load_with_models(path.as_ref(), FORMAT, VERSION)
    }

    /// [`Self::load`], with any code and the memory limit from `gp`, as in [`Posterior::load_with`].
    ///
    /// Needs the feature `serde`.
    ///
    /// **Cost:** as [`Self::load`].
    ///
    /// # Errors
    /// As [`Posterior::load_with`].
    pub fn load_with(path: impl AsRef<Path>, gp: &GaussianProcess) -> Result<Self> {
        let Saved { shared, warp, y } =
            wrapped::load_with_models::<Saved<File>>(path.as_ref(), FORMAT, VERSION)?;
        super::MODEL.check(&shared.format, shared.version)?;
        let shared = model::restore(shared, &gp.settings)?;
        restore(Saved { shared, warp, y })
    }
}

impl Serialize for VectorPosterior {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let saved = Saved {
            shared: &self.shared,
            warp: self.warp,
            y: self.y.outer_iter().map(|row| row.to_vec()).collect(),
        };
        saved.serialize(serializer)
    }
}

/// Reads as [`VectorPosterior::load`] does, with the same checks.
impl<'de> Deserialize<'de> for VectorPosterior {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        restore(Saved::deserialize(deserializer)?).map_err(de::Error::custom)
    }
}

fn restore(Saved { shared, warp, y }: Saved<Posterior>) -> Result<VectorPosterior> {
    shared.model.settings.for_outputs()?;
    if *shared.data().y != Observations::new(shared.targets()) {
        return Err(damaged("the shared readings are not plain"));
    }
    let y = table("y", y.to_array()?)?.into_owned();
    VectorPosterior::new(shared, y, warp)
}
