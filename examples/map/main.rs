//! Fills the gaps of a large field, and draws its mean and deviation, and its variogram beside the model's.
//!
//! `cargo run --release --example map [FILE [COLUMN]]`
//!
//! FILE is a table with two coordinates and a measurement. The coordinates are the columns named x
//! and y, easting and northing, or lon and lat, in any order and case. The measurement is COLUMN,
//! or the column named `value`, or else the first with numbers after the coordinates. Without such
//! names, the first three columns are x, y and the value. A number like `1,005` is refused unless
//! the file's other numbers or its separator show what the mark means.
//!
//! Without a file, the readings are of a generated landscape under clouds.

mod field;

use std::f64::consts::TAU;
use std::path::Path;
use std::process::ExitCode;

use common::figure::{self, BLUE, GREY, Panel, Range, grid};
use common::{Result, table};
use field::Field;
use gaussproc::kernel::{Matern32, Noise};
use gaussproc::ndarray::{Array1, Array2};
use gaussproc::rand::{RngExt, SeedableRng, rngs::StdRng};
use gaussproc::{GaussianProcess, Mean, Posterior};

/// The pixels along each side of a map.
const SIDE: usize = 80;

fn main() -> ExitCode {
    common::report(run())
}

fn run() -> Result {
    let mut arguments = std::env::args_os().skip(1);
    let path = arguments.next();
    let column = arguments.next();
    let column = column.as_ref().map(|name| name.to_string_lossy());
    let field = match path {
        Some(path) => table::read(Path::new(&path), |bytes| {
            Field::parse(bytes, column.as_deref())
        })?,
        None => landscape(),
    };
    let [x_name, y_name, value_name] = field.names.each_ref().map(String::as_str);
    println!("across: {x_name}, up: {y_name}, measurement: {value_name}");
    let x = range(&field, 0)?;
    let y = range(&field, 1)?;

    // One term for the lie of the land, and one for its detail.
    let kernel = Matern32::new() + Matern32::new() + Noise::new();
    let posterior = GaussianProcess::new(kernel)
        .with_mean(Mean::Linear)
        .fit(&field.places, &field.values)?;
    println!("{posterior}");
    let scores = posterior.leave_one_out()?.score(&field.values)?;
    println!("each reading from the others: {scores}");

    let across = grid(x, SIDE);
    let up = grid(y, SIDE);
    let pixels = Vec::from_iter(up.iter().flat_map(|&y| across.iter().map(move |&x| [x, y])));
    let prediction = posterior.predict(&pixels)?;

    let image = |values: Array1<f64>| values.into_shape_with_order((SIDE, SIDE));
    let panel =
        |title, values, label| Panel::new(title, x_name, y_name).heat_map(x, y, values, label);
    let deviation = image(prediction.deviation())?;
    let readings = binned(&field, x, y);
    let colours = extremes(readings.iter().copied());
    let panels = [
        panel("Readings", readings, value_name).colour_range(colours),
        panel("Mean", image(prediction.mean)?, value_name).colour_range(colours),
        panel("Standard deviation", deviation, "deviation"),
        variogram(&posterior)?,
    ];
    figure::save_sized("map", (1100, 880), &[&panels[..2], &panels[2..]])
}

/// Where the two part at short distances, the kernel does not suit the field.
fn variogram(posterior: &Posterior) -> Result<Panel> {
    let variogram = posterior.variogram(15)?;
    println!("{variogram}");
    let (_, top) = extremes(variogram.data.iter().chain(&variogram.model).copied());
    Ok(Panel::new(
        "Variogram around the trend",
        "distance",
        "half the mean squared difference",
    )
    .y_range((0.0, 1.3 * top.max(f64::MIN_POSITIVE)))
    .line(&variogram.distance, &variogram.model, BLUE)
    .label("model")
    .points(&variogram.distance, &variogram.data, GREY)
    .size(3.5)
    .label("data"))
}

/// Noisy readings of a sum of waves, at random places outside some round clouds.
fn landscape() -> Field {
    let mut rng = StdRng::seed_from_u64(1);
    let wave = |k: i32| {
        let number = 0.05 * 1.04_f64.powi(k);
        let angle = rng.random_range(0.0..TAU);
        let direction = [number * angle.cos(), number * angle.sin()];
        (direction, rng.random_range(0.0..TAU), 0.05 / number)
    };
    let waves: Vec<_> = (0..100).map(wave).collect();
    let place = |rng: &mut StdRng| [(); 2].map(|()| rng.random_range(0.0..100.0_f64));
    let clouds = [(); 14].map(|()| (place(&mut rng), rng.random_range(3.0..11.0)));
    let mut field = Field {
        names: ["x", "y", "value"].map(String::from),
        ..Field::default()
    };
    while field.values.len() < 25_000 {
        let [x, y] = place(&mut rng);
        if (clouds.iter()).all(|([a, b], radius)| (x - a).hypot(y - b) > *radius) {
            let heights =
                (waves.iter()).map(|([a, b], phase, size)| size * (a * x + b * y + phase).sin());
            field.places.push([x, y]);
            (field.values).push(heights.sum::<f64>() + rng.random_range(-0.3..0.3));
        }
    }
    field
}

fn extremes(values: impl Iterator<Item = f64>) -> Range {
    values.fold((f64::MAX, f64::MIN), |(low, high), v| {
        (low.min(v), high.max(v))
    })
}

fn range(field: &Field, column: usize) -> Result<Range> {
    match extremes(field.places.iter().map(|place| place[column])) {
        (low, high) if low < high => Ok((low, high)),
        _ => Err(format!(
            "{} does not vary, so there is no map to draw",
            field.names[column]
        )
        .into()),
    }
}

/// The average reading in each pixel, or NaN where there is none.
fn binned(field: &Field, x: Range, y: Range) -> Array2<f64> {
    let pixel = |v: f64, (low, high): Range| ((v - low) / (high - low) * (SIDE - 1) as f64).round();
    let [mut totals, mut counts] = [(); 2].map(|()| Array2::<f64>::zeros((SIDE, SIDE)));
    for (place, value) in field.places.iter().zip(&field.values) {
        let at = (pixel(place[1], y) as usize, pixel(place[0], x) as usize);
        totals[at] += value;
        counts[at] += 1.0;
    }
    totals / counts
}
