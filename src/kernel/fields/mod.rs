//! Kernels for the rows of a table, whose columns hold numbers with gaps, or labels.
//!
//! Each cell stands for a point in a space of its own column. `mixed` measures distances between those, and
//! `additive` takes their inner products, a `column` at a time.

mod additive;
mod column;
mod mixed;

pub use additive::Additive;
pub use mixed::Mixed;

use crate::error::{Error, Result};

/// What one column holds, for [`Mixed`] and [`Additive`].
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Field {
    /// Standardised numbers. A missing one sits at 0, and 1 to the side of all that are known.
    Number {
        /// The finite number that stands for a missing one. Choose one a little outside the known ones.
        missing: f64,
    },
    /// Any number for each label. Labels that differ are √2 apart, as if each had a column of 0 and 1.
    Label,
}

fn check(fields: &[Field], columns: usize) -> Result<()> {
    if fields.len() != columns {
        let problem = format!("has {} fields for {columns} columns", fields.len());
        let remedy = "give one for each column of `x` that the kernel sees";
        return Err(Error::argument("fields", problem, remedy));
    }
    let is_endless =
        |field: &Field| matches!(field, Field::Number { missing } if !missing.is_finite());
    match fields.iter().position(is_endless) {
        Some(c) => Err(Error::argument(
            "fields",
            format!("has no finite code for a missing number in column {c}"),
            "choose a number outside the known ones, and put that in each gap",
        )),
        None => Ok(()),
    }
}
