//! The covariances of a function's values and slopes (Rasmussen and Williams, section 9.4).
//!
//! A point here has one more column, its order: 0 for the value, and c + 1 for the slope along
//! column c.

use std::sync::Arc;

use super::jet::{At, Jet, LEFT, PARAMETER, RIGHT};
use super::{Covariance, Expression, Gradient, Jitter, Kernel, Leaf, Node};
use crate::error::{Error, Result};
use crate::param::Param;
use crate::parameter::{Parameter, Role};
use crate::points::Pairs;

/// A kernel on points with an order.
struct Derived(Node);

impl Derived {
    /// Shows `visit` each pair's left row, its setting and the place of its covariance in a jet.
    fn each(values: &[f64], pairs: Pairs, mut visit: impl FnMut(usize, usize, At, usize)) {
        let (d, [left, right]) = (
            pairs.columns(),
            [pairs.left(), pairs.right()].map(|x| x.to_rows()),
        );
        for (k, (i, j)) in pairs.indices().enumerate() {
            let points = [&left[i * d..][..d], &right[j * d..][..d]];
            let [a, b] = points.map(|point| (point[d - 1] as usize).checked_sub(1));
            visit(
                k,
                i,
                At {
                    points,
                    values,
                    columns: &[],
                    moved: [a, b, None],
                },
                a.map_or(0, |_| LEFT) | b.map_or(0, |_| RIGHT),
            );
        }
    }
}

fn part(node: &Node, at: At, place: usize) -> f64 {
    node.jet(at).map_or(f64::NAN, |jet| jet.0[place])
}

impl Kernel for Derived {
    fn name(&self) -> &str {
        "derived"
    }

    fn parameters(&self, _columns: usize) -> Result<Vec<Parameter>> {
        Ok(Vec::new())
    }

    fn covariance(&self, values: &[f64], pairs: Pairs, out: &mut [f64]) {
        Self::each(values, pairs, |k, _, at, place| {
            out[k] = part(&self.0, at, place)
        });
    }

    /// By input it is for values alone, and only that is asked for then.
    fn gradient(&self, values: &[f64], pairs: Pairs, weights: &[f64], mut gradient: Gradient) {
        if gradient.wants_inputs() {
            return Self::each(values, pairs, |k, i, mut at, place| {
                for c in 0..pairs.columns() - 1 {
                    at.moved[0] = Some(c);
                    gradient.input(c).expect("inputs are wanted")[i] +=
                        weights[k] * part(&self.0, at, place | LEFT);
                }
            });
        }
        let mut leaves = self.0.leaves();
        leaves.sort_by_key(|leaf| leaf.parameters.start);
        leaves.dedup_by_key(|leaf| leaf.parameters.clone());
        for leaf in leaves {
            // The two gates of a change point share their parameters.
            let term = self
                .0
                .through(&(leaf.index..leaf.index + 1 + usize::from(leaf.is_gate())));
            Self::each(values, pairs, |k, _, mut at, place| {
                for index in leaf.parameters.clone().filter(|_| weights[k] != 0.0) {
                    at.moved[2] = Some(index);
                    gradient.parameters[index] += weights[k] * part(&term, at, place | PARAMETER);
                }
            });
        }
    }
}

impl Covariance {
    /// `part` of this kernel, on points with this many `columns` and an order.
    pub(crate) fn derived_part(&self, part: &Node, columns: usize) -> Node {
        Node::unnamed(Derived(part.clone()), self.values.len(), columns + 1)
    }

    /// The same for the whole.
    pub(crate) fn derived(&self, columns: usize) -> Self {
        let Expression { signal, noise, .. } = &*self.expression;
        let [signal, noise] = [signal, noise].map(|part| self.derived_part(part, columns));
        // The floor is in the units of the values.
        Self {
            jitter: Jitter {
                floor: 0.0,
                ..self.jitter
            },
            ..self.of(signal, noise)
        }
    }

    /// The prior variance of the signal's slope along `column` at `point`, and that of its value.
    ///
    /// Fails unless the kernel is twice differentiable, as `purpose` needs.
    pub(crate) fn slope_variance(
        &self,
        point: &[f64],
        column: usize,
        purpose: &str,
    ) -> Result<(f64, f64)> {
        let at = At {
            points: [point; 2],
            values: &self.values,
            columns: &[],
            moved: [Some(column), Some(column), None],
        };
        let signal = &self.expression.signal;
        if let Some(jet) = signal.jet(at) {
            return Ok((jet.0[LEFT | RIGHT], jet.value()));
        }
        let is_rough = |leaf: &&Leaf| Node::Leaf(Arc::new((*leaf).clone())).jet(at).is_none();
        let name = signal
            .leaves()
            .into_iter()
            .find(is_rough)
            .map_or("", |leaf| &leaf.name);
        Err(Error::unsupported(
            format!(
                "{purpose} needs a twice-differentiable kernel, and `{name}` is not known to be one"
            ),
            "use a smoother one, such as `Matern52` or `Rbf`, or a smooth `Profile`",
        ))
    }
}

/// The noise of observed gradients: a variance for each column, and none for values.
#[derive(Debug, Clone)]
pub(crate) struct GradientNoise;

impl Kernel for GradientNoise {
    fn name(&self) -> &str {
        "gradient_noise"
    }

    fn parameters(&self, columns: usize) -> Result<Vec<Parameter>> {
        Ok((0..columns)
            .map(|c| Parameter::new("variance", Role::Variance, Param::auto()).of_column(c))
            .collect())
    }

    fn covariance(&self, _: &[f64], _: Pairs, out: &mut [f64]) {
        out.fill(0.0);
    }

    fn gradient(&self, _: &[f64], _: Pairs, _: &[f64], _: Gradient) {}

    fn jet(&self, at: At) -> Option<Jet> {
        Some(
            (0..at.columns.len())
                .map(|c| at.value(c) * at.coordinate(0, c).change() * at.coordinate(1, c).change())
                .sum(),
        )
    }

    fn noise_variance(&self, _: Option<usize>) -> Option<Arc<dyn Kernel>> {
        Some(Arc::new(Self))
    }
}
