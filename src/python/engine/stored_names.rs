//! The names under which values and statistics are stored. Pickles hold them, so none may change.

use crate::metrics::{Metric, Stat, Value};
use crate::multiclass::Ties;
use crate::sums::Term;

pub fn value_name(value: Value) -> String {
    let name = match value {
        Value::TRUTH => "truth",
        Value::ERROR => "error",
        Value::ABSOLUTE_ERROR => "absolute_error",
        Value::SQUARED_ERROR => "squared_error",
        Value::Term(Term::AbsoluteTruth) => "absolute_truth",
        Value::Term(Term::RelativeError) => "relative_error",
        Value::Term(Term::PercentageError) => "percentage_error",
        Value::Term(Term::SymmetricError) => "symmetric_error",
        Value::Term(Term::SquaredLogError) => "squared_log_error",
        Value::Term(Term::Pinball(quantile)) => return format!("pinball@{quantile}"),
        Value::Term(Term::Deviance(power)) => return format!("deviance@{power}"),
        Value::Term(term) => return format!("{term:?}"),
        Value::Remainder => "remainder",
        Value::LogLoss => "log_loss",
        Value::Brier => "brier",
        Value::Hinge => "hinge",
        Value::Score => "score",
        Value::AmongTop(places, Ties::FirstWins) => return format!("among_top@{places}"),
        Value::AmongTop(places, Ties::LastWins) => return format!("among_last_top@{places}"),
        Value::AllRight => "all_right",
        Value::AnyWrong => "any_wrong",
        Value::OfLabels(metric, parameter) => {
            return format!(
                "{} of labels@{parameter}",
                Metric::of_labels(metric).names[0]
            );
        }
        Value::Coverage => "coverage",
        Value::Misranked => "misranked",
        Value::LabelPrecision => "label_precision",
        Value::OfQuery(measure, places) => return format!("{measure:?} of queries@{places}"),
        Value::Gain(places) => return format!("gain@{places}"),
        Value::NormalizedGain(places) => return format!("normalized_gain@{places}"),
    };
    name.to_owned()
}

pub fn stat_name(stat: Stat) -> String {
    let name = match stat {
        Stat::Sum(value) => return value_name(value),
        Stat::Powers(value) => return format!("powers of {}", value_name(value)),
        Stat::Moments(value, power) => return format!("moments of {}@{power}", value_name(value)),
        Stat::Rows => "rows",
        Stat::Weight => "weight",
        Stat::LargestError => "largest_error",
        Stat::AnyError => "any_error",
        Stat::Actual => "actual",
        Stat::Counts => "counts",
        Stat::Bins => "bins",
    };
    name.to_owned()
}

pub fn of_output(name: String, output: usize) -> String {
    match output {
        0 => name,
        _ => format!("{name} of output {output}"),
    }
}
