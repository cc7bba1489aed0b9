//! What is kept of the best account.

use ndarray::Array1;

use super::super::measured::Learnt;
use super::super::measured::events::{Wild, log_chance_of_wild};
use super::super::measured::structure::{Structure, of_cycle};
use super::super::monitor::Volatility;
use super::fitted::{Account, Fitted};
use super::window::Window;
use crate::Warp;
use crate::error::Result;
use crate::numeric::special::{normal_cdf, normal_log_density};

/// The share of the noise under which a season's last harmonics together are left out.
const NEGLIGIBLE: f64 = 0.003;

/// The structure of `fitted`, without the harmonics that are lost in its noise.
pub(super) fn significant(fitted: &Fitted) -> Result<Structure> {
    let mut structure = fitted.structure.clone();
    let noise = fitted
        .errors()?
        .1
        .fold(f64::MAX, |least, &variance| variance.min(least));
    for (index, season) in structure.seasons.iter_mut().enumerate() {
        let value = |name| fitted.posterior.parameter(&of_cycle(index, name));
        let corner = value("corner")?;
        let decay = value("decay")?;
        let weight = |j: usize| (corner.hypot(j as f64) / corner.hypot(1.0)).powf(-2.0 * decay);
        let total: f64 = (1..=season.harmonics).map(weight).sum();
        let mut spare = NEGLIGIBLE * noise * total / value("variance")?;
        while season.harmonics > 1 && weight(season.harmonics) < spare {
            spare -= weight(season.harmonics);
            season.harmonics -= 1;
        }
    }
    Ok(structure)
}

/// What `fitted` has learnt.
pub(super) fn of(fitted: &Fitted, is_amount: bool) -> Result<Learnt> {
    let (errors, variances) = fitted.errors()?;
    let window = fitted.window;
    let is_ordinary =
        |place: &usize| window.numbers[*place].is_some() && !fitted.account.wild.contains(place);
    let ordinary = Vec::from_iter((0..window.rows()).filter(is_ordinary));
    let squares = ordinary
        .iter()
        .map(|&place| errors[place].powi(2) / variances[place]);
    let shifts = fitted
        .account
        .events
        .iter()
        .filter_map(|event| event.shift());
    let before = |time: f64| ordinary.partition_point(|&place| window.given_times[place] < time);
    let latest_shift = shifts.map(before).max();
    let wild = wild_rows(fitted)?;
    let of_wild =
        |wild: &Wild| log_chance_of_wild(wild.error * fitted.warp.spread() / window.digit);
    let chance =
        |&place: &usize| log_chance(fitted.warp, window, place, errors[place], variances[place]);
    let total =
        ordinary.iter().map(chance).sum::<Result<f64>>()? + wild.iter().map(of_wild).sum::<f64>();
    Ok(Learnt {
        score: total / (ordinary.len() + wild.len()) as f64,
        warp: fitted.warp,
        structure: significant(fitted)?,
        values: fitted.values().named,
        events: fitted.account.events.clone(),
        volatility: Volatility::learn(&Vec::from_iter(squares), latest_shift),
        since: window.given_times[0],
        is_amount,
        is_of_sizes: false,
        wild,
    })
}

pub(super) fn wild_rows(fitted: &Fitted) -> Result<Vec<Wild>> {
    let Account { events, wild, .. } = &fitted.account;
    if wild.is_empty() {
        return Ok(Vec::new());
    }
    let errors: Array1<f64> = fitted.sizes()?.mean().to_owned();
    let with_error = |(k, &place): (usize, &usize)| {
        Some(Wild {
            row: fitted.window.numbers[place]?,
            error: errors[events.len() + k],
        })
    };
    Ok(wild.iter().enumerate().filter_map(with_error).collect())
}

/// The logarithm of the chance that the others give the reading at one `place`, to its last digit.
fn log_chance(warp: Warp, window: &Window, place: usize, error: f64, variance: f64) -> Result<f64> {
    let y = window.y[place];
    let half = 0.5 * window.digit;
    let deviation = variance.sqrt();
    let z = warp.transform(&[y])?[0];
    let width = window.digit * warp.log_jacobian(&[y + half])?.exp() / deviation;
    if y != 0.0 && width < 0.1 {
        return Ok(width.ln() + normal_log_density(error / deviation, 1.0));
    }
    let up_to = |end: f64| {
        warp.transform(&[end])
            .map(|end| normal_cdf((error + end[0] - z) / deviation))
    };
    let below = if y == 0.0 {
        0.0
    } else {
        up_to(y - half).unwrap_or(0.0)
    };
    Ok((up_to(y + half)? - below).max(1e-12).ln())
}
