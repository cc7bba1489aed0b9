//! The shifts and wild readings that are worth a trial.

use ndarray::ArrayView1;

use super::super::super::measured::events::Event;
use super::super::fitted::{Account, Fitted};
use super::super::scores::{self, Kind};
use super::{ALIKE, ROWS_FOR_EACH};
use crate::error::Result;

/// The robust deviations from which a score is worth a trial, and the share of the greatest that it needs.
const WORTH_A_TRIAL: f64 = 4.5;
const OF_THE_GREATEST: f64 = 0.2;

/// The rows on each side whose scores a greater one of their kind explains.
const SHADOW: usize = 2;

/// The most events and wild readings.
const MOST: usize = 64;

/// The account of `fitted` with whatever stands out in its errors, and has not been `tried`.
pub(super) fn of(fitted: &Fitted, tried: &mut Vec<(Kind, usize)>) -> Result<Account> {
    let window = fitted.window;
    let n = window.rows();
    let mut account = fitted.account.clone();
    let unknowns = window.x.ncols() + window.gaps().count();
    let most = MOST.min(n.saturating_sub(unknowns) / ROWS_FOR_EACH);
    let mut scores = Vec::new();
    for (kind, all) in scores::of(fitted)? {
        // A shift at either end is one wild reading.
        let places = if kind == Kind::Wild { 0..n } else { 2..n - 1 };
        scores.extend(places.map(|place| (all[place].abs(), kind, place)));
    }
    scores.retain(|&(size, _, place)| size > WORTH_A_TRIAL && window.numbers[place].is_some());
    let z = fitted.posterior.targets();
    let wild = scores.iter().filter(|&&(_, kind, _)| kind == Kind::Wild);
    let at_jumps =
        wild.filter_map(|&(size, _, place)| Some((size, Kind::Shift, jump_beside(z, place)?)));
    scores.extend(Vec::from_iter(at_jumps));
    scores.sort_by(|a, b| b.0.total_cmp(&a.0));

    let least = scores
        .first()
        .map_or(0.0, |greatest| OF_THE_GREATEST * greatest.0);
    let mut taken = Vec::<(Kind, usize)>::new();
    for (size, kind, place) in scores {
        let is_explained = taken
            .iter()
            .any(|&(own, other)| own == kind && other.abs_diff(place) <= SHADOW);
        if size < least
            || is_explained
            || account.episodes() >= most
            || 2 * account.count() >= n.saturating_sub(unknowns)
        {
            continue;
        }
        taken.push((kind, place));
        if tried.contains(&(kind, place)) {
            continue;
        }
        tried.push((kind, place));
        let times = &window.given_times;
        match kind {
            Kind::Wild if !account.wild.contains(&place) => account.wild.push(place),
            Kind::Shift if times[place - 1] < times[place] => {
                let time = times[place - 1].midpoint(times[place]);
                account.events.push(Event::Shift { time });
            }
            _ => {}
        }
    }
    Ok(account)
}

/// The place after a jump of `z` on just one side of a `place`. A model that has been fitted around a
/// great shift takes the readings on either side of it for wild.
fn jump_beside(z: ArrayView1<f64>, place: usize) -> Option<usize> {
    let before = (z[place] - z.get(place.checked_sub(1)?)?).abs();
    let after = (z.get(place + 1)? - z[place]).abs();
    let jump = if before > after { place } else { place + 1 };
    let is_one_sided = before.min(after) < ALIKE * before.max(after);
    (is_one_sided && (2..z.len() - 1).contains(&jump)).then_some(jump)
}
