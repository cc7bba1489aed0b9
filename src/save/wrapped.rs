//! Files for types that serialise themselves.

use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::disk;
use super::text::{self, Kind};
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
    disk::write(path, &bytes)
}

/// The contents of a file of this `format`.
pub(crate) fn load<T: DeserializeOwned>(path: &Path, format: &str) -> Result<T> {
    let kind = Kind {
        format,
        version: VERSION,
    };
    disk::open(path, kind).map(|file: File<T>| file.contents)
}
