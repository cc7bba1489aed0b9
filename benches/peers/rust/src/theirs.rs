//! The other Rust crates, and the floor that a matrix product sets.

use egobox_gp::{Kriging, ParamTuning, ThetaOptimizer, ThetaTuning};
use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, Par};
use gprx::kernel::{ConstantKernel, KernelSpec, RbfArdKernel};
use gprx::{Fixed, GaussianLikelihood, Gpr};
use linfa::prelude::{Dataset, Fit};
use ndarray::{Array1, Array2, Axis, ShapeBuilder};

use crate::{Job, Result, Timed, timed};

pub fn gprx(job: &Job) -> Result<Timed> {
    let n = job.y.len();
    let d = job.columns();
    let values = &job.values;
    let model = || -> Result<_> {
        let variance = KernelSpec::from(ConstantKernel::new(values[0])?);
        let kernel = variance * KernelSpec::from(RbfArdKernel::new(&values[1..=d])?);
        Ok(Gpr::new(kernel, GaussianLikelihood::new(values[d + 1])?))
    };
    if job.task == "dense fit" {
        return timed(|_| {
            let fitted = model()?
                .fit(&job.x, n, d, &job.y)
                .map_err(|(_, error)| error)?;
            let mut theta = job.theta(0);
            fitted.get_params(&mut theta)?;
            Ok(theta.into_iter().map(f64::exp).collect())
        });
    }
    let fitted = model()?.with_optimizer(Fixed).factor(&job.x, n, d, &job.y);
    let mut fitted = fitted.map_err(|(_, error)| error)?;
    if job.task == "dense predict" {
        let mut prediction = gprx::Prediction::default();
        return timed(|_| {
            fitted.predict_into(&job.new, job.new.len() / d, d, &mut prediction)?;
            Ok([&prediction.mean[..], &prediction.variance].concat())
        });
    }
    let mut gradient = job.theta(0);
    timed(|turn| {
        let value = fitted.value_and_gradient_into(&job.theta(turn), &mut gradient)?;
        Ok([value].iter().chain(&gradient).map(|loss| -loss).collect())
    })
}

/// Its θ is a column's deviation over its length scale. It always estimates a constant mean, and
/// the variance too.
pub fn egobox(job: &Job) -> Result<Timed> {
    let d = job.columns();
    let values = &job.values;
    let matrix = |flat: &[f64]| -> Result<Array2<f64>> {
        let columns = Array2::from_shape_vec((flat.len() / d, d).f(), flat.to_vec())?;
        Ok(columns.as_standard_layout().into_owned())
    };
    let x = matrix(&job.x)?;
    let deviations = x.std_axis(Axis(0), 1.0);
    let data = Dataset::new(x, Array1::from(job.y.clone()));
    let ratio = values[d + 1] / values[0];
    if job.task == "dense fit" {
        return timed(|_| {
            let noise = ParamTuning::Optimized {
                init: ratio,
                bounds: (1e-6, 10.0),
            };
            let params = Kriging::params().theta_optimizer(ThetaOptimizer::Lbfgsb);
            let fitted = params.noise_ratio(noise).fit(&data)?;
            let lengths = (&deviations / fitted.theta()).to_vec();
            Ok([
                vec![fitted.variance()],
                lengths,
                vec![fitted.noise_variance()],
            ]
            .concat())
        });
    }
    let theta = ThetaTuning::Fixed(&deviations / Array1::from(values[1..=d].to_vec()));
    let params = Kriging::params().theta_tuning(theta);
    let fitted = params.noise_ratio(ParamTuning::Fixed(ratio)).fit(&data)?;
    let new = matrix(&job.new)?;
    timed(|_| Ok(fitted.predict_valvar(&new)?.0.to_vec()))
}

/// The time of n³ floating-point operations at faer's rate on a large product.
pub fn product(job: &Job) -> Result<Timed> {
    const SIZE: usize = 2000;
    let a = Mat::from_fn(SIZE, SIZE, |i, j| ((i * j) % 7) as f64);
    let mut out = a.clone();
    let mut result = timed(|_| {
        matmul(&mut out, Accum::Replace, &a, &a, 1.0, Par::rayon(0));
        Ok(Vec::new())
    })?;
    result.seconds *= (job.y.len() as f64 / SIZE as f64).powi(3) / 2.0;
    Ok(result)
}
