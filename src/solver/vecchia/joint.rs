//! The joint covariance of predictions that each use their own neighbours.
//!
//! The errors f(x) − Wy are Uᵀz, where z holds the observations in use and then f(x), and U is
//! sparse. Their covariance under the exact model is UᵀK(z, z)·U. So it is positive semi-definite,
//! and its diagonal is the variance of each prediction on its own.

use std::ops::Range;

use ndarray::Array2;

use crate::data::points::{Block, Points};
use crate::kernel::Evaluator;
use crate::numeric::parallel::{self, pieces};
use crate::numeric::{simd, slices};

/// The side of a tile of K(z, z).
const SIDE: usize = 64;

/// The bands of tiles whose products are held at once.
const WAVE: usize = 16;

/// One element of U.
struct Entry {
    /// The site of its row, if that is an observation's.
    site: u32,
    /// Its column, among the new points.
    point: u32,
    weight: f64,
}

/// The predictions at some points, as weighted sums of observations.
pub(super) struct Kriging {
    /// The neighbours of each point, end to end.
    pub(super) sites: Vec<u32>,
    pub(super) weights: Vec<f64>,
    pub(super) variances: Vec<f64>,
}

/// For the `krigings` at `x`, each from this many `neighbours` among `points` whose observations
/// have these `variances`.
pub(super) fn error_covariance(
    signal: Evaluator,
    points: &Points,
    variances: &[f64],
    x: Block,
    krigings: &[Kriging],
    neighbours: usize,
) -> Array2<f64> {
    let p = x.rows();
    let weights = krigings.iter().flat_map(|k| k.sites.iter().zip(&k.weights));
    let entry = |(k, (&site, w)): (usize, (&u32, &f64))| Entry {
        site,
        point: (k / neighbours) as u32,
        weight: -w,
    };
    let mut entries = Vec::from_iter(weights.enumerate().map(entry));
    entries.sort_unstable_by_key(|entry| (entry.site, entry.point));
    let own = Vec::from_iter((0..p as u32).map(|point| Entry {
        site: 0,
        point,
        weight: 1.0,
    }));
    let mut u = Vec::from_iter(entries.chunk_by(|a, b| a.site == b.site));
    let used = Vec::from_iter(u.iter().map(|row| row[0].site as usize));
    u.extend(own.chunks(1));

    let z = points.select(&used).followed_by(x);
    let mut diagonal = slices::select(variances, &used);
    diagonal.extend(signal.variances(x));

    // With K = T + Tᵀ for a triangle of tiles T, the result is UᵀTU plus its transpose.
    let mut half = Array2::<f64>::zeros((p, p));
    let work = signal.work(z.rows().saturating_mul(z.rows()), x);
    for wave in Vec::from_iter(pieces(0..z.rows(), SIDE)).chunks(WAVE) {
        let products = parallel::map(wave, work, |band| {
            band_product(signal, &z, &diagonal, &u, band.clone(), p)
        });
        for (band, product) in wave.iter().zip(products) {
            for (row, product) in u[band.clone()].iter().zip(product.chunks(p)) {
                for &Entry { point, weight, .. } in *row {
                    let out = half.row_mut(point as usize).into_slice();
                    simd::add_scaled(out.expect("row-major"), weight, product);
                }
            }
        }
    }
    &half + &half.t()
}

/// uᵀK(z, z)·u for one u, which has a weight for each of the `points` whose observations have these `variances`, and
/// then `weights` for `x`.
pub(super) fn error_variance(
    signal: Evaluator,
    points: &Points,
    variances: &[f64],
    of_points: &[f64],
    x: Block,
    weights: &[f64],
) -> f64 {
    let used = Vec::from_iter((0..points.rows()).filter(|&site| of_points[site] != 0.0));
    let sites = points.select(&used);
    let signals = used.iter().zip(signal.variances(sites.all()));
    let of_noise: f64 = signals
        .map(|(&site, own)| of_points[site].powi(2) * (variances[site] - own))
        .sum();
    let u = [&slices::select(of_points, &used), weights].concat();
    signal.quadratic_form(sites.followed_by(x).all(), &u) + of_noise
}

/// Some rows of TU, row-major. U has `p` columns.
fn band_product(
    signal: Evaluator,
    z: &Points,
    diagonal: &[f64],
    u: &[&[Entry]],
    band: Range<usize>,
    p: usize,
) -> Vec<f64> {
    let left = z.block(band.clone());
    let height = band.len();
    let mut product = vec![0.0; height * p];
    let mut buffer = vec![0.0; height * SIDE];
    for columns in pieces(band.start..z.rows(), SIDE) {
        let tile = &mut buffer[..height * columns.len()];
        signal.fill(left, z.block(columns.clone()), tile);
        if columns == band {
            for (k, &variance) in diagonal[columns.clone()].iter().enumerate() {
                tile[k * (height + 1)] = variance;
            }
            simd::scale(tile, 0.5);
        }
        for (row, column) in u[columns].iter().zip(tile.chunks(height)) {
            for &Entry { point, weight, .. } in *row {
                simd::add_scaled(
                    &mut product[point as usize * height..][..height],
                    weight,
                    column,
                );
            }
        }
    }
    let transposed = (0..height).flat_map(|i| product[i..].iter().step_by(height));
    transposed.copied().collect()
}
