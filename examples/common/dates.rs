//! Dates as people write them, and as days since 1970.

use jiff::civil::{Date, DateTime, date};
use jiff::fmt::strtime;
use jiff::{SignedDuration, Timestamp};

const EPOCH: DateTime = date(1970, 1, 1).at(0, 0, 0, 0);
const DAY: f64 = 86_400.0;

/// How to read a date such as 01/02/2024.
#[derive(Clone, Copy)]
pub enum Order {
    DayFirst,
    MonthFirst,
}

pub fn to_day(moment: impl Into<DateTime>) -> f64 {
    moment.into().duration_since(EPOCH).as_secs_f64() / DAY
}

pub fn from_day(day: f64) -> DateTime {
    EPOCH.saturating_add(SignedDuration::from_secs((day * DAY).round() as i64))
}

/// The day of a date with a four-digit year. A time after it is a fraction of that day.
pub fn parse(text: &str, order: Order) -> Option<f64> {
    if let Ok(instant) = text.parse::<Timestamp>() {
        return Some(instant.as_second() as f64 / DAY);
    }
    let Some(colon) = text.find(':') else {
        return parse_date(text, order).map(to_day);
    };
    let (day, time) = text.split_at(text[..colon].rfind([' ', 'T'])?);
    let time = ["%H:%M", "%H:%M:%S%.f", "%I:%M %p", "%I:%M:%S %p"]
        .iter()
        .find_map(|format| strtime::parse(format, &time[1..]).ok()?.to_time().ok())?;
    Some(to_day(parse_date(day, order)?.to_datetime(time)))
}

fn parse_date(text: &str, order: Order) -> Option<Date> {
    let parts: Vec<&str> = (text.split(['-', '/', '.', ',', ' ', '年', '月', '日']))
        .filter(|part| !part.is_empty())
        .collect();
    let lengths: Vec<usize> = parts.iter().map(|part| part.len()).collect();
    let numeric = match (lengths.as_slice(), order) {
        ([8], _) => "%Y%m%d",
        ([4, _, 1 | 2], _) => "%Y-%m-%d",
        // Nobody who writes dates with dots puts the month first.
        ([_, _, 4], Order::MonthFirst) if !text.contains('.') => "%m-%d-%Y",
        ([_, _, 4], _) => "%d-%m-%Y",
        _ => return None,
    };
    [numeric, "%d-%b-%Y", "%d-%B-%Y", "%b-%d-%Y", "%B-%d-%Y"]
        .iter()
        .find_map(|format| Date::strptime(format, parts.join("-")).ok())
}
