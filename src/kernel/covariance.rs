//! A kernel with a value for every parameter: all that a solver knows about the prior.

use std::sync::Arc;

use super::contract::Gradient;
use super::expression::Expression;
use super::node::Node;
use super::tiles::Evaluator;
use crate::data::points::Block;
use crate::numeric::simd;

/// The share of the floor that a row without any variance gets, such as a walk's first. That row
/// alone fixes a mean's level, and less would leave what the others say of the mean to rounding.
const PINNED: f64 = 1e-2;

/// What is added to a row's noise to make a matrix factorise: `relative·(diagonal + floor)`.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub(crate) struct Jitter {
    pub(crate) relative: f64,
    /// For rows where the diagonal itself vanishes, as a linear kernel's does at its centre.
    pub(crate) floor: f64,
}

#[derive(Debug, Clone)]
pub(crate) struct Covariance {
    pub(crate) expression: Arc<Expression>,
    /// The values of all the model's parameters, of which the kernel's come first.
    pub(crate) values: Vec<f64>,
    pub(crate) jitter: Jitter,
}

impl Covariance {
    pub(crate) fn new(expression: Arc<Expression>, values: Vec<f64>) -> Self {
        Self {
            expression,
            values,
            jitter: Jitter::default(),
        }
    }

    /// The same without its `Noise` terms.
    pub(crate) fn without_noise(&self) -> Self {
        self.of(self.expression.signal.clone(), Node::ZERO)
    }

    /// The same with nothing but those.
    pub(crate) fn without_signal(&self) -> Self {
        self.of(Node::ZERO, self.expression.noise.clone())
    }

    /// The same with these parts.
    pub(crate) fn of(&self, signal: Node, noise: Node) -> Self {
        let whole = Node::sum([signal.clone(), noise.clone()]);
        Self {
            expression: Arc::new(Expression {
                whole,
                signal,
                noise,
                ..Expression::clone(&self.expression)
            }),
            ..self.clone()
        }
    }

    /// The covariance of the latent function.
    pub(crate) fn signal(&self) -> Evaluator<'_> {
        self.part(&self.expression.signal)
    }

    /// The kernel whose k(x, x) is the variance of the `Noise` terms.
    pub(crate) fn noise(&self) -> Evaluator<'_> {
        self.part(&self.expression.noise)
    }

    /// Any part of the expression.
    pub(crate) fn part<'a>(&'a self, node: &'a Node) -> Evaluator<'a> {
        Evaluator::new(node, &self.values)
    }

    /// What observed rows add to the diagonal: `Noise` terms, their `known` noise, and jitter.
    pub(crate) fn row_noise(&self, x: Block, known: Option<&[f64]>) -> Vec<f64> {
        let mut noise = self.noise().variances(x);
        if let Some(known) = known {
            simd::add_scaled(&mut noise, 1.0, known);
        }
        let Jitter { relative, floor } = self.jitter;
        if relative > 0.0 {
            for (noise, signal) in noise.iter_mut().zip(self.signal().variances(x)) {
                *noise += match signal + *noise {
                    0.0 => PINNED * floor,
                    diagonal => relative * (diagonal + floor),
                };
            }
        }
        noise
    }

    /// Adds the gradient of Σ wᵢ·[`Self::row_noise`]ᵢ.
    pub(crate) fn contract_row_noise(&self, x: Block, weights: &[f64], mut gradient: Gradient) {
        self.noise()
            .contract_variances(x, weights, gradient.reborrow());
        if self.jitter.relative > 0.0 {
            let mut weights = weights.to_vec();
            simd::scale(&mut weights, self.jitter.relative);
            let whole = self.part(&self.expression.whole);
            whole.contract_variances(x, &weights, gradient);
        }
    }
}
