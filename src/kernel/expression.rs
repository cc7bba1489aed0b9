//! A user's kernel, checked and laid out for points with a known number of columns.

use std::any::Any;
use std::collections::HashSet;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use super::compose::Form;
use super::{Kernel, Leaf, Node, Noise, Parameter, Role, Term};
use crate::{Error, Param, Result};

/// Limits far above any model in use, which keep the recursion shallow and its cost bounded.
const MOST_LEVELS: usize = 16;
const MOST_KERNELS: usize = 1000;

#[derive(Debug, Clone)]
pub(crate) struct Expression {
    /// The kernel as written. Its k(x, x) is the variance of an observation.
    pub(crate) whole: Node,
    /// The covariance of the latent function.
    pub(crate) signal: Node,
    /// The kernel whose k(x, x) is the variance of the noise.
    pub(crate) noise: Node,
    /// With full names, and with columns counted as in `x`.
    pub(crate) parameters: Vec<Parameter>,
    /// The full name of every leaf and named group, with the leaves that it spans.
    pub(crate) names: Vec<(String, Range<usize>)>,
    leaves: usize,
}

impl Expression {
    pub(crate) fn new(kernel: &Term, columns: usize) -> Result<Self> {
        let mut expression = Self {
            whole: Node::ZERO,
            signal: Node::ZERO,
            noise: Node::ZERO,
            parameters: Vec::new(),
            names: Vec::new(),
            leaves: 0,
        };
        let columns: Vec<usize> = (0..columns).collect();
        expression.whole = expression.add(kernel, "", &columns, 0)?;
        (expression.signal, expression.noise) = separate(&expression.whole);
        expression.check()?;
        Ok(expression)
    }

    /// The index of the parameter with this full name.
    pub(crate) fn find(&self, name: &str) -> Result<usize> {
        let names = || self.parameters.iter().map(|p| p.name.as_str());
        names().position(|known| known == name).ok_or_else(|| {
            let remedy = format!("use one of {}", Vec::from_iter(names()).join(", "));
            Error::argument(name, "is not a parameter of this kernel", remedy)
        })
    }

    /// Gives named parameters new values, and keeps all else that was said about them.
    pub(crate) fn with_values(mut self, values: &[(String, f64)]) -> Result<Self> {
        for (name, value) in values {
            let index = self.find(name)?;
            self.parameters[index].param.value = Some(*value);
        }
        self.check()?;
        Ok(self)
    }

    /// Fails unless the latent function's kernel has gradients by input, as `purpose` needs.
    pub(crate) fn require_input_gradient(&self, purpose: &str) -> Result<()> {
        let leaves = self.signal.leaves();
        match leaves.iter().find(|leaf| !leaf.kernel.has_input_gradient()) {
            None => Ok(()),
            Some(leaf) => Err(Error::unsupported(
                format!(
                    "{purpose} needs gradients by input, which `{}` lacks",
                    leaf.name
                ),
                "write that kernel as a `Profile`, or as a `Kernel` with `has_input_gradient`",
            )),
        }
    }

    /// The kernel as a formula, with these values.
    pub(crate) fn formula<'a>(&'a self, values: &'a [f64]) -> impl fmt::Display + 'a {
        super::formula::Formula {
            node: &self.whole,
            parameters: &self.parameters,
            values,
        }
    }

    fn check(&self) -> Result<()> {
        let mut seen = HashSet::new();
        for parameter in &self.parameters {
            parameter.param.check(&parameter.name, parameter.domain())?;
            if !seen.insert(&parameter.name) {
                let remedy = "give each parameter of a kernel its own name";
                return Err(Error::argument(&parameter.name, "occurs twice", remedy));
            }
        }
        Ok(())
    }

    fn add(&mut self, term: &Term, prefix: &str, seen: &[usize], level: usize) -> Result<Node> {
        if level > MOST_LEVELS || self.leaves >= MOST_KERNELS {
            let problem = format!("has over {MOST_LEVELS} levels or {MOST_KERNELS} kernels");
            return Err(Error::argument("kernel", problem, "simplify it"));
        }
        let columns = choose(term, seen)?;
        let first = self.leaves;
        let name = term.name.as_ref().map(|name| format!("{prefix}{name}"));
        let (node, name) = match &term.form {
            Form::Single(kernel) => {
                let name =
                    name.unwrap_or_else(|| self.unused(format!("{prefix}{}", kernel.name())));
                (self.add_leaf(kernel, &name, columns)?, Some(name))
            }
            Form::Sum(terms) | Form::Product(terms) => {
                if terms.is_empty() {
                    let remedy = "give it at least one kernel";
                    return Err(Error::argument(term.name(), "is empty", remedy));
                }
                let prefix = name
                    .as_ref()
                    .map_or(prefix.into(), |name| format!("{name}."));
                let add = |term| self.add(term, &prefix, &columns, level + 1);
                let nodes = terms.iter().map(add).collect::<Result<Vec<_>>>()?;
                let node = if matches!(term.form, Form::Sum(_)) {
                    Node::sum(nodes)
                } else {
                    self.keep_one_variance(&nodes);
                    Node::product(nodes)
                };
                (node, name)
            }
        };
        if let Some(name) = name {
            if self.is_used(&name) {
                let remedy = "give each a name of its own";
                return Err(Error::argument(name, "names two kernels", remedy));
            }
            self.names.push((name, first..self.leaves));
        }
        Ok(node)
    }

    fn add_leaf(&mut self, kernel: &Arc<dyn Kernel>, name: &str, seen: Vec<usize>) -> Result<Node> {
        let start = self.parameters.len();
        let parameters = kernel.parameters(seen.len()).map_err(|e| e.within(name))?;
        for mut parameter in parameters {
            parameter.name = format!("{name}.{}", parameter.name);
            if let Some(column) = &mut parameter.column {
                *column = look_up(&parameter.name, *column, &seen)?;
                parameter.name = format!("{}[{column}]", parameter.name);
            }
            self.parameters.push(parameter);
        }
        let noise = (&**kernel as &dyn Any).downcast_ref::<Noise>();
        self.leaves += 1;
        Ok(Node::Leaf(Arc::new(Leaf {
            kernel: noise.map_or(kernel.clone(), |noise| Arc::new(noise.level())),
            is_noise: noise.is_some(),
            name: name.into(),
            index: self.leaves - 1,
            parameters: start..self.parameters.len(),
            columns: seen,
        })))
    }

    /// Only the product of the factors' variances matters, so all but the first are fixed at 1,
    /// unless the user said something about them.
    fn keep_one_variance(&mut self, factors: &[Node]) {
        let first_variance = |factor: &Node| {
            let mut indices = factor
                .leaves()
                .into_iter()
                .flat_map(|leaf| leaf.parameters.clone());
            indices.find(|&index| self.parameters[index].role == Role::Variance)
        };
        let variances: Vec<usize> = factors.iter().filter_map(first_variance).collect();
        for &index in variances.iter().skip(1) {
            let param = &mut self.parameters[index].param;
            if *param == Param::auto() {
                *param = Param::fixed(1.0);
            }
        }
    }

    fn is_used(&self, name: &str) -> bool {
        self.names.iter().any(|(used, _)| used == name)
    }

    /// `rbf`, then `rbf_2`, `rbf_3` and so on.
    fn unused(&self, stem: String) -> String {
        let mut name = stem.clone();
        let mut count = 1;
        while self.is_used(&name) {
            count += 1;
            name = format!("{stem}_{count}");
        }
        name
    }
}

/// The columns of `x` that `term` sees, when what holds it sees `seen`.
fn choose(term: &Term, seen: &[usize]) -> Result<Vec<usize>> {
    let Some(chosen) = &term.columns else {
        return Ok(seen.to_vec());
    };
    if chosen.is_empty() || HashSet::<&usize>::from_iter(chosen).len() < chosen.len() {
        let problem = format!("is on the columns {chosen:?}");
        let remedy = "list at least one column, and none twice";
        return Err(Error::argument(term.name(), problem, remedy));
    }
    let look_up = |&column: &usize| look_up(term.name(), column, seen);
    chosen.iter().map(look_up).collect()
}

fn look_up(name: &str, column: usize, seen: &[usize]) -> Result<usize> {
    seen.get(column).copied().ok_or_else(|| {
        let problem = format!(
            "is on column {column}, but `x` shows it {} columns",
            seen.len()
        );
        Error::argument(name, problem, "count the columns from 0")
    })
}

/// Splits a kernel into signal K and noise N. For a product, (K + N)(k + n) = Kk + (Kn + N(k + n)).
fn separate(node: &Node) -> (Node, Node) {
    match node {
        Node::Leaf(leaf) if leaf.is_noise => (Node::ZERO, node.clone()),
        Node::Leaf(_) => (node.clone(), Node::ZERO),
        Node::Sum(terms) => {
            let (signals, noises): (Vec<_>, Vec<_>) = terms.iter().map(separate).unzip();
            (Node::sum(signals), Node::sum(noises))
        }
        Node::Product(factors) => {
            let (signals, noises): (Vec<_>, Vec<_>) = factors.iter().map(separate).unzip();
            // One term for each factor that can be the first to bring noise.
            let first_noisy = noises.into_iter().enumerate().map(|(k, noise)| {
                Node::product([&signals[..k], &[noise], &factors[k + 1..]].concat())
            });
            let noise = Node::sum(first_noisy);
            (Node::product(signals), noise)
        }
    }
}
