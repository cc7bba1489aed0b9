//! Subsets of the rows that stand for all of them.

use std::f64::consts::SQRT_2;

use crate::learn::objective::Automatic;
use crate::numeric::parallel;

/// The patches of neighbouring points in a subset.
const PATCHES: usize = 12;

/// About `size` rows: half spread over all the data, for long scales, and half in patches of
/// neighbours, for short scales and the noise. They do not depend on the order of the rows.
pub(super) fn with_patches(automatic: &Automatic, size: usize) -> Vec<usize> {
    let order = automatic.spread.order();
    let rows = order.len();
    let work = parallel::work([PATCHES, rows, 100]);
    let patches = parallel::map(0..PATCHES, work, |number| {
        patch(automatic, (2 * number + 1) * rows / (2 * PATCHES), size)
    });
    let mut places = even_places(size / 2, rows);
    places.extend(patches.concat());
    places.sort_unstable();
    places.dedup();
    places.into_iter().map(|place| order[place]).collect()
}

/// The places, in the order of the rows, of the neighbours of the one at `middle` that make one
/// patch of a subset of this `size`.
fn patch(automatic: &Automatic, middle: usize, size: usize) -> Vec<usize> {
    let units = automatic.spread.deviations();
    let order = automatic.spread.order();
    // Near points are near in the order too, within the slab that holds the cube of a subset.
    let slab = (size as f64 / order.len() as f64).powf((units.len().max(1) as f64).recip());
    let reach = (2.0 * slab * order.len() as f64).max(size as f64) as usize;
    let near = middle.saturating_sub(reach)..order.len().min(middle + reach);
    let points = automatic.x.select(&order[near.clone()]);
    let squares = points.squared_distances(middle - near.start, &units);
    // Single precision makes ties of distances that differ only by the rounding of their units.
    let keys = squares.iter().map(|&square| (square as f32).to_bits());
    let mut keyed = Vec::from_iter(keys.zip(near));
    let (nearest, ..) = keyed.select_nth_unstable(size / (2 * PATCHES));
    nearest.iter().map(|&(_, place)| place).collect()
}

/// About `size` rows spread over all the data, whatever their order.
pub(super) fn spread(automatic: &Automatic, size: usize) -> Vec<usize> {
    let order = automatic.spread.order();
    let places = even_places(size, order.len());
    places.into_iter().map(|place| order[place]).collect()
}

/// Up to `count` places among `rows`. Steps of an irrational fraction spread evenly, and keep time
/// with no cycle in the data.
fn even_places(count: usize, rows: usize) -> Vec<usize> {
    let place = |k: usize| ((k as f64 * SQRT_2).fract() * rows as f64) as usize;
    let mut places: Vec<usize> = (0..count).map(place).collect();
    places.sort_unstable();
    places.dedup();
    places
}
