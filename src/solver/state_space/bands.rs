//! One step's block-diagonal matrix A as a few whole diagonals, along which products vectorise.

use std::ops::Range;

use super::chunks::{Aligned, CHUNK, chunks, chunks_mut, mul_add};
use super::stack::Blocks;
use crate::numeric::simd::{self, Fma};

pub(super) struct Bands {
    /// The rows of each block.
    pub(super) blocks: Vec<Range<usize>>,
    /// The diagonals on each side of the main one.
    reach: usize,
    /// For each chunk of rows i, A(i, i + k) for one k after another from −`reach`.
    values: Aligned,
}

/// Evaluates `$body` with `$reach` as a constant if it is a usual one, so that loops over it unroll.
macro_rules! unrolled {
    ($reach:ident, $body:expr) => {
        match $reach {
            1 => {
                let $reach = 1;
                $body
            }
            3 => {
                let $reach = 3;
                $body
            }
            _ => $body,
        }
    };
}

impl Bands {
    /// Those of one `step` of `blocks`, and of its transpose.
    pub(super) fn with_transposed(blocks: &Blocks, step: usize) -> [Self; 2] {
        let rows = Vec::from_iter(blocks.0.iter().map(|(head, own)| *head..head + own.size));
        let size = rows
            .last()
            .map_or(0, |last| last.end)
            .next_multiple_of(CHUNK);
        let reach = rows.iter().map(|rows| rows.len() - 1).max().unwrap_or(0);
        let mut both = [rows.clone(), rows].map(|blocks| Self {
            blocks,
            reach,
            values: Aligned::zeros((2 * reach + 1) * size),
        });
        Self::refill(&mut both, blocks, step);
        both
    }

    /// Makes them those of another `step` of the same `blocks`.
    pub(super) fn refill(both: &mut [Self; 2], blocks: &Blocks, step: usize) {
        let reach = both[0].reach;
        let [own, transposed] = both.each_mut().map(|bands| &mut bands.values[..]);
        for (head, block) in &blocks.0 {
            let last = block.size - 1;
            unrolled!(last, {
                for i in 0..last + 1 {
                    for j in 0..last + 1 {
                        let entry = block.values[(i * (last + 1) + j) * block.steps + step];
                        own[place(reach, head + i, head + j)] = entry;
                        transposed[place(reach, head + j, head + i)] = entry;
                    }
                }
            });
        }
    }

    /// A(i, j), within a block.
    #[inline(always)]
    pub(super) fn entry(&self, i: usize, j: usize) -> f64 {
        self.values[place(self.reach, i, j)]
    }

    /// Av.
    pub(super) fn times(&self, v: &[f64]) -> Vec<f64> {
        let mut window = Vec::with_capacity(v.len() + 2 * self.reach);
        window.resize(self.reach, 0.0);
        window.extend_from_slice(v);
        window.resize(v.len() + 2 * self.reach, 0.0);
        let mut product = v.to_vec();
        product.fill(0.0);
        simd::vectorised_with(
            #[inline(always)]
            |fma| {
                let pass = Pass {
                    fma,
                    values: &self.values,
                    reach: self.reach,
                    length: v.len(),
                };
                pass.write_product(&window, &mut product);
            },
        );
        product
    }

    /// Replaces the `matrix` M, whose rows have this `length`, by AM, MAᵀ or AMAᵀ. It takes a block of
    /// rows at a time, so that M is read and written once.
    pub(super) fn transform(&self, matrix: &mut [f64], length: usize, sides: Sides) {
        let reach = self.reach;
        let mut spare = Aligned::zeros((reach + 1) * length);
        simd::vectorised_with(
            #[inline(always)]
            |fma| {
                let spare = &mut spare[..];
                unrolled!(reach, {
                    let pass = Pass {
                        fma,
                        values: &self.values,
                        reach,
                        length,
                    };
                    for rows in &self.blocks {
                        let last = rows.len() - 1;
                        unrolled!(last, {
                            let spare = &mut spare[..(last + 1) * length];
                            self.transform_block(pass, matrix, rows.start, last + 1, sides, spare);
                        });
                    }
                });
            },
        );
    }

    /// The same for the block of this `size` from row `head`, by way of a `spare` copy.
    #[inline(always)]
    fn transform_block(
        &self,
        pass: Pass,
        matrix: &mut [f64],
        head: usize,
        size: usize,
        sides: Sides,
        spare: &mut [f64],
    ) {
        let Pass { reach, length, .. } = pass;
        let own = head * length..(head + size) * length;
        for k in 0..size {
            let start = (head + k) * length;
            let out = &mut spare[k * length..][..length];
            let window = matrix.get(start.wrapping_sub(reach)..start + length + reach);
            match (sides, window) {
                (Sides::Left, _) => out.copy_from_slice(&matrix[start..][..length]),
                (_, Some(window)) => pass.write_product(window, out),
                (_, None) => out.copy_from_slice(&self.times(&matrix[start..][..length])),
            }
        }
        match sides {
            Sides::Right => matrix[own].copy_from_slice(spare),
            _ => pass.write_block_product(head, size, spare, &mut matrix[own]),
        }
    }
}

/// What the inner loops need of A and of the rows that it multiplies, by value.
#[derive(Clone, Copy)]
struct Pass<'a> {
    fma: Fma,
    values: &'a [f64],
    reach: usize,
    length: usize,
}

impl Pass<'_> {
    /// Writes Av, given a `window` of v and of `reach` more numbers on each side, which count for nothing.
    #[inline(always)]
    fn write_product(self, window: &[f64], out: &mut [f64]) {
        let diagonals = chunks(self.values).chunks_exact(2 * self.reach + 1);
        for (c, (out, diagonals)) in chunks_mut(out).iter_mut().zip(diagonals).enumerate() {
            let near = &window[c * CHUNK..c * CHUNK + CHUNK + 2 * self.reach];
            let mut sum = [0.0; CHUNK];
            for (k, &diagonal) in diagonals.iter().enumerate() {
                sum = mul_add(self.fma, diagonal, chunks(&near[k..k + CHUNK])[0], sum);
            }
            *out = sum;
        }
    }

    /// Writes the block of this `size` from row `head`, times so many `rows`.
    #[inline(always)]
    fn write_block_product(self, head: usize, size: usize, rows: &[f64], out: &mut [f64]) {
        let Self { fma, length, .. } = self;
        let row = |j: usize| chunks(&rows[j * length..][..length]);
        for i in 0..size {
            let out = chunks_mut(&mut out[i * length..][..length]);
            let entry = |j: usize| self.values[place(self.reach, head + i, head + j)];
            // Two rows at a time, with a lone last one beside itself.
            for j in (0..size.div_ceil(2)).map(|pair| 2 * pair) {
                let next = (j + 1).min(size - 1);
                let first = [entry(j); CHUNK];
                let second = [if next > j { entry(next) } else { 0.0 }; CHUNK];
                for (out, (&a, &b)) in out.iter_mut().zip(row(j).iter().zip(row(next))) {
                    let earlier = if j == 0 { [0.0; CHUNK] } else { *out };
                    *out = mul_add(fma, second, b, mul_add(fma, first, a, earlier));
                }
            }
        }
    }
}

/// Those on which A multiplies.
#[derive(Clone, Copy)]
pub(super) enum Sides {
    Left,
    Right,
    Both,
}

/// That of A(i, j) among the values.
#[inline(always)]
fn place(reach: usize, i: usize, j: usize) -> usize {
    (i / CHUNK * (2 * reach + 1) + reach + j - i) * CHUNK + i % CHUNK
}
