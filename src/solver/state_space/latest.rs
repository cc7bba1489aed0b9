//! The filter at the latest reading, which is all that later readings and later points need.

use ndarray::{Array2, ArrayView2};

use super::algebra::{Matrix, Vector};
use super::chain::Chain;
use super::kalman::{Message, Tape};
use super::{check_size, sweep};
use crate::data::points::Block;
use crate::error::Result;
use crate::kernel::{Node, Spans};
use crate::numeric::memory::MemoryLimit;
use crate::numeric::parallel::pieces;
use crate::solver::contract::{Evidence, Filter, Rows};

#[derive(Debug, Clone)]
pub(super) struct Latest<M: Matrix> {
    /// Its rows are only those that were there at first.
    chain: Chain<M>,
    /// S and m.
    message: Message<M>,
    time: f64,
    rows: usize,
    evidence: Evidence,
}

impl<M: Matrix> Latest<M> {
    /// After all the rows of `chain`, which left this `message` and this `evidence`.
    pub(super) fn new(chain: Chain<M>, message: Message<M>, evidence: Evidence) -> Self {
        Self {
            time: chain.series.times()[chain.rows() - 1],
            rows: chain.rows(),
            chain,
            message,
            evidence,
        }
    }

    /// The same for other `targets`, which takes a pass over the rows.
    pub(super) fn given(chain: &Chain<M>, targets: ArrayView2<f64>) -> Result<Self> {
        let chain = Chain {
            columns: targets.ncols(),
            ..chain.clone()
        };
        let (evidence, mut segments) = chain.forward(&chain.series.arrange(targets), M::BLOCK)?;
        let end = segments.pop().expect("there is a segment").end;
        Ok(Self::new(chain, end, evidence))
    }

    fn times<'a>(&self, x: Block<'a>) -> &'a [f64] {
        x.column(self.chain.system.column)
    }
}

impl<M: Matrix> Filter for Latest<M> {
    fn reaches(&self, x: Block) -> bool {
        self.times(x).iter().all(|&time| time >= self.time)
    }

    fn takes(&self, x: Block) -> bool {
        let times = self.times(x);
        times[0] > self.time && times.is_sorted_by(|a, b| a < b)
    }

    fn observe(
        &mut self,
        x: Block,
        rows: Rows,
        limit: MemoryLimit,
        accept: &mut dyn FnMut(&Evidence) -> Result<()>,
    ) -> Result<()> {
        let chain = &self.chain;
        let count = self.rows + x.rows();
        check_size(chain.system.size, count, limit)?;
        let times = self.times(x);
        let targets = Vec::from_iter(rows.targets.iter().copied());
        let mut evidence = self.evidence.clone();
        let mut tape: Tape<M> = chain.tape(M::BLOCK.min(x.rows()));
        let mut end = None;
        for places in pieces(0..x.rows(), M::BLOCK) {
            let before = |k: usize| k.checked_sub(1).map_or(self.time, |k| times[k]);
            let starts = places.clone().map(before).collect();
            let transitions =
                chain.transitions(&Spans::new(starts, times[places.clone()].to_vec()));
            let known = rows.noise.map(|noise| &noise[places.clone()]);
            let noise = chain.covariance.row_noise(x.slice(places.clone()), known);
            let start: &Message<M> = end.as_ref().unwrap_or(&self.message);
            tape.filter(
                &chain.readout,
                (&start.matrix, &start.vectors),
                &transitions,
                &noise,
                &targets[places.start * chain.columns..],
            );
            let sweep::Term {
                log_determinant,
                gram,
            } = chain.term(&tape, noise, &transitions, count)?;
            evidence.log_determinant += log_determinant;
            evidence.gram += &gram;
            end = Some(tape.filtered.copy(places.len()));
        }
        accept(&evidence)?;
        self.message = end.expect("there are rows");
        self.time = times[times.len() - 1];
        self.rows = count;
        self.evidence = evidence;
        Ok(())
    }

    /// Moved to a point, the mean is hᵀAm and the variance hᵀ(g + Qh) − (Aᵀh)ᵀS(Aᵀh).
    fn predict(&self, part: &Node, x: Block) -> (Array2<f64>, Vec<f64>) {
        let chain = &self.chain;
        let is_whole = std::ptr::eq(part, &chain.covariance.expression.signal);
        let own = (!is_whole).then(|| chain.readout_of(part));
        let readout = own.as_ref().unwrap_or(&chain.readout);
        let h = &readout.h;
        let mut means = Vec::with_capacity(x.rows() * chain.columns);
        let mut variances = Vec::with_capacity(x.rows());
        for times in self.times(x).chunks(M::BLOCK) {
            let spans = Spans::new(vec![self.time; times.len()], times.to_vec());
            let transitions = chain.transitions(&spans);
            for step in 0..times.len() {
                let seen = M::backward(&M::step(&transitions.a, step), h);
                let explained = self.message.matrix.transposed_times(&seen).dot(&seen);
                let gained = transitions.q.as_ref().map(|q| M::step(q, step));
                let gained = gained.map_or(0.0, |q| M::forward(&q, h).dot(h));
                variances.push(readout.variance() + gained - explained);
                means.extend(self.message.vectors.iter().map(|mean| mean.dot(&seen)));
            }
        }
        let means = Array2::from_shape_vec((x.rows(), chain.columns), means);
        (means.expect("a mean for each column"), variances)
    }

    fn clone_box(&self) -> Box<dyn Filter> {
        Box::new(self.clone())
    }
}
