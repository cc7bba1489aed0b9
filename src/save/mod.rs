//! Posteriors as files, and through `wrapped` forecasts and experiments.
//!
//! `format` is what a file holds, `model` and `kernel` convert to and from it, `text` turns it into
//! JSON and back, and `disk` reads and writes that. `replace` swaps a new file in, with the old one's
//! `access`. `process` is the form of a model without data, whose parameters have a `shorthand`.

mod access;
mod disk;
mod format;
mod kernel;
mod model;
mod outline;
mod process;
mod replace;
mod shorthand;
mod solver;
mod text;
pub(crate) mod transform;
mod vector;
mod wrapped;

pub(crate) use wrapped::{load, load_with_models, save};

use std::io::{Read, Write};
use std::path::Path;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

use crate::error::Result;
use crate::kernel::{Noise, Term};
use crate::model::settings::Settings;
use crate::numeric::memory::MemoryLimit;
use crate::posterior::Posterior;
use crate::process::GaussianProcess;
use disk::{io_error, open, read};
use text::Kind;

const MODEL: Kind = Kind {
    format: format::NAME,
    version: format::VERSION,
};

impl Posterior {
    /// Writes the kernel, its values, the settings and the data to a JSON file of at most 1 GiB.
    /// Needs the feature `serde`; [the manual](crate::guide::saving) describes the format.
    ///
    /// The file is replaced in one step, so a failed write leaves the old one whole. It keeps its
    /// owner, group and permissions, and on Linux its access control list.
    ///
    /// **Cost:** O(n·d): the file holds the data, and no factorisation.
    ///
    /// ```
    /// use gaussproc::kernel::{Noise, Rbf};
    /// use gaussproc::{GaussianProcess, Posterior};
    ///
    /// let gp = GaussianProcess::new(Rbf::new() + Noise::new());
    /// let posterior = gp.fit(&[0.0, 1.0, 2.0, 3.0], &[0.0, 0.8, 0.9, 0.1])?;
    /// # let path = std::env::temp_dir().join(format!("gaussproc-{}.json", std::process::id()));
    /// posterior.save(&path)?;
    /// let loaded = Posterior::load(&path)?;
    /// assert_eq!(loaded.predict(&[1.5])?, posterior.predict(&[1.5])?);
    /// # std::fs::remove_file(path).unwrap();
    /// # Ok::<(), gaussproc::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the model holds a value outside its bounds, if the file would be too large to load, or if
    /// it cannot be written, or not with the access that it had.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        disk::write(path.as_ref(), &self.to_text()?)
    }

    /// Reads a file that [`Self::save`] wrote, and conditions the model in it, under the default
    /// memory limit. Needs the feature `serde`.
    ///
    /// **Cost:** reading the file, and then [conditioning](crate::GaussianProcess#costs), which is O(n³) on the dense
    /// solver.
    ///
    /// # Errors
    /// If the file cannot be read, or is damaged, over 1 GiB or in a newer format; if it needs
    /// [`Self::load_with`]; or if [`GaussianProcess::condition`](crate::GaussianProcess::condition)
    /// would refuse what it holds.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Self::load_with_memory_limit(path, MemoryLimit::DEFAULT.0)
    }

    /// [`Self::load`], for a model with another
    /// [memory limit](crate::GaussianProcess::with_memory_limit). Files do not hold one.
    ///
    /// Needs the feature `serde`.
    ///
    /// **Cost:** as [`Self::load`].
    ///
    /// # Errors
    /// As [`Self::load`].
    pub fn load_with_memory_limit(path: impl AsRef<Path>, bytes: u64) -> Result<Self> {
        from_text(open(path.as_ref())?, &without_code(bytes))
    }

    /// [`Self::load`], for a model with a kernel or mean function of your own. A file cannot hold
    /// code, so `gp` supplies that, and the memory limit. All else comes from the file.
    ///
    /// Needs the feature `serde`.
    ///
    /// **Cost:** as [`Self::load`].
    ///
    /// ```
    /// use gaussproc::kernel::{Noise, Rbf};
    /// use gaussproc::{GaussianProcess, Mean, Posterior};
    ///
    /// let gp = GaussianProcess::new(Rbf::new() + Noise::new()).with_mean(Mean::function(|x| x[0]));
    /// let posterior = gp.fit(&[0.0, 1.0, 2.0, 3.0], &[0.0, 1.8, 2.9, 3.1])?;
    /// # let path = std::env::temp_dir().join(format!("gaussproc-{}.json", std::process::id()));
    /// posterior.save(&path)?;
    /// let loaded = Posterior::load_with(&path, &gp)?;
    /// assert_eq!(loaded.predict(&[1.5])?, posterior.predict(&[1.5])?);
    /// # std::fs::remove_file(path).unwrap();
    /// # Ok::<(), gaussproc::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`Self::load`], or if `gp` lacks that code, or its code gives other numbers at a few
    /// training rows than the saved model's did.
    pub fn load_with(path: impl AsRef<Path>, gp: &GaussianProcess) -> Result<Self> {
        from_text(open(path.as_ref())?, &gp.settings)
    }

    /// Writes to `writer` what [`Self::save`] would put in a file.
    ///
    /// Needs the feature `serde`.
    ///
    /// **Cost:** as [`Self::save`].
    ///
    /// ```
    /// use gaussproc::kernel::Rbf;
    /// use gaussproc::{GaussianProcess, Posterior};
    ///
    /// let posterior = GaussianProcess::new(Rbf::new()).condition(&[0.0, 1.0], &[0.0, 0.8])?;
    /// let mut bytes = Vec::new();
    /// posterior.to_writer(&mut bytes)?;
    /// assert_eq!(Posterior::from_reader(&bytes[..])?.parameters(), posterior.parameters());
    /// # Ok::<(), gaussproc::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`Self::save`].
    pub fn to_writer(&self, mut writer: impl Write) -> Result<()> {
        let written = writer.write_all(&self.to_text()?);
        let failed = |error| io_error("write the model".into(), &error);
        written.and_then(|()| writer.flush()).map_err(failed)
    }

    /// [`Self::load`] from `reader`, which is read to its end.
    ///
    /// Needs the feature `serde`.
    ///
    /// **Cost:** as [`Self::load`].
    ///
    /// # Errors
    /// As [`Self::load`].
    pub fn from_reader(reader: impl Read) -> Result<Self> {
        Self::from_reader_with_memory_limit(reader, MemoryLimit::DEFAULT.0)
    }

    /// [`Self::load_with_memory_limit`] from `reader`, which is read to its end.
    ///
    /// Needs the feature `serde`.
    ///
    /// **Cost:** as [`Self::load`].
    ///
    /// # Errors
    /// As [`Self::load`].
    pub fn from_reader_with_memory_limit(mut reader: impl Read, bytes: u64) -> Result<Self> {
        from_text(read(&mut reader, "the model")?, &without_code(bytes))
    }

    /// [`Self::load_with`] from `reader`, which is read to its end.
    ///
    /// Needs the feature `serde`.
    ///
    /// **Cost:** as [`Self::load`].
    ///
    /// # Errors
    /// As [`Self::load_with`].
    pub fn from_reader_with(mut reader: impl Read, gp: &GaussianProcess) -> Result<Self> {
        from_text(read(&mut reader, "the model")?, &gp.settings)
    }

    fn to_text(&self) -> Result<Vec<u8>> {
        text::write(&model::describe(self)?)
    }
}

/// Writes what a file holds, so that a posterior can be a field of your own types, in any format.
impl Serialize for Posterior {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        model::describe(self)
            .map_err(ser::Error::custom)?
            .serialize(serializer)
    }
}

/// Reads as [`Posterior::load`] does, but lets a null be missing, as it is in TOML.
/// A model with your own code needs [`Posterior::load_with`].
impl<'de> Deserialize<'de> for Posterior {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let file = format::File::deserialize(deserializer)?;
        MODEL
            .check(&file.format, file.version)
            .map_err(de::Error::custom)?;
        model::restore(file, &without_code(MemoryLimit::DEFAULT.0)).map_err(de::Error::custom)
    }
}

/// The model in the `text` of a file. The memory limit and any code of the user's come from `given`.
fn from_text(text: Vec<u8>, given: &Settings) -> Result<Posterior> {
    let file = text::parse(&text, MODEL)?;
    outline::check(&text)?;
    drop(text);
    model::restore(file, given)
}

/// Settings that supply nothing but a memory limit.
fn without_code(bytes: u64) -> Settings {
    Settings {
        memory_limit: MemoryLimit(bytes),
        ..Settings::new(Term::new(Noise::new()))
    }
}
