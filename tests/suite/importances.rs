//! Shares of the variation, against Sobol's total indices in closed form.

use gaussproc::kernel::{Noise, Rbf};
use gaussproc::{GaussianProcess, Result};

use crate::common::*;

#[test]
fn shares_over_a_box_are_the_total_indices() -> Result<()> {
    // On [−1, 1]⁴, a + 2bc has the variance 1/3 + 4/9.
    let x = scatter(0, 200, 4) / 2.5 - 1.0;
    let y = series(200, |i| x[(i, 0)] + 2.0 * x[(i, 1)] * x[(i, 2)]);
    let posterior = GaussianProcess::new(Rbf::new().ard() + Noise::new()).fit(&x, &y)?;
    let shares = posterior.importances_within(&[(-1.0, 1.0); 4])?;
    for (found, expected) in shares.iter().zip([3.0, 4.0, 4.0, 0.0]) {
        assert!((found - expected / 7.0).abs() < 0.05, "{shares:?}");
    }
    let raised = GaussianProcess::new(Rbf::new().ard() + Noise::new()).fit(&x, &(y + 1e7))?;
    assert_all_close(
        &raised.importances_within(&[(-1.0, 1.0); 4])?,
        &shares,
        0.01,
    );
    assert_refused(posterior.importances_within(&[(0.0, 1.0)]), &["bounds"]);
    assert_refused(posterior.importances(&scatter(0, 0, 4)), &["x"]);
    Ok(())
}
