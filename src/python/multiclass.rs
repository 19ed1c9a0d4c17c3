//! The bindings for a matrix with a score for each class.

use numpy::{PyArray2, PyArrayMethods, PyReadonlyArray1};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::arrays::{Array, Floats, export};
use super::{run, unknown};
use crate::fault::Result;
use crate::labels::Codebook;
use crate::multiclass::{ClassScores, Reduction};

fn with_class_scores<T: Send>(
    y_true: &Bound<PyAny>,
    classes: PyReadonlyArray1<i64>,
    y_score: &Bound<PyAny>,
    kernel: impl Send + FnOnce(&ClassScores) -> Result<T>,
) -> PyResult<T> {
    let truth = Array::new("y_true", y_true)?;
    let (scores, classes) = (truth.beside("y_pred", y_score)?, classes.to_vec()?);
    if classes.len() != scores.width() || !classes.is_sorted_by(|a, b| a < b) {
        return Err(PyValueError::new_err(
            "classes must rise, one for each column",
        ));
    }
    let rows = ClassScores {
        truth: truth.vector()?,
        classes: &Codebook::of(classes)?,
        scores: scores.matrix()?,
    };
    run(y_true.py(), scores.rows() * scores.width(), || {
        kernel(&rows)
    })
}

#[pyfunction]
#[pyo3(signature = (name, y_true, classes, y_score, /))]
pub fn reduce_classes<'py>(
    name: &str,
    y_true: &Bound<'py, PyAny>,
    classes: PyReadonlyArray1<i64>,
    y_score: &Bound<PyAny>,
) -> PyResult<(Floats<'py>, usize, f64)> {
    let reduction = match name {
        "probability" => Some(Reduction::Probability),
        "squared_distance" => Some(Reduction::SquaredDistance),
        "margin" => Some(Reduction::Margin),
        "rank" => None,
        _ => return Err(unknown("reduction", name)),
    };
    let (values, worst) = with_class_scores(y_true, classes, y_score, |rows| match reduction {
        Some(reduction) => rows.reduce(reduction),
        None => rows.ranks(),
    })?;
    Ok((export(y_true.py(), values), worst.row, worst.sum))
}

#[pyfunction]
#[pyo3(signature = (y_true, classes, y_score, /))]
pub fn one_vs_one<'py>(
    y_true: &Bound<'py, PyAny>,
    classes: PyReadonlyArray1<i64>,
    y_score: &Bound<PyAny>,
) -> PyResult<Bound<'py, PyArray2<f64>>> {
    let table = with_class_scores(y_true, classes, y_score, |rows| rows.one_vs_one())?;
    Ok(PyArray2::from_vec2(y_true.py(), &table)?)
}
