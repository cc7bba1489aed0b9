//! Kernels to and from their form in a file. Each built-in kernel has one variant of [`Form`], and
//! one entry in [`describe_built_in`] and in [`restore_form`].

use std::sync::Arc;

use super::format::{self, Centre, Form};
use crate::error::{Error, Result};
use crate::kernel::{
    self, Additive, Axes, Categories, ChangePoint, Constant, Coregional, Cosine, DampedSlope,
    Field, Harmonics, IntegratedRandomWalk, Kernel, Linear, MOST_OUTPUTS, Matern, Matern12,
    Matern32, Matern52, Mixed, Noise, NoiseShape, Oscillator, PerColumn, Periodic, Radial,
    RandomWalk, RationalQuadratic, Rbf, Term,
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

pub(super) fn describe(term: &Term) -> format::Kernel {
    let all = |terms: &[Term]| terms.iter().map(describe).collect();
    let form = match &term.form {
        kernel::Form::Sum(terms) => Form::Sum(all(terms)),
        kernel::Form::Product(factors) => Form::Product(all(factors)),
        kernel::Form::Change(gate, sides) => Form::ChangePoint {
            location: gate.location.into(),
            width: gate.width.into(),
            along: gate.column,
            sides: Box::new([describe(&sides[0]), describe(&sides[1])]),
        },
        kernel::Form::Single(single) => describe_built_in(&**single).unwrap_or_else(|| Form::Own {
            name: single.name().into(),
        }),
    };
    format::Kernel {
        name: term.name.clone(),
        columns: term.columns.clone(),
        form,
    }
}

/// Whether a file's form for this single `kernel` holds all that was said about it.
pub(super) fn is_described(kernel: &dyn Kernel) -> bool {
    describe_built_in(kernel).is_some()
}

fn describe_built_in(kernel: &dyn Kernel) -> Option<Form> {
    macro_rules! by_type {
        ($($type:ident($k:pat) => $form:expr,)+) => {
            None$(.or_else(|| kernel.downcast::<$type>().map(|$k| $form)))+
        };
    }
    by_type! {
        Rbf(k) => Form::Rbf((&k.inner).into()),
        Matern12(k) => Form::Matern12((&k.inner).into()),
        Matern32(k) => Form::Matern32((&k.inner).into()),
        Matern52(k) => Form::Matern52((&k.inner).into()),
        Matern(Matern { inner }) => Form::Matern {
            variance: inner.variance.into(),
            length_scale: (&inner.lengths).into(),
            smoothness: inner.shape[0].param.into(),
            axes: inner.axes.into(),
        },
        RationalQuadratic(RationalQuadratic { inner }) => Form::RationalQuadratic {
            variance: inner.variance.into(),
            length_scale: (&inner.lengths).into(),
            alpha: inner.shape[0].param.into(),
            axes: inner.axes.into(),
        },
        RandomWalk(k) => Form::RandomWalk { variance: k.variance.into() },
        IntegratedRandomWalk(k) => Form::IntegratedRandomWalk { variance: k.variance.into() },
        Categories(k) => Form::Categories { variance: k.variance.into() },
        Mixed(k) => Form::Mixed {
            fields: k.fields.iter().map(|&field| field.into()).collect(),
            variance: k.variance.into(),
            roughness: k.roughness.into(),
            length_scale: k.length.into(),
        },
        Additive(k) => Form::Additive {
            fields: k.fields.iter().map(|&field| field.into()).collect(),
            variance: k.variance.into(),
        },
        DampedSlope(k) => Form::DampedSlope {
            variance: k.variance.into(),
            length_scale: k.length.into(),
        },
        Periodic(k) => Form::Periodic {
            variance: k.variance.into(),
            length_scale: (&k.lengths).into(),
            period: k.period.into(),
        },
        Harmonics(k) => Form::Harmonics {
            count: k.count,
            variance: k.variance.into(),
            corner: k.corner.into(),
            decay: k.decay.into(),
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
        NoiseShape(_) => Form::NoiseShape {},
    }
}

/// The single kernels in `term` that are the user's own, from left to right.
pub(super) fn own_kernels(term: &Term) -> Vec<Arc<dyn Kernel>> {
    match &term.form {
        kernel::Form::Sum(terms)
        | kernel::Form::Product(terms)
        | kernel::Form::Change(_, terms) => terms.iter().flat_map(own_kernels).collect(),
        kernel::Form::Single(single) if is_described(&**single) => Vec::new(),
        kernel::Form::Single(single) => vec![single.clone()],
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
    Ok(Term {
        name: kernel.name,
        columns: kernel.columns,
        ..restore_form(kernel.form, own)?
    })
}

#[rustfmt::skip]
fn restore_form(form: Form, own: &mut Vec<Arc<dyn Kernel>>) -> Result<Term> {
    macro_rules! radial {
        ($kernel:expr, $saved:expr) => {{
            let mut kernel = $kernel;
            kernel.inner = restore_radial(kernel.inner, $saved);
            Term::new(kernel)
        }};
    }
    let mut all = |kernels: Vec<format::Kernel>| {
        kernels.into_iter().map(|k| restore(k, own)).collect::<Result<_>>()
    };
    Ok(match form {
        Form::Sum(terms) => kernel::Form::Sum(all(terms)?).into(),
        Form::Product(factors) => kernel::Form::Product(all(factors)?).into(),
        Form::ChangePoint { location, width, along, sides } => {
            let [before, after] = *sides;
            let change = ChangePoint::new(restore(before, own)?, restore(after, own)?);
            Term::new(change.location(location).width(width).along(along))
        }
        Form::Rbf(saved) => radial!(Rbf::new(), saved),
        Form::Matern12(saved) => radial!(Matern12::new(), saved),
        Form::Matern32(saved) => radial!(Matern32::new(), saved),
        Form::Matern52(saved) => radial!(Matern52::new(), saved),
        Form::Matern { variance, length_scale, smoothness, axes } => radial!(
            Matern::new().smoothness(smoothness),
            format::Radial { variance, length_scale, axes }
        ),
        Form::RationalQuadratic { variance, length_scale, alpha, axes } => radial!(
            RationalQuadratic::new().alpha(alpha),
            format::Radial { variance, length_scale, axes }
        ),
        Form::RandomWalk { variance } => Term::new(RandomWalk::new().variance(variance)),
        Form::IntegratedRandomWalk { variance } => {
            Term::new(IntegratedRandomWalk::new().variance(variance))
        }
        Form::Categories { variance } => Term::new(Categories::new().variance(variance)),
        Form::Mixed { fields, variance, roughness, length_scale } => Term::new(
            Mixed::new(fields.into_iter().map(Field::from)).variance(variance).roughness(roughness).length_scale(length_scale),
        ),
        Form::Additive { fields, variance } => {
            Term::new(Additive::new(fields.into_iter().map(Field::from)).variance(variance))
        }
        Form::DampedSlope { variance, length_scale } => {
            Term::new(DampedSlope::new().variance(variance).length_scale(length_scale))
        }
        Form::Periodic { variance, length_scale, period } => Term::new(Periodic {
            variance: variance.into(),
            lengths: length_scale.into(),
            period: period.into(),
        }),
        Form::Harmonics { count, variance, corner, decay, period } => Term::new(
            Harmonics::new(count).variance(variance).corner(corner).decay(decay).period(period),
        ),
        Form::Cosine { variance, period } => {
            Term::new(Cosine::new().variance(variance).period(period))
        }
        Form::Oscillator { variance, period, quality } => {
            Term::new(Oscillator::new().variance(variance).period(period).quality(quality))
        }
        Form::Linear { variance, centre } => {
            Term::new(Linear { variances: variance.into(), ..centred(centre) })
        }
        Form::Coregional { outputs, variance, correlated } => {
            Term::new(Coregional { outputs, variance: variance.into(), is_correlated: correlated })
        }
        Form::Constant { variance } => Term::new(Constant::new().variance(variance)),
        Form::Noise { variance } => Term::new(Noise::new().variance(variance)),
        Form::NoiseShape {} => Term::new(NoiseShape),
        Form::Own { name } => {
            let place = own.iter().position(|kernel| kernel.name() == name);
            let place = place.ok_or_else(|| needs_code(&format!("the kernel {name:?}")))?;
            kernel::Form::Single(own.remove(place)).into()
        }
    })
}

fn restore_radial(mut kernel: Radial, saved: format::Radial) -> Radial {
    kernel.variance = saved.variance.into();
    kernel.lengths = saved.length_scale.into();
    match saved.axes {
        format::Axes::Columns => kernel,
        format::Axes::Rotated => kernel.rotated(),
        format::Axes::Sphere => kernel.on_sphere(),
    }
}

fn centred(centre: Centre) -> Linear {
    match centre {
        Centre::Auto => Linear::new(),
        Centre::Repeated(centre) => Linear::new().centre(centre),
        Centre::Listed(centres) => Linear::new().centres(centres),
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

impl From<&Radial> for format::Radial {
    fn from(kernel: &Radial) -> Self {
        Self {
            variance: kernel.variance.into(),
            length_scale: (&kernel.lengths).into(),
            axes: kernel.axes.into(),
        }
    }
}

impl From<Axes> for format::Axes {
    fn from(axes: Axes) -> Self {
        match axes {
            Axes::Columns => Self::Columns,
            Axes::Rotated => Self::Rotated,
            Axes::Sphere => Self::Sphere,
        }
    }
}

impl From<Field> for format::Field {
    fn from(field: Field) -> Self {
        match field {
            Field::Number { missing } => Self::Number { missing },
            Field::Label => Self::Label,
        }
    }
}

impl From<format::Field> for Field {
    fn from(field: format::Field) -> Self {
        match field {
            format::Field::Number { missing } => Self::Number { missing },
            format::Field::Label => Self::Label,
        }
    }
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
                Family::LogLogistic { mu, scale } => format::Prior::LogLogistic { mu, scale },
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
                format::Prior::LogLogistic { mu, scale } => Prior::log_logistic(mu, scale),
                format::Prior::Gamma { shape, rate } => Prior::gamma(shape, rate),
                format::Prior::InverseGamma { shape, scale } => Prior::inverse_gamma(shape, scale),
                format::Prior::HalfNormal { scale } => Prior::half_normal(scale),
                format::Prior::Normal { mean, deviation } => Prior::normal(mean, deviation),
            }),
        }
    }
}
