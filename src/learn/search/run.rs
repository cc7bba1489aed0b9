//! A whole fit, of one data set or several.

use super::local::{Candidate, LocalSearch};
use super::options::{FitOptions, Starts};
use super::outcome::Outcome;
use super::space::Space;
use super::stages::Stages;
use super::study::{Member, Study};
use super::{diagnostics, exactness, floor, inducing, stages, twins, widening};
use crate::error::{Error, Result};
use crate::learn::objective::{Automatic, Criterion, Packer, Ranks, Set, Sets, noise_alone};
use crate::model::allowances::Allowances;
use crate::numeric::linalg::Lower;
use crate::optim::Stop;
use crate::posterior::report::FitReport;
use crate::posterior::{Draft, Posterior};
use crate::solver::policy::Learning;

/// The posterior of each of this rank's sets. Any `earlier` values of the parameters are one more start.
pub(crate) fn fit(
    study: &Study,
    earlier: Option<&[f64]>,
    options: FitOptions,
) -> Result<Vec<Posterior>> {
    let ranks = study.ranks;
    let automatic = ranks.agree(study.is_leading.then(|| study.automatic()).transpose())?;
    let fitter =
        (automatic.as_ref()).map(|automatic| Fitter::new(study, automatic, earlier, options));
    let fitter = ranks.agree(fitter.transpose())?;
    let start = ranks.share(
        fitter
            .as_ref()
            .map_or(Vec::new(), |fitter| fitter.start_values.clone()),
    );
    let mut sets = study.sets(&start)?;
    let facts = Facts::new(study, &sets);

    let outcome = match fitter {
        Some(mut fitter) => {
            let mut criterion = fitter.criterion(sets, &facts);
            let outcome = fitter.learn(&mut criterion, &facts);
            sets = criterion.sets;
            sets.finish();
            outcome.map(Some)
        }
        None => {
            sets.serve();
            Ok(None)
        }
    };
    let outcome = Outcome::shared(ranks.agree(outcome)?, &study.model, ranks);

    let mut each = Vec::from_iter(study.members.iter().zip(sets.own));
    each.sort_by_key(|(member, _)| member.place);
    let posteriors = each
        .into_iter()
        .map(|(member, set)| conclude(member, set, &outcome));
    ranks.agree(posteriors.collect())
}

/// What the search needs to know of all the sets.
pub(super) struct Facts {
    has_known_noise: bool,
    /// The readings, less the coefficients of the means. Mere limits hardly count.
    freedom: f64,
    /// That of any tied rows.
    evidence_of_exactness: f64,
}

impl Facts {
    pub(super) fn new(study: &Study, sets: &Sets) -> Self {
        let freedom = |set: &Set| {
            let targets = &set.targets()[0];
            let readings = targets
                .data
                .readings()
                .saturating_sub(targets.trend.unknowns());
            readings as f64 * targets.data.y.share_closed()
        };
        Self {
            has_known_noise: study.total(|member| f64::from(member.data.y.noise.is_some())) > 0.0,
            freedom: study.ranks.total(sets.own.iter().map(freedom).sum()),
            evidence_of_exactness: study.total(|member| member.verdict.evidence_of_exactness()),
        }
    }
}

/// The leading rank's part of a fit.
pub(super) struct Fitter<'a> {
    study: &'a Study<'a>,
    automatic: &'a Automatic<'a>,
    packer: Packer,
    pub(super) local: LocalSearch<'a>,
    starts: Starts,
    /// Whether the search must go on from any blocks to the likelihood of all the rows.
    pub(super) needs_whole: bool,
    /// The `theta` of an earlier fit.
    warm: Option<Vec<f64>>,
    /// That, or else the initial values, of every parameter.
    pub(super) start_values: Vec<f64>,
}

impl<'a> Fitter<'a> {
    pub(super) fn new(
        study: &'a Study<'a>,
        automatic: &'a Automatic<'a>,
        earlier: Option<&[f64]>,
        mut options: FitOptions<'a>,
    ) -> Result<Self> {
        if let Some(name) = study.model.expression.idle_factor() {
            return Err(Error::argument(
                name,
                "multiplies only noise, where it has no effect: its k(x, x) is the same everywhere",
                "for noise that changes with the input use `Noise::varying()`, and otherwise \
                 `Noise::new()` alone",
            ));
        }
        let packer = Packer::for_learning(automatic, !options.is_plain);
        let space = Space::new(automatic, &packer, &study.model);
        let warm = earlier.map(|values| packer.pack(values));
        Ok(Self {
            needs_whole: false,
            study,
            automatic,
            start_values: packer.unpack(warm.as_ref().unwrap_or(&packer.initial()))?,
            packer,
            starts: std::mem::take(&mut options.starts),
            local: LocalSearch::new(options, space),
            warm,
        })
    }

    pub(super) fn criterion<'r>(&mut self, sets: Sets<'r>, facts: &Facts) -> Criterion<'r> {
        // Known noise does not scale with the kernel.
        if facts.has_known_noise {
            std::rc::Rc::make_mut(&mut self.local.space).overall.clear();
        }
        Criterion {
            model: self.study.model.clone(),
            packer: self.packer.clone(),
            sets,
        }
    }

    fn learn(mut self, criterion: &mut Criterion, facts: &Facts) -> Result<Outcome> {
        let mut outcome = Outcome::at(
            &self.study.model,
            self.packer.unpack(&self.packer.initial())?,
        );
        if let Some(best) = self.search(criterion)?.into_iter().next() {
            let (best, hessian) = self.settle(criterion, best, facts)?;
            outcome.values = criterion.packer.unpack(&best.theta)?;
            outcome.is_judged = !self.local.is_stopped;
            self.judge(
                criterion,
                &best,
                hessian.as_ref(),
                facts,
                &mut outcome.report,
            )?;
        }
        if self.local.is_stopped {
            outcome.report.stop = Stop::Observer;
        }
        outcome.is_judged |= self.automatic.is_explained;
        outcome.report.evaluations = self.local.evaluations + 1;
        outcome.report.history = self.local.history;
        Ok(outcome)
    }

    /// The optima, the best first, or none if there is nothing to learn. `criterion` is left on the
    /// plans that suit the best.
    pub(super) fn search(&mut self, criterion: &mut Criterion) -> Result<Vec<Candidate>> {
        let learning = self.learning(criterion);
        let local = &mut self.local;
        let start = self.warm.clone().unwrap_or_else(|| criterion.initial());
        if start.is_empty() {
            let nothing = Candidate {
                theta: start,
                value: 0.0,
                stop: Stop::Converged,
            };
            inducing::learn(local, criterion, self.automatic, nothing)?;
            return Ok(Vec::new());
        }
        let mut optima = match &self.starts {
            _ if self.automatic.is_explained => Vec::new(),
            Starts::Screened => {
                let stages = Stages {
                    local,
                    whole: criterion,
                    automatic: self.automatic,
                    warm: self.warm.as_deref(),
                    optima: Vec::new(),
                };
                stages.search(learning)?
            }
            _ => self.run_from_given(criterion, start)?,
        };
        let local = &mut self.local;
        if let Some(best) = optima.first_mut() {
            criterion.replan(&best.theta)?;
            *best = inducing::learn(local, criterion, self.automatic, best.clone())?;
            *best = floor::look_below(local, criterion, best.clone())?;
        }
        for optimum in &mut optima {
            twins::order(&criterion.model, &local.space, &mut optimum.theta);
        }
        Ok(optima)
    }

    fn learning(&self, criterion: &Criterion) -> Learning {
        match criterion.sets.learning(self.local.is_plain) {
            Learning::Blocks if self.needs_whole => Learning::WholeAfterBlocks,
            learning => learning,
        }
    }

    /// The end of a run from each of the user's starts, or from `start`, the best first.
    fn run_from_given(
        &mut self,
        criterion: &mut Criterion,
        start: Vec<f64>,
    ) -> Result<Vec<Candidate>> {
        let is_cut = self.learning(criterion) == Learning::Blocks;
        let local = &mut self.local;
        let first = is_cut.then(|| criterion.cut(&start, 1)).transpose()?;
        let optima = match &self.starts {
            Starts::Medians => from_medians(local, criterion, start)?,
            Starts::At(starts) => from_each(local, criterion, starts)?,
            _ => from_each(local, criterion, &[start])?,
        };
        let mut stages = Stages {
            local,
            whole: criterion,
            automatic: self.automatic,
            warm: None,
            optima,
        };
        if let Some(cut) = first.filter(|cut| !cut.is_final) {
            stages.on_blocks(cut.sites as usize)?;
        }
        Ok(stages.optima)
    }

    /// `best` or its rival without noise, and the Hessian there if that is to be measured.
    fn settle(
        &mut self,
        criterion: &mut Criterion,
        best: Candidate,
        facts: &Facts,
    ) -> Result<(Candidate, Option<Lower>)> {
        if self.starts == Starts::Medians {
            return Ok((best, None));
        }
        let local = &mut self.local;
        let hessian = stages::hessian(local, criterion, self.automatic, &best.theta)?;
        if let (Some(hessian), Starts::Screened) = (&hessian, &self.starts)
            && let Some(mut exact) = exactness::weigh(
                local,
                criterion,
                self.automatic,
                &best,
                hessian,
                facts.evidence_of_exactness,
            )?
        {
            twins::order(&criterion.model, &local.space, &mut exact.theta);
            let hessian = stages::hessian(local, criterion, self.automatic, &exact.theta)?;
            return Ok((exact, hessian));
        }
        Ok((best, hessian))
    }

    /// Fills in what the `report` says of `best`.
    fn judge(
        &mut self,
        criterion: &mut Criterion,
        best: &Candidate,
        hessian: Option<&Lower>,
        facts: &Facts,
        report: &mut FitReport,
    ) -> Result<()> {
        let local = &mut self.local;
        report.stop = best.stop;
        report.active_bounds = diagnostics::active_bounds(criterion, &best.theta);
        report.no_better_than_noise = !local.is_stopped
            && diagnostics::is_no_better_than_noise(criterion, &local.space, best)?;
        if let Some(hessian) = hessian {
            report.undetermined = diagnostics::undetermined(local, criterion, best, hessian)?;
        }
        let model = &self.study.model;
        let has_learnt_variances = !model.amplitudes(|parameter| parameter.is_free()).is_empty();
        if !local.is_plain
            && !local.is_stopped
            && model.is_of_measurements()
            && has_learnt_variances
        {
            report.widening = widening::factor(criterion, hessian, facts.freedom)?;
        }
        Ok(())
    }
}

/// The posterior of one `member`, which was learnt on as `set`.
fn conclude(member: &Member, set: Set, outcome: &Outcome) -> Result<Posterior> {
    let model = member.problem.model.clone();
    let allowances = Allowances {
        widening: outcome.report.widening,
        copies_merged: member.copies_merged,
        ..Allowances::given(&model.settings)?
    };
    let allowances = allowances.unless_fixed(&model.settings)?;
    let estimates = member.problem.values(&outcome.values);
    let mut draft = Draft::new(model.clone(), member.data.clone(), estimates, allowances)?;
    draft.request = member.problem.request;
    let mut report = outcome.report.clone();
    report.widening = allowances.widening;
    // A search that was stopped may have a value only for a subset.
    let null = (!outcome.is_judged).then(|| {
        noise_alone(
            &model,
            &[(&draft.targets, draft.covariance.clone())],
            Ranks::ALONE,
        )
    });

    let plan = draft.plan(Some(&set.plan))?;
    drop(set);
    let mut posterior = draft.condition_cheaply(plan)?;
    if let Some(null) = null.transpose()? {
        let gain = posterior.log_marginal_likelihood() - null;
        report.no_better_than_noise = gain < diagnostics::MEANINGFUL;
    }
    posterior.set_report(report);
    Ok(posterior)
}

/// The end of one run from the medians of the priors, or from the `given` values if they are more probable.
fn from_medians(
    local: &mut LocalSearch,
    criterion: &mut Criterion,
    given: Vec<f64>,
) -> Result<Vec<Candidate>> {
    let medians = criterion.packer.medians(&given);
    let is_same = medians
        .iter()
        .zip(&given)
        .all(|(a, b)| (a - b).abs() < 1e-9);
    if is_same {
        return from_each(local, criterion, &[given]);
    }
    let ranked = local.rank(criterion, &[], [medians.clone(), given])?;
    let start = ranked.into_iter().next().map_or(medians, |best| best.theta);
    from_each(local, criterion, &[start])
}

/// The end of one whole run from each start, the best first.
fn from_each(
    local: &mut LocalSearch,
    criterion: &mut Criterion,
    starts: &[Vec<f64>],
) -> Result<Vec<Candidate>> {
    if starts.is_empty() {
        return Err(Error::argument("starts", "is empty", "give at least one"));
    }
    for start in starts {
        criterion.packer.unpack(start)?;
    }
    criterion.steady_jitter()?;
    let mut optima = Vec::new();
    for start in starts {
        criterion.replan(start)?;
        let Some(mut optimum) = local.optimise(criterion, start, &[])? else {
            continue;
        };
        // An approximation that suited the start may not suit where the run ended.
        if criterion.replan(&optimum.theta)? {
            optimum = (local.optimise(criterion, &optimum.theta, &[])?).unwrap_or(optimum);
        }
        optima.push(optimum);
    }
    optima.sort_by(|a, b| b.value.total_cmp(&a.value));
    match optima.is_empty() {
        true => Err(local.failure()),
        false => Ok(optima),
    }
}
