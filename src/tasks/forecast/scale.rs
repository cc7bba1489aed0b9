//! The scale on which a series is modelled.

use ndarray::Array1;

use crate::numeric::special::{normal_cdf, normal_log_density};

#[derive(Debug, Clone, Copy, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(rename_all = "snake_case")
)]
pub(super) enum Curve {
    Identity,
    Root,
    Log,
}

/// z = (curve(y) − centre)/spread.
#[derive(Debug, Clone, Copy)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct Scale {
    pub(super) curve: Curve,
    centre: f64,
    spread: f64,
}

impl Scale {
    /// The scale that standardises `y`, if the curve takes it. A constant gets a tenth of its size,
    /// or 1, as its spread.
    pub(super) fn new(curve: Curve, y: &Array1<f64>) -> Option<Self> {
        let z = y.mapv(|y| {
            Self {
                curve,
                centre: 0.0,
                spread: 1.0,
            }
            .forward(y)
        });
        let centre = z.mean().filter(|centre| centre.is_finite())?;
        let spreads = [
            z.std(0.0) * f64::from(z.std(0.0) > 1e-13 * centre.abs()),
            0.1 * centre.abs(),
            1.0,
        ];
        Some(Self {
            curve,
            centre,
            spread: spreads.into_iter().find(|spread| spread.is_normal())?,
        })
    }

    /// It is not finite where the curve does not take `y`.
    pub(super) fn forward(&self, y: f64) -> f64 {
        let curved = match self.curve {
            Curve::Identity => y,
            Curve::Root => y.sqrt(),
            Curve::Log => y.ln(),
        };
        (curved - self.centre) / self.spread
    }

    pub(super) fn back(&self, z: f64) -> f64 {
        let curved = self.centre + self.spread * z;
        match self.curve {
            Curve::Identity => curved,
            Curve::Root => curved.max(0.0).powi(2),
            Curve::Log => curved.exp(),
        }
    }

    /// Σ ln(dz/dy).
    pub(super) fn jacobian(&self, y: &Array1<f64>) -> f64 {
        let log_slope = |y: f64| match self.curve {
            Curve::Identity => 0.0,
            Curve::Root => -0.5 * (4.0 * y).ln(),
            Curve::Log => -y.ln(),
        };
        y.iter().map(|&y| log_slope(y) - self.spread.ln()).sum()
    }

    /// The mean of y where z is normal.
    pub(super) fn mean(&self, mean: f64, variance: f64) -> f64 {
        let m = self.centre + self.spread * mean;
        let s = self.spread * variance.sqrt();
        match self.curve {
            Curve::Identity => m,
            Curve::Root => ((m * m + s * s) * normal_cdf(m / s)
                + m * s * normal_log_density(m / s, 1.0).exp())
            .max(0.0),
            Curve::Log => (m + 0.5 * s * s).exp(),
        }
    }
}
