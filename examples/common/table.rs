//! Reads a table as people save them: with titles, empty rows, and any usual separator.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::Path;

use super::Result;

/// Parses a file, and names it in any error.
pub fn read<T>(path: &Path, parse: impl FnOnce(&[u8]) -> Result<T>) -> Result<T> {
    let read = || parse(&std::fs::read(path)?);
    read().map_err(|error| format!("{}: {error}", path.display()).into())
}

pub struct Table {
    /// The rows up to the header, which is among them.
    pub titles: Vec<Row>,
    /// Those after the header.
    pub rows: Vec<Row>,
    separator: u8,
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
        let tables = with_each_separator(&String::from_utf8_lossy(bytes));
        let (separator, mut rows) = (tables.into_iter())
            .max_by_key(|(_, rows)| rows.iter().filter(|row| is_data(row)).count())?;
        let before = &rows[..rows.iter().position(is_data)?];
        let is_header =
            |row: &Row| is_title(row) && row.fields.iter().skip(1).any(|f| !f.is_empty());
        let titles = match before.iter().rposition(is_header) {
            Some(header) => header + 1,
            None => before.iter().take_while(|row| is_title(row)).count(),
        };
        let titles = Vec::from_iter(rows.drain(..titles));
        let width = titles.iter().map(|row| row.fields.len()).max();
        Some(Self {
            rows,
            titles,
            separator,
            width: width.filter(|&width| width > 1),
        })
    }

    /// The table under the first row that has this `name` among others. That is its one title.
    pub fn under_header(text: &str, name: &str) -> Result<Self> {
        let with_header = |(separator, mut rows): (u8, Vec<Row>)| {
            let named = |row: &Row| row.fields.iter().filter(|field| !field.is_empty()).count();
            let header = rows
                .iter()
                .position(|row| named(row) > 1 && row.place_of(name).is_some())?;
            let titles = Vec::from_iter(rows.drain(..=header).skip(header));
            let width = Some(titles[0].fields.len());
            Some(Self {
                titles,
                rows,
                separator,
                width,
            })
        };
        let tables = with_each_separator(text)
            .into_iter()
            .filter_map(with_header);
        let problem = || {
            format!("has no header with {name:?} and another column; give the name as it is there")
        };
        Ok(tables.max_by_key(|table| table.width).ok_or_else(problem)?)
    }

    /// Catches a row that would otherwise be misread in silence, with `numbers` in these columns.
    pub fn check_shape(&self, row: &Row, mut numbers: Range<usize>) -> Result {
        let mut later_lines = row.fields.as_slice().split('\n').skip(1);
        if later_lines.any(|line| line.starts_with(char::is_numeric)) {
            return row.fail(0, "starts a row whose quotation mark is not closed");
        }
        let field = |column| row.fields.get(column).unwrap_or("");
        let is_cut = |&column: &usize| {
            let head = field(column).replace('−', "-");
            let tail = field(column + 1);
            let (digits, _) = tail
                .split_once('.')
                .filter(|(d, _)| d.len() == 3)
                .unwrap_or((tail, ""));
            head.parse::<i64>().is_ok() && digits.parse::<i64>().is_ok()
        };
        if self.separator == b','
            && self.width.is_some_and(|width| row.fields.len() > width)
            && let Some(column) = numbers.find(is_cut)
        {
            let problem = "may be cut short by a comma within a number, as the row has more \
                           columns than the header; write numbers without commas, or name every \
                           column";
            return row.fail(column, problem);
        }
        Ok(())
    }

    /// A reader for each of these columns. One such as 1,005 needs the other numbers to say
    /// whether its mark is a decimal one.
    pub fn numbers(&self, columns: &[usize]) -> Vec<Numbers> {
        let shown = |columns: &[usize]| {
            let cells = (self.rows.iter())
                .flat_map(|row| columns.iter().filter_map(|&c| row.fields.get(c)));
            BTreeSet::from_iter(cells.filter_map(Mark::shown_by))
        };
        let in_table = Vec::from_iter(shown(columns));
        let reader = |&column: &usize| {
            let own = Vec::from_iter(shown(&[column]));
            // Columns may come from different sources, so another's decimal comma is too little
            // to make thousands of 1.005.
            let (point, comma) = match (&own[..], &in_table[..], self.separator) {
                (&[mark], _, _) => (Some(mark), Some(mark)),
                (_, [Mark::Point], b',' | b'\t') => (Some(Mark::Point), Some(Mark::Point)),
                (_, [Mark::Point], _) | (_, [], b',' | b'\t') => (Some(Mark::Point), None),
                (_, [Mark::Comma] | [], _) => (None, Some(Mark::Comma)),
                _ => (None, None),
            };
            Numbers {
                column,
                point,
                comma,
            }
        };
        columns.iter().map(reader).collect()
    }
}

/// What stands before a number's decimals. The other mark may group its thousands.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Mark {
    Point,
    Comma,
}

impl Mark {
    fn read(self, text: &str) -> Option<f64> {
        let (decimal, grouping) = match self {
            Self::Point => ('.', ','),
            Self::Comma => (',', '.'),
        };
        let text = text.replace('−', "-");
        let (whole, decimals) = text.split_at(text.find(decimal).unwrap_or(text.len()));
        let groups = Vec::from_iter(whole.split([grouping, ' ', '\u{a0}', '\u{202f}', '\'', '’']));
        if let [first, later @ ..] = &groups[..]
            && !later.is_empty()
        {
            let first = first.trim_start_matches(['-', '+']);
            let is_three =
                |group: &&str| group.len() == 3 && group.bytes().all(|b| b.is_ascii_digit());
            if !(1..=3).contains(&first.len())
                || first.starts_with('0')
                || !later.iter().all(is_three)
            {
                return None;
            }
        }
        (groups.concat() + &decimals.replacen(decimal, ".", 1))
            .parse()
            .ok()
    }

    /// The only mark with which `text` is a number.
    fn shown_by(text: &str) -> Option<Self> {
        match (Self::Point.read(text), Self::Comma.read(text)) {
            (Some(_), None) => Some(Self::Point),
            (None, Some(_)) => Some(Self::Comma),
            _ => None,
        }
    }
}

/// Reads the numbers of one column.
pub struct Numbers {
    column: usize,
    /// The decimal mark of one like 1.005, if the table settles it.
    point: Option<Mark>,
    /// The same for one like 1,005.
    comma: Option<Mark>,
}

impl Numbers {
    /// The number in `row`, unless that is blank.
    pub fn value(&self, row: &Row) -> Result<Option<f64>> {
        let text = match row.fields.get(self.column) {
            None => {
                return row.fail(
                    0,
                    &format!("starts a row without column {}", self.column + 1),
                );
            }
            Some("") => return Ok(None),
            Some(text) => text,
        };
        let value = match [Mark::Point, Mark::Comma].map(|mark| mark.read(text)) {
            [Some(a), Some(b)] if a.is_finite() && a != b => {
                let settled = if text.contains('.') {
                    self.point
                } else {
                    self.comma
                };
                let Some(mark) = settled else {
                    let problem = format!(
                        "could be {a} or {b}; save the table with commas between its columns, \
                         decimal points, and no thousands separators"
                    );
                    return row.fail(self.column, &problem);
                };
                mark.read(text)
            }
            [a, b] => a.or(b),
        };
        match value {
            Some(value) if value.is_finite() => Ok(Some(value)),
            _ => row.fail(
                self.column,
                "is not a finite number; leave a missing reading blank",
            ),
        }
    }
}

pub struct Row {
    line: usize,
    pub fields: csv::StringRecord,
}

/// Each usual separator, with the rows that it gives. The last should win a tie, as commas may lie within the
/// numbers of the others.
fn with_each_separator(text: &str) -> [(u8, Vec<Row>); 3] {
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    [b',', b';', b'\t'].map(|separator| (separator, rows(&text, separator)))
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

pub fn is_number(text: &str) -> bool {
    Mark::Point
        .read(text)
        .or_else(|| Mark::Comma.read(text))
        .is_some()
}

impl Row {
    /// The column that holds this `name`, in any letter case if none has it exactly.
    pub fn place_of(&self, name: &str) -> Option<usize> {
        let is_alike = |field: &str| field.to_lowercase() == name.to_lowercase();
        let exact = self.fields.iter().position(|field| field == name);
        exact.or_else(|| self.fields.iter().position(is_alike))
    }

    /// Fails if it has text past so many `columns`.
    pub fn check_width(&self, columns: usize) -> Result {
        let problem = "lies past the header's last column; quote any cell that holds the separator";
        match (columns..self.fields.len()).find(|&c| !self.fields[c].is_empty()) {
            Some(column) => self.fail(column, problem),
            None => Ok(()),
        }
    }

    pub fn fail<T>(&self, column: usize, problem: &str) -> Result<T> {
        let text: String = self.fields[column].chars().take(40).collect();
        Err(format!("line {}: {text:?} {problem}", self.line).into())
    }
}
