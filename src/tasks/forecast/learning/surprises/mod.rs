//! The search for events and wild readings: make `proposals`, learn with them, and reach a `verdict` on each.
//! Those that are `recurring` join a season.

mod proposals;
mod recurring;
mod verdict;

use super::fitted::{Account, Fitted};
use crate::error::Result;

const ROUNDS: usize = 5;

/// The nats that it costs to say where a shift or a wild reading is, and how large.
pub(super) const COST: f64 = 10.0;

/// The fewest rows for each event or wild reading.
const ROWS_FOR_EACH: usize = 5;

/// A wild reading is on another level if it is within this share of the distance to that.
const ALIKE: f64 = 0.25;

/// How another account is brought to the readings.
pub(super) type Revise<'r, 'a> = &'r dyn Fn(&Fitted<'a>, Account) -> Result<Fitted<'a>>;

/// `fitted` with the events and wild readings that pay for themselves. A pulse `may_add_season`.
pub(super) fn settle<'a>(
    mut fitted: Fitted<'a>,
    may_add_season: bool,
    revise: Revise<'_, 'a>,
) -> Result<Fitted<'a>> {
    let mut tried = Vec::new();
    for _ in 0..ROUNDS {
        let proposed = proposals::of(&fitted, &mut tried)?;
        let is_new = proposed.count() > fitted.account.count();
        if proposed.count() == 0 {
            break;
        }
        let trial = if is_new {
            revise(&fitted, proposed)?
        } else {
            fitted.clone()
        };
        let kept = verdict::paying(&trial, may_add_season)?;
        if kept.has_events_of(&fitted.account) {
            break;
        }
        fitted = match kept.has_events_of(&trial.account) {
            true => trial,
            false => revise(&trial, kept)?,
        };
    }
    Ok(fitted)
}

impl Account {
    pub(super) fn count(&self) -> usize {
        self.events.len() + self.wild.len()
    }

    /// The same, with each run of wild readings as one.
    pub(crate) fn episodes(&self) -> usize {
        self.events.len() + self.wild.chunk_by(|a, b| a + 1 == *b).count()
    }

    fn has_events_of(&self, other: &Self) -> bool {
        (&self.events, &self.wild) == (&other.events, &other.wild)
    }
}
