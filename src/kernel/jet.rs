//! Derivatives of a kernel by a coordinate of each point and by a parameter, all at once.
//!
//! A jet is a polynomial in three infinitesimals whose squares vanish (Fike and Alonso 2011), so
//! arithmetic on jets is exact differentiation.

use std::iter::{Product, Sum};
use std::ops::{Add, Mul, Sub};

use super::{Gradient, Kernel, Node};
use crate::points::{Block, Pairs};

/// The bits of a derivative's place in a jet.
pub(super) const LEFT: usize = 1;
pub(super) const RIGHT: usize = 2;
pub(super) const PARAMETER: usize = 4;

#[derive(Debug, Clone, Copy)]
pub struct Jet(pub(super) [f64; 8]);

impl Jet {
    pub(super) fn constant(value: f64) -> Self {
        Self::variable(value, 0, false)
    }

    fn variable(value: f64, bit: usize, is_moved: bool) -> Self {
        let mut jet = [0.0; 8];
        jet[bit] = f64::from(is_moved);
        jet[0] = value;
        Self(jet)
    }

    pub(super) fn value(self) -> f64 {
        self.0[0]
    }

    /// f of this, given f and its first three derivatives at the value.
    pub(super) fn through(self, [f, f1, f2, f3]: [f64; 4]) -> Self {
        let [_, a, b, ab, p, ap, bp, abp] = self.0;
        let third = f1 * abp + f2 * (a * bp + b * ap + p * ab) + f3 * a * b * p;
        Self([
            f,
            f1 * a,
            f1 * b,
            f1 * ab + f2 * a * b,
            f1 * p,
            f1 * ap + f2 * a * p,
            f1 * bp + f2 * b * p,
            third,
        ])
    }

    /// This less its value.
    pub(super) fn change(self) -> Self {
        self - Self::constant(self.value())
    }

    pub(super) fn recip(self) -> Self {
        // As a relative change, so that no power of the value can overflow.
        let r = self.value().recip();
        (self * r).through([1.0, -1.0, 2.0, -6.0]) * r
    }

    pub(super) fn exp(self) -> Self {
        self.through([self.value().exp(); 4])
    }

    pub(super) fn sin_cos(self) -> (Self, Self) {
        let (s, c) = self.value().sin_cos();
        (self.through([s, c, -s, -c]), self.through([c, -s, -c, s]))
    }
}

impl Add for Jet {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(std::array::from_fn(|k| self.0[k] + other.0[k]))
    }
}

impl Sub for Jet {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self + other * -1.0
    }
}

impl Mul<f64> for Jet {
    type Output = Self;

    fn mul(self, factor: f64) -> Self {
        Self(self.0.map(|part| part * factor))
    }
}

impl Mul for Jet {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        let (u, v) = (self.0, other.0);
        let both = |i: usize, j: usize| u[i] * v[j] + u[j] * v[i];
        Self([
            u[0] * v[0],
            both(0, 1),
            both(0, 2),
            both(0, 3) + both(1, 2),
            both(0, 4),
            both(0, 5) + both(1, 4),
            both(0, 6) + both(2, 4),
            both(0, 7) + both(1, 6) + both(2, 5) + both(3, 4),
        ])
    }
}

impl Sum for Jet {
    fn sum<I: Iterator<Item = Self>>(terms: I) -> Self {
        terms.reduce(Add::add).unwrap_or(Self::constant(0.0))
    }
}

impl Product for Jet {
    fn product<I: Iterator<Item = Self>>(factors: I) -> Self {
        factors.reduce(Mul::mul).unwrap_or(Self::constant(1.0))
    }
}

/// A pair of points and the values of the parameters, with what is moved.
#[derive(Debug, Clone, Copy)]
pub struct At<'a> {
    pub(super) points: [&'a [f64]; 2],
    pub(super) values: &'a [f64],
    /// The columns that the kernel sees.
    pub(super) columns: &'a [usize],
    /// A column of each point, and a parameter.
    pub(super) moved: [Option<usize>; 3],
}

impl At<'_> {
    /// A coordinate of the left-hand point, or with `side` 1 of the other.
    pub(super) fn coordinate(&self, side: usize, column: usize) -> Jet {
        let column = self.columns[column];
        Jet::variable(
            self.points[side][column],
            [LEFT, RIGHT][side],
            self.moved[side] == Some(column),
        )
    }

    pub(super) fn difference(&self, column: usize) -> Jet {
        self.coordinate(0, column) - self.coordinate(1, column)
    }

    pub(super) fn value(&self, index: usize) -> Jet {
        Jet::variable(self.values[index], PARAMETER, self.moved[2] == Some(index))
    }

    /// The difference along `column` over the parameter at `index`, squared.
    pub(super) fn square(&self, column: usize, index: usize) -> Jet {
        let stored = self.columns[column];
        if self.moved[..2].contains(&Some(stored)) || self.moved[2] == Some(index) {
            let u = self.difference(column) * self.value(index).recip();
            return u * u;
        }
        Jet::constant(
            ((self.points[0][stored] - self.points[1][stored]) / self.values[index]).powi(2),
        )
    }

    /// The jet of a `kernel` that counts as flat along every column.
    pub(super) fn flat(&self, kernel: &dyn Kernel) -> Jet {
        let points = self
            .points
            .map(|point| Vec::from_iter(self.columns.iter().map(|&c| point[c])));
        let [left, right] = points
            .each_ref()
            .map(|point| Block::contiguous(point, 1, point.len()));
        let (pairs, mut jet) = (Pairs::zipped(left, right), [0.0; 8]);
        kernel.covariance(self.values, pairs, &mut jet[..1]);
        if let Some(index) = self.moved[2] {
            let mut slopes = vec![0.0; self.values.len()];
            kernel.gradient(self.values, pairs, &[1.0], Gradient::new(&mut slopes));
            jet[PARAMETER] = slopes[index];
        }
        Jet(jet)
    }
}

impl Node {
    /// As [`Kernel::jet`].
    pub(super) fn jet(&self, at: At) -> Option<Jet> {
        match self {
            Self::Leaf(leaf) => {
                let ([left, right, parameter], own) = (at.moved, &leaf.parameters);
                let parameter = parameter
                    .filter(|index| own.contains(index))
                    .map(|index| index - own.start);
                leaf.kernel.jet(At {
                    values: &at.values[own.clone()],
                    columns: &leaf.columns,
                    moved: [left, right, parameter],
                    ..at
                })
            }
            Self::Sum(terms) => terms.iter().map(|term| term.jet(at)).sum(),
            Self::Product(factors) => factors.iter().map(|factor| factor.jet(at)).product(),
        }
    }
}
