//! Blocks of near rows, whose likelihoods together stand for that of all.
//!
//! The sum of the blocks' log likelihoods is a composite likelihood (Varin, Reid and Firth, 2011).
//! Each term is exact, so the values that maximise it are consistent, and since near rows say the
//! most about a kernel it loses little. Blocks cannot see a scale longer than themselves, so one more
//! is spread over all the data.

use std::sync::Arc;

use super::cells::Cells;
use super::metric::{Lattice, Metric};
use crate::data::points::{Points, Spread};
use crate::numeric::{simd, slices};

/// The spread block takes one site in so many, and at least a third as many as another block. Its
/// rows are far apart, so where the kernel does not quite fit they pull it from what predicts best.
const SPREAD_ONE_IN: usize = 24;

/// Some rows, each with the point at which it is taken to lie.
pub(crate) struct NearRows {
    pub(crate) rows: Vec<usize>,
    pub(crate) x: Points,
    pub(crate) sites: usize,
}

pub(crate) struct Blocks {
    pub(crate) blocks: Vec<NearRows>,
    /// Whether they hold every site, so that more would add nothing.
    pub(crate) are_complete: bool,
    /// Whether any row was moved to the centroid of a cell.
    pub(crate) are_merged: bool,
}

/// How many blocks are wanted, and of how many sites.
#[derive(Clone, Copy)]
pub(super) struct Sizes {
    pub(super) count: usize,
    pub(super) sites: usize,
    /// The most rows in each.
    pub(super) rows: usize,
    /// Up to this many sites are one block, with all their rows.
    pub(super) whole: usize,
}

/// Blocks of the rows of `x`, merged in cells of these `widths`. They do not depend on the order of
/// the rows.
pub(super) fn sample(x: &Arc<Points>, metric: &Metric, widths: &[f64], sizes: Sizes) -> Blocks {
    let cells = Cells::if_worthwhile(x, widths);
    let order = Spread::new(&cells.sites).order().to_vec();
    let is_whole = order.len() <= sizes.whole;
    let mut chosen = Vec::new();
    if is_whole {
        chosen.push(order);
    } else {
        let near = |scales: &[f64], count: usize| {
            near_sites(&cells.sites, &order, (scales, metric), sizes.sites, count)
        };
        chosen.extend(near(&metric.scales, sizes.count));
        // Among thousands of labels few near rows share one, so some blocks go by label.
        for (_, scales) in &metric.labels {
            chosen.extend(near(scales, sizes.count.div_ceil(2)));
        }
        let spread = (order.len() / SPREAD_ONE_IN).clamp(sizes.sites / 3, sizes.sites);
        chosen.push(slices::evenly(&order, spread.max(1)));
    }
    let most_rows = if is_whole { x.rows() } else { sizes.rows };
    let blocks = rows_at(x, &cells, &chosen).into_iter().zip(&chosen);
    Blocks {
        are_complete: is_whole || sizes.count * sizes.sites >= cells.sites.rows(),
        are_merged: !cells.widths.is_empty(),
        blocks: blocks
            .map(|(rows, sites)| block(&cells, &rows, sites.len(), most_rows))
            .collect(),
    }
}

/// All the rows of `x`, in blocks of at most so many `sites`.
pub(super) fn partition(x: &Arc<Points>, metric: &Metric, sites: usize) -> Vec<Vec<usize>> {
    let cells = Cells::new(x, &[]);
    let spread = Spread::new(&cells.sites);
    let measure = (&metric.scales[..], metric);
    rows_at(
        x,
        &cells,
        &near_sites(&cells.sites, spread.order(), measure, sites, usize::MAX),
    )
}

/// Up to `count` blocks of at most `size` near `sites`. Ties go by this `order`.
fn near_sites(
    sites: &Points,
    order: &[usize],
    (scales, metric): (&[f64], &Metric),
    size: usize,
    count: usize,
) -> Vec<Vec<usize>> {
    let ordered = sites.select(order);
    let places = Lattice::new(&ordered, scales, &metric.frame).places(ordered.all());
    let parts = order.len().div_ceil(size);
    let wanted = slices::evenly(&Vec::from_iter(0..parts), count);
    let mut blocks = Vec::new();
    let mut points = Vec::from_iter(0..order.len());
    split(&places, &mut points, 0..parts, &wanted, &mut |part| {
        blocks.push(part.iter().map(|&point| order[point]).collect());
    });
    blocks
}

/// Shares some `points` equally among these `parts`, by cuts across the column in which they vary
/// most, and shows `visit` the parts that are `wanted`.
fn split(
    places: &Points,
    points: &mut [usize],
    parts: std::ops::Range<usize>,
    wanted: &[usize],
    visit: &mut dyn FnMut(&[usize]),
) {
    if !wanted.iter().any(|part| parts.contains(part)) {
        return;
    }
    if parts.len() == 1 {
        points.sort_unstable();
        return visit(points);
    }
    // Single precision makes ties of variances that differ only by rounding.
    let variance =
        |&c: &usize| (simd::variance(&slices::select(places.column(c), points)) as f32).to_bits();
    let widest = (0..places.columns()).max_by_key(variance);
    let axis = places.column(widest.expect("there is a column"));
    let middle = parts.start + parts.len() / 2;
    let first = (points.len() as u64 * (parts.len() / 2) as u64 / parts.len() as u64) as usize;
    points.select_nth_unstable_by_key(first, |&point| (axis[point] as i64, point));
    let (below, above) = points.split_at_mut(first);
    split(places, below, parts.start..middle, wanted, visit);
    split(places, above, middle..parts.end, wanted, visit);
}

/// The rows at each of some `groups` of sites, in the order of their spread.
fn rows_at(x: &Points, cells: &Cells, groups: &[Vec<usize>]) -> Vec<Vec<usize>> {
    let mut groups_of = vec![Vec::new(); cells.sites.rows()];
    for (group, sites) in groups.iter().enumerate() {
        sites.iter().for_each(|&site| groups_of[site].push(group));
    }
    let mut rows = vec![Vec::new(); groups.len()];
    for &row in Spread::new(x).order() {
        for &group in &groups_of[cells.site_of[row]] {
            rows[group].push(row);
        }
    }
    rows
}

/// The block of these `rows`, which are at so many `sites`, or of at `most` so many of them.
fn block(cells: &Cells, rows: &[usize], sites: usize, most: usize) -> NearRows {
    let rows = slices::evenly(rows, most);
    let own = Vec::from_iter(rows.iter().map(|&row| cells.site_of[row]));
    NearRows {
        x: cells.sites.select(&own),
        sites,
        rows,
    }
}
