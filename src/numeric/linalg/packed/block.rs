//! A block of a matrix, copied into the order in which products and solves read it.

use std::ops::Range;

use pulp::Simd;

use super::copy;
use super::microkernel::{self, Group, TriangleRows, trim};
use crate::numeric::linalg::lower::{LINE, to_next_line};
use crate::numeric::linalg::tile::{HEIGHT, with_group};
use crate::numeric::linalg::view::{View, ViewMut, is_column_major, slices_mut};
use crate::numeric::simd::with_simd;

/// The most rows and columns of a block. One of that size stays in the second-level cache.
pub(in crate::numeric::linalg) const BLOCK: usize = 216;

/// A multiple of the rows of a strip on every processor.
pub(in crate::numeric::linalg) const STRIP: usize = HEIGHT * LINE;

/// The most strips in a block.
const STRIPS: usize = BLOCK / (HEIGHT * 4);

/// Groups of rows one after another, padded with zeros to whole strips and whole squares.
///
/// Products and solves skip the zeros at both ends of a group. So a triangle costs only half, and
/// a banded matrix far less.
#[derive(Default)]
pub(in crate::numeric::linalg) struct PackedBlock {
    storage: Vec<f64>,
    rows: usize,
    columns: usize,
}

/// The half of a square that counts.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::numeric::linalg) enum Half {
    Lower,
    Upper,
}

impl PackedBlock {
    /// Becomes a copy of `source`, which is not empty, in the same storage if that is large enough.
    pub(in crate::numeric::linalg) fn pack(&mut self, source: View) {
        (self.rows, self.columns) = source.dim();
        let size = self.rows.next_multiple_of(STRIP) * self.columns.next_multiple_of(LINE) + LINE;
        if self.storage.len() < size {
            self.storage = vec![0.0; size];
        }
        pack(self, source.view());
    }

    /// B → B·T⁻ᵀ by substitution, where T is one `half` of `triangle`, and becomes a copy of the
    /// result. What is left of an element of B counts as zero if it is under `floor`.
    pub(in crate::numeric::linalg) fn solve(
        &mut self,
        mut b: ViewMut,
        triangle: &Self,
        half: Half,
        floor: f64,
    ) {
        self.pack(b.view());
        solve(self, triangle, half, floor);
        unpack(self, b.view_mut());
    }

    /// `out += scale·A·Bᵀ`, where A is this block.
    pub(in crate::numeric::linalg) fn add_product(&self, b: &Self, scale: f64, out: ViewMut) {
        if is_column_major(out.view()) {
            add_product(self, b, scale, out.reborrow(), false);
        } else {
            add_product(b, self, scale, out.reversed_axes().reborrow(), false);
        }
    }

    /// The lower half of `out += scale·A·Aᵀ`, for a column-major `out`. Some of the rest changes
    /// too.
    pub(in crate::numeric::linalg) fn add_outer(&self, scale: f64, out: ViewMut) {
        add_product(self, self, scale, out.reborrow(), true);
    }

    /// All groups, and the columns of each.
    #[inline(always)]
    fn groups<const G: usize>(&self) -> (&Group<G>, usize) {
        let (place, depth) = self.layout(G);
        (self.storage[place].as_chunks().0, depth)
    }

    #[inline(always)]
    fn groups_mut<const G: usize>(&mut self) -> (&mut Group<G>, usize) {
        let (place, depth) = self.layout(G);
        (self.storage[place].as_chunks_mut().0, depth)
    }

    #[inline(always)]
    fn layout(&self, group: usize) -> (Range<usize>, usize) {
        let start = to_next_line(&self.storage);
        let depth = self.columns.next_multiple_of(group);
        let size = self.rows.next_multiple_of(HEIGHT * group) * depth;
        (start..start + size, depth)
    }
}

with_simd!(
    fn pack<'a, S: Simd>(_simd: S, block: &'a mut PackedBlock, source: View<'a>) {
        with_group!({
            let (groups, depth) = block.groups_mut::<G>();
            copy::pack(groups, depth, source);
        });
    }
);

with_simd!(
    fn unpack<'a, S: Simd>(_simd: S, block: &'a PackedBlock, target: ViewMut<'a>) {
        with_group!({
            let (groups, depth) = block.groups::<G>();
            copy::unpack(groups, depth, target);
        });
    }
);

with_simd!(
    fn solve<'a, S: Simd>(
        simd: S,
        x: &'a mut PackedBlock,
        triangle: &'a PackedBlock,
        half: Half,
        floor: f64,
    ) {
        with_group!({
            match half {
                Half::Lower => solve_strips::<S, G, true>(simd, x, triangle, floor),
                Half::Upper => solve_strips::<S, G, false>(simd, x, triangle, floor),
            }
        });
    }
);

#[inline(always)]
fn solve_strips<S: Simd, const G: usize, const IS_LOWER: bool>(
    simd: S,
    x: &mut PackedBlock,
    triangle: &PackedBlock,
    floor: f64,
) {
    let (x, depth) = x.groups_mut::<G>();
    let (t, _) = triangle.groups::<G>();
    let extents = extents(x, depth);
    for j in (0..depth).step_by(G) {
        let j = if IS_LOWER { j } else { depth - G - j };
        let rows = &t[j / G * depth..][..depth];
        let mut reciprocals = [0.0; G];
        for (c, reciprocal) in reciprocals.iter_mut().enumerate().take(triangle.rows - j) {
            *reciprocal = rows[j + c][c].recip();
        }
        let step = TriangleRows {
            rows,
            j,
            reciprocals,
        };
        let known = trim(rows, if IS_LOWER { 0..j } else { j + G..depth });
        for (x, extent) in x.chunks_exact_mut(HEIGHT * depth).zip(&extents) {
            // Zeros stay until the substitution reaches something else.
            let extent = if IS_LOWER {
                extent.start..depth
            } else {
                0..extent.end
            };
            if !overlap(&extent, &(j..j + G)).is_empty() {
                let known = overlap(&extent, &known);
                microkernel::substitute::<S, G, IS_LOWER>(simd, x, &step, known, floor);
            }
        }
    }
}

with_simd!(
    fn add_product<'a, S: Simd>(
        simd: S,
        a: &'a PackedBlock,
        b: &'a PackedBlock,
        scale: f64,
        out: ViewMut<'a>,
        only_lower: bool,
    ) {
        with_group!({
            let (a, depth) = a.groups::<G>();
            let (b, _) = b.groups::<G>();
            let extents = extents(a, depth);
            let count = out.ncols().div_ceil(G);
            let mut columns = slices_mut(out);
            for (g, b) in b.chunks_exact(depth).take(count).enumerate() {
                let mut out = std::array::from_fn(|_| columns.next().unwrap_or_default());
                let own = trim(b, 0..depth);
                let first = if only_lower { g / HEIGHT } else { 0 };
                for (s, a) in a.chunks_exact(HEIGHT * depth).enumerate().skip(first) {
                    let inner = overlap(&extents[s], &own);
                    let i = s * HEIGHT * G;
                    if !inner.is_empty() {
                        microkernel::add_product::<S, G>(simd, (&mut out, i), scale, (a, b), inner);
                    }
                }
            }
        });
    }
);

/// For each strip, the columns outside which it is zero.
#[inline(always)]
fn extents<const G: usize>(groups: &Group<G>, depth: usize) -> [Range<usize>; STRIPS] {
    let mut extents = [const {
        Range {
            start: usize::MAX,
            end: 0,
        }
    }; STRIPS];
    for (g, group) in groups.chunks_exact(depth).enumerate() {
        let own = trim(group, 0..depth);
        let all = &mut extents[g / HEIGHT];
        if !own.is_empty() {
            *all = all.start.min(own.start)..all.end.max(own.end);
        }
    }
    extents
}

/// What two ranges share, as a range that can index a slice even if it is empty.
#[inline(always)]
fn overlap(a: &Range<usize>, b: &Range<usize>) -> Range<usize> {
    let end = a.end.min(b.end);
    a.start.max(b.start).min(end)..end
}
