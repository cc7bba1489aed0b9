//! What the built-in kernels' builders share.

use crate::error::{Error, Result};
use crate::parameter::{Param, Parameter, Role};

/// A parameter that is shared by all columns or repeated for each.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum PerColumn {
    Shared(Param),
    Repeated(Param),
    Listed(Vec<Param>),
}

impl Default for PerColumn {
    fn default() -> Self {
        Self::Shared(Param::auto())
    }
}

impl PerColumn {
    pub(super) fn set(&mut self, param: Param) {
        *self = match self {
            Self::Shared(_) => Self::Shared(param),
            _ => Self::Repeated(param),
        };
    }

    pub(super) fn repeat(&mut self) {
        if let Self::Shared(param) = *self {
            *self = Self::Repeated(param);
        }
    }

    pub(super) fn parameters(
        &self,
        name: &str,
        role: Role,
        columns: usize,
    ) -> Result<Vec<Parameter>> {
        let of_column = |(c, param)| Parameter::new(name, role, param).of_column(c);
        match self {
            Self::Shared(param) => Ok(vec![Parameter::new(name, role, *param)]),
            Self::Repeated(param) => Ok((0..columns).map(|c| of_column((c, *param))).collect()),
            Self::Listed(list) if list.len() == columns => {
                Ok(list.iter().copied().enumerate().map(of_column).collect())
            }
            Self::Listed(list) => Err(Error::argument(
                name,
                format!("has {} values for {columns} columns", list.len()),
                "give one for each column of `x` that the kernel sees",
            )),
        }
    }

    /// The number of parameters.
    pub(super) fn count(&self, columns: usize) -> usize {
        self.index(columns.saturating_sub(1)) + 1
    }

    /// Which of the parameters belongs to `column`.
    pub(super) fn index(&self, column: usize) -> usize {
        match self {
            Self::Shared(_) => 0,
            _ => column,
        }
    }

    /// The value for each column, from the `values` of these parameters.
    pub(super) fn each(&self, values: &[f64], columns: usize) -> impl Iterator<Item = f64> {
        (0..columns).map(|c| values[self.index(c)])
    }
}

/// The builder of a variance, given the path to its field.
macro_rules! variance_builder {
    ($($field:tt).+) => {
        /// Sets the variance v, as a number or a [`Param`](crate::Param).
        #[must_use]
        pub fn variance(mut self, variance: impl Into<crate::parameter::Param>) -> Self {
            self.$($field).+ = variance.into();
            self
        }
    };
}

/// The builders of length scales, given the path to their field.
macro_rules! length_builders {
    ($($field:tt).+) => {
        /// Sets the length scale l, as a number or a [`Param`](crate::Param). With
        /// [`Self::ard`] it is that of every column.
        #[must_use]
        pub fn length_scale(mut self, length_scale: impl Into<crate::parameter::Param>) -> Self {
            self.$($field).+.set(length_scale.into());
            self
        }

        /// Gives each column a length scale of its own (automatic relevance determination).
        /// Columns in different units need this.
        #[doc(alias("automatic relevance determination", "anisotropic"))]
        #[must_use]
        pub fn ard(mut self) -> Self {
            self.$($field).+.repeat();
            self
        }

        /// Sets one length scale for each column.
        #[must_use]
        pub fn length_scales(self, values: impl IntoIterator<Item = f64>) -> Self {
            self.length_scale_params(values.into_iter().map(crate::parameter::Param::new))
        }

        /// Sets one length scale for each column, with its own bounds or prior.
        #[must_use]
        pub fn length_scale_params(
            mut self,
            params: impl IntoIterator<Item = crate::parameter::Param>,
        ) -> Self {
            self.$($field).+ = super::builders::PerColumn::Listed(params.into_iter().collect());
            self
        }
    };
}

pub(super) use {length_builders, variance_builder};
