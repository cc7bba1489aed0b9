//! One kernel that gives way to another.

use super::compose::{Form, Term, operators};
use super::contract::delegate_kernel;
use super::description::{Dynamics, Level, Spectrum, StateSpaceForm};
use super::jet::{At, Jet, tabulate};
use super::{Gradient, Kernel};
use crate::data::points::{Block, Pairs};
use crate::error::Result;
use crate::numeric::simd::{self, decay};
use crate::numeric::special::logistic;
use crate::parameter::Param;
use crate::parameter::{Parameter, Role};

/// k = (1 − s)·(1 − s′)·before + s·s′·after, with s = σ((x − location)/width) the logistic function
/// of the first column that it sees. The two sides are independent functions.
///
/// Its parameters are `change_point.location` and `.width`, and those of its two kernels. `fit`
/// scans the whole column for the location.
///
/// ```
/// use gaussproc::GaussianProcess;
/// use gaussproc::kernel::{ChangePoint, Constant, Noise};
///
/// let year: Vec<f64> = (1900..1960).map(f64::from).collect();
/// let flow: Vec<f64> = year.iter().map(|&t| (t * t).sin() - 5.0 * f64::from(t > 1941.0)).collect();
/// let dam = ChangePoint::new(Constant::new(), Constant::new()).named("dam");
/// let posterior = GaussianProcess::new(dam + Noise::new()).fit(&year, &flow)?;
/// assert!((posterior.parameter("dam.location")? - 1941.5).abs() < 1.0);
/// # Ok::<(), gaussproc::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct ChangePoint {
    inner: Term,
}

impl ChangePoint {
    /// The change from `before` to `after`, with an automatic location and width.
    pub fn new(before: impl Kernel, after: impl Kernel) -> Self {
        Self {
            inner: Form::Change(Gate::default(), vec![Term::new(before), Term::new(after)]).into(),
        }
    }

    /// Sets the location, as a number or a [`Param`].
    #[must_use]
    pub fn location(self, location: impl Into<Param>) -> Self {
        self.with(|gate| gate.location = location.into())
    }

    /// Sets the width, as a number or a [`Param`]. Three quarters of the change take four widths.
    #[must_use]
    pub fn width(self, width: impl Into<Param>) -> Self {
        self.with(|gate| gate.width = width.into())
    }

    /// Puts the change along another of the columns that it sees, counted from 0.
    #[must_use]
    pub fn along(self, column: usize) -> Self {
        self.with(|gate| gate.column = column)
    }

    fn with(mut self, change: impl FnOnce(&mut Gate)) -> Self {
        if let Form::Change(gate, _) = &mut self.inner.form {
            change(gate);
        }
        self
    }
}

delegate_kernel!(ChangePoint, |change| &change.inner);
operators!(ChangePoint);

/// k = s·s′, or before the change (1 − s)·(1 − s′).
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Gate {
    pub(crate) location: Param,
    pub(crate) width: Param,
    pub(crate) column: usize,
    pub(crate) is_before: bool,
}

impl Gate {
    fn sign(&self) -> f64 {
        if self.is_before { -1.0 } else { 1.0 }
    }

    /// z and σ(z) at each point.
    fn openings(&self, values: &[f64], x: Block) -> [Vec<f64>; 2] {
        let scale = self.sign() / values[1];
        let z = Vec::from_iter(
            x.column(0)
                .iter()
                .map(|x| ((x - values[0]) * scale).clamp(-1e3, 1e3)),
        );
        let mut s = z.clone();
        simd::vectorised_with(
            #[inline(always)]
            |fma| {
                for s in &mut s {
                    let odds = decay(fma, s.abs());
                    *s = if *s > 0.0 { 1.0 } else { odds } / (1.0 + odds);
                }
            },
        );
        [z, s]
    }
}

impl Kernel for Gate {
    fn name(&self) -> &str {
        "change_point"
    }

    fn parameters(&self, _columns: usize) -> Result<Vec<Parameter>> {
        Ok(vec![
            Parameter::new("location", Role::Location, self.location),
            Parameter::new("width", Role::Length, self.width),
        ])
    }

    fn covariance(&self, values: &[f64], pairs: Pairs, out: &mut [f64]) {
        let [[_, left], [_, right]] =
            [pairs.left(), pairs.right()].map(|x| self.openings(values, x));
        for (j, run) in out.chunks_exact_mut(left.len().max(1)).enumerate() {
            run.copy_from_slice(&left);
            if pairs.is_zipped() {
                simd::multiply(run, &right)
            } else {
                simd::scale(run, right[j])
            }
        }
    }

    /// ∂k/∂z = k·(1 − s), on either side.
    fn gradient(&self, values: &[f64], pairs: Pairs, weights: &[f64], mut gradient: Gradient) {
        let n = pairs.left().rows();
        let mut weighted = vec![0.0; weights.len()];
        self.covariance(values, pairs, &mut weighted);
        let mut by_left = vec![0.0; n];
        simd::add_by_left(&mut by_left, 1.0, &weighted, weights);
        let runs = weighted.chunks(n.max(1)).zip(weights.chunks(n.max(1)));
        let by_right = if pairs.is_zipped() {
            by_left.clone()
        } else {
            runs.map(|(k, w)| simd::dot(k, w)).collect()
        };
        for (side, (x, mut by_z)) in [(pairs.left(), by_left), (pairs.right(), by_right)]
            .into_iter()
            .enumerate()
        {
            let [z, s] = self.openings(values, x);
            by_z.iter_mut()
                .zip(s)
                .for_each(|(slope, s)| *slope *= (1.0 - s) / values[1]);
            gradient.parameters[0] -= self.sign() * simd::sum(&by_z);
            gradient.parameters[1] -= simd::dot(&by_z, &z);
            if let Some(totals) = gradient.input(0).filter(|_| side == 0) {
                simd::add_scaled(totals, self.sign(), &by_z);
            }
        }
    }

    fn has_input_gradient(&self) -> bool {
        true
    }

    fn jet<'t>(&self, at: At<'t>) -> Option<Jet<'t>> {
        let opening = |x: Jet<'t>| {
            let z = (x - at.value(0)) * (at.value(1).recip() * self.sign());
            z.through(tabulate(&z.values(), |_, z| {
                let (s, r) = logistic(z);
                [s, s * r, s * r * (r - s), s * r * (1.0 - 6.0 * s * r)]
            }))
        };
        Some(at.coordinates(0).map(opening).into_iter().product())
    }

    fn spectrum(&self, values: &[f64], _: usize) -> Option<Spectrum> {
        Some(Spectrum::Gate {
            location: values[0],
            width: self.sign() * values[1],
        })
    }

    fn state_space(&self, _: &[f64], _: &[bool]) -> Vec<StateSpaceForm> {
        StateSpaceForm::only(Dynamics::Gate {
            location: 0,
            width: 1,
            sign: self.sign(),
        })
    }

    fn metric(&self, _: &[f64], _: usize) -> Option<Vec<f64>> {
        Some(vec![0.0])
    }

    fn level(&self) -> Level {
        Level::Included
    }
}
