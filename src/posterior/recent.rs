//! Rows that were added to a series in constant time.
//!
//! A `Stream` answers at and after the latest of them. Any other question conditions on all the rows
//! once, and keeps the result until the next is added.

use std::sync::OnceLock;

use super::{Draft, Given, Posterior};
use crate::data::Data;
use crate::data::observations::Observations;
use crate::data::points::{Block, Points};
use crate::error::Result;
use crate::inference::Stream;
use crate::model::mean::Mean;
use crate::solver::Plan;

#[derive(Clone)]
pub(super) struct Recent {
    pub(super) stream: Stream,
    /// The coordinates of one row after another, and each row's reading and known noise.
    x: Vec<f64>,
    y: Vec<f64>,
    noise: Vec<f64>,
    has_noise: bool,
    /// All the rows, and the model given them.
    data: OnceLock<Data>,
    settled: OnceLock<Result<Given>>,
}

impl Recent {
    pub(super) fn rows(&self) -> usize {
        self.y.len()
    }

    fn push(&mut self, x: &Points, y: &Observations) {
        self.x.extend(x.view());
        self.y.extend(&y.values);
        self.noise.extend(y.noise.iter().flatten());
        self.noise.resize(self.y.len(), 0.0);
        self.has_noise |= y.noise.is_some();
        self.data.take();
        self.settled.take();
    }

    /// These rows after the `first`.
    fn after(&self, first: &Data) -> Data {
        let shape = (self.rows(), first.x.columns());
        let x = ndarray::ArrayView2::from_shape(shape, &self.x).expect("whole rows");
        let y = Observations {
            noise: self.has_noise.then(|| self.noise.clone()),
            ..Observations::new(&self.y)
        };
        Data {
            x: first.x.followed_by(Points::from_view(x).all()).into(),
            y: first
                .y
                .followed_by(&y)
                .expect("a series has no gradients")
                .into(),
        }
    }
}

impl Posterior {
    /// Every row, as it was given.
    pub(crate) fn data(&self) -> &Data {
        match &self.recent {
            Some(recent) => recent.data.get_or_init(|| recent.after(&self.first.data)),
            None => &self.first.data,
        }
    }

    /// The model given every row.
    pub(crate) fn given(&self) -> Result<&Given> {
        let Some(recent) = &self.recent else {
            return Ok(&self.first);
        };
        // It is made outside the lock, since a thread that waits on the pool may take up a task that asks too.
        if recent.settled.get().is_none() {
            drop(recent.settled.set(self.settle()));
        }
        let settled = recent.settled.get().expect("it was just set");
        settled.as_ref().map_err(Clone::clone)
    }

    /// The stream, if there is one and it can predict at every point of `x`.
    pub(super) fn stream_at(&self, x: Block) -> Option<&Stream> {
        let stream = &self.recent.as_ref()?.stream;
        stream.reaches(x).then_some(stream)
    }

    /// Takes more rows in constant time for each, and says whether that could be done.
    pub(super) fn stream(&mut self, x: &Points, y: &Observations) -> Result<bool> {
        if !self.keeps_its_basis(x) {
            return Ok(false);
        }
        let mut started = None;
        if self.recent.is_none() {
            started = self.start_stream(x)?;
        }
        let Some(recent) = self.recent.as_mut().or(started.as_mut()) else {
            return Ok(false);
        };
        if !recent.stream.takes(x.all()) {
            return Ok(false);
        }
        match (recent.stream).observe(x.all(), y, self.model.settings.memory_limit) {
            Err(error) if error.is_numerical() => return Ok(false),
            result => result?,
        }
        recent.push(x, y);
        self.recent = self.recent.take().or(started);
        Ok(true)
    }

    fn start_stream(&self, x: &Points) -> Result<Option<Box<Recent>>> {
        let solution = &self.first.solutions[0];
        let is_plain_filter = matches!(self.plan, Plan::StateSpace { .. })
            && self.model.family().is_normal()
            && self.jitter() == 0.0;
        if !is_plain_filter || !solution.ends_before(x.all()) {
            return Ok(None);
        }
        let is_average = matches!(self.model.mean(&self.estimates), Mean::Average);
        let recent = |stream| Recent {
            stream,
            x: Vec::new(),
            y: Vec::new(),
            noise: Vec::new(),
            has_noise: false,
            data: OnceLock::new(),
            settled: OnceLock::new(),
        };
        Ok(Stream::new(solution, is_average)?.map(recent).map(Box::new))
    }

    /// Whether rows at `x` would give the mean no coefficient that it has had to go without.
    fn keeps_its_basis(&self, x: &Points) -> bool {
        let first = &self.first.solutions[0].targets;
        let mean = self.model.mean(&self.estimates);
        let unknowns = first.trend.unknowns();
        if unknowns >= mean.coefficients(x.columns()) {
            return true;
        }
        let is_like_the_first = |&c: &usize| {
            let known = first.data.x.column(c)[0];
            x.column(c).iter().all(|&x| x == known)
        };
        let has_slopes = matches!(mean, Mean::Linear | Mean::LinearOn(_));
        has_slopes
            && mean
                .sloping(x.columns())
                .is_ok_and(|all| all.iter().all(is_like_the_first))
    }

    fn settle(&self) -> Result<Given> {
        let data = self.data().clone();
        let draft = Draft::new(
            self.model.clone(),
            data,
            self.estimates.clone(),
            self.allowances,
        )?;
        Ok(draft.condition(self.plan.clone())?.first)
    }
}
