//! The transitions of kernels that have no stationary variance, with what they gain over each span.

use super::series::Spans;
use super::transition::{Motion, Transition};
use crate::numeric::simd;
use crate::numeric::special::logistic;
use crate::numeric::stack::Stack;

/// A 2×2 matrix, row by row.
type Pair = [f64; 4];

/// The transition whose A and Q come from each span's ends, counted from `origin`, and its length.
fn tabulate(
    states: usize,
    origin: f64,
    spans: &Spans,
    each: impl Fn(f64, f64, f64) -> [Pair; 2],
) -> Motion {
    let steps = spans.ends.len();
    let [mut matrix, mut gained] = [(); 2].map(|()| Stack::zeros(states, steps));
    for (step, (start, end)) in spans.starts.iter().zip(&spans.ends).enumerate() {
        let [a, q] = each(start - origin, end - origin, end - start);
        for k in 0..states * states {
            (
                matrix.values[k * steps + step],
                gained.values[k * steps + step],
            ) = (a[k], q[k]);
        }
    }
    Motion {
        matrix,
        gained: Some(gained),
        prior: None,
    }
}

/// After its origin a walk gains variance. Before it, it is a bridge to zero there, whose mean for
/// two states is the cubic of Hermite.
pub(super) fn walking(states: usize, origin: f64, spans: &Spans) -> Motion {
    tabulate(states, origin, spans, |from, to, gap| {
        if to >= 0.0 {
            let (kept, gap) = if from >= 0.0 { (1.0, gap) } else { (0.0, to) };
            let cross = 0.5 * gap * gap;
            return [
                [kept, kept * gap, 0.0, kept],
                if states == 1 {
                    [gap; 4]
                } else {
                    [gap.powi(3) / 3.0, cross, cross, gap]
                },
            ];
        }
        let s = to / from;
        let r = 1.0 - to / from;
        let q = -to * r;
        let cross = 0.5 * (to * r).powi(2) * (s - r);
        let cubic = [
            s * s * (3.0 - 2.0 * s),
            q * s,
            6.0 * s * r / from,
            s * (3.0 * s - 2.0),
        ];
        if states == 1 {
            [[s; 4], [q; 4]]
        } else {
            [
                cubic,
                [q.powi(3) / 3.0, cross, cross, q * (1.0 - 3.0 * s * r)],
            ]
        }
    })
}

/// A line has all its variance from the start.
pub(super) fn line(centre: f64, spans: &Spans) -> Motion {
    tabulate(2, centre, spans, |_, to, gap| match gap.is_finite() {
        true => [[1.0, gap, 0.0, 1.0], [0.0; 4]],
        false => [[0.0; 4], [to * to, to, to, 1.0]],
    })
}

fn product(a: Pair, b: Pair) -> Pair {
    [0, 1, 2, 3].map(|k| a[k & 2] * b[k & 1] + a[(k & 2) + 1] * b[2 + (k & 1)])
}

/// A and Q of a damped slope with this `length`, over a `gap` after its origin.
fn onward(length: f64, gap: f64) -> [Pair; 2] {
    let x = gap / length;
    let lost = -(-x).exp_m1();
    // 2x − 2·lost − lost² is the tail of a logarithm's series.
    let tail = if lost < 0.1 {
        (3..19)
            .rev()
            .fold(0.0, |sum, k| sum * lost + 2.0 / f64::from(k))
            * lost.powi(3)
    } else {
        2.0 * (x - lost) - lost * lost
    };
    let cross = length * lost * lost;
    [
        [1.0, length * lost, 0.0, 1.0 - lost],
        [length * length * tail, cross, cross, lost * (2.0 - lost)],
    ]
}

/// The `length` comes with its place. Derivatives by it are central differences of the closed
/// forms.
pub(super) fn damped(
    (place, length): (usize, f64),
    origin: f64,
    spans: &Spans,
    with_slopes: bool,
) -> Transition {
    let with = |length: f64| {
        let prior = |time: f64| {
            let [a, q] = onward(length, time.abs());
            let cross = (q[1] + a[1] * a[3]) * time.signum();
            [q[0] + a[1] * a[1], cross, cross, 1.0]
        };
        tabulate(2, origin, spans, |from, to, gap| {
            if from >= 0.0 {
                return onward(length, gap);
            } else if to >= 0.0 || gap.is_infinite() {
                return [[0.0; 4], prior(to)];
            }
            // Before the origin it runs backwards, so the later state is regressed on the earlier.
            let [a, _] = onward(length, gap);
            let [p, cross, _, _] = prior(from);
            let near = prior(to);
            let shared = product(near, [1.0, 0.0, -a[1], a[3]]);
            let a = product(
                shared,
                [1.0, -cross, -cross, p]
                    .map(|entry| entry / (p - cross * cross).max(f64::MIN_POSITIVE)),
            );
            let explained = product(a, [shared[0], shared[2], shared[1], shared[3]]);
            [a, [0, 1, 1, 3].map(|k| near[k] - explained[k])]
        })
    };
    let mut transition = Transition::from(with(length));
    if with_slopes {
        let step = 1e-5 * length;
        let slope = |above: Stack, below: &Stack| {
            let mut difference = above.plus(-1.0, below);
            simd::scale(&mut difference.values, 0.5 / step);
            difference
        };
        let above = with(length + step);
        let below = with(length - step);
        let gained = above
            .gained
            .zip(below.gained)
            .map(|(above, below)| slope(above, &below));
        let matrix = slope(above.matrix, &below.matrix);
        transition.slopes.push((
            place,
            Motion {
                matrix,
                gained,
                prior: None,
            },
        ));
    }
    transition
}

/// A gate shuts no further than σ of this, about ε, so that the ratio of two openings is finite.
const SHUT: f64 = -37.0;

/// The gates in one product, whose least opening must still have a square.
pub(super) const MOST_GATES: usize = 8;

/// s = σ((time − location)/width), and the derivatives of ln s by the location and by ln |width|.
pub(super) fn opening(time: f64, location: f64, width: f64) -> [f64; 3] {
    let z = ((time - location) / width).clamp(SHUT, 1e3);
    let (s, rest) = logistic(z);
    let by_z = if z > SHUT { rest } else { 0.0 };
    [s, -by_z / width, -by_z * z]
}

/// The state is the opening s, so A = s/s₀, or over an endless span Q = s². The filter does not
/// mind a state's scale.
pub(super) fn gate(places: [usize; 2], sign: f64, values: &[f64], spans: &Spans) -> Transition {
    let [location, width] = places.map(|place| values[place]);
    let steps = spans.ends.len();
    let mut parts = [(); 3].map(|()| [(); 2].map(|()| Vec::with_capacity(steps)));
    for (&start, &end) in spans.starts.iter().zip(&spans.ends) {
        let [from, to] = [start, end].map(|time| opening(time, location, sign * width));
        let (a, q) = if start.is_finite() {
            (to[0] / from[0], 0.0)
        } else {
            (0.0, to[0] * to[0])
        };
        let slope = |k: usize, unit: f64| [a * (to[k] - from[k]) / unit, 2.0 * q * to[k] / unit];
        for ([matrix, gained], [a, q]) in
            parts
                .iter_mut()
                .zip([[a, q], slope(1, 1.0), slope(2, width)])
        {
            matrix.push(a);
            gained.push(q);
        }
    }
    let [motion, slopes @ ..] = parts.map(|[matrix, gained]| Motion {
        matrix: Stack::from_entries(1, matrix),
        gained: Some(Stack::from_entries(1, gained)),
        prior: None,
    });
    Transition {
        motion,
        slopes: places.into_iter().zip(slopes).collect(),
    }
}
