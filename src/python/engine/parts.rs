//! An accumulator as builtin types and NumPy arrays. Pickles store this, so its names and layouts
//! are part of their format.

use std::sync::Arc;

use numpy::PyArrayMethods;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList};

use super::accumulator::{Accumulator, run_with_disk};
use super::keys::{Objects, Packed, pack};
use crate::column::{Column, Owned, with_element};
use crate::engine::{Entries, Facts, Fields, Key, KeyColumn, Plan, Rows, Scatter, Totals};
use crate::memory;
use crate::metrics::{Metric, Stat, Value};
use crate::multiclass::Ties;
use crate::python::arrays::{Array, contiguous, export, export_owned};
use crate::sums::{Term, Total};

type Object<'py> = Bound<'py, PyAny>;
type Dict<'py> = Bound<'py, PyDict>;

fn value_name(value: Value) -> String {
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

fn stat_name(stat: Stat) -> String {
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

fn of_output(name: String, output: usize) -> String {
    match output {
        0 => name,
        _ => format!("{name} of output {output}"),
    }
}

fn damaged() -> PyErr {
    PyValueError::new_err("the stored Evaluator is damaged")
}

pub fn item<'py, T: FromPyObjectOwned<'py>>(parts: &Dict<'py>, name: &str) -> PyResult<T> {
    parts
        .get_item(name)?
        .ok_or_else(damaged)?
        .extract()
        .map_err(Into::into)
}

fn copied<'py, T: numpy::Element + Copy>(py: Python<'py>, values: &[T]) -> PyResult<Object<'py>> {
    Ok(export(py, memory::collect(values.iter().copied())?).into_any())
}

pub fn vector<T: numpy::Element + Copy>(array: &Object) -> PyResult<Vec<T>> {
    Ok(memory::collect(
        contiguous::<T>(array)?.as_slice()?.iter().copied(),
    )?)
}

pub fn export_fields(py: Python, fields: Fields<Owned>) -> PyResult<Dict> {
    let (
        dict,
        Fields {
            labels,
            scores,
            weights,
            groups,
            queries,
            query_tails,
        },
    ) = (PyDict::new(py), fields);
    for (name, column) in [
        ("labels", Some(labels)),
        ("scores", Some(scores)),
        ("weights", weights),
        ("groups", groups),
        ("queries", queries),
        ("query_tails", query_tails),
    ] {
        column
            .map(|column| dict.set_item(name, export_owned(py, column)?))
            .transpose()?;
    }
    Ok(dict)
}

pub struct FieldArrays<'py>(Fields<Object<'py>>);

impl<'py> FieldArrays<'py> {
    pub fn new(dict: &Dict<'py>) -> PyResult<Self> {
        Ok(Self(Fields {
            labels: item(dict, "labels")?,
            scores: item(dict, "scores")?,
            weights: dict.get_item("weights")?,
            groups: dict.get_item("groups")?,
            queries: dict.get_item("queries")?,
            query_tails: dict.get_item("query_tails")?,
        }))
    }

    pub fn with_entries<T>(&self, visit: impl FnOnce(Entries) -> PyResult<T>) -> PyResult<T> {
        let labels = Array::new("y_true", &self.0.labels)?;
        let arrays = self.0.try_map(|object| labels.beside("y_score", object))?;
        visit(arrays.try_map(Array::vector)?)
    }
}

/// Each table has a row for each cell, and for each slot its rounded sum and its error.
pub fn export_totals<'py>(
    py: Python<'py>,
    totals: &Totals,
    cells: usize,
    classes: usize,
) -> PyResult<Dict<'py>> {
    let dict = PyDict::new(py);
    for table in &totals.tables {
        let (width, mut used) = (table.used_width(classes), Vec::<f64>::new());
        memory::reserve(&mut used, 2 * cells * width)?;
        for cell in table.slots.chunks(table.width.max(1)).take(cells) {
            used.extend_from_slice(bytemuck::cast_slice(&cell[..width]));
        }
        dict.set_item(
            of_output(stat_name(table.stat), table.output),
            export(py, used).reshape([cells, width, 2])?,
        )?;
    }
    Ok(dict)
}

pub fn load_totals(
    totals: &mut Totals,
    stored: &Dict,
    cells: usize,
    classes: usize,
) -> PyResult<()> {
    for table in &mut totals.tables {
        let (width, sums) = (
            table.used_width(classes),
            vector::<f64>(&item(
                stored,
                &of_output(stat_name(table.stat), table.output),
            )?)?,
        );
        if sums.len() != 2 * cells * width {
            return Err(damaged());
        }
        let stored = bytemuck::cast_slice::<f64, Total>(&sums).chunks(width.max(1));
        table
            .slots
            .chunks_mut(table.width.max(1))
            .zip(stored)
            .for_each(|(cell, stored)| cell[..width].copy_from_slice(stored));
    }
    Ok(())
}

pub fn export_rows<'py>(py: Python<'py>, rows: &Rows) -> PyResult<Dict<'py>> {
    let dict = PyDict::new(py);
    dict.set_item(
        "flags",
        [copied(py, &rows.flags[0])?, copied(py, &rows.flags[1])?],
    )?;
    dict.set_item(
        "codes",
        [copied(py, &rows.codes[0])?, copied(py, &rows.codes[1])?],
    )?;
    dict.set_item(
        "values",
        rows.values
            .iter()
            .map(|values| copied(py, values))
            .collect::<PyResult<Vec<_>>>()?,
    )?;
    dict.set_item("outcomes", copied(py, &rows.outcomes)?)?;
    dict.set_item("bins", copied(py, &rows.bins)?)?;
    dict.set_item("weights", copied(py, &rows.weights)?)?;
    dict.set_item("counts", copied(py, &rows.counts)?)?;
    dict.set_item("groups", copied(py, &rows.groups)?)?;
    dict.set_item("clusters", copied(py, &rows.clusters)?)?;
    Ok(dict)
}

/// As [`export_rows`], with the values by name.
pub fn dump_rows<'py>(py: Python<'py>, rows: &Rows, plan: &Plan) -> PyResult<Dict<'py>> {
    let (stored, by_name) = (export_rows(py, rows)?, PyDict::new(py));
    for ((value, output), values) in plan
        .kept_values()
        .zip(item::<Vec<Object>>(&stored, "values")?)
    {
        by_name.set_item(of_output(value_name(value), output), values)?;
    }
    stored.set_item("values", by_name).map(|()| stored)
}

pub fn load_rows(stored: &Dict, len: usize, plan: &Plan) -> PyResult<Rows> {
    let (flags, codes): ([Object; 2], [Object; 2]) =
        (item(stored, "flags")?, item(stored, "codes")?);
    let by_name: Dict = item(stored, "values")?;
    let mut rows = Rows::default();
    (rows.len, rows.bins) = (len, vector(&item(stored, "bins")?)?);
    rows.flags = [vector(&flags[0])?, vector(&flags[1])?];
    rows.codes = [vector(&codes[0])?, vector(&codes[1])?];
    rows.outcomes = vector(&item(stored, "outcomes")?)?;
    rows.values = plan
        .kept_values()
        .map(|(value, output)| vector(&item(&by_name, &of_output(value_name(value), output))?))
        .collect::<PyResult<_>>()?;
    rows.weights = vector(&item(stored, "weights")?)?;
    rows.counts = vector(&item(stored, "counts")?)?;
    (rows.groups, rows.clusters) = (
        vector(&item(stored, "groups")?)?,
        vector(&item(stored, "clusters")?)?,
    );
    Ok(rows)
}

pub fn dump<'py>(
    Accumulator { inner, objects, .. }: &Accumulator,
    py: Python<'py>,
) -> PyResult<Dict<'py>> {
    let (parts, facts, scatter) = (PyDict::new(py), inner.facts, &inner.scatter);
    parts.set_item("rows", inner.rows)?;
    parts.set_item("objects", objects.list(py))?;
    parts.set_item(
        "labels",
        (
            pack(py, inner.labels.keys.iter())?,
            copied(py, &inner.labels.class_of)?,
        ),
    )?;
    let groups = inner
        .group_keys()?
        .into_iter()
        .map(|(keys, ids)| Ok((pack(py, keys.iter())?, export(py, ids))));
    parts.set_item("groups", groups.collect::<PyResult<Vec<_>>>()?)?;
    parts.set_item("clusters", pack(py, inner.clusters.iter())?)?;
    parts.set_item(
        "overall",
        export_totals(py, &inner.overall, 1, inner.classes())?,
    )?;
    parts.set_item(
        "grouped",
        export_totals(py, &inner.grouped, inner.groups(), inner.classes())?,
    )?;
    let mistakes = inner.mistakes.pairs.iter();
    let mistakes = memory::collect(mistakes.map(|own| [own.0.into(), own.1.into(), own.2]))?;
    let mistakes = export::<f64>(py, mistakes.into_flattened());
    parts.set_item(
        "mistakes",
        (!inner.mistakes.are_lacking).then_some(mistakes),
    )?;
    parts.set_item("ignored", facts.ignored)?;
    let flags = (
        facts.outside_unit_range,
        facts.sums_differ_from_one,
        facts.has_huge_integers,
        facts.has_other_than_bfloat16,
    );
    parts.set_item(
        "facts",
        (flags, facts.weight_norms, facts.lowest, facts.highest),
    )?;
    parts.set_item(
        "scatter",
        (
            scatter.rows,
            scatter.shift,
            copied(py, scatter.points.as_flattened())?,
        ),
    )?;

    let lanes = PyList::empty(py);
    for (index, lane) in inner.lanes.iter().enumerate() {
        let mut pieces = Vec::new();
        let copy = |column: &Column| {
            let mut owned = Owned::zeroed("", column.dtype(), column.len())?;
            with_element!(column.dtype(), T => column.copy_to::<T>(0, owned.values_mut()));
            crate::fault::Result::Ok(owned)
        };
        run_with_disk(py, &inner.plan, lane.held(), || {
            lane.each_part(inner.max_held(index), |entries| {
                memory::push(&mut pieces, entries.try_map(copy)?)
            })
        })?;
        lanes.append(
            pieces
                .into_iter()
                .map(|piece| export_fields(py, piece))
                .collect::<PyResult<Vec<_>>>()?,
        )?;
    }
    parts.set_item("lanes", lanes)?;

    let retained = inner.retained.as_ref().map(|pieces| {
        let mut rows = Rows::default();
        pieces.iter().try_for_each(|piece| rows.append(piece))?;
        dump_rows(py, &rows, &inner.plan)
    });
    parts.set_item("retained", retained.transpose()?)?;
    Ok(parts)
}

/// Calls `visit` with keys that are packed, or else a list of objects.
fn with_keys<T>(
    stored: &Object,
    objects: &mut Objects,
    visit: impl FnOnce(Vec<Key>) -> PyResult<T>,
) -> PyResult<T> {
    match stored.cast::<PyList>() {
        Ok(list) => {
            let items = memory::collect(list.iter())?;
            visit(memory::try_collect(
                items.iter().map(|item| objects.key(item)),
            )?)
        }
        Err(_) => stored.extract::<Packed>()?.unpack(usize::MAX, visit),
    }
}

pub fn load(Accumulator { inner, objects, .. }: &mut Accumulator, parts: &Dict) -> PyResult<()> {
    let (py, plan) = (parts.py(), Arc::clone(&inner.plan));
    for object in item::<Bound<PyList>>(parts, "objects")? {
        objects.number(&object)?;
    }
    let (labels, classes): (Object, Object) = item(parts, "labels")?;
    with_keys(&labels, objects, |labels| {
        let mut pairs = labels.into_iter().zip(vector::<u32>(&classes)?);
        Ok(pairs
            .try_for_each(|(label, class)| inner.labels.insert(label, class, &plan).map(drop))?)
    })?;
    let mut groups = Vec::new();
    for (index, (keys, ids)) in item::<Vec<(Object, Object)>>(parts, "groups")?
        .iter()
        .enumerate()
        .take(plan.schema.key_columns)
    {
        let ids = vector::<u32>(ids)?;
        groups = with_keys(keys, objects, |names| {
            let column = KeyColumn {
                codes: Column::new("by", &ids),
                names: Some(names),
            };
            Ok(inner.add_key_column(index, &column, std::mem::take(&mut groups))?)
        })?;
    }
    with_keys(&item(parts, "clusters")?, objects, |keys| {
        Ok(keys
            .into_iter()
            .try_for_each(|key| inner.clusters.insert(key).map(drop))?)
    })?;

    inner.rows = item(parts, "rows")?;
    inner.make_room_for_totals()?;
    let (groups, classes) = (inner.groups(), inner.classes());
    load_totals(&mut inner.overall, &item(parts, "overall")?, 1, classes)?;
    load_totals(
        &mut inner.grouped,
        &item(parts, "grouped")?,
        groups,
        classes,
    )?;
    let mistakes: Option<Object> = item(parts, "mistakes")?;
    inner.mistakes.are_lacking = mistakes.is_none();
    let mistakes = mistakes.map_or(Ok(Vec::new()), |own| vector::<f64>(&own))?;
    let mistake = |&[truth, predicted, weight]: &[f64; 3]| {
        let is_known = (truth.max(predicted) as usize) < classes;
        is_known
            .then_some((truth as u32, predicted as u32, weight))
            .ok_or_else(damaged)
    };
    inner.mistakes.pairs = Arc::new(memory::try_collect(
        mistakes.as_chunks().0.iter().map(mistake),
    )?);
    let (
        (outside_unit_range, sums_differ_from_one, has_huge_integers, has_other_than_bfloat16),
        weight_norms,
        lowest,
        highest,
    ) = item(parts, "facts")?;
    let (rows, shift, points): (u64, u32, Object) = item(parts, "scatter")?;
    inner.scatter = Scatter {
        rows,
        shift: shift.min(62),
        points: vector(&points)?.as_chunks().0.to_vec(),
    };

    for (index, pieces) in item::<Vec<Vec<Dict>>>(parts, "lanes")?
        .iter()
        .enumerate()
        .take(plan.lanes.len())
    {
        for piece in pieces {
            FieldArrays::new(piece)?.with_entries(|entries| {
                run_with_disk(py, &plan, entries.len(), || {
                    inner.restore_lane(index, entries)
                })
            })?;
        }
    }
    inner.facts = Facts {
        outside_unit_range,
        sums_differ_from_one,
        has_huge_integers,
        has_other_than_bfloat16,
        ignored: item(parts, "ignored")?,
        weight_norms,
        lowest,
        highest,
    };
    let retained: Option<Dict> = item(parts, "retained")?;
    let retained = retained.filter(|_| plan.settings.retains_rows && inner.rows > 0);
    if inner.rows > 0 {
        let rows = retained
            .map(|stored| load_rows(&stored, inner.rows as usize, &plan))
            .transpose()?;
        inner.retained = rows.map(|rows| vec![Arc::new(rows)]);
    }
    Ok(())
}
