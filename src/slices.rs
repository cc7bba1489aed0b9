//! Selecting from, ordering and measuring plain lists of numbers.

/// The `values` at `indices`, in that order.
pub(crate) fn select(values: &[f64], indices: &[usize]) -> Vec<f64> {
    indices.iter().map(|&index| values[index]).collect()
}

/// The indices that sort `values` upwards, with ties in their given order.
pub(crate) fn order(values: impl IntoIterator<Item = f64>) -> Vec<usize> {
    let mut pairs: Vec<(f64, usize)> = values.into_iter().zip(0..).collect();
    pairs.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
    pairs.iter().map(|&(_, index)| index).collect()
}

/// The largest absolute value, or zero of nothing.
pub(crate) fn largest(values: &[f64]) -> f64 {
    values.iter().fold(0.0, |top, value| value.abs().max(top))
}

/// The error that subtracting a mean from `values` may leave.
pub(crate) fn rounding(values: &[f64]) -> f64 {
    4.0 * f64::EPSILON * largest(values)
}

/// Whether `values` are all equal, to within `tolerance`.
pub(crate) fn are_equal(values: &[f64], tolerance: f64) -> bool {
    values.iter().all(|v| (v - values[0]).abs() <= tolerance)
}
