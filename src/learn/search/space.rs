//! The free parameters, sorted by what they do. Every index here is into `theta`.

use crate::kernel::{Leaf, Node, Pattern};
use crate::learn::objective::{Automatic, Free, Packer};
use crate::model::Model;
use crate::parameter::Role;
use ndarray::Array1;
use std::f64::consts::PI;

/// The logarithm of a share of y that is small, but that a climb can still raise.
pub(super) const FAINT: f64 = -10.0;

/// The logarithm of the factor between the rungs of a ladder, and the most steps in one.
pub(super) const COARSE: (f64, f64) = (1.1, 11.0);
pub(super) const FINE: (f64, f64) = (0.4, 16.0);

/// The lengths of one kernel, which move together: each is its column's own unit times exp(rung).
#[derive(Debug, Clone)]
pub(super) struct Scale {
    /// Each length, with the logarithm of its unit.
    pub(super) lengths: Vec<(usize, f64)>,
    /// The rungs of the point spacing and of the span.
    pub(super) rungs: (f64, f64),
    /// The variances that size its term.
    pub(super) variances: Vec<usize>,
}

impl Scale {
    /// The rung that lies a `fraction` of the way from the spacing to the span.
    pub(super) fn rung_at(&self, fraction: f64) -> f64 {
        self.rungs.0 + fraction * (self.rungs.1 - self.rungs.0)
    }

    /// The fractions of a ladder from the spacing to the span.
    pub(super) fn ladder(&self, (step, most): (f64, f64)) -> impl Iterator<Item = f64> + use<> {
        let steps = ((self.rungs.1 - self.rungs.0) / step)
            .ceil()
            .clamp(3.0, most) as usize;
        (0..=steps).map(move |step| step as f64 / steps as f64)
    }

    pub(super) fn set(&self, theta: &mut [f64], rung: f64) {
        for &(k, unit) in &self.lengths {
            theta[k] = unit + rung;
        }
    }

    /// The one rung that would give the same typical r².
    pub(super) fn rung(&self, theta: &[f64]) -> f64 {
        let squares = self
            .lengths
            .iter()
            .map(|&(k, unit)| (2.0 * (unit - theta[k])).exp());
        -0.5 * (squares.sum::<f64>() / self.lengths.len() as f64).ln()
    }
}

#[derive(Debug, Clone)]
pub(super) struct Cycle {
    pub(super) period: Logarithm,
    /// Whether the user gave it, so that no other is looked for.
    pub(super) is_given: bool,
    /// Whether it is more than a sinusoid.
    pub(super) has_harmonics: bool,
    pub(super) columns: Vec<usize>,
    /// The logarithm of the span of its columns.
    pub(super) span: f64,
    /// The logarithm of the shortest period that the points can tell from a longer one.
    pub(super) shortest: f64,
    /// The logarithms of likely periods, the likeliest first.
    pub(super) likely: Vec<f64>,
    pub(super) shapes: Vec<usize>,
    pub(super) variances: Vec<usize>,
    /// What makes a sinusoid lose its phase: its quality, and the lengths that multiply it.
    pub(super) quality: Option<Logarithm>,
    pub(super) lengths: Vec<Logarithm>,
}

/// The logarithm of a parameter.
#[derive(Debug, Clone, Copy)]
pub(super) enum Logarithm {
    Free(usize),
    Fixed(f64),
}

impl Logarithm {
    pub(super) fn place(self) -> Option<usize> {
        match self {
            Self::Free(k) => Some(k),
            Self::Fixed(_) => None,
        }
    }

    pub(super) fn at(self, theta: &[f64]) -> f64 {
        match self {
            Self::Free(k) => theta[k],
            Self::Fixed(value) => value,
        }
    }
}

impl Cycle {
    /// `theta` with another logarithm of the period.
    pub(super) fn with_period(&self, theta: &[f64], period: f64) -> Vec<f64> {
        let mut theta = theta.to_vec();
        if let Logarithm::Free(k) = self.period {
            theta[k] = period;
        }
        theta
    }

    pub(super) fn admits(&self, period: f64) -> bool {
        (self.shortest..=self.span).contains(&period)
    }

    /// The change in the log period that shifts the phase by about a radian across the data.
    pub(super) fn resolution(&self, period: f64) -> f64 {
        (0.2 * (period - self.span).exp()).min(1.0)
    }

    /// The same across as much of the data as the cycle keeps its phase for.
    pub(super) fn width(&self, theta: &[f64]) -> f64 {
        let period = self.period.at(theta);
        let damping = self.quality.map_or(0.0, |q| 0.5 * (-q.at(theta)).exp());
        let longest = self.lengths.iter().map(|l| l.at(theta)).reduce(f64::max);
        let drift = longest.map_or(0.0, |length| 0.2 * (period - length).exp());
        self.resolution(period).max(damping + drift).min(1.0)
    }

    pub(super) fn are_distinct(&self, a: f64, b: f64) -> bool {
        (a - b).abs() > self.resolution(a)
    }
}

/// A location, an angle, or a bounded parameter of the mean.
#[derive(Debug, Clone)]
pub(super) struct Scan {
    pub(super) place: usize,
    /// What it may be, in ascending order.
    pub(super) values: Vec<f64>,
    /// The lengths of its kernel.
    pub(super) lengths: Vec<usize>,
    pub(super) role: Role,
}

#[derive(Debug, Clone, Default)]
pub(super) struct Space {
    pub(super) free: Vec<Free>,
    pub(super) scales: Vec<Scale>,
    pub(super) cycles: Vec<Cycle>,
    pub(super) shapes: Vec<usize>,
    /// Parameters whose optima no climb leads between.
    pub(super) scans: Vec<Scan>,
    /// The parameters of the mean, whose typical values are those of least squares.
    pub(super) means: Vec<usize>,
    /// The variances of each kernel in the signal.
    pub(super) signals: Vec<Vec<usize>>,
    pub(super) noises: Vec<usize>,
    /// Variances that scale the whole of K when they move together, if there are such.
    pub(super) overall: Vec<usize>,
    /// The same for each outermost term that has such.
    pub(super) amplitudes: Vec<usize>,
    /// Whether K is on the scale of a link, where its best size has no closed form.
    pub(super) is_latent: bool,
}

impl Space {
    pub(super) fn new(automatic: &Automatic, packer: &Packer, model: &Model) -> Self {
        let expression = automatic.expression;
        let free = &packer.free;
        let with_role = |leaf: &Leaf, role: Role| -> Vec<usize> {
            let is_own = |free: &Free| leaf.parameters.contains(&free.index);
            let has_role = |free: &Free| model.parameters[free.index].role == role;
            (0..free.len())
                .filter(|&k| is_own(&free[k]) && has_role(&free[k]))
                .collect()
        };
        let whole_variances = |leaf: &Leaf| {
            let all = model.parameters[leaf.parameters.clone()].iter();
            let count = all.filter(|p| p.role == Role::Variance).count();
            Some(with_role(leaf, Role::Variance)).filter(|own| count > 0 && own.len() == count)
        };
        let mut space = Self {
            free: free.clone(),
            is_latent: !model.is_of_measurements(),
            ..Self::default()
        };
        let whole = &expression.whole;
        let terms = match whole {
            Node::Sum(terms) => &terms[..],
            _ => std::slice::from_ref(whole),
        };
        space.amplitudes = terms
            .iter()
            .filter_map(|term| sizes(term, &whole_variances))
            .flatten()
            .collect();
        if model.family().is_normal() && space.amplitudes.iter().all(|&k| !free[k].is_held()) {
            space.overall = sizes(whole, &whole_variances).unwrap_or_default();
        }
        for k in (0..free.len()).filter(|&k| model.places.mean.contains(&free[k].index)) {
            space.means.push(k);
            if model.parameters[free[k].index]
                .param
                .bounds
                .is_some_and(|(lower, upper)| (upper - lower).is_finite())
            {
                let (lower, upper) = free[k].bounds;
                space.scans.push(Scan {
                    place: k,
                    values: Vec::from_iter(Array1::linspace(lower, upper, 400)),
                    lengths: Vec::new(),
                    role: Role::Real,
                });
            }
        }
        let mut leaves = expression.whole.leaves();
        leaves.dedup_by_key(|leaf| (leaf.parameters.clone(), leaf.name.clone()));
        for leaf in leaves {
            let term = expression.whole.through(&(leaf.index..leaf.index + 1));
            let own = with_role(leaf, Role::Variance);
            match own.first() {
                Some(&k) if automatic.expression.is_noise(free[k].index) => {
                    space.noises.extend(&own)
                }
                Some(_) => space.signals.push(own.clone()),
                None => {}
            }
            let variances = match own.is_empty() {
                true => sizes(&term, &whole_variances).unwrap_or_default(),
                false => own,
            };
            let lengths = with_role(leaf, Role::Length);
            let shapes = with_role(leaf, Role::Shape);
            space
                .scales
                .extend(scale(automatic, free, &lengths, &variances));
            for place in with_role(leaf, Role::Location) {
                let mut sorted = automatic.coordinates(free[place].index).to_vec();
                sorted.sort_unstable_by(f64::total_cmp);
                sorted.dedup();
                let between = sorted.windows(2).map(|pair| pair[0].midpoint(pair[1]));
                let values = between
                    .filter(|&value| free[place].clamp(value) == value)
                    .collect();
                space.scans.push(Scan {
                    place,
                    values,
                    lengths: lengths.clone(),
                    role: Role::Location,
                });
            }
            for place in with_role(leaf, Role::Angle) {
                let values = (-4..4).map(|k| f64::from(k) * PI / 8.0).collect();
                space.scans.push(Scan {
                    place,
                    values,
                    lengths: lengths.clone(),
                    role: Role::Angle,
                });
            }
            let is_sinusoid = leaf.pattern() == Pattern::Sinusoid;
            let logarithm = |i: usize| match free.iter().position(|free| free.index == i) {
                Some(k) => Some(Logarithm::Free(k)),
                None => Some(Logarithm::Fixed(model.parameters[i].param.value?.ln())),
            };
            let of_sinusoid = |leaf: &Leaf, role: Role| -> Vec<Logarithm> {
                let is_wanted = |&i: &usize| is_sinusoid && model.parameters[i].role == role;
                leaf.parameters
                    .clone()
                    .filter(is_wanted)
                    .filter_map(logarithm)
                    .collect()
            };
            for index in leaf
                .parameters
                .clone()
                .filter(|&i| model.parameters[i].role == Role::Period)
            {
                let (Some(extent), Some(period)) = (automatic.extent(index), logarithm(index))
                else {
                    continue;
                };
                let given = model.parameters[index]
                    .param
                    .value
                    .map(|_| period.at(&packer.initial()));
                space.cycles.push(Cycle {
                    period,
                    is_given: given.is_some(),
                    has_harmonics: !is_sinusoid,
                    columns: automatic.spread.varying(automatic.columns(index)),
                    span: extent.span.ln(),
                    shortest: (2.0 * extent.gap).ln(),
                    likely: Vec::from_iter(given),
                    shapes: shapes.clone(),
                    variances: variances.clone(),
                    quality: of_sinusoid(leaf, Role::Shape).pop(),
                    lengths: (term.leaves().iter())
                        .flat_map(|leaf| of_sinusoid(leaf, Role::Length))
                        .collect(),
                });
            }
            space.shapes.extend(shapes);
        }
        space
    }

    /// The number of lengths and periods that can be placed independently.
    pub(super) fn freedom(&self) -> usize {
        self.scales.len() + self.cycles.iter().filter(|cycle| !cycle.is_given).count()
    }

    /// `theta` with the mean of least squares, which is what candidates vary.
    pub(super) fn base(&self, mut theta: Vec<f64>) -> Vec<f64> {
        self.means
            .iter()
            .for_each(|&k| theta[k] = self.free[k].clamp(self.free[k].typical));
        theta
    }

    /// The free parameters of the kernels in `node`.
    pub(super) fn within(&self, node: &Node) -> Vec<usize> {
        let leaves = node.leaves();
        let is_own = |&k: &usize| {
            leaves
                .iter()
                .any(|leaf| leaf.parameters.contains(&self.free[k].index))
        };
        (0..self.free.len()).filter(is_own).collect()
    }

    /// The natural step of each element of `theta`. A period over many cycles is far more sharply
    /// defined than anything else, and a power of two keeps bounds and starts exact.
    pub(super) fn units(&self, theta: &[f64]) -> Vec<f64> {
        let mut units = vec![1.0; theta.len()];
        for (unit, free) in units.iter_mut().zip(&self.free) {
            *unit = free.unit;
        }
        for cycle in &self.cycles {
            if let Logarithm::Free(k) = cycle.period {
                units[k] = units[k].min(cycle.width(theta).log2().round().max(-60.0).exp2());
            }
        }
        units
    }

    /// Sets `variances` to explain exp(`share`) of y each.
    pub(super) fn set_share(&self, theta: &mut [f64], variances: &[usize], share: f64) {
        for &k in variances {
            theta[k] = self.free[k].typical + share;
        }
    }

    /// The logarithm of the share of y that the largest of `variances` explains.
    pub(super) fn share(&self, theta: &[f64], variances: &[usize]) -> Option<f64> {
        let shares = variances.iter().map(|&k| theta[k] - self.free[k].typical);
        shares.reduce(f64::max)
    }

    /// How different two models are: 1 is about a factor of e in one length or variance. Lengths
    /// far past the span are all alike, and so are negligible variances.
    pub(super) fn distance(&self, a: &[f64], b: &[f64]) -> f64 {
        let mut apart: Vec<f64> = a.iter().zip(b).map(|(a, b)| (a - b).abs()).collect();
        apart
            .iter_mut()
            .zip(&self.free)
            .for_each(|(apart, free)| *apart /= free.unit);
        for scale in &self.scales {
            for &(k, unit) in &scale.lengths {
                let flat = unit + scale.rungs.1 + 3.0;
                apart[k] = (a[k].min(flat) - b[k].min(flat)).abs();
            }
        }
        for &k in self.signals.iter().flatten().chain(&self.noises) {
            let negligible = self.free[k].typical - 16.0;
            apart[k] = 0.5 * (a[k].max(negligible) - b[k].max(negligible)).abs();
        }
        for cycle in &self.cycles {
            if let Logarithm::Free(k) = cycle.period {
                apart[k] = (a[k] - b[k]).abs() / cycle.width(a);
            }
        }
        apart.into_iter().fold(0.0, f64::max)
    }
}

/// The variances that scale `node` when they move together, if it has such.
fn sizes(node: &Node, of_leaf: &impl Fn(&Leaf) -> Option<Vec<usize>>) -> Option<Vec<usize>> {
    match node {
        Node::Leaf(leaf) => of_leaf(leaf),
        Node::Sum(terms) => {
            let each: Option<Vec<_>> = terms.iter().map(|term| sizes(term, of_leaf)).collect();
            each.map(|each| each.concat())
        }
        Node::Product(factors) => factors.iter().find_map(|factor| sizes(factor, of_leaf)),
    }
}

fn scale(auto: &Automatic, free: &[Free], lengths: &[usize], variances: &[usize]) -> Option<Scale> {
    let mut logarithms = Vec::new();
    let mut units = Vec::new();
    let mut span = 0.0_f64;
    for &k in lengths {
        let Some(extent) = auto.extent(free[k].index) else {
            continue;
        };
        logarithms.push((k, extent.deviation.ln()));
        let columns = auto.spread.varying(auto.columns(free[k].index));
        units.extend(columns.into_iter().map(|column| (column, extent.deviation)));
        span = span.hypot(extent.span / extent.deviation);
    }
    (!units.is_empty()).then(|| Scale {
        lengths: logarithms,
        rungs: (auto.spread.spacing(&units).min(span / 8.0).ln(), span.ln()),
        variances: variances.to_vec(),
    })
}
