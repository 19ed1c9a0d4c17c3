use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::arrays::{Array, bad, optional_vector};
use super::run;
use crate::sums::{self, Paired, Term};

fn term(name: &str) -> PyResult<Term> {
    Ok(match name {
        "squared_error" => Term::SquaredError,
        _ => return Err(PyValueError::new_err(format!("unknown term {name:?}"))),
    })
}

#[pyfunction]
#[pyo3(signature = (name, y_true, y_pred, weights, /))]
pub fn sum_term(
    py: Python,
    name: &str,
    y_true: &Bound<PyAny>,
    y_pred: &Bound<PyAny>,
    weights: Option<&Bound<PyAny>>,
) -> PyResult<(f64, f64)> {
    let truth = Array::new("y_true", y_true)?;
    let (predicted, weights) = (truth.beside("y_pred", y_pred)?, truth.weights(weights)?);
    let output = [Paired {
        truth: truth.vector()?,
        predicted: predicted.vector()?,
        weights: optional_vector(&weights)?,
    }];
    let terms = [term(name)?];
    let s = run(py, truth.rows(), || sums::sums(&output, &terms))?;
    Ok((s[0], truth.rows() as f64))
}

#[pyfunction]
#[pyo3(signature = (x, y, /))]
pub fn trapezoid(
    py: Python,
    x: &Bound<PyAny>,
    y: &Bound<PyAny>,
) -> PyResult<(f64, Option<usize>, Option<usize>)> {
    let x = Array::new("x", x)?;
    let y = x.beside("y", y)?;
    if x.rows() < 2 {
        return Err(bad(
            "x",
            format!(
                "needs at least two points for an area, but has {}",
                x.rows()
            ),
        ));
    }
    let (x, y) = (x.vector()?, y.vector()?);
    let found = run(py, x.len(), || sums::trapezoid(x, y))?;
    Ok((found.area, found.first_rise, found.first_fall))
}
