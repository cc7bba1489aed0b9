//! A user's kernel, checked and laid out for points with a known number of columns.

use std::collections::HashSet;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use ndarray::ArrayView2;

use super::compose::{Form, Term};
use super::contract::Kernel;
use super::coregional::{MOST_OUTPUTS, Outputs};
use super::formula::Formula;
use super::frame::planes;
use super::gate::Gate;
use super::node::{Leaf, Node};
use super::noise;
use super::structure::{Axes, Reads};
use crate::error::{Error, Result, check_values};
use crate::parameter::{Param, Parameter, Parameters, Role};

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

    /// The full name of every leaf and named group, with the leaves that it spans.
    pub(crate) names: Vec<(String, Range<usize>)>,
    /// If the kernel is of several outputs.
    pub(crate) outputs: Option<Outputs>,
    /// Whether each parameter is learnt.
    pub(crate) is_free: Vec<bool>,
}

impl Expression {
    /// The expression, and a table of parameters that starts with the kernel's, not yet checked.
    pub(crate) fn new(kernel: &Term, columns: usize) -> Result<(Self, Parameters)> {
        let columns: Vec<usize> = (0..columns).collect();
        let mut layout = Layout {
            outputs: find_outputs(kernel, &columns, 0)?,
            ..Layout::default()
        };
        let whole = layout.add(kernel, "", &columns)?;
        let (signal, noise) = whole.separate();
        let Layout {
            parameters,
            names,
            outputs,
            ..
        } = layout;
        Ok((
            Self {
                whole,
                signal,
                noise,
                names,
                outputs,
                is_free: parameters.iter().map(Parameter::is_free).collect(),
            },
            parameters,
        ))
    }

    /// The columns that hold labels or the numbers of outputs, and so have nothing between their values.
    pub(crate) fn label_columns(&self) -> Vec<usize> {
        let labels = self
            .whole
            .leaves()
            .into_iter()
            .filter(|leaf| leaf.is_label());
        let labels = labels.flat_map(|leaf| leaf.columns.iter().copied());
        labels
            .chain(self.outputs.map(|outputs| outputs.column))
            .collect()
    }

    /// Whether the parameter at `index` acts on the noise alone.
    pub(crate) fn is_noise(&self, index: usize) -> bool {
        let owns = |node: &Node| {
            node.leaves()
                .iter()
                .any(|leaf| leaf.parameters.contains(&index))
        };
        owns(&self.noise) && !owns(&self.signal)
    }

    /// The name of a stationary kernel that multiplies only noise, and so has no effect.
    pub(crate) fn idle_factor(&self) -> Option<&str> {
        let signal = self.signal.leaves();
        let is_idle = |leaf: &&Leaf| {
            signal.iter().all(|other| other.index != leaf.index)
                && leaf.reads_columns()
                && leaf.pattern().is_stationary()
        };
        self.noise
            .leaves()
            .into_iter()
            .find(is_idle)
            .map(|leaf| leaf.name.as_str())
    }

    /// Fails unless the latent function's kernel has gradients by input, as `purpose` needs.
    pub(crate) fn require_input_gradient(&self, purpose: &str) -> Result<()> {
        let leaves = self.signal.leaves();
        let Some(leaf) = leaves.iter().find(|leaf| !leaf.kernel.has_input_gradient()) else {
            return Ok(());
        };
        let name = &leaf.name;
        Err(Error::unsupported(
            format!("{purpose} needs gradients by input, which `{name}` lacks"),
            "write that kernel as a `Profile`, or as a `Kernel` with `has_input_gradient`",
        ))
    }

    /// Fails unless this kernel can be evaluated at the points in the rows of `x`.
    pub(crate) fn check_points(&self, x: ArrayView2<f64>) -> Result<()> {
        for leaf in self
            .whole
            .leaves()
            .into_iter()
            .filter(|leaf| leaf.is_on_sphere())
        {
            let remedy = format!(
                "give `{}` longitude and then latitude, which is from -90 to 90 degrees",
                leaf.name
            );
            check_values(
                "x",
                &x.column(leaf.columns[1]).to_vec(),
                |latitude| latitude.abs() <= 90.0,
                &remedy,
            )?;
        }
        match self.outputs {
            Some(outputs) => outputs.check(x.column(outputs.column)),
            None => Ok(()),
        }
    }

    /// The kernel as a formula, with these values.
    pub(crate) fn formula<'a>(
        &'a self,
        parameters: &'a [Parameter],
        values: &'a [f64],
    ) -> impl fmt::Display + 'a {
        Formula {
            node: &self.whole,
            parameters,
            values,
        }
    }
}

/// An expression in the making.
#[derive(Default)]
struct Layout {
    parameters: Parameters,
    names: Vec<(String, Range<usize>)>,
    outputs: Option<Outputs>,
    leaves: usize,
}

impl Layout {
    fn add(&mut self, term: &Term, prefix: &str, seen: &[usize]) -> Result<Node> {
        if self.leaves >= MOST_KERNELS {
            return Err(too_large());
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
                let prefix = match &name {
                    Some(name) => format!("{name}."),
                    None => prefix.into(),
                };
                let add = |term| self.add(term, &prefix, &columns);
                let nodes = terms.iter().map(add).collect::<Result<Vec<_>>>()?;
                let node = if matches!(term.form, Form::Sum(_)) {
                    Node::sum(nodes)
                } else {
                    self.keep_one_variance(&nodes);
                    Node::product(nodes)
                };
                (node, name)
            }
            Form::Change(gate, sides) => {
                let (node, name) = self.add_change(gate, sides, prefix, name, &columns)?;
                (node, Some(name))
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

    /// before·falling + rising·after, where the two gates share their parameters, and its name.
    fn add_change(
        &mut self,
        gate: &Gate,
        sides: &[Term],
        prefix: &str,
        name: Option<String>,
        columns: &[usize],
    ) -> Result<(Node, String)> {
        let inner = (name.as_ref()).map_or(prefix.into(), |name| format!("{name}."));
        let before = self.add(&sides[0], &inner, columns)?;
        let name = name.unwrap_or_else(|| self.unused(format!("{prefix}{}", gate.name())));
        let column = look_up(&name, gate.column, columns)?;
        let falling: Arc<dyn Kernel> = Arc::new(Gate {
            is_before: true,
            ..*gate
        });
        let falling = self.add_leaf(&falling, &name, vec![column])?;
        let rising = Node::Leaf(Arc::new(Leaf {
            kernel: Arc::new(*gate),
            index: self.leaves,
            ..falling.leaves()[0].clone()
        }));
        self.leaves += 1;
        // A change point within the later side must not take this name.
        self.names.push((name.clone(), 0..0));
        let after = self.add(&sides[1], &inner, columns)?;
        (self.names).retain(|(known, leaves)| *known != name || !leaves.is_empty());
        let earlier = Node::product(vec![before, falling]);
        let later = Node::product(vec![rising, after]);
        Ok((Node::sum([earlier, later]), name))
    }

    fn add_leaf(&mut self, kernel: &Arc<dyn Kernel>, name: &str, seen: Vec<usize>) -> Result<Node> {
        let (kernel, seen, is_noise) = self.specialise(kernel, seen);
        let mut parameters = kernel.parameters(seen.len()).map_err(|e| e.within(name))?;
        check_reads(name, kernel.structure().reads, &parameters, seen.len())?;
        for parameter in &mut parameters {
            if let Some(column) = &mut parameter.column {
                *column = look_up(&format!("{name}.{}", parameter.name), *column, &seen)?;
            }
        }
        self.leaves += 1;
        Ok(Node::Leaf(Arc::new(Leaf {
            kernel,
            is_noise,
            name: name.into(),
            index: self.leaves - 1,
            parameters: self.parameters.append(name, parameters),
            columns: seen,
        })))
    }

    /// What a leaf evaluates, on which columns, and whether it is noise. With several outputs each
    /// has its own noise, and their column is no place.
    fn specialise(
        &self,
        kernel: &Arc<dyn Kernel>,
        mut seen: Vec<usize>,
    ) -> (Arc<dyn Kernel>, Vec<usize>, bool) {
        let noise = noise::variance_of(&**kernel, self.outputs.map(|outputs| outputs.count));
        let is_noise = noise.is_some();
        let kernel = noise.unwrap_or_else(|| kernel.clone());
        match self.outputs {
            Some(outputs) if outputs_of(&*kernel).is_some() => seen = vec![outputs.column],
            Some(outputs) if seen.len() > 1 => seen.retain(|&c| c != outputs.column),
            _ => {}
        }
        (kernel, seen, is_noise)
    }

    /// Only the product of the factors' variances matters, so all but the first are fixed at 1,
    /// unless the user said something about them.
    fn keep_one_variance(&mut self, factors: &[Node]) {
        let first_variance = |factor: &Node| {
            let leaves = factor.leaves().into_iter();
            let mut indices = leaves.flat_map(|leaf| leaf.parameters.clone());
            indices.find(|&index| self.parameters[index].role == Role::Variance)
        };
        let variances: Vec<usize> = factors.iter().filter_map(first_variance).collect();
        for &index in variances.iter().skip(1) {
            let param = self.parameters.param_mut(index);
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

/// Fails unless what a kernel says that it `reads` suits its `parameters` and `columns`.
fn check_reads(name: &str, reads: Reads, parameters: &[Parameter], columns: usize) -> Result<()> {
    let count = |role: Role| parameters.iter().filter(|p| p.role == role).count();
    let can_turn =
        || count(Role::Length) >= columns && count(Role::Angle) >= planes(columns).count();
    let remedy = match reads {
        Reads::Places(Axes::Sphere) if columns != 2 => {
            "show it longitude and latitude alone".into()
        }
        Reads::Places(Axes::Rotated) if !can_turn() => {
            "give it a length for each column, and an angle for each pair of them".into()
        }
        Reads::Outputs(count) if !(1..=MOST_OUTPUTS).contains(&count) => {
            format!("give it from 1 to {MOST_OUTPUTS} outputs")
        }
        _ => return Ok(()),
    };
    let problem = format!("has a structure that reads `{reads:?}` from {columns} columns");
    Err(Error::argument(name, problem, remedy))
}

/// The number of outputs, if the kernel's last column holds the numbers of those.
fn outputs_of(kernel: &dyn Kernel) -> Option<usize> {
    match kernel.structure().reads {
        Reads::Outputs(count) => Some(count),
        _ => None,
    }
}

fn too_large() -> Error {
    let problem = format!("has over {MOST_LEVELS} levels or {MOST_KERNELS} kernels");
    Error::argument("kernel", problem, "simplify it")
}

/// The outputs that the `Coregional` kernels in `term` agree on, if it has any. Being the first
/// walk of the tree, this also limits its depth.
fn find_outputs(term: &Term, seen: &[usize], level: usize) -> Result<Option<Outputs>> {
    let columns = choose(term, seen)?;
    match &term.form {
        _ if level > MOST_LEVELS => Err(too_large()),
        Form::Single(kernel) => {
            let outputs = |(count, &column)| Outputs { column, count };
            Ok(outputs_of(&**kernel).zip(columns.last()).map(outputs))
        }
        Form::Sum(terms) | Form::Product(terms) | Form::Change(_, terms) => {
            terms.iter().try_fold(None, |known, term| {
                match (known, find_outputs(term, &columns, level + 1)?) {
                    (Some(known), Some(found)) => Outputs::agree(known, found).map(Some),
                    (known, found) => Ok(known.or(found)),
                }
            })
        }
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
        let count = seen.len();
        let problem = format!("is on column {column}, but `x` shows it {count} columns");
        Error::argument(name, problem, "count the columns from 0")
    })
}
