//! From the rows of a table to the points of a process.

use std::collections::BTreeMap;

use ndarray::{Array2, ArrayViewMut1};

use super::saved;
use super::scale::{MISSING, Scale};
use super::table::{Cells, Table, check_numbers};
use crate::error::{Error, Result};
use crate::kernel::Field;

/// The code of a label which was never seen.
const UNSEEN: f64 = 2.0;

/// The most columns. The time of a fit grows with their number.
const MOST_COLUMNS: usize = 5000;

saved! {
    #[derive(Debug, Clone)]
    pub(super) struct Encoding {
        /// Those of the table that it was learnt from, in their order there.
        pub(super) columns: Vec<(String, Code)>,
    }

    #[derive(Debug, Clone)]
    pub(super) enum Code {
        Numbers(Scale),
        /// The code of each label. Those have a deviation of about 1 over the rows, like the numbers.
        Labels(BTreeMap<String, f64>),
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
            (_, _, None) => out.fill(self.missing()),
            (Self::Numbers(scale), Cells::Numbers(numbers), _) => {
                check_numbers(name, numbers)?;
                for (out, &x) in out.iter_mut().zip(numbers) {
                    *out = if x.is_nan() { MISSING } else { scale.encode(x) };
                }
            }
            (Self::Labels(codes), Cells::Labels(labels), _) => {
                for (out, label) in out.iter_mut().zip(labels) {
                    *out = codes.get(label).map_or(UNSEEN, |&code| code);
                }
            }
            (_, _, Some(row)) => {
                let (found, learnt) = match cells {
                    Cells::Numbers(_) => ("number", "labels"),
                    Cells::Labels(_) => ("label", "numbers"),
                };
                let problem = format!("holds a {found} in row {row}, but was learnt as {learnt}");
                return Err(Error::argument(
                    name,
                    problem,
                    format!("give it with `Table::{learnt}`"),
                ));
            }
        }
        Ok(())
    }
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
        Ok(Self { columns })
    }

    /// The columns that the points have, in order.
    pub(super) fn used(&self) -> impl Iterator<Item = &(String, Code)> {
        (self.columns.iter()).filter(|(_, code)| !matches!(code, Code::Unused))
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
        let is_damaged =
            |(_, code): &(String, Code)| matches!(code, Code::Numbers(scale) if !scale.is_valid());
        self.fields().len() == posterior.inputs().ncols() && !self.columns.iter().any(is_damaged)
    }

    /// The points of the rows of `table`.
    pub(super) fn encode(&self, table: &Table) -> Result<Array2<f64>> {
        let given = table.by_name()?;
        if let Some((name, _)) =
            (self.columns.iter()).find(|(name, _)| !given.contains_key(name.as_str()))
        {
            let remedy = "give every column that the model was fitted on, if need be with all its cells missing";
            return Err(Error::argument(
                name,
                "is not a column of this table",
                remedy,
            ));
        }
        let mut x = Array2::zeros((table.rows(), self.fields().len()));
        for ((name, code), out) in self.used().zip(x.columns_mut()) {
            code.encode(name, given[name.as_str()], out)?;
        }
        Ok(x)
    }
}
