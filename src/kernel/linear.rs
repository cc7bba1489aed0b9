//! Straight lines and planes.

use ndarray::{Array2, array};

use super::builders::PerColumn;
use super::contract::{Gradient, Kernel};
use super::frequencies::normal;
use super::jet::{Jet, JetInputs};
use super::spectrum::{Factors, Request, Spectrum};
use super::state_space::{
    Dynamics, Matrices, Motion, Setting, Spans, StateSpaceForm, Subsystem, Transition,
};
use super::structure::{Level, Structure};
use crate::data::points::{Block, Pairs};
use crate::error::Result;
use crate::numeric::simd;
use crate::parameter::{Param, Parameter, Role};

/// The linear kernel, k = v·(x − c)·(x′ − c). Its functions are planes through zero at c.
///
/// Its parameters are `linear.variance` and `linear.centre[column]`. The centre c is the mean of
/// the training inputs unless it is given, and is never learnt; with no data it is zero.
///
/// ```
/// use gaussproc::kernel::{Linear, Noise, Rbf};
///
/// // A plane, and smooth departures from it.
/// let kernel = Linear::new().ard() + Rbf::new().ard() + Noise::new();
/// ```
#[doc(alias = "DotProduct")]
#[derive(Debug, Clone, PartialEq)]
pub struct Linear {
    pub(crate) variances: PerColumn,
    pub(crate) centres: PerColumn,
}

impl Linear {
    /// The kernel with an automatic variance and centre.
    pub fn new() -> Self {
        Self {
            variances: PerColumn::default(),
            centres: PerColumn::Repeated(Param::auto()),
        }
    }

    /// Sets the variance v of the slope, as a number or a [`Param`].
    #[must_use]
    pub fn variance(mut self, variance: impl Into<Param>) -> Self {
        self.variances.set(variance.into());
        self
    }

    /// Gives each column's slope a variance of its own. Columns in different units need this.
    #[must_use]
    pub fn ard(mut self) -> Self {
        self.variances.repeat();
        self
    }

    /// Sets the centre to the same value in every column.
    #[must_use]
    pub fn centre(mut self, centre: f64) -> Self {
        self.centres.set(Param::fixed(centre));
        self
    }

    /// Sets the centre, with one value for each column.
    #[must_use]
    pub fn centres(mut self, values: impl IntoIterator<Item = f64>) -> Self {
        self.centres = PerColumn::Listed(values.into_iter().map(Param::fixed).collect());
        self
    }

    /// The index of a column's variance, and its centre.
    fn column(&self, values: &[f64], pairs: Pairs, column: usize) -> (usize, f64) {
        let centres = &values[self.variances.count(pairs.columns())..];
        (self.variances.index(column), centres[column])
    }
}

impl Default for Linear {
    fn default() -> Self {
        Self::new()
    }
}

fn centred(points: Block, column: usize, centre: f64) -> Vec<f64> {
    points.column(column).iter().map(|x| x - centre).collect()
}

impl Kernel for Linear {
    fn name(&self) -> &str {
        "linear"
    }

    fn parameters(&self, columns: usize) -> Result<Vec<Parameter>> {
        let variances = (self.variances).parameters("variance", Role::Variance, columns)?;
        let centres = self.centres.parameters("centre", Role::Centre, columns)?;
        Ok([variances, centres].concat())
    }

    fn covariance(&self, values: &[f64], pairs: Pairs, out: &mut [f64]) {
        let mut right = vec![0.0; out.len()];
        out.fill(0.0);
        for c in 0..pairs.columns() {
            let (index, centre) = self.column(values, pairs, c);
            let left = centred(pairs.left(), c, centre);
            pairs.spread_right(&centred(pairs.right(), c, centre), &mut right);
            let rows = left.len().max(1);
            for (out, right) in out.chunks_exact_mut(rows).zip(right.chunks_exact(rows)) {
                simd::add_by_left(out, values[index], &left, right);
            }
        }
    }

    fn gradient(&self, values: &[f64], pairs: Pairs, weights: &[f64], mut gradient: Gradient) {
        let mut right = vec![0.0; weights.len()];
        for c in 0..pairs.columns() {
            let (index, centre) = self.column(values, pairs, c);
            pairs.spread_right(&centred(pairs.right(), c, centre), &mut right);
            let mut pulls = vec![0.0; pairs.left().rows()];
            simd::add_by_left(&mut pulls, 1.0, weights, &right);
            gradient.parameters[index] += simd::dot(&pulls, &centred(pairs.left(), c, centre));
            if let Some(totals) = gradient.input(c) {
                simd::add_scaled(totals, values[index], &pulls);
            }
        }
    }

    fn has_input_gradient(&self) -> bool {
        true
    }

    fn structure(&self) -> Structure {
        Structure::default().level(Level::Pinned)
    }

    fn state_space(&self, values: &[f64]) -> Option<StateSpaceForm> {
        let line = Subsystem::new(Line { centre: values[1] }, Setting::of(values, 0), 1.0);
        Some(StateSpaceForm::known([line]))
    }

    fn spectrum(&self, values: &[f64], columns: usize) -> Option<Spectrum> {
        let (variances, centres) = values.split_at(self.variances.count(columns));
        let variances = Vec::from_iter(self.variances.each(variances, columns));
        let centres = centres.to_vec();
        Some(Spectrum::real(1.0, move |request| {
            Planes::draw(&variances, &centres, request)
        }))
    }

    fn jet<'t>(&self, at: JetInputs<'t>) -> Option<Jet<'t>> {
        let centres = &at.values[self.variances.count(at.columns())..];
        let term = |c| {
            let [left, right] = at.coordinates(c).map(|x| x - centres[c]);
            left * right * at.parameter(self.variances.index(c))
        };
        Some((0..at.columns()).map(term).sum())
    }
}

/// The state is the function and its slope, which has all its variance from the start.
#[derive(Debug)]
struct Line {
    centre: f64,
}

impl Dynamics for Line {
    fn states(&self) -> usize {
        2
    }

    fn is_stationary(&self) -> bool {
        false
    }

    fn is_driven(&self) -> bool {
        false
    }

    fn transition(&self, spans: &Spans, _: bool) -> Transition {
        let over = |start: f64, end: f64| {
            let gap = end - start;
            let t = end - self.centre;
            match gap.is_finite() {
                true => Matrices {
                    a: [1.0, gap, 0.0, 1.0],
                    q: [0.0; 4],
                },
                false => Matrices {
                    a: [0.0; 4],
                    q: [t * t, t, t, 1.0],
                },
            }
        };
        Motion::tabulate(spans, over).into()
    }

    fn drift(&self, _: f64) -> Array2<f64> {
        array![[0.0, 1.0], [0.0, 0.0]]
    }
}

/// φ = Σ slope·(x − centre) over the columns.
#[derive(Debug)]
struct Planes {
    centres: Vec<f64>,
    /// For each column, that of every draw.
    slopes: Vec<Vec<f64>>,
}

impl Planes {
    fn draw(variances: &[f64], centres: &[f64], request: Request) -> Self {
        let slopes = |variance: &f64| {
            (0..request.count)
                .map(|_| variance.sqrt() * normal(request.rng))
                .collect()
        };
        Self {
            centres: centres.to_vec(),
            slopes: variances.iter().map(slopes).collect(),
        }
    }
}

impl Factors for Planes {
    fn values(&self, point: &[f64], out: &mut [f64]) {
        out.fill(0.0);
        for ((x, centre), slopes) in point.iter().zip(&self.centres).zip(&self.slopes) {
            simd::add_scaled(out, x - centre, slopes);
        }
    }

    fn gradient(&self, _: &[f64], weights: &[f64]) -> Vec<f64> {
        self.slopes
            .iter()
            .map(|slopes| simd::dot(weights, slopes))
            .collect()
    }
}
