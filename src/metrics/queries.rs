//! Metrics that rank the rows within each query, and average over the queries.

use super::{Formula, Input, Interval, Metric, Parameter};
use crate::formulas::{ALL_PLACES, OfQuery};

const QUERIES: Metric = Metric {
    input: Input::Queries,
    interval: Interval::MeanShare,
    parameter: Some(Parameter {
        default: Some(ALL_PLACES as f64),
        accepts: |k| k == ALL_PLACES as f64 || (k < 1e18 && (Parameter::PLACES.accepts)(k)),
        ..Parameter::PLACES
    }),
    undefined_when: "no query has a relevant row",
    ..Metric::USUAL
};

pub const METRICS: &[Metric] = &[
    Metric {
        names: &["ndcg"],
        meaning: "a query's relevance, discounted by place, as a share of the best order's",
        formula: Formula::OfQuery(OfQuery::Ndcg),
        ..QUERIES
    },
    Metric {
        names: &["map"],
        meaning: "the precision at each of a query's relevant rows, averaged",
        formula: Formula::OfQuery(OfQuery::AveragePrecision),
        ..QUERIES
    },
    Metric {
        names: &["mrr"],
        meaning: "one over the place of a query's first relevant row",
        formula: Formula::OfQuery(OfQuery::ReciprocalRank),
        ..QUERIES
    },
    Metric {
        names: &["precision"],
        meaning: "the share of a query's top places that hold a relevant row",
        formula: Formula::OfQuery(OfQuery::Precision),
        ..QUERIES
    },
    Metric {
        names: &["recall"],
        meaning: "the share of a query's relevant rows that are in its top places",
        formula: Formula::OfQuery(OfQuery::Recall),
        ..QUERIES
    },
    Metric {
        names: &["hit_rate"],
        meaning: "the share of queries with a relevant row in their top places",
        formula: Formula::OfQuery(OfQuery::Hit),
        ..QUERIES
    },
    Metric {
        names: &["gauc"],
        meaning: "each query's ROC AUC, averaged by its number of rows",
        formula: Formula::OfQuery(OfQuery::Auc),
        parameter: None,
        undefined_when: "no query has both a relevant and an irrelevant row",
        ..QUERIES
    },
];
