//! The conformance check passes right kernels, and names the fault in wrong ones.

use gaussproc::kernel::*;
use gaussproc::{GaussianProcess, Mean, Param, Result};

use crate::common::*;

#[derive(Clone, Copy, PartialEq)]
enum Fault {
    None,
    Accumulates,
    IgnoresZipping,
    Asymmetric,
    SingularAtZero,
    SquaredVariance,
    ByLogarithm,
    SlopeSingularAtZero,
    Overwrites,
    InputSign,
    InputForgotten,
}

/// k = v·exp(−|Δ|/l) on the first column, with at most one mistake.
struct Exponential(Fault);

impl Exponential {
    fn differences(&self, pairs: Pairs) -> Vec<(usize, f64)> {
        let left = pairs.left().column(0);
        let right = pairs.right().column(0);
        let order = |(k, pair)| match self.0 {
            Fault::IgnoresZipping => (k % left.len(), k / left.len()),
            _ => pair,
        };
        let indices = pairs.indices().enumerate().map(order);
        indices.map(|(i, j)| (i, left[i] - right[j])).collect()
    }
}

impl Kernel for Exponential {
    fn name(&self) -> &str {
        "mine"
    }

    fn parameters(&self, _: usize) -> Result<Vec<Parameter>> {
        Ok(vec![
            Parameter::new("variance", Role::Variance, 1.0),
            Parameter::new("reach", Role::Length, 1.0),
        ])
    }

    fn covariance(&self, values: &[f64], pairs: Pairs, out: &mut [f64]) {
        for (out, (_, delta)) in out.iter_mut().zip(self.differences(pairs)) {
            let k = values[0] * (-delta.abs() / values[1]).exp();
            *out = match self.0 {
                Fault::Accumulates => *out + k,
                Fault::Asymmetric => k * (1.0 + 1e-3 * delta),
                Fault::SingularAtZero => k * delta / delta,
                Fault::SquaredVariance => k * values[0],
                _ => k,
            };
        }
    }

    fn gradient(&self, values: &[f64], pairs: Pairs, weights: &[f64], mut gradient: Gradient) {
        let v = values[0];
        let l = values[1];
        if self.0 == Fault::Overwrites {
            gradient.parameters.fill(0.0);
        }
        for (w, (i, delta)) in weights.iter().zip(self.differences(pairs)) {
            let k = w * v * (-delta.abs() / l).exp();
            let chain = if self.0 == Fault::ByLogarithm { l } else { 1.0 };
            gradient.parameters[0] += k / v;
            gradient.parameters[1] += chain * k * delta.abs() / (l * l);
            let sign = match self.0 {
                Fault::SlopeSingularAtZero => delta / delta.abs(),
                Fault::InputSign => -delta.signum(),
                Fault::InputForgotten => 0.0,
                _ => delta.signum(),
            };
            if let Some(totals) = gradient.input(0) {
                totals[i] -= k * sign / l;
            }
        }
    }

    fn has_input_gradient(&self) -> bool {
        true
    }
}

/// 1/(1 + r²), with its slope off by a factor.
struct Cauchy(f64);

impl Profile for Cauchy {
    fn name(&self) -> &str {
        "cauchy"
    }

    fn value(&self, r2: f64) -> f64 {
        1.0 / (1.0 + r2)
    }

    fn slope(&self, r2: f64) -> f64 {
        -self.0 * self.value(r2).powi(2)
    }
}

#[test]
fn right_kernels_of_all_three_levels_pass() -> Result<()> {
    let triangle = Function::new("triangle", |a, b, values| {
        (1.0 - (a[0] - b[0]).abs() / values[0]).max(0.0)
    });
    check(triangle.parameter("width", Role::Length, Param::auto()), 1)?;
    check(Radial::new(Cauchy(1.0)).ard(), 3)?;
    check(Exponential(Fault::None), 2)
}

#[test]
fn built_in_kernels_pass_in_any_units() -> Result<()> {
    for unit in [1e-9, 1.0, 1e12] {
        let lengths = [unit, 3.0, 1e4 * unit];
        check(Matern52::new().variance(unit).length_scales(lengths), 3)?;
        check(Periodic::new().period(unit) * Rbf::new() + Noise::new(), 2)?;
        check(Linear::new().centre(unit) + Matern12::new(), 1)?;
    }
    Ok(())
}

#[test]
fn each_mistake_is_named() {
    for (fault, words) in [
        (Fault::Accumulates, "`mine` does not overwrite"),
        (Fault::IgnoresZipping, "`mine` differs between zipped"),
        (Fault::Asymmetric, "`mine` is not symmetric"),
        (Fault::SingularAtZero, "`mine` is not finite"),
        (Fault::SquaredVariance, "`mine` does not scale"),
        (Fault::ByLogarithm, "`mine.reach` has a gradient of"),
        (Fault::SlopeSingularAtZero, "gradient that is not finite"),
        (Fault::Overwrites, "`mine` does not add"),
        (Fault::InputSign, "by input, in column 0"),
        (Fault::InputForgotten, "by input, in column 0"),
    ] {
        assert_refused(check(Exponential(fault), 1), &[words]);
    }
}

#[test]
fn a_slope_that_is_off_by_one_part_in_a_hundred_is_caught() {
    let kernel = Radial::new(Cauchy(1.01)).ard();
    assert_refused(check(kernel, 2), &["`cauchy.length_scale[0]`"]);
}

#[test]
fn a_kernel_that_is_valid_in_one_column_only_fails_in_two() {
    let wave = Function::new("wave", |a, b, _| {
        let squares: f64 = a.iter().zip(b).map(|(a, b)| (a - b).powi(2)).sum();
        squares.sqrt().cos()
    });
    check(wave.clone(), 1).unwrap();
    let hidden = Matern12::new().variance(1e6) + wave;
    assert_refused(check(hidden, 2), &["`wave` is not positive semi-definite"]);
}

#[test]
fn a_kernel_that_does_not_suit_the_columns_is_refused() {
    assert_refused(check(Rbf::new(), 0), &["columns"]);
    assert_refused(check(Rbf::new().on_columns([2]), 2), &["column 2"]);
}

/// (1 + r²)^−power.
struct Tail {
    power: f64,
    takes_values: bool,
}

impl Profile for Tail {
    fn name(&self) -> &str {
        "tail"
    }
    fn value(&self, r2: f64) -> f64 {
        (1.0 + r2).powf(-self.power)
    }
    fn slope(&self, r2: f64) -> f64 {
        -self.power * self.value(r2) / (1.0 + r2)
    }
    fn shape(&self) -> Vec<Parameter> {
        vec![Parameter::new("power", Role::Shape, 2.0)]
    }
    fn with_shape(&self, values: &[f64]) -> Option<Self> {
        self.takes_values.then(|| Self {
            power: values[0],
            ..*self
        })
    }
}

#[test]
fn a_profile_with_a_shape_parameter_is_the_rational_quadratic_that_it_copies()
-> gaussproc::Result<()> {
    let tail = |takes_values| {
        Radial::new(Tail {
            power: 1.0,
            takes_values,
        })
    };
    check(tail(true), 2)?;
    assert_refused(check(tail(false), 2), &["tail.shape", "with_shape"]);
    let x = scatter(0, 6, 2);
    let own = gaussproc::GaussianProcess::new(tail(true).length_scale(2.0)).prior(&x)?;
    let built_in =
        gaussproc::GaussianProcess::new(RationalQuadratic::new().alpha(2.0)).prior(&x)?;
    assert_all_close(own.covariance(), built_in.covariance(), 1e-14);
    Ok(())
}

#[test]
fn harmonics_conform_and_sum_to_their_formula() -> Result<()> {
    check(Harmonics::new(7), 1)?;
    let kernel = Harmonics::new(2)
        .variance(3.0)
        .corner(2.0)
        .decay(1.0)
        .period(8.0);
    let prior = GaussianProcess::new(kernel)
        .with_mean(Mean::Zero)
        .condition(&[0.0], &[3.0])?;
    // The weights are as 1/1.25 to 1/2, and the mean is 3·k(Δ)/k(0).
    let expected = 3.0 * (0.8 * std::f64::consts::FRAC_1_SQRT_2 + 0.5 * 0.0) / 1.3;
    assert_close(prior.predict_mean(&[1.0])?[0], expected, 1e-9);
    Ok(())
}
