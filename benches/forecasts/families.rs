//! Kinds of series with a known curve and noise, each with random lengths, periods, sizes and units.

use std::f64::consts::TAU;

use gaussproc::ndarray::{Array2, s};
use gaussproc::rand::rngs::StdRng;
use gaussproc::rand::{RngExt, SeedableRng};
use gaussproc::{Forecast, Forecaster, Result};
use jiff::ToSpan;
use jiff::civil::{Date, date};
use rand_distr::{Poisson, StandardNormal, StudentT};

/// The draws of each future reading, from which its true band and both scores come.
const DRAWS: usize = 200;

/// A reading at some point, which is a time and any covariate.
type Law = Box<dyn Fn(&[f64], &mut StdRng) -> f64>;

pub struct Case {
    /// The past, and then the points to forecast.
    x: Array2<f64>,
    y: Vec<f64>,
    law: Law,
    /// The rows that are fitted. The rest of the past is added one at a time.
    fitted: usize,
}

pub struct Outcome {
    pub forecast: Forecast,
    /// The 95 % interval score, over that of the true band.
    pub ratio: f64,
    pub coverage: f64,
}

pub type Family = fn(&mut StdRng) -> Case;

pub const FAMILIES: [(&str, Family); 35] = [
    ("daily weather", weather),
    ("hours with a short memory", hours_with_memory),
    ("a peak in each cycle", peaks),
    ("sparse demand", sparse),
    ("an old step", old_step),
    ("an outage", outage),
    ("counts that collapse", collapse),
    ("a stuck sensor", stuck),
    ("a late step", late_step),
    ("weekend evenings", weekend_evenings),
    ("three cycles", few_cycles),
    ("years of hours", years_of_hours),
    ("readings in pairs", pairs),
    ("two distant runs", two_runs),
    ("a covariate beside a season", covariate_and_season),
    ("a proportional covariate", proportional),
    ("a line", line),
    ("a line through zero", falling),
    ("growth that stops", logistic),
    ("a sensor that wakes", waking),
    ("small counts with a season", small_counts),
    ("heavy tails", heavy_tails),
    ("compound growth", compound_growth),
    ("random times", random_times),
    ("sunshine", sunshine),
    ("a duty cycle", duty_cycle),
    ("noise alone", noise_alone),
    ("a day of each month", day_of_the_month),
    ("counts that take off", take_off),
    ("a working week of minutes", working_week),
    ("counts that grow", growing_counts),
    ("rent among sparse payments", rent),
    ("a louder level", louder_level),
    ("a burst that is over", burst),
    ("a working day of each month", working_day),
];

/// Forecasts one series of a `family`, in random units of time.
pub fn run(family: Family, seed: u64) -> Result<Outcome> {
    let rng = &mut StdRng::seed_from_u64(seed);
    let Case { x, y, law, fitted } = family(rng);
    let mut t = x.clone();
    let (unit, start) = [(1.0, 0.0), (3600.0, 1.7e9), (1.0 / 12.0, 1990.0)][rng.random_range(0..3)];
    t.column_mut(0).mapv_inplace(|time| start + unit * time);

    let mut forecast = Forecaster::new().fit(&t.slice(s![..fitted, ..]), &y[..fitted])?;
    for (row, &y) in y.iter().enumerate().skip(fitted) {
        forecast.add(&t.slice(s![row..=row, ..]), &[y])?;
    }
    let bands = forecast.predict_quantiles(&t.slice(s![y.len().., ..]), &[0.025, 0.975])?;
    let mut ours = 0.0;
    let mut best = 0.0;
    let mut inside = 0;
    for (band, point) in bands
        .rows()
        .into_iter()
        .zip(x.rows().into_iter().skip(y.len()))
    {
        let mut draws = Vec::from_iter((0..DRAWS).map(|_| law(&point.to_vec(), rng)));
        draws.sort_by(f64::total_cmp);
        ours += interval_score(band[0], band[1], &draws);
        best += interval_score(draws[DRAWS / 40], draws[DRAWS - 1 - DRAWS / 40], &draws);
        inside += draws
            .iter()
            .filter(|&y| (band[0]..=band[1]).contains(y))
            .count();
    }
    Ok(Outcome {
        forecast,
        ratio: ours / best,
        coverage: inside as f64 / (DRAWS * bands.nrows()) as f64,
    })
}

/// The width of a 95 % band plus 40 times each miss (Gneiting and Raftery, 2007), summed over `readings`.
pub fn interval_score(low: f64, high: f64, readings: &[f64]) -> f64 {
    let score = |y: &f64| high - low + 40.0 * (low - y).max(y - high).max(0.0);
    readings.iter().map(score).sum()
}

impl Case {
    /// So many `past` readings under a `law` at the points `x`, of which the rest are to be forecast.
    fn at(
        rng: &mut StdRng,
        x: Array2<f64>,
        past: usize,
        law: impl Fn(&[f64], &mut StdRng) -> f64 + 'static,
    ) -> Self {
        Self {
            y: (0..past)
                .map(|row| law(&x.row(row).to_vec(), rng))
                .collect(),
            x,
            law: Box::new(law),
            fitted: past,
        }
    }

    /// The same at whole times, with so many `ahead`.
    fn even(
        rng: &mut StdRng,
        past: usize,
        ahead: usize,
        law: impl Fn(f64, &mut StdRng) -> f64 + 'static,
    ) -> Self {
        let x = column((0..past + ahead).map(|i| i as f64));
        Self::at(rng, x, past, move |x, rng| law(x[0], rng))
    }

    /// A `curve` plus normal noise of this `deviation`, which has this `memory` from step to step.
    fn around(
        rng: &mut StdRng,
        (past, ahead): (usize, usize),
        curve: impl Fn(f64) -> f64 + Copy + 'static,
        deviation: f64,
        memory: f64,
    ) -> Self {
        let mut case = Self::even(rng, past, ahead, move |t, rng| {
            curve(t) + deviation * normal(rng)
        });
        let mut error = normal(rng);
        for (i, y) in case.y.iter_mut().enumerate() {
            error = memory * error + (1.0 - memory * memory).sqrt() * normal(rng);
            *y = curve(i as f64) + deviation * error;
        }
        case
    }
}

fn column(values: impl Iterator<Item = f64>) -> Array2<f64> {
    let values = Vec::from_iter(values);
    Array2::from_shape_fn((values.len(), 1), |(i, _)| values[i])
}

fn normal(rng: &mut StdRng) -> f64 {
    rng.sample(StandardNormal)
}

fn count(rng: &mut StdRng, rate: f64) -> f64 {
    rng.sample(Poisson::new(rate).expect("rates are positive"))
}

/// Uniform in its logarithm.
fn size(rng: &mut StdRng, least: f64, most: f64) -> f64 {
    rng.random_range(least.ln()..most.ln()).exp()
}

fn one_of(rng: &mut StdRng, values: &[usize]) -> usize {
    values[rng.random_range(0..values.len())]
}

/// A sine of this `period`, at a random phase.
fn wave(rng: &mut StdRng, period: f64) -> impl Fn(f64) -> f64 + Copy + use<> {
    let phase = rng.random_range(0.0..TAU);
    move |t| (TAU * t / period + phase).sin()
}

fn weather(rng: &mut StdRng) -> Case {
    let past = rng.random_range(1100..3700);
    let year = wave(rng, 365.25);
    let level = rng.random_range(5.0..25.0);
    let swing = rng.random_range(6.0..12.0);
    let memory = rng.random_range(0.5..0.85);
    Case::around(
        rng,
        (past, 365),
        move |t| level + swing * year(t),
        2.5,
        memory,
    )
}

fn hours_with_memory(rng: &mut StdRng) -> Case {
    let past = rng.random_range(400..1000);
    let day = wave(rng, 24.0);
    let unit = size(rng, 0.01, 1e4);
    let deviation = rng.random_range(5.0..18.0);
    let memory = rng.random_range(0.6..0.9);
    let curve = move |t| unit * (100.0 + 40.0 * day(t));
    Case::around(rng, (past, 168), curve, unit * deviation, memory)
}

fn peaks(rng: &mut StdRng) -> Case {
    let period = one_of(rng, &[12, 30, 52]);
    let past = period * rng.random_range(4..8) + rng.random_range(0..period);
    let phase = rng.random_range(0..period);
    let height = [150.0, 60.0, -80.0][rng.random_range(0..3)];
    let curve = move |t: f64| 100.0 + height * f64::from(t as usize % period == phase);
    Case::around(rng, (past, period), curve, 3.0, 0.0)
}

fn sparse(rng: &mut StdRng) -> Case {
    let past = rng.random_range(100..400);
    let chance = rng.random_range(0.05..0.3);
    let typical = size(rng, 1.0, 1e4);
    Case::even(rng, past, 24, move |_, rng| {
        f64::from(rng.random_bool(chance)) * (typical * (0.3 * normal(rng)).exp()).ceil()
    })
}

fn old_step(rng: &mut StdRng) -> Case {
    let period = one_of(rng, &[7, 12, 24]);
    let past = period * rng.random_range(7..14);
    let season = wave(rng, period as f64);
    let time = past as f64 * rng.random_range(0.2..0.8);
    let step = [150.0, 60.0, -100.0, 2000.0][rng.random_range(0..4)];
    let curve = move |t| 200.0 + 20.0 * season(t) + step * f64::from(t > time);
    Case::around(rng, (past, period), curve, 3.0, 0.0)
}

fn outage(rng: &mut StdRng) -> Case {
    let past = rng.random_range(90..200);
    let season = wave(rng, 12.0);
    let start = rng.random_range(20..past - 30) as f64;
    let out = start..start + rng.random_range(2..12) as f64;
    let left = [0.0, 0.1, 0.5][rng.random_range(0..3)];
    Case::even(rng, past, 12, move |t, rng| {
        let usual = (1000.0 + 3.0 * t) * (1.0 + 0.2 * season(t)) * (1.0 + 0.02 * normal(rng));
        if out.contains(&t) {
            left * usual
        } else {
            usual
        }
    })
}

fn collapse(rng: &mut StdRng) -> Case {
    let past = rng.random_range(50..150);
    let time = past as f64 * rng.random_range(0.2..0.6);
    let before = size(rng, 300.0, 1e4);
    let after = size(rng, 2.0, 10.0);
    Case::even(rng, past, 12, move |t, rng| {
        count(rng, if t < time { before } else { after })
    })
}

fn stuck(rng: &mut StdRng) -> Case {
    let past = rng.random_range(300..2500);
    let mut case = Case::around(rng, (past, 50), |_| 20.0, 0.15, 0.0);
    let start = rng.random_range(50..past - 40);
    let code = [999.0, -999.0, 0.0, 85.0][rng.random_range(0..4)];
    case.y[start..start + rng.random_range(1..20)].fill(code);
    case.fitted = if rng.random() { past } else { 45 };
    case
}

fn late_step(rng: &mut StdRng) -> Case {
    let past = rng.random_range(60..300);
    let time = (past - rng.random_range(6..15)) as f64;
    let step = [-30.0, 15.0, 200.0][rng.random_range(0..3)];
    let curve = move |t| 100.0 + step * f64::from(t >= time);
    Case::around(rng, (past, 10), curve, 1.0, 0.0)
}

fn weekend_evenings(rng: &mut StdRng) -> Case {
    let past = rng.random_range(700..1500);
    let evening = rng.random_range(17.0..21.0);
    let first_day = rng.random_range(4..6);
    let curve = move |t: f64| {
        let bump = |hour: f64| (-(t % 24.0 - hour).powi(2) / 4.0).exp();
        40.0 + 30.0 * bump(12.0)
            + 50.0 * bump(evening) * f64::from(t as usize / 24 % 7 >= first_day)
    };
    Case::around(rng, (past, 168), curve, 2.0, 0.0)
}

fn few_cycles(rng: &mut StdRng) -> Case {
    let period = one_of(rng, &[12, 24, 37, 60]);
    let past = (period as f64 * rng.random_range(2.6..3.5)) as usize;
    let season = wave(rng, period as f64);
    let deviation = size(rng, 0.06, 1.0);
    Case::around(
        rng,
        (past, period),
        move |t| 20.0 + 10.0 * season(t),
        deviation,
        0.0,
    )
}

fn years_of_hours(rng: &mut StdRng) -> Case {
    let past = rng.random_range(22_000..32_000);
    let day = wave(rng, 24.0);
    let year = wave(rng, 8766.0);
    let curve = move |t| 12.0 + 4.0 * day(t) + 9.0 * year(t);
    let memory = rng.random_range(0.0..0.9);
    Case::around(rng, (past, 2000), curve, 1.0, memory)
}

fn pairs(rng: &mut StdRng) -> Case {
    let past = 2 * rng.random_range(50..150);
    let period = one_of(rng, &[7, 12, 19]);
    let season = wave(rng, period as f64);
    let gap = size(rng, 1e-4, 0.05);
    let x = column((0..past + 24).map(|i| (i / 2) as f64 + gap * (i % 2) as f64));
    Case::at(rng, x, past, move |x, rng| {
        50.0 + 10.0 * season(x[0]) + normal(rng)
    })
}

fn two_runs(rng: &mut StdRng) -> Case {
    let run = rng.random_range(50..120);
    let period = one_of(rng, &[7, 12, 19]);
    let season = wave(rng, period as f64);
    let gap = rng.random_range(500..20_000);
    let x = column((0..2 * run + 12).map(|i| (i + gap * usize::from(i >= run)) as f64));
    Case::at(rng, x, 2 * run, move |x, rng| {
        50.0 + 10.0 * season(x[0]) + normal(rng)
    })
}

/// Whole times beside a covariate that is uniform over some `range`.
fn with_covariate(rng: &mut StdRng, rows: usize, range: std::ops::Range<f64>) -> Array2<f64> {
    Array2::from_shape_fn((rows, 2), |(i, c)| match c {
        0 => i as f64,
        _ => rng.random_range(range.clone()),
    })
}

fn covariate_and_season(rng: &mut StdRng) -> Case {
    let past = rng.random_range(72..200);
    let season = wave(rng, 12.0);
    let x = with_covariate(rng, past + 12, 7.0..13.0);
    Case::at(rng, x, past, move |x, rng| {
        900.0 - 40.0 * x[1] + 25.0 * season(x[0]) + 3.0 * normal(rng)
    })
}

fn proportional(rng: &mut StdRng) -> Case {
    let past = rng.random_range(60..400);
    let slope = size(rng, 0.1, 100.0);
    let x = with_covariate(rng, past + 20, 5.0..95.0);
    Case::at(rng, x, past, move |x, rng| {
        slope * (x[1] + 0.4 * normal(rng))
    })
}

fn line(rng: &mut StdRng) -> Case {
    let past = rng.random_range(50..300);
    let deviation = size(rng, 0.2, 3.0);
    Case::around(rng, (past, past / 2), |t| 10.0 + t, deviation, 0.0)
}

fn falling(rng: &mut StdRng) -> Case {
    let past = rng.random_range(35..150);
    let zero = past as f64 + rng.random_range(2.0..6.0);
    Case::around(rng, (past, 12), move |t| 0.5 * (zero - t), 0.3, 0.0)
}

fn logistic(rng: &mut StdRng) -> Case {
    let past = rng.random_range(60..200);
    let middle = past as f64 * rng.random_range(0.35..0.5);
    let width = past as f64 * rng.random_range(0.05..0.08);
    let curve = move |t: f64| 20.0 + 1000.0 / (1.0 + ((middle - t) / width).exp());
    Case::around(rng, (past, past / 4), curve, 6.0, 0.0)
}

fn waking(rng: &mut StdRng) -> Case {
    let quiet = rng.random_range(200..1500);
    let past = quiet + rng.random_range(300..1000);
    let deviation = size(rng, 0.1, 5.0);
    let mut case = Case::around(rng, (past, 20), |_| 1000.0, deviation, 0.0);
    case.y[..quiet].fill(1000.0);
    case.fitted = quiet;
    case
}

fn small_counts(rng: &mut StdRng) -> Case {
    let period = one_of(rng, &[7, 12, 24]);
    let past = period * rng.random_range(12..40);
    let season = wave(rng, period as f64);
    let rate = size(rng, 0.5, 8.0);
    Case::even(rng, past, period, move |t, rng| {
        count(rng, rate * season(t).exp())
    })
}

fn heavy_tails(rng: &mut StdRng) -> Case {
    let past = rng.random_range(150..1200);
    let season = wave(rng, 24.0);
    let tails = StudentT::new(rng.random_range(1.5..4.0)).expect("it is positive");
    Case::even(rng, past, 24, move |t, rng| {
        500.0 + 10.0 * season(t) + rng.sample(tails)
    })
}

fn compound_growth(rng: &mut StdRng) -> Case {
    let past = rng.random_range(72..200);
    let season = wave(rng, 12.0);
    let rate = rng.random_range(1.0..5.0) / past as f64;
    Case::even(rng, past, 12, move |t, rng| {
        100.0 * (rate * t + 0.2 * season(t) + 0.04 * normal(rng)).exp()
    })
}

fn random_times(rng: &mut StdRng) -> Case {
    let past = rng.random_range(150..600);
    let period = size(rng, 8.0, 30.0);
    let season = wave(rng, period);
    let mut time = 0.0;
    let x = column((0..past + 30).map(|_| {
        time -= rng.random::<f64>().ln();
        time
    }));
    Case::at(rng, x, past, move |x, rng| {
        3.0 * season(x[0]) + 0.5 * normal(rng)
    })
}

fn sunshine(rng: &mut StdRng) -> Case {
    let past = rng.random_range(300..1400);
    let day = wave(rng, 24.0);
    Case::even(rng, past, 48, move |t, rng| {
        800.0 * day(t).max(0.0) * rng.random_range(0.6..1.0)
    })
}

fn duty_cycle(rng: &mut StdRng) -> Case {
    let period = rng.random_range(9..70);
    let past = period * rng.random_range(8..20);
    let on = period / rng.random_range(2..5);
    let curve = move |t: f64| 30.0 + 50.0 * f64::from(t as usize % period < on);
    Case::around(rng, (past, period), curve, 2.0, 0.0)
}

fn noise_alone(rng: &mut StdRng) -> Case {
    let past = rng.random_range(30..600);
    let level = [0.0, 5.0, 1e6][rng.random_range(0..3)];
    Case::around(rng, (past, past / 3), move |_| level, 1.0, 0.0)
}

fn day_of_the_month(rng: &mut StdRng) -> Case {
    let past = rng.random_range(400..1400);
    // No reading can say whether the next February is a long one, so the forecasts cross none.
    let last = date(2024, 4, 1) + rng.random_range(0..220).days();
    let day = [1, 15, 25, -1][rng.random_range(0..4)];
    let height = size(rng, 25.0, 900.0);
    let week = wave(rng, 7.0);
    let swing = [0.0, 30.0][rng.random_range(0..2)];
    Case::even(rng, past, 62, move |t, rng| {
        let today = last + (t as i64 - past as i64).days();
        let is_the_day = [today.day(), today.day() - today.days_in_month() - 1].contains(&day);
        100.0 + swing * week(t) + height * f64::from(is_the_day) + 5.0 * normal(rng)
    })
}

fn take_off(rng: &mut StdRng) -> Case {
    let quiet = rng.random_range(60..400);
    let past = quiet + rng.random_range(15..100);
    let before = size(rng, 0.2, 5.0);
    let after = size(rng, 50.0, 1000.0);
    let mut case = Case::even(rng, past, 12, move |t, rng| {
        count(rng, if t < quiet as f64 { before } else { after })
    });
    case.fitted = if rng.random() { past } else { quiet };
    case
}

fn working_week(rng: &mut StdRng) -> Case {
    let day = one_of(rng, &[96, 144, 288]);
    let past = (day as f64 * rng.random_range(21.0..42.0)) as usize;
    let first_day = rng.random_range(0..7);
    let hours = rng.random_range(6.0..9.0)..rng.random_range(16.0..20.0);
    let deviation = size(rng, 0.5, 4.0);
    Case::even(rng, past, 7 * day, move |t, rng| {
        let is_workday = (t as usize / day + first_day) % 7 < 5;
        let is_on = is_workday && hours.contains(&(24.0 * (t / day as f64).fract()));
        20.0 + 60.0 * f64::from(is_on) + deviation * normal(rng)
    })
}

fn growing_counts(rng: &mut StdRng) -> Case {
    let past = rng.random_range(80..250);
    let first = size(rng, 0.3, 10.0);
    let rate = rng.random_range(3.0..5.5) / past as f64;
    Case::even(rng, past, past / 10, move |t, rng| {
        count(rng, first * (rate * t).exp())
    })
}

fn rent(rng: &mut StdRng) -> Case {
    let past = rng.random_range(500..1200);
    let last = date(2024, 4, 1) + rng.random_range(0..220).days();
    let chance = [0.0, 0.1, 0.3][rng.random_range(0..3)];
    let spread = [1.0, 40.0][rng.random_range(0..2)];
    Case::even(rng, past, 62, move |t, rng| {
        let is_due = (last + (t as i64 - past as i64).days()).day() == 1;
        let other = f64::from(rng.random_bool(chance)) * 50.0 * (0.5 * normal(rng)).exp();
        other + f64::from(is_due) * (1200.0 + spread * normal(rng))
    })
}

fn louder_level(rng: &mut StdRng) -> Case {
    let quiet = rng.random_range(150..800);
    let past = quiet + rng.random_range(20..100);
    let step = [-100.0, 150.0][rng.random_range(0..2)];
    let deviation = size(rng, 3.0, 10.0);
    let mut case = Case::even(rng, past, 20, move |t, rng| match t < quiet as f64 {
        true => 300.0 + normal(rng),
        false => 300.0 + step + deviation * normal(rng),
    });
    case.fitted = if rng.random() { past } else { quiet };
    case
}

fn burst(rng: &mut StdRng) -> Case {
    let start = rng.random_range(100..400);
    let end = start + rng.random_range(3..20);
    let past = end + rng.random_range(8..40);
    let usual = size(rng, 0.5, 8.0);
    let peak = usual * size(rng, 15.0, 100.0);
    let mut case = Case::even(rng, past, 12, move |t, rng| {
        let is_in_burst = (start..end).contains(&(t as usize));
        count(rng, if is_in_burst { peak } else { usual })
    });
    case.fitted = if rng.random() { past } else { start };
    case
}

fn working_day(rng: &mut StdRng) -> Case {
    let past = rng.random_range(500..1400);
    let last = date(2024, 4, 1) + rng.random_range(0..220).days();
    let is_first = rng.random();
    let height = size(rng, 50.0, 900.0);
    let at_weekends = [0.0, -50.0][rng.random_range(0..2)];
    let is_weekend = |day: Date| day.weekday().to_monday_zero_offset() >= 5;
    Case::even(rng, past, 92, move |t, rng| {
        let today = last + (t as i64 - past as i64).days();
        let mut days = match is_first {
            true => today.first_of_month().series(1.day()),
            false => today.last_of_month().series(-1.day()),
        };
        let is_the_day = days.find(|&day| !is_weekend(day)) == Some(today);
        let usual = 100.0 + at_weekends * f64::from(is_weekend(today));
        usual + height * f64::from(is_the_day) + 5.0 * normal(rng)
    })
}
