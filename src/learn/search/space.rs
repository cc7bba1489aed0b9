//! The free parameters, sorted by what they do. Every place here is in `theta`.

use super::cycle::{Cycle, Logarithm};
use super::scale::Scale;
use super::scan::{Change, Nest, Scan};
use crate::kernel::{Leaf, Node, Pattern};
use crate::learn::objective::{Automatic, Free, Packer};
use crate::model::Model;
use crate::parameter::{Parameter, Role};

/// The logarithm of a share of y that is small, but that local optimisation can still raise.
pub(super) const FAINT: f64 = -10.0;

/// The logarithm of the share of y under which all variances are alike.
const NEGLIGIBLE: f64 = -16.0;

/// The rungs past the span beyond which all lengths are alike.
const FLAT: f64 = 3.0;

#[derive(Debug, Clone, Default)]
pub(super) struct Space {
    pub(super) free: Vec<Free>,
    pub(super) scales: Vec<Scale>,
    pub(super) cycles: Vec<Cycle>,
    pub(super) shapes: Vec<usize>,
    pub(super) scans: Vec<Scan>,
    /// The parameters of the mean, whose typical values are those of least squares.
    pub(super) means: Vec<usize>,
    /// The variances of each kernel in the signal.
    pub(super) signals: Vec<Vec<usize>>,
    pub(super) noises: Vec<usize>,
    /// Variances that scale the whole of K when they move together, if there are such.
    pub(super) overall: Vec<usize>,
    /// Whether K is on the scale of a link, where its best size has no closed form.
    pub(super) is_latent: bool,
}

impl Space {
    pub(super) fn new(automatic: &Automatic, packer: &Packer, model: &Model) -> Self {
        let roles = Roles {
            automatic,
            model,
            free: &packer.free,
        };
        let whole = &automatic.expression.whole;
        let mut space = Self {
            free: packer.free.clone(),
            is_latent: !model.is_of_measurements(),
            ..Self::default()
        };
        if model.family().is_normal() && !roles.has_held_amplitude() {
            space.overall = roles.sizes(whole).unwrap_or_default();
        }
        for (place, free) in packer.free.iter().enumerate() {
            if model.places.mean.contains(&free.index) {
                space.add_mean(place, automatic);
            }
        }
        // The two sides of a change are neighbouring leaves with the same parameters.
        let mut leaves = whole.leaves();
        leaves.dedup_by_key(|leaf| (leaf.parameters.clone(), leaf.name.clone()));
        for leaf in leaves {
            space.add_kernel(leaf, &roles);
        }
        space.find_nests(&roles);
        space
    }

    fn add_mean(&mut self, place: usize, automatic: &Automatic) {
        let free = &self.free[place];
        let bounds = automatic.parameters[free.index].param.bounds;
        if bounds.is_some_and(|(lower, upper)| (upper - lower).is_finite()) {
            self.scans.push(Scan::within_bounds(place, free));
        }
        self.means.push(place);
    }

    fn add_kernel(&mut self, leaf: &Leaf, roles: &Roles) {
        let automatic = roles.automatic;
        let mut variances = roles.places(leaf, Role::Variance);
        match variances.first().map(|&k| self.free[k].index) {
            Some(index) if automatic.expression.is_noise(index) => self.noises.extend(&variances),
            Some(_) => self.signals.push(variances.clone()),
            None => variances = roles.sizes(&roles.term(leaf)).unwrap_or_default(),
        }
        let lengths = roles.places(leaf, Role::Length);
        (self.scales).extend(Scale::new(automatic, &self.free, &lengths, &variances));
        for location in roles.places(leaf, Role::Location) {
            let width = lengths.first().copied().filter(|_| lengths.len() == 1);
            let change = Change { location, width };
            (self.scans).push(Scan::location(change, &self.free[location], automatic));
        }
        for place in roles.places(leaf, Role::Angle) {
            self.scans.push(Scan::angle(place, &lengths));
        }
        for index in roles.indices(leaf, Role::Period) {
            self.cycles.extend(roles.cycle(leaf, index, &variances));
        }
        self.shapes.extend(roles.places(leaf, Role::Shape));
    }

    /// Joins the changes that lie within each other's sides, and can take the same locations. Of two
    /// that are written next to each other in a nest, one always lies within the other.
    fn find_nests(&mut self, roles: &Roles) {
        let mut nests: Vec<Vec<&mut Scan>> = Vec::new();
        for scan in (self.scans.iter_mut()).filter(|scan| !scan.changes().is_empty()) {
            let is_nested = |other: &&mut Scan| {
                other.values == scan.values
                    && (roles.lies_within(other.place, scan.place)
                        || roles.lies_within(scan.place, other.place))
            };
            match nests.iter_mut().find(|nest| nest.iter().any(is_nested)) {
                Some(nest) => nest.push(scan),
                None => nests.push(vec![scan]),
            }
        }
        for scans in nests.into_iter().filter(|scans| scans.len() > 1) {
            let is_side = |&k: &usize| scans.iter().any(|scan| roles.lies_within(k, scan.place));
            let nest = Nest {
                changes: (scans.iter().flat_map(|scan| scan.changes()).copied()).collect(),
                variances: self.signals.concat().into_iter().filter(is_side).collect(),
            };
            for scan in scans {
                scan.join(nest.clone());
            }
        }
    }

    /// The number of lengths and periods that can be placed independently.
    pub(super) fn freedom(&self) -> usize {
        self.scales.len() + self.cycles.iter().filter(|cycle| !cycle.is_given).count()
    }

    /// Whether there are several lengths or periods, which may take each other's jobs.
    pub(super) fn has_rivals(&self) -> bool {
        self.scales.len() + self.cycles.len() > 1
    }

    /// Whether one ladder covers all the optima that there may be.
    pub(super) fn has_only_a_length(&self) -> bool {
        matches!(&self.scales[..], [scale] if !scale.has_columns())
            && self.cycles.is_empty()
            && self.scans.is_empty()
            && !self.is_latent
    }

    /// Whether some kernel has lengths enough to pass through every reading.
    pub(super) fn can_interpolate(&self) -> bool {
        !self.is_latent && self.scales.iter().any(|scale| scale.has_few_rows)
    }

    /// The variances of each kernel in the signal that has no length or period to learn.
    pub(super) fn rigid_terms(&self) -> impl Iterator<Item = &Vec<usize>> {
        self.signals.iter().filter(|&variances| {
            let of_scales = self.scales.iter().map(|scale| &scale.variances);
            let of_cycles = self.cycles.iter().map(|cycle| &cycle.variances);
            of_scales.chain(of_cycles).all(|sized| sized != variances)
        })
    }

    /// `theta` with the mean of least squares, which is what candidates vary.
    pub(super) fn base(&self, mut theta: Vec<f64>) -> Vec<f64> {
        for &k in &self.means {
            theta[k] = self.free[k].clamp(self.free[k].typical);
        }
        theta
    }

    /// The free parameters of the kernels in `node`.
    pub(super) fn within(&self, node: &Node) -> Vec<usize> {
        let leaves = node.leaves();
        let is_own = |&k: &usize| {
            let index = self.free[k].index;
            leaves.iter().any(|leaf| leaf.parameters.contains(&index))
        };
        (0..self.free.len()).filter(is_own).collect()
    }

    /// The natural step of each element of `theta`. A period over many cycles is far more sharply
    /// defined than anything else, and a power of two keeps bounds and starts exact.
    pub(super) fn units(&self, theta: &[f64]) -> Vec<f64> {
        let mut units = Vec::from_iter(self.free.iter().map(|free| free.unit));
        units.resize(theta.len(), 1.0);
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

    /// `theta` with that done to it.
    pub(super) fn with_share(&self, theta: &[f64], variances: &[usize], share: f64) -> Vec<f64> {
        let mut theta = theta.to_vec();
        self.set_share(&mut theta, variances, share);
        theta
    }

    /// The logarithm of the share of y that the largest of `variances` explains.
    pub(super) fn share(&self, theta: &[f64], variances: &[usize]) -> Option<f64> {
        let shares = variances.iter().map(|&k| theta[k] - self.free[k].typical);
        shares.reduce(f64::max)
    }

    /// How different two models are: 1 is about a factor of e in one length or variance. Lengths
    /// far past the span are all alike, and so are negligible variances.
    pub(super) fn distance(&self, a: &[f64], b: &[f64]) -> f64 {
        let in_units = |(k, free): (usize, &Free)| (a[k] - b[k]).abs() / free.unit;
        let mut apart = Vec::from_iter(self.free.iter().enumerate().map(in_units));
        for scale in &self.scales {
            let flat = scale.span + FLAT;
            for length in &scale.lengths {
                apart[length.place] = (length.rung(a).min(flat) - length.rung(b).min(flat)).abs();
            }
        }
        for &k in self.signals.iter().flatten().chain(&self.noises) {
            let negligible = self.free[k].typical + NEGLIGIBLE;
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

/// Finds parameters by their kernel and their role.
struct Roles<'a> {
    automatic: &'a Automatic<'a>,
    model: &'a Model,
    free: &'a [Free],
}

impl Roles<'_> {
    /// The indices, among all parameters, of those of `leaf` that have this `role`.
    fn indices(&self, leaf: &Leaf, role: Role) -> impl Iterator<Item = usize> {
        let has_role = move |&index: &usize| self.automatic.parameters[index].role == role;
        leaf.parameters.clone().filter(has_role)
    }

    fn place(&self, index: usize) -> Option<usize> {
        (self.free.binary_search_by_key(&index, |free| free.index)).ok()
    }

    /// The places of those that are free.
    fn places(&self, leaf: &Leaf, role: Role) -> Vec<usize> {
        let indices = self.indices(leaf, role);
        indices.filter_map(|index| self.place(index)).collect()
    }

    fn logarithm(&self, index: usize) -> Option<Logarithm> {
        let given = self.automatic.parameters[index].param.value;
        let fixed = given.map(|value| Logarithm::Fixed(value.ln()));
        self.place(index).map(Logarithm::Free).or(fixed)
    }

    /// `leaf`, times all that multiplies it.
    fn term(&self, leaf: &Leaf) -> Node {
        (self.automatic.expression.whole).through_leaf(leaf)
    }

    /// Whether the parameter at `place` acts on only one side of the change at `location`.
    fn lies_within(&self, place: usize, location: usize) -> bool {
        let sides = |node: &Node| {
            let is_side = |leaf: &&Leaf| leaf.parameters.contains(&self.free[location].index);
            node.leaves().into_iter().filter(is_side).count()
        };
        let term = self.term(self.automatic.leaf(self.free[place].index));
        sides(&term) == 1 && sides(&self.automatic.expression.whole) == 2
    }

    /// The variances that scale `node` when they move together, if it has such.
    fn sizes(&self, node: &Node) -> Option<Vec<usize>> {
        let indices = self.model.amplitudes_of(node, Parameter::is_free)?;
        indices.into_iter().map(|index| self.place(index)).collect()
    }

    /// Whether the size of some outermost term is held at its start.
    fn has_held_amplitude(&self) -> bool {
        let indices = self.model.amplitudes(Parameter::is_free).into_iter();
        (indices.filter_map(|index| self.place(index))).any(|k| self.free[k].is_held())
    }

    /// The cycle of the period at `index`, unless its columns are constant.
    fn cycle(&self, leaf: &Leaf, index: usize, variances: &[usize]) -> Option<Cycle> {
        let automatic = self.automatic;
        let extent = automatic.extent(index)?;
        let period = self.logarithm(index)?;
        let given = automatic.parameters[index].param.value.map(f64::ln);
        let is_sinusoid = leaf.pattern() == Pattern::Sinusoid;
        let of_sinusoid = |leaf: &Leaf, role: Role| -> Vec<Logarithm> {
            let indices = self.indices(leaf, role).filter(|_| is_sinusoid);
            indices.filter_map(|index| self.logarithm(index)).collect()
        };
        let term = self.term(leaf);
        let factors = term.leaves().into_iter();
        Some(Cycle {
            period,
            is_given: given.is_some(),
            has_harmonics: !is_sinusoid,
            columns: automatic.spread.varying(automatic.columns(index)),
            span: extent.span.ln(),
            shortest: (2.0 * extent.gap).ln(),
            likely: Vec::from_iter(given),
            shapes: self.places(leaf, Role::Shape),
            variances: variances.to_vec(),
            quality: of_sinusoid(leaf, Role::Shape).pop(),
            lengths: (factors.flat_map(|factor| of_sinusoid(factor, Role::Length))).collect(),
        })
    }
}
