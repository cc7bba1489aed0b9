//! A whole kernel as one linear system, with k(Δ) = hᵀA(Δ)g for Δ ≥ 0.
//!
//! The kernel is multiplied out into a sum of products. Each product has a diagonal block of A,
//! the Kronecker product of its factors' transitions. h is 1 at the head of each block, and g is
//! the product of the variances there.

use std::borrow::Cow;
use std::ops::Range;

use super::stack::Stack;
use super::transition::{self, Transition};
use crate::error::{Error, Result};
use crate::kernel::{Dynamics, Leaf, Node, StateSpaceForm};

/// The most states. Time grows with the cube of their number.
pub(super) const MOST_STATES: usize = 32;

const REMEDY: &str = "use `Solver::Dense`, or on many points `Solver::vecchia` or `Solver::sparse`";

#[derive(Debug, Clone)]
pub(super) struct System {
    /// The column of `x` along which the state moves.
    pub(super) column: usize,
    /// The number of states.
    pub(super) size: usize,
    factors: Vec<Factor>,
    products: Vec<Product>,
}

#[derive(Debug, Clone)]
struct Factor {
    leaf: usize,
    parameters: Range<usize>,
    form: StateSpaceForm,
}

impl Factor {
    fn states(&self) -> usize {
        transition::states(&self.form.dynamics)
    }
}

#[derive(Debug, Clone)]
struct Product {
    /// Its first state.
    head: usize,
    /// Places in [`System::factors`].
    factors: Vec<usize>,
}

impl System {
    /// Fails with `Unsupported` if `signal` is no such system.
    pub(super) fn new(signal: &Node) -> Result<Self> {
        let refuse =
            |why: String| Error::unsupported(format!("`Solver::StateSpace` {why}"), REMEDY);
        let (mut factors, mut first): (_, Option<&Leaf>) = (Vec::new(), None);
        for leaf in signal.leaves() {
            let name = &leaf.name;
            let form = leaf.kernel.state_space().ok_or_else(|| {
                let kinds = "Matérn, `Cosine`, `Oscillator` and `Constant` kernels";
                refuse(format!("takes {kinds}, and `{name}` is none of them"))
            })?;
            if !matches!(form.dynamics, Dynamics::Constant) {
                let (columns, first) = (&leaf.columns, *first.get_or_insert(leaf));
                if columns[..] != first.columns[..1] {
                    return Err(refuse(format!(
                        "needs all kernels on one column, and `{name}` is on {columns:?}"
                    )));
                }
            }
            factors.push(Factor {
                leaf: leaf.index,
                parameters: leaf.parameters.clone(),
                form,
            });
        }
        let mut system = Self {
            column: first.map_or(0, |leaf| leaf.columns[0]),
            size: 0,
            factors,
            products: Vec::new(),
        };
        let states = system.states(signal);
        if states > MOST_STATES {
            let why = format!("takes {MOST_STATES} states, and this kernel has {states}");
            return Err(refuse(why));
        }
        for factors in system.multiply_out(signal) {
            let (head, size) = (system.size, |&k: &usize| system.factors[k].states());
            system.size += factors.iter().map(size).product::<usize>();
            system.products.push(Product { head, factors });
        }
        Ok(system)
    }

    fn place(&self, leaf: &Leaf) -> usize {
        self.factors
            .partition_point(|known| known.leaf < leaf.index)
    }

    fn states(&self, node: &Node) -> usize {
        let states = |node| self.states(node);
        match node {
            Node::Leaf(leaf) => self.factors[self.place(leaf)].states(),
            Node::Sum(terms) => terms.iter().map(states).fold(0, usize::saturating_add),
            Node::Product(factors) => factors.iter().map(states).fold(1, usize::saturating_mul),
        }
    }

    /// The factors of each product.
    fn multiply_out(&self, node: &Node) -> Vec<Vec<usize>> {
        match node {
            Node::Leaf(leaf) => vec![vec![self.place(leaf)]],
            Node::Sum(terms) => terms.iter().flat_map(|t| self.multiply_out(t)).collect(),
            Node::Product(factors) => factors.iter().fold(vec![Vec::new()], |heads, factor| {
                let tails = self.multiply_out(factor);
                let pairs = heads.iter().flat_map(|a| tails.iter().map(move |b| (a, b)));
                pairs.map(|(a, b)| [&a[..], b].concat()).collect()
            }),
        }
    }

    /// h and g of `part`, which is the signal or some of its terms.
    pub(super) fn readout(&self, part: &Node, values: &[f64]) -> [Vec<f64>; 2] {
        let chosen = self.multiply_out(part);
        let [mut h, mut g] = [(); 2].map(|()| vec![0.0; self.size]);
        for Product { head, factors } in &self.products {
            if chosen.contains(factors) {
                h[*head] = 1.0;
                g[*head] = factors.iter().map(|&k| values[self.variance(k)]).product();
            }
        }
        [h, g]
    }

    /// h′ = Fᵀh and g′ = −Fg, which read out the slope of the signal as h and `g` do its value.
    /// F is dA/dΔ at zero: in each block, the Kronecker sum of the factors' rates.
    pub(super) fn slope_readout(&self, g: &[f64], values: &[f64]) -> [Vec<f64>; 2] {
        let [mut by_h, mut by_g] = [(); 2].map(|()| vec![0.0; self.size]);
        for Product { head, factors } in &self.products {
            let mut stride = 1;
            for factor in factors.iter().rev().map(|&k| &self.factors[k]) {
                let rate =
                    transition::rate(&factor.form.dynamics, &values[factor.parameters.clone()]);
                for i in 0..rate.nrows() {
                    by_h[head + i * stride] += rate[(0, i)];
                    by_g[head + i * stride] -= rate[(i, 0)] * g[*head];
                }
                stride *= rate.nrows();
            }
        }
        [by_h, by_g]
    }

    /// The index of a factor's variance among the parameters.
    fn variance(&self, factor: usize) -> usize {
        self.factors[factor].parameters.start + self.factors[factor].form.variance
    }

    /// The transitions of every factor over each gap.
    pub(super) fn transitions(
        &self,
        values: &[f64],
        gaps: &[f64],
        slopes: bool,
    ) -> Vec<Transition> {
        let over = |f: &Factor| {
            Transition::new(
                &f.form.dynamics,
                &values[f.parameters.clone()],
                gaps,
                slopes,
            )
        };
        self.factors.iter().map(over).collect()
    }

    /// A at each of the `steps` of these `of_factors`, padded with zeros to `size` states.
    pub(super) fn assemble<'a>(
        &self,
        of_factors: &'a [Transition],
        size: usize,
        steps: usize,
    ) -> Cow<'a, Stack> {
        if let [only] = of_factors
            && only.matrix.size == size
        {
            return Cow::Borrowed(&only.matrix);
        }
        let mut whole = Stack::zeros(size, steps);
        for Product { head, factors } in &self.products {
            let block = kronecker(factors.iter().map(|&k| &of_factors[k].matrix));
            whole.set_block(*head, &block);
        }
        Cow::Owned(whole)
    }

    /// The adjoint of [`Self::assemble`]: adds the gradient by parameter, given that by A.
    pub(super) fn chain_transitions(
        &self,
        of_factors: &[Transition],
        by_a: &Stack,
        to: &mut [f64],
    ) {
        for Product { head, factors } in &self.products {
            for &moved in factors {
                for (place, slope) in &of_factors[moved].slopes {
                    let index = self.factors[moved].parameters.start + place;
                    let factor = |&k: &usize| {
                        if k == moved {
                            slope
                        } else {
                            &of_factors[k].matrix
                        }
                    };
                    to[index] += by_a.dot_block(*head, &kronecker(factors.iter().map(factor)));
                }
            }
        }
    }

    /// The adjoint of [`Self::readout`]: adds the gradient by parameter, given that by g.
    pub(super) fn chain_readout(&self, values: &[f64], by_g: &[f64], to: &mut [f64]) {
        for Product { head, factors } in &self.products {
            for &moved in factors {
                let others = factors.iter().filter(|&&k| k != moved);
                let slope: f64 = others.map(|&k| values[self.variance(k)]).product();
                to[self.variance(moved)] += by_g[*head] * slope;
            }
        }
    }
}

fn kronecker<'a>(factors: impl Iterator<Item = &'a Stack>) -> Cow<'a, Stack> {
    let product = (factors.map(Cow::Borrowed)).reduce(|a, b| Cow::Owned(a.kronecker(&b)));
    product.expect("a product has a factor")
}
