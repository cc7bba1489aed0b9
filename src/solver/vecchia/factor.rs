//! Vecchia's approximation as a matrix: R⁻¹ ≈ P = UUᵀ, with a sparse column u/√d of U for each site.

use std::ops::Range;
use std::sync::Arc;

use ndarray::Array2;

use super::batch::{Batch, Observed};
use super::features::Features;
use super::graph::{Graph, SHARD};
use crate::error::Result;
use crate::kernel::Covariance;
use crate::numeric::{linalg, parallel, simd};

#[derive(Debug)]
pub(super) struct Factor {
    pub(super) graph: Arc<Graph>,
    /// The element of U for each member of each conditioning set.
    elements: Vec<f64>,
}

impl Factor {
    /// For what the `features` leave of observations with these `variances`.
    pub(super) fn new(
        graph: &Arc<Graph>,
        covariance: &Covariance,
        features: &Features,
        variances: &[f64],
    ) -> Result<Self> {
        let x = graph.x.all();
        let size = graph.size;
        let observed = Observed {
            x,
            variances,
            features: Some(features),
        };
        let mut elements = vec![0.0; graph.sets.len()];
        let shards = graph.shards().zip(elements.chunks_mut(SHARD * size));
        let work = x.rows().saturating_mul(Batch::work(size, features.rank()));
        let done = parallel::map(shards, work, |(shard, elements)| {
            let mut batch = Batch::new(size, x.columns());
            let length = batch.width * size;
            for (sets, elements) in shard.chunks(length).zip(elements.chunks_mut(length)) {
                batch.krige_members(covariance.signal(), observed, sets)?;
                for (lane, column) in elements.chunks_mut(size).enumerate() {
                    let scale = batch.variances()[lane].sqrt().recip();
                    for (element, u) in column.iter_mut().zip(batch.weights(lane)) {
                        *element = scale * u;
                    }
                }
            }
            Ok(())
        });
        done.into_iter().collect::<Result<()>>()?;
        Ok(Self {
            graph: graph.clone(),
            elements,
        })
    }

    /// The members of one `site`'s conditioning set, each with its element of U.
    fn column(&self, site: usize) -> impl Iterator<Item = (usize, f64)> {
        let places = site * self.graph.size..(site + 1) * self.graph.size;
        let members = self.graph.sets[places.clone()].iter();
        (members.map(|&member| member as usize)).zip(self.elements[places].iter().copied())
    }

    /// ln |R|.
    pub(super) fn log_determinant(&self) -> f64 {
        let own = self.elements.iter().skip(self.graph.size - 1);
        -2.0 * own.step_by(self.graph.size).map(|u| u.ln()).sum::<f64>()
    }

    /// Some columns of AU, for a column-major A with a column for each site.
    pub(super) fn whiten(&self, a: &Array2<f64>, sites: Range<usize>) -> Array2<f64> {
        combine(a, sites, |site| self.column(site))
    }

    /// Uᵀ.
    pub(super) fn transposed(&self) -> Transposed {
        let n = self.graph.x.rows();
        let mut starts = vec![0; n + 1];
        for &member in &self.graph.sets {
            starts[member as usize + 1] += 1;
        }
        (0..n).for_each(|site| starts[site + 1] += starts[site]);
        let mut next = starts.clone();
        let mut entries = vec![(0, 0.0); self.elements.len()];
        for site in 0..n {
            for (member, element) in self.column(site) {
                entries[next[member]] = (site, element);
                next[member] += 1;
            }
        }
        Transposed { starts, entries }
    }
}

/// For each site, the sites whose conditioning sets hold it, each with its element of U.
pub(super) struct Transposed {
    starts: Vec<usize>,
    entries: Vec<(usize, f64)>,
}

impl Transposed {
    fn column(&self, site: usize) -> impl Iterator<Item = (usize, f64)> {
        let entries = &self.entries[self.starts[site]..self.starts[site + 1]];
        entries.iter().copied()
    }

    /// Some columns of AUᵀ.
    pub(super) fn unwhiten(&self, a: &Array2<f64>, sites: Range<usize>) -> Array2<f64> {
        combine(a, sites, |site| self.column(site))
    }

    /// One element of the diagonal of P.
    pub(super) fn precision(&self, site: usize) -> f64 {
        self.column(site).map(|(_, u)| u * u).sum()
    }
}

/// For each of the `sites`, the sum of the columns of `a` that its `terms` name, under their weights.
fn combine<I: Iterator<Item = (usize, f64)>>(
    a: &Array2<f64>,
    sites: Range<usize>,
    terms: impl Fn(usize) -> I,
) -> Array2<f64> {
    let mut sums = linalg::matrix(a.nrows(), sites.len());
    let out = sums.as_slice_memory_order_mut().expect("contiguous");
    let height = a.nrows();
    let all = a.as_slice_memory_order().expect("contiguous");
    simd::vectorised(
        #[inline(always)]
        || {
            for (sum, site) in out.chunks_mut(height.max(1)).zip(sites) {
                for (other, weight) in terms(site) {
                    for (sum, a) in sum.iter_mut().zip(&all[other * height..]) {
                        *sum += weight * a;
                    }
                }
            }
        },
    );
    sums
}
