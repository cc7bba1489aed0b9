//! Agreement with scikit-learn, whose values `tests/reference/scikit_learn.py` wrote.

use gaussproc::kernel::*;
use gaussproc::ndarray::Axis;
use gaussproc::{GaussianProcess, Mean, Result, Solver};

use crate::common::{readings, scatter};

/// The points compared among 257: the first, and those on each side of the end of a batch.
const PROBES: [usize; 3] = [0, 255, 256];

fn agrees(name: &str, signal: Term, columns: usize) -> Result<()> {
    let gp = GaussianProcess::new(signal + Noise::new().variance(0.1))
        .with_mean(Mean::Zero)
        .with_solver(Solver::Dense);
    let lines = include_str!("../reference/scikit_learn.csv").lines();
    let lines = Vec::from_iter(lines.filter_map(|l| l.strip_prefix(name)?.strip_prefix(',')));
    assert!(!lines.is_empty());
    for line in lines {
        let numbers: Vec<f64> = line.split(',').map(|n| n.parse().unwrap()).collect();
        let rows = numbers[0] as usize;
        let expected = &numbers[1..];
        let x = scatter(0, rows, columns);
        let new = scatter(5000, 257, columns);
        let y = readings(&x);

        let mut objective = gp.objective(&x, &y)?;
        let mut gradient = objective.initial();
        let value = objective.value_and_gradient(&objective.initial(), &mut gradient)?;
        let posterior = gp.condition(&x, &y)?;
        let latent = posterior.predict(&new)?;
        let observed = posterior.predict_observed(&new)?;

        let mut found = vec![posterior.log_marginal_likelihood(), value];
        for field in [latent.mean, latent.variance, observed.variance] {
            found.extend(field.select(Axis(0), &PROBES));
        }
        found.extend(gradient);
        let expected = [&expected[..1], expected].concat();
        assert_eq!(found.len(), expected.len());
        for (k, (found, expected)) in found.iter().zip(expected).enumerate() {
            assert!(
                (found - expected).abs() <= 1e-9 * expected.abs().max(1.0),
                "{name} on {rows} points: value {k} is {found}, not {expected}"
            );
        }
    }
    Ok(())
}

const LENGTHS: [f64; 3] = [0.9, 1.7, 2.6];

#[test]
fn ard_agrees_on_each_side_of_every_tile_edge() -> Result<()> {
    let kernel = Rbf::new().variance(1.3).length_scales(LENGTHS);
    agrees("ard", Term::new(kernel), 3)
}

#[test]
fn each_stationary_kernel_agrees() -> Result<()> {
    let rbf = Rbf::new().variance(1.3).length_scale(0.8);
    agrees("rbf", Term::new(rbf), 2)?;
    let rough = Matern12::new().variance(1.3).length_scales(LENGTHS);
    agrees("matern12", Term::new(rough), 3)?;
    let once = Matern32::new().variance(1.3).length_scale(0.8);
    agrees("matern32", Term::new(once), 1)?;
    let twice = Matern52::new().variance(1.3).length_scales(LENGTHS);
    agrees("matern52", Term::new(twice), 3)?;
    let mixture = RationalQuadratic::new().variance(1.3).length_scale(0.8);
    agrees("rational_quadratic", Term::new(mixture.alpha(0.6)), 2)?;
    let periodic = Periodic::new().variance(1.3).length_scale(1.1).period(2.3);
    agrees("periodic", Term::new(periodic), 1)
}

#[test]
fn sums_and_products_agree() -> Result<()> {
    let sum = Rbf::new().variance(1.3).length_scale(0.8)
        + Linear::new().variance(0.2).centre(0.0)
        + Constant::new().variance(0.4);
    agrees("sum", Term::new(sum), 2)?;
    let terms = Periodic::new().length_scale(1.1).period(2.3)
        + Matern32::new().variance(0.4).length_scale(0.8);
    let product = Rbf::new().variance(1.3).length_scale(3.0) * terms;
    agrees("product", Term::new(product), 1)
}
