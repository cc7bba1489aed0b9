//! The Fourier sums F(f) = Σⱼ yⱼ·exp(−2πi·f·tⱼ), for times that need not be evenly spaced.

use std::f64::consts::{PI, TAU};

use realfft::RealFftPlanner;
use realfft::num_complex::Complex64;

use crate::numeric::simd;

/// With fewer points or fewer frequencies than this, direct sums are quicker than gridding.
const LEAST_GRIDDED: usize = 256;

/// The points whose phasors stay in the cache together.
const BLOCK: usize = 512;

/// The cells to each side of a point that it is spread over. The error of gridding is about
/// exp(−2π·REACH/3) of Σ|y|.
const REACH: usize = 10;

/// The variance of the spreading Gaussian, in cells, at which truncating it errs as much as
/// sampling it.
const SPREAD: f64 = 2.0 * REACH as f64 / (3.0 * PI);

/// Evenly spaced frequencies, in cycles for each unit of time.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Frequencies {
    pub(crate) first: f64,
    pub(crate) step: f64,
    pub(crate) count: usize,
}

impl Frequencies {
    /// Those that cut the range within `reach` of `centre` into so many `intervals`.
    pub(crate) fn around(centre: f64, reach: f64, intervals: usize) -> Self {
        Self {
            first: centre - reach,
            step: 2.0 * reach / intervals as f64,
            count: intervals + 1,
        }
    }

    pub(crate) fn at(self, index: usize) -> f64 {
        self.first + index as f64 * self.step
    }

    fn doubled(self) -> Self {
        Self {
            first: 2.0 * self.first,
            step: 2.0 * self.step,
            count: self.count,
        }
    }
}

/// cos 2πft and sin 2πft at some times, for one frequency.
pub(crate) struct Phasors {
    pub(crate) cosines: Vec<f64>,
    pub(crate) sines: Vec<f64>,
}

impl Phasors {
    pub(crate) fn new(times: &[f64], frequency: f64) -> Self {
        let mut cosines = times.to_vec();
        let mut sines = times.to_vec();
        simd::vectorised_with(
            #[inline(always)]
            |fma| {
                for (cosine, sine) in cosines.iter_mut().zip(&mut sines) {
                    (*cosine, *sine) = simd::turn(fma, frequency * *sine);
                }
            },
        );
        Self { cosines, sines }
    }

    /// F at this frequency.
    pub(crate) fn sum(&self, values: &[f64]) -> Complex64 {
        Complex64::new(
            simd::dot(values, &self.cosines),
            -simd::dot(values, &self.sines),
        )
    }

    /// Σ exp(−4πi·f·t), by the formulas for a double angle.
    fn double_sum(&self) -> Complex64 {
        2.0 * self.sum(&self.cosines) - self.cosines.len() as f64
    }

    /// Raises the frequency by that of `step`.
    fn advance(&mut self, step: &Self) {
        simd::vectorised(
            #[inline(always)]
            || {
                let own = self.cosines.iter_mut().zip(&mut self.sines);
                for ((c, s), (dc, ds)) in own.zip(step.cosines.iter().zip(&step.sines)) {
                    (*c, *s) = (*c * dc - *s * ds, *s * dc + *c * ds);
                }
            },
        );
    }
}

/// F at each of the `frequencies`.
pub(super) fn sums(times: &[f64], values: &[f64], frequencies: Frequencies) -> Vec<Complex64> {
    if is_worth_gridding(times, frequencies) {
        return gridded(times, values, frequencies, &mut RealFftPlanner::new());
    }
    let mut sums = vec![Complex64::ZERO; frequencies.count];
    sweep(times, values, frequencies, |k, phasors, values| {
        sums[k] += phasors.sum(values);
    });
    sums
}

/// F at each of the `frequencies`, and beside it W = Σⱼ exp(−4πi·f·tⱼ).
pub(super) fn sums_and_window(
    times: &[f64],
    values: &[f64],
    frequencies: Frequencies,
) -> (Vec<Complex64>, Vec<Complex64>) {
    if is_worth_gridding(times, frequencies) {
        let mut planner = RealFftPlanner::new();
        let ones = vec![1.0; times.len()];
        let sums = gridded(times, values, frequencies, &mut planner);
        let window = gridded(times, &ones, frequencies.doubled(), &mut planner);
        return (sums, window);
    }
    let mut sums = vec![Complex64::ZERO; frequencies.count];
    let mut window = sums.clone();
    sweep(times, values, frequencies, |k, phasors, values| {
        sums[k] += phasors.sum(values);
        window[k] += phasors.double_sum();
    });
    (sums, window)
}

fn is_worth_gridding(times: &[f64], frequencies: Frequencies) -> bool {
    times.len().min(frequencies.count) >= LEAST_GRIDDED
}

/// Shows `add` the place of each frequency, with the phasors and values of each block of points.
fn sweep(
    times: &[f64],
    values: &[f64],
    frequencies: Frequencies,
    mut add: impl FnMut(usize, &Phasors, &[f64]),
) {
    for (times, values) in times.chunks(BLOCK).zip(values.chunks(BLOCK)) {
        let mut phasors = Phasors::new(times, frequencies.first);
        let step = Phasors::new(times, frequencies.step);
        for k in 0..frequencies.count {
            add(k, &phasors, values);
            phasors.advance(&step);
        }
    }
}

/// F by Gaussian gridding: shift the middle frequency to zero, spread each point over a circle of
/// even cells, transform those, and divide by the transform of the Gaussian.
fn gridded(
    times: &[f64],
    values: &[f64],
    frequencies: Frequencies,
    planner: &mut RealFftPlanner<f64>,
) -> Vec<Complex64> {
    let middle = frequencies.count / 2;
    let cells = (2 * frequencies.count).next_power_of_two();
    let shift = Phasors::new(times, frequencies.at(middle));
    let mut real = vec![0.0; cells];
    let mut imaginary = vec![0.0; cells];
    for (j, &value) in values.iter().enumerate() {
        let place = (frequencies.step * times[j]).rem_euclid(1.0) * cells as f64;
        let first = place as usize + cells + 1 - REACH;
        for (cell, weight) in (first..).zip(gaussian_weights(place.fract())) {
            let cell = cell & (cells - 1);
            real[cell] += weight * value * shift.cosines[j];
            imaginary[cell] -= weight * value * shift.sines[j];
        }
    }

    let plan = planner.plan_fft_forward(cells);
    let transform = |mut grid: Vec<f64>| {
        let mut spectrum = plan.make_output_vec();
        (plan.process(&mut grid, &mut spectrum)).expect("the lengths are the plan's own");
        spectrum
    };
    let real = transform(real);
    let imaginary = transform(imaginary);

    let sum = |index: usize| {
        let k = index.abs_diff(middle);
        // At a negative frequency, the transform of a real grid is the conjugate.
        let spread = match index < middle {
            true => real[k].conj() + Complex64::I * imaginary[k].conj(),
            false => real[k] + Complex64::I * imaginary[k],
        };
        let angle = TAU * k as f64 / cells as f64;
        spread * ((0.5 * SPREAD * angle * angle).exp() / (TAU * SPREAD).sqrt())
    };
    (0..frequencies.count).map(sum).collect()
}

/// The weights of the cells around a point that lies a `fraction` past one of them.
fn gaussian_weights(fraction: f64) -> [f64; 2 * REACH] {
    let mut weights = std::array::from_fn(|cell| cell as f64 + 1.0 - REACH as f64 - fraction);
    simd::vectorised_with(
        #[inline(always)]
        |fma| {
            for weight in &mut weights {
                *weight = simd::decay(fma, *weight * *weight * (0.5 / SPREAD));
            }
        },
    );
    weights
}
