//! Fitting the structure to a series, on the scale that suits it.

use ndarray::Array1;

use super::forecaster::Forecaster;
use super::seasons::Season;
use super::series::Series;
use super::structure::Structure;
use super::wild::{self, WILD};
use crate::error::Result;
use crate::numeric::slices;
use crate::optim::Lbfgs;
use crate::{Curve, FitOptions, GaussianProcess, Mean, Posterior, Starts, Warp};

/// The nats, and those for each row, by which logarithms must beat the square root.
const HURDLE: f64 = 8.0;
const HURDLE_A_ROW: f64 = 0.25;

/// If more than this share of the readings seem wild, such jumps are part of the series.
const MOST_WILD: f64 = 0.05;

/// The most fits, with wild readings set aside after each.
const ROUNDS: u32 = 4;

/// Standardised readings this near to each other leave nothing to learn.
const EQUAL: f64 = 1e-9;

pub(super) struct Learnt {
    pub(super) warp: Warp,
    pub(super) posterior: Posterior,
    /// The model at its learnt values, with no mean.
    plain: GaussianProcess,
    seasons: Vec<Season>,
}

/// The model of `series`, and the rows that it sets aside, in ascending order.
pub(super) fn without_wild(
    forecaster: &Forecaster,
    series: &Series,
) -> Result<(Learnt, Vec<usize>)> {
    let most = MOST_WILD * series.rows() as f64 + 1.0;
    let mut kept = series.order();
    let mut outliers = Vec::new();
    let mut learnt = learn(forecaster, &series.select(&kept), None)?;
    for round in 1..ROUNDS {
        // Once some are set aside, only far wilder ones are worth another fit.
        let deviations = WILD * f64::from(round);
        let wild = wild::find(learnt.posterior.targets(), &learnt.surprises()?, deviations);
        if wild.is_empty() || (outliers.len() + wild.len()) as f64 > most {
            break;
        }
        outliers.extend(wild.iter().rev().map(|&place| kept.remove(place)));
        learnt = learn(forecaster, &series.select(&kept), Some(&learnt))?;
    }
    outliers.sort_unstable();
    Ok((learnt, outliers))
}

impl Learnt {
    /// Each reading's distance from what the others predict, in deviations.
    fn surprises(&self) -> Result<Array1<f64>> {
        let of = |posterior: &Posterior| {
            let others = posterior.leave_one_out()?;
            Ok((&posterior.targets() - &others.mean) / others.deviation())
        };
        let x = self.posterior.inputs();
        if x.ncols() == 1 {
            return of(&self.posterior);
        }
        // A covariate that only one row has could not be estimated without that row.
        of(&self.plain.condition(&x, &detrended(&self.posterior)?)?)
    }
}

/// The targets of `posterior`, less the effects of their covariates.
fn detrended(posterior: &Posterior) -> Result<Array1<f64>> {
    Ok(&posterior.targets() - posterior.predict_trend(&posterior.inputs())?.mean)
}

/// The model of `series`, which is in order of time. It may start from an `earlier` one with the same
/// seasons.
fn learn(forecaster: &Forecaster, series: &Series, earlier: Option<&Learnt>) -> Result<Learnt> {
    let is_amount = !forecaster.is_signed && series.y.iter().all(|&y| y >= 0.0);
    let curve = if is_amount {
        Curve::Root
    } else {
        Curve::Identity
    };
    let mut warp = Warp::standardising(curve, &series.y)?;
    let z = warp.transform(&series.y)?;
    let structure = Structure::new(forecaster, &series.x.column(0).to_vec(), &z);
    let window = Window {
        series: series.since(structure.window_start),
        gp: structure.process(),
    };
    let mut plain = window.gp.clone();
    let mut whole = None;
    if !slices::are_equal(&z.to_vec(), EQUAL) {
        let earlier = earlier.filter(|earlier| earlier.seasons == structure.seasons);
        let mut fit = window.fit(warp, earlier.map(|earlier| &earlier.posterior))?;
        if is_amount
            && let Ok(logarithms) = Warp::standardising(Curve::Log, &series.y)
            && window.clearly_prefers(logarithms, warp, &fit)?
        {
            fit = window.fit(logarithms, Some(&fit))?;
            warp = logarithms;
        }
        plain = window.at_values_of(&fit);
        whole = (structure.window_start == 0 && !series.has_covariates()).then_some(fit);
    }
    let posterior = match whole {
        Some(posterior) => posterior,
        None => condition(plain.clone(), series, warp)?,
    };
    Ok(Learnt {
        warp,
        posterior,
        plain,
        seasons: structure.seasons,
    })
}

/// `gp` given `series` through `warp`, with a coefficient for each covariate.
fn condition(gp: GaussianProcess, series: &Series, warp: Warp) -> Result<Posterior> {
    let mean = match series.has_covariates() {
        true => Mean::linear_on(1..series.x.ncols()),
        false => Mean::Zero,
    };
    gp.with_mean(mean)
        .condition(&series.x, &warp.transform(&series.y)?)
}

/// The rows that the hyperparameters are learnt from, and the model at its priors' medians.
struct Window {
    series: Series,
    gp: GaussianProcess,
}

impl Window {
    /// Covariates are taken out once, under the priors' medians, so that each step of a fit filters
    /// one column.
    fn targets(&self, warp: Warp) -> Result<Array1<f64>> {
        match self.series.has_covariates() {
            true => detrended(&condition(self.gp.clone(), &self.series, warp)?),
            false => warp.transform(&self.series.y),
        }
    }

    /// The model at the values of `fit`, but for the origins and centres, which belong to its rows.
    fn at_values_of(&self, fit: &Posterior) -> GaussianProcess {
        let mut values = fit.parameters();
        values.retain(|(name, _)| !name.contains(".origin") && !name.contains(".centre"));
        self.gp.clone().with_values(values)
    }

    /// One local optimisation, from the medians or from the values of an `earlier` fit.
    fn fit(&self, warp: Warp, earlier: Option<&Posterior>) -> Result<Posterior> {
        let gp = earlier.map_or_else(|| self.gp.clone(), |fit| self.at_values_of(fit));
        let optimiser = Lbfgs::new()
            .max_step(2.0)
            .value_tolerance(0.03)
            .max_iterations(60);
        let options = FitOptions::new()
            .starts(Starts::Medians)
            .optimiser(optimiser);
        gp.fit_with(&self.series.x, &self.targets(warp)?, options)
    }

    /// Whether the readings are far likelier through `rival` than through the `warp` of `fit`, even
    /// at that fit's values.
    fn clearly_prefers(&self, rival: Warp, warp: Warp, fit: &Posterior) -> Result<bool> {
        let Series { x, y } = &self.series;
        let Ok(other) = self.at_values_of(fit).condition(x, &self.targets(rival)?) else {
            return Ok(false);
        };
        let of_rival = other.log_marginal_likelihood() + rival.log_jacobian(y)?;
        let of_fit = fit.log_marginal_likelihood() + warp.log_jacobian(y)?;
        Ok(of_rival - of_fit > HURDLE + HURDLE_A_ROW * y.len() as f64)
    }
}
