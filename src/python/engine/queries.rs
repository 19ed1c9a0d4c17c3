//! The figures of queries: for a report's table, and on their way between machines.

use std::collections::HashMap;

use numpy::PyArrayMethods;
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};

use super::dicts::{FieldArrays, dump_rows, export_totals, item, load_rows, load_totals, vector};
use crate::column::{Column, Dtype};
use crate::engine::{
    Finished, Identity, Key, Keys, Plan, QueryRows, QueryScores, Scorer, identity, number_of,
};
use crate::memory;
use crate::metrics::Formula;
use crate::python::arrays::{bad, export};
use crate::python::run;

type Dict<'py> = Bound<'py, PyDict>;

/// Scores the queries of one range, with a cell for each group if the entries have groups.
pub fn score_range<'py>(
    plan: &Plan,
    entries: &Dict<'py>,
    cells: usize,
    limit: usize,
) -> PyResult<Dict<'py>> {
    let (py, mut scores) = (entries.py(), QueryScores::new(plan, cells, limit)?);
    FieldArrays::new(entries)?.with_entries(|entries| {
        let dtypes = entries.map(Column::dtype);
        if dtypes.queries != Some(Dtype::I64) {
            return Err(PyValueError::new_err("the entries have no queries"));
        }
        run(py, entries.len(), || {
            Scorer::new(plan, dtypes, dtypes.groups.is_some(), entries.len())?
                .add(entries, &mut scores)
        })
    })?;
    let each = scores.in_order()?.map(|QueryRows { rows, keys, sizes }| {
        let [keys, sizes] = [
            export(py, keys.into_flattened()).into_any(),
            export(py, sizes.into_flattened()).into_any(),
        ];
        PyResult::Ok((dump_rows(py, &rows, plan)?, keys, sizes))
    });
    let found = PyDict::new(py);
    found.set_item("totals", export_totals(py, &scores.totals, cells, 0)?)?;
    found.set_item("counts", scores.counts)?;
    found.set_item("each", each.transpose()?).map(|()| found)
}

/// The results of [`score_range`], which have limited the queries that they keep.
pub fn join_ranges(plan: &Plan, ranges: &[Bound<PyAny>], cells: usize) -> PyResult<QueryScores> {
    let mut whole = QueryScores::new(plan, cells, usize::MAX)?;
    for range in ranges {
        let (range, mut own) = (range.cast::<PyDict>()?, QueryScores::new(plan, cells, 0)?);
        load_totals(&mut own.totals, &item(range, "totals")?, cells, 0)?;
        own.counts = item(range, "counts")?;
        let each: Option<(Dict, Bound<PyAny>, Bound<PyAny>)> = item(range, "each")?;
        let each = each.map(|(rows, keys, sizes)| {
            PyResult::Ok(vec![QueryRows {
                rows: load_rows(&rows, own.counts[0] as usize, plan)?,
                keys: vector(&keys)?.as_chunks().0.to_vec(),
                sizes: vector(&sizes)?.as_chunks().0.to_vec(),
            }])
        });
        own.each = each.transpose()?;
        whole.merge(own, cells)?;
    }
    Ok(whole)
}

/// `None` if the queries were not kept. The metrics are in the plan's order.
pub fn table<'py>(
    py: Python<'py>,
    finished: &Finished,
    plan: &Plan,
    by_group: bool,
) -> PyResult<Option<Dict<'py>>> {
    let scores = finished.queries[usize::from(by_group)].as_ref();
    let found = run(py, usize::MAX, || {
        scores.map_or(Ok(None), QueryScores::in_order)
    })?;
    let Some(QueryRows { rows, keys, sizes }) = found else {
        return Ok(None);
    };
    let names = names_by_identity(&finished.query_names);
    let key_of = |&own: &Identity| match number_of(own) {
        Some(number) => number.into_bound_py_any(py).map(Some),
        None => Ok(names
            .get(&own)
            .map(|name| PyString::new(py, name).into_any())),
    };
    let keys = keys
        .iter()
        .map(key_of)
        .collect::<PyResult<Option<Vec<_>>>>()?;
    let metrics = plan.metrics.iter().filter_map(|metric| {
        let Formula::OfQuery(measure) = metric.metric.formula else {
            return None;
        };
        let [sums, counts] = metric.of_query(measure).map(|own| rows.value(own, 0, plan));
        let values = memory::collect(sums.iter().zip(counts).map(|(sum, count)| sum / count));
        Some(values.map(|own| export(py, own)))
    });
    let table = PyDict::new(py);
    table.set_item("metrics", memory::try_collect(metrics)?)?;
    table.set_item("keys", keys)?;
    table.set_item(
        "sizes",
        export(py, sizes.into_flattened()).reshape([rows.len, 2])?,
    )?;
    table.set_item("weights", export(py, rows.weights))?;
    table.set_item("groups", export(py, rows.groups))?;
    Ok(Some(table))
}

fn names_by_identity(names: &Keys) -> HashMap<Identity, &str> {
    let named = names.iter().filter_map(|name| match name {
        Key::Text(text) => Some((identity(text), str::from_utf8(text).ok()?)),
        _ => None,
    });
    named.collect()
}

pub fn uneven_weights(query: Identity, [first, second]: [f64; 2], names: &Keys) -> PyErr {
    let name = || Some(format!("{:?}", names_by_identity(names).get(&query)?));
    let name = number_of(query).map(|own| own.to_string()).or_else(name);
    let query = name.map_or("one query".into(), |name| format!("the query {name}"));
    let rule = "It weighs whole queries, so it must be the same in all rows of each";
    bad(
        "sample_weight",
        format!("is both {first} and {second} within {query}. {rule}"),
    )
}
