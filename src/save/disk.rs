//! Reading and writing, with errors that say what was tried.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use serde::de::DeserializeOwned;

use super::replace::replace;
use super::text::{self, Kind};
use crate::error::{Error, Result};

pub(super) fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    replace(path, bytes).map_err(|error| io_error(format!("write {path:?}"), &error))
}

pub(super) fn open<T: DeserializeOwned>(path: &Path, kind: Kind) -> Result<T> {
    let source = format!("{path:?}");
    let failed = |error| io_error(format!("read {source}"), &error);
    let mut file = File::open(path).map_err(failed)?;
    text::check_size(file.metadata().map_err(failed)?.len())?;
    read(&mut file, &source, kind)
}

/// Reads to the end, or until the text is too large. Errors name it as `source`.
pub(super) fn read<T: DeserializeOwned>(
    reader: &mut dyn Read,
    source: &str,
    kind: Kind,
) -> Result<T> {
    let mut bytes = Vec::new();
    let read = reader.take(text::LARGEST + 1).read_to_end(&mut bytes);
    read.map_err(|error| io_error(format!("read {source}"), &error))?;
    text::parse(&bytes, kind)
}

pub(super) fn io_error(action: String, error: &io::Error) -> Error {
    Error::Io {
        action,
        kind: error.kind(),
        cause: error.to_string(),
    }
}
