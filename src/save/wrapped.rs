//! Files for types that serialise themselves.

use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::text::{self, Kind};
use super::{disk, outline};
use crate::error::Result;

#[derive(Serialize, Deserialize)]
struct File<T> {
    format: String,
    version: u64,
    contents: T,
}

/// Writes `contents` as a file of this `format`, as safely as a model's.
pub(crate) fn save(
    path: &Path,
    format: &str,
    version: u64,
    contents: &impl Serialize,
) -> Result<()> {
    let bytes = text::write(&File {
        format: format.into(),
        version,
        contents,
    })?;
    disk::write(path, &bytes)
}

/// The contents of a file of this `format`, in this `version` or an earlier one.
pub(crate) fn load<T: DeserializeOwned>(path: &Path, format: &str, version: u64) -> Result<T> {
    let kind = Kind { format, version };
    text::parse(&disk::open(path)?, kind).map(|file: File<T>| file.contents)
}

/// The same for contents that hold models, which must have lost no field.
pub(crate) fn load_with_models<T: DeserializeOwned>(
    path: &Path,
    format: &str,
    version: u64,
) -> Result<T> {
    let text = disk::open(path)?;
    let kind = Kind { format, version };
    outline::check_within(&text::parse(&text, kind)?)?;
    text::parse(&text, kind).map(|file: File<T>| file.contents)
}
