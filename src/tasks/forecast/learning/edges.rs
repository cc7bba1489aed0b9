//! Steps that come in every cycle of a season with more readings than its harmonics can follow, as at the
//! start of a weekend in readings by the minute.

use super::super::measured::events::Event;
use super::super::season::Season;
use super::fitted::Fitted;
use super::scores::NORMAL_DEVIATION;
use crate::error::Result;
use crate::numeric::slices;

/// With fewer readings than this for each harmonic, a step is smoothed over only a few of them.
const COARSE: usize = 3;

/// The most edges that are added at once.
const MOST: usize = 6;

/// The robust deviations from which the step at a phase is worth a trial, and the nats that it must gain.
/// Those are many, since beside any peak that the harmonics miss an edge gains some, and forecasts worse.
const WORTH_A_TRIAL: f64 = 6.0;
const COST: f64 = 60.0;

/// The readings on each side of a phase whose means are compared.
const SIDE: usize = 4;

/// `fitted` with every edge that pays. One at the same step of each cycle settles any doubt about its period.
pub(super) fn add_all(mut fitted: Fitted) -> Result<Fitted> {
    let step = fitted.window.step;
    for (index, mut season) in fitted.account.seasons.clone().into_iter().enumerate() {
        let steps = season.period / step;
        if steps < (COARSE * season.harmonics.max(SIDE)) as f64 {
            continue;
        }
        if season.doubt > 0.0 {
            season = season.of_steps(steps.round(), step);
        }
        for _ in 0..MOST {
            let Some(edge) = steepest(&fitted, season)? else {
                break;
            };
            let mut account = fitted.account.clone();
            account.seasons[index] = season;
            account.events.push(edge);
            let trial = fitted.revised(account)?;
            if trial.evidence()? < fitted.evidence()? + COST {
                break;
            }
            fitted = trial;
        }
    }
    Ok(fitted)
}

/// The edge at the phase of a `season` where the errors, summed over its cycles, step the most.
fn steepest(fitted: &Fitted, season: Season) -> Result<Option<Event>> {
    let window = fitted.window;
    let start = window.given_times[0];
    let phases = (season.period / window.step).round() as usize;
    if 2 * phases > window.rows() {
        return Ok(None);
    }
    let width = season.period / phases as f64;
    let mut sums = vec![0.0; phases];
    for (time, error) in window.given_times.iter().zip(fitted.errors()?.0) {
        sums[((time - start) / width).round() as usize % phases] += error;
    }
    let side = |first: usize| (first..first + SIDE).map(|k| sums[k % phases]).sum::<f64>();
    let steps = Vec::from_iter((0..phases).map(|k| (side(k) - side(k + phases - SIDE)).abs()));
    let deviation = NORMAL_DEVIATION * slices::median(steps.iter().copied());
    let phase = slices::order(steps.iter().copied())[phases - 1];
    Ok(
        (steps[phase] > WORTH_A_TRIAL * deviation).then_some(Event::Edge {
            time: start + (phase as f64 - 0.5) * width,
            period: season.period,
        }),
    )
}
