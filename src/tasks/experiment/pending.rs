//! Which pending point a told one stands for.

use super::state::Experiment;
use crate::error::{Error, Result};
use crate::tasks::search::{Region, Rounding};

/// The share of each range within which a told point is a pending one, as it was set.
const AS_SET: f64 = 0.06;

impl Experiment {
    /// Forgets a pending `point` that will not be tried.
    ///
    /// **Cost:** O(d) for each pending point.
    ///
    /// # Errors
    /// If it is not pending.
    pub fn withdraw(&mut self, point: &[f64]) -> Result<()> {
        self.check(point)?;
        let nearest = self.nearest_pending(point);
        let found =
            nearest.filter(|&k| is_same(&Region::new(&self.variables), &self.pending[k], point));
        let not_pending = || Error::argument("point", "is not pending", "pass one of `pending()`");
        self.pending.remove(found.ok_or_else(not_pending)?);
        Ok(())
    }

    /// The nearest one to a `point`, if it is near enough to have been set so.
    fn nearest_pending(&self, point: &[f64]) -> Option<usize> {
        let region = self.region();
        let place = region.place(point);
        let distance = |pending: &Vec<f64>| {
            let differences = region.place(pending).into_iter().zip(&place);
            differences.map(|(a, b)| (a - b).abs()).fold(0.0, f64::max)
        };
        let distances = self.pending.iter().map(distance).enumerate();
        let (found, distance) = distances.min_by(|a, b| a.1.total_cmp(&b.1))?;
        (distance <= AS_SET).then_some(found)
    }

    /// Removes any pending point that a `told` one stands for, and learns from it how settings are rounded.
    pub(super) fn settle(&mut self, told: &[f64]) {
        let Some(found) = self.nearest_pending(told) else {
            return;
        };
        let widened = |(own, (&asked, &told)): (&Rounding, (&f64, &f64))| own.widened(asked, told);
        let asked = &self.pending[found];
        let mut rounding = Vec::from_iter(
            self.rounding
                .iter()
                .zip(asked.iter().zip(told))
                .map(widened),
        );
        // A second result at one point is a retry, unless what was asked would be rounded to it.
        if self.trials.iter().any(|trial| trial.point == told) {
            let halfway = Vec::from_iter(asked.iter().zip(told).map(|(a, b)| a.midpoint(*b)));
            let is_rounded = self.rounding.iter().any(|own| !own.is_none());
            if !is_same(
                &self.region(),
                if is_rounded { &halfway } else { asked },
                told,
            ) {
                return;
            }
        }
        // A new value that was set exactly shows that any earlier difference was no rounding.
        for (c, own) in rounding.iter_mut().enumerate() {
            let is_new = self.trials.iter().all(|trial| trial.point[c] != told[c]);
            if asked[c] == told[c] && is_new && self.variables[c].is_inner(told[c]) {
                *own = Rounding::default();
            }
        }
        self.rounding = rounding;
        self.pending.remove(found);
    }
}

fn is_same(region: &Region, a: &[f64], b: &[f64]) -> bool {
    region.is_same(&region.place(a), &region.place(b))
}
