//! Copies between a matrix that is contiguous in either direction and groups of `G` rows, each
//! `depth` columns long.

#![expect(
    clippy::needless_range_loop,
    reason = "plain loops over a constant unroll surely"
)]

use super::microkernel::{Group, prefetch};
use crate::numeric::linalg::view::{
    COLUMNS, ROWS, View, ViewMut, is_column_major, slices, slices_mut,
};

/// The columns by which a copy asks ahead. Each is on a page of its own, where the processor would
/// not look.
const AHEAD: isize = 8;

/// Fills `groups` from `source`, and with zeros beyond it.
#[inline(always)]
pub(super) fn pack<const G: usize>(groups: &mut Group<G>, depth: usize, source: View) {
    let (rows, columns) = source.dim();
    let whole = rows / G;
    groups[whole * depth..].fill([0.0; G]);
    if is_column_major(source) {
        for (k, column) in slices(source).enumerate() {
            for (g, values) in column.as_chunks().0.iter().enumerate() {
                prefetch(
                    values
                        .as_ptr()
                        .wrapping_offset(AHEAD * source.stride_of(COLUMNS)),
                );
                groups[g * depth + k] = *values;
            }
        }
    } else {
        let mut all = slices(source.t());
        for group in groups.chunks_exact_mut(depth).take(whole) {
            let mut rows = [&[][..]; G];
            for r in 0..G {
                rows[r] = &all.next().expect("a whole group")[..columns];
            }
            for (k, values) in group[..columns].iter_mut().enumerate() {
                keep_scalar();
                // The rows of the next group, in turn.
                let ahead = (G + k % G) as isize * source.stride_of(ROWS) + k as isize;
                prefetch(rows[0].as_ptr().wrapping_offset(ahead));
                for r in 0..G {
                    values[r] = rows[r][k];
                }
            }
        }
    }
    for group in groups.chunks_exact_mut(depth) {
        group[columns..].fill([0.0; G]);
    }
    for r in 0..rows % G {
        for k in 0..columns {
            groups[whole * depth + k][r] = source[(whole * G + r, k)];
        }
    }
}

/// Fills `target` from `groups`.
#[inline(always)]
pub(super) fn unpack<const G: usize>(groups: &Group<G>, depth: usize, mut target: ViewMut) {
    let (rows, columns) = target.dim();
    let whole = rows / G;
    if is_column_major(target.view()) {
        for (k, column) in slices_mut(target.view_mut()).enumerate() {
            let (column, _) = column.as_chunks_mut();
            for (g, values) in column.iter_mut().enumerate() {
                *values = groups[g * depth + k];
            }
        }
    } else {
        let mut all = slices_mut(target.view_mut().reversed_axes());
        for group in groups.chunks_exact(depth).take(whole) {
            let mut rows = [(); G].map(|()| <&mut [f64]>::default());
            for r in 0..G {
                rows[r] = &mut all.next().expect("a whole group")[..columns];
            }
            for (k, values) in group[..columns].iter().enumerate() {
                keep_scalar();
                for r in 0..G {
                    rows[r][k] = values[r];
                }
            }
        }
    }
    for r in 0..rows % G {
        for k in 0..columns {
            target[(whole * G + r, k)] = groups[whole * depth + k][r];
        }
    }
}

/// Stops the compiler from turning a loop into gathers and scatters, which are slower.
#[inline(always)]
fn keep_scalar() {
    std::hint::black_box(());
}
