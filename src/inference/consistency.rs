//! Rows that a model without noise cannot explain.

use crate::error::{Error, Result};
use crate::kernel::Covariance;
use crate::model::LatentTargets;
use crate::numeric::slices;

/// Fails if two rows without noise have equal inputs and different targets. Jitter would turn them
/// into their average and claim certainty. It also fails if the only point has no variance.
pub(crate) fn check_consistent(targets: &LatentTargets, covariance: &Covariance) -> Result<()> {
    let x = &targets.data.x;
    let noise = targets.design().row_noise(covariance, 0..x.rows());
    let mut exact: Vec<usize> = (0..x.rows()).filter(|&row| noise[row] == 0.0).collect();
    if exact.is_empty() || !targets.family.is_normal() {
        return Ok(());
    }
    let seen = covariance.expression.signal.columns();
    let columns: Vec<&[f64]> = seen.iter().map(|&c| x.column(c)).collect();
    let point = |row: usize| columns.iter().map(move |column| column[row]);
    exact.sort_by(|&a, &b| point(a).partial_cmp(point(b)).expect("points are finite"));

    let is_one_point = point(exact[0]).eq(point(exact[exact.len() - 1]));
    if is_one_point && slices::largest(&targets.design().variances(covariance)) == 0.0 {
        return Err(Error::unsupported(
            "the kernel gives no row any variance, as a walk does at its origin",
            "add `Noise::new()` to the kernel, or give it rows at other points",
        ));
    }
    let residuals = targets.residuals()?;
    let tolerance = slices::rounding(&targets.data.y.values);
    for pair in exact.windows(2) {
        let first = pair[0];
        let second = pair[1];
        let differ = (residuals[first] - residuals[second]).abs() > tolerance;
        if differ && point(first).eq(point(second)) {
            return Err(Error::ConflictingTargets { first, second });
        }
    }
    Ok(())
}
