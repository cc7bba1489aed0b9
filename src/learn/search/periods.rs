//! Likely periods, from the peaks of periodograms that allow uneven spacing and a trend.
//!
//! Times run from 0 to 1 here, so frequencies are in cycles across the whole series.

use std::ops::Range;

use super::cycle::Cycle;
use super::space::Space;
use crate::data::points::Points;
use crate::numeric::periodogram::{Frequencies, Periodogram};
use crate::numeric::{parallel, simd, slices};

/// The most points in one periodogram. A longer series is seen in several views: a short piece in
/// full, and longer ones averaged down.
const VIEW: usize = 2048;

/// The frequencies tried for each cycle across the span.
pub(super) const OVERSAMPLING: f64 = 4.0;

/// The most products of a point and a frequency in one periodogram.
const BUDGET: f64 = 5e7;

/// The peaks kept from each view, for standing out from their surroundings and for their height.
const PROMINENT: usize = 5;
const HIGH: usize = 2;

/// The peaks kept of all.
const LIKELY: usize = 12;

/// The strongest lines of a cycle that is no sinusoid may be harmonics. These are the multiples of
/// their periods to try, for the strongest first.
const MULTIPLES: [&[f64]; 3] = [&[2.0, 3.0], &[2.0], &[2.0]];

/// Values at times in ascending order.
struct Series {
    times: Vec<f64>,
    values: Vec<f64>,
}

struct Peak {
    frequency: f64,
    /// The step between the frequencies that were tried.
    step: f64,
    height: f64,
    prominence: f64,
}

/// The logarithm of a period, and the prominence of its peak.
struct Line {
    period: f64,
    prominence: f64,
}

/// The logarithms of the periods in `y` worth trying for `cycle`, the likeliest first.
pub(super) fn likely(space: &Space, cycle: &Cycle, x: &Points, y: &[f64]) -> Vec<f64> {
    let Some(free) = cycle.period.place().map(|k| &space.free[k]) else {
        return Vec::new();
    };
    let (shortest, longest) = free.bounds;
    let along = |&column: &usize| lines(x.column(column), y, shortest.exp()..longest.exp());
    let mut lines = Vec::from_iter(cycle.columns.iter().flat_map(along));
    lines.sort_by(|a, b| b.prominence.total_cmp(&a.prominence));
    let mut periods = Vec::from_iter(lines.iter().take(LIKELY).map(|line| line.period));
    for (line, multiples) in lines.iter().zip(MULTIPLES) {
        for multiple in multiples {
            let fundamental = line.period + multiple.ln();
            if cycle.admits(fundamental) && cycle.is_new(fundamental, &periods) {
                periods.push(fundamental);
            }
        }
    }
    periods.iter().map(|&period| free.clamp(period)).collect()
}

/// The most prominent lines of `y` along `x`, among some `periods`.
fn lines(x: &[f64], y: &[f64], periods: Range<f64>) -> Vec<Line> {
    let Some((series, span)) = Series::new(x, y) else {
        return Vec::new();
    };
    let band = span / periods.end..span / periods.start;
    let mut peaks = Vec::from_iter(series.views().flat_map(|view| view.peaks(&band)));
    peaks.sort_by(|a, b| b.prominence.total_cmp(&a.prominence));
    let work = y.len().saturating_sub(VIEW).saturating_mul(1000);
    parallel::map(peaks.iter().take(LIKELY), work, |peak| Line {
        period: (span / series.sharpen(peak)).ln(),
        prominence: peak.prominence,
    })
}

impl Series {
    /// With the span of `x`, unless that is zero.
    fn new(x: &[f64], y: &[f64]) -> Option<(Self, f64)> {
        let mut rows: Vec<(f64, f64)> = x.iter().copied().zip(y.iter().copied()).collect();
        rows.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(a.1.total_cmp(&b.1)));
        let start = rows[0].0;
        let span = rows[rows.len() - 1].0 - start;
        let size = simd::variance(y).sqrt().max(f64::MIN_POSITIVE);
        let scaled = rows.iter().map(|(x, y)| ((x - start) / span, y / size));
        let (times, values) = scaled.unzip();
        (span > 0.0).then_some((Self { times, values }, span))
    }

    /// The middle of the series at ever coarser resolution, up to the whole.
    fn views(&self) -> impl Iterator<Item = Self> {
        (self.lengths(16)).map(|length| self.middle(length, length.div_ceil(VIEW)))
    }

    /// The numbers of points from one view's to all, each `growth` times the last.
    fn lengths(&self, growth: usize) -> impl Iterator<Item = usize> {
        let all = self.times.len();
        std::iter::successors(Some(VIEW.min(all)), move |&length| {
            (length < all).then(|| all.min(length.saturating_mul(growth)))
        })
    }

    /// The middle `length` points, averaged in runs of `run`, without their trend.
    fn middle(&self, length: usize, run: usize) -> Self {
        let first = (self.times.len() - length) / 2;
        let averages = |all: &[f64]| match run {
            1 => all[first..][..length].to_vec(),
            _ => all[first..][..length].chunks(run).map(simd::mean).collect(),
        };
        let mut piece = Self {
            times: averages(&self.times),
            values: averages(&self.values),
        };
        piece.remove_trend();
        piece
    }

    fn span(&self) -> f64 {
        self.times[self.times.len() - 1] - self.times[0]
    }

    /// Subtracts the least-squares parabola, by polynomials made orthogonal on the times.
    fn remove_trend(&mut self) {
        let centre = simd::mean(&self.times);
        let span = self.span().max(f64::MIN_POSITIVE);
        let line = Vec::from_iter(self.times.iter().map(|t| (t - centre) / span));
        let parabola = Vec::from_iter(line.iter().map(|t| t * t));
        let mut done: Vec<Vec<f64>> = Vec::new();
        for mut next in [vec![1.0; line.len()], line, parabola] {
            for earlier in &done {
                project_out(&mut next, earlier);
            }
            project_out(&mut self.values, &next);
            done.push(next);
        }
    }

    /// The frequencies within a `band` that the points can show, and one more at each end.
    fn frequencies(&self, band: &Range<f64>) -> Option<Frequencies> {
        let gaps = Vec::from_iter(slices::gaps(&self.times).filter(|&gap| gap > 0.0));
        if gaps.is_empty() {
            return None;
        }
        // On a grid this is Nyquist's limit, past which frequencies only mimic lower ones. Uneven
        // spacing sees further.
        let short = gaps.len() / 10;
        let limit = 0.5 / slices::ranked(gaps, short);
        let step = (OVERSAMPLING * self.span()).recip();
        let first = band.start.max(OVERSAMPLING * step) - step;
        let wanted = (limit.min(band.end) - first) / step + 2.5;
        let count = wanted.min(BUDGET / self.times.len().max(VIEW / 4) as f64) as usize;
        Some(Frequencies { first, step, count })
    }

    /// The most prominent and the highest peaks within a `band` of frequencies.
    fn peaks(&self, band: &Range<f64>) -> Vec<Peak> {
        let Some(frequencies) = self.frequencies(band) else {
            return Vec::new();
        };
        let periodogram = Periodogram::lomb(&self.times, &self.values, frequencies);
        let peak = |k: usize| {
            let height = periodogram.powers[k];
            let reach = (k * 3 / 4).clamp(12, 100);
            let background = periodogram.background(k.saturating_sub(reach)..k + reach + 1);
            Peak {
                frequency: frequencies.at(k),
                step: frequencies.step,
                height,
                prominence: height / background.max(f64::EPSILON * height),
            }
        };
        let inner = periodogram.peaks().filter(|k| k + 1 < frequencies.count);
        let mut peaks = Vec::from_iter(inner.map(peak));
        peaks.sort_by(|a, b| b.prominence.total_cmp(&a.prominence));
        let mut rest = peaks.split_off(PROMINENT.min(peaks.len()));
        rest.sort_by(|a, b| b.height.total_cmp(&a.height));
        peaks.extend(rest.into_iter().take(HIGH));
        peaks
    }

    /// Follows a peak into ever longer pieces of the series, each of which fixes it more sharply.
    fn sharpen(&self, peak: &Peak) -> f64 {
        let mut frequency = peak.frequency;
        let mut reach = peak.step;
        for length in self.lengths(4) {
            // Averages over a small part of a cycle lose nothing of it.
            let points_a_cycle = self.times.len() as f64 / frequency;
            let run = ((points_a_cycle / 64.0) as usize).clamp(1, length.div_ceil(VIEW));
            let piece = self.middle(length, run);
            let step = (4.0 * OVERSAMPLING * piece.span()).recip();
            if step < reach {
                let intervals = (2.0 * reach / step).ceil().min(256.0) as usize;
                let near = Frequencies::around(frequency, reach, intervals);
                frequency = Periodogram::lomb(&piece.times, &piece.values, near).highest();
                reach = 4.0 * near.step;
            }
        }
        frequency.max(peak.step)
    }
}

fn project_out(values: &mut [f64], direction: &[f64]) {
    let square = simd::dot(direction, direction);
    if square > f64::EPSILON {
        simd::add_scaled(values, -simd::dot(values, direction) / square, direction);
    }
}
