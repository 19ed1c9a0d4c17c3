//! The metrics that the engine offers, by name. Each is one row of a table, which says what it
//! needs and gives its formula.

mod amounts;
mod labels;
mod needs;
mod scores;

pub use needs::{Bin, Need, Ordered, Stat, Stats, Sweep, Value};

use crate::formulas::{Fraction, Outcomes, class_mean, divide};
use crate::ranking::RankStats;
use crate::sums::total;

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
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Classes {
    Any,
    Two,
    Several,
}

/// The closed form that gives an interval where rows are independent. Otherwise it takes the
/// bootstrap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Interval {
    /// For a count, and for an extreme, which no resample can exceed.
    None,
    Wilson,
    DeLong,
    Bootstrap,
}

/// The last argument of each formula is the metric's parameter.
#[derive(Clone, Copy)]
pub enum Formula {
    /// Of one class against the rest. It has averages.
    OfClass(fn(Outcomes, f64) -> Fraction),
    /// Of one curve, with the sweep that it takes. It has averages.
    OfCurve(fn(&RankStats, f64) -> f64, fn(f64) -> Sweep),
    /// A share of the rows.
    Share(fn(&dyn Stats) -> Fraction),
    Other(fn(&dyn Stats, f64) -> f64),
}

#[derive(Clone, Copy)]
pub struct Parameter {
    pub default: Option<f64>,
    pub accepts: fn(f64) -> bool,
    /// What it is and which values it may have.
    pub rule: &'static str,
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
    /// `None` where neither is, as for a bias.
    pub higher_is_better: Option<bool>,
    pub undefined_when: &'static str,
    pub interval: Interval,
}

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
        interval: Interval::Bootstrap,
    };

    pub fn all() -> impl Iterator<Item = &'static Self> {
        [labels::METRICS, scores::METRICS, amounts::METRICS]
            .into_iter()
            .flatten()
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
}

impl Average {
    pub const SUFFIXES: [(&str, Self); 3] = [
        ("_macro", Self::Macro),
        ("_micro", Self::Micro),
        ("_weighted", Self::Weighted),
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
    pub fn parse(text: &str) -> Result<Self, BadName> {
        let (name, given) = text
            .split_once('@')
            .map_or((text, None), |(name, given)| (name, Some(given)));
        let suffixes = Average::SUFFIXES.into_iter();
        let mut averaged = suffixes
            .filter_map(|(suffix, average)| Some((name.strip_suffix(suffix)?, Some(average))));
        let (name, average) = averaged.next().unwrap_or((name, None));
        let metric = Metric::all()
            .find(|metric| {
                metric.names.contains(&name) && (average.is_none() || metric.has_averages())
            })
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
            (Formula::OfClass(_) | Formula::OfCurve(..), None) => Classes::Two,
            (Formula::OfCurve(..), Some(_)) => Classes::Several,
            _ => self.metric.classes,
        }
    }

    /// Whether it is a number of rows, or their weight.
    pub fn is_count(&self) -> bool {
        self.metric.input == Input::Predictions && self.metric.interval == Interval::None
    }

    pub fn interval(&self) -> Interval {
        self.average
            .map_or(self.metric.interval, |_| Interval::Bootstrap)
    }

    pub fn needs(&self) -> Vec<Need> {
        match self.metric.formula {
            Formula::OfClass(_) => vec![Need::Stat(Stat::Counts)],
            Formula::OfCurve(_, sweep) => vec![Need::Sweep(self.sweep(sweep))],
            _ => (self.metric.needs)(self.parameter),
        }
    }

    fn sweep(&self, sweep: fn(f64) -> Sweep) -> Sweep {
        let mut sweep = sweep(self.parameter);
        if self.average == Some(Average::Micro) {
            sweep.of = Ordered::PooledScores;
        }
        sweep
    }

    /// The two counts of a metric that has Wilson's interval.
    pub fn fraction(&self, stats: &dyn Stats) -> Option<Fraction> {
        match self.metric.formula {
            Formula::OfClass(formula) => Some(formula(stats.positive(), self.parameter)),
            Formula::Share(formula) => Some(formula(stats)),
            _ => None,
        }
    }

    pub fn value(&self, stats: &dyn Stats) -> f64 {
        let parameter = self.parameter;
        match (self.metric.formula, self.average) {
            (Formula::OfClass(formula), Some(average)) => {
                average_of_classes(stats, average, |class| formula(class, parameter))
            }
            (Formula::OfCurve(formula, sweep), average) => {
                let curves = stats.curves(self.sweep(sweep));
                let is_weighted = average == Some(Average::Weighted);
                average_of_curves(curves, is_weighted, |curve| formula(curve, parameter))
            }
            (Formula::Other(formula), _) => formula(stats, parameter),
            _ => self.fraction(stats).map_or(f64::NAN, divide),
        }
    }
}

fn average_of_classes(
    stats: &dyn Stats,
    average: Average,
    formula: impl Fn(Outcomes) -> Fraction,
) -> f64 {
    let classes = stats.classes().iter().zip(stats.averaged());
    let classes = classes.filter_map(|(&class, &is_averaged)| is_averaged.then_some(class));
    // As in the drop-in functions, a class counts as 0 where it is undefined.
    let value = |class| match formula(class) {
        (_, 0.0) => 0.0,
        fraction => divide(fraction),
    };
    match average {
        Average::Micro => divide(formula(Outcomes::pooled(classes))),
        Average::Macro => class_mean(classes.map(|class| (value(class), 1.0))),
        Average::Weighted => class_mean(classes.map(|class| (value(class), class.actual()))),
    }
}

/// NaN if any curve that has a say is undefined.
fn average_of_curves(
    curves: &[RankStats],
    by_size: bool,
    formula: impl Fn(&RankStats) -> f64,
) -> f64 {
    let weight = |curve: &RankStats| if by_size { curve.weights[1] } else { 1.0 };
    let curves = curves.iter().filter(|curve| weight(curve) > 0.0);
    let sum = total(curves.clone().map(|curve| formula(curve) * weight(curve)));
    divide((sum, total(curves.map(weight))))
}
