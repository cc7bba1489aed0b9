//! Changes to an optimum that local optimisation cannot make: each may reach a higher one.

use super::columns::{self, MOST_COLUMNS};
use super::period_moves;
use super::scale::{COARSE, Scale};
use super::scan::{Reach, Scan};
use super::space::{FAINT, Space};

/// The nats that a change to one column may lose and still be worth optimising.
const COLUMN_LOSS: f64 = 10.0;

/// The same for a move that is rarely needed, and that starts close to where it would end.
const SLIGHT_LOSS: f64 = 3.0;

/// A proposal this near to an optimum is no change to it.
const UNMOVED: f64 = 0.2;

/// The logarithms of the noise's share of y that a bound is tried at.
const LOUD_SHARES: [f64; 6] = [-1.0, -2.0, -3.0, -4.0, -6.0, -8.0];

/// Alternatives, of which the best is worth optimising if it loses no more than `loss` nats.
pub(super) struct Move {
    pub(super) proposals: Vec<Vec<f64>>,
    pub(super) loss: f64,
}

impl Move {
    fn losing(loss: f64, proposals: impl IntoIterator<Item = Vec<f64>>) -> Self {
        Self {
            proposals: Vec::from_iter(proposals),
            loss,
        }
    }

    fn at_any_loss(proposals: impl IntoIterator<Item = Vec<f64>>) -> Self {
        Self::losing(f64::INFINITY, proposals)
    }

    /// One that does not apply keeps its place in the round.
    fn only_if(mut self, applies: bool) -> Self {
        self.proposals.retain(|_| applies);
        self
    }
}

/// The moves from `theta`. Their number and order depend only on the `space`.
pub(super) fn all(space: &Space, theta: &[f64]) -> Vec<Move> {
    let mut moves = Vec::new();
    for scan in &space.scans {
        let passes = scan.reaches().iter();
        moves.extend(passes.map(|&reach| Move::at_any_loss(scanned(space, scan, theta, reach))));
    }
    for (k, scan) in space.scans.iter().enumerate() {
        let trades = (space.scans[..k].iter()).filter_map(|earlier| scan.traded(earlier, theta));
        moves.extend(trades.map(|traded| Move::at_any_loss([traded])));
    }
    moves.extend(of_periods(space, theta));
    for scale in &space.scales {
        if scale.has_columns() {
            moves.extend(column_moves(space, scale, theta));
        }
        if space.has_rivals() {
            moves.extend(other_scales(space, scale, theta));
        }
    }
    moves
}

/// Those that change a period.
pub(super) fn of_periods(space: &Space, theta: &[f64]) -> Vec<Move> {
    let mut moves = Vec::new();
    for cycle in &space.cycles {
        let others = period_moves::other_periods(space, cycle, theta);
        moves.push(Move::at_any_loss(others.plain));
        moves.push(Move::at_any_loss(others.uncovered));
    }
    for cycle in (space.cycles.iter()).filter(|cycle| cycle.has_harmonics && !cycle.is_given) {
        for multiple in [2.0, 3.0] {
            let longer = period_moves::multiplied(space, cycle, theta, multiple);
            moves.push(Move::at_any_loss(longer));
        }
    }
    for cycle in space.cycles.iter().filter(|cycle| !cycle.is_given) {
        let slow = period_moves::beyond_span(space, cycle, theta);
        moves.push(Move::losing(SLIGHT_LOSS, slow));
    }
    moves
}

/// One pass of a `scan`, but for where `theta` is already.
pub(super) fn scanned(space: &Space, scan: &Scan, theta: &[f64], reach: Reach) -> Vec<Vec<f64>> {
    let mut proposals = scan.proposals(&space.free, theta, reach);
    proposals.retain(|moved| space.distance(moved, theta) > UNMOVED);
    proposals
}

fn column_moves(space: &Space, scale: &Scale, theta: &[f64]) -> [Move; 6] {
    let interpolates = columns::interpolates(space, scale, theta);
    let evened = columns::evened(scale, theta);
    [
        Move::losing(
            SLIGHT_LOSS,
            columns::noise_for_one_column(space, scale, theta),
        )
        .only_if(interpolates),
        Move::at_any_loss(columns::smoothed(space, scale, theta)).only_if(interpolates),
        Move::at_any_loss((space.distance(&evened, theta) > UNMOVED).then_some(evened)),
        Move::losing(COLUMN_LOSS, columns::one_column_shorter(scale, theta)),
        Move::at_any_loss(columns::one_column_for_noise(space, scale, theta))
            .only_if(!interpolates),
        Move::at_any_loss(columns::without_outlier(scale, theta)),
    ]
}

/// A term on a shorter scale, and on a longer one. This also revives a term that had faded.
fn other_scales(space: &Space, scale: &Scale, theta: &[f64]) -> [Move; 2] {
    let now = scale.rung(theta);
    let rungs = scale.fractions(COARSE).map(|part| scale.rung_at(part));
    let rungs = rungs.chain([scale.span + 2.0]);
    let mut shorter = Vec::new();
    let mut longer = Vec::new();
    for rung in rungs.filter(|rung| (rung - now).abs() > 1.0) {
        for share in shares(space, &scale.variances, theta) {
            let mut moved = space.with_share(theta, &scale.variances, share);
            scale.set(&mut moved, rung);
            match rung > now {
                true => longer.push(moved),
                false => shorter.push(moved),
            }
        }
    }
    [Move::at_any_loss(shorter), Move::at_any_loss(longer)]
}

/// The shares of y to try for a term: its own, that of the noise, and a large one.
fn shares(space: &Space, variances: &[usize], theta: &[f64]) -> Vec<f64> {
    let Some(own) = space.share(theta, variances) else {
        return vec![0.0];
    };
    let noise = space.share(theta, &space.noises).unwrap_or(own).max(-12.0);
    let mut shares = vec![own.max(noise - 2.0), noise - 1.0, (noise - 1.0) / 2.0];
    shares.sort_by(f64::total_cmp);
    shares.dedup_by(|a, b| (*a - *b).abs() < 1.0);
    shares
}

/// `theta` with what has faded brought back within reach of its gradient: noise, each term, or the
/// columns that were switched off. More rows may show what fewer could not.
pub(super) fn revived(space: &Space, theta: &[f64]) -> Vec<Vec<f64>> {
    let revive = |variances: &[usize], share: f64| {
        let has_faded = space.share(theta, variances)? < share - 2.0;
        has_faded.then(|| space.with_share(theta, variances, share))
    };
    let noise = space.share(theta, &space.noises).unwrap_or(FAINT);
    let terms = (space.signals.iter()).filter_map(|term| revive(term, noise.max(FAINT) - 5.0));
    let mut proposals = Vec::from_iter(terms.chain(revive(&space.noises, FAINT)));
    for scale in &space.scales {
        let longest = scale.rung(theta) + 5.0;
        let off = (scale.lengths.iter()).filter(|length| length.rung(theta) > longest + 1.0);
        proposals.extend(off.map(|length| length.moved(theta, longest)));
    }
    proposals.truncate(MOST_COLUMNS);
    proposals
}

/// `theta` with each column that hardly matters in turn made to matter. At a long length, a column
/// whose effect is a hump has no gradient to bring it back.
pub(super) fn overlooked(space: &Space, theta: &[f64]) -> Vec<Vec<f64>> {
    let each = |scale| columns::one_column_to_matter(scale, theta);
    space.scales.iter().flat_map(each).collect()
}

/// `theta` with more noise. A bound counts as noise what its inducing points cannot explain, and an
/// optimiser that starts from too little would reduce that by switching columns off for good.
pub(super) fn noisier(space: &Space, theta: &[f64]) -> Vec<Vec<f64>> {
    let own = space.share(theta, &space.noises).unwrap_or(0.0);
    let louder = LOUD_SHARES.into_iter().filter(|&share| share > own + 0.5);
    (louder.map(|share| space.with_share(theta, &space.noises, share))).collect()
}
