//! The least value at which a rising condition holds.

/// The values among which to search.
#[derive(Clone, Copy)]
pub(super) enum Among {
    /// 0, 1, 2 and so on.
    Counts,
    /// Any number, to within this tolerance.
    Reals { tolerance: f64 },
}

/// The least value that `reaches`, or infinity. Steps that start at `step` and double lead from the
/// `guess` to a bracket, which is then halved. For counts, both must be whole.
pub(super) fn least(reaches: impl Fn(f64) -> bool, among: Among, guess: f64, step: f64) -> f64 {
    let (mut below, mut above) = bracket(&reaches, among, guess, step);
    loop {
        let middle = match among {
            Among::Counts => below.midpoint(above).floor(),
            Among::Reals { tolerance } if above - below <= tolerance => return above,
            Among::Reals { .. } => below.midpoint(above),
        };
        if !(below < middle && middle < above) {
            return above;
        } else if reaches(middle) {
            above = middle;
        } else {
            below = middle;
        }
    }
}

/// A value that does not reach, and a greater one that does. Either may be out of range.
fn bracket(reaches: &impl Fn(f64) -> bool, among: Among, guess: f64, step: f64) -> (f64, f64) {
    let floor = match among {
        Among::Counts => -1.0,
        Among::Reals { .. } => f64::NEG_INFINITY,
    };
    let is_over = reaches(guess);
    let mut step = step.max(f64::EPSILON * guess.abs()).max(f64::MIN_POSITIVE);
    let mut last = guess;
    loop {
        let next = if is_over {
            (last - step).max(floor)
        } else {
            last + step
        };
        if next == floor || !next.is_finite() || reaches(next) != is_over {
            return (last.min(next), last.max(next));
        }
        last = next;
        step *= 2.0;
    }
}
