//! Reads a table with two coordinates and a measurement in its first three columns.

use super::Result;
use super::table::{Row, Table, number};

/// Measurements in the plane.
#[derive(Debug, Default, PartialEq)]
pub struct Field {
    pub places: Vec<[f64; 2]>,
    pub values: Vec<f64>,
}

impl Field {
    /// Skips titles, empty rows and blank measurements. Any other row must be readable.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let table = Table::parse(bytes, |row| numbers(row) == 3, |row| numbers(row) == 0).ok_or(
            "no row starts with three numbers; save the table as CSV in UTF-8, with x, y and the \
             measurement in its first three columns",
        )?;
        let mut field = Self::default();
        for row in &table.rows {
            table.check_shape(row, 0..3)?;
            if table.width.is_none() && row.fields.iter().skip(3).any(|f| !f.is_empty()) {
                return row.fail(0, "starts a row of over three columns; add a header");
            }
            match (row.value(0)?, row.value(1)?, row.value(2)?) {
                (_, _, None) => {}
                (Some(x), Some(y), Some(value)) => {
                    field.places.push([x, y]);
                    field.values.push(value);
                }
                _ => return row.fail(2, "lacks a coordinate; complete or remove the row"),
            }
        }
        Ok(field)
    }
}

/// How many of the first three columns hold numbers.
fn numbers(row: &Row) -> usize {
    row.fields.iter().take(3).filter_map(number).count()
}

#[cfg(test)]
mod tests {
    use super::Field;

    #[test]
    fn titles_blanks_and_decimal_commas_do_not_change_a_field() {
        for file in ["1.5,2,3\n4,5,6", "Survey\nx;y;z\n1,5;2;3\n\n7;8;\n4;5;6"] {
            let field = Field::parse(file.as_bytes()).unwrap();
            assert_eq!(field.places, [[1.5, 2.0], [4.0, 5.0]]);
            assert_eq!(field.values, [3.0, 6.0]);
        }
    }

    #[test]
    fn a_bad_row_of_a_field_is_named_by_its_line() {
        for row in ["1,2", "1,,3", "1,2,warm", "1,5,2,3"] {
            let error = Field::parse(format!("x,y,z\n{row}\n4,5,6").as_bytes()).unwrap_err();
            assert!(error.to_string().starts_with("line 2:"), "{row}: {error}");
        }
    }
}
