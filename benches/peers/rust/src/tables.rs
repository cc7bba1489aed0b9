//! This crate on tables, through its public interface.

use gaussproc::{Classifier, Regressor, Table};

use crate::{Job, Result, Timed, timed};

/// What stands for a missing cell, as in `../jobs.py`.
const GAP: f64 = 1e300;

fn table(job: &Job, flat: &[f64]) -> Table {
    let mut table = Table::new();
    for (c, column) in flat.chunks(flat.len() / job.columns()).enumerate() {
        let cells = column.iter().map(|&cell| (cell != GAP).then_some(cell));
        let label = |cell: Option<f64>| cell.map_or(String::new(), |code| code.to_string());
        table = match job.labels.contains(&c) {
            true => table.labels(c.to_string(), cells.map(label)),
            false => table.numbers(c.to_string(), cells),
        };
    }
    table
}

pub fn numbers(job: &Job) -> Result<Timed> {
    let training = table(job, &job.x);
    let new = table(job, &job.new);
    let mut model = None;
    let means = timed(|_| {
        let model = model.insert(Regressor::new().fit(&training, &job.y)?);
        Ok(model.predict_mean(&new)?.to_vec())
    })?;
    let bands = model.ok_or("no turn ran")?.predict_quantiles(&new, &[0.025, 0.975])?;
    let rows = means.answer.iter().zip(bands.outer_iter());
    let answer = rows.flat_map(|(&mean, band)| [mean, band[0], band[1]]).collect();
    Ok(Timed { answer, ..means })
}

pub fn classes(job: &Job) -> Result<Timed> {
    let training = table(job, &job.x);
    let new = table(job, &job.new);
    let labels = Vec::from_iter(job.y.iter().map(|class| format!("{class:03}")));
    timed(|_| {
        let model = Classifier::new().fit(&training, &labels)?;
        Ok(model.predict_probabilities(&new)?.into_iter().collect())
    })
}
