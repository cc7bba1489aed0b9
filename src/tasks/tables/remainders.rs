//! What a column says beyond others that nearly determine it, as an end time does beyond a start time.
//!
//! A process measures distances along columns, and so cannot see across a thin cloud of rows. The remainder of a
//! least-squares fit is that direction, as a column of its own.

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis};

use super::saved;
use crate::numeric::linalg::Lower;

/// The shares of a column's variance between which a remainder is of use. The process can follow a larger one, and
/// a smaller one is the rounding of a copy.
const GREATEST_SHARE: f64 = 0.05;
const LEAST_SHARE: f64 = 1e-20;

/// The most columns that one is fitted on, and the share of the squares that each must leave at most.
const MOST_TERMS: usize = 4;
const LEFT_BY_TERM: f64 = 0.85;

/// The columns before one that may explain it, and the most remainders. These keep the time linear in the columns.
const REACH: usize = 200;
const MOST: usize = 32;

/// The rows without a gap that a fit needs.
const FEWEST_ROWS: usize = 20;

saved! {
    /// c + Σ w·x over some columns, each by its place and its weight w. The first is the one that the rest explain.
    #[derive(Debug, Clone)]
    pub(super) struct Remainder {
        pub(super) intercept: f64,
        pub(super) terms: Vec<(usize, f64)>,
    }
}

/// A least-squares fit of one column on others.
struct Fit {
    remainder: Remainder,
    /// Of every row, which are NaN where a cell is missing.
    errors: Array1<f64>,
    /// Their share of the column's variance.
    share: f64,
}

/// Those of the `numbers`, which are rows by columns with NaN for gaps. Each column is explained by earlier ones, so
/// that no direction comes twice.
pub(super) fn find(numbers: ArrayView2<f64>) -> Vec<Remainder> {
    let mut fits =
        Vec::from_iter((1..numbers.ncols()).filter_map(|column| of_column(numbers, column)));
    fits.sort_by(|a, b| a.share.total_cmp(&b.share));
    fits.into_iter()
        .take(MOST)
        .map(|fit| fit.remainder)
        .collect()
}

/// Forward selection: the column that is most like the errors joins the fit, until those are small.
fn of_column(numbers: ArrayView2<f64>, column: usize) -> Option<Fit> {
    let mut columns = vec![column];
    let mut fit = Fit::new(numbers, &columns)?;
    for _ in 0..MOST_TERMS {
        let likeness = |c: usize| (c, squared_correlation(numbers.column(c), fit.errors.view()));
        let others = (column.saturating_sub(REACH)..column).filter(|c| !columns.contains(c));
        let Some((next, _)) = others.map(likeness).max_by(|a, b| a.1.total_cmp(&b.1)) else {
            break;
        };
        columns.push(next);
        match Fit::new(numbers, &columns) {
            Some(wider) if wider.share < LEFT_BY_TERM * fit.share => fit = wider,
            _ => break,
        }
    }
    (LEAST_SHARE..GREATEST_SHARE)
        .contains(&fit.share)
        .then_some(fit)
}

impl Fit {
    /// That of the first of some `columns` on the rest, unless they share too few rows or are dependent.
    fn new(numbers: ArrayView2<f64>, columns: &[usize]) -> Option<Self> {
        let all = numbers.select(Axis(1), columns);
        let is_whole = |&row: &usize| !all.row(row).sum().is_nan();
        let whole = Vec::from_iter((0..all.nrows()).filter(is_whole));
        if whole.len() < FEWEST_ROWS {
            return None;
        }
        let means = all.select(Axis(0), &whole).mean_axis(Axis(0))?;
        let centred = &all - &means;
        let known = centred.select(Axis(0), &whole);
        let products = known.t().dot(&known);

        let count = columns.len() - 1;
        let mut factor = Lower::from_fn(count, |i, j| products[(i + 1, j + 1)]);
        factor.cholesky().ok()?;
        let mut slopes = Array2::from_shape_fn((count, 1), |(i, _)| products[(i + 1, 0)]);
        factor.solve_both(slopes.view_mut());

        let weights = Array1::from_iter([1.0].into_iter().chain(-slopes));
        Some(Self {
            errors: centred.dot(&weights),
            share: known.dot(&weights).pow2().sum() / products[(0, 0)],
            remainder: Remainder {
                intercept: -means.dot(&weights),
                terms: columns.iter().copied().zip(weights).collect(),
            },
        })
    }
}

/// Of `a` and `b`, over the rows that both have. It is 0 if those are too few, or either is constant there.
fn squared_correlation(a: ArrayView1<f64>, b: ArrayView1<f64>) -> f64 {
    let pairs = || a.iter().zip(b).filter(|&(a, b)| !(a + b).is_nan());
    let count = pairs().count();
    let mean_a = pairs().map(|(a, _)| a).sum::<f64>() / count as f64;
    let mean_b = pairs().map(|(_, b)| b).sum::<f64>() / count as f64;
    let [mut aa, mut ab, mut bb] = [0.0; 3];
    for (a, b) in pairs() {
        aa += (a - mean_a).powi(2);
        ab += (a - mean_a) * (b - mean_b);
        bb += (b - mean_b).powi(2);
    }
    let square = (ab / aa) * (ab / bb);
    match count >= FEWEST_ROWS && square.is_finite() {
        true => square,
        false => 0.0,
    }
}
