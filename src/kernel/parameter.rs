//! How a kernel describes a hyperparameter.

use crate::Param;
use crate::param::Domain;

/// What kind of quantity a hyperparameter is. Its automatic value, bounds and starts follow from
/// this and the data.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Role {
    /// A positive amplitude. Scaling all of a kernel's variances must scale the kernel alike.
    Variance,
    /// A positive distance, in the units of the input.
    Length,
    /// The positive length of a cycle, in the units of the input.
    Period,
    /// A positive number without units, typically near 1.
    Shape,
    /// A number of either sign without units, typically near 0.
    Real,
    /// A place in one column, which is never learnt. The automatic one is the column's mean.
    Centre,
}

/// One hyperparameter of a kernel.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Parameter {
    /// Its name within the kernel, such as `length_scale`.
    pub name: String,
    /// What kind of quantity it is.
    pub role: Role,
    /// What the user said about it.
    pub param: Param,
    /// The column that it belongs to, if it is not for all of them.
    pub column: Option<usize>,
}

impl Parameter {
    /// A parameter for all columns.
    pub fn new(name: impl Into<String>, role: Role, param: impl Into<Param>) -> Self {
        Self {
            name: name.into(),
            role,
            param: param.into(),
            column: None,
        }
    }

    /// Ties it to one column, whose number then ends its full name, as in `rbf.length_scale[2]`.
    #[must_use]
    pub fn of_column(self, column: usize) -> Self {
        Self {
            column: Some(column),
            ..self
        }
    }

    pub(crate) fn domain(&self) -> Domain {
        match self.role {
            Role::Variance => Domain::NotNegative,
            Role::Length | Role::Period | Role::Shape => Domain::Positive,
            Role::Real | Role::Centre => Domain::Real,
        }
    }

    pub(crate) fn is_positive(&self) -> bool {
        self.domain() != Domain::Real
    }

    pub(crate) fn is_free(&self) -> bool {
        !self.param.fixed && self.role != Role::Centre
    }
}
