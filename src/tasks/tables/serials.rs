//! Columns that rise or fall with every row, as an id or a time does.
//!
//! New rows lie beyond all the old ones there, where a column that does nothing would still add errors and widen
//! the bands. So such a column is used only if a small fit shows an effect.

use ndarray::{Array1, Axis, concatenate};

use super::detail;
use super::encoding::{Code, Encoding};
use super::process::{self, Progress};
use super::ranking::some_rows;
use super::table::{Cells, Table};
use crate::Posterior;
use crate::error::Result;

/// The rows of that fit, and those of them that an effect is averaged over.
const FITTED: usize = 500;
const AVERAGED: usize = 64;

/// Fewer rows may rise by chance, and could show no effect.
const FEWEST: usize = 20;

/// Takes out of an `encoding` such columns of the `table`, if together they do nothing to any of some `targets`, which
/// have a deviation of about 1.
pub(super) fn drop_idle(
    encoding: &mut Encoding,
    table: &Table,
    targets: &[Array1<f64>],
    progress: Progress,
) -> Result<()> {
    let cells = table.by_name()?;
    let serials = encoding
        .used()
        .enumerate()
        .filter(|(_, (name, _))| is_serial(cells[name.as_str()]));
    let serials = Vec::from_iter(serials.map(|(column, _)| column));
    if serials.is_empty() {
        return Ok(());
    }
    let x = encoding.encode(table)?;
    let has_detail = |y: &Array1<f64>| detail::length(x.column(serials[0]), y.view()).is_some();
    if targets.iter().any(has_detail) {
        return Ok(());
    }
    for posterior in process::fit_some(encoding, x.view(), targets, FITTED, progress)? {
        if clarity(&posterior, &serials)? >= 1.0 {
            return Ok(());
        }
    }
    for (name, code) in &mut encoding.columns {
        if is_serial(cells[name.as_str()]) {
            *code = Code::Unused;
        }
    }
    Ok(())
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
