//! The values are learnt by regression on the classes, which is quick and steady. The real likelihood then
//! takes those, since it alone is not misled by rows that are far on the right side.

use ndarray::{Array1, ArrayView2};

use super::super::copies::Copies;
use super::super::encoding::Encoding;
use super::super::process;
use super::calibration::Calibration;
use super::{Model, log_odds, scores};
use crate::error::Result;
use crate::{GaussianProcess, Likelihood, Mean, Posterior, Solver};

/// The variance of the log odds that stands for that of the regression's errors: a little over the logistic
/// curve's π²/3.
const LOGISTIC_VARIANCE: f64 = 4.0;

/// The rows that the values are learnt on, in all the regressions together, and the fewest in each. More have not
/// been seen to give a lower loss.
const LEARNT: usize = 10_000;
const FEWEST_LEARNT: usize = 2000;

/// Past so many rows, each is conditioned on so many neighbours. Calibration takes up what that misses, where the
/// default solver would spend several times as long to come closer to the exact posterior.
const MOST_EXACT: usize = 2000;
const NEIGHBOURS: usize = 20;

/// The model of the `classes` at the points `x`, which are numbered from 0 to under `count`.
pub(super) fn learn(
    encoding: &Encoding,
    x: ArrayView2<f64>,
    classes: &[usize],
    count: usize,
) -> Result<Model> {
    let signs = signs(classes, count);
    let rows = FEWEST_LEARNT.max(LEARNT / signs.len());
    let regression = process::fit_some(encoding, x, &signs, rows)?.swap_remove(0);
    let optimism = process::optimism(&regression);
    let mut gp = in_log_odds(encoding, regression)?;
    if classes.len() > MOST_EXACT {
        gp = gp.with_solver(Solver::vecchia(NEIGHBOURS));
    }
    let against_rest = |own: usize| {
        let y = Array1::from_iter(classes.iter().map(|&class| f64::from(class == own)));
        gp.condition(&x, &y)
    };
    let posteriors = (usize::from(count == 2)..count)
        .map(against_rest)
        .collect::<Result<Vec<Posterior>>>()?;
    let others = log_odds(&posteriors, Posterior::leave_one_out)?;
    let calibration = Calibration::learn(scores(others.view()).view(), classes)?;
    Ok(Model {
        calibration: calibration.tempered(optimism.sqrt()),
        copies: Copies::default(),
        posteriors,
    })
}

/// The process of two classes that has the values of a `regression`.
fn in_log_odds(encoding: &Encoding, regression: Posterior) -> Result<GaussianProcess> {
    let of_errors = regression.leave_one_out()?.variance.mean().unwrap_or(1.0);
    let scaled = |(name, value): (String, f64)| match name.contains("variance") {
        true => (name, value * LOGISTIC_VARIANCE / of_errors),
        false => (name, value),
    };
    Ok(process::of_rows(process::signal(encoding))
        .with_values(process::of_signal(&regression).map(scaled))
        .with_likelihood(Likelihood::Bernoulli)
        .with_mean(Mean::Constant))
}

/// Targets of ±1 that each split `count` `classes` in two, by the parity of some bits of their numbers: one for each
/// bit, and one for all. Between them they part any two classes, at a cost that grows as the logarithm of the count.
pub(super) fn signs(classes: &[usize], count: usize) -> Vec<Array1<f64>> {
    let bits = count.next_power_of_two().ilog2();
    let of_all = (bits > 1).then_some(usize::MAX);
    let masks = (0..bits).map(|bit| 1 << bit).chain(of_all);
    let sign = |bits: usize| {
        if bits.count_ones() % 2 == 1 {
            1.0
        } else {
            -1.0
        }
    };
    masks
        .map(|mask| classes.iter().map(|class| sign(class & mask)).collect())
        .collect()
}
