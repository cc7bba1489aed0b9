//! Posteriors as files.
//!
//! `format` is what a file holds, `model` and `kernel` convert to and from it, `text` turns it into
//! JSON and back, and `replace` puts that on disk.

mod format;
mod kernel;
mod model;
mod replace;
mod text;

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

use crate::settings::MemoryLimit;
use crate::{Error, Posterior, Result};

impl Posterior {
    /// Writes the kernel, its values, the settings and the data to a JSON file of at most 1 GiB.
    /// Needs the feature `serde`; `docs/saving.md` describes the format.
    ///
    /// The file is replaced in one step, so a failed write leaves the old one whole.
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
    /// If the model holds a kernel or mean function of your own, or a value outside its bounds; if
    /// the file would be too large to load; or if it cannot be written.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        let failed = |error| io_error(format!("write {path:?}"), &error);
        replace::replace(path, &self.to_text()?).map_err(failed)
    }

    /// Reads a file that [`Self::save`] wrote, and conditions the model in it, under the default
    /// memory limit. Needs the feature `serde`.
    ///
    /// # Errors
    /// If the file cannot be read, or is damaged, over 1 GiB or in a newer format; or if
    /// [`GaussianProcess::condition`](crate::GaussianProcess::condition) would refuse what it holds.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Self::load_with_memory_limit(path, MemoryLimit::DEFAULT.0)
    }

    /// [`Self::load`], for a model with another
    /// [memory limit](crate::GaussianProcess::with_memory_limit). Files do not hold one.
    ///
    /// # Errors
    /// As [`Self::load`].
    pub fn load_with_memory_limit(path: impl AsRef<Path>, bytes: u64) -> Result<Self> {
        let source = format!("{:?}", path.as_ref());
        let failed = |error| io_error(format!("read {source}"), &error);
        let mut file = File::open(path).map_err(failed)?;
        text::check_size(file.metadata().map_err(failed)?.len())?;
        read(&mut file, &source, MemoryLimit(bytes))
    }

    /// Writes to `writer` what [`Self::save`] would put in a file.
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
    /// # Errors
    /// As [`Self::load`].
    pub fn from_reader(reader: impl Read) -> Result<Self> {
        Self::from_reader_with_memory_limit(reader, MemoryLimit::DEFAULT.0)
    }

    /// [`Self::load_with_memory_limit`] from `reader`, which is read to its end.
    ///
    /// # Errors
    /// As [`Self::load`].
    pub fn from_reader_with_memory_limit(mut reader: impl Read, bytes: u64) -> Result<Self> {
        read(&mut reader, "the model", MemoryLimit(bytes))
    }

    fn to_text(&self) -> Result<Vec<u8>> {
        text::write(&model::describe(self)?)
    }
}

fn read(reader: &mut dyn Read, source: &str, limit: MemoryLimit) -> Result<Posterior> {
    let mut bytes = Vec::new();
    let read = reader.take(text::LARGEST + 1).read_to_end(&mut bytes);
    read.map_err(|error| io_error(format!("read {source}"), &error))?;
    let file = text::parse(&bytes)?;
    drop(bytes);
    model::restore(file, limit)
}

fn io_error(action: String, error: &io::Error) -> Error {
    Error::Io {
        action,
        kind: error.kind(),
        cause: error.to_string(),
    }
}

/// The error for a file that is not as `save` left it.
fn damaged(problem: impl std::fmt::Display) -> Error {
    Error::InvalidFile {
        problem: format!("is not valid: {problem}"),
        remedy: "undo any edit, or save the model again",
    }
}
