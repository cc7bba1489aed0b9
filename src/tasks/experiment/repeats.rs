//! What trials at one point show of the noise.
//!
//! To a model, detail that is finer than its points looks just like noise. Only a repeat tells them apart.

use std::collections::HashMap;

/// The tied repeats that show a quantity to be exact where its values are so coarse that they tie anyway.
const OF_COARSE: usize = 3;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Noise {
    Untested,
    Absent,
    Present,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Repeats {
    pub(super) noise: Noise,
    pub(super) ties: usize,
}

impl Repeats {
    /// Those among some `points` with their values.
    pub(super) fn new<'a>(readings: impl Iterator<Item = (&'a [f64], f64)>) -> Self {
        let mut firsts = HashMap::new();
        let mut ties = 0;
        for (point, value) in readings {
            let key = Vec::from_iter(point.iter().map(|x| (x + 0.0).to_bits()));
            match firsts.insert(key, value) {
                Some(earlier) if earlier != value => {
                    return Self {
                        noise: Noise::Present,
                        ties,
                    };
                }
                Some(_) => ties += 1,
                None => {}
            }
        }
        let mut values = Vec::from_iter(firsts.into_values());
        values.sort_by(f64::total_cmp);
        let is_coarse = values.windows(2).any(|pair| pair[0] == pair[1]);
        let noise = match ties >= if is_coarse { OF_COARSE } else { 1 } {
            true => Noise::Absent,
            false => Noise::Untested,
        };
        Self { noise, ties }
    }
}
