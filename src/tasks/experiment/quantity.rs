//! The model of one objective or constraint, on the scale that has the most evidence.

use ndarray::Array1;
use rand::rngs::StdRng;

use super::penalties::{self, Gap};
use super::process::{self, process};
use super::readings::{Readings, latest_and_sampled};
use super::response;
use super::scale::Scale;
use crate::error::Result;
use crate::numeric::slices;
use crate::tasks::search::Variable;
use crate::{FitOptions, GaussianProcess, Inputs, Mean, Param, Posterior, Targets};

/// The most rows that the values are learnt on, and that are conditioned on.
pub(super) const MOST_LEARNT: usize = 150;
const MOST_CONDITIONED: usize = 500;

/// The most rows behind a user's predictions. More would be solved approximately, which costs exact values their accuracy.
const MOST_PREDICTED_FROM: usize = 2000;

/// The most scales that are fitted after the first.
const MOST_RIVALS: usize = 2;

/// A variance of noise under which a model as good as interpolates.
const EXACT: f64 = 1e-6;

#[derive(Clone)]
pub(super) struct Quantity {
    pub(super) scale: Scale,
    /// With its learnt values.
    pub(super) gp: GaussianProcess,
    pub(super) posterior: Posterior,
    /// The greatest value that is a measurement. Any over it are penalties, which say only that a run went badly.
    pub(super) greatest: f64,
}

/// What a quantity is for, which says where its model has to be right.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    /// Near the least value.
    Objective,
    /// Along a front, which may span most of the values.
    Trade,
    /// Near 0.
    Constraint,
    /// Everywhere, to choose the points that make it so.
    Exploration,
    /// Everywhere, apart from any plateau.
    Response,
    /// Only in whether some values that recur are a plateau.
    Recurrence,
    /// Everywhere, for a user to read. That is worth the whole search of a default fit, and conditioning on more rows.
    Prediction,
}

impl Role {
    /// At `most` so many of the `readings`, with many of those that matter most.
    fn choose(self, readings: &Readings, most: usize) -> Readings {
        match self {
            Self::Objective | Self::Trade => readings.best_and_sampled(most, |y| y),
            Self::Constraint => readings.best_and_sampled(most, f64::abs),
            _ => readings.select(&latest_and_sampled(readings.y.len(), most)),
        }
    }

    /// Those of the `readings` that a model is conditioned on.
    pub(super) fn conditioned(self, readings: &Readings) -> Readings {
        match self {
            Self::Prediction => self.choose(readings, MOST_PREDICTED_FROM),
            _ => self.choose(readings, MOST_CONDITIONED),
        }
    }

    /// The process `gp`, learnt on a few of the `readings` and conditioned on more. It is given the `targets` of their
    /// values, among which are always the least and the greatest.
    pub(super) fn fit_on_samples<T: Targets>(
        self,
        gp: &GaussianProcess,
        readings: &Readings,
        targets: impl Fn(&[f64]) -> T,
        options: FitOptions,
    ) -> Result<Posterior> {
        let few = readings.sample_with_ends(MOST_LEARNT);
        let fitted = gp.fit_with(&few.x, &targets(&few.y), options)?;
        if readings.y.len() <= MOST_LEARNT {
            return Ok(fitted);
        }
        let more = self.conditioned(readings).with_extremes(readings);
        process::like(gp, &fitted).condition(&more.x, &targets(&more.y))
    }

    /// The scales for some `values`, of which a few are `spread` over the space.
    fn scales(self, values: &[f64], spread: &[f64]) -> Vec<Scale> {
        match self {
            Self::Trade => Scale::broad(spread),
            _ => Scale::candidates(values, (self == Self::Constraint).then_some(0.0)),
        }
    }

    /// The gaps over which those of `y` may be penalties. Where poor values matter too, dropping a true one costs more.
    fn gaps(self, y: &[f64]) -> Vec<Gap> {
        let widest = Gap::widest(y, 0);
        match self {
            Self::Objective => Vec::from_iter(widest),
            Self::Trade => {
                let vast = widest.filter(|gap| gap.is_vast);
                Vec::from_iter(vast.or_else(|| Gap::widest(y, y.len() / 2).filter(Gap::has_codes)))
            }
            Self::Exploration => Vec::from_iter(widest.filter(Gap::has_codes)),
            Self::Recurrence => Vec::from_iter(Gap::under_recurring(y)),
            Self::Response | Self::Prediction => Gap::all(y),
            Self::Constraint => Vec::new(),
        }
    }
}

/// A scale with its fit.
struct Candidate {
    scale: Scale,
    posterior: Posterior,
    /// ln p(y), in the values' own units.
    evidence: f64,
}

/// What a sample shows of a quantity's scale, and of which values are penalties.
pub(super) struct Survey {
    gp: GaussianProcess,
    /// The sample, and those of it that are spread over the space.
    few: Readings,
    spread: Readings,
    best: Candidate,
    role: Role,
    /// The greatest value that is a measurement.
    pub(super) greatest: f64,
}

impl Survey {
    pub(super) fn new(variables: &[Variable], readings: &Readings, role: Role) -> Result<Self> {
        let gp = process(variables, Param::about(1e-3, 3.0)).with_mean(Mean::Zero);
        let few = role.choose(readings, MOST_LEARNT).with_greatest(readings);
        let spread = few.spread_out().with_greatest(readings);
        let mut best = on_best_scale(&gp, &spread, role.scales(&few.y, &spread.y))?;
        let mut greatest = f64::MAX;
        for Gap { greatest: edge, .. } in role.gaps(&spread.y) {
            let under = spread.up_to(edge);
            let mut rival = on_best_scale(&gp, &under, role.scales(&few.up_to(edge).y, &under.y))?;
            rival.evidence += penalties::log_density(&spread.y, edge);
            if rival.evidence > best.evidence {
                best = rival;
                greatest = edge;
            }
        }
        Ok(Self {
            gp,
            few,
            spread,
            best,
            role,
            greatest,
        })
    }

    pub(super) fn scale(&self) -> Scale {
        self.best.scale
    }

    /// The values of its sample and of the extremes of some `readings`, and the leave-one-out error of each on its scale.
    pub(super) fn errors(&self, readings: &Readings) -> Result<(Vec<f64>, Array1<f64>)> {
        let Readings { x, y } = self.spread.up_to(self.greatest).with_extremes(readings);
        let z = self.best.scale.apply(&y);
        let posterior = process::like(&self.gp, &self.best.posterior).condition(&x, &z)?;
        Ok((y, posterior.leave_one_out()?.mean - z))
    }

    /// The model of the `readings` that were surveyed.
    pub(super) fn fit(self, variables: &[Variable], readings: &Readings) -> Result<Quantity> {
        let Self {
            gp,
            few,
            spread,
            best,
            role,
            greatest,
        } = self;
        // The crowd round an optimum would set the lengths for the whole space, but it is what best shows any noise.
        let is_thinned = role == Role::Prediction && readings.without_copies().is_some();
        let sample = if is_thinned { &spread } else { &few };
        let learnt = sample.up_to(greatest);
        let scale = best.scale.standardising(&learnt.y);
        let (gp, (scale, mut posterior)) = match role {
            Role::Exploration | Role::Response => {
                response::fit(variables, &learnt, scale, process::one_run)?
            }
            Role::Prediction => response::fit(variables, &learnt, scale, FitOptions::new)?,
            _ => {
                let gp = process::like(&gp, &best.posterior);
                let posterior = process::fit(&gp, &learnt.x, &scale.apply(&learnt.y))?;
                (gp, (scale, posterior))
            }
        };
        let gp = process::like(&gp, &posterior);
        if sample.y.len() < readings.y.len() {
            let more = role.conditioned(&readings.up_to(greatest));
            posterior = gp.condition(&more.x, &scale.apply(&more.y))?;
        }
        Ok(Quantity {
            scale,
            gp,
            posterior,
            greatest,
        })
    }
}

impl Quantity {
    /// That of some `readings` in this `role`.
    pub(super) fn learn(variables: &[Variable], readings: &Readings, role: Role) -> Result<Self> {
        Survey::new(variables, readings, role)?.fit(variables, readings)
    }

    /// The variance of its noise, on its scale.
    pub(super) fn noise(&self) -> Result<f64> {
        self.posterior.parameter("noise.variance")
    }

    /// The model as it would be if the values at its rows were known exactly: as their means, plus this `share` of
    /// one joint draw's departures from those.
    pub(super) fn drawn(&self, share: f64, rng: &mut StdRng) -> Result<Self> {
        let x = self.posterior.inputs();
        let means = self.posterior.predict_mean(&x)?;
        let departures = &self.posterior.sample(&x, 1, rng)?.row(0) - &means;
        let noise = self.noise()?.min(EXACT);
        let gp = self.gp.clone().with_values([("noise.variance", noise)]);
        Ok(Self {
            posterior: gp.condition(&x, &(means + share * departures))?,
            gp,
            ..*self
        })
    }

    /// The predicted median at each of some `places`, in the units of the values.
    pub(super) fn medians(&self, places: &(impl Inputs + ?Sized)) -> Result<Vec<f64>> {
        let means = self.posterior.predict_mean(places)?;
        Ok(means.iter().map(|&z| self.scale.invert(z)).collect())
    }

    /// Takes some `places` to have turned out as predicted, and returns those values on its scale.
    pub(super) fn believe(&mut self, places: &(impl Inputs + ?Sized)) -> Result<Array1<f64>> {
        let means = self.posterior.predict_mean(places)?;
        self.posterior.add(places, &means)?;
        Ok(means)
    }
}

/// It fits on the scale that makes the values most nearly normal. Then it tries the scale that is likeliest under the
/// correlations of that fit, if that is another.
fn on_best_scale(
    gp: &GaussianProcess,
    readings: &Readings,
    curves: Vec<Scale>,
) -> Result<Candidate> {
    let Readings { x, y } = readings;
    let scales = Vec::from_iter(curves.into_iter().map(|curve| curve.standardising(y)));
    let of_scale = |k: usize| scales[k].log_weight(y);
    let likeliest = |merits: Vec<f64>| slices::order(merits.into_iter().map(|merit| -merit))[0];
    let fit = |gp: &GaussianProcess, k: usize| -> Result<Candidate> {
        let posterior = process::fit(gp, x, &scales[k].apply(y))?;
        Ok(Candidate {
            scale: scales[k],
            evidence: posterior.log_marginal_likelihood() + of_scale(k),
            posterior,
        })
    };
    let mut chosen = likeliest((0..scales.len()).map(of_scale).collect());
    let mut best = fit(gp, chosen)?;
    for _ in 0..MOST_RIVALS {
        let learnt = process::like(gp, &best.posterior);
        let likelihood = |z: &Array1<f64>| Ok(learnt.condition(x, z)?.log_marginal_likelihood());
        let of_zeros: f64 = likelihood(&Array1::zeros(y.len()))?;
        // At the best factor on K, ln p is −½n·ln zᵀK⁻¹z and a constant.
        let merit = |k: usize| {
            let quadratic = of_zeros - likelihood(&scales[k].apply(y))?;
            Ok(of_scale(k) - 0.5 * y.len() as f64 * quadratic.max(f64::MIN_POSITIVE).ln())
        };
        let next = likeliest((0..scales.len()).map(merit).collect::<Result<_>>()?);
        if next == chosen {
            break;
        }
        let rival = fit(&learnt, next)?;
        if rival.evidence <= best.evidence {
            break;
        }
        chosen = next;
        best = rival;
    }
    Ok(best)
}
