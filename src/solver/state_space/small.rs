//! Vectors and matrices whose size is known to the compiler, so that small ones stay in registers.

use std::array::from_fn;

use super::algebra::{Matrix, Vector};
use super::stack::Blocks;
use crate::numeric::simd;

/// From this size a matrix product repays a call into the widest vector instructions.
const WIDE: usize = 6;

/// Row by row.
#[derive(Debug, Clone, Copy)]
pub(super) struct Small<const D: usize>([[f64; D]; D]);

impl<const D: usize> Vector for [f64; D] {
    fn padded(values: &[f64]) -> Self {
        from_fn(|i| values.get(i).copied().unwrap_or(0.0))
    }

    fn entries(&self) -> &[f64] {
        self
    }

    #[inline(always)]
    fn dot(&self, other: &Self) -> f64 {
        (1..D).fold(self[0] * other[0], |sum, i| sum + self[i] * other[i])
    }

    #[inline(always)]
    fn scaled(&self, factor: f64) -> Self {
        let mut scaled = *self;
        for i in 0..D {
            scaled[i] = self[i] * factor;
        }
        scaled
    }

    #[inline(always)]
    fn plus(mut self, factor: f64, other: &Self) -> Self {
        for i in 0..D {
            self[i] += factor * other[i];
        }
        self
    }
}

impl<const D: usize> Small<D> {
    #[inline(always)]
    fn from_fn(entry: impl Fn(usize, usize) -> f64) -> Self {
        let mut matrix = Self([[0.0; D]; D]);
        for i in 0..D {
            for j in 0..D {
                matrix.0[i][j] = entry(i, j);
            }
        }
        matrix
    }

    #[inline(always)]
    fn transposed(&self) -> Self {
        Self::from_fn(|i, j| self.0[j][i])
    }

    #[inline(always)]
    fn plain_product(&self, other: &Self) -> Self {
        let mut product = *self;
        for i in 0..D {
            product.0[i] = other.transposed_times(&self.0[i]);
        }
        product
    }

    #[inline(never)]
    fn wide_product(&self, other: &Self) -> Self {
        simd::vectorised(
            #[inline(always)]
            || self.plain_product(other),
        )
    }

    #[inline(always)]
    fn product(&self, other: &Self) -> Self {
        if const { D < WIDE } {
            self.plain_product(other)
        } else {
            self.wide_product(other)
        }
    }
}

impl<const D: usize> Matrix for Small<D> {
    type Vector = [f64; D];
    type Step = Self;

    const PADDED: Option<usize> = Some(D);
    const BLOCK: usize = if D <= 4 { 504 } else { 72 };
    const STRIDE: usize = 24;
    const MIRRORED_EVERY: usize = 1;

    fn diagonal(_: usize, value: f64) -> Self {
        Self::from_fn(|i, j| if i == j { value } else { 0.0 })
    }

    fn entries(&self) -> &[f64] {
        self.0.as_flattened()
    }

    fn entries_mut(&mut self) -> &mut [f64] {
        self.0.as_flattened_mut()
    }

    #[inline(always)]
    fn symmetric(mut self) -> Self {
        for i in 0..D {
            for j in 0..i {
                self.0[j][i] = self.0[i][j];
            }
        }
        self
    }

    #[inline(always)]
    fn plus_outer(mut self, a: &[f64; D], b: &[f64; D]) -> Self {
        for (row, &a) in self.0.iter_mut().zip(a) {
            *row = row.plus(a, b);
        }
        self
    }

    #[inline(always)]
    fn times(&self, v: &[f64; D]) -> [f64; D] {
        let mut product = *v;
        for (product, row) in product.iter_mut().zip(&self.0) {
            *product = row.dot(v);
        }
        product
    }

    #[inline(always)]
    fn transposed_times(&self, v: &[f64; D]) -> [f64; D] {
        let mut sum = self.0[0].scaled(v[0]);
        for (row, &v) in self.0[1..].iter().zip(&v[1..]) {
            sum = sum.plus(v, row);
        }
        sum
    }

    #[inline(always)]
    fn step(blocks: &Blocks, step: usize) -> Self {
        let whole = &blocks.0[0].1;
        Self::from_fn(|i, j| whole.values[(i * D + j) * whole.steps + step])
    }

    #[inline(always)]
    fn forward(a: &Self, v: &[f64; D]) -> [f64; D] {
        a.times(v)
    }

    #[inline(always)]
    fn backward(a: &Self, v: &[f64; D]) -> [f64; D] {
        a.transposed_times(v)
    }

    #[inline(always)]
    fn moved(self, a: &Self) -> Self {
        a.product(&self)
    }

    #[inline(always)]
    fn pulled(self, a: &Self) -> Self {
        a.transposed().product(&self)
    }

    #[inline(always)]
    fn times_step(self, a: &Self) -> Self {
        self.pulled(a).transposed()
    }

    #[inline(always)]
    fn sandwiched(self, a: &Self) -> Self {
        self.moved(a).transposed().moved(a)
    }

    #[inline(always)]
    fn minus(self, a: &Self) -> Self {
        Self::from_fn(|i, j| self.0[i][j] - a.0[i][j])
    }

    #[inline(always)]
    fn add_to(
        &self,
        blocks: &mut Blocks,
        step: usize,
        factor: f64,
        other: Option<&Self>,
        [a, b]: [&[f64; D]; 2],
    ) {
        let product = match other {
            Some(other) => self.product(other),
            None => *self,
        };
        let sum = Self::from_fn(|i, j| factor * product.0[i][j]).plus_outer(a, b);
        let whole = &mut blocks.0[0].1;
        for (place, &value) in sum.0.as_flattened().iter().enumerate() {
            whole.values[place * whole.steps + step] += value;
        }
    }
}
