//! The statistics that a metric can ask for, and how its formula reads them.

use crate::formulas::{Coefficient, Line, OfQuery, Outcomes, divide};
use crate::multiclass::Ties;
use crate::ranking::{RankRequest, RankStats};
use crate::sums::{Moments, Term};

/// A number that each row has.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value {
    /// A function of the true and the predicted amount.
    Term(Term),
    /// What rounding to a float took from the true amount.
    Remainder,
    LogLoss,
    Brier,
    Hinge,
    /// The score of two classes, or for a logit its probability. Of more, the top probability.
    Score,
    /// 1 if the true class is among so many of the top-scored.
    AmongTop(u32, Ties),
    /// 1 if every label of a multilabel row is right, and 1 if any is wrong.
    AllRight,
    AnyWrong,
    /// A formula of [`super::labels::METRICS`], by its place, on the labels of a row.
    OfLabels(u8, f64),
    /// How a row's scores order its labels.
    Coverage,
    Misranked,
    LabelPrecision,
    /// Over so many places, and as a share of the best possible.
    Gain(u32),
    NormalizedGain(u32),
    /// Over so many places. Here a whole query takes the part of a row.
    OfQuery(OfQuery, u64),
}

impl Value {
    pub const TRUTH: Self = Self::Term(Term::Given);
    pub const ERROR: Self = Self::Term(Term::Error(0.0));
    pub const PERCENTAGE_ERROR: Self = Self::Term(Term::PercentageError);
    pub const ABSOLUTE_ERROR: Self = Self::Term(Term::AbsoluteError);
    pub const SQUARED_ERROR: Self = Self::Term(Term::SquaredError(0.0));
}

/// A statistic of a fixed size, however many rows there are.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stat {
    Rows,
    Weight,
    Sum(Value),
    /// The sums of its squares and of its cubes.
    Powers(Value),
    /// Among the rows that have weight.
    LargestError,
    /// Above zero if the largest error is. Unlike that, it is soon settled.
    AnyError,
    /// With the Tweedie deviance of this power.
    Moments(Value, f64),
    /// The weight of each true class.
    Actual,
    /// The outcomes of each class, or of each label.
    Counts,
    /// For each bin of probabilities: its weight, that of its positives, and its summed scores.
    Bins,
}

/// What is put in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ordered {
    /// A curve for the positive class, or one for each of several classes or labels.
    Scores,
    /// As `Scores`, with rows reweighted so that every class weighs the same.
    BalancedScores,
    /// The scores of all classes, in one curve.
    PooledScores,
    AbsoluteErrors,
    TrueAmounts,
    /// The rows by query, and only then by score.
    Queries,
}

/// A statistic that takes every row, in order.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sweep {
    pub of: Ordered,
    pub request: RankRequest,
}

impl Sweep {
    pub fn of(of: Ordered) -> Self {
        let request = RankRequest::default();
        Self { of, request }
    }

    /// Whether one sweep can serve both. It has room for only one area and one quantile.
    pub fn suits(&self, other: &Self) -> bool {
        let kind = |Self { of, request }: &Self| (*of, request.max_fpr, request.quantile);
        kind(self) == kind(other)
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Need {
    Stat(Stat),
    Sweep(Sweep),
}

impl Need {
    pub(super) fn sum(value: Value) -> Self {
        Self::Stat(Stat::Sum(value))
    }
}

/// The rows whose probabilities lie in one range.
#[derive(Clone, Copy, Debug, Default)]
pub struct Bin {
    pub weight: f64,
    pub positives: f64,
    /// The sum of the probabilities of being positive.
    pub expected: f64,
}

/// The statistics of all rows, of a group or of a resample. Asking for one that no metric declared
/// is a bug, and panics.
pub trait Stats {
    fn total(&self, stat: Stat) -> f64;
    fn weight(&self) -> f64;
    fn moments(&self, value: Value, power: f64) -> Moments;
    /// With two classes, the negative comes first.
    fn classes(&self) -> &[Outcomes];
    /// For each class, whether the averages cover it.
    fn averaged(&self) -> &[bool];
    /// The weight of each true class.
    fn actual(&self) -> &[f64];
    fn bins(&self) -> &[Bin];
    fn curves(&self, sweep: Sweep) -> &[RankStats];
    fn fit(&self, line: Line) -> Coefficient;
    /// The sums of a value, of its squares and of its cubes, if those were gathered.
    fn power_sums(&self, value: Value) -> Option<[f64; 3]>;

    fn sum(&self, value: Value) -> f64 {
        self.total(Stat::Sum(value))
    }

    fn mean(&self, value: Value) -> f64 {
        divide((self.sum(value), self.weight()))
    }

    /// The outcomes of all classes or labels together.
    fn pooled(&self) -> Outcomes {
        Outcomes::pooled(self.classes().iter().copied())
    }

    fn positive(&self) -> Outcomes {
        self.classes()[1]
    }
}
