//! The optima that a sampler should visit.

use std::sync::Arc;

use super::options::FitOptions;
use super::run::{Facts, Fitter};
use super::study::Study;
use crate::data::Data;
use crate::error::Result;
use crate::learn::objective::{Packer, Set};
use crate::model::Model;

/// Optima nearer to each other than this are one.
const SAME: f64 = 0.3;

/// The posterior density under the default priors, and its distinct modes.
pub(crate) struct Modes {
    /// The rows that count, on the plan that suits the best mode.
    pub(crate) set: Set,
    pub(crate) copies_merged: bool,
    pub(crate) packer: Packer,
    /// The best first.
    pub(crate) thetas: Vec<Vec<f64>>,
}

/// The modes for `model` on `data` within `margin` nats of the highest.
pub(crate) fn modes(model: Arc<Model>, data: Data, margin: f64) -> Result<Modes> {
    let study = Study::of_one(model, data, &FitOptions::new())?;
    let automatic = study.automatic()?;
    let mut fitter = Fitter::new(&study, &automatic, None, FitOptions::new())?;
    fitter.local.margin = margin;
    // Chains sample the likelihood of all the rows, so its modes are wanted.
    fitter.needs_whole = true;
    let sets = study.sets(&fitter.start_values)?;
    let facts = Facts::new(&study, &sets);
    let mut criterion = fitter.criterion(sets, &facts);
    let optima = fitter.search(&mut criterion)?;

    let mut thetas = vec![
        optima
            .first()
            .map_or(criterion.initial(), |best| best.theta.clone()),
    ];
    for other in optima
        .iter()
        .take_while(|other| other.value > optima[0].value - margin)
    {
        let is_apart = |mode: &Vec<f64>| fitter.local.space.distance(mode, &other.theta) > SAME;
        if thetas.iter().all(is_apart) {
            thetas.push(other.theta.clone());
        }
    }
    Ok(Modes {
        set: criterion.sets.own.swap_remove(0),
        copies_merged: study.members[0].copies_merged,
        packer: criterion.packer,
        thetas,
    })
}
