//! Vectors and matrices of any size D, padded with zeros to whole chunks. With blocks of size b in the
//! transition, a step takes O(b·D²) rather than O(D³).

use super::algebra::{Matrix, Vector};
use super::bands::{Bands, Sides};
use super::chunks::{self, Aligned, CHUNK, chunks, chunks_mut, mul_add};
use super::stack::Blocks;
use crate::numeric::simd::{self, Fma};

/// Row by row.
#[derive(Debug)]
pub(super) struct Wide {
    size: usize,
    values: Aligned,
}

impl Clone for Wide {
    fn clone(&self) -> Self {
        Self {
            values: self.values.clone(),
            ..*self
        }
    }

    /// All the matrices of one system have one size.
    fn clone_from(&mut self, other: &Self) {
        self.values.copy_from_slice(&other.values);
    }
}

#[inline(always)]
fn add_scaled(fma: Fma, out: &mut [f64], factor: f64, other: &[f64]) {
    if factor != 0.0 {
        for (out, &other) in chunks_mut(out).iter_mut().zip(chunks(other)) {
            *out = mul_add(fma, [factor; CHUNK], other, *out);
        }
    }
}

impl Vector for Vec<f64> {
    fn padded(values: &[f64]) -> Self {
        let mut padded = values.to_vec();
        padded.resize(values.len().next_multiple_of(CHUNK), 0.0);
        padded
    }

    fn entries(&self) -> &[f64] {
        self
    }

    fn dot(&self, other: &Self) -> f64 {
        simd::dot(self, other)
    }

    fn scaled(&self, factor: f64) -> Self {
        self.iter().map(|value| value * factor).collect()
    }

    fn plus(mut self, factor: f64, other: &Self) -> Self {
        simd::add_scaled(&mut self, factor, other);
        self
    }
}

impl Wide {
    #[inline(always)]
    fn row(&self, i: usize) -> &[f64] {
        &self.values[i * self.size..][..self.size]
    }

    fn transformed(mut self, a: &Bands, sides: Sides) -> Self {
        a.transform(&mut self.values, self.size, sides);
        self
    }
}

impl Matrix for Wide {
    type Vector = Vec<f64>;
    /// A and Aᵀ.
    type Step = [Bands; 2];

    const PADDED: Option<usize> = None;
    const BLOCK: usize = 72;
    const STRIDE: usize = 72;
    const MIRRORED_EVERY: usize = 24;

    fn diagonal(states: usize, value: f64) -> Self {
        let size = states.next_multiple_of(CHUNK);
        let mut values = Aligned::zeros(size * size);
        (0..states).for_each(|i| values[i * size + i] = value);
        Self { size, values }
    }

    fn entries(&self) -> &[f64] {
        &self.values
    }

    fn entries_mut(&mut self) -> &mut [f64] {
        &mut self.values
    }

    fn symmetric(mut self) -> Self {
        for i in 1..self.size {
            let (above, row) = self.values.split_at_mut(i * self.size);
            for (earlier, value) in above.chunks_exact_mut(self.size).zip(row) {
                earlier[i] = *value;
            }
        }
        self
    }

    fn plus_outer(mut self, a: &Vec<f64>, b: &Vec<f64>) -> Self {
        let mut aligned = Aligned::zeros(self.size);
        aligned.copy_from_slice(b);
        simd::vectorised_with(
            #[inline(always)]
            |fma| {
                let b = &aligned[..];
                for (row, &a) in self.values.chunks_exact_mut(self.size).zip(a) {
                    add_scaled(fma, row, a, b);
                }
            },
        );
        self
    }

    fn times(&self, v: &Vec<f64>) -> Vec<f64> {
        (0..self.size).map(|i| simd::dot(self.row(i), v)).collect()
    }

    fn transposed_times(&self, v: &Vec<f64>) -> Vec<f64> {
        let mut product = v.clone();
        let length = self.size / CHUNK;
        simd::vectorised_with(
            #[inline(always)]
            |fma| {
                let all = chunks(&self.values);
                for (c, out) in chunks_mut(&mut product).iter_mut().enumerate() {
                    // Separate sums do not wait for each other.
                    let mut sums = [[0.0; CHUNK]; 4];
                    for (rows, v) in all.chunks_exact(4 * length).zip(v.as_chunks::<4>().0) {
                        for k in 0..4 {
                            sums[k] = mul_add(fma, [v[k]; CHUNK], rows[k * length + c], sums[k]);
                        }
                    }
                    let [a, b, c, d] = sums;
                    *out = std::array::from_fn(|k| (a[k] + b[k]) + (c[k] + d[k]));
                }
            },
        );
        product
    }

    fn step(blocks: &Blocks, step: usize) -> [Bands; 2] {
        Bands::with_transposed(blocks, step)
    }

    fn load(a: &mut [Bands; 2], blocks: &Blocks, step: usize) {
        Bands::refill(a, blocks, step);
    }

    fn forward([a, _]: &[Bands; 2], v: &Vec<f64>) -> Vec<f64> {
        a.times(v)
    }

    fn backward([_, transposed]: &[Bands; 2], v: &Vec<f64>) -> Vec<f64> {
        transposed.times(v)
    }

    fn moved(self, [a, _]: &[Bands; 2]) -> Self {
        self.transformed(a, Sides::Left)
    }

    fn pulled(self, [_, transposed]: &[Bands; 2]) -> Self {
        self.transformed(transposed, Sides::Left)
    }

    fn times_step(self, [_, transposed]: &[Bands; 2]) -> Self {
        self.transformed(transposed, Sides::Right)
    }

    fn sandwiched(self, [a, _]: &[Bands; 2]) -> Self {
        self.transformed(a, Sides::Both)
    }

    fn minus(mut self, [a, _]: &[Bands; 2]) -> Self {
        for rows in &a.blocks {
            for (i, j) in rows.clone().flat_map(|i| rows.clone().map(move |j| (i, j))) {
                self.values[i * self.size + j] -= a.entry(i, j);
            }
        }
        self
    }

    fn add_to(
        &self,
        blocks: &mut Blocks,
        step: usize,
        factor: f64,
        other: Option<&Self>,
        [a, b]: [&Vec<f64>; 2],
    ) {
        simd::vectorised_with(
            #[inline(always)]
            |fma| {
                for (head, block) in &mut blocks.0 {
                    for (i, j) in block.places() {
                        let row = self.row(*head + i);
                        let column = *head + j;
                        let product = match other {
                            Some(other) => chunks::dot(fma, row, other.row(column)),
                            None => row[column],
                        };
                        block.entry_mut(i, j)[step] += factor * product + a[*head + i] * b[column];
                    }
                }
            },
        );
    }
}
