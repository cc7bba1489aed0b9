//! A whole kernel as one linear system, with k(Δ) = hᵀA(Δ)g for Δ ≥ 0.
//!
//! The kernel is multiplied out into a sum of products. Each product has a diagonal block of A, the
//! Kronecker product of its factors' transitions. h is 1 at the head of each block, and g is the
//! product of the variances there. A product that drifts, as with a random walk or a gate, has no
//! stationary variance: its g is zero, and it gains a covariance Q over each span.

use std::ops::Range;

use crate::error::{Error, Result};
use crate::kernel::{Covariance, Dynamics, Leaf, MOST_GATES, Node, Pattern, Spans, Subsystem};
use crate::numeric::simd;

/// The most states. Time grows with the square of their number.
pub(crate) const MOST_STATES: usize = 1024;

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
    is_gate: bool,
    /// Where its leaf's parameters start.
    pub(super) first_parameter: usize,
    pub(super) term: Subsystem,
}

impl Factor {
    /// Those of `leaf`.
    fn all(leaf: &Leaf, covariance: &Covariance) -> Result<impl Iterator<Item = Self>> {
        let Some(terms) = leaf.subsystems(&covariance.values, &covariance.expression.is_free)?
        else {
            let name = &leaf.name;
            return Err(refuse(format!(
                "needs a `state_space` form of every kernel, and `{name}` has none \
                 that holds at every value of its free parameters"
            )));
        };
        Ok(terms.into_iter().map(|term| Self {
            leaf: leaf.index,
            is_gate: leaf.pattern() == Pattern::Envelope,
            first_parameter: leaf.parameters.start,
            term,
        }))
    }

    pub(super) fn dynamics(&self) -> &dyn Dynamics {
        &*self.term.dynamics
    }

    pub(super) fn states(&self) -> usize {
        self.dynamics().states()
    }

    /// Whether its state only stands or turns, so that it never gains a covariance.
    fn is_rigid(&self) -> bool {
        self.dynamics().is_stationary() && !self.dynamics().is_driven()
    }

    /// The first column of its P at `time`.
    fn prior(&self, time: f64) -> Vec<f64> {
        let endless = self
            .dynamics()
            .transition(&Spans::endless(vec![time]), false);
        let entry = |i| match &endless.motion.gained {
            Some(prior) => prior.entry(i, 0)[0],
            None => f64::from(i == 0),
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

/// The one column that the `leaves` read, or the first if they read none.
fn common_column(leaves: &[&Leaf]) -> Result<usize> {
    let mut readers = leaves.iter().filter(|leaf| leaf.reads_columns()).peekable();
    let column = readers.peek().map_or(0, |first| first.columns[0]);
    match readers.find(|leaf| leaf.columns != [column]) {
        None => Ok(column),
        Some(Leaf { name, columns, .. }) => Err(refuse(format!(
            "needs all kernels on one column, and `{name}` is on {columns:?}"
        ))),
    }
}

impl System {
    /// Fails with `Unsupported` if the signal is no such system, and with `InvalidArgument` if a
    /// kernel states a wrong one.
    pub(super) fn new(covariance: &Covariance) -> Result<Self> {
        let signal = &covariance.expression.signal;
        let leaves = signal.leaves();
        let mut system = Self {
            column: common_column(&leaves)?,
            size: 0,
            factors: Vec::new(),
            products: Vec::new(),
        };
        for leaf in leaves {
            system.factors.extend(Factor::all(leaf, covariance)?);
        }
        let states = system.states(signal);
        if states > MOST_STATES {
            return Err(refuse(format!(
                "takes {MOST_STATES} states, and this kernel has {states}"
            )));
        }
        for factors in system.multiply_out(signal) {
            system.add_product(factors)?;
        }
        Ok(system)
    }

    fn add_product(&mut self, factors: Vec<usize>) -> Result<()> {
        let each = || factors.iter().map(|&k| &self.factors[k]);
        if each().filter(|factor| factor.is_gate).count() > MOST_GATES {
            return Err(refuse(format!(
                "takes {MOST_GATES} change points within each other"
            )));
        }
        let drifts = each().any(|factor| !factor.dynamics().is_stationary());
        let is_moving = |&k: &usize| drifts && !self.factors[k].is_rigid();
        let moving = factors.iter().copied().filter(is_moving).collect();
        let head = self.size;
        self.size += each().map(Factor::states).product::<usize>();
        self.products.push(Product {
            head,
            factors,
            moving,
        });
        Ok(())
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

    pub(super) fn variance(&self, product: &Product) -> f64 {
        product
            .factors
            .iter()
            .map(|&k| self.factors[k].term.variance)
            .product()
    }

    /// The element of g at the head of `product`.
    fn stationary_variance(&self, product: &Product) -> f64 {
        match product.moving.is_empty() {
            true => self.variance(product),
            false => 0.0,
        }
    }

    /// h and g of `part`, which is the signal or some of its terms.
    pub(super) fn readout(&self, part: &Node) -> [Vec<f64>; 2] {
        let chosen = self.multiply_out(part);
        let mut h = vec![0.0; self.size];
        let mut g = vec![0.0; self.size];
        for product in self.products.iter().filter(|p| chosen.contains(&p.factors)) {
            h[product.head] = 1.0;
            g[product.head] = self.stationary_variance(product);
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
        let is_driven = |&k: &usize| self.factors[k].dynamics().is_driven();
        self.products
            .iter()
            .all(|product| product.factors.iter().any(is_driven))
    }

    pub(super) fn has_kinks(&self) -> bool {
        self.factors
            .iter()
            .any(|factor| factor.dynamics().roughness().is_some())
    }

    /// h′ = Fᵀh and g′ = Wh − Fg, which read out the slope of the signal as h and g do its value,
    /// and the kink hᵀ(½Wh − Fg). F and W are the rates of A and Q at `time`, or just before it.
    pub(super) fn slope_readout(&self, time: f64, is_before: bool) -> ([Vec<f64>; 2], f64) {
        let mut by_h = vec![0.0; self.size];
        let mut by_g = vec![0.0; self.size];
        let mut kink = 0.0;
        for product in &self.products {
            let head = product.head;
            let g = self.stationary_variance(product);
            let mut stride = 1;
            for &k in product.factors.iter().rev() {
                let drift = self.factors[k].dynamics().drift(time);
                for i in 0..drift.nrows() {
                    by_h[head + i * stride] += drift[(0, i)];
                    by_g[head + i * stride] -= drift[(i, 0)] * g;
                }
                kink -= drift[(0, 0)] * g;
                stride *= drift.nrows();
            }
            for &k in &product.moving {
                let Some(roughness) = self.factors[k].dynamics().roughness() else {
                    continue;
                };
                let column = self.diffusion(product, k, &roughness.diffusion, time);
                if !is_before || roughness.origin != Some(time) {
                    simd::add_scaled(&mut by_g[head..head + column.len()], 1.0, &column);
                }
                kink += 0.5 * column[0];
            }
        }
        ([by_h, by_g], kink)
    }

    /// What one `rough` factor adds to Wh of `product`: its `own` first column of W, times the
    /// others' of P.
    fn diffusion(&self, product: &Product, rough: usize, own: &[f64], time: f64) -> Vec<f64> {
        product
            .factors
            .iter()
            .fold(vec![self.variance(product)], |column, &k| {
                let next = if k == rough {
                    own.to_vec()
                } else {
                    self.factors[k].prior(time)
                };
                column
                    .iter()
                    .flat_map(|a| next.iter().map(move |b| a * b))
                    .collect()
            })
    }
}
