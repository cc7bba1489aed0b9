//! A posterior, written out for people.

use std::fmt;

use super::Posterior;
use crate::numeric::rounded::Rounded;

impl fmt::Display for Posterior {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let formula = self
            .model
            .expression
            .formula(&self.model.parameters, &self.covariance.values);
        writeln!(f, "kernel: {formula}")?;
        match self.mean_coefficients() {
            None if self.model.expression.outputs.is_some() => {
                f.write_str("mean: one for each output")?
            }
            None if self.solutions.len() > 1 => f.write_str("mean: one for each class")?,
            None if !self.model.mean_parameters().is_empty() => {
                let each = self
                    .parameters()
                    .into_iter()
                    .skip(self.model.mean_parameters().start)
                    .map(|(name, value)| format!("{name} = {}", Rounded(value)));
                write!(
                    f,
                    "mean: a function with {}",
                    Vec::from_iter(each).join(", ")
                )?
            }
            None => f.write_str("mean: a given function")?,
            Some((intercept, slopes)) => {
                write!(f, "mean: {}", Rounded(intercept))?;
                for c in self
                    .model
                    .settings
                    .mean
                    .sloping(slopes.len())
                    .unwrap_or_default()
                {
                    let slope = &slopes[c];
                    let sign = if *slope < 0.0 { '-' } else { '+' };
                    write!(f, " {sign} {} x[{c}]", Rounded(slope.abs()))?;
                }
            }
        }
        if self.model.warp.is_some() {
            write!(f, "\ntransform: {:?}", self.model.settings.transform)?;
            if let Ok(power) = self.parameter("transform.power") {
                write!(f, ", with power {}", Rounded(power))?;
            }
        }
        if let Some(name) = self.model.expression.idle_factor() {
            write!(
                f,
                "\nnoise: `{name}` has no effect on it; for noise that changes, use `Noise::varying()`"
            )?;
        }
        if !self.model.family().is_normal() {
            let likelihood = self.model.settings.likelihood;
            write!(f, "\nlikelihood: {likelihood:?}, by a variational bound")?;
            if let Some(index) = self.model.shape {
                write!(
                    f,
                    "; {} = {}",
                    self.model.parameters[index].name,
                    Rounded(self.covariance.values[index])
                )?;
            }
        }
        write!(f, "\nsolver: {}, on {} points", self.plan, self.rows())?;
        if self.jitter() > 0.0 {
            write!(f, ", with jitter {:.1e} of the diagonal", self.jitter())?;
        }
        let likelihood = self.log_marginal_likelihood();
        write!(f, "\nlog marginal likelihood: {likelihood:.3}")?;
        if self.is_lower_bound() {
            f.write_str(" (a lower bound)")?;
        }
        match &self.report {
            Some(report) => write!(f, "\nfit: {report}"),
            None => Ok(()),
        }
    }
}

/// Leaves out the data and the factorisation, which may be gigabytes.
impl fmt::Debug for Posterior {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Posterior")
            .field("parameters", &self.parameters())
            .field("solver", &self.solver())
            .field("rows", &self.rows())
            .field("log_marginal_likelihood", &self.log_marginal_likelihood())
            .field("jitter", &self.jitter())
            .finish_non_exhaustive()
    }
}
