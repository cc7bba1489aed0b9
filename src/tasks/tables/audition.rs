//! Columns that are used only if a small fit shows an effect.
//!
//! One kind rises or falls with every row, as an id or a time does. New rows lie beyond all the old ones there, where
//! a column that does nothing would still add errors and widen the bands. The other kind is the remainders, which
//! the user did not ask for.

use ndarray::{Array1, Axis, concatenate};

use super::detail;
use super::encoding::{Code, Encoding};
use super::process;
use super::ranking::some_rows;
use super::table::{Cells, Table};
use crate::Posterior;
use crate::error::Result;
use crate::numeric::slices;

/// The rows of that fit, and those of them that an effect is averaged over.
const FITTED: usize = 500;
const AVERAGED: usize = 64;

/// Fewer rows may rise by chance, and could show no effect.
const FEWEST: usize = 20;

/// The clarity that keeps the serial columns, and that which keeps a remainder.
const OF_SERIALS: f64 = 1.0;
const OF_REMAINDER: f64 = 4.0;

/// Takes out of an `encoding` such columns of the `table` as do nothing to any of some `targets`, which have a
/// deviation of about 1. The serial ones are judged together, since each can stand in for the others.
pub(super) fn drop_idle(
    encoding: &mut Encoding,
    table: &Table,
    targets: &[Array1<f64>],
) -> Result<()> {
    drop_ranks(encoding, table, targets)?;
    let x = encoding.encode(table)?;
    let mut serials = Vec::new();
    let mut groups = Vec::new();
    for (column, place) in encoding.places().enumerate() {
        match table.columns.get(place) {
            None => groups.push((vec![column], OF_REMAINDER)),
            Some((_, cells)) if is_serial(cells) => serials.push(column),
            Some(_) => {}
        }
    }
    let has_detail =
        |c: usize| (targets.iter()).any(|y| detail::length(x.column(c), y.view()).is_some());
    if serials.first().is_some_and(|&c| !has_detail(c)) {
        groups.push((serials, OF_SERIALS));
    }
    if groups.is_empty() {
        return Ok(());
    }
    let posteriors = process::fit_some(encoding, x.view(), targets, FITTED)?;
    let places = Vec::from_iter(encoding.places());
    for (columns, needed) in groups {
        let clarities = posteriors.iter().map(|own| clarity(own, &columns));
        if (clarities.collect::<Result<Vec<_>>>()?.iter()).all(|&clarity| clarity < needed) {
            for column in columns {
                encoding.columns[places[column]].1 = Code::Unused;
            }
        }
    }
    encoding.forget_unused_remainders(table);
    Ok(())
}

/// Takes out the row numbers of a table that was sorted by its targets. They predict those perfectly, and new rows not at
/// all. They stay if no other column shows an effect, since the target may then be a total that grows with time.
fn drop_ranks(encoding: &mut Encoding, table: &Table, targets: &[Array1<f64>]) -> Result<()> {
    let is_counter = |&place: &usize| (table.columns.get(place)).is_some_and(|own| counts(&own.1));
    let counters = Vec::from_iter(encoding.places().filter(is_counter));
    if counters.is_empty() || !targets.iter().all(is_in_order) {
        return Ok(());
    }
    let without = |places: &[usize]| {
        let mut rest = encoding.clone();
        for &place in places {
            rest.columns[place].1 = Code::Unused;
        }
        rest.forget_unused_remainders(table);
        rest
    };
    // Any serial column would stand in for the row numbers.
    let rises = |&place: &usize| (table.columns.get(place)).is_some_and(|own| is_serial(&own.1));
    let rest = without(&Vec::from_iter(encoding.places().filter(rises)));
    let others = Vec::from_iter(0..rest.places().count());
    if others.is_empty() {
        return Ok(());
    }
    for posterior in process::fit_some(&rest, rest.encode(table)?.view(), targets, FITTED)? {
        if clarity(&posterior, &others)? > OF_REMAINDER {
            *encoding = without(&counters);
            break;
        }
    }
    Ok(())
}

/// Whether some `cells` count the rows, from 0 or 1.
fn counts(cells: &Cells) -> bool {
    let counts = |x: &[f64]| [0.0, 1.0].contains(&x[0]) && slices::gaps(x).all(|gap| gap == 1.0);
    is_serial(cells) && matches!(cells, Cells::Numbers(x) if counts(x))
}

/// Whether `y` only rises or only falls, or marks one unbroken run of rows, as a class does among several.
fn is_in_order(y: &Array1<f64>) -> bool {
    let mut runs = y.to_vec();
    runs.dedup();
    runs.is_sorted() || runs.iter().rev().is_sorted() || matches!(runs[..], [a, _, b] if a == b)
}

fn is_serial(cells: &Cells) -> bool {
    let Cells::Numbers(x) = cells else {
        return false;
    };
    x.len() >= FEWEST && (x.is_sorted_by(|a, b| a < b) || x.is_sorted_by(|a, b| a > b))
}

/// The mean square of the change in f when a row takes these `columns` from a far one, over its mean variance.
fn clarity(posterior: &Posterior, columns: &[usize]) -> Result<f64> {
    let rows = some_rows(posterior, AVERAGED);
    let count = rows.nrows();
    let mut both = concatenate![Axis(0), rows, rows];
    for i in 0..count {
        for &c in columns {
            both[(count + i, c)] = rows[((i + count / 2) % count, c)];
        }
    }
    let joint = posterior.predict_joint(&both)?;
    let (mean, covariance) = (joint.mean(), joint.covariance());
    let square = |i: usize| (mean[i] - mean[count + i]).powi(2);
    let variance = |i: usize| {
        covariance[(i, i)] + covariance[(count + i, count + i)] - 2.0 * covariance[(i, count + i)]
    };
    Ok((0..count).map(square).sum::<f64>()
        / (0..count).map(variance).sum::<f64>().max(f64::MIN_POSITIVE))
}
