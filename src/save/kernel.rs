//! Kernels to and from their form in a file.

use std::any::Any;

use super::format::{self, Centre, Form};
use crate::kernel::{
    self, Constant, Coregional, Cosine, Linear, Matern12, Matern32, Matern52, Noise,
};
use crate::kernel::{
    MOST_OUTPUTS, Oscillator, PerColumn, Periodic, Radial, RationalQuadratic, Rbf, Term,
};
use crate::prior::Family;
use crate::{Error, Param, Prior, Result};

/// About what a parameter takes in memory, beyond the names that the user chose.
const PARAMETER_BYTES: usize = 256;

/// The most that a kernel's parameters may take, if each of its parts has one for each column.
const MOST_BYTES: usize = 1 << 28;

/// The error for code, which a file cannot hold.
pub(super) fn not_data(what: &str) -> Error {
    Error::unsupported(
        format!("{what} is your own code, which a file cannot hold"),
        "store `parameters()` and the data yourself, then rebuild the model with \
         `GaussianProcess::with_values` and `condition`",
    )
}

pub(super) fn describe(term: &Term) -> Result<format::Kernel> {
    let all = |terms: &[Term]| terms.iter().map(describe).collect::<Result<_>>();
    let form = match &term.form {
        kernel::Form::Sum(terms) => Form::Sum(all(terms)?),
        kernel::Form::Product(factors) => Form::Product(all(factors)?),
        kernel::Form::Single(single) => built_in(&**single)
            .ok_or_else(|| not_data(&format!("the kernel `{}`", kernel::Kernel::name(term))))?,
    };
    Ok(format::Kernel {
        name: term.name.clone(),
        columns: term.columns.clone(),
        form,
    })
}

fn built_in(kernel: &dyn Any) -> Option<Form> {
    macro_rules! by_type {
        ($($kind:ident($k:ident) => $form:expr,)+) => {
            None$(.or_else(|| kernel.downcast_ref().map(|$k: &$kind| $form)))+
        };
    }
    let radial = |k: &Radial| format::Radial {
        variance: k.variance.into(),
        length_scale: (&k.lengths).into(),
    };
    by_type! {
        Rbf(k) => Form::Rbf(radial(&k.inner)),
        Matern12(k) => Form::Matern12(radial(&k.inner)),
        Matern32(k) => Form::Matern32(radial(&k.inner)),
        Matern52(k) => Form::Matern52(radial(&k.inner)),
        RationalQuadratic(k) => Form::RationalQuadratic {
            variance: k.inner.variance.into(),
            length_scale: (&k.inner.lengths).into(),
            alpha: k.inner.shape[0].param.into(),
        },
        Periodic(k) => Form::Periodic {
            variance: k.variance.into(),
            length_scale: (&k.lengths).into(),
            period: k.period.into(),
        },
        Cosine(k) => Form::Cosine { variance: k.variance.into(), period: k.period.into() },
        Oscillator(k) => Form::Oscillator {
            variance: k.variance.into(),
            period: k.period.into(),
            quality: k.quality.into(),
        },
        Linear(k) => Form::Linear { variance: (&k.variances).into(), centre: centre(&k.centres) },
        Coregional(k) => Form::Coregional {
            outputs: k.outputs,
            variance: k.variance.into(),
            correlated: k.is_correlated,
        },
        Constant(k) => Form::Constant { variance: k.variance.into() },
        Noise(k) => Form::Noise { variance: k.variance.into() },
    }
}

fn centre(centres: &PerColumn) -> Centre {
    match centres {
        PerColumn::Shared(one) | PerColumn::Repeated(one) => {
            one.value.map_or(Centre::Auto, Centre::Repeated)
        }
        PerColumn::Listed(list) => Centre::Listed(list.iter().filter_map(|p| p.value).collect()),
    }
}

pub(super) fn restore(kernel: format::Kernel) -> Term {
    macro_rules! radial {
        ($kernel:expr, $variance:expr, $lengths:expr) => {{
            let mut kernel = $kernel.variance($variance);
            kernel.inner.lengths = $lengths.into();
            Term::new(kernel)
        }};
    }
    let all = |kernels: Vec<format::Kernel>| kernels.into_iter().map(restore).collect();
    let term = match kernel.form {
        Form::Sum(terms) => kernel::Form::Sum(all(terms)).into(),
        Form::Product(factors) => kernel::Form::Product(all(factors)).into(),
        Form::Rbf(k) => radial!(Rbf::new(), k.variance, k.length_scale),
        Form::Matern12(k) => radial!(Matern12::new(), k.variance, k.length_scale),
        Form::Matern32(k) => radial!(Matern32::new(), k.variance, k.length_scale),
        Form::Matern52(k) => radial!(Matern52::new(), k.variance, k.length_scale),
        Form::RationalQuadratic {
            variance,
            length_scale,
            alpha,
        } => {
            let shaped = RationalQuadratic::new().alpha(alpha);
            radial!(shaped, variance, length_scale)
        }
        Form::Periodic {
            variance,
            length_scale,
            period,
        } => {
            let mut periodic = Periodic::new().variance(variance).period(period);
            periodic.lengths = length_scale.into();
            Term::new(periodic)
        }
        Form::Cosine { variance, period } => {
            Term::new(Cosine::new().variance(variance).period(period))
        }
        Form::Oscillator {
            variance,
            period,
            quality,
        } => {
            let oscillator = Oscillator::new().variance(variance).period(period);
            Term::new(oscillator.quality(quality))
        }
        Form::Linear { variance, centre } => {
            let mut linear = match centre {
                Centre::Auto => Linear::new(),
                Centre::Repeated(centre) => Linear::new().centre(centre),
                Centre::Listed(centres) => Linear::new().centres(centres),
            };
            linear.variances = variance.into();
            Term::new(linear)
        }
        Form::Coregional {
            outputs,
            variance,
            correlated,
        } => {
            let new = if correlated {
                Coregional::new
            } else {
                Coregional::independent
            };
            Term::new(new(outputs).variance(variance))
        }
        Form::Constant { variance } => Term::new(Constant::new().variance(variance)),
        Form::Noise { variance } => Term::new(Noise::new().variance(variance)),
    };
    Term {
        name: kernel.name,
        columns: kernel.columns,
        ..term
    }
}

/// Refuses a kernel that is brief in a file, but vast once it is laid out for `columns` columns.
pub(super) fn check_size(kernel: &format::Kernel, columns: usize) -> Result<()> {
    fn bytes(kernel: &format::Kernel, each: usize, columns: usize) -> usize {
        let each = each.saturating_add(kernel.name.as_ref().map_or(0, String::len));
        let columns = kernel.columns.as_ref().map_or(columns, Vec::len);
        match &kernel.form {
            Form::Sum(parts) | Form::Product(parts) => (parts.iter())
                .map(|part| bytes(part, each, columns))
                .fold(each.saturating_mul(columns), usize::saturating_add),
            Form::Coregional { outputs, .. } => {
                each.saturating_mul(columns.max(MOST_OUTPUTS.min(*outputs).pow(2)))
            }
            // `Noise` has a parameter for each output.
            _ => each.saturating_mul(columns.max(MOST_OUTPUTS)),
        }
    }
    if bytes(kernel, PARAMETER_BYTES, columns) <= MOST_BYTES {
        return Ok(());
    }
    Err(Error::InvalidFile {
        problem: format!("has too large a kernel for its {columns} columns"),
        remedy: "keep kernels times columns under a million, and names short",
    })
}

impl From<&PerColumn> for format::PerColumn {
    fn from(params: &PerColumn) -> Self {
        match params {
            PerColumn::Shared(one) => Self::Shared((*one).into()),
            PerColumn::Repeated(one) => Self::Repeated((*one).into()),
            PerColumn::Listed(list) => Self::Listed(list.iter().map(|&p| p.into()).collect()),
        }
    }
}

impl From<format::PerColumn> for PerColumn {
    fn from(params: format::PerColumn) -> Self {
        match params {
            format::PerColumn::Shared(one) => Self::Shared(one.into()),
            format::PerColumn::Repeated(one) => Self::Repeated(one.into()),
            format::PerColumn::Listed(list) => {
                Self::Listed(list.into_iter().map(Param::from).collect())
            }
        }
    }
}

impl From<Param> for format::Param {
    fn from(param: Param) -> Self {
        let finite = |bound: f64| bound.is_finite().then_some(bound);
        Self {
            given: param.value,
            fixed: param.fixed,
            bounds: param.bounds.map(|(lower, upper)| format::Bounds {
                lower: finite(lower),
                upper: finite(upper),
            }),
            prior: param.prior.map(|Prior(family)| match family {
                Family::LogNormal { mu, sigma } => format::Prior::LogNormal { mu, sigma },
                Family::Gamma { shape, rate } => format::Prior::Gamma { shape, rate },
                Family::InverseGamma { shape, scale } => {
                    format::Prior::InverseGamma { shape, scale }
                }
                Family::HalfNormal { scale } => format::Prior::HalfNormal { scale },
                Family::Normal { mean, deviation } => format::Prior::Normal { mean, deviation },
            }),
        }
    }
}

impl From<format::Param> for Param {
    fn from(param: format::Param) -> Self {
        Self {
            value: param.given,
            fixed: param.fixed,
            bounds: param.bounds.map(|format::Bounds { lower, upper }| {
                (
                    lower.unwrap_or(f64::NEG_INFINITY),
                    upper.unwrap_or(f64::INFINITY),
                )
            }),
            prior: param.prior.map(|prior| match prior {
                format::Prior::LogNormal { mu, sigma } => Prior::log_normal(mu, sigma),
                format::Prior::Gamma { shape, rate } => Prior::gamma(shape, rate),
                format::Prior::InverseGamma { shape, scale } => Prior::inverse_gamma(shape, scale),
                format::Prior::HalfNormal { scale } => Prior::half_normal(scale),
                format::Prior::Normal { mean, deviation } => Prior::normal(mean, deviation),
            }),
        }
    }
}
