//! The likelihood of several outputs that share one K, each times a scale of its own (Gu and Berger, 2016).
//!
//! Let qⱼ = rⱼᵀK⁻¹rⱼ. At the best scales whose product is 1, the outputs' mean log likelihood is that of one
//! output whose q is the geometric mean of theirs. The mean is taken, and not the sum, because outputs such as the
//! points of a curve mostly repeat each other.

use ndarray::{Array2, ArrayView2, Axis, s};

use super::contract::{Doubts, Inference, Purpose, Wanted};
use super::estimate::{Estimate, Score};
use super::regression::Regression;
use super::solution::Solution;
use crate::error::Result;
use crate::kernel::Covariance;
use crate::model::LatentTargets;
use crate::numeric::{linalg, simd, slices};
use crate::solver::{Engine, Rows};

/// The share of the middle q that is added to each. Otherwise an output that some K fits exactly would gain without
/// limit, and take the kernel from the rest.
const FLOOR: f64 = 0.1;

#[derive(Debug)]
pub(super) struct Pooled {
    /// Of the one output that stands for the rest in all but the likelihood.
    first: Regression,
    /// [H, r₁, r₂, …].
    columns: Array2<f64>,
}

impl Pooled {
    /// That of the `outputs`, which are rows by outputs and have no baseline left.
    pub(super) fn new(
        targets: &LatentTargets,
        outputs: ArrayView2<f64>,
        engine: Box<dyn Engine>,
    ) -> Result<Self> {
        Ok(Self {
            first: Regression::new(targets, engine)?,
            columns: targets
                .trend
                .basis_beside_all(targets.data.x.all(), outputs),
        })
    }
}

impl Inference for Pooled {
    fn evaluate(
        &mut self,
        covariance: &Covariance,
        purpose: Purpose,
        wanted: Option<Wanted>,
    ) -> Result<Score> {
        let Regression {
            engine, targets, ..
        } = &mut self.first;
        let n = targets.rows();
        let p = targets.trend.unknowns();
        let evidence = engine.evidence(covariance, Rows::new(self.columns.view(), None), None)?;
        let (estimates, mut quadratics) = Estimate::of_each(&evidence, &targets.trend, n)?;
        let middle = slices::order(quadratics.iter().copied())[quadratics.len() / 2];
        let floor = (FLOOR * quadratics[middle]).max(f64::MIN_POSITIVE);
        quadratics.iter_mut().for_each(|q| *q = q.max(0.0) + floor);
        let typical = simd::mean(&Vec::from_iter(quadratics.iter().map(|q| q.ln()))).exp();

        let is_restricted = purpose != Purpose::Report;
        if let Some(mut wanted) = wanted {
            let basis = self.columns.slice(s![.., ..p]);
            let mut columns = linalg::matrix(n, self.columns.ncols());
            if is_restricted {
                columns
                    .slice_mut(s![.., ..p])
                    .assign(&estimates[0].spread(basis).t());
            }
            let mut weights = Vec::from_iter(
                quadratics
                    .iter()
                    .map(|q| typical / (q * quadratics.len() as f64)),
            );
            weights[middle] += FLOOR * simd::sum(&weights);
            for (j, (estimate, weight)) in estimates.iter().zip(weights).enumerate() {
                let residuals =
                    &self.columns.index_axis(Axis(1), p + j) - &basis.dot(&estimate.beta);
                columns
                    .column_mut(p + j)
                    .scaled_add(weight.sqrt(), &residuals);
            }
            engine.evidence(
                covariance,
                Rows::new(columns.view(), None),
                Some(wanted.of_solver()),
            )?;
        }
        let score = Score {
            log_likelihood: evidence.log_likelihood(typical, n),
            best_scale: typical / n as f64,
            freedom: n as f64,
        };
        Ok(match is_restricted {
            true => estimates[0].restricted(score),
            false => score,
        })
    }

    fn condition(&mut self, covariance: &Covariance, doubts: Doubts) -> Result<Vec<Solution>> {
        self.first.condition(covariance, doubts)
    }

    fn set_targets(&mut self, targets: &[LatentTargets]) -> Result<()> {
        self.first.set_targets(targets)
    }

    fn set_engine(&mut self, engine: Box<dyn Engine>) {
        self.first.set_engine(engine);
    }
}
