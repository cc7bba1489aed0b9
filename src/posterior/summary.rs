//! A posterior, written out for people.

use std::fmt;

use super::Posterior;
use super::report::NOTABLE_WIDENING;
use crate::model::mean::Mean;
use crate::numeric::rounded::Rounded;

impl Posterior {
    /// `name = value` for the parameter at `index`.
    fn assignment(&self, index: usize) -> String {
        let name = &self.model.parameters[index].name;
        format!("{name} = {}", Rounded(self.estimates[index]))
    }

    fn write_mean(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let model = &self.model;
        let Ok(given) = self.given() else {
            return f.write_str("not known");
        };
        let solution = &given.solutions[0];
        if model.latents > 1 {
            return f.write_str("one for each class");
        }
        let Some((intercept, slopes)) = solution.targets.trend.coefficients(solution.beta()) else {
            let own = Vec::from_iter(
                model
                    .places
                    .mean
                    .clone()
                    .map(|index| self.assignment(index)),
            );
            return match model.settings.mean {
                Mean::Parametric(_) => write!(f, "a function with {}", own.join(", ")),
                Mean::Function(_) => f.write_str("a given function"),
                _ => f.write_str("one for each output"),
            };
        };
        write!(f, "{}", Rounded(intercept))?;
        let is_basis = matches!(model.settings.mean, Mean::Basis(_));
        let letter = if is_basis { 'h' } else { 'x' };
        for c in model
            .settings
            .mean
            .sloping(slopes.len())
            .unwrap_or_default()
        {
            let sign = if slopes[c] < 0.0 { '-' } else { '+' };
            write!(f, " {sign} {} {letter}[{c}]", Rounded(slopes[c].abs()))?;
        }
        Ok(())
    }
}

impl fmt::Display for Posterior {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let formula = (self.model.expression).formula(&self.model.parameters, &self.estimates);
        write!(f, "kernel: {formula}\nmean: ")?;
        self.write_mean(f)?;
        if self.warp().is_some() {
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
            write!(f, "\nlikelihood: {likelihood:?}")?;
            let y = &self.first.data.y;
            let intervals = (0..y.values.len())
                .filter_map(|row| y.interval(row))
                .count();
            if intervals > 0 {
                write!(f, ", with {intervals} readings between two ends")?;
            }
            if let Some(index) = self.model.places.likelihood {
                write!(f, "; {}", self.assignment(index))?;
            }
        }
        write!(f, "\nsolver: {}, on {} points", self.plan, self.rows())?;
        let copies = self.first.data.rows() - self.first.solutions[0].targets.rows();
        if copies > 0 {
            write!(f, ", or {} without copies", self.rows() - copies)?;
        }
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
            None if self.allowances.widening < NOTABLE_WIDENING => Ok(()),
            None => write!(
                f,
                "\nvariances widened {:.2} times",
                self.allowances.widening
            ),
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
