//! Seasons, as combs of lines that stand out of the spectrum of a series' changes.
//!
//! Within the search, periods are in steps and frequencies in cycles a step.

use std::f64::consts::LN_2;

use ndarray::Array1;

use crate::numeric::periodogram::{Frequencies, Periodogram, Phasors};
use crate::numeric::simd;
use crate::numeric::slices::median;

/// The fewest steps that are searched, and the most, which are the latest.
const FEWEST_STEPS: usize = 12;
const MOST_STEPS: usize = 6000;

const MOST_SEASONS: usize = 3;

/// The lines that each round tries as a harmonic of a season.
const LINES: usize = 3;

/// The harmonics of a comb that count, and the nats that each costs.
const HARMONICS: usize = 6;
const COST: f64 = 2.0;

/// The nats that a comb needs, beyond the logarithm of the number of steps.
const CONVINCING: f64 = 5.0;

/// Periods in steps that calendars make likely. They are not the best of many, and so need less.
const USUAL: [usize; 4] = [4, 7, 12, 24];

/// The frequency of two steps a cycle, and how near to it counts as on it.
const NYQUIST: f64 = 0.5;
const NEAR_NYQUIST: f64 = 0.001;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Season {
    pub(super) period: f64,
    /// The relative error that the period may have.
    pub(super) doubt: f64,
}

/// The usual gap between the ascending times `t`: the mean of those near the median, as months
/// need.
pub(super) fn step(t: &[f64]) -> f64 {
    let gaps = t.windows(2).map(|pair| pair[1] - pair[0]);
    let gaps = Vec::from_iter(gaps.filter(|&gap| gap > 0.0));
    if gaps.is_empty() {
        return 1.0;
    }
    let middle = median(gaps.iter().copied());
    let usual = (gaps.into_iter()).filter(|gap| (gap / middle - 1.0).abs() < 0.2);
    Array1::from_iter(usual).mean().unwrap_or(middle)
}

/// The seasons of the readings `z` at the ascending times `t`, the plainest first.
pub(super) fn find(t: &[f64], z: &Array1<f64>, step: f64) -> Vec<Season> {
    let Some(mut changes) = Changes::new(t, z, step) else {
        return Vec::new();
    };
    let floor = 1e-4 * simd::dot(&changes.values, &changes.values) + 1e-12;
    let mut seasons = Vec::new();
    while seasons.len() < MOST_SEASONS {
        let spectrum = Spectrum::new(&changes, &seasons, floor);
        let Some(season) = spectrum.best_comb().or_else(|| spectrum.usual_comb()) else {
            break;
        };
        for (_, frequency) in harmonics(season.period, 2 * HARMONICS) {
            changes.remove(frequency);
        }
        seasons.push(season);
    }
    for season in &mut seasons {
        season.period *= step;
    }
    seasons
}

/// The number and frequency of each of the first `count` harmonics that the steps can show.
fn harmonics(period: f64, count: usize) -> impl Iterator<Item = (usize, f64)> {
    (1..=count)
        .map(move |number| (number, number as f64 / period))
        .filter(|&(_, frequency)| frequency < NYQUIST + NEAR_NYQUIST)
}

/// The weight of the power at `frequency`. At two steps a cycle there is no sine to share the noise.
fn weight(frequency: f64) -> f64 {
    match frequency > NYQUIST - NEAR_NYQUIST {
        true => 0.5,
        false => 1.0,
    }
}

/// The changes from each step to the next, less their mean.
#[derive(Clone)]
struct Changes {
    /// 0, 1, 2 and so on.
    steps: Vec<f64>,
    values: Vec<f64>,
}

impl Changes {
    /// Those of the latest readings, interpolated to even steps. There are none if they are too few.
    fn new(t: &[f64], z: &Array1<f64>, step: f64) -> Option<Self> {
        let last = t.len() - 1;
        let count = (((t[last] - t[0]) / step).round() as usize).min(MOST_STEPS);
        if count.min(last) < FEWEST_STEPS {
            return None;
        }
        let interpolate = |k: usize| {
            let time = t[last] - (count - k) as f64 * step;
            let after = t.partition_point(|&known| known < time).clamp(1, last);
            let gap = (t[after] - t[after - 1]).max(f64::MIN_POSITIVE);
            let share = ((time - t[after - 1]) / gap).clamp(0.0, 1.0);
            z[after - 1] + share * (z[after] - z[after - 1])
        };
        let even = Vec::from_iter((0..=count).map(interpolate));
        let drift = (even[count] - even[0]) / count as f64;
        Some(Self {
            steps: (0..count).map(|k| k as f64).collect(),
            values: (even.windows(2).map(|pair| pair[1] - pair[0] - drift)).collect(),
        })
    }

    fn count(&self) -> f64 {
        self.values.len() as f64
    }

    fn power(&self, frequency: f64) -> f64 {
        let sum = Phasors::new(&self.steps, frequency).sum(&self.values);
        weight(frequency) * sum.norm_sqr()
    }

    /// Subtracts their wave at `frequency`.
    fn remove(&mut self, frequency: f64) {
        let wave = Phasors::new(&self.steps, frequency);
        let amplitude = wave.sum(&self.values) * (2.0 * weight(frequency) / self.count());
        simd::add_scaled(&mut self.values, -amplitude.re, &wave.cosines);
        simd::add_scaled(&mut self.values, amplitude.im, &wave.sines);
    }

    /// The frequency of most power within a quarter of a cycle, over all the steps, of `line`.
    fn sharpen(&self, line: f64) -> f64 {
        let near = Frequencies::around(line, 0.25 / self.count(), 16);
        let near = (0..near.count).map(|k| near.at(k).min(NYQUIST));
        let powers = near.map(|frequency| (frequency, self.power(frequency)));
        let best = powers.max_by(|a, b| a.1.total_cmp(&b.1));
        best.map_or(line, |(frequency, _)| frequency)
    }
}

/// A season, and the nats that its harmonics gain.
struct Comb {
    season: Season,
    gain: f64,
}

/// The spectrum of the changes that the `known` seasons leave.
struct Spectrum<'a> {
    changes: &'a Changes,
    known: &'a [Season],
    periodogram: Periodogram,
    /// The least background.
    floor: f64,
}

impl<'a> Spectrum<'a> {
    fn new(changes: &'a Changes, known: &'a [Season], floor: f64) -> Self {
        // Two to each frequency that the data can tell apart.
        let frequencies = Frequencies {
            first: 0.0,
            step: NYQUIST / changes.count(),
            count: changes.values.len() + 1,
        };
        let mut periodogram = Periodogram::classical(&changes.steps, &changes.values, frequencies);
        for (k, power) in periodogram.powers.iter_mut().enumerate() {
            *power *= weight(frequencies.at(k));
        }
        Self {
            changes,
            known,
            periodogram,
            floor,
        }
    }

    /// The season that gains most, of those that have a tall line as a harmonic.
    fn best_comb(&self) -> Option<Season> {
        let combs = (self.tallest_lines()).flat_map(|line| self.combs_through(line));
        best_over(self.changes.count().ln() + CONVINCING, combs)
    }

    /// The best of the usual periods, for a series with no other season.
    fn usual_comb(&self) -> Option<Season> {
        let fits =
            |&period: &usize| self.known.is_empty() && 2 * period < self.changes.values.len();
        let comb = |period: usize| {
            let period = period as f64;
            Comb {
                season: Season { period, doubt: 0.0 },
                gain: self.line_gain(self.changes, period.recip())
                    + self.harmonics_gain(self.changes, period, 1),
            }
        };
        best_over(CONVINCING, USUAL.into_iter().filter(fits).map(comb))
    }

    /// The frequencies of the tallest peaks that have over two cycles in the data.
    fn tallest_lines(&self) -> impl Iterator<Item = f64> {
        let line = |k: usize| {
            let frequency = NYQUIST * k as f64 / self.changes.count();
            (
                frequency,
                self.height(frequency, self.periodogram.powers[k]),
            )
        };
        let mut lines = Vec::from_iter(self.periodogram.peaks().filter(|&k| k > 4).map(line));
        lines.sort_by(|a, b| b.1.total_cmp(&a.1));
        (lines.into_iter().take(LINES)).map(|(frequency, _)| self.changes.sharpen(frequency))
    }

    /// The seasons that have `line` as one of their first harmonics.
    fn combs_through(&self, line: f64) -> impl Iterator<Item = Comb> {
        let count = self.changes.count();
        let own = self.line_gain(self.changes, line);
        let mut rest = self.changes.clone();
        rest.remove(line);
        let is_possible = move |&number: &usize| {
            number as f64 / line < 0.45 * count && !self.is_known(line / number as f64)
        };
        (1..=HARMONICS).filter(is_possible).map(move |number| {
            let season = whole_if_near(number as f64 / line, 0.25 / (count * line));
            // A longer period must earn more than its line's own harmonics would by chance.
            let handicap = f64::from(number > 1) * (CONVINCING + 0.02 * own);
            let gain = own + self.harmonics_gain(&rest, season.period, number) - handicap;
            Comb { season, gain }
        })
    }

    /// The most that the first so many harmonics of `period` gain in `rest`. They must reach the one
    /// numbered `own`, which is counted elsewhere.
    fn harmonics_gain(&self, rest: &Changes, period: f64, own: usize) -> f64 {
        let others = harmonics(period, HARMONICS).filter(|&(number, _)| number != own);
        let totals = others.scan(0.0, |total, (_, frequency)| {
            *total += self.line_gain(rest, frequency);
            Some(*total)
        });
        let totals = std::iter::once(0.0).chain(totals);
        totals.skip(own - 1).fold(f64::MIN, f64::max)
    }

    fn line_gain(&self, changes: &Changes, frequency: f64) -> f64 {
        self.height(frequency, changes.power(frequency)) - COST
    }

    /// The nats by which a line of this `power` is likelier than noise. One that a known season has
    /// neither gains nor loses.
    fn height(&self, frequency: f64, power: f64) -> f64 {
        match self.is_known(frequency) {
            true => COST,
            false => power / self.noise_power(frequency),
        }
    }

    /// The mean power of noise around `frequency`. Its powers are exponential, so their median is
    /// ln 2 of that.
    fn noise_power(&self, frequency: f64) -> f64 {
        let k = (2.0 * frequency * self.changes.count()) as usize;
        let above = (k / 4).clamp(24, 200);
        let below = above.min(k * 2 / 3).max(8);
        let places = k.saturating_sub(below).max(1)..self.changes.values.len().min(k + above);
        self.periodogram.background(places).max(self.floor) / LN_2
    }

    /// Whether `frequency` is near a harmonic that was removed with a known season.
    fn is_known(&self, frequency: f64) -> bool {
        self.known.iter().any(|season| {
            let number = frequency * season.period;
            let tolerance = (2.5 * season.period / self.changes.count()).max(0.03);
            (0.5..2.0 * HARMONICS as f64 + 0.5).contains(&number)
                && (number - number.round()).abs() < tolerance
        })
    }
}

/// The season of the first of the `combs` that gain most, if that is over `least`.
fn best_over(least: f64, combs: impl Iterator<Item = Comb>) -> Option<Season> {
    let convincing = combs.filter(|comb| comb.gain > least);
    let best = convincing.min_by(|a, b| b.gain.total_cmp(&a.gain));
    best.map(|comb| comb.season)
}

/// A season of a whole number of steps, if a short `period` is within its `doubt` of one.
fn whole_if_near(period: f64, doubt: f64) -> Season {
    match period < 200.0 && (period.round() / period - 1.0).abs() < doubt {
        true => Season {
            period: period.round(),
            doubt: 0.0,
        },
        false => Season { period, doubt },
    }
}
