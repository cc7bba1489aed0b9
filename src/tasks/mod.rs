//! Whole jobs, built on the models.

pub(crate) mod acquisition;
pub(crate) mod experiment;
pub(crate) mod forecast;
pub(crate) mod gplvm;
pub(crate) mod search;
