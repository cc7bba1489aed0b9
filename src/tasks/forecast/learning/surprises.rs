//! The search for events and wild readings: propose, learn without them, and keep those that pay.
//!
//! With α = K⁻¹y, the score for a wild reading is its own element of α, and that for a shift is the sum of
//! all from there on (de Jong and Penzer, 1998).

use ndarray::{Array1, ArrayView1};

use super::super::measured::events::{Event, offset};
use super::super::season::Season;
use super::fitted::{Account, Fitted};
use crate::MultivariateNormal;
use crate::error::Result;
use crate::numeric::slices;

/// The nats that it costs to say where a shift or a wild reading is and how large, and the same for
/// a pulse, which has only the places of one cycle.
const COST: f64 = 10.0;
const PULSE_COST: f64 = 6.0;

/// The robust deviations from which a score is worth a trial, and the share of the greatest that it needs.
const WORTH_A_TRIAL: f64 = 4.5;
const OF_THE_GREATEST: f64 = 0.2;

/// The rows on each side whose scores a greater one of their kind explains.
const SHADOW: usize = 2;

const ROUNDS: usize = 5;

/// The most events and wild readings, and the fewest rows for each.
const MOST: usize = 64;
const ROWS_FOR_EACH: usize = 5;

/// The most rows between two shifts that are an outage if they cancel.
const LONGEST_OUTAGE: usize = 24;

/// A wild reading is on another level if it is within this share of the distance to that.
const ALIKE: f64 = 0.25;

/// The share of its cycles in which a pulse must have shown.
const RECURRING: f64 = 0.6;

/// The rows over which the size of the scores is taken as steady, and the least robust deviation as a
/// share of the plain one.
const STEADY: usize = 48;
const LEAST_ROBUST: f64 = 0.2;

/// Errors that are up to this many times their deviation around a place may be so by chance.
const STILL_STEADY: f64 = 1.25;

/// The deviation of a normal distribution over its median absolute deviation.
pub(super) const NORMAL_DEVIATION: f64 = 1.4826;

/// How another account is brought to the readings.
pub(super) type Revise<'r, 'a> = &'r dyn Fn(&Fitted<'a>, Account) -> Result<Fitted<'a>>;

/// `fitted` with the events and wild readings that pay for themselves. A pulse `may_add_season`.
pub(super) fn settle<'a>(
    mut fitted: Fitted<'a>,
    may_add_season: bool,
    revise: Revise<'_, 'a>,
) -> Result<Fitted<'a>> {
    let mut tried = Vec::new();
    for _ in 0..ROUNDS {
        let proposed = proposals(&fitted, &mut tried)?;
        let is_new = proposed.count() > fitted.account.count();
        if proposed.count() == 0 {
            break;
        }
        let trial = if is_new {
            revise(&fitted, proposed)?
        } else {
            fitted.clone()
        };
        let kept = paying(&trial, may_add_season)?;
        if kept.has_events_of(&fitted.account) {
            break;
        }
        fitted = match kept.has_events_of(&trial.account) {
            true => trial,
            false => revise(&trial, kept)?,
        };
    }
    Ok(fitted)
}

impl Account {
    pub(super) fn count(&self) -> usize {
        self.events.len() + self.wild.len()
    }

    fn has_events_of(&self, other: &Self) -> bool {
        (&self.events, &self.wild) == (&other.events, &other.wild)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Wild,
    Shift,
}

/// The account of `fitted` with whatever stands out in its errors, and has not been `tried`.
fn proposals(fitted: &Fitted, tried: &mut Vec<(Kind, usize)>) -> Result<Account> {
    let window = fitted.window;
    let n = window.rows();
    let mut account = fitted.account.clone();
    let unknowns = window.x.ncols() + window.gaps().count();
    let most = MOST.min(n.saturating_sub(unknowns) / ROWS_FOR_EACH);
    let (errors, variances) = fitted.errors()?;
    let mut sums = &errors / &variances;
    (1..n).rev().for_each(|i| sums[i - 1] += sums[i]);
    let mut scores = Vec::new();
    for (kind, all) in [(Kind::Wild, errors / variances.sqrt()), (Kind::Shift, sums)] {
        let least = LEAST_ROBUST * all.std(0.0);
        let sizes = all.abs() / local_deviations(&all).mapv(|own| own.max(least));
        // A shift at either end is one wild reading.
        let places = if kind == Kind::Wild { 0..n } else { 2..n - 1 };
        scores.extend(places.map(|place| (sizes[place], kind, place)));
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
        if size < least || is_explained || account.count() >= most {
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

/// The robust deviation of `scores` around each place. Where that changes, it is the greater.
fn local_deviations(scores: &Array1<f64>) -> Array1<f64> {
    let sizes = scores.abs().to_vec();
    let count = (sizes.len() / STEADY).max(1);
    let stretch = |place: usize| place * count / sizes.len();
    let of_stretch = |k: usize| {
        let own =
            &sizes[(k * sizes.len()).div_ceil(count)..((k + 1) * sizes.len()).div_ceil(count)];
        NORMAL_DEVIATION * slices::median(own.iter().copied())
    };
    let each = Vec::from_iter((0..count).map(of_stretch));
    let around = |k: usize| {
        each[k.saturating_sub(1)..count.min(k + 2)]
            .iter()
            .copied()
            .fold(0.0, f64::max)
    };
    Array1::from_shape_fn(sizes.len(), |place| around(stretch(place)))
}

/// The account of `trial` without what does not pay, and with outages and pulses recognised.
fn paying(trial: &Fitted, may_add_season: bool) -> Result<Account> {
    let window = trial.window;
    let n = window.rows() as f64;
    let sizes = trial.sizes()?;
    let (errors, variances) = trial.errors()?;
    let loudness = local_deviations(&(errors / variances.sqrt()));
    let gain = |k: usize, place: usize| {
        let variance =
            sizes.covariance()[(k, k)] * (loudness[place] / STILL_STEADY).max(1.0).powi(2);
        0.5 * n * (sizes.mean()[k].powi(2) / variance / n).ln_1p()
    };
    let place_of = |time: f64| window.given_times.partition_point(|&t| t < time);

    let mut shifts = Vec::new();
    let mut account = trial.account.clone();
    account.events.clear();
    for (k, &event) in trial.account.events.iter().enumerate() {
        match event {
            Event::Shift { time } if gain(k, place_of(time)) > COST => {
                shifts.push((k, place_of(time)))
            }
            Event::Pulse { time, .. }
                if gain(k, place_of(time).min(window.rows() - 1)) > PULSE_COST =>
            {
                account.events.push(event);
            }
            Event::Edge { .. } => account.events.push(event),
            _ => {}
        }
    }
    let wild = (trial.account.events.len()..).zip(trial.account.wild.iter().copied());
    let wild = wild.filter(|&(k, place)| gain(k, place) > COST);
    let mut wild = Vec::from_iter(wild.map(|(k, place)| (place, sizes.mean()[k])));

    shifts.sort_by_key(|&(_, place)| place);
    let mut rest = &shifts[..];
    while let [(k, start), later @ ..] = rest {
        rest = later;
        match later.first() {
            Some(&(other, end)) if is_outage(&sizes, [*k, other], end - start, window.rows()) => {
                wild.retain(|(place, _)| !(*start..end).contains(place));
                let read = (*start..end).filter(|&place| window.numbers[place].is_some());
                wild.extend(read.map(|place| (place, -sizes.mean()[*k])));
                rest = &later[1..];
            }
            _ => {
                let place = nudged(*start, sizes.mean()[*k], &mut wild, window.rows());
                let time = window.given_times[place - 1].midpoint(window.given_times[place]);
                account.events.push(Event::Shift { time });
            }
        }
    }
    wild.sort_by_key(|&(place, _)| place);
    recognise_pulses(trial, &mut account, &mut wild, may_add_season);
    account.wild = wild.into_iter().map(|(place, _)| place).collect();
    Ok(account)
}

/// The first of some `rows` after a shift, if a `wild` reading beside its `place` is really on the other
/// side. That is then no longer wild. The level before it is higher by `size`.
fn nudged(place: usize, size: f64, wild: &mut Vec<(usize, f64)>, rows: usize) -> usize {
    for (own, error, moved) in [(place - 1, -size, place - 1), (place, size, place + 1)] {
        let is_like =
            |&(other, found): &(usize, f64)| other == own && (found / error - 1.0).abs() < ALIKE;
        if let Some(index) = wild
            .iter()
            .position(is_like)
            .filter(|_| (1..rows).contains(&moved))
        {
            wild.remove(index);
            return moved;
        }
    }
    place
}

/// Whether two shifts, so many `rows` apart among `all`, return to the same level soon.
fn is_outage(sizes: &MultivariateNormal, [a, b]: [usize; 2], rows: usize, all: usize) -> bool {
    let covariance = sizes.covariance();
    let variance = covariance[(a, a)] + covariance[(b, b)] + 2.0 * covariance[(a, b)];
    let left = (sizes.mean()[a] + sizes.mean()[b]).abs();
    let allowed = (3.0 * variance.sqrt()).max(0.1 * sizes.mean()[a].abs());
    rows <= LONGEST_OUTAGE.min(all / ROWS_FOR_EACH) && left < allowed
}

/// Turns `wild` readings, given by place and size, into pulses where they recur at one phase.
fn recognise_pulses(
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
