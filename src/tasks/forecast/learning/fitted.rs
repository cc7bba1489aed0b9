//! One account of a window: a scale, seasons and events, with the kernel's values that suit them.

use ndarray::{Array1, Array2, Axis, concatenate, s};

use super::super::measured::events::Event;
use super::super::measured::structure::{Loudness, Structure, of_cycle};
use super::super::season::Season;
use super::window::Window;
use crate::error::Result;
use crate::numeric::slices;
use crate::tasks::fitting::one_run;
use crate::{Curve, GaussianProcess, Mean, MultivariateNormal, Posterior, Warp};

/// The nats that are not worth another step of the optimiser, and the most steps.
const TOLERANCE: f64 = 0.025;
const MOST_STEPS: usize = 60;

/// That grows with each hundred rows up to this factor. More rows say no more of the slow terms.
const LOOSEST: f64 = 15.0;

/// The variance of a line beside that of rounding, where all readings are equal.
const STILL: f64 = 1e-6;

/// What is assumed of a window, but for the kernel's values.
#[derive(Debug, Clone)]
pub(super) struct Account {
    pub(super) curve: Curve,
    pub(super) seasons: Vec<Season>,
    pub(super) events: Vec<Event>,
    /// The places of the wild readings.
    pub(super) wild: Vec<usize>,
    pub(super) loudness: Loudness,
}

/// The kernel's values by name, on the scale of a warp with this `spread`.
#[derive(Debug, Clone)]
pub(super) struct Values {
    pub(super) named: Vec<(String, f64)>,
    pub(super) spread: f64,
}

#[derive(Clone)]
pub(super) struct Fitted<'a> {
    pub(super) window: &'a Window,
    pub(super) account: Account,
    pub(super) warp: Warp,
    pub(super) structure: Structure,
    /// Of the readings through the warp, less the effects of covariates and events. A wild or missing one
    /// is what the others predict.
    pub(super) posterior: Posterior,
}

impl Values {
    /// `gp` at these, for readings through `warp`. Periods stay as they are there, and so does
    /// any parameter that is not named.
    fn given_to(&self, gp: GaussianProcess, structure: &Structure, warp: Warp) -> GaussianProcess {
        let factor = (self.spread / warp.spread()).powi(2);
        let known = |name: &str| {
            let index = name
                .strip_prefix("season_")
                .and_then(|rest| rest.split('.').next());
            index.is_none_or(|index| {
                index
                    .parse()
                    .is_ok_and(|k: usize| k < structure.seasons.len())
            })
        };
        let learnt = self
            .named
            .iter()
            .filter(|(name, _)| known(name) && !name.ends_with(".period"));
        gp.with_values(learnt.map(|(name, value)| match name.rsplit_once('.') {
            Some(("noise", _)) => (name.clone(), structure.least_noise().max(factor * value)),
            Some((_, "variance")) => (name.clone(), factor * value),
            _ => (name.clone(), *value),
        }))
    }
}

impl<'a> Fitted<'a> {
    /// Takes the effects out under the `earlier` values, or the priors' medians, and then makes one local
    /// optimisation from whichever of those is better.
    pub(super) fn new(
        window: &'a Window,
        account: Account,
        earlier: Option<&Values>,
    ) -> Result<Self> {
        Self::by(window, account, earlier, |gp, z| {
            let tolerance = TOLERANCE * (window.rows() as f64 / 100.0).clamp(1.0, LOOSEST);
            gp.fit_with(&window.times(), z, one_run(tolerance, MOST_STEPS))
        })
    }

    /// The same at just these `values`.
    pub(super) fn at(window: &'a Window, account: Account, values: &Values) -> Result<Self> {
        Self::by(window, account, Some(values), |gp, z| {
            gp.condition(&window.times(), z)
        })
    }

    fn by(
        window: &'a Window,
        mut account: Account,
        earlier: Option<&Values>,
        solve: impl Fn(GaussianProcess, &Array1<f64>) -> Result<Posterior>,
    ) -> Result<Self> {
        let process = |warp: Warp| -> Result<_> {
            let structure = account.structure(window, warp)?;
            let gp = structure.process().with_solver(window.solver(&structure));
            let gp = earlier.map_or(gp.clone(), |values| values.given_to(gp, &structure, warp));
            Ok((structure, gp))
        };
        let rough = Warp::standardising(account.curve, &window.y)?;
        let columns = account.columns(window);
        let mut z = rough.transform(&window.y)?;
        if columns.ncols() > 0 {
            let sizes = effects(process(rough)?.1, window, &columns, &z)?;
            z -= &columns.dot(&sizes.mean().slice(s![1..]));
        }

        let centre = z.mean().unwrap_or(0.0);
        let spread = z.std(0.0).max(digit_through(rough, window)?);
        let warp = Warp::new(
            account.curve,
            rough.centre() + centre * rough.spread(),
            spread * rough.spread(),
        )?;
        z = (z - centre) / spread;
        let (mut structure, gp) = process(warp)?;
        let posterior = match slices::are_equal(&z.to_vec(), 1e-6) {
            true => still(gp, &structure, window, &z)?,
            false => solve(gp, &z)?,
        };
        for (index, season) in structure.seasons.iter_mut().enumerate() {
            season.period = posterior.parameter(&of_cycle(index, "period"))?;
        }
        account.seasons.clone_from(&structure.seasons);
        Ok(Self {
            window,
            account,
            warp,
            structure,
            posterior,
        })
    }

    /// Another `account` of the same window, learnt from this one's values.
    pub(super) fn revised(&self, account: Account) -> Result<Self> {
        Self::new(self.window, account, Some(&self.values()))
    }

    /// The same with one more `event`.
    pub(super) fn with_event(&self, event: Event) -> Result<Self> {
        let mut account = self.account.clone();
        account.events.push(event);
        self.revised(account)
    }

    /// The learnt values for another `curve`, where they hold for readings of the same spread.
    pub(super) fn values_on(&self, curve: Curve) -> Result<Values> {
        let typical = [slices::median(self.window.y.iter().copied())];
        let spread = |curve| match self.account.count() {
            0 => Warp::standardising(curve, &self.window.y).map(|warp| warp.spread()),
            _ => Warp::new(curve, 0.0, 1.0)?
                .log_jacobian(&typical)
                .map(f64::exp),
        };
        let mut values = self.values();
        values.spread *= spread(curve)? / spread(self.account.curve)?;
        Ok(values)
    }

    /// The learnt values. The rest follow from the window's own times.
    pub(super) fn values(&self) -> Values {
        const NOT_LEARNT: [&str; 5] = [
            ".matern12.variance",
            ".origin",
            ".centre",
            ".constant.variance",
            ".spells.length_scale",
        ];
        let mut named = self.posterior.parameters();
        named.retain(|(name, _)| !NOT_LEARNT.iter().any(|part| name.contains(part)));
        Values {
            named,
            spread: self.warp.spread(),
        }
    }

    /// ln p(y), in the units of the readings.
    pub(super) fn evidence(&self) -> Result<f64> {
        let rows = self.window.rows();
        let ordinary = Vec::from_iter((0..rows).filter(|place| !self.account.wild.contains(place)));
        let jacobian = self
            .warp
            .log_jacobian(&self.window.y.select(Axis(0), &ordinary))?;
        Ok(self.posterior.log_marginal_likelihood()
            + jacobian * rows as f64 / ordinary.len() as f64)
    }

    /// Each target's error when it is predicted from the others, and the variance of that.
    pub(super) fn errors(&self) -> Result<(Array1<f64>, Array1<f64>)> {
        let others = self.posterior.leave_one_out()?;
        Ok((&self.posterior.targets() - &others.mean, others.variance))
    }

    /// The sizes of the account's events, and then of its wild readings.
    pub(super) fn sizes(&self) -> Result<MultivariateNormal> {
        let account = &self.account;
        let gp = self
            .structure
            .process()
            .with_solver(self.window.solver(&self.structure));
        let gp = self.values().given_to(gp, &self.structure, self.warp);
        let z = self.warp.transform(&self.window.y)?;
        let all = effects(gp, self.window, &account.columns(self.window), &z)?;
        all.marginal(&Vec::from_iter(
            1..=account.events.len() + account.wild.len(),
        ))
    }
}

impl Account {
    /// With no events.
    pub(super) fn new(curve: Curve, seasons: Vec<Season>) -> Self {
        Self {
            curve,
            seasons,
            events: Vec::new(),
            wild: Vec::new(),
            loudness: Loudness {
                noise: 1.0,
                wander: 1.0,
                growth: 1.0,
            },
        }
    }

    fn structure(&self, window: &Window, warp: Warp) -> Result<Structure> {
        Ok(Structure {
            seasons: self.seasons.clone(),
            step: window.step,
            span: window.covered(),
            loudness: self.loudness,
            rounding: digit_through(warp, window)?.powi(2) / 12.0,
        })
    }

    /// One for each event, wild reading, gap and covariate.
    fn columns(&self, window: &Window) -> Array2<f64> {
        let places = Vec::from_iter(self.wild.iter().copied().chain(window.gaps()));
        let events = self.events.len();
        let shape = (window.rows(), events + places.len());
        let own = Array2::from_shape_fn(shape, |(i, k)| match self.events.get(k) {
            Some(event) => event.at(window.given_times[i]),
            None => f64::from(i == places[k - events]),
        });
        concatenate![Axis(1), own, window.x.slice(s![.., 1..])]
    }
}

/// The level of `z` and its coefficient on each of the `columns`, by generalised least squares under `gp`.
fn effects(
    gp: GaussianProcess,
    window: &Window,
    columns: &Array2<f64>,
    z: &Array1<f64>,
) -> Result<MultivariateNormal> {
    let x = concatenate![Axis(1), window.x.slice(s![.., ..1]), *columns];
    let gp = gp.with_mean(Mean::linear_on(1..x.ncols()));
    gp.condition(&x, z)?.coefficients()
}

/// How far `warp` rises over the last digit of a typical reading.
fn digit_through(warp: Warp, window: &Window) -> Result<f64> {
    let typical = slices::median(window.y.iter().copied());
    let slope = warp.log_jacobian(&[typical + 0.5 * window.digit])?.exp();
    Ok(slope * window.digit)
}

/// The model of equal readings, which have only their rounding.
fn still(
    gp: GaussianProcess,
    structure: &Structure,
    window: &Window,
    z: &Array1<f64>,
) -> Result<Posterior> {
    let times = window.times();
    let mut values = structure
        .process()
        .condition(&times[..1], &[0.0])?
        .parameters();
    values.retain(|(name, _)| name.ends_with(".variance") && !name.contains(".constant."));
    for (name, value) in &mut values {
        *value = if name.starts_with("noise") {
            structure.least_noise()
        } else {
            STILL * *value
        };
    }
    gp.with_values(values).condition(&times, z)
}
