//! Rows at one site, merged exactly.
//!
//! Rows with the noise λᵢ say all that they can through their weighted mean ȳ, whose noise is λ̄ =
//! 1/Σ(1/λᵢ). With wᵢ = λ̄/λᵢ and eᵢ = yᵢ − ȳ, ln |K| gains Σ ln λᵢ − ln λ̄ and yᵀK⁻¹y gains Σ
//! eᵢ²/λᵢ.

use std::sync::Arc;

use ndarray::{Array2, Axis, aview1};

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
    /// The distinct points, in the order of [`Points::compare`], and each row's among them.
    sites: Arc<Points>,
    site_of: Arc<[usize]>,
    inner: Box<dyn Engine>,
}

/// The engine that `make` gives for the distinct points of `x`.
pub(super) fn engine(
    x: &Arc<Points>,
    make: impl FnOnce(&Arc<Points>) -> Result<Box<dyn Engine>>,
) -> Result<Box<dyn Engine>> {
    let mut site_of = vec![0; x.rows()];
    let mut firsts = Vec::new();
    let order = x.sorted();
    for rows in order.chunk_by(|&a, &b| x.compare(a, x.all(), b).is_eq()) {
        rows.iter().for_each(|&row| site_of[row] = firsts.len());
        firsts.push(rows[0]);
    }
    if firsts.len() == x.rows() {
        return make(x);
    }
    let sites = Arc::new(x.select(&firsts));
    Ok(Box::new(Merged {
        x: x.clone(),
        inner: make(&sites)?,
        sites,
        site_of: site_of.into(),
    }))
}

/// One set of rows, merged.
struct Means {
    site_of: Arc<[usize]>,
    /// ȳ and λ̄.
    targets: Array2<f64>,
    noise: Vec<f64>,
    /// For each row, w, 1/λ and e. The only row at a site may have no noise, so its 1/λ is left at
    /// 0.
    weights: Vec<f64>,
    precisions: Vec<f64>,
    errors: Array2<f64>,
}

impl Means {
    fn rows(&self) -> Rows<'_> {
        Rows::new(self.targets.view(), Some(&self.noise))
    }

    /// e/λ.
    fn pulls(&self) -> Array2<f64> {
        &self.errors * &aview1(&self.precisions).insert_axis(Axis(1))
    }

    /// The evidence of the rows, from that of the sites.
    fn whole(&self, mut evidence: Evidence) -> Evidence {
        let shared = self
            .weights
            .iter()
            .zip(&self.precisions)
            .filter(|(_, precision)| **precision > 0.0);
        // The weights at a site add up to 1, so they share out its ln λ̄.
        evidence.log_determinant += shared
            .map(|(w, precision)| -precision.ln() - w * (w / precision).ln())
            .sum::<f64>();
        evidence.gram += &linalg::product(self.errors.t(), self.pulls().view());
        evidence
    }

    /// The gradient by each λᵢ with ȳ held still, given the sites' gradient by λ̄.
    /// As ∂λ̄/∂λᵢ = wᵢ², it is wᵢ² times that, plus ½·(eᵢ²/λᵢ² − c·(1 − wᵢ)/λᵢ).
    fn gradient_by_noise(&self, by_site: &[f64], draws: f64) -> Vec<f64> {
        let pulls = self.pulls();
        let by_row = |(i, &site): (usize, &usize)| {
            let w = self.weights[i];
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
            by_noise[i] += self.weights[i] * pulls.row(i).dot(&solved.row(site));
        }
    }

    fn marginals(&self, of_sites: Marginals) -> Marginals {
        let mut solved = self.pulls();
        let mut precisions = self.precisions.clone();
        for (i, (&site, w)) in self.site_of.iter().zip(&self.weights).enumerate() {
            solved.row_mut(i).scaled_add(*w, &of_sites.solved.row(site));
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
        let own = covariance.row_noise(self.x.all(), rows.noise);
        let count = self.sites.rows();
        let q = rows.targets.ncols();
        let mut totals = vec![0.0; count];
        let mut counts = vec![0; count];
        for (&site, own) in self.site_of.iter().zip(&own) {
            totals[site] += own.recip();
            counts[site] += 1;
        }
        let mut targets = linalg::matrix(count, q);
        let mut errors = rows.targets.to_owned();
        let mut weights = vec![1.0; own.len()];
        let mut precisions = vec![0.0; own.len()];
        for (i, &site) in self.site_of.iter().enumerate() {
            if counts[site] > 1 {
                if totals[site].is_infinite() {
                    return Err(Error::NotPositiveDefinite);
                }
                precisions[i] = own[i].recip();
                weights[i] = precisions[i] / totals[site];
            }
            (0..q).for_each(|c| targets[(site, c)] += weights[i] * errors[(i, c)]);
        }
        for ((i, c), error) in errors.indexed_iter_mut() {
            *error -= targets[(self.site_of[i], c)];
        }
        Ok(Means {
            site_of: self.site_of.clone(),
            targets,
            noise: totals.into_iter().map(f64::recip).collect(),
            weights,
            precisions,
            errors,
        })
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
        let mut by_site = vec![0.0; self.sites.rows()];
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

    fn forget(&mut self) {
        self.inner.forget();
    }

    fn marginals(&mut self, covariance: &Covariance, rows: Rows) -> Result<(Evidence, Marginals)> {
        let means = self.merge(covariance, rows)?;
        let (evidence, marginals) = self.inner.marginals(&quiet(covariance), means.rows())?;
        Ok((means.whole(evidence), means.marginals(marginals)))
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
