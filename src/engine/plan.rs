//! What to gather: the union of what the metrics need, and nothing else.

use std::ops::Range;
use std::path::PathBuf;

use super::{Ignored, Schema, Task};
use crate::column::Dtype;
use crate::metrics::{Input, Need, Ordered, Requested, Stat, Sweep, Value};
use crate::ranking::Limits;

/// Steps kept for drawing: more than a plot has pixels along a curve.
const SKETCH_POINTS: usize = 1500;

#[derive(Clone, Debug)]
pub struct Settings {
    pub bins: usize,
    /// The edges between the bins, or `None` for bins of equal width.
    pub edges: Option<Vec<f64>>,
    /// How many equal shares of the weight to cut the scores into, if any.
    pub gains: usize,
    pub calibration: bool,
    /// Whether to find each class's figures in every group too.
    pub classes_by_group: bool,
    pub ignored: Option<Ignored>,
    pub intervals: bool,
    /// Whether intervals may use closed forms, since the rows are independent and weigh the same.
    pub closed_forms: bool,
    /// Whether to keep the rows, for the bootstrap and for paired tests.
    pub retains_rows: bool,
    /// The limits of a search for the best cutoff.
    pub frontier: Option<Limits>,
    pub memory_limit: usize,
    /// The most that the names of queries may take.
    pub max_name_bytes: usize,
    pub spill_dir: Option<PathBuf>,
}

impl Settings {
    /// The ignored label, if there is one and it is a number.
    #[inline]
    pub fn ignored_number(&self) -> Option<i64> {
        self.ignored.as_ref()?.number
    }
}

/// What a lane holds for each row.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Source {
    /// The score for this class.
    Class(usize),
    AllClasses,
    /// Of an output.
    Value(Value, usize),
    /// The score, with the relevance and the query.
    Queries,
}

pub struct Plan {
    pub schema: Schema,
    pub settings: Settings,
    pub metrics: Vec<Requested>,
    /// Whether every metric takes a multilabel truth of any numbers.
    pub is_graded: bool,
    /// The statistics of all rows, of each group, and of each resample. Those of queries are known
    /// only once all rows are in, and take the place of the first two.
    pub overall: Vec<Stat>,
    pub grouped: Vec<Stat>,
    pub resampled: Vec<Stat>,
    pub of_queries: Vec<Stat>,
    /// The values that are written down for each row and output, for groups, lanes or resamples to
    /// read.
    pub row_values: Vec<Value>,
    pub sweeps: Vec<Sweep>,
    pub lanes: Vec<Source>,
}

impl Plan {
    pub fn new(metrics: Vec<Requested>, schema: Schema, settings: Settings) -> Self {
        let mut needs: Vec<Need> = metrics.iter().flat_map(Requested::needs).collect();
        needs.extend(settings.calibration.then_some(Need::Stat(Stat::Bins)));
        let needs_curve = settings.gains > 0 || settings.frontier.is_some();
        needs.extend(needs_curve.then(|| Need::Sweep(Sweep::of(Ordered::Scores))));
        let are_queries = schema.task == Task::Queries;
        needs.extend(are_queries.then(|| Need::Sweep(Sweep::of(Ordered::Queries))));
        let needed = needs.iter().filter_map(|need| match need {
            Need::Stat(stat) => Some(*stat),
            Need::Sweep(_) => None,
        });
        let needed: Vec<Stat> = needed.collect();
        let sweeps = merged_sweeps(&needs, &schema, &settings);

        let has_classes = schema.task != Task::Amounts && !are_queries;
        let has_losses = metrics
            .iter()
            .any(|metric| metric.metric.input == Input::Probabilities);
        let weight = schema.weighted.then_some(Stat::Weight);
        // A curve that is swept in parts must know the weight of its classes beforehand.
        let actual = (has_classes && (settings.classes_by_group || !sweeps.is_empty())).then_some(
            if schema.is_multilabel() {
                Stat::Counts
            } else {
                Stat::Actual
            },
        );
        // A resample is swept whole, and needs them only to balance its classes.
        let balanced =
            actual.filter(|_| sweeps.iter().any(|own| own.of == Ordered::BalancedScores));
        // Every report shows its classes, and one with a loss can draw its calibration.
        let shown = [
            has_classes.then_some(Stat::Counts),
            (has_losses && schema.has_binary_scores()).then_some(Stat::Bins),
        ];
        let means = metrics.iter().filter(|_| settings.closed_forms);
        let powers = means.filter_map(Requested::mean_of).map(Stat::Powers);
        let with_powers: Vec<Stat> = needed.iter().copied().chain(powers).collect();
        let of_rows = if are_queries { &[] } else { &with_powers[..] };
        let mut plan = Self {
            overall: union(of_rows, [weight, shown[0], shown[1]], &schema),
            grouped: union(of_rows, [weight, actual], &schema),
            resampled: union(&needed, [Some(Stat::Weight), balanced], &schema),
            of_queries: union(&with_powers, [Some(Stat::Weight)], &schema),
            row_values: Vec::new(),
            is_graded: (metrics.iter()).all(|own| own.metric.input == Input::Relevance),
            lanes: lanes(&sweeps, &schema),
            sweeps,
            schema,
            settings,
            metrics,
        };
        let is_weighted = plan.has_weighted_lanes();
        for sweep in &mut plan.sweeps {
            sweep.request.counted = !is_weighted && sweep.of != Ordered::BalancedScores;
        }
        plan.grouped.retain(|_| schema.key_columns > 0);
        plan.of_queries
            .retain(|stat| are_queries && *stat != Stat::Rows);
        plan.resampled
            .retain(|stat| (plan.settings.retains_rows || are_queries) && *stat != Stat::Rows);
        let of_stats = plan
            .grouped
            .iter()
            .chain(&plan.resampled)
            .flat_map(|&stat| values_of(stat));
        let of_lanes = plan.lanes.iter().filter_map(|source| match source {
            Source::Value(value, _) => Some(*value),
            _ => None,
        });
        plan.row_values = distinct(of_stats.chain(of_lanes));
        plan
    }

    /// The statistics that a resample needs for just these metrics. With no metrics, it needs the
    /// calibration bins.
    pub fn resampled_for(&self, metrics: &[usize]) -> Vec<Stat> {
        let needs = metrics
            .iter()
            .flat_map(|&index| self.metrics[index].needs());
        let mut stats = distinct(needs.filter_map(|need| match need {
            Need::Stat(stat) => Some(stat),
            Need::Sweep(sweep) => (sweep.of == Ordered::BalancedScores).then_some(Stat::Actual),
        }));
        stats.extend((metrics.is_empty() && self.settings.calibration).then_some(Stat::Bins));
        stats = union(&stats, [Some(Stat::Weight)], &self.schema);
        stats.retain(|&stat| stat != Stat::Rows);
        stats
    }

    /// Whether anything is written down for each row, beyond the totals of all rows.
    pub fn keeps_rows(&self) -> bool {
        self.schema.key_columns > 0 || self.settings.retains_rows || !self.lanes.is_empty()
    }

    /// Whether groups or resamples read this statistic from the rows.
    pub fn rereads(&self, stat: Stat) -> bool {
        self.grouped.contains(&stat) || self.resampled.contains(&stat)
    }

    pub fn has_score_lanes(&self) -> bool {
        self.schema.scoring.is_some() && !self.lanes.is_empty()
    }

    /// An ignored label of a multilabel row keeps its place in the lanes, with no weight.
    pub fn masks_entries(&self) -> bool {
        self.schema.is_multilabel() && self.settings.ignored.is_some()
    }

    pub fn has_weighted_lanes(&self) -> bool {
        self.schema.weighted || self.masks_entries()
    }

    /// Each value that [`super::Rows`] keep, with its output, in their order.
    pub fn kept_values(&self) -> impl Iterator<Item = (Value, usize)> {
        let of_output = |output| self.row_values.iter().map(move |&value| (value, output));
        (0..self.schema.outputs).flat_map(of_output)
    }

    pub fn lanes_of(&self, ordered: Ordered) -> Range<usize> {
        let sources = sources(ordered, &self.schema);
        let first = self.lanes.iter().position(|source| *source == sources[0]);
        first.map_or(0..0, |first| first..first + sources.len())
    }

    /// A lane marks its own class with a flag, unless classes must be balanced against each other.
    pub fn label_dtype(&self, source: Source) -> Dtype {
        let is_balanced = self
            .sweeps
            .iter()
            .any(|sweep| sweep.of == Ordered::BalancedScores);
        match source {
            Source::Class(_) if is_balanced => Dtype::U32,
            _ => Dtype::U8,
        }
    }

    /// How many entries a lane has for each row.
    pub fn width(&self, source: Source) -> usize {
        match source {
            Source::AllClasses => self.schema.score_columns(),
            _ => 1,
        }
    }
}

fn distinct<T: PartialEq>(items: impl Iterator<Item = T>) -> Vec<T> {
    let mut found = Vec::new();
    for item in items {
        if !found.contains(&item) {
            found.push(item);
        }
    }
    found
}

/// The statistics, less those that follow from others.
fn union<const N: usize>(needed: &[Stat], more: [Option<Stat>; N], schema: &Schema) -> Vec<Stat> {
    let mut stats = distinct(needed.iter().copied().chain(more.into_iter().flatten()));
    let has = |stats: &[Stat], stat| stats.contains(&stat);
    for (implied, by) in [
        (Stat::Actual, Stat::Counts),
        (Stat::AnyError, Stat::LargestError),
    ] {
        if has(&stats, by) {
            stats.retain(|&stat| stat != implied);
        }
    }
    let has_classes = has(&stats, Stat::Actual) || has(&stats, Stat::Counts);
    if schema.weighted || schema.is_multilabel() || !has_classes {
        stats.push(Stat::Rows);
    }
    stats
}

/// The values of each row that a statistic reads.
pub(super) fn values_of(stat: Stat) -> Vec<Value> {
    match stat {
        Stat::Moments(Value::TRUTH, _) => vec![Value::TRUTH, Value::Remainder],
        Stat::Sum(value) | Stat::Powers(value) | Stat::Moments(value, _) => vec![value],
        Stat::LargestError | Stat::AnyError => vec![Value::ABSOLUTE_ERROR],
        Stat::Bins => vec![Value::Score],
        Stat::Rows | Stat::Weight | Stat::Actual | Stat::Counts => Vec::new(),
    }
}

/// As few sweeps as serve the needs. The whole ROC curve, if there is one, comes first.
fn merged_sweeps(needs: &[Need], schema: &Schema, settings: &Settings) -> Vec<Sweep> {
    let mut sweeps: Vec<Sweep> = Vec::new();
    for need in needs {
        let Need::Sweep(sweep) = need else { continue };
        match sweeps.iter_mut().find(|known| known.suits(sweep)) {
            Some(known) => {
                known.request.precision |= sweep.request.precision;
                known.request.separation |= sweep.request.separation;
            }
            None => sweeps.push(*sweep),
        }
    }
    sweeps.sort_by_key(|sweep| !sweep.suits(&Sweep::of(Ordered::Scores)));
    if let Some(Sweep { request, .. }) = sweeps.first_mut().filter(|_| schema.has_binary_scores()) {
        request.variance = settings.intervals && request.max_fpr.is_none();
        request.gains = settings.gains;
        request.frontier = settings.frontier;
        request.sketch = if settings.frontier.is_none() {
            SKETCH_POINTS
        } else {
            0
        };
    }
    sweeps
}

fn sources(ordered: Ordered, schema: &Schema) -> Vec<Source> {
    let of_outputs = |value| {
        (0..schema.outputs)
            .map(|at| Source::Value(value, at))
            .collect()
    };
    match ordered {
        Ordered::AbsoluteErrors => of_outputs(Value::ABSOLUTE_ERROR),
        Ordered::TrueAmounts => of_outputs(Value::TRUTH),
        Ordered::PooledScores => vec![Source::AllClasses],
        Ordered::Queries => vec![Source::Queries],
        _ if schema.has_binary_scores() => vec![Source::Class(1)],
        _ => (0..schema.score_columns()).map(Source::Class).collect(),
    }
}

fn lanes(sweeps: &[Sweep], schema: &Schema) -> Vec<Source> {
    let lists = distinct(sweeps.iter().map(|sweep| sources(sweep.of, schema)));
    lists.concat()
}
