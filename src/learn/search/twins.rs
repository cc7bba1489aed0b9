//! Terms of a sum that differ only in name. The likelihood is the same whichever has which values.

use super::space::Space;
use crate::kernel::{Leaf, Node, are_of_one_kind};
use crate::model::Model;
use crate::parameter::Role;

/// Gives the longer scale to whichever of such terms is written first.
pub(super) fn order(model: &Model, space: &Space, theta: &mut [f64]) {
    order_within(&model.expression.whole, model, space, theta);
}

fn order_within(node: &Node, model: &Model, space: &Space, theta: &mut [f64]) {
    let (Node::Sum(children) | Node::Product(children)) = node else {
        return;
    };
    for child in children {
        order_within(child, model, space, theta);
    }
    if matches!(node, Node::Product(_)) {
        return;
    }
    let places = Vec::from_iter(children.iter().map(|child| space.within(child)));
    // The period decides, and otherwise the lengths.
    let scale = |places: &[usize], theta: &[f64]| {
        [Role::Period, Role::Length].map(|role| {
            let has_role = |&&k: &&usize| model.parameters[space.free[k].index].role == role;
            places
                .iter()
                .filter(has_role)
                .map(|&k| theta[k])
                .sum::<f64>()
        })
    };
    for (first, a) in places.iter().enumerate() {
        for (later, b) in places.iter().enumerate().skip(first + 1) {
            if are_twins(&children[first], &children[later], model)
                && scale(a, theta) < scale(b, theta)
            {
                a.iter().zip(b).for_each(|(&a, &b)| theta.swap(a, b));
            }
        }
    }
}

fn are_twins(a: &Node, b: &Node, model: &Model) -> bool {
    match (a, b) {
        (Node::Leaf(a), Node::Leaf(b)) => {
            let params = |leaf: &Leaf| {
                model.parameters[leaf.parameters.clone()]
                    .iter()
                    .map(|p| p.param)
            };
            are_of_one_kind(&*a.kernel, &*b.kernel)
                && a.is_noise == b.is_noise
                && a.columns == b.columns
                && a.is_on_sphere() == b.is_on_sphere()
                && params(a).eq(params(b))
        }
        (Node::Sum(a), Node::Sum(b)) | (Node::Product(a), Node::Product(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| are_twins(a, b, model))
        }
        _ => false,
    }
}
