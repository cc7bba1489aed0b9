//! Integrals over one latent value, of a product of two factors that may differ in place and in
//! width.
//!
//! Panels start narrow at the bulk of each factor, and double in width outwards. That resolves each
//! factor, but their product may peak far from both. So panels are then halved until the logarithm
//! of the product is nearly level across each one that matters.

/// The positive nodes of Gauss and Legendre's eight-point rule, with their weights.
const RULE: [(f64, f64); 4] = [
    (0.183_434_642_495_649_8, 0.362_683_783_378_362),
    (0.525_532_409_916_329, 0.313_706_645_877_887_3),
    (0.796_666_477_413_626_7, 0.222_381_034_453_374_5),
    (0.960_289_856_497_536_3, 0.101_228_536_290_376_3),
];

/// A panel that lies this many nats under the peak is left out.
const NEGLIGIBLE: f64 = 50.0;

/// The rule gives ∫ exp(a·x + c·x²) over [−1, 1] to nine digits, up to these sizes of a and c.
const MOST_TILT: f64 = 3.0;
const MOST_BEND: f64 = 0.8;

/// For each so many nats under the peak, a panel may tilt and bend by as much again.
const LENIENCE: f64 = 6.0;

/// The relative error of a logarithm of the integrand.
const ROUNDING: f64 = 1e-12;

/// Where a factor has its mass, or for a step where it rises.
#[derive(Debug, Clone, Copy)]
pub(super) struct Bulk {
    pub(super) centre: f64,
    pub(super) width: f64,
}

type Integrand<'a> = &'a dyn Fn(f64) -> f64;

/// ln ∫ exp(`integrand`), to about nine digits. The `normal` factor falls or levels off within a few
/// widths. The `other` may have tails as heavy as Student's t.
pub(super) fn log_integral(integrand: Integrand, normal: Bulk, other: Bulk) -> f64 {
    let edges = edges(integrand, normal, other);
    let mut peak = edges
        .iter()
        .fold(f64::MIN, |peak, edge| peak.max(edge.height));
    let mut panels = Vec::from_iter(
        (edges.windows(2))
            .filter(|ends| ends[0].height.max(ends[1].height) >= peak - NEGLIGIBLE)
            .map(|ends| Panel::new(integrand, ends[0], ends[1])),
    );
    let mut resolved = Vec::new();
    while !panels.is_empty() {
        peak = panels
            .iter()
            .fold(peak, |peak, panel| peak.max(panel.top()));
        for panel in std::mem::take(&mut panels) {
            match panel.top() >= peak - NEGLIGIBLE {
                true if panel.is_resolved(peak) => resolved.push(panel),
                true => panels.extend(panel.halves(integrand)),
                false => {}
            }
        }
    }
    let terms = Vec::from_iter(resolved.iter().flat_map(|panel| panel.terms(integrand)));
    let peak = terms
        .iter()
        .fold(peak, |peak, (_, height)| peak.max(*height));
    let scaled = terms
        .iter()
        .map(|(weight, height)| weight * (height - peak).exp());
    peak + scaled.sum::<f64>().ln()
}

/// The nodes of the rule from `left` to `right`, with their weights.
pub(super) fn nodes(left: f64, right: f64) -> impl Iterator<Item = (f64, f64)> {
    let half = 0.5 * (right - left);
    let both = RULE
        .into_iter()
        .flat_map(|(node, weight)| [(-node, weight), (node, weight)]);
    both.map(move |(node, weight)| (left.midpoint(right) + half * node, half * weight))
}

/// The first panels' edges, in order. They go on until the integrand has fallen away on both sides.
fn edges(integrand: Integrand, normal: Bulk, other: Bulk) -> Vec<Point> {
    let at = |place| Point::new(integrand, place);
    let mut edges = vec![at(normal.centre), at(other.centre)];
    let mut peak = edges[0].height.max(edges[1].height).max(f64::MIN);
    for side in [-1.0, 1.0] {
        let reaches = [1.0, 2.0, 4.0, 8.0, 16.0];
        edges.extend(reaches.map(|reach| at(normal.centre + side * reach * normal.width)));
        let mut reach = other.width.max(f64::MIN_POSITIVE);
        while reach.is_finite() {
            let edge = at(other.centre + side * reach);
            edges.push(edge);
            peak = peak.max(edge.height);
            let is_past_both = side * (edge.place - normal.centre) > 0.0;
            if is_past_both && edge.height < peak - NEGLIGIBLE {
                break;
            }
            reach *= 2.0;
        }
    }
    edges.sort_unstable_by(|a, b| a.place.total_cmp(&b.place));
    edges.dedup_by_key(|edge| edge.place);
    edges
}

/// A place, and the logarithm of the integrand there.
#[derive(Clone, Copy)]
struct Point {
    place: f64,
    height: f64,
}

impl Point {
    fn new(integrand: Integrand, place: f64) -> Self {
        let height = integrand(place);
        Self { place, height }
    }
}

struct Panel {
    left: Point,
    middle: Point,
    right: Point,
}

impl Panel {
    fn new(integrand: Integrand, left: Point, right: Point) -> Self {
        let middle = Point::new(integrand, left.place.midpoint(right.place));
        Self {
            left,
            middle,
            right,
        }
    }

    fn top(&self) -> f64 {
        self.left
            .height
            .max(self.middle.height)
            .max(self.right.height)
    }

    /// Whether the rule is good enough here, or else halving could not help.
    fn is_resolved(&self, peak: f64) -> bool {
        let Self {
            left,
            middle,
            right,
        } = self;
        let tilt = 0.5 * (right.height - left.height).abs();
        let bend = (0.5 * (left.height + right.height) - middle.height).abs();
        let allowance = 1.0 + (peak - self.top()) / LENIENCE + ROUNDING * peak.abs();
        let is_level = tilt <= allowance * MOST_TILT && bend <= allowance * MOST_BEND;
        is_level || middle.place <= left.place || middle.place >= right.place
    }

    fn halves(&self, integrand: Integrand) -> [Self; 2] {
        [
            Self::new(integrand, self.left, self.middle),
            Self::new(integrand, self.middle, self.right),
        ]
    }

    /// The weight of each node of the rule, and the height there.
    fn terms(&self, integrand: Integrand) -> impl Iterator<Item = (f64, f64)> {
        nodes(self.left.place, self.right.place)
            .map(move |(node, weight)| (weight, integrand(node)))
    }
}
