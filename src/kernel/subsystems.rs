//! A leaf's state-space form as a solver needs it: checked, and with its derivatives.

use std::sync::Arc;

use ndarray::Array2;

use super::built_in::is_trusted;
use super::differences::{difference, unit};
use super::node::Leaf;
use super::radial::Radial;
use super::state_space::{Spans, StateSpaceForm, Subsystem, TimeInvariant};
use crate::data::points::{Block, Pairs};
use crate::error::{Error, Result};
use crate::numeric::simd;
use crate::numeric::slices;
use crate::numeric::slices::largest;
use crate::parameter::Parameter;

/// The lags at which a stated form is compared with the covariance, in units of its time scales.
const LAGS: [f64; 4] = [0.0, 0.37, 1.3, 3.1];

/// How far the two may differ, relative to the variance.
const TOLERANCE: f64 = 1e-7;

impl Leaf {
    /// The independent terms of its state-space form, with their derivatives by what `is_free`.
    /// Both lists are of all the model's parameters.
    ///
    /// There are none unless it has a form at these values, and at those beside them. It fails if
    /// the form is not that of the kernel.
    pub(crate) fn subsystems(
        &self,
        values: &[f64],
        is_free: &[bool],
    ) -> Result<Option<Vec<Subsystem>>> {
        let values = &values[self.parameters.clone()];
        let is_free = &is_free[self.parameters.clone()];
        let Some(form) = self.kernel.state_space(values) else {
            return Ok(None);
        };
        // A user's kernel may pass on the form of another, whose parameters have other places.
        let is_ours = is_trusted(&*self.kernel);
        let differentiated = match is_ours || self.kernel.downcast::<Radial>().is_some() {
            true => form.differentiated,
            false => 0,
        };
        let subsystems = self.valid(form)?;
        if !is_ours {
            self.verify(&subsystems, values, 0.0, &probing_lags(&subsystems))?;
        }
        match differentiated == 0 || is_free.iter().skip(differentiated).any(|&is_free| is_free) {
            true => self.differentiate(&subsystems, values, is_free),
            false => Ok(Some(subsystems)),
        }
    }

    pub(super) fn valid(&self, form: StateSpaceForm) -> Result<Vec<Subsystem>> {
        form.subsystems.map_err(|flaw| self.wrong_form(flaw))
    }

    fn wrong_form(&self, flaw: &str) -> Error {
        let remedy = "give `StateSpaceForm::stationary` the F and P for which k(Δ) is the first \
                      entry of exp(|Δ|·F)·P, or return `None`";
        let problem = format!("has a state-space form that {flaw}");
        Error::argument(&self.name, problem, remedy)
    }

    /// Fails unless k(start + Δ, start) = Σ v·A₁₁(Δ) at each of the `lags` Δ, at its own `values`.
    pub(super) fn verify(
        &self,
        subsystems: &[Subsystem],
        values: &[f64],
        start: f64,
        lags: &[f64],
    ) -> Result<()> {
        let n = lags.len();
        let spans = Spans::new(vec![start; n], lags.iter().map(|lag| start + lag).collect());
        let mut found = vec![0.0; n];
        for subsystem in subsystems {
            if !subsystem.dynamics.is_stationary() {
                return Err(self.wrong_form("is not stationary"));
            }
            let a = subsystem.dynamics.transition(&spans, false).motion.matrix;
            simd::add_scaled(&mut found, subsystem.variance, a.entry(0, 0));
        }
        let d = self.columns.len();
        let ends = spans.ends.repeat(d);
        let starts = spans.starts.repeat(d);
        let pairs = Pairs::zipped(
            Block::contiguous(&ends, n, d),
            Block::contiguous(&starts, n, d),
        );
        let mut expected = vec![0.0; n];
        self.kernel.covariance(values, pairs, &mut expected);

        let tolerance = TOLERANCE * largest(&expected);
        let agrees = |&k: &usize| (found[k] - expected[k]).abs() <= tolerance;
        (0..n).find(|k| !agrees(k)).map_or(Ok(()), |k| {
            Err(self.wrong_form(&format!(
                "gives {:e} at a lag of {:e}, where its covariance is {:e}",
                found[k], lags[k], expected[k]
            )))
        })
    }

    /// The same stationary `subsystems`, with difference quotients of each F and v.
    fn differentiate(
        &self,
        subsystems: &[Subsystem],
        values: &[f64],
        is_free: &[bool],
    ) -> Result<Option<Vec<Subsystem>>> {
        let parameters = self.kernel.parameters(self.columns.len())?;
        let mut terms = Vec::from_iter(subsystems.iter().map(Differentiated::new));
        for (place, parameter) in parameters.iter().enumerate() {
            // A variance of zero has no logarithm to move.
            if !is_free[place] || (parameter.is_positive() && values[place] == 0.0) {
                continue;
            }
            let Some(quotients) = self.quotients(subsystems, values, place, parameter)? else {
                return Ok(None);
            };
            let unit = unit(parameter, values[place]);
            for (
                term,
                Quotients {
                    of_drift,
                    of_variance,
                },
            ) in terms.iter_mut().zip(quotients)
            {
                term.dynamics.add_derivative(place, unit, of_drift);
                term.variance_derivatives.push((place, of_variance));
            }
        }
        Ok(Some(terms.into_iter().map(Subsystem::from).collect()))
    }

    /// Those of each subsystem by one parameter, if the form keeps its shape as that moves.
    fn quotients(
        &self,
        subsystems: &[Subsystem],
        values: &[f64],
        place: usize,
        parameter: &Parameter,
    ) -> Result<Option<Vec<Quotients>>> {
        let sizes = |all: &[Subsystem]| Vec::from_iter(all.iter().map(|s| s.dynamics.states()));
        let at = |value: f64| {
            let moved = slices::with_value(values, place, value);
            let form = self.kernel.state_space(&moved);
            let found = form.map(|form| self.valid(form)).transpose()?;
            Ok(found.filter(|found| sizes(found) == sizes(subsystems)))
        };
        let ends = difference(parameter, values[place]);
        let above: Result<_> = at(ends.above);
        let (Some(above), Some(below)) = (above?, at(ends.below)?) else {
            return Ok(None);
        };
        let quotient = |(above, below): (&Subsystem, &Subsystem)| {
            let of_drift = above.dynamics.drift(0.0) - below.dynamics.drift(0.0);
            let of_variance = above.variance - below.variance;
            Quotients {
                of_drift: of_drift / ends.run(),
                of_variance: of_variance / ends.run(),
            }
        };
        Ok(Some(above.iter().zip(&below).map(quotient).collect()))
    }
}

/// ∂F and ∂v by one parameter.
struct Quotients {
    of_drift: Array2<f64>,
    of_variance: f64,
}

/// A stationary subsystem whose derivatives are being gathered.
struct Differentiated {
    dynamics: TimeInvariant,
    variance: f64,
    variance_derivatives: Vec<(usize, f64)>,
}

impl Differentiated {
    fn new(subsystem: &Subsystem) -> Self {
        Self {
            dynamics: TimeInvariant::copy_of(&*subsystem.dynamics),
            variance: subsystem.variance,
            variance_derivatives: Vec::new(),
        }
    }
}

impl From<Differentiated> for Subsystem {
    fn from(term: Differentiated) -> Self {
        Self {
            dynamics: Arc::new(term.dynamics),
            variance: term.variance,
            variance_derivatives: term.variance_derivatives,
        }
    }
}

/// [`LAGS`] on the quickest and the slowest time scale of any subsystem.
fn probing_lags(subsystems: &[Subsystem]) -> Vec<f64> {
    let rate = |subsystem: &Subsystem| slices::largest(&subsystem.dynamics.drift(0.0));
    let rates = subsystems.iter().map(rate).filter(|rate| rate.is_normal());
    let quickest = rates.clone().reduce(f64::max).unwrap_or(1.0);
    let slowest = rates.reduce(f64::min).unwrap_or(1.0);
    let scaled = |rate: f64| LAGS.map(|lag| lag / rate);
    [scaled(quickest), scaled(slowest)].concat()
}
