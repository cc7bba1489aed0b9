//! The choice of each point of one `ask`.

use rand::rngs::StdRng;

use super::promise::Promise;
use super::quantity::Quantity;
use super::state::Experiment;
use super::surrogate::Surrogate;
use crate::error::Result;
use crate::numeric::slices;
use crate::tasks::search::{self, Effort, Place, Region};

const EFFORT: Effort = Effort {
    scattered: 512,
    nearby: 128,
    least_reach: 1e-3,
    starts: 2,
    tolerance: 1e-3,
    iterations: 40,
};

/// An expected gain under this share of the scores' spread promises nothing.
const NOTHING: f64 = 1e-7;

/// The fewest values that are worth a model.
const FEWEST_VALUES: usize = 3;

/// The best trials, around which the search looks closely.
const INCUMBENTS: usize = 16;

/// The places over which an exploring experiment lessens the variance.
const KNOWN: usize = 256;

/// A point of the start that breaks a limit gives way to the loneliest of so many random ones.
const STAND_INS: usize = 16;

/// Without noise, no point is tried more often than this.
const MOST_TRIES: usize = 3;

/// What a round of asking has chosen so far, and what it has ruled out.
pub(super) struct Round<'a> {
    experiment: &'a Experiment,
    /// The space without the pending points, and without those that were tried either.
    unasked: Region<'a>,
    untried: Region<'a>,
    /// It is learnt when it is first needed, and then told of the places that are `unbelieved`.
    surrogate: Option<Surrogate>,
    unbelieved: Vec<Place>,
    pub(super) points: Vec<Vec<f64>>,
    /// Whether it has asked for a repeat to test for noise.
    pub(super) has_tested: bool,
}

impl<'a> Round<'a> {
    pub(super) fn new(experiment: &'a Experiment) -> Self {
        let mut unasked = experiment.region();
        let pending = Vec::from_iter(experiment.pending.iter().map(|point| unasked.place(point)));
        pending.iter().for_each(|place| unasked.take(place.clone()));
        let mut untried = unasked.clone();
        for trial in &experiment.trials {
            untried.take(untried.place(&trial.point));
        }
        Self {
            experiment,
            unasked,
            untried,
            surrogate: None,
            unbelieved: pending,
            points: Vec::new(),
            has_tested: false,
        }
    }

    fn has_values(&self) -> bool {
        self.experiment
            .trials
            .iter()
            .filter_map(|trial| trial.value)
            .count()
            >= FEWEST_VALUES
    }

    /// Whether the next point comes from the sequence, of which so many are to be `spread` in any case.
    pub(super) fn is_spreading(&self, spread: usize) -> bool {
        self.points.len() < spread || !self.has_values()
    }

    /// A repeat is of the very point that was told, where that may be asked for.
    pub(super) fn take(&mut self, place: Place) {
        let told = self.experiment.trials.iter().map(|trial| &trial.point);
        let region = &self.unasked;
        let distance = |point: &[f64]| search::square_distance(&region.place(point), &place);
        let same = told
            .filter(|point| region.is_same(&region.place(point), &place) && region.allows(point))
            .min_by(|a, b| distance(a).total_cmp(&distance(b)));
        let point = same.cloned().unwrap_or_else(|| region.point(&place));
        self.push(point, place);
    }

    /// Takes the loneliest place as if no setting were rounded, and says whether there is one. Rounding is only inferred
    /// from what was told, so it must not use up a space.
    pub(super) fn take_unrounded(&mut self, rng: &mut StdRng) -> bool {
        let unrounded = self.untried.clone().rounded(&[]);
        let found = unrounded.farthest(EFFORT.scattered, rng);
        found
            .map(|place| self.push(unrounded.point(&place), place))
            .is_some()
    }

    fn push(&mut self, point: Vec<f64>, place: Place) {
        self.points.push(point);
        self.unbelieved.push(place.clone());
        self.unasked.take(place.clone());
        self.untried.take(place);
    }

    /// The next place, which is at these `shares` of the ranges if it can be. There is none if the space is used up.
    pub(super) fn next(
        &mut self,
        shares: Option<Vec<f64>>,
        rng: &mut StdRng,
    ) -> Result<Option<Place>> {
        let untried = &self.untried;
        let spread = shares.and_then(|shares| {
            let drawn = untried
                .quantile(&shares)
                .or_else(|| untried.farthest(STAND_INS, rng));
            drawn
                .filter(|place| untried.is_free(place))
                .or_else(|| untried.farthest(EFFORT.scattered, rng))
        });
        if spread.is_some() || !self.has_values() {
            return Ok(spread.or_else(|| self.least_tried()));
        }
        let mut surrogate = match self.surrogate.take() {
            Some(surrogate) => surrogate,
            None => self.experiment.surrogate_with_failures()?,
        };
        self.unbelieved
            .drain(..)
            .try_for_each(|place| surrogate.believe(&place))?;
        let choice = match self.test(&surrogate) {
            Some(repeat) => Some(repeat),
            None => self.by_model(&surrogate, rng)?,
        };
        self.surrogate = Some(surrogate);
        Ok(choice)
    }

    /// The place that is to be repeated to test for noise, if any. It is the best of the feasible trials, or the most
    /// surprising if values tie. One such test runs at a time.
    fn test(&mut self, surrogate: &Surrogate) -> Option<Place> {
        let Experiment { trials, goals, .. } = self.experiment;
        if !surrogate.needs_repeat {
            return None;
        }
        let region = &self.unasked;
        let each = trials.iter().zip(&surrogate.surprises);
        let within = each.filter(|(trial, _)| region.holds(&trial.point));
        let ranked = within.filter_map(|(trial, surprise)| {
            let value = goals[0].sign() * trial.value?;
            Some(((!trial.is_feasible(), -surprise, value), trial))
        });
        let (_, best) = ranked.reduce(|a, b| if b.0 < a.0 { b } else { a })?;
        let place = region.snapped(&region.place(&best.point))?;
        let is_awaited = trials
            .iter()
            .any(|trial| !region.is_free(&region.place(&trial.point)));
        let is_due = region.is_free(&place) && !is_awaited;
        self.has_tested |= is_due;
        is_due.then_some(place)
    }

    /// The most promising place. Only under noise, or when all have been tried, is it one that was tried before.
    fn by_model(&self, surrogate: &Surrogate, rng: &mut StdRng) -> Result<Option<Place>> {
        let is_exploring = self.experiment.is_exploring;
        let drawn = (surrogate.is_noisy && !is_exploring)
            .then(|| surrogate.drawn(rng))
            .transpose()?;
        let surrogate = drawn.as_ref().unwrap_or(surrogate);
        let known = is_exploring.then(|| self.unasked.sample(KNOWN, rng));
        let best = surrogate.front.iter().filter(|_| !is_exploring);
        let incumbents = slices::evenly(
            &Vec::from_iter(best.map(|own| own.place.clone())),
            INCUMBENTS,
        );
        let extremes = match surrogate.objectives.len() > 1 && !is_exploring {
            true => extremes(surrogate, &self.unasked, &incumbents, rng)?,
            false => Vec::new(),
        };
        let promise = Promise::new(surrogate, known.as_deref(), &extremes)?;

        let region = if surrogate.is_noisy {
            &self.unasked
        } else {
            &self.untried
        };
        let found = search::maximise(&promise, region, &incumbents, &EFFORT, rng)?;
        let is_promising = found
            .as_ref()
            .is_some_and(|found| is_exploring || found.value > NOTHING.ln());
        let lonely = (!is_promising).then(|| self.untried.farthest(EFFORT.scattered, rng));
        let choice = lonely.flatten().or(found.map(|found| found.place));
        Ok(choice.or_else(|| self.least_tried().filter(|_| !surrogate.is_surely_exact)))
    }

    /// Of the places that were tried and are not pending, that with the fewest trials, unless all have had enough.
    fn least_tried(&self) -> Option<Place> {
        let region = &self.unasked;
        let trials = self
            .experiment
            .trials
            .iter()
            .filter(|trial| region.holds(&trial.point));
        let places = Vec::from_iter(trials.map(|trial| region.place(&trial.point)));
        let tries = |place: &Place| {
            let same = places.iter().filter(|other| region.is_same(place, other));
            same.take(MOST_TRIES).count()
        };
        let is_due = |place: &&Place, count: usize| tries(place) == count && region.is_free(place);
        let least =
            (1..MOST_TRIES).find_map(|count| places.iter().find(|own| is_due(own, count)))?;
        region.snapped(least)
    }
}

/// For each objective, the predicted values of all where it alone is most promising in a `region`. Without them a
/// short front would only creep outwards.
fn extremes(
    surrogate: &Surrogate,
    region: &Region,
    incumbents: &[Place],
    rng: &mut StdRng,
) -> Result<Vec<Vec<f64>>> {
    let mut all = Vec::new();
    for k in 0..surrogate.objectives.len() {
        let Some(found) = search::maximise(
            &Promise::in_one(surrogate, k)?,
            region,
            incumbents,
            &EFFORT,
            rng,
        )?
        else {
            break;
        };
        let predicted = |own: &Quantity| Ok(own.medians(&[&found.place[..]])?[0]);
        all.push(
            surrogate
                .objectives
                .iter()
                .map(predicted)
                .collect::<Result<_>>()?,
        );
    }
    Ok(all)
}
