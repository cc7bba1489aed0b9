//! Changes along one column that are too quick for a fit from the priors to find, such as a daily cycle.

use ndarray::{ArrayView1, ArrayView2};

use super::scale::MISSING;
use crate::kernel::Field;
use crate::numeric::slices;

/// The standard errors by which neighbours must correlate.
const CLEAR: f64 = 5.0;

/// The longest detail, in deviations of its column.
const LONGEST: f64 = 0.3;

/// Each column of numbers in `x` along which some `values` have such detail, with its length.
pub(super) fn lengths(
    fields: &[Field],
    x: ArrayView2<f64>,
    values: ArrayView1<f64>,
) -> Vec<(usize, f64)> {
    let numbers = (0..fields.len()).filter(|&c| fields[c] != Field::Label);
    numbers
        .filter_map(|c| Some((c, length(x.column(c), values)?)))
        .collect()
}

/// The distance in a `column` over which the correlation of the `values` halves, if that is clear and short.
pub(super) fn length(column: ArrayView1<f64>, values: ArrayView1<f64>) -> Option<f64> {
    let mut rows = slices::order(column.iter().copied());
    rows.retain(|&row| column[row] != MISSING);
    rows.dedup_by_key(|row| column[*row]);
    let centred = &values - values.mean()?;
    let pairs = |lag: usize| rows.iter().zip(rows.iter().skip(lag));
    let products = |lag: usize| pairs(lag).map(|(&i, &j)| centred[i] * centred[j]);

    let of_neighbours: f64 = products(1).sum();
    let error = products(1)
        .map(|product| product * product)
        .sum::<f64>()
        .sqrt();
    if of_neighbours <= CLEAR * error {
        return None;
    }
    let mut lags = (1..rows.len().ilog2()).map(|power| 1 << power);
    let lag = lags.find(|&lag| products(lag).sum::<f64>() < 0.5 * of_neighbours)?;
    let distance = slices::median(pairs(lag).map(|(&i, &j)| column[j] - column[i]));
    (distance < LONGEST).then_some(distance)
}
