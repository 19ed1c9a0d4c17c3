//! The retained rows: their resamples, and what paired tests read of them.

use numpy::PyArrayMethods;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use super::dicts::export_rows;
use super::finishing::cuts_in;
use crate::engine;
use crate::python::arrays::{export, export_owned};
use crate::python::run;

type Object<'py> = Bound<'py, PyAny>;

#[pyclass(module = "quickscore._core")]
pub struct Resampler(pub(super) engine::Resampler);

impl Resampler {
    /// Requires one score for each row.
    fn require_curve(&self) -> PyResult<usize> {
        let rows = self.0.lanes.first().map(|(flags, _)| flags.len());
        let rows = rows.filter(|&rows| rows == self.0.rows.len);
        rows.ok_or_else(|| PyValueError::new_err("the rows have no curve"))
    }
}

#[pymethods]
impl Resampler {
    #[getter]
    fn groups(&self) -> usize {
        self.0.groups()
    }

    #[getter]
    fn figures(&self) -> usize {
        self.0.figures()
    }

    fn rebin(&mut self, cuts: &Object, bins: usize) -> PyResult<()> {
        let cuts = cuts_in(cuts, bins)?;
        let is_whole = cuts.keys.len() == self.groups() * (bins - 1) && bins == self.figures();
        if self.require_curve()? != self.0.rows.bins.len() || !is_whole {
            return Err(PyValueError::new_err("the cuts do not suit the rows"));
        }
        self.0.rebin(&cuts);
        Ok(())
    }

    fn run<'py>(
        &self,
        py: Python<'py>,
        first: usize,
        count: usize,
        resamples: usize,
        seed: u64,
        min_units: usize,
    ) -> PyResult<(Object<'py>, Vec<usize>)> {
        let groups = first.min(self.groups())..first.saturating_add(count).min(self.groups());
        let shape = [groups.len(), resamples, self.figures(), 3];
        if shape.contains(&0) {
            return Err(PyValueError::new_err("there is nothing to resample"));
        }
        let (found, units) = run(py, self.0.rows.len * resamples, || {
            self.0.run(groups, resamples, seed, min_units)
        })?;
        let floats = bytemuck::cast_vec::<_, [f64; 3]>(found).into_flattened();
        Ok((export(py, floats).reshape(shape)?.into_any(), units))
    }

    fn rows<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let rows = export_rows(py, &self.0.rows)?;
        let lanes = self
            .0
            .lanes
            .iter()
            .map(|(_, scores)| export_owned(py, scores.clone()));
        rows.set_item("scores", lanes.collect::<PyResult<Vec<_>>>()?)?;
        let ends = self.0.group_ends.iter().map(|&end| end as i64);
        rows.set_item("ends", export(py, crate::memory::collect(ends)?))
            .map(|()| rows)
    }
}
