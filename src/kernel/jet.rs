//! Derivatives of a kernel by a coordinate of each point, on a whole tile of pairs.
//!
//! A jet is a polynomial in two infinitesimals whose squares vanish (Fike and Alonso 2011), so
//! arithmetic on jets is exact differentiation. A [`Tape`] records that arithmetic, and goes back
//! through it for the gradient by parameter.

use std::iter::{Product, Sum};
use std::ops::{Add, Mul, Sub};

use super::tape::{LEFT, Parts, RIGHT, Tape, Trace};
use super::{Leaf, Node};
use crate::data::points::Pairs;
use crate::numeric::simd;

#[derive(Debug, Clone, Copy)]
pub struct Jet<'t> {
    tape: &'t Tape,
    pub(super) index: usize,
}

/// `f` of each of `values`, as one list for each of its results.
#[inline(always)]
pub(super) fn tabulate(values: &[f64], f: impl Fn(simd::Fma, f64) -> [f64; 4]) -> [Vec<f64>; 4] {
    let [mut a, mut b, mut c, mut d] = [(); 4].map(|()| values.to_vec());
    simd::vectorised_with(
        #[inline(always)]
        |fma| {
            for (((a, b), c), d) in a.iter_mut().zip(&mut b).zip(&mut c).zip(&mut d) {
                [*a, *b, *c, *d] = f(fma, *a);
            }
        },
    );
    [a, b, c, d]
}

impl<'t> Jet<'t> {
    fn new(tape: &'t Tape, parts: Parts, trace: Trace) -> Self {
        Self {
            tape,
            index: tape.push(parts, trace),
        }
    }

    /// The value at each pair, or the one that all share.
    pub(super) fn values(self) -> Vec<f64> {
        let values = self.tape.parts(self.index).0[0].clone();
        if values.is_empty() { vec![0.0] } else { values }
    }

    /// A jet without derivatives, on the same tape.
    pub(super) fn constant(self, values: Vec<f64>) -> Self {
        Self::new(self.tape, Parts::of(values), Trace::Given)
    }

    /// f of this, given f and its first three derivatives at the [`Self::values`].
    pub(super) fn through(self, [f, f1, f2, f3]: [Vec<f64>; 4]) -> Self {
        let (parts, slope) = {
            let own = self.tape.parts(self.index);
            let slope = self
                .tape
                .is_traced(self.index)
                .then(|| own.through([&f1, &f2, &f3]));
            (own.through([&f, &f1, &f2]), slope)
        };
        let trace = slope.map_or(Trace::Given, |slope| Trace::Function {
            input: self.index,
            slope: self.tape.push(slope, Trace::Given),
        });
        Self::new(self.tape, parts, trace)
    }

    /// This less its value.
    pub(super) fn change(self) -> Self {
        self - self.constant(self.values())
    }

    pub(super) fn recip(self) -> Self {
        // As a relative change, so that no power of the value can overflow.
        let r = self.constant(self.values().into_iter().map(f64::recip).collect());
        (self * r).through([1.0, -1.0, 2.0, -6.0].map(|f| vec![f])) * r
    }

    /// exp(−self), for values that are not negative.
    pub(super) fn decay(self) -> Self {
        self.through(tabulate(
            &self.values(),
            #[inline(always)]
            |fma, x| {
                let e = simd::decay(fma, x);
                [e, -e, e, -e]
            },
        ))
    }

    pub(super) fn sin_cos(self) -> (Self, Self) {
        let [s, c, less_s, less_c] = tabulate(
            &self.values(),
            #[inline(always)]
            |fma, x| {
                let (c, s) = simd::turn(fma, x / std::f64::consts::TAU);
                [s, c, -s, -c]
            },
        );
        let sine = self.through([s.clone(), c.clone(), less_s.clone(), less_c.clone()]);
        (sine, self.through([c, less_s, less_c, s]))
    }

    fn plus(self, sign: f64, other: Self) -> Self {
        let parts = self
            .tape
            .parts(self.index)
            .clone()
            .plus(sign, &self.tape.parts(other.index));
        Self::new(
            self.tape,
            parts,
            Trace::Sum([(self.index, 1.0), (other.index, sign)]),
        )
    }
}

impl Add for Jet<'_> {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        self.plus(1.0, other)
    }
}

impl Sub for Jet<'_> {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self.plus(-1.0, other)
    }
}

impl Sub<f64> for Jet<'_> {
    type Output = Self;

    fn sub(self, value: f64) -> Self {
        self - self.constant(vec![value])
    }
}

impl Mul<f64> for Jet<'_> {
    type Output = Self;

    fn mul(self, factor: f64) -> Self {
        self * self.constant(vec![factor])
    }
}

impl Mul for Jet<'_> {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        let mut parts = Parts::default();
        parts.add_product(&self.tape.parts(self.index), &self.tape.parts(other.index));
        Self::new(self.tape, parts, Trace::Product([self.index, other.index]))
    }
}

impl Sum for Jet<'_> {
    fn sum<I: Iterator<Item = Self>>(terms: I) -> Self {
        terms.reduce(Add::add).expect("a kernel sees a column")
    }
}

impl Product for Jet<'_> {
    fn product<I: Iterator<Item = Self>>(factors: I) -> Self {
        factors.reduce(Mul::mul).expect("a product has a factor")
    }
}

/// A kernel's pairs of points and the values of its parameters, with what is moved.
#[derive(Debug, Clone, Copy)]
pub struct At<'t> {
    tape: &'t Tape,
    leaf: &'t std::sync::Arc<Leaf>,
    /// With all the columns.
    pairs: Pairs<'t>,
    /// A column of each side.
    moved: [Option<usize>; 2],
    pub(super) values: &'t [f64],
}

impl<'t> At<'t> {
    /// The number of columns that the kernel sees.
    pub(super) fn columns(&self) -> usize {
        self.leaf.columns.len()
    }

    /// Whether the gradient by parameter will be asked for.
    pub(super) fn is_recorded(&self) -> bool {
        self.tape.is_recorded
    }

    fn variable(&self, values: Vec<f64>, column: usize, signs: [f64; 2]) -> Jet<'t> {
        let mut parts = Parts::of(values);
        for ((place, moved), sign) in [LEFT, RIGHT].into_iter().zip(self.moved).zip(signs) {
            if moved == Some(self.leaf.columns[column]) && sign != 0.0 {
                parts.0[place] = vec![sign];
            }
        }
        Jet::new(self.tape, parts, Trace::Given)
    }

    /// A coordinate of the left-hand points, and the same of the others.
    pub(super) fn coordinates(&self, column: usize) -> [Jet<'t>; 2] {
        let pairs = self.pairs;
        let stored = self.leaf.columns[column];
        let left = pairs
            .left()
            .column(stored)
            .repeat(pairs.count() / pairs.left().rows());
        let mut right = left.clone();
        pairs.spread_right(pairs.right().column(stored), &mut right);
        [
            self.variable(left, column, [1.0, 0.0]),
            self.variable(right, column, [0.0, 1.0]),
        ]
    }

    pub(super) fn difference(&self, column: usize) -> Jet<'t> {
        let mut values = vec![0.0; self.pairs.count()];
        simd::differences(&self.pairs, self.leaf.columns[column], 1.0, &mut values);
        self.variable(values, column, [1.0, -1.0])
    }

    /// A parameter.
    pub(super) fn value(&self, index: usize) -> Jet<'t> {
        Jet::new(
            self.tape,
            Parts::of(vec![self.values[index]]),
            Trace::Parameter(self.leaf.parameters.start + index),
        )
    }

    /// The jet of a kernel that counts as flat along every column.
    pub(super) fn flat(&self) -> Jet<'t> {
        let mut values = vec![0.0; self.pairs.count()];
        let columns = &self.leaf.columns;
        let stored = [self.pairs.left(), self.pairs.right()].map(|x| x.stored(columns));
        self.leaf.kernel.covariance(
            self.values,
            self.pairs.showing(&stored[0], &stored[1]),
            &mut values,
        );
        Jet::new(
            self.tape,
            Parts::of(values),
            Trace::Flat(Node::Leaf(self.leaf.clone())),
        )
    }
}

impl Node {
    /// As [`Kernel::jet`](super::Kernel::jet), with a column of either side `moved`.
    pub(super) fn jet<'t>(
        &'t self,
        tape: &'t Tape,
        values: &'t [f64],
        pairs: Pairs<'t>,
        moved: [Option<usize>; 2],
    ) -> Option<Jet<'t>> {
        let jet = |node: &'t Self| node.jet(tape, values, pairs, moved);
        let jets = |nodes: &'t [Self]| nodes.iter().map(jet).collect::<Option<Vec<_>>>();
        match self {
            Self::Leaf(leaf) => {
                let values = &values[leaf.parameters.clone()];
                leaf.kernel.jet(At {
                    tape,
                    leaf,
                    pairs,
                    moved,
                    values,
                })
            }
            _ if self.is_zero() => Some(Jet::new(tape, Parts::default(), Trace::Given)),
            Self::Sum(terms) => Some(jets(terms)?.into_iter().sum()),
            Self::Product(factors) => Some(jets(factors)?.into_iter().product()),
        }
    }
}
