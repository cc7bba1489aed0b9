//! What the surprises of new readings say: how loud the series now is, and when to learn it again.

use super::saved;

/// The memories that are tried for the loudness, as the weight that each reading leaves to the earlier.
const DISCOUNTS: [f64; 2] = [0.995, 0.98];

/// The nats by which a changing loudness must beat a steady one.
const CHANGING: f64 = 10.0;

/// A new level may have a new loudness. So all that came before a shift counts as a few readings, or for
/// some nats more as next to none.
const BEFORE_A_SHIFT: [(f64, f64); 2] = [(4.0, 0.0), (0.25, 3.0)];

/// The least and the greatest loudness.
const QUIETEST: f64 = 0.01;
const LOUDEST: f64 = 1e4;

/// The most that one squared surprise counts for, beside a loudness of 1 or more.
const MOST_SURPRISING: f64 = 20.0;

/// A test for a change (Page, 1954) compares the variance with this many times more and less. One reading
/// gives it at most the first number of nats, and it sounds at the second.
const CHANGE: f64 = 4.0;
const MOST_FROM_ONE: f64 = 4.0;
const ALARM: f64 = 11.0;

/// Bands that are too wide for a while do less harm.
const QUIET_ALARM: f64 = 44.0;

/// The readings that earn one more learning after an alarm, and the most that can be saved up.
const EARNING: usize = 256;
const MOST_SAVED: usize = 4;

/// The fewest readings between two learnings that no alarm asked for.
const LEAST_INTERVAL: usize = 8;

saved! {
    /// The factor on a model's variances that its latest errors show, by discounting (West and Harrison, 1997).
    #[derive(Debug, Clone, Copy)]
    pub(crate) struct Volatility {
        /// The weight that each reading leaves to the earlier ones, and the share of the latest.
        discount: f64,
        gain: f64,
        pub(super) factor: f64,
    }

    #[derive(Debug, Clone, Copy)]
    pub(super) struct Monitor {
        /// The nats in favour of a louder series and of a quieter one.
        louder: f64,
        quieter: f64,
        /// The readings until it is learnt again in any case.
        due: usize,
        /// The readings that have not yet paid for a learning after an alarm.
        credit: usize,
    }
}

impl Volatility {
    const STEADY: Self = Self {
        discount: 1.0,
        gain: 0.0,
        factor: 1.0,
    };

    /// The one with the best evidence, after errors with these `squares`, each over its variance. So many
    /// came before any `shift`.
    pub(super) fn learn(squares: &[f64], shift: Option<usize>) -> Self {
        let run = |discount: f64, (readings, cost): (f64, f64)| {
            let mut volatility = Self {
                discount,
                gain: 1.0 - discount,
                ..Self::STEADY
            };
            let mut evidence = if discount < 1.0 { -CHANGING } else { 0.0 };
            for (place, &square) in squares.iter().enumerate() {
                if Some(place) == shift {
                    volatility.gain = readings.recip();
                    evidence -= cost;
                }
                evidence -=
                    0.5 * (volatility.factor.ln() + volatility.limited(square) / volatility.factor);
                volatility.observe(square);
            }
            (evidence, volatility)
        };
        let all = DISCOUNTS
            .into_iter()
            .chain([1.0])
            .flat_map(|discount| BEFORE_A_SHIFT.map(|before| run(discount, before)));
        all.max_by(|a, b| a.0.total_cmp(&b.0))
            .map_or(Self::STEADY, |(_, best)| best)
    }

    fn limited(self, square: f64) -> f64 {
        square.min(MOST_SURPRISING * self.factor.max(1.0))
    }

    pub(super) fn observe(&mut self, square: f64) {
        self.gain /= self.discount + self.gain;
        let change = self.gain * (self.limited(square) - self.factor);
        self.factor = (self.factor + change).clamp(QUIETEST, LOUDEST);
    }

    #[cfg(feature = "serde")]
    pub(super) fn is_valid(self) -> bool {
        self.discount > 0.0
            && self.discount <= 1.0
            && (0.0..=1.0).contains(&self.gain)
            && (QUIETEST..=LOUDEST).contains(&self.factor)
    }
}

impl Monitor {
    /// For a model that was just learnt, and is to be again after this `interval`.
    pub(super) fn new(interval: usize) -> Self {
        Self {
            louder: 0.0,
            quieter: 0.0,
            due: interval.max(LEAST_INTERVAL),
            credit: MOST_SAVED * EARNING,
        }
    }

    /// The same after an earlier one, whose alarm is paid for.
    pub(super) fn renewed(self, interval: usize) -> Self {
        Self {
            credit: self
                .credit
                .saturating_sub(usize::from(self.is_alarmed()) * EARNING),
            ..Self::new(interval)
        }
    }

    /// Takes the `square` of one more reading's surprise, in deviations.
    pub(super) fn observe(&mut self, square: f64) {
        let gain =
            |ratio: f64| (0.5 * (square * (1.0 - ratio.recip()) - ratio.ln())).min(MOST_FROM_ONE);
        self.louder = (self.louder + gain(CHANGE)).max(0.0);
        self.quieter = (self.quieter + gain(CHANGE.recip())).max(0.0);
        self.due = self.due.saturating_sub(1);
        self.credit = self.credit.saturating_add(1).min(MOST_SAVED * EARNING);
    }

    fn is_alarmed(self) -> bool {
        self.louder > ALARM || self.quieter > QUIET_ALARM
    }

    pub(super) fn is_due(self) -> bool {
        self.due == 0 || (self.is_alarmed() && self.credit >= EARNING)
    }
}
