//! The trials that nothing dominates, and the volume that a new one may add to what they dominate.

use std::cmp::Ordering;

use crate::numeric::slices;
use crate::numeric::special::mean_above_zero;
use crate::tasks::search::Place;

/// The reference point lies this share of the front's range past its worst values.
const BEYOND: f64 = 0.1;

/// The deviations past which a chance would underflow.
const FAR: f64 = 37.0;

/// The most points of a front that its volume is measured by.
const MOST_POINTS: usize = 120;

/// What is believed of the objectives at one place, with each to be minimised.
#[derive(Clone)]
pub(super) struct Estimate {
    /// None while it is pending.
    pub(super) trial: Option<usize>,
    pub(super) place: Place,
    pub(super) values: Vec<f64>,
}

impl Estimate {
    /// By the first objective, and then by each of the rest.
    pub(super) fn order(&self, other: &Self) -> Ordering {
        (self.values.partial_cmp(&other.values)).unwrap_or(Ordering::Equal)
    }
}

/// Those of some `estimates` that no other beats, in order of the first objective. Of equal ones it keeps the first.
pub(super) fn undominated(estimates: &[Estimate]) -> Vec<Estimate> {
    let mut all = Vec::from_iter(estimates);
    all.sort_by(|a, b| a.order(b));
    let mut front: Vec<Estimate> = Vec::new();
    for next in all {
        let dominates = |own: &Estimate| own.values.iter().zip(&next.values).all(|(a, b)| a <= b);
        if !front.iter().any(dominates) {
            front.push(next.clone());
        }
    }
    front
}

/// What a front does not dominate, up to a reference point, as boxes that do not overlap.
pub(super) struct Room {
    /// For each objective: −∞, the front's values in order, and the reference.
    levels: Vec<Vec<f64>>,
    /// The places among those of each box's two ends, in each objective.
    boxes: Vec<Vec<[usize; 2]>>,
    /// The range of each objective, which volumes are measured in.
    units: Vec<f64>,
}

impl Room {
    /// That of a `front` that is not empty. Its range in each objective is taken to be at least one of these
    /// `spreads`. It reaches to any of the predicted `extremes`, one for each objective, that would lengthen the front.
    pub(super) fn new(front: &[Estimate], spreads: &[f64], extremes: &[Vec<f64>]) -> Self {
        let kept = slices::evenly(&Vec::from_iter(1..front.len().max(2) - 1), MOST_POINTS);
        let ends = [0, front.len() - 1];
        let points = Vec::from_iter(
            ends[..1]
                .iter()
                .chain(&kept)
                .chain(&ends[1..])
                .map(|&k| &front[k].values),
        );
        let mut room = Self {
            levels: Vec::new(),
            boxes: Vec::new(),
            units: Vec::new(),
        };
        let is_further = |&(k, extreme): &(usize, &Vec<f64>)| {
            let (least, greatest) =
                slices::ends(&Vec::from_iter(points.iter().map(|point| point[k])));
            extreme[k] < least - BEYOND * (greatest - least).max(spreads[k])
        };
        let further = Vec::from_iter(extremes.iter().enumerate().filter(is_further));
        for (k, &spread) in spreads.iter().enumerate() {
            let values = slices::sorted(&Vec::from_iter(points.iter().map(|point| point[k])));
            let (least, greatest) = slices::ends(&values);
            let greatest = further
                .iter()
                .map(|(_, extreme)| extreme[k])
                .fold(greatest, f64::max);
            let range = (greatest - least).max(spread);
            room.levels.push(
                [
                    &[f64::NEG_INFINITY],
                    &values[..],
                    &[greatest + BEYOND * range],
                ]
                .concat(),
            );
            room.units.push(range);
        }
        room.boxes.push(
            room.levels
                .iter()
                .map(|levels| [0, levels.len() - 1])
                .collect(),
        );
        for point in points {
            let place =
                |(levels, value): (&Vec<f64>, &f64)| levels.partition_point(|level| level < value);
            room.take_out(&Vec::from_iter(room.levels.iter().zip(point).map(place)));
        }
        room
    }

    /// Removes all that is dominated by the point with these `places` among the levels.
    fn take_out(&mut self, places: &[usize]) {
        for mut own in std::mem::take(&mut self.boxes) {
            if own
                .iter()
                .zip(places)
                .any(|(&[_, upper], &place)| upper <= place)
            {
                self.boxes.push(own);
                continue;
            }
            for (k, &place) in places.iter().enumerate() {
                if own[k][0] < place {
                    let mut below = own.clone();
                    below[k][1] = place;
                    self.boxes.push(below);
                    own[k][0] = place;
                }
            }
        }
    }

    /// The expected volume that a point adds if its objectives are independent and normal, each with a mean and a
    /// deviation. Within a box it is Π (ψ(upper) − ψ(lower)), where ψ(u) = E max(u − y, 0) (Emmerich and others, 2011).
    pub(super) fn expected_gain(&self, moments: &[[f64; 2]]) -> f64 {
        let shortfalls = |((levels, unit), &[mean, deviation]): ((&Vec<f64>, &f64), &[f64; 2])| {
            let psi = |&level: &f64| {
                mean_above_zero((level - mean).max(-FAR * deviation), deviation) / unit
            };
            Vec::from_iter(levels.iter().map(psi))
        };
        let psi = Vec::from_iter(
            self.levels
                .iter()
                .zip(&self.units)
                .zip(moments)
                .map(shortfalls),
        );
        let volume = |own: &Vec<[usize; 2]>| {
            own.iter()
                .zip(&psi)
                .map(|(&[lower, upper], psi)| psi[upper] - psi[lower])
                .product::<f64>()
        };
        self.boxes.iter().map(volume).sum()
    }
}
