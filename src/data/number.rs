//! The types of number that data may come in.

use ndarray::{ArrayViewD, CowArray, IxDyn};

use crate::error::{Error, Result};

/// `f64`, `f32`, or an integer of up to 64 bits. All become `f64`s, and an integer that would lose digits is an error.
///
/// Every whole number up to 2⁵³ is exact. That covers timestamps in microseconds, but not all those in nanoseconds.
pub trait Number: Copy + sealed::Widen {}

pub(crate) mod sealed {
    use super::{ArrayViewD, CowArray, IxDyn, Result};

    pub trait Widen: Sized {
        /// The `values` of the argument with this `name`, which are borrowed if they are `f64`s already.
        fn widen<'a>(name: &str, values: ArrayViewD<'a, Self>) -> Result<CowArray<'a, f64, IxDyn>>;
    }
}

impl Number for f64 {}

impl sealed::Widen for f64 {
    fn widen<'a>(_: &str, values: ArrayViewD<'a, Self>) -> Result<CowArray<'a, f64, IxDyn>> {
        Ok(values.into())
    }
}

impl Number for f32 {}

impl sealed::Widen for f32 {
    fn widen<'a>(_: &str, values: ArrayViewD<'a, Self>) -> Result<CowArray<'a, f64, IxDyn>> {
        Ok(values.mapv(f64::from).into())
    }
}

macro_rules! integers {
    ($($type:ty),+) => {$(
        impl Number for $type {}

        impl sealed::Widen for $type {
            fn widen<'a>(name: &str, values: ArrayViewD<'a, Self>) -> Result<CowArray<'a, f64, IxDyn>> {
                exactly(name, values, |value| value as i128)
            }
        }
    )+};
}
integers!(i8, i16, i32, i64, isize, u8, u16, u32, u64, usize);

fn exactly<'a, T: Copy>(
    name: &str,
    values: ArrayViewD<T>,
    whole: fn(T) -> i128,
) -> Result<CowArray<'a, f64, IxDyn>> {
    let loses_digits = |value: i128| value as f64 as i128 != value;
    let Some((k, value)) = values
        .iter()
        .map(|&value| whole(value))
        .enumerate()
        .find(|(_, value)| loses_digits(*value))
    else {
        return Ok(values.mapv(|value| whole(value) as f64).into());
    };
    let row = k / values.shape().iter().skip(1).product::<usize>();
    Err(Error::argument(
        name,
        format!("holds {value} in row {row}, which would lose digits as an `f64`"),
        "subtract an origin from every value, or use a coarser unit, such as microseconds",
    ))
}
