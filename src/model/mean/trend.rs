//! A mean that has met the data: a known baseline, and functions with unknown coefficients.

use ndarray::Array2;

use super::{Mean, MeanFunction};
use crate::data::points::{Block, Points};
use crate::error::{Error, Result, check_values};
use crate::kernel::Outputs;
use crate::numeric::{linalg, simd, slices};

/// A column this near to a combination of earlier ones, relative to its size, adds nothing to them.
const DEPENDENT: f64 = 1e-7;

/// m(x) = baseline(x) + h(x)·β, with β unknown.
///
/// The baseline holds the ordinary least-squares fit, so that solvers see small residuals and β is
/// only a correction.
#[derive(Debug, Clone, Default)]
pub(crate) struct Trend {
    pub(super) function: Option<MeanFunction>,
    /// The baseline is the sum of these: none, one, or one for each output.
    pub(super) baseline: Vec<Affine>,
    /// The functions h, orthonormal on the training points.
    pub(super) basis: Vec<Affine>,
}

/// level + Σ slope·(x − centre), with an entry for each column or none.
#[derive(Debug, Clone, Default)]
pub(super) struct Affine {
    pub(super) level: f64,
    pub(super) slopes: Vec<f64>,
    pub(super) centre: Vec<f64>,
    /// A column and a value. Where the column has another, the function is zero.
    pub(super) only: Option<(usize, f64)>,
}

impl Affine {
    pub(super) fn level(level: f64) -> Self {
        Self {
            level,
            ..Self::default()
        }
    }

    pub(super) fn at(&self, x: Block) -> Vec<f64> {
        if self.slopes.is_empty() && self.only.is_none() {
            return vec![self.level; x.rows()];
        }
        let mut out = vec![0.0; x.rows()];
        for (c, (slope, centre)) in self.slopes.iter().zip(&self.centre).enumerate() {
            for (out, x) in out.iter_mut().zip(x.column(c)) {
                *out += slope * (x - centre);
            }
        }
        out.iter_mut().for_each(|out| *out += self.level);

        if let Some((column, value)) = self.only {
            for (out, &x) in out.iter_mut().zip(x.column(column)) {
                if x != value {
                    *out = 0.0;
                }
            }
        }
        out
    }

    /// Orthonormalises the centred `columns` by Gram–Schmidt, fits y to them, and returns them.
    fn add_slopes(&mut self, x: &Points, y: &[f64], columns: &[usize]) -> Result<Vec<Self>> {
        let n = x.rows() as f64;
        let d = x.columns();
        let centre: Vec<f64> = (0..d).map(|c| simd::mean(x.column(c))).collect();
        let mut residuals: Vec<f64> = y.iter().map(|y| y - self.level).collect();
        self.slopes = vec![0.0; d];
        self.centre = centre.clone();
        let mut done: Vec<(Vec<f64>, Vec<f64>)> = Vec::new();
        for &c in columns {
            let middle = centre[c];
            let reach = (x.column(c).iter()).fold(0.0, |far, x| (x - middle).abs().max(far));
            if reach <= f64::EPSILON * middle.abs() {
                continue;
            }
            if done.len() + 1 == x.rows() {
                let problem = format!("has {} rows, too few for a slope in each column", x.rows());
                let remedy = "use `Mean::Constant`, with a `Linear` term in the kernel";
                return Err(Error::argument("x", problem, remedy));
            }
            let mut values: Vec<f64> = x.column(c).iter().map(|x| (x - middle) / reach).collect();
            let mut slopes = vec![0.0; d];
            slopes[c] = reach.recip();
            let before = simd::dot(&values, &values);
            for (earlier_values, earlier_slopes) in &done {
                let overlap = simd::dot(&values, earlier_values) / n;
                simd::add_scaled(&mut values, -overlap, earlier_values);
                simd::add_scaled(&mut slopes, -overlap, earlier_slopes);
            }
            let after = simd::dot(&values, &values);
            if after > DEPENDENT.powi(2) * before {
                simd::scale(&mut values, (n / after).sqrt());
                simd::scale(&mut slopes, (n / after).sqrt());
                let coefficient = simd::dot(&residuals, &values) / n;
                simd::add_scaled(&mut residuals, -coefficient, &values);
                simd::add_scaled(&mut self.slopes, coefficient, &slopes);
                done.push((values, slopes));
            }
        }
        let function = |(_, slopes)| Self {
            slopes,
            centre: centre.clone(),
            ..Self::default()
        };
        Ok(done.into_iter().map(function).collect())
    }
}

/// The `only` of each output's part.
fn masks(outputs: Option<Outputs>) -> Vec<Option<(usize, f64)>> {
    outputs.map_or(vec![None], |Outputs { column, count }| {
        (0..count).map(|i| Some((column, i as f64))).collect()
    })
}

impl Trend {
    /// The mean where there are no data.
    pub(crate) fn prior(mean: &Mean) -> Self {
        let function = match mean {
            Mean::Function(function) => Some(function.clone()),
            _ => None,
        };
        Self {
            function,
            ..Self::default()
        }
    }

    /// The mean of `y`, with each of several `outputs` on its own.
    pub(crate) fn new(
        mean: &Mean,
        x: &Points,
        y: &[f64],
        outputs: Option<Outputs>,
    ) -> Result<Self> {
        let mut trend = Self::prior(mean);
        let Some(outputs) = outputs else {
            return trend.add_part(mean, x, y, None).map(|()| trend);
        };
        for output in 0..outputs.count {
            let rows = outputs.rows_of(output, x);
            let y = slices::select(y, &rows);
            trend.add_part(
                mean,
                &x.select(&rows),
                &y,
                Some((outputs.column, output as f64)),
            )?;
        }
        Ok(trend)
    }

    fn add_part(
        &mut self,
        mean: &Mean,
        x: &Points,
        y: &[f64],
        only: Option<(usize, f64)>,
    ) -> Result<()> {
        let mut baseline = Affine::level(simd::mean(y));
        let basis = match mean {
            _ if y.is_empty() => return Ok(()),
            Mean::Zero | Mean::Function(_) | Mean::Parametric(_) => return Ok(()),
            Mean::Average => Vec::new(),
            Mean::Constant => vec![Affine::level(1.0)],
            Mean::Linear | Mean::LinearOn(_) => [
                vec![Affine::level(1.0)],
                baseline.add_slopes(x, y, &mean.sloping(x.columns())?)?,
            ]
            .concat(),
        };
        self.baseline.push(Affine { only, ..baseline });
        let masked = basis.into_iter().map(|h| Affine { only, ..h });
        self.basis.extend(masked);
        Ok(())
    }

    /// The level of each output, or of the only one, if it has any.
    pub(crate) fn levels(&self, outputs: Option<Outputs>) -> Vec<Option<f64>> {
        let level = |only| Some(self.baseline.iter().find(|part| part.only == only)?.level);
        masks(outputs).into_iter().map(level).collect()
    }

    /// The known mean that has these [`Self::levels`].
    pub(crate) fn from_levels(levels: &[Option<f64>], outputs: Option<Outputs>) -> Self {
        let part = |(level, only): (&Option<f64>, _)| {
            Some(Affine {
                only,
                ..Affine::level((*level)?)
            })
        };
        Self {
            baseline: levels.iter().zip(masks(outputs)).filter_map(part).collect(),
            ..Self::default()
        }
    }

    /// The baseline alone, as a known mean.
    pub(crate) fn frozen(&self) -> Self {
        Self {
            basis: Vec::new(),
            ..self.clone()
        }
    }

    /// The whole mean with these coefficients, as a known one.
    pub(crate) fn given(&self, beta: &[f64]) -> Self {
        let mut known = self.frozen();
        for (mut h, &beta) in self.basis.iter().cloned().zip(beta) {
            h.level *= beta;
            simd::scale(&mut h.slopes, beta);
            known.baseline.push(h);
        }
        known
    }

    /// The known part of the mean at each point.
    pub(crate) fn baseline(&self, x: Block) -> Result<Vec<f64>> {
        let Some(MeanFunction(function)) = &self.function else {
            let mut parts = self.baseline.iter().map(|part| part.at(x));
            let mut means = parts.next().unwrap_or_else(|| vec![0.0; x.rows()]);
            parts.for_each(|part| simd::add_scaled(&mut means, 1.0, &part));
            return Ok(means);
        };
        let means: Vec<f64> = x.to_rows().chunks(x.columns()).map(&**function).collect();
        let remedy = "make the mean function finite at every point";
        check_values("mean", &means, f64::is_finite, remedy)?;
        Ok(means)
    }

    /// The number of unknown coefficients.
    pub(crate) fn unknowns(&self) -> usize {
        self.basis.len()
    }

    /// The columns h(x), then `last`.
    pub(crate) fn basis_beside(&self, x: Block, last: &[f64]) -> Array2<f64> {
        let mut columns = linalg::matrix(x.rows(), self.unknowns() + 1);
        for (mut column, h) in columns.columns_mut().into_iter().zip(&self.basis) {
            column.assign(&ndarray::aview1(&h.at(x)));
        }
        (columns.column_mut(self.unknowns())).assign(&ndarray::aview1(last));
        columns
    }

    /// The whole mean as an intercept and slopes, if it has that form.
    pub(crate) fn coefficients(&self, correction: &[f64]) -> Option<(f64, Vec<f64>)> {
        let mut whole = self.baseline.first().cloned().unwrap_or_default();
        for (h, &beta) in self.basis.iter().zip(correction) {
            whole.level += beta * h.level;
            simd::add_scaled(&mut whole.slopes, beta, &h.slopes);
        }
        let intercept = whole.level - simd::dot(&whole.slopes, &whole.centre);
        (self.function.is_none() && whole.only.is_none()).then_some((intercept, whole.slopes))
    }

    /// The intercept and then the slopes along `columns` of each function h, as a column for each.
    pub(crate) fn basis_coefficients(&self, columns: &[usize]) -> Array2<f64> {
        Array2::from_shape_fn((1 + columns.len(), self.unknowns()), |(i, k)| {
            let h = &self.basis[k];
            match i.checked_sub(1) {
                None => h.level - simd::dot(&h.slopes, &h.centre),
                Some(i) => h.slopes.get(columns[i]).copied().unwrap_or(0.0),
            }
        })
    }
}
