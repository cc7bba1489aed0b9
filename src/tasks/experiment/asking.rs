//! The next places to try.

use rand::rngs::StdRng;
use rand::{Rng, RngExt, SeedableRng};

use super::promise::Promise;
use super::quantity::Quantity;
use super::sequence::Sequence;
use super::state::{Experiment, MOST_PENDING};
use super::surrogate::Surrogate;
use crate::error::{Error, Result};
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

/// The tied repeats after which a finite space that has all been tried is used up.
const ENOUGH_TIES: usize = 3;

impl Experiment {
    /// `count` different points to try next, or fewer if a finite space has no more. They are
    /// pending until they are told or withdrawn, and later points allow for them. The same results
    /// and state of `rng` give the same points.
    ///
    /// A point may be asked for again. One repeat shows whether the results are noisy, and if they are,
    /// later ones come when they teach the most.
    ///
    /// # Errors
    /// If every point of a finite space is pending, or has been tried and repeats have agreed; or if over 2,000
    /// would be pending.
    pub fn ask(&mut self, count: usize, rng: &mut (impl Rng + ?Sized)) -> Result<Vec<Vec<f64>>> {
        self.hand_out(count, self.unspread(), &mut StdRng::from_rng(rng))
    }

    /// `count` points that fill the space evenly, whatever has been told: a scrambled Sobol sequence, which later
    /// calls go on with. They are pending, as those of [`Self::ask`] are.
    ///
    /// # Errors
    /// As [`Self::ask`].
    pub fn design(&mut self, count: usize, rng: &mut (impl Rng + ?Sized)) -> Result<Vec<Vec<f64>>> {
        self.hand_out(count, count, &mut StdRng::from_rng(rng))
    }

    /// The first of them, as many as are to be `spread`, come from the sequence.
    fn hand_out(&mut self, count: usize, spread: usize, rng: &mut StdRng) -> Result<Vec<Vec<f64>>> {
        self.check_goals()?;
        if count > MOST_PENDING.saturating_sub(self.pending.len()) {
            return Err(Error::argument(
                "count",
                format!("is {count}, with {} points pending", self.pending.len()),
                format!("keep them to {MOST_PENDING} together"),
            ));
        }
        let mut sequence = self.sequence.unwrap_or(Sequence::new(rng.random()));
        let points = self.propose(count, spread, &mut sequence, rng)?;
        if points.is_empty() && count > 0 {
            return Err(Error::unsupported(
                "the space is used up: every point is tried or pending",
                "take the `best`, or widen the variables",
            ));
        }
        self.pending.extend(points.iter().cloned());
        self.sequence = Some(sequence);
        Ok(points)
    }

    /// The points that are still to be spread evenly before the model chooses any. Earlier results take the place of
    /// some, as far as they are spread too.
    fn unspread(&self) -> usize {
        let wanted = (8 + 2 * self.variables.len()).min(50);
        let region = self.region();
        let points = self
            .trials
            .iter()
            .map(|trial| &trial.point)
            .chain(&self.pending);
        let apart = region.count_apart(points.filter(|point| region.holds(point)), wanted);
        let drawn = self
            .sequence
            .map_or(0, Sequence::used)
            .min(self.trials.len() + self.pending.len());
        wanted.saturating_sub(apart.max(drawn))
    }

    fn propose(
        &self,
        count: usize,
        spread: usize,
        sequence: &mut Sequence,
        rng: &mut StdRng,
    ) -> Result<Vec<Vec<f64>>> {
        let mut asked = self.region();
        let mut unbelieved = Vec::from_iter(self.pending.iter().map(|point| asked.place(point)));
        unbelieved
            .iter()
            .for_each(|place| asked.take(place.clone()));
        let mut untried = asked.clone();
        self.trials
            .iter()
            .for_each(|trial| untried.take(untried.place(&trial.point)));

        let has_values =
            self.trials.iter().filter_map(|trial| trial.value).count() >= FEWEST_VALUES;
        let mut surrogate = None;
        let mut points = Vec::new();
        while points.len() < count {
            let mut choice = None;
            if points.len() < spread || !has_values {
                let drawn = untried.quantile(&sequence.advance(self.variables.len()), rng);
                choice = drawn
                    .filter(|place| untried.is_free(place))
                    .or_else(|| untried.farthest(EFFORT.scattered, rng));
            }
            if choice.is_none() && has_values {
                let surrogate = match &mut surrogate {
                    Some(surrogate) => surrogate,
                    None => surrogate.insert(self.surrogate()?),
                };
                unbelieved
                    .drain(..)
                    .try_for_each(|place| surrogate.believe(&place))?;
                choice = self.by_model(surrogate, &asked, &untried, rng)?;
            }
            let Some(place) = choice else { break };
            points.push(asked.point(&place));
            unbelieved.push(place.clone());
            asked.take(place.clone());
            untried.take(place);
        }
        Ok(points)
    }

    /// The place that a `surrogate` would try, among those that are not `asked` and pending. Only under noise, or to
    /// test for it, is that other than an `untried` one.
    fn by_model(
        &self,
        surrogate: &Surrogate,
        asked: &Region,
        untried: &Region,
        rng: &mut StdRng,
    ) -> Result<Option<Place>> {
        let is_repeat = |point: &Vec<f64>| self.trials.iter().any(|trial| trial.point == *point);
        if surrogate.needs_repeat && !self.is_exploring && !self.pending.iter().any(is_repeat) {
            let repeat = self.least_told(asked).filter(|place| asked.is_free(place));
            if repeat.is_some() {
                return Ok(repeat);
            }
        }
        let known = self.is_exploring.then(|| self.region().sample(KNOWN, rng));
        let drawn;
        let surrogate = match surrogate.is_noisy && !self.is_exploring {
            true => {
                drawn = surrogate.drawn(rng)?;
                &drawn
            }
            false => surrogate,
        };
        let best = surrogate.front.iter().filter(|_| !self.is_exploring);
        let incumbents = slices::evenly(
            &Vec::from_iter(best.map(|own| own.place.clone())),
            INCUMBENTS,
        );
        let extremes = match self.goals.len() > 1 && !self.is_exploring {
            true => extremes(surrogate, asked, &incumbents, rng)?,
            false => Vec::new(),
        };
        let promise = Promise::new(surrogate, known.as_deref(), &extremes)?;

        let region = if surrogate.is_noisy { asked } else { untried };
        let found = search::maximise(&promise, region, &incumbents, &EFFORT, rng)?;
        let promising = found.filter(|found| self.is_exploring || found.value > NOTHING.ln());
        let choice = promising
            .map(|found| found.place)
            .or_else(|| untried.farthest(EFFORT.scattered, rng));
        if choice.is_some() || (!surrogate.is_noisy && surrogate.ties >= ENOUGH_TIES) {
            return Ok(choice);
        }
        Ok(search::maximise(&promise, asked, &incumbents, &EFFORT, rng)?.map(|found| found.place))
    }

    /// The place of the trial in a `region` with the best first objective as it was told, a feasible one if there is any.
    fn least_told(&self, region: &Region) -> Option<Place> {
        let candidates = self
            .trials
            .iter()
            .filter(|trial| region.holds(&trial.point));
        let ranked = candidates.filter_map(|trial| {
            Some((
                !trial.is_feasible(),
                self.goals[0].sign() * trial.value?,
                trial,
            ))
        });
        let (.., trial) = ranked.min_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)))?;
        Some(region.place(&trial.point))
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
