//! The data sets of one fit, and all that they must agree on before it starts.

use std::sync::Arc;

use super::options::FitOptions;
use crate::data::Data;
use crate::error::{Error, Result, check_count};
use crate::inference::check_consistent;
use crate::learn::objective::{Automatic, Packer, Problem, Ranks, Set, Sets};
use crate::model::Model;
use crate::model::allowances::Allowances;
use crate::model::copies::{self, Verdict};
use crate::model::mean::Mean;
use crate::model::settings::{LEVEL_ESTIMATED, Settings};
use crate::numeric::simd;
use crate::parameter::Role;

/// Every rank must make each call here, unless it says otherwise.
pub(crate) struct Study<'r> {
    pub(super) model: Arc<Model>,
    pub(super) ranks: Ranks<'r>,
    /// Those of this rank. If it leads, the first is the one that tells the most.
    pub(super) members: Vec<Member>,
    pub(super) is_leading: bool,
    /// What several sets have in common.
    pooled: Option<Pooled>,
}

pub(super) struct Member {
    /// Its place among this rank's sets, as they were given.
    pub(super) place: usize,
    /// Every row.
    pub(super) data: Data,
    pub(super) verdict: Verdict,
    /// As the verdict says, unless the user has fixed it.
    pub(super) copies_merged: bool,
    /// The rows that count.
    pub(super) problem: Problem,
}

struct Pooled {
    /// The mean square of all the residuals.
    mean_square: f64,
    /// The places and values of the parameters that are the ends of a column in all the sets.
    ends: Vec<(usize, f64)>,
}

impl<'r> Study<'r> {
    /// The study of one set of `data`, which suits `model`.
    pub(crate) fn of_one(model: Arc<Model>, data: Data, options: &FitOptions) -> Result<Self> {
        Ok(Self {
            members: vec![Member::new(&model, 0, data, options)?],
            model,
            ranks: Ranks::ALONE,
            is_leading: true,
            pooled: None,
        })
    }

    /// The study of this rank's `sets` and those of the others.
    pub(crate) fn of_sets(
        settings: &Settings,
        sets: Vec<Result<Data>>,
        ranks: Ranks<'r>,
        options: &FitOptions,
    ) -> Result<Self> {
        let checked = sets.into_iter().enumerate().map(|(k, data)| {
            let data = data.and_then(|data| Model::new(settings, &data).map(|_| data));
            data.map_err(|error| in_set(k, error))
        });
        let sets: Vec<Data> = ranks.agree(checked.collect())?;
        let count = ranks.total(sets.len() as f64);
        if count == 0.0 {
            return Err(Error::argument("sets", "is empty", "give at least one"));
        }
        let model = Arc::new(common_model(settings, &sets, count > 1.0, ranks)?);
        let members = sets.into_iter().enumerate();
        let members = members.map(|(place, data)| Member::new(&model, place, data, options));
        let mut study = Self {
            members: ranks.agree(members.collect())?,
            model,
            ranks,
            is_leading: false,
            pooled: None,
        };
        match count > 1.0 {
            true => study.pool()?,
            false => study.is_leading = !study.members.is_empty(),
        }
        Ok(study)
    }

    /// Chooses the set that tells the most, whose rank leads, and measures what all have in common.
    fn pool(&mut self) -> Result<()> {
        let measures = self.members.iter_mut().map(Member::measure);
        let measures: Vec<Measure> = self.ranks.agree(measures.collect())?;

        let mut best = Vec::from_iter(0..measures.len());
        for merit in 0..Measure::MERITS {
            let of = |k: &usize| measures[*k].merits()[merit];
            let greatest = self.ranks.greatest(best.iter().map(of));
            best.retain(|k| of(k) == greatest);
        }
        let contenders = self.ranks.gather(best.len() as f64);
        self.is_leading = contenders.iter().position(|&count| count > 0.0) == Some(self.ranks.own);
        if self.is_leading {
            self.members.swap(0, best[0]);
        }

        let total = |of: fn(&Measure) -> f64| self.ranks.total(measures.iter().map(of).sum());
        let end = |(index, sign): (usize, f64)| {
            let each = measures.iter().map(|measure| sign * measure.values[index]);
            (index, sign * self.ranks.greatest(each))
        };
        self.pooled = Some(Pooled {
            mean_square: total(|measure| measure.squares) / total(|measure| measure.rows),
            ends: range_ends(&self.model).into_iter().map(end).collect(),
        });
        Ok(())
    }

    /// The scales of the data, on the leading rank alone.
    pub(super) fn automatic(&self) -> Result<Automatic<'_>> {
        let mut automatic = Automatic::new(&self.model, &self.members[0].problem.data)?;
        if let Some(Pooled { mean_square, ends }) = &self.pooled {
            automatic.pool(*mean_square, ends);
        }
        Ok(automatic)
    }

    /// The sets on the plans that suit these `values`, if each can be conditioned.
    pub(super) fn sets(&self, values: &[f64]) -> Result<Sets<'r>> {
        let set = |member: &Member| {
            let set = Set::new(member.problem.clone(), values, None)?;
            check_consistent(&set.targets()[0], &set.covariance(values))?;
            Ok(set)
        };
        let own = self.members.iter().map(set).collect();
        Ok(Sets::new(
            self.model.clone(),
            self.ranks.agree(own)?,
            self.ranks,
        ))
    }

    /// The sum of what is measured `of` each member.
    pub(super) fn total(&self, of: impl Fn(&Member) -> f64) -> f64 {
        self.ranks.total(self.members.iter().map(of).sum())
    }
}

impl Member {
    fn new(model: &Arc<Model>, place: usize, data: Data, options: &FitOptions) -> Result<Self> {
        let verdict = match options.is_plain {
            true => Verdict::Unweighed,
            false => copies::weigh(model, &data),
        };
        let weighed = Allowances {
            copies_merged: verdict.merges(),
            ..Allowances::NONE
        };
        let copies_merged = weighed.unless_fixed(&model.settings)?.copies_merged;
        let (counted, _) = data.counted(copies_merged);
        let problem = Problem::new(model.clone(), counted);
        Ok(Self {
            place,
            data,
            verdict,
            copies_merged,
            problem,
        })
    }

    /// Measures it, and gives it its own origins and centres.
    fn measure(&mut self) -> Result<Measure> {
        let Problem { model, data, .. } = &self.problem;
        let automatic = Automatic::new(model, data)?;
        let free = Packer::for_learning(&automatic, false).free;
        let measure = Measure {
            parameters: free.iter().filter(|free| !free.is_held()).count() as f64,
            varies: !automatic.is_explained,
            rows: data.rows() as f64,
            squares: simd::dot(&automatic.residuals, &automatic.residuals),
            values: automatic.values(),
        };
        let ends = range_ends(model);
        let of_kernel = model
            .expression
            .whole
            .leaves()
            .into_iter()
            .flat_map(|leaf| leaf.parameters.clone());
        let is_own = |index: &usize| {
            matches!(model.parameters[*index].role, Role::Centre | Role::Least)
                && ends.iter().all(|(end, _)| end != index)
        };
        let own = of_kernel
            .filter(is_own)
            .map(|index| (index, measure.values[index]));
        self.problem.own = own.collect();
        Ok(measure)
    }
}

/// What one set says alone.
struct Measure {
    /// The number of parameters that it speaks of.
    parameters: f64,
    varies: bool,
    rows: f64,
    /// Of its residuals.
    squares: f64,
    /// The automatic ones.
    values: Vec<f64>,
}

impl Measure {
    const MERITS: usize = 4;

    /// How much it can tell, in order of importance.
    fn merits(&self) -> [f64; Self::MERITS] {
        [
            f64::from(self.varies),
            self.parameters,
            self.rows,
            self.squares,
        ]
    }
}

/// The places of the parameters between which a kernel lays out a function of the input, each
/// with −1 for a least value or 1 for a greatest.
fn range_ends(model: &Model) -> Vec<(usize, f64)> {
    let role = |index: usize| model.parameters[index].role;
    let leaves = model.expression.whole.leaves().into_iter();
    let ranged = leaves.filter(|leaf| leaf.parameters.clone().any(|i| role(i) == Role::Greatest));
    let end = |index: usize| match role(index) {
        Role::Least => Some((index, -1.0)),
        Role::Greatest => Some((index, 1.0)),
        _ => None,
    };
    ranged
        .flat_map(|leaf| leaf.parameters.clone())
        .filter_map(end)
        .collect()
}

/// The one model of every rank's `sets`.
fn common_model(
    settings: &Settings,
    sets: &[Data],
    are_several: bool,
    ranks: Ranks,
) -> Result<Model> {
    let greatest = |of: &dyn Fn(&Data) -> usize| {
        ranks.greatest(sets.iter().map(|set| of(set) as f64)) as usize
    };
    let columns = greatest(&|set| set.x.columns());
    let has_gradients = greatest(&|set| set.y.gradients.is_some().into()) == 1;
    let alike = sets.iter().enumerate().try_for_each(|(k, set)| {
        let remedy = "give every set the same columns";
        check_count("x", "columns", set.x.columns(), columns, remedy).map_err(|e| in_set(k, e))?;
        if set.y.gradients.is_some() == has_gradients {
            return Ok(());
        }
        let problem = format!("has gradients in some sets, but not in set {k}");
        Err(Error::argument(
            "sets",
            problem,
            "give them in all or in none",
        ))
    });
    ranks.agree(alike)?;

    let mut settings = settings.clone();
    // The average of a short set is far from its level, and the kernel would learn that difference.
    if are_several && matches!(settings.mean, Mean::Average) {
        settings.values.push((LEVEL_ESTIMATED.into(), 1.0));
    }
    let mut model = Model::lay_out(&settings, columns, has_gradients)?;
    model.latents = greatest(&|set| settings.likelihood.latents(&set.y));
    model.has_intervals = greatest(&|set| set.y.ends.is_some().into()) == 1;
    Ok(model)
}

fn in_set(k: usize, error: Error) -> Error {
    let problem = format!("has a fault in set {k}, where {error}");
    Error::argument("sets", problem, "mend or drop that set")
}
