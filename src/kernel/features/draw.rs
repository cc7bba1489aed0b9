//! The features of a whole kernel, from those of its leaves.

use rand::RngExt;
use rand::rngs::StdRng;
use rand_distr::Exp1;

use super::spectrum::{Spectrum, normal};
use super::{Factor, Features, Tilt, Waves};
use crate::kernel::{Constant, Coregional, Evaluator, Leaf, Linear, Node};
use crate::{Error, Result};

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
        if leaf.downcast::<Constant>().is_some() {
            self.scale(chosen, values[0]);
        } else if let Some(linear) = leaf.downcast::<Linear>() {
            let centres = &values[linear.variances.count(leaf.columns.len())..];
            let tilt = |(c, &column): (usize, &usize)| {
                let deviation = values[linear.variances.index(c)].sqrt();
                let mut slopes = vec![0.0; count];
                for &feature in chosen {
                    slopes[feature] = deviation * normal(rng);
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
        } else if let Some(coregional) = leaf.downcast::<Coregional>() {
            let root = coregional.root(values);
            let mut rows = vec![vec![1.0; count]; root.nrows()];
            for &feature in chosen {
                let z = ndarray::Array1::from_shape_simple_fn(root.ncols(), || normal(rng));
                for (row, loadings) in rows.iter_mut().zip(root.rows()) {
                    row[feature] = loadings.dot(&z);
                }
            }
            let column = leaf.columns[0];
            self.factors.push(Factor::Table { column, rows });
        } else {
            let spectrum = Spectrum::of(leaf, values).ok_or_else(|| {
                let name = &leaf.name;
                let lack = "which is not a built-in kernel";
                let what = format!("a function draw needs the spectrum of `{name}`, {lack}");
                let remedy = "use `sample`, which draws from any kernel at given points";
                Error::unsupported(what, remedy)
            })?;
            for &column in &leaf.columns {
                self.frequencies[column].resize(count, 0.0);
            }
            let mut frequency = vec![0.0; leaf.columns.len()];
            for &feature in chosen {
                let weight = spectrum.draw(&mut frequency, rng);
                self.amplitudes[feature] *= (weight * values[0]).sqrt();
                for (&column, frequency) in leaf.columns.iter().zip(&frequency) {
                    self.frequencies[column][feature] += frequency;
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
