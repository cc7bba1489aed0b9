//! Several modes laid over each other, so that one chain visits them all (Wang, Jones and Meng
//! 2022).
//!
//! Weights wₖ(u) that add up to 1 share the density p(u) among the modes, and each share is
//! whitened by its own uₖ(z). Chains sample π(z) = Σ p(uₖ)·wₖ(uₖ)·|duₖ/dz|, which has one mode. A
//! draw then takes uₖ with a chance in proportion to term k, and so follows p exactly, whatever the
//! weights are.

use ndarray::Array1;
use rand::RngExt;
use rand::rngs::StdRng;

use super::density::{Density, Whitening};
use crate::error::Result;
use crate::numeric::slices;

/// The most modes, since each costs an evaluation at every step, and the least share of the mass
/// that Laplace's approximation must give one.
const MOST: usize = 6;
const LEAST_SHARE: f64 = 2e-3;

/// Modes within this many standard deviations of each other are one.
const SAME: f64 = 0.5;

/// The weights follow Student's t with these degrees of freedom around each mode, so that they
/// change gently between modes.
const FREEDOM: f64 = 8.0;

pub(super) struct Modes(Vec<Whitening>);

/// One term of π.
struct Term {
    u: Array1<f64>,
    log_value: f64,
    by_z: Array1<f64>,
}

fn log_mass(mode: &Whitening) -> f64 {
    mode.peak + mode.log_volume
}

/// ln Σ exp(value), and each term's share.
fn shares(values: impl Iterator<Item = f64>) -> (f64, Vec<f64>) {
    let mut shares = Vec::from_iter(values);
    let total = slices::softmax(&mut shares);
    (total, shares)
}

impl Modes {
    /// The modes near these `optima`, of which the first is the best.
    pub(super) fn new(density: &mut Density, optima: &[Vec<f64>]) -> Result<Self> {
        let mut modes: Vec<Whitening> = Vec::new();
        for theta in optima {
            let new = match Whitening::at_mode(density, theta) {
                Err(error) if error.is_numerical() && !modes.is_empty() => continue,
                result => result?,
            };
            if modes
                .iter()
                .all(|old| old.whiten(&new.mode).pow2().sum() > SAME * SAME)
            {
                modes.push(new);
            }
        }
        modes.sort_by(|a, b| log_mass(b).total_cmp(&log_mass(a)));
        let least = log_mass(&modes[0]) + LEAST_SHARE.ln();
        modes.retain(|mode| log_mass(mode) >= least);
        modes.truncate(MOST);
        Ok(Self(modes))
    }

    pub(super) fn dimension(&self) -> usize {
        self.0[0].mode.len()
    }

    /// ln π(z), which is near zero at z = 0, and its gradient.
    pub(super) fn at(&self, density: &mut Density, z: &[f64]) -> Result<(f64, Array1<f64>)> {
        let terms = self.terms(density, z)?;
        let (total, shares) = shares(terms.iter().map(|term| term.log_value));
        let mut gradient = Array1::zeros(z.len());
        for (term, share) in terms.iter().zip(shares) {
            gradient.scaled_add(share, &term.by_z);
        }
        Ok((total - log_mass(&self.0[0]), gradient))
    }

    /// A draw of `theta`, from a draw of z.
    pub(super) fn draw(
        &self,
        density: &mut Density,
        z: &[f64],
        rng: &mut StdRng,
    ) -> Result<Vec<f64>> {
        if let [only] = &self.0[..] {
            return Ok(density.theta(&only.colour(z)));
        }
        let terms = self.terms(density, z)?;
        let shares = shares(terms.iter().map(|term| term.log_value)).1;
        let mut left = rng.random::<f64>();
        let chosen = shares.iter().position(|share| {
            left -= share;
            left < 0.0
        });
        Ok(density.theta(&terms[chosen.unwrap_or(0)].u))
    }

    /// The terms whose density can be computed, of which there must be one.
    fn terms(&self, density: &mut Density, z: &[f64]) -> Result<Vec<Term>> {
        let mut terms = Vec::new();
        let mut failure = None;
        for (k, mode) in self.0.iter().enumerate() {
            let u = mode.colour(z);
            match density.at(&u) {
                Ok((value, by_u)) => {
                    let (log_weight, weight_by_u) = self.log_weight(k, &u);
                    terms.push(Term {
                        log_value: value + log_weight + mode.log_volume,
                        by_z: (by_u + weight_by_u).dot(&mode.root),
                        u,
                    });
                }
                Err(error) if error.is_numerical() => failure = Some(error),
                Err(error) => return Err(error),
            }
        }
        failure.filter(|_| terms.is_empty()).map_or(Ok(terms), Err)
    }

    /// ln wₖ(u) and its gradient.
    fn log_weight(&self, k: usize, u: &Array1<f64>) -> (f64, Array1<f64>) {
        let power = -0.5 * (FREEDOM + u.len() as f64);
        let claim = |mode: &Whitening| {
            let z = mode.whiten(u);
            let base = 1.0 + z.dot(&z) / FREEDOM;
            (
                mode.peak + power * base.ln(),
                z.dot(&mode.inverse) * (2.0 * power / (FREEDOM * base)),
            )
        };
        let claims = Vec::from_iter(self.0.iter().map(claim));
        let (total, shares) = shares(claims.iter().map(|claim| claim.0));
        let mut gradient = claims[k].1.clone();
        for ((_, slope), share) in claims.iter().zip(shares) {
            gradient.scaled_add(-share, slope);
        }
        (claims[k].0 - total, gradient)
    }
}
