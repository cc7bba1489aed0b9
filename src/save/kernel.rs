//! Kernels to and from their form in a file.

use std::sync::Arc;

use serde_json::{Map, json};

use super::format::{self, Centre, Form, damaged};
use crate::error::{Error, Result};
use crate::kernel::{
    self, Axes, Categories, ChangePoint, Constant, Coregional, Cosine, Field, IntegratedRandomWalk,
    Kernel, Linear, MOST_OUTPUTS, Matern, Matern12, Matern32, Matern52, Noise, NoiseShape,
    Oscillator, PerColumn, Periodic, RandomWalk, RationalQuadratic, Rbf, Recipe, Term,
};
use crate::parameter::Param;
use crate::parameter::prior::{Family, Prior};

/// About what a parameter takes in memory, beyond the names that the user chose.
const PARAMETER_BYTES: usize = 256;

/// The most that a kernel's parameters may take, if each of its parts has one for each column.
const MOST_BYTES: usize = 1 << 28;

/// The error for code that a file needs and cannot hold.
pub(super) fn needs_code(what: &str) -> Error {
    Error::unsupported(
        format!("{what} is your own code, which a file cannot hold"),
        "pass a `GaussianProcess` that has it to `Posterior::load_with`",
    )
}

pub(super) fn describe(term: &Term) -> Result<format::Kernel> {
    let all = |terms: &[Term]| terms.iter().map(describe).collect::<Result<_>>();
    let form = match &term.form {
        kernel::Form::Sum(terms) => Form::Sum(all(terms)?),
        kernel::Form::Product(factors) => Form::Product(all(factors)?),
        kernel::Form::Change(gate, sides) => Form::ChangePoint {
            location: gate.location.into(),
            width: gate.width.into(),
            along: gate.column,
            sides: Box::new([describe(&sides[0])?, describe(&sides[1])?]),
        },
        kernel::Form::Single(single) => match single.recipe() {
            Some(recipe) => built_in(recipe)?,
            None => Form::Own {
                name: single.name().into(),
            },
        },
    };
    Ok(format::Kernel {
        name: term.name.clone(),
        columns: term.columns.clone(),
        form,
    })
}

/// The form that has the name and the fields of `recipe`.
fn built_in(recipe: Recipe) -> Result<Form> {
    let contents = |field| match field {
        Field::Param(param) => json!(format::Param::from(param)),
        Field::PerColumn(params) => json!(format::PerColumn::from(&params)),
        Field::Centres(centres) => json!(centre(&centres)),
        Field::Count(count) => json!(count),
        Field::Flag(flag) => json!(flag),
        Field::Word(word) => json!(word),
    };
    let fields = Map::from_iter(
        recipe
            .fields
            .into_iter()
            .map(|(name, field)| (name, contents(field))),
    );
    serde_json::from_value(json!({ recipe.kind: fields })).map_err(damaged)
}

/// The single kernels in `term` that are the user's own, from left to right.
pub(super) fn own_kernels(term: &Term) -> Vec<Arc<dyn Kernel>> {
    match &term.form {
        kernel::Form::Sum(terms)
        | kernel::Form::Product(terms)
        | kernel::Form::Change(_, terms) => terms.iter().flat_map(own_kernels).collect(),
        kernel::Form::Single(single) if single.recipe().is_none() => vec![single.clone()],
        kernel::Form::Single(_) => Vec::new(),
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

/// Each kernel of the user's is the first of its name among `own`, and is taken from there.
pub(super) fn restore(kernel: format::Kernel, own: &mut Vec<Arc<dyn Kernel>>) -> Result<Term> {
    macro_rules! radial {
        ($kernel:expr, $variance:expr, $lengths:expr, $axes:expr) => {{
            let mut kernel = $kernel.variance($variance);
            kernel.inner.lengths = $lengths.into();
            kernel.inner.axes = match $axes {
                format::Axes::Columns => Axes::Columns,
                format::Axes::Rotated => Axes::Rotated,
                format::Axes::Sphere => Axes::Sphere,
            };
            if kernel.inner.axes == Axes::Rotated {
                kernel = kernel.ard();
            }
            Term::new(kernel)
        }};
    }
    let mut all = |kernels: Vec<format::Kernel>| {
        kernels
            .into_iter()
            .map(|k| restore(k, own))
            .collect::<Result<_>>()
    };
    let term = match kernel.form {
        Form::Sum(terms) => kernel::Form::Sum(all(terms)?).into(),
        Form::Product(factors) => kernel::Form::Product(all(factors)?).into(),
        Form::Rbf(k) => radial!(Rbf::new(), k.variance, k.length_scale, k.axes),
        Form::Matern12(k) => radial!(Matern12::new(), k.variance, k.length_scale, k.axes),
        Form::Matern32(k) => radial!(Matern32::new(), k.variance, k.length_scale, k.axes),
        Form::Matern52(k) => radial!(Matern52::new(), k.variance, k.length_scale, k.axes),
        Form::RationalQuadratic {
            variance,
            length_scale,
            alpha,
            axes,
        } => {
            let shaped = RationalQuadratic::new().alpha(alpha);
            radial!(shaped, variance, length_scale, axes)
        }
        Form::Matern {
            variance,
            length_scale,
            smoothness,
            axes,
        } => radial!(
            Matern::new().smoothness(smoothness),
            variance,
            length_scale,
            axes
        ),
        Form::RandomWalk { variance } => Term::new(RandomWalk::new().variance(variance)),
        Form::IntegratedRandomWalk { variance } => {
            Term::new(IntegratedRandomWalk::new().variance(variance))
        }
        Form::DampedSlope {
            variance,
            length_scale,
        } => Term::new(
            kernel::DampedSlope::new()
                .variance(variance)
                .length_scale(length_scale),
        ),
        Form::Categories { variance } => Term::new(Categories::new().variance(variance)),
        Form::ChangePoint {
            location,
            width,
            along,
            sides,
        } => {
            let [before, after] = *sides;
            Term::new(
                ChangePoint::new(restore(before, own)?, restore(after, own)?)
                    .location(location)
                    .width(width)
                    .along(along),
            )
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
        Form::NoiseShape {} => Term::new(NoiseShape),
        Form::Own { name } => {
            let place = own.iter().position(|kernel| kernel.name() == name);
            let place = place.ok_or_else(|| needs_code(&format!("the kernel {name:?}")))?;
            kernel::Form::Single(own.remove(place)).into()
        }
    };
    Ok(Term {
        name: kernel.name,
        columns: kernel.columns,
        ..term
    })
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
            Form::ChangePoint { sides, .. } => sides
                .iter()
                .map(|side| bytes(side, each, columns))
                .fold(each, usize::saturating_add),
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
