//! A system's transitions, from those of its factors, and the way back to their parameters.

use std::borrow::Cow;

use super::stack::{Blocks, Steps};
use super::system::{Factor, Product, System};
use super::transition::with_moments;
use crate::kernel::{Motion, Spans, Transition};
use crate::numeric::simd;
use crate::numeric::stack::Stack;

/// The motion of each factor, by its place in the system.
type Motions<'a, 'f> = &'f dyn Fn(usize) -> &'a Motion;

impl System {
    /// The transitions of every factor over each span.
    pub(super) fn transitions(&self, spans: &Spans, with_derivatives: bool) -> Vec<Transition> {
        let mut is_mixed = vec![false; self.factors.len()];
        for product in self.mixed() {
            product.moving.iter().for_each(|&k| is_mixed[k] = true);
        }
        let over = |(factor, is_mixed): (&Factor, bool)| match is_mixed {
            true => with_moments(factor.dynamics(), spans, with_derivatives),
            false => factor.dynamics().transition(spans, with_derivatives),
        };
        self.factors.iter().zip(is_mixed).map(over).collect()
    }

    /// The products whose Q needs their factors' P.
    fn mixed(&self) -> impl Iterator<Item = &Product> {
        self.products
            .iter()
            .filter(|product| product.moving.len() > 1)
    }

    /// A and Q at each of the `steps` of these `of_factors`, padded with zeros to any given `size`.
    pub(super) fn assemble(
        &self,
        of_factors: &mut [Transition],
        size: Option<usize>,
        steps: usize,
    ) -> Steps {
        let gained = |product: &Product| {
            let mut block = self.gained(product, &|k| &of_factors[k].motion)?;
            simd::scale(&mut block.values, self.variance(product));
            Some((product.head, block))
        };
        let all_gained = || Blocks(self.products.iter().filter_map(gained).collect());
        let q = self.drifts().then(|| all_gained().padded(size, steps));
        let rounded = self.mixed_variances(of_factors, steps);
        let block = |product: &Product| match &mut *of_factors {
            // No other factor's gradient needs it.
            [only] => (product.head, std::mem::take(&mut only.motion.matrix)),
            all => (
                product.head,
                moved(product, &|k| &all[k].motion).into_owned(),
            ),
        };
        Steps {
            a: Blocks(self.products.iter().map(block).collect()).padded(size, steps),
            q,
            rounded,
        }
    }

    /// The prior variance of all mixed products at each step, or nothing if there are none.
    fn mixed_variances(&self, of_factors: &[Transition], steps: usize) -> Vec<f64> {
        let mut total = Vec::new();
        for product in self.mixed() {
            let mut own = vec![self.variance(product); steps];
            let priors = product
                .moving
                .iter()
                .flat_map(|&k| &of_factors[k].motion.prior);
            priors.for_each(|prior| simd::multiply(&mut own, prior.entry(0, 0)));
            total.resize(steps, 0.0);
            simd::add_scaled(&mut total, 1.0, &own);
        }
        total
    }

    /// Q of a product of unit variance, if it drifts: Q₁⊗P₂ + (P₁ − Q₁)⊗Q₂, and so on. It is linear
    /// in each factor, so one's derivative in its place gives that of Q.
    fn gained(&self, product: &Product, of: Motions) -> Option<Stack> {
        let term = |&source: &usize| {
            let gained = of(source).gained.as_ref()?;
            let part = |&k: &usize| match (&of(k).prior, &of(k).gained) {
                _ if k == source => Cow::Borrowed(gained),
                (Some(prior), _) if k > source => Cow::Borrowed(prior),
                (Some(prior), Some(gained)) => Cow::Owned(prior.clone().plus(-1.0, gained)),
                _ => Cow::Owned(Stack::identity(self.factors[k].states(), gained.steps)),
            };
            Some(kronecker(product.factors.iter().map(part)).into_owned())
        };
        let terms = product.moving.iter().filter_map(term);
        terms.reduce(|sum, term| sum.plus(1.0, &term))
    }

    /// The adjoint of [`Self::assemble`] and [`Self::readout`]: adds the gradient by parameter,
    /// given those by A, Q and g.
    pub(super) fn add_gradient(
        &self,
        of_factors: &[Transition],
        by_steps: &Steps,
        by_g: &[f64],
        to: &mut [f64],
    ) {
        for product in &self.products {
            let head = product.head;
            let through_q =
                |of: Motions| Some(by_steps.q.as_ref()?.dot(head, &self.gained(product, of)?));
            let by_variance = through_q(&|k| &of_factors[k].motion).unwrap_or(by_g[head]);
            for &own in &product.factors {
                let factor = &self.factors[own];
                let to = &mut to[factor.first_parameter..];
                for (place, derivative) in &of_factors[own].derivatives {
                    let of = |k: usize| {
                        if k == own {
                            derivative
                        } else {
                            &of_factors[k].motion
                        }
                    };
                    to[*place] += by_steps.a.dot(head, &moved(product, &of));
                    if product.moving.contains(&own) {
                        to[*place] += self.variance(product) * through_q(&of).unwrap_or(0.0);
                    }
                }
                let others = product.factors.iter().filter(|&&k| k != own);
                let of_others: f64 = others.map(|&k| self.factors[k].term.variance).product();
                for &(place, derivative) in &factor.term.variance_derivatives {
                    to[place] += by_variance * of_others * derivative;
                }
            }
        }
    }
}

/// A of a product. Like Q, it is linear in each factor.
fn moved<'a>(product: &Product, of: Motions<'a, '_>) -> Cow<'a, Stack> {
    kronecker(
        product
            .factors
            .iter()
            .map(|&k| Cow::Borrowed(&of(k).matrix)),
    )
}

fn kronecker<'a>(factors: impl Iterator<Item = Cow<'a, Stack>>) -> Cow<'a, Stack> {
    factors
        .reduce(|a, b| Cow::Owned(a.kronecker(&b)))
        .expect("a product has a factor")
}
