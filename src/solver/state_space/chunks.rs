//! Numbers that are worked on eight at a time, in registers.

use std::ops::{Deref, DerefMut};

use crate::numeric::simd::Fma;

pub(super) const CHUNK: usize = 8;

pub(super) type Chunk = [f64; CHUNK];

#[inline(always)]
pub(super) fn chunks(values: &[f64]) -> &[Chunk] {
    values.as_chunks().0
}

#[inline(always)]
pub(super) fn chunks_mut(values: &mut [f64]) -> &mut [Chunk] {
    values.as_chunks_mut().0
}

/// a·b + c.
#[inline(always)]
pub(super) fn mul_add(fma: Fma, a: Chunk, b: Chunk, c: Chunk) -> Chunk {
    // Without this the compiler vectorises a loop across its chunks, which is several times slower.
    std::hint::black_box(());
    std::array::from_fn(|k| fma.mul_add(a[k], b[k], c[k]))
}

#[inline(always)]
pub(super) fn dot(fma: Fma, a: &[f64], b: &[f64]) -> f64 {
    let mut sums = [0.0; CHUNK];
    for (&a, &b) in chunks(a).iter().zip(chunks(b)) {
        sums = mul_add(fma, a, b, sums);
    }
    let halves: [f64; 4] = std::array::from_fn(|k| sums[k] + sums[k + 4]);
    (halves[0] + halves[2]) + (halves[1] + halves[3])
}

/// Numbers whose chunks each lie in one cache line, which halves the time of a pass over them.
#[derive(Debug)]
pub(super) struct Aligned {
    buffer: Vec<f64>,
    start: usize,
}

impl Aligned {
    pub(super) fn zeros(length: usize) -> Self {
        let mut buffer = Vec::<f64>::with_capacity(length + CHUNK);
        let start = buffer.as_ptr().align_offset(size_of::<Chunk>()).min(CHUNK);
        buffer.resize(start + length, 0.0);
        Self { buffer, start }
    }
}

impl Clone for Aligned {
    fn clone(&self) -> Self {
        let mut copy = Self::zeros(self.len());
        copy.copy_from_slice(self);
        copy
    }
}

impl Deref for Aligned {
    type Target = [f64];

    #[inline(always)]
    fn deref(&self) -> &[f64] {
        &self.buffer[self.start..]
    }
}

impl DerefMut for Aligned {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [f64] {
        &mut self.buffer[self.start..]
    }
}
