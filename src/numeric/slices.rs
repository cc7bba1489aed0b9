//! Selecting from, ordering and measuring plain lists of numbers.

/// The `values` at `indices`, in that order.
pub(crate) fn select(values: &[f64], indices: &[usize]) -> Vec<f64> {
    indices.iter().map(|&index| values[index]).collect()
}

/// The indices that sort `values` upwards, with ties in their given order.
pub(crate) fn order(values: impl IntoIterator<Item = f64>) -> Vec<usize> {
    let values = Vec::from_iter(values);
    if values.is_sorted() {
        return (0..values.len()).collect();
    }
    // These integers are in the order of `f64::total_cmp`, but for the two zeros being equal.
    let key = |value: f64| (value.abs().to_bits() as i64) * if value < 0.0 { -1 } else { 1 };
    let mut pairs: Vec<(i64, usize)> = values.into_iter().map(key).zip(0..).collect();
    crate::numeric::parallel::sort(&mut pairs);
    pairs.iter().map(|&(_, index)| index).collect()
}

/// The `values` from the least to the greatest.
pub(crate) fn sorted(values: &[f64]) -> Vec<f64> {
    match values.is_sorted() {
        true => values.to_vec(),
        false => select(values, &order(values.iter().copied())),
    }
}

/// The one of `values` that would be at `place` if they were sorted.
pub(crate) fn ranked(mut values: Vec<f64>, place: usize) -> f64 {
    *values.select_nth_unstable_by(place, f64::total_cmp).1
}

/// The middle one of some `values`, or the greater of two.
pub(crate) fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let values = Vec::from_iter(values);
    let middle = values.len() / 2;
    ranked(values, middle)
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
