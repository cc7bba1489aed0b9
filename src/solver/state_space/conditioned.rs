//! Predictions along a series, in the notation of `smoother`.

use ndarray::{Array2, ArrayView1, ArrayView2, aview1};

use super::algebra::{Matrix, Vector};
use super::chain::Chain;
use super::kalman::{Readout, Smoothed};
use super::latest::Latest;
use super::smoother::{Local, Smoother, Tie};
use crate::data::points::Block;
use crate::error::Result;
use crate::numeric::parallel::{self, pieces};
use crate::solver::contract::{Conditioned, Correction, Expansion, Filter, Marginals};
use crate::solver::functional::{Functionals, Operator};
use crate::solver::pathwise::{Simulation, mix};

/// The points predicted in one task.
const BATCH: usize = 512;

/// On more rows, a smoothing pass around one point is quicker than a sum over all.
const MOST_EXPANDED: usize = 4096;

/// What reads the signal's slope on one side of some time.
#[derive(Clone)]
struct Slope<M: Matrix> {
    /// h′ and g′.
    readout: Readout<M>,
    /// What a kink there takes from the derivative of half the variance.
    kink: f64,
}

impl<M: Matrix> Smoother<M> {
    /// The means and variances at `x` of what `readout` reads from the state at each time.
    fn read(
        &self,
        x: Block,
        readout: &(dyn Fn(f64) -> Readout<M> + Sync),
    ) -> (Array2<f64>, Vec<f64>) {
        let (rows, times) = self.sorted(x);
        let q = self.chain.columns;
        let work = rows.len().saturating_mul(2000 * self.chain.system.size);
        let batches = parallel::map(times.chunks(BATCH), work, |times| {
            let mut found = Vec::with_capacity(times.len() * (q + 1));
            self.at(readout, times, Tie::After, &mut |local| {
                found.extend(local.means);
                found.push(local.backward.dot(&local.forward));
            });
            found
        });
        let mut means = Array2::zeros((rows.len(), q));
        let mut variances = vec![0.0; rows.len()];
        let found = batches.iter().flat_map(|found| found.chunks_exact(q + 1));
        for (&row, found) in rows.iter().zip(found) {
            (0..q).for_each(|c| means[(row, c)] = found[c]);
            variances[row] = found[q];
        }
        (means, variances)
    }

    /// The means and the variance of the sum of the signal at `x`, with these `weights`. It is as in
    /// [`Conditioned::joint`], but only the weighted sum of the earlier u is carried.
    fn total(&self, x: Block, weights: &[f64]) -> (Array2<f64>, Vec<f64>) {
        let (rows, times) = self.sorted(x);
        let mut means = Array2::zeros((1, self.chain.columns));
        let mut variance = 0.0;
        let mut earlier: Option<M::Vector> = None;
        let mut tape = self.chain.tape(M::STRIDE);
        let mut k: usize = 0;
        for batch in times.chunks(BATCH) {
            let mut visit = |local: Local<M>| {
                let w = weights[rows[k]];
                means.row_mut(0).scaled_add(w, &aview1(local.means));
                variance += w * w * local.backward.dot(&local.forward);
                let mut sum = local.forward.scaled(w);
                if let Some(earlier) = &earlier {
                    let carried = self.carry(times[k - 1], times[k], &mut tape).times(earlier);
                    variance += 2.0 * w * local.backward.dot(&carried);
                    sum = sum.plus(1.0, &carried);
                }
                earlier = Some(sum);
                k += 1;
            };
            self.at(
                &|_| self.chain.readout.clone(),
                batch,
                Tie::After,
                &mut visit,
            );
        }
        (means, vec![variance])
    }

    /// The slope at any time, on the side of a reading there that a tie names.
    fn slope(&self) -> impl Fn(f64, Tie) -> Slope<M> + Sync {
        let system = &self.chain.system;
        let at = |time: f64, tie: Tie| {
            let is_before = matches!(tie, Tie::Before);
            let (vectors, kink) = system.slope_readout(time, is_before);
            Slope {
                readout: Readout::new(vectors),
                kink,
            }
        };
        let steady = (!system.drifts()).then(|| at(0.0, Tie::After));
        move |time, tie| steady.clone().unwrap_or_else(|| at(time, tie))
    }

    /// Adds to `totals` the derivatives on one side of the ascending `times`, whose weights are in
    /// these `rows`. With h′ and g′ in place of h and g, the means are those of the slope, and the
    /// variance changes by 2·(h − Nu)ᵀu′ − 2·kink.
    fn add_one_sided(
        &self,
        rows: &[usize],
        times: &[f64],
        tie: Tie,
        by_mean: ArrayView2<f64>,
        by_variance: Option<&[f64]>,
        totals: &mut [f64],
    ) {
        let slope = self.slope();
        let mut backward = Vec::new();
        if by_variance.is_some() {
            let value = |_| self.chain.readout.clone();
            self.at(&value, times, tie, &mut |local| {
                backward.push(local.backward)
            });
        }
        let mut k = 0;
        self.at(&|time| slope(time, tie).readout, times, tie, &mut |local| {
            totals[k] += by_mean.row(rows[k]).dot(&aview1(local.means));
            if let Some(weights) = by_variance {
                let half = backward[k].dot(&local.forward) - slope(times[k], tie).kink;
                totals[k] += 2.0 * weights[rows[k]] * half;
            }
            k += 1;
        });
    }
}

impl<M: Matrix> Conditioned for Smoother<M> {
    /// The slope of a smooth signal is in its state, so it only needs another readout.
    fn moments(&self, functionals: Functionals) -> Result<(Array2<f64>, Vec<f64>)> {
        let Functionals { part, x, operator } = functionals;
        Ok(match operator {
            Operator::Value if x.rows() <= BATCH && self.latest.reaches(x) => {
                self.latest.predict(part, x)
            }
            Operator::Value => {
                let readout = self.chain.readout_of(part);
                self.read(x, &|_| readout.clone())
            }
            Operator::Total(weights) => self.total(x, weights),
            Operator::Slope(column) if column == self.chain.system.column => {
                let slope = self.slope();
                self.read(x, &|time| slope(time, Tie::After).readout)
            }
            Operator::Slope(_) => {
                let means = Array2::zeros((x.rows(), self.chain.columns));
                (means, vec![0.0; x.rows()])
            }
        })
    }

    fn expansion(&self) -> Option<Expansion> {
        let series = &self.chain.series;
        let marginals = (self.chain.rows() <= MOST_EXPANDED).then(|| self.marginals().ok())??;
        let places = series.restored(
            Vec::from_iter((0..self.chain.rows()).map(|place| place as f64)),
            1,
        );
        Some(Expansion {
            points: series
                .x
                .select(&Vec::from_iter(
                    places.into_iter().map(|place| place as usize),
                ))
                .into(),
            weights: marginals.solved,
        })
    }

    /// The covariance of two points is the earlier one's u, carried to the later one, times that
    /// one's h − Nu.
    fn joint(&self, x: Block) -> Result<(Array2<f64>, Array2<f64>)> {
        let (rows, times) = self.sorted(x);
        let m = x.rows();
        let q = self.chain.columns;
        let mut means = Array2::zeros((m, q));
        let mut covariance = Array2::zeros((m, m));
        let mut carried = Vec::<M::Vector>::with_capacity(m);
        let mut tape = self.chain.tape(M::STRIDE);
        let negligible = f64::EPSILON.powi(2) * self.chain.readout.variance();
        let is_negligible = |u: &M::Vector| u.entries().iter().all(|u| u.abs() < negligible);
        let mut oldest = 0;
        for batch in pieces(0..m, BATCH) {
            let mut visit = |local: Local<M>| {
                let k = carried.len();
                let carry = self.carry(times[k.saturating_sub(1)], times[k], &mut tape);
                for u in &mut carried[oldest..] {
                    *u = carry.times(u);
                }
                carried.push(local.forward);
                while oldest < k && is_negligible(&carried[oldest]) {
                    oldest += 1;
                }
                (0..q).for_each(|c| means[(rows[k], c)] = local.means[c]);
                for (&other, u) in rows.iter().zip(&carried).skip(oldest) {
                    covariance[(rows[k], other)] = local.backward.dot(u);
                    covariance[(other, rows[k])] = covariance[(rows[k], other)];
                }
            };
            self.at(
                &|_| self.chain.readout.clone(),
                &times[batch],
                Tie::After,
                &mut visit,
            );
        }
        Ok((means, covariance))
    }

    /// Where there is a kink, the two sides are averaged.
    fn gradient_by_input(
        &self,
        x: Block,
        by_mean: ArrayView2<f64>,
        by_variance: Option<&[f64]>,
    ) -> Result<Array2<f64>> {
        let chain = &self.chain;
        let (rows, times) = self.sorted(x);
        let ties: &[Tie] = match chain.system.has_kinks() {
            true => &[Tie::After, Tie::Before],
            false => &[Tie::After],
        };
        let batches = rows.chunks(BATCH).zip(times.chunks(BATCH));
        let work = rows.len().saturating_mul(4000 * chain.system.size);
        let found = parallel::map(batches, work, |(rows, times)| {
            let mut totals = vec![0.0; rows.len()];
            for &tie in ties {
                self.add_one_sided(rows, times, tie, by_mean, by_variance, &mut totals);
            }
            totals
        });
        let mut gradient = Array2::zeros((x.rows(), x.columns()));
        for (&row, total) in rows.iter().zip(found.iter().flatten()) {
            gradient[(row, chain.system.column)] = total / ties.len() as f64;
        }
        Ok(gradient)
    }

    fn marginals(&self) -> Result<Marginals> {
        let n = self.chain.rows();
        let q = self.chain.columns;
        let mut solved = vec![0.0; n * q];
        let mut precisions = vec![0.0; n];
        let task = M::STRIDE * (M::BLOCK / 8);
        let parts = (0..n)
            .step_by(task)
            .zip(solved.chunks_mut(task * q).zip(precisions.chunks_mut(task)));
        parallel::map(parts, self.chain.work(), |(first, (solved, precisions))| {
            let mut tape = self.chain.tape(M::STRIDE);
            for start in (0..precisions.len()).step_by(M::STRIDE) {
                let stretch = (first + start) / M::STRIDE;
                let mut keep = |reading: &Smoothed<M>| {
                    let place = start + reading.step;
                    solved[place * q + reading.column] = reading.alpha;
                    if let Some((_, precision)) = reading.shared {
                        precisions[place] = precision;
                    }
                };
                self.replay(
                    stretch,
                    &self.transitions(stretch, &[]),
                    &mut tape,
                    &mut keep,
                );
            }
        });
        let series = &self.chain.series;
        Ok(Marginals {
            solved: Array2::from_shape_vec((n, q), series.restored(solved, q)).expect("whole rows"),
            precisions: series.restored(precisions, 1),
            omitted: None,
        })
    }

    fn correction(&self, weights: ArrayView1<f64>, draw: &mut Simulation) -> Result<Correction> {
        let chain = Chain {
            columns: 1,
            ..self.chain.clone()
        };
        let targets = ArrayView2::from_shape((chain.rows(), weights.len()), &self.targets);
        let errors = mix(targets.expect("whole rows"), weights)
            - draw.observe(chain.design(), &chain.covariance);
        let (_, smoother) = Self::new(chain, errors.to_vec())?;
        Ok(Correction::Mean(Box::new(smoother)))
    }

    fn ends_before(&self, x: Block) -> bool {
        self.latest.takes(x)
    }

    fn filter(&self, targets: Option<ArrayView2<f64>>) -> Result<Option<Box<dyn Filter>>> {
        Ok(Some(Box::new(match targets {
            Some(targets) => Latest::given(&self.chain, targets)?,
            None => self.latest.clone(),
        })))
    }

    fn clone_box(&self) -> Box<dyn Conditioned> {
        Box::new(self.clone())
    }
}
