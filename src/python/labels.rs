//! The bindings for counting labels.

use numpy::{PyArray1, PyArray2};
use pyo3::prelude::*;

use super::arrays::{Array, Floats, export, optional_vector};
use super::run;
use crate::column::Element;
use crate::fault::Result;
use crate::labels::{self, ClassCounts, Counts, Dense, Indicators, Labelled, Sparse};
use crate::memory;

type CountArrays<'py> = (Floats<'py>, Floats<'py>, Floats<'py>);

fn count_arrays<'py>(py: Python<'py>, counts: &[ClassCounts]) -> PyResult<CountArrays<'py>> {
    let array = |part: fn(&ClassCounts) -> f64| {
        memory::collect(counts.iter().map(part)).map(|values| export(py, values))
    };
    Ok((
        array(|counts| counts.true_positives)?,
        array(|counts| counts.false_positives)?,
        array(|counts| counts.false_negatives)?,
    ))
}

#[pyclass(frozen, module = "quickscore._core")]
pub struct LabelCounts(Counts);

#[pymethods]
impl LabelCounts {
    fn __len__(&self) -> usize {
        self.0.labels.len()
    }

    fn labels<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArray1<i64>>> {
        Ok(export(py, memory::collect(self.0.labels.iter().copied())?))
    }

    fn right_and_wrong(&self) -> (f64, f64) {
        self.0.right_and_wrong()
    }

    fn of_class(&self, label: &Bound<PyAny>) -> Option<(f64, f64, f64)> {
        let whole = |(label, is_label): (i64, bool)| is_label.then_some(label);
        let label = label
            .extract()
            .ok()
            .or_else(|| whole(label.extract::<f64>().ok()?.label()))?;
        let class = self.0.classes[self.0.labels.binary_search(&label).ok()?];
        Some((
            class.true_positives,
            class.false_positives,
            class.false_negatives,
        ))
    }

    fn by_class<'py>(&self, py: Python<'py>) -> PyResult<CountArrays<'py>> {
        count_arrays(py, &self.0.classes)
    }

    #[pyo3(signature = (order=None, whole=false, /))]
    fn matrix<'py>(
        &self,
        py: Python<'py>,
        order: Option<Vec<isize>>,
        whole: bool,
    ) -> PyResult<Bound<'py, PyAny>> {
        match whole {
            true => self.filled(py, order, |weight| weight as i64),
            false => self.filled(py, order, |weight| weight),
        }
    }
}

impl LabelCounts {
    fn filled<'py, T: numpy::Element + bytemuck::Zeroable>(
        &self,
        py: Python<'py>,
        order: Option<Vec<isize>>,
        cast: fn(f64) -> T,
    ) -> PyResult<Bound<'py, PyAny>> {
        let known = self.0.labels.len();
        let order = order.unwrap_or_else(|| (0..known as isize).collect());
        let (size, mut places) = (order.len(), vec![None; known]);
        for (place, &class) in order.iter().enumerate() {
            places
                .get_mut(class as usize)
                .into_iter()
                .for_each(|slot| *slot = Some(place));
        }
        let mut matrix = crate::memory::zeroed::<T>(size.saturating_mul(size))?;
        for &(t, p, weight) in &self.0.pairs {
            if let Some((row, column)) = places[t as usize].zip(places[p as usize]) {
                matrix[row * size + column] = cast(weight);
            }
        }
        let square = numpy::ndarray::Array2::from_shape_vec([size; 2], matrix)
            .expect("the length fits the shape");
        Ok(PyArray2::from_owned_array(py, square).into_any())
    }
}

#[pyfunction]
#[pyo3(signature = (y_true, y_pred, weights, with_matrix, /))]
pub fn count_labels(
    y_true: &Bound<PyAny>,
    y_pred: &Bound<PyAny>,
    weights: Option<&Bound<PyAny>>,
    with_matrix: bool,
) -> PyResult<LabelCounts> {
    with_labelled(y_true, y_pred, weights, |labelled| {
        labelled.count(with_matrix)
    })
    .map(LabelCounts)
}

#[inline]
fn with_labelled<T: Send>(
    y_true: &Bound<PyAny>,
    y_pred: &Bound<PyAny>,
    weights: Option<&Bound<PyAny>>,
    kernel: impl Send + FnOnce(&Labelled) -> Result<T>,
) -> PyResult<T> {
    let truth = Array::new("y_true", y_true)?;
    let (predicted, weights) = (truth.beside("y_pred", y_pred)?, truth.weights(weights)?);
    let labelled = Labelled {
        truth: truth.vector()?,
        predicted: predicted.vector()?,
        weights: optional_vector(&weights)?,
    };
    run(y_true.py(), truth.rows(), || kernel(&labelled))
}

#[pyfunction]
#[pyo3(signature = (y_true, y_pred, /))]
pub fn count_matches(y_true: &Bound<PyAny>, y_pred: &Bound<PyAny>) -> PyResult<Option<usize>> {
    with_labelled(y_true, y_pred, None, |labelled| labelled.matches())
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

#[derive(FromPyObject)]
pub enum IndicatorArgument<'py> {
    /// The matrix, and its negative and positive label.
    Dense(Bound<'py, PyAny>, i64, i64),
    /// Row starts and label numbers.
    Sparse(Bound<'py, PyAny>, Bound<'py, PyAny>),
}

#[pyfunction]
#[pyo3(signature = (y_true, y_pred, shape, weights, by_row, /))]
pub fn count_indicators<'py>(
    py: Python<'py>,
    y_true: IndicatorArgument,
    y_pred: IndicatorArgument,
    shape: (usize, usize),
    weights: Option<&Bound<PyAny>>,
    by_row: bool,
) -> PyResult<CountArrays<'py>> {
    use IndicatorArgument as Argument;
    let (rows, width) = shape;
    let weights = weights
        .map(|weights| Array::new("sample_weight", weights))
        .transpose()?;
    let weights = optional_vector(&weights)?;
    let count = |indicators: Indicators, shape_agrees: bool| {
        if !shape_agrees || weights.is_some_and(|weights| weights.len() != rows) {
            return Err(pyo3::exceptions::PyValueError::new_err("the shapes differ"));
        }
        let counts = run(py, rows * width, || match by_row {
            true => indicators.by_row(width),
            false => indicators.by_label(width, weights),
        })?;
        count_arrays(py, &counts)
    };
    match (&y_true, &y_pred) {
        (
            Argument::Dense(t, t_negative, t_positive),
            Argument::Dense(p, p_negative, p_positive),
        ) => {
            let (t, p) = (Array::new("y_true", t)?, Array::new("y_pred", p)?);
            let dense = |matrix, &negative, &positive| Dense {
                matrix,
                negative,
                positive,
            };
            let pair = [
                dense(t.matrix()?, t_negative, t_positive),
                dense(p.matrix()?, p_negative, p_positive),
            ];
            count(
                Indicators::Dense(pair),
                [&t, &p]
                    .iter()
                    .all(|side| (side.rows(), side.width()) == shape),
            )
        }
        (Argument::Sparse(t_starts, t_labels), Argument::Sparse(p_starts, p_labels)) => {
            let t = [
                Array::new("y_true", t_starts)?,
                Array::new("y_true", t_labels)?,
            ];
            let p = [
                Array::new("y_pred", p_starts)?,
                Array::new("y_pred", p_labels)?,
            ];
            let pair = [&t, &p].map(|[starts, labels]| Sparse {
                row_starts: starts.values(),
                labels: labels.values(),
            });
            count(
                Indicators::Sparse(pair),
                pair.iter().all(|side| side.row_starts.len() == rows + 1),
            )
        }
        _ => Err(pyo3::exceptions::PyTypeError::new_err(
            "both must be dense, or both sparse",
        )),
    }
}

#[pyfunction]
#[pyo3(signature = (y_true, /))]
pub fn number_kinds(y_true: &Bound<PyAny>) -> PyResult<(bool, bool)> {
    let array = Array::new("y_true", y_true)?;
    let column = array.values();
    let kinds = run(y_true.py(), column.len(), || {
        Ok(labels::number_kinds(column))
    })?;
    Ok((kinds.has_fraction, kinds.beyond_binary))
}
