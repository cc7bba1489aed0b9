//! One list of properties, over every kernel and over random sums and products.

use gaussproc::kernel::*;
use gaussproc::ndarray::{Array2, Axis};
use gaussproc::{GaussianProcess, Mean, Observations, Param, Posterior, Prior, Result};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::common::*;

/// A change of units: x scale, x offset, y scale, y offset. Offsets are in the old units.
type Units = [f64; 4];

fn every_kernel() -> Vec<Term> {
    let cauchy = Function::new("cauchy", |a, b, values| {
        (1.0 + ((a[0] - b[0]) / values[0]).powi(2)).recip()
    });
    vec![
        Term::new(Rbf::new()),
        Term::new(Rbf::new().ard()),
        Term::new(Matern12::new().ard()),
        Term::new(Matern32::new()),
        Term::new(Matern52::new().ard()),
        Term::new(RationalQuadratic::new().ard()),
        Term::new(Matern::new().ard()),
        Term::new(Categories::new()),
        DampedSlope::new().on_columns([0]),
        RandomWalk::new().on_columns([0]),
        IntegratedRandomWalk::new().on_columns([0]),
        Term::new(Periodic::new()),
        Term::new(Harmonics::new(4).on_columns([0])),
        Term::new(Periodic::new().ard()),
        Term::new(Cosine::new()),
        Term::new(Oscillator::new()),
        Term::new(Linear::new()),
        Term::new(Linear::new().ard()),
        Term::new(Constant::new()),
        Term::new(Noise::new()),
        Term::new(cauchy.parameter("width", Role::Length, Param::auto())),
    ]
}

/// Sums and products for three columns.
fn expressions() -> impl Strategy<Value = Term> {
    let columns = prop::sample::subsequence(vec![0, 1, 2], 1..=3).prop_shuffle();
    let leaf = (prop::sample::select(every_kernel()), columns);
    let leaf = leaf.prop_map(|(kernel, columns)| kernel.on_columns(columns));
    leaf.prop_recursive(3, 6, 3, |inner| {
        let parts = (prop::collection::vec(inner, 2..=3), 0..3);
        parts.prop_map(|(parts, form)| match form {
            0 => Term::new(Sum::new(parts)),
            1 => Term::new(Product::new(parts)),
            _ => Product::new(parts).on_columns([2, 0, 1]),
        })
    })
}

fn noisy(kernel: &Term) -> GaussianProcess {
    GaussianProcess::new(kernel.clone() + Noise::new())
}

fn gradients_are_right_on_duplicate_rows(kernel: &Term, columns: usize) -> Result<()> {
    let rows = Vec::from_iter((0..19).map(|i| i % 16));
    let x = scatter(0, 16, columns).select(Axis(0), &rows);
    let y = Observations::new(&readings(&x)).with_noise(&series(19, |i| 0.01 * i as f64));
    for (mean, prior) in [
        (Mean::Average, Prior::log_normal(0.3, 0.7)),
        (Mean::Zero, Prior::gamma(2.0, 3.0)),
        (Mean::Constant, Prior::inverse_gamma(2.0, 0.3)),
        (Mean::Linear, Prior::half_normal(0.4)),
    ] {
        let kernel = kernel.clone() + Noise::new().variance(Param::new(0.3).prior(prior));
        let gp = GaussianProcess::new(kernel).with_mean(mean);
        assert_gradient_is_right(&mut gp.objective(&x, &y)?);
    }
    Ok(())
}

fn marginals_are_the_joints_diagonal(kernel: &Term, columns: usize) -> Result<()> {
    let x = scatter(0, 19, columns);
    let new = scatter(15, 9, columns);
    let posterior = noisy(kernel).condition(&x, &readings(&x))?;
    let marginal = posterior.predict(&new)?;
    let joint = posterior.predict_joint(&new)?;
    assert_all_close(&marginal.mean, joint.mean(), 1e-10);
    assert_all_close(&marginal.variance, joint.covariance().diag(), 1e-10);
    let observed = posterior.predict_observed(&new)?.variance;
    let joint = posterior.predict_joint_observed(&new)?;
    assert_all_close(&observed, joint.covariance().diag(), 1e-10);
    Ok(())
}

fn units_change_nothing(
    bind: &dyn Fn(&Array2<f64>, &Observations) -> Result<Posterior>,
    columns: usize,
    [a, b, c, d]: Units,
    tolerance: f64,
) -> Result<()> {
    let x = scatter(0, 24, columns);
    let new = scatter(50, 5, columns);
    let plain = bind(&x, &Observations::new(&readings(&x)))?;
    let moved = bind(
        &((&x + b) * a),
        &Observations::new(&((readings(&x) + d) * c)),
    )?;
    let likelihood = plain.log_marginal_likelihood() - 24.0 * c.ln();
    assert_close(moved.log_marginal_likelihood(), likelihood, tolerance);
    let mut found = moved.predict_observed(&((&new + b) * a))?;
    found.mean = found.mean / c - d;
    found.variance /= c * c;
    assert_same_prediction(&found, &plain.predict_observed(&new)?, tolerance);
    Ok(())
}

fn all_properties(kernel: &Term, columns: usize, units: Units) -> Result<()> {
    check(kernel.clone(), columns)?;
    gradients_are_right_on_duplicate_rows(kernel, columns)?;
    marginals_are_the_joints_diagonal(kernel, columns)?;
    units_change_nothing(&|x, y| noisy(kernel).condition(x, y), columns, units, 1e-7)
}

#[test]
fn every_kernel_has_every_property_in_one_two_and_five_columns() -> Result<()> {
    for kernel in every_kernel() {
        for columns in [1, 2, 5] {
            all_properties(&kernel, columns, [1e7, 300.0, 1e-6, -50.0])?;
        }
    }
    Ok(())
}

#[test]
fn units_change_no_kernels_fit() -> Result<()> {
    for kernel in every_kernel() {
        for (columns, units) in [(1, [1e7, 300.0, 1e-6, -50.0]), (2, [1e-9, -7.0, 1e8, 9.0])] {
            println!("{kernel:?} on {columns} columns");
            units_change_nothing(&|x, y| noisy(&kernel).fit(x, y), columns, units, 1e-3)?;
        }
    }
    Ok(())
}

fn units() -> impl Strategy<Value = Units> {
    let scale = -20.0..20.0_f64;
    let offset = -1e3..1e3;
    [scale.clone(), offset.clone(), scale, offset].prop_map(|[a, b, c, d]| [a.exp(), b, c.exp(), d])
}

fn seeded(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 64,
        ..Config::default()
    }
}

proptest! {
    #![proptest_config(seeded(96))]

    #[test]
    fn random_expressions_have_every_property(kernel in expressions(), units in units()) {
        all_properties(&kernel, 3, units)?;
    }

    #[test]
    fn bracketing_changes_no_name_or_value(parts in prop::collection::vec(expressions(), 3)) {
        let x = scatter(0, 9, 3);
        let values = |kernel| noisy(&kernel).condition(&x, &readings(&x)).map(|p| p.parameters());
        let part = |k: usize| parts[k].clone();
        let sums = [(part(0) + part(1)) + part(2), part(0) + (part(1) + part(2))];
        let products = [(part(0) * part(1)) * part(2), part(0) * (part(1) * part(2))];
        for [left, right] in [sums.map(Term::new), products.map(Term::new)] {
            prop_assert_eq!(values(left)?, values(right)?);
        }
    }
}

proptest! {
    #![proptest_config(seeded(12))]

    #[test]
    fn units_change_no_fit_of_two_kernels(
        a in prop::sample::select(every_kernel()),
        b in prop::sample::select(every_kernel()),
        is_sum: bool,
        units in units(),
    ) {
        let a = a.on_columns([0]);
        let b = b.on_columns([1]);
        let kernel = if is_sum { Term::new(a + b) } else { Term::new(a * b) };
        units_change_nothing(&|x, y| noisy(&kernel).fit(x, y), 2, units, 1e-3)?;
    }
}

fn free_variances(kernel: Product) -> Vec<String> {
    let objective = GaussianProcess::new(kernel).objective(&[0.0, 1.0], &[0.0, 1.0]);
    let names = objective.unwrap().names();
    let owners = names.iter().filter_map(|n| n.strip_suffix(".variance"));
    owners.map(String::from).collect()
}

#[test]
fn a_product_learns_one_variance_and_the_balance_of_its_sums() {
    let rbf = Rbf::new;
    let rough = Matern12::new;
    assert_eq!(free_variances(rbf() * rough() * rbf()), ["rbf"]);
    assert_eq!(free_variances(rbf() * (rough() + rbf())), ["rbf", "rbf_2"]);
    let both = ["rbf", "matern12"];
    assert_eq!(free_variances((rbf() + rough()) * rbf()), both);
    assert_eq!(free_variances(rbf() * rough().variance(2.0)), both);
}

#[test]
fn names_follow_groups_repeats_and_the_columns_of_x() -> Result<()> {
    let season = (Constant::new() * Rbf::new().ard().on_columns([2])).named("season");
    let gp = GaussianProcess::new(Noise::new() + season + Noise::new());
    let expected = [
        "noise.variance",
        "season.constant.variance",
        "season.rbf.length_scale[2]",
        "noise_2.variance",
    ];
    assert_eq!(
        gp.objective(&scatter(0, 2, 3), &[0.0, 1.0])?.names(),
        expected
    );
    Ok(())
}

#[test]
fn every_kernel_fits_degenerate_data_with_every_mean() -> Result<()> {
    let constant_column = Array2::from_shape_fn((7, 2), |(i, c)| [i as f64, 0.1][c]);
    let one_place = Array2::from_elem((7, 2), 0.1);
    let one_row = scatter(0, 1, 2);
    for x in [constant_column, one_place, one_row] {
        for y in [readings(&x), series(x.nrows(), |_| 0.1)] {
            for mean in [Mean::Average, Mean::Zero, Mean::Constant, Mean::Linear] {
                for kernel in every_kernel() {
                    println!("{kernel:?} with {mean:?} on {x} and {y}");
                    let posterior = noisy(&kernel).with_mean(mean.clone()).fit(&x, &y)?;
                    let means = posterior.predict_observed(&(&x + 0.01))?.mean;
                    assert!(means.iter().all(|mean| mean.abs() < 3.0), "{posterior}");
                }
            }
        }
    }
    Ok(())
}
