//! The figure's panels.

use gaussproc::ndarray::Array1;
use gaussproc::{Effect, Values};

use common::figure::{BLUE, Panel};

/// The most names that fit beside a panel.
const NAMED: usize = 18;

pub fn importances(ranked: &[(String, f64)]) -> Panel {
    let ranked = &ranked[..ranked.len().min(NAMED)];
    let names = ranked.iter().map(|(name, _)| name.clone()).collect();
    let mut panel = Panel::new("What matters", "share of the variation", "").y_names(names);
    for (k, &(_, share)) in ranked.iter().enumerate() {
        panel = panel.line([0.0, share], [k as f64; 2], BLUE).size(10.0);
    }
    panel
}

/// What one `column` does to an `answer`, with a 95 % band.
pub fn effect(column: &str, answer: &str, effect: &Effect) -> Panel {
    match &effect.values {
        Values::Numbers(x) => Panel::new(column, column, answer)
            .band(&Array1::from(x.clone()), &effect.lower, &effect.upper, BLUE)
            .line(x, &effect.mean, BLUE)
            .points(x, &effect.mean, BLUE),
        Values::Labels(labels) => {
            let name = |label: &String| {
                if label.is_empty() {
                    "(missing)".into()
                } else {
                    label.clone()
                }
            };
            let mut panel =
                Panel::new(column, answer, "").y_names(labels.iter().map(name).collect());
            for k in 0..labels.len() {
                panel = panel
                    .line([effect.lower[k], effect.upper[k]], [k as f64; 2], BLUE)
                    .points([effect.mean[k]], [k as f64], BLUE)
                    .size(4.0);
            }
            panel
        }
    }
}
