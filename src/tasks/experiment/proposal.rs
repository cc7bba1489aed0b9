//! The next point to try, in the model's coordinates.

use ndarray::{Array1, Axis, aview1};
use rand::RngExt;
use rand::rngs::StdRng;
use rand_distr::StandardNormal;

use super::surrogate::Surrogate;
use super::variable::{Kind, Variable};
use crate::error::Result;
use crate::numeric::slices;
use crate::numeric::special::{normal_cdf, normal_log_density};
use crate::optim::{Lbfgs, Optimiser, Problem};
use crate::tasks::acquisition::Acquisition;

/// The points screened over the whole space and around the best trial, and the climbs from each
/// set.
const SCREENED: [usize; 2] = [512, 128];
const CLIMBS: usize = 2;

/// A finite space up to this size is screened whole.
const COUNTED: f64 = 2048.0;

/// Places this near to each other are the same.
const SAME: f64 = 1e-5;

/// An expected gain under this share of the scores' spread promises nothing.
const NOTHING: f64 = 1e-7;

type Place = Vec<f64>;

/// The space, and the places that are not to be proposed.
pub(super) struct Region<'a> {
    pub(super) variables: &'a [Variable],
    pub(super) taken: Vec<Place>,
}

/// ln P(f ≤ 0), with Mills's ratio in the far tail.
fn log_chance(mean: f64, deviation: f64) -> f64 {
    let z = -mean / deviation;
    if z > -30.0 {
        normal_cdf(z).ln()
    } else {
        normal_log_density(z, 1.0) - (-z - z.recip()).ln()
    }
}

impl Region<'_> {
    /// Whether two places agree in every whole number, and nearly in the others.
    pub(super) fn is_same(&self, a: &[f64], b: &[f64]) -> bool {
        (self.variables.iter().zip(a).zip(b)).all(|((variable, a), b)| {
            a == b || (variable.count().is_none() && (a - b).abs() < SAME)
        })
    }

    pub(super) fn is_free(&self, place: &[f64]) -> bool {
        !self.taken.iter().any(|taken| self.is_same(taken, place))
    }

    /// The nearest place that is in the space.
    fn snapped(&self, place: &[f64]) -> Place {
        self.variables
            .iter()
            .zip(place)
            .map(|(variable, &u)| variable.coordinate(variable.value(u)))
            .collect()
    }

    /// Free places from all over the space. There are none only if it is used up.
    fn scattered(&self, rng: &mut StdRng) -> Vec<Place> {
        let size: f64 = self
            .variables
            .iter()
            .map(|variable| variable.count().unwrap_or(f64::INFINITY))
            .product();
        let is_counted = size <= COUNTED.max(20.0 * self.taken.len() as f64);
        let place = |mut index: usize| {
            let mut share = |variable: &Variable| match variable.count().filter(|_| is_counted) {
                Some(count) => {
                    let digit = index % count as usize;
                    index /= count as usize;
                    (digit as f64 + 0.5) / count
                }
                None => rng.random(),
            };
            Vec::from_iter(
                self.variables
                    .iter()
                    .map(|variable| variable.quantile(share(variable))),
            )
        };
        (0..if is_counted {
            size as usize
        } else {
            SCREENED[0]
        })
            .map(place)
            .filter(|place| self.is_free(place))
            .collect()
    }

    /// Free places that differ from `centre` by a little or a lot, in some of the variables.
    fn around(&self, centre: &[f64], rng: &mut StdRng) -> Vec<Place> {
        let place = |_| {
            let reach = 10_f64.powf(rng.random_range(-3.0..-0.5));
            let chance = rng.random_range(0.2..1.2);
            let moved =
                self.variables
                    .iter()
                    .zip(centre)
                    .map(|(variable, &u)| match variable.kind {
                        _ if rng.random::<f64>() > chance => u,
                        Kind::Category => variable.quantile(rng.random()),
                        _ => {
                            u + rng.sample::<f64, _>(StandardNormal)
                                * variable
                                    .count()
                                    .map_or(reach, |count| reach.max(count.recip()))
                        }
                    });
            self.snapped(&Vec::from_iter(moved))
        };
        (0..SCREENED[1])
            .map(place)
            .filter(|place| self.is_free(place))
            .collect()
    }

    /// The free place that is farthest from those taken, if there is any.
    pub(super) fn farthest(&self, rng: &mut StdRng) -> Option<Place> {
        // A category's labels are all equally far apart.
        let gap = |place: &Place| {
            let square = |taken: &Place| {
                place
                    .iter()
                    .zip(taken)
                    .map(|(a, b)| (a - b).powi(2).min(1.0))
                    .sum()
            };
            self.taken.iter().map(square).fold(f64::MAX, f64::min)
        };
        self.scattered(rng)
            .into_iter()
            .map(|place| (gap(&place), place))
            .max_by(|a, b| a.0.total_cmp(&b.0))
            .map(|best| best.1)
    }

    /// The free place with the greatest expected improvement times chance of being feasible, unless
    /// none promises anything.
    pub(super) fn most_promising(
        &self,
        surrogate: &Surrogate,
        rng: &mut StdRng,
    ) -> Result<Option<Place>> {
        let improvement = surrogate
            .best
            .map(|(_, best)| Acquisition::log_expected_improvement(&surrogate.value, best));
        let chances = surrogate
            .constraints
            .iter()
            .map(|posterior| Acquisition::from_rule(posterior, log_chance));
        let terms = Vec::from_iter(improvement.into_iter().chain(chances));
        let rate = |places: &Vec<Place>| {
            terms
                .iter()
                .try_fold(Array1::zeros(places.len()), |sum, term| {
                    term.values(places).map(|own| sum + own)
                })
        };
        let centre = surrogate
            .best
            .map(|(row, _)| surrogate.value.inputs().row(row).to_vec());
        let mut found = Vec::new();
        for places in [
            Some(self.scattered(rng)),
            centre.map(|centre| self.around(&centre, rng)),
        ]
        .into_iter()
        .flatten()
        .filter(|places| !places.is_empty())
        {
            for &start in slices::order(-rate(&places)?).iter().take(CLIMBS) {
                found.push(places[start].clone());
                found.push(self.climb(&terms, &places[start])?);
            }
        }
        found.retain(|place| self.is_free(place));
        if found.is_empty() {
            return Ok(None);
        }
        let best = rate(&found)?
            .into_iter()
            .zip(found)
            .max_by(|a, b| a.0.total_cmp(&b.0));
        Ok(best.filter(|best| best.0 > NOTHING.ln()).map(|best| best.1))
    }

    /// Uphill from `start` in the numbers, and then in the real ones with the whole ones rounded.
    fn climb(&self, terms: &[Acquisition], start: &[f64]) -> Result<Place> {
        let function = |place: &[f64], slope: &mut [f64]| {
            let x = aview1(place).insert_axis(Axis(0));
            let mut total = 0.0;
            slope.fill(0.0);
            for term in terms {
                let (values, gradient) = term.values_and_gradient(&x)?;
                slope
                    .iter_mut()
                    .zip(gradient)
                    .for_each(|(slope, own)| *slope += own);
                total += values[0];
            }
            Ok(total)
        };
        let optimiser = Lbfgs::new()
            .max_step(0.1)
            .value_tolerance(1e-3)
            .max_iterations(40);
        let mut place = start.to_vec();
        let has_integers = self
            .variables
            .iter()
            .any(|variable| variable.kind == Kind::Integer);
        for held in [Kind::Category, Kind::Integer]
            .into_iter()
            .take(1 + usize::from(has_integers))
        {
            let bounds = Vec::from_iter(self.variables.iter().zip(&place).map(|(variable, &u)| {
                if [held, Kind::Category].contains(&variable.kind) {
                    (u, u)
                } else {
                    (0.0, 1.0)
                }
            }));
            place = self.snapped(
                &optimiser
                    .solve(Problem::maximise(function, &place).bounds(&bounds))?
                    .point,
            );
        }
        Ok(place)
    }
}
