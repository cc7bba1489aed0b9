//! Several outputs at the same points, each with a mean and a scale of its own.

use ndarray::{Array2, ArrayView2, aview1};

use super::Model;
use super::likelihood::Likelihood;
use super::mean::{Mean, Trend};
use super::settings::Settings;
use super::transform::{Transform, Warp};
use crate::data::observations::Observations;
use crate::data::points::Points;
use crate::error::{Error, Result, check_count};
use crate::numeric::{linalg, simd, slices};

/// The most outputs that the shared values are learnt on. More would add time, and tell little else.
const MOST_LEARNT: usize = 32;

/// Outputs less the baselines of their means.
pub(crate) struct Detrended {
    pub(crate) trends: Vec<Trend>,
    /// Rows by outputs, on the scale of any transform. Those of an output that its mean explains are zero.
    pub(crate) residuals: Array2<f64>,
}

impl Settings {
    /// Those of what several outputs share, and the warp that takes each to that scale.
    pub(crate) fn for_outputs(&self) -> Result<(Self, Warp)> {
        let refusal = if self.likelihood != Likelihood::Gaussian {
            Some((
                "`Likelihood::Gaussian`",
                "give each output as a set to `fit_sets`",
            ))
        } else if self.transform == Transform::BoxCox {
            Some((
                "a transform with nothing to learn",
                "use `Transform::Log` or `Fixed`",
            ))
        } else if matches!(self.mean, Mean::Function(_) | Mean::Parametric(_)) {
            Some((
                "a mean with coefficients for each",
                "use `Mean::basis`, or take the function from `y`",
            ))
        } else {
            None
        };
        if let Some((need, remedy)) = refusal {
            return Err(Error::unsupported(
                format!("outputs that share a factorisation need {need}"),
                remedy,
            ));
        }
        let shared = Self {
            transform: Transform::Identity,
            ..self.clone()
        };
        Ok((
            shared,
            self.transform.with_values(&[]).unwrap_or(Warp::IDENTITY),
        ))
    }
}

impl Detrended {
    /// The outputs `y` at the points `x`, under a `model` and a `warp` from [`Settings::for_outputs`].
    pub(crate) fn new(model: &Model, warp: Warp, x: &Points, y: ArrayView2<f64>) -> Result<Self> {
        check_count(
            "y",
            "rows",
            y.nrows(),
            x.rows(),
            "give a row of outputs for each row of `x`",
        )?;
        if y.ncols() == 0 {
            return Err(Error::argument(
                "y",
                "has no columns",
                "give one for each output",
            ));
        }
        if model.expression.outputs.is_some() {
            let remedy = "leave it out, or stack the outputs and use `fit`";
            return Err(Error::unsupported(
                "`Coregional` has outputs of its own",
                remedy,
            ));
        }
        let mean = model.mean(&vec![0.0; model.parameters.len()]);
        let mut all = Self {
            trends: Vec::new(),
            residuals: linalg::matrix(y.nrows(), y.ncols()),
        };
        for (j, y) in y.columns().into_iter().enumerate() {
            let z = transformed(warp, Observations::new(y), x).map_err(|error| {
                let problem = format!("has a fault in column {j}, where {error}");
                Error::argument("y", problem, "mend or drop that output")
            })?;
            let is_constant = slices::are_equal(&z, slices::rounding(&z));
            let trend = Trend::new(
                if is_constant { &Mean::Average } else { &mean },
                x,
                &z,
                None,
            )?;
            let mut residuals = z.clone();
            simd::add_scaled(&mut residuals, -1.0, &trend.baseline(x.all())?);
            if !is_constant && slices::largest(&residuals) > slices::rounding(&z) {
                all.residuals.column_mut(j).assign(&aview1(&residuals));
            }
            all.trends.push(trend);
        }
        Ok(all)
    }

    /// What the shared values are learnt on: some of the outputs that vary, each with a mean square of 1. The one
    /// that varies most stands for them wherever a single target is needed.
    pub(crate) fn observations(&self) -> Observations {
        let sizes = Vec::from_iter(
            linalg::columns(&self.residuals).map(|r| (simd::dot(r, r) / r.len() as f64).sqrt()),
        );
        let varying = Vec::from_iter((0..sizes.len()).filter(|&j| sizes[j] > 0.0));
        let Some(&first) = varying
            .iter()
            .max_by(|&&a, &&b| sizes[a].total_cmp(&sizes[b]))
        else {
            return Observations::new(self.residuals.column(0));
        };
        let some = slices::evenly(&varying, MOST_LEARNT.min(varying.len()));
        let standard = |(i, k): (usize, usize)| self.residuals[(i, some[k])] / sizes[some[k]];
        Observations {
            outputs: Some(Array2::from_shape_fn(
                (self.residuals.nrows(), some.len()),
                standard,
            )),
            ..Observations::new(&(&self.residuals.column(first) / sizes[first]))
        }
    }
}

/// The values of one output `y` after a `warp`, if they are usable at the points `x`.
fn transformed(warp: Warp, y: Observations, x: &Points) -> Result<Vec<f64>> {
    y.check(x.rows())?;
    y.check_for_training(x.columns())?;
    Ok(warp.transform(&y.values)?.to_vec())
}
