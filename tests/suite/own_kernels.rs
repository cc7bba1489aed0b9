//! A user's kernel runs wherever a built-in one does, and what it states wrongly is an error.

use std::f64::consts::TAU;

use gaussproc::kernel::*;
use gaussproc::ndarray::{Array1, Array2, Axis, array};
use gaussproc::rand::RngExt;
use gaussproc::{GaussianProcess, Mean, Observations, Param, Result, Solver};

use crate::common::*;
use crate::state_space::assert_same_as_dense;

/// Matérn 3/2 as a profile, with the `degrees` of its spectrum and a factor on its `second` derivative.
struct OwnMatern {
    degrees: f64,
    second: f64,
}

const MATERN: OwnMatern = OwnMatern {
    degrees: 3.0,
    second: 1.0,
};

fn matern_form(variance: f64, length: f64) -> StateSpaceForm {
    let rate = 3.0_f64.sqrt() / length;
    let drift = array![[0.0, 1.0], [-rate * rate, -2.0 * rate]];
    StateSpaceForm::stationary(drift, variance * array![[1.0, 0.0], [0.0, rate * rate]])
}

impl Profile for OwnMatern {
    fn name(&self) -> &str {
        "mine"
    }

    fn value(&self, r2: f64) -> f64 {
        let s = (3.0 * r2).sqrt();
        (1.0 + s) * (-s).exp()
    }

    fn slope(&self, r2: f64) -> f64 {
        -1.5 * (-(3.0 * r2).sqrt()).exp()
    }

    fn state_space(&self) -> Option<StateSpaceForm> {
        Some(matern_form(1.0, 1.0))
    }

    fn spectrum(&self) -> Option<Frequencies> {
        Some(Frequencies::student(self.degrees))
    }

    fn higher_derivatives(&self, r2: f64) -> [f64; 2] {
        let s = (3.0 * r2).sqrt();
        let second = self.second * 2.25 * (-s).exp() / s;
        [second, -1.5 * second * (1.0 + s) / (s * s)]
    }
}

/// exp(−r)·cos(turn·r), which is rough with two states, and has a shape that moves its drift.
struct Spiral {
    turn: f64,
}

impl Profile for Spiral {
    fn name(&self) -> &str {
        "spiral"
    }

    fn value(&self, r2: f64) -> f64 {
        (-r2.sqrt()).exp() * (self.turn * r2.sqrt()).cos()
    }

    fn slope(&self, r2: f64) -> f64 {
        let r = r2.sqrt();
        let (sine, cosine) = (self.turn * r).sin_cos();
        -(-r).exp() * (cosine + self.turn * sine) / (2.0 * r)
    }

    fn shape(&self) -> Vec<Parameter> {
        vec![Parameter::new("turn", Role::Shape, self.turn)]
    }

    fn with_shape(&self, values: &[f64]) -> Option<Self> {
        Some(Self { turn: values[0] })
    }

    fn state_space(&self) -> Option<StateSpaceForm> {
        let drift = array![[-1.0, self.turn], [-self.turn, -1.0]];
        Some(StateSpaceForm::stationary(drift, Array2::eye(2)))
    }
}

/// A built-in kernel's covariances, with only what the user states about them.
#[derive(Clone)]
struct Own {
    inner: Term,
    structure: Structure,
    form: fn(&[f64]) -> Option<StateSpaceForm>,
    spectrum: fn(&[f64]) -> Option<Spectrum>,
    jet: for<'t> fn(JetInputs<'t>) -> Option<Jet<'t>>,
}

fn own(inner: impl Kernel) -> Own {
    Own {
        inner: Term::new(inner),
        structure: Structure::default(),
        form: |_| None,
        spectrum: |_| None,
        jet: |_| None,
    }
}

fn with_form(inner: impl Kernel, form: fn(&[f64]) -> Option<StateSpaceForm>) -> Term {
    Term::new(Own { form, ..own(inner) })
}

impl Kernel for Own {
    fn name(&self) -> &str {
        "mine"
    }

    fn parameters(&self, columns: usize) -> Result<Vec<Parameter>> {
        self.inner.parameters(columns)
    }

    fn covariance(&self, values: &[f64], pairs: Pairs, out: &mut [f64]) {
        self.inner.covariance(values, pairs, out);
    }

    fn gradient(&self, values: &[f64], pairs: Pairs, weights: &[f64], gradient: Gradient) {
        self.inner.gradient(values, pairs, weights, gradient);
    }

    fn has_input_gradient(&self) -> bool {
        true
    }

    fn structure(&self) -> Structure {
        self.structure
    }

    fn state_space(&self, values: &[f64]) -> Option<StateSpaceForm> {
        (self.form)(values)
    }

    fn spectrum(&self, values: &[f64], _: usize) -> Option<Spectrum> {
        (self.spectrum)(values)
    }

    fn jet<'t>(&self, at: JetInputs<'t>) -> Option<Jet<'t>> {
        (self.jet)(at)
    }
}

fn oscillator_form(values: &[f64]) -> Option<StateSpaceForm> {
    let omega = TAU / values[1];
    let damping = values.get(2).map_or(0.0, |quality| omega / quality);
    let drift = array![[0.0, 1.0], [-omega * omega, -damping]];
    let covariance = values[0] * array![[1.0, 0.0], [0.0, omega * omega]];
    Some(StateSpaceForm::stationary(drift, covariance))
}

/// Matérn 5/2, whose states are correlated.
fn smooth_form(values: &[f64]) -> Option<StateSpaceForm> {
    let r = 5.0_f64.sqrt() / values[1];
    let drift = array![
        [0.0, 1.0, 0.0],
        [0.0, 0.0, 1.0],
        [-r.powi(3), -3.0 * r * r, -3.0 * r]
    ];
    let third = r * r / 3.0;
    let covariance = array![
        [1.0, 0.0, -third],
        [0.0, third, 0.0],
        [-third, 0.0, r.powi(4)]
    ];
    Some(StateSpaceForm::stationary(drift, values[0] * covariance))
}

/// Every way to a transition, with lengths in this `unit`.
fn stated(unit: f64) -> Vec<Term> {
    let matern = || Matern32::new().length_scale(0.7 * unit);
    let cosine = || Cosine::new().period(1.3 * unit);
    let oscillator = |quality| Oscillator::new().period(1.7 * unit).quality(quality);
    vec![
        Term::new(Radial::new(MATERN).length_scale(0.7 * unit)),
        Term::new(Radial::new(Spiral { turn: 2.5 }).length_scale(unit)),
        with_form(matern(), |values| Some(matern_form(values[0], values[1]))),
        with_form(Matern52::new().length_scale(unit), smooth_form),
        with_form(cosine(), oscillator_form),
        with_form(oscillator(0.1), oscillator_form),
        with_form(oscillator(0.5), oscillator_form),
        with_form(oscillator(30.0), oscillator_form),
        // The forms of built-in kernels, whose parameters have other places here.
        with_form(matern() + oscillator(3.0), |values| {
            let first = Matern32::new().state_space(&values[..2])?;
            Some(first + Oscillator::new().state_space(&values[2..])?)
        }),
    ]
}

fn noisy(signal: impl Kernel) -> GaussianProcess {
    GaussianProcess::new(Term::new(signal) + Noise::new().variance(0.05))
}

#[test]
fn stated_forms_pass_the_check_and_agree_with_dense_in_any_units() -> Result<()> {
    let y = Observations::new(&readings(&scatter(0, 80, 1)));
    for unit in [1.0, 1e-9, 3e7] {
        let x = scatter(0, 80, 1) * unit;
        let new = scatter(75, 20, 1) * unit;
        for kernel in stated(unit) {
            check(kernel.clone(), 1)?;
            assert_same_as_dense(&noisy(kernel), (&x, &y), &new)?;
        }
    }
    Ok(())
}

#[test]
fn stated_forms_agree_with_dense_in_products_and_at_their_kinks() -> Result<()> {
    let x = scatter(0, 40, 1);
    let y = Observations::new(&readings(&x));
    let new = scatter(35, 12, 1);
    for kernel in stated(1.0) {
        let drifting = kernel.clone() * RandomWalk::new() + Linear::new();
        let rough = kernel.clone() * Matern12::new();
        for gp in [noisy(kernel), noisy(drifting), noisy(rough)] {
            assert_same_as_dense(&gp, (&x, &y), &new)?;
            let [found, expected] = [Solver::StateSpace, Solver::Dense].map(|solver| {
                gp.clone()
                    .with_solver(solver)
                    .condition(&x, &y)?
                    .predict_gradient(&new)
            });
            let found = found?;
            let expected = expected?;
            assert_all_close(&found.mean, &expected.mean, 1e-7);
            assert_all_close(&found.variance, &expected.variance, 1e-7);
        }
    }
    Ok(())
}

#[test]
fn a_general_drift_keeps_tiny_gaps_exact_among_huge_ones() -> Result<()> {
    let layout = |i: usize| 1e6 * (i / 20) as f64 + (i / 4) as f64 + 1e-6 * i as f64;
    let x = series(60, layout).insert_axis(Axis(1));
    let y = Observations::new(&series(60, |i| (i as f64 / 9.0).sin() + 0.2 * noise(i)));
    let spiral = Radial::new(Spiral { turn: 2.5 }).length_scale(3.0);
    assert_same_as_dense(&noisy(spiral), (&x, &y), &(&x + 0.3))
}

#[test]
fn auto_fits_a_users_matern_in_state_space_as_it_does_the_built_in_one() -> Result<()> {
    let x = series(3000, |i| i as f64);
    let mut rng = rng();
    let y = x.mapv(|x| (x / 40.0).sin() + rng.random_range(-0.3..0.3));
    let fit = |kernel: Term| GaussianProcess::new(kernel + Noise::new()).fit(&x, &y);
    let expected = fit(Term::new(Matern32::new()))?;
    let whole = with_form(Matern32::new(), |values| {
        Some(matern_form(values[0], values[1]))
    });
    for kernel in [Term::new(Radial::new(MATERN)), whole] {
        let found = fit(kernel)?;
        assert_eq!(found.solver(), Solver::StateSpace);
        assert_same_posterior(&found, &expected, &(scatter(0, 9, 1) * 600.0), 1e-4);
    }
    Ok(())
}

#[test]
fn a_wrong_form_is_an_error_and_auto_passes_it_over() -> Result<()> {
    type Form = fn(&[f64]) -> Option<StateSpaceForm>;
    fn of(drift: Array2<f64>, covariance: Array2<f64>) -> Option<StateSpaceForm> {
        Some(StateSpaceForm::stationary(drift, covariance))
    }
    let faults: [(Form, &str); 10] = [
        (|_| of(Array2::eye(0), Array2::eye(0)), "not square"),
        (|_| of(-Array2::eye(2), Array2::eye(3)), "not square"),
        (|_| of(array![[f64::NAN]], array![[1.0]]), "not finite"),
        (|_| of(array![[-1.0]], array![[-1.0]]), "positive definite"),
        (
            |_| of(-Array2::eye(2), array![[1.0, 0.5], [0.0, 1.0]]),
            "symmetric",
        ),
        (|_| of(array![[1.0]], array![[1.0]]), "not stationary"),
        (
            |_| RandomWalk::new().state_space(&[1.0, 0.0]),
            "not stationary",
        ),
        (
            |v| Some(matern_form(v[0], 1.01 * v[1])),
            "where its covariance is",
        ),
        (|v| Some(matern_form(1.0, v[1])), "where its covariance is"),
        (
            |_| Some(std::iter::empty().sum()),
            "where its covariance is",
        ),
    ];
    let x = scatter(0, 60, 1);
    let y = readings(&x);
    let matern = || Matern32::new().variance(1.3).length_scale(0.7);
    let expected = noisy(matern()).condition(&x, &y)?;
    for (form, words) in faults {
        let kernel = with_form(matern(), form);
        let words = ["`mine` has a state-space form", words];
        assert_refused(check(kernel.clone(), 1), &words);
        let gp = noisy(kernel);
        assert_same_posterior(&gp.condition(&x, &y)?, &expected, &x, 1e-8);
        assert_refused(gp.with_solver(Solver::StateSpace).condition(&x, &y), &words);
    }
    Ok(())
}

fn band(values: &[f64]) -> Option<Spectrum> {
    let signs = Frequencies::drawn_by(|omega, rng| omega[0] = [TAU, -TAU][rng.random_range(0..2)]);
    Some(Spectrum::stationary(values[0], signs, [values[1]]))
}

#[test]
fn function_draws_from_a_stated_spectrum_have_the_posteriors_moments() -> Result<()> {
    const DRAWS: usize = 200;
    let x = scatter(0, 4, 1);
    let new = array![[-1.0], [1.4], [6.0]];
    let cosine = Own {
        spectrum: band,
        ..own(Cosine::new().period(1.3))
    };
    let mut rng = rng();
    for kernel in [Term::new(Radial::new(MATERN)), Term::new(cosine)] {
        check(kernel.clone(), 1)?;
        let posterior = noisy(kernel).condition(&x, &readings(&x))?;
        let expected = posterior.predict(&new)?;
        let mut scores = Array2::zeros((DRAWS, new.nrows()));
        for mut row in scores.rows_mut() {
            let values = posterior.sample_function(&mut rng)?.evaluate(&new)?;
            row.assign(&((values - &expected.mean) / expected.deviation()));
        }
        assert_all_close(&scores.mean_axis(Axis(0)).unwrap(), &[0.0; 3], 0.25);
        assert_all_close(&scores.std_axis(Axis(0), 0.0), &[1.0; 3], 0.2);
    }
    Ok(())
}

#[test]
fn the_check_tells_a_spectrum_from_that_of_the_next_order() -> Result<()> {
    let with = |degrees| Radial::new(OwnMatern { degrees, ..MATERN });
    for columns in [1, 2] {
        check(with(3.0).ard(), columns)?;
        assert_refused(
            check(with(5.0), columns),
            &["`mine` has a spectrum that gives"],
        );
    }
    check(with(3.0).rotated(), 2)?;
    check(with(3.0).on_sphere(), 2)
}

#[test]
fn a_missing_or_malformed_spectrum_is_an_error_from_the_draw() {
    type Stated = fn(&[f64]) -> Option<Spectrum>;
    fn of(variance: f64, frequencies: Frequencies, axes: usize) -> Option<Spectrum> {
        Some(Spectrum::stationary(variance, frequencies, vec![1.0; axes]))
    }
    let faults: [(Stated, &str); 6] = [
        (|_| None, "states none"),
        (
            |_| of(1.0, Frequencies::normal(), 0),
            "0 lengths for 1 axes",
        ),
        (
            |_| of(1.0, Frequencies::student(3.0), 3),
            "3 lengths for 1 axes",
        ),
        (|_| of(-1.0, Frequencies::normal(), 1), "not finite"),
        (|_| of(1.0, Frequencies::student(-1.0), 1), "not finite"),
        (
            |_| of(1.0, Frequencies::normal_mixture(0.0), 1),
            "not finite",
        ),
    ];
    let (x, y) = sine();
    for (spectrum, words) in faults {
        let kernel = Own {
            spectrum,
            ..own(Rbf::new())
        };
        let posterior = noisy(kernel).condition(&x, &y).unwrap();
        assert_refused(posterior.sample_function(&mut rng()), &["`mine`", words]);
    }
}

/// v·exp(−r²/2), with r² = `scale`·Δ².
fn gaussian<'t>(at: JetInputs<'t>, scale: Jet<'t>) -> Option<Jet<'t>> {
    let exponent = at.difference(0) * at.difference(0) * scale * -0.5;
    Some(at.parameter(0) * exponent.map(|x| [x.exp(); 4]))
}

#[test]
fn a_users_jet_gives_the_slopes_of_the_built_in_kernel_and_a_wrong_one_is_caught() -> Result<()> {
    let rbf = || Rbf::new().length_scale(4.0);
    let right = Own {
        jet: |at| gaussian(at, (at.parameter(1) * at.parameter(1)).recip()),
        ..own(rbf())
    };
    check(right.clone(), 1)?;
    let (x, y) = sine();
    let slopes = |gp: GaussianProcess| gp.condition(&x, &y)?.predict_slope(&midpoints(&x));
    let expected = slopes(noisy(rbf()))?;
    assert_all_close(&slopes(noisy(right))?.variance, &expected.variance, 1e-9);

    let wrong = Own {
        jet: |at| gaussian(at, at.parameter(1).recip()),
        ..own(rbf())
    };
    assert_refused(check(wrong, 1), &["`mine`", "`jet`"]);
    let bent = Radial::new(OwnMatern {
        second: 1.1,
        ..MATERN
    });
    assert_refused(check(bent, 1), &["`mine`", "`higher_derivatives`"]);
    Ok(())
}

#[test]
fn a_stated_structure_gets_the_defaults_of_the_built_in_kernel() -> Result<()> {
    let x = series(40, |i| i as f64);
    let y = series(40, |i| 100.0 + (0..=i).map(noise).sum::<f64>());
    let walk = Own {
        structure: RandomWalk::new().structure(),
        ..own(RandomWalk::new())
    };
    let found = noisy(walk).condition(&x, &y)?;
    let estimated = noisy(RandomWalk::new()).with_mean(Mean::Constant);
    assert_same_posterior(
        &found,
        &estimated.condition(&x, &y)?,
        &scatter(0, 5, 1),
        1e-8,
    );

    let idle = GaussianProcess::new(Rbf::new() + Noise::new() * Radial::new(MATERN));
    assert_refused(idle.fit(&x, &y), &["`mine`", "no effect"]);
    Ok(())
}

#[test]
fn a_structure_that_does_not_suit_the_kernel_is_an_error() {
    let x = scatter(0, 9, 3);
    for reads in [
        Reads::Places(Axes::Sphere),
        Reads::Places(Axes::Rotated),
        Reads::Outputs(0),
    ] {
        let kernel = Own {
            structure: Structure::default().reads(reads),
            ..own(Rbf::new())
        };
        assert_refused(
            noisy(kernel).condition(&x, &readings(&x)),
            &["`mine` has a structure"],
        );
    }
}

/// The gradient of the log likelihood by the location of a `shape`, with x = origin + width·u.
fn by_location(shape: fn(f64) -> f64, origin: f64, width: f64, location: f64) -> Result<f64> {
    let u = grid(-5.0, 5.0, 41);
    let kernel = Function::new("bump", move |a, b, values| {
        shape((a[0] - values[0]) / width) * shape((b[0] - values[0]) / width)
    });
    let kernel = kernel.variance(Param::fixed(1.0));
    let kernel = kernel.parameter("place", Role::Location, origin + width * location);
    let gp = GaussianProcess::new(kernel + Noise::new().variance(Param::fixed(0.1)));
    let y = u.mapv(|u| shape(u - 0.8));
    let mut objective = gp
        .with_mean(Mean::Zero)
        .objective(&(origin + width * &u), &y)?;
    let mut gradient = [0.0];
    objective.value_and_gradient(&objective.initial(), &mut gradient)?;
    let theta = objective.initial()[0];
    let mut shifted = |by: &[f64]| objective.value(&[theta + width * by[0]]).unwrap();
    let expected = finite_differences(&mut shifted, &[0.0])[0];
    assert!(expected.abs() > 0.1);
    Ok(gradient[0] * width / expected)
}

#[test]
fn a_closure_has_its_gradient_by_a_location_far_from_zero_and_in_any_units() -> Result<()> {
    let shapes: [fn(f64) -> f64; 2] = [|u| (-u * u).exp(), |u| 0.5 + 0.5 * u.tanh()];
    for (origin, width) in [
        (0.0, 1.0),
        (1.7e9, 300.0),
        (-1.7e12, 1e6),
        (0.0, 1e9),
        (3e-9, 1e-12),
    ] {
        for shape in shapes {
            for location in [0.0, 0.3] {
                assert_close(by_location(shape, origin, width, location)?, 1.0, 1e-4);
            }
        }
    }
    Ok(())
}

#[test]
fn a_closure_has_its_gradient_by_a_period_over_many_cycles() -> Result<()> {
    let x = series(30, |i| 1e4 * i as f64 + noise(i));
    let y: Array1<f64> = x.mapv(|x| (TAU * x / 2.3).sin());
    let wave = Function::new("wave", |a, b, values| {
        (TAU * (a[0] - b[0]) / values[0]).cos()
    });
    let by_period = |gp: GaussianProcess| -> Result<f64> {
        let mut objective = gp.with_mean(Mean::Zero).objective(&x, &y)?;
        let mut gradient = [0.0; 3];
        objective.value_and_gradient(&objective.initial(), &mut gradient)?;
        Ok(gradient[1])
    };
    let found = by_period(noisy(wave.variance(1.0).parameter(
        "period",
        Role::Period,
        2.300_001,
    )))?;
    let expected = by_period(noisy(Cosine::new().variance(1.0).period(2.300_001)))?;
    assert_close(found / expected, 1.0, 1e-4);
    Ok(())
}
