//! From the rows of a table to the points of a process.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};

use ndarray::{Array2, ArrayViewMut1, ShapeBuilder};

use super::remainders::{self, Remainder};
use super::scale::{MISSING, Scale};
use super::table::{Cells, Table, check_numbers};
use super::{process, saved};
use crate::error::{Error, Result};
use crate::kernel::Field;
use crate::numeric::simd;

/// The code of a label which was never seen.
const UNSEEN: f64 = 2.0;

/// The most columns. The time of a fit grows with their number.
const MOST_COLUMNS: usize = 5000;

/// The rows on which remainders are sought, and the code past which a cell has no say there.
const SEARCHED: usize = 400;
const FAR: f64 = 3.7;

saved! {
    #[derive(Debug, Clone)]
    pub(super) struct Encoding {
        /// Those of the table that it was learnt from, in their order there, and then any remainders.
        pub(super) columns: Vec<(String, Code)>,
    }

    #[derive(Debug, Clone)]
    pub(super) enum Code {
        Numbers(Scale),
        /// The code of each label. Those have a deviation of about 1 over the rows, like the numbers.
        Labels(BTreeMap<String, f64>),
        /// Of columns that are named by their places in the encoding.
        Remainder(Remainder, Scale),
        /// It says nothing of new rows: it is constant, an id or a copy.
        Unused,
    }
}

impl Code {
    fn learn(cells: &Cells) -> Self {
        match cells {
            Cells::Numbers(numbers) => Self::of_numbers(numbers),
            Cells::Labels(labels) => Self::of_labels(labels),
        }
    }

    fn of_numbers(numbers: &[f64]) -> Self {
        // Where all known ones are equal, the gaps may still say something.
        let known = numbers.iter().find(|x| !x.is_nan());
        let around = |x: &f64| Scale::learn(&[x - x.abs().max(1.0), x + x.abs().max(1.0)]);
        let of_gaps = || {
            known
                .filter(|_| numbers.iter().any(|x| x.is_nan()))
                .and_then(around)
        };
        Scale::learn(numbers)
            .or_else(of_gaps)
            .map_or(Self::Unused, Self::Numbers)
    }

    fn of_labels(labels: &[String]) -> Self {
        let mut counts = BTreeMap::<&str, usize>::new();
        labels
            .iter()
            .for_each(|label| *counts.entry(label).or_default() += 1);
        if counts.len() == 1 || counts.len() == labels.len() {
            return Self::Unused;
        }
        let mut before = 0;
        let code = |(label, count): (&str, usize)| {
            before += count;
            let middle = (before as f64 - 0.5 * count as f64) / labels.len() as f64;
            (label.to_owned(), 12_f64.sqrt() * (middle - 0.5))
        };
        Self::Labels(counts.into_iter().map(code).collect())
    }

    fn is_used(&self) -> bool {
        !matches!(self, Self::Unused)
    }

    /// The code of a gap.
    pub(super) fn missing(&self) -> f64 {
        match self {
            Self::Labels(codes) => codes.get("").map_or(UNSEEN, |&code| code),
            _ => MISSING,
        }
    }

    /// Writes the codes of the `cells` in the column of this `name`.
    fn encode(&self, name: &str, cells: &Cells, mut out: ArrayViewMut1<f64>) -> Result<()> {
        match (self, cells, cells.first_known()) {
            (Self::Numbers(scale), ..) => {
                let numbers = numbers(name, cells, out.len())?;
                out.assign(&scale.encode_all(&numbers));
            }
            (_, _, None) => out.fill(self.missing()),
            (Self::Labels(codes), Cells::Labels(labels), _) => {
                for (out, label) in out.iter_mut().zip(labels) {
                    *out = codes.get(label).map_or(UNSEEN, |&code| code);
                }
            }
            (_, _, Some(row)) => return Err(of_other_kind(name, "number", row, "labels")),
        }
        Ok(())
    }
}

/// The `cells` in so many `rows` of a column that was learnt as numbers. Gaps of either kind are NaN.
fn numbers<'a>(name: &str, cells: &'a Cells, rows: usize) -> Result<Cow<'a, [f64]>> {
    match (cells, cells.first_known()) {
        (Cells::Numbers(numbers), _) => check_numbers(name, numbers).map(|()| numbers.into()),
        (Cells::Labels(_), None) => Ok(vec![f64::NAN; rows].into()),
        (Cells::Labels(_), Some(row)) => Err(of_other_kind(name, "label", row, "numbers")),
    }
}

fn of_other_kind(name: &str, found: &str, row: usize, learnt: &str) -> Error {
    let problem = format!("holds a {found} in row {row}, but was learnt as {learnt}");
    Error::argument(name, problem, format!("give it with `Table::{learnt}`"))
}

fn lacking(name: &str) -> Error {
    let remedy =
        "give every column that the model was fitted on, if need be with all its cells missing";
    Error::argument(name, "is not a column of this table", remedy)
}

impl Encoding {
    pub(super) fn learn(table: &Table) -> Result<Self> {
        table.by_name()?;
        if table.rows() == 0 {
            return Err(Error::argument(
                "table",
                "is empty",
                "give it a column, and at least one row",
            ));
        }
        if table.columns.len() > MOST_COLUMNS {
            let problem = format!("has {} columns", table.columns.len());
            return Err(Error::argument(
                "table",
                problem,
                format!("give at most {MOST_COLUMNS}"),
            ));
        }
        let mut columns = Vec::new();
        for (c, (name, cells)) in table.columns.iter().enumerate() {
            if let Cells::Numbers(numbers) = cells {
                check_numbers(name, numbers)?;
            }
            let is_copy = table.columns[..c]
                .iter()
                .any(|(_, earlier)| earlier.is_same_as(cells));
            columns.push((
                name.clone(),
                if is_copy {
                    Code::Unused
                } else {
                    Code::learn(cells)
                },
            ));
        }
        let mut encoding = Self { columns };
        encoding.add_remainders(table)?;
        Ok(encoding)
    }

    fn add_remainders(&mut self, table: &Table) -> Result<()> {
        let given = table.by_name()?;
        let mut numeric = Vec::new();
        for (place, (own, given)) in self.columns.iter().zip(&table.columns).enumerate() {
            if let (Code::Numbers(scale), Cells::Numbers(numbers)) = (&own.1, &given.1) {
                numeric.push((place, *scale, numbers));
            }
        }
        let rows = process::some(table.rows(), SEARCHED);
        let tame = Array2::from_shape_fn((rows.len(), numeric.len()).f(), |(row, c)| {
            let (_, scale, numbers) = numeric[c];
            let x = numbers[rows[row]];
            if scale.encode(x).abs() < FAR {
                x
            } else {
                f64::NAN
            }
        });
        for mut remainder in remainders::find(tame.view()) {
            for (column, _) in &mut remainder.terms {
                *column = numeric[*column].0;
            }
            let names = Vec::from_iter(
                remainder
                    .terms
                    .iter()
                    .map(|&(c, _)| self.columns[c].0.as_str()),
            );
            let name = format!("{}, given {}", names[0], names[1..].join(" and "));
            if let Some(scale) = Scale::learn(&self.values(&remainder, &given, table.rows())?) {
                self.columns.push((name, Code::Remainder(remainder, scale)));
            }
        }
        Ok(())
    }

    /// Those of a `remainder` in so many `rows` of the `given` columns. A gap in any of its terms is one in it.
    fn values(
        &self,
        remainder: &Remainder,
        given: &HashMap<&str, &Cells>,
        rows: usize,
    ) -> Result<Vec<f64>> {
        let mut values = vec![remainder.intercept; rows];
        for &(place, weight) in &remainder.terms {
            let name = self.columns[place].0.as_str();
            let Some(cells) = given.get(name) else {
                return Err(lacking(name));
            };
            simd::add_scaled(&mut values, weight, &numbers(name, cells, rows)?);
        }
        Ok(values)
    }

    /// Removes those that have been made [`Code::Unused`], since the `table` has no such column.
    pub(super) fn forget_unused_remainders(&mut self, table: &Table) {
        let remainders = self.columns.split_off(table.columns.len());
        self.columns
            .extend(remainders.into_iter().filter(|(_, code)| code.is_used()));
    }

    /// The place among all the columns of each that the points have.
    pub(super) fn places(&self) -> impl Iterator<Item = usize> {
        (0..self.columns.len()).filter(|&place| self.columns[place].1.is_used())
    }

    /// The columns that the points have, in order.
    pub(super) fn used(&self) -> impl Iterator<Item = &(String, Code)> {
        self.places().map(|place| &self.columns[place])
    }

    /// What those hold. If there are none, the points have one label that all share.
    pub(super) fn fields(&self) -> Vec<Field> {
        let field = |(_, code): &(String, Code)| match code {
            Code::Labels(_) => Field::Label,
            _ => Field::Number { missing: MISSING },
        };
        let mut fields = Vec::from_iter(self.used().map(field));
        fields.resize(fields.len().max(1), Field::Label);
        fields
    }

    /// The code of a gap in each of them.
    pub(super) fn gaps(&self) -> Vec<f64> {
        self.used().map(|(_, code)| code.missing()).collect()
    }

    /// Whether it is whole, and gives the points that a `posterior` takes.
    #[cfg(feature = "serde")]
    pub(super) fn suits(&self, posterior: &crate::Posterior) -> bool {
        let is_column = |&(place, _): &(usize, f64)| place < self.columns.len();
        let is_whole = |(_, code): &(String, Code)| match code {
            Code::Numbers(scale) => scale.is_valid(),
            Code::Remainder(own, scale) => scale.is_valid() && own.terms.iter().all(is_column),
            Code::Labels(_) | Code::Unused => true,
        };
        self.fields().len() == posterior.inputs().ncols() && self.columns.iter().all(is_whole)
    }

    /// The points of the rows of `table`.
    pub(super) fn encode(&self, table: &Table) -> Result<Array2<f64>> {
        let given = table.by_name()?;
        let is_lacking = |(name, code): &&(String, Code)| {
            !matches!(code, Code::Remainder(..)) && !given.contains_key(name.as_str())
        };
        if let Some((name, _)) = self.columns.iter().find(is_lacking) {
            return Err(lacking(name));
        }
        let mut x = Array2::zeros((table.rows(), self.fields().len()));
        for ((name, code), mut out) in self.used().zip(x.columns_mut()) {
            match code {
                Code::Remainder(remainder, scale) => {
                    out.assign(&scale.encode_all(&self.values(remainder, &given, table.rows())?));
                }
                _ => code.encode(name, given[name.as_str()], out)?,
            }
        }
        Ok(x)
    }
}
