//! Derivatives of a kernel by a coordinate of each point, on a whole tile of pairs.
//!
//! A jet is a polynomial in two infinitesimals whose squares vanish (Fike and Alonso 2011), so
//! arithmetic on jets is exact differentiation. A [`Tape`] records that arithmetic, and goes back
//! through it for the gradient by parameter.

use std::f64::consts::TAU;
use std::iter::{Product, Sum};
use std::ops::{Add, Mul, Sub};

use super::tape::{LEFT, Parts, RIGHT, Tape, Trace};
use crate::data::points::Pairs;
use crate::numeric::simd;

/// A number for each pair of points, which carries its derivatives by the points and the
/// parameters. [`Kernel::jet`](super::Kernel::jet) builds one from its [`JetInputs`].
///
/// Jets have `+`, `-` and `*`, with each other and with an `f64` on the right, and [`Self::map`] for any other
/// function.
///
/// ```
/// use gaussproc::kernel::{Jet, JetInputs};
///
/// /// v·exp(−Δ²/2l²) on one column, with the parameters v and l.
/// fn jet(at: JetInputs) -> Jet {
///     let r = at.difference(0) * at.parameter(1).recip();
///     at.parameter(0) * (r * r * -0.5).map(|x| [x.exp(); 4])
/// }
/// ```
///
/// # Panics
/// An iterator's `sum` and `product` panic if it has no jets.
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
    pub(super) fn new(tape: &'t Tape, parts: Parts, trace: Trace) -> Self {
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
        let (parts, derivative) = {
            let own = self.tape.parts(self.index);
            let derivative = self
                .tape
                .is_traced(self.index)
                .then(|| own.through([&f1, &f2, &f3]));
            (own.through([&f, &f1, &f2]), derivative)
        };
        let trace = derivative.map_or(Trace::Given, |derivative| Trace::Function {
            input: self.index,
            derivative: self.tape.push(derivative, Trace::Given),
        });
        Self::new(self.tape, parts, trace)
    }

    /// f of this, where `f` gives the function and its first three derivatives at a number.
    #[must_use]
    pub fn map(self, f: impl Fn(f64) -> [f64; 4]) -> Self {
        self.through(tabulate(&self.values(), |_, x| f(x)))
    }

    /// This less its value.
    pub(super) fn change(self) -> Self {
        self - self.constant(self.values())
    }

    /// The reciprocal.
    #[must_use]
    pub fn recip(self) -> Self {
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

    /// The sine and the cosine, of radians.
    pub fn sin_cos(self) -> (Self, Self) {
        let [s, c, less_s, less_c] = tabulate(
            &self.values(),
            #[inline(always)]
            |fma, x| {
                let (c, s) = simd::turn(fma, x / TAU);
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

impl Add<f64> for Jet<'_> {
    type Output = Self;

    fn add(self, value: f64) -> Self {
        self + self.constant(vec![value])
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
        terms.reduce(Add::add).expect("a sum has a term")
    }
}

impl Product for Jet<'_> {
    fn product<I: Iterator<Item = Self>>(factors: I) -> Self {
        factors.reduce(Mul::mul).expect("a product has a factor")
    }
}

/// The coordinates of some pairs of points and a kernel's parameters, as [`Jet`]s.
#[derive(Debug, Clone, Copy)]
pub struct JetInputs<'t> {
    pub(super) tape: &'t Tape,
    /// With all the model's columns.
    pub(super) pairs: Pairs<'t>,
    /// The column of each side by which the jets are differentiated.
    pub(super) moved: [Option<usize>; 2],
    /// The index of the kernel's leaf, the columns that it sees, and where its parameters start.
    pub(super) leaf: usize,
    pub(super) seen: &'t [usize],
    pub(super) first_parameter: usize,
    /// Those of its own parameters.
    pub(super) values: &'t [f64],
}

impl<'t> JetInputs<'t> {
    /// The number of columns that the kernel sees.
    pub fn columns(&self) -> usize {
        self.seen.len()
    }

    /// The parameter at `index` in [`Kernel::parameters`](super::Kernel::parameters).
    ///
    /// # Panics
    /// If there is no such parameter.
    pub fn parameter(&self, index: usize) -> Jet<'t> {
        let trace = Trace::Parameter(self.first_parameter + index);
        Jet::new(self.tape, Parts::of(vec![self.values[index]]), trace)
    }

    /// x and x′ in one `column`.
    ///
    /// # Panics
    /// If there is no such column.
    pub fn coordinates(&self, column: usize) -> [Jet<'t>; 2] {
        let pairs = self.pairs;
        let stored = self.seen[column];
        let runs = pairs.count() / pairs.left().rows();
        let left = pairs.left().column(stored).repeat(runs);
        let mut right = left.clone();
        pairs.spread_right(pairs.right().column(stored), &mut right);
        [
            self.variable(left, column, [1.0, 0.0]),
            self.variable(right, column, [0.0, 1.0]),
        ]
    }

    /// x − x′ in one `column`.
    ///
    /// # Panics
    /// If there is no such column.
    pub fn difference(&self, column: usize) -> Jet<'t> {
        let mut values = vec![0.0; self.pairs.count()];
        simd::differences(&self.pairs, self.seen[column], 1.0, &mut values);
        self.variable(values, column, [1.0, -1.0])
    }

    /// Whether the gradient by parameter will be asked for.
    pub(super) fn is_recorded(&self) -> bool {
        self.tape.is_recorded
    }

    /// `values` whose derivatives by each side's coordinate in `column` are the `signs`.
    fn variable(&self, values: Vec<f64>, column: usize, signs: [f64; 2]) -> Jet<'t> {
        let mut parts = Parts::of(values);
        for ((place, moved), sign) in [LEFT, RIGHT].into_iter().zip(self.moved).zip(signs) {
            if moved == Some(self.seen[column]) && sign != 0.0 {
                parts.0[place] = vec![sign];
            }
        }
        Jet::new(self.tape, parts, Trace::Given)
    }

    /// The jet of a kernel that counts as flat along every column, given its `covariance`.
    pub(super) fn flat(&self, covariance: impl FnOnce(&[f64], Pairs, &mut [f64])) -> Jet<'t> {
        let mut values = vec![0.0; self.pairs.count()];
        let left = self.pairs.left().stored(self.seen);
        let right = self.pairs.right().stored(self.seen);
        covariance(self.values, self.pairs.showing(&left, &right), &mut values);
        Jet::new(self.tape, Parts::of(values), Trace::Flat(self.leaf))
    }
}
