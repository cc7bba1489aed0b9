//! The unknown coefficients of a mean (Rasmussen and Williams, section 2.7).
//!
//! The solver is given the columns [H, r]: the mean's basis, and y less its baseline. Then
//! A = HᵀK⁻¹H, and the generalised least-squares estimate is β = A⁻¹HᵀK⁻¹r.

use std::f64::consts::TAU;

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis, s};

use crate::data::points::Block;
use crate::error::{Result, check_finite};
use crate::model::mean::Trend;
use crate::numeric::linalg::{self, Lower};
use crate::solver::Evidence;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Score {
    pub(crate) log_likelihood: f64,
    /// The factor on K that would maximise the likelihood, or 1 where it has no closed form.
    pub(crate) best_scale: f64,
    /// The rows, less any coefficients that are integrated out.
    pub(crate) freedom: f64,
}

/// If rᵀK⁻¹r is this many times what β leaves of it, the subtraction has lost digits that matter.
const MOST_CANCELLED: f64 = 1e6;

/// β, and the factor of its precision A.
#[derive(Debug, Clone)]
pub(super) struct Estimate {
    pub(super) beta: Array1<f64>,
    pub(super) factor: Lower,
    /// The leading coefficients that the rows determine. Any other is that of [`Self::beside_error`].
    determined: usize,
    /// What the prior of β adds to −2·ln p(y), besides ln |A|.
    of_prior: f64,
    /// Whether the score is mostly rounding error, because the baseline is far from the estimate in
    /// rows that have hardly any variance.
    pub(super) has_cancelled: bool,
}

impl Estimate {
    /// For the coefficients of `trend`, whose prior adds its precision to A (2.41). The score is at β.
    pub(super) fn new(evidence: &Evidence, trend: &Trend, rows: usize) -> Result<(Self, Score)> {
        let gram = &evidence.gram;
        let p = trend.unknowns();
        let mut factor = Lower::from_fn(p, |i, j| match &trend.prior_variances {
            Some(variances) if i == j => gram[(i, i)] + variances[i].recip(),
            _ => gram[(i, j)],
        });
        factor.cholesky()?;
        let mut beta = Array1::zeros(p);
        if !trend.is_centred {
            beta.assign(&gram.slice(s![p, ..p]));
        }
        factor.solve(beta.view_mut().insert_axis(Axis(1)));
        let quadratic = gram[(p, p)] - beta.dot(&beta);
        factor.solve_transposed(beta.view_mut().insert_axis(Axis(1)));
        let score = Score {
            log_likelihood: evidence.log_likelihood(quadratic, rows),
            best_scale: quadratic / rows as f64,
            freedom: rows as f64,
        };
        check_finite("the log marginal likelihood", [&score.log_likelihood])?;
        let estimate = Self {
            beta,
            factor,
            determined: p,
            of_prior: match &trend.prior_variances {
                Some(variances) => variances.iter().map(|variance| variance.ln()).sum(),
                None => -(p as f64) * TAU.ln(),
            },
            has_cancelled: gram[(p, p)] > MOST_CANCELLED * quadratic.max(1.0),
        };
        Ok((estimate, score))
    }

    /// That of each output, from the `evidence` of [H, r₁, r₂, …], and what each β leaves of its rᵀK⁻¹r.
    pub(super) fn of_each(
        evidence: &Evidence,
        trend: &Trend,
        rows: usize,
    ) -> Result<(Vec<Self>, Vec<f64>)> {
        let p = trend.unknowns();
        let of_output = |last: usize| {
            let (estimate, score) = Self::new(&of_columns(evidence, p, last), trend, rows)?;
            Ok((estimate, score.best_scale * rows as f64))
        };
        (p..evidence.gram.ncols()).map(of_output).collect()
    }

    /// That from the `evidence` of [H, d, r], where all the readings share an error ε·d, and ε is standard normal
    /// whatever they say. It is one more coefficient, whose last pivot in the factor is 1.
    pub(super) fn beside_error(evidence: &Evidence, trend: &Trend, rows: usize) -> Result<Self> {
        let p = trend.unknowns();
        let (own, _) = Self::new(&of_columns(evidence, p, p + 1), trend, rows)?;
        let overlap = own.spread(evidence.gram.slice(s![p..=p, ..]));
        let entry = |i: usize, j: usize| match (i < p, j < p) {
            (true, _) => own.factor[(i, j)],
            (false, true) => overlap[(j, 0)],
            (false, false) => 1.0,
        };
        Ok(Self {
            factor: Lower::from_fn(p + 1, entry),
            beta: own.beta.iter().copied().chain([0.0]).collect(),
            ..own
        })
    }

    /// What integrating β out takes from the log likelihood. Under a flat prior it is ½·ln |A/2π|
    /// (Patterson and Thompson 1971; Rasmussen and Williams, 2.45).
    pub(super) fn penalty(&self) -> f64 {
        0.5 * (self.factor.log_determinant() + self.of_prior)
    }

    /// The `score` with β integrated out.
    pub(super) fn restricted(&self, score: Score) -> Score {
        let p = self.beta.len() as f64;
        let freedom = score.freedom - p;
        Score {
            log_likelihood: score.log_likelihood - self.penalty(),
            best_scale: if freedom > 0.0 {
                score.best_scale * score.freedom / freedom
            } else {
                1.0
            },
            freedom,
        }
    }

    /// [H, r] → the targets whose gradient is that of the likelihood. As β is at a maximum, that is
    /// the gradient with β held fixed. If it `is_restricted`, the columns H·A^−½ add that of −½·ln
    /// |A|.
    pub(super) fn gradient_targets(
        &self,
        columns: ArrayView2<f64>,
        is_restricted: bool,
    ) -> Array2<f64> {
        let p = if is_restricted { self.beta.len() } else { 0 };
        let mut targets = linalg::matrix(columns.nrows(), p + 1);
        if p > 0 {
            targets
                .slice_mut(s![.., ..p])
                .assign(&self.spread(columns).t());
        }
        targets.column_mut(p).assign(&self.residuals(columns));
        targets
    }

    /// With μ a solver's `means` at `x` and R = h − μ_H, the mean is baseline + μ_r + Rβ and the
    /// covariance gains R·A⁻¹·Rᵀ (2.42), of which this gives the [`Self::spread`].
    pub(super) fn add_trend(
        &self,
        trend: &Trend,
        x: Block,
        means: Array2<f64>,
    ) -> Result<(Array1<f64>, Array2<f64>)> {
        let unexplained = means - trend.basis_beside_zeros(x);
        let mean = self.residuals(unexplained.view()) + Array1::from(trend.baseline(x)?);
        Ok((mean, self.spread(unexplained.view())))
    }

    /// The same for marginal `variances`.
    pub(super) fn predict(
        &self,
        trend: &Trend,
        x: Block,
        means: Array2<f64>,
        mut variances: Vec<f64>,
    ) -> Result<(Array1<f64>, Vec<f64>)> {
        let (mean, spread) = self.add_trend(trend, x, means)?;
        for (variance, u) in variances.iter_mut().zip(spread.columns()) {
            *variance += u.dot(&u);
        }
        Ok((mean, variances))
    }

    /// The means and variances, with β integrated out, of values that have the means r − Hβ and these
    /// `variances` when it is given. The `columns` are [H, r].
    pub(super) fn moments(
        &self,
        columns: ArrayView2<f64>,
        variances: Vec<f64>,
    ) -> (Array1<f64>, Array1<f64>) {
        let by_trend = self.spread(columns).pow2().sum_axis(Axis(0));
        (self.residuals(columns), by_trend + Array1::from(variances))
    }

    /// 1/Pᵢᵢ, for P = K⁻¹ − K⁻¹H·A⁻¹·HᵀK⁻¹, given K⁻¹·[H, r] `solved` and the `precisions` on the diagonal of K⁻¹.
    pub(super) fn left_out_variances(
        &self,
        solved: ArrayView2<f64>,
        precisions: &[f64],
    ) -> Array1<f64> {
        let variance = |(k, u): (&f64, ArrayView1<f64>)| {
            let precision = k - u.dot(&u);
            // What is left of a row that alone determines a coefficient is rounding.
            let is_determined = precision > 64.0 * f64::EPSILON * k;
            if is_determined {
                precision.recip()
            } else {
                f64::INFINITY
            }
        };
        precisions
            .iter()
            .zip(
                self.spread(solved)
                    .slice(s![..self.determined, ..])
                    .columns(),
            )
            .map(variance)
            .collect()
    }

    /// [H, r] → r − Hβ.
    pub(super) fn residuals(&self, columns: ArrayView2<f64>) -> Array1<f64> {
        let mut residuals = columns.column(self.beta.len()).to_owned();
        for (&beta, h) in self.beta.iter().zip(columns.columns()) {
            residuals.scaled_add(-beta, &h);
        }
        residuals
    }

    /// [−β, 1] for each of `rows` points: the weights of [`Self::residuals`].
    pub(super) fn weights(&self, rows: usize) -> Array2<f64> {
        let weight = |(_, k)| self.beta.get(k).map_or(1.0, |beta: &f64| -beta);
        Array2::from_shape_fn((rows, self.beta.len() + 1), weight)
    }

    /// [H, r] → U, with UᵀU = H·A⁻¹·Hᵀ.
    pub(super) fn spread(&self, columns: ArrayView2<f64>) -> Array2<f64> {
        let mut spread = linalg::copied(columns.slice(s![.., ..self.beta.len()]).t());
        self.factor.solve(spread.view_mut());
        spread
    }
}

/// The `evidence` of only the first `p` columns and the `last` one.
fn of_columns(evidence: &Evidence, p: usize, last: usize) -> Evidence {
    let place = |k: usize| if k < p { k } else { last };
    let entry = |(i, j)| evidence.gram[(place(i), place(j))];
    Evidence {
        gram: Array2::from_shape_fn((p + 1, p + 1), entry),
        ..*evidence
    }
}
