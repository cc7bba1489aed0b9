//! A mean that has met the data: a known baseline, and functions with unknown coefficients.

use std::sync::Arc;

use ndarray::{Array2, ArrayView2, Axis, aview1, s};

use super::parametric::Tangent;
use super::part::{Affine, Curve, Part};
use super::{Mean, MeanFunction};
use crate::data::points::{Block, Points};
use crate::error::{Error, Result, check_values};
use crate::kernel::Outputs;
use crate::numeric::{linalg, simd, slices};

/// A column this near to a combination of earlier ones, relative to its size, adds nothing to them.
const DEPENDENT: f64 = 1e-7;

const NOT_FINITE: &str = "make the mean function finite at every point";

/// m(x) = baseline(x) + h(x)·β, with β unknown.
///
/// The baseline holds the ordinary least-squares fit, so that solvers see small residuals and β is
/// only a correction. Affine functions h are orthonormal on the training points.
#[derive(Debug, Clone, Default)]
pub(crate) struct Trend {
    /// The baseline is the sum of these: none, one, or one for each output.
    baseline: Vec<Part>,
    /// The functions h.
    basis: Vec<Part>,
    /// The prior variance of each coefficient, or none if the prior is flat.
    pub(crate) prior_variances: Option<Vec<f64>>,
    /// Whether the baseline is the estimate already, so that β is only its error, with mean zero.
    pub(crate) is_centred: bool,
}

impl Trend {
    /// The mean of `y`, with each of several `outputs` on its own.
    pub(crate) fn new(
        mean: &Mean,
        x: &Points,
        y: &[f64],
        outputs: Option<Outputs>,
    ) -> Result<Self> {
        let mut trend = Self::default();
        match (mean, outputs) {
            (Mean::Function(function), _) => {
                let curve = Curve::new(function.clone(), x, outputs.map(|outputs| outputs.column));
                trend.baseline.push(Part::Curve(curve));
            }
            (_, None) => trend.add_affine(mean, x, y, None)?,
            (_, Some(outputs)) => {
                for (output, only) in masks(Some(outputs)).into_iter().enumerate() {
                    let rows = outputs.rows_of(output, x);
                    trend.add_affine(mean, &x.select(&rows), &slices::select(y, &rows), only)?;
                }
            }
        }
        Ok(trend)
    }

    fn add_affine(
        &mut self,
        mean: &Mean,
        x: &Points,
        y: &[f64],
        only: Option<(usize, f64)>,
    ) -> Result<()> {
        let mut baseline = Affine::level(simd::mean(y));
        let mut basis = vec![Affine::level(1.0)];
        let mut functions = None;
        match mean {
            _ if y.is_empty() => return Ok(()),
            Mean::Zero | Mean::Function(_) | Mean::Parametric(_) => return Ok(()),
            Mean::Average => basis.clear(),
            Mean::Constant => {}
            Mean::Linear | Mean::LinearOn(_) => {
                basis.extend(baseline.add_slopes(x, y, &mean.sloping(x.columns())?)?);
            }
            Mean::Basis(given) if given.is_empty() => {}
            Mean::Basis(given) => {
                let values = Vec::from_iter(given.iter().flat_map(|h| h.values(x.all())));
                for column in values.chunks(x.rows()) {
                    check_values("mean", column, f64::is_finite, NOT_FINITE)?;
                }
                let columns = Points::from_columns(values, given.len());
                basis.extend(baseline.add_slopes(&columns, y, &mean.sloping(0)?)?);
                let curve = |h: &MeanFunction| Curve::new(h.clone(), x, only.map(|only| only.0));
                functions = Some(given.iter().map(curve).collect::<Arc<[_]>>());
            }
        }
        let masked = |part: Affine| {
            Part::Affine(Affine {
                only,
                functions: functions.clone(),
                ..part
            })
        };
        self.baseline.push(masked(baseline));
        self.basis.extend(basis.into_iter().map(masked));
        Ok(())
    }

    /// The same with a normal prior of this `variance` on each coefficient.
    pub(crate) fn with_prior(self, variance: f64) -> Self {
        Self {
            prior_variances: Some(vec![variance; self.unknowns()]),
            ..self
        }
    }

    /// A user's function, made linear in the errors of its parameters: h is its `tangents`.
    pub(crate) fn linearised(&self, tangents: &[Tangent]) -> Self {
        let [Part::Curve(curve)] = &self.baseline[..] else {
            return self.clone();
        };
        let part = |tangent: &Tangent| {
            let mut curve = curve.clone();
            curve.function = tangent.function.clone();
            Part::Curve(curve)
        };
        Self {
            baseline: self.baseline.clone(),
            basis: tangents.iter().map(part).collect(),
            prior_variances: Some(tangents.iter().map(|tangent| tangent.variance).collect()),
            is_centred: true,
        }
    }

    /// Gains a coefficient whose function h is zero. It stands for an error of the readings, and not of the mean.
    pub(crate) fn add_idle_coefficient(&mut self) {
        self.basis.push(Part::Affine(Affine::level(0.0)));
        if let Some(variances) = &mut self.prior_variances {
            variances.push(1.0);
        }
    }

    /// The baseline alone, as a known mean.
    pub(crate) fn frozen(&self) -> Self {
        Self {
            baseline: self.baseline.clone(),
            ..Self::default()
        }
    }

    /// The whole mean with these coefficients, as a known one.
    pub(crate) fn given(&self, beta: &[f64]) -> Self {
        let mut known = self.frozen();
        let terms = self.basis.iter().zip(beta);
        (known.baseline).extend(terms.map(|(h, &beta)| h.clone().times(beta)));
        known
    }

    /// The number of unknown coefficients.
    pub(crate) fn unknowns(&self) -> usize {
        self.basis.len()
    }

    /// The known part of the mean at each point.
    pub(crate) fn baseline(&self, x: Block) -> Result<Vec<f64>> {
        let mut parts = self.baseline.iter().map(|part| part.at(x));
        let mut means = parts.next().unwrap_or_else(|| vec![0.0; x.rows()]);
        parts.for_each(|part| simd::add_scaled(&mut means, 1.0, &part));
        self.check(&means)?;
        Ok(means)
    }

    /// Its gradient, as points by coordinates.
    pub(crate) fn baseline_gradient(&self, x: Block) -> Result<Array2<f64>> {
        let zero = Array2::zeros((x.rows(), x.columns()));
        let gradient = (self.baseline.iter()).fold(zero, |sum, part| sum + part.gradient(x));
        self.check(&gradient.sum_axis(Axis(1)).to_vec())?;
        Ok(gradient)
    }

    /// [`Self::baseline`] at one `point`, without allocating.
    pub(crate) fn baseline_at(&self, point: &[f64]) -> f64 {
        self.baseline.iter().map(|part| part.at_point(point)).sum()
    }

    /// Adds its gradient there. The `point` is moved and put back.
    pub(crate) fn add_baseline_gradient(&self, point: &mut [f64], gradient: &mut [f64]) {
        for part in &self.baseline {
            part.add_gradient(point, gradient);
        }
    }

    /// Each function h at one `point`.
    pub(crate) fn basis_at(&self, point: &[f64]) -> impl Iterator<Item = f64> {
        self.basis.iter().map(move |h| h.at_point(point))
    }

    /// Fails unless what a user's function gave for each point is finite.
    fn check(&self, results: &[f64]) -> Result<()> {
        match self.baseline.first() {
            Some(
                Part::Curve(_)
                | Part::Affine(Affine {
                    functions: Some(_), ..
                }),
            ) => check_values("mean", results, f64::is_finite, NOT_FINITE),
            _ => Ok(()),
        }
    }

    /// The columns h(x), then `last`.
    pub(crate) fn basis_beside(&self, x: Block, last: &[f64]) -> Array2<f64> {
        self.basis_beside_all(x, aview1(last).insert_axis(Axis(1)))
    }

    /// The columns h(x), then one of zeros.
    pub(crate) fn basis_beside_zeros(&self, x: Block) -> Array2<f64> {
        self.basis_beside(x, &vec![0.0; x.rows()])
    }

    /// The columns h(x), then any number of `last` columns.
    pub(crate) fn basis_beside_all(&self, x: Block, last: ArrayView2<f64>) -> Array2<f64> {
        let mut columns = linalg::matrix(x.rows(), self.unknowns() + last.ncols());
        for (mut column, h) in columns.columns_mut().into_iter().zip(&self.basis) {
            column.assign(&aview1(&h.at(x)));
        }
        columns.slice_mut(s![.., self.unknowns()..]).assign(&last);
        columns
    }

    /// The gradient of each function h.
    pub(crate) fn basis_gradients(&self, x: Block) -> impl Iterator<Item = Array2<f64>> {
        self.basis.iter().map(move |h| h.gradient(x))
    }

    /// The gradient of Σ wₖ·hₖ, with the weights of each point in a row.
    pub(crate) fn basis_gradient(&self, x: Block, weights: ArrayView2<f64>) -> Array2<f64> {
        let mut gradient = Array2::zeros((x.rows(), x.columns()));
        for (h, weights) in self.basis.iter().zip(weights.columns()) {
            gradient += &(h.gradient(x) * weights.insert_axis(Axis(1)));
        }
        gradient
    }

    /// The rows of observed `gradients`, a column of `x` at a time: those of h, and what the
    /// baseline leaves.
    pub(crate) fn gradient_rows(&self, x: Block, gradients: &Array2<f64>) -> Result<Array2<f64>> {
        let unexplained = gradients - self.baseline_gradient(x)?;
        let each = self.basis_gradients(x);
        let mut rows = Array2::zeros((gradients.len(), self.unknowns() + 1));
        for (mut column, gradient) in rows
            .columns_mut()
            .into_iter()
            .zip(each.chain([unexplained]))
        {
            (column.iter_mut().zip(gradient.t())).for_each(|(out, slope)| *out = *slope);
        }
        Ok(rows)
    }

    /// The whole mean with these coefficients as an intercept and slopes, if it has that form.
    pub(crate) fn coefficients(&self, beta: &[f64]) -> Option<(f64, Vec<f64>)> {
        let mut whole = match self.baseline.first() {
            Some(part) => part.as_affine()?.clone(),
            None => Affine::default(),
        };
        for (h, &beta) in self.basis.iter().zip(beta) {
            let h = h.as_affine()?;
            whole.level += beta * h.level;
            simd::add_scaled(&mut whole.slopes, beta, &h.slopes);
        }
        (whole.only.is_none()).then(|| (whole.intercept(), whole.slopes))
    }

    /// The intercept and then the slopes along `columns` of each affine function h, as a column for each.
    pub(crate) fn basis_coefficients(&self, columns: &[usize]) -> Array2<f64> {
        let basis = Vec::from_iter(self.basis.iter().filter_map(Part::as_affine));
        Array2::from_shape_fn((1 + columns.len(), basis.len()), |(i, k)| match i {
            0 => basis[k].intercept(),
            _ => basis[k].slopes.get(columns[i - 1]).copied().unwrap_or(0.0),
        })
    }
}

#[cfg(feature = "serde")]
impl Trend {
    /// The level of each output, or of the only one, if it has any.
    pub(crate) fn levels(&self, outputs: Option<Outputs>) -> Vec<Option<f64>> {
        let parts = || self.baseline.iter().filter_map(Part::as_affine);
        let level = |only| Some(parts().find(|part| part.only == only)?.level);
        masks(outputs).into_iter().map(level).collect()
    }

    /// The known mean that has these [`Self::levels`].
    pub(crate) fn from_levels(levels: &[Option<f64>], outputs: Option<Outputs>) -> Self {
        let part = |(level, only): (&Option<f64>, _)| {
            let level = Affine::level((*level)?);
            Some(Part::Affine(Affine { only, ..level }))
        };
        Self {
            baseline: levels.iter().zip(masks(outputs)).filter_map(part).collect(),
            ..Self::default()
        }
    }
}

/// The `only` of each output's part.
fn masks(outputs: Option<Outputs>) -> Vec<Option<(usize, f64)>> {
    outputs.map_or(vec![None], |Outputs { column, count }| {
        (0..count).map(|i| Some((column, i as f64))).collect()
    })
}

impl Affine {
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
