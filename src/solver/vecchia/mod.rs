//! Vecchia's approximation (1988), of what any inducing points leave (Gyger, Furrer and Sigrist,
//! 2025).
//!
//! The signal is φ(x)ᵀw + r(x), where φ are the features of the inducing points and w is standard
//! normal. With R the covariance of r and the noise, each site is conditioned on the m nearest of the
//! earlier ones. That gives an error uᵢᵀy with a variance dᵢ, and R⁻¹ ≈ P = Σ uᵢuᵢᵀ/dᵢ. With
//! B = I + ΦᵀPΦ and β = B⁻¹ΦᵀPY, Woodbury's identity then gives
//!
//! ln |K| ≈ Σ ln dᵢ + ln |B| and YᵀK⁻¹Y ≈ YᵀPY − βᵀBβ.
//!
//! Without inducing points Φ is empty, and this is Vecchia's likelihood itself.
//!
//! `order` says what is earlier, and `graph` finds the neighbours in a `tree`, once for each
//! `layout` of the sites. `features` is Φ,
//! `batch` computes u and d, and `factor` holds them as P. `weights` is the posterior of w, from
//! which `conditioned` predicts. `likelihood` sums the plain approximation and its gradient
//! without holding P.

mod approximation;
mod arranged;
mod batch;
mod conditioned;
mod factor;
mod features;
mod graph;
mod joint;
mod layout;
mod likelihood;
mod order;
mod tree;
mod weights;

use std::sync::Arc;

use super::contract::{Conditioned, Engine, Evidence, Rows};
use super::derivatives::Derivatives;
use crate::error::{Error, Result};
use crate::kernel::Covariance;
use crate::numeric::memory::MemoryLimit;
use arranged::Arranged;
use conditioned::Kriged;
use factor::Factor;
use features::Features;
use graph::Graph;
use weights::Weights;

pub(crate) use approximation::{Approximation, Inducing};
pub(super) use layout::Layout;

#[derive(Debug)]
struct Vecchia {
    graph: Arc<Graph>,
    plan: Approximation,
    limit: MemoryLimit,
    /// Those of the latest call. They do not depend on the noise.
    features: Option<Arc<Features>>,
}

impl Vecchia {
    fn features(&mut self, covariance: &Covariance) -> Result<Arc<Features>> {
        let known = self.features.take();
        let features = match known.filter(|known| known.values == covariance.values) {
            Some(known) => known,
            None => Arc::new(Features::new(
                covariance,
                &self.plan.inducing,
                &self.graph.x,
            )?),
        };
        Ok(self.features.insert(features).clone())
    }
}

impl Engine for Vecchia {
    fn evidence(
        &mut self,
        covariance: &Covariance,
        rows: Rows,
        wanted: Option<Derivatives>,
    ) -> Result<Evidence> {
        if self.plan.inducing.is_empty() {
            let wanted = wanted.map(Derivatives::without_points).transpose()?;
            let rows = Arranged::new(&self.graph, rows);
            return likelihood::evidence(&self.graph, covariance, &rows, wanted);
        }
        if wanted.is_some() {
            return Err(Error::unsupported(
                "Vecchia's approximation has no gradient beside inducing points",
                "use `objective`, which takes none",
            ));
        }
        Ok(self.condition(covariance, rows)?.0)
    }

    fn is_rough(&self) -> bool {
        true
    }

    fn condition(
        &mut self,
        covariance: &Covariance,
        rows: Rows,
    ) -> Result<(Evidence, Box<dyn Conditioned>)> {
        let rows = Arranged::new(&self.graph, rows);
        let features = self.features(covariance)?;
        let variances = rows.design(&self.graph).variances(covariance);
        let factor = Factor::new(&self.graph, covariance, &features, &variances)?;
        let (weights, evidence) = Weights::new(factor, features, rows.targets.view())?;
        let neighbours = self.plan.prediction_neighbours;
        let kriged = Kriged::new(covariance, rows, weights, neighbours, self.limit);
        Ok((evidence, Box::new(kriged)))
    }
}
