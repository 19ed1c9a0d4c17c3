//! The intervals of one metric, for any number of groups at once.

use bytemuck::Pod;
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
    fn span(&self) -> f64 {
        self.0.range[1] - self.0.range[0]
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

    fn ends<'py>(&self, bases: PyReadonlyArray2<'py, f64>, z: f64) -> PyResult<Object<'py>> {
        let (py, bases) = (bases.py(), bases_in(&bases)?);
        for_each_group(py, bases.len(), 64, |at, _| self.0.ends(&bases[at], z))
    }

    fn resampled<'py>(
        &self,
        bases: PyReadonlyArray2<'py, f64>,
        some: Resamples,
    ) -> PyResult<Object<'py>> {
        let (py, bases) = (bases.py(), bases_in(&bases)?);
        let some = some.read(bases.len())?;
        for_each_group(py, bases.len(), some.resamples, |at, [space, _]| {
            let (units, row_weight) = some.units(at);
            bases[at].resampled(&self.0, some.draws(at, space), units, row_weight)
        })
    }

    fn difference<'py>(
        &self,
        ours: PyReadonlyArray2<'py, f64>,
        theirs: PyReadonlyArray2<f64>,
        correlations: PyReadonlyArray1<f64>,
        z: f64,
    ) -> PyResult<Object<'py>> {
        let (both, correlations) = (
            [bases_in(&ours)?, bases_in(&theirs)?],
            correlations.as_slice()?,
        );
        if both.map(<[Basis]>::len) != [correlations.len(); 2] {
            return Err(mismatch());
        }
        for_each_group(ours.py(), correlations.len(), 2048, |at, _| {
            self.0
                .difference(both.map(|own| own[at]), correlations[at], z)
        })
    }

    fn resampled_difference<'py>(
        &self,
        ours: PyReadonlyArray2<'py, f64>,
        theirs: PyReadonlyArray2<f64>,
        resamples: [Resamples; 2],
        z: f64,
    ) -> PyResult<Object<'py>> {
        let both = [bases_in(&ours)?, bases_in(&theirs)?];
        let (own, other) = (
            resamples[0].read(both[1].len())?,
            resamples[1].read(both[1].len())?,
        );
        if both[0].len() != both[1].len() {
            return Err(mismatch());
        }
        for_each_group(
            ours.py(),
            both[0].len(),
            2048 + own.resamples,
            |at, [first, second]| {
                let (draws, (units, row_weight)) = (
                    [own.draws(at, first), other.draws(at, second)],
                    own.units(at),
                );
                self.0
                    .resampled_difference(both.map(|own| own[at]), draws, units, row_weight, z)
            },
        )
    }
}

/// An array with a row of floats for each group. Each takes about as long as `work` values do.
fn for_each_group<T: Pod + Send>(
    py: Python,
    groups: usize,
    work: usize,
    find: impl Fn(usize, &mut [Vec<Draw>; 2]) -> T + Sync,
) -> PyResult<Object> {
    const TASK_WORK: usize = 32 * 1024;
    let (each, width) = (
        TASK_WORK.div_ceil(work.max(1)),
        size_of::<T>() / size_of::<f64>(),
    );
    let mut found = memory::zeroed::<f64>(groups * width)?;
    let rows = bytemuck::cast_slice_mut::<_, T>(&mut found);
    run(py, groups * work, || {
        let tasks = parallel::ranges(0..groups, each).zip(rows.chunks_mut(each));
        parallel::map_with(tasks, usize::MAX, |space, (groups, rows)| {
            groups
                .zip(rows)
                .for_each(|(at, row)| *row = find(at, space));
            Ok(())
        })
    })?;
    Ok(export(py, found).reshape([groups, width])?.into_any())
}

/// What a resampler gave for some groups, the figure to read of it, and any weights of their rows.
#[derive(FromPyObject)]
struct Resamples<'py>(
    PyReadonlyArray4<'py, f64>,
    Vec<f64>,
    usize,
    Option<Vec<f64>>,
);

struct Figure<'a> {
    /// From its first, with those of the other figures between.
    draws: &'a [Draw],
    resamples: usize,
    figures: usize,
    units: &'a [f64],
    row_weights: Option<&'a [f64]>,
}

impl Resamples<'_> {
    fn read(&self, groups: usize) -> PyResult<Figure<'_>> {
        let Self(all, units, figure, row_weights) = self;
        let (shape, row_weights) = (all.shape(), row_weights.as_deref());
        let lengths = [
            shape[0],
            units.len(),
            row_weights.map_or(groups, <[f64]>::len),
        ];
        if lengths != [groups; 3] || shape[3] != 3 || *figure >= shape[2] || shape.contains(&0) {
            return Err(mismatch());
        }
        let draws = &bytemuck::cast_slice(all.as_slice()?)[*figure..];
        Ok(Figure {
            draws,
            resamples: shape[1],
            figures: shape[2],
            units,
            row_weights,
        })
    }
}

impl Figure<'_> {
    fn draws<'a>(&self, group: usize, space: &'a mut Vec<Draw>) -> &'a [Draw] {
        let own = &self.draws[group * self.resamples * self.figures..];
        space.clear();
        space.extend((0..self.resamples).map(|number| own[number * self.figures]));
        space
    }

    fn units(&self, group: usize) -> (f64, Option<f64>) {
        (self.units[group], self.row_weights.map(|own| own[group]))
    }
}
