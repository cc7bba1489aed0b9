//! Quieter priors for very regular series.
//!
//! The usual priors are stated for the whole variance. Where nearly all of that is a line or a cycle, they
//! would keep a restless level that the readings do not have, and bands many times too wide.

use super::super::measured::structure::Loudness;
use super::fitted::{Account, Fitted};
use crate::error::Result;

/// The share of the variance that is noise at a loudness of 1, and the loudness under which a series is
/// regular.
const USUAL_NOISE: f64 = 0.2;
const REGULAR: f64 = 0.1;

/// The wander of a series that is steady, beside its noise.
const STEADY: f64 = 0.01;

/// Where the level wanders at all, changes of growth keep at least this share of the line's own variance.
const SHARE_OF_A_LINE: f64 = 0.1;

/// The nats that it costs to say that a series is quiet, and that it is steady.
const QUIET_COST: f64 = 3.0;
const STEADY_COST: f64 = 4.0;

/// `fitted`, or the same with a level that is as quiet as its noise, or one that hardly moves.
pub(super) fn if_better(fitted: Fitted) -> Result<Fitted> {
    let noise = variance_of(&fitted, &["noise", "level.memory", "level.swell"])? / USUAL_NOISE;
    if noise > REGULAR {
        return Ok(fitted);
    }
    let of_line = variance_of(&fitted, &["level.linear"])? * fitted.structure.span.powi(2) / 12.0;
    let quiet = Loudness {
        noise,
        wander: noise,
        growth: of_line.clamp(noise, 1.0),
    };
    let steady = Loudness {
        noise,
        wander: STEADY * noise,
        growth: STEADY * noise,
    };
    let mut best = (fitted.evidence()?, None);
    for (loudness, cost) in [(quiet, QUIET_COST), (steady, STEADY_COST)] {
        let trial = fitted.revised(Account {
            loudness,
            ..fitted.account.clone()
        })?;
        if loudness.growth < SHARE_OF_A_LINE * of_line && wanders(&trial)? {
            continue;
        }
        if trial.evidence()? - cost > best.0 {
            best = (trial.evidence()? - cost, Some(trial));
        }
    }
    Ok(best.1.unwrap_or(fitted))
}

/// Whether the level strays from its line by more than the noise does, in one unit of time.
pub(super) fn wanders(fitted: &Fitted) -> Result<bool> {
    let of_walk = variance_of(fitted, &["level.random_walk"])? * fitted.structure.unit();
    let reverting = variance_of(fitted, &["level.spells", "level.memory", "level.swell"])?;
    Ok(of_walk + reverting > variance_of(fitted, &["noise"])?)
}

fn variance_of(fitted: &Fitted, terms: &[&str]) -> Result<f64> {
    let of_one = |term: &&str| fitted.posterior.parameter(&format!("{term}.variance"));
    terms.iter().map(of_one).sum()
}
