//! Points and observations. They are validated and copied once, and never change.

pub(crate) mod observations;
pub(crate) mod points;
