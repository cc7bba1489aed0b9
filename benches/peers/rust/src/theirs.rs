//! The other Rust crates, and the floors that faer's algebra sets.

use std::time::Instant;

use egobox_gp::{Kriging, ParamTuning, ThetaOptimizer, ThetaTuning};
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::{factor, inverse};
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

/// The job's ARD RBF kernel plus noise.
fn covariance(job: &Job) -> Mat<f64> {
    let n = job.y.len();
    let d = job.columns();
    let values = &job.values;
    Mat::from_fn(n, n, |i, j| {
        let columns = job.x.chunks(n).zip(&values[1..=d]);
        let squares = columns.map(|(x, length)| ((x[i] - x[j]) / length).powi(2));
        let noise = if i == j { values[d + 1] } else { 0.0 };
        values[0] * (-squares.sum::<f64>() / 2.0).exp() + noise
    })
}

/// faer's Cholesky factorisation and inverse of a ready matrix, with its scratch ready too, on one
/// thread or on all, whichever is quicker. The answer is the log marginal likelihood they give.
pub fn factorise_and_invert(job: &Job) -> Result<Timed> {
    let n = job.y.len();
    let matrix = covariance(job);
    let mut lower = matrix.clone();
    let mut precision = matrix.clone();
    let mut seconds = f64::MAX;
    for par in [Par::Seq, Par::rayon(0)] {
        let factorising = factor::cholesky_in_place_scratch::<f64>(n, par, Default::default());
        let mut scratch = MemBuffer::new(factorising.or(inverse::inverse_scratch::<f64>(n, par)));
        let stack = MemStack::new(&mut scratch);
        timed(|_| {
            lower.copy_from(&matrix);
            let start = Instant::now();
            factor::cholesky_in_place(
                lower.as_mut(),
                Default::default(),
                par,
                stack,
                Default::default(),
            )?;
            inverse::inverse(precision.as_mut(), lower.as_ref(), par, stack);
            seconds = seconds.min(start.elapsed().as_secs_f64());
            Ok(Vec::new())
        })?;
    }
    let y = &job.y;
    let mut deviance = n as f64 * std::f64::consts::TAU.ln();
    for j in 0..n {
        let below: f64 = (j + 1..n).map(|i| precision[(i, j)] * y[i]).sum();
        deviance += y[j] * (precision[(j, j)] * y[j] + 2.0 * below) + 2.0 * lower[(j, j)].ln();
    }
    Ok(Timed {
        seconds,
        answer: vec![-deviance / 2.0],
    })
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
