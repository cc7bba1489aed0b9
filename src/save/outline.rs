//! The check that a model's file has lost no field.
//!
//! Its types let a null be missing, since TOML cannot write one, and let a configuration leave a parameter out. But a file
//! that `save` wrote has every field, and one that has lost a field would quietly give another model.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::format::{File, damaged};
use crate::error::Result;

/// The one field of a kernel that version 1 did not have.
const LATER: &str = "axes";

/// The parts of a file that have fields which may be null.
#[derive(Deserialize)]
#[expect(dead_code, reason = "some fields need only be there")]
struct Outline {
    kernel: Value,
    #[serde(default)]
    params: Value,
    fit: IgnoredAny,
    data: Data,
}

#[derive(Deserialize)]
#[expect(dead_code, reason = "its fields need only be there")]
struct Data {
    noise: IgnoredAny,
    exposure: IgnoredAny,
}

/// Fails if the `text` that a `file` was read from lacks a field that `save` would write.
pub(super) fn check(file: &File, text: &[u8]) -> Result<()> {
    let outline: Outline = serde_json::from_slice(text).map_err(damaged)?;
    let whole = serde_json::to_value((&file.kernel, &file.params)).map_err(damaged)?;
    match missing(&whole[0], &outline.kernel).or_else(|| missing(&whole[1], &outline.params)) {
        Some(field) => Err(damaged(format_args!("missing field `{field}`"))),
        None => Ok(()),
    }
}

/// The first field at any depth of a `whole` value that is not in the one that was `found`.
fn missing<'a>(whole: &'a Value, found: &Value) -> Option<&'a str> {
    match whole {
        Value::Array(items) => items
            .iter()
            .enumerate()
            .find_map(|(k, item)| missing(item, &found[k])),
        Value::Object(fields) => fields
            .iter()
            .find_map(|(name, value)| match found.get(name) {
                Some(found) => missing(value, found),
                None => (name != LATER).then_some(name.as_str()),
            }),
        _ => None,
    }
}
