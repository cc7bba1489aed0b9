//! A least value that no run can pass, and what it makes of the trials.

use super::ends::{Account, Ends};
use super::quantity::{Quantity, Role};
use super::readings::Readings;
use super::scale::Scale;
use crate::error::Result;
use crate::numeric::slices;
use crate::tasks::search::Variable;

pub(super) struct Floor {
    value: f64,
    /// A code is never read by mistake, whereas noise can carry a reading to a limit.
    is_code: bool,
    smooth: Quantity,
}

impl Floor {
    /// The least of some `readings`, unless it is most likely a measurement. The `curve` is their best scale.
    pub(super) fn learn(
        variables: &[Variable],
        readings: &Readings,
        curve: Scale,
    ) -> Result<Option<Self>> {
        let value = slices::ends(&readings.y).0;
        let ends = Ends::learn(variables, readings, curve, |end| Ok(end == value))?;
        let Some(ends) = ends.filter(|ends| ends.with(Account::Measured).0 != value) else {
            return Ok(None);
        };
        Ok(Some(Self {
            value,
            is_code: ends.with(Account::Code).0 == value,
            smooth: ends.censored(&Role::Trade.conditioned(readings))?,
        }))
    }

    /// What is believed of the true value behind each of some `readings`.
    pub(super) fn values(&self, readings: &Readings) -> Result<Vec<f64>> {
        let believed = |(median, &y): (f64, &f64)| match self.is_code {
            true if y == self.value => y,
            true => median.max(self.value.next_up()),
            false => median.max(self.value),
        };
        let medians = self.smooth.medians(&readings.x)?;
        Ok(medians.into_iter().zip(&readings.y).map(believed).collect())
    }
}
