//! The features of a whole kernel, from those of its leaves.

use crate::numeric::memory::MemoryLimit;
use crate::numeric::simd;
use ndarray::Array1;
use rand::RngExt;
use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use rand_distr::Open01;

use super::factor::{Chosen, Factor, Tilt};
use super::frequencies::normal;
use super::{Features, Waves};
use crate::data::points::{Points, Spread};
use crate::error::{Error, Result};
use crate::kernel::description::Spectrum;
use crate::kernel::{Evaluator, Leaf, Node};
use std::f64::consts::{PI, TAU};

/// The step, in turns, that spreads directions most evenly.
const GOLDEN: f64 = 0.618_033_988_749_895;

impl Features {
    /// The features that stand in for a full covariance matrix.
    pub(crate) const MANY: usize = 4096;

    /// Whether those are possible, and the better way to `count` draws at so many `points` given so
    /// many `rows`.
    pub(crate) fn are_quicker(
        kernel: Evaluator,
        (points, rows): (usize, usize),
        count: usize,
        limit: MemoryLimit,
    ) -> bool {
        let has_spectrum = |leaf: &&Leaf| {
            leaf.kernel
                .spectrum(&kernel.values[leaf.parameters.clone()], leaf.columns.len())
                .is_some()
        };
        let by_features = 100.0 * Self::MANY as f64 * count as f64 * (points + rows) as f64;
        points > 3000
            && ((points as f64).powi(3) > by_features || limit.check_joint(points).is_err())
            && kernel.node.leaves().iter().all(has_spectrum)
    }

    /// Draws `count` features for each outermost term of `kernel`, for points like `x`.
    pub(crate) fn draw(
        kernel: Evaluator,
        x: &Points,
        count: usize,
        rng: &mut StdRng,
    ) -> Result<Self> {
        let origin =
            Vec::from_iter((0..x.columns()).map(|c| x.column(c).first().copied().unwrap_or(0.0)));
        let mut terms = Vec::new();
        for node in kernel.node.terms() {
            let mut waves = Waves {
                amplitudes: vec![(2.0 / count as f64).sqrt(); count],
                phases: (0..count).map(|_| rng.random()).collect(),
                frequencies: vec![Vec::new(); origin.len()],
                factors: Vec::new(),
                framed: Vec::new(),
            };
            waves.multiply(node, (kernel.values, x), &Vec::from_iter(0..count), rng)?;
            terms.push(waves);
        }
        Ok(Self { origin, terms })
    }
}

impl Waves {
    /// Multiplies each `chosen` feature by a new φ of `node`.
    fn multiply(
        &mut self,
        node: &Node,
        given: (&[f64], &Points),
        chosen: &[usize],
        rng: &mut StdRng,
    ) -> Result<()> {
        match node {
            Node::Leaf(leaf) => self.multiply_leaf(leaf, given, chosen, rng),
            Node::Product(factors) => {
                let multiply = |factor| self.multiply(factor, given, chosen, rng);
                factors.iter().try_for_each(multiply)
            }
            Node::Sum(terms) => {
                self.scale(chosen, terms.len() as f64);
                let mut shares = vec![Vec::new(); terms.len()];
                for &feature in chosen {
                    shares[rng.random_range(0..terms.len())].push(feature);
                }
                let mut parts = terms.iter().zip(shares);
                parts.try_for_each(|(term, share)| self.multiply(term, given, &share, rng))
            }
        }
    }

    fn multiply_leaf(
        &mut self,
        leaf: &Leaf,
        (all, x): (&[f64], &Points),
        chosen: &[usize],
        rng: &mut StdRng,
    ) -> Result<()> {
        let count = self.phases.len();
        let values = &all[leaf.parameters.clone()];
        let column = leaf.columns[0];
        let Some(spectrum) = leaf.kernel.spectrum(values, leaf.columns.len()) else {
            let name = &leaf.name;
            let lack = "which is not a built-in kernel";
            let what = format!("a function draw needs the spectrum of `{name}`, {lack}");
            let remedy = "use `sample`, which draws from any kernel at given points";
            return Err(Error::unsupported(what, remedy));
        };
        let (variance, factor) = match spectrum {
            Spectrum::Constant { variance } => (variance, None),
            Spectrum::Plane { variances, centres } => {
                let tilt = |(c, &column): (usize, &usize)| Tilt {
                    column,
                    centre: centres[c],
                    slopes: chosen
                        .iter()
                        .map(|_| variances[c].sqrt() * normal(rng))
                        .collect(),
                };
                (
                    1.0,
                    Some(Factor::Plane(
                        leaf.columns.iter().enumerate().map(tilt).collect(),
                    )),
                )
            }
            Spectrum::Table { root } => {
                let mut rows = vec![Vec::new(); root.nrows()];
                for _ in chosen {
                    let z = Array1::from_shape_simple_fn(root.ncols(), || normal(rng));
                    rows.iter_mut()
                        .zip(root.rows())
                        .for_each(|(row, loadings)| row.push(loadings.dot(&z)));
                }
                (1.0, Some(Factor::Table { column, rows }))
            }
            Spectrum::Labels { variance } => (
                variance,
                Some(Factor::Labels {
                    columns: leaf.columns.clone(),
                    seed: rng.random(),
                }),
            ),
            Spectrum::Gate { location, width } => (
                1.0,
                Some(Factor::Gate {
                    column,
                    location,
                    width,
                }),
            ),
            // White noise has the density 2/π in ω for such waves. Here ω·span has the density ½·(1 + u)^(−3/2),
            // and each side of the origin gets half of them.
            Spectrum::Walk {
                variance,
                origin,
                times,
                length,
            } => {
                let span = Spread::new(x)
                    .extent(&[column])
                    .map_or(1.0, |extent| extent.span);
                let wave = |&feature: &usize| {
                    let share: f64 = rng.sample(Open01);
                    let omega = (share.powi(-2) - 1.0) / span;
                    let colour = length.map_or(1.0, |length| {
                        2.0 * length / (1.0 + (omega * length).powi(2))
                    });
                    self.amplitudes[feature] *= (8.0 * colour / PI / span / share.powi(3)).sqrt();
                    [omega, TAU * rng.random::<f64>(), normal(rng).signum()]
                };
                (
                    variance,
                    Some(Factor::Walk {
                        column,
                        origin,
                        times,
                        waves: chosen.iter().map(wave).collect(),
                    }),
                )
            }
            Spectrum::Waves {
                variance,
                frequencies,
                scales,
            } => {
                let mut omega = scales.clone();
                let mut along = vec![vec![0.0; count]; scales.len()];
                let mut shuffled = chosen.to_vec();
                let turn = rng.random::<f64>();
                shuffled.shuffle(rng);
                for (k, &feature) in shuffled.iter().enumerate() {
                    let stratum = [
                        (k as f64 + rng.sample::<f64, _>(Open01)) / chosen.len() as f64,
                        turn + k as f64 * GOLDEN,
                    ];
                    self.amplitudes[feature] *= frequencies.draw(&mut omega, stratum, rng).sqrt();
                    (0..scales.len()).for_each(|k| along[k][feature] = omega[k] * scales[k]);
                }
                match leaf.frame(all) {
                    Some(frame) => self.framed.push((frame, leaf.columns.clone(), along)),
                    None => {
                        for (&c, along) in leaf.columns.iter().zip(along) {
                            self.frequencies[c].resize(count, 0.0);
                            simd::add_scaled(&mut self.frequencies[c], 1.0, &along);
                        }
                    }
                }
                (variance, None)
            }
        };
        self.scale(chosen, variance);
        self.factors
            .extend(factor.map(|factor| Chosen(chosen.to_vec(), factor)));
        Ok(())
    }

    fn scale(&mut self, chosen: &[usize], variance: f64) {
        for &feature in chosen {
            self.amplitudes[feature] *= variance.sqrt();
        }
    }
}
