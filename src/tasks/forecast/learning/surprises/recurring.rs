//! Wild readings and shifts that come in every cycle, and so are pulses and edges.

use super::super::super::measured::events::{Event, offset};
use super::super::super::season::Season;
use super::super::fitted::Account;
use super::super::scores::Kind;
use super::super::window::Window;
use crate::numeric::slices;

/// The share of its cycles in which one must have shown.
const RECURRING: f64 = 0.6;

/// The fewest times that it must have shown in a known season, and to make a new one.
const IN_A_SEASON: usize = 2;
const FOR_A_SEASON: usize = 3;

/// Moves to `account` those that recur at one phase, of some surprises of one `kind`. They are `found` by
/// place and size, in order.
pub(super) fn recognise(
    window: &Window,
    account: &mut Account,
    kind: Kind,
    found: &mut Vec<(usize, f64)>,
    may_add_season: bool,
) {
    let known = account
        .seasons
        .iter()
        .map(|season| (season.period, IN_A_SEASON));
    let mut periods = Vec::from_iter(known);
    if may_add_season {
        periods.extend(usual_gap(window, found).map(|gap| (gap, FOR_A_SEASON)));
    }
    let width = window.step;
    for (period, fewest) in periods.into_iter().filter(|own| own.0 > 2.5 * width) {
        for first in found.clone() {
            let Some((time, alike)) = in_phase(window, found, first, period) else {
                continue;
            };
            let event = match kind {
                Kind::Wild => Event::Pulse {
                    time,
                    period,
                    width,
                },
                Kind::Shift => Event::Edge {
                    time: time - 0.5 * width,
                    period,
                },
            };
            if alike.len() < fewest
                || account
                    .events
                    .iter()
                    .any(|known| known.is_like(event, width))
            {
                continue;
            }
            found.retain(|own| !alike.contains(own));
            account.events.push(event);
            if account.seasons.iter().all(|season| season.period != period) {
                account.seasons.push(Season::new(period, 0.0, width));
            }
        }
    }
}

/// The median time from one that was `found` to the next of its sign, in whole steps.
fn usual_gap(window: &Window, found: &[(usize, f64)]) -> Option<f64> {
    let times = &window.given_times;
    let to_next = |(k, &(place, size)): (usize, &(usize, f64))| {
        let next = found[k + 1..].iter().find(|next| next.1 * size > 0.0)?;
        Some((times[next.0] - times[place]) / window.step)
    };
    let gaps = Vec::from_iter(found.iter().enumerate().filter_map(to_next));
    (!gaps.is_empty()).then(|| window.step * slices::median(gaps).round())
}

/// Those that were `found` with the sign and the phase of the `first`, and a time at that phase, if they
/// are in most cycles of this `period`.
fn in_phase(
    window: &Window,
    found: &[(usize, f64)],
    (first, size): (usize, f64),
    period: f64,
) -> Option<(f64, Vec<(usize, f64)>)> {
    let times = &window.given_times;
    let width = window.step;
    let from_first = |place: usize| offset(times[place] - times[first], period);
    let is_alike =
        |&(place, own): &(usize, f64)| from_first(place).abs() < 0.8 * width && own * size > 0.0;
    let alike = Vec::from_iter(found.iter().copied().filter(is_alike));
    let (earliest, latest) =
        slices::ends(&Vec::from_iter(alike.iter().map(|own| from_first(own.0))));
    let time = times[first] + earliest.midpoint(latest);
    let cycles = times
        .iter()
        .filter(|&&t| offset(t - time, period).abs() < 0.5 * width);
    (alike.len() as f64 >= RECURRING * cycles.count() as f64).then_some((time, alike))
}
