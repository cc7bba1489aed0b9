//! The facts about a kernel that hold at all values of its parameters.

/// What a model needs to know about a kernel, beyond its covariances. The default claims nothing,
/// and suits any kernel of coordinates whose correlation fades with distance.
///
/// ```
/// use gaussproc::kernel::{Level, Pattern, Structure};
///
/// let of_brownian_motion = Structure::default().pattern(Pattern::Walk).level(Level::Pinned);
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Default)]
#[non_exhaustive]
pub struct Structure {
    /// What its columns hold.
    pub reads: Reads,
    /// How its functions change along them.
    pub pattern: Pattern,
    /// Whether its functions can sit at any level.
    pub level: Level,
}

impl Structure {
    /// Sets what its columns hold.
    #[must_use]
    pub fn reads(self, reads: Reads) -> Self {
        Self { reads, ..self }
    }

    /// Sets how its functions change.
    #[must_use]
    pub fn pattern(self, pattern: Pattern) -> Self {
        Self { pattern, ..self }
    }

    /// Sets whether its functions can sit at any level.
    #[must_use]
    pub fn level(self, level: Level) -> Self {
        Self { level, ..self }
    }
}

/// What a kernel takes its columns for. Vecchia's neighbours and automatic lengths follow this.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Reads {
    /// Coordinates, between which it measures distance along these axes.
    Places(Axes),
    /// Labels, of which it asks only whether they are equal.
    Labels,
    /// In its last column, the number from 0 of one of this many outputs. Each output then has its
    /// own mean and noise, as with [`Coregional`](super::Coregional). The kernel is shown only that
    /// column, so multiply it by a kernel of the others.
    Outputs(usize),
    /// Nothing: it is the same for all points.
    Nothing,
}

impl Default for Reads {
    fn default() -> Self {
        Self::Places(Axes::Columns)
    }
}

/// What distance is measured along.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Default)]
#[non_exhaustive]
pub enum Axes {
    /// The columns themselves.
    #[default]
    Columns,
    /// The d columns turned in the plane of each pair: (0, 1), (0, 2), (1, 2) and so on. The kernel
    /// has a [`Role::Angle`](super::Role::Angle) for each pair, and a
    /// [`Role::Length`](super::Role::Length) for each axis.
    Rotated,
    /// Three axes through a sphere of radius 180/π, from two columns of longitude and latitude in
    /// degrees.
    Sphere,
}

/// How a kernel's functions change along its columns.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Default)]
#[non_exhaustive]
pub enum Pattern {
    /// In none of the ways below.
    #[default]
    General,
    /// In the same way everywhere, so k(x, x) is constant. `fit` refuses `Noise` multiplied by such a kernel, which
    /// could not make the noise vary.
    Stationary,
    /// Stationary, with a single peak in the spectrum, at its
    /// [`Role::Period`](super::Role::Period). `fit` then looks for no harmonics.
    Sinusoid,
    /// They wander off, so k(x, x) grows without end. Its variance gets a higher automatic bound.
    Walk,
    /// They are all multiples of one known function s, with k = s(x)·s(x′). Its lengths say nothing
    /// about which points are near.
    Envelope,
}

impl Pattern {
    pub(super) fn is_stationary(self) -> bool {
        matches!(self, Self::Stationary | Self::Sinusoid)
    }
}

/// Whether a kernel's functions can sit at a level other than the mean's. If the whole kernel's
/// cannot, the default mean estimates one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Default)]
#[non_exhaustive]
pub enum Level {
    /// They come near any function, as they do wherever correlation fades with distance.
    #[default]
    Flexible,
    /// They include the constants.
    Included,
    /// They swing about zero, unless a flexible factor lets their phase drift.
    Swinging,
    /// They are zero at some point.
    Pinned,
}
