//! Runs one Rust contestant on one job: `peers CONTESTANT JOB.json`. See `../jobs.py` for the
//! tasks.

mod ours;
#[path = "../../../common/stopwatch.rs"]
mod stopwatch;
mod tables;
mod theirs;

use std::time::{Duration, Instant};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Matrices are flat, column by column.
#[derive(serde::Deserialize)]
struct Job {
    task: String,
    kernel: String,
    x: Vec<f64>,
    y: Vec<f64>,
    new: Vec<f64>,
    /// The variance, the length scales and the noise variance.
    values: Vec<f64>,
    size: usize,
    /// The columns whose numbers stand for labels.
    labels: Vec<usize>,
}

impl Job {
    fn columns(&self) -> usize {
        self.x.len() / self.y.len()
    }

    /// The logarithms of the values. They differ slightly from turn to turn, to defeat any cache.
    fn theta(&self, turn: u32) -> Vec<f64> {
        let nudge = 1e-13 * f64::from(turn % 2);
        self.values.iter().map(|v| v.ln() + nudge).collect()
    }
}

#[derive(serde::Serialize)]
struct Timed {
    seconds: f64,
    answer: Vec<f64>,
}

/// The best time of as many turns as fit in a second and a half, and of two unless one is slow.
fn timed(mut turn: impl FnMut(u32) -> Result<Vec<f64>>) -> Result<Timed> {
    let first = Instant::now();
    let mut seconds = f64::MAX;
    let mut count = 0;
    loop {
        let start = Instant::now();
        let answer = turn(count)?;
        seconds = seconds.min(start.elapsed().as_secs_f64());
        count = count + 1;
        if first.elapsed() > Duration::from_millis(if count < 2 { 4000 } else { 1500 }) {
            return Ok(Timed { seconds, answer });
        }
    }
}

fn main() -> Result<()> {
    let [_, contestant, path] = &Vec::from_iter(std::env::args())[..] else {
        return Err("usage: peers CONTESTANT JOB.json".into());
    };
    let job: Job = serde_json::from_slice(&std::fs::read(path)?)?;
    let result = match contestant.as_str() {
        "gaussproc" if job.task == "table of numbers" => tables::numbers(&job),
        "gaussproc" if job.task == "table of classes" => tables::classes(&job),
        "gaussproc" => ours::run(&job),
        "gprx" => theirs::gprx(&job),
        "egobox-gp" => theirs::egobox(&job),
        "faer alone" => theirs::factorise_and_invert(&job),
        "faer's product" => theirs::product(&job),
        other => Err(format!("no contestant is called {other}").into()),
    };
    println!("{}", serde_json::to_string(&result?)?);
    Ok(())
}
