//! Reads columns of numbers, dates and labels from a CSV file.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::Path;

use common::Result;
use common::dates::{self, Order};
use common::table::{self, Numbers, Row, Table, is_number};

/// How people write a gap, in any letter case.
const GAPS: [&str; 7] = ["", "?", "na", "n/a", "#n/a", "nan", "null"];

/// Text in a column with this share of numbers is taken for a slip, unless it has so few values that all are labels.
const MOSTLY: f64 = 0.9;
const FEW: usize = 12;

/// The rows of a file that have a target.
pub struct Sheet {
    pub columns: Vec<Column>,
    pub target: Column,
    /// How many had none.
    left_out: usize,
}

pub struct Column {
    pub name: String,
    pub cells: Cells,
}

/// A gap is NaN or empty.
#[derive(Debug, PartialEq)]
pub enum Cells {
    Numbers(Vec<f64>),
    Labels(Vec<String>),
}

impl Sheet {
    pub fn read(path: &Path, target: &str) -> Result<Self> {
        table::read(path, |bytes| Self::parse(bytes, target))
    }

    pub fn parse(bytes: &[u8], target: &str) -> Result<Self> {
        let text =
            std::str::from_utf8(bytes).map_err(|_| "is not UTF-8 text; save it as CSV UTF-8")?;
        let mut table = Table::under_header(text, target)?;
        let header = table.titles.pop().ok_or("has no header")?;
        let names = Vec::from_iter(header.fields.iter());
        let place = header.place_of(target).ok_or("has no such column")?;
        for row in &table.rows {
            row.check_width(names.len())?;
        }
        let all = table.rows.len();
        let has_numbers = table
            .rows
            .iter()
            .filter_map(|row| cell(row, place))
            .any(is_number);
        table
            .rows
            .retain(|row| cell(row, place).is_some_and(|text| !has_numbers || text != "-"));

        let readers = table.numbers(&Vec::from_iter(0..names.len()));
        let mut columns = Vec::new();
        for (c, reader) in readers.iter().enumerate() {
            let cells = cells(&table.rows, c, reader)?;
            columns.push(Column {
                name: names[c].into(),
                cells,
            });
        }
        let mut target = columns.remove(place);
        target.cells = target.cells.into_target();
        // A column without a name is a spreadsheet's margin, or the rows' numbers.
        columns.retain(|column| !column.name.is_empty());
        Ok(Self {
            columns,
            target,
            left_out: all - table.rows.len(),
        })
    }

    pub fn rows(&self) -> usize {
        match &self.target.cells {
            Cells::Numbers(numbers) => numbers.len(),
            Cells::Labels(labels) => labels.len(),
        }
    }

    /// Some of its `rows`, without the target.
    pub fn table(&self, rows: &[usize]) -> gaussproc::Table {
        let with = |table: gaussproc::Table, Column { name, cells }: &Column| match cells {
            Cells::Numbers(numbers) => table.numbers(name, rows.iter().map(|&row| numbers[row])),
            Cells::Labels(labels) => table.labels(name, rows.iter().map(|&row| &labels[row])),
        };
        self.columns.iter().fold(gaussproc::Table::new(), with)
    }
}

impl Cells {
    /// Numbers with just two values are classes.
    fn into_target(self) -> Self {
        let Self::Numbers(numbers) = &self else {
            return self;
        };
        let labels = Vec::from_iter(numbers.iter().map(f64::to_string));
        match BTreeSet::from_iter(&labels).len() {
            2 => Self::Labels(labels),
            _ => self,
        }
    }
}

/// The text in one `column` of a `row`, unless it is a gap.
fn cell(row: &Row, column: usize) -> Option<&str> {
    let is_known = |text: &&str| !GAPS.iter().any(|gap| gap.eq_ignore_ascii_case(text));
    row.fields.get(column).filter(is_known)
}

/// Those in one `column` of the `rows`. Dates become days.
fn cells(rows: &[Row], column: usize, reader: &Numbers) -> Result<Cells> {
    // A dash is a gap among numbers, and otherwise may be a label.
    let filled = |row| cell(row, column).filter(|&text| text != "-");
    let known = Vec::from_iter(rows.iter().filter_map(filled));
    let numbers = known.iter().filter(|text| is_number(text)).count();
    let is_mostly = numbers as f64 >= MOSTLY * known.len() as f64;
    if numbers == known.len() || (is_mostly && BTreeSet::from_iter(&known).len() > FEW) {
        let number = |row| match filled(row) {
            Some(_) => Ok(reader.value(row)?.unwrap_or(f64::NAN)),
            None => Ok(f64::NAN),
        };
        return Ok(Cells::Numbers(
            rows.iter().map(number).collect::<Result<_>>()?,
        ));
    }
    let days = |order: Order| -> Option<Vec<f64>> {
        let day = |row| filled(row).map_or(Some(f64::NAN), |text| dates::parse(text, order));
        rows.iter().map(day).collect()
    };
    match [Order::DayFirst, Order::MonthFirst].map(days) {
        [Some(a), Some(b)] => match (0..rows.len()).find(|&row| (a[row] - b[row]).abs() > 0.0) {
            Some(row) => rows[row].fail(
                column,
                "could have the day or the month first; write year-month-day",
            ),
            None => Ok(Cells::Numbers(a)),
        },
        [Some(days), None] | [None, Some(days)] => Ok(Cells::Numbers(days)),
        [None, None] => Ok(Cells::Labels(labels(rows, column))),
    }
}

/// Labels that differ only in letter case all take the spelling that comes first.
fn labels(rows: &[Row], column: usize) -> Vec<String> {
    let mut spellings = BTreeMap::new();
    let label = |row| {
        let text = cell(row, column).unwrap_or("");
        String::from(*spellings.entry(text.to_lowercase()).or_insert(text))
    };
    rows.iter().map(label).collect()
}

impl fmt::Display for Sheet {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let labels = self
            .columns
            .iter()
            .filter(|column| matches!(column.cells, Cells::Labels(_)))
            .count();
        let numbers = self.columns.len() - labels;
        write!(
            f,
            "{} rows, with {numbers} columns of numbers and {labels} of labels",
            self.rows()
        )?;
        match self.left_out {
            0 => Ok(()),
            count => write!(f, "; {count} more have no target"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_as_a_spreadsheet_saves_it_reads_like_a_clean_one() {
        let clean =
            "size,kind,day,Price\n1.5,a,1970-01-14,10\n2.25,,1970-01-02,20\n3,b,1970-02-01,35\n";
        let saved = "\u{feff}Price;;;\r\n\r\nsize;kind;day;PRICE;\r\n1,5; a ;14/01/1970;10;\r\n;;;;\r\n\
                     2,25;NA;02/01/1970;20;\r\n9;b;03/01/1970;?;\r\n3;b;01/02/1970;35;\r\n";
        for text in [clean, saved] {
            let sheet = Sheet::parse(text.as_bytes(), "price").unwrap();
            assert_eq!(sheet.columns.len(), 3);
            assert_eq!(sheet.columns[0].cells, Cells::Numbers(vec![1.5, 2.25, 3.0]));
            assert_eq!(
                sheet.columns[1].cells,
                Cells::Labels(vec!["a".into(), "".into(), "b".into()])
            );
            assert_eq!(
                sheet.columns[2].cells,
                Cells::Numbers(vec![13.0, 1.0, 31.0])
            );
            assert_eq!(sheet.target.cells, Cells::Numbers(vec![10.0, 20.0, 35.0]));
        }
    }

    #[test]
    fn signs_and_open_ended_counts_are_labels_in_any_letter_case() {
        let text = format!("children,town,y\n{}3+,YORK,-\n", "1,York,+\n".repeat(20));
        let sheet = Sheet::parse(text.as_bytes(), "y").unwrap();
        let last = |column: &Column| match &column.cells {
            Cells::Labels(labels) => labels[20].clone(),
            Cells::Numbers(_) => panic!("{} holds numbers", column.name),
        };
        assert_eq!(
            [&sheet.columns[0], &sheet.columns[1], &sheet.target].map(last),
            ["3+", "York", "-"]
        );
    }

    #[test]
    fn a_doubtful_file_gets_a_message_that_names_the_cause() {
        let slip = format!(
            "a,y\n{}12 kg,3\n",
            String::from_iter((0..20).map(|i| format!("{i},2\n")))
        );
        let cases = [
            ("a,b\n1,2\n", "\"y\""),
            ("a,y\n1,2\n1,5,2\n", "line 3"),
            ("a,y\n01/02/2020,2\n", "month first"),
            (&slip, "12 kg"),
        ];
        for (text, cause) in cases {
            let error = Sheet::parse(text.as_bytes(), "y")
                .err()
                .unwrap()
                .to_string();
            assert!(error.contains(cause), "{error}");
        }
    }
}
