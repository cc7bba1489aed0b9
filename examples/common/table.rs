//! Reads a table as people save them: with titles, empty rows, and any usual separator.

use std::ops::Range;
use std::path::Path;

use super::Result;

/// Parses a file, and names it in any error.
pub fn read<T>(path: &Path, parse: fn(&[u8]) -> Result<T>) -> Result<T> {
    let read = || parse(&std::fs::read(path)?);
    read().map_err(|error| format!("{}: {error}", path.display()).into())
}

pub struct Table {
    /// Those after the header.
    pub rows: Vec<Row>,
    pub is_comma_separated: bool,
    /// The number of columns that the header names, if there is one.
    pub width: Option<usize>,
}

impl Table {
    /// Uses the separator with which most rows are data, and gives nothing if none is. A row that
    /// is neither data nor a title is kept, to be reported.
    pub fn parse(
        bytes: &[u8],
        is_data: fn(&Row) -> bool,
        is_title: fn(&Row) -> bool,
    ) -> Option<Self> {
        // Dates and numbers are ASCII, so the encoding of the titles does not matter.
        let text = String::from_utf8_lossy(bytes)
            .replace("\r\n", "\n")
            .replace('\r', "\n");
        let tables = [b'\t', b';', b','].map(|separator| (separator, rows(&text, separator)));
        let (separator, mut rows) = (tables.into_iter())
            .max_by_key(|(_, rows)| rows.iter().filter(|row| is_data(row)).count())?;
        let before = &rows[..rows.iter().position(is_data)?];
        let is_header =
            |row: &Row| is_title(row) && row.fields.iter().skip(1).any(|f| !f.is_empty());
        let titles = match before.iter().rposition(is_header) {
            Some(header) => header + 1,
            None => before.iter().take_while(|row| is_title(row)).count(),
        };
        let width = rows.drain(..titles).map(|row| row.fields.len()).max();
        Some(Self {
            rows,
            is_comma_separated: separator == b',',
            width: width.filter(|&width| width > 1),
        })
    }

    /// Catches a row that would otherwise be misread in silence, with `numbers` in these columns.
    pub fn check_shape(&self, row: &Row, mut numbers: Range<usize>) -> Result {
        let mut later_lines = row.fields.as_slice().split('\n').skip(1);
        if later_lines.any(|line| line.starts_with(char::is_numeric)) {
            return row.fail(0, "starts a row whose quotation mark is not closed");
        }
        let whole = |column| (row.fields.get(column)).is_some_and(|f| f.parse::<i64>().is_ok());
        if self.is_comma_separated
            && self.width.is_some_and(|width| row.fields.len() > width)
            && let Some(column) = numbers.find(|&column| whole(column) && whole(column + 1))
        {
            let problem = "may be cut short by a decimal comma, as the row has more columns than \
                           the header; use a decimal point, or name every column";
            return row.fail(column, problem);
        }
        Ok(())
    }
}

pub struct Row {
    line: usize,
    pub fields: csv::StringRecord,
}

/// The rows that are not empty.
fn rows(text: &str, separator: u8) -> Vec<Row> {
    let mut format = csv::ReaderBuilder::new();
    format
        .delimiter(separator)
        .has_headers(false)
        .flexible(true)
        .trim(csv::Trim::All);
    let row = |fields: csv::Result<csv::StringRecord>| {
        let fields = fields.expect("text in memory, in rows of any length, is always readable");
        // A record's position lies before any empty lines that lead up to it.
        let start = fields.position().expect("the reader sets it");
        let empty = text
            .bytes()
            .skip(start.byte() as usize)
            .take_while(|&byte| byte == b'\n');
        Row {
            line: start.line() as usize + empty.count(),
            fields,
        }
    };
    let rows = format.from_reader(text.as_bytes()).into_records().map(row);
    rows.filter(|row| !row.fields.as_slice().is_empty())
        .collect()
}

pub fn number(text: &str) -> Option<f64> {
    text.replace(',', ".").replace('−', "-").parse().ok()
}

impl Row {
    /// The number in a column, unless that is blank.
    pub fn value(&self, column: usize) -> Result<Option<f64>> {
        match self.fields.get(column) {
            None => self.fail(0, &format!("starts a row without column {}", column + 1)),
            Some("") => Ok(None),
            Some(text) => match number(text) {
                Some(value) if value.is_finite() => Ok(Some(value)),
                _ => self.fail(
                    column,
                    "is not a finite number; leave a missing reading blank",
                ),
            },
        }
    }

    pub fn fail<T>(&self, column: usize, problem: &str) -> Result<T> {
        let text: String = self.fields[column].chars().take(40).collect();
        Err(format!("line {}: {text:?} {problem}", self.line).into())
    }
}
