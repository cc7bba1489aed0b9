//! The choice of a scale for the target, and of the weight of each row.

use ndarray::{Array1, ArrayView1, ArrayView2, Axis};

use super::super::copies::Copies;
use super::super::encoding::Encoding;
use super::super::process;
use super::far::{Far, Surprise};
use super::gaps::Gap;
use super::shape::{FREEDOM, Shape, freedom};
use super::spread::Spread;
use super::units::Units;
use super::{Model, Predicted};
use crate::error::Result;
use crate::numeric::slices;
use crate::numeric::special::normal_log_density;
use crate::{Observations, Param, Posterior, Prediction, Solver};

/// The rows on which scales are compared.
const COMPARED: usize = 300;

/// The deviations past which a target is drawn in until it is known not to be wild, and those past which no
/// column is asked to explain it.
const FURTHEST: f64 = 8.0;
const FURTHEST_EXPLAINED: f64 = 1e5;

/// The nats by which a scale must beat a plainer one.
const SCALE_COST: f64 = 2.0;

/// The most fits with new weights. Those must suit the errors better by so many nats, and promise to save this
/// share of their squares.
const ROUNDS: usize = 2;
const SIGNIFICANT: f64 = 10.0;
const WORTHWHILE: f64 = 0.03;

/// The share of rows that may be held out to set the bands, and the fewest and most that are.
const HELD_ONE_IN: usize = 8;
const FEWEST_HELD: usize = 800;
const MOST_HELD: usize = 2000;

/// The targets `y` at the points `x`.
#[derive(Clone, Copy)]
struct Rows<'a> {
    encoding: &'a Encoding,
    x: ArrayView2<'a, f64>,
    y: ArrayView1<'a, f64>,
}

/// A model on some rows, with what it says of each given the others.
struct Trial {
    model: Model,
    /// The log density of the targets, in their own units.
    score: f64,
    /// The squared error of each row on the model's scale, unless it is wild.
    squares: Vec<Option<f64>>,
    /// Whether other weights should make them smaller.
    is_promising: bool,
    /// Those weights, as the targets with their noise.
    reweighted: Observations,
}

/// The model of the targets `y` at the points `x`.
pub(super) fn learn(encoding: &Encoding, x: ArrayView2<f64>, y: &Array1<f64>) -> Result<Model> {
    let rows = Rows {
        encoding,
        x: x.view(),
        y: y.view(),
    };
    let mut trial = on_best_scale(rows)?;
    if let Some(whole) = with_far_targets(rows, trial.model.units)?
        && whole.score > trial.score + SCALE_COST
    {
        trial = whole;
    }
    for _ in 0..ROUNDS {
        if !trial.is_promising {
            break;
        }
        let Model {
            units, posterior, ..
        } = &trial.model;
        let weighted = Trial::new(rows, *units, &trial.reweighted, Some(posterior))?;
        if !weighted.is_closer_than(&trial) {
            break;
        }
        trial = weighted;
    }
    let mut model = trial.model;
    if matches!(model.posterior.solver(), Solver::Vecchia { .. })
        && y.len() >= HELD_ONE_IN * FEWEST_HELD
    {
        let share_wild = model.shape.share_wild;
        model.shape = shape_of_held_rows(&model, rows)?;
        model.shape.share_wild = share_wild;
    }
    model.shape.widen(process::optimism(&model.posterior));
    Ok(model)
}

/// The trial that takes at their word the targets of `rows` which are far out in some `units`, if there are any.
/// A column may explain them.
fn with_far_targets(rows: Rows, units: Units) -> Result<Option<Trial>> {
    let furthest = slices::largest(&units.transform(rows.y)?.to_vec());
    if !(FURTHEST..FURTHEST_EXPLAINED).contains(&furthest) {
        return Ok(None);
    }
    let units = units.standardising(&rows.y.to_vec())?;
    let z = units.transform(rows.y)?;
    Trial::new(rows, units, &Observations::new(&z), None).map(Some)
}

/// The shape of the errors on some `rows` that are taken out of a `model`. An approximation predicts those from
/// more neighbours than it does each of its own rows from the others, and so may do much better.
fn shape_of_held_rows(model: &Model, Rows { x, y, .. }: Rows) -> Result<Shape> {
    let held = process::some(y.len(), MOST_HELD.min(y.len() / HELD_ONE_IN));
    let mut without = model.clone();
    without.posterior.remove(&held)?;
    let Predicted {
        centres,
        deviations,
        ..
    } = without.predict(x.select(Axis(0), &held).view())?;
    let z = model.units.transform(y.select(Axis(0), &held).view())?;
    let errors = (z - centres) / deviations;
    Ok(Shape::learn(&errors.to_vec(), freedom(&y.to_vec())))
}

/// The trial with equal weights, on the scale that predicts some of the `rows` best.
fn on_best_scale(rows: Rows) -> Result<Trial> {
    let (plain, others) = Units::of(rows.y)?;
    // No curve spreads out a tie, and one that has most of the rows would bias the means on any.
    if others.is_empty() || freedom(&rows.y.to_vec()) > FREEDOM {
        return Trial::unweighted(rows, plain, None);
    }
    let some = process::some(rows.y.len(), COMPARED);
    let x = rows.x.select(Axis(0), &some);
    let y = rows.y.select(Axis(0), &some);
    let few = Rows {
        encoding: rows.encoding,
        x: x.view(),
        y: y.view(),
    };
    let mut best = Trial::unweighted(few, plain, None)?;
    for units in others {
        let trial = Trial::unweighted(few, units, Some(&best.model.posterior))?;
        if trial.score > best.score + SCALE_COST {
            best = trial;
        }
    }
    match some.len() == rows.y.len() {
        true => Ok(best),
        false => Trial::unweighted(rows, best.model.units, Some(&best.model.posterior)),
    }
}

impl Trial {
    fn unweighted(rows: Rows, units: Units, earlier: Option<&Posterior>) -> Result<Self> {
        let z = units.transform(rows.y)?.clamp(-FURTHEST, FURTHEST);
        Self::new(rows, units, &Observations::new(&z), earlier)
    }

    /// Learnt from these `targets` in place of those of the `rows`, starting from any `earlier` values.
    fn new(
        rows: Rows,
        units: Units,
        targets: &Observations,
        earlier: Option<&Posterior>,
    ) -> Result<Self> {
        let mut gp = process::with_noise(rows.encoding);
        if let Some(earlier) = earlier {
            gp = gp.with_values(earlier.parameters());
        }
        if targets.noise.is_some() {
            gp = gp.with_param("noise.variance", Param::fixed(1e-6));
        }
        let posterior = process::fit(gp, rows.encoding, rows.x, targets)?;
        Self::of_posterior(rows, units, targets, posterior)
    }

    /// Whether its errors are smaller than those of an `other`, on the rows that neither finds wild.
    fn is_closer_than(&self, other: &Self) -> bool {
        let gain = |(own, other): (&Option<f64>, &Option<f64>)| Some((*other)? - (*own)?);
        let gains = self.squares.iter().zip(&other.squares).filter_map(gain);
        gains.sum::<f64>() > 0.0
    }

    fn of_posterior(
        Rows { encoding, x, y }: Rows,
        units: Units,
        targets: &Observations,
        posterior: Posterior,
    ) -> Result<Self> {
        let z = units.transform(y)?;
        let others = posterior.leave_one_out()?;
        let known = Array1::from(targets.noise.clone().unwrap_or(vec![0.0; y.len()]));
        let noise = known + posterior.parameter("noise.variance")?;
        let latent = Prediction {
            variance: (&others.variance - &noise).mapv(|v| v.max(0.0)),
            mean: others.mean,
        };
        let errors = (&z - &latent.mean).clamp(-1e50, 1e50);
        let gaps = Gap::seen(&posterior, &encoding.gaps())?;
        let freedom = freedom(&y.to_vec());
        let spread = Spread::learn(&encoding.fields(), gaps, x, &latent, &errors, freedom)?;
        let variances = spread.variances(x, &latent);
        let deviations = Array1::from_iter(
            variances
                .iter()
                .map(|(latent, noise)| (latent + noise).sqrt()),
        );
        let surprises = &errors / &deviations;
        let shape = Shape::learn(&surprises.to_vec(), freedom);
        let surprise = |row: usize| {
            Surprise::new(
                y[row],
                errors[row],
                deviations[row],
                latent.mean[row],
                units,
            )
        };
        let wild = (0..y.len()).filter(|&row| shape.is_wild(surprises[row]));
        let far = Far::learn(&Vec::from_iter(wild.map(surprise)), y.len());

        let model = Model {
            far,
            copies: Copies::default(),
            units,
            posterior,
            spread,
            shape,
        };

        let if_wild = |model: &Model, error: f64, deviation: f64| {
            model.shape.log_density_if_wild(error / deviation) - deviation.ln()
        };
        let mut score = 0.0;
        let mut nats = 0.0;
        let mut values = Vec::new();
        let mut weights = Vec::new();
        for (row, &(of_latent, noise)) in variances.iter().enumerate() {
            let surprise = surprises[row];
            score += model.log_density(y[row], latent.mean[row], deviations[row], if_wild)?;
            let variance = model.shape.variance_given(surprise) * (of_latent + noise);
            let own = (variance - of_latent).max(0.5 * noise);
            let off_mode = errors[row] - model.shape.mode() * deviations[row];
            nats += normal_log_density(off_mode, latent.variance[row] + own)
                - normal_log_density(errors[row], others.variance[row]);
            weights.push(own.min(1e6));
            values.push(if model.shape.is_wild(surprise) {
                z[row].clamp(-FURTHEST, FURTHEST)
            } else {
                z[row]
            });
        }
        // Weights make each row say more, which lessens only the latent function's part of an error.
        let of_latent = |(v, own): (&f64, &f64)| v / (v + own);
        let shares: f64 = latent.variance.iter().zip(&weights).map(of_latent).sum();
        let saving = -(-2.0 * nats / y.len() as f64).exp_m1() * shares / y.len() as f64;
        let square = |(error, &surprise): (&f64, &f64)| {
            (!model.shape.is_wild(surprise)).then(|| error * error)
        };
        Ok(Self {
            squares: errors.iter().zip(&surprises).map(square).collect(),
            model,
            score,
            is_promising: nats > SIGNIFICANT && saving > WORTHWHILE,
            reweighted: Observations::new(&values).with_noise(&weights),
        })
    }
}
