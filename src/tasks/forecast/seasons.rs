//! Seasons, as combs of lines that stand out of the spectrum of a series' changes.

use std::f64::consts::TAU;

use ndarray::{Array1, s};

use crate::numeric::slices::median;

/// The latest steps that are searched, and the fewest.
const STEPS: (usize, usize) = (12, 6000);

/// The harmonics of a comb that count, and the nats that each costs.
const HARMONICS: usize = 6;
const COST: f64 = 2.0;

/// The nats that a comb needs, beyond the logarithm of the number of steps.
const CONVINCING: f64 = 5.0;

/// Periods in steps that calendars make likely. They are not the best of many, and so need less.
const USUAL: [usize; 4] = [4, 7, 12, 24];

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Season {
    pub(super) period: f64,
    /// The relative error that the period may have.
    pub(super) doubt: f64,
}

/// The usual gap between the ascending times `t`: the mean of those near the median, as months
/// need.
pub(super) fn step(t: &[f64]) -> f64 {
    let gaps = Vec::from_iter(
        t.windows(2)
            .map(|pair| pair[1] - pair[0])
            .filter(|&gap| gap > 0.0),
    );
    if gaps.is_empty() {
        return 1.0;
    }
    let middle = median(gaps.iter().copied());
    Array1::from_iter(
        gaps.into_iter()
            .filter(|gap| (gap / middle - 1.0).abs() < 0.2),
    )
    .mean()
    .unwrap_or(middle)
}

/// The cosine and sine at `frequency`, a step at a time.
fn waves(frequency: f64) -> impl Iterator<Item = (f64, f64)> {
    let (sine, cosine) = (TAU * frequency).sin_cos();
    std::iter::successors(Some((1.0, 0.0)), move |(c, s)| {
        Some((c * cosine - s * sine, s * cosine + c * sine))
    })
}

fn transform(changes: &Array1<f64>, frequency: f64) -> (f64, f64) {
    changes
        .iter()
        .zip(waves(frequency))
        .fold((0.0, 0.0), |(a, b), (change, (c, s))| {
            (a + change * c, b + change * s)
        })
}

fn power(changes: &Array1<f64>, frequency: f64) -> f64 {
    let (a, b) = transform(changes, frequency);
    // At two steps a cycle there is no sine to share the noise.
    (a * a + b * b) * if frequency > 0.499 { 0.5 } else { 1.0 }
}

/// `changes` less their wave at `frequency`.
fn without(mut changes: Array1<f64>, frequency: f64) -> Array1<f64> {
    let (a, b) = transform(&changes, frequency);
    let share = if frequency > 0.499 { 1.0 } else { 2.0 } / changes.len() as f64;
    changes
        .iter_mut()
        .zip(waves(frequency))
        .for_each(|(change, (c, s))| *change -= share * (a * c + b * s));
    changes
}

/// The seasons of the readings `z` at the ascending times `t`, the plainest first.
pub(super) fn find(t: &[f64], z: &Array1<f64>, step: f64) -> Vec<Season> {
    let last = t.len() - 1;
    let count = (((t[last] - t[0]) / step).round() as usize).min(STEPS.1);
    if count.min(last) < STEPS.0 {
        return Vec::new();
    }
    let even = Array1::from_shape_fn(count + 1, |k| {
        let time = t[last] - (count - k) as f64 * step;
        let after = t.partition_point(|&known| known < time).clamp(1, last);
        let share = ((time - t[after - 1]) / (t[after] - t[after - 1]).max(f64::MIN_POSITIVE))
            .clamp(0.0, 1.0);
        z[after - 1] + share * (z[after] - z[after - 1])
    });
    let mut changes = &even.slice(s![1..]) - &even.slice(s![..-1]);
    changes -= changes.mean().unwrap_or(0.0);
    let n = count as f64;
    let mut seasons = Vec::<Season>::new();
    let floor = 1e-4 * changes.dot(&changes) + 1e-12;
    while seasons.len() < 3 {
        // Two to each frequency that the data can tell apart.
        let powers = Vec::from_iter((0..=count).map(|k| power(&changes, 0.5 * k as f64 / n)));
        let background = |frequency: f64| {
            let k = (2.0 * frequency * n) as usize;
            let reach = 24.max((frequency * n / 2.0) as usize).min(200);
            median(
                powers[k.saturating_sub(reach.min(k * 2 / 3).max(8)).max(1)..count.min(k + reach)]
                    .iter()
                    .copied(),
            )
            .max(floor)
                / std::f64::consts::LN_2
        };
        let is_known = |frequency: f64| {
            seasons.iter().any(|season| {
                let harmonic = frequency * season.period / step;
                (0.5..2.0 * HARMONICS as f64 + 0.5).contains(&harmonic)
                    && (harmonic - harmonic.round()).abs() * step / season.period
                        < (2.5 / n).max(0.03 * step / season.period)
            })
        };
        let height = |frequency: f64, power: f64| {
            if is_known(frequency) {
                COST
            } else {
                power / background(frequency)
            }
        };
        let lines = (5..=count)
            .filter(|&k| powers[k] >= powers[k - 1] && powers[k] >= powers[count.min(k + 1)])
            .map(|k| (0.5 * k as f64 / n, powers[k]));
        let mut lines =
            Vec::from_iter(lines.map(|(frequency, power)| (frequency, height(frequency, power))));
        lines.sort_by(|a, b| b.1.total_cmp(&a.1));
        // The best that the first harmonics of `period` gain, beside a line at one of them that is
        // already taken out.
        let comb = |rest: &Array1<f64>, period: f64, own: usize| {
            let others = (1..=HARMONICS)
                .filter(|&j| j != own)
                .map(|j| j as f64 / period)
                .filter(|&frequency| frequency < 0.501);
            let totals = others.scan(0.0, |total, frequency| {
                *total += height(frequency, power(rest, frequency)) - COST;
                Some(*total)
            });
            [0.0]
                .into_iter()
                .chain(totals)
                .skip(own - 1)
                .fold(f64::MIN, f64::max)
        };
        let mut best = (n.ln() + CONVINCING, None);
        for &(line, _) in lines.iter().take(3) {
            let near = (-8..=8).map(|k| (line + f64::from(k) / 32.0 / n).min(0.5));
            let line = near
                .max_by(|&a, &b| power(&changes, a).total_cmp(&power(&changes, b)))
                .unwrap_or(line);
            let own = height(line, power(&changes, line)) - COST;
            let rest = without(changes.clone(), line);
            for multiple in (1..=HARMONICS)
                .filter(|&j| j as f64 / line < 0.45 * n && !is_known(line / j as f64))
            {
                let period = multiple as f64 / line;
                let doubt = 0.25 / (n * line);
                let is_whole = period < 200.0 && (period.round() / period - 1.0).abs() < doubt;
                let (period, doubt) = if is_whole {
                    (period.round(), 0.0)
                } else {
                    (period, doubt)
                };
                // A longer period must earn more than its line's own harmonics would by chance.
                let total = own + comb(&rest, period, multiple)
                    - if multiple > 1 {
                        CONVINCING + 0.02 * own
                    } else {
                        0.0
                    };
                if total > best.0 {
                    best = (
                        total,
                        Some(Season {
                            period: period * step,
                            doubt,
                        }),
                    );
                }
            }
        }
        let usual = USUAL
            .into_iter()
            .filter(|&period| 2 * period < count && seasons.is_empty())
            .map(|period| period as f64);
        let usual = usual.map(|period| {
            (
                height(period.recip(), power(&changes, period.recip())) - COST
                    + comb(&changes, period, 1),
                period,
            )
        });
        let usual = usual
            .filter(|&(total, _)| total > CONVINCING)
            .max_by(|a, b| a.0.total_cmp(&b.0));
        let Some(season) = best.1.or(usual.map(|(_, period)| Season {
            period: period * step,
            doubt: 0.0,
        })) else {
            break;
        };
        for frequency in (1..=2 * HARMONICS)
            .map(|j| j as f64 * step / season.period)
            .filter(|&frequency| frequency < 0.501)
        {
            changes = without(changes, frequency);
        }
        seasons.push(season);
    }
    seasons
}
