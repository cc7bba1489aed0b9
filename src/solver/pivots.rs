//! The choice of inducing points among candidates, by a pivoted Cholesky factorisation.
//!
//! Each round proposes candidates in proportion to their variance given the points so far (Chen,
//! Epperly, Tropp and Webber, 2022), and takes those that most lower the variance of all the others.
//! Taking the greatest variance itself would spend the points on the edges of the data.

use ndarray::{Array2, ArrayView2, Axis, ShapeBuilder, aview1};

use crate::data::points::Points;
use crate::kernel::Evaluator;
use crate::numeric::{linalg, simd};

/// The most points that one round takes, and the proposals for each.
const ROUND: usize = 32;
const CHOICE: usize = 2;

/// A candidate with under this share of its prior variance left is as good as known.
const KNOWN: f64 = 1e-9;

/// The steps, in a factor of e, to which gains are rounded so that equal ones tie in any units.
const STEPS: f64 = 1e3;

/// The factorisation of the candidates' correlations, so that no output's units decide anything.
pub(super) struct Pivots<'a> {
    kernel: Evaluator<'a>,
    x: &'a Points,
    /// One over each candidate's prior deviation, or zero if it has none.
    scales: Vec<f64>,
    /// The share of each one's variance that is left.
    left: Vec<f64>,
    /// A column for each of the chosen, end to end.
    factor: Vec<f64>,
    pub(super) chosen: Vec<usize>,
}

impl<'a> Pivots<'a> {
    /// Candidates that are near in the order of `x` should be near in space.
    pub(super) fn new(kernel: Evaluator<'a>, x: &'a Points) -> Self {
        let scale = |variance: f64| match variance.is_normal() {
            true => variance.sqrt().recip(),
            false => 0.0,
        };
        let scales = Vec::from_iter(kernel.variances(x.all()).into_iter().map(scale));
        Self {
            kernel,
            x,
            left: scales.iter().map(|&scale| f64::from(scale > 0.0)).collect(),
            scales,
            factor: Vec::new(),
            chosen: Vec::new(),
        }
    }

    /// Takes up to `count` more points, or none if every candidate is known. It returns the variance
    /// that the last of them took from all the candidates together.
    pub(super) fn take(&mut self, count: usize) -> Option<f64> {
        let count = count.min(ROUND);
        let proposals = self.propose(CHOICE * ROUND);
        let mut correlations = self.correlations(&proposals);
        let all = correlations
            .as_slice_memory_order_mut()
            .expect("contiguous");
        let mut open = Vec::from_iter(proposals.into_iter().zip(all.chunks_mut(self.x.rows())));
        let mut explained = None;
        for _ in 0..count.min(open.len().div_ceil(CHOICE)) {
            open.retain(|(point, column)| column[*point] > KNOWN);
            let gain = |k: &usize| {
                let (point, column) = &open[*k];
                (STEPS * (simd::dot(column, column) / column[*point]).ln()).round() as i64
            };
            let Some(best) = (0..open.len()).max_by_key(gain) else {
                break;
            };
            let (point, column) = open.remove(best);
            simd::scale(column, column[point].sqrt().recip());
            for (other, others) in &mut open {
                simd::add_scaled(others, -column[*other], column);
            }
            explained = Some(self.push(point, column));
        }
        explained
    }

    /// Systematic sampling, from a start that differs in each round.
    fn propose(&self, count: usize) -> Vec<usize> {
        let weight = |&left: &f64| if left > KNOWN { left } else { 0.0 };
        let step = self.left.iter().map(weight).sum::<f64>() / count as f64;
        let mut ahead = step * ((self.chosen.len() + 1) as f64 * std::f64::consts::SQRT_2).fract();
        let mut proposals = Vec::new();
        for (point, weight) in self.left.iter().map(weight).enumerate() {
            ahead -= weight;
            if ahead < 0.0 {
                proposals.push(point);
                ahead = ahead.rem_euclid(step);
            }
        }
        proposals
    }

    /// What the chosen points leave of the correlations with each of the `proposals`.
    fn correlations(&self, proposals: &[usize]) -> Array2<f64> {
        let mut columns = (self.kernel).matrix(self.x.all(), self.x.select(proposals).all());
        for (mut column, &point) in columns.columns_mut().into_iter().zip(proposals) {
            column *= &(self.scales[point] * &aview1(&self.scales));
        }
        let shape = (self.x.rows(), self.chosen.len()).f();
        let factor = ArrayView2::from_shape(shape, &self.factor).expect("whole columns");
        let own = factor.select(Axis(0), proposals);
        linalg::multiply_add(columns.view_mut(), -1.0, factor, own.t());
        columns
    }

    /// Adds the `column` of the factor for one more `point`, and returns the variance that it explains.
    fn push(&mut self, point: usize, column: &[f64]) -> f64 {
        let mut explained = 0.0;
        for ((left, l), &scale) in self.left.iter_mut().zip(column).zip(&self.scales) {
            *left -= l * l;
            explained += if scale > 0.0 {
                (l / scale).powi(2)
            } else {
                0.0
            };
        }
        self.factor.extend_from_slice(column);
        self.chosen.push(point);
        explained
    }
}
