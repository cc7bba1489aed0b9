//! Everything that a user chooses about a model, as plain data.

use crate::kernel::{Expression, Term};
use crate::{Error, Mean, Result};

/// How the linear algebra is done.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
#[non_exhaustive]
pub enum Solver {
    /// The fastest exact solver for the kernel and the data.
    #[default]
    Auto,
    /// Cholesky factorisation: exact for any kernel, in O(n³) time and 8·n² bytes.
    Dense,
}

#[derive(Debug, Clone)]
pub(crate) struct Settings {
    pub(crate) kernel: Term,
    /// Values by name, which replace the kernel's own.
    pub(crate) values: Vec<(String, f64)>,
    pub(crate) mean: Mean,
    pub(crate) solver: Solver,
    pub(crate) memory_limit: MemoryLimit,
}

impl Settings {
    pub(crate) fn new(kernel: Term) -> Self {
        Self {
            kernel,
            values: Vec::new(),
            mean: Mean::default(),
            solver: Solver::default(),
            memory_limit: MemoryLimit(8 << 30),
        }
    }

    pub(crate) fn expression(&self, columns: usize) -> Result<Expression> {
        Expression::new(&self.kernel, columns)?.with_values(&self.values)
    }
}

/// The bytes that one job's matrices may take.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct MemoryLimit(pub(crate) u64);

impl MemoryLimit {
    /// Refuses a job that holds `rows · columns` numbers, if those do not fit.
    pub(crate) fn check(
        self,
        (rows, columns): (usize, usize),
        what: impl FnOnce() -> String,
        remedy: &'static str,
    ) -> Result<()> {
        let numbers = (rows as u64).saturating_mul(columns as u64);
        let needed = numbers.saturating_mul(size_of::<f64>() as u64);
        if needed <= self.0.min(isize::MAX as u64) {
            return Ok(());
        }
        Err(Error::MemoryLimit {
            what: what(),
            needed,
            limit: self.0,
            remedy,
        })
    }

    /// Refuses a full covariance matrix that does not fit beside its root and their work space.
    pub(crate) fn check_joint(self, points: usize) -> Result<()> {
        let what = || format!("the joint distribution of {points} points");
        let remedy = "ask for fewer points at a time; `predict` takes any number";
        self.check((points, points.saturating_mul(3)), what, remedy)
    }

    /// Refuses draws that do not fit.
    pub(crate) fn check_draws(self, count: usize, points: usize) -> Result<()> {
        let what = || format!("making {count} draws at {points} points");
        self.check((count, points.max(1)), what, "ask for fewer at a time")
    }
}
