//! The bindings for sums over rows.

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::PyFloat;

use super::arrays::{Array, Classes, Floats, bad, binary, export, optional_vector};
use super::{run, unknown};
use crate::column::Column;
use crate::fault::Result;
use crate::memory;
use crate::sums::{self, Paired, Term, Truth};

pub fn term(name: &str, parameter: f64) -> PyResult<Term> {
    Ok(match name {
        "squared_error" => Term::SquaredError(parameter),
        "weight" => Term::Weight,
        "error" => Term::Error(parameter),
        "truth" => Term::Truth(parameter),
        "absolute_error" => Term::AbsoluteError,
        "largest_error" => Term::LargestError,
        "relative_error" => Term::RelativeError,
        "percentage_error" => Term::PercentageError,
        "pinball" => Term::Pinball(parameter),
        "squared_log_error" => Term::SquaredLogError,
        "deviance" => Term::Deviance(parameter),
        "log_loss" => Term::LogLoss(parameter),
        "cross_entropy" => Term::CrossEntropy(parameter),
        "brier" => Term::Brier,
        "hinge" => Term::Hinge,
        "hit" => Term::Hit(parameter),
        _ => return Err(unknown("term", name)),
    })
}

/// An array, or a float that stands for that value in every row.
enum Operand<'a> {
    Array(Array<'a>),
    Constant(f64),
}

impl Operand<'_> {
    #[inline]
    fn column(&self, name: &'static str, index: usize, rows: usize) -> PyResult<Column<'_>> {
        match self {
            Self::Array(array) => array.column(index),
            Self::Constant(value) => Ok(Column::constant(name, value, rows)),
        }
    }
}

/// Runs a kernel on the outputs of a model: one for each column.
#[inline]
pub fn with_outputs<T: Send>(
    y_true: &Bound<PyAny>,
    classes: Option<Classes>,
    y_pred: &Bound<PyAny>,
    weights: Option<&Bound<PyAny>>,
    kernel: impl Send + FnOnce(&[Paired]) -> Result<T>,
) -> PyResult<T> {
    let constant = |object: &Bound<PyAny>| {
        Some(Operand::Constant(
            object.cast_exact::<PyFloat>().ok()?.value(),
        ))
    };
    let (truth, predicted) = match constant(y_true) {
        Some(truth) => (truth, Operand::Array(Array::new("y_pred", y_pred)?)),
        None => {
            let truth = Array::new("y_true", y_true)?;
            let predicted = match constant(y_pred) {
                Some(predicted) => predicted,
                None => {
                    let predicted = truth.beside("y_pred", y_pred)?;
                    predicted.require_width_of(&truth)?;
                    Operand::Array(predicted)
                }
            };
            (Operand::Array(truth), predicted)
        }
    };
    let ((Operand::Array(shape), _) | (_, Operand::Array(shape))) = (&truth, &predicted) else {
        unreachable!("a constant is paired with an array");
    };
    let (rows, width, weights) = (shape.rows(), shape.width(), shape.weights(weights)?);
    let output = |index| {
        let truth = truth.column("y_true", index, rows)?;
        PyResult::Ok(Paired {
            truth: classes.map_or(Truth::Values(truth), |classes| {
                Truth::Classes(binary(truth, classes))
            }),
            predicted: predicted.column("y_pred", index, rows)?,
            weights: optional_vector(&weights)?,
        })
    };
    if width <= 1 {
        let only = [output(0)?];
        return run(y_true.py(), rows, || kernel(&only));
    }
    let outputs = memory::try_collect((0..width).map(output))?;
    run(y_true.py(), rows * width, || kernel(&outputs))
}

/// A float for one output, and an array for several.
#[inline]
fn per_output<'py>(
    py: Python<'py>,
    mut values: impl ExactSizeIterator<Item = f64>,
) -> PyResult<Bound<'py, PyAny>> {
    match values.len() {
        1 => values.next().into_bound_py_any(py),
        _ => Ok(export(py, memory::collect(values)?).into_any()),
    }
}

#[pyfunction]
#[pyo3(signature = (name, parameter, y_true, y_pred, weights, classes=None, /))]
pub fn sum_term<'py>(
    name: &str,
    parameter: f64,
    y_true: &Bound<'py, PyAny>,
    y_pred: &Bound<PyAny>,
    weights: Option<&Bound<PyAny>>,
    classes: Option<Classes>,
) -> PyResult<(Bound<'py, PyAny>, f64)> {
    let terms = [term(name, parameter)?, Term::Weight];
    let terms = &terms[..1 + usize::from(weights.is_some())];
    let (sums, rows) = with_outputs(y_true, classes, y_pred, weights, |outputs| {
        let sums = match outputs.len() {
            1 => sums::sums(outputs, terms),
            count => sums::sums(outputs, &terms.repeat(count)),
        };
        Ok((sums?, outputs[0].rows()))
    })?;
    let weight = if weights.is_some() {
        sums[1]
    } else {
        rows as f64
    };
    Ok((
        per_output(y_true.py(), sums.into_iter().step_by(terms.len()))?,
        weight,
    ))
}

#[pyfunction]
#[pyo3(signature = (name, parameter, y_true, y_pred, /))]
pub fn term_values<'py>(
    name: &str,
    parameter: f64,
    y_true: &Bound<'py, PyAny>,
    y_pred: &Bound<PyAny>,
) -> PyResult<Floats<'py>> {
    let term = term(name, parameter)?;
    let values = with_outputs(y_true, None, y_pred, None, |outputs| {
        sums::values(outputs, term)
    })?;
    Ok(export(y_true.py(), values))
}

#[pyfunction]
#[pyo3(signature = (y_true, y_pred, weights, centre_errors, /))]
pub fn spreads<'py>(
    y_true: &Bound<'py, PyAny>,
    y_pred: &Bound<PyAny>,
    weights: Option<&Bound<PyAny>>,
    centre_errors: bool,
) -> PyResult<(Bound<'py, PyAny>, Bound<'py, PyAny>, f64)> {
    let spreads = with_outputs(y_true, None, y_pred, weights, |outputs| {
        sums::spreads(outputs, centre_errors)
    })?;
    let errors = per_output(y_true.py(), spreads.iter().map(|spread| spread.error))?;
    let truth = per_output(y_true.py(), spreads.iter().map(|spread| spread.truth))?;
    Ok((errors, truth, spreads[0].weight))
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
