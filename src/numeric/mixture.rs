//! A mixture of three normal distributions.

use super::special::{normal_cdf, normal_log_density, normal_quantile};

/// The most steps towards a quantile, and the error in deviations at which they stop.
const MOST_STEPS: usize = 200;
const TOLERANCE: f64 = 1e-13;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Part {
    pub(crate) weight: f64,
    pub(crate) mean: f64,
    pub(crate) variance: f64,
}

/// The ordinary reading first. The weights add up to 1, and some may be zero.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Mixture(pub(crate) [Part; 3]);

impl Mixture {
    fn parts(&self) -> impl Iterator<Item = &Part> {
        self.0.iter().filter(|part| part.weight > 0.0)
    }

    pub(crate) fn cdf(&self, z: f64) -> f64 {
        let of_part =
            |part: &Part| part.weight * normal_cdf((z - part.mean) / part.variance.sqrt());
        self.parts().map(of_part).sum::<f64>().min(1.0)
    }

    /// The logarithm of each part's weight times its density at `z`.
    pub(crate) fn log_densities(&self, z: f64) -> [f64; 3] {
        (self.0).map(|part| part.weight.ln() + normal_log_density(z - part.mean, part.variance))
    }

    /// It lies between the parts' own, and is found by Newton's steps, or by halving where those stray.
    pub(crate) fn quantile(&self, level: f64) -> f64 {
        if level > 0.5 {
            let mirrored = self.0.map(|part| Part {
                mean: -part.mean,
                ..part
            });
            return -Self(mirrored).quantile(1.0 - level);
        }
        let deviations = normal_quantile(level);
        let own = |part: &Part| part.mean + deviations * part.variance.sqrt();
        let mut low = self.parts().map(own).fold(f64::MAX, f64::min);
        let mut high = self.parts().map(own).fold(f64::MIN, f64::max);
        let tolerance = TOLERANCE * self.0[0].variance.sqrt();
        let mut z = own(&self.0[0]);
        for _ in 0..MOST_STEPS {
            let excess = self.cdf(z) - level;
            *(if excess > 0.0 { &mut high } else { &mut low }) = z;
            let density =
                |part: &Part| part.weight * normal_log_density(z - part.mean, part.variance).exp();
            let newton = z - excess / self.parts().map(density).sum::<f64>();
            let next = if (low..=high).contains(&newton) {
                newton
            } else {
                low.midpoint(high)
            };
            if (next - z).abs() <= tolerance {
                break;
            }
            z = next;
        }
        z
    }
}
