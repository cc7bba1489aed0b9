//! Points that are given column by column.

use ndarray::{Array2, ArrayView2, Axis, CowArray, IxDyn};

use super::{Inputs, with_two_axes};
use crate::error::{Error, Result};

/// Points that are held as separate columns, as in a data frame. For columns of different types, use a tuple.
///
/// ```
/// use gaussproc::{Columns, Inputs};
///
/// let east_and_north = vec![vec![1.0, 2.0, 3.0], vec![7.0, 8.0, 9.0]];
/// assert_eq!(Columns(&east_and_north).to_array()?, [[1.0, 7.0], [2.0, 8.0], [3.0, 9.0]].to_array()?);
/// # Ok::<(), gaussproc::Error>(())
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Columns<'a, C>(pub &'a [C]);

impl<C: Inputs> Inputs for Columns<'_, C> {
    fn to_array(&self) -> Result<CowArray<'_, f64, IxDyn>> {
        side_by_side(&mut self.0.iter().map(Inputs::to_array))
    }
}

macro_rules! tuples {
    ($(($($column:ident $place:tt),+))+) => {$(
        impl<$($column: Inputs),+> Inputs for ($($column,)+) {
            fn to_array(&self) -> Result<CowArray<'_, f64, IxDyn>> {
                side_by_side(&mut [$(self.$place.to_array()),+].into_iter())
            }
        }
    )+};
}

tuples! {
    (A 0, B 1)
    (A 0, B 1, C 2)
    (A 0, B 1, C 2, D 3)
    (A 0, B 1, C 2, D 3, E 4)
    (A 0, B 1, C 2, D 3, E 4, F 5)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7)
}

/// Each of the `parts` is one column or several.
fn side_by_side<'a>(
    parts: &mut dyn Iterator<Item = Result<CowArray<'a, f64, IxDyn>>>,
) -> Result<CowArray<'a, f64, IxDyn>> {
    let mut all: Option<Array2<f64>> = None;
    for part in parts {
        let part = with_two_axes("x", part?)?;
        let all = all.get_or_insert_with(|| Array2::zeros((part.nrows(), 0)));
        if all.append(Axis(1), ArrayView2::from(&part)).is_err() {
            let problem = format!(
                "has {} rows in column {} but {} in column 0",
                part.nrows(),
                all.ncols(),
                all.nrows()
            );
            return Err(Error::argument(
                "x",
                problem,
                "give every column the same length",
            ));
        }
    }
    Ok(all.unwrap_or_default().into_dyn().into())
}
