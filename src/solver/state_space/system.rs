//! A whole kernel as one linear system, with k(Δ) = hᵀA(Δ)g for Δ ≥ 0.
//!
//! The kernel is multiplied out into a sum of products. Each product has a diagonal block of A,
//! the Kronecker product of its factors' transitions. h is 1 at the head of each block, and g is
//! the product of the variances there. A product with a random walk has no stationary variance:
//! its g is zero, and it gains a covariance Q over each span.

use std::borrow::Cow;
use std::ops::Range;

use super::series::Spans;
use super::stack::{Blocks, Stack, Steps};
use super::transition::{self, Transition};
use crate::error::{Error, Result};
use crate::kernel::{Covariance, Dynamics, Leaf, Node, StateSpaceForm};
use crate::simd;

/// The most states. Time grows with the square of their number.
const MOST_STATES: usize = 1024;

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

/// One term of a leaf.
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

    fn variance(&self, values: &[f64]) -> f64 {
        values[self.parameters.start] * self.form.share
    }
}

#[derive(Debug, Clone)]
struct Product {
    /// Its first state.
    head: usize,
    /// Places in [`System::factors`].
    factors: Vec<usize>,
    /// The place of the walk among them, if there is one.
    walk: Option<usize>,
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
            let (name, parameters) = (&leaf.name, leaf.parameters.clone());
            let is_free = &covariance.expression.is_free[parameters.clone()];
            let forms = leaf
                .kernel
                .state_space(&covariance.values[parameters.clone()], is_free);
            if forms.is_empty() {
                let kinds = "Matérn kernels of order 1/2, 3/2 and 5/2, `Periodic`, `Cosine`, \
                             `Oscillator`, `Constant`, `Linear`, `DampedSlope` and random walks";
                return Err(refuse(format!(
                    "takes {kinds}, and `{name}` is none of them"
                )));
            }
            if forms
                .iter()
                .any(|form| !matches!(form.dynamics, Dynamics::Constant))
            {
                let (columns, first) = (&leaf.columns, *first.get_or_insert(leaf));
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
            let (head, size) = (system.size, |&k: &usize| system.factors[k].states());
            system.size += factors.iter().map(size).product::<usize>();
            let dynamics = |k: usize| &system.factors[k].form.dynamics;
            let walk = factors.iter().copied().find(|&k| {
                matches!(
                    dynamics(k),
                    Dynamics::Walking { .. } | Dynamics::Damped { .. } | Dynamics::Line { .. }
                )
            });
            let is_rotation = |k: usize| {
                matches!(
                    dynamics(k),
                    Dynamics::Constant | Dynamics::Oscillating { quality: None, .. }
                )
            };
            if walk.is_some_and(|walk| factors.iter().any(|&k| k != walk && !is_rotation(k))) {
                return Err(refuse(
                    "multiplies a random walk, `DampedSlope` or `Linear` only by \
                     `Periodic`, `Cosine` and `Constant`"
                        .into(),
                ));
            }
            system.products.push(Product {
                head,
                factors,
                walk,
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

    fn variance(&self, product: &Product, values: &[f64]) -> f64 {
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
            g[product.head] = product.walk.map_or(self.variance(product, values), |_| 0.0);
        }
        [h, g]
    }

    pub(super) fn has_walks(&self) -> bool {
        self.products.iter().any(|product| product.walk.is_some())
    }

    /// h′ = Fᵀh and g′ = Wh − Fg, which read out the slope of the signal as h and g do its value,
    /// and the kink hᵀ(½Wh − Fg). F and W are the rates of A and Q at `time`, or just before it.
    pub(super) fn slope_readout(
        &self,
        values: &[f64],
        time: f64,
        is_before: bool,
    ) -> ([Vec<f64>; 2], f64) {
        let ([mut by_h, mut by_g], mut kink) = ([(); 2].map(|()| vec![0.0; self.size]), 0.0);
        for product in &self.products {
            let (head, variance, mut stride) = (product.head, self.variance(product, values), 1);
            let g = product.walk.map_or(variance, |_| 0.0);
            for factor in product.factors.iter().rev().map(|&k| &self.factors[k]) {
                let own = &values[factor.parameters.clone()];
                let rate = transition::rate(&factor.form.dynamics, own, time);
                for i in 0..rate.nrows() {
                    by_h[head + i * stride] += rate[(0, i)];
                    by_g[head + i * stride] -= rate[(i, 0)] * g;
                }
                kink -= rate[(0, 0)] * g;
                if let Dynamics::Walking { states: 1, origin } = factor.form.dynamics {
                    by_g[head] += variance * f64::from(!is_before || time != own[origin]);
                    kink += 0.5 * variance;
                }
                stride *= rate.nrows();
            }
        }
        ([by_h, by_g], kink)
    }

    /// The transitions of every factor over each span.
    pub(super) fn transitions(
        &self,
        values: &[f64],
        spans: &Spans,
        slopes: bool,
    ) -> Vec<Transition> {
        let gaps = spans.gaps();
        let over = |f: &Factor| {
            Transition::new(
                &f.form.dynamics,
                &values[f.parameters.clone()],
                (spans, &gaps),
                slopes,
            )
        };
        self.factors.iter().map(over).collect()
    }

    /// A and Q at each of the `steps` of these `of_factors`, padded with zeros to any given `size`.
    pub(super) fn assemble(
        &self,
        values: &[f64],
        of_factors: &mut [Transition],
        size: Option<usize>,
        steps: usize,
    ) -> Steps {
        let gained = |product: &Product| {
            let mut block = self.gained(product, of_factors, |own| &own.gained)?;
            simd::scale(&mut block.values, self.variance(product, values));
            Some((product.head, block))
        };
        let q = self
            .has_walks()
            .then(|| Blocks(self.products.iter().filter_map(gained).collect()).padded(size, steps));
        let blocks =
            self.products
                .iter()
                .map(|Product { head, factors, .. }| match &mut *of_factors {
                    // No other factor's gradient needs it.
                    [only] => (*head, std::mem::take(&mut only.matrix)),
                    all => (
                        *head,
                        kronecker(factors.iter().map(|&k| &all[k].matrix)).into_owned(),
                    ),
                });
        Steps {
            a: Blocks(blocks.collect()).padded(size, steps),
            q,
        }
    }

    /// Q of a product of unit variance, or its derivative, if it has a walk with such a `part`.
    fn gained(
        &self,
        product: &Product,
        of_factors: &[Transition],
        part: fn(&Transition) -> &Option<Stack>,
    ) -> Option<Stack> {
        let steps = part(&of_factors[product.walk?]).as_ref()?.steps;
        let each = |&k: &usize| {
            part(&of_factors[k])
                .clone()
                .unwrap_or_else(|| Stack::identity(self.factors[k].states(), steps))
        };
        product
            .factors
            .iter()
            .map(each)
            .reduce(|a, b| a.kronecker(&b))
    }

    /// The adjoint of [`Self::assemble`] and [`Self::readout`]: adds the gradient by parameter,
    /// given those by A, Q and g.
    pub(super) fn add_gradient(
        &self,
        values: &[f64],
        of_factors: &[Transition],
        (by_steps, by_g): (&Steps, &[f64]),
        to: &mut [f64],
    ) {
        for product @ Product { head, factors, .. } in &self.products {
            let by_variance = match (
                self.gained(product, of_factors, |own| &own.gained),
                &by_steps.q,
            ) {
                (Some(gained), Some(by_q)) => by_q.dot(*head, &gained),
                _ => by_g[*head],
            };
            if let (Some(slope), Some(by_q), Some(walk)) = (
                self.gained(product, of_factors, |own| &own.gained_slope),
                &by_steps.q,
                product.walk,
            ) {
                to[self.factors[walk].parameters.start + of_factors[walk].slopes[0].0] +=
                    self.variance(product, values) * by_q.dot(*head, &slope);
            }
            for &moved in factors {
                let Factor {
                    parameters, form, ..
                } = &self.factors[moved];
                for (place, slope) in &of_factors[moved].slopes {
                    let factor = |&k: &usize| {
                        if k == moved {
                            slope
                        } else {
                            &of_factors[k].matrix
                        }
                    };
                    to[parameters.start + place] += by_steps
                        .a
                        .dot(*head, &kronecker(factors.iter().map(factor)));
                }
                let others = factors.iter().filter(|&&k| k != moved);
                let by_own = by_variance
                    * others
                        .map(|&k| self.factors[k].variance(values))
                        .product::<f64>();
                to[parameters.start] += by_own * form.share;
                if let Some((place, slope)) = form.share_slope {
                    to[parameters.start + place] += by_own * values[parameters.start] * slope;
                }
            }
        }
    }
}

fn kronecker<'a>(factors: impl Iterator<Item = &'a Stack>) -> Cow<'a, Stack> {
    let product = (factors.map(Cow::Borrowed)).reduce(|a, b| Cow::Owned(a.kronecker(&b)));
    product.expect("a product has a factor")
}
