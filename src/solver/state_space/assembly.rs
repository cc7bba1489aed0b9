//! A system's transitions, from those of its factors, and the way back to their parameters.

use std::borrow::Cow;

use super::series::Spans;
use super::stack::{Blocks, Steps};
use super::system::{Factor, Product, System};
use super::transition::{Motion, Transition};
use crate::numeric::simd;
use crate::numeric::stack::Stack;

impl System {
    /// The transitions of every factor over each span.
    pub(super) fn transitions(
        &self,
        values: &[f64],
        spans: &Spans,
        slopes: bool,
    ) -> Vec<Transition> {
        let gaps = spans.gaps();
        let mut is_mixed = vec![false; self.factors.len()];
        for product in self.mixed() {
            product.moving.iter().for_each(|&k| is_mixed[k] = true);
        }
        let over = |(factor, is_mixed): (&Factor, bool)| {
            let make = if is_mixed {
                Transition::with_moments
            } else {
                Transition::new
            };
            make(
                &factor.form.dynamics,
                &values[factor.parameters.clone()],
                (spans, &gaps),
                slopes,
            )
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
        values: &[f64],
        of_factors: &mut [Transition],
        size: Option<usize>,
        steps: usize,
    ) -> Steps {
        let gained = |product: &Product| {
            let mut block = self.gained(product, &|k| &of_factors[k].motion)?;
            simd::scale(&mut block.values, self.variance(product, values));
            Some((product.head, block))
        };
        let q = self
            .drifts()
            .then(|| Blocks(self.products.iter().filter_map(gained).collect()).padded(size, steps));
        let mut rounded = Vec::new();
        for product in self.mixed() {
            let mut own = vec![self.variance(product, values); steps];
            for prior in product
                .moving
                .iter()
                .filter_map(|&k| of_factors[k].motion.prior.as_ref())
            {
                simd::multiply(&mut own, prior.entry(0, 0));
            }
            rounded.resize(steps, 0.0);
            simd::add_scaled(&mut rounded, 1.0, &own);
        }
        let blocks =
            self.products
                .iter()
                .map(|Product { head, factors, .. }| match &mut *of_factors {
                    // No other factor's gradient needs it.
                    [only] => (*head, std::mem::take(&mut only.motion.matrix)),
                    all => (
                        *head,
                        kronecker(
                            factors
                                .iter()
                                .map(|&k| Cow::Borrowed(&all[k].motion.matrix)),
                        )
                        .into_owned(),
                    ),
                });
        Steps {
            a: Blocks(blocks.collect()).padded(size, steps),
            q,
            rounded,
        }
    }

    /// Q of a product of unit variance, if it drifts: Q₁⊗P₂ + (P₁ − Q₁)⊗Q₂, and so on. It is linear
    /// in each factor, so one's derivative in its place gives that of Q.
    fn gained<'a>(&self, product: &Product, of: &dyn Fn(usize) -> &'a Motion) -> Option<Stack> {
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
        product
            .moving
            .iter()
            .filter_map(term)
            .reduce(|sum, term| sum.plus(1.0, &term))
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
        for product @ Product {
            head,
            factors,
            moving,
        } in &self.products
        {
            let through_q = |gained: Option<Stack>| Some(by_steps.q.as_ref()?.dot(*head, &gained?));
            let by_variance =
                through_q(self.gained(product, &|k| &of_factors[k].motion)).unwrap_or(by_g[*head]);
            for &moved in factors {
                let factor @ Factor {
                    parameters, form, ..
                } = &self.factors[moved];
                for (place, slope) in &of_factors[moved].slopes {
                    let of = |k: usize| {
                        if k == moved {
                            slope
                        } else {
                            &of_factors[k].motion
                        }
                    };
                    let a = kronecker(factors.iter().map(|&k| Cow::Borrowed(&of(k).matrix)));
                    let q = moving
                        .contains(&moved)
                        .then(|| self.gained(product, &of))
                        .flatten();
                    to[parameters.start + place] += by_steps.a.dot(*head, &a)
                        + through_q(q).map_or(0.0, |by_q| self.variance(product, values) * by_q);
                }
                if factor.is_gate() {
                    continue;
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

fn kronecker<'a>(factors: impl Iterator<Item = Cow<'a, Stack>>) -> Cow<'a, Stack> {
    factors
        .reduce(|a, b| Cow::Owned(a.kronecker(&b)))
        .expect("a product has a factor")
}
