//! The check that a model's file has lost no field.
//!
//! Its types let a null be missing, since TOML cannot write one, and let a configuration leave a parameter out. But a file
//! that `save` wrote has every field, and one that has lost a field would quietly give another model.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::format::{self, Kernel, Param, damaged};
use crate::error::Result;

/// The one field of a kernel that version 1 did not have. The general Matérn came later, and always has it.
const LATER: &str = "axes";

/// The parts of a file that have fields which may be null.
#[derive(Deserialize)]
#[expect(dead_code, reason = "some fields need only be there")]
struct Outline {
    kernel: Value,
    #[serde(default)]
    params: Vec<Value>,
    fit: IgnoredAny,
    data: Data,
}

#[derive(Deserialize)]
#[expect(dead_code, reason = "its fields need only be there")]
struct Data {
    noise: IgnoredAny,
    exposure: IgnoredAny,
}

/// Fails if the `text` of a model's file lacks a field that `save` would write.
pub(super) fn check(text: &[u8]) -> Result<()> {
    serde_json::from_slice::<Outline>(text)
        .map_err(damaged)?
        .check()
}

/// The same for every model at any depth of a `file`.
pub(super) fn check_within(file: &Value) -> Result<()> {
    match file {
        _ if file["format"] == format::NAME => Outline::deserialize(file).map_err(damaged)?.check(),
        Value::Object(fields) => fields.values().try_for_each(check_within),
        Value::Array(items) => items.iter().try_for_each(check_within),
        _ => Ok(()),
    }
}

impl Outline {
    fn check(&self) -> Result<()> {
        let found = json!([self.kernel, self.params]);
        let read = <(Kernel, Vec<(String, Param)>)>::deserialize(&found).map_err(damaged)?;
        match missing(&json!(read), &found) {
            Some(field) => Err(damaged(format_args!("missing field `{field}`"))),
            None => Ok(()),
        }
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
                None => {
                    (name != LATER || fields.contains_key("smoothness")).then_some(name.as_str())
                }
            }),
        _ => None,
    }
}
