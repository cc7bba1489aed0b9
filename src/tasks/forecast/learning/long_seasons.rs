//! Seasons too long for the window, which are sought in averages of ever more rows.

use ndarray::Axis;

use super::super::season::Season;
use super::super::series::Series;
use super::fitted::{Account, Fitted};
use super::measurements::{LEAST_WINDOW, explain};
use super::window::Window;
use super::{conclusion, seasons};
use crate::error::Result;
use crate::{Curve, Warp};

/// The rows in each average, where longer seasons are sought and there is no season to average over.
const COARSER: usize = 16;

/// Adds to `account` the seasons that only averages of ever more rows of `series` show.
pub(super) fn add(series: &Series, account: &mut Account, step: f64) -> Result<()> {
    let mut width = step;
    let mut calendar_step = step;
    let span = series.latest() - series.times()[0];
    while LEAST_WINDOW as f64 * width < span && account.seasons.len() < seasons::MOST_FOUND {
        let searched = LEAST_WINDOW as f64 * width / 4.0;
        let periods = account.seasons.iter().map(|season| season.period);
        let within = periods.filter(|&period| period > width && period <= searched / 2.5);
        let cycle = within
            .reduce(f64::max)
            .filter(|&period| period > 4.0 * width);
        width = cycle.unwrap_or(COARSER as f64 * width);
        calendar_step = cycle.unwrap_or(calendar_step);
        let mut window = Window::new(&averages(series, account.curve, width)?);
        window.calendar_step = calendar_step;
        window.is_of_averages = true;
        let known = account
            .seasons
            .iter()
            .filter(|season| season.period > 2.0 * width);
        let coarse = Account::new(
            Curve::Identity,
            known
                .map(|season| Season::new(season.period, 0.0, width))
                .collect(),
        );
        let found = explain(Fitted::new(&window, coarse, None)?, true, &[])?;
        for season in conclusion::significant(&found)?.seasons {
            let is_new = (account.seasons.iter()).all(|known| known.period != season.period);
            if is_new && season.period > searched {
                let doubt = season.doubt.max(0.1 * width / span);
                account.seasons.push(Season { doubt, ..season });
            }
        }
    }
    Ok(())
}

/// The averages of the readings of `series` along `curve`, over the latest stretches of this `width`.
fn averages(series: &Series, curve: Curve, width: f64) -> Result<Series> {
    let count = ((series.latest() - series.times()[0]) / width)
        .min(LEAST_WINDOW as f64)
        .floor()
        .max(1.0);
    let recent = series.since(series.latest() - count * width);
    let z = Warp::standardising(curve, &recent.y)?.transform(&recent.y)?;
    // A hair's shift keeps rows off the edges.
    let stretch = |row: &usize| {
        ((series.latest() - recent.times()[*row]) / width + 1e-7)
            .floor()
            .min(count - 1.0)
    };
    let rows = Vec::from_iter(0..recent.rows());
    let mut times = Vec::new();
    let mut means = Vec::new();
    for rows in rows.chunk_by(|a, b| stretch(a) == stretch(b)) {
        times.push(-stretch(&rows[0]) * width);
        means.extend(z.select(Axis(0), rows).mean());
    }
    Series::new(&times, &means, 0)
}
