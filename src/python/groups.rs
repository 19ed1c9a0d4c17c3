use numpy::{PyArray1, PyArray2, PyArrayMethods};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::arrays::{Array, Floats, export, optional_vector};
use super::run;
use super::sums::{term, with_outputs};
use crate::groups::{self, Groups};
use crate::sums;

/// Codes, and how many groups they number.
pub type GroupArgument<'py> = (Bound<'py, PyAny>, usize);

pub fn groups<'a>(codes: &'a Array, count: usize) -> PyResult<Groups<'a>> {
    if count == 0 || count >= u32::MAX as usize {
        return Err(PyValueError::new_err(
            "the number of groups is out of range",
        ));
    }
    Ok(Groups {
        codes: codes.vector()?,
        first: 0,
        count,
    })
}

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

#[pyfunction]
#[pyo3(signature = (major, minor, /))]
pub fn combine<'py>(
    py: Python<'py>,
    major: GroupArgument,
    minor: GroupArgument,
) -> PyResult<Vector<'py, i64>> {
    let first = Array::new("by", &major.0)?;
    let second = first.beside("y_true", &minor.0)?;
    let (major, minor) = (groups(&first, major.1)?, groups(&second, minor.1)?);
    Ok(export(
        py,
        run(py, first.rows(), || groups::combine(major, minor))?,
    ))
}

#[pyfunction]
#[pyo3(signature = (values, edges, /))]
pub fn bin<'py>(values: &Bound<'py, PyAny>, edges: &Bound<PyAny>) -> PyResult<Vector<'py, u8>> {
    let (value_array, edge_array) = (Array::new("y_pred", values)?, Array::new("edges", edges)?);
    let (column, edges) = (value_array.vector()?, edge_array.values());
    if edges.dtype() != column.dtype() || edges.len() > 255 {
        return Err(PyValueError::new_err(
            "edges must be few, and of the values' dtype",
        ));
    }
    Ok(export(
        values.py(),
        run(values.py(), column.len(), || groups::bin(column, edges))?,
    ))
}

#[pyfunction]
#[pyo3(signature = (terms, y_true, y_pred, weights, by, /))]
pub fn sum_terms<'py>(
    terms: Vec<(String, f64)>,
    y_true: &Bound<'py, PyAny>,
    y_pred: &Bound<PyAny>,
    weights: Option<&Bound<PyAny>>,
    by: Option<GroupArgument>,
) -> PyResult<Bound<'py, PyArray2<f64>>> {
    let terms = terms
        .iter()
        .map(|(name, parameter)| term(name, *parameter))
        .collect::<PyResult<Vec<_>>>()?;
    let truth = Array::new("y_true", y_true)?;
    truth.vector()?;
    if terms.is_empty() {
        return Err(PyValueError::new_err("no terms"));
    }
    let codes = by
        .as_ref()
        .map(|(codes, _)| truth.beside("by", codes))
        .transpose()?;
    let by = codes
        .as_ref()
        .zip(by.as_ref())
        .map(|(codes, by)| groups(codes, by.1))
        .transpose()?;
    let sums = with_outputs(y_true, None, y_pred, weights, |outputs| match by {
        Some(by) => groups::group_sums(&outputs[0], &terms, by),
        None => sums::sums(outputs, &terms),
    })?;
    export(y_true.py(), sums).reshape([terms.len(), by.map_or(1, |by| by.count)])
}

#[pyfunction]
#[pyo3(signature = (y_true, weights, by, /))]
pub fn moments<'py>(
    y_true: &Bound<'py, PyAny>,
    weights: Option<&Bound<PyAny>>,
    by: Option<GroupArgument>,
) -> PyResult<[Floats<'py>; 3]> {
    let (py, truth) = (y_true.py(), Array::new("y_true", y_true)?);
    let found = match by {
        None => {
            let spread = with_outputs(y_true, None, y_true, weights, |outputs| {
                sums::spreads(outputs, false)
            })?[0];
            let part = |value: f64| vec![if spread.weight == 0.0 { 0.0 } else { value }];
            [spread.centre, spread.offset, spread.truth].map(part)
        }
        Some((codes, count)) => {
            let (codes, weights) = (truth.beside("by", &codes)?, truth.weights(weights)?);
            let (values, weights, by) = (
                truth.vector()?,
                optional_vector(&weights)?,
                groups(&codes, count)?,
            );
            run(py, truth.rows(), || {
                groups::group_spreads(values, weights, by)
            })?
        }
    };
    Ok(found.map(|values| export(py, values)))
}
