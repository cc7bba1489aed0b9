//! The choice of a scale by evidence.

use super::super::forecaster::{Forecaster, Sign};
use super::super::series::Series;
use super::calm;
use super::fitted::{Account, Fitted};
use crate::Curve;
use crate::error::Result;
use crate::tasks::scales::root_and_log;

/// The nats by which the plain scale must beat square roots, and those for logarithms. Roots are the
/// prior's choice since they extrapolate safely either way. Logarithms may fit the noise better, but they
/// compound any changes of growth, which evidence from one step ahead hardly sees. A calm level has few.
const PLAIN_COST: f64 = 2.0;
const LOG_COST: f64 = 6.0;
const LOG_COST_A_ROW: f64 = 0.25;

/// On more rows than this, a scale is not learnt if it loses so many nats a row at the present values.
const FEW_ROWS: usize = 300;
const HOPELESS: f64 = 0.03;

/// The curves that `series` may be modelled through, the likeliest first.
pub(super) fn curves(forecaster: &Forecaster, series: &Series) -> Vec<Curve> {
    let least_shift = 1e-3 * series.y.mean().unwrap_or(0.0);
    match root_and_log(&series.y, least_shift) {
        Some([root, log]) if forecaster.sign != Some(Sign::Signed) => {
            vec![root, Curve::Identity, log]
        }
        _ => vec![Curve::Identity],
    }
}

/// The account of `fitted` on whichever of some `curves` has the best evidence.
pub(super) fn best<'a>(fitted: Fitted<'a>, curves: &[Curve]) -> Result<Fitted<'a>> {
    let rows = fitted.window.rows();
    let present = merit(&fitted)?;
    let mut best = (present, None);
    for &curve in curves
        .iter()
        .filter(|&&curve| curve != fitted.account.curve)
    {
        let account = Account {
            curve,
            ..fitted.account.clone()
        };
        let values = fitted.values_on(curve)?;
        if rows > FEW_ROWS
            && merit(&Fitted::at(fitted.window, account.clone(), &values)?)?
                < present - HOPELESS * rows as f64
        {
            continue;
        }
        let mut trial = Fitted::new(fitted.window, account, Some(&values))?;
        if merit(&trial)? <= best.0 && trial.evidence()? - LOG_COST > best.0 {
            trial = calm::if_better(trial)?;
        }
        if merit(&trial)? > best.0 {
            best = (merit(&trial)?, Some(trial));
        }
    }
    Ok(best.1.unwrap_or(fitted))
}

/// The evidence of `fitted`, less the nats by which its scale must beat square roots.
pub(super) fn merit(fitted: &Fitted) -> Result<f64> {
    let rows =
        fitted.window.rows() as f64 * fitted.structure.lasting() * fitted.account.loudness.growth;
    let price = match fitted.account.curve {
        Curve::Identity => PLAIN_COST,
        Curve::Log | Curve::Shifted { power: 0.0, .. } => LOG_COST + LOG_COST_A_ROW * rows,
        _ => 0.0,
    };
    Ok(fitted.evidence()? - price)
}

/// Whether no forecast of `series` may be negative. Noise that shrinks towards zero says so, and so do
/// counts and readings that rest at zero.
pub(super) fn is_amount(forecaster: &Forecaster, series: &Series, curve: Curve) -> bool {
    let zeros = series.y.iter().filter(|&&y| y == 0.0).count();
    match forecaster.sign {
        Some(sign) => sign == Sign::Amount,
        None if series.y.iter().any(|&y| y < 0.0) => false,
        None => curve != Curve::Identity || series.is_of_counts() || zeros > 1,
    }
}
