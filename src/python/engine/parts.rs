//! An accumulator as builtin types and NumPy arrays. Pickles store this, so its names and layouts
//! are part of their format.

use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList};

use super::accumulator::Accumulator;
use super::dicts::{
    FieldArrays, copied, damaged, dump_rows, export_fields, export_totals, item, load_rows,
    load_totals, vector,
};
use super::disk::run_with_disk;
use super::keys::{Objects, Packed, pack};
use crate::column::{Column, Owned};
use crate::engine::{Facts, Key, KeyColumn, Rows, Scatter};
use crate::memory;
use crate::python::arrays::export;

type Object<'py> = Bound<'py, PyAny>;
type Dict<'py> = Bound<'py, PyDict>;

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
        run_with_disk(py, &inner.plan, lane.held(), || {
            lane.each_part(inner.max_held(index), |entries| {
                memory::push(&mut pieces, entries.try_map(Owned::copy_of)?)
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
        let rows = Rows::concat(pieces.iter().map(Arc::as_ref))?;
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
