//! The kernels of numbers with gaps, and labels.

use gaussproc::kernel::{Additive, Field, Mixed, Noise, check};
use gaussproc::ndarray::Array2;
use gaussproc::{GaussianProcess, Result, Solver};

use crate::common::*;

const GAP: f64 = -9.0;
const FIELDS: [Field; 3] = [
    Field::Number { missing: GAP },
    Field::Label,
    Field::Number { missing: GAP },
];

fn rows(count: usize) -> Array2<f64> {
    Array2::from_shape_fn((count, 3), |(i, c)| match c {
        1 => (i % 4) as f64,
        _ if (i + c) % 7 == 0 => GAP,
        _ => 2.0 * ((i * i + 5 * c) as f64).sin(),
    })
}

#[test]
fn both_conform() -> Result<()> {
    check(Mixed::new(FIELDS), 3)?;
    check(Additive::new(FIELDS), 3)
}

#[test]
fn covariances_follow_the_formulas() -> Result<()> {
    let x = [[0.5, 0.0, GAP], [-1.0, 7.0, 2.0], [1.5, 0.0, GAP]];
    let mixed = Mixed::new(FIELDS)
        .variance(3.0)
        .length_scale(2.0)
        .roughness(0.5);
    let matern = |square: f64| {
        let s = (3.0 * square).sqrt() / 2.0;
        3.0 * (1.0 + s) * (-s).exp()
    };
    let prior = GaussianProcess::new(mixed).prior(&x)?;
    assert_close(
        prior.covariance()[(0, 1)],
        matern(1.5 * 2.0 + 2.0 + (2.0 * 2.5 + 1.0)),
        1e-12,
    );
    assert_close(prior.covariance()[(0, 2)], matern(1.5), 1e-12);

    let prior = GaussianProcess::new(Additive::new(FIELDS).variance(1.0)).prior(&x)?;
    assert_close(prior.covariance()[(0, 1)], -0.5, 1e-12);
    assert_close(prior.covariance()[(0, 2)], (0.75 + 0.5) + 1.0 + 2.0, 1e-12);
    Ok(())
}

#[test]
fn gradients_are_right_on_rows_with_gaps() -> Result<()> {
    let x = rows(70);
    let gp = GaussianProcess::new(Mixed::new(FIELDS) + Additive::new(FIELDS) + Noise::new());
    for solver in [Solver::Dense, Solver::vecchia(10)] {
        assert_gradient_is_right(
            &mut gp
                .clone()
                .with_solver(solver)
                .objective(&x, &readings(&x))?,
        );
    }
    Ok(())
}

#[test]
fn fields_that_do_not_suit_the_columns_are_refused() {
    let fit = |kernel| GaussianProcess::new(kernel).fit(&[0.0, 1.0], &[0.0, 1.0]);
    assert_refused(fit(Mixed::new(FIELDS)), &["3 fields for 1"]);
    assert_refused(
        fit(Mixed::new([Field::Number { missing: f64::NAN }])),
        &["finite"],
    );
}
