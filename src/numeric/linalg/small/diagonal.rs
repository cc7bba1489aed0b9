//! Cholesky and inverse of a diagonal block that fits in cache, in place, a panel of [`WIDTH`]
//! columns at a time.
//!
//! A block starts on a cache line and has a whole number of panels. Whole groups are read and
//! written, so they stray into the upper triangle and the padding; lanes never mix, so what they
//! find there does no harm.

use std::ops::Range;

use pulp::Simd;

use crate::numeric::linalg::lower::Lower;
use crate::numeric::linalg::tile::{Corner, HEIGHT, NEGLIGIBLE, Tile, WIDTH};
use crate::numeric::linalg::tile::{add_outer, add_scaled, flush, substitute, with_group};
use crate::numeric::simd::with_simd;

/// The largest block.
pub(in crate::numeric::linalg) const LARGEST: usize = 256;

with_simd!(
    /// A → L on `block`, or false at a pivot that is not positive. For each panel, with 0 for the
    /// columns before it: A₁₁ − L₁₀L₁₀ᵀ = L₁₁L₁₁ᵀ and L₂₁ = (A₂₁ − L₂₀L₁₀ᵀ)·L₁₁⁻ᵀ.
    pub(in crate::numeric::linalg) fn cholesky<'a, S: Simd>(
        simd: S,
        a: &'a mut Lower,
        block: Range<usize>,
        floor: f64,
    ) -> bool {
        with_group!({
            for j in block.clone().step_by(WIDTH) {
                let (before, mut panel, _) = Panel::split(a, j, block.end);
                panel.add_products::<S, G>(simd, j..block.end, -1.0, before, |_| block.start..j);
                let mut l11 = panel.corner();
                let Some(triangle) = factorise(&mut l11, floor) else {
                    return false;
                };
                panel.solve::<S, G, true>(simd, j + WIDTH..block.end, &triangle, floor);
                panel.set_corner(l11);
            }
        });
        true
    }
);

with_simd!(
    /// L → W = L⁻¹ on `block`, from the last panel to the first: W₂₁ = −(W₂₂L₂₁)·L₁₁⁻¹.
    pub(in crate::numeric::linalg) fn invert_factor<'a, S: Simd>(
        simd: S,
        l: &'a mut Lower,
        block: Range<usize>,
    ) {
        // W₂₂L₂₁ has no units.
        let stride = l.stride();
        let floor = NEGLIGIBLE;
        with_group!({
            for j in block.clone().step_by(WIDTH).rev() {
                let below = j + WIDTH..block.end;
                let (_, mut panel, w22) = Panel::split(l, j, block.end);
                let triangle = transposed(&panel.corner());
                panel.move_across_diagonal(below.clone(), w22);
                panel.add_products::<S, G>(simd, below.clone(), -1.0, w22, |rows| {
                    0..rows.end.min(below.end) - below.start
                });
                panel.solve::<S, G, false>(simd, below, &triangle, floor);
                panel.set_corner(invert_transposed(&triangle, floor));
                // The next panel's tiles reach above the diagonal of W₂₂.
                for column in w22.chunks_exact_mut(stride) {
                    column[j..j + WIDTH].fill(0.0);
                }
            }
        });
    }
);

with_simd!(
    /// W → M = WᵀW on `block`. With U = Wᵀ, M₁₁ = U₁₁U₁₁ᵀ + U₁₂U₁₂ᵀ and M₂₁ = U₂₂U₁₂ᵀ.
    pub(in crate::numeric::linalg) fn gram<'a, S: Simd>(
        simd: S,
        w: &'a mut Lower,
        block: Range<usize>,
    ) {
        for j in block.clone().step_by(WIDTH) {
            let (_, mut panel, after) = Panel::split(w, j, block.end);
            panel.move_across_diagonal(j + WIDTH..block.end, after);
            let w11 = panel.corner();
            panel.set_corner(square(|c, r| if r <= c { w11[r][c] } else { 0.0 }));
        }
        with_group!({
            for j in block.clone().step_by(WIDTH) {
                let (_, mut panel, after) = Panel::split(w, j, block.end);
                let u = panel.corner();
                let next = j + WIDTH;
                panel.set_corner(square(|c, r| (0..WIDTH).map(|k| u[k][c] * u[k][r]).sum()));
                panel.add_products::<S, G>(simd, j..block.end, 1.0, after, |rows| {
                    rows.start.saturating_sub(next)..block.end - next
                });
            }
        });
    }
);

/// A triangle T by columns, holding 1/Tᵢᵢ in place of Tᵢᵢ.
type Triangle = Corner<WIDTH>;

#[inline(always)]
fn square(element: impl Fn(usize, usize) -> f64) -> Corner<WIDTH> {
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
fn factorise(a: &mut Corner<WIDTH>, floor: f64) -> Option<Triangle> {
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

/// Lᵀ in the form for substitution.
#[inline(always)]
fn transposed(l: &Corner<WIDTH>) -> Triangle {
    square(|c, r| if c == r { l[r][c].recip() } else { l[r][c] })
}

/// L⁻¹ from the [`transposed`] L, a row at a time.
#[inline(always)]
fn invert_transposed(t: &Triangle, floor: f64) -> Corner<WIDTH> {
    let mut rows = square(|c, r| f64::from(c == r));
    for (r, row) in rows.iter_mut().enumerate() {
        for k in (0..r + 1).rev() {
            row[k] = flush(row[k], floor) * t[k][k];
            for c in 0..k {
                row[c] -= t[k][c] * row[k];
            }
        }
    }
    square(|c, r| rows[r][c])
}

/// `rows`, widened to whole groups.
#[inline(always)]
fn widened<const G: usize>(rows: Range<usize>) -> Range<usize> {
    rows.start - rows.start % G..rows.end.next_multiple_of(G)
}

/// `H` groups of `column`, from row `i`.
#[inline(always)]
fn groups<const G: usize, const H: usize>(column: &[f64], i: usize) -> &[[f64; G]; H] {
    let (groups, _) = column[i..][..H * G].as_chunks();
    groups.first_chunk().expect("H groups")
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
    fn corner(&self) -> Corner<WIDTH> {
        square(|c, r| self.columns[c][self.j..][..WIDTH][r])
    }

    #[inline(always)]
    fn set_corner(&mut self, corner: Corner<WIDTH>) {
        for (column, values) in self.columns.iter_mut().zip(&corner) {
            column[self.j..][..WIDTH].copy_from_slice(values);
        }
    }

    #[inline(always)]
    fn load<const G: usize, const H: usize>(&self, i: usize) -> Tile<G, H, WIDTH> {
        let column = |c: usize| *groups(self.columns[c], i);
        [column(0), column(1), column(2), column(3)]
    }

    #[inline(always)]
    fn store<const G: usize, const H: usize>(&mut self, i: usize, tile: Tile<G, H, WIDTH>) {
        for (groups, column) in tile.iter().zip(&mut self.columns) {
            column[i..][..H * G].copy_from_slice(groups.as_flattened());
        }
    }

    /// B → B·T⁻ᵀ, where B is these `rows` of the panel.
    #[inline(always)]
    fn solve<S: Simd, const G: usize, const IS_LOWER: bool>(
        &mut self,
        simd: S,
        rows: Range<usize>,
        t: &Triangle,
        floor: f64,
    ) {
        let reciprocals = std::array::from_fn(|c| t[c][c]);
        for i in widened::<G>(rows).step_by(G) {
            let mut tile = self.load(i);
            substitute::<S, G, 1, WIDTH, IS_LOWER>(simd, &mut tile, (t, &reciprocals), floor);
            self.store(i, tile);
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
    fn add_products<S: Simd, const G: usize>(
        &mut self,
        simd: S,
        rows: Range<usize>,
        sign: f64,
        others: &[f64],
        needed: impl Fn(Range<usize>) -> Range<usize>,
    ) {
        let Range { start: mut i, end } = widened::<G>(rows);
        while i < end {
            // A tile of one group has too few sums to hide the latency, so four make two and two.
            let height = match (end - i) / G {
                4 => 2,
                left => left.min(HEIGHT),
            };
            let next = i + height * G;
            let columns = needed(i..next);
            let stride = self.columns[0].len();
            let others = &others[columns.start * stride..columns.end * stride];
            match height {
                1 => self.add_to_tile::<S, G, 1>(simd, i, sign, others),
                2 => self.add_to_tile::<S, G, 2>(simd, i, sign, others),
                _ => self.add_to_tile::<S, G, HEIGHT>(simd, i, sign, others),
            }
            i = next;
        }
    }

    #[inline(always)]
    fn add_to_tile<S: Simd, const G: usize, const H: usize>(
        &mut self,
        simd: S,
        i: usize,
        sign: f64,
        others: &[f64],
    ) {
        let mut sum = [[[0.0; G]; H]; WIDTH];
        for column in others.chunks_exact(self.columns[0].len()) {
            let a = *groups::<G, H>(column, i);
            let b = column[self.j..].first_chunk().expect("a panel");
            add_outer(
                simd,
                &mut sum,
                #[inline(always)]
                |h| a[h],
                b,
            );
        }
        let mut tile = self.load::<G, H>(i);
        for c in 0..WIDTH {
            for h in 0..H {
                add_scaled(simd, &mut tile[c][h], sign, sum[c][h]);
            }
        }
        self.store(i, tile);
    }
}
