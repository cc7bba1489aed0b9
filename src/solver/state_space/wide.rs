//! Vectors and matrices of any size D. With blocks of size b in the transition, a step takes
//! O(b·D²) rather than O(D³).

use super::algebra::{Matrix, Vector};
use super::stack::Blocks;
use crate::numeric::simd;

/// Row by row.
#[derive(Debug, Clone)]
pub(super) struct Wide {
    size: usize,
    values: Vec<f64>,
}

/// The row, column and value of each entry in the blocks.
type Entries = Vec<(usize, usize, f64)>;

#[inline(always)]
fn add_scaled(out: &mut [f64], factor: f64, other: &[f64]) {
    for (out, other) in out.iter_mut().zip(other) {
        *out += factor * other;
    }
}

impl Vector for Vec<f64> {
    fn padded(values: &[f64]) -> Self {
        values.to_vec()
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
        add_scaled(&mut self, factor, other);
        self
    }
}

impl Wide {
    #[inline(always)]
    fn row(&self, i: usize) -> &[f64] {
        &self.values[i * self.size..][..self.size]
    }

    /// The sums of rows that `entries` give, each as a row of the result, a row here and a factor.
    fn combined(
        &self,
        rows: usize,
        entries: impl Iterator<Item = (usize, usize, f64)>,
    ) -> Vec<f64> {
        let size = self.size;
        let mut sums = vec![0.0; rows * self.size];
        simd::vectorised(
            #[inline(always)]
            || {
                for (i, j, factor) in entries {
                    if factor != 0.0 {
                        add_scaled(&mut sums[i * size..][..size], factor, self.row(j));
                    }
                }
            },
        );
        sums
    }
}

impl Matrix for Wide {
    type Vector = Vec<f64>;
    type Step = Entries;

    const PADDED: Option<usize> = None;
    const BLOCK: usize = 72;
    const STRIDE: usize = 72;

    fn diagonal(size: usize, value: f64) -> Self {
        let mut values = vec![0.0; size * size];
        values
            .iter_mut()
            .step_by(size + 1)
            .for_each(|entry| *entry = value);
        Self { size, values }
    }

    fn entries(&self) -> &[f64] {
        &self.values
    }

    fn entries_mut(&mut self) -> &mut [f64] {
        &mut self.values
    }

    fn transposed(&self) -> Self {
        let mut values = Vec::with_capacity(self.values.len());
        for j in 0..self.size {
            values.extend((0..self.size).map(|i| self.values[i * self.size + j]));
        }
        Self { values, ..*self }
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
        simd::vectorised(
            #[inline(always)]
            || {
                for (row, &a) in self.values.chunks_exact_mut(self.size).zip(a) {
                    if a != 0.0 {
                        add_scaled(row, a, b);
                    }
                }
            },
        );
        self
    }

    fn times(&self, v: &Vec<f64>) -> Vec<f64> {
        (0..self.size).map(|i| simd::dot(self.row(i), v)).collect()
    }

    fn transposed_times(&self, v: &Vec<f64>) -> Vec<f64> {
        self.combined(1, v.iter().enumerate().map(|(j, &v)| (0, j, v)))
    }

    fn step(blocks: &Blocks, step: usize) -> Entries {
        let mut entries =
            Vec::with_capacity(blocks.0.iter().map(|(_, block)| block.size.pow(2)).sum());
        for (head, block) in &blocks.0 {
            block
                .places()
                .for_each(|(i, j)| entries.push((head + i, head + j, block.entry(i, j)[step])));
        }
        entries
    }

    fn forward(a: &Entries, v: &Vec<f64>) -> Vec<f64> {
        let mut product = vec![0.0; v.len()];
        a.iter().for_each(|&(i, j, a)| product[i] += a * v[j]);
        product
    }

    fn backward(a: &Entries, v: &Vec<f64>) -> Vec<f64> {
        let mut product = vec![0.0; v.len()];
        a.iter().for_each(|&(i, j, a)| product[j] += a * v[i]);
        product
    }

    fn moved(&self, a: &Entries) -> Self {
        Self {
            values: self.combined(self.size, a.iter().copied()),
            ..*self
        }
    }

    fn pulled(&self, a: &Entries) -> Self {
        Self {
            values: self.combined(self.size, a.iter().map(|&(i, j, a)| (j, i, a))),
            ..*self
        }
    }

    fn minus(mut self, a: &Entries) -> Self {
        a.iter()
            .for_each(|&(i, j, a)| self.values[i * self.size + j] -= a);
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
        for (head, block) in &mut blocks.0 {
            for (i, j) in block.places() {
                let row = self.row(*head + i);
                let column = *head + j;
                let product = other.map_or(row[column], |other| simd::dot(row, other.row(column)));
                block.entry_mut(i, j)[step] += factor * product + a[*head + i] * b[column];
            }
        }
    }
}
