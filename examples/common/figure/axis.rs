//! Ranges, and ticks at round numbers or dates.

use jiff::ToSpan;
use jiff::civil::date;
use plotters::coord::ranged1d::Ranged;
use plotters::coord::types::RangedCoordf64;

use super::Range;
use crate::dates::{from_day, to_day};

#[derive(Default)]
pub struct Axis {
    pub label: String,
    pub range: Option<Range>,
    pub dates: bool,
    /// If there are any, the ticks are these, at 0, 1, 2 and so on.
    pub names: Vec<String>,
}

/// The range of the finite `values`, widened on each side by the share `margin`. It is never empty.
pub fn extent(values: impl Iterator<Item = f64>, margin: f64) -> Range {
    let widen = |(low, high): Range, value: f64| (low.min(value), high.max(value));
    match values
        .filter(|value| value.is_finite())
        .fold((f64::MAX, f64::MIN), widen)
    {
        (low, high) if low > high => (0.0, 1.0),
        (low, high) if high - low <= 1e-9 * high.abs() => (
            low - 0.5 - low.abs() / 100.0,
            high + 0.5 + high.abs() / 100.0,
        ),
        (low, high) => (low - margin * (high - low), high + margin * (high - low)),
    }
}

impl Axis {
    /// The pixels that it needs at the side of a panel.
    pub fn margin(&self) -> f64 {
        let longest = self.names.iter().map(|name| name.chars().count()).max();
        let of_numbers = if self.dates { 108.0 } else { 74.0 };
        (20.0 + 7.0 * longest.unwrap_or(0) as f64).max(of_numbers)
    }

    /// The places and labels of at most about `count` ticks.
    pub fn ticks(&self, range: Range, count: usize) -> Vec<(f64, String)> {
        if self.dates {
            return date_ticks(range, count.max(3));
        }
        if !self.names.is_empty() {
            return (0..)
                .map(f64::from)
                .zip(self.names.iter().cloned())
                .collect();
        }
        let places = RangedCoordf64::from(range.0..range.1).key_points(count.max(5) + 1);
        let step = (range.1 - range.0) / places.len() as f64;
        let step = places.get(1).map_or(step, |second| second - places[0]);
        let decimals = (-step.log10() - 0.01).ceil().max(0.0) as usize;
        let label = |place: f64| match place.abs() {
            size if size < step / 2.0 => "0".into(),
            size if (1e-4..1e7).contains(&size) => format!("{place:.decimals$}"),
            _ => format!("{place:.1e}"),
        };
        places
            .into_iter()
            .map(|place| (place, label(place).replace('-', "−")))
            .collect()
    }
}

fn date_ticks((from, to): Range, count: usize) -> Vec<(f64, String)> {
    let least = (to - from) / count as f64;
    let hours = [1, 6, 12].map(|n| (f64::from(n) / 24.0, n.hours(), "%-d %b %H:%M"));
    let days = [1, 2, 7, 14].map(|n| (f64::from(n), n.days(), "%-d %b %Y"));
    let months = [1, 2, 3, 6].map(|n| (f64::from(n) * 31.0, n.months(), "%b %Y"));
    let years = [1, 2, 5, 10, 20, 50, 100, 1000].map(|n| (f64::from(n) * 366.0, n.years(), "%Y"));
    let mut steps = hours.into_iter().chain(days).chain(months).chain(years);
    let (length, step, format) = steps.find(|step| step.0 >= least).unwrap_or(years[7]);

    let year = from_day(from).year();
    let round = year - year % (length / 366.0).max(1.0) as i16;
    let moments = date(round, 1, 1).at(0, 0, 0, 0).series(step);
    (moments.skip_while(|&moment| to_day(moment) < from))
        .take_while(|&moment| to_day(moment) <= to)
        .map(|moment| (to_day(moment), moment.strftime(format).to_string()))
        .collect()
}
