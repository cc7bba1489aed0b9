//! Files as JSON.

use std::io::{self, Write};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Serializer;
use serde_json::ser::{Formatter, PrettyFormatter};

use super::format::damaged;
use crate::error::{Error, Result};

/// The bytes in a file. A series of a million points takes about a twentieth of them.
pub(super) const LARGEST: u64 = 1 << 30;

pub(super) fn check_size(bytes: u64) -> Result<()> {
    if bytes <= LARGEST {
        return Ok(());
    }
    Err(Error::InvalidFile {
        problem: "is over the limit of 1 GiB".into(),
        remedy: "keep data of this size apart, and rebuild the model from `Posterior::parameters` \
                 with `GaussianProcess::with_values`",
    })
}

pub(super) fn write(file: &impl Serialize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut serializer = Serializer::with_formatter(&mut bytes, Layout::default());
    file.serialize(&mut serializer).map_err(damaged)?;
    bytes.push(b'\n');
    check_size(bytes.len() as u64)?;
    Ok(bytes)
}

/// The fields that every version has.
#[derive(Deserialize)]
#[serde(expecting = "a saved model")]
struct Header {
    format: String,
    version: u64,
}

/// A kind of file: its name, and the version that is written, which is the newest that is read.
#[derive(Clone, Copy)]
pub(super) struct Kind<'a> {
    pub(super) format: &'a str,
    pub(super) version: u64,
}

impl Kind<'_> {
    /// Refuses a header that is not of this kind.
    pub(super) fn check(self, format: &str, version: u64) -> Result<()> {
        let expected = self.format;
        let newest = self.version;
        match version {
            _ if format != expected => Err(damaged(format_args!(
                "its `format` is {format:?}, not {expected:?}"
            ))),
            0 => Err(damaged("there is no version 0")),
            _ if version > newest => Err(Error::InvalidFile {
                problem: format!(
                    "has version {version}, which is newer than the {newest} known here"
                ),
                remedy: "update gaussproc",
            }),
            _ => Ok(()),
        }
    }
}

/// The header is read first, so that a newer file is not mistaken for a damaged one.
pub(super) fn parse<T: DeserializeOwned>(bytes: &[u8], kind: Kind) -> Result<T> {
    let Header { format, version } = serde_json::from_slice(bytes).map_err(unreadable)?;
    kind.check(&format, version)?;
    serde_json::from_slice(bytes).map_err(unreadable)
}

fn unreadable(error: serde_json::Error) -> Error {
    if !error.is_eof() {
        return damaged(error);
    }
    Error::InvalidFile {
        problem: format!("is truncated at line {}", error.line()),
        remedy: "copy or save it again",
    }
}

/// Indented JSON, except that a list within a list, such as a point, stays on one line.
#[derive(Default)]
struct Layout {
    pretty: PrettyFormatter<'static>,
    /// Whether each open bracket is a list's.
    open: Vec<bool>,
}

impl Layout {
    fn is_inline(&self) -> bool {
        self.open.ends_with(&[true, true])
    }
}

impl Formatter for Layout {
    fn begin_array<W: ?Sized + Write>(&mut self, out: &mut W) -> io::Result<()> {
        self.open.push(true);
        match self.is_inline() {
            true => out.write_all(b"["),
            false => self.pretty.begin_array(out),
        }
    }

    fn end_array<W: ?Sized + Write>(&mut self, out: &mut W) -> io::Result<()> {
        let is_inline = self.is_inline();
        self.open.pop();
        match is_inline {
            true => out.write_all(b"]"),
            false => self.pretty.end_array(out),
        }
    }

    fn begin_array_value<W: ?Sized + Write>(&mut self, out: &mut W, first: bool) -> io::Result<()> {
        match self.is_inline() {
            true => out.write_all(if first { b"" } else { b", " }),
            false => self.pretty.begin_array_value(out, first),
        }
    }

    fn end_array_value<W: ?Sized + Write>(&mut self, out: &mut W) -> io::Result<()> {
        self.pretty.end_array_value(out)
    }

    fn begin_object<W: ?Sized + Write>(&mut self, out: &mut W) -> io::Result<()> {
        self.open.push(false);
        self.pretty.begin_object(out)
    }

    fn end_object<W: ?Sized + Write>(&mut self, out: &mut W) -> io::Result<()> {
        self.open.pop();
        self.pretty.end_object(out)
    }

    fn begin_object_key<W: ?Sized + Write>(&mut self, out: &mut W, first: bool) -> io::Result<()> {
        self.pretty.begin_object_key(out, first)
    }

    fn begin_object_value<W: ?Sized + Write>(&mut self, out: &mut W) -> io::Result<()> {
        self.pretty.begin_object_value(out)
    }

    fn end_object_value<W: ?Sized + Write>(&mut self, out: &mut W) -> io::Result<()> {
        self.pretty.end_object_value(out)
    }
}
