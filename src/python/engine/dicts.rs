//! Entries, totals and rows as dicts of NumPy arrays. They travel between machines in this form,
//! and pickles store it, so its names and layouts are part of their format.

use numpy::PyArrayMethods;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use super::stored_names::{of_output, stat_name, value_name};
use crate::column::Owned;
use crate::engine::{Entries, Fields, Plan, Rows, Totals};
use crate::memory;
use crate::python::arrays::{Array, contiguous, export, export_owned};
use crate::sums::Total;

type Object<'py> = Bound<'py, PyAny>;
type Dict<'py> = Bound<'py, PyDict>;

pub fn damaged() -> PyErr {
    PyValueError::new_err("the stored Evaluator is damaged")
}

pub fn item<'py, T: FromPyObjectOwned<'py>>(parts: &Dict<'py>, name: &str) -> PyResult<T> {
    parts
        .get_item(name)?
        .ok_or_else(damaged)?
        .extract()
        .map_err(Into::into)
}

pub fn copied<'py, T: numpy::Element + Copy>(
    py: Python<'py>,
    values: &[T],
) -> PyResult<Object<'py>> {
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
