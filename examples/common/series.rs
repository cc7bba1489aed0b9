//! Reads a table with a date and a measurement in its first two columns.

use std::path::Path;

use super::Result;
use super::dates::{self, Order};
use super::table::{self, Row, Table, is_number};

/// Measurements in order of time.
#[derive(Debug, PartialEq)]
pub struct Series {
    /// Days since 1970.
    pub days: Vec<f64>,
    pub values: Vec<f64>,
    /// The rows skipped for having a date but no measurement.
    pub blanks: usize,
    /// The rows skipped for repeating both the date and the measurement of another.
    pub copies: usize,
}

impl Series {
    /// Daily mean temperatures in °C, 2012 to 2015.
    pub fn seattle() -> Result<Self> {
        Self::parse(include_bytes!("../data/seattle.csv"))
    }

    /// Weekly CO₂ in parts per million, 1958 to 2001.
    pub fn mauna_loa() -> Result<Self> {
        Self::parse(include_bytes!("../data/co2.csv"))
    }

    pub fn read(path: &Path) -> Result<Self> {
        table::read(path, Self::parse)
    }

    /// Skips titles, empty rows and blank measurements. Any other row must be readable.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let table = Table::parse(bytes, is_dated, is_title).ok_or(
            "no row has a date with a four-digit year, such as 2016-08-01, and then a measurement; \
             save the table as CSV in UTF-8, with those in its first two columns",
        )?;
        let data = &table.rows;
        let mut readings = Vec::new();
        let values = table.numbers(&[1]).remove(0);
        for (row, day) in data.iter().zip(days(data)?) {
            table.check_shape(row, 1..2)?;
            readings.extend(values.value(row)?.map(|value| (day, value)));
        }
        if readings.is_empty() {
            return Err(
                "the second column is blank in every row; put the measurements there".into(),
            );
        }
        let present = readings.len();
        readings.sort_by(|a, b| a.partial_cmp(b).expect("the numbers are finite"));
        readings.dedup();
        let blanks = data.len() - present;
        let copies = present - readings.len();
        let (days, values) = readings.into_iter().unzip();
        Ok(Self {
            days,
            values,
            blanks,
            copies,
        })
    }
}

/// The day of each row, if the file as a whole settles the order of day and month.
fn days(rows: &[Row]) -> Result<Vec<f64>> {
    let [day_first, month_first] = [Order::DayFirst, Order::MonthFirst].map(|order| {
        let days = rows
            .iter()
            .map_while(|row| dates::parse(&row.fields[0], order));
        days.collect::<Vec<f64>>()
    });
    if day_first.len() == rows.len()
        && month_first.len() == rows.len()
        && let Some(i) = (0..rows.len()).find(|&i| day_first[i] != month_first[i])
    {
        match [&day_first, &month_first].map(|days| is_evenly_spaced(days)) {
            [true, false] => return Ok(day_first),
            [false, true] => return Ok(month_first),
            _ => {}
        }
        let problem = "could have the day or the month first; write dates as year-month-day";
        return rows[i].fail(0, problem);
    }
    let days = std::cmp::max_by_key(day_first, month_first, Vec::len);
    match rows.get(days.len()) {
        Some(row) => row.fail(
            0,
            "is not a date like the others; correct or remove the row",
        ),
        None => Ok(days),
    }
}

/// Whether no gap between the `days` is over thrice the least, which lets a month or two be missing. Monthly
/// dates that are read the wrong way round come a day apart, and then a year.
fn is_evenly_spaced(days: &[f64]) -> bool {
    let mut days = days.to_vec();
    days.sort_by(f64::total_cmp);
    days.dedup();
    let gaps = Vec::from_iter(days.windows(2).map(|pair| pair[1] - pair[0]));
    let least = gaps.iter().copied().fold(f64::MAX, f64::min);
    gaps.iter().all(|&gap| gap < 3.5 * least)
}

fn is_dated(row: &Row) -> bool {
    let reads = |order| dates::parse(&row.fields[0], order).is_some();
    row.fields.len() > 1 && (reads(Order::DayFirst) || reads(Order::MonthFirst))
}

fn is_title(row: &Row) -> bool {
    let digits = row.fields[0].chars().filter(char::is_ascii_digit).count();
    let letters = row.fields[0].chars().filter(|c| c.is_alphabetic()).count();
    let resembles_date = digits > 4 && letters < 4;
    !resembles_date && !row.fields.get(1).is_some_and(is_number)
}

#[cfg(test)]
mod tests {
    use super::Series;

    fn error(text: &str) -> String {
        Series::parse(text.as_bytes()).unwrap_err().to_string()
    }

    #[test]
    fn files_as_people_save_them_read_like_a_clean_one() {
        let files: [&[u8]; 10] = [
            b"date,celsius\n2016-08-01,27.9\n2016-08-13,-2\n",
            b"2016/8/13,-2,8\r\n2016/8/1,27.9,8",
            b"\xef\xbb\xbf\"2016-08-01\",\"27,9\"\n\n,\n\"2016-08-13\",\"-2\"\n",
            b"Station;47636\n\nDatum;Wert\n01.08.2016;27,9\n13.08.2016;-2,0\n",
            b"Summer 2016\n8/1/2016 12:00 AM\t27.9\n8/13/2016 12:00 AM\t-2\n",
            b"01/08/2016 00:00:00, 27.9\r13/08/2016 00:00:00, -2\r",
            b"\x83_\x83E2017/10/24 11:09:57\r\n\r\n\x94N,\x95\xbd,\x95\r\n,,\x95i\r\n20160801,27.9,8\r\n20160813,-2,8\r\n",
            b"2016-08-01T09:00:00+09:00,27.9\n2016-08-13T00:00:00Z,-2\n",
            b"1 Aug 2016,27.9\n\"August 13, 2016\",-2\n",
            b"2016-08-01,27.9\n2016-08-13,-2\n2016-08-01,27.9\n",
        ];
        for file in files {
            let series = Series::parse(file).unwrap();
            assert_eq!(series.days, [17014.0, 17026.0], "{}", file.escape_ascii());
            assert_eq!(series.values, [27.9, -2.0], "{}", file.escape_ascii());
        }
    }

    #[test]
    fn blanks_and_copies_are_counted_and_other_readings_of_a_day_stay() {
        let file = b"1970-01-01,\n1970-01-02 06:00,1\n1970-01-03,2\n1970-01-03,2\n1970-01-03,3";
        let series = Series::parse(file).unwrap();
        assert_eq!((series.blanks, series.copies), (1, 1));
        assert_eq!(series.days, [1.25, 2.0, 2.0]);
    }

    #[test]
    fn a_bad_row_is_named_by_its_line_even_if_it_comes_first() {
        let bad = [
            "2016-02-30,1",
            "2016-13-01,x",
            "today,1",
            ",1",
            "oops",
            "2016-08-02",
            "2016-08-02,warm",
            "2016-08-02,NaN",
            "2016-08-02,inf",
            "2016-08-02,27,9",
            "2016-08-02,1,\"note",
        ];
        for row in bad {
            let first = error(&format!(
                "date,t\r\n\r\n{row}\r\n2016-08-03,1\r\n2016-08-04,1"
            ));
            assert!(first.starts_with("line 3:"), "{row}: {first}");
            let later = error(&format!("date,t\n2016-08-01,1\n\n{row}\n2016-08-03,1"));
            assert!(later.starts_with("line 4:"), "{row}: {later}");
        }
        assert!(error("2016-02-30,1\n2016-03-01,1").starts_with("line 1:"));
    }

    #[test]
    fn an_unsettled_order_of_day_and_month_is_refused() {
        assert!(error("01/08/2016,1\n02/08/2016,2").contains("day or the month first"));
        assert!(error("13/08/2016,1\n08/14/2016,2").starts_with("line 2:"));
    }

    #[test]
    fn monthly_dates_are_read_the_way_that_spaces_them_evenly() {
        let file = |date: fn(usize, usize) -> String| {
            let rows = (0..18).map(|k| format!("{},{k}\n", date(1 + k % 12, 2016 + k / 12)));
            Series::parse(rows.collect::<String>().as_bytes()).unwrap()
        };
        let clean = file(|month, year| format!("{year}-{month:02}-01"));
        assert_eq!(file(|month, year| format!("01/{month:02}/{year}")), clean);
        assert_eq!(file(|month, year| format!("{month}/1/{year}")), clean);
    }

    #[test]
    fn a_blank_column_is_named() {
        assert!(error("date,sales\n2016-08-01,\n2016-08-02,\n").contains("second column is blank"));
    }

    #[test]
    fn a_comma_before_three_digits_is_settled_by_the_other_readings_or_refused() {
        let file = |other| format!("2016-08-01,\"1,005\"\n2016-08-02,\"{other}\"");
        for (other, expected) in [("998.5", 1005.0), ("0,998", 1.005)] {
            assert_eq!(
                Series::parse(file(other).as_bytes()).unwrap().values[0],
                expected
            );
        }
        assert!(error(&file("998")).contains("could be 1005 or 1.005"));
    }

    #[test]
    fn a_file_without_dates_is_refused() {
        assert!(error("").contains("no row has a date"));
        assert!(error("8/1/16,27.9").contains("four-digit year"));
    }
}
