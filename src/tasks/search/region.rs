//! Where a search may look. A point has each variable's value, and a place has its coordinate.

use std::cell::OnceCell;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

use super::limits::{self, Limit};
use super::variable::{Kind, Variable};

/// A finite space is screened whole up to this size, or this many times the places taken.
const COUNTED: f64 = 2048.0;
const CROWDED: f64 = 20.0;

/// Places this near to each other are the same.
const SAME: f64 = 1e-5;

/// Two places are spread apart at this share of the spacing of an even design.
const APART: f64 = 0.3;

/// The random points that are brought within any limits to find their middle, or to find that they leave no room.
const PROBES: usize = 32;

/// The common logarithm of the greatest reach around a place.
const GREATEST_LOG_REACH: f64 = -0.5;

/// The chance that a variable moves from a place is drawn from here, so that often all do.
const CHANCES: std::ops::Range<f64> = 0.2..1.2;

pub(crate) type Place = Vec<f64>;

/// A space, and the places in it that are not to be proposed.
#[derive(Clone)]
pub(crate) struct Region<'a> {
    variables: &'a [Variable],
    limits: &'a [Limit],
    /// The share of each range within which a setting may be rounded, if that is known.
    rounding: &'a [f64],
    /// The average of some places that keep the limits, unless none was found.
    middle: OnceCell<Option<Place>>,
    taken: Vec<Place>,
}

impl<'a> Region<'a> {
    pub(crate) fn new(variables: &'a [Variable]) -> Self {
        Self {
            variables,
            limits: &[],
            rounding: &[],
            middle: OnceCell::new(),
            taken: Vec::new(),
        }
    }

    pub(crate) fn within(self, limits: &'a [Limit]) -> Self {
        Self { limits, ..self }
    }

    pub(crate) fn rounded(self, rounding: &'a [f64]) -> Self {
        Self { rounding, ..self }
    }

    pub(super) fn has_limits(&self) -> bool {
        !self.limits.is_empty()
    }

    fn ranges(&self) -> Vec<(f64, f64)> {
        self.variables.iter().map(Variable::range).collect()
    }

    /// Whether a `point` that was told is in the space.
    pub(crate) fn holds(&self, point: &[f64]) -> bool {
        let ranges = self.ranges();
        ranges
            .iter()
            .zip(point)
            .all(|(&(lower, upper), x)| (lower..=upper).contains(x))
            && self
                .limits
                .iter()
                .all(|limit| limit.nearly_holds(point, &ranges))
    }

    fn keeps_limits(&self, place: &[f64]) -> bool {
        self.limits
            .iter()
            .all(|limit| limit.holds(&self.point(place), &self.ranges()))
    }

    fn middle(&self) -> Option<&Place> {
        let find = || {
            let rng = &mut StdRng::seed_from_u64(0);
            let probe = |_| self.snapped(&self.each(&self.random_shares(rng), Variable::quantile));
            let found = Vec::from_iter((0..PROBES).filter_map(probe));
            let mean =
                |c: usize| found.iter().map(|place| place[c]).sum::<f64>() / found.len() as f64;
            (!found.is_empty()).then(|| (0..self.variables.len()).map(mean).collect())
        };
        self.middle.get_or_init(find).as_ref()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.middle().is_none() && self.every_place().is_none_or(|places| places.is_empty())
    }

    fn random_shares(&self, rng: &mut StdRng) -> Vec<f64> {
        self.variables.iter().map(|_| rng.random()).collect()
    }

    /// Up to `count` random places, taken or not.
    pub(crate) fn sample(&self, count: usize, rng: &mut StdRng) -> Vec<Place> {
        (0..count)
            .filter_map(|_| self.quantile(&self.random_shares(rng), rng))
            .collect()
    }

    /// How far two points are apart in each variable, as a share of its range. Whole numbers that differ are far apart.
    pub(crate) fn differences(&self, a: &[f64], b: &[f64]) -> Vec<f64> {
        let apart = |((variable, &a), &b): ((&Variable, &f64), &f64)| match variable.is_whole() {
            true => f64::from(a != b),
            false => (variable.coordinate(a) - variable.coordinate(b)).abs(),
        };
        self.variables.iter().zip(a).zip(b).map(apart).collect()
    }

    /// How many of some `points` are spread apart as in an even design of the `wanted` size, up to that.
    pub(crate) fn count_apart<'p>(
        &self,
        points: impl Iterator<Item = &'p Vec<f64>>,
        wanted: usize,
    ) -> usize {
        let d = self.variables.len() as f64;
        let least = (APART * (wanted as f64).powf(-d.recip())).powi(2) * d;
        let mut apart: Vec<Place> = Vec::new();
        for place in points.map(|point| self.place(point)) {
            if apart.len() < wanted
                && apart
                    .iter()
                    .all(|other| square_distance(other, &place) > least)
            {
                apart.push(place);
            }
        }
        apart.len()
    }

    pub(crate) fn take(&mut self, place: Place) {
        self.taken.push(place);
    }

    fn each<T>(&self, numbers: &[f64], mut map: impl FnMut(&Variable, f64) -> T) -> Vec<T> {
        let pairs = self.variables.iter().zip(numbers);
        pairs
            .map(|(variable, &number)| map(variable, number))
            .collect()
    }

    pub(crate) fn place(&self, point: &[f64]) -> Place {
        self.each(point, Variable::coordinate)
    }

    pub(crate) fn point(&self, place: &[f64]) -> Vec<f64> {
        self.each(place, Variable::value)
    }

    /// The place that lies these `shares` of the way through each variable's values. One that breaks a limit is brought
    /// to the edge, and then a random way towards the middle, as if it had been drawn evenly along that ray.
    pub(crate) fn quantile(&self, shares: &[f64], rng: &mut StdRng) -> Option<Place> {
        let place = self.each(shares, Variable::quantile);
        if self.keeps_limits(&place) {
            return Some(place);
        }
        let edge = self.snapped(&place)?;
        let inwards = 1.0
            - rng
                .random::<f64>()
                .powf((self.variables.len() as f64).recip());
        let drawn = |((variable, u), middle): ((&Variable, &f64), &f64)| {
            u + inwards * (middle - u) * f64::from(!variable.is_category())
        };
        let inner = Vec::from_iter(
            self.variables
                .iter()
                .zip(&edge)
                .zip(self.middle().unwrap_or(&edge))
                .map(drawn),
        );
        self.snapped(&inner).or(Some(edge))
    }

    /// A near place that is in the space, if one is found. Without limits it is the nearest.
    pub(crate) fn snapped(&self, place: &[f64]) -> Option<Place> {
        let nearest = self.place(&self.point(place));
        if self.keeps_limits(&nearest) {
            return Some(nearest);
        }
        let found = self.place(&limits::nearest(
            &self.each(place, Variable::unbounded),
            self.variables,
            self.limits,
        )?);
        self.keeps_limits(&found).then_some(found)
    }

    pub(super) fn has_integers(&self) -> bool {
        self.variables
            .iter()
            .any(|variable| variable.kind == Kind::Integer)
    }

    /// The range of each coordinate, with variables of the `held` kinds kept at `place`.
    pub(super) fn bounds(&self, place: &[f64], held: &[Kind]) -> Vec<(f64, f64)> {
        self.each(place, |variable, u| match held.contains(&variable.kind) {
            true => (u, u),
            false => (0.0, 1.0),
        })
    }

    /// Whether two places agree in every whole number, and nearly in the others.
    fn is_same(&self, a: &[f64], b: &[f64]) -> bool {
        let reach = |c: usize| {
            self.rounding
                .get(c)
                .map_or(SAME, |&rounding| SAME.max(1.2 * rounding))
        };
        (self.variables.iter().enumerate()).all(|(c, variable)| {
            a[c] == b[c] || (!variable.is_whole() && (a[c] - b[c]).abs() < reach(c))
        })
    }

    pub(crate) fn is_free(&self, place: &[f64]) -> bool {
        !self.taken.iter().any(|taken| self.is_same(taken, place))
    }

    /// The free ones among `count` random places, or among all of a small space. There are none only
    /// if it is used up.
    pub(super) fn scattered(&self, count: usize, rng: &mut StdRng) -> Vec<Place> {
        let mut places = self
            .every_place()
            .unwrap_or_else(|| self.sample(count, rng));
        places.retain(|place| self.is_free(place));
        places
    }

    /// None unless the space is small, or so crowded that random places might all be taken.
    fn every_place(&self) -> Option<Vec<Place>> {
        let counts: Vec<f64> = self
            .variables
            .iter()
            .map(Variable::count)
            .collect::<Option<_>>()?;
        let size: f64 = counts.iter().product();
        let place = |mut index: usize| {
            self.each(&counts, |variable, count| {
                let digit = index % count as usize;
                index /= count as usize;
                variable.quantile((digit as f64 + 0.5) / count)
            })
        };
        (size <= COUNTED.max(CROWDED * self.taken.len() as f64)).then(|| {
            (0..size as usize)
                .map(place)
                .filter(|place| self.keeps_limits(place))
                .collect()
        })
    }

    /// The free ones among `count` places that differ from one of the `centres`, in some of the
    /// variables, by anything from the `least_reach` to a third of their ranges.
    pub(super) fn around(
        &self,
        centres: &[Place],
        count: usize,
        least_reach: f64,
        rng: &mut StdRng,
    ) -> Vec<Place> {
        let near = |centre: &Place| {
            let reach = 10_f64.powf(rng.random_range(least_reach.log10()..GREATEST_LOG_REACH));
            let chance = rng.random_range(CHANCES);
            self.snapped(
                &self.each(centre, |variable, u| match rng.random::<f64>() > chance {
                    true => u,
                    false => moved(variable, u, reach, rng),
                }),
            )
        };
        let places = centres.iter().cycle().take(count).filter_map(near);
        places.filter(|place| self.is_free(place)).collect()
    }

    /// Of `count` scattered places, the one that is farthest from those taken, if any is free.
    pub(crate) fn farthest(&self, count: usize, rng: &mut StdRng) -> Option<Place> {
        let gap = |place: &Place| {
            let squares = self.taken.iter().map(|taken| square_distance(place, taken));
            squares.fold(f64::MAX, f64::min)
        };
        let rated = self
            .scattered(count, rng)
            .into_iter()
            .map(|place| (gap(&place), place));
        let (_, place) = rated.max_by(|(a, _), (b, _)| a.total_cmp(b))?;
        Some(place)
    }
}

/// The coordinate `u` after a random step of about this `reach`, or of one whole number if that is more.
fn moved(variable: &Variable, u: f64, reach: f64, rng: &mut StdRng) -> f64 {
    if variable.is_category() {
        return variable.quantile(rng.random());
    }
    let reach = variable
        .count()
        .map_or(reach, |count| reach.max(count.recip()));
    u + reach * rng.sample::<f64, _>(StandardNormal)
}

/// A category's labels are all equally far apart.
fn square_distance(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| (a - b).powi(2).min(1.0)).sum()
}
