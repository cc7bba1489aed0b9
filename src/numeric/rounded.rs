//! Numbers in decimal digits.

use std::fmt;

/// Shows five significant digits, with an exponent where the number is very large or small.
pub(crate) struct Rounded(pub(crate) f64);

impl fmt::Display for Rounded {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let value = significant(self.0, 5);
        if value == 0.0 || (1e-3..1e6).contains(&value.abs()) {
            f.pad(&format!("{value}"))
        } else {
            f.pad(&format!("{value:e}"))
        }
    }
}

/// `value` to so many significant `digits`.
pub(crate) fn significant(value: f64, digits: usize) -> f64 {
    format!("{value:.*e}", digits - 1).parse().unwrap_or(value)
}

/// The place of the last decimal digit of `value`, which is how finely it seems to have been
/// recorded: 0.01 for 2.35, and 1 for any whole number. It is at least 1e-12 of the value.
pub(crate) fn resolution(value: f64) -> f64 {
    let least = 1e-12 * value.abs();
    let is_multiple = |step: f64| (value - (value / step).round() * step).abs() <= 1e-3 * least;
    (0..)
        .map(|digits| 10_f64.powf(-f64::from(digits)))
        .take_while(|&step| step > least)
        .find(|&step| is_multiple(step))
        .unwrap_or(least)
}

#[cfg(test)]
mod tests {
    use super::resolution;

    #[test]
    fn the_resolution_is_the_place_of_the_last_digit() {
        let cases = [(0.0, 1.0), (101_000.0, 1.0), (-2.35, 0.01), (7e-9, 1e-9)];
        for (value, expected) in cases.into_iter().chain([(1.0 / 3.0, 1e-12 / 3.0)]) {
            assert!((resolution(value) / expected - 1.0).abs() < 1e-9, "{value}");
        }
    }
}
