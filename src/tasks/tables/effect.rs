//! What one column does.

use ndarray::{Array1, Array2, ArrayView1, s};

use super::encoding::{Code, Encoding};
use super::ranking::some_rows;
use crate::Posterior;
use crate::error::{Error, Result};
use crate::numeric::slices;
use crate::numeric::special::normal_quantile;

/// The rows that an effect is averaged over, and the most values that it is given at.
const AVERAGED: usize = 48;
const MOST_VALUES: usize = 25;

/// What one column does to the predictions. That column is set to one value in a sample of the training rows, and their
/// predictions are averaged, for each of some values in turn (the partial dependence of Friedman, 2001). It describes
/// the model, and need not be a cause.
#[doc(alias = "partial dependence")]
#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Effect {
    /// The values of the column. There are none if it is constant, an id or a copy.
    pub values: Values,
    /// The average prediction at each value.
    #[cfg_attr(feature = "serde", serde(with = "crate::numeric::plain::list"))]
    pub mean: Array1<f64>,
    /// The lower end of a 95 % band around `mean`. The band shows the uncertainty of the difference from the average
    /// over all the values, not that of the overall level.
    #[cfg_attr(feature = "serde", serde(with = "crate::numeric::plain::list"))]
    pub lower: Array1<f64>,
    /// Its upper end.
    #[cfg_attr(feature = "serde", serde(with = "crate::numeric::plain::list"))]
    pub upper: Array1<f64>,
}

/// Up to 25 values of one column.
#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Values {
    /// Quantiles of its distinct numbers, in order.
    Numbers(Vec<f64>),
    /// Its commonest labels, in order of their text. An empty one stands for the gaps.
    Labels(Vec<String>),
}

impl Effect {
    /// That of a column which is not used.
    pub(super) fn none() -> Self {
        Self {
            values: Values::Labels(Vec::new()),
            mean: Array1::zeros(0),
            lower: Array1::zeros(0),
            upper: Array1::zeros(0),
        }
    }
}

/// Some training rows, with one column set to each of its values in turn.
pub(super) struct Settings {
    values: Values,
    /// All the rows at the first value, then all at the second, and so on.
    pub(super) x: Array2<f64>,
    /// At each value, the deviation of how the average of f differs from that over all values.
    deviations: Vec<f64>,
}

impl Settings {
    /// Those of the column of this `name`, unless it is not used.
    pub(super) fn new(
        encoding: &Encoding,
        posterior: &Posterior,
        name: &str,
    ) -> Result<Option<Self>> {
        if encoding.columns.iter().all(|(own, _)| own != name) {
            let remedy = "give one of the names that `importances` lists";
            return Err(Error::argument(
                name,
                "is not a column of this model",
                remedy,
            ));
        }
        let Some((column, (_, code))) = encoding.used().enumerate().find(|(_, own)| own.0 == name)
        else {
            return Ok(None);
        };
        let (values, codes) = values(code, posterior.inputs().column(column));
        let rows = some_rows(posterior, AVERAGED);
        let count = rows.nrows();
        let cell = |(i, c): (usize, usize)| match c == column {
            true => codes[i / count],
            false => rows[(i % count, c)],
        };
        let x = Array2::from_shape_fn((codes.len() * count, rows.ncols()), cell);
        let joint = posterior.predict_joint(&x)?;
        let deviation = |k: usize| {
            let weight =
                |i: usize| f64::from(i / count == k) / count as f64 - 1.0 / x.nrows() as f64;
            let contrast = Array1::from_shape_fn(x.nrows(), weight);
            contrast
                .dot(&joint.covariance().dot(&contrast))
                .max(0.0)
                .sqrt()
        };
        let deviations = (0..codes.len()).map(deviation).collect();
        Ok(Some(Self {
            values,
            x,
            deviations,
        }))
    }

    /// The effect on some `answers`, one for each row of `x`, which take a shift of f in each.
    pub(super) fn effect(
        &self,
        answers: impl Fn(&Array1<f64>) -> Result<Array1<f64>>,
    ) -> Result<Effect> {
        let count = self.x.nrows() / self.deviations.len().max(1);
        let averages = |level: f64| -> Result<Array1<f64>> {
            let shift = |i: usize| normal_quantile(level) * self.deviations[i / count];
            let all = answers(&Array1::from_shape_fn(self.x.nrows(), shift))?;
            let average = |k: usize| all.slice(s![k * count..(k + 1) * count]).sum() / count as f64;
            Ok(Array1::from_shape_fn(self.deviations.len(), average))
        };
        let mut lower = averages(0.025)?;
        let mut upper = averages(0.975)?;
        // The chance of the first of two classes falls as f rises.
        if lower.sum() > upper.sum() {
            std::mem::swap(&mut lower, &mut upper);
        }
        Ok(Effect {
            values: self.values.clone(),
            mean: averages(0.5)?,
            lower,
            upper,
        })
    }
}

/// The values that stand for some `cells` with this `code`, and their codes.
fn values(code: &Code, cells: ArrayView1<f64>) -> (Values, Vec<f64>) {
    let mut sorted = slices::sorted(&cells.to_vec());
    match code {
        Code::Numbers(scale) | Code::Remainder(_, scale) => {
            sorted.retain(|&cell| cell != code.missing());
            sorted.dedup();
            let quantile = |k: usize| {
                sorted
                    .get((2 * k + 1) * sorted.len() / (2 * MOST_VALUES))
                    .copied()
            };
            let mut codes = Vec::from_iter((0..MOST_VALUES).filter_map(quantile));
            codes.dedup();
            (
                Values::Numbers(codes.iter().map(|&u| scale.decode(u)).collect()),
                codes,
            )
        }
        Code::Labels(codes) => {
            let mut runs = Vec::from_iter(sorted.chunk_by(|a, b| a == b));
            runs.sort_by_key(|run| std::cmp::Reverse(run.len()));
            runs.truncate(MOST_VALUES);
            let common = codes
                .iter()
                .filter(|&(_, &code)| runs.iter().any(|run| run[0] == code));
            let (labels, codes) = common.map(|(label, &code)| (label.clone(), code)).unzip();
            (Values::Labels(labels), codes)
        }
        Code::Unused => (Values::Labels(Vec::new()), Vec::new()),
    }
}
