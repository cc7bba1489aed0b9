//! The rows that are learnt from, on even steps where they nearly are.

use std::ops::Range;

use ndarray::{Array1, Array2, s};

use super::super::measured::structure::Structure;
use super::super::series::Series;
use crate::Solver;
use crate::numeric::slices;

/// The share of a step by which a time may be off and still count as on it, as the first of a month is.
const OFF_STEP: f64 = 0.2;

/// The most steps without a reading that are filled in as unknowns, and their greatest share.
const MOST_GAPS: usize = 48;
const GAPS_ONE_IN: usize = 8;

/// The steps past which a gap counts as no longer.
const LONG_GAP: f64 = 30.0;

/// Up to this many rows for the square of the states, Levinson's recursion is quicker than a filter.
const ROWS_A_SQUARE: usize = 40;

#[derive(Debug, Clone)]
pub(super) struct Window {
    /// The time of each place from `origin`, and then any covariates.
    pub(super) x: Array2<f64>,
    pub(super) y: Array1<f64>,
    /// The number of the row at each place, or none where a gap was filled.
    pub(super) numbers: Vec<Option<usize>>,
    /// The time of each place as it was given.
    pub(super) given_times: Vec<f64>,
    pub(super) step: f64,
    /// The time in which calendars count their periods. It is the step, unless rows are averages.
    pub(super) calendar_step: f64,
    pub(super) is_of_averages: bool,
    pub(super) digit: f64,
    is_even: bool,
}

impl Window {
    pub(super) fn new(series: &Series) -> Self {
        let origin = series.times()[0];
        let mut step = series.step();
        let even = places(series, step);
        let mut rows = Vec::from_iter((0..series.rows()).map(|row| (row, true)));
        if let Some(places) = &even {
            step = (series.latest() - origin) / places[places.len() - 1] as f64;
            rows.clear();
            for (row, &place) in places.iter().enumerate() {
                rows.resize(place, (row, false));
                rows.push((row, true));
            }
        }
        let filled = series.select(&Vec::from_iter(rows.iter().map(|&(row, _)| row)));
        let mut x = filled.x.clone();
        let mut given_times = filled.times().to_vec();
        for (place, time) in x.column_mut(0).indexed_iter_mut() {
            *time = if even.is_some() {
                place as f64 * step
            } else {
                *time - origin
            };
            if !rows[place].1 {
                given_times[place] = origin + *time;
            }
        }
        let number = |&(row, is_read): &(usize, bool)| is_read.then(|| series.numbers[row]);
        Self {
            x,
            y: filled.y,
            numbers: rows.iter().map(number).collect(),
            given_times,
            step,
            calendar_step: step,
            is_of_averages: false,
            digit: series.digit(),
            is_even: even.is_some(),
        }
    }

    pub(super) fn rows(&self) -> usize {
        self.y.len()
    }

    pub(super) fn times(&self) -> Vec<f64> {
        self.x.slice(s![.., 0]).to_vec()
    }

    /// The time that its readings cover, without any long gaps.
    pub(super) fn covered(&self) -> f64 {
        let times = self.times();
        let gaps = slices::gaps(&times);
        gaps.map(|gap| gap.min(LONG_GAP * self.step)).sum()
    }

    /// The most places that follow each other with no gap that outweighs them.
    pub(super) fn longest_run(&self) -> Range<usize> {
        let times = self.times();
        let longest = self.covered().max(LONG_GAP * self.step);
        let runs = times
            .chunk_by(|a, b| b - a <= longest)
            .scan(0, |start, run| {
                *start += run.len();
                Some(*start - run.len()..*start)
            });
        runs.max_by_key(Range::len).expect("there is a row")
    }

    /// The places without a reading.
    pub(super) fn gaps(&self) -> impl Iterator<Item = usize> {
        (0..self.rows()).filter(|&place| self.numbers[place].is_none())
    }

    pub(super) fn solver(&self, structure: &Structure) -> Solver {
        match self.is_even && self.rows() < ROWS_A_SQUARE * structure.states().pow(2) {
            true => Solver::Toeplitz,
            false => Solver::Auto,
        }
    }
}

/// The number of steps to each row, if all lie on different ones and few are missed.
fn places(series: &Series, step: f64) -> Option<Vec<usize>> {
    let times = series.times();
    let n = series.rows();
    let most = n + MOST_GAPS.min(n / GAPS_ONE_IN);
    let mut places = vec![0_usize];
    for pair in times.windows(2) {
        let steps = ((pair[1] - pair[0]) / step).round() as usize;
        let place = places[places.len() - 1].checked_add(steps)?;
        places.push(Some(place).filter(|&place| steps > 0 && place < most)?);
    }
    let step = (times[n - 1] - times[0]) / places[n - 1] as f64;
    let is_on_step = |(&place, time): (&usize, &f64)| {
        (time - times[0] - place as f64 * step).abs() < OFF_STEP * step
    };
    (n >= 3 && places.iter().zip(times).all(is_on_step)).then_some(places)
}
