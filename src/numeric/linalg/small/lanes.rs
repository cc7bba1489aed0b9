//! Many small matrices side by side, one in each lane of a vector.
//!
//! A small factorisation is too short to fill vectors on its own. Here every operation is the
//! scalar one, done for all the matrices at once. A list of numbers for each matrix is interleaved:
//! element i of lane l is at `i·width + l`.

use pulp::Simd;

use crate::numeric::linalg::lower::{LINE, to_next_line};
use crate::numeric::parallel::pieces;
use crate::numeric::simd::with_simd;

/// The rows stored together, and the side of the square that is held in registers.
const STRIP: usize = 4;

/// The columns of a tile of dot products, and the length at which a strip's vectors stay in the
/// first-level cache.
const TILE: usize = 3;
const DEPTH: usize = 512;

/// The lower triangles of [`Self::width`] matrices of one size.
#[derive(Debug)]
pub(crate) struct Lanes {
    storage: Vec<f64>,
    start: usize,
    size: usize,
    width: usize,
}

impl Lanes {
    pub(crate) fn zeros(size: usize) -> Self {
        let width = lane_count(&());
        let storage = vec![0.0; Self::place(size.next_multiple_of(STRIP), 0) * width + LINE];
        Self {
            start: to_next_line(&storage),
            storage,
            size,
            width,
        }
    }

    /// The number of matrices.
    pub(crate) fn width(&self) -> usize {
        self.width
    }

    /// Where element (i, j) of a symmetric matrix is kept.
    #[inline(always)]
    pub(crate) fn place(i: usize, j: usize) -> usize {
        let (i, j) = (i.max(j), i.min(j));
        let strip = i / STRIP;
        STRIP * (STRIP * strip * (strip + 1) / 2 + j) + i % STRIP
    }

    /// Writes the interleaved `values` to their [`Self::place`]s.
    pub(crate) fn set(&mut self, places: &[usize], values: &[f64]) {
        scatter(&mut self.storage[self.start..], places, values);
    }

    /// Takes from element (i, j) of one `lane` the dot product of `vectors` i and j.
    pub(crate) fn subtract_products(&mut self, lane: usize, vectors: &[&[f64]]) {
        for depth in pieces(0..vectors[0].len(), DEPTH) {
            let parts = Vec::from_iter(vectors.iter().map(|vector| &vector[depth.clone()]));
            subtract_products(&mut self.storage[self.start + lane..], &parts);
        }
    }

    /// A → L, where LLᵀ = A, and writes each Lᵢᵢ² to `pivots`. The rows of a matrix that follow a
    /// pivot which is not positive hold anything.
    pub(crate) fn cholesky(&mut self, pivots: &mut [f64]) {
        factorise(&mut self.storage[self.start..], self.size, pivots);
    }

    /// Copies the start of the last row, as far as `out` reaches.
    pub(crate) fn last_row(&self, out: &mut [f64]) {
        gather_row(&self.storage[self.start..], self.size - 1, out);
    }

    /// b → L⁻¹b, with as many of the leading rows of L as b has.
    pub(crate) fn solve(&self, b: &mut [f64]) {
        forward(&self.storage[self.start..], b);
    }

    /// b → L⁻ᵀb, likewise.
    pub(crate) fn solve_transposed(&self, b: &mut [f64]) {
        backward(&self.storage[self.start..], b);
    }
}

with_simd!(
    /// `out = Σ aᵢ·bᵢ`, in each lane.
    pub(crate) fn lane_dot<'a, S: Simd>(simd: S, a: &'a [f64], b: &'a [f64], out: &'a mut [f64]) {
        let mut sum = simd.splat_f64s(0.0);
        for (&a, &b) in S::as_simd_f64s(a).0.iter().zip(S::as_simd_f64s(b).0) {
            sum = simd.mul_add_e_f64s(a, b, sum);
        }
        S::as_mut_simd_f64s(out).0[0] = sum;
    }
);

with_simd!(
    /// `out += factor·a`, with a factor for each lane.
    pub(crate) fn lane_add_scaled<'a, S: Simd>(
        simd: S,
        out: &'a mut [f64],
        factors: &'a [f64],
        a: &'a [f64],
    ) {
        let factor = S::as_simd_f64s(factors).0[0];
        for (out, &a) in S::as_mut_simd_f64s(out)
            .0
            .iter_mut()
            .zip(S::as_simd_f64s(a).0)
        {
            *out = simd.mul_add_e_f64s(factor, a, *out);
        }
    }
);

with_simd!(
    fn subtract_products<'a, S: Simd>(simd: S, lane: &'a mut [f64], vectors: &'a [&'a [f64]]) {
        let n = vectors.len();
        let split = |k: usize| S::as_simd_f64s(vectors[k.min(n - 1)]);
        for top in (0..n).step_by(STRIP) {
            let rows: [_; STRIP] = std::array::from_fn(|i| split(top + i));
            for left in (0..n.min(top + STRIP)).step_by(TILE) {
                let columns: [_; TILE] = std::array::from_fn(|j| split(left + j));
                let products = dot_products(simd, rows, columns);
                for (i, products) in (top..n).zip(products) {
                    for (j, product) in (left..=i).zip(products) {
                        lane[Lanes::place(i, j) * S::F64_LANES] -= simd.reduce_sum_f64s(product);
                    }
                }
            }
        }
    }
);

/// The dot product of each of the `rows` with each of the `columns`, still to be summed across
/// lanes. Each is given as whole vectors and the rest.
#[inline(always)]
fn dot_products<S: Simd>(
    simd: S,
    rows: [(&[S::f64s], &[f64]); STRIP],
    columns: [(&[S::f64s], &[f64]); TILE],
) -> [[S::f64s; TILE]; STRIP] {
    let (whole, rest) = rows[0];
    let [a0, a1, a2, a3] = rows.map(|row| &row.0[..whole.len()]);
    let [b0, b1, b2] = columns.map(|column| &column.0[..whole.len()]);
    let mut sums = [[simd.splat_f64s(0.0); TILE]; STRIP];
    for k in 0..whole.len() {
        let others = [b0[k], b1[k], b2[k]];
        for (sums, a) in sums.iter_mut().zip([a0[k], a1[k], a2[k], a3[k]]) {
            for (sum, b) in sums.iter_mut().zip(others) {
                *sum = simd.mul_add_e_f64s(a, b, *sum);
            }
        }
    }
    if !rest.is_empty() {
        for (sums, row) in sums.iter_mut().zip(rows) {
            let a = simd.partial_load_f64s(row.1);
            for (sum, column) in sums.iter_mut().zip(columns) {
                *sum = simd.mul_add_e_f64s(a, simd.partial_load_f64s(column.1), *sum);
            }
        }
    }
    sums
}

with_simd!(
    fn lane_count<'a, S: Simd>(_simd: S, _nothing: &'a ()) -> usize {
        S::F64_LANES
    }
);

with_simd!(
    fn scatter<'a, S: Simd>(
        _simd: S,
        matrix: &'a mut [f64],
        places: &'a [usize],
        values: &'a [f64],
    ) {
        let matrix = S::as_mut_simd_f64s(matrix).0;
        for (&place, &value) in places.iter().zip(S::as_simd_f64s(values).0) {
            matrix[place] = value;
        }
    }
);

with_simd!(
    fn gather_row<'a, S: Simd>(_simd: S, matrix: &'a [f64], row: usize, out: &'a mut [f64]) {
        let row = S::as_simd_f64s(matrix).0[Lanes::place(row, 0)..]
            .iter()
            .step_by(STRIP);
        for (out, &value) in S::as_mut_simd_f64s(out).0.iter_mut().zip(row) {
            *out = value;
        }
    }
);

with_simd!(
    /// Works along each strip, square by square. The diagonal is left as 1/Lᵢᵢ.
    fn factorise<'a, S: Simd>(simd: S, matrix: &'a mut [f64], size: usize, pivots: &'a mut [f64]) {
        let columns = S::as_mut_simd_f64s(matrix).0.as_chunks_mut::<STRIP>().0;
        let mut pivots = S::as_mut_simd_f64s(pivots).0.iter_mut();
        for top in (0..size).step_by(STRIP) {
            let (above, strip) = columns.split_at_mut(Lanes::place(top, 0) / STRIP);
            for left in (0..top).step_by(STRIP) {
                let other = &above[Lanes::place(left, 0) / STRIP..][..left + STRIP];
                let mut square = reduced(simd, strip, other, left);
                let corner = &other[left..][..STRIP];
                for (j, &column) in corner.iter().enumerate() {
                    eliminate(simd, &mut square, j, column);
                }
                strip[left..left + STRIP].copy_from_slice(&square);
            }
            let mut square = reduced(simd, strip, strip, top);
            for j in 0..STRIP {
                let pivot = square[j][j];
                let scale = simd.div_f64s(simd.splat_f64s(1.0), simd.sqrt_f64s(pivot));
                let mut column = square[j];
                for value in &mut column {
                    *value = simd.mul_f64s(*value, scale);
                }
                column[j] = scale;
                eliminate(simd, &mut square, j, column);
                square[j][j] = scale;
                // What lies above the diagonal would otherwise grow or fade from call to call.
                square[j][..j].fill(simd.splat_f64s(0.0));
                if let Some(out) = pivots.next() {
                    *out = pivot;
                }
            }
            strip[top..top + STRIP].copy_from_slice(&square);
        }
    }
);

type SquareColumn<S> = [<S as Simd>::f64s; STRIP];

/// The square of `strip` that starts at column `left`, less the product of the two strips' earlier
/// columns.
#[inline(always)]
fn reduced<S: Simd>(
    simd: S,
    strip: &[SquareColumn<S>],
    other: &[SquareColumn<S>],
    left: usize,
) -> [SquareColumn<S>; STRIP] {
    let mut square: [SquareColumn<S>; STRIP] =
        *strip[left..].first_chunk().expect("a whole square");
    let strip = &strip[..left];
    let other = &other[..left];
    if S::REGISTER_COUNT >= 2 * STRIP * STRIP {
        subtract::<S, 0, STRIP>(simd, &mut square, strip, other);
    } else {
        subtract::<S, 0, 2>(simd, &mut square, strip, other);
        subtract::<S, 2, STRIP>(simd, &mut square, strip, other);
    }
    square
}

/// Takes the product of two strips from as many columns of a square as fit in the registers.
#[inline(always)]
fn subtract<S: Simd, const FROM: usize, const TO: usize>(
    simd: S,
    square: &mut [SquareColumn<S>; STRIP],
    strip: &[SquareColumn<S>],
    other: &[SquareColumn<S>],
) {
    for (a, b) in strip.iter().zip(other) {
        for j in FROM..TO {
            for i in 0..STRIP {
                square[j][i] = simd.negate_mul_add_e_f64s(a[i], b[j], square[j][i]);
            }
        }
    }
}

/// Finishes column j of a square, given that `column` of the factor's square on the diagonal.
#[inline(always)]
fn eliminate<S: Simd>(
    simd: S,
    square: &mut [SquareColumn<S>; STRIP],
    j: usize,
    column: SquareColumn<S>,
) {
    for i in 0..STRIP {
        let value = simd.mul_f64s(square[j][i], column[j]);
        square[j][i] = value;
        for (later, &factor) in square.iter_mut().zip(&column).skip(j + 1) {
            later[i] = simd.negate_mul_add_e_f64s(value, factor, later[i]);
        }
    }
}

with_simd!(
    fn forward<'a, S: Simd>(simd: S, matrix: &'a [f64], b: &'a mut [f64]) {
        let matrix = S::as_simd_f64s(matrix).0;
        let b = S::as_mut_simd_f64s(b).0;
        for i in 0..b.len() {
            let row = &matrix[Lanes::place(i, 0)..];
            let mut rest = b[i];
            for (l, &x) in row.chunks_exact(STRIP).zip(&b[..i]) {
                rest = simd.negate_mul_add_e_f64s(l[0], x, rest);
            }
            b[i] = simd.mul_f64s(rest, row[STRIP * i]);
        }
    }
);

with_simd!(
    fn backward<'a, S: Simd>(simd: S, matrix: &'a [f64], b: &'a mut [f64]) {
        let matrix = S::as_simd_f64s(matrix).0;
        let b = S::as_mut_simd_f64s(b).0;
        for i in (0..b.len()).rev() {
            let row = &matrix[Lanes::place(i, 0)..];
            let x = simd.mul_f64s(b[i], row[STRIP * i]);
            b[i] = x;
            for (l, rest) in row.chunks_exact(STRIP).zip(&mut b[..i]) {
                *rest = simd.negate_mul_add_e_f64s(l[0], x, *rest);
            }
        }
    }
);

#[cfg(test)]
mod tests {
    use super::{Lanes, lane_add_scaled, lane_dot};
    use crate::numeric::simd::testing::on_every_instruction_set;

    #[test]
    fn every_lane_has_its_own_sums() {
        on_every_instruction_set(&|| {
            let width = Lanes::zeros(1).width();
            let a = Vec::from_iter((0..3 * width).map(|k| k as f64));
            let mut squares = vec![0.0; width];
            let mut scaled = a.clone();
            lane_dot(&a, &a, &mut squares);
            lane_add_scaled(&mut scaled, &a[..width], &a);
            for lane in 0..width {
                let own = a[lane..].iter().step_by(width);
                assert_eq!(squares[lane], own.map(|a| a * a).sum::<f64>());
                assert_eq!(scaled[width + lane], a[width + lane] * (1.0 + a[lane]));
            }
        });
    }

    #[test]
    fn every_lane_solves_its_own_system() {
        on_every_instruction_set(&|| {
            for size in [1, 2, 4, 7, 13] {
                let mut lanes = Lanes::zeros(size);
                let width = lanes.width();
                let element = |i: usize, j: usize, lane: usize| {
                    (-(i.abs_diff(j) as f64) / (1 + lane) as f64).exp()
                };
                for (i, j) in (0..size).flat_map(|i| (0..=i).map(move |j| (i, j))) {
                    let values = Vec::from_iter((0..width).map(|lane| element(i, j, lane)));
                    lanes.set(&[Lanes::place(i, j)], &values);
                }
                lanes.cholesky(&mut vec![0.0; size * width]);
                let b = Vec::from_iter((0..size * width).map(|k| (k as f64).cos()));
                let mut x = b.clone();
                lanes.solve(&mut x);
                lanes.solve_transposed(&mut x);
                for (k, b) in b.iter().enumerate() {
                    let i = k / width;
                    let lane = k % width;
                    let terms = (0..size).map(|j| element(i, j, lane) * x[j * width + lane]);
                    assert!((terms.sum::<f64>() - b).abs() < 1e-12);
                }
            }
        });
    }
}
