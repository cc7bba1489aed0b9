//! How promising a place is to an experiment, as a logarithm.

use ndarray::{Array1, Array2};

use super::front::Room;
use super::quantity::Quantity;
use super::surrogate::Surrogate;
use crate::Posterior;
use crate::error::Result;
use crate::numeric::difference::Difference;
use crate::numeric::special::normal_log_cdf;
use crate::tasks::acquisition::Acquisition;
use crate::tasks::search::{Criterion, Place};

/// The share of an objective's spread that its range on a front is taken to have at least.
const LEAST_RANGE: f64 = 0.1;

/// A gain, times the chances of keeping each constraint and of not failing.
pub(super) struct Promise<'a> {
    gain: Gain<'a>,
    log_chances: Vec<Acquisition<'a>>,
}

enum Gain<'a> {
    /// Nothing is feasible yet, so any gain will do.
    Any,
    /// The logarithm of the expected improvement in one objective.
    Improvement(Box<Acquisition<'a>>),
    /// The expected gain in the volume that the front dominates.
    Volume(Room, &'a [Quantity]),
    /// The fall in the variance of each objective over the space.
    Knowledge(Vec<Acquisition<'a>>),
}

impl<'a> Promise<'a> {
    /// That of finding better values, or if there are places to be `known` of knowing those better. The `extremes` are
    /// as for a [`Room`].
    pub(super) fn new(
        surrogate: &'a Surrogate,
        known: Option<&[Place]>,
        extremes: &[Vec<f64>],
    ) -> Result<Self> {
        let gain = match (known, &surrogate.objectives[..], &surrogate.front[..]) {
            (Some(known), objectives, _) => {
                let each = objectives
                    .iter()
                    .map(|own| Acquisition::variance_reduction(&own.posterior, known));
                Gain::Knowledge(each.collect::<Result<_>>()?)
            }
            (_, _, []) => Gain::Any,
            (_, [_], _) => return Self::in_one(surrogate, 0),
            (_, objectives, front) => {
                let spread = |(own, &value): (&Quantity, &f64)| {
                    own.scale.invert(own.scale.at(value) + LEAST_RANGE) - value
                };
                let least = Vec::from_iter((0..objectives.len()).map(|k| least(surrogate, k)));
                Gain::Volume(
                    Room::new(
                        front,
                        &Vec::from_iter(objectives.iter().zip(&least).map(spread)),
                        extremes,
                    ),
                    objectives,
                )
            }
        };
        Ok(Self::of(gain, surrogate))
    }

    /// That of finding a better value of objective `k`, whatever the others are.
    pub(super) fn in_one(surrogate: &'a Surrogate, k: usize) -> Result<Self> {
        if surrogate.front.is_empty() {
            return Ok(Self::of(Gain::Any, surrogate));
        }
        let Quantity {
            scale, posterior, ..
        } = &surrogate.objectives[k];
        let mut level = scale.at(least(surrogate, k));
        // Detail that the model takes for noise is no level for its smooth part to beat.
        if surrogate.constraints.is_empty() {
            let seen = posterior.predict_mean(&posterior.inputs())?;
            level = level.max(seen.fold(f64::MAX, |least, &z| least.min(z)));
        }
        let improvement = Acquisition::log_expected_improvement(posterior, level);
        Ok(Self::of(Gain::Improvement(improvement.into()), surrogate))
    }

    fn of(gain: Gain<'a>, surrogate: &'a Surrogate) -> Self {
        let under = |(posterior, limit): (&'a Posterior, f64)| {
            Acquisition::from_rule(posterior, move |mean, deviation| {
                normal_log_cdf((limit - mean) / deviation)
            })
        };
        let constraints = surrogate
            .constraints
            .iter()
            .map(|own| (&own.posterior, own.scale.at(0.0)));
        let failure = surrogate
            .failure
            .iter()
            .map(|own| (&own.posterior, own.limit));
        Self {
            gain,
            log_chances: constraints.chain(failure).map(under).collect(),
        }
    }
}

/// The least value of objective `k` on the front.
fn least(surrogate: &Surrogate, k: usize) -> f64 {
    surrogate
        .front
        .iter()
        .map(|own| own.values[k])
        .fold(f64::MAX, f64::min)
}

/// ln of the expected gain in a `room`, given the mean and the deviation of each of the `objectives` on its scale. In
/// its own units each is taken as the normal variable that is as far out at one deviation.
fn log_volume(room: &Room, objectives: &[Quantity], moments: &[[f64; 2]]) -> f64 {
    let in_units = |(own, &[mean, deviation]): (&Quantity, &[f64; 2])| {
        let centre = own.scale.invert(mean);
        [
            centre,
            (centre - own.scale.invert(mean - deviation)).max(f64::MIN_POSITIVE),
        ]
    };
    let gain = room.expected_gain(&Vec::from_iter(
        objectives.iter().zip(moments).map(in_units),
    ));
    gain.clamp(f64::MIN_POSITIVE, f64::MAX)
        .max(f64::MIN_POSITIVE)
        .ln()
}

/// The mean and the deviation of each of the `objectives`, for each of some `places`.
fn moments(objectives: &[Quantity], places: &[Place]) -> Result<Vec<Vec<[f64; 2]>>> {
    let all = objectives
        .iter()
        .map(|own| own.posterior.predict(places))
        .collect::<Result<Vec<_>>>()?;
    let at = |i: usize| {
        all.iter()
            .map(|own| [own.mean[i], own.variance[i].sqrt()])
            .collect()
    };
    Ok((0..places.len()).map(at).collect())
}

impl Gain<'_> {
    fn logarithms(&self, places: &[Place]) -> Result<Array1<f64>> {
        match self {
            Self::Any => Ok(Array1::zeros(places.len())),
            Self::Improvement(own) => own.values(places),
            Self::Volume(room, objectives) => Ok(moments(objectives, places)?
                .iter()
                .map(|own| log_volume(room, objectives, own))
                .collect()),
            Self::Knowledge(each) => {
                let mut sum = Array1::from_elem(places.len(), f64::MIN_POSITIVE);
                for own in each {
                    sum += &own.values(places)?;
                }
                Ok(sum.ln())
            }
        }
    }

    fn logarithm_and_gradient(&self, place: &[f64]) -> Result<(f64, Array1<f64>)> {
        let mut gradient = Array1::zeros(place.len());
        match self {
            Self::Any => Ok((0.0, gradient)),
            Self::Improvement(own) => own.values_and_gradient(&[place]).map(only),
            Self::Volume(room, objectives) => {
                let mut moments = moments(objectives, &[place.to_vec()])?.swap_remove(0);
                for (k, objective) in objectives.iter().enumerate() {
                    let own = moments[k];
                    let [by_mean, by_deviation] = [0, 1].map(|part| {
                        let slope = Difference::central(own[part], own[1]).quotient(|moved| {
                            moments[k][part] = moved;
                            log_volume(room, objectives, &moments)
                        });
                        moments[k] = own;
                        slope
                    });
                    let slopes = objective.posterior.predict_gradient(&[place])?;
                    gradient.scaled_add(by_mean, &slopes.mean.row(0));
                    gradient.scaled_add(0.5 * by_deviation / own[1], &slopes.variance.row(0));
                }
                Ok((log_volume(room, objectives, &moments), gradient))
            }
            Self::Knowledge(each) => {
                let mut sum = f64::MIN_POSITIVE;
                for own in each {
                    let (value, slopes) = only(own.values_and_gradient(&[place])?);
                    sum += value;
                    gradient += &slopes;
                }
                Ok((sum.ln(), gradient / sum))
            }
        }
    }
}

fn only((values, gradients): (Array1<f64>, Array2<f64>)) -> (f64, Array1<f64>) {
    (values[0], gradients.row(0).to_owned())
}

impl Criterion for Promise<'_> {
    fn is_logarithm(&self) -> bool {
        true
    }

    fn values(&self, places: &[Place]) -> Result<Array1<f64>> {
        let mut sum = self.gain.logarithms(places)?;
        for chance in &self.log_chances {
            sum += &chance.values(places)?;
        }
        Ok(sum)
    }

    fn value_and_gradient(&self, place: &[f64]) -> Result<(f64, Array1<f64>)> {
        let (mut sum, mut gradient) = self.gain.logarithm_and_gradient(place)?;
        for chance in &self.log_chances {
            let (value, slopes) = only(chance.values_and_gradient(&[place])?);
            sum += value;
            gradient += &slopes;
        }
        Ok((sum, gradient))
    }
}
