//! The bindings that number groups, and that split scores into ranges for a cluster.

use numpy::PyArray1;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::arrays::{Array, export, export_owned, optional_vector};
use super::ranking::with_scored;
use super::run;
use crate::groups;
use crate::ranking::{self, EdgeWeights};

type Vector<'py, T> = Bound<'py, PyArray1<T>>;

#[pyfunction]
#[pyo3(signature = (values, /))]
pub fn factorize<'py>(
    values: &Bound<'py, PyAny>,
) -> PyResult<(Vector<'py, u32>, Vector<'py, i64>)> {
    let (py, array) = (values.py(), Array::new("y_true", values)?);
    let column = array.vector()?;
    let (codes, distinct) = run(py, column.len(), || groups::factorize(column))?;
    Ok((export(py, codes), export(py, distinct)))
}

type Split<'py> = (Vec<Bound<'py, PyAny>>, Vec<usize>, Vec<EdgeWeights>);

#[pyfunction]
#[pyo3(signature = (flags, y_score, weights, series, cut_series, cut_scores, columns, /))]
pub fn split_ranges<'py>(
    flags: &Bound<'py, PyAny>,
    y_score: &Bound<PyAny>,
    weights: Option<&Bound<PyAny>>,
    series: Option<&Bound<PyAny>>,
    cut_series: Vec<i64>,
    cut_scores: &Bound<PyAny>,
    columns: Vec<Bound<PyAny>>,
) -> PyResult<Split<'py>> {
    let (truth, cut_array) = (
        Array::new("y_true", flags)?,
        Array::new("cuts", cut_scores)?,
    );
    let codes = series.map(|codes| truth.beside("by", codes)).transpose()?;
    let (series, cut_scores) = (optional_vector(&codes)?, cut_array.values());
    if cut_scores.len() != cut_series.len()
        || cut_scores.dtype() != Array::new("y_pred", y_score)?.values().dtype()
    {
        return Err(PyValueError::new_err(
            "each cut needs a series, and a score of the scores' dtype",
        ));
    }
    let cuts: Vec<_> = (0..cut_scores.len())
        .map(|cut| (cut_series[cut], cut_scores.key(cut)))
        .collect();
    let arrays = columns.iter().map(|column| truth.beside("y_score", column));
    let arrays = arrays.collect::<PyResult<Vec<_>>>()?;
    let columns = arrays
        .iter()
        .map(Array::vector)
        .collect::<PyResult<Vec<_>>>()?;
    let (columns, ends, edges) = with_scored(flags, (Some(0), 1), y_score, weights, |scored| {
        let (distribution, edges) = ranking::split(scored, series, &cuts)?;
        let columns = columns.into_iter().map(|column| distribution.apply(column));
        Ok((
            columns.collect::<crate::fault::Result<Vec<_>>>()?,
            distribution.ends().to_vec(),
            edges,
        ))
    })?;
    let exported = columns
        .into_iter()
        .map(|column| export_owned(flags.py(), column));
    Ok((exported.collect::<PyResult<_>>()?, ends, edges))
}
