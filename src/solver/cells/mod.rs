//! Rows so near to each other that they can be read at one site.
//!
//! The rows in one cell of a grid move to their centroid. That cancels the first-order change of f
//! in their average, and leaves an error of the order of its curvature. The slope that they would
//! have shown is left to the cells around, so `clusters` that have none are cut finer.

mod clusters;
mod grid;
mod widths;

use std::sync::Arc;

use crate::data::points::Points;
use crate::numeric::parallel;
use grid::Grid;

pub(super) use widths::widths;

/// Cells are worth their error only if they leave fewer sites than this share of the rows.
const MOST_KEPT: f64 = 0.8;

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
        let grid = Grid::new(x, widths);
        let (mut site_of, mut firsts) = grid.number_all(x.rows());
        if firsts.len() < x.rows() && widths.iter().any(|&width| width > 0.0) {
            clusters::split(&grid, &mut site_of, &mut firsts);
        }
        Self {
            sites: match firsts.len() == x.rows() {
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
