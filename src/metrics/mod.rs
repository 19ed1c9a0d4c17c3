//! The metrics that the engine offers, by name. Each is one row of a table, which says what it
//! needs and gives its formula.

mod amounts;
mod labels;
mod multilabel;
mod needs;
mod queries;
mod scores;
mod uncertainty;

pub use needs::{Bin, Need, Ordered, Stat, Stats, Sweep, Value};
pub use uncertainty::Interval;

use crate::formulas::{ALL_PLACES, Fraction, Line, OfQuery, Outcomes, class_mean, divide};
use crate::ranking::RankStats;
use crate::sums::{largest, total};

/// What a metric must be given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Input {
    Amounts,
    /// Only the true classes.
    Truth,
    /// Predicted classes, or scores and a cutoff.
    Predictions,
    Scores,
    Ranks,
    Probabilities,
    /// Scores, and a truth that may be graded.
    Relevance,
    /// The same, and the query of each row.
    Queries,
}

/// What is averaged over, which gives some names a meaning of their own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    Row,
    MultilabelRow,
    Query,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Classes {
    Any,
    Two,
    Several,
    Multilabel,
}

/// The last argument of each formula is the metric's parameter.
#[derive(Clone, Copy)]
pub enum Formula {
    /// Of one class against the rest. It has averages.
    OfClass(fn(Outcomes, f64) -> Fraction),
    OfClasses(fn(&[Outcomes]) -> f64),
    /// Of one curve, with the sweep that it takes. It has averages.
    OfCurve(fn(&RankStats, f64) -> f64, fn(f64) -> Sweep),
    /// Of the one curve of two classes, or of the curve of each class.
    OfCurves(fn(&[RankStats]) -> f64, fn() -> Sweep),
    /// The coefficient that is fitted for a calibration line.
    Coefficient(Line),
    /// The mean of a measure over the queries that have it.
    OfQuery(OfQuery),
    /// A share of the rows.
    Share(fn(&dyn Stats, f64) -> Fraction),
    Other(fn(&dyn Stats, f64) -> f64),
}

#[derive(Clone, Copy)]
pub struct Parameter {
    pub default: Option<f64>,
    pub accepts: fn(f64) -> bool,
    /// What it is and which values it may have.
    pub rule: &'static str,
}

impl Parameter {
    const PLACES: Self = Self {
        default: None,
        accepts: |k| k >= 1.0 && k.fract() == 0.0,
        rule: "k, a whole number from 1, as in @5",
    };
}

#[derive(Clone, Copy)]
pub struct Metric {
    /// Its own name, then any others, such as that of its drop-in function.
    pub names: &'static [&'static str],
    pub meaning: &'static str,
    pub formula: Formula,
    pub needs: fn(f64) -> Vec<Need>,
    pub input: Input,
    pub classes: Classes,
    pub parameter: Option<Parameter>,
    /// `None` where neither direction is better, as for a bias.
    pub higher_is_better: Option<bool>,
    pub undefined_when: &'static str,
    pub interval: Interval,
    /// The least and the greatest value that it can have.
    pub range: [f64; 2],
}

const NO_POSITIVES: &str = "there are no positives";

const POSITIVE: [f64; 2] = [0.0, f64::INFINITY];
const UP_TO_ONE: [f64; 2] = [f64::NEG_INFINITY, 1.0];
const UNBOUNDED: [f64; 2] = [f64::NEG_INFINITY, f64::INFINITY];

impl Metric {
    /// What most rows of the table have in common.
    const USUAL: Self = Self {
        names: &[],
        meaning: "",
        formula: Formula::Other(|_, _| f64::NAN),
        needs: |_| Vec::new(),
        input: Input::Predictions,
        classes: Classes::Any,
        parameter: None,
        higher_is_better: Some(true),
        undefined_when: "a sum overflows a float",
        interval: Interval::Other,
        range: [0.0, 1.0],
    };

    pub fn all() -> impl Iterator<Item = &'static Self> {
        let tables = [labels::METRICS, scores::METRICS, amounts::METRICS];
        let others = [multilabel::METRICS, queries::METRICS];
        tables.into_iter().chain(others).flatten()
    }

    /// The metric of a [`Value::OfLabels`].
    pub fn of_labels(place: u8) -> &'static Self {
        &labels::METRICS[usize::from(place)]
    }

    /// One class against the rest. As in the drop-in functions, an average takes it for 0 where it
    /// is undefined.
    pub fn or_zero(&self, class: Outcomes, parameter: f64) -> f64 {
        match self.formula {
            Formula::OfClass(formula) => match formula(class, parameter) {
                (_, 0.0) => 0.0,
                fraction => divide(fraction),
            },
            _ => f64::NAN,
        }
    }

    pub fn has_averages(&self) -> bool {
        matches!(self.formula, Formula::OfClass(_) | Formula::OfCurve(..))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Average {
    Macro,
    Micro,
    Weighted,
    /// Over multilabel rows, each of which has a value from its own labels.
    Samples,
}

impl Average {
    pub const SUFFIXES: [(&str, Self); 4] = [
        ("_macro", Self::Macro),
        ("_micro", Self::Micro),
        ("_weighted", Self::Weighted),
        ("_samples", Self::Samples),
    ];
}

pub enum BadName {
    Unknown,
    UnwantedParameter,
    /// One is missing or out of range.
    Parameter(&'static str),
}

/// A metric as it was asked for, such as `fbeta_macro@2`.
#[derive(Clone, Copy)]
pub struct Requested {
    pub metric: &'static Metric,
    pub average: Option<Average>,
    pub parameter: f64,
}

impl Requested {
    pub fn parse(text: &str, unit: Unit) -> Result<Self, BadName> {
        let (name, given) = text
            .split_once('@')
            .map_or((text, None), |(name, given)| (name, Some(given)));
        let suffixes = Average::SUFFIXES.into_iter();
        let mut averaged = suffixes
            .filter_map(|(suffix, average)| Some((name.strip_suffix(suffix)?, Some(average))));
        let (name, average) = averaged.next().unwrap_or((name, None));
        let suits = |metric: &&Metric| match average {
            _ if unit == Unit::Query => metric.input == Input::Queries && average.is_none(),
            Some(Average::Samples) => matches!(metric.formula, Formula::OfClass(_)),
            Some(_) => metric.has_averages(),
            None => unit == Unit::Row || metric.classes == Classes::Multilabel,
        };
        // A parameter tells accuracy@5 from accuracy.
        let metric = Metric::all()
            .filter(|metric| metric.names.contains(&name) && suits(metric))
            .min_by_key(|metric| given.is_some() && metric.parameter.is_none())
            .ok_or(BadName::Unknown)?;
        let parameter = match (metric.parameter, given) {
            (None, None) => 0.0,
            (None, Some(_)) => return Err(BadName::UnwantedParameter),
            (Some(parameter), _) => given
                .map_or(parameter.default, |given| given.trim().parse().ok())
                .filter(|&value| value.is_finite() && (parameter.accepts)(value))
                .ok_or(BadName::Parameter(parameter.rule))?,
        };
        Ok(Self {
            metric,
            average,
            parameter,
        })
    }

    pub fn classes(&self) -> Classes {
        match (self.metric.formula, self.average) {
            (_, Some(Average::Samples)) => Classes::Multilabel,
            (Formula::OfClass(_) | Formula::OfCurve(..), None) => Classes::Two,
            (Formula::OfCurve(..), Some(_)) => Classes::Several,
            _ => self.metric.classes,
        }
    }

    /// Whether it is a number of rows, or their weight.
    pub fn is_count(&self) -> bool {
        self.metric.input == Input::Predictions && self.metric.interval == Interval::None
    }

    pub fn line(&self) -> Option<Line> {
        match self.metric.formula {
            Formula::Coefficient(line) => Some(line),
            _ => None,
        }
    }

    pub fn needs(&self) -> Vec<Need> {
        match self.metric.formula {
            _ if self.average == Some(Average::Samples) => vec![Need::sum(self.of_labels())],
            Formula::OfClass(_) | Formula::OfClasses(_) => vec![Need::Stat(Stat::Counts)],
            Formula::OfQuery(measure) => self.of_query(measure).map(Need::sum).into(),
            Formula::OfCurve(_, sweep) => vec![Need::Sweep(self.sweep(sweep))],
            Formula::OfCurves(_, sweep) => vec![Need::Sweep(sweep())],
            // It is fitted to the scores that a curve keeps.
            Formula::Coefficient(_) => vec![Need::Sweep(scores::roc())],
            _ => (self.metric.needs)(self.parameter),
        }
    }

    /// What each query adds to the numerator and to the denominator.
    pub fn of_query(&self, measure: OfQuery) -> [Value; 2] {
        let k = self
            .metric
            .parameter
            .map_or(ALL_PLACES, |_| self.parameter as u64);
        [
            Value::OfQuery(measure, k),
            Value::OfQuery(measure.denominator(), ALL_PLACES),
        ]
    }

    fn of_labels(&self) -> Value {
        let mut table = labels::METRICS.iter();
        let place = table.position(|own| own.names == self.metric.names);
        Value::OfLabels(
            place.expect("only these average by row") as u8,
            self.parameter,
        )
    }

    fn sweep(&self, sweep: fn(f64) -> Sweep) -> Sweep {
        let mut sweep = sweep(self.parameter);
        if self.average == Some(Average::Micro) {
            sweep.of = Ordered::PooledScores;
        }
        sweep
    }

    fn fraction(&self, stats: &dyn Stats) -> Option<Fraction> {
        match self.metric.formula {
            Formula::OfClass(formula) => Some(formula(stats.positive(), self.parameter)),
            Formula::Share(formula) => Some(formula(stats, self.parameter)),
            _ => None,
        }
    }

    pub fn value(&self, stats: &dyn Stats) -> f64 {
        let parameter = self.parameter;
        match (self.metric.formula, self.average) {
            (_, Some(Average::Samples)) => stats.mean(self.of_labels()),
            (Formula::OfClass(formula), Some(average)) => {
                let classes = stats.classes().iter().zip(stats.averaged());
                let classes = classes.filter_map(|(&class, &is_in)| is_in.then_some(class));
                let value = |class| self.metric.or_zero(class, parameter);
                match average {
                    Average::Micro => divide(formula(Outcomes::pooled(classes), parameter)),
                    Average::Macro => class_mean(classes.map(|class| (value(class), 1.0))),
                    _ => class_mean(classes.map(|class| (value(class), class.actual()))),
                }
            }
            // A class without rows has no curve, and is left out.
            (Formula::OfCurve(formula, sweep), average) => {
                let by_size = average == Some(Average::Weighted);
                class_mean(stats.curves(self.sweep(sweep)).iter().map(|curve| {
                    let weight = if by_size { curve.weights[1] } else { 1.0 };
                    (formula(curve, parameter), weight)
                }))
            }
            (Formula::OfQuery(measure), _) => {
                divide(self.of_query(measure).map(|own| stats.sum(own)).into())
            }
            (Formula::OfClasses(formula), _) => formula(stats.classes()),
            (Formula::OfCurves(formula, sweep), _) => formula(stats.curves(sweep())),
            (Formula::Coefficient(line), _) => stats.fit(line).value,
            (Formula::Other(formula), _) => formula(stats, parameter),
            _ => self.fraction(stats).map_or(f64::NAN, divide),
        }
    }

    /// Whether the statistics of this average also give a value for each class.
    pub fn has_class_values(&self) -> bool {
        match (self.metric.formula, self.average) {
            (_, None | Some(Average::Samples)) => false,
            (formula, Some(Average::Micro)) => matches!(formula, Formula::OfClass(_)),
            _ => true,
        }
    }

    pub fn of_class(&self, stats: &dyn Stats, class: usize) -> f64 {
        match self.metric.formula {
            Formula::OfClass(formula) => divide(formula(stats.classes()[class], self.parameter)),
            Formula::OfCurve(formula, sweep) => {
                formula(&stats.curves(self.sweep(sweep))[class], self.parameter)
            }
            _ => f64::NAN,
        }
    }

    /// From the value of each of several outputs. The largest error is that of any.
    pub fn of_outputs(&self, values: impl ExactSizeIterator<Item = f64>) -> f64 {
        let count = values.len() as f64;
        match self.needs()[..] {
            [Need::Stat(Stat::LargestError)] => values.fold(0.0, largest),
            _ => total(values) / count,
        }
    }
}

/// NaN if any curve is undefined.
fn mean_of_every_curve(curves: &[RankStats], formula: fn(&RankStats) -> f64) -> f64 {
    total(curves.iter().map(formula)) / curves.len() as f64
}
