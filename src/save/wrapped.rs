//! Files for types that serialise themselves.

use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{io_error, replace, text};
use crate::error::Result;

const VERSION: u64 = 1;

#[derive(Serialize, Deserialize)]
struct File<T> {
    format: String,
    version: u64,
    contents: T,
}

/// Writes `contents` as a file of this `format`, as safely as a model's.
pub(crate) fn save(path: &Path, format: &str, contents: &impl Serialize) -> Result<()> {
    let bytes = text::write(&File {
        format: format.into(),
        version: VERSION,
        contents,
    })?;
    replace::replace(path, &bytes).map_err(|error| io_error(format!("write {path:?}"), &error))
}

pub(crate) fn load<T: DeserializeOwned>(path: &Path, format: &str) -> Result<T> {
    super::open(path, (format, VERSION)).map(|file: File<T>| file.contents)
}
