//! One set of hyperparameters for independent data sets, which may be on several machines.
//!
//! The rank with the most telling set searches that alone, for starts, bounds and priors. Every
//! rank then runs the same climb on the sum of all the sets' likelihoods. Sums are the only
//! messages.

use super::local::steady_jitter;
use super::options::FitOptions;
use super::run::{Found, conclude, learnt_from, search};
use super::{starts, widening};
use crate::error::{Error, Result, check_count};
use crate::inference::{Purpose, check_consistent};
use crate::learn::objective::{Automatic, Objective, Packer};
use crate::model::Model;
use crate::numeric::simd;
use crate::optim::{Lbfgs, Optimiser, Problem};
use crate::posterior::Posterior;

/// The most starts that are compared on all the sets, and how many are climbed from.
const STARTS: (usize, usize) = (24, 2);

/// The machines that share a fit.
pub(crate) struct Ranks<'a> {
    pub(crate) own: usize,
    pub(crate) count: usize,
    /// Replaces each number by its sum over the ranks.
    pub(crate) sum: &'a dyn Fn(&mut [f64]),
}

impl Ranks<'_> {
    /// Each rank's `value`.
    fn gather(&self, value: f64) -> Vec<f64> {
        let mut all = vec![0.0; self.count];
        all[self.own] = value;
        (self.sum)(&mut all);
        all
    }

    /// The `numbers` of the one rank that has any.
    fn share(&self, mut numbers: Vec<f64>) -> Vec<f64> {
        numbers.resize(simd::sum(&self.gather(numbers.len() as f64)) as usize, 0.0);
        (self.sum)(&mut numbers);
        numbers
    }

    /// `result`, or else the error of the first rank that has one.
    fn agree<T>(&self, result: Result<T>) -> Result<T> {
        let Some(first) = self
            .gather(f64::from(result.is_err()))
            .iter()
            .position(|&failed| failed > 0.0)
        else {
            return result;
        };
        let own = result
            .as_ref()
            .err()
            .filter(|_| first == self.own)
            .map_or(String::new(), Error::to_string);
        let bytes = Vec::from_iter(
            self.share(own.bytes().map(f64::from).collect())
                .iter()
                .map(|&byte| byte as u8),
        );
        let problem = format!(
            "failed on rank {first}, where {}",
            String::from_utf8_lossy(&bytes)
        );
        result.and(Err(Error::argument(
            "sets",
            problem,
            "mend that on its rank",
        )))
    }
}

/// The objectives of one rank's sets, without priors.
struct Sets<'a> {
    ranks: &'a Ranks<'a>,
    objectives: Vec<Objective>,
    /// On the rank that searched.
    found: Option<Found<'a>>,
}

impl Sets<'_> {
    /// The value at `theta` over all ranks, and then its gradient.
    fn total(&mut self, theta: &[f64]) -> Result<Vec<f64>> {
        let mut total = vec![0.0; 1 + theta.len()];
        let mut own = theta.to_vec();
        if let Some(found) = &self.found {
            total[0] = found
                .objective
                .packer
                .log_prior(theta, Some(&mut total[1..]));
        }
        let result = self.objectives.iter_mut().try_for_each(|objective| {
            match objective.value_and_gradient(theta, &mut own) {
                Err(error) if !error.is_numerical() => return Err(error),
                value => total[0] += value.unwrap_or(f64::NAN),
            }
            simd::add_scaled(&mut total[1..], 1.0, &own);
            Ok(())
        });
        self.ranks.agree(result)?;
        (self.ranks.sum)(&mut total);
        Some(total)
            .filter(|total| total[0].is_finite())
            .ok_or(Error::NotPositiveDefinite)
    }

    /// The end of a climb from `start`, and its value. `boxes` has each parameter's bounds and
    /// unit.
    fn optimise(&mut self, start: &[f64], boxes: &[f64]) -> Result<(Vec<f64>, f64)> {
        let planned = self
            .objectives
            .iter_mut()
            .try_for_each(|objective| objective.replan(start).map(drop));
        self.ranks.agree(planned)?;
        let units = Vec::from_iter(boxes.chunks(3).map(|each| each[2]));

        let function = |point: &[f64], gradient: &mut [f64]| {
            let total = self.total(point)?;
            gradient.copy_from_slice(&total[1..]);
            Ok(total[0])
        };
        let bounds = Vec::from_iter(boxes.chunks(3).map(|each| (each[0], each[1])));
        let best = Lbfgs::new().max_step(2.0).value_tolerance(1e-6).solve(
            Problem::maximise(function, start)
                .bounds(&bounds)
                .units(&units),
        )?;
        Ok((best.point, best.value))
    }
}

fn objective(model: &Model, theta: &[f64]) -> Result<Objective> {
    let mut packer = Packer::new(&Automatic::new(model)?);
    check_count(
        "sets",
        "free parameters",
        packer.free.len(),
        theta.len(),
        "give every set the same columns",
    )?;
    packer.purpose = Purpose::Optimise;
    packer.free.iter_mut().for_each(|free| free.prior = None);
    let mut objective = Objective::around(model.clone(), packer, theta)?;
    check_consistent(model, &objective.covariance(theta)?)?;
    steady_jitter(&mut objective)?;
    Ok(objective)
}

/// How much a set can tell: first by the parameters that it speaks of, and then by its rows.
fn worth(model: &Model) -> Result<f64> {
    let free = Packer::for_learning(&Automatic::new(model)?, false).free;
    Ok(1e12 * free.iter().filter(|free| !free.is_held()).count() as f64 + model.rows() as f64)
}

/// The posterior of each of this rank's `models`.
pub(crate) fn fit_sets(models: Result<Vec<Model>>, ranks: &Ranks) -> Result<Vec<Posterior>> {
    let given = ranks.agree(models)?;
    let models = Vec::from_iter(given.iter().map(|model| learnt_from(model, false)));
    let worths = ranks.agree(models.iter().map(worth).collect::<Result<Vec<_>>>())?;
    let (largest, own) = (models
        .iter()
        .zip(worths)
        .rev()
        .max_by(|a, b| a.1.total_cmp(&b.1)))
    .unzip();
    let sizes = ranks.gather(own.unwrap_or(0.0));
    let most = sizes.iter().fold(0.0, |most, size| size.max(most));
    if most == 0.0 {
        return Err(Error::argument("sets", "is empty", "give at least one"));
    }
    let leading =
        largest.filter(|_| sizes.iter().position(|&size| size == most) == Some(ranks.own));
    let found =
        leading.map(|model| search(model, &Automatic::new(model)?, None, FitOptions::new(), 0.0));
    let found = ranks.agree(found.transpose())?;

    let mut boxes = Vec::new();
    let mut proposals = Vec::new();
    let mut columns = Vec::new();
    if let Some(Found {
        local,
        objective,
        optima,
    }) = &found
    {
        proposals.extend(
            optima
                .iter()
                .take(3)
                .map(|optimum| optimum.theta.clone())
                .chain([objective.initial()]),
        );
        let free = &local.space.free;
        let units = local.space.units(&proposals[0]);
        boxes.extend(
            free.iter()
                .zip(units)
                .flat_map(|(free, unit)| [free.bounds.0, free.bounds.1, unit]),
        );
        let others = starts::proposals(&local.space, &proposals[0]);
        proposals.extend(
            others
                .iter()
                .step_by(others.len().div_ceil(STARTS.0))
                .map(|theta| {
                    free.iter()
                        .zip(theta)
                        .map(|(free, &theta)| free.clamp(theta))
                        .collect()
                }),
        );
        columns.push(objective.model.x.columns() as f64);
    }
    let [boxes, proposals, columns] =
        [boxes, proposals.concat(), columns].map(|numbers| ranks.share(numbers));
    let mut theta = proposals[..boxes.len() / 3].to_vec();
    let objectives = models.iter().map(|model| {
        check_count(
            "x",
            "columns",
            model.x.columns(),
            columns[0] as usize,
            "give every set the same columns",
        )?;
        objective(model, &theta)
    });
    let mut sets = Sets {
        ranks,
        objectives: ranks.agree(objectives.collect())?,
        found,
    };

    let mut ranked = Vec::new();
    for start in proposals.chunks(theta.len().max(1)) {
        match sets.total(start) {
            Err(error) if !error.is_numerical() => return Err(error),
            total => ranked.extend(total.map(|total| (start, total[0]))),
        }
    }
    ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
    let ends = ranked
        .iter()
        .take(STARTS.1)
        .map(|(start, _)| sets.optimise(start, &boxes))
        .collect::<Result<Vec<_>>>()?;
    if let Some((best, _)) = ends.iter().max_by(|a, b| a.1.total_cmp(&b.1)) {
        // An approximation that suited the start may not suit the end.
        theta = sets.optimise(best, &boxes)?.0;
    }
    let rows = simd::sum(
        &ranks.gather(
            models
                .iter()
                .map(|model| model.readings().saturating_sub(model.trend.unknowns()) as f64)
                .sum(),
        ),
    );
    if let Some(found) = sets
        .found
        .as_ref()
        .filter(|found| !found.local.space.is_latent)
    {
        let factor = widening::for_counts(theta.len() as f64, rows);
        found.local.space.scale_amplitudes(&mut theta, factor);
    }
    let theta = ranks.share(if sets.found.is_some() {
        theta
    } else {
        Vec::new()
    });
    ranks.agree(
        sets.objectives
            .into_iter()
            .zip(given)
            .map(|(objective, model)| conclude(model, objective, &theta))
            .collect(),
    )
}
