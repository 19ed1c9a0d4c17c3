use numpy::{PyArray1, PyArray2, PyArrayMethods};
use pyo3::prelude::*;

use super::arrays::{Array, export, optional_vector};
use super::run;
use crate::labels::{self, ClassCounts, Counts, Labelled};

#[pyclass(frozen, module = "quickscore._core")]
pub struct LabelCounts(Counts);

#[pymethods]
impl LabelCounts {
    fn __len__(&self) -> usize {
        self.0.labels.len()
    }

    fn labels<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<i64>> {
        PyArray1::from_slice(py, &self.0.labels)
    }

    fn right_and_wrong(&self) -> (f64, f64) {
        self.0.right_and_wrong()
    }

    fn of_class(&self, label: i64) -> Option<(f64, f64, f64)> {
        let class = self.0.classes[self.0.labels.binary_search(&label).ok()?];
        Some((
            class.true_positives,
            class.false_positives,
            class.false_negatives,
        ))
    }

    fn by_class<'py>(&self, py: Python<'py>) -> [Bound<'py, PyArray1<f64>>; 3] {
        let parts: [fn(&ClassCounts) -> f64; 3] = [
            |class| class.true_positives,
            |class| class.false_positives,
            |class| class.false_negatives,
        ];
        parts.map(|part| export(py, self.0.classes.iter().map(part).collect()))
    }

    fn matrix<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArray2<f64>>> {
        PyArray1::from_slice(py, &self.0.matrix).reshape([self.0.labels.len(); 2])
    }
}

#[pyfunction]
#[pyo3(signature = (y_true, y_pred, weights, with_matrix, /))]
pub fn count_labels(
    py: Python,
    y_true: &Bound<PyAny>,
    y_pred: &Bound<PyAny>,
    weights: Option<&Bound<PyAny>>,
    with_matrix: bool,
) -> PyResult<LabelCounts> {
    let truth = Array::new("y_true", y_true)?;
    let (predicted, weights) = (truth.beside("y_pred", y_pred)?, truth.weights(weights)?);
    let labelled = Labelled {
        truth: truth.vector()?,
        predicted: predicted.vector()?,
        weights: optional_vector(&weights)?,
    };
    run(py, truth.rows(), || labelled.count(with_matrix)).map(LabelCounts)
}

#[pyfunction]
#[pyo3(signature = (y_true, /))]
pub fn two_labels(py: Python, y_true: &Bound<PyAny>) -> PyResult<(i64, i64)> {
    let array = Array::new("y_true", y_true)?;
    let column = array.vector()?;
    run(py, column.len(), || labels::two_labels(&[column])).map(Into::into)
}

#[pyfunction]
#[pyo3(signature = (y_true, /))]
pub fn distinct_labels<'py>(
    py: Python<'py>,
    y_true: &Bound<PyAny>,
) -> PyResult<Bound<'py, PyArray1<i64>>> {
    let array = Array::new("y_true", y_true)?;
    let column = array.vector()?;
    Ok(export(
        py,
        run(py, column.len(), || labels::distinct(column))?,
    ))
}
