//! A period, and the parameters that go with it. Every period and span here is a logarithm.

/// The logarithm of a parameter.
#[derive(Debug, Clone, Copy)]
pub(super) enum Logarithm {
    /// At this place in `theta`.
    Free(usize),
    Fixed(f64),
}

impl Logarithm {
    pub(super) fn place(self) -> Option<usize> {
        match self {
            Self::Free(k) => Some(k),
            Self::Fixed(_) => None,
        }
    }

    pub(super) fn at(self, theta: &[f64]) -> f64 {
        match self {
            Self::Free(k) => theta[k],
            Self::Fixed(value) => value,
        }
    }
}

#[derive(Debug, Clone)]
pub(super) struct Cycle {
    pub(super) period: Logarithm,
    /// Whether the user's period is the only one tried for now.
    pub(super) is_given: bool,
    /// Whether it is more than a sinusoid.
    pub(super) has_harmonics: bool,
    pub(super) columns: Vec<usize>,
    /// The span of its columns.
    pub(super) span: f64,
    /// The shortest period that the points can tell from a longer one.
    pub(super) shortest: f64,
    /// The periods to try, the likeliest first.
    pub(super) likely: Vec<f64>,
    pub(super) shapes: Vec<usize>,
    pub(super) variances: Vec<usize>,
    /// What makes a sinusoid lose its phase: its quality, and the lengths that multiply it.
    pub(super) quality: Option<Logarithm>,
    pub(super) lengths: Vec<Logarithm>,
}

impl Cycle {
    /// Whether its period was given, but may change.
    pub(super) fn has_start(&self) -> bool {
        self.is_given && self.period.place().is_some()
    }

    pub(super) fn with_period(&self, theta: &[f64], period: f64) -> Vec<f64> {
        let mut theta = theta.to_vec();
        if let Logarithm::Free(k) = self.period {
            theta[k] = period;
        }
        theta
    }

    pub(super) fn admits(&self, period: f64) -> bool {
        (self.shortest..=self.span).contains(&period)
    }

    /// The change in `period` that shifts the phase by about a radian across the data.
    fn resolution(&self, period: f64) -> f64 {
        (0.2 * (period - self.span).exp()).min(1.0)
    }

    /// The same across as much of the data as the cycle keeps its phase for.
    pub(super) fn width(&self, theta: &[f64]) -> f64 {
        let period = self.period.at(theta);
        let damping = self.quality.map_or(0.0, |q| 0.5 * (-q.at(theta)).exp());
        let longest = self.lengths.iter().map(|l| l.at(theta)).reduce(f64::max);
        let drift = longest.map_or(0.0, |length| 0.2 * (period - length).exp());
        self.resolution(period).max(damping + drift).min(1.0)
    }

    pub(super) fn are_distinct(&self, a: f64, b: f64) -> bool {
        (a - b).abs() > self.resolution(a)
    }

    /// Whether `period` is distinct from all the `known` ones.
    pub(super) fn is_new(&self, period: f64, known: &[f64]) -> bool {
        known.iter().all(|&old| self.are_distinct(period, old))
    }
}
