//! Where a search may look. A point has each variable's value, and a place has its coordinate.

use rand::RngExt;
use rand::rngs::StdRng;
use rand_distr::StandardNormal;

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
pub(crate) struct Region<'a> {
    variables: &'a [Variable],
    taken: Vec<Place>,
}

impl<'a> Region<'a> {
    pub(crate) fn new(variables: &'a [Variable]) -> Self {
        Self {
            variables,
            taken: Vec::new(),
        }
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

    /// The place that lies these `shares` of the way through each variable's values.
    pub(crate) fn quantile(&self, shares: &[f64]) -> Place {
        self.each(shares, Variable::quantile)
    }

    /// The nearest place that is in the space.
    pub(crate) fn snapped(&self, place: &[f64]) -> Place {
        self.each(place, |variable, u| variable.coordinate(variable.value(u)))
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
    pub(crate) fn is_same(&self, a: &[f64], b: &[f64]) -> bool {
        (self.variables.iter().zip(a).zip(b)).all(|((variable, a), b)| {
            a == b || (variable.count().is_none() && (a - b).abs() < SAME)
        })
    }

    pub(crate) fn is_free(&self, place: &[f64]) -> bool {
        !self.taken.iter().any(|taken| self.is_same(taken, place))
    }

    /// The free ones among `count` random places, or among all of a small space. There are none only
    /// if it is used up.
    pub(super) fn scattered(&self, count: usize, rng: &mut StdRng) -> Vec<Place> {
        let random = |_| {
            Vec::from_iter(
                self.variables
                    .iter()
                    .map(|variable| variable.quantile(rng.random())),
            )
        };
        let mut places = self
            .every_place()
            .unwrap_or_else(|| (0..count).map(random).collect());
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
        (size <= COUNTED.max(CROWDED * self.taken.len() as f64))
            .then(|| (0..size as usize).map(place).collect())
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
        let places = centres.iter().cycle().take(count).map(near);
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
