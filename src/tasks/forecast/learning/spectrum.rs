//! Periods that are worth a trial, as combs of lines in what a model leaves unexplained.
//!
//! The power of α = K⁻¹y at a frequency, over that around it, is about the nats that a wave there would
//! gain. Periods are in steps here, and frequencies in cycles a step.

use std::f64::consts::LN_2;

use crate::numeric::periodogram::{Frequencies, Periodogram, Phasors};
use crate::numeric::{simd, slices};

/// The frequencies in the spectrum for each that the span can tell apart, and the most in all.
const FINENESS: f64 = 3.0;
const MOST_FREQUENCIES: f64 = 200_000.0;

/// The fewest cycles of a season in the data.
pub(super) const FEWEST_CYCLES: f64 = 2.0;

/// The tallest lines that are tried, each as any of so many harmonics.
const LINES: usize = 4;
const NUMBERS: usize = 8;

/// The harmonics of a comb that count.
const HARMONICS: usize = 40;

/// The cycles over the whole span by which a line's frequency may be off.
const BLUR: f64 = 0.35;

/// The share of the variance around a straight line from which one wave is tried, whatever the spectrum.
const DOMINANT: f64 = 0.25;

/// Periods that calendars make likely.
pub(super) const USUAL: [f64; 17] = [
    4.0,
    5.0,
    7.0,
    12.0,
    24.0,
    48.0,
    52.0,
    52.178_571_428_571_43,
    96.0,
    144.0,
    168.0,
    288.0,
    336.0,
    365.25,
    672.0,
    1440.0,
    8766.0,
];

#[derive(Debug, Clone, Copy)]
pub(super) struct Comb {
    pub(super) period: f64,
    /// The relative error that the period may have.
    pub(super) doubt: f64,
    /// About the nats that its harmonics would gain.
    pub(super) gain: f64,
}

pub(super) struct Spectrum<'a> {
    times: &'a [f64],
    scores: &'a [f64],
    /// The periods whose harmonics are in the model already.
    known: &'a [f64],
    span: f64,
    periodogram: Periodogram,
    /// The mean power of noise at each frequency.
    background: Vec<f64>,
}

impl<'a> Spectrum<'a> {
    /// That of `scores` at ascending `times` from 0.
    pub(super) fn new(times: &'a [f64], scores: &'a [f64], known: &'a [f64]) -> Self {
        let span = times[times.len() - 1] + 1.0;
        let periodogram = Periodogram::lomb(times, scores, frequencies(span));
        Self {
            background: background(&periodogram, span / times.len() as f64),
            times,
            scores,
            known,
            span,
            periodogram,
        }
    }

    /// The comb of just this `period`, if the data hold enough cycles of it.
    pub(super) fn exactly(&self, period: f64) -> Option<Comb> {
        let is_new = !self.is_known(period.recip()) && FEWEST_CYCLES * period <= self.span;
        is_new.then(|| self.comb(period, 0.0))
    }

    /// The combs that have one of the tallest lines as a harmonic.
    pub(super) fn through_lines(&self) -> Vec<Comb> {
        let frequencies = self.periodogram.frequencies;
        let is_possible = |&k: &usize| frequencies.at(k) * self.span >= FEWEST_CYCLES;
        let mut peaks = Vec::from_iter(self.periodogram.peaks().filter(is_possible));
        peaks.retain(|&k| !self.is_known(frequencies.at(k)));
        peaks.sort_by(|&a, &b| self.height(b).total_cmp(&self.height(a)));
        let mut combs = Vec::new();
        for &peak in peaks.iter().take(LINES) {
            let line = sharpen(
                self.times,
                self.scores,
                frequencies.at(peak),
                frequencies.step,
            );
            let periods = (1..=NUMBERS).map(|number| number as f64 / line);
            let periods = periods.take_while(|period| FEWEST_CYCLES * period <= self.span);
            combs.extend(periods.map(|period| self.comb(period, BLUR / (line * self.span))));
        }
        combs
    }

    /// One wave that explains much of `z` beside its straight line and the known seasons. A smooth level can follow it too,
    /// which leaves no line among the scores.
    pub(super) fn dominant_wave(&self, z: &[f64]) -> Option<Comb> {
        let rest = slices::off_line(self.times, z);
        let frequencies = self.periodogram.frequencies;
        let periodogram = Periodogram::lomb(self.times, &rest, frequencies);
        let is_new = |&k: &usize| !self.is_known(frequencies.at(k));
        let is_possible = |&k: &usize| frequencies.at(k) * self.span >= FEWEST_CYCLES;
        let powers = &periodogram.powers;
        // A level that is lively enough to follow a shorter wave would have hidden the known ones too.
        let is_long = |&k: &usize| {
            self.known
                .iter()
                .all(|known| frequencies.at(k) * known < 0.5)
        };
        let peaks = periodogram.peaks().filter(is_possible).filter(is_long);
        let peak = peaks.max_by(|&a, &b| powers[a].total_cmp(&powers[b]))?;
        let line = sharpen(self.times, &rest, frequencies.at(peak), frequencies.step);
        let of_all: f64 = powers.iter().sum();
        let of_new: f64 = (0..powers.len()).filter(is_new).map(|k| powers[k]).sum();
        let unexplained = simd::dot(&rest, &rest) * of_new / of_all;
        (powers[peak] > DOMINANT * unexplained).then(|| Comb {
            period: line.recip(),
            doubt: BLUR / (line * self.span),
            gain: f64::INFINITY,
        })
    }

    /// Each harmonic is as likely as not to be there, and less so if it is a high one. A tall line counts
    /// for less than its power, since its skirts would otherwise pass for harmonics.
    fn comb(&self, period: f64, doubt: f64) -> Comb {
        let frequencies = self.periodogram.frequencies;
        let gain = |number: usize| {
            let frequency = number as f64 / period;
            let k = (frequency / frequencies.step).round() as usize;
            if k >= frequencies.count || self.is_known(frequency) {
                return 0.0;
            }
            let height = self.height(k);
            let height = height.min(8.0 + 4.0 * (height / 8.0).ln().max(0.0));
            let chance = 1.6 / (1.0 + number as f64);
            (1.0 - chance + chance * (0.9 * height).exp() / 10.0).ln()
        };
        Comb {
            period,
            doubt,
            gain: (1..=HARMONICS).map(gain).sum(),
        }
    }

    fn height(&self, k: usize) -> f64 {
        self.periodogram.powers[k] / self.background[k]
    }

    fn is_known(&self, frequency: f64) -> bool {
        self.known.iter().any(|period| {
            let number = (frequency * period).round();
            let tolerance = (1.0 / self.span).min(0.2 / period);
            (1.0..=HARMONICS as f64).contains(&number)
                && (frequency - number / period).abs() < tolerance
        })
    }
}

/// From none to two steps a cycle.
fn frequencies(span: f64) -> Frequencies {
    let intervals = (0.5 * FINENESS * span).min(MOST_FREQUENCIES).ceil();
    Frequencies {
        first: 0.0,
        step: 0.5 / intervals,
        count: intervals as usize + 1,
    }
}

/// The powers of noise are exponential, so their median is ln 2 of their mean. Rows that fill only one
/// step in `sparsity` give peaks as many times wider.
fn background(periodogram: &Periodogram, sparsity: f64) -> Vec<f64> {
    let count = periodogram.powers.len();
    let bin = FINENESS * sparsity.max(1.0);
    let stride = (4.0 * bin) as usize;
    let least = 1e-6 * simd::mean(&periodogram.powers) + f64::MIN_POSITIVE;
    let mut all = Vec::with_capacity(count + stride);
    while all.len() < count {
        let middle = all.len() + stride / 2;
        let reach = (middle / 4).clamp((12.0 * bin) as usize, (100.0 * bin) as usize);
        // The power rises steeply from zero, so the window reaches equally far each way.
        let reach = reach.min(middle).max(stride);
        let own =
            periodogram.background(middle.saturating_sub(reach).min(count - 1)..middle + reach);
        all.resize(all.len() + stride.max(reach / 4), own.max(least) / LN_2);
    }
    all
}

/// The frequency of most power within a `step` of a `line`.
fn sharpen(times: &[f64], values: &[f64], line: f64, step: f64) -> f64 {
    let power = |frequency: f64| Phasors::new(times, frequency).sum(values).norm_sqr().ln();
    let [below, here, above] = [line - step, line, line + step].map(power);
    let shift = 0.5 * (above - below) / (2.0 * here - above - below);
    match shift.abs() < 1.0 {
        true => (line + shift * step).min(0.5),
        false => line,
    }
}
