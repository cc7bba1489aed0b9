//! Predictions in two layers: inducing points carry the terms that they can, and neighbours the
//! rest.
//!
//! With Φ the features of those terms at the sites and R the covariance of the rest, their weights
//! are N(β, B⁻¹), where B = I + ΦᵀR⁻¹Φ and β = B⁻¹ΦᵀR⁻¹Y. The neighbours predict the columns of Φ
//! beside those of Y, as μ_Φ and μ_Y. With u = φ − μ_Φ the mean is μ_Y + uᵀβ, and the variance
//! gains uᵀB⁻¹u.

use std::sync::Arc;

use ndarray::{Array2, ArrayView1, ArrayView2, Axis, aview1, concatenate, s};

use super::arranged::Arranged;
use super::conditioned::Local;
use super::likelihood::Likelihood;
use super::low_rank::LowRank;
use crate::data::points::Block;
use crate::error::Result;
use crate::kernel::{Covariance, Node};
use crate::numeric::linalg::{self, Lower};
use crate::numeric::parallel::pieces;
use crate::numeric::simd;
use crate::solver::contract::{Conditioned, Correction, Engine, Marginals, Rows};
use crate::solver::functional::Functionals;
use crate::solver::pathwise::{Simulation, mix};
use crate::solver::sparse::Sparse;

/// The most inducing points of a term. Among `MANY_ROWS`, it may have twice as many.
const MOST_POINTS: usize = 512;
const MANY_ROWS: usize = 200_000;

/// The most features beside other terms, each of which is a column of targets.
const MOST_FEATURES: usize = 192;

/// The points whose features are held at once.
const CHUNK: usize = 4096;

/// The terms of `local`'s signal that inducing points can carry.
pub(super) fn carried(local: &Local) -> Arc<[LowRank]> {
    let n = local.graph.x.rows();
    let terms = local.covariance.expression.signal.terms();
    // The harmonic mean, as precise rows count the most.
    let noise = n as f64 / local.noise().into_iter().map(f64::recip).sum::<f64>();
    let allowed = if n > MANY_ROWS {
        2 * MOST_POINTS
    } else {
        MOST_POINTS
    };
    let room = local.limit.side(8 * terms.len().pow(2));
    let most = allowed.min(n / 4).min(room);
    if local.neighbours >= n || noise == 0.0 || most == 0 {
        return Arc::default();
    }
    let mut carried = Vec::from_iter(
        terms
            .iter()
            .filter_map(|term| LowRank::find(local, term, noise, most)),
    );
    carried.sort_by_key(|term| term.points.rows());
    let rank = |terms: &[LowRank]| terms.iter().map(|term| term.points.rows()).sum::<usize>();
    while !carried.is_empty()
        && carried.len() < terms.len()
        && (rank(&carried) > MOST_FEATURES || !local.limit.fits((n, 4 * rank(&carried))))
    {
        carried.pop();
    }
    carried.into()
}

/// The process given the rows of `local`, with these terms `carried` by inducing points.
pub(super) fn condition(local: Local, carried: &Arc<[LowRank]>) -> Result<Box<dyn Conditioned>> {
    let covariance = &local.covariance;
    let graph = &local.graph;
    let signal = &local.covariance.expression.signal;
    let is_rest = |term: &&Node| carried.iter().all(|low| low.term.span() != term.span());
    let rest = Node::sum(signal.terms().into_iter().filter(is_rest).cloned());
    if carried.is_empty() {
        return Ok(Box::new(local));
    }
    if rest.is_zero() {
        return on_inducing_points(&local, carried);
    }
    let features = features(
        carried,
        covariance,
        Functionals::values(signal, graph.x.all()),
    );
    let m = features.ncols();
    let targets = concatenate![Axis(1), features, local.rows.targets];
    let rows = Arranged {
        targets: targets.as_standard_layout().into_owned(),
        ..local.rows.clone()
    };
    let of_rest = covariance.of(rest, covariance.expression.noise.clone());
    let mut likelihood = Likelihood::new(graph, local.limit)?;
    let gram = likelihood.evidence(&of_rest, &rows, None)?.gram;
    let mut precision = Lower::from_fn(m, |i, j| gram[(i, j)] + f64::from(i == j));
    precision.cholesky()?;
    let mut beta = linalg::matrix(m, gram.ncols() - m);
    beta.assign(&gram.slice(s![..m, m..]));
    precision.solve(beta.view_mut());
    precision.solve_transposed(beta.view_mut());
    let rest = Local::new(graph, &of_rest, rows, local.neighbours, local.limit);
    Ok(Box::new(Layered {
        rest: Arc::new(rest),
        whole: local,
        carried: carried.clone(),
        precision,
        beta,
    }))
}

/// With every term `carried`, R is the noise alone, and the first layer is the sparse solver's
/// posterior on all the terms' points.
fn on_inducing_points(local: &Local, carried: &[LowRank]) -> Result<Box<dyn Conditioned>> {
    let x = &local.graph.x;
    let points = carried.iter().fold(x.select(&[]), |all, term| {
        all.followed_by(term.points.all())
    });
    let mut targets = linalg::matrix(x.rows(), local.rows.targets.ncols());
    targets.assign(&local.rows.targets);
    let rows = Rows::new(targets.view(), local.rows.noise.as_deref());
    let mut sparse = Sparse::new(x.clone(), Arc::new(points), local.limit)?;
    let (_, conditioned) = sparse.condition(&local.covariance, rows)?;
    Ok(conditioned)
}

/// φ, as functionals by features.
fn features(carried: &[LowRank], prior: &Covariance, functionals: Functionals) -> Array2<f64> {
    let each = Vec::from_iter(carried.iter().map(|term| term.features(prior, functionals)));
    linalg::stack_rows(&each, functionals.count()).reversed_axes()
}

#[derive(Debug, Clone)]
struct Layered {
    whole: Local,
    carried: Arc<[LowRank]>,
    /// Given [Φ, Y].
    rest: Arc<Local>,
    /// The factor of B.
    precision: Lower,
    beta: Array2<f64>,
}

/// What the carried terms make of some predictions of the rest.
struct Combined {
    /// The whole means.
    means: Array2<f64>,
    /// φ, with a row for each functional.
    features: Array2<f64>,
    /// u whitened by B, with a column for each functional.
    whitened: Array2<f64>,
}

/// What `part` has of these `terms`.
fn share_of<'a>(part: &Node, terms: impl IntoIterator<Item = &'a Node>) -> Node {
    Node::sum(terms.into_iter().map(|term| part.through(&term.span())))
}

impl Layered {
    fn carried_share(&self, part: &Node) -> Node {
        share_of(part, self.carried.iter().map(|low| &low.term))
    }

    /// From the rest's `means` of the same `functionals`.
    fn combine(&self, functionals: Functionals, means: &Array2<f64>) -> Combined {
        let m = self.beta.nrows();
        let features = features(&self.carried, &self.whole.covariance, functionals);
        let mut u = linalg::matrix(m, functionals.count());
        u.assign(&(&features - &means.slice(s![.., ..m])).t());
        let means = linalg::product(u.t(), self.beta.view()) + means.slice(s![.., m..]);
        self.precision.solve(u.view_mut());
        Combined {
            means,
            features,
            whitened: u,
        }
    }
}

impl Conditioned for Layered {
    fn moments(&self, functionals: Functionals) -> Result<(Array2<f64>, Vec<f64>)> {
        let rest = share_of(
            functionals.part,
            self.rest.covariance.expression.signal.terms(),
        );
        let carried = self.carried_share(functionals.part);
        let mut means = Vec::new();
        let mut variances = Vec::new();
        for range in pieces(0..functionals.count(), CHUNK) {
            let chunk = functionals.slice(range);
            let (of_rest, mut own) = self.rest.moments(chunk.of(&rest))?;
            let combined = self.combine(chunk, &of_rest);
            let prior = chunk.of(&carried).variances(&self.whole.covariance);
            simd::add_scaled(&mut own, 1.0, &prior);
            let of_weights = combined.whitened.pow2().sum_axis(Axis(0));
            let of_features = combined.features.pow2().sum_axis(Axis(1));
            variances.extend(of_weights - of_features + aview1(&own));
            means.push(combined.means);
        }
        Ok((linalg::stack_rows(&means, self.beta.ncols()), variances))
    }

    fn joint(&self, x: Block) -> Result<(Array2<f64>, Array2<f64>)> {
        let covariance = &self.whole.covariance;
        let signal = &covariance.expression.signal;
        let (means, mut joint) = self.rest.joint(x)?;
        let Combined {
            means,
            features,
            whitened,
        } = self.combine(Functionals::values(signal, x), &means);
        joint += &covariance.part(&self.carried_share(signal)).matrix(x, x);
        linalg::multiply_add(joint.view_mut(), -1.0, features.view(), features.t());
        linalg::multiply_add(joint.view_mut(), 1.0, whitened.t(), whitened.view());
        Ok((means, joint))
    }

    /// The weights on u are β·by_mean + 2·B⁻¹u·by_variance, and φ also has −2φ·by_variance.
    fn gradient_by_input(
        &self,
        x: Block,
        by_mean: ArrayView2<f64>,
        by_variance: Option<&[f64]>,
    ) -> Result<Array2<f64>> {
        let covariance = &self.whole.covariance;
        let rest = &self.rest.covariance.expression.signal;
        let values = Functionals::values(&covariance.expression.signal, x);
        let Combined {
            features,
            whitened: mut u,
            ..
        } = self.combine(values, &self.rest.means(rest, x)?);
        self.precision.solve_transposed(u.view_mut());
        let twice = 2.0 * &aview1(by_variance.unwrap_or(&vec![0.0; x.rows()]));
        let by_u = linalg::product(self.beta.view(), by_mean.as_standard_layout().t()) + u * &twice;
        let mut gradient = self.rest.gradient_by_input(
            x,
            concatenate![Axis(1), -&by_u.t(), by_mean].view(),
            by_variance,
        )?;
        let by_features = by_u - &features.t() * &twice;
        let mut first = 0;
        for low in &*self.carried {
            let mut weights = linalg::matrix(low.points.rows(), x.rows());
            weights.assign(&by_features.slice(s![first..first + low.points.rows(), ..]));
            low.factor.solve_transposed(weights.view_mut());
            gradient += &covariance.part(&low.term).slopes(
                x,
                low.points.all(),
                &Vec::from_iter(weights.iter().copied()),
                twice.as_slice(),
            );
            first += low.points.rows();
        }
        Ok(gradient)
    }

    fn correction(&self, weights: ArrayView1<f64>, draw: &mut Simulation) -> Result<Correction> {
        let errors = mix(self.whole.rows.targets.view(), weights) - self.whole.simulate(draw);
        let local = self.whole.with_targets(errors.insert_axis(Axis(1)));
        Ok(Correction::Mean(condition(local, &self.carried)?))
    }

    fn marginals(&self) -> Result<Marginals> {
        self.whole.marginals()
    }

    fn clone_box(&self) -> Box<dyn Conditioned> {
        Box::new(self.clone())
    }
}
