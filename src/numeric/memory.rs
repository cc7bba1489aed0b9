//! The limit on what one job may allocate.

use crate::error::{Error, Result};

/// The bytes that one job's matrices may take.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct MemoryLimit(pub(crate) u64);

impl MemoryLimit {
    pub(crate) const DEFAULT: Self = Self(8 << 30);

    /// Whether `rows · columns` numbers fit.
    pub(crate) fn fits(self, shape: (usize, usize)) -> bool {
        self.check(shape, String::new, "").is_ok()
    }

    /// How many numbers fit.
    pub(crate) fn numbers(self) -> usize {
        (self.0.min(isize::MAX as u64) / 8) as usize
    }

    /// The greatest size at which this many square `matrices` fit.
    pub(crate) fn side(self, matrices: usize) -> usize {
        (self.numbers() / matrices.max(1)).isqrt()
    }

    /// Refuses a job that holds `rows · columns` numbers, if those do not fit.
    pub(crate) fn check(
        self,
        (rows, columns): (usize, usize),
        what: impl FnOnce() -> String,
        remedy: &'static str,
    ) -> Result<()> {
        let numbers = (rows as u64).saturating_mul(columns as u64);
        let needed = numbers.saturating_mul(size_of::<f64>() as u64);
        // No allocation may pass `isize::MAX`, which on 32 bits is under the default limit.
        let limit = self.0.min(isize::MAX as u64);
        if needed <= limit {
            return Ok(());
        }
        Err(Error::MemoryLimit {
            what: what(),
            needed,
            limit,
            remedy,
        })
    }

    /// Refuses a full covariance matrix that does not fit beside its root and their work space.
    pub(crate) fn check_joint(self, points: usize) -> Result<()> {
        let what = || format!("the joint distribution of {points} points");
        let remedy = "ask for fewer points at a time; `predict` takes any number";
        self.check((points, points.saturating_mul(3)), what, remedy)
    }

    /// Refuses what a solver holds for a joint distribution, if that does not fit.
    pub(crate) fn check_cross(
        self,
        shape: (usize, usize),
        what: impl FnOnce() -> String,
    ) -> Result<()> {
        self.check(shape, what, "ask for fewer points at a time")
    }

    /// Refuses draws that do not fit.
    pub(crate) fn check_draws(self, count: usize, points: usize) -> Result<()> {
        let what = || format!("making {count} draws at {points} points");
        self.check((count, points.max(1)), what, "ask for fewer at a time")
    }
}
