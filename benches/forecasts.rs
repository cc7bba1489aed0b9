//! The forecaster on competition data.
//!
//! `cargo bench --bench forecasts -- [odd | even] [unaided]` needs the folder `GAUSSPROC_DATA`.
//! Settings were chosen on the even series alone. MASE is the median's mean absolute error over
//! that of the seasonal naive forecast in sample.

use std::time::Instant;

use gaussproc::Forecaster;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let has = |word: &str| std::env::args().any(|given| given == word);
    println!(
        "| Set | Series | MASE | Coverage | Found the season | Time a series |\n|---|--:|--:|--:|--:|--:|"
    );
    for (name, season) in [
        ("m3_monthly", 12),
        ("m3_quarterly", 4),
        ("tourism_monthly", 12),
    ] {
        let mut reader =
            csv::Reader::from_path(format!("{}/{name}.csv", std::env::var("GAUSSPROC_DATA")?))?;
        let rows = reader.records().collect::<Result<Vec<_>, _>>()?;
        let mut totals = [0.0; 4];
        let start = Instant::now();
        for (k, rows) in rows.chunk_by(|a, b| a[0] == b[0]).enumerate() {
            if has(["odd", "even"][k % 2]) {
                continue;
            }
            let y = rows
                .iter()
                .map(|row| row[2].parse())
                .collect::<Result<Vec<f64>, _>>()?;
            let n = rows.iter().filter(|row| &row[3] == "0").count();
            let t = Vec::from_iter((0..y.len()).map(|i| i as f64));
            let forecaster = if has("unaided") {
                Forecaster::new()
            } else {
                Forecaster::new().season(season as f64)
            };
            let forecast = forecaster.fit(&t[..n], &y[..n])?;
            let naive = (season..n)
                .map(|i| (y[i] - y[i - season]).abs())
                .sum::<f64>()
                / (n - season) as f64;
            for (band, y) in forecast
                .predict_quantiles(&t[n..], &[0.025, 0.5, 0.975])?
                .outer_iter()
                .zip(&y[n..])
            {
                let share = ((t.len() - n) as f64).recip();
                totals[0] += share * (y - band[1]).abs() / naive;
                totals[1] += share * f64::from((band[0]..=band[2]).contains(y));
            }
            totals[2] += f64::from(forecast.seasons().contains(&(season as f64)));
            totals[3] += 1.0;
        }
        let count = totals[3];
        let [error, coverage, found, _] = totals.map(|total| total / totals[3]);
        let time = start.elapsed().div_f64(count);
        println!("| `{name}` | {count} | {error:.3} | {coverage:.3} | {found:.2} | {time:.1?} |");
    }
    Ok(())
}
