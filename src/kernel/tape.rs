//! The numbers behind jets, and the way back from a kernel's jet to its parameters.

use std::cell::{Ref, RefCell};

use crate::numeric::simd;

/// The bits of a derivative's place in a jet.
pub(super) const LEFT: usize = 1;
pub(super) const RIGHT: usize = 2;

/// The value and three derivatives. Each has a number for every pair, one for all, or none if it
/// is zero.
#[derive(Debug, Clone, Default)]
pub(super) struct Parts(pub(super) [Vec<f64>; 4]);

/// out += a·b.
fn add_product(out: &mut Vec<f64>, a: &[f64], b: &[f64]) {
    let (short, long) = if a.len() < b.len() { (a, b) } else { (b, a) };
    if !short.is_empty() && out.len() < long.len() {
        *out = vec![out.first().copied().unwrap_or(0.0); long.len()];
    }
    match (short, long) {
        ([], _) => {}
        ([a], [b]) => out.iter_mut().for_each(|out| *out += a * b),
        ([factor], _) => simd::add_scaled(out, *factor, long),
        _ => simd::add_by_left(out, 1.0, short, long),
    }
}

impl Parts {
    pub(super) fn of(values: Vec<f64>) -> Self {
        Self([values, Vec::new(), Vec::new(), Vec::new()])
    }

    /// self + factor·other.
    pub(super) fn plus(mut self, factor: f64, other: &Self) -> Self {
        for (out, other) in self.0.iter_mut().zip(&other.0) {
            add_product(out, &[factor], other);
        }
        self
    }

    /// Leibniz's rule.
    pub(super) fn add_product(&mut self, a: &Self, b: &Self) {
        for (place, out) in self.0.iter_mut().enumerate() {
            for k in (0..4).filter(|k| k & place == *k) {
                add_product(out, &a.0[k], &b.0[place ^ k]);
            }
        }
    }

    /// The chain rule, given f and its first two derivatives at the value.
    pub(super) fn through(&self, [f, first, second]: [&[f64]; 3]) -> Self {
        let mut out = Self::of(f.to_vec());
        let mut both = Vec::new();
        (1..4).for_each(|k| add_product(&mut out.0[k], first, &self.0[k]));
        add_product(&mut both, &self.0[LEFT], &self.0[RIGHT]);
        add_product(&mut out.0[LEFT | RIGHT], second, &both);
        out
    }
}

/// Where a jet came from. Other jets are named by their places on the tape.
#[derive(Debug)]
pub(super) enum Trace {
    /// It depends on no parameter.
    Given,
    Parameter(usize),
    /// The covariances of the leaf with this index.
    Flat(usize),
    Sum([(usize, f64); 2]),
    Product([usize; 2]),
    Function {
        input: usize,
        derivative: usize,
    },
}

#[derive(Debug, Default)]
pub(super) struct Tape {
    pub(super) is_recorded: bool,
    jets: RefCell<Vec<(Parts, Trace)>>,
}

impl Tape {
    /// A tape that can give the gradient by parameter.
    pub(super) fn recorded() -> Self {
        Self {
            is_recorded: true,
            ..Self::default()
        }
    }

    pub(super) fn push(&self, parts: Parts, trace: Trace) -> usize {
        let is_traced = match trace {
            Trace::Sum([(a, _), (b, _)]) | Trace::Product([a, b]) => {
                self.is_traced(a) || self.is_traced(b)
            }
            _ => self.is_recorded,
        };
        let mut jets = self.jets.borrow_mut();
        jets.push((parts, if is_traced { trace } else { Trace::Given }));
        jets.len() - 1
    }

    pub(super) fn is_traced(&self, jet: usize) -> bool {
        !matches!(self.jets.borrow()[jet].1, Trace::Given)
    }

    pub(super) fn parts(&self, jet: usize) -> Ref<'_, Parts> {
        Ref::map(self.jets.borrow(), |jets| &jets[jet].0)
    }

    /// Writes the derivative at a `place` of a `jet`.
    pub(super) fn read(&self, jet: usize, place: usize, out: &mut [f64]) {
        match &self.parts(jet).0[place][..] {
            shared @ ([] | [_]) => out.fill(shared.iter().sum()),
            each => out.copy_from_slice(each),
        }
    }

    /// Adds the gradient by parameter of Σ w·that. Jets multiply as numbers do, so this is the
    /// usual reverse differentiation, with a jet for each adjoint. `by_flat(leaf, weights, to)`
    /// adds that of a leaf's weighted covariances.
    pub(super) fn add_gradient(
        &self,
        jet: usize,
        place: usize,
        weights: &[f64],
        by_flat: impl Fn(usize, &[f64], &mut [f64]),
        to: &mut [f64],
    ) {
        let jets = self.jets.borrow();
        let mut adjoints = vec![Parts::default(); jet + 1];
        adjoints[jet] = Parts::of(weights.to_vec());
        for (index, (parts, trace)) in jets[..=jet].iter().enumerate().rev() {
            let mut adjoint = std::mem::take(&mut adjoints[index]);
            // What all pairs share needs only the sum over them.
            if parts.0[0].len() == 1 && parts.0[1..].iter().all(Vec::is_empty) {
                let total = simd::sum(&adjoint.0[place]);
                adjoint = Parts::default();
                adjoint.0[place] = vec![total];
            }
            let mut pass = |input: usize, derivative: &Parts| {
                if self.is_traced(input) {
                    adjoints[input].add_product(&adjoint, derivative);
                }
            };
            match trace {
                Trace::Parameter(index) => to[*index] += simd::sum(&adjoint.0[place]),
                Trace::Flat(leaf) if !adjoint.0[place].is_empty() => {
                    by_flat(*leaf, &adjoint.0[place], to);
                }
                Trace::Given | Trace::Flat(_) => {}
                Trace::Sum(terms) => terms
                    .iter()
                    .for_each(|&(input, sign)| pass(input, &Parts::of(vec![sign]))),
                &Trace::Product([a, b]) => {
                    pass(a, &jets[b].0);
                    pass(b, &jets[a].0);
                }
                &Trace::Function { input, derivative } => pass(input, &jets[derivative].0),
            }
        }
    }
}
