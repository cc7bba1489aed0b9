//! The solver and its plan, to and from their form in a file.

use super::format::{self, ChosenSolver, damaged};
use crate::data::points::{Inputs, Points};
use crate::error::{Result, check_count, check_values};
use crate::kernel::Frame;
use crate::model::Model;
use crate::posterior::Draft;
use crate::solver::policy::Request;
use crate::solver::{Approximation, Inducing, Plan, Solver};

pub(super) fn rows(points: &Points) -> Vec<Vec<f64>> {
    points.view().outer_iter().map(|row| row.to_vec()).collect()
}

pub(super) fn describe(solver: Solver, plan: &Plan) -> format::Solver {
    match (solver, plan) {
        (Solver::Auto, _) => format::Solver::Auto,
        (_, Plan::StateSpace { .. }) => format::Solver::StateSpace,
        (_, Plan::Toeplitz) => format::Solver::Toeplitz,
        (_, Plan::Sparse(points)) => format::Solver::Sparse {
            inducing: match solver {
                Solver::Sparse { inducing } => inducing,
                _ => points.rows(),
            },
            points: rows(points),
        },
        (_, Plan::Vecchia(plan)) => format::Solver::Vecchia {
            neighbours: plan.neighbours,
            prediction_neighbours: plan.prediction_neighbours,
            scales: plan.metric.scales.clone(),
            angles: match &plan.metric.frame {
                Some((_, Frame::Rotated(angles))) => angles.clone(),
                _ => Vec::new(),
            },
        },
        // It may come to be used on more rows.
        (
            Solver::Vecchia {
                neighbours,
                prediction_neighbours,
            },
            _,
        ) => format::Solver::Vecchia {
            neighbours,
            prediction_neighbours,
            scales: Vec::new(),
            angles: Vec::new(),
        },
        _ => format::Solver::Dense,
    }
}

pub(super) fn restore(solver: &format::Solver) -> Solver {
    match *solver {
        format::Solver::Auto => Solver::Auto,
        format::Solver::Dense => Solver::Dense,
        format::Solver::StateSpace => Solver::StateSpace,
        format::Solver::Toeplitz => Solver::Toeplitz,
        format::Solver::Sparse { inducing, .. } => Solver::sparse(inducing),
        format::Solver::Vecchia {
            neighbours,
            prediction_neighbours,
            ..
        } => Solver::Vecchia {
            neighbours,
            prediction_neighbours,
        },
    }
}

pub(super) fn describe_choice(solver: Solver) -> ChosenSolver {
    match solver {
        Solver::Auto => ChosenSolver::Auto,
        Solver::Dense => ChosenSolver::Dense,
        Solver::StateSpace => ChosenSolver::StateSpace,
        Solver::Toeplitz => ChosenSolver::Toeplitz,
        Solver::Sparse { inducing } => ChosenSolver::Sparse { inducing },
        Solver::Vecchia {
            neighbours,
            prediction_neighbours,
        } => ChosenSolver::Vecchia {
            neighbours,
            prediction_neighbours: Some(prediction_neighbours),
        },
    }
}

pub(super) fn restore_choice(solver: ChosenSolver) -> Solver {
    match solver {
        ChosenSolver::Auto => Solver::Auto,
        ChosenSolver::Dense => Solver::Dense,
        ChosenSolver::StateSpace => Solver::StateSpace,
        ChosenSolver::Toeplitz => Solver::Toeplitz,
        ChosenSolver::Sparse { inducing } => Solver::Sparse { inducing },
        ChosenSolver::Vecchia {
            neighbours,
            prediction_neighbours: None,
        } => Solver::vecchia(neighbours),
        ChosenSolver::Vecchia {
            neighbours,
            prediction_neighbours: Some(prediction_neighbours),
        } => Solver::Vecchia {
            neighbours,
            prediction_neighbours,
        },
    }
}

pub(super) fn describe_approximation(plan: &Plan) -> Option<format::Approximation> {
    let Plan::Vecchia(plan) = plan else {
        return None;
    };
    let describe = |inducing: &Inducing| format::Inducing {
        term: inducing.term,
        points: rows(&inducing.points),
    };
    Some(format::Approximation {
        neighbours: plan.neighbours,
        prediction_neighbours: plan.prediction_neighbours,
        cells: plan.cells.clone(),
        inducing: plan.inducing.iter().map(describe).collect(),
        closeness: plan.closeness,
    })
}

/// The plan that `draft` was saved with. Without an `approximation` it is exact if it can be.
pub(super) fn restore_plan(
    draft: &mut Draft,
    model: &Model,
    solver: format::Solver,
    approximation: Option<format::Approximation>,
) -> Result<Plan> {
    if let format::Solver::Sparse { inducing, points } = &solver {
        if !(1..=*inducing).contains(&points.len()) {
            let problem = format!("it has {} of {inducing} inducing points", points.len());
            return Err(damaged(problem));
        }
        return draft.plan(Some(&Plan::Sparse(restore_points(points, model)?.into())));
    }
    if let (Some(saved), format::Solver::Auto) = (&approximation, &solver) {
        let named = Solver::Vecchia {
            neighbours: saved.neighbours,
            prediction_neighbours: saved.prediction_neighbours,
        };
        draft.request = Request::new(named, draft.request.limit);
    }
    match draft.plan(None)? {
        Plan::Vecchia(mut plan) => {
            restore_metric(&mut plan, solver, model)?;
            match approximation {
                Some(saved) => Ok(Plan::Vecchia(refined(plan, saved, model)?)),
                None => Ok(Plan::Vecchia(plan)),
            }
        }
        exact => Ok(exact),
    }
}

fn restore_metric(plan: &mut Approximation, solver: format::Solver, model: &Model) -> Result<()> {
    let format::Solver::Vecchia { scales, angles, .. } = solver else {
        return Ok(());
    };
    check_columns("scales", scales.len(), model)?;
    let usable = |scale: f64| (0.0..=1.0).contains(&scale);
    check_values("scales", &scales, usable, "give a factor from 0 to 1")?;
    plan.metric.scales = scales;
    if let Some((_, Frame::Rotated(own))) = &mut plan.metric.frame
        && own.len() == angles.len()
    {
        *own = angles;
    }
    Ok(())
}

/// A `plain` approximation with the `saved` cells and inducing points.
fn refined(
    plain: Approximation,
    saved: format::Approximation,
    model: &Model,
) -> Result<Approximation> {
    if !saved.cells.is_empty() {
        check_columns("cells", saved.cells.len(), model)?;
    }
    check_values(
        "cells",
        &saved.cells,
        |width| width >= 0.0,
        "give a width of 0 or more",
    )?;
    let has_width = |&c: &usize| saved.cells.get(c).is_some_and(|&width| width > 0.0);
    if model.expression.label_columns().iter().any(has_width) {
        return Err(damaged("its `cells` merge different labels"));
    }
    let terms = Vec::from_iter(saved.inducing.iter().map(|inducing| inducing.term));
    let count = model.expression.signal.terms().len();
    if !terms.is_sorted_by(|a, b| a < b) || terms.iter().any(|&term| term >= count) {
        return Err(damaged(format!(
            "its `inducing` points are not for the kernel's {count} terms in order"
        )));
    }
    let restore = |inducing: &format::Inducing| {
        Ok(Inducing {
            term: inducing.term,
            points: restore_points(&inducing.points, model)?.into(),
        })
    };
    Ok(Approximation {
        inducing: saved.inducing.iter().map(restore).collect::<Result<_>>()?,
        cells: saved.cells,
        closeness: saved.closeness,
        ..plain
    })
}

fn restore_points(points: &[Vec<f64>], model: &Model) -> Result<Points> {
    check_columns("points", points.first().map_or(0, Vec::len), model)?;
    for point in points {
        check_columns("points", point.len(), model)?;
    }
    let points = Points::new(points.to_array()?)?;
    let checked = model.expression.check_points(points.view());
    checked.map_err(|error| damaged(format!("among its inducing points, {error}")))?;
    Ok(points)
}

fn check_columns(argument: &'static str, found: usize, model: &Model) -> Result<()> {
    let remedy = "give one for each column of `x`";
    check_count(argument, "columns", found, model.columns, remedy)
}
