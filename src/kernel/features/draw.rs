//! The features of a whole kernel, from those of its leaves.

use ndarray::Array1;
use rand::RngExt;
use rand::rngs::StdRng;
use rand_distr::Exp1;

use super::frequencies::normal;
use super::{Factor, Features, Tilt, Waves};
use crate::error::{Error, Result};
use crate::kernel::description::Spectrum;
use crate::kernel::{Evaluator, Leaf, Node};

impl Features {
    /// Draws `count` features for each outermost term of `kernel`, on points like `origin`.
    pub(crate) fn draw(
        kernel: Evaluator,
        origin: Vec<f64>,
        count: usize,
        rng: &mut StdRng,
    ) -> Result<Self> {
        let (mut terms, mut pending) = (Vec::new(), vec![kernel.node]);
        while let Some(node) = pending.pop() {
            if let Node::Sum(inner) = node {
                pending.extend(inner);
                continue;
            }
            // The modulus and the phase of z.
            let modulus = |_| (2.0 * rng.sample::<f64, _>(Exp1) / count as f64).sqrt();
            let mut waves = Waves {
                amplitudes: (0..count).map(modulus).collect(),
                phases: (0..count).map(|_| rng.random()).collect(),
                frequencies: vec![Vec::new(); origin.len()],
                factors: Vec::new(),
            };
            waves.multiply(node, kernel.values, &Vec::from_iter(0..count), rng)?;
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
        values: &[f64],
        chosen: &[usize],
        rng: &mut StdRng,
    ) -> Result<()> {
        match node {
            Node::Leaf(leaf) => {
                self.multiply_leaf(leaf, &values[leaf.parameters.clone()], chosen, rng)
            }
            Node::Product(factors) => {
                let multiply = |factor| self.multiply(factor, values, chosen, rng);
                factors.iter().try_for_each(multiply)
            }
            Node::Sum(terms) => {
                self.scale(chosen, terms.len() as f64);
                let mut shares = vec![Vec::new(); terms.len()];
                for &feature in chosen {
                    shares[rng.random_range(0..terms.len())].push(feature);
                }
                let mut parts = terms.iter().zip(shares);
                parts.try_for_each(|(term, share)| self.multiply(term, values, &share, rng))
            }
        }
    }

    fn multiply_leaf(
        &mut self,
        leaf: &Leaf,
        values: &[f64],
        chosen: &[usize],
        rng: &mut StdRng,
    ) -> Result<()> {
        let count = self.phases.len();
        let Some(spectrum) = leaf.kernel.spectrum(values, leaf.columns.len()) else {
            let (name, lack) = (&leaf.name, "which is not a built-in kernel");
            let what = format!("a function draw needs the spectrum of `{name}`, {lack}");
            let remedy = "use `sample`, which draws from any kernel at given points";
            return Err(Error::unsupported(what, remedy));
        };
        match spectrum {
            Spectrum::Constant { variance } => self.scale(chosen, variance),
            Spectrum::Plane { variances, centres } => {
                let tilt = |(c, &column): (usize, &usize)| {
                    let mut slopes = vec![0.0; count];
                    for &feature in chosen {
                        slopes[feature] = variances[c].sqrt() * normal(rng);
                    }
                    Tilt {
                        column,
                        centre: centres[c],
                        slopes,
                    }
                };
                let tilts = leaf.columns.iter().enumerate().map(tilt).collect();
                let mut levels = vec![1.0; count];
                chosen.iter().for_each(|&f| levels[f] = 0.0);
                self.factors.push(Factor::Plane { levels, tilts });
            }
            Spectrum::Table { root } => {
                let mut rows = vec![vec![1.0; count]; root.nrows()];
                for &feature in chosen {
                    let z = Array1::from_shape_simple_fn(root.ncols(), || normal(rng));
                    for (row, loadings) in rows.iter_mut().zip(root.rows()) {
                        row[feature] = loadings.dot(&z);
                    }
                }
                let column = leaf.columns[0];
                self.factors.push(Factor::Table { column, rows });
            }
            Spectrum::Waves {
                variance,
                frequencies,
                scales,
            } => {
                for &column in &leaf.columns {
                    self.frequencies[column].resize(count, 0.0);
                }
                let mut omega = vec![0.0; leaf.columns.len()];
                for &feature in chosen {
                    let weight = frequencies.draw(&mut omega, rng);
                    self.amplitudes[feature] *= (weight * variance).sqrt();
                    for (c, &column) in leaf.columns.iter().enumerate() {
                        self.frequencies[column][feature] += omega[c] * scales[c];
                    }
                }
            }
        }
        Ok(())
    }

    fn scale(&mut self, chosen: &[usize], variance: f64) {
        for &feature in chosen {
            self.amplitudes[feature] *= variance.sqrt();
        }
    }
}
