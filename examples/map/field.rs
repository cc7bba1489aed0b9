//! Reads a table with two coordinates and a measurement, in the columns that its header names.

use common::Result;
use common::table::{Row, Table, is_number};

/// The names of the coordinates across and up. The first pair that a header has is taken.
const AXES: [[&[&str]; 2]; 3] = [
    [&["x"], &["y"]],
    [
        &["easting", "eastings", "east"],
        &["northing", "northings", "north"],
    ],
    [&["longitude", "long", "lon", "lng"], &["latitude", "lat"]],
];

/// What may stand before or after such a name, as in `utm_x` or `lat_deg`.
const AFFIXES: [&str; 13] = [
    "coordinate",
    "coord",
    "loc",
    "pos",
    "point",
    "utm",
    "gps",
    "decimal",
    "degrees",
    "deg",
    "dd",
    "km",
    "m",
];

/// Measurements in the plane.
#[derive(Debug, Default, PartialEq)]
pub struct Field {
    /// The names of the two coordinates and the measurement.
    pub names: [String; 3],
    pub places: Vec<[f64; 2]>,
    pub values: Vec<f64>,
}

impl Field {
    /// Skips titles, empty rows and blank measurements. Any other row must be readable.
    /// `measurement` is the name of its column, if the user has chosen one.
    pub fn parse(bytes: &[u8], measurement: Option<&str>) -> Result<Self> {
        let is_data = |row: &Row| numbers(row) >= 3 && axes(row).is_none();
        let is_title = |row: &Row| numbers(row) == 0 || axes(row).is_some();
        let table = Table::parse(bytes, is_data, is_title).ok_or(
            "no row has three numbers; save the table as CSV in UTF-8, with columns named x, y \
             and value",
        )?;
        // A row of units may follow the names.
        let titles = || table.titles.iter().rev();
        let header = (titles().find(|row| axes(row).is_some()))
            .or_else(|| titles().find(|row| row.fields.len() >= 3));
        let columns = match (header, measurement) {
            (Some(header), _) => columns(&table, header, measurement)?,
            (None, None) => [0, 1, 2],
            (None, Some(name)) => return Err(format!("no header names {name:?}; add one").into()),
        };
        let name = |column: usize| match header.and_then(|row| row.fields.get(column)) {
            None | Some("") => format!("column {}", column + 1),
            Some(name) => name.into(),
        };
        let mut field = Self {
            names: columns.map(name),
            ..Self::default()
        };
        let readers = table.numbers(&columns);
        let [x, y, value] = [0, 1, 2].map(|k| &readers[k]);
        for row in &table.rows {
            table.check_shape(row, 0..columns.into_iter().fold(0, usize::max) + 1)?;
            if table.width.is_none() && row.fields.iter().skip(3).any(|f| !f.is_empty()) {
                return row.fail(0, "starts a row of over three columns; add a header");
            }
            if is_summary(row) {
                return row.fail(0, "starts a row that sums up the others; remove it");
            }
            match (x.value(row)?, y.value(row)?, value.value(row)?) {
                (_, _, None) => {}
                (Some(x), Some(y), Some(value)) => {
                    field.places.push([x, y]);
                    field.values.push(value);
                }
                _ => return row.fail(columns[2], "lacks a coordinate; complete or remove the row"),
            }
        }
        Ok(field)
    }
}

/// With labels in its first column, a spreadsheet's last row would pass for a far place.
fn is_summary(row: &Row) -> bool {
    let label = row.fields[0].trim_end_matches(':').to_lowercase();
    [
        "total",
        "totals",
        "grand total",
        "subtotal",
        "sum",
        "mean",
        "average",
    ]
    .contains(&&*label)
}

fn numbers(row: &Row) -> usize {
    row.fields.iter().filter(|text| is_number(text)).count()
}

/// The columns of `header` that have one of `names`, whatever its case, affixes and unit.
fn named(header: &Row, names: &[&str]) -> Vec<usize> {
    let is_named = |&column: &usize| {
        let mut text = header.fields[column].to_lowercase();
        text.truncate(text.find(['(', '[']).unwrap_or(text.len()));
        text.retain(|c| c.is_ascii_alphanumeric());
        let is_affix = |part: &str| part.is_empty() || AFFIXES.contains(&part);
        let mut splits = names.iter().filter_map(|name| text.split_once(name));
        splits.any(|(before, after)| is_affix(before) && is_affix(after))
    };
    (0..header.fields.len()).filter(is_named).collect()
}

/// The columns that `header` names as each coordinate, if it names both.
fn axes(header: &Row) -> Option<[Vec<usize>; 2]> {
    let mut pairs = AXES
        .iter()
        .map(|pair| pair.map(|names| named(header, names)));
    pairs.find(|pair| pair.iter().all(|columns| !columns.is_empty()))
}

/// The columns of the coordinates across and up, and of the measurement.
fn columns(table: &Table, header: &Row, measurement: Option<&str>) -> Result<[usize; 3]> {
    let all = || 0..header.fields.len();
    let refuse = |problem: &str| {
        let names = Vec::from_iter(&header.fields).join(", ");
        Err(format!("the header ({names}) {problem}").into())
    };
    let [across, up] =
        [0, 1].map(|axis| Vec::from_iter(AXES.iter().flat_map(|pair| named(header, pair[axis]))));
    let (x, y, usual) = match axes(header).as_ref().map(|[x, y]| (&x[..], &y[..])) {
        Some((&[x], &[y])) => (x, y, None),
        Some(_) => return refuse("names a coordinate twice; rename one"),
        // A lone `y` may well be the measurement, as in x1, x2, y.
        None if across.iter().all(|&c| c == 0)
            && up
                .iter()
                .all(|&c| c == 1 || c == 2 && named(header, &["y"]) == [2]) =>
        {
            (0, 1, Some(2))
        }
        None => return refuse("names no pair of coordinates; call them x and y"),
    };
    let is_other = |column: &usize| ![x, y].contains(column);
    if let Some(name) = measurement {
        let is_chosen = |&c: &usize| header.fields[c].to_lowercase() == name.to_lowercase();
        return match all().filter(is_other).find(is_chosen) {
            Some(value) => Ok([x, y, value]),
            None => refuse(&format!("has no measurement {name:?}")),
        };
    }
    let labels = [across, up, named(header, &["id", "index", "row"])].concat();
    let has_numbers = |&c: &usize| {
        table
            .rows
            .iter()
            .any(|row| row.fields.get(c).is_some_and(is_number))
    };
    let candidates = Vec::from_iter(
        all()
            .filter(|c| is_other(c) && !labels.contains(c))
            .filter(has_numbers),
    );
    let called = named(header, &["value", "measurement", "reading"])
        .into_iter()
        .find(is_other);
    let next = candidates.iter().copied().find(|&c| c > x.max(y));
    match (called.or(usual).or(next), &candidates[..]) {
        (Some(value), _) | (None, &[value]) => Ok([x, y, value]),
        (None, []) => refuse("has no column of numbers beside the coordinates"),
        _ => refuse("does not say which column is the measurement; give its name after the file's"),
    }
}

#[cfg(test)]
mod tests {
    use super::Field;

    fn read(file: &str) -> Field {
        Field::parse(file.as_bytes(), None).unwrap()
    }

    fn error(file: &str) -> String {
        Field::parse(file.as_bytes(), None).unwrap_err().to_string()
    }

    #[test]
    fn the_headers_names_choose_the_columns() {
        for (file, names) in [
            ("Y,X,z\n2,1,3", ["X", "Y", "z"]),
            ("depth,LAT,Lon\n3,2,1", ["Lon", "LAT", "depth"]),
            (
                "id,site,Northing (m),Easting (m),zinc,lead\n7,a,2,1,3,9",
                ["Easting (m)", "Northing (m)", "zinc"],
            ),
            (
                "Xloc,Yloc,long,lat,rock,Cd\n1,2,8,9,chalk,3",
                ["Xloc", "Yloc", "Cd"],
            ),
            (
                "Survey\nlat_deg;lon_deg;2020\ndeg;deg;mm\n2;1;3",
                ["lon_deg", "lat_deg", "2020"],
            ),
            ("x,y,z,value\n1,2,9,3", ["x", "y", "value"]),
            ("x1,x2,y\n1,2,3", ["x1", "x2", "y"]),
            ("1,2,3", ["column 1", "column 2", "column 3"]),
        ] {
            let field = read(file);
            assert_eq!(field.names, names);
            assert_eq!((field.places, field.values), (vec![[1.0, 2.0]], vec![3.0]));
        }
    }

    #[test]
    fn columns_that_the_header_leaves_open_are_asked_for() {
        let file = "zinc,lead,x,y\n3,4,1,2";
        assert!(error(file).contains("which column is the measurement"));
        let chosen = |name| Field::parse(file.as_bytes(), Some(name));
        assert_eq!(chosen("Lead").unwrap().values, [4.0]);
        assert!(
            chosen("tin")
                .unwrap_err()
                .to_string()
                .contains("zinc, lead")
        );
        assert!(error("x,y,X,z\n1,2,3,4").contains("twice"));
        assert!(error("id,x,y\n1,2,3").contains("no column of numbers"));
        assert!(error("lat,other,z\n1,2,3").contains("no pair"));
    }

    #[test]
    fn a_mark_before_three_digits_is_read_as_the_other_numbers_show() {
        for (file, expected) in [
            ("1.5,2,\"1,005\"", 1005.0),
            ("1,2,\"-1,005\"\n3,4,\"2,000,000\"", -1005.0),
            ("1,2,\"1,005.25\"", 1005.25),
            ("\"1,5\",2,\"1,005\"", 1.005),
            ("1,2,1.005", 1.005),
            ("1;2;1,005", 1.005),
            ("1.5;2;1,005\n3;4;0,998", 1.005),
            ("1;2;1.005\n3;4;998,5", 1005.0),
            ("1;2;1 005,25", 1005.25),
            ("1,001,000\t2,002,000\t1,005\n1\t2\t3", 1005.0),
        ] {
            assert_eq!(read(file).values[0], expected, "{file}");
        }
    }

    #[test]
    fn a_row_of_totals_is_not_a_place() {
        assert!(error("id,x,y,z\na,1,2,3\nb,4,5,6\nTotal,5,7,9").starts_with("line 4:"));
    }

    #[test]
    fn a_mark_that_nothing_settles_is_refused() {
        for file in ["1,2,\"1,005\"", "1\t2\t1,005", "1;2;1.005", "1,5;2;1.005"] {
            assert!(error(file).contains("could be"), "{file}");
        }
        assert!(error("x,y,z\n1.5,2.5,1,005.5").contains("comma within a number"));
    }

    #[test]
    fn titles_blanks_and_decimal_commas_do_not_change_a_field() {
        for file in ["1.5,2,3\n4,5,6", "Survey\nx;y;z\n1,5;2;3\n\n7;8;\n4;5;6"] {
            let field = read(file);
            assert_eq!(field.places, [[1.5, 2.0], [4.0, 5.0]]);
            assert_eq!(field.values, [3.0, 6.0]);
        }
    }

    #[test]
    fn a_bad_row_of_a_field_is_named_by_its_line() {
        for row in ["1,2", "1,,3", "1,2,warm", "1,5,2,3"] {
            let error = error(&format!("x,y,z\n{row}\n4,5,6"));
            assert!(error.starts_with("line 2:"), "{row}: {error}");
        }
    }
}
