//! A process before it has seen data, as in a configuration file.

use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

use super::format::{self, Process};
use super::{kernel, solver, transform};
use crate::error::{Error, Result};
use crate::model::likelihood::Likelihood;
use crate::model::mean::Mean;
use crate::model::settings::Settings;
use crate::numeric::memory::MemoryLimit;
use crate::process::GaussianProcess;

/// Writes all its settings, in any format. A kernel or a mean of your own is an error, since it is code.
impl Serialize for GaussianProcess {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        describe(&self.settings)
            .map_err(ser::Error::custom)?
            .serialize(serializer)
    }
}

/// Reads its settings. Only the kernel is needed: see [the manual](crate::guide::saving#configuration-files).
impl<'de> Deserialize<'de> for GaussianProcess {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let settings = restore(Process::deserialize(deserializer)?).map_err(de::Error::custom)?;
        Ok(Self { settings })
    }
}

fn own_code() -> Error {
    Error::unsupported(
        "a kernel or a mean of your own is code, which a configuration cannot hold",
        "use built-in ones there, or build the process in your program",
    )
}

fn describe(settings: &Settings) -> Result<Process> {
    if !kernel::own_kernels(&settings.kernel).is_empty() {
        return Err(own_code());
    }
    let params = settings
        .params
        .iter()
        .map(|(name, param)| (name.clone(), (*param).into()));
    Ok(Process {
        kernel: kernel::describe(&settings.kernel),
        mean: match &settings.mean {
            Mean::Average => format::ChosenMean::Average,
            Mean::Zero => format::ChosenMean::Zero,
            Mean::Constant => format::ChosenMean::Constant,
            Mean::Linear => format::ChosenMean::Linear,
            Mean::LinearOn(columns) => format::ChosenMean::LinearOn(columns.clone()),
            Mean::Function(_) | Mean::Parametric(_) | Mean::Basis(_) => return Err(own_code()),
        },
        likelihood: settings.likelihood.into(),
        transform: transform::describe(settings.transform),
        solver: solver::describe_choice(settings.solver),
        params: params.collect(),
        values: settings.values.iter().cloned().collect(),
        memory_limit: Some(settings.memory_limit.0)
            .filter(|&bytes| bytes != MemoryLimit::DEFAULT.0),
    })
}

fn restore(process: Process) -> Result<Settings> {
    let params = process
        .params
        .into_iter()
        .map(|(name, param)| (name, param.into()));
    Ok(Settings {
        kernel: kernel::restore(process.kernel, &mut Vec::new()).map_err(|_| own_code())?,
        params: params.collect(),
        values: process.values.into_iter().collect(),
        mean: match process.mean {
            format::ChosenMean::Average => Mean::Average,
            format::ChosenMean::Zero => Mean::Zero,
            format::ChosenMean::Constant => Mean::Constant,
            format::ChosenMean::Linear => Mean::Linear,
            format::ChosenMean::LinearOn(columns) => Mean::LinearOn(columns),
        },
        likelihood: process.likelihood.into(),
        transform: transform::restore(process.transform)?,
        solver: solver::restore_choice(process.solver),
        memory_limit: process
            .memory_limit
            .map_or(MemoryLimit::DEFAULT, MemoryLimit),
    })
}

impl From<Likelihood> for format::Likelihood {
    fn from(likelihood: Likelihood) -> Self {
        match likelihood {
            Likelihood::Gaussian => Self::Gaussian,
            Likelihood::Bernoulli => Self::Bernoulli,
            Likelihood::Poisson => Self::Poisson,
            Likelihood::Binomial => Self::Binomial,
            Likelihood::NegativeBinomial => Self::NegativeBinomial,
            Likelihood::StudentT => Self::StudentT,
            Likelihood::Categorical => Self::Categorical,
        }
    }
}

impl From<format::Likelihood> for Likelihood {
    fn from(likelihood: format::Likelihood) -> Self {
        match likelihood {
            format::Likelihood::Gaussian => Self::Gaussian,
            format::Likelihood::Bernoulli => Self::Bernoulli,
            format::Likelihood::Poisson => Self::Poisson,
            format::Likelihood::Binomial => Self::Binomial,
            format::Likelihood::NegativeBinomial => Self::NegativeBinomial,
            format::Likelihood::StudentT => Self::StudentT,
            format::Likelihood::Categorical => Self::Categorical,
        }
    }
}
