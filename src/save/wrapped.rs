//! Files for types that serialise themselves.

use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::format::damaged;
use super::{io_error, replace, text};
use crate::error::{Error, Result};

const VERSION: u64 = 1;

#[derive(Serialize, Deserialize)]
struct File<T> {
    format: String,
    version: u64,
    contents: T,
}

/// Writes `contents` as a file of this `format`, as safely as a model's.
pub(crate) fn save(path: &Path, format: &str, contents: &impl Serialize) -> Result<()> {
    let bytes = serde_json::to_vec(&File {
        format: format.into(),
        version: VERSION,
        contents,
    })
    .map_err(damaged)?;
    text::check_size(bytes.len() as u64)?;
    replace::replace(path, &bytes).map_err(|error| io_error(format!("write {path:?}"), &error))
}

pub(crate) fn load<T: DeserializeOwned>(path: &Path, format: &str) -> Result<T> {
    let failed = |error| io_error(format!("read {path:?}"), &error);
    text::check_size(std::fs::metadata(path).map_err(failed)?.len())?;
    let bytes = std::fs::read(path).map_err(failed)?;
    let header: File<Option<serde::de::IgnoredAny>> =
        serde_json::from_slice(&bytes).map_err(damaged)?;
    if (&header.format[..], header.version) != (format, VERSION) {
        let problem = format!(
            "is version {} of {:?}, not version {VERSION} of {format:?}",
            header.version, header.format
        );
        return Err(Error::InvalidFile {
            problem,
            remedy: "open it with the type and the release that saved it",
        });
    }
    Ok(serde_json::from_slice::<File<T>>(&bytes)
        .map_err(damaged)?
        .contents)
}
