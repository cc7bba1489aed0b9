//! Kriging: a point predicted from its conditioning set, for several points at once. A set is stored
//! with its own point as the last member.
//!
//! With A the others' covariance matrix and k their covariances with the last point, the error of
//! the prediction is uᵀy for u = (−A⁻¹k, 1). Its variance d is the last pivot of the Cholesky
//! factorisation of the conditioning set's matrix. Beside features, these are the covariances that
//! they leave.

use ndarray::{Array2, ArrayView2, Axis};

use super::features::Features;
use crate::data::points::{Block, Pairs};
use crate::error::{Error, Result};
use crate::kernel::{Covariance, Evaluator, Gradient};
use crate::numeric::linalg::{Lanes, lane_add_scaled, lane_dot};
use crate::numeric::simd;
use crate::solver::functional::Functionals;

/// Runs of pairs are padded to a multiple of this many vectors, as the kernels' loops are unrolled.
const UNROLL: usize = 4;

/// The factor on the variance of a member that only fills a place, which leaves it no weight.
const UNHEARD: f64 = 1e40;

/// The points that conditioning sets index, and the variance of the observation at each.
#[derive(Clone, Copy)]
pub(super) struct Observed<'a> {
    pub(super) x: Block<'a>,
    pub(super) variances: &'a [f64],
    pub(super) features: Option<&'a Features>,
}

/// One conditioning set in each lane. Every list is interleaved, as [`Lanes`] takes them.
///
/// A conditioning set's points stand in a ring, so that the pairs k places apart are two slices of it,
/// zipped, and k up to half the size covers every pair without copying any.
pub(super) struct Batch {
    size: usize,
    pub(super) width: usize,
    /// The pairs in a run, padding included.
    run: usize,
    columns: usize,
    /// The site of each member.
    members: Vec<u32>,
    /// The coordinates of the ring, column by column.
    ring: Vec<f64>,
    diagonal: Vec<f64>,
    /// Where in the matrix the runs belong, one after another.
    places: Vec<usize>,
    matrix: Lanes,
    pivots: Vec<f64>,
    /// The weights of the error, around the ring.
    u: Vec<f64>,
    /// The members' targets, column after column.
    targets: Vec<f64>,
    tile: Vec<f64>,
    by_diagonal: Vec<f64>,
}

impl Batch {
    pub(super) fn new(size: usize, columns: usize) -> Self {
        let matrix = Lanes::zeros(size);
        let run = size.next_multiple_of(UNROLL);
        let width = matrix.width();
        let around = run + size / 2;
        let cycle = |k: usize| (0..size).cycle().skip(k).take(run);
        let places = |k| cycle(k).zip(cycle(0)).map(|(i, j)| Lanes::place(i, j));
        Self {
            members: vec![0; size * width],
            ring: vec![0.0; columns * around * width],
            diagonal: vec![0.0; size * width],
            places: (0..=size / 2).flat_map(places).collect(),
            pivots: vec![0.0; size * width],
            u: vec![0.0; around * width],
            targets: Vec::new(),
            tile: vec![0.0; run * width],
            by_diagonal: Vec::new(),
            size,
            width,
            run,
            columns,
            matrix,
        }
    }

    /// The rough cost of one conditioning set of this size beside features of this `rank`, in the
    /// operations of a matrix product.
    pub(super) fn work(size: usize, rank: usize) -> usize {
        size.saturating_mul(size)
            .saturating_mul(size / 3 + rank + 100)
    }

    /// Krigs the last member of each of up to `width` `sets`, given end to end.
    pub(super) fn krige_members(
        &mut self,
        signal: Evaluator,
        observed: Observed,
        sets: &[u32],
    ) -> Result<()> {
        self.gather(observed, sets, self.size);
        self.silence_repeats();
        self.fill(signal);
        self.subtract_features(observed, sets, self.size, None);
        self.factorise(self.size)
    }

    /// Krigs each of up to `width` `new` functionals from its `neighbours`. Each has a column of
    /// `features`.
    pub(super) fn krige_new(
        &mut self,
        prior: &Covariance,
        observed: Observed,
        neighbours: &[u32],
        new: Functionals,
        features: ArrayView2<f64>,
    ) -> Result<()> {
        let last = self.size - 1;
        let count = self.size * self.width;
        let known = last * self.width;
        self.gather(observed, neighbours, last);
        let mut repeated = Vec::with_capacity(known * self.columns);
        for (c, ring) in self.ring.chunks_mut(self.u.len()).enumerate() {
            let own = &mut ring[known..count];
            for (own, &x) in own.iter_mut().zip(new.x.column(c).iter().cycle()) {
                *own = x;
            }
            (0..last).for_each(|_| repeated.extend_from_slice(own));
        }
        self.fill(prior.signal());

        let ring = Block::contiguous(&self.ring, self.u.len(), self.columns);
        let (covariances, variances) = self.tile[..count].split_at_mut(known);
        let at = |x| Functionals { x, ..new };
        let repeated = at(Block::contiguous(&repeated, known, self.columns));
        repeated.paired_covariances(prior, ring.slice(0..known), covariances);
        variances.copy_from_slice(&at(ring.slice(known..count)).variances(prior));
        let row = Vec::from_iter((0..self.size).map(|j| Lanes::place(last, j)));
        self.matrix.set(&row, &self.tile);
        self.subtract_features(observed, neighbours, last, Some(features));
        self.factorise(last)
    }

    /// d, for each lane.
    pub(super) fn variances(&self) -> &[f64] {
        &self.pivots[(self.size - 1) * self.width..]
    }

    /// u, for one lane.
    pub(super) fn weights(&self, lane: usize) -> impl Iterator<Item = f64> {
        self.u[lane..]
            .iter()
            .step_by(self.width)
            .take(self.size)
            .copied()
    }

    /// After [`Self::add_gradient`], the derivative by each member's own variance, for one lane.
    pub(super) fn by_diagonal(&self, lane: usize) -> impl Iterator<Item = f64> {
        self.by_diagonal[lane..].iter().step_by(self.width).copied()
    }

    /// b → A⁻¹b, with b interleaved.
    pub(super) fn solve(&self, b: &mut [f64]) {
        self.matrix.solve(b);
        self.matrix.solve_transposed(b);
    }

    /// Writes uᵀy to `errors`, a row of lanes for each column y of the row-major `targets`.
    pub(super) fn errors(&mut self, targets: ArrayView2<f64>, errors: &mut Array2<f64>) {
        let all = targets.to_slice().expect("row-major");
        let q = targets.ncols();
        self.targets.resize(q * self.members.len(), 0.0);
        let columns = self.targets.chunks_mut(self.members.len());
        for (c, (y, errors)) in columns.zip(errors.rows_mut()).enumerate() {
            for (y, &member) in y.iter_mut().zip(&self.members) {
                *y = all[member as usize * q + c];
            }
            lane_dot(&self.u, y, errors.into_slice().expect("row-major"));
        }
    }

    /// Adds the gradient of Σ −½·(ln d + e²/d) over the `errors` e of the first `lanes`, with
    /// ln d counted `draws` times in all.
    ///
    /// As ∂d = uᵀ∂K·u and ∂e = −(A⁻¹y)ᵀ∂K·u, it is vᵀ∂K·u with v = Σ ½·(e²/d² − 1/d)·u + A⁻¹y·e/d.
    pub(super) fn add_gradient(
        &mut self,
        covariance: &Covariance,
        errors: ArrayView2<f64>,
        lanes: usize,
        draws: f64,
        gradient: &mut [f64],
    ) {
        let count = self.members.len();
        let mut v = self.adjoint(errors, lanes, draws);
        wrap(&mut v, count);
        wrap(&mut self.u, count);

        let ring = Block::contiguous(&self.ring, self.u.len(), self.columns);
        for k in 0..=self.size / 2 {
            let u = &self.u;
            let weights = &mut self.tile;
            let shift = k * self.width;
            simd::vectorised(
                #[inline(always)]
                || {
                    let pairs = u.iter().zip(&v).zip(u[shift..].iter().zip(&v[shift..]));
                    for (weight, ((u, v), (other_u, other_v))) in weights.iter_mut().zip(pairs) {
                        *weight = u * other_v + v * other_u;
                    }
                },
            );
            // Half way round the ring, the second half of the pairs repeats the first.
            weights[if 2 * k == self.size { shift } else { count }..].fill(0.0);
            if k == 0 {
                simd::scale(weights, 0.5);
                self.by_diagonal.clear();
                self.by_diagonal.extend_from_slice(&weights[..count]);
                let set = ring.slice(0..weights.len());
                covariance.contract_row_noise(set, weights, Gradient::new(gradient));
            }
            let pairs = apart(ring, shift, weights.len());
            (covariance.signal()).contract_tile(pairs, weights, Gradient::new(gradient));
        }
    }

    /// v, for the first `lanes`.
    fn adjoint(&self, errors: ArrayView2<f64>, lanes: usize, draws: f64) -> Vec<f64> {
        let count = self.members.len();
        let others = count - self.width;
        let share = draws / errors.nrows() as f64;
        let mut v = vec![0.0; self.u.len()];
        let mut by_y = vec![0.0; self.width];
        let mut by_u = vec![0.0; self.width];
        for (y, errors) in self.targets.chunks(count).zip(errors.rows()) {
            for (lane, d) in self.variances()[..lanes].iter().enumerate() {
                by_y[lane] = errors[lane] / d;
                by_u[lane] += 0.5 * (by_y[lane] * by_y[lane] - share / d);
            }
            lane_add_scaled(&mut v[..others], &by_y, y);
        }
        self.solve(&mut v[..others]);
        lane_add_scaled(&mut v[..count], &by_u, &self.u);
        v
    }

    /// Fetches the first `count` members of each conditioning set. Spare lanes repeat the sets.
    fn gather(&mut self, observed: Observed, sets: &[u32], count: usize) {
        for (lane, set) in sets.chunks(count).cycle().take(self.width).enumerate() {
            for (members, &member) in self.members.chunks_exact_mut(self.width).zip(set) {
                members[lane] = member;
            }
        }
        let columns = self.ring.chunks_mut(self.u.len()).enumerate();
        let columns = columns.map(|(c, ring)| (ring, observed.x.column(c)));
        for (to, from) in columns.chain([(&mut self.diagonal[..], observed.variances)]) {
            for (to, &member) in to.iter_mut().zip(&self.members) {
                *to = from[member as usize];
            }
        }
    }

    /// Silences the last member wherever it also stands in for a neighbour.
    fn silence_repeats(&mut self) {
        let (others, own) = self.members.split_at((self.size - 1) * self.width);
        for (lane, own) in own.iter().enumerate() {
            let places = (lane..others.len()).step_by(self.width).rev();
            for place in places.take_while(|&place| others[place] == *own) {
                self.diagonal[place] *= UNHEARD;
            }
        }
    }

    /// K → K − ΦΦᵀ, for `sets` of `count` members and then any `new` point's features.
    fn subtract_features(
        &mut self,
        observed: Observed,
        sets: &[u32],
        count: usize,
        new: Option<ArrayView2<f64>>,
    ) {
        let Some(features) = observed.features.filter(|features| features.rank() > 0) else {
            return;
        };
        for (lane, set) in sets.chunks(count).enumerate() {
            let mut vectors = Vec::from_iter(set.iter().map(|&site| features.at(site)));
            vectors.extend(new.and_then(|new| new.index_axis_move(Axis(1), lane).to_slice()));
            self.matrix.subtract_products(lane, &vectors);
        }
    }

    fn fill(&mut self, signal: Evaluator) {
        for column in self.ring.chunks_mut(self.u.len()) {
            wrap(column, self.members.len());
        }
        let ring = Block::contiguous(&self.ring, self.u.len(), self.columns);
        self.matrix.set(&self.places[..self.size], &self.diagonal);
        for (k, places) in self.places.chunks(self.run).enumerate().skip(1) {
            signal.tile(apart(ring, k * self.width, self.tile.len()), &mut self.tile);
            self.matrix.set(places, &self.tile);
        }
    }

    /// Finds u and d. The pivots of the first `observed` members must be above rounding.
    fn factorise(&mut self, observed: usize) -> Result<()> {
        self.matrix.cholesky(&mut self.pivots);
        let rounding = self.size as f64 * f64::EPSILON;
        let pivots = self.pivots[..observed * self.width]
            .iter()
            .zip(&self.diagonal);
        if !pivots.fold(true, |all, (&pivot, k)| all & (pivot > rounding * k)) {
            return Err(Error::NotPositiveDefinite);
        }
        let (others, own) = self.u.split_at_mut((self.size - 1) * self.width);
        self.matrix.last_row(others);
        self.matrix.solve_transposed(others);
        simd::scale(others, -1.0);
        own[..self.width].fill(1.0);
        Ok(())
    }
}

/// `count` pairs of points that are `shift` apart.
fn apart(ring: Block, shift: usize, count: usize) -> Pairs {
    Pairs::zipped(ring.slice(shift..shift + count), ring.slice(0..count))
}

/// Repeats the first `period` values to the end.
fn wrap(values: &mut [f64], period: usize) {
    for start in (period..values.len()).step_by(period) {
        values.copy_within(..period.min(values.len() - start), start);
    }
}
