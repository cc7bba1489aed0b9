//! The points that an experiment starts with.

/// The points of a Sobol sequence, after which it starts again.
const SEQUENCE_LENGTH: u32 = 1 << 16;

/// The scrambled Sobol sequence that an experiment starts with. A file holds it as a pair.
#[derive(Debug, Clone, Copy, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(from = "(u32, u32)", into = "(u32, u32)")
)]
pub(super) struct Sequence {
    seed: u32,
    used: u32,
}

impl Sequence {
    pub(super) fn new(seed: u32) -> Self {
        Self { seed, used: 0 }
    }

    pub(super) fn used(self) -> usize {
        self.used as usize
    }

    /// Its next point in the unit cube.
    pub(super) fn advance(&mut self, dimensions: usize) -> Vec<f64> {
        let index = self.used % SEQUENCE_LENGTH;
        self.used = self.used.wrapping_add(1);
        let share = |c: usize| f64::from(sobol_burley::sample(index, c as u32, self.seed));
        (0..dimensions).map(share).collect()
    }
}

impl From<(u32, u32)> for Sequence {
    fn from((seed, used): (u32, u32)) -> Self {
        Self { seed, used }
    }
}

impl From<Sequence> for (u32, u32) {
    fn from(sequence: Sequence) -> Self {
        (sequence.seed, sequence.used)
    }
}
