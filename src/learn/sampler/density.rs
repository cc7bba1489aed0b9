//! The posterior density without bounds, and coordinates in which it is roughly standard normal.

use ndarray::{Array1, Array2, aview1};

use super::support::Support;
use super::target::Target;
use crate::error::{Error, Result};
use crate::inference::Purpose;
use crate::learn::objective::{Packer, Set};
use crate::numeric::linalg::{Lower, symmetric_eigen};
use crate::optim::{Lbfgs, Optimiser, Problem};

/// The longest step of a finite difference in u.
const LONGEST_STEP: f64 = 0.25;

/// The most standard deviations, in steps, that the curvature is trusted for.
const WIDEST: f64 = 12.0;

/// ln p(u) = objective(θ(u)) + Σ ln |dθ/du|.
pub(super) struct Density {
    set: Set,
    packer: Packer,
    /// Of each θ in its unit.
    supports: Vec<Support>,
    units: Vec<f64>,
}

impl Density {
    pub(super) fn new(target: &Target) -> Result<Self> {
        Ok(Self {
            set: target.set()?,
            packer: target.packer.clone(),
            supports: target.supports(),
            units: target
                .packer
                .free
                .iter()
                .map(|free| free.binary_unit())
                .collect(),
        })
    }

    /// The value and the gradient at `u`.
    pub(super) fn at(&mut self, u: &Array1<f64>) -> Result<(f64, Array1<f64>)> {
        let images = Vec::from_iter(self.supports.iter().zip(u).map(|(s, &u)| s.image(u)));
        let theta = self.theta(u);
        if !theta.iter().all(|theta| theta.is_finite()) {
            return Err(Error::NotFinite { what: "`theta`" });
        }
        let mut gradient = vec![0.0; theta.len()];
        let mut value = self
            .packer
            .differentiate(&theta, &mut gradient, |values, by_value| {
                let score = self
                    .set
                    .differentiate(values, Purpose::Optimise, by_value, None)?;
                Ok(score.log_likelihood)
            })?;
        for ((slope, image), unit) in gradient.iter_mut().zip(images).zip(&self.units) {
            value += image.log_jacobian;
            *slope = *slope * unit * image.jacobian + image.log_jacobian_slope;
        }
        Ok((value, gradient.into()))
    }

    /// The `theta` of `u`.
    pub(super) fn theta(&self, u: &Array1<f64>) -> Vec<f64> {
        self.supports
            .iter()
            .zip(u)
            .zip(&self.units)
            .map(|((s, &u), unit)| s.image(u).theta * unit)
            .collect()
    }

    /// The mode near `theta`. The Jacobian moves it off any bound that a fit ended on.
    fn mode(&mut self, theta: &[f64]) -> Result<Array1<f64>> {
        let start = Vec::from_iter(
            self.supports
                .iter()
                .zip(theta)
                .zip(&self.units)
                .map(|((s, t), unit)| s.preimage(t / unit)),
        );
        let function = |u: &[f64], slope: &mut [f64]| {
            let (value, gradient) = self.at(&aview1(u).to_owned())?;
            slope.copy_from_slice(&gradient.to_vec());
            Ok(value)
        };
        let best = Lbfgs::new().solve(Problem::maximise(function, &start))?;
        Ok(best.point.into())
    }

    /// A step h along axis `k` within about a standard deviation of the mode, and h times column
    /// `k` of the negated Hessian. A period can need a step a million times shorter than a
    /// variance.
    fn probe(&mut self, mode: &Array1<f64>, peak: f64, k: usize) -> Result<(f64, Array1<f64>)> {
        let mut step = LONGEST_STEP;
        while step > f64::EPSILON {
            let sides = [-step, step].map(|step| {
                let mut u = mode.clone();
                u[k] += step;
                self.at(&u)
            });
            match sides {
                [Ok(before), Ok(after)] if 2.0 * peak - before.0 - after.0 <= 1.0 => {
                    return Ok((step, 0.5 * (before.1 - after.1)));
                }
                [Err(error), _] | [_, Err(error)] if !error.is_numerical() => return Err(error),
                _ => step /= 3.0,
            }
        }
        // The mode is on the edge of what factorises, so warm-up has to find the scale.
        let column = Array1::from_shape_fn(mode.len(), |i| f64::from(i == k) / LONGEST_STEP);
        Ok((LONGEST_STEP, column))
    }
}

/// u = mode + root·z, where root·rootᵀ is the covariance of Laplace's approximation. It acts as a
/// dense mass matrix, and leaves warm-up only the scales to correct.
pub(super) struct Whitening {
    pub(super) mode: Array1<f64>,
    pub(super) root: Array2<f64>,
    /// The inverse of `root`, and ln |root|.
    pub(super) inverse: Array2<f64>,
    pub(super) log_volume: f64,
    /// The log density at the mode.
    pub(super) peak: f64,
}

impl Whitening {
    pub(super) fn at_mode(density: &mut Density, theta: &[f64]) -> Result<Self> {
        let mode = density.mode(theta)?;
        let size = theta.len();
        let peak = density.at(&mode)?.0;
        let probes = (0..size).map(|k| density.probe(&mode, peak, k));
        let (steps, columns): (Vec<_>, Vec<_>) = probes.collect::<Result<_>>()?;
        let curvature = Lower::from_fn(size, |i, j| {
            0.5 * (steps[i] * columns[j][i] + steps[j] * columns[i][j])
        });
        let (values, vectors) = symmetric_eigen(&curvature)?;
        let widths = values.mapv(|value| value.abs().sqrt().recip().min(WIDEST));
        let root = Array2::from_shape_fn((size, size), |(i, j)| {
            steps[i] * vectors[(i, j)] * widths[j]
        });
        let inverse = Array2::from_shape_fn((size, size), |(j, i)| {
            vectors[(i, j)] / (steps[i] * widths[j])
        });
        let log_volume = steps.iter().chain(&widths).map(|size| size.ln()).sum();
        Ok(Self {
            mode,
            root,
            inverse,
            log_volume,
            peak,
        })
    }

    pub(super) fn whiten(&self, u: &Array1<f64>) -> Array1<f64> {
        self.inverse.dot(&(u - &self.mode))
    }

    pub(super) fn colour(&self, z: &[f64]) -> Array1<f64> {
        &self.mode + self.root.dot(&aview1(z))
    }
}
