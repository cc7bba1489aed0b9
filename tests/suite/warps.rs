//! Fitted transforms.

use std::f64::consts::TAU;

use gaussproc::{Curve, Result, Transform, Warp};

use crate::common::*;

fn box_cox(power: f64, knot: f64) -> Curve {
    Curve::BoxCox {
        power,
        centre: 2.0,
        knot,
    }
}

#[test]
fn each_curve_has_its_formula_its_inverse_and_its_derivative() -> Result<()> {
    let ln_2 = 2_f64.ln();
    for (curve, y, expected) in [
        (Curve::Identity, -3.0, -3.0),
        (Curve::Root, 9.0, 3.0),
        (Curve::Log, 2.0, ln_2),
        (box_cox(2.0, 1.0), 6.0, ln_2 + 4.0),
        (box_cox(2.0, 1.0), 0.5, ln_2 - 0.375 - 0.25 * ln_2),
        (box_cox(-1.0, 4.0), 1.0, ln_2 - 1.0),
        (box_cox(-1.0, 4.0), 12.0, ln_2 + 1.5),
        (Curve::YeoJohnson { power: 0.5 }, 3.0, 2.0),
        (Curve::YeoJohnson { power: 0.5 }, -3.0, -14.0 / 3.0),
        (Curve::YeoJohnson { power: 2.0 }, -1.0, -ln_2),
        (Curve::Asinh { scale: 4.0 }, -3.0, -ln_2),
    ] {
        let warp = Warp::new(curve, 1.0, 0.5)?;
        let z = warp.transform(&[y])?;
        assert_close(z[0], 2.0 * (expected - 1.0), 1e-12);
        assert_close(warp.invert(&z)?[0], y, 1e-12);
        let derivative = finite_differences(&mut |y| warp.transform(y).unwrap()[0], &[y]);
        assert_close(warp.log_jacobian(&[y, y])?, 2.0 * derivative[0].ln(), 1e-8);
    }
    Ok(())
}

#[test]
fn the_mean_is_that_of_the_inverse_of_a_normal_variable() -> Result<()> {
    let nodes = grid(-10.0, 10.0, 20_001);
    let weights = (-0.5 * nodes.pow2()).exp() * 1e-3 / TAU.sqrt();
    for curve in [
        Curve::Identity,
        Curve::Root,
        Curve::Log,
        Curve::Asinh { scale: 4.0 },
    ] {
        let warp = Warp::new(curve, 0.2, 0.5)?;
        let expected = warp.invert(&(0.3 + 2.0 * &nodes))?.dot(&weights);
        let at_median = warp.invert(&[0.3])?[0];
        assert_all_close(
            &warp.mean(&[0.3, 0.3], &[4.0, 0.0])?,
            &[expected, at_median],
            1e-7,
        );
    }
    Ok(())
}

#[test]
fn targets_of_any_size_are_standardised() -> Result<()> {
    for size in [1e-300, 1.0, 5e307] {
        let y = [size, 3.0 * size];
        let z = Warp::standardising(Curve::Identity, &y)?.transform(&y)?;
        assert_all_close(&z, &[-1.0, 1.0], 1e-12);
    }
    Ok(())
}

#[test]
fn bad_parts_and_targets_are_refused() -> Result<()> {
    assert_refused(Warp::new(Curve::Log, 0.0, 0.0), &["spread"]);
    assert_refused(Warp::new(Curve::Log, f64::NAN, 1.0), &["centre"]);
    assert_refused(Warp::new(box_cox(0.0, 1.0), 0.0, 1.0), &["curve"]);
    assert_refused(Warp::standardising(Curve::Root, &[0.0; 0]), &["empty"]);
    assert_refused(Warp::standardising(Curve::Root, &[1.0, -1.0]), &["row 1"]);
    let warp = Warp::new(Curve::Root, 0.0, 1.0)?;
    assert_refused(warp.log_jacobian(&[0.0]), &["row 0"]);
    assert_refused(warp.invert(&[f64::NAN]), &["not finite"]);
    assert_refused(warp.mean(&[0.0], &[-1.0]), &["variances"]);
    assert_refused(warp.mean(&[0.0], &[1.0, 1.0]), &["each mean"]);
    Ok(())
}

#[test]
fn a_fixed_transform_is_its_warp_applied_by_hand() -> Result<()> {
    let t = grid(0.0, 9.0, 30);
    let y = series(30, |i| (3.0 * t[i].sin() + noise(i)).max(0.0));
    let curves = [0.0, 0.5].map(|power| Curve::Shifted { power, shift: 0.2 });
    for curve in curves {
        let warp = Warp::standardising(curve, &y)?;
        let found = automatic()
            .with_transform(Transform::Fixed(warp))
            .condition(&t, &y)?;
        let by_hand = automatic().condition(&t, &warp.transform(&y)?)?;
        let expected = by_hand.log_marginal_likelihood() + warp.log_jacobian(&y)?;
        assert_close(found.log_marginal_likelihood(), expected, 1e-9);
        let levels = [0.01, 0.9];
        let quantiles = warp.invert(&by_hand.predict_quantiles(&t, &levels)?)?;
        assert_all_close(&found.predict_quantiles(&t, &levels)?, &quantiles, 1e-9);
        let at_zero = by_hand.predict_cdf(&[4.5], &warp.transform(&[0.0])?)?;
        assert_all_close(&found.predict_cdf(&[4.5], &[0.0])?, &at_zero, 1e-9);
        #[cfg(feature = "serde")]
        {
            let loaded: gaussproc::Posterior =
                serde_json::from_value(serde_json::json!(found)).unwrap();
            assert_all_close(&loaded.predict_quantiles(&t, &levels)?, &quantiles, 1e-9);
        }
    }
    let plain = Transform::Fixed(Warp::new(Curve::Identity, 5.0, 2.0)?);
    let signed = automatic()
        .with_transform(plain)
        .condition(&t, &(&y - 9.0))?;
    let median = signed.predict_quantiles(&[4.5], &[0.5])?[(0, 0)];
    assert_close(signed.predict_cdf(&[4.5], &[median])?[0], 0.5, 1e-9);
    Ok(())
}
