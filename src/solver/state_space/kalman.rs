//! The Kalman filter over a block of rows, and its adjoint, which is also the smoother (Bryson and
//! Frazier; Durbin and Koopman, section 4.4).
//!
//! The filter carries S, the part of the state's stationary covariance that earlier observations
//! explain. It then needs no process noise, and is the Cholesky factorisation of K row by row. For
//! a drifting state that covariance counts as zero, so that S is minus the uncertainty and loses Q
//! at each step.

use super::algebra::{Matrix, Vector};
use super::stack::Steps;

/// What reads a linear functional from the state.
#[derive(Debug, Clone)]
pub(super) struct Readout<M: Matrix> {
    /// The functional is hᵀ times the state.
    pub(super) h: M::Vector,
    /// Its stationary covariance with the state.
    pub(super) g: M::Vector,
}

impl<M: Matrix> Readout<M> {
    pub(super) fn new([h, g]: [Vec<f64>; 2]) -> Self {
        Self {
            h: Vector::padded(&h),
            g: Vector::padded(&g),
        }
    }

    /// The functional's stationary variance.
    pub(super) fn variance(&self) -> f64 {
        self.h.dot(&self.g)
    }
}

/// What one side of the data says about the state: from the left S and the mean m, and from the
/// right the information N and the score r of their log likelihood by that mean.
#[derive(Debug, Clone)]
pub(super) struct Message<M: Matrix> {
    pub(super) matrix: M,
    /// One for each target column.
    pub(super) vectors: Vec<M::Vector>,
}

impl<M: Matrix> Message<M> {
    /// The message of no data.
    pub(super) fn empty(size: usize, columns: usize) -> Self {
        Self {
            matrix: M::diagonal(size, 0.0),
            vectors: vec![Vector::padded(&vec![0.0; size]); columns],
        }
    }
}

/// Messages end to end.
#[derive(Debug, Clone)]
pub(super) struct Messages<M: Matrix> {
    columns: usize,
    matrices: Vec<M>,
    vectors: Vec<M::Vector>,
}

impl<M: Matrix> Messages<M> {
    pub(super) fn empty(count: usize, size: usize, columns: usize) -> Self {
        let Message { matrix, vectors } = Message::<M>::empty(size, count * columns);
        Self {
            columns,
            matrices: vec![matrix; count],
            vectors,
        }
    }

    #[inline(always)]
    pub(super) fn get(&self, k: usize) -> (&M, &[M::Vector]) {
        let vectors = &self.vectors[k * self.columns..][..self.columns];
        (&self.matrices[k], vectors)
    }

    pub(super) fn copy(&self, k: usize) -> Message<M> {
        let (matrix, vectors) = self.get(k);
        Message {
            matrix: matrix.clone(),
            vectors: vectors.to_vec(),
        }
    }

    /// Lists that each end with the next one's first, as one.
    pub(super) fn joined(parts: Vec<Self>) -> Self {
        let join = |mut all: Self, mut next: Self| {
            all.matrices.pop();
            all.vectors.truncate(all.matrices.len() * all.columns);
            all.matrices.append(&mut next.matrices);
            all.vectors.append(&mut next.vectors);
            all
        };
        parts.into_iter().reduce(join).expect("there is a segment")
    }

    /// Keeps the message from the right at a row.
    pub(super) fn record(&mut self, row: &Smoothed<M>) {
        if let Some((information, _)) = row.shared {
            self.matrices[row.step].clone_from(information);
        }
        self.vectors[row.step * self.columns + row.column].clone_from(row.score);
    }

    pub(super) fn set(&mut self, k: usize, matrix: &M, vectors: &[M::Vector]) {
        self.matrices[k].clone_from(matrix);
        self.vectors[k * self.columns..][..self.columns].clone_from_slice(vectors);
    }
}

/// What the filter leaves of a block. Lists for target columns go row by row.
#[derive(Debug)]
pub(super) struct Tape<M: Matrix> {
    /// S and m after none, one, two and so on of the rows.
    pub(super) filtered: Messages<M>,
    /// Whether a wide S is wanted only at the ends of a block, since copying it takes a while.
    pub(super) keeps_only_ends: bool,
    pub(super) gains: Vec<M::Vector>,
    /// s, the variance of each observation given those before it.
    pub(super) pivots: Vec<f64>,
    /// e, the error of each observation given those before it.
    pub(super) errors: Vec<f64>,
}

/// One row as the smoother passes it, for one target column.
pub(super) struct Smoothed<'a, M: Matrix> {
    pub(super) step: usize,
    pub(super) column: usize,
    /// r, from this row and the later ones, and this row's element of K⁻¹y.
    pub(super) score: &'a M::Vector,
    pub(super) alpha: f64,
    /// For the first column alone, N and this row's element of the diagonal of K⁻¹.
    pub(super) shared: Option<(&'a M, f64)>,
}

/// The gradient of the log likelihood by what the filter was given for one block.
pub(super) struct Adjoints<M: Matrix> {
    pub(super) transitions: Steps,
    pub(super) noise: Vec<f64>,
    pub(super) g: M::Vector,
    /// Each column's weight on ln |K|, and so on the terms in d and N.
    pub(super) share: f64,
}

impl<M: Matrix> Adjoints<M> {
    /// Zeros, for a block of so many `steps` with these `transitions`.
    pub(super) fn new(transitions: &Steps, steps: usize, states: usize, share: f64) -> Self {
        Self {
            transitions: Steps {
                a: transitions.a.zeroed(),
                q: transitions.q.as_ref().map(|q| q.zeroed()),
                rounded: Vec::new(),
            },
            noise: vec![0.0; steps],
            g: Vector::padded(&vec![0.0; states]),
            share,
        }
    }
}

impl<M: Matrix> Tape<M> {
    /// Room for blocks of up to `steps` rows.
    pub(super) fn new(steps: usize, size: usize, columns: usize) -> Self {
        Self {
            filtered: Messages::empty(steps + 1, size, columns),
            keeps_only_ends: false,
            gains: vec![Vector::padded(&vec![0.0; size]); steps],
            pivots: vec![0.0; steps],
            errors: vec![0.0; steps * columns],
        }
    }

    /// Takes the `start` from the left through one row for each `noise`:
    ///
    /// S ← ASAᵀ − Q, u = g − Sh, s = hᵀu + noise, k = u/s, S ← S + kuᵀ,
    /// m ← Am, e = y − hᵀm, m ← m + ke.
    pub(super) fn filter(
        &mut self,
        readout: &Readout<M>,
        (start, means): (&M, &[M::Vector]),
        transitions: &Steps,
        noise: &[f64],
        targets: &[f64],
    ) {
        let Readout { h, g } = &readout.clone();
        let mut explained = start.clone();
        let mut mean = means[0].clone();
        let q = means.len();
        self.filtered.set(0, start, means);
        let steps = noise.len();
        if steps == 0 {
            return;
        }
        let variance = h.dot(g);
        let Messages {
            matrices, vectors, ..
        } = &mut self.filtered;
        let matrices = &mut matrices[1..=steps];
        let vectors = &mut vectors[q..];
        let errors = &mut self.errors[..];
        let gains = &mut self.gains[..steps];
        let pivots = &mut self.pivots[..steps];
        macro_rules! observe {
            ($mean:ident, $a:expr, $seen:expr, $gain:expr, $place:expr) => {
                let error = targets[$place] - $mean.dot($seen);
                $mean = M::forward($a, &$mean).plus(error, $gain);
                vectors[$place] = $mean.clone();
                errors[$place] = error;
            };
        }
        // Each step waits for the last one's S. So s is found by the shortest path from that, and
        // the first column's mean is done in the wait.
        let a = &mut M::step(&transitions.a, 0);
        for step in 0..steps {
            M::load(a, &transitions.a, step);
            let seen = M::backward(a, h);
            let shared = explained.transposed_times(&seen);
            let mut pivot = (variance + noise[step]) - seen.dot(&shared);
            let mut u = g.clone().plus(-1.0, &M::forward(a, &shared));
            let mut moved = explained.sandwiched(a);
            if let Some(gained) = &transitions.q {
                let gained = &M::step(gained, step);
                let more = M::forward(gained, h);
                pivot += h.dot(&more);
                u = u.plus(1.0, &more);
                moved = moved.minus(gained);
            }
            let gain = u.scaled(pivot.recip());
            explained = moved.plus_outer(&gain, &u).kept_symmetric(step);
            observe!(mean, a, &seen, &gain, step * q);
            if M::PADDED.is_some() || step + 1 == steps || !self.keeps_only_ends {
                matrices[step].clone_from(&explained);
            }
            gains[step] = gain;
            pivots[step] = pivot;
        }
        for (column, mut mean) in means.iter().cloned().enumerate().skip(1) {
            for (step, gain) in gains.iter().enumerate() {
                M::load(a, &transitions.a, step);
                observe!(mean, a, &M::backward(a, h), gain, step * q + column);
            }
        }
    }

    /// Takes `later`, from the right, back through the first `steps` rows, a column at a time:
    ///
    /// α = e/s − kᵀr, r ← r + hα, d = 1/s + kᵀNk, N ← N − h(Nk)ᵀ − (Nk)hᵀ + d·hhᵀ,
    /// then r ← Aᵀr, N ← AᵀNA.
    ///
    /// The gradient by a row's noise is w = ½(α² − d). That by its u, and so by g, is
    /// hw + rα + Nk before the update, and after it those by A and Q are r(m − SAᵀr)ᵀ + NAS and
    /// ½(rrᵀ − N).
    pub(super) fn smooth(
        &self,
        h: &M::Vector,
        later: &mut Message<M>,
        transitions: &Steps,
        steps: usize,
        mut visit: Visit<M>,
    ) {
        if steps == 0 {
            return;
        }
        let h = &h.clone();
        let start = later.matrix.clone();
        let q = later.vectors.len();
        let gains = &self.gains[..steps];
        let pivots = &self.pivots[..steps];
        let a = &mut M::step(&transitions.a, 0);
        for column in 0..q {
            if let (1.., Visit::Rows(visit)) = (column, &mut visit) {
                self.smooth_scores(h, later, column, transitions, steps, visit);
                continue;
            }
            let mut information = start.clone();
            let mut score = later.vectors[column].clone();
            for step in (0..steps).rev() {
                let gain = &gains[step];
                let inverse = pivots[step].recip();
                let pull = information.transposed_times(gain);
                let alpha = self.errors[step * q + column] * inverse - gain.dot(&score);
                let precision = inverse + gain.dot(&pull);
                let later_score = score.clone();
                score = score.plus(alpha, h);
                information = (information.plus_outer(&pull.scaled(-1.0), h))
                    .plus_outer(h, &h.scaled(precision).plus(-1.0, &pull));

                M::load(a, &transitions.a, step);
                let moved_score = M::backward(a, &score);
                let moved = match &mut visit {
                    Visit::Rows(visit) => {
                        // A copy, so that a small matrix need not leave its registers.
                        let copy = M::PADDED.map(|_| information.clone());
                        visit(&Smoothed {
                            step,
                            column,
                            score: &score.clone(),
                            alpha,
                            shared: Some((copy.as_ref().unwrap_or(&information), precision)),
                        });
                        information.times_step(a)
                    }
                    Visit::Gradient(adjoints) => {
                        let share = adjoints.share;
                        let explained = &self.filtered.matrices[step];
                        let mean = self.filtered.vectors[step * q + column].clone();
                        let smoothed = mean.plus(-1.0, &explained.transposed_times(&moved_score));
                        let by_noise = 0.5 * (alpha * alpha - share * precision);
                        let by_u = h
                            .scaled(by_noise)
                            .plus(alpha, &later_score)
                            .plus(share, &pull);
                        if let Some(by_q) = &mut adjoints.transitions.q {
                            let half = score.scaled(0.5);
                            information.add_to(by_q, step, -0.5 * share, None, [&score, &half]);
                        }
                        let moved = information.times_step(a);
                        let by_a = &mut adjoints.transitions.a;
                        moved.add_to(by_a, step, share, Some(explained), [&score, &smoothed]);
                        adjoints.noise[step] += by_noise;
                        adjoints.g = by_u.plus(1.0, &adjoints.g);
                        moved
                    }
                };
                information = moved.pulled(a).kept_symmetric(step);
                score = moved_score;
            }
            later.matrix = information;
            later.vectors[column] = score;
        }
    }

    /// The recursion for r alone, which is all that differs for a `column` after the first.
    #[inline(always)]
    fn smooth_scores(
        &self,
        h: &M::Vector,
        later: &mut Message<M>,
        column: usize,
        transitions: &Steps,
        steps: usize,
        visit: &mut dyn FnMut(&Smoothed<M>),
    ) {
        let q = later.vectors.len();
        let later = &mut later.vectors[column];
        for step in (0..steps).rev() {
            let error = self.errors[step * q + column];
            let alpha = error / self.pivots[step] - self.gains[step].dot(later);
            let score = &later.clone().plus(alpha, h);
            visit(&Smoothed {
                step,
                column,
                score,
                alpha,
                shared: None,
            });
            *later = M::backward(&M::step(&transitions.a, step), score);
        }
    }
}

/// What is wanted of the smoother.
pub(super) enum Visit<'a, M: Matrix> {
    Rows(&'a mut dyn FnMut(&Smoothed<M>)),
    Gradient(&'a mut Adjoints<M>),
}
