//! One chain of the No-U-Turn sampler. Only this file names nuts-rs.

use std::collections::HashMap;

use nuts_rs::{Chain as _, CpuLogpFunc, CpuMath, CpuMathError, HasDims, LogpError};
use nuts_rs::{DiagNutsSettings, Settings};
use rand::rngs::StdRng;
use rand::{Rng, RngExt};

use super::SamplingStep;
use super::density::{Density, Whitening};
use super::options::{Counts, Watch};
use super::support::Support;
use super::target::Target;
use crate::{Error, Result};

/// Chains start up to this many standard deviations from the mode, in every direction.
const DISPERSION: f64 = 2.0;

/// A trajectory takes fewer than 2 to this power steps.
const DEPTH: u64 = 8;

#[derive(Default)]
pub(super) struct Chain {
    /// One `theta` after another.
    pub(super) thetas: Vec<f64>,
    pub(super) divergences: usize,
}

pub(super) fn run(
    index: usize,
    mut rng: StdRng,
    target: &Target,
    whitening: &Whitening,
    counts: Counts,
    watch: &Watch,
) -> Result<Chain> {
    let mut chain = Chain::default();
    if watch.is_stopped() {
        return Ok(chain);
    }
    let density = Density::new(target)?;
    let mut whitened = Whitened { density, whitening };
    let start = whitened.start(&mut rng);
    let settings = DiagNutsSettings {
        num_tune: counts.warm_up as u64,
        num_draws: counts.draws as u64,
        maxdepth: DEPTH,
        ..Default::default()
    };
    let failed = |cause| {
        let remedy = "add `Noise::new()` to the kernel, or give narrower priors";
        Error::unsupported(format!("chain {index} cannot go on: {cause}"), remedy)
    };
    let sampler = settings.new_chain(index as u64, CpuMath::new(whitened), &mut rng);
    let mut sampler = sampler.map_err(failed)?;
    sampler.set_position(&start).map_err(failed)?;

    let iterations = counts.warm_up + counts.draws;
    for iteration in (0..iterations).take_while(|_| !watch.is_stopped()) {
        let (z, progress) = sampler.draw().map_err(failed)?;
        let is_warm_up = iteration < counts.warm_up;
        if !is_warm_up {
            let theta = |(parameter, u)| Support::of(parameter).image(u).theta;
            let draw = target.parameters().zip(whitening.colour(&z)).map(theta);
            chain.thetas.extend(draw);
            chain.divergences += usize::from(progress.diverging);
        }
        watch.show(&SamplingStep {
            chain: index,
            iteration,
            total: counts.chains * iterations,
            is_warm_up,
            is_divergent: progress.diverging,
            evaluations: progress.num_gradients as usize,
        });
    }
    Ok(chain)
}

/// The density of z.
struct Whitened<'a> {
    density: Density,
    whitening: &'a Whitening,
}

impl Whitened<'_> {
    /// A dispersed point, drawn closer while its density is far below what a normal one would be.
    fn start(&mut self, rng: &mut StdRng) -> Vec<f64> {
        let draw = |_| rng.random_range(-DISPERSION..DISPERSION);
        let mut z = Vec::from_iter((0..self.dim()).map(draw));
        let least = self.whitening.peak - 2.0 * DISPERSION.powi(2) * z.len() as f64;
        for _ in 0..f64::MANTISSA_DIGITS {
            match self.density.at(&self.whitening.colour(&z)) {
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
        self.whitening.root.ncols()
    }

    fn logp(&mut self, z: &[f64], gradient: &mut [f64]) -> std::result::Result<f64, Failure> {
        let (value, by_u) = self.density.at(&self.whitening.colour(z))?;
        gradient.copy_from_slice(&by_u.dot(&self.whitening.root).to_vec());
        Ok(value - self.whitening.peak)
    }

    fn expand_vector<R: Rng + ?Sized>(
        &mut self,
        _: &mut R,
        z: &[f64],
    ) -> std::result::Result<Vec<f64>, CpuMathError> {
        Ok(z.to_vec())
    }
}
