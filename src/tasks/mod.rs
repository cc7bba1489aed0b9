//! Whole jobs, built on the models.

pub(crate) mod acquisition;
pub(crate) mod experiment;
mod fitting;
pub(crate) mod forecast;
pub(crate) mod gplvm;
mod scales;
pub(crate) mod search;
pub(crate) mod tables;

/// Makes each item part of a file, where the feature `serde` is on.
macro_rules! saved {
    ($($item:item)*) => {$(
        #[cfg_attr(
            feature = "serde",
            derive(serde::Serialize, serde::Deserialize),
            serde(deny_unknown_fields, rename_all = "snake_case")
        )]
        $item
    )*};
}
use saved;
