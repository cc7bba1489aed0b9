//! The Gaussian rows that best stand in for observations of another kind (Khan and Lin 2017).
//!
//! Given pseudo-observations of precision τ, each row's g is normal with some mean m and variance v. The
//! bound on the log likelihood is Σ E ln p(y | g) less the divergence of that posterior from the
//! prior. It is greatest where each τ is −2·∂E/∂v and each pseudo-observation reads m + (∂E/∂m)/τ, and a step
//! towards those is one along its natural gradient. Rows that are intervals match moments instead, where they can.

use std::ops::Range;

use ndarray::{Array2, Axis, s};

use super::acceleration::Anderson;
use super::estimate::Estimate;
use super::row::{Cavity, Naturals, Row, continued, work};
use crate::error::{Error, Result, check_finite};
use crate::kernel::Covariance;
use crate::model::likelihood::{Expectation, Likelihood, Normal, Reading, interval};
use crate::model::{LatentTargets, Model};
use crate::numeric::parallel::{self, pieces};
use crate::numeric::slices;
use crate::solver::{Engine, Marginals, Rows};

/// The least precision of a pseudo-observation for a class, a count or an interval, relative to the prior's. It is too
/// little to change a prediction, and enough for variances to survive the subtraction of its
/// reciprocal.
const LEAST_PRECISION: f64 = 1e-8;

/// The least variance that a measurement starts with, relative to a typical one. A row that the
/// mean happens to pass through would otherwise drown the others in rounding.
const LEAST_START: f64 = 1e-8;

/// A variance under this share of its pseudo-observation's is rounding error, as beside a wild
/// outlier. Taken for a negative variance, it would weaken the row further at every step.
const UNRESOLVED: f64 = 1e-13;

/// Steps under this length are not tamed, since only the natural gradient itself is sure to ascend.
const SHORT: f64 = 0.05;

/// Where moments are matched, nothing need improve at every step, so those under this length are always taken.
const SURE: f64 = 0.2;

const MOST_STEPS: usize = 2000;

/// The distance is summed row by row, so it is far too small where many weak rows pull together, as
/// rare events do. A tolerance of over so many nats a row must also hold for what the last step gained.
const LOOSE: f64 = 1e-6;

/// A distance that has not halved in so many `steps` is accepted if it is under so many `nats` a row.
struct Stall {
    steps: usize,
    nats: f64,
}

/// The first is rounding. The second serves variances in the thousands, where the distance far
/// overstates what is left to gain.
const STALLS: [Stall; 2] = [
    Stall {
        steps: 8,
        nats: 1e-7,
    },
    Stall {
        steps: 80,
        nats: 1e-2,
    },
];

/// The rows in one task.
const TASK: usize = 2048;

/// One latent function at one set of hyperparameters.
pub(super) struct Problem<'a> {
    model: &'a Model,
    targets: &'a LatentTargets,
    /// The baseline of the mean, plus the logarithm of any exposure.
    pub(super) offsets: &'a [f64],
    /// What the solver sees. The noise of a measurement is in its pseudo-observation.
    pub(super) covariance: Covariance,
    /// Each row's noise: the scale of a measurement, and otherwise part of g.
    noise: Vec<f64>,
    least_precisions: Vec<f64>,
}

/// Where some pseudo-observations lead.
pub(super) struct State {
    pub(super) naturals: Naturals,
    pub(super) estimate: Estimate,
    /// By task.
    pub(super) rows: Vec<Vec<Row>>,
    pub(super) bound: f64,
    /// About twice the nats that the next step would gain.
    distance: f64,
    /// Whether the steps need not raise the `bound`, which is then only an estimate.
    is_matched: bool,
}

/// The solver's answers to some pseudo-observations.
struct Given {
    /// [H, r], and λ.
    columns: Array2<f64>,
    noise: Vec<f64>,
    marginals: Marginals,
    estimate: Estimate,
}

/// One task's part of a [`State`].
struct Share {
    rows: Vec<Row>,
    bound: f64,
    distance: f64,
}

impl<'a> Problem<'a> {
    pub(super) fn new(
        model: &'a Model,
        targets: &'a LatentTargets,
        offsets: &'a [f64],
        covariance: &Covariance,
    ) -> Result<Self> {
        let x = targets.data.x.all();
        let n = targets.rows();
        if !model.is_of_measurements() {
            let variances = targets.design().variances(covariance);
            let least_precisions = variances
                .iter()
                .map(|variance| LEAST_PRECISION / variance.max(1.0))
                .collect();
            return Ok(Self {
                model,
                targets,
                offsets,
                covariance: covariance.clone(),
                noise: covariance.row_noise(x, None),
                least_precisions,
            });
        }
        let noise = targets
            .design()
            .row_noise(&model.covariance(covariance.values.clone()), 0..n);
        if let Some(row) = noise.iter().position(|&noise| noise <= 0.0) {
            let name = match model.has_intervals {
                true => "Observations::between".into(),
                false => format!("Likelihood::{:?}", model.settings.likelihood),
            };
            let what = format!("`{name}` takes its scale from the noise, and row {row} has none");
            return Err(Error::unsupported(what, "add `Noise::new()` to the kernel"));
        }
        let mut least_precisions = vec![f64::MIN_POSITIVE; n];
        if model.has_intervals {
            let variances = targets.design().variances(covariance);
            for row in (0..n).filter(|&row| targets.data.y.interval(row).is_some()) {
                least_precisions[row] = LEAST_PRECISION / variances[row];
            }
        }
        Ok(Self {
            model,
            targets,
            offsets,
            covariance: covariance.without_noise(),
            noise,
            least_precisions,
        })
    }

    fn reading(&self, row: usize) -> Reading {
        let reading = self.model.reading(&self.covariance.values, self.noise[row]);
        self.targets.observed(row, reading)
    }

    /// What each row would say alone. A measurement far from the mean starts as an outlier, and
    /// must earn its weight.
    pub(super) fn start(&self) -> Naturals {
        let density = self.model.family().density();
        let y = &self.targets.data.y.values;
        let squares = || {
            y.iter()
                .zip(self.offsets)
                .map(|(y, offset)| (y - offset).powi(2))
        };
        let least = density
            .is_measurement()
            .then(|| LEAST_START * slices::median(squares()));
        let each = |row: usize| {
            let alone = density.alone(self.reading(row));
            let residual = alone.mean - self.offsets[row];
            let variance = alone.variance + least.map_or(0.0, |least| least + residual * residual);
            [variance.recip(), residual / variance]
        };
        let n = self.offsets.len();
        parallel::map(pieces(0..n, TASK), parallel::work([n, 500]), |rows| {
            rows.map(each).collect()
        })
    }

    /// The pseudo-observations as the columns [H, r], and their noise.
    pub(super) fn rows(&self, naturals: &Naturals) -> (Array2<f64>, Vec<f64>) {
        let (readings, noise) = self.readings(naturals);
        let x = self.targets.data.x.all();
        (self.targets.trend.basis_beside(x, &readings), noise)
    }

    /// r alone, and the noise.
    pub(super) fn readings(&self, naturals: &Naturals) -> (Vec<f64>, Vec<f64>) {
        let mut readings = vec![0.0; self.offsets.len()];
        let mut noise = vec![0.0; self.offsets.len()];
        let tasks = naturals
            .iter()
            .zip(readings.chunks_mut(TASK).zip(noise.chunks_mut(TASK)));
        parallel::map(
            tasks,
            work(naturals) / 8,
            |(naturals, (readings, noise))| {
                for (([precision, shift], reading), noise) in
                    naturals.iter().zip(readings).zip(noise)
                {
                    *reading = shift / precision;
                    *noise = precision.recip();
                }
            },
        );
        (readings, noise)
    }

    /// With α = K⁻¹r and λ = 1/τ, twice the divergence is αᵀm − Σ τv + ln |K| − Σ ln λ. Of αᵀm, the
    /// share αᵀHβ is taken from the prior of β instead, since it is a small sum of large terms.
    fn evaluate(&self, engine: &mut dyn Engine, naturals: Naturals) -> Result<State> {
        let (columns, noise) = self.rows(&naturals);
        let rows = Rows::new(columns.view(), Some(&noise));
        let (evidence, marginals) = engine.marginals(&self.covariance, rows)?;
        let (estimate, _) = Estimate::new(&evidence, &self.targets.trend, noise.len())?;
        let given = Given {
            columns,
            noise,
            marginals,
            estimate,
        };
        let tasks = pieces(0..given.noise.len(), TASK).zip(&naturals);
        let shares = parallel::map(tasks, work(&naturals), |(places, naturals)| {
            self.share(&given, places, naturals)
        });

        let priors = self.targets.trend.prior_variances.iter().flatten();
        let of_trend = priors
            .zip(&given.estimate.beta)
            .map(|(variance, beta)| beta * beta / variance);
        let of_all = evidence.log_determinant + evidence.trace + of_trend.sum::<f64>();
        let mut state = State {
            naturals,
            bound: -0.5 * of_all - given.estimate.penalty(),
            estimate: given.estimate,
            rows: Vec::new(),
            distance: 0.0,
            is_matched: self.matches_moments(&given.marginals),
        };
        for share in shares {
            state.rows.push(share.rows);
            state.bound += share.bound;
            state.distance += share.distance;
        }
        check_finite(
            "the bound on the likelihood",
            [&state.bound, &state.distance],
        )?;
        Ok(state)
    }

    /// The rows at these `places`, which have these `naturals`, and their terms of the sums.
    fn share(&self, given: &Given, places: Range<usize>, naturals: &[[f64; 2]]) -> Share {
        let Given {
            estimate,
            marginals,
            ..
        } = given;
        let columns = given.columns.slice(s![places.clone(), ..]);
        let solved = marginals.solved.slice(s![places.clone(), ..]);
        let alpha = estimate.residuals(solved);
        let around_trend = estimate.residuals(columns);
        let by_trend = estimate.spread(solved).pow2().sum_axis(Axis(0));
        let mut share = Share {
            rows: Vec::with_capacity(places.len()),
            bound: 0.0,
            distance: 0.0,
        };
        for (k, place) in places.enumerate() {
            let lambda = given.noise[place];
            let precision = marginals.precisions[place] - by_trend[k];
            let share_left = 1.0 - lambda * precision;
            let is_resolved = share_left.abs() > UNRESOLVED;
            let variance = if is_resolved {
                lambda * share_left
            } else {
                0.0
            };
            let g = Normal {
                mean: columns[(k, estimate.beta.len())] - lambda * alpha[k],
                variance: variance + self.omitted(given, place),
            };
            let cavity = || {
                let variance = (precision.recip() - lambda).max(0.0);
                Cavity {
                    g: Normal {
                        mean: g.mean - variance * alpha[k],
                        variance,
                    },
                    lambda,
                    alpha: alpha[k],
                }
            };
            let ends = self
                .targets
                .data
                .y
                .interval(place)
                .filter(|_| self.matches_moments(marginals));
            let row = Row {
                naturals: naturals[k],
                expected: match ends {
                    Some(ends) => self.matched(place, ends, cavity()),
                    None => self.expectation(place, g),
                },
                g: Normal { variance, ..g },
                bend: ends.map_or(self.bend(place), |_| f64::INFINITY),
            };
            let fit = alpha[k] * (around_trend[k] - lambda * alpha[k]);
            share.bound += row.expected.value - 0.5 * (fit - g.variance / lambda - lambda.ln());
            let [a, b] = row.measure(row.step());
            share.distance += a * a + b * b;
            share.rows.push(row);
        }
        share
    }

    /// Whether intervals match their moments. The best normal q keeps clear of a hard limit, and so is far too narrow,
    /// and its bound favours too small a variance. But a solver that omits some variance is only made for a bound,
    /// and under Student's noise the steps would not always settle.
    fn matches_moments(&self, marginals: &Marginals) -> bool {
        self.model.has_intervals
            && self.model.settings.likelihood == Likelihood::Gaussian
            && marginals.omitted.is_none()
    }

    /// What stands for [`Self::expectation`] there, in one row with these `ends`.
    fn matched(&self, row: usize, ends: [f64; 2], mut cavity: Cavity) -> Expectation {
        cavity.g.mean += self.offsets[row];
        let evidence = interval::at(ends, self.noise[row] + cavity.g.variance, cavity.g.mean);
        let mut matched = cavity.matched(evidence, self.noise[row]);
        matched.precision = matched.precision.max(self.least_precisions[row]);
        matched
    }

    /// The square of the distance in g over which one row's curvature turns, or infinity if it has no such place.
    fn bend(&self, row: usize) -> f64 {
        match self.targets.data.y.interval(row) {
            Some(_) => self.noise[row],
            None if self.model.is_of_measurements() => f64::INFINITY,
            None => 1.0,
        }
    }

    /// What an approximate K leaves out of the variance of one row's g.
    fn omitted(&self, given: &Given, row: usize) -> f64 {
        let Some(omitted) = &given.marginals.omitted else {
            return 0.0;
        };
        let lambda = given.noise[row];
        let within = if self.model.is_of_measurements() {
            0.0
        } else {
            self.noise[row]
        };
        omitted[row] * (lambda / (lambda + within)).powi(2)
    }

    /// E ln p(y | g) for one row, given the distribution of g less its offset.
    fn expectation(&self, row: usize, mut g: Normal) -> Expectation {
        let density = self.targets.family.density();
        let unit = if density.is_measurement() {
            self.noise[row]
        } else {
            1.0
        };
        g.mean += self.offsets[row];
        let mut expected = continued(|g| density.expect(self.reading(row), g), g, unit);
        expected.precision = expected.precision.max(self.least_precisions[row]);
        expected
    }

    /// Ascends from `start` until the distance left is under `tolerance`. A step that loses is taken
    /// again, first without acceleration and then ever shorter, so the bound rises from any start.
    pub(super) fn solve(
        &self,
        engine: &mut dyn Engine,
        start: Naturals,
        tolerance: f64,
    ) -> Result<State> {
        let mut state = self.evaluate(engine, start)?;
        let mut anderson = Anderson::default();
        let mut length = 1.0_f64;
        let mut milestone = f64::INFINITY;
        let mut stalled = 0;
        let is_concave = !self.model.is_of_measurements();
        let is_loose = tolerance > LOOSE * self.offsets.len() as f64;
        let mut gain = f64::INFINITY;
        for _ in 0..MOST_STEPS {
            stalled += 1;
            if state.distance < 0.5 * milestone {
                milestone = state.distance;
                stalled = 0;
            }
            let has_stalled = |stall: &Stall| {
                stalled >= stall.steps && state.distance < stall.nats * self.offsets.len() as f64
            };
            let is_near = state.distance <= tolerance && (!is_loose || gain <= tolerance);
            if is_near || STALLS.iter().any(has_stalled) {
                return Ok(state);
            }

            let next = anderson.propose(
                &state.rows,
                |row| {
                    [
                        row.naturals,
                        if length < SHORT {
                            row.step()
                        } else {
                            row.tamed_step()
                        },
                    ]
                },
                length,
            );
            let next = match self.evaluate(engine, next) {
                Err(error) if error.is_numerical() => None,
                result => Some(result?),
            };
            // Near the top the bound is flat to within its own errors, and the distance is the
            // better guide.
            let is_better = |next: &State| {
                if state.is_matched {
                    return next.distance < state.distance || length < SURE;
                }
                next.bound > state.bound
                    || (next.distance < state.distance
                        && (is_concave || next.bound > state.bound - 1e-6 * state.bound.abs()))
            };
            match next.filter(is_better) {
                Some(next) => {
                    gain = (next.bound - state.bound).abs();
                    state = next;
                    length = (1.5 * length).min(1.0);
                }
                None => {
                    if anderson.is_plain() {
                        length /= 3.0;
                    }
                    anderson = Anderson::default();
                }
            }
        }
        Err(Error::NotConverged)
    }
}
