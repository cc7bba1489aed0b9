//! What the examples share: reading measurements, and drawing.

pub mod dates;
pub mod figure;
pub mod series;
pub mod table;

use std::process::ExitCode;

pub type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Prints an error as a plain message, where returning it from `main` would print its `Debug` form.
pub fn report(outcome: Result) -> ExitCode {
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}
