//! How the parts of a model describe their hyperparameters, and the model's table of them all.

use std::collections::HashSet;
use std::ops::{Deref, DerefMut, Range};

use super::param::{Domain, Param};
use crate::error::{Error, Result};

/// What kind of quantity a hyperparameter is. Its automatic value, bounds and starts follow from
/// this and the data.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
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
    /// A place along one column, such as that of a change. `fit` scans the column for it.
    Location,
    /// An angle in radians, whose effect repeats every half turn.
    Angle,
    /// A place in one column, which is never learnt. The automatic one is the column's mean.
    Centre,
    /// As [`Self::Centre`], but the automatic value is the column's least.
    Least,
    /// As [`Self::Centre`], but the automatic value is the column's greatest.
    Greatest,
}

/// One hyperparameter of a kernel, or of another part of a model.
///
/// ```
/// use gaussproc::Param;
/// use gaussproc::kernel::{Parameter, Role};
///
/// let length = Parameter::new("length_scale", Role::Length, Param::auto()).of_column(2);
/// assert_eq!(length.column, Some(2));
/// ```
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Parameter {
    /// Its name within the kernel, such as `length_scale`.
    pub name: String,
    /// What kind of quantity it is.
    pub role: Role,
    /// Its value, bounds and prior, as the user gave them.
    pub param: Param,
    /// The column that it belongs to, if it is not for all of them.
    pub column: Option<usize>,
    /// The automatic value of a shape.
    pub(crate) typical: f64,
    /// The greatest value at which its kernel can be computed.
    pub(crate) ceiling: f64,
}

impl Parameter {
    /// A parameter for all columns.
    pub fn new(name: impl Into<String>, role: Role, param: impl Into<Param>) -> Self {
        Self {
            name: name.into(),
            role,
            param: param.into(),
            column: None,
            typical: 1.0,
            ceiling: f64::INFINITY,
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
            Role::Real
            | Role::Location
            | Role::Angle
            | Role::Centre
            | Role::Least
            | Role::Greatest => Domain::Real,
        }
    }

    /// Fails unless `param` suits it.
    pub(crate) fn check(&self, param: Param) -> Result<()> {
        param.check(&self.name, self.domain())?;
        let least = param.value.or(param.bounds.map(|(lower, _)| lower));
        let Some(least) = least.filter(|&least| least > self.ceiling) else {
            return Ok(());
        };
        let remedy = format!(
            "give at most {:e}, past which nothing changes",
            self.ceiling
        );
        Err(Error::argument(
            &self.name,
            format!("is at least {least:e}"),
            remedy,
        ))
    }

    pub(crate) fn is_positive(&self) -> bool {
        self.domain() != Domain::Real
    }

    pub(crate) fn is_free(&self) -> bool {
        !self.param.fixed && !matches!(self.role, Role::Centre | Role::Least | Role::Greatest)
    }
}

/// Every hyperparameter of a model, under its full name. Each part appends its own and keeps their
/// places, and a list of values or derivatives has the same order.
#[derive(Debug, Clone, Default)]
pub(crate) struct Parameters(Vec<Parameter>);

impl Parameters {
    /// Appends the parameters of the part named `owner`, and returns their places.
    pub(crate) fn append(&mut self, owner: &str, parameters: Vec<Parameter>) -> Range<usize> {
        let start = self.0.len();
        for mut parameter in parameters {
            parameter.name = match parameter.column {
                Some(column) => format!("{owner}.{}[{column}]", parameter.name),
                None => format!("{owner}.{}", parameter.name),
            };
            self.0.push(parameter);
        }
        start..self.0.len()
    }

    /// The place of the parameter with this full name.
    pub(crate) fn find(&self, name: &str) -> Result<usize> {
        let names = || self.iter().map(|p| p.name.as_str());
        names().position(|known| known == name).ok_or_else(|| {
            let remedy = format!("use one of {}", Vec::from_iter(names()).join(", "));
            Error::argument(name, "is not a parameter of this model", remedy)
        })
    }

    /// What the user said about the parameter at `index`.
    pub(crate) fn param_mut(&mut self, index: usize) -> &mut Param {
        &mut self.0[index].param
    }

    /// The names of those that are learnt.
    pub(crate) fn free_names(&self) -> Vec<String> {
        let free = self.iter().filter(|parameter| parameter.is_free());
        free.map(|parameter| parameter.name.clone()).collect()
    }

    /// Each name beside its element of `values`.
    pub(crate) fn named(&self, values: &[f64]) -> Vec<(String, f64)> {
        let names = self.iter().map(|p| p.name.clone());
        names.zip(values.iter().copied()).collect()
    }

    /// Fails unless every name is distinct, and all that was said suits its parameter.
    pub(crate) fn check(&self) -> Result<()> {
        let mut seen = HashSet::new();
        for parameter in self.iter() {
            parameter.check(parameter.param)?;
            if !seen.insert(&parameter.name) {
                let remedy = "give each parameter of a kernel its own name";
                return Err(Error::argument(&parameter.name, "occurs twice", remedy));
            }
        }
        Ok(())
    }
}

impl Deref for Parameters {
    type Target = [Parameter];

    fn deref(&self) -> &[Parameter] {
        &self.0
    }
}

impl DerefMut for Parameters {
    fn deref_mut(&mut self) -> &mut [Parameter] {
        &mut self.0
    }
}
