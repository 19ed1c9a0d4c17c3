use numpy::{Element, PyReadonlyArray1};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::arrays::{Array, Floats, export};
use super::run;
use super::survey::WantedArgument;
use crate::bootstrap::{Bootstrap, Curve, Sum};
use crate::ranking::{self, Ranked};

type Vector<'py, T> = PyReadonlyArray1<'py, T>;

fn require(holds: bool) -> PyResult<()> {
    holds
        .then_some(())
        .ok_or_else(|| PyValueError::new_err("the arrays do not fit together"))
}

fn slice<'a, T: Element>(vector: &'a Vector<T>, len: usize) -> PyResult<&'a [T]> {
    let values = vector.as_slice()?;
    require(values.len() == len && len <= Ranked::MOST_ROWS).map(|()| values)
}

fn codes<'a>(vector: &'a Vector<u32>, len: usize, count: usize) -> PyResult<&'a [u32]> {
    let codes = slice(vector, len)?;
    require(codes.iter().all(|&code| (code as usize) < count)).map(|()| codes)
}

#[derive(FromPyObject)]
pub struct Design<'py>(
    Vec<usize>,
    Option<Vector<'py, u32>>,
    Option<Vector<'py, f64>>,
    usize,
    u64,
);

#[derive(FromPyObject)]
pub struct SumArgument<'py>(Option<Vector<'py, u32>>, usize, Option<Vector<'py, f64>>);

#[pyfunction]
#[pyo3(signature = (design, sums, curves, wanted, /))]
pub fn bootstrap<'py>(
    py: Python<'py>,
    design: Design,
    sums: Vec<SumArgument>,
    curves: Vec<(Vector<u8>, Bound<PyAny>, usize)>,
    wanted: WantedArgument,
) -> PyResult<Floats<'py>> {
    let Design(group_ends, clusters, weights, resamples, seed) = &design;
    let rows = group_ends.last().copied().unwrap_or(0);
    require(
        group_ends.first() > Some(&0)
            && group_ends.is_sorted_by(|a, b| a < b)
            && *resamples > 0
            && !sums.is_empty(),
    )?;
    let scores = curves
        .iter()
        .map(|(_, scores, _)| Array::new("y_score", scores))
        .collect::<PyResult<Vec<_>>>()?;
    let mut job = Bootstrap {
        group_ends,
        clusters: clusters
            .as_ref()
            .map(|clusters| codes(clusters, rows, rows))
            .transpose()?,
        weights: weights
            .as_ref()
            .map(|weights| slice(weights, rows))
            .transpose()?,
        sums: Vec::new(),
        curves: Vec::new(),
        wanted: wanted.into(),
        resamples: *resamples,
        seed: *seed,
    };
    for SumArgument(cells, count, values) in &sums {
        job.sums.push(Sum {
            cells: cells
                .as_ref()
                .map(|cells| codes(cells, rows, *count))
                .transpose()?
                .zip(Some(*count)),
            values: values
                .as_ref()
                .map(|values| slice(values, rows))
                .transpose()?,
        });
    }
    for ((flags, _, width), scores) in curves.iter().zip(&scores) {
        require(scores.rows() == rows * width)?;
        job.curves.push(Curve {
            flags: slice(flags, rows * width)?,
            scores: scores.matrix()?.column(0),
            width: *width,
        });
    }
    Ok(export(py, run(py, rows * resamples, || job.run())?))
}

#[pyfunction]
#[pyo3(signature = (flags, y_score, /))]
pub fn placements<'py>(flags: Vector<u8>, y_score: &Bound<'py, PyAny>) -> PyResult<Floats<'py>> {
    let array = Array::new("y_score", y_score)?;
    let (flags, scores) = (slice(&flags, array.rows())?, array.vector()?);
    Ok(export(
        y_score.py(),
        run(y_score.py(), flags.len(), || {
            ranking::placements(flags, scores)
        })?,
    ))
}
