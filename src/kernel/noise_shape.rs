//! How the size of noise changes with the input.

use std::f64::consts::PI;

use super::contract::{Gradient, Kernel};
use super::jet::{Jet, JetInputs};
use crate::data::points::{Block, Pairs};
use crate::error::Result;
use crate::numeric::simd;
use crate::parameter::prior::Prior;
use crate::parameter::{Param, Parameter, Role};

/// The prior deviation of the slowest wave, in the logarithm of the variance, and the power of the
/// frequency by which those of the others fall.
const DEVIATION: f64 = 3.0;
const FALL: f64 = 1.5;

/// k = exp(½·(g(x) + g(x′))), with g = Σ w·cos(π·i·u)·cos(π·j·u′) a cosine series (Solin and Särkkä
/// 2020). Each u runs from 0 to 1 across a column's training range, and stays there beyond it.
///
/// The weights w are hyperparameters with normal priors, so the model is still Gaussian given them,
/// and every solver and likelihood takes it as it is.
#[derive(Debug, Clone)]
pub(crate) struct NoiseShape;

/// The column and the half cycles of each of a term's two waves.
type Waves = [(usize, usize); 2];

/// The greatest number of half cycles in a term.
fn degree(columns: usize) -> usize {
    match columns {
        1 => 12,
        2 => 5,
        3 => 3,
        _ => 2,
    }
}

/// Waves along one column, and in a few columns along every pair too.
fn terms(columns: usize) -> Vec<Waves> {
    let degree = degree(columns);
    let mut terms = Vec::new();
    for (a, i) in (0..columns).flat_map(|a| (1..=degree).map(move |i| (a, i))) {
        terms.push([(a, i), (a, 0)]);
        for b in (0..a).filter(|_| columns <= 4) {
            terms.extend((1..=degree - i).map(|j| [(a, i), (b, j)]));
        }
    }
    terms
}

/// The series at some points.
struct Series {
    terms: Vec<Waves>,
    /// cos(π·i·u) at each point, by column and then by i, and its derivative by x.
    waves: Vec<Vec<[Vec<f64>; 2]>>,
    /// exp(½·g).
    sizes: Vec<f64>,
}

/// cos(π·i·u) at each of `x`, and its derivative by x, for every i up to `degree`.
fn cosines(x: &[f64], least: f64, greatest: f64, degree: usize) -> Vec<[Vec<f64>; 2]> {
    let width = greatest - least;
    let mut waves = vec![[vec![1.0; x.len()], vec![0.0; x.len()]]; degree + 1];
    for (row, x) in x.iter().enumerate() {
        let u = match width > 0.0 {
            true => ((x - least) / width).clamp(0.0, 1.0),
            false => 0.0,
        };
        let rate = if 0.0 < u && u < 1.0 { PI / width } else { 0.0 };
        let (first_sine, first_cosine) = (PI * u).sin_cos();
        let mut sine = 0.0;
        let mut cosine = 1.0;
        for (i, [wave, derivative]) in waves.iter_mut().enumerate().skip(1) {
            let next_sine = sine * first_cosine + cosine * first_sine;
            cosine = cosine * first_cosine - sine * first_sine;
            sine = next_sine;
            // A constant column would only repeat the noise's own variance.
            wave[row] = cosine * f64::from(width > 0.0);
            derivative[row] = -rate * i as f64 * sine;
        }
    }
    waves
}

impl Series {
    fn new(values: &[f64], x: Block) -> Self {
        let terms = terms(x.columns());
        let columns = x.columns();
        let (weights, ranges) = values.split_at(terms.len());
        let (least, greatest) = ranges.split_at(columns);
        let of_column = |c: usize| cosines(x.column(c), least[c], greatest[c], degree(columns));
        let mut series = Self {
            terms,
            waves: (0..columns).map(of_column).collect(),
            sizes: vec![0.0; x.rows()],
        };
        for (&term, &weight) in series.terms.iter().zip(weights) {
            let term = series.product(term, [0, 0]);
            simd::add_scaled(&mut series.sizes, 0.5 * weight, &term);
        }
        series.sizes.iter_mut().for_each(|size| *size = size.exp());
        series
    }

    /// The product of a term's waves, each differentiated this many times.
    fn product(&self, [(a, i), (b, j)]: Waves, orders: [usize; 2]) -> Vec<f64> {
        let mut product = self.waves[a][i][orders[0]].clone();
        simd::multiply(&mut product, &self.waves[b][j][orders[1]]);
        product
    }
}

impl Kernel for NoiseShape {
    fn name(&self) -> &str {
        "noise_shape"
    }

    fn parameters(&self, columns: usize) -> Result<Vec<Parameter>> {
        let weight = |(k, [(_, i), (_, j)]): (usize, Waves)| {
            let deviation = DEVIATION / (columns as f64).sqrt() / ((i + j) as f64).powf(FALL);
            Parameter::new(
                format!("weight[{k}]"),
                Role::Real,
                Param::auto().prior(Prior::normal(0.0, deviation)),
            )
        };
        let places = |name, role| {
            (0..columns).map(move |c| Parameter::new(name, role, Param::auto()).of_column(c))
        };
        let weights = terms(columns).into_iter().enumerate().map(weight);
        Ok(weights
            .chain(places("least", Role::Least))
            .chain(places("greatest", Role::Greatest))
            .collect())
    }

    fn covariance(&self, values: &[f64], pairs: Pairs, out: &mut [f64]) {
        let left = Series::new(values, pairs.left()).sizes;
        let right = Series::new(values, pairs.right()).sizes;
        for (out, (i, j)) in out.iter_mut().zip(pairs.indices()) {
            *out = left[i] * right[j];
        }
    }

    fn gradient(&self, values: &[f64], pairs: Pairs, weights: &[f64], mut gradient: Gradient) {
        let left = Series::new(values, pairs.left());
        let right = Series::new(values, pairs.right());
        let mut by_left = vec![0.0; left.sizes.len()];
        let mut by_right = vec![0.0; right.sizes.len()];
        for (weight, (i, j)) in weights.iter().zip(pairs.indices()) {
            let by_g = 0.5 * weight * left.sizes[i] * right.sizes[j];
            by_left[i] += by_g;
            by_right[j] += by_g;
        }
        for (k, &term) in left.terms.iter().enumerate() {
            gradient.parameters[k] += simd::dot(&by_left, &left.product(term, [0, 0]))
                + simd::dot(&by_right, &right.product(term, [0, 0]));
            for ((column, _), orders) in term.into_iter().zip([[1, 0], [0, 1]]) {
                if let Some(totals) = gradient.input(column) {
                    simd::add_by_left(totals, values[k], &by_left, &left.product(term, orders));
                }
            }
        }
    }

    fn has_input_gradient(&self) -> bool {
        true
    }

    fn jet<'t>(&self, at: JetInputs<'t>) -> Option<Jet<'t>> {
        Some(at.flat(|values, pairs, out| self.covariance(values, pairs, out)))
    }
}
