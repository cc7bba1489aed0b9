//! All that Vecchia's approximation depends on, as plain data.

use std::fmt;
use std::sync::Arc;

use crate::data::points::{Points, Spread};
use crate::error::{Error, Result};
use crate::kernel::Covariance;
use crate::numeric::memory::MemoryLimit;
use crate::numeric::slices;
use crate::solver::metric::Metric;
use crate::solver::pivots::Pivots;

/// The candidates for each inducing point, and those that there are besides.
const CHOICE: usize = 2;
const FEWEST_CANDIDATES: usize = 512;

/// The distance from exact past which a summary warns.
const PROMISED: f64 = 0.3;

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Approximation {
    pub(crate) neighbours: usize,
    pub(crate) prediction_neighbours: usize,
    pub(crate) metric: Metric,
    /// The width along each column of the cells whose rows are merged, or none if they must be equal.
    pub(crate) cells: Vec<f64>,
    pub(crate) inducing: Vec<Inducing>,
    /// How far its predictions of f seem to be from exact ones, in posterior deviations, if that was
    /// checked.
    pub(crate) closeness: Option<f64>,
}

/// The inducing points of one term of the signal.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Inducing {
    /// Its place among the terms.
    pub(crate) term: usize,
    pub(crate) points: Arc<Points>,
}

impl Inducing {
    /// Up to `rank` of the `sites` in all. Each few go to the term that gained most from its last.
    pub(in crate::solver) fn choose(
        covariance: &Covariance,
        sites: &Points,
        rank: usize,
    ) -> Vec<Self> {
        let count = FEWEST_CANDIDATES + CHOICE * rank;
        let candidates = sites.select(&slices::evenly(Spread::new(sites).order(), count));
        let terms = covariance.expression.signal.terms().into_iter();
        let mut pivots =
            Vec::from_iter(terms.map(|term| Pivots::new(covariance.part(term), &candidates)));
        let mut gains = vec![Some(f64::INFINITY); pivots.len()];
        loop {
            let taken: usize = pivots.iter().map(|term| term.chosen.len()).sum();
            let open = (0..gains.len()).filter_map(|term| Some((term, gains[term]?)));
            let Some((best, _)) = open.max_by(|a, b| a.1.total_cmp(&b.1)) else {
                break;
            };
            gains[best] = pivots[best].take((rank - taken).min(rank.div_ceil(gains.len())));
        }
        let chosen = pivots
            .iter()
            .enumerate()
            .filter(|(_, own)| !own.chosen.is_empty());
        let inducing = |(term, own): (usize, &Pivots)| Self {
            term,
            points: Arc::new(candidates.select(&own.chosen)),
        };
        chosen.map(inducing).collect()
    }
}

impl Approximation {
    /// With neighbours alone.
    pub(in crate::solver) fn plain(
        neighbours: usize,
        prediction_neighbours: usize,
        covariance: &Covariance,
        x: &Points,
    ) -> Result<Self> {
        if neighbours.min(prediction_neighbours) == 0 {
            let remedy = "give it at least one, as in `Solver::vecchia(30)`";
            return Err(Error::argument("solver", "has no neighbours", remedy));
        }
        Ok(Self {
            neighbours,
            prediction_neighbours,
            metric: Metric::new(covariance, x),
            cells: Vec::new(),
            inducing: Vec::new(),
            closeness: None,
        })
    }

    /// The number of inducing points.
    pub(in crate::solver) fn rank(&self) -> usize {
        self.inducing.iter().map(|term| term.points.rows()).sum()
    }

    /// Refuses it on n sites, if its work space does not fit.
    pub(in crate::solver) fn check_size(&self, n: usize, limit: MemoryLimit) -> Result<()> {
        let check = |shape, m: usize| {
            let what = || format!("the Vecchia solver with {m} neighbours on {n} points");
            limit.check(shape, what, "use fewer neighbours; 30 are usually enough")
        };
        let m = self.neighbours;
        let most = self.prediction_neighbours;
        // Each member of a conditioning set has an index, which is half a number, and a weight. A
        // batch holds up to eight triangles and their places.
        check((n.saturating_mul(3) / 2 + 6 * m, m + 1), m)?;
        check((5 * most.min(n), most.min(n)), most)?;
        let rank = self.rank();
        let what = || format!("the Vecchia solver with {rank} inducing points on {n} points");
        limit.check((rank, 2 * (n + rank)), what, "raise the memory limit")
    }
}

impl fmt::Display for Approximation {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Vecchia with {} neighbours", self.neighbours)?;
        write!(f, " ({} to predict)", self.prediction_neighbours)?;
        if self.rank() > 0 {
            write!(f, " and {} inducing points", self.rank())?;
        }
        if !self.cells.is_empty() {
            f.write_str(", with near rows merged")?;
        }
        let Some(closeness) = self.closeness else {
            return f.write_str(", not checked against exact");
        };
        write!(f, ", about {closeness:.2} deviations of f from exact")?;
        match closeness > PROMISED {
            true => f.write_str(" (not close; `Solver::Dense` is exact)"),
            false => Ok(()),
        }
    }
}
