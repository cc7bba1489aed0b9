//! What it means when the least or the greatest of some measurements recurs. The evidence chooses an [`Account`] of each.

use ndarray::Array2;

use super::penalties::share_tied;
use super::plateau::Extent;
use super::process::{self, settled};
use super::quantity::{MOST_LEARNT, Quantity, Role, Survey};
use super::readings::Readings;
use super::scale::Scale;
use crate::error::Result;
use crate::numeric::slices;
use crate::tasks::search::Variable;
use crate::{GaussianProcess, Observations, Param, Posterior};

/// The nats by which a limit and a code are less likely beforehand than a measurement. A censored fit pays a little more,
/// for integrating out its level.
const LIMIT_COST: f64 = 1.0;
const CODE_COST: f64 = 3.0;

/// The finest step that readings are taken to have, as a share of their range.
const FINEST_STEP: f64 = 1e-6;

/// The bounds within which a censored fit settles. Every rival gets them, or exact readings would favour the others.
const SIGNAL: (f64, f64) = (1e-10, 1e4);
const LEAST_NOISE: f64 = 1e-7;

/// A low and a high end that no value reaches.
pub(super) const NO_ENDS: (f64, f64) = (f64::NEG_INFINITY, f64::INFINITY);

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Account {
    /// The readings tie by luck, as rounded ones often do.
    Measured,
    /// A cap or a floor cuts off one smooth function. The runs on it still say something of the slopes beside them.
    Limit,
    /// Runs in some part of the space give this value, which says nothing of the function elsewhere.
    Code,
}

#[derive(Debug, Clone, Copy)]
struct End {
    value: f64,
    account: Account,
    /// The readings that have this value. It is 1 if others differ from it only by errors of arithmetic.
    count: usize,
    /// The width of the true values that would be read as this one. It makes the chance of a tie comparable to a density.
    step: f64,
    /// The log probability of which readings have it, if it is a code.
    of_places: f64,
}

impl End {
    /// The low and the high one of `y`, if some value lies between them.
    fn both(y: &[f64]) -> Option<[Self; 2]> {
        let sorted = slices::sorted(y);
        let runs = Vec::from_iter(sorted.chunk_by(|a, b| a == b));
        let [low, _, .., high] = runs[..] else {
            return None;
        };
        let range = high[0] - low[0];
        let gaps = Vec::from_iter(slices::gaps(&sorted).filter(|&gap| gap > 0.0));
        let finest = FINEST_STEP * range;
        // Symmetry makes ties too, however many digits there are.
        let between = &sorted[low.len()..sorted.len() - high.len()];
        let luck = share_tied(&Vec::from_iter(
            between.iter().map(|y| ((y - low[0]) / finest).round()),
        ));
        let step = slices::ends(&gaps).0.max(luck * range).max(finest);
        let end = |run: &[f64], gap: f64| Self {
            value: run[0],
            account: Account::Measured,
            count: if gap < finest { 1 } else { run.len() },
            step: step.min(gap),
            of_places: 0.0,
        };
        finest
            .is_normal()
            .then(|| [end(low, gaps[0]), end(high, gaps[gaps.len() - 1])])
    }

    fn is(&self, account: Account, y: f64) -> bool {
        self.account == account && self.value == y
    }

    /// The log density of its value within a `range` and of its ties. A limit's fit says which readings have it.
    fn log_density(&self, range: f64) -> f64 {
        let of_values = -range.ln() - (self.count - 1) as f64 * self.step.ln();
        match self.account {
            Account::Measured => 0.0,
            Account::Limit => of_values - LIMIT_COST,
            Account::Code => of_values - CODE_COST + self.of_places,
        }
    }
}

/// An account of the low and the high end, with its fit.
pub(super) struct Ends {
    both: [End; 2],
    scale: Scale,
    gp: GaussianProcess,
    posterior: Posterior,
    /// ln p(y), in the values' own units.
    evidence: f64,
}

impl Ends {
    /// The likeliest for some `readings`, if either end recurs and its value `matters`. The `curve` is the best scale for
    /// all of them.
    pub(super) fn learn(
        variables: &[Variable],
        readings: &Readings,
        curve: Scale,
        matters: impl Fn(f64) -> Result<bool>,
    ) -> Result<Option<Self>> {
        let few = readings.each_once().sample_with_ends(MOST_LEARNT);
        let Some(both) = End::both(&few.y) else {
            return Ok(None);
        };
        let mut in_doubt = Vec::new();
        for k in slices::order(both.iter().map(|end| -(end.count as f64))) {
            if both[k].count > 1 && matters(both[k].value)? {
                in_doubt.push(k);
            }
        }
        if in_doubt.is_empty() {
            return Ok(None);
        }
        let on_best_scale = |both: [End; 2], curve: Scale| -> Result<Self> {
            let fit = |scale: Scale| Self::fit(variables, &few, both, scale);
            let plain = fit(Scale::straight(&few.y))?;
            match curve.is_curved {
                true => plain.or(fit(curve)),
                false => Ok(plain),
            }
        };

        let mut best = on_best_scale(both, curve)?;
        for k in in_doubt {
            let taking = |account: Account| {
                let mut rival = best.both;
                rival[k].account = account;
                rival
            };
            let [limit, mut code] = [Account::Limit, Account::Code].map(taking);
            let (least, greatest) = slices::ends(&measurements(&few.y, &limit));
            if least >= greatest {
                continue;
            }
            let is_on = Vec::from_iter(few.y.iter().map(|&y| y == both[k].value));
            code[k].of_places = Extent::learn(variables, &few.x, &is_on)?.evidence;
            // A curve that was chosen with the ties would only flatten them.
            let rest = few.between(least, greatest);
            let curve = Survey::new(variables, &rest, Role::Response)?.scale();
            best = best
                .or(on_best_scale(limit, curve))?
                .or(on_best_scale(code, curve))?;
        }
        Ok(Some(best))
    }

    /// The fit of some `readings`.
    fn fit(
        variables: &[Variable],
        readings: &Readings,
        both: [End; 2],
        scale: Scale,
    ) -> Result<Self> {
        let (x, y) = observations(readings, &both, scale);
        let gp = process_for(variables, &both, scale);
        let posterior = gp.fit_with(&x, &y, process::one_run())?;
        let range = both[1].value - both[0].value;
        Ok(Self {
            evidence: posterior.log_marginal_likelihood()
                + scale.log_weight(&measurements(&readings.y, &both))
                + both.iter().map(|end| end.log_density(range)).sum::<f64>(),
            gp: process::like(&gp, &posterior),
            both,
            scale,
            posterior,
        })
    }

    /// The likelier of it and a `rival`, which loses if its fit did not settle.
    fn or(self, rival: Result<Self>) -> Result<Self> {
        let likelier = settled(rival)?.filter(|rival| rival.evidence > self.evidence);
        Ok(likelier.unwrap_or(self))
    }

    /// The values of the low and the high end where those have this `account`, and otherwise as in [`NO_ENDS`].
    pub(super) fn with(&self, account: Account) -> (f64, f64) {
        let [low, high] = self
            .both
            .map(|end| (end.account == account).then_some(end.value));
        (low.unwrap_or(NO_ENDS.0), high.unwrap_or(NO_ENDS.1))
    }

    /// Its model of the `readings`.
    pub(super) fn censored(self, readings: &Readings) -> Result<Quantity> {
        let (x, y) = observations(readings, &self.both, self.scale);
        Ok(Quantity {
            posterior: match x.nrows() > self.posterior.rows() {
                true => self.gp.condition(&x, &y)?,
                false => self.posterior,
            },
            scale: self.scale,
            gp: self.gp,
            greatest: f64::MAX,
        })
    }
}

/// The process of a rival on some `scale`. With less noise than it allows, a tie at an end that is measured would have a
/// probability over 1. The other rivals get such a bound too, or exact readings would favour them.
fn process_for(variables: &[Variable], both: &[End; 2], scale: Scale) -> GaussianProcess {
    let recurring = both.iter().filter(|end| end.count > 1);
    let step = recurring
        .clone()
        .fold(f64::MAX, |least, end| end.step.min(least));
    let width = |end: &End| scale.width(end.value, step);
    let narrowest = recurring.clone().map(width).fold(f64::MAX, f64::min);
    let measured = recurring.filter(|end| end.account == Account::Measured);
    let least = measured.map(width).fold(narrowest, f64::max).powi(2) / std::f64::consts::TAU;
    let variance = Param::auto().bounds(SIGNAL.0, SIGNAL.1);
    let signal = process::signal(variables, variance, Param::auto());
    process::with_noise(signal, Param::auto(), least.max(LEAST_NOISE))
}

/// Those of `y` that are neither at a limit nor codes.
fn measurements(y: &[f64], both: &[End; 2]) -> Vec<f64> {
    let is_plain = |&y: &f64| {
        both.iter()
            .all(|end| end.value != y || end.account == Account::Measured)
    };
    y.iter().copied().filter(is_plain).collect()
}

/// The `readings` that are not codes. One at a limit shows only that the function passes that.
fn observations(
    readings: &Readings,
    [low, high]: &[End; 2],
    scale: Scale,
) -> (Array2<f64>, Observations) {
    let is_kept = |&row: &usize| {
        let y = readings.y[row];
        !low.is(Account::Code, y) && !high.is(Account::Code, y)
    };
    let kept = readings.select(&Vec::from_iter((0..readings.y.len()).filter(is_kept)));
    let interval = |&y: &f64| match y {
        _ if low.is(Account::Limit, y) => (f64::NEG_INFINITY, scale.at(y + 0.5 * low.step)),
        _ if high.is(Account::Limit, y) => (scale.at(y - 0.5 * high.step), f64::INFINITY),
        _ => (scale.at(y), scale.at(y)),
    };
    let (lower, upper): (Vec<_>, Vec<_>) = kept.y.iter().map(interval).unzip();
    (kept.x, Observations::between(&lower, &upper))
}
