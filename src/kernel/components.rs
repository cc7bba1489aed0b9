//! The terms of a kernel's sums, by name.

use super::expression::Expression;
use super::node::Node;
use crate::error::{Error, Result};

impl Expression {
    /// The names of the outermost terms that are not noise. They add up to the signal.
    pub(crate) fn component_names(&self) -> Vec<String> {
        let mut terms = Vec::new();
        self.outermost(&self.whole, true, &mut terms);
        terms.retain(|term| !self.signal_of(term).is_zero());
        terms.iter().map(|term| self.label(term)).collect()
    }

    /// The part of the signal that is due to the term with this name, at any depth.
    pub(crate) fn component(&self, name: &str) -> Result<Node> {
        let mut terms = vec![&self.whole];
        inner_terms(&self.whole, &mut terms);
        terms.retain(|term| !self.signal_of(term).is_zero());
        let has_name =
            |term: &Node| self.label(term) == name || self.names_of(term).any(|n| n == name);
        if let Some(term) = terms.iter().find(|term| has_name(term)) {
            return Ok(self.signal_of(term));
        }
        let problem = match self.names.iter().find(|(known, _)| known == name) {
            None => "is not a term of this kernel",
            Some((_, leaves)) if self.signal.through(leaves).is_zero() => {
                "is noise, which is no part of the latent function"
            }
            Some(_) => "is a factor of a product, not a term of a sum",
        };
        terms.retain(|term| !self.is_plain_sum(term));
        let labels = Vec::from_iter(terms.iter().map(|term| format!("`{}`", self.label(term))));
        let remedy = match labels.is_empty() {
            true => "add a term that is not noise".into(),
            false => format!("use one of {}", labels.join(", ")),
        };
        Err(Error::argument(name, problem, remedy))
    }

    /// Opens the whole, and any sum that has no name.
    fn outermost<'a>(&self, node: &'a Node, is_whole: bool, found: &mut Vec<&'a Node>) {
        match node {
            Node::Sum(terms) if is_whole || self.is_plain_sum(node) => {
                for term in terms {
                    self.outermost(term, false, found);
                }
            }
            _ => found.push(node),
        }
    }

    fn is_plain_sum(&self, node: &Node) -> bool {
        matches!(node, Node::Sum(_)) && self.names_of(node).next().is_none()
    }

    fn signal_of(&self, term: &Node) -> Node {
        self.signal.through(&term.span())
    }

    /// From the innermost outwards: a group of one kernel has two.
    fn names_of(&self, node: &Node) -> impl Iterator<Item = &str> {
        let span = node.span();
        let names = self.names.iter().filter(move |(_, leaves)| *leaves == span);
        names.map(|(name, _)| name.as_str())
    }

    /// The name of a node, or else its formula in names, such as `rbf * periodic`.
    fn label(&self, node: &Node) -> String {
        let joined =
            |nodes: &[Node], sign| Vec::from_iter(nodes.iter().map(|n| self.label(n))).join(sign);
        match (self.names_of(node).last(), node) {
            (Some(name), _) => name.into(),
            (None, Node::Leaf(leaf)) => leaf.name.clone(),
            (None, Node::Sum(terms)) => format!("({})", joined(terms, " + ")),
            (None, Node::Product(factors)) => joined(factors, " * "),
        }
    }
}

/// The terms of every sum under `node`.
fn inner_terms<'a>(node: &'a Node, found: &mut Vec<&'a Node>) {
    let (Node::Sum(children) | Node::Product(children)) = node else {
        return;
    };
    for child in children {
        if matches!(node, Node::Sum(_)) {
            found.push(child);
        }
        inner_terms(child, found);
    }
}
