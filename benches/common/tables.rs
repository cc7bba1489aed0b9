//! The public tables in the folder `GAUSSPROC_DATA`.

use gaussproc::ndarray::Array2;

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// The numbers in a file, from column `first` on.
pub fn read(name: &str, first: usize) -> Result<Array2<f64>> {
    let path = format!("{}/{name}.csv", std::env::var("GAUSSPROC_DATA")?);
    let mut numbers = Vec::new();
    let mut rows = 0;
    for record in csv::Reader::from_path(path)?.records() {
        for field in record?.iter().skip(first) {
            numbers.push(field.parse()?);
        }
        rows += 1;
    }
    Ok(Array2::from_shape_vec(
        (rows, numbers.len() / rows),
        numbers,
    )?)
}
