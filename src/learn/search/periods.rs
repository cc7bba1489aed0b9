//! Likely periods, from a periodogram that allows uneven spacing and a trend (Lomb 1976).

use std::f64::consts::TAU;

use super::space::{Cycle, Space};
use crate::data::points::Points;
use crate::numeric::{parallel, simd, slices};

/// The most points in one periodogram. A longer series is seen in several views: a short piece in
/// full, and longer ones averaged down.
const VIEW: usize = 2048;

/// The frequencies tried for each cycle across the span.
const OVERSAMPLING: f64 = 4.0;

/// The most products of a point and a frequency in one periodogram.
const BUDGET: f64 = 5e7;

/// The peaks kept from each view, for standing out from their surroundings and for their height.
const PROMINENT: usize = 5;
const HIGH: usize = 2;

/// The share of one sinusoid that another explains on the points, if it is an alias.
const ALIKE: f64 = 0.8;

/// The peaks kept of all.
const LIKELY: usize = 12;

/// Values at times from 0 to 1, in order.
struct Series {
    times: Vec<f64>,
    values: Vec<f64>,
}

struct Peak {
    /// In cycles across the whole series.
    frequency: f64,
    /// The step between the frequencies that were tried.
    step: f64,
    height: f64,
    prominence: f64,
}

/// The logarithms of the periods in `y` worth trying for `cycle`, the likeliest first.
pub(super) fn likely_periods(space: &Space, cycle: &Cycle, x: &Points, y: &[f64]) -> Vec<f64> {
    let Some(period) = cycle.period.place().map(|k| &space.free[k]) else {
        return Vec::new();
    };
    let mut ranked: Vec<(f64, f64)> = Vec::new();
    for &column in &cycle.columns {
        let Some((series, span)) = Series::new(x.column(column), y) else {
            continue;
        };
        let band = (span / period.bounds.1.exp(), span / period.bounds.0.exp());
        let mut peaks = Vec::from_iter(series.views().flat_map(|view| view.peaks(band)));
        peaks.sort_by(|a, b| b.prominence.total_cmp(&a.prominence));
        let sharpened = |peak: &Peak| (peak.prominence, (span / series.sharpen(peak)).ln());
        let work = y.len().saturating_sub(VIEW).saturating_mul(1000);
        ranked.extend(parallel::map(peaks.iter().take(LIKELY), work, sharpened));
    }
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut periods: Vec<f64> = ranked
        .iter()
        .map(|&(_, period)| period)
        .take(LIKELY)
        .collect();
    // The strongest line of a cycle that is no sinusoid may be a harmonic.
    for (rank, multiple) in [(0, 2.0_f64), (0, 3.0), (1, 2.0), (2, 2.0)] {
        let fundamental = ranked
            .get(rank)
            .map(|(_, harmonic)| harmonic + multiple.ln());
        let is_new = |&new: &f64| periods.iter().all(|&old| cycle.are_distinct(new, old));
        let fundamental = fundamental.filter(is_new);
        periods.extend(fundamental.filter(|&period| cycle.admits(period)));
    }
    periods.iter().map(|&theta| period.clamp(theta)).collect()
}

/// The logarithm of the longest period, over that of `cycle` in `theta`, whose sinusoid the points
/// of `x` cannot tell from the cycle's `harmonic`.
pub(super) fn longest_alias(
    cycle: &Cycle,
    theta: &[f64],
    harmonic: f64,
    x: &Points,
) -> Option<f64> {
    let (&[column], period) = (&cycle.columns[..], cycle.period.at(theta)) else {
        return None;
    };
    let (mut series, span) = Series::new(x.column(column), x.column(column))?;
    let own = span / period.exp();
    series.values = series
        .times
        .iter()
        .map(|t| (TAU * harmonic * own * t + 1.0).cos())
        .collect();
    let piece = series.middle(VIEW.min(x.rows()), 1);
    let step = (OVERSAMPLING * piece.span()).recip();
    let count = (own / step - 2.0).min(BUDGET / VIEW as f64);
    let powers = piece.powers(step, step, count as usize);
    let least = ALIKE * simd::dot(&piece.values, &piece.values);
    let k = (1..powers.len()).find(|&k| powers[k - 1] > least && powers[k - 1] >= powers[k])?;
    let peak = Peak {
        frequency: k as f64 * step,
        step,
        height: least,
        prominence: 1.0,
    };
    Some((span / series.sharpen(&peak)).ln())
        .filter(|&alias| cycle.admits(alias) && cycle.are_distinct(alias, period))
}

impl Series {
    fn new(x: &[f64], y: &[f64]) -> Option<(Self, f64)> {
        let mut rows: Vec<(f64, f64)> = x.iter().copied().zip(y.iter().copied()).collect();
        rows.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(a.1.total_cmp(&b.1)));
        let start = rows[0].0;
        let span = rows[rows.len() - 1].0 - rows[0].0;
        let size = simd::variance(y).sqrt().max(f64::MIN_POSITIVE);
        let (times, values) = rows
            .iter()
            .map(|(x, y)| ((x - start) / span, y / size))
            .unzip();
        (span > 0.0).then_some((Self { times, values }, span))
    }

    /// The middle of the series at ever coarser resolution, up to the whole.
    fn views(&self) -> impl Iterator<Item = Self> {
        let n = self.times.len();
        let lengths = std::iter::successors(Some(VIEW.min(n)), move |&length| {
            (length < n).then(|| n.min(length.saturating_mul(16)))
        });
        lengths.map(|length| self.middle(length, length.div_ceil(VIEW)))
    }

    /// The middle `length` points, averaged in runs of `run`, without their trend.
    fn middle(&self, length: usize, run: usize) -> Self {
        let first = (self.times.len() - length) / 2;
        let averages = |all: &[f64]| all[first..][..length].chunks(run).map(simd::mean).collect();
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
        let mut done: Vec<Vec<f64>> = Vec::new();
        for degree in 0..3 {
            let mut next = Vec::from_iter(
                self.times
                    .iter()
                    .map(|t| ((t - centre) / span).powi(degree)),
            );
            done.iter()
                .for_each(|earlier| project_out(&mut next, earlier));
            project_out(&mut self.values, &next);
            done.push(next);
        }
    }

    /// The sum of squares that a sinusoid explains, at `count` frequencies from `first` by `step`.
    fn powers(&self, first: f64, step: f64, count: usize) -> Vec<f64> {
        let phases = |frequency: f64| -> (Vec<f64>, Vec<f64>) {
            self.times
                .iter()
                .map(|t| (TAU * frequency * t).sin_cos())
                .unzip()
        };
        let (mut sines, mut cosines) = phases(first);
        let (turn_sines, turn_cosines) = phases(step);
        let n = self.times.len() as f64;
        let power = |_| {
            // A little ridge keeps this finite where sines or cosines vanish at every point.
            let cc = simd::dot(&cosines, &cosines);
            let (cc, ss, cs) = (
                cc + 0.01 * n,
                n - cc + 0.01 * n,
                simd::dot(&cosines, &sines),
            );
            let yc = simd::dot(&self.values, &cosines);
            let ys = simd::dot(&self.values, &sines);
            simd::vectorised(
                #[inline(always)]
                || {
                    let turns = turn_sines.iter().zip(&turn_cosines);
                    for ((s, c), (ts, tc)) in sines.iter_mut().zip(&mut cosines).zip(turns) {
                        (*s, *c) = (*s * tc + *c * ts, *c * tc - *s * ts);
                    }
                },
            );
            (ss * yc * yc - 2.0 * cs * yc * ys + cc * ys * ys) / (cc * ss - cs * cs)
        };
        (0..count).map(power).collect()
    }

    /// The most prominent and the highest peaks within a `band` of frequencies.
    fn peaks(&self, band: (f64, f64)) -> Vec<Peak> {
        let gaps = self.times.windows(2).map(|pair| pair[1] - pair[0]);
        let mut gaps: Vec<f64> = gaps.filter(|&gap| gap > 0.0).collect();
        if gaps.is_empty() {
            return Vec::new();
        }
        // On a grid this is Nyquist's limit, past which frequencies only mimic lower ones. Uneven
        // spacing sees further.
        let short = gaps.len() / 10;
        let limit = 0.5 / *gaps.select_nth_unstable_by(short, f64::total_cmp).1;
        let step = (OVERSAMPLING * self.span()).recip();
        let first = band.0.max(OVERSAMPLING * step) - step;
        let count = (limit.min(band.1) - first) / step + 2.5;
        let count = count.min(BUDGET / self.times.len().max(VIEW / 4) as f64) as usize;
        let powers = self.powers(first, step, count);

        let is_peak = |&k: &usize| powers[k - 1] < powers[k] && powers[k] >= powers[k + 1];
        let peak = |k: usize| Peak {
            frequency: first + k as f64 * step,
            step,
            height: powers[k],
            prominence: powers[k] / background(&powers, k),
        };
        let mut peaks: Vec<Peak> = (1..count.saturating_sub(1))
            .filter(is_peak)
            .map(peak)
            .collect();
        peaks.sort_by(|a, b| b.prominence.total_cmp(&a.prominence));
        let mut rest = peaks.split_off(PROMINENT.min(peaks.len()));
        rest.sort_by(|a, b| b.height.total_cmp(&a.height));
        peaks.extend(rest.into_iter().take(HIGH));
        peaks
    }

    /// Follows a peak into ever longer pieces of the series, each of which fixes it more sharply.
    fn sharpen(&self, peak: &Peak) -> f64 {
        let n = self.times.len();
        let mut frequency = peak.frequency;
        let mut width = peak.step;
        let mut length = VIEW.min(n);
        loop {
            // Averages over a small part of a cycle lose nothing of it.
            let points_a_cycle = n as f64 / frequency;
            let piece = self.middle(
                length,
                ((points_a_cycle / 64.0) as usize).clamp(1, length.div_ceil(VIEW)),
            );
            let step = (4.0 * OVERSAMPLING * piece.span()).recip();
            if step < width {
                let count = (2.0 * width / step).ceil().min(256.0);
                let first = frequency - width;
                let step = 2.0 * width / count;
                let powers = piece.powers(first, step, count as usize + 1);
                let best = (0..powers.len()).max_by(|&a, &b| powers[a].total_cmp(&powers[b]));
                frequency = first + best.unwrap_or(0) as f64 * step;
                width = 4.0 * step;
            }
            if length == n {
                return frequency.max(peak.step);
            }
            length = n.min(4 * length);
        }
    }
}

/// The median power around frequency `k`. Trends raise all low frequencies, so a cycle is what
/// stands above its neighbours.
fn background(powers: &[f64], k: usize) -> f64 {
    let reach = (k * 3 / 4).clamp(12, 100);
    let around = &powers[k.saturating_sub(reach)..powers.len().min(k + reach + 1)];
    slices::median(around.iter().copied()).max(f64::EPSILON * powers[k])
}

fn project_out(values: &mut [f64], direction: &[f64]) {
    let square = simd::dot(direction, direction);
    if square > f64::EPSILON {
        simd::add_scaled(values, -simd::dot(values, direction) / square, direction);
    }
}
