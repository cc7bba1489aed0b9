//! A system with values on a series, which is filtered a block of rows at a time.

use std::ops::Range;
use std::sync::Arc;

use super::algebra::Matrix;
use super::kalman::{Messages, Readout, Tape};
use super::series::Series;
use super::stack::Steps;
use super::system::System;
use crate::kernel::{Covariance, Node, Spans};
use crate::numeric::parallel;
use crate::solver::Design;
use crate::solver::contract::Rows;

/// A system with values, on a series.
#[derive(Debug, Clone)]
pub(super) struct Chain<M: Matrix> {
    pub(super) series: Arc<Series>,
    pub(super) system: Arc<System>,
    pub(super) covariance: Covariance,
    /// The rows' own noise, in order.
    pub(super) noise: Option<Arc<[f64]>>,
    /// That of the signal.
    pub(super) readout: Readout<M>,
    /// The number of target columns.
    pub(super) columns: usize,
}

impl<M: Matrix> Chain<M> {
    pub(super) fn new(
        series: &Arc<Series>,
        system: &Arc<System>,
        covariance: &Covariance,
        rows: Rows,
    ) -> Self {
        let readout = system.readout(&covariance.expression.signal);
        Self {
            series: series.clone(),
            system: system.clone(),
            covariance: covariance.clone(),
            readout: Readout::new(readout),
            noise: rows.noise.map(|noise| series.in_order(noise)),
            columns: rows.targets.ncols(),
        }
    }

    pub(super) fn rows(&self) -> usize {
        self.series.x.rows()
    }

    /// In order.
    pub(super) fn design(&self) -> Design<'_> {
        Design::new(&self.series.x, self.noise.as_deref())
    }

    /// That of some of the signal's terms.
    pub(super) fn readout_of(&self, part: &Node) -> Readout<M> {
        Readout::new(self.system.readout(part))
    }

    /// A and Q over each span.
    pub(super) fn transitions(&self, spans: &Spans) -> Steps {
        let system = &self.system;
        system.assemble(
            &mut system.transitions(spans, false),
            M::PADDED,
            spans.ends.len(),
        )
    }

    /// Room for blocks of up to `steps` rows.
    pub(super) fn tape(&self, steps: usize) -> Tape<M> {
        Tape::new(steps, self.system.size, self.columns)
    }

    /// This many messages of no data.
    pub(super) fn messages(&self, count: usize) -> Messages<M> {
        Messages::empty(count, self.system.size, self.columns)
    }

    /// The rough cost of filtering all rows, in the operations of a matrix product.
    pub(super) fn work(&self) -> usize {
        parallel::work([self.rows(), 200 + 50 * self.system.size.pow(2)])
    }

    /// Filters the rows at `places` from the message at their `start`, and returns their noise.
    pub(super) fn filter(
        &self,
        tape: &mut Tape<M>,
        start: (&M, &[M::Vector]),
        places: Range<usize>,
        transitions: &Steps,
        targets: &[f64],
    ) -> Vec<f64> {
        let targets = &targets[places.start * self.columns..];
        let noise = self.design().row_noise(&self.covariance, places);
        tape.filter(&self.readout, start, transitions, &noise, targets);
        noise
    }
}
