//! The transform of the targets, to and from its form in a file.

use super::format;
use crate::error::Result;
use crate::model::transform::{Curve, Transform, Warp};

/// Writes a match between two lists of curves that have the same names.
macro_rules! same_curve {
    ($curve:expr, $($from:ident)::+ => $($to:ident)::+) => {{
        use {$($from)::+ as From, $($to)::+ as To};
        match $curve {
            From::Identity => To::Identity,
            From::Root => To::Root,
            From::Log => To::Log,
            From::BoxCox { power, centre, knot } => To::BoxCox { power, centre, knot },
            From::YeoJohnson { power } => To::YeoJohnson { power },
            From::Asinh { scale } => To::Asinh { scale },
            From::Shifted { power, shift } => To::Shifted { power, shift },
        }
    }};
}

pub(super) fn describe(transform: Transform) -> Option<format::Transform> {
    Some(match transform {
        Transform::Identity => return None,
        Transform::Log => format::Transform::Log,
        Transform::BoxCox => format::Transform::BoxCox,
        Transform::Fixed(warp) => format::Transform::Fixed {
            curve: same_curve!(warp.curve(), Curve => format::Curve),
            centre: warp.centre(),
            spread: warp.spread(),
        },
    })
}

pub(super) fn restore(transform: Option<format::Transform>) -> Result<Transform> {
    Ok(match transform {
        None => Transform::Identity,
        Some(format::Transform::Log) => Transform::Log,
        Some(format::Transform::BoxCox) => Transform::BoxCox,
        Some(format::Transform::Fixed {
            curve,
            centre,
            spread,
        }) => Transform::Fixed(Warp::new(
            same_curve!(curve, format::Curve => Curve),
            centre,
            spread,
        )?),
    })
}

/// A [`Warp`] as a field of another type, by serde's `with`.
pub(crate) mod warp {
    use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

    use super::{Transform, Warp};

    pub(crate) fn serialize<S: Serializer>(warp: &Warp, to: S) -> Result<S::Ok, S::Error> {
        super::describe(Transform::Fixed(*warp)).serialize(to)
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Warp, D::Error> {
        match super::restore(Option::deserialize(from)?).map_err(de::Error::custom)? {
            Transform::Fixed(warp) => Ok(warp),
            _ => Err(de::Error::custom("the `warp` is not a fixed one")),
        }
    }
}
