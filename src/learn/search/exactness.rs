//! Whether there is any noise at all.
//!
//! The default prior of the noise keeps a few noisy rows from being interpolated, and so would take
//! a few exact ones for noisy. So "there is no noise" is a second model, with prior odds of its own.
//! A few rows seldom settle which is true, and to take noisy rows for exact is by far the costlier
//! mistake. So the noise is not that of the likelier model, but its average over the two.

use std::rc::Rc;

use super::local::{Candidate, LocalSearch};
use super::space::Space;
use crate::error::Result;
use crate::learn::objective::{Automatic, Criterion, Free};
use crate::numeric::linalg::Lower;
use crate::numeric::special::logistic;

/// The logarithm of the prior odds of no noise.
const PRIOR_ODDS: f64 = -4.0;

/// That of the odds of little or none in one output, where another has none: 2 to 1, by Laplace's
/// rule of succession.
const ODDS_BESIDE_EXACT: f64 = std::f64::consts::LN_2;

/// The lengths that those odds allow for. More can be tuned to pass through noisy readings by luck,
/// so each costs the model without noise ½·ln n (Schwarz 1978).
const FREE_LENGTHS: usize = 2;

/// On more rows than these, noise that is still in doubt is too faint to matter.
const FEW_ROWS: f64 = 200.0;

/// Over this curvature of the log likelihood, noise has been seen too often to be in doubt.
const PLAINLY_THERE: f64 = 5.0;

/// The estimate that allows for there being no noise, if that is in doubt at `best`, where the
/// likelihood has this `hessian`. Tied rows add their `evidence`.
pub(super) fn weigh(
    local: &mut LocalSearch,
    criterion: &mut Criterion,
    automatic: &Automatic,
    best: &Candidate,
    hessian: &Lower,
    evidence: f64,
) -> Result<Option<Candidate>> {
    let space = local.space.clone();
    let Noises { absent, doubtful } = Noises::at(best, &space, criterion, automatic, hessian)?;
    if doubtful.is_empty() || space.is_latent || evidence == f64::NEG_INFINITY {
        return Ok(None);
    }
    let least = automatic.rounding_variance().ln();

    // A term that had left its job to the noise has faded, and only a fresh start brings it back.
    let mut fresh = criterion.initial();
    absent.iter().for_each(|&k| fresh[k] = best.theta[k]);
    let silence = |k: usize, free: &mut Free| {
        if doubtful.contains(&k) {
            free.hold_at(least);
        }
    };
    let Some(exact) = optimum_where(local, criterion, silence, &[&best.theta, &fresh])? else {
        return Ok(None);
    };

    let lengths: usize = space.scales.iter().map(|scale| scale.lengths.len()).sum();
    let tuning = 0.5 * (criterion.rows() as f64).ln() * lengths.saturating_sub(FREE_LENGTHS) as f64;
    let evidence = evidence - tuning;

    // The two models may explain the data in quite different ways. The likelier way is taken, with
    // as much noise as it has room for.
    let odds_of_way = if absent.is_empty() {
        PRIOR_ODDS
    } else {
        ODDS_BESIDE_EXACT
    };
    let mut noisy = best.clone();
    if exact.value + odds_of_way + evidence > best.value {
        let hold_others = |k: usize, free: &mut Free| {
            if !doubtful.contains(&k) {
                free.bounds = (exact.theta[k], exact.theta[k]);
            }
        };
        noisy = optimum_where(local, criterion, hold_others, &[&exact.theta])?.unwrap_or(noisy);
    }
    let (_, chance_of_noise) = logistic(exact.value + PRIOR_ODDS + evidence - noisy.value);
    doubtful
        .iter()
        .for_each(|&k| noisy.theta[k] += chance_of_noise.ln());
    let scored = local.rank(criterion, &[], [noisy.theta])?.pop();
    Ok(scored.map(|scored| Candidate {
        stop: best.stop,
        ..scored
    }))
}

/// The places in `theta` of the noises that have the default prior.
struct Noises {
    /// Those on their floor.
    absent: Vec<usize>,
    /// Those that might be none at all.
    doubtful: Vec<usize>,
}

impl Noises {
    fn at(
        best: &Candidate,
        space: &Space,
        criterion: &Criterion,
        automatic: &Automatic,
        hessian: &Lower,
    ) -> Result<Self> {
        let learnt = (space.noises.iter().copied()).filter(|&k| space.free[k].has_weak_prior());
        let (absent, mut doubtful): (Vec<usize>, Vec<usize>) =
            learnt.partition(|&k| best.theta[k] <= space.free[k].bounds.0);
        let values = criterion.packer.unpack(&best.theta)?;
        let rows_of = |k: usize| {
            let in_reference = automatic.rows_reached(space.free[k].index, &values);
            in_reference as f64 * criterion.rows() as f64 / automatic.x.rows() as f64
        };
        doubtful.retain(|&k| hessian[(k, k)].abs() < PLAINLY_THERE && rows_of(k) <= FEW_ROWS);
        // Rounded readings that agree are no proof of agreement beyond their last digit.
        doubtful.retain(|&k| best.theta[k] > automatic.rounding_variance().ln());
        Ok(Self { absent, doubtful })
    }
}

/// The best optimum from some `starts`, once `restrict` has changed each free parameter.
fn optimum_where(
    local: &mut LocalSearch,
    criterion: &mut Criterion,
    restrict: impl Fn(usize, &mut Free),
    starts: &[&[f64]],
) -> Result<Option<Candidate>> {
    let space = local.space.clone();
    let mut restricted = Space::clone(&space);
    (restricted.free.iter_mut().enumerate()).for_each(|(k, free)| restrict(k, free));
    criterion.packer.free.clone_from(&restricted.free);
    local.space = Rc::new(restricted);

    let mut found: Option<Candidate> = None;
    for start in starts {
        let end = local.optimise(criterion, start, found.as_slice())?;
        found = end
            .into_iter()
            .chain(found)
            .max_by(|a, b| a.value.total_cmp(&b.value));
    }
    criterion.packer.free.clone_from(&space.free);
    local.space = space;
    Ok(found)
}
