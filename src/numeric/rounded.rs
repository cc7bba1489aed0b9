//! Numbers in summaries.

use std::fmt;

/// Shows five significant digits, with an exponent where the number is very large or small.
pub(crate) struct Rounded(pub(crate) f64);

impl fmt::Display for Rounded {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let value: f64 = format!("{:.4e}", self.0).parse().unwrap_or(self.0);
        if value == 0.0 || (1e-3..1e6).contains(&value.abs()) {
            f.pad(&format!("{value}"))
        } else {
            f.pad(&format!("{value:e}"))
        }
    }
}
