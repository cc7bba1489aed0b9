//! Where a search may look. A point has each variable's value, and a place has its coordinate.

use ndarray::Array2;
use rand::RngExt;
use rand::rngs::StdRng;
use rand_distr::StandardNormal;

use super::limits::Limits;
use super::rounding::Rounding;
use super::variable::{Kind, Variable};

/// A finite space is screened whole up to this size, or this many times the places taken.
const COUNTED: f64 = 2048.0;
const CROWDED: f64 = 20.0;

/// Places this near to each other are the same.
const SAME: f64 = 1e-5;

/// The common logarithm of the greatest reach around a place.
const GREATEST_LOG_REACH: f64 = -0.5;

/// The chance that a variable moves from a place is drawn from here, so that often all do.
const CHANCES: std::ops::Range<f64> = 0.2..1.2;

pub(crate) type Place = Vec<f64>;

/// A space, and the places in it that are not to be proposed.
#[derive(Clone)]
pub(crate) struct Region<'a> {
    variables: &'a [Variable],
    limits: Option<&'a Limits>,
    /// That of each variable, if it is known.
    rounding: &'a [Rounding],
    taken: Vec<Place>,
}

impl<'a> Region<'a> {
    pub(crate) fn new(variables: &'a [Variable]) -> Self {
        Self {
            variables,
            limits: None,
            rounding: &[],
            taken: Vec::new(),
        }
    }

    pub(crate) fn within(self, limits: Option<&'a Limits>) -> Self {
        Self { limits, ..self }
    }

    pub(crate) fn rounded(self, rounding: &'a [Rounding]) -> Self {
        Self { rounding, ..self }
    }

    pub(super) fn has_limits(&self) -> bool {
        self.limits.is_some()
    }

    /// Whether a `point` that was told is in the space, but for rounding.
    pub(crate) fn holds(&self, point: &[f64]) -> bool {
        let place = self.place(point);
        self.is_same(&place, &self.place(&self.point(&place)))
            && self
                .limits
                .is_none_or(|limits| limits.nearly_hold(point, self.variables))
    }

    /// Whether a `point` may be asked for, just as it is.
    pub(crate) fn allows(&self, point: &[f64]) -> bool {
        let is_within =
            |variable: &Variable, x: f64| (variable.range().0..=variable.range().1).contains(&x);
        !self.each(point, is_within).contains(&false)
            && self.limits.is_none_or(|limits| limits.hold(point))
    }

    fn keeps_limits(&self, place: &[f64]) -> bool {
        self.limits
            .is_none_or(|limits| limits.hold(&self.point(place)))
    }

    /// `count` random places, taken or not.
    pub(crate) fn sample(&self, count: usize, rng: &mut StdRng) -> Vec<Place> {
        let draw = |_| {
            let place = Vec::from_iter(self.variables.iter().map(|own| own.quantile(rng.random())));
            match self.limits.filter(|_| !self.keeps_limits(&place)) {
                Some(limits) => {
                    self.place(&limits.redrawn(&self.point(&place), self.variables, rng))
                }
                None => place,
            }
        };
        (0..count).map(draw).collect()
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

    /// Those of some `points`, as rows.
    pub(crate) fn places<'p>(&self, points: impl Iterator<Item = &'p [f64]>) -> Array2<f64> {
        let all = Vec::from_iter(points.flat_map(|point| self.place(point)));
        let d = self.variables.len();
        Array2::from_shape_fn((all.len() / d, d), |(i, c)| all[i * d + c])
    }

    pub(crate) fn point(&self, place: &[f64]) -> Vec<f64> {
        self.each(place, Variable::value)
    }

    /// The place that lies these `shares` of the way through each variable's values, unless it breaks a limit.
    pub(crate) fn quantile(&self, shares: &[f64]) -> Option<Place> {
        Some(self.each(shares, Variable::quantile)).filter(|place| self.keeps_limits(place))
    }

    /// A near place that is in the space, if one is found. Without limits it is the nearest.
    pub(crate) fn snapped(&self, place: &[f64]) -> Option<Place> {
        let nearest = self.place(&self.point(place));
        let Some(limits) = self.limits.filter(|_| !self.keeps_limits(&nearest)) else {
            return Some(nearest);
        };
        let found = limits.nearest(&self.each(place, Variable::unbounded), self.variables)?;
        Some(self.place(&found))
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
            false => (0.0, variable.coordinate(variable.range().1)),
        })
    }

    /// Whether two places are the same setting, but for rounding.
    pub(crate) fn is_same(&self, a: &[f64], b: &[f64]) -> bool {
        self.variables.iter().enumerate().all(|(c, variable)| {
            let is_near = !variable.is_whole() && (a[c] - b[c]).abs() < SAME;
            let rounding = self.rounding.get(c).filter(|own| !own.is_none());
            let value = |place: &[f64]| variable.unbounded(place[c]);
            a[c] == b[c]
                || is_near
                || rounding.is_some_and(|own| own.joins(variable, value(a), value(b)))
        })
    }

    pub(crate) fn is_free(&self, place: &[f64]) -> bool {
        !self.taken.iter().any(|taken| self.is_same(taken, place))
    }

    /// The free ones among `count` random places, or among all of a small space. There are none only
    /// if it is used up.
    pub(super) fn scattered(&self, count: usize, rng: &mut StdRng) -> Vec<Place> {
        let free = |mut places: Vec<Place>| {
            places.retain(|place| self.is_free(place));
            places
        };
        if let Some(all) = self.every_place(COUNTED) {
            return free(all);
        }
        let sampled = free(self.sample(count, rng));
        let crowded = sampled
            .is_empty()
            .then(|| self.every_place(CROWDED * self.taken.len() as f64));
        crowded.flatten().map_or(sampled, free)
    }

    /// None if there are more than the `most`.
    fn every_place(&self, most: f64) -> Option<Vec<Place>> {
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
        (size <= most).then(|| {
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

/// Which of some `places` to keep, in their order, so that they are apart by this `share` of the spacing of an even design
/// of this `size`. No more than that many are kept.
pub(crate) fn spread_apart(places: &[Place], share: f64, size: usize) -> Vec<usize> {
    let d = places.first().map_or(1, Vec::len) as f64;
    let least = (share * (size as f64).powf(-d.recip())).powi(2) * d;
    let mut kept: Vec<usize> = Vec::new();
    for (k, place) in places.iter().enumerate() {
        let is_apart = |&other: &usize| square_distance(&places[other], place) > least;
        if kept.len() < size && kept.iter().all(is_apart) {
            kept.push(k);
        }
    }
    kept
}

/// A category's labels are all equally far apart.
pub(crate) fn square_distance(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| (a - b).powi(2).min(1.0)).sum()
}
