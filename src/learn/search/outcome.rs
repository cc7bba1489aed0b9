//! What a fit found, and how the leading rank tells the others.

use crate::learn::objective::Ranks;
use crate::model::Model;
use crate::optim::Stop;
use crate::posterior::report::FitReport;

const STOPS: [Stop; 4] = [
    Stop::Converged,
    Stop::Rounding,
    Stop::IterationLimit,
    Stop::Observer,
];

pub(super) struct Outcome {
    /// Of every parameter.
    pub(super) values: Vec<f64>,
    pub(super) report: FitReport,
    /// Whether the search compared its result with noise on all the rows.
    pub(super) is_judged: bool,
}

impl Outcome {
    /// That of a fit which leaves `model` at these `values`.
    pub(super) fn at(model: &Model, values: Vec<f64>) -> Self {
        Self {
            values,
            report: FitReport::new(&model.parameters),
            is_judged: false,
        }
    }

    /// The `leader`'s outcome on every rank. The history stays with the leader.
    pub(super) fn shared(leader: Option<Self>, model: &Model, ranks: Ranks) -> Self {
        let mut numbers = ranks.share(leader.as_ref().map_or(Vec::new(), Self::to_numbers));
        leader.unwrap_or_else(|| {
            let rest = numbers.split_off(model.parameters.len());
            Self::at(model, numbers).with_report(&rest)
        })
    }

    fn to_numbers(&self) -> Vec<f64> {
        let report = &self.report;
        let mut numbers = self.values.clone();
        numbers.extend([
            STOPS
                .iter()
                .position(|&stop| stop == report.stop)
                .unwrap_or(0) as f64,
            report.evaluations as f64,
            report.widening,
            f64::from(report.no_better_than_noise),
            f64::from(self.is_judged),
        ]);
        for list in [&report.active_bounds, &report.undetermined] {
            numbers.extend(
                report
                    .names
                    .iter()
                    .map(|name| f64::from(list.contains(name))),
            );
        }
        numbers
    }

    /// Reads what [`Self::to_numbers`] wrote after the values.
    fn with_report(mut self, numbers: &[f64]) -> Self {
        let (&[stop, evaluations, widening, is_noise, is_judged], flags) = numbers
            .split_first_chunk()
            .expect("the leader sent a whole report");
        let report = &mut self.report;
        let listed = |flags: &[f64]| {
            let all = report.names.iter().zip(flags);
            Vec::from_iter(
                all.filter(|(_, flag)| **flag == 1.0)
                    .map(|(name, _)| name.clone()),
            )
        };
        let (on_bounds, undetermined) = flags.split_at(report.names.len());
        report.active_bounds = listed(on_bounds);
        report.undetermined = listed(undetermined);
        report.stop = STOPS[stop as usize];
        report.evaluations = evaluations as usize;
        report.widening = widening;
        report.no_better_than_noise = is_noise == 1.0;
        self.is_judged = is_judged == 1.0;
        self
    }
}
