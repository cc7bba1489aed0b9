//! The points of a box whose weighted sums lie within limits: the nearest one, and random ones.
//!
//! Each sum is one more coordinate, with its limits for a range. The set is then {z in a box: Az = 0}.

use ndarray::{Array1, Array2, ArrayView1, Axis, concatenate, s};
use rand::RngExt;
use rand::rngs::StdRng;

use crate::numeric::linalg::Lower;

/// The error of a sum, as a share of the size of its terms.
const ROUNDING: f64 = 1e-12;

/// How much more freely a sum moves than its terms, so that it hardly counts in a distance.
const LOOSE: f64 = 100.0;

/// What is added to the diagonal of Newton's equations, which limits that repeat each other would leave singular.
const RIDGE: f64 = 1e-10;

const MOST_STEPS: usize = 100;

/// A point so many widths away is nearest to the extreme point in its direction.
const FAR: f64 = 1e6;

/// The steps of a random walk, for each direction that it has.
const SWEEPS: usize = 8;

pub(super) type Range = (f64, f64);

#[derive(Debug, Clone, PartialEq)]
pub(super) struct Polytope {
    /// A = [C, −I], with a row for each sum.
    equations: Array2<f64>,
    /// Of the coordinates, and then of the sums.
    ranges: Vec<Range>,
    /// The unit of distance along each of those.
    widths: Array1<f64>,
    /// The error that each sum may have.
    errors: Array1<f64>,
}

impl Polytope {
    /// That of the points within these `ranges` whose sums, with one row of `coefficients` each, are within their `ends`.
    pub(super) fn new(ranges: &[Range], coefficients: &Array2<f64>, ends: &[Range]) -> Self {
        let widths = Array1::from_iter(ranges.iter().map(|(lower, upper)| upper - lower));
        let sizes = Array1::from_iter(ranges.iter().map(|(a, b)| a.abs().max(b.abs())));
        let reaches = coefficients.abs().dot(&sizes);
        let reachable = |(&(lower, upper), &reach): (&Range, &f64)| {
            (
                lower.max(-2.0 * reach).min(upper),
                upper.min(2.0 * reach).max(lower),
            )
        };
        let sums = ends.iter().zip(&reaches).map(reachable);
        Self {
            equations: concatenate![Axis(1), *coefficients, -Array2::eye(ends.len())],
            ranges: ranges.iter().copied().chain(sums).collect(),
            widths: concatenate![Axis(0), widths, LOOSE * coefficients.abs().dot(&widths)],
            errors: ROUNDING * reaches,
        }
    }

    fn dimensions(&self) -> usize {
        self.equations.ncols() - self.equations.nrows()
    }

    fn sums(&self, point: &[f64]) -> Array1<f64> {
        let coefficients = self.equations.slice(s![.., ..point.len()]);
        coefficients.dot(&ArrayView1::from(point))
    }

    /// The most that a step of 1 in coordinate `c` moves any sum, as a multiple of that sum's error.
    pub(super) fn weight(&self, c: usize) -> f64 {
        let shares =
            self.equations.column(c).abs() / self.errors.mapv(|error| error.max(f64::MIN_POSITIVE));
        shares.fold(0.0, |most, &share| share.max(most))
    }

    /// Whether every sum of a `point` is within its limits, but for rounding.
    pub(super) fn holds(&self, point: &[f64]) -> bool {
        let sums = self.sums(point);
        let is_kept = |(k, (lower, upper)): (usize, &Range)| {
            (lower - self.errors[k]..=upper + self.errors[k]).contains(&sums[k])
        };
        self.ranges[point.len()..].iter().enumerate().all(is_kept)
    }

    /// Its point that is nearest to any `point`, among those within narrower `ranges`, if there is one. Where there is
    /// room it keeps inside each limit, so that rounding does not break it.
    pub(super) fn nearest(&self, point: &[f64], ranges: &[Range]) -> Option<Vec<f64>> {
        let sums = self.sums(&clipped(point, ranges).to_vec());
        let start = concatenate![Axis(0), ArrayView1::from(point), sums];
        let found = [0.5, 0.0].into_iter().find_map(|margin| {
            let inner = |(&(lower, upper), error): (&Range, &f64)| {
                let margin = (margin * error).min(0.5 * (upper - lower));
                (lower + margin, (upper - margin).max(lower + margin))
            };
            let sums = self.ranges[point.len()..]
                .iter()
                .zip(&self.errors)
                .map(inner);
            self.project(
                start.clone(),
                &Vec::from_iter(ranges.iter().copied().chain(sums)),
            )
        })?;
        Some(found.slice(s![..point.len()]).to_vec())
    }

    /// The nearest point is z + W²Aᵀλ, clipped to the `ranges`, where W holds the widths. Newton's method finds the
    /// multipliers λ at which it meets the equations.
    fn project(&self, mut z: Array1<f64>, ranges: &[Range]) -> Option<Array1<f64>> {
        let within = |z: &Array1<f64>| clipped(z, ranges);
        let is_met = |z: &Array1<f64>| {
            let residuals = self.equations.dot(&within(z));
            residuals
                .iter()
                .zip(&self.errors)
                .all(|(r, error)| r.abs() <= 0.25 * error)
        };
        let squares = self.widths.pow2();
        for _ in 0..MOST_STEPS {
            if is_met(&z) {
                return Some(within(&z));
            }
            let is_free = |c: usize| ranges[c].0 < z[c] && z[c] < ranges[c].1;
            let free = Array1::from_shape_fn(z.len(), |c| squares[c] * f64::from(is_free(c)));
            let residuals = self.equations.dot(&within(&z)).insert_axis(Axis(1));
            let multipliers = self
                .solve(&free, &squares, -residuals)?
                .remove_axis(Axis(1));
            let direction = &squares * multipliers.dot(&self.equations);
            let at = |step: f64| &z + step * &direction;
            if is_met(&at(1.0)) {
                return Some(within(&at(1.0)));
            }
            // The slope of the dual along the step falls in straight pieces, between the knots.
            let slope = |step: f64| -multipliers.dot(&self.equations.dot(&within(&at(step))));
            let knots = knots(&z, &direction, ranges);
            let passed = knots.partition_point(|&step| slope(step) > 0.0);
            let before = knots[passed.saturating_sub(1)];
            let Some(&after) = knots.get(passed).filter(|_| passed > 0) else {
                return is_met(&at(before)).then(|| within(&at(before)));
            };
            z = at(before + (after - before) * slope(before) / (slope(before) - slope(after)));
        }
        None
    }

    /// (A·diag(`weights`)·Aᵀ)⁻¹·`b`, with a ridge in proportion to what the `usual` weights would give.
    fn solve(
        &self,
        weights: &Array1<f64>,
        usual: &Array1<f64>,
        mut b: Array2<f64>,
    ) -> Option<Array2<f64>> {
        let matrix = (&self.equations * weights).dot(&self.equations.t());
        let terms = s![..self.dimensions()];
        let ridge = |k: usize| {
            let size = self
                .equations
                .row(k)
                .slice(terms)
                .pow2()
                .dot(&usual.slice(terms));
            if size > 0.0 { RIDGE * size } else { 1.0 }
        };
        let mut factor = Lower::from_fn(b.nrows(), |i, j| {
            matrix[(i, j)] + if i == j { ridge(i) } else { 0.0 }
        });
        factor.cholesky().ok()?;
        factor.solve_both(b.view_mut());
        Some(b)
    }

    /// Its points at which each coordinate and each sum is least and greatest, as rows.
    pub(super) fn extremes(&self) -> Array2<f64> {
        let d = self.dimensions();
        let ranges = &self.ranges[..d];
        let widths = self.widths.slice(s![..d]);
        let centre = Array1::from_iter(ranges.iter().map(|(lower, upper)| lower.midpoint(*upper)));
        let normals =
            concatenate![Axis(0), Array2::eye(d), self.equations.slice(s![.., ..d])] * widths;
        let mut all = Array2::zeros((0, d));
        for normal in normals.outer_iter() {
            let length = normal.dot(&normal).sqrt().max(f64::MIN_POSITIVE);
            for side in [-FAR, FAR] {
                let far = &centre + &normal / length * side * widths;
                if let Some(extreme) = self.nearest(&far.to_vec(), ranges) {
                    all.push_row(ArrayView1::from(&extreme))
                        .expect("the columns agree");
                }
            }
        }
        all
    }

    /// A walk from its `middle`. Each direction moves one coordinate, and the others as little as keeps the equations,
    /// in units of their distances from the nearest face. So a thin polytope is walked along its length.
    pub(super) fn walk(&self, middle: &[f64]) -> Option<Walk> {
        let start = concatenate![Axis(0), ArrayView1::from(middle), self.sums(middle)];
        let room = |c: usize| {
            let room = (start[c] - self.ranges[c].0).min(self.ranges[c].1 - start[c]);
            let is_involved = self.equations.column(c).iter().any(|&a| a != 0.0);
            room * f64::from(is_involved && room > RIDGE * self.widths[c])
        };
        let squares = Array1::from_shape_fn(start.len(), room).pow2();
        let multipliers = self.solve(
            &squares,
            &squares,
            self.equations.as_standard_layout().into_owned(),
        )?;
        let all = Array2::eye(start.len()) - multipliers.t().dot(&self.equations) * &squares;
        let can_move = |&c: &usize| squares[c] > 0.0 && all[(c, c)] > RIDGE.sqrt();
        Some(Walk {
            directions: all.select(Axis(0), &Vec::from_iter((0..start.len()).filter(can_move))),
            ranges: self.ranges.clone(),
            start,
        })
    }
}

/// Hit and run (Smith, 1984): each step goes to a random point of the chord along a random direction.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Walk {
    start: Array1<f64>,
    directions: Array2<f64>,
    ranges: Vec<Range>,
}

impl Walk {
    /// The coordinates and sums of a point that is drawn nearly evenly.
    pub(super) fn draw(&self, rng: &mut StdRng) -> Array1<f64> {
        let mut z = self.start.clone();
        let count = self.directions.nrows();
        for _ in 0..SWEEPS * count {
            let direction = self.directions.row(rng.random_range(0..count));
            let mut back = f64::MIN;
            let mut forth = f64::MAX;
            for ((z, rate), (lower, upper)) in z.iter().zip(direction).zip(&self.ranges) {
                if *rate != 0.0 {
                    let ends = [(lower - z) / rate, (upper - z) / rate];
                    back = back.max(ends[0].min(ends[1]));
                    forth = forth.min(ends[0].max(ends[1]));
                }
            }
            z.scaled_add(back + rng.random::<f64>() * (forth - back), &direction);
        }
        z
    }
}

fn clipped<'a>(point: impl IntoIterator<Item = &'a f64>, ranges: &[Range]) -> Array1<f64> {
    let clip = |(x, &(lower, upper)): (&f64, &Range)| x.clamp(lower, upper);
    point.into_iter().zip(ranges).map(clip).collect()
}

/// 0, and the steps from `z` along a `direction` at which a coordinate meets an end of its range, in order.
fn knots(z: &Array1<f64>, direction: &Array1<f64>, ranges: &[Range]) -> Vec<f64> {
    let steps = |c: usize| [ranges[c].0, ranges[c].1].map(|end| (end - z[c]) / direction[c]);
    let ahead = (0..z.len())
        .flat_map(steps)
        .filter(|step| step.is_finite() && *step > 0.0);
    let mut all = Vec::from_iter(ahead.chain([0.0]));
    all.sort_by(f64::total_cmp);
    all
}
