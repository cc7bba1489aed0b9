//! The machines that share a fit. Sums are their only messages.

use crate::error::{Error, Result};
use crate::numeric::simd;

/// Every rank must make the same calls in the same order.
#[derive(Clone, Copy)]
pub(crate) struct Ranks<'a> {
    pub(crate) own: usize,
    pub(crate) count: usize,
    /// Replaces each number by its sum over the ranks.
    pub(crate) sum: &'a dyn Fn(&mut [f64]),
}

impl Ranks<'_> {
    pub(crate) const ALONE: Ranks<'static> = Ranks {
        own: 0,
        count: 1,
        sum: &|_| {},
    };

    /// Each rank's `value`.
    pub(crate) fn gather(self, value: f64) -> Vec<f64> {
        let mut all = vec![0.0; self.count];
        all[self.own] = value;
        (self.sum)(&mut all);
        all
    }

    pub(crate) fn total(self, value: f64) -> f64 {
        simd::sum(&self.gather(value))
    }

    /// The greatest of every rank's `values`, or the least `f64` if there are none.
    pub(crate) fn greatest(self, values: impl IntoIterator<Item = f64>) -> f64 {
        let own = values.into_iter().fold(f64::MIN, f64::max);
        self.gather(own).into_iter().fold(f64::MIN, f64::max)
    }

    /// The `numbers` of the one rank that has any.
    pub(crate) fn share(self, mut numbers: Vec<f64>) -> Vec<f64> {
        numbers.resize(self.total(numbers.len() as f64) as usize, 0.0);
        (self.sum)(&mut numbers);
        numbers
    }

    /// `result`, or else the error of the first rank that has one.
    pub(crate) fn agree<T>(self, result: Result<T>) -> Result<T> {
        if self.count == 1 {
            return result;
        }
        let failures = self.gather(f64::from(result.is_err()));
        let Some(first) = failures.iter().position(|&failed| failed > 0.0) else {
            return result;
        };
        let own = match &result {
            Err(error) if first == self.own => error.to_string(),
            _ => String::new(),
        };
        let bytes = self.share(own.bytes().map(f64::from).collect());
        let bytes = Vec::from_iter(bytes.into_iter().map(|byte| byte as u8));
        let message = String::from_utf8_lossy(&bytes);
        let problem = format!("failed on rank {first}, where {message}");
        result.and(Err(Error::argument(
            "sets",
            problem,
            "mend that on its rank",
        )))
    }
}
