//! A bare number in place of a parameter, as people write one in a configuration.

use std::fmt;
use std::marker::PhantomData;

use serde::de::value::MapAccessDeserializer;
use serde::de::{Error, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::format::{Param, PerColumn};

/// What is written as a map, or as the number that it is given.
trait Shortened: From<f64> {
    const EXPECTED: &str;

    fn from_map<'de, D: Deserializer<'de>>(from: D) -> Result<Self, D::Error>;
}

impl From<f64> for Param {
    fn from(value: f64) -> Self {
        Self {
            given: Some(value),
            ..Self::default()
        }
    }
}

impl From<f64> for PerColumn {
    fn from(value: f64) -> Self {
        Self::Shared(value.into())
    }
}

/// `remote = "Self"` has made the derived forms of each type its own functions.
macro_rules! shortened {
    ($($type:ty: $expected:literal,)+) => {$(
        impl Shortened for $type {
            const EXPECTED: &str = $expected;

            fn from_map<'de, D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                Self::deserialize(from)
            }
        }

        impl Serialize for $type {
            fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
                Self::serialize(self, to)
            }
        }

        impl<'de> Deserialize<'de> for $type {
            fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                match from.is_human_readable() {
                    true => from.deserialize_any(NumberOrMap(PhantomData)),
                    false => Self::from_map(from),
                }
            }
        }
    )+};
}

shortened! {
    Param: "a number, or a map with any of `given`, `fixed`, `bounds` and `prior`",
    PerColumn: "a number, or a map with one of `shared`, `repeated` and `listed`",
}

struct NumberOrMap<T>(PhantomData<T>);

impl<'de, T: Shortened> Visitor<'de> for NumberOrMap<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(T::EXPECTED)
    }

    fn visit_f64<E: Error>(self, value: f64) -> Result<T, E> {
        Ok(value.into())
    }

    fn visit_i64<E: Error>(self, value: i64) -> Result<T, E> {
        self.visit_f64(value as f64)
    }

    fn visit_u64<E: Error>(self, value: u64) -> Result<T, E> {
        self.visit_f64(value as f64)
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<T, A::Error> {
        T::from_map(MapAccessDeserializer::new(map))
    }
}
