use numpy::PyArray1;
use pyo3::prelude::*;

use super::arrays::{Array, export, optional_vector};
use super::run;
use crate::fault::Result;
use crate::labels::Binary;
use crate::ranking::Scored;

/// The negative label, if only one is allowed, and the positive.
type Classes = (Option<i64>, i64);

fn with_scored<T: Send>(
    y_true: &Bound<PyAny>,
    (negative, positive): Classes,
    y_score: &Bound<PyAny>,
    weights: Option<&Bound<PyAny>>,
    kernel: impl Send + FnOnce(&Scored) -> Result<T>,
) -> PyResult<T> {
    let truth = Array::new("y_true", y_true)?;
    let (scores, weights) = (truth.beside("y_pred", y_score)?, truth.weights(weights)?);
    let scored = Scored {
        classes: Binary {
            labels: truth.vector()?,
            positive,
            negative,
        },
        scores: scores.vector()?,
        weights: optional_vector(&weights)?,
    };
    run(y_true.py(), truth.rows(), || kernel(&scored))
}

#[pyfunction]
#[pyo3(signature = (y_true, classes, y_score, weights, /))]
pub fn roc_auc(
    y_true: &Bound<PyAny>,
    classes: Classes,
    y_score: &Bound<PyAny>,
    weights: Option<&Bound<PyAny>>,
) -> PyResult<(f64, f64, f64, bool)> {
    with_scored(y_true, classes, y_score, weights, |scored| {
        if scored.weights.is_none() {
            let pairs = scored.pairs()?;
            return Ok((
                pairs.roc_auc(),
                pairs.rows[0] as f64,
                pairs.rows[1] as f64,
                false,
            ));
        }
        let areas = scored.areas()?;
        Ok((
            areas.roc_auc(),
            areas.weights[0],
            areas.weights[1],
            areas.turns_back,
        ))
    })
}

type Floats<'py> = Bound<'py, PyArray1<f64>>;

#[pyfunction]
#[pyo3(signature = (y_true, classes, y_score, weights, thin, /))]
pub fn roc_curve<'py>(
    y_true: &Bound<'py, PyAny>,
    classes: Classes,
    y_score: &Bound<PyAny>,
    weights: Option<&Bound<PyAny>>,
    thin: bool,
) -> PyResult<([Floats<'py>; 3], [f64; 2])> {
    let (arrays, weights) = with_scored(y_true, classes, y_score, weights, |scored| {
        let mut curve = scored.curve()?;
        if thin {
            curve.thin_equal_steps();
        }
        let weights = curve.weights();
        Ok((curve.roc()?, weights))
    })?;
    Ok((arrays.map(|values| export(y_true.py(), values)), weights))
}
