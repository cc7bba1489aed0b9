//! The posterior over hyperparameters, by the No-U-Turn sampler.
//!
//! `priors` makes the posterior proper, `support` removes its bounds, and `density` centres and
//! whitens it at its mode. `chain` samples that, and `draws` holds the result.

mod chain;
mod density;
mod diagnostics;
mod draws;
mod options;
mod priors;
mod summary;
mod support;
mod target;

use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

pub use draws::HyperparameterDraws;
pub use options::{SamplingOptions, SamplingStep};
pub use summary::ParameterSummary;

use crate::model::Model;
use crate::{FitOptions, Result, fit, parallel};
use density::{Density, Whitening};
use options::Watch;
use target::Target;

pub(crate) fn sample(
    model: Model,
    mut rng: &mut dyn Rng,
    options: SamplingOptions,
) -> Result<HyperparameterDraws> {
    let SamplingOptions { counts, observer } = options;
    counts.check(&model)?;
    let (target, best) = Target::around(fit::fit(priors::complete(model)?, FitOptions::new())?)?;
    let whitening = Whitening::at_mode(&mut Density::new(&target)?, &best)?;

    let watch = Watch::new(observer);
    let seeds = (0..counts.chains).map(|index| (index, StdRng::from_rng(&mut rng)));
    let mut seeds = Vec::from_iter(seeds).into_iter();
    // A lane runs its chains in turn, so that no more objectives exist than there are lanes.
    let lanes = target.lanes(counts.chains);
    let shares = (1..=lanes).rev().map(|lanes_left| {
        let share = seeds.len().div_ceil(lanes_left);
        Vec::from_iter(seeds.by_ref().take(share))
    });
    let chains = parallel::map(shares, usize::MAX, |share| {
        let run = |(index, rng)| chain::run(index, rng, &target, &whitening, counts, &watch);
        Vec::from_iter(share.into_iter().map(run))
    });
    let chains = chains.into_iter().flatten().collect::<Result<_>>()?;
    HyperparameterDraws::new(target, chains, watch.is_stopped())
}
