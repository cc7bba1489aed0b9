//! A kernel and its values, written out for people.

use std::fmt;

use super::node::{Leaf, Node};
use crate::numeric::rounded::Rounded;
use crate::parameter::Parameter;

/// Such as `rbf(variance = 88.5, length_scale = [2, 30]) + noise(variance = 4.18)`.
pub(super) struct Formula<'a> {
    pub(super) node: &'a Node,
    pub(super) parameters: &'a [Parameter],
    pub(super) values: &'a [f64],
}

impl Formula<'_> {
    fn write_leaf(&self, leaf: &Leaf, f: &mut fmt::Formatter) -> fmt::Result {
        let stem = |index: usize| {
            let name = &self.parameters[index].name[leaf.name.len() + 1..];
            name.split_once('[').map_or(name, |(stem, _)| stem)
        };
        let indices: Vec<usize> = leaf.parameters.clone().collect();
        let groups = indices.chunk_by(|&a, &b| stem(a) == stem(b)).map(|group| {
            let values = group.iter().map(|&i| Rounded(self.values[i]).to_string());
            let values = Vec::from_iter(values).join(", ");
            match group.len() {
                1 => format!("{} = {values}", stem(group[0])),
                _ => format!("{} = [{values}]", stem(group[0])),
            }
        });
        write!(f, "{}({})", leaf.name, Vec::from_iter(groups).join(", "))
    }
}

impl fmt::Display for Formula<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (nodes, operator) = match self.node {
            Node::Leaf(leaf) => return self.write_leaf(leaf, f),
            Node::Sum(terms) => (terms, " + "),
            Node::Product(factors) => (factors, " * "),
        };
        for (k, node) in nodes.iter().enumerate() {
            let operator = if k == 0 { "" } else { operator };
            let part = Self { node, ..*self };
            match (self.node, node) {
                (Node::Product(_), Node::Sum(_)) => write!(f, "{operator}({part})")?,
                _ => write!(f, "{operator}{part}")?,
            }
        }
        Ok(())
    }
}
