//! How wide a cell may be under a kernel.

use crate::data::points::{Block, Pairs, Points};
use crate::kernel::Covariance;
use crate::numeric::{simd, slices};

/// However little f varies, the bounding box holds this many cells where they may have this share of
/// the noise, and more where less.
const FEWEST_CELLS: f64 = 1024.0;
const USUAL_SHARE: f64 = 0.04;

/// The widths that are tried: so many for each doubling, over so many doublings.
const STEPS_IN_A_DOUBLING: i32 = 4;
const DOUBLINGS: i32 = 20;

/// The points at which they are tried.
const PROBES: usize = 64;

/// The widest cells in which f has this `share` of the `noise` around its value at the centre, as judged
/// at a `sample` of the points. Each column that the signal reads has an equal share of it.
pub(crate) fn widths(covariance: &Covariance, sample: &Points, noise: f64, share: f64) -> Vec<f64> {
    let probes = sample.select(&slices::evenly(&Vec::from_iter(0..sample.rows()), PROBES));
    let labels = covariance.expression.label_columns();
    let mut places = covariance.expression.signal.columns();
    places.retain(|c| !labels.contains(c));
    let count = places.len().max(1) as f64;
    let width = |c: usize| {
        let (least, greatest) = slices::ends(sample.column(c));
        let widest =
            (greatest - least) * (share / USUAL_SHARE).sqrt() / FEWEST_CELLS.powf(count.recip());
        let tried = (-DOUBLINGS * STEPS_IN_A_DOUBLING..=0)
            .map(|step| widest * (f64::from(step) / f64::from(STEPS_IN_A_DOUBLING)).exp2());
        // A row's mean square distance from the centre is a third of a wall's.
        let is_narrow = |width: &f64| {
            let wall = moved(&probes, c, 0.5 * width, least.midpoint(greatest));
            change(covariance, probes.all(), wall.all()) / 3.0 < share * noise / count
        };
        tried.take_while(is_narrow).last().unwrap_or(0.0)
    };
    let is_label = |c: usize| labels.contains(&c);
    (0..sample.columns())
        .map(|c| if is_label(c) { 0.0 } else { width(c) })
        .collect()
}

/// The points of `x`, each moved by a `step` along one `column` towards its `middle`.
fn moved(x: &Points, column: usize, step: f64, middle: f64) -> Points {
    let mut values = x.as_slice().to_vec();
    for value in &mut values[column * x.rows()..][..x.rows()] {
        *value += step.copysign(middle - *value);
    }
    Points::from_columns(values, x.columns())
}

/// The mean of Var(f(a) − f(b)) over the pairs of points.
fn change(covariance: &Covariance, a: Block, b: Block) -> f64 {
    let signal = covariance.signal();
    let mut between = vec![0.0; a.rows()];
    signal.tile(Pairs::zipped(a, b), &mut between);
    simd::mean(&signal.variances(a)) + simd::mean(&signal.variances(b)) - 2.0 * simd::mean(&between)
}
