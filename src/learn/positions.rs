//! Learning the inputs together with the hyperparameters, for several columns of targets.

use std::sync::Arc;

use ndarray::ArrayView2;

use super::objective::{Automatic, Packer};
use crate::data::points::Points;
use crate::error::Result;
use crate::kernel::{Covariance, Jitter};
use crate::model::Model;
use crate::numeric::job;
use crate::numeric::simd;
use crate::optim::{Optimiser, Problem, Stop};
use crate::solver::{
    self, Conditioned, Derivatives, Design, Engine, Evidence, Movable, Rows, policy,
};

pub(crate) struct Learnt {
    pub(crate) x: Arc<Points>,
    pub(crate) covariance: Covariance,
    pub(crate) conditioned: Box<dyn Conditioned>,
    pub(crate) log_likelihood: f64,
    pub(crate) stop: Stop,
}

/// Maximises Σ ln N(y | 0, K(X)) over the columns y of `targets`, from the points `start`.
pub(crate) fn learn(
    model: &Model,
    targets: ArrayView2<f64>,
    start: &Points,
    optimiser: &dyn Optimiser,
) -> Result<Learnt> {
    let goal = Goal::new(model, targets.view(), start)?;
    let point = [&goal.packer.initial()[..], start.as_slice()].concat();
    let mut bounds = Vec::from_iter(goal.packer.free.iter().map(|free| free.bounds));
    bounds.resize(point.len(), (f64::NEG_INFINITY, f64::INFINITY));
    let function = |point: &[f64], gradient: &mut [f64]| {
        job::step(start.rows())?;
        goal.evaluate(point, gradient)
    };
    let outcome = optimiser.solve(Problem::maximise(function, &point).bounds(&bounds))?;

    let (theta, coordinates) = outcome.point.split_at(goal.packer.free.len());
    let mut covariance = model.covariance(goal.packer.unpack(theta)?);
    let (x, mut engine) = goal.engine(coordinates)?;
    let condition = |covariance: &Covariance| engine.condition(covariance, goal.rows);
    let (evidence, conditioned) =
        solver::with_jitter(&mut covariance, Design::new(&x, None), condition)?;
    Ok(Learnt {
        log_likelihood: log_likelihood(&evidence, x.rows()),
        stop: outcome.stop,
        x,
        covariance,
        conditioned,
    })
}

/// What is maximised, at a point that is `theta` and then the columns of X.
struct Goal<'a> {
    model: &'a Model,
    packer: Packer,
    rows: Rows<'a>,
    jitter: Jitter,
}

impl<'a> Goal<'a> {
    fn new(model: &'a Model, targets: ArrayView2<'a, f64>, start: &Points) -> Result<Self> {
        // Automatic variances follow one column, which is as large as a typical one of the targets.
        let mut typical = start.column(0).to_vec();
        simd::scale(&mut typical, targets.pow2().mean().unwrap_or(1.0).sqrt());
        let automatic =
            Automatic::with_residuals(&model.parameters, &model.expression, start, typical);
        let packer = Packer::new(&automatic);
        let mut covariance = model.covariance(packer.unpack(&packer.initial())?);
        let design = Design::new(start, None);
        if solver::is_at_risk(&covariance, design) {
            solver::raise_jitter(&mut covariance, design);
        }
        Ok(Self {
            model,
            packer,
            rows: Rows::new(targets, None),
            jitter: covariance.jitter,
        })
    }

    /// The points with these `coordinates`, and a solver on them.
    fn engine(&self, coordinates: &[f64]) -> Result<(Arc<Points>, Box<dyn Engine>)> {
        let x = Arc::new(Points::from_columns(
            coordinates.to_vec(),
            self.model.columns,
        ));
        let engine = policy::FOR_UNKNOWN_INPUTS.engine(&x, self.model.settings.memory_limit)?;
        Ok((x, engine))
    }

    fn evaluate(&self, point: &[f64], gradient: &mut [f64]) -> Result<f64> {
        let (theta, coordinates) = point.split_at(self.packer.free.len());
        let (by_theta, by_coordinate) = gradient.split_at_mut(theta.len());
        by_coordinate.fill(0.0);
        let (x, mut engine) = self.engine(coordinates)?;
        self.packer
            .differentiate(theta, by_theta, |values, by_value| {
                let mut covariance = self.model.covariance(values.to_vec());
                covariance.jitter = self.jitter;
                let totals = Derivatives::new(by_value)
                    .with_points(Some((Movable::Inputs, by_coordinate)))
                    .with_draws(self.rows.targets.ncols() as f64);
                let evidence = engine.evidence(&covariance, self.rows, Some(totals))?;
                Ok(log_likelihood(&evidence, x.rows()))
            })
    }
}

/// Σ ln N(y | 0, K) over the target columns y.
fn log_likelihood(evidence: &Evidence, rows: usize) -> f64 {
    let of_column = |&quadratic: &f64| evidence.log_likelihood(quadratic, rows);
    evidence.gram.diag().iter().map(of_column).sum()
}

#[cfg(test)]
mod tests {
    use approx::assert_abs_diff_eq;
    use ndarray::{Array2, ShapeBuilder};

    use super::*;
    use crate::kernel::{Linear, Matern52, Noise, Rbf, Term};
    use crate::model::settings::Settings;

    #[test]
    fn the_gradient_by_position_and_hyperparameter_matches_finite_differences() -> Result<()> {
        let kernel =
            Matern52::new().ard() + Linear::new() + Noise::new() * (Rbf::new() + Linear::new());
        let model = Model::lay_out(&Settings::new(Term::new(kernel)), 2, false)?;
        let y = Array2::from_shape_fn((70, 3).f(), |(i, c)| ((i * i + 3 * c * i) as f64).sin());
        let start = Points::from_view(y.slice(ndarray::s![.., ..2]));
        let goal = Goal::new(&model, y.view(), &start)?;

        let point = [&goal.packer.initial()[..], start.as_slice()].concat();
        let mut gradient = point.clone();
        let mut unused = point.clone();
        goal.evaluate(&point, &mut gradient)?;
        for (k, slope) in gradient.iter().enumerate() {
            let [above, below] = [1e-5, -1e-5].map(|step| {
                let mut moved = point.clone();
                moved[k] += step;
                goal.evaluate(&moved, &mut unused)
            });
            assert_abs_diff_eq!(*slope, (above? - below?) / 2e-5, epsilon = 1e-5);
        }
        Ok(())
    }
}
