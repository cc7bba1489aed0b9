//! The table without its units, and its principal components.

use ndarray::{Array1, Array2, ArrayView2, Axis};

use crate::data::observations::Observations;
use crate::data::points::{Points, Spread};
use crate::error::{Error, Result};
use crate::numeric::linalg::{self, Lower};
use crate::numeric::simd;

/// A component with less than this share of the first one's variance is rounding.
const ROUNDING: f64 = 1e-12;

/// Each column that varies is modelled as (y − centre)/scale. The others only have a centre.
#[derive(Debug, Clone)]
pub(super) struct Units {
    pub(super) centres: Array1<f64>,
    pub(super) varying: Vec<usize>,
    /// One for each column that varies.
    pub(super) scales: Vec<f64>,
}

impl Units {
    pub(super) fn new(y: ArrayView2<f64>, are_shared: bool) -> Result<Self> {
        for column in y.columns() {
            Observations::new(column).check(y.nrows())?;
        }
        let points = Points::from_view(y);
        let deviations = Spread::new(&points).deviations();
        let (varying, mut scales): (Vec<_>, Vec<_>) = deviations.into_iter().unzip();
        if varying.is_empty() {
            let remedy = "pass at least two different rows";
            return Err(Error::argument("y", "does not vary", remedy));
        }
        if are_shared {
            scales.fill(1.0);
        }
        Ok(Self {
            centres: (0..y.ncols())
                .map(|c| simd::mean(points.column(c)))
                .collect(),
            varying,
            scales,
        })
    }

    /// The columns that are modelled, column-major.
    pub(super) fn remove(&self, y: ArrayView2<f64>) -> Array2<f64> {
        let mut targets = linalg::matrix(y.nrows(), self.varying.len());
        let columns = self.varying.iter().zip(&self.scales);
        for (mut target, (&c, scale)) in targets.axis_iter_mut(Axis(1)).zip(columns) {
            target.assign(&((&y.column(c) - self.centres[c]) / *scale));
        }
        targets
    }

    /// What each row's log density loses when the units return.
    pub(super) fn log_volume(&self) -> f64 {
        self.scales.iter().map(|scale| scale.ln()).sum()
    }
}

/// The scores of centred `targets` on their first `count` principal components, each with variance
/// 1, or all zero past the rank.
pub(super) fn principal_scores(targets: &Array2<f64>, count: usize) -> Result<Points> {
    let (n, columns) = targets.dim();
    // YᵀY and YYᵀ share their eigenvalues, so the smaller one serves.
    let is_tall = columns <= n;
    let mut gram = Lower::zeros(columns.min(n));
    gram.add_outer(1.0, if is_tall { targets.t() } else { targets.view() });
    let (values, vectors) = linalg::symmetric_eigen(&gram)?;

    let mut scores = Vec::with_capacity(n * count);
    let is_real = |&k: &usize| values[k] > ROUNDING * values[values.len() - 1];
    let real = (0..values.len()).rev().filter(is_real);
    for vector in real.take(count).map(|k| vectors.column(k)) {
        let score = if is_tall {
            targets.dot(&vector)
        } else {
            vector.to_owned()
        };
        // An eigenvector's sign is arbitrary, so the first row that is clearly off centre fixes it.
        let size = (score.dot(&score) / n as f64).sqrt();
        let off_centre = score.iter().find(|s| s.abs() > size / 2.0);
        let sign = off_centre.map_or(1.0, |s| s.signum());
        scores.extend(score * (sign / size));
    }
    scores.resize(n * count, 0.0);
    Ok(Points::from_columns(scores, count))
}
