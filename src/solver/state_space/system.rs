//! A whole kernel as one linear system, with k(Δ) = hᵀA(Δ)g for Δ ≥ 0.
//!
//! The kernel is multiplied out into a sum of products. Each product has a diagonal block of A, the
//! Kronecker product of its factors' transitions. h is 1 at the head of each block, and g is the
//! product of the variances there. A product that drifts, as with a random walk or a gate, has no
//! stationary variance: its g is zero, and it gains a covariance Q over each span.

use std::ops::Range;

use super::drift::MOST_GATES;
use super::series::Spans;
use super::transition::{self, Transition};
use crate::error::{Error, Result};
use crate::kernel::{Covariance, Dynamics, Leaf, Node, StateSpaceForm};
use crate::numeric::simd;

/// The most states. Time grows with the square of their number.
const MOST_STATES: usize = 1024;

const REMEDY: &str = "use `Solver::Dense`, or on many points `Solver::vecchia` or `Solver::sparse`";

#[derive(Debug, Clone)]
pub(super) struct System {
    /// The column of `x` along which the state moves.
    pub(super) column: usize,
    /// The number of states.
    pub(super) size: usize,
    pub(super) factors: Vec<Factor>,
    pub(super) products: Vec<Product>,
}

/// One term of a leaf.
#[derive(Debug, Clone)]
pub(super) struct Factor {
    leaf: usize,
    pub(super) parameters: Range<usize>,
    pub(super) form: StateSpaceForm,
}

impl Factor {
    pub(super) fn states(&self) -> usize {
        transition::states(&self.form.dynamics)
    }

    pub(super) fn is_gate(&self) -> bool {
        matches!(self.form.dynamics, Dynamics::Gate { .. })
    }

    pub(super) fn variance(&self, values: &[f64]) -> f64 {
        if self.is_gate() {
            1.0
        } else {
            values[self.parameters.start] * self.form.share
        }
    }

    /// Whether white noise drives the function itself, which then has kinks.
    fn is_rough(&self) -> bool {
        self.states() == 1
            && matches!(
                self.form.dynamics,
                Dynamics::Decaying { .. } | Dynamics::Walking { .. }
            )
    }

    /// The first column of its P at `time`.
    fn prior(&self, values: &[f64], time: f64) -> Vec<f64> {
        let own = &values[self.parameters.clone()];
        let spans = Spans::endless(vec![time]);
        let prior = Transition::new(&self.form.dynamics, own, (&spans, &[0.0]), false)
            .motion
            .gained;
        let entry = |i| {
            prior
                .as_ref()
                .map_or(f64::from(i == 0), |prior| prior.entry(i, 0)[0])
        };
        (0..self.states()).map(entry).collect()
    }
}

#[derive(Debug, Clone)]
pub(super) struct Product {
    /// Its first state.
    pub(super) head: usize,
    /// Places in [`System::factors`].
    pub(super) factors: Vec<usize>,
    /// If it drifts, those of its factors that are not rigid. Otherwise none.
    pub(super) moving: Vec<usize>,
}

fn refuse(why: String) -> Error {
    Error::unsupported(format!("`Solver::StateSpace` {why}"), REMEDY)
}

impl System {
    /// Fails with `Unsupported` if the signal is no such system.
    pub(super) fn new(covariance: &Covariance) -> Result<Self> {
        let signal = &covariance.expression.signal;
        let (mut factors, mut first): (_, Option<&Leaf>) = (Vec::new(), None);
        for leaf in signal.leaves() {
            let name = &leaf.name;
            let parameters = leaf.parameters.clone();
            let is_free = &covariance.expression.is_free[parameters.clone()];
            let forms = leaf
                .kernel
                .state_space(&covariance.values[parameters.clone()], is_free);
            if forms.is_empty() {
                let kinds = "Matérn kernels of order 1/2, 3/2 and 5/2, `Periodic`, `Cosine`, \
                             `Oscillator`, `Constant`, `Linear`, `DampedSlope`, random walks and change points";
                return Err(refuse(format!(
                    "takes {kinds}, and `{name}` is none of them"
                )));
            }
            if forms
                .iter()
                .any(|form| !matches!(form.dynamics, Dynamics::Constant))
            {
                let columns = &leaf.columns;
                let first = *first.get_or_insert(leaf);
                if columns[..] != first.columns[..1] {
                    return Err(refuse(format!(
                        "needs all kernels on one column, and `{name}` is on {columns:?}"
                    )));
                }
            }
            factors.extend(forms.into_iter().map(|form| Factor {
                leaf: leaf.index,
                parameters: parameters.clone(),
                form,
            }));
        }
        let mut system = Self {
            column: first.map_or(0, |leaf| leaf.columns[0]),
            size: 0,
            factors,
            products: Vec::new(),
        };
        let states = system.states(signal);
        if states > MOST_STATES {
            return Err(refuse(format!(
                "takes {MOST_STATES} states, and this kernel has {states}"
            )));
        }
        for factors in system.multiply_out(signal) {
            let head = system.size;
            let size = |&k: &usize| system.factors[k].states();
            system.size += factors.iter().map(size).product::<usize>();
            let dynamics = |k: usize| &system.factors[k].form.dynamics;
            if factors
                .iter()
                .filter(|&&k| system.factors[k].is_gate())
                .count()
                > MOST_GATES
            {
                return Err(refuse(format!(
                    "takes {MOST_GATES} change points within each other"
                )));
            }
            let drifts = factors.iter().any(|&k| dynamics(k).is_drifting());
            let moving = factors
                .iter()
                .copied()
                .filter(|&k| drifts && !dynamics(k).is_rigid())
                .collect();
            system.products.push(Product {
                head,
                factors,
                moving,
            });
        }
        Ok(system)
    }

    fn places(&self, leaf: &Leaf) -> Range<usize> {
        let first = |index: usize| self.factors.partition_point(|known| known.leaf < index);
        first(leaf.index)..first(leaf.index + 1)
    }

    fn states(&self, node: &Node) -> usize {
        let states = |node| self.states(node);
        match node {
            Node::Leaf(leaf) => self.factors[self.places(leaf)]
                .iter()
                .map(Factor::states)
                .sum(),
            Node::Sum(terms) => terms.iter().map(states).fold(0, usize::saturating_add),
            Node::Product(factors) => factors.iter().map(states).fold(1, usize::saturating_mul),
        }
    }

    /// The factors of each product.
    fn multiply_out(&self, node: &Node) -> Vec<Vec<usize>> {
        match node {
            Node::Leaf(leaf) => self.places(leaf).map(|k| vec![k]).collect(),
            Node::Sum(terms) => terms.iter().flat_map(|t| self.multiply_out(t)).collect(),
            Node::Product(factors) => factors.iter().fold(vec![Vec::new()], |heads, factor| {
                let tails = self.multiply_out(factor);
                let pairs = heads.iter().flat_map(|a| tails.iter().map(move |b| (a, b)));
                pairs.map(|(a, b)| [&a[..], b].concat()).collect()
            }),
        }
    }

    pub(super) fn variance(&self, product: &Product, values: &[f64]) -> f64 {
        product
            .factors
            .iter()
            .map(|&k| self.factors[k].variance(values))
            .product()
    }

    /// h and g of `part`, which is the signal or some of its terms.
    pub(super) fn readout(&self, part: &Node, values: &[f64]) -> [Vec<f64>; 2] {
        let chosen = self.multiply_out(part);
        let [mut h, mut g] = [(); 2].map(|()| vec![0.0; self.size]);
        for product in self
            .products
            .iter()
            .filter(|product| chosen.contains(&product.factors))
        {
            h[product.head] = 1.0;
            if product.moving.is_empty() {
                g[product.head] = self.variance(product, values);
            }
        }
        [h, g]
    }

    pub(super) fn drifts(&self) -> bool {
        self.products
            .iter()
            .any(|product| !product.moving.is_empty())
    }

    /// Whether noise drives every product, so that the filter forgets its start.
    pub(super) fn forgets(&self) -> bool {
        let is_driven = |&k: &usize| {
            let dynamics = &self.factors[k].form.dynamics;
            !dynamics.is_rigid()
                && !matches!(dynamics, Dynamics::Line { .. } | Dynamics::Gate { .. })
        };
        self.products
            .iter()
            .all(|product| product.factors.iter().any(is_driven))
    }

    pub(super) fn has_kinks(&self) -> bool {
        self.factors.iter().any(Factor::is_rough)
    }

    /// h′ = Fᵀh and g′ = Wh − Fg, which read out the slope of the signal as h and g do its value,
    /// and the kink hᵀ(½Wh − Fg). F and W are the rates of A and Q at `time`, or just before it.
    pub(super) fn slope_readout(
        &self,
        values: &[f64],
        time: f64,
        is_before: bool,
    ) -> ([Vec<f64>; 2], f64) {
        let [mut by_h, mut by_g] = [(); 2].map(|()| vec![0.0; self.size]);
        let mut kink = 0.0;
        for product in &self.products {
            let head = product.head;
            let variance = self.variance(product, values);
            let mut stride = 1;
            let g = if product.moving.is_empty() {
                variance
            } else {
                0.0
            };
            for &k in product.factors.iter().rev() {
                let factor = &self.factors[k];
                let own = &values[factor.parameters.clone()];
                let rate = transition::rate(&factor.form.dynamics, own, time);
                for i in 0..rate.nrows() {
                    by_h[head + i * stride] += rate[(0, i)];
                    by_g[head + i * stride] -= rate[(i, 0)] * g;
                }
                kink -= rate[(0, 0)] * g;
                if factor.is_rough() && product.moving.contains(&k) {
                    // W is this factor's intensity times the others' P.
                    let (intensity, is_seen) = match factor.form.dynamics {
                        Dynamics::Walking { origin, .. } => {
                            (1.0, !is_before || time != own[origin])
                        }
                        _ => (-2.0 * rate[(0, 0)], true),
                    };
                    let others = product.factors.iter().filter(|&&other| other != k);
                    let column = others.fold(vec![variance * intensity], |column, &other| {
                        let prior = self.factors[other].prior(values, time);
                        column
                            .iter()
                            .flat_map(|a| prior.iter().map(move |b| a * b))
                            .collect()
                    });
                    simd::add_scaled(
                        &mut by_g[head..head + column.len()],
                        f64::from(is_seen),
                        &column,
                    );
                    kink += 0.5 * column[0];
                }
                stride *= rate.nrows();
            }
        }
        ([by_h, by_g], kink)
    }
}
