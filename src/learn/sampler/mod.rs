//! The posterior over hyperparameters, by the No-U-Turn sampler.
//!
//! `target` is the posterior, `support` removes its bounds, `density` whitens it at each mode, and
//! `modes` lays those over each other. `chain` samples that, `watch` shows its steps to the
//! observer, and `draws` holds the result.

mod chain;
mod density;
mod diagnostics;
mod draws;
mod modes;
mod options;
mod summary;
mod support;
mod target;
mod watch;

use std::sync::Arc;

use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

use crate::data::Data;
use crate::error::Result;
use crate::model::Model;
use crate::numeric::parallel;
use density::Density;
use modes::Modes;
use target::Target;
use watch::Watch;

pub use draws::HyperparameterDraws;
pub use options::{SamplingOptions, SamplingStep};
pub use summary::ParameterSummary;

pub(crate) fn sample(
    model: Arc<Model>,
    data: Data,
    mut rng: &mut dyn Rng,
    options: SamplingOptions,
) -> Result<HyperparameterDraws> {
    let SamplingOptions { settings, observer } = options;
    settings.check(&model)?;
    let (target, optima) = Target::new(model, data)?;
    let modes = Modes::new(&mut Density::new(&target)?, &optima)?;

    let watch = Watch::new(observer, settings.chains);
    let seeds = (0..settings.chains).map(|index| (index, StdRng::from_rng(&mut rng)));
    let mut seeds = Vec::from_iter(seeds).into_iter();
    // A lane runs its chains in turn, so that no more objectives exist than there are lanes.
    let lanes = target.lanes(settings.chains);
    let shares = (1..=lanes).rev().map(|lanes_left| {
        let share = seeds.len().div_ceil(lanes_left);
        Vec::from_iter(seeds.by_ref().take(share))
    });
    let chains = parallel::map(shares, usize::MAX, |share| {
        let run = |(index, rng)| chain::run(index, rng, &target, &modes, settings, &watch);
        Vec::from_iter(share.into_iter().map(run))
    });
    let mut chains: Vec<_> = chains.into_iter().flatten().collect::<Result<_>>()?;
    // A chain may have run ahead of the observer that stopped it.
    for (index, chain) in chains.iter_mut().enumerate() {
        if let Some(iterations) = watch.seen(index) {
            chain.truncate(
                iterations.saturating_sub(settings.warm_up),
                modes.dimension(),
            );
        }
    }
    HyperparameterDraws::new(target, chains, watch.is_stopped())
}
