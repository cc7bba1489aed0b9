//! Growth as one curve in the level: a logistic one if it has stopped, and else a compound one.

use ndarray::Array1;

use super::super::measured::events::Event;
use super::super::season::longest;
use super::fitted::Fitted;
use super::{calm, scale};
use crate::Curve;
use crate::error::Result;
use crate::numeric::{simd, slices};

/// The nats that it costs to say when it happened, how quickly and how far.
const COST: f64 = 10.0;

/// The widths from its middle after which growth is over.
const OVER: f64 = 2.5;

/// It is worth a trial if it leaves under this share of what a straight line does.
const PROMISING: f64 = 0.25;

/// The most rows that the curve is sought on.
const ROWS: usize = 96;

/// The values of the time and of the width on each side of the best so far, and the times that this grid
/// is made finer.
const REACH: i32 = 4;
const REFINEMENTS: i32 = 6;

/// The rates of compound growth that are tried, and the step between them as a logarithm over all the rows.
const RATES: u32 = 60;
const RATE_STEP: f64 = 0.1;

/// `fitted` with a spell of growth if that pays, on its own scale or on the plain one.
pub(super) fn add(fitted: Fitted) -> Result<Fitted> {
    let window = fitted.window;
    let cycle = longest(&fitted.account.seasons).map_or(1.0, |period| period / window.step);
    let over_cycles = |values: &[f64]| {
        let runs = values.windows((cycle.round() as usize).min(values.len()));
        Vec::from_iter(runs.step_by(values.len().div_ceil(ROWS)).map(simd::mean))
    };
    let times = over_cycles(&window.given_times);
    let z = Array1::from(over_cycles(&fitted.posterior.targets().to_vec()));
    let mut scales = vec![(fitted.account.curve, z.clone())];
    if fitted.account.curve != Curve::Identity {
        scales.push((Curve::Identity, fitted.warp.invert(&z)?));
    }
    let mut rivals = Vec::from_iter(scales.into_iter().filter_map(|(curve, level)| {
        Some((curve, closest(&times, &level.to_vec(), window.step)?))
    }));
    if rivals.is_empty() {
        rivals.extend(compound(&times, &z.to_vec()).map(|growth| (fitted.account.curve, growth)));
    }
    let mut best = (scale::merit(&fitted)? + COST, None);
    for (curve, growth) in rivals {
        let mut account = fitted.account.clone();
        account.curve = curve;
        account.events.push(growth);
        let trial = Fitted::new(window, account, None)?;
        // Growth is only sure to go on if nothing else has moved the level.
        if growth.shift().is_none() && calm::wanders(&trial)? {
            continue;
        }
        if scale::merit(&trial)? > best.0 {
            best = (scale::merit(&trial)?, Some(trial));
        }
    }
    Ok(best.1.unwrap_or(fitted))
}

/// The curve that fits `z` by least squares, if it is promising and is over. It is at least a `step` wide.
fn closest(times: &[f64], z: &[f64], step: f64) -> Option<Event> {
    let (first, last) = slices::ends(times);
    let span = last - first;
    let left_by = |(time, width): (f64, f64)| {
        let shape = times.iter().map(|&t| Event::Growth { time, width }.at(t));
        unexplained(&Vec::from_iter(shape), z)
    };
    let mut best = (first.midpoint(last), (0.04 * span).max(step));
    let mut least = left_by(best);
    let allowed = PROMISING * unexplained(times, z);
    for refinement in 0..REFINEMENTS {
        let (time, width) = best;
        let fineness = 3_f64.powi(-refinement) / f64::from(REACH);
        for (i, j) in
            (-REACH..=REACH).flat_map(|i| (-REACH..=REACH).step_by(2).map(move |j| (i, j)))
        {
            let trial = (
                time + 0.45 * span * fineness * f64::from(i),
                (width * (1.5 * fineness * f64::from(j)).exp()).max(step),
            );
            let left = left_by(trial);
            if left < least {
                (best, least) = (trial, left);
            }
        }
        if least > 3.0 * allowed {
            return None;
        }
    }
    let (time, width) = best;
    (least < allowed && time + OVER * width < last).then_some(Event::Growth { time, width })
}

/// The compound growth that fits `z` by least squares, if it is promising.
fn compound(times: &[f64], z: &[f64]) -> Option<Event> {
    let (first, time) = slices::ends(times);
    let with = |k: u32| {
        let width = (time - first) / (RATE_STEP * f64::from(k));
        let growth = Event::Compound { time, width };
        let shape = Vec::from_iter(times.iter().map(|&t| growth.at(t)));
        (unexplained(&shape, z), growth)
    };
    let (least, growth) = (1..=RATES).map(with).min_by(|a, b| a.0.total_cmp(&b.0))?;
    (least < PROMISING * unexplained(times, z) && z[0] < z[z.len() - 1]).then_some(growth)
}

/// The variance of `z` around its best line on `x`.
fn unexplained(x: &[f64], z: &[f64]) -> f64 {
    simd::variance(&slices::off_line(x, z))
}
