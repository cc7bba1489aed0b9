//! Selecting from, ordering and measuring plain lists of numbers.

use super::simd;

/// The `values` at `indices`, in that order.
pub(crate) fn select(values: &[f64], indices: &[usize]) -> Vec<f64> {
    indices.iter().map(|&index| values[index]).collect()
}

/// `count` of the `items`, or all if there are no more, in their order. Steps of an irrational
/// fraction spread evenly within each stretch, and keep time with no cycle among the items.
pub(crate) fn evenly<T: Clone>(items: &[T], count: usize) -> Vec<T> {
    let count = count.min(items.len());
    let start = |k: usize| (k as u64 * items.len() as u64 / count as u64) as usize;
    let within = |k: usize| {
        let share = ((k + 1) as f64 * std::f64::consts::SQRT_2).fract();
        items[start(k) + (share * (start(k + 1) - start(k)) as f64) as usize].clone()
    };
    (0..count).map(within).collect()
}

/// The least and the greatest of `values`.
pub(crate) fn ends(values: &[f64]) -> (f64, f64) {
    let widen = |(least, greatest): (f64, f64), x: &f64| (x.min(least), x.max(greatest));
    values.iter().fold((f64::MAX, f64::MIN), widen)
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
    let mut sorted = values.to_vec();
    sorted.sort_unstable_by(f64::total_cmp);
    sorted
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
pub(crate) fn largest<'a>(values: impl IntoIterator<Item = &'a f64>) -> f64 {
    (values.into_iter()).fold(0.0, |top, value| value.abs().max(top))
}

/// What can be hashed in place of some `values`. Adding zero makes the two zeros one.
pub(crate) fn key<'a>(values: impl IntoIterator<Item = &'a f64>) -> Vec<u64> {
    values.into_iter().map(|x| (x + 0.0).to_bits()).collect()
}

/// The `values`, with this `value` at one `place`.
pub(crate) fn with_value(values: &[f64], place: usize, value: f64) -> Vec<f64> {
    let mut values = values.to_vec();
    values[place] = value;
    values
}

/// The error that subtracting a mean from `values` may leave.
pub(crate) fn rounding(values: &[f64]) -> f64 {
    4.0 * f64::EPSILON * largest(values)
}

/// Whether `values` are all equal, to within `tolerance`.
pub(crate) fn are_equal(values: &[f64], tolerance: f64) -> bool {
    values.iter().all(|v| (v - values[0]).abs() <= tolerance)
}

/// The step from each of `values` to the next.
pub(crate) fn gaps(values: &[f64]) -> impl Iterator<Item = f64> {
    values.windows(2).map(|pair| pair[1] - pair[0])
}

/// The greatest step of which every gap between `values` is a multiple, by Euclid's algorithm, or zero.
pub(crate) fn common_step(values: &[f64]) -> f64 {
    /// A step this much finer than the range is as good as none.
    const FINEST_STEP: f64 = 1e-4;
    let sorted = sorted(values);
    let range = sorted[sorted.len() - 1] - sorted[0];
    let mut step = range;
    for value in &sorted {
        let mut rest = value - sorted[0];
        while rest > 0.01 * FINEST_STEP * range {
            (step, rest) = (rest, (step - rest * (step / rest).round()).abs());
        }
    }
    if step > FINEST_STEP * range {
        step
    } else {
        0.0
    }
}

/// The sum of `values` from each place on.
pub(crate) fn tail_sums(values: &[f64]) -> Vec<f64> {
    let mut sums = values.to_vec();
    (1..sums.len()).rev().for_each(|i| sums[i - 1] += sums[i]);
    sums
}

/// Turns each of `logs` into its term's share of Σ exp(log), and returns the logarithm of that sum.
pub(crate) fn softmax(logs: &mut [f64]) -> f64 {
    let (_, top) = ends(logs);
    logs.iter_mut().for_each(|log| *log = (*log - top).exp());
    let total: f64 = logs.iter().sum();
    logs.iter_mut().for_each(|term| *term /= total);
    top + total.ln()
}

/// What is left of `y` by its least-squares line on `x`.
pub(crate) fn off_line(x: &[f64], y: &[f64]) -> Vec<f64> {
    let [x, mut rest] = [x, y].map(|values| {
        let mean = simd::mean(values);
        Vec::from_iter(values.iter().map(|value| value - mean))
    });
    let slope = simd::dot(&x, &rest) / simd::dot(&x, &x);
    simd::add_scaled(&mut rest, -slope, &x);
    rest
}

#[cfg(test)]
mod tests {
    use super::common_step;

    #[test]
    fn the_common_step_is_that_of_a_lattice_in_any_units() {
        for (origin, unit) in [(0.0, 1.0), (32.0, 1.8), (-7e3, 0.003)] {
            let on_lattice = [0.0, 15.0, 6.0, 40.0, 6.0].map(|k| origin + unit * k);
            assert!((common_step(&on_lattice) / unit - 1.0).abs() < 1e-4);
            let off = [0.0, 1.0, 2.0, 3.0].map(|k: f64| origin + unit * k.sqrt());
            assert_eq!(common_step(&off), 0.0);
        }
    }
}
