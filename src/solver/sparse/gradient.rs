//! The gradient of the bound, by hyperparameter and by inducing point.
//!
//! With ln |K| counted q times, S = I − B⁻¹ and α = Λ⁻¹(Y − VᵀU), its derivatives are
//!
//! | by | |
//! |---|---|
//! | K(Z, X) | L⁻ᵀ(Uαᵀ + q·SVΛ⁻¹) |
//! | K(Z, Z) | −½·L⁻ᵀ(UUᵀ + q·(VΛ⁻¹Vᵀ − S))L⁻¹ |
//! | kᵢᵢ | −½·q/λᵢ |
//! | λᵢ | ½·(αᵢᵀαᵢ − q/λᵢ + q·(kᵢᵢ − vᵢᵀSvᵢ)/λᵢ²) |
//!
//! and the kernel contracts each with its own derivatives.

use std::ops::Range;

use ndarray::{Array2, ArrayView2, s};

use super::basis::Basis;
use super::factors::{Factors, scale_columns};
use super::shards;
use crate::data::points::Block;
use crate::error::Result;
use crate::kernel::Gradient;
use crate::numeric::{linalg, simd};
use crate::solver::Design;
use crate::solver::derivatives::{Derivatives, Movable};

/// The gradient of some of the terms.
struct Sums {
    parameters: Vec<f64>,
    /// By inducing coordinate, if those are wanted.
    inducing: Vec<f64>,
    /// By λᵢ for consecutive rows, if those are wanted.
    noise: Option<Vec<f64>>,
}

/// S and U, to be applied to V. Where it is accurate enough they are L⁻ᵀSL⁻¹ and L⁻ᵀU instead, to
/// be applied to K(Z, X), which saves two solves for every row.
struct Weights {
    shrinkage: Array2<f64>,
    mean: Array2<f64>,
    are_whitened: bool,
}

/// Adds the gradient that is `wanted`, given the mean `u` of the whitened inducing values.
pub(super) fn add(
    factors: &Factors,
    design: Design,
    targets: ArrayView2<f64>,
    u: Array2<f64>,
    mut wanted: Derivatives,
) -> Result<()> {
    let basis = &factors.basis;
    let z = &*basis.inducing;
    let q = wanted.draws;
    let wants_noise = wanted.noise.is_some();
    let mut gradient = wanted.for_kernel(Some((Movable::InducingPoints, z)))?;
    let count = gradient.parameters.len();
    let coordinates = usize::from(gradient.wants_inputs()) * z.rows() * z.columns();
    let zero = || Sums {
        parameters: vec![0.0; count],
        inducing: vec![0.0; coordinates],
        noise: wants_noise.then(Vec::new),
    };
    let shrinkage = shrinkage(factors);
    let mut sums = zero();
    sums.add_inducing(factors, &shrinkage, &u, q);
    let weights = Weights::new(basis, design, shrinkage, u);
    let by_rows = shards::sum(design.rows(), z.rows(), zero, |sums, rows| {
        sums.add_rows(basis, &weights, design, targets, q, rows);
    });
    shards::Total::add(&mut sums, by_rows);

    simd::add_scaled(gradient.parameters, 1.0, &sums.parameters);
    for (c, column) in sums.inducing.chunks(z.rows()).enumerate() {
        simd::add_scaled(gradient.input(c).expect("inputs are wanted"), 1.0, column);
    }
    let by_diagonal = sums.noise.into_iter().flatten().enumerate();
    wanted.add_noise(&basis.covariance, by_diagonal);
    Ok(())
}

/// S.
fn shrinkage(factors: &Factors) -> Array2<f64> {
    let mut inverse = factors.precision.clone();
    inverse.invert();
    let mut shrinkage = -inverse.to_symmetric();
    shrinkage.diag_mut().mapv_inplace(|s| 1.0 + s);
    shrinkage
}

impl Weights {
    fn new(basis: &Basis, design: Design, shrinkage: Array2<f64>, mut mean: Array2<f64>) -> Self {
        let direct = basis.unwhiten(shrinkage.clone());
        let error = basis.rounding(direct.diag().iter().copied(), design);
        let are_whitened = error > f64::EPSILON.sqrt();
        if !are_whitened {
            basis.factor.solve_transposed(mean.view_mut());
        }
        Self {
            shrinkage: if are_whitened { shrinkage } else { direct },
            mean,
            are_whitened,
        }
    }
}

impl shards::Total for Sums {
    fn add(&mut self, other: Self) {
        simd::add_scaled(&mut self.parameters, 1.0, &other.parameters);
        simd::add_scaled(&mut self.inducing, 1.0, &other.inducing);
        if let Some(noise) = &mut self.noise {
            noise.extend(other.noise.into_iter().flatten());
        }
    }
}

impl Sums {
    /// Adds the gradient of sum(W ∘ K(Z, x)), with Z moving on the left alone.
    fn contract(&mut self, basis: &Basis, x: Block, weights: &Array2<f64>) {
        let mut gradient = Gradient::new(&mut self.parameters);
        if !self.inducing.is_empty() {
            gradient = gradient.with_inputs(&mut self.inducing, basis.size());
        }
        let weights = weights.t().to_slice().expect("column-major");
        (basis.covariance.signal()).contract(basis.inducing.all(), x, weights, gradient);
    }

    /// The term of K(Z, Z), which must come first.
    fn add_inducing(
        &mut self,
        factors: &Factors,
        shrinkage: &Array2<f64>,
        u: &Array2<f64>,
        q: f64,
    ) {
        let basis = &factors.basis;
        let mut whitened = (factors.outer.to_symmetric() - shrinkage) * (-0.5 * q);
        linalg::multiply_add(whitened.view_mut(), -0.5, u.view(), u.t());
        let mut weights = basis.unwhiten(whitened);
        (weights.diag_mut()).mapv_inplace(|w| w * (1.0 + basis.nugget));
        self.contract(basis, basis.inducing.all(), &weights);
        // Z is on both sides.
        simd::scale(&mut self.inducing, 2.0);
    }

    /// The terms of K(Z, X), kᵢᵢ and λᵢ.
    fn add_rows(
        &mut self,
        basis: &Basis,
        weights: &Weights,
        design: Design,
        targets: ArrayView2<f64>,
        q: f64,
        rows: Range<usize>,
    ) {
        let covariance = &basis.covariance;
        let x = design.x.block(rows.clone());
        let noise = design.row_noise(covariance, rows.clone());
        let v = match weights.are_whitened {
            true => basis.project(basis.values(x)),
            false => basis.cross(basis.values(x)),
        };
        let mut alpha = -linalg::product(weights.mean.t(), v.view());
        alpha += &targets.slice(s![rows, ..]).t();
        scale_columns(&mut alpha, &Vec::from_iter(noise.iter().map(|n| n.recip())));
        let mut by_cross = linalg::product(weights.shrinkage.view(), v.view());

        let scales = Vec::from_iter(noise.iter().map(|noise| q / noise));
        let mut by_noise = covariance.signal().variances(x);
        let columns = linalg::columns(&v).zip(linalg::columns(&by_cross));
        for (i, ((v, shrunk), alpha)) in columns.zip(linalg::columns(&alpha)).enumerate() {
            let variance = by_noise[i] - simd::dot(v, shrunk);
            by_noise[i] = 0.5 * (simd::dot(alpha, alpha) + scales[i] * (variance / noise[i] - 1.0));
        }
        covariance.contract_row_noise(x, &by_noise, Gradient::new(&mut self.parameters));
        if let Some(noise) = &mut self.noise {
            noise.extend(by_noise);
        }

        let by_variance = Vec::from_iter(scales.iter().map(|scale| -0.5 * scale));
        let gradient = Gradient::new(&mut self.parameters);
        (covariance.signal()).contract_variances(x, &by_variance, gradient);

        scale_columns(&mut by_cross, &scales);
        linalg::multiply_add(by_cross.view_mut(), 1.0, weights.mean.view(), alpha.view());
        if weights.are_whitened {
            basis.factor.solve_transposed(by_cross.view_mut());
        }
        self.contract(basis, x, &by_cross);
    }
}
