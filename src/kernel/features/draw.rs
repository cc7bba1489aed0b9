//! The features of a term of a kernel, from the spectra of its leaves.

use rand::RngExt;
use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use rand_distr::Open01;

use super::waves::{Chosen, Framed, Waves};
use crate::data::points::{Points, Spread};
use crate::error::{Error, Result};
use crate::kernel::frequencies::{Frequencies, Stratum};
use crate::kernel::node::{Leaf, Node};
use crate::kernel::spectrum::{Feature, Request, Spectrum};
use crate::kernel::tiles::Evaluator;
use crate::numeric::simd;

/// The step, in turns, that spreads directions most evenly.
const GOLDEN: f64 = 0.618_033_988_749_895;

impl Waves {
    /// Draws `count` features of `kernel`, for points like `x`.
    pub(in crate::kernel) fn draw(
        kernel: Evaluator,
        x: &Points,
        count: usize,
        rng: &mut StdRng,
    ) -> Result<Self> {
        let first = |column| x.column(column).first().copied().unwrap_or(0.0);
        let waves = Self {
            origin: (0..x.columns()).map(first).collect(),
            amplitudes: vec![(2.0 / count as f64).sqrt(); count],
            phases: (0..count).map(|_| rng.random()).collect(),
            frequencies: vec![Vec::new(); x.columns()],
            framed: Vec::new(),
            factors: Vec::new(),
        };
        let mut draw = Draw {
            waves,
            values: kernel.values,
            x,
            rng,
        };
        draw.multiply(kernel.node, &Vec::from_iter(0..count))?;
        Ok(draw.waves)
    }
}

/// Features in the making.
struct Draw<'a> {
    waves: Waves,
    values: &'a [f64],
    x: &'a Points,
    rng: &'a mut StdRng,
}

impl Draw<'_> {
    /// Multiplies each `chosen` feature by a new φ of `node`.
    fn multiply(&mut self, node: &Node, chosen: &[usize]) -> Result<()> {
        match node {
            Node::Leaf(leaf) => self.multiply_leaf(leaf, chosen),
            Node::Product(factors) => factors.iter().try_for_each(|f| self.multiply(f, chosen)),
            Node::Sum(terms) => {
                self.scale(chosen, terms.len() as f64);
                let mut shares = vec![Vec::new(); terms.len()];
                for &feature in chosen {
                    shares[self.rng.random_range(0..terms.len())].push(feature);
                }
                let mut parts = terms.iter().zip(shares);
                parts.try_for_each(|(term, share)| self.multiply(term, &share))
            }
        }
    }

    fn multiply_leaf(&mut self, leaf: &Leaf, chosen: &[usize]) -> Result<()> {
        let Some(Spectrum { variance, feature }) = leaf.spectrum(self.values) else {
            let name = &leaf.name;
            let what = format!("a function draw needs the spectrum of `{name}`, which states none");
            let remedy = "give it a `spectrum`, or use `sample`, which draws at given points";
            return Err(Error::unsupported(what, remedy));
        };
        match feature {
            Feature::Constant => {}
            Feature::Wave {
                frequencies,
                scales,
            } => {
                let along = self.draw_frequencies(&frequencies, &scales, chosen);
                self.add_frequencies(leaf, along)?;
            }
            Feature::Real(draw) => {
                let extent = || Spread::new(self.x).extent(&leaf.columns[..1]);
                let factors = draw(Request {
                    count: chosen.len(),
                    span: &|| extent().map_or(1.0, |extent| extent.span),
                    rng: self.rng,
                });
                self.waves.factors.push(Chosen {
                    features: chosen.to_vec(),
                    columns: leaf.columns.clone(),
                    factors,
                });
            }
        }
        self.scale(chosen, variance);
        require_finite(leaf, &self.waves.amplitudes)
    }

    /// ν of every feature along each axis. The weights go into the amplitudes.
    fn draw_frequencies(
        &mut self,
        frequencies: &Frequencies,
        scales: &[f64],
        chosen: &[usize],
    ) -> Vec<Vec<f64>> {
        let mut omega = vec![0.0; scales.len()];
        let mut along = vec![vec![0.0; self.waves.phases.len()]; scales.len()];
        let mut shuffled = chosen.to_vec();
        let turn = self.rng.random::<f64>();
        shuffled.shuffle(self.rng);
        for (k, &feature) in shuffled.iter().enumerate() {
            let stratum = Stratum {
                size: (k as f64 + self.rng.sample::<f64, _>(Open01)) / chosen.len() as f64,
                direction: turn + k as f64 * GOLDEN,
            };
            let weight = frequencies.draw(&mut omega, stratum, self.rng);
            self.waves.amplitudes[feature] *= weight.sqrt();
            for (axis, scale) in scales.iter().enumerate() {
                along[axis][feature] = omega[axis] * scale;
            }
        }
        along
    }

    fn add_frequencies(&mut self, leaf: &Leaf, along: Vec<Vec<f64>>) -> Result<()> {
        let frame = leaf.frame(self.values);
        let columns = leaf.columns.clone();
        let axes = leaf
            .axes()
            .map_or(columns.len(), |axes| axes.count(columns.len()));
        if along.len() != axes {
            let problem = format!(
                "has a spectrum with {} lengths for {axes} axes",
                along.len()
            );
            let remedy = "give `Spectrum::stationary` one for each";
            return Err(Error::argument(&leaf.name, problem, remedy));
        }
        along
            .iter()
            .try_for_each(|axis| require_finite(leaf, axis))?;
        if let Some(frame) = frame {
            self.waves.framed.push(Framed {
                frame,
                columns,
                frequencies: along,
            });
            return Ok(());
        }
        for (column, along) in columns.into_iter().zip(along) {
            let total = &mut self.waves.frequencies[column];
            total.resize(along.len(), 0.0);
            simd::add_scaled(total, 1.0, &along);
        }
        Ok(())
    }

    fn scale(&mut self, chosen: &[usize], variance: f64) {
        for &feature in chosen {
            self.waves.amplitudes[feature] *= variance.sqrt();
        }
    }
}

fn require_finite(leaf: &Leaf, numbers: &[f64]) -> Result<()> {
    if numbers.iter().all(|number| number.is_finite()) {
        return Ok(());
    }
    Err(Error::argument(
        &leaf.name,
        "has a spectrum whose waves are not finite",
        "give it a variance that is not negative, and positive lengths and shapes",
    ))
}
