//! Cholesky and inverse of a diagonal block that fits in cache, in place, a panel of [`WIDTH`]
//! columns at a time.
//!
//! A block starts on a cache line and has a whole number of panels. Whole vectors are read and
//! written, so they stray into the upper triangle and the padding; lanes never mix, so what they
//! find there does no harm.

use std::ops::Range;

use pulp::Simd;

use super::Lower;
use super::tile::{HEIGHT, NEGLIGIBLE, Tile, Triangle, WIDTH};
use super::tile::{add_scaled, flush, substitute, sum_products};
use crate::simd::with_simd;

/// The largest block.
pub(super) const LEAF: usize = 256;

with_simd!(
    /// A → L on `block`, or false at a pivot that is not positive. For each panel, with 0 for the
    /// columns before it: A₁₁ − L₁₀L₁₀ᵀ = L₁₁L₁₁ᵀ and L₂₁ = (A₂₁ − L₂₀L₁₀ᵀ)·L₁₁⁻ᵀ.
    pub(super) fn cholesky<'a, S: Simd>(
        simd: S,
        a: &'a mut Lower,
        block: Range<usize>,
        floor: f64,
    ) -> bool {
        for j in block.clone().step_by(WIDTH) {
            let (before, mut panel, _) = Panel::split(a, j, block.end);
            panel.add_products(simd, j..block.end, -1.0, before, |_| block.start..j);
            let mut l11 = panel.corner();
            let Some(triangle) = factorise(&mut l11, floor) else {
                return false;
            };
            for i in vectors::<S>(j + WIDTH..block.end).step_by(S::F64_LANES) {
                let tile = substitute(simd, panel.load::<S, 1>(i), &triangle, floor);
                panel.store::<S, 1>(i, tile);
            }
            panel.set_corner(l11);
        }
        true
    }
);

with_simd!(
    /// L → W = L⁻¹ on `block`, from the last panel to the first: W₂₁ = −(W₂₂L₂₁)·L₁₁⁻¹.
    pub(super) fn invert_factor<'a, S: Simd>(simd: S, l: &'a mut Lower, block: Range<usize>) {
        // W₂₂L₂₁ has no units.
        let (stride, floor) = (l.stride(), NEGLIGIBLE);
        for j in block.clone().step_by(WIDTH).rev() {
            let below = j + WIDTH..block.end;
            let (_, mut panel, w22) = Panel::split(l, j, block.end);
            let triangle = reversed_transpose(&panel.corner());
            panel.move_across_diagonal(below.clone(), w22);
            panel.add_products(simd, below.clone(), -1.0, w22, |rows| {
                0..rows.end.min(below.end) - below.start
            });
            for i in vectors::<S>(below).step_by(S::F64_LANES) {
                let [a, b, c, d] = panel.load::<S, 1>(i);
                let [d, c, b, a] = substitute(simd, [d, c, b, a], &triangle, floor);
                panel.store::<S, 1>(i, [a, b, c, d]);
            }
            panel.set_corner(invert_reversed(&triangle, floor));
            // The next panel's tiles reach above the diagonal of W₂₂.
            for column in w22.chunks_exact_mut(stride) {
                column[j..j + WIDTH].fill(0.0);
            }
        }
    }
);

with_simd!(
    /// W → M = WᵀW on `block`. With U = Wᵀ, M₁₁ = U₁₁U₁₁ᵀ + U₁₂U₁₂ᵀ and M₂₁ = U₂₂U₁₂ᵀ.
    pub(super) fn gram<'a, S: Simd>(simd: S, w: &'a mut Lower, block: Range<usize>) {
        for j in block.clone().step_by(WIDTH) {
            let (_, mut panel, after) = Panel::split(w, j, block.end);
            panel.move_across_diagonal(j + WIDTH..block.end, after);
            let w11 = panel.corner();
            panel.set_corner(square(|c, r| if r <= c { w11[r][c] } else { 0.0 }));
        }
        for j in block.clone().step_by(WIDTH) {
            let (_, mut panel, after) = Panel::split(w, j, block.end);
            let (u, next) = (panel.corner(), j + WIDTH);
            panel.set_corner(square(|c, r| (0..WIDTH).map(|k| u[k][c] * u[k][r]).sum()));
            panel.add_products(simd, j..block.end, 1.0, after, |rows| {
                rows.start.saturating_sub(next)..block.end - next
            });
        }
    }
);

/// The square of a panel that lies on the diagonal, by columns.
type Corner = [[f64; WIDTH]; WIDTH];

#[inline(always)]
fn square(element: impl Fn(usize, usize) -> f64) -> Corner {
    let mut square = [[0.0; WIDTH]; WIDTH];
    for (c, column) in square.iter_mut().enumerate() {
        for (r, value) in column.iter_mut().enumerate() {
            *value = element(c, r);
        }
    }
    square
}

/// A → L, returning L in the form for substitution.
#[inline(always)]
fn factorise(a: &mut Corner, floor: f64) -> Option<Triangle> {
    let mut triangle = [[0.0; WIDTH]; WIDTH];
    for c in 0..WIDTH {
        let pivot = Some(a[c][c]).filter(|&pivot| pivot > 0.0)?;
        a[c][c] = pivot.sqrt();
        triangle[c][c] = a[c][c].recip();
        for r in c + 1..WIDTH {
            a[c][r] = flush(a[c][r], floor) * triangle[c][c];
            triangle[c][r] = a[c][r];
            for k in c + 1..r + 1 {
                a[k][r] -= a[c][r] * a[c][k];
            }
        }
    }
    Some(triangle)
}

/// Lᵀ with its rows and columns in reverse order, which makes it a lower triangle again.
#[inline(always)]
fn reversed_transpose(l: &Corner) -> Triangle {
    square(|c, r| {
        let value = l[WIDTH - 1 - r][WIDTH - 1 - c];
        if c == r { value.recip() } else { value }
    })
}

/// L⁻¹ from the [`reversed_transpose`] of L, a row at a time.
#[inline(always)]
fn invert_reversed(t: &Triangle, floor: f64) -> Corner {
    let mut rows = square(|c, r| f64::from(c == r));
    for (r, row) in rows.iter_mut().enumerate() {
        for k in r..WIDTH {
            row[k] = flush(row[k], floor) * t[k][k];
            for c in k + 1..WIDTH {
                row[c] -= t[k][c] * row[k];
            }
        }
    }
    square(|c, r| rows[WIDTH - 1 - r][WIDTH - 1 - c])
}

/// `rows`, widened to whole vectors.
#[inline(always)]
fn vectors<S: Simd>(rows: Range<usize>) -> Range<usize> {
    rows.start - rows.start % S::F64_LANES..rows.end.next_multiple_of(S::F64_LANES)
}

/// `V` vectors of `column`, from row `i`.
#[inline(always)]
fn lanes<S: Simd, const V: usize>(column: &[f64], i: usize) -> &[S::f64s; V] {
    let (vectors, _) = S::as_simd_f64s(&column[i..][..V * S::F64_LANES]);
    vectors.first_chunk().expect("V vectors")
}

/// [`WIDTH`] whole columns, from column `j`.
struct Panel<'a> {
    columns: [&'a mut [f64]; WIDTH],
    j: usize,
}

impl<'a> Panel<'a> {
    /// The columns before `j`, the panel at `j`, and the columns from there to `end`.
    #[inline(always)]
    fn split(matrix: &'a mut Lower, j: usize, end: usize) -> (&'a [f64], Self, &'a mut [f64]) {
        let stride = matrix.stride();
        let (before, rest) = matrix.padded_mut()[..end * stride].split_at_mut(j * stride);
        let (a, rest) = rest.split_at_mut(stride);
        let (b, rest) = rest.split_at_mut(stride);
        let (c, rest) = rest.split_at_mut(stride);
        let (d, after) = rest.split_at_mut(stride);
        let columns = [a, b, c, d];
        (before, Self { columns, j }, after)
    }

    #[inline(always)]
    fn corner(&self) -> Corner {
        square(|c, r| self.columns[c][self.j..][..WIDTH][r])
    }

    #[inline(always)]
    fn set_corner(&mut self, corner: Corner) {
        for (column, values) in self.columns.iter_mut().zip(&corner) {
            column[self.j..][..WIDTH].copy_from_slice(values);
        }
    }

    #[inline(always)]
    fn load<S: Simd, const V: usize>(&self, i: usize) -> Tile<S, V> {
        let column = |c: usize| *lanes::<S, V>(self.columns[c], i);
        [column(0), column(1), column(2), column(3)]
    }

    #[inline(always)]
    fn store<S: Simd, const V: usize>(&mut self, i: usize, tile: Tile<S, V>) {
        for (vectors, column) in tile.iter().zip(&mut self.columns) {
            let (target, _) = S::as_mut_simd_f64s(&mut column[i..][..V * S::F64_LANES]);
            target.copy_from_slice(vectors);
        }
    }

    /// Moves the rows `below` the corner to their mirror image in the columns `after` the panel,
    /// and leaves zeros.
    #[inline(always)]
    fn move_across_diagonal(&mut self, below: Range<usize>, after: &mut [f64]) {
        let mirrors = after.chunks_exact_mut(self.columns[0].len());
        let column = |c: usize| self.columns[c][below.clone()].iter();
        let rows = column(0).zip(column(1)).zip(column(2)).zip(column(3));
        for (mirror, (((&a, &b), &c), &d)) in mirrors.zip(rows) {
            mirror[self.j..][..WIDTH].copy_from_slice(&[a, b, c, d]);
        }
        for column in &mut self.columns {
            column[below.clone()].fill(0.0);
        }
    }

    /// Adds `sign`·A·Bᵀ on `rows`, where A is those rows of the `others` columns and B is their
    /// rows from `j`. For any rows of A, `needed` gives the columns that are not zero there.
    #[inline(always)]
    fn add_products<S: Simd>(
        &mut self,
        simd: S,
        rows: Range<usize>,
        sign: f64,
        others: &[f64],
        needed: impl Fn(Range<usize>) -> Range<usize>,
    ) {
        let Range { start: mut i, end } = vectors::<S>(rows);
        while i < end {
            // A tile of one vector has too few sums to hide the latency, so four make two and two.
            let height = match (end - i) / S::F64_LANES {
                4 => 2,
                left => left.min(HEIGHT),
            };
            let next = i + height * S::F64_LANES;
            let (columns, stride) = (needed(i..next), self.columns[0].len());
            let others = &others[columns.start * stride..columns.end * stride];
            match height {
                1 => self.add_to_tile::<S, 1>(simd, i, sign, others),
                2 => self.add_to_tile::<S, 2>(simd, i, sign, others),
                _ => self.add_to_tile::<S, HEIGHT>(simd, i, sign, others),
            }
            i = next;
        }
    }

    #[inline(always)]
    fn add_to_tile<S: Simd, const V: usize>(
        &mut self,
        simd: S,
        i: usize,
        sign: f64,
        others: &[f64],
    ) {
        let terms = others.chunks_exact(self.columns[0].len()).map(|column| {
            (
                lanes::<S, V>(column, i),
                column[self.j..].first_chunk().expect("a panel"),
            )
        });
        let sum = sum_products::<S, V>(simd, terms);
        self.store::<S, V>(i, add_scaled::<S, V>(simd, self.load::<S, V>(i), sign, sum));
    }
}
