//! The forms in which callers pass points.

use ndarray::{
    Array1, Array2, ArrayBase, ArrayRef, CowArray, Data, Dimension, IxDyn, aview1, aview2,
};

use crate::data::number::Number;
use crate::error::{Error, Result};

/// A set of points. **Rows are points, and one-dimensional input is always n scalar points.**
///
/// | You have | Pass |
/// |---|---|
/// | An ndarray or a view, with one or two axes in any layout | `&array` |
/// | A list of scalar points | `&[0.5, 1.5]`, a slice or a `Vec` |
/// | A list of [`Row`]s | `&[[0.5, 1.5]]`, which is one point in the plane |
/// | Two to eight separate columns, each of its own type | `&(&seconds, &celsius)` |
/// | Any number of columns of one type | `&Columns(&columns)`: see [`Columns`](crate::Columns) |
///
/// The coordinates may be of any type of [`Number`].
///
/// ```
/// use gaussproc::GaussianProcess;
/// use gaussproc::kernel::{Noise, Rbf};
///
/// let seconds: Vec<i64> = (0..20).map(|hour| 1_700_000_000 + 3600 * hour).collect();
/// let celsius: Vec<f32> = (0..20).map(|hour| (hour * 7 % 11) as f32).collect();
/// let visitors: Vec<u32> = (0..20).map(|hour| 50 + hour + 3 * (hour * 7 % 11)).collect();
/// let posterior = GaussianProcess::new(Rbf::new().ard() + Noise::new()).fit(&(&seconds, &celsius), &visitors)?;
/// assert!((posterior.predict_mean(&[[1_700_036_000, 5]])?[0] - 75.0).abs() < 0.5);
/// # Ok::<(), gaussproc::Error>(())
/// ```
pub trait Inputs {
    /// The points as an array of shape (n) or (n, columns), borrowed where that is possible.
    ///
    /// # Errors
    /// If the rows or the columns differ in length, or an integer would lose digits.
    fn to_array(&self) -> Result<CowArray<'_, f64, IxDyn>>;
}

/// One point in a list of points: a [`Number`], or an array, `Vec` or slice of them.
pub trait Row: Sized {
    /// The `rows` as an array of shape (n) or (n, columns).
    ///
    /// # Errors
    /// If they differ in length, or an integer would lose digits.
    fn stack(rows: &[Self]) -> Result<CowArray<'_, f64, IxDyn>>;
}

impl<T: Number> Row for T {
    fn stack(rows: &[Self]) -> Result<CowArray<'_, f64, IxDyn>> {
        T::widen("x", aview1(rows).into_dyn())
    }
}

impl<T: Number, const COLUMNS: usize> Row for [T; COLUMNS] {
    fn stack(rows: &[Self]) -> Result<CowArray<'_, f64, IxDyn>> {
        T::widen("x", aview2(rows).into_dyn())
    }
}

macro_rules! rows_of_any_length {
    ($($row:ty),*) => {$(
        impl<T: Number> Row for $row {
            fn stack(rows: &[Self]) -> Result<CowArray<'_, f64, IxDyn>> {
                let columns = rows.first().map_or(1, |row| row.len());
                if let Some(row) = rows.iter().position(|row| row.len() != columns) {
                    let found = rows[row].len();
                    let problem = format!("has {found} columns in row {row} but {columns} in row 0");
                    return Err(Error::argument("x", problem, "give every row the same length"));
                }
                let table = Array2::from_shape_fn((rows.len(), columns), |(i, c)| rows[i][c]);
                Ok(table.to_array()?.into_owned().into())
            }
        }
    )*};
}

rows_of_any_length!(Vec<T>, &[T], Array1<T>);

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

impl<T: Number, D: Dimension> Inputs for ArrayRef<T, D> {
    fn to_array(&self) -> Result<CowArray<'_, f64, IxDyn>> {
        T::widen("x", self.view().into_dyn())
    }
}

impl<T: Number, S: Data<Elem = T>, D: Dimension> Inputs for ArrayBase<S, D> {
    fn to_array(&self) -> Result<CowArray<'_, f64, IxDyn>> {
        T::widen("x", self.view().into_dyn())
    }
}

impl<T: Inputs + ?Sized> Inputs for &T {
    fn to_array(&self) -> Result<CowArray<'_, f64, IxDyn>> {
        (**self).to_array()
    }
}
