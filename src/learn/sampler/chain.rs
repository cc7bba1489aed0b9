//! One chain of the No-U-Turn sampler. Only this file names nuts-rs.

use std::cell::RefCell;
use std::collections::HashMap;

use nuts_rs::{
    Chain as _, CpuLogpFunc, CpuMath, CpuMathError, DiagNutsSettings, HasDims, LogpError, Settings,
    WalnutsOptions,
};
use rand::rngs::StdRng;
use rand::{Rng, RngExt};

use super::density::Density;
use super::modes::Modes;
use super::options::{ChainSettings, SamplingStep};
use super::target::Target;
use super::watch::Watch;
use crate::error::{Error, Result};
use crate::numeric::job;

/// Chains start up to this many standard deviations from the mode, in every direction.
const DISPERSION: f64 = 2.0;

/// A trajectory takes fewer than 2 to this power steps.
const DEPTH: u64 = 8;

/// A step that changes the energy by more is taken again in shorter ones (WALNUTS). Few rows give a
/// funnel, in whose neck no one step size will do. A tighter limit costs more and mixes no better.
const MOST_ENERGY_ERROR: f64 = 2.0;

/// A step that still fails after this many halvings is a divergence.
const MOST_HALVINGS: u64 = 6;

#[derive(Default)]
pub(super) struct Chain {
    /// One `theta` after another.
    pub(super) thetas: Vec<f64>,
    /// The draws whose trajectories diverged.
    pub(super) divergent: Vec<usize>,
}

impl Chain {
    /// Keeps the first `draws`, each of `size` numbers.
    pub(super) fn truncate(&mut self, draws: usize, size: usize) {
        self.thetas.truncate(draws * size);
        self.divergent.retain(|&draw| draw < draws);
    }
}

pub(super) fn run(
    index: usize,
    mut rng: StdRng,
    target: &Target,
    modes: &Modes,
    settings: ChainSettings,
    watch: &Watch,
) -> Result<Chain> {
    let mut chain = Chain::default();
    if watch.is_stopped() {
        return Ok(chain);
    }
    let density = RefCell::new(Density::new(target)?);
    let whitened = Whitened {
        density: &density,
        modes,
    };
    let start = whitened.start(&mut rng);
    let failed = |cause| {
        let remedy = "add `Noise::new()` to the kernel, or give narrower priors";
        Error::unsupported(format!("chain {index} cannot go on: {cause}"), remedy)
    };
    let sampler = nuts_settings(settings).new_chain(index as u64, CpuMath::new(whitened), &mut rng);
    let mut sampler = sampler.map_err(failed)?;
    sampler.set_position(&start).map_err(failed)?;

    let iterations = settings.warm_up + settings.draws;
    for iteration in (0..iterations).take_while(|_| !watch.is_stopped()) {
        job::step(target.rows())?;
        let (z, progress) = sampler.draw().map_err(failed)?;
        let is_warm_up = iteration < settings.warm_up;
        if !is_warm_up {
            chain
                .thetas
                .extend(modes.draw(&mut density.borrow_mut(), &z, &mut rng)?);
            if progress.diverging {
                chain.divergent.push(iteration - settings.warm_up);
            }
        }
        watch.show(SamplingStep {
            chain: index,
            iteration,
            total: settings.chains * iterations,
            is_warm_up,
            is_divergent: progress.diverging,
            evaluations: progress.num_gradients as usize,
        });
    }
    Ok(chain)
}

fn nuts_settings(settings: ChainSettings) -> DiagNutsSettings {
    let mut nuts = DiagNutsSettings {
        num_tune: settings.warm_up as u64,
        num_draws: settings.draws as u64,
        maxdepth: DEPTH,
        walnuts: Some(WalnutsOptions {
            max_error: MOST_ENERGY_ERROR,
            max_step_halvings: MOST_HALVINGS,
            ..Default::default()
        }),
        ..Default::default()
    };
    nuts.adapt_options.step_size_settings.target_accept = settings.target_acceptance;
    nuts
}

/// The density of z.
struct Whitened<'a> {
    density: &'a RefCell<Density>,
    modes: &'a Modes,
}

impl Whitened<'_> {
    /// A dispersed point, drawn closer while its density is far below what a normal one would be.
    fn start(&self, rng: &mut StdRng) -> Vec<f64> {
        let draw = |_| rng.random_range(-DISPERSION..DISPERSION);
        let mut z = Vec::from_iter((0..self.dim()).map(draw));
        let least = -2.0 * DISPERSION.powi(2) * z.len() as f64;
        for _ in 0..f64::MANTISSA_DIGITS {
            match self.modes.at(&mut self.density.borrow_mut(), &z) {
                Ok((value, _)) if value >= least => break,
                _ => z.iter_mut().for_each(|z| *z /= 2.0),
            }
        }
        z
    }
}

#[derive(Debug, thiserror::Error)]
#[error(transparent)]
struct Failure(#[from] Error);

impl LogpError for Failure {
    /// The sampler counts a recoverable failure as a divergence.
    fn is_recoverable(&self) -> bool {
        self.0.is_numerical()
    }
}

impl HasDims for Whitened<'_> {
    fn dim_sizes(&self) -> HashMap<String, u64> {
        HashMap::from([("unconstrained_parameter".into(), self.dim() as u64)])
    }
}

impl CpuLogpFunc for Whitened<'_> {
    type LogpError = Failure;
    type FlowParameters = ();
    type ExpandedVector = Vec<f64>;

    fn dim(&self) -> usize {
        self.modes.dimension()
    }

    fn logp(&mut self, z: &[f64], gradient: &mut [f64]) -> std::result::Result<f64, Failure> {
        let (value, by_z) = self.modes.at(&mut self.density.borrow_mut(), z)?;
        gradient.copy_from_slice(&by_z.to_vec());
        Ok(value)
    }

    fn expand_vector<R: Rng + ?Sized>(
        &mut self,
        _: &mut R,
        z: &[f64],
    ) -> std::result::Result<Vec<f64>, CpuMathError> {
        Ok(z.to_vec())
    }
}
