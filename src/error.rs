//! The crate's one error type.

/// The result of every fallible call in this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong. Each message names the cause and a remedy; rows and columns count from 0.
///
/// ```
/// use gaussproc::kernel::Rbf;
/// use gaussproc::{Error, GaussianProcess};
///
/// let result = GaussianProcess::new(Rbf::new()).fit(&[0.0, 1.0], &[3.0, f64::NAN]);
/// assert!(matches!(result, Err(Error::InvalidValue { row: 1, .. })));
/// ```
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A number in the data cannot be used: NaN, infinite or out of range.
    #[error("`{argument}` holds {value:?} in row {row}; {remedy}")]
    InvalidValue {
        /// The argument that holds it.
        argument: &'static str,
        /// Its row.
        row: usize,
        /// The number itself.
        value: f64,
        /// What to do about it.
        remedy: String,
    },

    /// An argument has the wrong number of rows or columns.
    #[error("`{argument}` has {found} {unit} where {expected} are needed; {remedy}")]
    Shape {
        /// The argument at fault.
        argument: &'static str,
        /// What was counted, such as rows or columns.
        unit: &'static str,
        /// How many there are.
        found: usize,
        /// How many there should be.
        expected: usize,
        /// What to do about it.
        remedy: &'static str,
    },

    /// A hyperparameter, a setting or an argument as a whole cannot be used.
    #[error("`{name}` {problem}; {remedy}")]
    InvalidArgument {
        /// Its name, such as `rbf.length_scale[2]`.
        name: String,
        /// What is wrong with it.
        problem: String,
        /// What to do about it.
        remedy: String,
    },

    /// A model without noise was given two different targets at one input.
    #[error(
        "rows {first} and {second} have the same input but different targets, which a model \
         without noise cannot explain; add `Noise::new()` to the kernel, or average the two rows"
    )]
    ConflictingTargets {
        /// The earlier row.
        first: usize,
        /// The later row.
        second: usize,
    },

    /// A covariance matrix could not be factorised.
    #[error(
        "the covariance matrix is not positive definite; add or raise a `Noise` term, and check \
         that a kernel or matrix of your own is a valid covariance"
    )]
    NotPositiveDefinite,

    /// The approximation to a likelihood that is not normal did not settle.
    #[error(
        "the approximation to the likelihood did not converge; lower the kernel's variance, or add a `Noise` term"
    )]
    NotConverged,

    /// A result left the range of `f64`.
    #[error("{what} is not finite; bring the data and the hyperparameters nearer to 1 in size")]
    NotFinite {
        /// The quantity that overflowed.
        what: &'static str,
    },

    /// The job needs more memory than the model's limit allows.
    #[error(
        "{what} needs {}, over the memory limit of {}; raise the limit with \
         `GaussianProcess::with_memory_limit`, or {remedy}",
        size(*needed),
        size(*limit)
    )]
    MemoryLimit {
        /// The job and its size.
        what: String,
        /// The bytes that it needs.
        needed: u64,
        /// The bytes allowed.
        limit: u64,
        /// A cheaper way.
        remedy: &'static str,
    },

    /// This combination of kernel, solver, likelihood and call cannot work.
    #[error("{what}; {remedy}")]
    Unsupported {
        /// What cannot be done.
        what: String,
        /// What can.
        remedy: String,
    },

    /// The call was part of a [`Job`](crate::Job) that was cancelled. It has changed nothing.
    #[error("the job was cancelled; run the call in a new `Job` to try again")]
    Cancelled,

    /// A model's file is damaged, too large or in a newer format.
    #[error("the model's file {problem}; {remedy}")]
    InvalidFile {
        /// What is wrong with it.
        problem: String,
        /// What to do about it.
        remedy: &'static str,
    },

    /// The operating system could not read or write a model.
    #[error("could not {action}: {cause}; check the path, its permissions and the free space")]
    Io {
        /// What was tried, and on which file.
        action: String,
        /// The kind of failure.
        kind: std::io::ErrorKind,
        /// The system's own message.
        cause: String,
    },
}

impl Error {
    pub(crate) fn argument(
        name: impl Into<String>,
        problem: impl Into<String>,
        remedy: impl Into<String>,
    ) -> Self {
        Self::InvalidArgument {
            name: name.into(),
            problem: problem.into(),
            remedy: remedy.into(),
        }
    }

    pub(crate) fn unsupported(what: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self::Unsupported {
            what: what.into(),
            remedy: remedy.into(),
        }
    }

    /// Puts the name of what holds the argument at fault before its own.
    pub(crate) fn within(mut self, owner: &str) -> Self {
        if let Self::InvalidArgument { name, .. } = &mut self {
            *name = format!("{owner}.{name}");
        }
        self
    }

    /// Gives the argument at fault another name.
    pub(crate) fn of_argument(mut self, argument: &str) -> Self {
        if let Self::InvalidArgument { name, .. } = &mut self {
            *name = argument.into();
        }
        self
    }

    /// Counts a row from the start of the whole, when `rows` came before the part at fault.
    pub(crate) fn after_rows(mut self, rows: usize) -> Self {
        if let Self::InvalidValue { row, .. } = &mut self {
            *row += rows;
        }
        self
    }

    /// Whether other hyperparameters might succeed, so that a search should step back and go on.
    pub(crate) fn is_numerical(&self) -> bool {
        matches!(
            self,
            Self::NotPositiveDefinite | Self::NotConverged | Self::NotFinite { .. }
        )
    }
}

/// Fails with [`Error::Shape`] unless `found` is `expected`.
pub(crate) fn check_count(
    argument: &'static str,
    unit: &'static str,
    found: usize,
    expected: usize,
    remedy: &'static str,
) -> Result<()> {
    if found == expected {
        return Ok(());
    }
    Err(Error::Shape {
        argument,
        unit,
        found,
        expected,
        remedy,
    })
}

/// Fails with [`Error::InvalidValue`] at the first of `values` that is not `valid`.
pub(crate) fn check_values(
    argument: &'static str,
    values: &[f64],
    valid: impl Fn(f64) -> bool,
    remedy: &str,
) -> Result<()> {
    match values.iter().position(|&value| !valid(value)) {
        None => Ok(()),
        Some(row) => Err(Error::InvalidValue {
            argument,
            row,
            value: values[row],
            remedy: remedy.into(),
        }),
    }
}

/// Fails unless each of the `levels` is that of a finite quantile.
pub(crate) fn check_levels(levels: &[f64]) -> Result<()> {
    let remedy = "give a probability strictly between 0 and 1, such as 0.975";
    check_values("levels", levels, |level| 0.0 < level && level < 1.0, remedy)
}

/// Fails with [`Error::NotFinite`] unless all of `results` are finite.
pub(crate) fn check_finite<'a>(
    what: &'static str,
    results: impl IntoIterator<Item = &'a f64>,
) -> Result<()> {
    if results.into_iter().all(|value| value.is_finite()) {
        Ok(())
    } else {
        Err(Error::NotFinite { what })
    }
}

fn size(bytes: u64) -> String {
    let power = (bytes.max(1).ilog2() / 10).min(4);
    let unit = ["bytes", "KiB", "MiB", "GiB", "TiB"][power as usize];
    let amount = bytes as f64 / 1024_f64.powi(power as i32);
    format!("{} {unit}", (amount * 10.0).round() / 10.0)
}
