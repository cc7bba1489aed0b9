//! How much one more reading would lessen the variance of a posterior over some points (Cohn, 1996).

use ndarray::{Array1, Array2, ArrayView2, Axis, concatenate, s};

use crate::error::Result;
use crate::{Likelihood, Posterior, Warp};

/// The candidates that share one joint distribution with the points, whose cost is the square of them all.
const BATCH: usize = 256;

/// The step of a difference quotient, as a share of a column's deviation.
const STEP: f64 = 1e-3;

/// The mean over some `points` p of cov(f(p), f(x))²/var(y(x)), for each row of `x`.
pub(super) fn values(
    posterior: &Posterior,
    points: ArrayView2<f64>,
    x: ArrayView2<f64>,
) -> Result<Array1<f64>> {
    let has_noise = posterior.likelihood() == Likelihood::Gaussian
        && posterior.fitted_transform() == Warp::IDENTITY;
    let count = points.nrows();
    let mut all = Vec::new();
    for x in x.axis_chunks_iter(Axis(0), BATCH) {
        let both = concatenate![Axis(0), points, x];
        let joint = match has_noise {
            true => posterior.predict_joint_observed(&both)?,
            false => posterior.predict_joint(&both)?,
        };
        for (i, row) in joint.covariance().outer_iter().enumerate().skip(count) {
            let with_points = row.slice(s![..count]);
            all.push(
                with_points.dot(&with_points) / (count as f64 * row[i].max(f64::MIN_POSITIVE)),
            );
        }
    }
    Ok(all.into())
}

/// The same with their gradients as rows by columns, by central differences along these `columns`.
pub(super) fn values_and_gradient(
    posterior: &Posterior,
    points: ArrayView2<f64>,
    x: ArrayView2<f64>,
    columns: &[usize],
) -> Result<(Array1<f64>, Array2<f64>)> {
    let steps = STEP * points.std_axis(Axis(0), 0.0);
    let mut all = x.to_owned();
    for &c in columns {
        for side in [1.0, -1.0] {
            let mut moved = x.to_owned();
            moved.column_mut(c).mapv_inplace(|x| x + side * steps[c]);
            all.append(Axis(0), moved.view())
                .expect("the columns agree");
        }
    }
    let all = values(posterior, points, all.view())?;
    let part = |k: usize| all.slice(s![k * x.nrows()..(k + 1) * x.nrows()]);
    let mut gradient = Array2::zeros(x.dim());
    for (k, &c) in columns.iter().enumerate() {
        gradient
            .column_mut(c)
            .assign(&((&part(2 * k + 1) - &part(2 * k + 2)) / (2.0 * steps[c])));
    }
    Ok((part(0).to_owned(), gradient))
}
