//! One objective all over the space, in its own units: a smooth part, and any plateau at either end of its values.

use std::collections::HashMap;
use std::sync::LazyLock;

use ndarray::{Array1, Array2};

use super::ends::{Account, Ends, NO_ENDS};
use super::penalties::Gap;
use super::plateau::Plateau;
use super::quantity::{Quantity, Role, Survey};
use super::readings::Readings;
use super::repeats::{AGREEING, Repeats, Verdict};
use crate::error::Result;
use crate::numeric::special::normal_log_density;
use crate::numeric::{simd, slices};
use crate::tasks::search::Variable;

/// The deviations at which a prediction is carried back to the user's units.
const NODES: [f64; 9] = [-4.0, -3.0, -2.0, -1.0, 0.0, 1.0, 2.0, 3.0, 4.0];

/// The chance that what a model takes for noise is fine detail, while no repeat has told them apart. Past so many trials
/// for each variable it falls in proportion, since ever less of a function is finer than they are.
const DETAIL: f64 = 0.25;
const SPARSE: f64 = 10.0;

/// Readings that make under this share of a model's square error hardly change which variables matter to it, however
/// they are explained.
const MISFIT: f64 = 0.05;

/// What blurs any cap or floor. Both are 0 if there is none.
#[derive(Default)]
struct Limits {
    /// The deviation of the noise, on the smooth part's scale. A limit cuts that off too, which moves the average reading.
    noise: f64,
    /// The variance of where a limit truly lies, since it was rounded like any reading.
    of_rounding: f64,
}

pub(super) struct Surface {
    /// The places of all the readings.
    told: Array2<f64>,
    smooth: Quantity,
    /// The nearest limits or codes under and over the measurements. The smooth part does not pass them.
    bounds: (f64, f64),
    limits: Limits,
    /// The part of the smooth part's noise that is taken for fine detail, as a variance on its scale.
    detail: f64,
    /// The readings apart from codes, if repeats have shown that they are exact.
    exact: Option<Readings>,
    /// The low one is that of the negated values.
    low: Option<Plateau>,
    high: Option<Plateau>,
}

impl Surface {
    /// That of some `readings` in this `role`.
    pub(super) fn learn(variables: &[Variable], readings: &Readings, role: Role) -> Result<Self> {
        let negated = readings.negated();
        let least = -greatest_under_recurring_codes(variables, &negated)?;
        let surveyed = readings.between(least, f64::MAX);
        let survey = Survey::new(variables, &surveyed, role)?;
        let uncoded = surveyed.up_to(survey.greatest);
        let matters = |end: f64| Ok(role == Role::Prediction || is_misfit(&survey, &uncoded, end)?);
        let ends = Ends::learn(variables, &uncoded, survey.scale(), matters)?;
        let [limits, codes] = [Account::Limit, Account::Code]
            .map(|account| ends.as_ref().map_or(NO_ENDS, |ends| ends.with(account)));
        let least = least.max(codes.0.next_up());
        let greatest = survey.greatest.min(codes.1.next_down());
        let smooth = match ends {
            Some(ends) if limits != NO_ENDS => ends.censored(&role.conditioned(&uncoded))?,
            _ if codes != NO_ENDS => {
                Quantity::learn(variables, &readings.between(least, greatest), role)?
            }
            _ => survey.fit(variables, &surveyed)?,
        };
        let greatest = greatest.min(smooth.greatest);
        let values = || readings.y.iter().copied();
        let floor = values().filter(|&y| y < least).fold(limits.0, f64::max);
        let cap = values().filter(|&y| y > greatest).fold(limits.1, f64::min);
        let noise = smooth.noise()?;
        let measured = readings.between(floor.next_up(), cap.next_down());
        let verdict = Repeats::new(&measured, &smooth)?.verdict();
        let detail = share_of_detail(&measured, verdict) * noise;
        // A repeat may also differ by falling on a limit or a code.
        let is_exact = verdict == Verdict::Exact && readings.without_copies().is_some();
        Ok(Self {
            told: readings.x.clone(),
            detail,
            exact: is_exact.then(|| readings.between(least, greatest)),
            bounds: (floor, cap),
            limits: match limits == NO_ENDS {
                true => Limits::default(),
                false => Limits {
                    noise: (noise - detail).sqrt(),
                    of_rounding: uncoded.step().powi(2) / 12.0,
                },
            },
            smooth,
            low: Plateau::learn(variables, &negated, -least)?,
            high: Plateau::learn(variables, readings, greatest)?,
        })
    }

    /// The rows that its smooth part is conditioned on.
    pub(super) fn rows(&self) -> usize {
        self.smooth.posterior.rows()
    }

    /// The mean and variance at each of some `places`.
    pub(super) fn moments(&self, places: &Array2<f64>) -> Result<Vec<[f64; 2]>> {
        let posterior = &self.smooth.posterior;
        let mut latent = posterior.predict(places)?;
        latent.variance += self.detail;
        latent.variance += &self.unseen_curvature(places);

        let ends = slices::ends(&posterior.targets().to_vec());
        let in_units = |(&mean, deviation): (&f64, f64)| self.in_units(ends, mean, deviation);
        let mut moments = Vec::from_iter(latent.mean.iter().zip(latent.deviation()).map(in_units));
        for plateau in [&self.high, &self.low] {
            if let Some(plateau) = plateau {
                plateau.overlay(places, &mut moments)?;
            }
            moments.iter_mut().for_each(|[mean, _]| *mean = -*mean);
        }
        if let Some(exact) = &self.exact {
            recall(exact, places, &mut moments);
        }
        Ok(moments)
    }

    /// The mean and variance in the user's units of a smooth value with this `mean` and `deviation`, on a scale on which
    /// the readings have these `ends`.
    fn in_units(&self, ends: (f64, f64), mean: f64, deviation: f64) -> [f64; 2] {
        let (floor, cap) = self.bounds;
        let Limits { noise, of_rounding } = self.limits;
        let reading = |u: f64, error: f64| {
            let uncut = (self.smooth.scale).invert_beside(ends, mean + error, deviation, u);
            uncut.clamp(floor, cap)
        };
        let values = NODES.map(|u| match noise > 0.0 {
            true => average(NODES.map(|v| reading(u, noise * v))),
            false => reading(u, 0.0),
        });
        let centre = average(values);
        let square = |k: usize| {
            // Most readings there are at the limit, so nothing shows how it was rounded.
            let is_cut = reading(NODES[k], noise) == floor || reading(NODES[k], -noise) == cap;
            (values[k] - centre).powi(2) + if is_cut { of_rounding } else { 0.0 }
        };
        [centre, average(std::array::from_fn(square))]
    }

    /// The variance at some `places` of what the trials cannot show: the curvature in each variable that has had only two
    /// values. Each such parabola is as high as an equal share of the values' variance.
    fn unseen_curvature(&self, places: &Array2<f64>) -> Array1<f64> {
        let mut sum = Array1::zeros(places.nrows());
        for (told, asked) in self.told.columns().into_iter().zip(places.columns()) {
            let mut levels = slices::sorted(&told.to_vec());
            levels.dedup();
            if let [a, b] = levels[..] {
                sum +=
                    &asked.mapv(|u| (4.0 * (u - a) * (b - u) / (b - a).powi(2)).powi(2).min(1.0));
            }
        }
        sum / places.ncols() as f64
    }

    /// How far the mean at each of some `places` is through the range of the measurements. A plateau is put
    /// at the nearer end of that.
    pub(super) fn shares(&self, places: &Array2<f64>) -> Result<Array1<f64>> {
        let Quantity {
            scale, posterior, ..
        } = &self.smooth;
        let (least, greatest) = slices::ends(&posterior.targets().to_vec());
        let [lowest, highest] = [least, greatest].map(|z| 0.5 * scale.invert(z));
        let range = (highest - lowest).max(f64::MIN_POSITIVE);
        let share =
            |z: f64| (0.5 * scale.invert(z.min(greatest)).max(self.bounds.0) - lowest) / range;
        let mut shares = posterior.predict_mean(places)?.mapv(share);
        for (plateau, end) in [(&self.high, 1.0), (&self.low, 0.0)] {
            if let Some(plateau) = plateau {
                shares += &(plateau.chances(places)? * (end - &shares));
            }
        }
        Ok(shares)
    }
}

/// Whether those of some `readings` that have this `value` make much of the square error of their `survey`.
fn is_misfit(survey: &Survey, readings: &Readings, value: f64) -> Result<bool> {
    let (y, errors) = survey.errors(readings)?;
    // Its sample has more than their share of the extremes.
    let [own, rest] = [true, false].map(|is_own| {
        let is_among = |y: f64| (y == value) == is_own;
        let among = y.iter().zip(&errors).filter(|&(&y, _)| is_among(y));
        let count = readings.y.iter().filter(|&&y| is_among(y)).count();
        count as f64 * simd::mean(&Vec::from_iter(among.map(|(_, error)| error * error)))
    });
    Ok(own > MISFIT * (own + rest))
}

/// The share of the noise in a smooth model of some `measured` readings that is expected to be fine detail.
fn share_of_detail(measured: &Readings, verdict: Verdict) -> f64 {
    let (rows, columns) = measured.x.dim();
    match verdict {
        Verdict::Exact => 1.0,
        Verdict::Untested => DETAIL * (SPARSE * columns as f64 / rows as f64).min(1.0),
        Verdict::Noisy => 0.0,
    }
}

/// Predicts each of some `places` that has an `exact` reading as that reading, unless its `moments` are already finer
/// than the rounding. The variance that is left is that of the rounding, or of noise too small for repeats to reveal.
fn recall(exact: &Readings, places: &Array2<f64>, moments: &mut [[f64; 2]]) {
    let told = HashMap::<_, _>::from_iter(exact.x.outer_iter().map(slices::key).zip(&exact.y));
    let of_rounding = exact.step().powi(2) / 12.0;
    for (place, [mean, variance]) in places.outer_iter().zip(moments) {
        if let Some(&&value) = told.get(&slices::key(place))
            && *variance > of_rounding
        {
            *mean = value;
            *variance = of_rounding.max(AGREEING.powi(2) * *variance);
        }
    }
}

/// The normal average of some `values` at the [`NODES`]. That of equal ones is exact.
fn average(values: [f64; NODES.len()]) -> f64 {
    static WEIGHTS: LazyLock<[f64; NODES.len()]> = LazyLock::new(|| {
        let mut logs = NODES.map(|u| normal_log_density(u, 1.0));
        slices::softmax(&mut logs);
        logs
    });
    let (least, greatest) = slices::ends(&values);
    simd::dot(&*WEIGHTS, &values).max(least).min(greatest)
}

/// The greatest of some `readings` that is a measurement, if only values that recur can be codes. That holds among the
/// best values, where a lone one is what a search is for.
fn greatest_under_recurring_codes(variables: &[Variable], readings: &Readings) -> Result<f64> {
    Ok(match Gap::under_recurring(&readings.each_once().y) {
        Some(_) => Survey::new(variables, readings, Role::Recurrence)?.greatest,
        None => f64::MAX,
    })
}
