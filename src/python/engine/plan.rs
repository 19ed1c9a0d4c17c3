//! The classes `Metric` and `Plan`, which turn names and options into what the engine gathers.

use std::path::PathBuf;
use std::sync::Arc;

use pyo3::exceptions::{PyKeyError, PyValueError};
use pyo3::prelude::*;

use crate::engine::{self, Ignored, Schema, ScoreType, Scoring, Settings, Task};
use crate::metrics::{self, Average, BadName, Requested, Unit};
use crate::python::arrays::bad;
use crate::python::unknown;
use crate::ranking::Limits;

#[pyclass(frozen, module = "quickscore._core")]
pub struct Metric(pub(super) Requested);

fn lowercase(value: impl std::fmt::Debug) -> String {
    format!("{value:?}").to_lowercase()
}

#[pymethods]
impl Metric {
    #[new]
    fn new(name: &str, task: Option<&str>) -> PyResult<Self> {
        let unit = match task {
            Some("multilabel") => Unit::MultilabelRow,
            Some("ranking") => Unit::Query,
            _ => Unit::Row,
        };
        Requested::parse(name, unit)
            .map(Self)
            .map_err(|problem| match problem {
                BadName::Unknown => PyKeyError::new_err(name.to_owned()),
                BadName::UnwantedParameter => bad(
                    "metrics",
                    format!("has {name:?}, but that metric takes no parameter"),
                ),
                BadName::Parameter(rule) => bad(
                    "metrics",
                    format!("has {name:?}, which needs a parameter: {rule}"),
                ),
            })
    }

    #[staticmethod]
    fn table() -> Vec<(Vec<&'static str>, bool, Option<&'static str>)> {
        let row = |metric: &metrics::Metric| {
            (
                metric.names.to_vec(),
                metric.has_averages(),
                metric.parameter.map(|parameter| parameter.rule),
            )
        };
        metrics::Metric::all().map(row).collect()
    }

    #[getter]
    fn name(&self) -> &'static str {
        self.0.metric.names[0]
    }

    #[getter]
    fn average(&self) -> Option<String> {
        self.0.average.map(lowercase)
    }

    #[getter]
    fn has_averages(&self) -> bool {
        self.0.metric.has_averages()
    }

    #[getter]
    fn has_class_values(&self) -> bool {
        self.0.has_class_values()
    }

    #[getter]
    fn input(&self) -> String {
        lowercase(self.0.metric.input)
    }

    #[getter]
    fn classes(&self) -> String {
        lowercase(self.0.classes())
    }

    #[getter]
    fn interval(&self) -> String {
        lowercase(self.0.interval())
    }

    #[getter]
    fn closed_forms(&self) -> (Option<&'static str>, Option<&'static str>) {
        (self.0.closed_form(false), self.0.closed_form(true))
    }

    #[getter]
    fn is_count(&self) -> bool {
        self.0.is_count()
    }

    #[getter]
    fn undefined_when(&self) -> &'static str {
        match (self.0.average, self.0.metric.input) {
            (Some(_), metrics::Input::Ranks) => "no class has both rows of its own and others",
            _ => self.0.metric.undefined_when,
        }
    }

    #[getter]
    fn meaning(&self) -> String {
        let (metric, name) = (self.0.metric, self.name());
        let meaning = match self.0.average {
            None => metric.meaning.to_owned(),
            Some(Average::Macro) => format!("{name}, averaged over the classes"),
            Some(Average::Micro) => format!("{name}, of all classes pooled"),
            Some(Average::Weighted) => format!("{name}, averaged over the classes by their size"),
            Some(Average::Samples) => {
                format!("{name} of each row's labels, averaged over the rows")
            }
        };
        match metric.higher_is_better {
            Some(false) => meaning + "; lower is better",
            _ => meaning,
        }
    }
}

#[derive(FromPyObject)]
pub struct ScoringArgument(usize, Option<String>, bool, f64, i128, f64);

#[pyclass(frozen, module = "quickscore._core")]
pub struct Plan(pub Arc<engine::Plan>);

#[pymethods]
impl Plan {
    #[new]
    #[allow(clippy::too_many_arguments)]
    #[pyo3(signature = (
        metrics, *, task, width, ignored, scoring, has_predictions, weighted, has_counts, key_columns,
        clustered, bins, edges, gains, calibration, classes_by_group, intervals, closed_forms,
        retains_rows, frontier, memory_limit, max_name_bytes, spill_dir
    ))]
    fn new(
        metrics: Vec<String>,
        task: &str,
        width: usize,
        ignored: Option<(Option<i64>, String)>,
        scoring: Option<ScoringArgument>,
        has_predictions: bool,
        weighted: bool,
        has_counts: bool,
        key_columns: usize,
        clustered: bool,
        bins: usize,
        edges: Option<Vec<f64>>,
        gains: usize,
        calibration: bool,
        classes_by_group: bool,
        intervals: bool,
        closed_forms: bool,
        retains_rows: bool,
        frontier: Option<(f64, f64, f64)>,
        memory_limit: usize,
        max_name_bytes: usize,
        spill_dir: Option<PathBuf>,
    ) -> PyResult<Self> {
        let metrics = metrics
            .iter()
            .map(|name| Ok(Metric::new(name, Some(task))?.0))
            .collect::<PyResult<_>>()?;
        let task = match task {
            "ranking" => Task::Queries,
            "amounts" => Task::Amounts,
            "labels" => Task::Labels,
            "classes" => Task::Classes(width),
            "multilabel" => Task::Multilabel(width),
            _ => return Err(unknown("task", task)),
        };
        let has_one_score = matches!(task, Task::Multilabel(_) | Task::Queries);
        let scoring = scoring.map(
            |ScoringArgument(
                columns,
                kind,
                low_is_positive,
                boundary,
                whole_boundary,
                sum_tolerance,
            )| Scoring {
                score_type: match kind.as_deref() {
                    None => ScoreType::Unstated,
                    Some("logit") => ScoreType::Logit,
                    Some(_) => ScoreType::Raw,
                },
                columns,
                low_is_positive,
                boundary,
                whole_boundary,
                sum_tolerance,
            },
        );
        let suits = |Scoring { columns, .. }| {
            task == Task::Classes(columns.max(2)) || (has_one_score && columns == 1)
        };
        let are_bins = (1..=crate::engine::MAX_BINS).contains(&bins)
            && edges.as_ref().is_none_or(|own| own.len() + 1 == bins);
        if !scoring.is_none_or(suits) || width == 0 || !are_bins {
            return Err(PyValueError::new_err(
                "the classes or the bins do not suit the scores",
            ));
        }
        let schema = Schema {
            task,
            outputs: if task == Task::Amounts { width } else { 1 },
            scoring,
            has_predictions,
            weighted: weighted || has_counts,
            has_counts,
            key_columns,
            clustered,
        };
        let settings = Settings {
            frontier: frontier.map(|(min_precision, min_recall, max_fpr)| Limits {
                min_precision,
                min_recall,
                max_fpr,
            }),
            bins,
            edges,
            gains,
            calibration,
            classes_by_group,
            ignored: ignored.map(|(number, text)| Ignored { number, text }),
            intervals,
            closed_forms,
            retains_rows,
            memory_limit,
            max_name_bytes,
            spill_dir,
        };
        Ok(Self(Arc::new(engine::Plan::new(metrics, schema, settings))))
    }

    fn max_held_entries(&self, score_bytes: usize) -> usize {
        self.0.max_held_entries(score_bytes)
    }

    fn limit_to_retain(&self, count: usize) -> usize {
        count.saturating_mul(self.0.retained_row_bytes())
    }
}
