//! The bindings for DeLong's paired test.

use std::collections::HashMap;

use numpy::PyReadonlyArray1;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::arrays::{Array, Floats, export};
use super::run;
use crate::ranking::{self, ByClass, Curves, RankOffset};

/// A curve, the weight of each class above some of its rows, and that of all its rows.
#[derive(FromPyObject)]
pub struct Offset(usize, ByClass<f64>, ByClass<f64>);

impl Offset {
    pub fn of_curve(self) -> (usize, RankOffset) {
        let Self(curve, above, all) = self;
        (
            curve,
            RankOffset {
                above,
                all: Some(all),
            },
        )
    }
}

#[derive(FromPyObject)]
pub struct CurveArrays<'py>(
    PyReadonlyArray1<'py, u8>,
    PyReadonlyArray1<'py, f64>,
    Vec<usize>,
);

impl CurveArrays<'_> {
    /// `lengths` are those of other columns of the same rows.
    fn beside(&self, lengths: &[usize]) -> PyResult<Curves<'_>> {
        let (flags, counts, ends) = (self.0.as_slice()?, self.1.as_slice()?, &self.2[..]);
        let is_sound = ends.is_sorted()
            && ends.last().copied().unwrap_or(0) == flags.len()
            && [0, flags.len()].contains(&counts.len())
            && lengths.iter().all(|&len| len == flags.len());
        let curves = is_sound.then_some(Curves {
            flags,
            counts,
            ends,
        });
        curves.ok_or_else(|| PyValueError::new_err("the columns do not suit the curves"))
    }
}

#[pyfunction]
#[pyo3(signature = (curves, scores, offsets, /))]
pub fn placements<'py>(
    curves: CurveArrays,
    scores: &Bound<'py, PyAny>,
    offsets: Vec<Offset>,
) -> PyResult<Floats<'py>> {
    let (py, scores) = (scores.py(), Array::new("y_score", scores)?);
    let (scores, curves) = (scores.vector()?, curves.beside(&[scores.rows()])?);
    let offsets: HashMap<_, _> = offsets.into_iter().map(Offset::of_curve).collect();
    let offset = |curve| offsets.get(&curve).copied().unwrap_or_default();
    let found = run(py, scores.len(), || {
        ranking::placements(curves, scores, offset)
    })?;
    Ok(export(py, found))
}

#[pyfunction]
#[pyo3(signature = (curves, ours, theirs, /))]
pub fn gap_sums<'py>(
    curves: CurveArrays,
    ours: PyReadonlyArray1<'py, f64>,
    theirs: PyReadonlyArray1<f64>,
) -> PyResult<Floats<'py>> {
    let (py, both) = (ours.py(), [ours.as_slice()?, theirs.as_slice()?]);
    let curves = curves.beside(&both.map(<[f64]>::len))?;
    let sums = run(py, both[0].len(), || ranking::gap_sums(curves, both))?;
    Ok(export(py, sums.into_flattened().into_flattened()))
}
