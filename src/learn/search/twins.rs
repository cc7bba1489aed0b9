//! Terms of a sum that differ only in name. The likelihood is the same whichever has which values.

use super::space::Space;
use crate::kernel::{Leaf, Node, are_of_one_kind};
use crate::model::Model;
use crate::parameter::{Param, Parameter, Role};

/// Gives the longer scale to whichever of such terms is written first. Where terms differ in the
/// periods that they start from, each gets the period nearer to its own.
pub(super) fn order(model: &Model, space: &Space, theta: &mut [f64]) {
    let twins = Twins {
        parameters: &model.parameters,
        space,
    };
    twins.order_within(&model.expression.whole, theta);
}

struct Twins<'a> {
    parameters: &'a [Parameter],
    space: &'a Space,
}

impl Twins<'_> {
    fn order_within(&self, node: &Node, theta: &mut [f64]) {
        let (Node::Sum(children) | Node::Product(children)) = node else {
            return;
        };
        for child in children {
            self.order_within(child, theta);
        }
        if matches!(node, Node::Sum(_)) {
            for (k, first) in children.iter().enumerate() {
                for later in &children[k + 1..] {
                    self.order_pair(first, later, theta);
                }
            }
        }
    }

    fn order_pair(&self, first: &Node, later: &Node, theta: &mut [f64]) {
        if !self.are_alike(first, later, without_start) {
            return;
        }
        let own = self.space.within(first);
        let others = self.space.within(later);
        let mut swapped = theta.to_vec();
        for (&a, &b) in own.iter().zip(&others) {
            swapped.swap(a, b);
        }
        let is_better = match self.are_alike(first, later, |param| param) {
            true => self.scale(&own, &swapped) > self.scale(&own, theta),
            false => self.drift(&swapped) < self.drift(theta) && self.is_within_bounds(&swapped),
        };
        if is_better {
            theta.copy_from_slice(&swapped);
        }
    }

    /// What orders the terms with parameters at `places`: the period, and otherwise the lengths.
    fn scale(&self, places: &[usize], theta: &[f64]) -> [f64; 2] {
        let total = |role: Role| {
            let has_role = |&&k: &&usize| self.parameters[self.space.free[k].index].role == role;
            places.iter().filter(has_role).map(|&k| theta[k]).sum()
        };
        [total(Role::Period), total(Role::Length)]
    }

    /// The sum of squares of how far the given periods have moved.
    fn drift(&self, theta: &[f64]) -> f64 {
        let given = self.space.cycles.iter().filter(|cycle| cycle.is_given);
        let places = given.filter_map(|cycle| cycle.period.place());
        (places.map(|k| (theta[k] - self.space.free[k].start).powi(2))).sum()
    }

    fn is_within_bounds(&self, theta: &[f64]) -> bool {
        (self.space.free.iter().zip(theta)).all(|(free, &value)| free.clamp(value) == value)
    }

    /// Whether two terms are the same kernels, with parameters that look the same through `view`.
    fn are_alike(&self, a: &Node, b: &Node, view: fn(Param) -> Param) -> bool {
        match (a, b) {
            (Node::Leaf(a), Node::Leaf(b)) => {
                let params = |leaf: &Leaf| {
                    let own = &self.parameters[leaf.parameters.clone()];
                    own.iter().map(move |parameter| view(parameter.param))
                };
                are_same_kernel(a, b) && params(a).eq(params(b))
            }
            (Node::Sum(a), Node::Sum(b)) | (Node::Product(a), Node::Product(b)) => {
                a.len() == b.len() && a.iter().zip(b).all(|(a, b)| self.are_alike(a, b, view))
            }
            _ => false,
        }
    }
}

fn are_same_kernel(a: &Leaf, b: &Leaf) -> bool {
    are_of_one_kind(&*a.kernel, &*b.kernel)
        && a.is_noise == b.is_noise
        && a.columns == b.columns
        && a.is_on_sphere() == b.is_on_sphere()
}

fn without_start(param: Param) -> Param {
    Param {
        value: param.value.filter(|_| param.fixed),
        ..param
    }
}
