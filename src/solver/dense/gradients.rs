//! Observed gradients, as more rows of the dense solver: first every value, and then every slope
//! along each column in turn.

use std::ops::RangeInclusive;
use std::sync::Arc;

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis, s};

use super::Dense;
use crate::data::points::{Block, Points};
use crate::error::Result;
use crate::kernel::{Covariance, Node};
use crate::numeric::memory::MemoryLimit;
use crate::numeric::simd;
use crate::solver::Design;
use crate::solver::contract::{Conditioned, Correction, Engine, Evidence, Marginals, Rows};
use crate::solver::derivatives::Derivatives;
use crate::solver::functional::{Functionals, Operator};
use crate::solver::pathwise::{Simulation, mix};

/// `x` once for each of these `orders`, which go in a last column.
fn with_orders(x: Block, orders: RangeInclusive<usize>) -> Points {
    let count = orders.clone().count();
    let mut columns = Vec::from_iter((0..x.columns()).flat_map(|c| x.column(c).repeat(count)));
    columns.extend(orders.flat_map(|order| vec![order as f64; x.rows()]));
    Points::from_columns(columns, x.columns() + 1)
}

/// `x` with the order of a value or of a slope.
fn with_order(x: Block, operator: Operator) -> Points {
    let order = match operator {
        Operator::Value | Operator::Total(_) => 0,
        Operator::Slope(column) => column + 1,
    };
    with_orders(x, order..=order)
}

pub(in crate::solver) fn check_size_with_gradients(x: &Points, limit: MemoryLimit) -> Result<()> {
    let orders = x.columns() + 1;
    let what = || format!("the dense solver on {} points with gradients", x.rows());
    let size = x.rows().saturating_mul(orders);
    limit.check((size, size), what, "leave out the gradients, or some rows")
}

/// The engine whose targets have a row for each value at `x` and for each slope. Known noise is for
/// the values.
pub(crate) fn with_gradients(x: &Arc<Points>, limit: MemoryLimit) -> Result<Box<dyn Engine>> {
    check_size_with_gradients(x, limit)?;
    Ok(Box::new(WithGradients {
        dense: Dense::new(Arc::new(with_orders(x.all(), 0..=x.columns())), limit)?,
        x: x.clone(),
    }))
}

#[derive(Debug)]
struct WithGradients {
    x: Arc<Points>,
    dense: Dense,
}

fn padded_noise(rows: Rows) -> Vec<f64> {
    let mut noise = rows.noise.unwrap_or_default().to_vec();
    noise.resize(rows.targets.nrows(), 0.0);
    noise
}

impl Engine for WithGradients {
    fn evidence(
        &mut self,
        covariance: &Covariance,
        rows: Rows,
        wanted: Option<Derivatives>,
    ) -> Result<Evidence> {
        let derived = covariance.derived(self.x.columns());
        let noise = padded_noise(rows);
        let rows = Rows::new(rows.targets.view(), Some(&noise));
        let Some(mut wanted) = wanted.map(Derivatives::without_points).transpose()? else {
            return self.dense.evidence(&derived, rows, None);
        };
        let mut by_noise = vec![0.0; noise.len()];
        let of_all_rows = wanted.by_parameter().with_noise(Some(&mut by_noise));
        let evidence = self.dense.evidence(&derived, rows, Some(of_all_rows))?;
        if let Some(totals) = wanted.noise {
            simd::add_scaled(totals, 1.0, &by_noise[..self.x.rows()]);
        }
        Ok(evidence)
    }

    fn condition(
        &mut self,
        covariance: &Covariance,
        rows: Rows,
    ) -> Result<(Evidence, Box<dyn Conditioned>)> {
        let noise = padded_noise(rows);
        let targets = rows.targets.to_owned();
        let derived = covariance.derived(self.x.columns());
        let rows = Rows::new(targets.view(), Some(&noise));
        let (evidence, inner) = self.dense.condition(&derived, rows)?;
        let given = Given {
            x: self.x.clone(),
            limit: self.dense.limit,
            covariance: covariance.clone(),
            targets,
            noise,
            inner,
        };
        Ok((evidence, Box::new(given)))
    }
}

#[derive(Debug, Clone)]
struct Given {
    x: Arc<Points>,
    limit: MemoryLimit,
    covariance: Covariance,
    targets: Array2<f64>,
    noise: Vec<f64>,
    inner: Box<dyn Conditioned>,
}

impl Conditioned for Given {
    fn moments(&self, functionals: Functionals) -> Result<(Array2<f64>, Vec<f64>)> {
        let Functionals { part, x, operator } = functionals;
        let part = self.covariance.derived_part(part, x.columns());
        let x = with_order(x, operator);
        self.inner.moments(match operator {
            Operator::Total(weights) => Functionals::total(&part, x.all(), weights),
            _ => Functionals::values(&part, x.all()),
        })
    }

    fn means(&self, part: &Node, x: Block) -> Result<Array2<f64>> {
        self.inner.means(
            &self.covariance.derived_part(part, x.columns()),
            with_order(x, Operator::Value).all(),
        )
    }

    fn joint(&self, x: Block) -> Result<(Array2<f64>, Array2<f64>)> {
        self.inner.joint(with_order(x, Operator::Value).all())
    }

    fn gradient_by_input(
        &self,
        x: Block,
        by_mean: ArrayView2<f64>,
        by_variance: Option<&[f64]>,
    ) -> Result<Array2<f64>> {
        let gradient = self.inner.gradient_by_input(
            with_order(x, Operator::Value).all(),
            by_mean,
            by_variance,
        )?;
        Ok(gradient.slice(s![.., ..x.columns()]).to_owned())
    }

    fn correction(&self, weights: ArrayView1<f64>, draw: &mut Simulation) -> Result<Correction> {
        let x = self.x.all();
        let all = with_orders(x, 0..=x.columns());
        let noise = Design::new(&all, Some(&self.noise))
            .row_noise(&self.covariance.derived(x.columns()), 0..all.rows());
        let mut drawn = draw.prior.values(x);
        drawn.extend(draw.prior.slopes(x).t());
        let errors = mix(self.targets.view(), weights)
            - Array1::from(drawn)
            - draw.normals(noise.len()) * Array1::from(noise).sqrt();
        let rows = Rows::new(errors.view().insert_axis(Axis(1)), Some(&self.noise));
        let (_, given) = with_gradients(&self.x, self.limit)?.condition(&self.covariance, rows)?;
        Ok(Correction::Mean(given))
    }

    /// Those of the values, with every slope left in.
    fn marginals(&self) -> Result<Marginals> {
        let mut marginals = self.inner.marginals()?;
        let n = self.x.rows();
        marginals.precisions.truncate(n);
        Ok(Marginals {
            solved: marginals.solved.slice(s![..n, ..]).to_owned(),
            ..marginals
        })
    }

    fn clone_box(&self) -> Box<dyn Conditioned> {
        Box::new(self.clone())
    }
}
