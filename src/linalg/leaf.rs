//! Cholesky and inverse of a diagonal block that fits in cache, in place, a panel of [`WIDTH`]
//! columns at a time.
//!
//! A block starts on a cache line and has a whole number of panels. Whole vectors are read and
//! written, so they stray into the upper triangle and the padding; lanes never mix, so what they
//! find there does no harm.

use std::ops::Range;

use pulp::Simd;

use super::Lower;
use super::solve::Floors;
use super::tile::{HEIGHT, Tile, Triangle, WIDTH};
use super::tile::{difference, flush, flush_lanes, substitute, sum_products, vectorised};

/// The largest block.
pub(super) const LEAF: usize = 192;

vectorised! {
    /// A → L on `block`, or false at a pivot that is not positive. For each panel, with 0 for the
    /// columns before it: A₁₁ − L₁₀L₁₀ᵀ = L₁₁L₁₁ᵀ and L₂₁ = (A₂₁ − L₂₀L₁₀ᵀ)·L₁₁⁻ᵀ.
    pub(super) fn cholesky<'a, S>(simd, a: &'a mut Lower, block: Range<usize>, floor: f64) -> bool {
        let stride = a.stride();
        for j in block.clone().step_by(WIDTH) {
            let (before, rest) = a.padded_mut().split_at_mut(j * stride);
            let mut panel = Panel::new(rest, stride);
            let done = before[block.start * stride..].chunks_exact(stride);
            let terms = done.map(|column| (column, column[j..].first_chunk().expect("a panel")));
            panel.subtract_products(simd, j..block.end, terms);

            let mut l11 = panel.corner(j);
            let Some(triangle) = factorise_corner(&mut l11, floor) else {
                return false;
            };
            for i in vectors::<S>(j + WIDTH..block.end).step_by(S::F64_LANES) {
                let tile = substitute::<S, 1>(simd, panel.load::<S, 1>(simd, i), &triangle, floor);
                panel.store::<S, 1>(i, tile);
            }
            panel.set_corner(j, l11);
        }
        true
    }
}

vectorised! {
    /// L → M = (LLᵀ)⁻¹ on `block`, from the last panel to the first. With Y = L₂₁L₁₁⁻¹,
    /// M₂₁ = −M₂₂Y and M₁₁ = (L₁₁L₁₁ᵀ)⁻¹ − YᵀM₂₁. Both triangles of M₂₂ are kept.
    pub(super) fn invert<'a, S>(simd, l: &'a mut Lower, block: Range<usize>, floors: Floors) -> () {
        let stride = l.stride();
        let mut y = [[0.0; WIDTH]; LEAF];
        for j in block.clone().step_by(WIDTH).rev() {
            let below = j + WIDTH..block.end;
            let columns = &mut l.padded_mut()[j * stride..block.end * stride];
            let (panel, m22) = columns.split_at_mut(WIDTH * stride);
            let mut panel = Panel::new(panel, stride);
            let l11 = panel.corner(j);

            let triangle = reversed_transpose(&l11);
            for i in vectors::<S>(below.clone()).step_by(S::F64_LANES) {
                let [a, b, c, d] = panel.load::<S, 1>(simd, i);
                let [d, c, b, a] = substitute::<S, 1>(simd, [d, c, b, a], &triangle, floors.factor);
                panel.store::<S, 1>(i, [a, b, c, d]);
            }
            for (y, row) in y.iter_mut().zip(panel.rows(below.clone())) {
                *y = row;
            }

            for i in vectors::<S>(below.clone()).step_by(S::F64_LANES) {
                panel.store::<S, 1>(i, [[simd.splat_f64s(0.0)]; WIDTH]);
            }
            panel.subtract_products(simd, below.clone(), m22.chunks_exact(stride).zip(&y));
            for i in vectors::<S>(below.clone()).step_by(S::F64_LANES) {
                let mut tile = panel.load::<S, 1>(simd, i);
                for [lanes] in &mut tile {
                    *lanes = flush_lanes(simd, *lanes, floors.inverse());
                }
                panel.store::<S, 1>(i, tile);
            }

            let mut m11 = corner_inverse(&l11);
            let mirrors = m22.chunks_exact_mut(stride);
            for ((row, y), mirror) in panel.rows(below).zip(&y).zip(mirrors) {
                mirror[j..j + WIDTH].copy_from_slice(&row);
                for c in 0..WIDTH {
                    for r in 0..WIDTH {
                        m11[c][r] -= y[c] * row[r];
                    }
                }
            }
            panel.set_corner(j, square(|c, r| m11[c.min(r)][c.max(r)]));
        }
    }
}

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
fn factorise_corner(a: &mut Corner, floor: f64) -> Option<Triangle> {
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

/// L → (LLᵀ)⁻¹ = WᵀW, where W = L⁻¹.
#[inline(always)]
fn corner_inverse(l: &Corner) -> Corner {
    let mut w = square(|c, r| f64::from(c == r));
    for column in &mut w {
        for k in 0..WIDTH {
            column[k] *= l[k][k].recip();
            for r in k + 1..WIDTH {
                column[r] -= l[k][r] * column[k];
            }
        }
    }
    square(|c, r| (0..WIDTH).map(|k| w[c][k] * w[r][k]).sum())
}

/// Lᵀ with its rows and columns in reverse order, which makes it a lower triangle again.
#[inline(always)]
fn reversed_transpose(l: &Corner) -> Triangle {
    square(|c, r| {
        let value = l[WIDTH - 1 - r][WIDTH - 1 - c];
        if c == r { value.recip() } else { value }
    })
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

/// [`WIDTH`] whole columns.
struct Panel<'a>([&'a mut [f64]; WIDTH]);

impl<'a> Panel<'a> {
    #[inline(always)]
    fn new(columns: &'a mut [f64], stride: usize) -> Self {
        let (a, rest) = columns.split_at_mut(stride);
        let (b, rest) = rest.split_at_mut(stride);
        let (c, rest) = rest.split_at_mut(stride);
        Self([a, b, c, &mut rest[..stride]])
    }

    #[inline(always)]
    fn corner(&self, j: usize) -> Corner {
        square(|c, r| self.0[c][j..][..WIDTH][r])
    }

    #[inline(always)]
    fn set_corner(&mut self, j: usize, corner: Corner) {
        for (column, values) in self.0.iter_mut().zip(corner) {
            column[j..][..WIDTH].copy_from_slice(&values);
        }
    }

    #[inline(always)]
    fn rows(&self, rows: Range<usize>) -> impl Iterator<Item = [f64; WIDTH]> {
        let [a, b, c, d] = self.0.each_ref().map(|column| &column[rows.clone()]);
        (0..rows.len()).map(move |i| [a[i], b[i], c[i], d[i]])
    }

    #[inline(always)]
    fn load<S: Simd, const V: usize>(&self, simd: S, i: usize) -> Tile<S, V> {
        let mut tile = [[simd.splat_f64s(0.0); V]; WIDTH];
        for (vectors, column) in tile.iter_mut().zip(&self.0) {
            *vectors = *lanes::<S, V>(column, i);
        }
        tile
    }

    #[inline(always)]
    fn store<S: Simd, const V: usize>(&mut self, i: usize, tile: Tile<S, V>) {
        for (vectors, column) in tile.iter().zip(&mut self.0) {
            let (target, _) = S::as_mut_simd_f64s(&mut column[i..][..V * S::F64_LANES]);
            target.copy_from_slice(vectors);
        }
    }

    /// Subtracts Σ a·bᵀ on `rows`, over `terms` (a, b) in which a is a whole column.
    #[inline(always)]
    fn subtract_products<'t, S: Simd>(
        &mut self,
        simd: S,
        rows: Range<usize>,
        terms: impl Iterator<Item = (&'t [f64], &'t [f64; WIDTH])> + Clone,
    ) {
        let Range { start: mut i, end } = vectors::<S>(rows);
        while i < end {
            // A tile of one vector has too few sums to hide the latency, so four make two and two.
            i = match (end - i) / S::F64_LANES {
                1 => self.subtract_from_tile::<S, 1>(simd, i, terms.clone()),
                2 | 4 => self.subtract_from_tile::<S, 2>(simd, i, terms.clone()),
                _ => self.subtract_from_tile::<S, HEIGHT>(simd, i, terms.clone()),
            };
        }
    }

    /// Returns the row after the tile.
    #[inline(always)]
    fn subtract_from_tile<'t, S: Simd, const V: usize>(
        &mut self,
        simd: S,
        i: usize,
        terms: impl Iterator<Item = (&'t [f64], &'t [f64; WIDTH])>,
    ) -> usize {
        let terms = terms.map(|(a, b)| (lanes::<S, V>(a, i), b));
        let sum = sum_products::<S, V>(simd, terms);
        self.store::<S, V>(i, difference::<S, V>(simd, self.load::<S, V>(simd, i), sum));
        i + V * S::F64_LANES
    }
}
