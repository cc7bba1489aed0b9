//! The kernel of all of a table's columns together.

use super::super::builders::{PerColumn, variance_builder};
use super::super::contract::{Gradient, Kernel};
use super::super::matern::OnceSmooth;
use super::super::structure::{Pattern, Structure};
use super::super::tiled::{Tiled, TiledProfile};
use super::column::Column;
use super::{Field, check};
use crate::data::points::Pairs;
use crate::error::Result;
use crate::numeric::simd;
use crate::parameter::{Param, Parameter, Role};

/// The Matérn 3/2 kernel on numbers with gaps and on labels: k = v·(1 + s)·exp(−s), with s² = 3·Σ δ²/l² over
/// the columns. Two numbers have δ² = (a − b)² + r·|a − b|, and [`Field`] says where gaps and labels lie.
///
/// Its parameters are `mixed.variance`, `mixed.roughness`, and `mixed.length_scale[c]` for each column.
///
/// ```
/// use gaussproc::GaussianProcess;
/// use gaussproc::kernel::{Field, Mixed, Noise};
///
/// let kernel = Mixed::new([Field::Number { missing: -9.0 }, Field::Label]) + Noise::new();
/// let x = [[-1.2, 0.0], [0.1, 1.0], [-9.0, 0.0], [1.3, 2.0], [0.4, 1.0]];
/// let posterior = GaussianProcess::new(kernel).fit(&x, &[3.0, 5.1, 4.2, 7.0, 5.5])?;
/// # Ok::<(), gaussproc::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct Mixed {
    pub(crate) fields: Vec<Field>,
    pub(crate) variance: Param,
    pub(crate) length: Param,
    pub(crate) roughness: Param,
}

impl Mixed {
    /// The kernel with automatic values, for columns that hold these `fields`.
    pub fn new(fields: impl IntoIterator<Item = Field>) -> Self {
        Self {
            fields: fields.into_iter().collect(),
            variance: Param::auto(),
            length: Param::auto(),
            roughness: Param::auto(),
        }
    }

    variance_builder!(variance);

    /// Sets the length scale l of every column, as a number or a [`Param`].
    #[must_use]
    pub fn length_scale(mut self, length_scale: impl Into<Param>) -> Self {
        self.length = length_scale.into();
        self
    }

    /// Sets the roughness r, as a number or a [`Param`]. Near 0 the function is smooth, and from about 1 it
    /// can change sharply along each column, as a tree's does.
    #[must_use]
    pub fn roughness(mut self, roughness: impl Into<Param>) -> Self {
        self.roughness = roughness.into();
        self
    }

    /// Writes Σ δ²/l² of each pair.
    fn squared_distances(&self, r: f64, lengths: &[f64], pairs: &Pairs, out: &mut [f64]) {
        out.fill(0.0);
        for (c, (field, length)) in self.fields.iter().zip(lengths).enumerate() {
            let scale = length.powi(-2).min(f64::MAX);
            let column = Column::new(pairs, c);
            let Field::Number { missing } = *field else {
                column.add_each(out, move |a, b| scale * of_labels(a, b));
                continue;
            };
            let (numbers, gaps) = column.split(missing);
            numbers.add_each(out, move |a, b| scale * apart(a, b) * (apart(a, b) + r));
            if let Some(gaps) = gaps {
                gaps.add_each(out, move |a, b| scale * apart(a, b));
            }
        }
    }
}

#[inline(always)]
fn apart(a: f64, b: f64) -> f64 {
    (a - b).abs()
}

#[inline(always)]
fn of_labels(a: f64, b: f64) -> f64 {
    if a == b { 0.0 } else { 2.0 }
}

fn profile() -> impl TiledProfile {
    Tiled::<OnceSmooth, OnceSmooth>::new(OnceSmooth)
}

impl Kernel for Mixed {
    fn name(&self) -> &str {
        "mixed"
    }

    fn parameters(&self, columns: usize) -> Result<Vec<Parameter>> {
        check(&self.fields, columns)?;
        let mut all = vec![
            Parameter::new("variance", Role::Variance, self.variance),
            Parameter::new("roughness", Role::Shape, self.roughness),
        ];
        all.extend(PerColumn::Repeated(self.length).parameters(
            "length_scale",
            Role::Length,
            columns,
        )?);
        Ok(all)
    }

    fn covariance(&self, values: &[f64], pairs: Pairs, out: &mut [f64]) {
        self.squared_distances(values[1], &values[2..], &pairs, out);
        profile().covariances(values[0], &[], out);
    }

    /// With c the correlation, ∂k/∂v = c, ∂k/∂r = v·c′·Σ |a − b|/l² and ∂k/∂l = −2v·c′·δ²/l³.
    fn gradient(&self, values: &[f64], pairs: Pairs, weights: &[f64], gradient: Gradient) {
        let &[v, r, ref lengths @ ..] = values else {
            return;
        };
        let mut buffers = vec![0.0; 2 * weights.len()];
        let (slopes, correlations) = buffers.split_at_mut(weights.len());
        self.squared_distances(r, lengths, &pairs, slopes);
        profile().by_distance(&[], weights, slopes, correlations);
        gradient.parameters[0] += simd::dot(weights, correlations);
        for (c, (field, length)) in self.fields.iter().zip(lengths).enumerate() {
            let column = Column::new(&pairs, c);
            let squares = match *field {
                Field::Number { missing } => {
                    let (numbers, gaps) = column.split(missing);
                    let smooth = numbers.weighted_sum(slopes, |a, b| (a - b) * (a - b));
                    let rough = numbers.weighted_sum(slopes, apart);
                    gradient.parameters[1] += v * rough / length.powi(2);
                    smooth + r * rough + gaps.map_or(0.0, |gaps| gaps.weighted_sum(slopes, apart))
                }
                Field::Label => column.weighted_sum(slopes, of_labels),
            };
            gradient.parameters[2 + c] -= 2.0 * v * squares / length.powi(3);
        }
    }

    fn structure(&self) -> Structure {
        Structure::default().pattern(Pattern::Stationary)
    }
}
