//! Parameters with optima that no local optimisation leads between, and so are tried everywhere.

use std::f64::consts::PI;

use ndarray::Array1;

use crate::learn::objective::{Automatic, Free};
use crate::numeric::slices;

/// The values tried in one pass.
const SCANNED: usize = 40;

/// The values that a bounded parameter of the mean may take.
const WITHIN_BOUNDS: usize = 400;

/// The logarithm of the least share of y that a side of a change gets when its rows change.
const SIDE_SHARE: f64 = -1.0;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Reach {
    /// Evenly through all that the parameter may be.
    Whole,
    /// Through the values that such a pass steps over, around the present one.
    Near,
}

#[derive(Debug, Clone)]
pub(super) struct Scan {
    pub(super) place: usize,
    /// What it may be, in ascending order.
    pub(super) values: Vec<f64>,
    kind: Kind,
}

#[derive(Debug, Clone)]
enum Kind {
    Plain,
    /// With the places of the lengths along the axes that it turns.
    Angle(Vec<usize>),
    /// With all the changes that it is nested among.
    Location(Nest),
}

/// The places in `theta` of one change.
#[derive(Debug, Clone, Copy)]
pub(super) struct Change {
    pub(super) location: usize,
    pub(super) width: Option<usize>,
}

impl Change {
    /// Gives it, in `theta`, the location and width that an `other` had `before`.
    fn take_from(self, other: Self, before: &[f64], theta: &mut [f64]) {
        theta[self.location] = before[other.location];
        if let Some((own, theirs)) = self.width.zip(other.width) {
            theta[own] = before[theirs];
        }
    }
}

/// Changes that lie within each other's sides. They all act only while their locations ascend as
/// they are written, so one cannot pass another: the two must trade places.
#[derive(Debug, Clone, Default)]
pub(super) struct Nest {
    pub(super) changes: Vec<Change>,
    /// The variances of the kernels between them.
    pub(super) variances: Vec<usize>,
}

impl Nest {
    /// Hands out the locations in ascending order, each with its width. A side may then have other
    /// rows, whose level its variance must allow.
    fn put_in_order(&self, free: &[Free], theta: &mut [f64]) {
        let before = theta.to_vec();
        let order = slices::order(self.changes.iter().map(|change| before[change.location]));
        for (to, from) in self.changes.iter().zip(order) {
            to.take_from(self.changes[from], &before, theta);
        }
        for &k in &self.variances {
            theta[k] = theta[k].max(free[k].typical + SIDE_SHARE);
        }
    }
}

impl Scan {
    /// For a parameter of the mean.
    pub(super) fn within_bounds(place: usize, free: &Free) -> Self {
        let (lower, upper) = free.bounds;
        Self {
            place,
            values: Array1::linspace(lower, upper, WITHIN_BOUNDS).to_vec(),
            kind: Kind::Plain,
        }
    }

    pub(super) fn angle(place: usize, lengths: &[usize]) -> Self {
        Self {
            place,
            values: (-4..4).map(|k| f64::from(k) * PI / 8.0).collect(),
            kind: Kind::Angle(lengths.to_vec()),
        }
    }

    /// For a change between any two neighbouring points, in a nest of its own.
    pub(super) fn location(change: Change, free: &Free, automatic: &Automatic) -> Self {
        let mut sorted = slices::sorted(automatic.coordinates(free.index));
        sorted.dedup();
        let between = sorted.windows(2).map(|pair| pair[0].midpoint(pair[1]));
        Self {
            place: change.location,
            values: between.filter(|&at| free.clamp(at) == at).collect(),
            kind: Kind::Location(Nest {
                changes: vec![change],
                variances: Vec::new(),
            }),
        }
    }

    /// The changes of its nest, itself among them, if it is a location.
    pub(super) fn changes(&self) -> &[Change] {
        match &self.kind {
            Kind::Location(nest) => &nest.changes,
            _ => &[],
        }
    }

    fn change(&self) -> Option<Change> {
        let is_own = |change: &Change| change.location == self.place;
        self.changes().iter().copied().find(is_own)
    }

    pub(super) fn join(&mut self, nest: Nest) {
        self.kind = Kind::Location(nest);
    }

    /// `theta` with every change of its nest sharp and at the end of the column, out of the way.
    pub(super) fn parked(&self, theta: &[f64]) -> Option<Vec<f64>> {
        let [first, .., last] = self.values[..] else {
            return None;
        };
        let mut theta = theta.to_vec();
        for change in self.changes() {
            theta[change.location] = last;
            if let Some(width) = change.width {
                theta[width] = (0.25 * (last - first) / self.values.len() as f64).ln();
            }
        }
        Some(theta)
    }

    /// Whether `other` is a change of the same nest.
    pub(super) fn is_nested_with(&self, other: &Self) -> bool {
        (self.changes().iter()).any(|change| change.location == other.place)
    }

    /// `theta` with this change and an `other` in each other's places, unless they are nested or
    /// along other columns. Each may have been found by the kernel that suits the other.
    pub(super) fn traded(&self, other: &Self, theta: &[f64]) -> Option<Vec<f64>> {
        let own = self.change()?;
        let theirs = other.change()?;
        if self.is_nested_with(other) || self.values != other.values {
            return None;
        }
        let mut traded = theta.to_vec();
        own.take_from(theirs, theta, &mut traded);
        theirs.take_from(own, theta, &mut traded);
        Some(traded)
    }

    /// The passes that between them can reach every value.
    pub(super) fn reaches(&self) -> &'static [Reach] {
        match self.values.len() > SCANNED {
            true => &[Reach::Whole, Reach::Near],
            false => &[Reach::Whole],
        }
    }

    /// `theta` with the parameter at each value of one pass.
    pub(super) fn proposals(&self, free: &[Free], theta: &[f64], reach: Reach) -> Vec<Vec<f64>> {
        let values = match reach {
            Reach::Whole => &self.values,
            Reach::Near => self.values_near(theta[self.place]),
        };
        let stride = values.len().div_ceil(SCANNED).max(1);
        let base = self.prepared(theta, values, stride);
        let propose = |&value: &f64| {
            let mut theta = base.clone();
            theta[self.place] = value;
            if let Kind::Location(nest) = &self.kind {
                nest.put_in_order(free, &mut theta);
            }
            theta
        };
        let tried = values.iter().skip(stride / 2).step_by(stride);
        tried.map(propose).collect()
    }

    fn values_near(&self, present: f64) -> &[f64] {
        let now = self.values.partition_point(|&value| value < present);
        let reach = self.values.len() / SCANNED + 2;
        &self.values[now.saturating_sub(reach)..self.values.len().min(now + reach)]
    }

    /// `theta` with a change made about as sharp as the steps of a pass through `values`, or with
    /// an angle given something to turn.
    fn prepared(&self, theta: &[f64], values: &[f64], stride: usize) -> Vec<f64> {
        let mut theta = theta.to_vec();
        if let (Some(width), [first, .., last]) = (self.change().and_then(|own| own.width), values)
        {
            let step = (last - first) * stride as f64 / values.len() as f64;
            theta[width] = theta[width].min((0.5 * step).ln());
        }
        if let Kind::Angle(lengths) = &self.kind
            && let [a, b, ..] = lengths[..]
            && (theta[a] - theta[b]).abs() < 0.5
        {
            theta[a] += 0.4;
            theta[b] -= 0.4;
        }
        theta
    }
}
