//! A linear model, to compare with. It needs the coding and filling that a `Table` does not.

use std::collections::BTreeMap;

use gaussproc::kernel::{Linear, Noise};
use gaussproc::ndarray::{Array1, Array2, Axis};
use gaussproc::{GaussianProcess, Likelihood, Mean};

use crate::sheet::{Cells, Sheet};
use common::Result;

/// The training rows that it takes, and the rows that a label needs for a slope of its own.
const MOST_ROWS: usize = 2000;
const COMMON: usize = 5;

/// The predictions for the `held_out` rows, from the targets `y` of the `training` ones.
pub fn means(
    sheet: &Sheet,
    y: &Array1<f64>,
    training: &[usize],
    held_out: &[usize],
) -> Result<Array1<f64>> {
    let (x, new) = features(sheet, training, held_out);
    let gp = GaussianProcess::new(Linear::new() + Noise::new()).with_mean(Mean::Constant);
    Ok(gp.fit(&x, &y.to_vec()[..x.nrows()])?.predict_mean(&new)?)
}

/// The same for `classes`, which are numbered from 0.
pub fn chances(
    sheet: &Sheet,
    classes: &[usize],
    training: &[usize],
    held_out: &[usize],
) -> Result<Array2<f64>> {
    let (x, new) = features(sheet, training, held_out);
    let y = Vec::from_iter(classes.iter().take(x.nrows()).map(|&class| class as f64));
    let gp = GaussianProcess::new(Linear::new()).with_likelihood(Likelihood::Categorical);
    let known = gp
        .with_mean(Mean::Constant)
        .fit(&x, &y)?
        .predict_probabilities(&new)?;
    // The last classes may all be among the rows that were not taken.
    let count = classes.iter().max().map_or(0, |last| last + 1);
    let chance = |place| {
        known
            .get(place)
            .copied()
            .unwrap_or(1.0 / classes.len() as f64)
    };
    Ok(Array2::from_shape_fn((held_out.len(), count), chance))
}

/// Standard scores with 0 in each gap, and a 0 or 1 for each common label, in both sets of rows.
fn features(sheet: &Sheet, training: &[usize], held_out: &[usize]) -> (Array2<f64>, Array2<f64>) {
    let training = &training[..training.len().min(MOST_ROWS)];
    let mut all = vec![vec![0.0; sheet.rows()]];
    for column in &sheet.columns {
        match &column.cells {
            Cells::Numbers(numbers) => {
                let known = Array1::from_iter(
                    training
                        .iter()
                        .map(|&row| numbers[row])
                        .filter(|x| !x.is_nan()),
                );
                let Some(centre) = known.mean() else { continue };
                let spread = known.std(0.0);
                let scores = numbers.iter().map(|x| (x - centre) / spread);
                all.push(
                    scores
                        .map(|z| if z.is_finite() { z } else { 0.0 })
                        .collect(),
                );
            }
            Cells::Labels(labels) => {
                let mut counts = BTreeMap::<&String, usize>::new();
                training
                    .iter()
                    .for_each(|&row| *counts.entry(&labels[row]).or_default() += 1);
                for (own, _) in counts.into_iter().filter(|&(_, count)| count >= COMMON) {
                    all.push(labels.iter().map(|label| f64::from(label == own)).collect());
                }
            }
        }
    }
    let x = Array2::from_shape_fn((sheet.rows(), all.len()), |(row, c)| all[c][row]);
    (x.select(Axis(0), training), x.select(Axis(0), held_out))
}
