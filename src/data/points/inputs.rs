//! The forms in which callers pass points.

use ndarray::{
    Array1, Array2, ArrayBase, ArrayRef, CowArray, Data, Dimension, IxDyn, aview1, aview2,
};

use crate::error::{Error, Result};

/// A set of points. **Rows are points, and one-dimensional input is always n scalar points.**
///
/// This covers ndarray's arrays and views with one or two axes, in any layout, and slices, `Vec`s
/// and arrays of [`Row`]s: `&[0.5, 1.5]` is two scalar points, and `&[[0.5, 1.5]]` one point in the
/// plane.
pub trait Inputs {
    /// The points as an array of shape (n) or (n, columns), borrowed where that is possible.
    ///
    /// # Errors
    /// If the rows differ in length.
    fn to_array(&self) -> Result<CowArray<'_, f64, IxDyn>>;
}

/// One point in a list of points: a number, or an array, `Vec` or slice of coordinates.
pub trait Row: Sized {
    /// The `rows` as an array of shape (n) or (n, columns).
    ///
    /// # Errors
    /// If they differ in length.
    fn stack(rows: &[Self]) -> Result<CowArray<'_, f64, IxDyn>>;
}

impl Row for f64 {
    fn stack(rows: &[Self]) -> Result<CowArray<'_, f64, IxDyn>> {
        Ok(aview1(rows).into_dyn().into())
    }
}

impl<const COLUMNS: usize> Row for [f64; COLUMNS] {
    fn stack(rows: &[Self]) -> Result<CowArray<'_, f64, IxDyn>> {
        Ok(aview2(rows).into_dyn().into())
    }
}

macro_rules! rows_of_any_length {
    ($($row:ty),*) => {$(
        impl Row for $row {
            fn stack(rows: &[Self]) -> Result<CowArray<'_, f64, IxDyn>> {
                let columns = rows.first().map_or(1, |row| row.len());
                if let Some(row) = rows.iter().position(|row| row.len() != columns) {
                    let found = rows[row].len();
                    let problem = format!("has {found} columns in row {row} but {columns} in row 0");
                    return Err(Error::argument("x", problem, "give every row the same length"));
                }
                let table = Array2::from_shape_fn((rows.len(), columns), |(i, c)| rows[i][c]);
                Ok(table.into_dyn().into())
            }
        }
    )*};
}

rows_of_any_length!(Vec<f64>, &[f64], Array1<f64>);

impl<R: Row> Inputs for [R] {
    fn to_array(&self) -> Result<CowArray<'_, f64, IxDyn>> {
        R::stack(self)
    }
}

impl<R: Row> Inputs for Vec<R> {
    fn to_array(&self) -> Result<CowArray<'_, f64, IxDyn>> {
        R::stack(self)
    }
}

impl<R: Row, const ROWS: usize> Inputs for [R; ROWS] {
    fn to_array(&self) -> Result<CowArray<'_, f64, IxDyn>> {
        R::stack(self)
    }
}

impl<D: Dimension> Inputs for ArrayRef<f64, D> {
    fn to_array(&self) -> Result<CowArray<'_, f64, IxDyn>> {
        Ok(self.view().into_dyn().into())
    }
}

impl<S: Data<Elem = f64>, D: Dimension> Inputs for ArrayBase<S, D> {
    fn to_array(&self) -> Result<CowArray<'_, f64, IxDyn>> {
        Ok(self.view().into_dyn().into())
    }
}

impl<T: Inputs + ?Sized> Inputs for &T {
    fn to_array(&self) -> Result<CowArray<'_, f64, IxDyn>> {
        (**self).to_array()
    }
}
