//! Wild readings that come in every cycle, and so are not wild.

use super::super::super::measured::events::{Event, offset};
use super::super::super::season::Season;
use super::super::fitted::{Account, Fitted};
use crate::numeric::slices;

/// The share of its cycles in which a pulse must have shown.
const RECURRING: f64 = 0.6;

/// Turns `wild` readings, given by place and size, into pulses where they recur at one phase.
pub(super) fn recognise(
    trial: &Fitted,
    account: &mut Account,
    wild: &mut Vec<(usize, f64)>,
    may_add_season: bool,
) {
    let window = trial.window;
    let times = &window.given_times;
    let width = window.step;
    let mut periods = Vec::from_iter(account.seasons.iter().map(|season| (season.period, 2)));
    if may_add_season && wild.len() >= 3 {
        let steps = wild
            .windows(2)
            .map(|pair| (times[pair[1].0] - times[pair[0].0]) / width);
        periods.push((width * slices::median(steps).round(), 3));
    }
    for (period, fewest) in periods
        .into_iter()
        .filter(|&(period, _)| period > 2.5 * width)
    {
        let mut next = 0;
        while let Some(&(first, size)) = wild.get(next) {
            let from_first = |place: usize| offset(times[place] - times[first], period);
            let is_alike = |&(place, own): &(usize, f64)| {
                from_first(place).abs() < 0.8 * width && own * size > 0.0
            };
            let offsets =
                Vec::from_iter(wild.iter().filter(|w| is_alike(w)).map(|w| from_first(w.0)));
            let earliest = offsets.iter().copied().fold(0.0, f64::min);
            let latest = offsets.iter().copied().fold(0.0, f64::max);
            let time = times[first] + earliest.midpoint(latest);
            let pulse = Event::Pulse {
                time,
                period,
                width,
            };
            let cycles: f64 = times.iter().map(|&t| pulse.at(t)).sum();
            let is_known = account
                .events
                .iter()
                .any(|event| matches!(event, Event::Pulse { .. }) && event.at(time) > 0.0);
            if is_known || offsets.len() < fewest || (offsets.len() as f64) < RECURRING * cycles {
                next += 1;
                continue;
            }
            wild.retain(|w| !is_alike(w));
            account.events.push(pulse);
            if account.seasons.iter().all(|season| season.period != period) {
                account.seasons.push(Season::new(period, 0.0, width));
            }
        }
    }
}
