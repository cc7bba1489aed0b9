//! Learning the inducing points together with the hyperparameters.
//!
//! The points have thousands of coordinates and gain a little from every step, so the runs end on
//! a budget. Most of it is spent on subsets, where steps are cheap.

use std::f64::consts::TAU;
use std::sync::Arc;

use super::local::{Candidate, LocalSearch};
use super::subsets;
use crate::data::points::Points;
use crate::error::Result;
use crate::inference::Purpose;
use crate::kernel::Covariance;
use crate::learn::objective::{Automatic, Criterion, Packer, Set};
use crate::numeric::simd;
use crate::parameter::Role;
use crate::solver::{Plan, policy};

/// The most iterations of the default optimiser on the first subset, and the fewest on any.
const FIRST_BUDGET: usize = 100;
const LEAST_BUDGET: usize = 10;

/// The most that iterations beyond the fewest may add up to on one subset, each counting n·m².
const WORK: f64 = 5e10;

/// The rows on which learning starts, if `criterion` is of one set with inducing points that can
/// gain by moving.
pub(super) fn first_rows(criterion: &Criterion) -> Option<usize> {
    let set = criterion.reference();
    let Plan::Sparse(points) = &set.plan else {
        return None;
    };
    let can_move = criterion
        .model
        .expression
        .require_input_gradient("learning")
        .is_ok();
    let can_gain = can_move && points.rows() < set.rows() && set.rows() == criterion.rows();
    policy::rows_to_move(points.rows())
        .next()
        .filter(|_| can_gain)
}

/// Optimises from `best` and the points of `whole`, which is left on the learnt points.
pub(super) fn learn(
    local: &mut LocalSearch,
    whole: &mut Criterion,
    automatic: &Automatic,
    mut best: Candidate,
) -> Result<Candidate> {
    let all = whole.reference();
    let (Some(_), Plan::Sparse(mut points)) = (first_rows(whole), all.plan.clone()) else {
        return Ok(best);
    };
    let subsets = policy::rows_to_move(points.rows())
        .take_while(|size| 2 * size <= all.rows())
        .map(|size| all.subset(&subsets::spread(automatic, size)));
    for (stage, problem) in subsets.chain([all.problem.clone()]).enumerate() {
        let values = whole.packer.unpack(&best.theta)?;
        let chart = Chart::new(&points, &all.covariance(&values), automatic);
        let free = best.theta.len();
        let start = [best.theta.clone(), vec![0.0; chart.size()]].concat();
        let mut set = Set::new(problem, &values, Some(Plan::Sparse(points.clone())))?;
        let rows = set.rows();
        let function = |point: &[f64], gradient: &mut [f64]| {
            chart.evaluate(&mut set, &whole.packer, point, gradient)
        };
        let budget = budget(stage, rows, points.rows());
        if let Some(end) = local.optimise_for(budget, function, &start, rows)? {
            best = end;
            points = chart.points(&best.theta.split_off(free));
        }
    }
    whole.sets.own[0].follow(Plan::Sparse(points))?;
    Ok(best)
}

/// Each stage starts nearer its optimum than the last, and gets half the iterations.
fn budget(stage: usize, rows: usize, points: usize) -> usize {
    let affordable = WORK / (rows as f64 * (points as f64).powi(2));
    let share = FIRST_BUDGET as f64 * 0.5_f64.powi(stage as i32);
    (affordable.min(share) as usize).max(LEAST_BUDGET)
}

/// Coordinates for the optimiser: how far each point has moved, in each column's own unit.
struct Chart {
    origin: Arc<Points>,
    units: Vec<f64>,
}

impl Chart {
    /// A column's unit is the shortest scale on which the signal varies along it.
    fn new(origin: &Arc<Points>, covariance: &Covariance, automatic: &Automatic) -> Self {
        let span = |c: usize| automatic.spread.extent(&[c]).map_or(0.0, |e| e.span);
        let mut units = Vec::from_iter((0..origin.columns()).map(span));
        for leaf in covariance.expression.signal.leaves() {
            for index in leaf.parameters.clone() {
                let parameter = &automatic.parameters[index];
                let scale = match parameter.role {
                    Role::Length => covariance.values[index],
                    Role::Period => covariance.values[index] / TAU,
                    _ => continue,
                };
                let applies = |c: &&usize| parameter.column.is_none_or(|own| own == **c);
                for &c in leaf.columns.iter().filter(applies) {
                    units[c] = units[c].min(scale);
                }
            }
        }
        Self {
            origin: origin.clone(),
            units,
        }
    }

    fn size(&self) -> usize {
        self.origin.rows() * self.origin.columns()
    }

    fn points(&self, moves: &[f64]) -> Arc<Points> {
        let mut values = Vec::with_capacity(moves.len());
        for (c, moves) in moves.chunks(self.origin.rows()).enumerate() {
            let origin = self.origin.column(c).iter();
            values.extend(origin.zip(moves).map(|(z, step)| z + self.units[c] * step));
        }
        Arc::new(Points::from_columns(values, self.origin.columns()))
    }

    /// The objective and its gradient at `point`, which is `theta` and then the moves.
    fn evaluate(
        &self,
        set: &mut Set,
        packer: &Packer,
        point: &[f64],
        gradient: &mut [f64],
    ) -> Result<f64> {
        let (theta, moves) = point.split_at(packer.free.len());
        let (by_theta, by_move) = gradient.split_at_mut(theta.len());
        set.follow(Plan::Sparse(self.points(moves)))?;
        by_move.fill(0.0);
        let rows = self.origin.rows();
        let value = packer.differentiate(theta, by_theta, |values, by_value| {
            let score = set.differentiate(values, Purpose::Optimise, by_value, Some(by_move))?;
            Ok(score.log_likelihood)
        })?;
        for (column, &unit) in by_move.chunks_mut(rows).zip(&self.units) {
            simd::scale(column, unit);
        }
        Ok(value)
    }
}

#[cfg(test)]
mod tests {
    use ndarray::Array2;

    use super::*;
    use crate::kernel::{Linear, Matern52, Noise, Rbf};
    use crate::learn::objective::Problem;
    use crate::model::mean::Mean;
    use crate::process::GaussianProcess;
    use crate::solver::Solver;

    #[test]
    fn the_gradient_by_inducing_point_matches_finite_differences() -> Result<()> {
        let x = Array2::from_shape_fn((90, 2), |(i, c)| 3.0 * ((i * i * (c + 1)) as f64).sin());
        let y = x.column(0).sin() + x.column(1).cos();
        // So little noise needs the solves that more does without.
        for noise in [0.1, 1e-9] {
            let signal = Rbf::new().ard() * Linear::new() + Matern52::new().on_columns([1]);
            let gp = GaussianProcess::new(signal + Noise::new().variance(noise));
            let gp = gp.with_mean(Mean::Linear).with_solver(Solver::sparse(7));
            let (model, data) = gp.bind(&x, &y)?;
            let automatic = Automatic::new(&model, &data)?;
            let packer = Packer::new(&automatic);
            let theta = packer.initial();
            let values = packer.unpack(&theta)?;
            let fresh = || Set::new(Problem::new(model.clone(), data.clone()), &values, None);
            let set = fresh()?;
            let Plan::Sparse(points) = &set.plan else {
                panic!("the plan is {}", set.plan);
            };
            let chart = Chart::new(points, &set.covariance(&values), &automatic);
            let evaluate = |k: usize, step: f64| {
                let mut point = [theta.clone(), vec![0.05; chart.size()]].concat();
                point[k] += step;
                let mut gradient = point.clone();
                let value = chart.evaluate(&mut fresh()?, &packer, &point, &mut gradient);
                value.map(|value| (value, gradient))
            };
            let (value, gradient) = evaluate(0, 0.0)?;
            for (k, found) in gradient.into_iter().enumerate() {
                let expected = (evaluate(k, 1e-5)?.0 - evaluate(k, -1e-5)?.0) / 2e-5;
                assert!(
                    (found - expected).abs() < 1e-7 * value.abs(),
                    "{k}: {found}, {expected}"
                );
            }
        }
        Ok(())
    }
}
