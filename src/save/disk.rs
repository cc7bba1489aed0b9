//! Reading and writing, with errors that say what was tried.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use super::replace::replace;
use super::text;
use crate::error::{Error, Result};

/// Editors on Windows put this first.
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

pub(super) fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    replace(path, bytes).map_err(|error| io_error(format!("write {path:?}"), &error))
}

pub(super) fn open(path: &Path) -> Result<Vec<u8>> {
    let source = format!("{path:?}");
    let failed = |error| io_error(format!("read {source}"), &error);
    let mut file = File::open(path).map_err(failed)?;
    text::check_size(file.metadata().map_err(failed)?.len())?;
    read(&mut file, &source)
}

/// Reads to the end, or until the text is too large. Errors name it as `source`.
pub(super) fn read(reader: &mut dyn Read, source: &str) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let read = reader.take(text::LARGEST + 1).read_to_end(&mut bytes);
    read.map_err(|error| io_error(format!("read {source}"), &error))?;
    text::check_size(bytes.len() as u64)?;
    if bytes.starts_with(BYTE_ORDER_MARK) {
        bytes.drain(..BYTE_ORDER_MARK.len());
    }
    Ok(bytes)
}

pub(super) fn io_error(action: String, error: &io::Error) -> Error {
    Error::Io {
        action,
        kind: error.kind(),
        cause: error.to_string(),
    }
}
