//! The Matérn correlation of any order ν, as polynomials in r² that are fitted where they are
//! needed.
//!
//! It is the mean of exp(−r²/2u) over a gamma variable u of shape ν and mean 1. In t = ln u the
//! integrand is analytic and falls doubly exponentially, so the trapezoidal rule gives every digit.

use std::cell::RefCell;
use std::f64::consts::{PI, TAU};
use std::sync::{Arc, OnceLock};

use crate::numeric::simd::{self, decay};
use crate::numeric::special::digamma;

/// Each octave of r² has 2^BITS pieces. On a quarter of one, twelve terms reach 1e-15.
const BITS: u32 = 2;
const TERMS: usize = 12;
const SHIFT: u32 = f64::MANTISSA_DIGITS - 1 - BITS;

/// Under this r² points count as equal.
const NEAREST: f64 = 1e-60;

/// From this r² they count as unrelated.
const FURTHEST: f64 = 1e7;

/// Past this ν the integrand is too narrow for an `f64`, and the correlation is not a number.
pub(super) const MOST_SMOOTHNESS: f64 = 1e12;

/// The tables that each thread keeps.
const KEPT: usize = 6;

/// Chebyshev's coefficients of the value, and of its derivatives by r² and by ν. The fourth lane
/// fills a vector.
type Piece = [[f64; 4]; TERMS];

pub(super) struct Table {
    pub(super) nu: f64,
    pieces: Vec<OnceLock<Box<Piece>>>,
}

fn piece(r2: f64) -> usize {
    ((r2.to_bits() >> SHIFT) - (NEAREST.to_bits() >> SHIFT)) as usize
}

impl Table {
    pub(super) fn of(nu: f64) -> Arc<Self> {
        thread_local!(static RECENT: RefCell<Vec<Arc<Table>>> = const { RefCell::new(Vec::new()) });
        RECENT.with_borrow_mut(|recent| {
            if let Some(known) = recent.iter().find(|known| known.nu == nu) {
                return known.clone();
            }
            recent.truncate(KEPT - 1);
            recent.insert(
                0,
                Arc::new(Self {
                    nu,
                    pieces: vec![OnceLock::new(); piece(FURTHEST) + 1],
                }),
            );
            recent[0].clone()
        })
    }

    /// The correlation, and its derivatives by r² and by ν, by Clenshaw's recurrence.
    #[inline(always)]
    pub(super) fn at(&self, r2: f64) -> [f64; 4] {
        if !(NEAREST..FURTHEST).contains(&r2) {
            return [f64::from(r2 < NEAREST), 0.0, 0.0, 0.0];
        }
        let terms = self.pieces[piece(r2)].get_or_init(|| self.fit(r2));
        let z =
            (r2.to_bits() & ((1 << SHIFT) - 1)) as i64 as f64 / (1_u64 << (SHIFT - 1)) as f64 - 1.0;
        let mut next = [0.0; 4];
        let mut after = [0.0; 4];
        for term in terms[1..].iter().rev() {
            (next, after) = (
                std::array::from_fn(|k| (term[k] - after[k]) + 2.0 * z * next[k]),
                next,
            );
        }
        std::array::from_fn(|k| (terms[0][k] - after[k]) + z * next[k])
    }

    /// The piece that holds `r2`.
    #[cold]
    fn fit(&self, r2: f64) -> Box<Piece> {
        if self.nu > MOST_SMOOTHNESS {
            return Box::new([[f64::NAN; 4]; TERMS]);
        }
        let least = f64::from_bits(r2.to_bits() >> SHIFT << SHIFT);
        let greatest = f64::from_bits(least.to_bits() + (1 << SHIFT));
        let (rates, weights) = self.mixture(least);
        let mut terms = Box::new([[0.0; 4]; TERMS]);
        let mut decays = rates.clone();
        for node in 0..TERMS {
            let z = (PI * (node as f64 + 0.5) / TERMS as f64).cos();
            let r2 = least + 0.5 * (z + 1.0) * (greatest - least);
            simd::vectorised_with(
                #[inline(always)]
                |fma| {
                    for (out, rate) in decays.iter_mut().zip(&rates) {
                        *out = decay(fma, r2 * rate);
                    }
                },
            );
            let sums = weights
                .each_ref()
                .map(|weights| simd::dot(weights, &decays) / TERMS as f64);
            let mut own = 1.0;
            let mut next = z;
            for (order, term) in terms.iter_mut().enumerate() {
                (0..3).for_each(|k| term[k] += sums[k] * own * if order == 0 { 1.0 } else { 2.0 });
                (own, next) = (next, 2.0 * z * next - own);
            }
        }
        terms
    }

    /// The rates 1/2u that matter from `r2` on, and their weights in the value and its two
    /// derivatives.
    fn mixture(&self, r2: f64) -> (Vec<f64>, [Vec<f64>; 3]) {
        let nu = self.nu;
        let log_total = log_total(nu);
        let step = 0.5 / (nu + 5.0).sqrt();
        let mean = digamma(nu) - nu.ln();
        let top = (45.0 / nu + (90.0 / nu).sqrt()).ln_1p().min(700.0);
        let mut rates = Vec::new();
        let mut weights = [const { Vec::new() }; 3];
        for t in (0..).map(|k| ((top / step).ceil() - f64::from(k)) * step) {
            let rate = 0.5 * (-t).exp();
            let exponent = t - t.exp_m1();
            if r2 * rate > 69.0 || (t < 0.0 && nu * exponent - t < -45.0) || !t.is_finite() {
                break;
            }
            let weight = step * (nu * exponent - log_total).exp();
            rates.push(rate);
            for (all, factor) in weights.iter_mut().zip([1.0, -rate, exponent - mean]) {
                all.push(weight * factor);
            }
        }
        (rates, weights)
    }
}

/// ln ∫ exp(ν·(t + 1 − eᵗ)) dt, by Stirling's series where the closed form would cancel.
fn log_total(nu: f64) -> f64 {
    if nu < 20.0 {
        return nu + libm::lgamma(nu) - nu * nu.ln();
    }
    let horner = |sum: f64, divisor: f64| sum / (nu * nu) + divisor.recip();
    let series = [-1680.0, 1260.0, -360.0, 12.0]
        .into_iter()
        .fold(0.0, horner);
    0.5 * (TAU / nu).ln() + series / nu
}
