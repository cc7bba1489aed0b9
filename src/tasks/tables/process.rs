//! The process of any table, with its priors, for targets that have a deviation of about 1.

use std::collections::BTreeMap;

use ndarray::{Array1, ArrayView2, Axis};
use rand::SeedableRng;
use rand::rngs::StdRng;
use rand::seq::index;

use super::detail;
use super::encoding::{Code, Encoding};
use crate::error::Result;
use crate::kernel::{Additive, Categories, Mixed, Noise, Sum};
use crate::tasks::fitting::one_run;
use crate::{FitOptions, GaussianProcess, Observations, Param, Posterior};

/// The nats that are not worth another step of the optimiser, and the most steps.
const TOLERANCE: f64 = 0.05;
const MOST_STEPS: usize = 60;

/// The price of each learnt parameter, the rows that are added, and the limit in [`optimism`].
const COST: f64 = 7.0;
const EXTRA_ROWS: f64 = 3.0;
const MOST_OPTIMISM: f64 = 3.0;

/// What a value counts for there if it only went towards turning its column off, which fits little of the noise.
const OF_STIFFER: f64 = 0.15;

/// Past so many levels, a row has few neighbours with its own label by chance.
const MANY_LEVELS: usize = 100;

/// A length that is this many times that of some detail cannot follow it.
const LACKING: f64 = 5.0;

/// A log-normal prior.
#[derive(Clone, Copy)]
struct Prior {
    median: f64,
    deviation: f64,
}

impl Prior {
    /// That of the parameters which have this `name`, in a table of `d` columns.
    fn of(name: &str, d: usize) -> Self {
        let d = d as f64;
        let (median, deviation) = match name {
            "mixed.variance" => (0.5, 1.5),
            "mixed.roughness" => (1.0, 2.0),
            "mixed.length_scale" => (4.5 * d.sqrt(), 1.0),
            "noise.variance" => (0.1, 2.0),
            _ => (0.1 / d, 1.5),
        };
        Self { median, deviation }
    }

    fn param(self) -> Param {
        Param::about(self.median, self.deviation)
    }
}

/// All columns together, and each alone. A label with many levels is named again as `Categories`, which on large
/// tables makes rows that share it neighbours.
pub(super) fn signal(encoding: &Encoding) -> Sum {
    let fields = encoding.fields();
    let param = |name| Prior::of(name, fields.len()).param();
    let together = Mixed::new(fields.to_vec())
        .variance(param("mixed.variance"))
        .roughness(param("mixed.roughness"))
        .length_scale(param("mixed.length_scale"));
    let alone = Additive::new(fields.to_vec()).variance(param("additive.variance"));
    let has_many = |code: &Code| matches!(code, Code::Labels(codes) if codes.len() > MANY_LEVELS);
    let with_many = encoding
        .used()
        .enumerate()
        .filter(|(_, (_, code))| has_many(code));
    let groups = |c: usize| {
        Categories::new()
            .variance(param("categories.variance"))
            .on_columns([c])
    };
    with_many.fold(together + alone, |sum, (c, _)| sum + groups(c))
}

/// The process with this `kernel`, for rows of a table. Equal ones are common there, and each is a reading.
pub(super) fn of_rows(kernel: Sum) -> GaussianProcess {
    GaussianProcess::new(kernel).with_param("copies_merged", Param::fixed(0.0))
}

/// The process of measurements. Its bands are set afterwards, by how it predicts each row from the others.
pub(super) fn with_noise(encoding: &Encoding) -> GaussianProcess {
    let noise = Prior::of("noise.variance", encoding.fields().len()).param();
    let noise = Noise::new().variance(noise.bounds(1e-6, f64::INFINITY));
    of_rows(signal(encoding) + noise).with_param("widening", Param::fixed(1.0))
}

/// At `most` so many of some `rows`, in order. They are drawn at random, since a table may be sorted or repeat a
/// pattern.
pub(super) fn some(rows: usize, most: usize) -> Vec<usize> {
    let mut some = index::sample(&mut StdRng::seed_from_u64(0), rows, most.min(rows)).into_vec();
    some.sort_unstable();
    some
}

fn options() -> FitOptions<'static> {
    one_run(TOLERANCE, MOST_STEPS)
}

/// The regression of each of some `targets` on at `most` so many of the points `x`. They all have the same values.
pub(super) fn fit_some(
    encoding: &Encoding,
    x: ArrayView2<f64>,
    targets: &[Array1<f64>],
    most: usize,
) -> Result<Vec<Posterior>> {
    let rows = some(x.nrows(), most);
    let x = x.select(Axis(0), &rows);
    let sets = Vec::from_iter(targets.iter().map(|y| (x.view(), y.select(Axis(0), &rows))));
    let search = |gp: &GaussianProcess| gp.fit_sets_with(&sets, options());
    best_of(with_noise(encoding), encoding, search)
}

/// The regression of some `targets` on all the points `x` by the process `gp`.
pub(super) fn fit(
    gp: GaussianProcess,
    encoding: &Encoding,
    x: ArrayView2<f64>,
    targets: &Observations,
) -> Result<Posterior> {
    let search = |gp: &GaussianProcess| Ok(vec![gp.fit_with(&x, targets, options())?]);
    Ok(best_of(gp, encoding, search)?.swap_remove(0))
}

/// What a `search` finds for `gp`, or from a start with more detail if that is likelier.
fn best_of(
    gp: GaussianProcess,
    encoding: &Encoding,
    mut search: impl FnMut(&GaussianProcess) -> Result<Vec<Posterior>>,
) -> Result<Vec<Posterior>> {
    let first = search(&gp)?;
    let Some(start) = with_detail(encoding, &first[0])? else {
        return Ok(first);
    };
    let finer = search(&gp.with_values(start))?;
    let evidence = |all: &[Posterior]| {
        all.iter()
            .map(Posterior::log_marginal_likelihood)
            .sum::<f64>()
    };
    Ok(if evidence(&finer) > evidence(&first) {
        finer
    } else {
        first
    })
}

/// Values to start again from, if the targets of a `posterior` or its errors have detail that it lacks a length for.
fn with_detail(encoding: &Encoding, posterior: &Posterior) -> Result<Option<Vec<(String, f64)>>> {
    let targets = posterior.targets();
    let errors = &targets - &posterior.leave_one_out()?.mean;
    let mut lengths = BTreeMap::new();
    for values in [targets, errors.view()] {
        for (c, length) in detail::lengths(&encoding.fields(), posterior.inputs(), values) {
            let name = format!("mixed.length_scale[{c}]");
            if posterior.parameter(&name)? > LACKING * length {
                lengths.insert(name, length);
            }
        }
    }
    let Some(shortest) = lengths.values().copied().reduce(f64::min) else {
        return Ok(None);
    };
    lengths.insert("mixed.roughness".into(), 0.1 * shortest);
    Ok(Some(Vec::from_iter(lengths)))
}

/// The factor by which squared errors on new rows pass those on each training row given the others, since that
/// row helped to choose the values of a `posterior`.
///
/// It is exp(c·γ/n), as in Akaike's final prediction error. The number γ of values that were learnt is about Σ z²,
/// where z is how many deviations of its prior each has moved (MacKay, 1992). None counts for more than 1.
pub(super) fn optimism(posterior: &Posterior) -> f64 {
    let share_learnt = |(name, value): (String, f64)| {
        let kind = name.split('[').next().unwrap_or_default();
        let prior = Prior::of(kind, posterior.inputs().ncols());
        let z = (value / prior.median).ln() / prior.deviation;
        let is_freer = (z > 0.0) != (kind == "mixed.length_scale");
        (z * z).min(1.0) * if is_freer { 1.0 } else { OF_STIFFER }
    };
    let learnt: f64 = of_signal(posterior).map(share_learnt).sum();
    let rows = posterior.rows() as f64 + EXTRA_ROWS;
    (COST * (1.0 + learnt) / rows).exp().min(MOST_OPTIMISM)
}

/// The names and values of the parameters of [`signal`] in a `posterior`.
pub(super) fn of_signal(posterior: &Posterior) -> impl Iterator<Item = (String, f64)> {
    let is_of_signal = |name: &str| {
        ["mixed", "additive", "categories"]
            .iter()
            .any(|term| name.starts_with(term))
    };
    posterior
        .parameters()
        .into_iter()
        .filter(move |(name, _)| is_of_signal(name))
}
