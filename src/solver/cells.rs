//! Rows so near to each other that they can be read at one site.
//!
//! The rows in one cell of a grid move to their centroid. That cancels the first-order change of f
//! in their average, and leaves an error of the order of its curvature.

use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::Arc;

use foldhash::HashMap;
use foldhash::fast::RandomState;

use crate::data::points::{Block, Pairs, Points};
use crate::kernel::Covariance;
use crate::numeric::parallel::{self, pieces};
use crate::numeric::{simd, slices};

/// The share of a cell that lies below the least coordinate. It is irrational, so that the points
/// of a lattice do not fall on the walls.
const OFFSET: f64 = 0.381_966_011_250_105;

/// The most cells across the data that can be counted from their least coordinate.
const MOST_ACROSS: f64 = 1e12;

/// However little f varies, the bounding box holds this many cells where they may have this share of
/// the noise, and more where less.
const FEWEST_CELLS: f64 = 1024.0;
const USUAL_SHARE: f64 = 0.04;

/// Cells are worth their error only if they leave fewer sites than this share of the rows.
const MOST_KEPT: f64 = 0.8;

/// The widths that are tried: so many for each doubling, over so many doublings.
const STEPS_IN_A_DOUBLING: i32 = 4;
const DOUBLINGS: i32 = 20;

/// The points at which they are tried.
const PROBES: usize = 64;

/// The distinct sites of some rows.
#[derive(Debug)]
pub(super) struct Cells {
    /// In the order of their first rows.
    pub(super) sites: Arc<Points>,
    pub(super) site_of: Arc<Vec<usize>>,
    pub(super) widths: Vec<f64>,
}

impl Cells {
    /// For cells of these `widths`. Along a column with a width of zero or none, rows must be equal.
    pub(super) fn new(x: &Arc<Points>, widths: &[f64]) -> Self {
        let n = x.rows();
        let grid = Grid::new(x, widths);
        let work = parallel::work([n, x.columns(), 200]);

        // Each thread numbers the cells of its own rows, and then their first rows are numbered.
        let size = n.div_ceil(parallel::threads(work)).max(1);
        let mut site_of = vec![0; n];
        let tasks = pieces(0..n, size).zip(site_of.chunks_mut(size));
        let own = parallel::map(tasks, work, |(rows, numbers)| grid.number(rows, numbers));
        let mut numbers = vec![0; own.iter().map(Vec::len).sum()];
        let firsts = grid.number(own.iter().flatten().copied(), &mut numbers);
        let mut rest = &numbers[..];
        for (sites, own) in site_of.chunks_mut(size).zip(&own) {
            sites.iter_mut().for_each(|site| *site = rest[*site]);
            rest = &rest[own.len()..];
        }
        Self {
            sites: match firsts.len() == n {
                true => x.clone(),
                false => centroids(x, &site_of, &firsts).into(),
            },
            site_of: site_of.into(),
            widths: widths.to_vec(),
        }
    }

    /// The same, but with only equal rows merged if the cells would save little.
    pub(super) fn if_worthwhile(x: &Arc<Points>, widths: &[f64]) -> Self {
        let mut cells = Self::new(x, widths);
        let is_unmoved = |c: usize| {
            let sites = cells
                .site_of
                .iter()
                .map(|&site| cells.sites.column(c)[site]);
            sites.eq(x.column(c).iter().copied())
        };
        if (0..x.columns()).all(is_unmoved) {
            cells.widths.clear();
        } else if cells.sites.rows() as f64 > MOST_KEPT * x.rows() as f64 {
            cells = Self::new(x, &[]);
        }
        cells
    }
}

/// Each column of some points, with where its cells start and their width.
struct Grid<'a>(Vec<(&'a [f64], f64, f64)>);

impl<'a> Grid<'a> {
    fn new(x: &'a Points, widths: &[f64]) -> Self {
        let axis = |c: usize| {
            let width = widths.get(c).copied().unwrap_or(0.0);
            let (least, greatest) = slices::ends(x.column(c));
            // Measured from one wild coordinate, all the others would round to the same.
            let is_wild = greatest - least > MOST_ACROSS * width;
            (x.column(c), if is_wild { 0.0 } else { least }, width)
        };
        Self((0..x.columns()).map(axis).collect())
    }

    fn cell(&self, row: usize) -> impl Iterator<Item = u64> {
        self.0
            .iter()
            .map(move |&(x, origin, width)| match width > 0.0 {
                true => ((x[row] - origin) / width + OFFSET).floor().to_bits(),
                // Adding zero makes the two zeros one.
                false => (x[row] + 0.0).to_bits(),
            })
    }

    /// Writes the `numbers` of the cells of some `rows` as they appear, and returns the first row in each.
    fn number(&self, rows: impl Iterator<Item = usize>, numbers: &mut [usize]) -> Vec<usize> {
        let state = RandomState::default();
        let mut known = HashMap::default();
        let mut firsts = Vec::new();
        for (row, number) in rows.zip(numbers) {
            let mut hasher = state.build_hasher();
            self.cell(row).for_each(|place| hasher.write_u64(place));
            let cell = Cell {
                grid: self,
                row,
                hash: hasher.finish(),
            };
            *number = *known.entry(cell).or_insert_with(|| {
                firsts.push(row);
                firsts.len() - 1
            });
        }
        firsts
    }
}

/// A cell, named by one of its rows so that a key takes no allocation.
struct Cell<'a> {
    grid: &'a Grid<'a>,
    row: usize,
    hash: u64,
}

impl Hash for Cell<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.hash);
    }
}

impl PartialEq for Cell<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.hash == other.hash && self.grid.cell(self.row).eq(self.grid.cell(other.row))
    }
}

impl Eq for Cell<'_> {}

/// Each is summed around the first of its rows, so that the mean of equal coordinates is exact.
fn centroids(x: &Points, site_of: &[usize], firsts: &[usize]) -> Points {
    let origins = x.select(firsts);
    let work = parallel::work([x.rows(), x.columns(), 50]);
    let columns = parallel::map(0..x.columns(), work, |c| {
        let origins = origins.column(c);
        let mut totals = vec![(0.0, 0.0); firsts.len()];
        for (&site, x) in site_of.iter().zip(x.column(c)) {
            let (sum, count) = &mut totals[site];
            *sum += x - origins[site];
            *count += 1.0;
        }
        let mean = |(origin, (sum, count)): (&f64, (f64, f64))| origin + sum / count;
        Vec::from_iter(origins.iter().zip(totals).map(mean))
    });
    Points::from_columns(columns.concat(), x.columns())
}

/// The widest cells in which f has this `share` of the `noise` around its value at the centre, as judged
/// at a `sample` of the points. Each column that the signal reads has an equal share of it.
pub(super) fn widths(covariance: &Covariance, sample: &Points, noise: f64, share: f64) -> Vec<f64> {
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error::Result;
    use crate::kernel::Rbf;
    use crate::solver::testing::Example;

    #[test]
    fn rows_move_to_the_centroid_of_their_cell_and_keep_their_labels() {
        let x = Points::from_columns(vec![0.0, 5.0, 0.5, 0.2, 7.0, 7.0, 7.0, 3.0], 2);
        let cells = Cells::new(&x.into(), &[1.0, 0.0]);
        assert_eq!(*cells.site_of, [0, 1, 0, 2]);
        assert_eq!(cells.sites.as_slice(), [0.25, 5.0, 0.2, 7.0, 7.0, 3.0]);
    }

    /// Under a smooth kernel the variance within a cell of width h is v·h²/(12·l²).
    #[test]
    fn cells_follow_the_kernel() -> Result<()> {
        let model = Example::new(Rbf::new(), &[0.0, 300.0, 1e4])?;
        let found = widths(&model.covariance(vec![2.0, 5.0]), &model.x, 0.1, 0.01)[0];
        let expected = 5.0 * (12.0 * 1e-3 / 2.0_f64).sqrt();
        assert!((0.84..1.01).contains(&(found / expected)), "{found}");
        Ok(())
    }
}
