//! Problems with several objectives to minimise, and the volume that a front of theirs dominates.

use std::f64::consts::{FRAC_PI_2, PI, TAU};

use gaussproc::rand::{RngExt, SeedableRng, rngs::StdRng};
use gaussproc::{Experiment, Goal, Result, Variable};

/// Its variables all run from 0 to 1.
#[derive(Clone)]
pub struct Trading {
    pub name: &'static str,
    pub variables: usize,
    pub values: fn(&[f64]) -> Vec<f64>,
    /// The corner that volumes are measured from. The experiment is not told it.
    pub reference: Vec<f64>,
    pub budget: usize,
    pub batch: usize,
    /// The deviation of the noise on each objective.
    pub noise: Vec<f64>,
}

fn branin_currin(x: &[f64]) -> Vec<f64> {
    let a = 15.0 * x[0] - 5.0;
    let valley = 15.0 * x[1] - 5.1 * (a / TAU).powi(2) + 5.0 * a / PI - 6.0;
    let branin = valley * valley + 10.0 * (1.0 - 0.125 / PI) * a.cos() + 10.0;
    let cubic = |terms: [f64; 4]| terms.iter().fold(0.0, |sum, term| sum * x[0] + term);
    let ratio = cubic([2300.0, 1900.0, 2092.0, 60.0]) / cubic([100.0, 500.0, 4.0, 20.0]);
    vec![branin, (1.0 - (-0.5 / x[1]).exp()) * ratio]
}

fn zdt1(x: &[f64]) -> Vec<f64> {
    let g = 1.0 + 9.0 * x[1..].iter().sum::<f64>() / (x.len() - 1) as f64;
    vec![x[0], g - (x[0] * g).sqrt()]
}

/// With three objectives, whose front is an eighth of the unit sphere.
fn dtlz2(x: &[f64]) -> Vec<f64> {
    let radius = 1.0 + x[2..].iter().map(|x| (x - 0.5).powi(2)).sum::<f64>();
    let (up, level) = (FRAC_PI_2 * x[0]).sin_cos();
    let (across, along) = (FRAC_PI_2 * x[1]).sin_cos();
    vec![radius * level * along, radius * level * across, radius * up]
}

pub fn problems() -> Vec<Trading> {
    let new = |name, variables, values, reference: &[f64], budget| Trading {
        name,
        variables,
        values,
        reference: reference.into(),
        budget,
        batch: 1,
        noise: vec![0.0; reference.len()],
    };
    let pair = new("Branin-Currin", 2, branin_currin, &[18.0, 6.0], 60);
    vec![
        pair.clone(),
        Trading {
            name: "Branin-Currin, noise",
            budget: 86,
            batch: 4,
            noise: vec![15.19, 0.63],
            ..pair
        },
        new("ZDT1", 5, zdt1, &[1.1; 2], 60),
        new("DTLZ2", 6, dtlz2, &[1.1; 3], 80),
    ]
}

impl Trading {
    pub fn run(&self, seed: u64) -> Result<Experiment> {
        let variables = vec![Variable::real(0.0, 1.0); self.variables];
        let goals = vec![Goal::Minimise; self.reference.len()];
        let mut experiment = Experiment::new(variables)?.objectives(goals);
        let mut rng = StdRng::seed_from_u64(seed);
        while let left @ 1.. = self.budget - experiment.history().len() {
            for point in experiment.ask(self.batch.min(left), &mut rng)? {
                let mut values = (self.values)(&point);
                for (value, noise) in values.iter_mut().zip(&self.noise) {
                    *value += noise * rng.sample::<f64, _>(rand_distr::StandardNormal);
                }
                experiment.tell_values(&point, &values, &[])?;
            }
        }
        Ok(experiment)
    }

    /// The hypervolume of the true values at some `points`.
    pub fn volume<'a>(&self, points: impl Iterator<Item = &'a Vec<f64>>) -> f64 {
        let values = points.map(|point| (self.values)(point)).collect();
        hypervolume(values, &self.reference)
    }
}

/// The volume that some `values` dominate up to a `reference`, in slices along the last objective.
pub fn hypervolume(mut values: Vec<Vec<f64>>, reference: &[f64]) -> f64 {
    let Some((&top, rest)) = reference.split_last() else {
        return 1.0;
    };
    let last = rest.len();
    values.retain(|own| own[last] < top);
    values.sort_by(|a, b| a[last].total_cmp(&b[last]));
    let slice = |k: usize| {
        let next = values.get(k + 1).map_or(top, |own| own[last]);
        (next - values[k][last]) * hypervolume(values[..=k].to_vec(), rest)
    };
    (0..values.len()).map(slice).sum()
}
