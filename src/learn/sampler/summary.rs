//! Draws, summed up for people.

use std::fmt;

use super::diagnostics::{diagnose, quantile};
use super::draws::HyperparameterDraws;
use crate::numeric::rounded::Rounded;
use crate::numeric::slices::sorted;

/// The usual limits within which a run is trusted.
const MOST_R_HAT: f64 = 1.01;
const LEAST_EFFECTIVE: f64 = 400.0;

/// JSON writes infinity as `null`.
#[cfg(feature = "serde")]
fn infinite_if_null<'de, D: serde::Deserializer<'de>>(
    from: D,
) -> std::result::Result<f64, D::Error> {
    use serde::Deserialize;
    match from.is_human_readable() {
        true => Ok(Option::deserialize(from)?.unwrap_or(f64::INFINITY)),
        false => f64::deserialize(from),
    }
}

/// The posterior of one hyperparameter, in the user's units, and how well it was sampled.
///
/// Needs the feature `mcmc`.
#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct ParameterSummary {
    /// Its name, such as `rbf.length_scale[2]`.
    pub name: String,
    /// The 5 % quantile.
    pub lower: f64,
    /// The 50 % quantile.
    pub median: f64,
    /// The 95 % quantile.
    pub upper: f64,
    /// The rank-normalised split R-hat, which is under 1.01 when the chains agree. It is infinite
    /// if they never moved, or have fewer than 4 draws.
    #[cfg_attr(feature = "serde", serde(deserialize_with = "infinite_if_null"))]
    pub r_hat: f64,
    /// The bulk effective sample size: how many independent draws these are worth for the median.
    pub effective_sample_size: f64,
    /// The tail effective sample size: how many they are worth for the 5 % or the 95 % quantile,
    /// whichever is fewer.
    pub tail_effective_sample_size: f64,
}

impl ParameterSummary {
    fn is_poorly_mixed(&self) -> bool {
        let effective = self
            .effective_sample_size
            .min(self.tail_effective_sample_size);
        self.r_hat >= MOST_R_HAT || effective < LEAST_EFFECTIVE
    }
}

impl HyperparameterDraws {
    /// Quantiles and diagnostics for each of [`Self::names`].
    ///
    /// If the observer stopped the run, the diagnostics leave out chains under half as long as the longest, and cut the
    /// rest to one length.
    ///
    /// **Cost:** O(D·(log D + L)) for each parameter, where the autocorrelation of its D draws lasts for L lags.
    pub fn summary(&self) -> Vec<ParameterSummary> {
        let longest = self.chains.iter().map(|rows| rows.len()).max().unwrap_or(0);
        let long = self.chains.iter().filter(|rows| 2 * rows.len() >= longest);
        let length = long.clone().map(|rows| rows.len()).min().unwrap_or(0);
        let summarise = |(k, name)| {
            let draws = self.values.column(k).to_vec();
            let chains = Vec::from_iter(long.clone().map(|rows| &draws[rows.start..][..length]));
            let diagnostics = diagnose(&chains);
            let draws = sorted(&draws);
            ParameterSummary {
                name,
                lower: quantile(&draws, 0.05),
                median: quantile(&draws, 0.5),
                upper: quantile(&draws, 0.95),
                r_hat: diagnostics.r_hat,
                effective_sample_size: diagnostics.bulk_size,
                tail_effective_sample_size: diagnostics.tail_size,
            }
        };
        let names = self.names().into_iter().enumerate();
        names.map(summarise).collect()
    }
}

impl fmt::Display for HyperparameterDraws {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let summary = self.summary();
        let width = summary.iter().map(|p| p.name.len()).max().unwrap_or(0);
        write!(f, "{:width$}", "")?;
        for heading in ["5 %", "median", "95 %", "R-hat", "bulk ESS", "tail ESS"] {
            write!(f, " {heading:>11}")?;
        }
        for p in &summary {
            write!(f, "\n{:width$}", p.name)?;
            for value in [p.lower, p.median, p.upper] {
                write!(f, " {:>11}", Rounded(value))?;
            }
            write!(f, " {:>11.3} {:>11.0}", p.r_hat, p.effective_sample_size)?;
            write!(f, " {:>11.0}", p.tail_effective_sample_size)?;
        }
        let draws = self.values.nrows();
        let chains = self.chains.len();
        let divergences = self.divergences();
        write!(
            f,
            "\ndraws: {draws}, chains: {chains}, divergences: {divergences}"
        )?;
        if self.is_stopped() {
            f.write_str(", stopped by the observer")?;
        }
        write!(f, "\nsolver: {}", self.target.plan)?;
        let jitter = self.target.jitter.relative;
        if jitter > 0.0 {
            write!(f, ", with jitter {jitter:.1e} of the diagonal")?;
        }
        if summary.iter().any(ParameterSummary::is_poorly_mixed) {
            f.write_str("\nwarning: the chains have not mixed well; ask for more draws")?;
        }
        if divergences > 0 {
            f.write_str(
                "\nwarning: divergences may hide part of the posterior; raise \
                 `target_acceptance`, or give narrower priors",
            )?;
        }
        Ok(())
    }
}

/// Leaves out the data and the draws.
impl fmt::Debug for HyperparameterDraws {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("HyperparameterDraws")
            .field("names", &self.names())
            .field("chains", &self.chains)
            .field("divergences", &self.divergences())
            .finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::ParameterSummary;

    #[cfg(feature = "serde")]
    #[test]
    fn an_infinite_r_hat_comes_back_from_json() {
        let stuck = ParameterSummary {
            name: String::new(),
            lower: 2.0,
            median: 2.0,
            upper: 2.0,
            r_hat: f64::INFINITY,
            effective_sample_size: 1.0,
            tail_effective_sample_size: 1.0,
        };
        let text = serde_json::to_string(&stuck).unwrap();
        assert_eq!(stuck, serde_json::from_str(&text).unwrap());
    }

    #[test]
    fn either_effective_size_under_400_is_warned_of() {
        for (bulk, tail, is_poor) in [
            (400.0, 400.0, false),
            (399.0, 900.0, true),
            (900.0, 399.0, true),
        ] {
            let summary = ParameterSummary {
                name: String::new(),
                lower: 1.0,
                median: 2.0,
                upper: 3.0,
                r_hat: 1.0,
                effective_sample_size: bulk,
                tail_effective_sample_size: tail,
            };
            assert_eq!(summary.is_poorly_mixed(), is_poor);
        }
    }
}
