//! The intervals of one metric, for any number of groups at once.

use numpy::{
    PyArrayMethods, PyReadonlyArray1, PyReadonlyArray2, PyReadonlyArray4, PyUntypedArrayMethods,
};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::plan::Metric;
use crate::intervals::{self, Basis, Draw, Shape};
use crate::python::arrays::export;
use crate::python::run;
use crate::{memory, parallel};

type Object<'py> = Bound<'py, PyAny>;

const FIELDS: usize = size_of::<Basis>() / size_of::<f64>();
const TASK_BASES: usize = 1024;

fn mismatch() -> PyErr {
    PyValueError::new_err("the arrays do not suit each other")
}

fn bases_in<'a>(array: &'a PyReadonlyArray2<f64>) -> PyResult<&'a [Basis]> {
    let is_suited = array.is_c_contiguous() && array.shape()[1] == FIELDS;
    let found = bytemuck::try_cast_slice(array.as_slice()?).ok();
    found.filter(|_| is_suited).ok_or_else(mismatch)
}

pub(super) fn export_bases(py: Python, bases: Vec<Basis>) -> PyResult<Object> {
    let shape = [bases.len(), FIELDS];
    let floats = bytemuck::cast_vec::<_, [f64; FIELDS]>(bases).into_flattened();
    Ok(export(py, floats).reshape(shape)?.into_any())
}

#[pyclass(frozen, module = "quickscore._core")]
pub struct Model(intervals::Model);

#[pymethods]
impl Model {
    #[new]
    fn new(metric: &Metric, has_two_classes: bool, has_probabilities: bool) -> Self {
        Self(metric.0.model(has_two_classes, has_probabilities))
    }

    #[getter]
    fn range(&self) -> [f64; 2] {
        self.0.range
    }

    #[getter]
    fn is_of_shares(&self) -> bool {
        !matches!(self.0.shape, Shape::Mean | Shape::RootMean | Shape::Other)
    }

    fn normal(&self) -> Self {
        Self(intervals::Model {
            shape: Shape::Mean,
            ..self.0
        })
    }

    #[staticmethod]
    fn bases_of_shares<'py>(
        shares: PyReadonlyArray1<'py, f64>,
        trials: PyReadonlyArray1<f64>,
    ) -> PyResult<Object<'py>> {
        let pairs = shares.as_slice()?.iter().zip(trials.as_slice()?);
        export_bases(
            shares.py(),
            memory::collect(pairs.map(|(&share, &trials)| Basis::of_share(share, trials)))?,
        )
    }

    fn ends<'py>(
        &self,
        bases: PyReadonlyArray2<'py, f64>,
        z: PyReadonlyArray1<f64>,
    ) -> PyResult<Object<'py>> {
        let (py, bases, z) = (bases.py(), bases_in(&bases)?, z.as_slice()?);
        if z.len() != 1 && z.len() != bases.len() {
            return Err(mismatch());
        }
        let mut ends = memory::zeroed::<[f64; 2]>(bases.len())?;
        run(py, 64 * bases.len(), || {
            let tasks =
                parallel::ranges(0..bases.len(), TASK_BASES).zip(ends.chunks_mut(TASK_BASES));
            parallel::map(tasks, |(cells, ends)| {
                let own = cells.zip(ends);
                own.for_each(|(at, ends)| *ends = self.0.ends(&bases[at], z[at.min(z.len() - 1)]));
                Ok(())
            })
        })?;
        Ok(export(py, ends.into_flattened())
            .reshape([bases.len(), 2])?
            .into_any())
    }

    fn resampled<'py>(
        &self,
        bases: PyReadonlyArray2<'py, f64>,
        draws: PyReadonlyArray4<f64>,
        figure: usize,
        units: Vec<f64>,
        row_weights: Option<Vec<f64>>,
    ) -> PyResult<Object<'py>> {
        let (py, bases, &[groups, resamples, figures, _]) =
            (bases.py(), bases_in(&bases)?, draws.shape())
        else {
            return Err(mismatch());
        };
        let all: &[Draw] = bytemuck::try_cast_slice(draws.as_slice()?).map_err(|_| mismatch())?;
        let lengths = [
            bases.len(),
            units.len(),
            row_weights.as_ref().map_or(groups, Vec::len),
        ];
        if lengths != [groups; 3] || figure >= figures || all.len() != groups * resamples * figures
        {
            return Err(mismatch());
        }
        let found = (0..groups).map(|group| {
            let own = all[group * resamples * figures..][..resamples * figures]
                .iter()
                .copied();
            let row_weight = row_weights.as_ref().map(|own| own[group]);
            bases[group].resampled(
                &self.0,
                own.skip(figure).step_by(figures),
                units[group],
                row_weight,
            )
        });
        export_bases(py, memory::collect(found)?)
    }
}
