//! The bindings for curves, areas and quantiles.

use numpy::PyArray1;
use pyo3::prelude::*;

use super::arrays::{Array, Classes, Floats, binary, export, optional_vector};
use super::sums::with_outputs;
use super::{run, unknown};
use crate::fault::{Fault, Result};
use crate::ranking::{self, Discounts, Measure, Measured, Scored, each_series};
use crate::sums::{Term, first_fault};

pub fn with_scored<T: Send>(
    y_true: &Bound<PyAny>,
    classes: Classes,
    y_score: &Bound<PyAny>,
    weights: Option<&Bound<PyAny>>,
    kernel: impl Send + FnOnce(&Scored) -> Result<T>,
) -> PyResult<T> {
    let truth = Array::new("y_true", y_true)?;
    let (scores, weights) = (truth.beside("y_pred", y_score)?, truth.weights(weights)?);
    let scored = Scored {
        classes: binary(truth.vector()?, classes),
        scores: scores.vector()?,
        weights: optional_vector(&weights)?,
    };
    run(y_true.py(), truth.rows(), || kernel(&scored))
}

fn named_measure(name: &str, max_fpr: f64) -> PyResult<Measure> {
    Ok(match name {
        "roc_auc" => Measure::RocAuc { max_fpr },
        "average_precision" => Measure::AveragePrecision,
        "misranked" => Measure::Misranked,
        "coverage" => Measure::Coverage,
        _ => return Err(unknown("measure", name)),
    })
}

#[pyfunction]
#[pyo3(signature = (name, max_fpr, y_true, classes, y_score, weights, /))]
pub fn measure(
    name: &str,
    max_fpr: f64,
    y_true: &Bound<PyAny>,
    classes: Classes,
    y_score: &Bound<PyAny>,
    weights: Option<&Bound<PyAny>>,
) -> PyResult<(f64, f64, f64, bool)> {
    let measure = named_measure(name, max_fpr)?;
    let found = with_scored(y_true, classes, y_score, weights, |scored| {
        scored.measure(measure)
    })?;
    Ok((
        found.value,
        found.weights[0],
        found.weights[1],
        found.turns_back,
    ))
}

#[pyfunction]
#[pyo3(signature = (name, max_fpr, y_true, classes, y_score, weights, by_row, /))]
pub fn measure_each<'py>(
    name: &str,
    max_fpr: f64,
    y_true: &Bound<'py, PyAny>,
    classes: Vec<Classes>,
    y_score: &Bound<PyAny>,
    weights: Option<&Bound<PyAny>>,
    by_row: bool,
) -> PyResult<(Floats<'py>, Floats<'py>, Floats<'py>, bool)> {
    let (py, measure) = (y_true.py(), named_measure(name, max_fpr)?);
    let truth = Array::new("y_true", y_true)?;
    let (scores, weights) = (truth.beside("y_pred", y_score)?, truth.weights(weights)?);
    // One column of labels serves every class, each with its own entry in `classes`.
    let (shared, indicators) = match classes.len() {
        1 => (
            None,
            Some(scores.require_width_of(&truth).and(truth.matrix())?),
        ),
        len if len == scores.width() && !by_row => (Some(truth.vector()?), None),
        _ => return Err(unknown("number of classes for", name)),
    };
    let (mut indicators, mut scores) = (indicators, scores.matrix()?);
    if by_row {
        (indicators, scores) = (
            indicators.map(|matrix| matrix.transposed()),
            scores.transposed(),
        );
    }
    let weights = optional_vector(&weights)?.filter(|_| !by_row);
    let found = run(py, scores.rows() * scores.width(), || {
        each_series(scores.width(), scores.rows(), |(), index| {
            let classes = match (shared, indicators) {
                (Some(labels), _) => binary(labels, classes[index]),
                (_, indicators) => binary(indicators.unwrap_or(scores).column(index), classes[0]),
            };
            let scored = Scored {
                classes,
                scores: scores.column(index),
                weights,
            };
            match scored.measure(measure) {
                // A later column may have a bad value in an earlier row.
                Err(fault) if !by_row => Ok(Err(fault)),
                found => found.map(Ok).map_err(|fault| fault.map_row(|_| index)),
            }
        })
    })?;
    let fault = found
        .iter()
        .filter_map(|found| found.err())
        .reduce(Fault::earlier);
    let found: Vec<_> = fault.map_or(Ok(found.into_iter().flatten().collect()), Err)?;
    let array = |part: fn(&Measured) -> f64| export(py, found.iter().map(part).collect());
    let turns_back = found.iter().any(|found| found.turns_back);
    Ok((
        array(|found| found.value),
        array(|found| found.weights[0]),
        array(|found| found.weights[1]),
        turns_back,
    ))
}

/// The curve's arrays, its scores if they are not among those, and the weight of each class.
type CurveParts<'py> = (
    Vec<Floats<'py>>,
    Option<Bound<'py, PyArray1<u64>>>,
    f64,
    f64,
);

#[pyfunction]
#[pyo3(signature = (name, y_true, classes, y_score, weights, thin, /))]
pub fn curve<'py>(
    name: &str,
    y_true: &Bound<'py, PyAny>,
    classes: Classes,
    y_score: &Bound<PyAny>,
    weights: Option<&Bound<PyAny>>,
    thin: bool,
) -> PyResult<CurveParts<'py>> {
    let parts = with_scored(y_true, classes, y_score, weights, |scored| {
        let mut curve = scored.curve()?;
        let weights = curve.weights();
        match name {
            "roc" if thin => curve.thin_equal_steps(),
            "precision_recall" if thin => curve.thin_level_steps(2),
            "det" if thin => curve.thin_level_steps(1),
            _ => {}
        }
        let (scores, arrays) = match name {
            "roc" => (None, curve.roc()?.into()),
            "det" => (None, curve.detection_errors()?.into()),
            "precision_recall" => (Some(curve.scores(true)?), curve.precision_recall()?.into()),
            "confusion" => (Some(curve.scores(false)?), Vec::from(curve.confusion()?)),
            _ => return Ok(None),
        };
        Ok(Some((arrays, scores, weights)))
    })?;
    let (py, (arrays, scores, weights)) =
        (y_true.py(), parts.ok_or_else(|| unknown("curve", name))?);
    let arrays = arrays.into_iter().map(|array| export(py, array)).collect();
    Ok((
        arrays,
        scores.map(|scores| export(py, scores)),
        weights[0],
        weights[1],
    ))
}

#[pyfunction]
#[pyo3(signature = (values, weights, share, /))]
pub fn quantile(
    values: &Bound<PyAny>,
    weights: Option<&Bound<PyAny>>,
    share: f64,
) -> PyResult<Vec<f64>> {
    let array = Array::new("y_true", values)?;
    let weights = array.weights(weights)?;
    let weights = optional_vector(&weights)?;
    let columns = (0..array.width().max(1))
        .map(|index| array.column(index))
        .collect::<PyResult<Vec<_>>>()?;
    run(values.py(), array.rows() * array.width(), || {
        each_series(columns.len(), columns[0].len(), |(), index| {
            ranking::quantile(columns[index], weights, share)
        })
    })
}

#[pyfunction]
#[pyo3(signature = (y_true, y_pred, weights, /))]
pub fn median_errors(
    y_true: &Bound<PyAny>,
    y_pred: &Bound<PyAny>,
    weights: Option<&Bound<PyAny>>,
) -> PyResult<Vec<f64>> {
    with_outputs(y_true, None, y_pred, weights, |outputs| {
        let median = |(): &mut (), index| ranking::error_quantile(&outputs[index], 0.5);
        let terms = std::iter::repeat(&[Term::AbsoluteError][..]);
        each_series(outputs.len(), outputs[0].rows(), median)
            .map_err(|fault| first_fault(fault, outputs, terms))
    })
}

#[pyfunction]
#[pyo3(signature = (y_true, y_score, places, log_base, share_ties, normalize, /))]
pub fn gains<'py>(
    y_true: &Bound<'py, PyAny>,
    y_score: &Bound<PyAny>,
    places: usize,
    log_base: f64,
    share_ties: bool,
    normalize: bool,
) -> PyResult<Floats<'py>> {
    let truth = Array::new("y_true", y_true)?;
    let scores = truth.beside("y_pred", y_score)?;
    scores.require_width_of(&truth)?;
    let (relevance, scores) = (truth.matrix()?.transposed(), scores.matrix()?.transposed());
    let gains = run(y_true.py(), scores.rows() * scores.width(), || {
        let discounts = Discounts::new(places.min(scores.rows()), log_base, share_ties)?;
        each_series(scores.width(), scores.rows(), |scratch, row| {
            let (relevance, scores) = (relevance.column(row), scores.column(row));
            let gain = match normalize {
                true => discounts.normalized_gain(relevance, scores, scratch),
                false => discounts.gain(relevance, scores, scratch),
            };
            gain.map_err(|fault| fault.map_row(|_| row))
        })
    })?;
    Ok(export(y_true.py(), gains))
}
