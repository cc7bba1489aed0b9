//! Rows at one site, merged into one reading.
//!
//! Rows with the noise λᵢ say all that they can through their weighted mean ȳ, whose noise is λ̄ =
//! 1/Σ(1/λᵢ). With wᵢ = λ̄/λᵢ and eᵢ = yᵢ − ȳ, ln |K| gains Σ ln λᵢ − ln λ̄ and yᵀK⁻¹y gains Σ
//! eᵢ²/λᵢ.

use std::sync::Arc;

use ndarray::{Array2, Axis, aview1};

use super::cells::Cells;
use super::contract::{Conditioned, Engine, Evidence, Marginals, Rows};
use super::derivatives::Derivatives;
use super::remapped::Remapped;
use crate::data::points::Points;
use crate::error::{Error, Result};
use crate::kernel::{Covariance, Gradient, Jitter};
use crate::numeric::linalg;

#[derive(Debug)]
pub(super) struct Merged {
    x: Arc<Points>,
    /// The number of rows at each site, and the site of each row.
    counts: Vec<usize>,
    site_of: Arc<Vec<usize>>,
    inner: Box<dyn Engine>,
}

/// The engine for the rows `x`, given an `inner` one for the sites of their `cells`.
pub(super) fn engine(x: &Arc<Points>, cells: &Cells, inner: Box<dyn Engine>) -> Box<dyn Engine> {
    if cells.sites.rows() == x.rows() {
        return inner;
    }
    let mut counts = vec![0; cells.sites.rows()];
    cells.site_of.iter().for_each(|&site| counts[site] += 1);
    Box::new(Merged {
        x: x.clone(),
        counts,
        site_of: cells.site_of.clone(),
        inner,
    })
}

/// One set of rows, merged.
struct Means {
    site_of: Arc<Vec<usize>>,
    /// For each site, its rows, ȳ and λ̄.
    counts: Vec<usize>,
    targets: Array2<f64>,
    noise: Vec<f64>,
    /// For each row, 1/λ and e. The only row at a site may have no noise, so its 1/λ is left at 0.
    precisions: Vec<f64>,
    errors: Array2<f64>,
}

impl Means {
    fn rows(&self) -> Rows<'_> {
        Rows::new(self.targets.view(), Some(&self.noise))
    }

    /// w, for one `row`.
    fn weight(&self, row: usize) -> f64 {
        match self.precisions[row] {
            0.0 => 1.0,
            precision => precision * self.noise[self.site_of[row]],
        }
    }

    /// e/λ.
    fn pulls(&self) -> Array2<f64> {
        &self.errors * &aview1(&self.precisions).insert_axis(Axis(1))
    }

    /// The evidence of the rows, from that of the sites.
    fn whole(&self, mut evidence: Evidence) -> Evidence {
        let runs = self
            .precisions
            .chunk_by(|a, b| a == b)
            .filter(|run| run[0] > 0.0);
        let of_rows: f64 = runs.map(|run| -(run.len() as f64) * run[0].ln()).sum();
        let shared = self
            .noise
            .iter()
            .zip(&self.counts)
            .filter(|(_, count)| **count > 1);
        evidence.log_determinant += of_rows - shared.map(|(noise, _)| noise.ln()).sum::<f64>();
        evidence.gram += &linalg::product(self.errors.t(), self.pulls().view());
        evidence
    }

    /// The gradient by each λᵢ with ȳ held still, given the sites' gradient by λ̄.
    /// As ∂λ̄/∂λᵢ = wᵢ², it is wᵢ² times that, plus ½·(eᵢ²/λᵢ² − c·(1 − wᵢ)/λᵢ).
    fn gradient_by_noise(&self, by_site: &[f64], draws: f64) -> Vec<f64> {
        let pulls = self.pulls();
        let by_row = |(i, &site): (usize, &usize)| {
            let w = self.weight(i);
            let pull = pulls.row(i);
            let own = pull.dot(&pull) - draws * (1.0 - w) * self.precisions[i];
            w * w * by_site[site] + 0.5 * own
        };
        self.site_of.iter().enumerate().map(by_row).collect()
    }

    /// Adds what follows from ∂ȳ/∂λᵢ = −wᵢ·eᵢ/λᵢ, given K⁻¹Ȳ of the sites.
    fn add_gradient_through_means(&self, solved: &Array2<f64>, by_noise: &mut [f64]) {
        let pulls = self.pulls();
        for (i, &site) in self.site_of.iter().enumerate() {
            by_noise[i] += self.weight(i) * pulls.row(i).dot(&solved.row(site));
        }
    }

    fn marginals(&self, of_sites: Marginals) -> Marginals {
        let mut solved = self.pulls();
        let mut precisions = self.precisions.clone();
        for (i, &site) in self.site_of.iter().enumerate() {
            let w = self.weight(i);
            solved.row_mut(i).scaled_add(w, &of_sites.solved.row(site));
            precisions[i] = (1.0 - w) * precisions[i] + w * w * of_sites.precisions[site];
        }
        Marginals {
            solved,
            precisions,
            omitted: None,
        }
    }
}

impl Merged {
    fn merge(&self, covariance: &Covariance, rows: Rows) -> Result<Means> {
        let mut precisions = covariance.row_noise(self.x.all(), rows.noise);
        let mut totals = vec![0.0; self.counts.len()];
        for (own, &site) in precisions.iter_mut().zip(self.site_of.iter()) {
            totals[site] += own.recip();
            *own = if self.counts[site] > 1 {
                own.recip()
            } else {
                0.0
            };
        }
        if precisions.contains(&f64::INFINITY) {
            return Err(Error::NotPositiveDefinite);
        }
        let mut means = Means {
            site_of: self.site_of.clone(),
            counts: self.counts.clone(),
            targets: linalg::matrix(totals.len(), rows.targets.ncols()),
            noise: totals.into_iter().map(f64::recip).collect(),
            precisions,
            errors: linalg::matrix(self.site_of.len(), rows.targets.ncols()),
        };
        for (c, y) in rows.targets.columns().into_iter().enumerate() {
            let mut sums = vec![0.0; self.counts.len()];
            for (i, y) in y.iter().enumerate() {
                sums[self.site_of[i]] += means.weight(i) * y;
            }
            let errors = linalg::column_mut(&mut means.errors, c).iter_mut();
            for (error, (y, &site)) in errors.zip(y.iter().zip(self.site_of.iter())) {
                *error = y - sums[site];
            }
            linalg::column_mut(&mut means.targets, c).copy_from_slice(&sums);
        }
        Ok(means)
    }
}

/// The kernel for sites, whose noise is all their own.
fn quiet(covariance: &Covariance) -> Covariance {
    Covariance {
        jitter: Jitter::default(),
        ..covariance.without_noise()
    }
}

impl Engine for Merged {
    fn evidence(
        &mut self,
        covariance: &Covariance,
        rows: Rows,
        wanted: Option<Derivatives>,
    ) -> Result<Evidence> {
        let means = self.merge(covariance, rows)?;
        let quiet = quiet(covariance);
        let Some(mut wanted) = wanted.map(Derivatives::without_points).transpose()? else {
            return Ok(means.whole(self.inner.evidence(&quiet, means.rows(), None)?));
        };
        let mut by_site = vec![0.0; self.counts.len()];
        let of_sites = wanted.by_parameter().with_noise(Some(&mut by_site));
        let evidence = self.inner.evidence(&quiet, means.rows(), Some(of_sites))?;
        let mut by_diagonal = means.gradient_by_noise(&by_site, wanted.draws);

        // A site's mean stays still if its rows have equal noise, and keep it equal.
        let has_parameters = !covariance.expression.noise.is_zero();
        if wanted.noise.is_some() || (rows.noise.is_some() && has_parameters) {
            let (_, of_sites) = self.inner.marginals(&quiet, means.rows())?;
            means.add_gradient_through_means(&of_sites.solved, &mut by_diagonal);
        }
        let by_parameter = Gradient::new(wanted.parameters);
        covariance.contract_row_noise(self.x.all(), &by_diagonal, by_parameter);
        wanted.add_noise(covariance, by_diagonal.into_iter().enumerate());
        Ok(means.whole(evidence))
    }

    fn marginals(&mut self, covariance: &Covariance, rows: Rows) -> Result<(Evidence, Marginals)> {
        let means = self.merge(covariance, rows)?;
        let (evidence, marginals) = self.inner.marginals(&quiet(covariance), means.rows())?;
        Ok((means.whole(evidence), means.marginals(marginals)))
    }

    fn is_rough(&self) -> bool {
        self.inner.is_rough()
    }

    fn condition(
        &mut self,
        covariance: &Covariance,
        rows: Rows,
    ) -> Result<(Evidence, Box<dyn Conditioned>)> {
        let means = self.merge(covariance, rows)?;
        let (evidence, inner) = self.inner.condition(&quiet(covariance), means.rows())?;
        let evidence = means.whole(evidence);
        let marginals =
            Arc::new(move |inner: &dyn Conditioned| Ok(means.marginals(inner.marginals()?)));
        Ok((evidence, Box::new(Remapped { inner, marginals })))
    }
}
