//! Vectors and matrices whose size is known to the compiler, so that small ones stay in registers.

use std::array::from_fn;
use std::ops::{Add, Mul, Sub};

use crate::simd;

/// From this size a matrix product repays a call into the widest vector instructions.
const WIDE: usize = 6;

#[derive(Debug, Clone, Copy)]
pub(super) struct Vector<const D: usize>(pub(super) [f64; D]);

/// Row by row.
#[derive(Debug, Clone, Copy)]
pub(super) struct Matrix<const D: usize>(pub(super) [[f64; D]; D]);

impl<const D: usize> Vector<D> {
    pub(super) const ZERO: Self = Self([0.0; D]);

    /// `values`, then zeros.
    pub(super) fn padded(values: &[f64]) -> Self {
        Self(from_fn(|i| values.get(i).copied().unwrap_or(0.0)))
    }

    #[inline(always)]
    fn with(mut self, other: Self, operation: impl Fn(f64, f64) -> f64) -> Self {
        for i in 0..D {
            self.0[i] = operation(self.0[i], other.0[i]);
        }
        self
    }

    #[inline(always)]
    pub(super) fn dot(self, other: Self) -> f64 {
        (1..D).fold(self.0[0] * other.0[0], |sum, i| {
            sum + self.0[i] * other.0[i]
        })
    }
}

impl<const D: usize> Add for Vector<D> {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        self.with(other, |a, b| a + b)
    }
}

impl<const D: usize> Sub for Vector<D> {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        self.with(other, |a, b| a - b)
    }
}

impl<const D: usize> Mul<f64> for Vector<D> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, factor: f64) -> Self {
        self.with(Self([factor; D]), |a, b| a * b)
    }
}

impl<const D: usize> Matrix<D> {
    pub(super) const ZERO: Self = Self([[0.0; D]; D]);

    #[inline(always)]
    pub(super) fn from_fn(entry: impl Fn(usize, usize) -> f64) -> Self {
        let mut matrix = Self::ZERO;
        for i in 0..D {
            for j in 0..D {
                matrix.0[i][j] = entry(i, j);
            }
        }
        matrix
    }

    #[inline(always)]
    pub(super) fn transposed(&self) -> Self {
        Self::from_fn(|i, j| self.0[j][i])
    }

    /// The lower triangle on both sides, for a matrix that is symmetric but for rounding.
    #[inline(always)]
    pub(super) fn symmetric(mut self) -> Self {
        for i in 0..D {
            for j in 0..i {
                self.0[j][i] = self.0[i][j];
            }
        }
        self
    }

    #[inline(always)]
    pub(super) fn scaled(self, factor: f64) -> Self {
        Self::from_fn(|i, j| self.0[i][j] * factor)
    }

    /// M + abᵀ.
    #[inline(always)]
    pub(super) fn plus_outer(mut self, a: Vector<D>, b: Vector<D>) -> Self {
        for i in 0..D {
            self.0[i] = (Vector(self.0[i]) + b * a.0[i]).0;
        }
        self
    }

    /// Mᵀv.
    #[inline(always)]
    pub(super) fn transposed_times(&self, v: Vector<D>) -> Vector<D> {
        let mut sum = Vector(self.0[0]) * v.0[0];
        for i in 1..D {
            sum = sum + Vector(self.0[i]) * v.0[i];
        }
        sum
    }

    #[inline(always)]
    fn product(&self, other: &Self) -> Self {
        let mut product = Self::ZERO;
        for i in 0..D {
            product.0[i] = other.transposed_times(Vector(self.0[i])).0;
        }
        product
    }

    #[inline(never)]
    fn wide_product(&self, other: &Self) -> Self {
        simd::vectorised(
            #[inline(always)]
            || self.product(other),
        )
    }
}

impl<const D: usize> Mul<Vector<D>> for &Matrix<D> {
    type Output = Vector<D>;

    #[inline(always)]
    fn mul(self, v: Vector<D>) -> Vector<D> {
        let mut product = Vector::ZERO;
        for i in 0..D {
            product.0[i] = Vector(self.0[i]).dot(v);
        }
        product
    }
}

impl<const D: usize> Mul for &Matrix<D> {
    type Output = Matrix<D>;

    #[inline(always)]
    fn mul(self, other: Self) -> Matrix<D> {
        if const { D < WIDE } {
            self.product(other)
        } else {
            self.wide_product(other)
        }
    }
}
