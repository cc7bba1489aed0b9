//! The tree that solvers evaluate: sums and products of single kernels.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use super::contract::{Gradient, Kernel};
use super::frame::Frame;
use super::jet::{Jet, JetInputs};
use super::spectrum::Spectrum;
use super::structure::{Axes, Level, Pattern, Reads};
use super::tape::{Parts, Tape, Trace};
use crate::data::points::Pairs;
use crate::numeric::simd;
use crate::parameter::{Parameter, Role};

/// One kernel, with its place in the whole.
#[derive(Debug, Clone)]
pub(crate) struct Leaf {
    /// For noise, the kernel whose k(x, x) is the noise variance.
    pub(crate) kernel: Arc<dyn Kernel>,
    pub(crate) is_noise: bool,
    /// What the full names of its parameters start with.
    pub(crate) name: String,
    /// Its place among the leaves, from left to right.
    pub(crate) index: usize,
    pub(crate) parameters: Range<usize>,
    /// The columns of `x` that it sees.
    pub(crate) columns: Vec<usize>,
}

/// Every list of `values` here is of all the model's parameters.
impl Leaf {
    pub(crate) fn pattern(&self) -> Pattern {
        self.kernel.structure().pattern
    }

    /// Whether it depends on its columns at all.
    pub(crate) fn reads_columns(&self) -> bool {
        self.kernel.structure().reads != Reads::Nothing
    }

    /// Whether it asks only if two points are equal.
    pub(crate) fn is_label(&self) -> bool {
        self.kernel.structure().reads == Reads::Labels
    }

    /// Whether its functions wander off.
    pub(crate) fn is_walk(&self) -> bool {
        self.pattern() == Pattern::Walk
    }

    /// What it measures distance along, if its columns are coordinates.
    pub(super) fn axes(&self) -> Option<Axes> {
        match self.kernel.structure().reads {
            Reads::Places(axes) => Some(axes),
            _ => None,
        }
    }

    /// Whether its columns are longitude and latitude.
    pub(crate) fn is_on_sphere(&self) -> bool {
        self.axes() == Some(Axes::Sphere)
    }

    /// Its axes, if they are not its columns.
    pub(crate) fn frame(&self, values: &[f64]) -> Option<Frame> {
        let axes = self.axes().filter(|&axes| axes != Axes::Columns)?;
        let angles = Vec::from_iter(self.with_roles(&[Role::Angle], values).map(|(_, v)| v));
        Frame::new(axes, &angles, self.columns.len())
    }

    /// The reciprocal of the distance over which it changes along each column or turned axis, or
    /// zero where it has no such distance. None if it reads no column.
    pub(crate) fn metric(&self, values: &[f64]) -> Option<Vec<f64>> {
        let d = self.columns.len();
        let mut scales = self.reads_columns().then(|| vec![0.0_f64; d])?;
        if self.axes() == Some(Axes::Rotated) {
            let lengths = self.with_roles(&[Role::Length], values).take(d);
            return Some(lengths.map(|(_, length)| length.recip()).collect());
        }
        if self.pattern() != Pattern::Envelope {
            for (parameter, distance) in self.with_roles(&[Role::Length, Role::Period], values) {
                for c in parameter.column.map_or(0..d, |c| c..c + 1) {
                    scales[c] = scales[c].hypot(distance.recip());
                }
            }
        }
        Some(scales)
    }

    pub(super) fn spectrum(&self, values: &[f64]) -> Option<Spectrum> {
        (self.kernel).spectrum(&values[self.parameters.clone()], self.columns.len())
    }

    /// Its parameters that have one of these `roles`, with their values.
    fn with_roles(&self, roles: &[Role], values: &[f64]) -> impl Iterator<Item = (Parameter, f64)> {
        // These are the columns that it was laid out for, so it has accepted them.
        let parameters = self
            .kernel
            .parameters(self.columns.len())
            .unwrap_or_default();
        let values = values[self.parameters.clone()].iter().copied();
        (parameters.into_iter().zip(values))
            .filter(|(parameter, _)| roles.contains(&parameter.role))
    }
}

/// A kernel over the `values` of all parameters and all columns. The empty sum is zero.
#[derive(Debug, Clone)]
pub(crate) enum Node {
    Leaf(Arc<Leaf>),
    Sum(Vec<Node>),
    Product(Vec<Node>),
}

impl Node {
    pub(crate) const ZERO: Self = Self::Sum(Vec::new());

    pub(crate) fn sum(terms: impl IntoIterator<Item = Self>) -> Self {
        let terms: Vec<Self> = terms.into_iter().filter(|term| !term.is_zero()).collect();
        <[Self; 1]>::try_from(terms).map_or_else(Self::Sum, |[only]| only)
    }

    /// A leaf that is no part of a user's expression, on the first so many `parameters` and
    /// `columns`.
    pub(super) fn unnamed(kernel: impl Kernel, parameters: usize, columns: usize) -> Self {
        Self::Leaf(Arc::new(Leaf {
            kernel: Arc::new(kernel),
            is_noise: false,
            name: String::new(),
            index: 0,
            parameters: 0..parameters,
            columns: (0..columns).collect(),
        }))
    }

    /// The terms of its outermost sums.
    pub(crate) fn terms(&self) -> Vec<&Self> {
        match self {
            Self::Sum(terms) => terms.iter().flat_map(Self::terms).collect(),
            _ => vec![self],
        }
    }

    /// From the place of its first leaf to past that of its last.
    pub(crate) fn span(&self) -> Range<usize> {
        let leaves = self.leaves();
        leaves.first().map_or(0, |leaf| leaf.index)..leaves.last().map_or(0, |leaf| leaf.index + 1)
    }

    /// The product of one factor or more.
    pub(crate) fn product(factors: Vec<Self>) -> Self {
        if factors.iter().any(Self::is_zero) {
            return Self::ZERO;
        }
        <[Self; 1]>::try_from(factors).map_or_else(Self::Product, |[only]| only)
    }

    pub(crate) fn is_zero(&self) -> bool {
        matches!(self, Self::Sum(terms) if terms.is_empty())
    }

    /// Whether it is one term whose factors all fade over a length, so that near points say the most
    /// about each other.
    pub(crate) fn is_local(&self, values: &[f64]) -> bool {
        let has = |leaf: &Leaf, role: Role| leaf.with_roles(&[role], values).next().is_some();
        let fades = |leaf: &Leaf| has(leaf, Role::Length) && !has(leaf, Role::Period);
        let is_local = |leaf: &&Leaf| fades(leaf) || leaf.is_label() || !leaf.reads_columns();
        self.terms().len() == 1 && self.leaves().iter().all(is_local)
    }

    /// The number of leaves.
    pub(crate) fn size(&self) -> usize {
        match self {
            Self::Leaf(_) => 1,
            Self::Sum(nodes) | Self::Product(nodes) => nodes.iter().map(Self::size).sum(),
        }
    }

    /// The leaves from left to right.
    pub(crate) fn leaves(&self) -> Vec<&Leaf> {
        match self {
            Self::Leaf(leaf) => vec![leaf],
            Self::Sum(nodes) | Self::Product(nodes) => {
                nodes.iter().flat_map(Self::leaves).collect()
            }
        }
    }

    /// The columns of `x` that some leaf sees, in ascending order.
    pub(crate) fn columns(&self) -> Vec<usize> {
        let seen = self.leaves().into_iter().flat_map(|leaf| &leaf.columns);
        BTreeSet::from_iter(seen.copied()).into_iter().collect()
    }

    /// The leaf with this `index` alone, or zero.
    pub(super) fn only(&self, index: usize) -> Self {
        match self {
            Self::Leaf(leaf) if leaf.index == index => self.clone(),
            Self::Leaf(_) => Self::ZERO,
            Self::Sum(nodes) | Self::Product(nodes) => {
                let mut found = nodes.iter().map(|node| node.only(index));
                found.find(|node| !node.is_zero()).unwrap_or(Self::ZERO)
            }
        }
    }

    /// Whether its functions can sit at any level.
    pub(crate) fn carries_level(&self) -> bool {
        matches!(self.level(), Level::Flexible | Level::Included)
    }

    fn level(&self) -> Level {
        use Level::{Flexible, Included, Pinned, Swinging};
        let (nodes, precedence) = match self {
            Self::Leaf(leaf) => return leaf.kernel.structure().level,
            Self::Sum(terms) => (terms, [Flexible, Included, Swinging, Pinned]),
            Self::Product(factors) => (factors, [Pinned, Flexible, Swinging, Included]),
        };
        let levels = Vec::from_iter(nodes.iter().map(Self::level));
        precedence
            .into_iter()
            .find(|level| levels.contains(level))
            .unwrap_or(Pinned)
    }

    /// [`Self::through`] one `leaf`.
    pub(crate) fn through_leaf(&self, leaf: &Leaf) -> Self {
        self.through(&(leaf.index..leaf.index + 1))
    }

    /// What remains when every sum that holds some of these `leaves` keeps only those terms.
    pub(crate) fn through(&self, leaves: &Range<usize>) -> Self {
        match self {
            Self::Leaf(leaf) if leaves.contains(&leaf.index) => self.clone(),
            Self::Leaf(_) => Self::ZERO,
            Self::Sum(terms) => Self::sum(terms.iter().map(|term| term.through(leaves))),
            Self::Product(factors) => {
                let parts: Vec<Self> = factors.iter().map(|f| f.through(leaves)).collect();
                if parts.iter().all(Self::is_zero) {
                    return Self::ZERO;
                }
                let keep = |(part, factor): (Self, &Self)| match part.is_zero() {
                    true => factor.clone(),
                    false => part,
                };
                Self::Product(parts.into_iter().zip(factors).map(keep).collect())
            }
        }
    }

    /// The signal K and the noise N. For a product, (K + N)(k + n) = Kk + (Kn + N(k + n)).
    pub(super) fn separate(&self) -> (Self, Self) {
        match self {
            Self::Leaf(leaf) if leaf.is_noise => (Self::ZERO, self.clone()),
            Self::Leaf(_) => (self.clone(), Self::ZERO),
            Self::Sum(terms) => {
                let (signals, noises): (Vec<_>, Vec<_>) = terms.iter().map(Self::separate).unzip();
                (Self::sum(signals), Self::sum(noises))
            }
            Self::Product(factors) => {
                let (signals, noises): (Vec<_>, Vec<_>) =
                    factors.iter().map(Self::separate).unzip();
                // One term for each factor that can be the first to bring noise.
                let first_noisy = noises.into_iter().enumerate().map(|(k, noise)| {
                    Self::product([&signals[..k], &[noise], &factors[k + 1..]].concat())
                });
                let noise = Self::sum(first_noisy);
                (Self::product(signals), noise)
            }
        }
    }

    /// As [`Kernel::covariance`].
    pub(crate) fn covariance(&self, values: &[f64], pairs: Pairs, out: &mut [f64]) {
        let nodes = match self {
            Self::Leaf(leaf) => {
                let stored = pairs.left().stored(&leaf.columns);
                let other = pairs.right().stored(&leaf.columns);
                let values = &values[leaf.parameters.clone()];
                return (leaf.kernel).covariance(values, pairs.showing(&stored, &other), out);
            }
            Self::Sum(nodes) | Self::Product(nodes) => nodes,
        };
        let Some((first, others)) = nodes.split_first() else {
            return out.fill(0.0);
        };
        first.covariance(values, pairs, out);
        let mut tile = vec![0.0; out.len()];
        for other in others {
            other.covariance(values, pairs, &mut tile);
            match self {
                Self::Product(_) => simd::multiply(out, &tile),
                _ => simd::add_scaled(out, 1.0, &tile),
            }
        }
    }

    /// As [`Kernel::gradient`].
    pub(crate) fn gradient(&self, values: &[f64], pairs: Pairs, weights: &[f64], mut to: Gradient) {
        match self {
            Self::Leaf(leaf) => {
                let stored = pairs.left().stored(&leaf.columns);
                let other = pairs.right().stored(&leaf.columns);
                let totals = to.stored(&leaf.columns);
                leaf.kernel.gradient(
                    &values[leaf.parameters.clone()],
                    pairs.showing(&stored, &other),
                    weights,
                    to.part(leaf.parameters.clone()).showing(&totals),
                );
            }
            Self::Sum(terms) => {
                for term in terms {
                    term.gradient(values, pairs, weights, to.reborrow());
                }
            }
            // Each factor's weights are W times the other factors. Dividing the whole product by
            // a factor would fail where that is zero.
            Self::Product(factors) => {
                let evaluate = |factor: &Self| {
                    let mut tile = vec![0.0; weights.len()];
                    factor.covariance(values, pairs, &mut tile);
                    tile
                };
                let tiles: Vec<Vec<f64>> = factors.iter().map(evaluate).collect();
                for (k, factor) in factors.iter().enumerate() {
                    let mut reweighted = weights.to_vec();
                    for other in tiles[..k].iter().chain(&tiles[k + 1..]) {
                        simd::multiply(&mut reweighted, other);
                    }
                    factor.gradient(values, pairs, &reweighted, to.reborrow());
                }
            }
        }
    }

    /// As [`Kernel::jet`], with a column of either side `moved`.
    pub(super) fn jet<'t>(
        &'t self,
        tape: &'t Tape,
        values: &'t [f64],
        pairs: Pairs<'t>,
        moved: [Option<usize>; 2],
    ) -> Option<Jet<'t>> {
        let each = |nodes: &'t [Self]| -> Option<Vec<Jet<'t>>> {
            let jet = |node: &'t Self| node.jet(tape, values, pairs, moved);
            nodes.iter().map(jet).collect()
        };
        match self {
            Self::Leaf(leaf) => leaf.kernel.jet(JetInputs {
                tape,
                pairs,
                moved,
                leaf: leaf.index,
                seen: &leaf.columns,
                first_parameter: leaf.parameters.start,
                values: &values[leaf.parameters.clone()],
            }),
            _ if self.is_zero() => Some(Jet::new(tape, Parts::default(), Trace::Given)),
            Self::Sum(terms) => Some(each(terms)?.into_iter().sum()),
            Self::Product(factors) => Some(each(factors)?.into_iter().product()),
        }
    }
}
