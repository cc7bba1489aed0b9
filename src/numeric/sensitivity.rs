//! How much of a function's variation each of its inputs has a part in.

use ndarray::{Array2, ArrayView2, Axis, s};
use rand::SeedableRng;
use rand::rngs::StdRng;
use rand::seq::SliceRandom;

use crate::error::Result;
use crate::numeric::slices;

/// Fewer rows than this are each used several times.
const FEWEST_PAIRS: usize = 128;

/// Outputs that vary by under this share of their size are flat.
const FLAT: f64 = 1e-10;

/// So many columns, which a first look finds to matter most, are judged on all the rows. That look costs as much
/// again, but has at least so many pairs for each column.
const LEADING: usize = 16;
const FEWEST_TO_LOOK: usize = 32;

/// Sobol's total index of each column of `x`, by Jansen's estimate: the mean square change of `f` when a row takes
/// that column from another, over that when it takes them all. `f` gives rows by outputs, and both are summed
/// over those.
pub(crate) fn total_indices(
    x: ArrayView2<f64>,
    f: impl Fn(&Array2<f64>) -> Result<Array2<f64>>,
) -> Result<Vec<f64>> {
    let mut rows = Vec::from_iter(0..x.nrows()).repeat(FEWEST_PAIRS.div_ceil(x.nrows()));
    rows.shuffle(&mut StdRng::seed_from_u64(0));
    let x = x.select(Axis(0), &rows);
    let pairs = x.nrows();
    let next = Vec::from_iter((1..pairs).chain([0]));

    let values = f(&x)?;
    let size = slices::largest(&values).max(f64::MIN_POSITIVE);
    let values = values / size;
    let mean_square = |changes: Array2<f64>| changes.pow2().sum() / changes.nrows() as f64;
    let of_all = mean_square(values.select(Axis(0), &next) - &values).max(FLAT * FLAT);
    let index = |c: usize, count: usize| {
        let mut moved = x.slice(s![..count, ..]).to_owned();
        moved
            .column_mut(c)
            .assign(&x.column(c).select(Axis(0), &next[..count]));
        let changes = f(&moved)? / size - values.slice(s![..count, ..]);
        Ok((mean_square(changes) / of_all).min(1.0))
    };

    let first = (pairs * LEADING / x.ncols()).clamp(FEWEST_TO_LOOK, pairs);
    let mut indices = (0..x.ncols())
        .map(|c| index(c, first))
        .collect::<Result<Vec<f64>>>()?;
    if first < pairs {
        let mut columns = Vec::from_iter(0..x.ncols());
        columns.sort_by(|&a, &b| indices[b].total_cmp(&indices[a]));
        for &c in &columns[..LEADING] {
            indices[c] = index(c, pairs)?;
        }
    }
    Ok(indices)
}
