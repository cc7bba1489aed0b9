//! How far one posterior's predictions of f are from another's.

use std::f64::consts::SQRT_2;

use crate::data::points::Points;
use crate::kernel::Covariance;
use crate::numeric::{simd, slices};
use crate::solver::metric::{Lattice, Metric};

/// The points at which predictions are compared.
const PROBES: usize = 128;

/// The probes that lie in the widest gaps of the data, and the points among which they are sought.
const IN_GAPS: usize = 24;
const SOUGHT: usize = 512;

/// A share of the prior variance that is lost in jitter and rounding.
const UNRESOLVED: f64 = 1e-9;

/// An error of a tenth in a deviation counts as this many tenths of one in a mean.
const DEVIATIONS: f64 = 3.0;

/// The most that was ever found to be left, in units of what the last doubling of neighbours changed.
pub(super) const MOST_LEFT: f64 = 5.0;

/// Points like those that a user will ask for: among the data, but at none of them.
pub(super) struct Probes {
    pub(super) x: Points,
    /// The least variance that counts at each.
    floors: Vec<f64>,
}

/// The mean and the variance of f at each probe, for one latent function after another.
#[derive(Clone, Default)]
pub(crate) struct Answers {
    pub(crate) means: Vec<f64>,
    pub(crate) variances: Vec<f64>,
}

impl Probes {
    /// Most are half way from a point of the `sample` to the nearest other. The rest are those half
    /// way between any two that lie furthest from all.
    pub(super) fn new(covariance: &Covariance, sample: &Points, metric: &Metric) -> Self {
        let labels = covariance.expression.label_columns();
        let lattice = Lattice::new(sample, &metric.scales, &metric.frame);
        let n = sample.rows();
        let near = slices::evenly(&Vec::from_iter(0..n), PROBES - IN_GAPS);
        let places = lattice.places(sample.all());
        let partner = |row: usize| {
            (
                row,
                nearest(&places, row, n).map_or(row, |(other, _)| other),
            )
        };
        let usual = midpoints(sample, near.into_iter().map(partner), &labels);

        let pair = |k: usize| {
            (
                k * n / SOUGHT,
                ((k as f64 * SQRT_2).fract() * n as f64) as usize,
            )
        };
        let anywhere = midpoints(sample, (0..SOUGHT).map(pair), &labels);
        let places = lattice.places(sample.followed_by(anywhere.all()).all());
        let gap = |k: usize| nearest(&places, n + k, n).map_or(0.0, |(_, square)| square);
        let widest = slices::order((0..SOUGHT).map(gap)).split_off(SOUGHT - IN_GAPS);

        let x = usual.followed_by(anywhere.select(&widest).all());
        let mut floors = covariance.signal().variances(x.all());
        simd::scale(&mut floors, UNRESOLVED);
        Self { x, floors }
    }

    /// The root mean square by which the means of `coarse` differ from those of `fine`, in the
    /// deviations of the latter, or that of the deviations themselves if it counts for more.
    pub(super) fn distance(&self, coarse: &Answers, fine: &Answers) -> f64 {
        let count = fine.means.len();
        let mut of_means = 0.0;
        let mut of_deviations = 0.0;
        for (i, floor) in self.floors.iter().cycle().take(count).enumerate() {
            let floor = floor.max(f64::MIN_POSITIVE);
            let variance = fine.variances[i].max(floor);
            of_means += (coarse.means[i] - fine.means[i]).powi(2) / variance;
            let ratio = (coarse.variances[i].max(floor) / variance).sqrt();
            of_deviations += (DEVIATIONS * ratio.ln()).powi(2);
        }
        match (of_means + of_deviations).is_finite() {
            true => (of_means.max(of_deviations) / count as f64).sqrt(),
            false => f64::INFINITY,
        }
    }
}

/// The nearest to one `point` of the first `count` among the `places` that differ from it, and its
/// squared distance.
fn nearest(places: &Points, point: usize, count: usize) -> Option<(usize, f64)> {
    let units = Vec::from_iter((0..places.columns()).map(|c| (c, 1.0)));
    let squares = places
        .squared_distances(point, &units)
        .into_iter()
        .take(count);
    let others = squares.enumerate().filter(|&(_, square)| square > 0.0);
    others.min_by(|a, b| a.1.total_cmp(&b.1))
}

/// The point half way between each of the `pairs` of rows, with the `labels` of the first.
fn midpoints(x: &Points, pairs: impl Iterator<Item = (usize, usize)>, labels: &[usize]) -> Points {
    let pairs = Vec::from_iter(pairs);
    let mut values = Vec::new();
    for c in 0..x.columns() {
        let column = x.column(c);
        values.extend(
            pairs
                .iter()
                .map(|&(first, second)| match labels.contains(&c) {
                    true => column[first],
                    false => column[first].midpoint(column[second]),
                }),
        );
    }
    Points::from_columns(values, x.columns())
}

/// How far from exact some predictions are, if doubling their neighbours moved them by an `earlier`
/// step and then by the `last`.
///
/// On a map the steps shrink ever faster. In many columns they shrink slowly, and the dense solver
/// shows about 1.5 to 2.2 of the last to be left.
pub(super) fn left_by_neighbours(earlier: f64, last: f64) -> f64 {
    let square = (last / earlier.max(f64::MIN_POSITIVE)).powi(2);
    last * (4.0 * square).min(1.0 + 1.7 * square).clamp(0.5, 2.2)
}

/// The same for doublings of the inducing points. Without an `earlier` step, as much again is left.
pub(super) fn left_by_points(earlier: f64, last: f64) -> f64 {
    match earlier > 0.0 {
        true => last * (1.3 * last / earlier).clamp(0.5, 1.5),
        false => last,
    }
}

/// The distance d from exact that cells cost, where f has the share s of a row's noise within one.
///
/// d² has a term of at most s, for the slopes that the rows in a cell would have shown, and one in s²
/// for the curvature that their average hides. Errors of the first kind add in squares, and those
/// of the second plainly.
pub(super) struct CellCost {
    linear: f64,
    quadratic: f64,
}

impl CellCost {
    /// At this `share`, if answers moved by a `step` from cells with a `factor` times as much.
    pub(super) fn new(share: f64, factor: f64, step: f64) -> Self {
        let more = factor - 1.0;
        let linear = share.min(step * step / more);
        Self {
            linear,
            quadratic: (step * step - more * linear).max(0.0) / (more * more),
        }
    }

    pub(super) fn distance(&self) -> f64 {
        (self.linear + self.quadratic).sqrt()
    }

    /// The factor by which the share must fall for d to be this `distance`.
    pub(super) fn factor_to_reach(&self, distance: f64) -> f64 {
        let square = distance * distance;
        let root = (self.linear.powi(2) + 4.0 * self.quadratic * square).sqrt();
        (self.linear + root) / (2.0 * square)
    }
}
