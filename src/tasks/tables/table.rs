//! Named columns, as a user gives them.

use std::collections::HashMap;

use crate::error::{Error, Result};

/// One cell of a column of numbers: any primitive number, a reference to one or an `Option` of one.
pub trait Cell {
    /// Its value, which is NaN if it is missing.
    fn number(&self) -> f64;
}

macro_rules! cells {
    ($($type:ty),+) => {$(
        impl Cell for $type {
            fn number(&self) -> f64 {
                *self as f64
            }
        }
    )+};
}
cells!(
    f64, f32, i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize
);

impl<T: Cell + ?Sized> Cell for &T {
    fn number(&self) -> f64 {
        T::number(self)
    }
}

impl<T: Cell> Cell for Option<T> {
    fn number(&self) -> f64 {
        self.as_ref().map_or(f64::NAN, T::number)
    }
}

/// Named columns of numbers and labels, with any gaps, for a [`Regressor`](crate::Regressor) or a
/// [`Classifier`](crate::Classifier).
///
/// A model finds its columns by name, in any order, and ignores others. Faults, such as a repeated name, are
/// errors of the call that uses the table.
///
/// ```
/// use gaussproc::Table;
///
/// let table = Table::new()
///     .numbers("area", [Some(61.5), None, Some(120.0)])
///     .numbers("rooms", [2, 3, 5])
///     .labels("town", ["Leeds", "York", ""]);
/// assert_eq!(table.rows(), 3);
/// ```
#[doc(alias = "DataFrame")]
#[derive(Debug, Clone, Default)]
pub struct Table {
    pub(super) columns: Vec<(String, Cells)>,
}

#[derive(Debug, Clone)]
pub(super) enum Cells {
    Numbers(Vec<f64>),
    Labels(Vec<String>),
}

impl Cells {
    fn rows(&self) -> usize {
        match self {
            Self::Numbers(numbers) => numbers.len(),
            Self::Labels(labels) => labels.len(),
        }
    }

    /// Whether an `other` of as many rows has the same cells and gaps.
    pub(super) fn is_same_as(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Numbers(a), Self::Numbers(b)) => {
                a.iter().zip(b).all(|(a, b)| a.total_cmp(b).is_eq())
            }
            (Self::Labels(a), Self::Labels(b)) => a == b,
            _ => false,
        }
    }

    /// The first row that is not a gap.
    pub(super) fn first_known(&self) -> Option<usize> {
        match self {
            Self::Numbers(numbers) => numbers.iter().position(|x| !x.is_nan()),
            Self::Labels(labels) => labels.iter().position(|label| !label.is_empty()),
        }
    }
}

impl Table {
    /// The table with no columns.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a column of numbers, in any units. `None` and NaN are missing.
    #[must_use]
    pub fn numbers(self, name: impl AsRef<str>, values: impl IntoIterator<Item: Cell>) -> Self {
        let numbers = values.into_iter().map(|cell| cell.number());
        self.with(name.as_ref(), Cells::Numbers(numbers.collect()))
    }

    /// Adds a column of labels, which are equal only if their text is. An empty one is missing.
    #[must_use]
    pub fn labels(
        self,
        name: impl AsRef<str>,
        values: impl IntoIterator<Item: AsRef<str>>,
    ) -> Self {
        let labels = values.into_iter().map(|label| label.as_ref().to_owned());
        self.with(name.as_ref(), Cells::Labels(labels.collect()))
    }

    /// The number of rows of its first column.
    pub fn rows(&self) -> usize {
        self.columns.first().map_or(0, |(_, cells)| cells.rows())
    }

    fn with(mut self, name: &str, cells: Cells) -> Self {
        self.columns.push((name.into(), cells));
        self
    }

    /// Its columns by name, if all names differ and all lengths agree.
    pub(super) fn by_name(&self) -> Result<HashMap<&str, &Cells>> {
        let mut all = HashMap::new();
        for (name, cells) in &self.columns {
            if all.insert(name.as_str(), cells).is_some() {
                let remedy = "give each column a name of its own";
                return Err(Error::argument(name, "is the name of two columns", remedy));
            }
            if cells.rows() != self.rows() {
                let first = &self.columns[0].0;
                let problem = format!(
                    "has {} rows where `{first}` has {}",
                    cells.rows(),
                    self.rows()
                );
                let remedy =
                    "give each column a cell in every row, with `None`, NaN or \"\" in a gap";
                return Err(Error::argument(name, problem, remedy));
            }
        }
        Ok(all)
    }
}

/// Fails if one of the `numbers` in the column of this `name` is infinite.
pub(super) fn check_numbers(name: &str, numbers: &[f64]) -> Result<()> {
    match numbers.iter().position(|x| x.is_infinite()) {
        Some(row) => Err(Error::argument(
            name,
            format!("holds {} in row {row}", numbers[row]),
            "give a finite number, or `None` or NaN for a missing one",
        )),
        None => Ok(()),
    }
}
