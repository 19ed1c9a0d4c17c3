//! The bindings for the figures, tables and curves of a finished accumulator.

use std::sync::Arc;

use numpy::{PyArrayMethods, PyReadonlyArray1, PyReadonlyArrayDyn};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

use super::dicts::copied;
use super::intervals::export_bases;
use crate::column::{BLOCK, Dtype, Owned};
use crate::engine::{self, Confusion, Swept};
use crate::python::arrays::{contiguous, export, export_owned};
use crate::python::run;
use crate::ranking::{ByClass, CurvePoints, Point};
use crate::{formulas, memory, parallel};

type Object<'py> = Bound<'py, PyAny>;

/// The series, the scores, the false positives and the true positives.
fn export_points<'py>(
    py: Python<'py>,
    points: &[(usize, Point)],
    dtype: Dtype,
) -> PyResult<Object<'py>> {
    let series = memory::collect(points.iter().map(|&(series, _)| series as i64))?;
    let scores = Owned::from_keys(dtype, points.iter().map(|(_, point)| point.key))?;
    let fp = memory::collect(points.iter().map(|(_, point)| point.false_positives))?;
    let tp = memory::collect(points.iter().map(|(_, point)| point.true_positives))?;
    (
        export(py, series),
        export_owned(py, scores)?,
        export(py, fp),
        export(py, tp),
    )
        .into_bound_py_any(py)
}

#[pyclass(frozen, module = "quickscore._core")]
pub struct Finished {
    pub(super) inner: engine::Finished,
    pub(super) plan: Arc<engine::Plan>,
    pub(super) dtype: Dtype,
}

#[pymethods]
impl Finished {
    #[getter]
    fn overall(&self) -> Vec<f64> {
        self.inner.figures[0].clone()
    }

    fn groups<'py>(&self, py: Python<'py>, order: PyReadonlyArray1<i64>) -> PyResult<Object<'py>> {
        let (figures, width, order) = (
            &self.inner.figures[1],
            self.inner.figures[0].len(),
            order.as_slice()?,
        );
        let mut columns = memory::zeroed::<f64>(width * order.len())?;
        if order
            .iter()
            .any(|&group| group as usize >= figures.len() / width)
        {
            return Err(PyValueError::new_err("no such group"));
        }
        run(py, columns.len(), || {
            let tasks = columns.chunks_mut(order.len().max(1)).enumerate();
            parallel::map_with(tasks, order.len() / BLOCK / 16, |(), (figure, column)| {
                for (slot, &group) in column.iter_mut().zip(order) {
                    *slot = figures[group as usize * width + figure];
                }
                Ok(())
            })
        })?;
        Ok(export(py, columns)
            .reshape([width, order.len()])?
            .into_any())
    }

    #[getter]
    fn ranking(&self) -> Option<(f64, ByClass<f64>)> {
        let is_whole = self.plan.sweeps.first()?.request.max_fpr.is_none();
        let curve = self.inner.curves[0].table.first().filter(|_| is_whole)?;
        Some((formulas::roc_auc(curve), curve.weights))
    }

    fn areas<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        let curves = &self.inner.curves[0].table;
        let areas = memory::collect(curves.iter().map(|curve| {
            let [negatives, positives] = curve.weights;
            let precision = formulas::average_precision(curve);
            [formulas::roc_auc(curve), precision, negatives, positives]
        }))?;
        let areas = export(py, areas.into_flattened());
        Ok(areas.reshape([curves.len(), 4])?.into_any())
    }

    fn classes<'py>(&self, py: Python<'py>, by_group: bool) -> PyResult<Object<'py>> {
        copied(py, &self.inner.classes[usize::from(by_group)])
    }

    fn confusion<'py>(&self, py: Python<'py>) -> PyResult<Option<Object<'py>>> {
        let exported = |confusion: &Confusion| {
            let cells: Vec<_> = memory::try_collect(confusion.cells().map(PyResult::Ok))?;
            let places = memory::collect(cells.iter().map(|cell| [cell.0, cell.1]))?;
            let weights = memory::collect(cells.iter().map(|cell| cell.2))?;
            let places = export(py, places.into_flattened()).reshape([cells.len(), 2])?;
            (places, export(py, weights)).into_bound_py_any(py)
        };
        self.inner.confusion.as_ref().map(exported).transpose()
    }

    fn query_counts(&self, by_group: bool) -> [u64; 3] {
        let scores = self.inner.queries[usize::from(by_group)].as_ref();
        scores.map_or([0; 3], |own| own.counts)
    }

    fn queries<'py>(
        &self,
        py: Python<'py>,
        by_group: bool,
    ) -> PyResult<Option<Bound<'py, PyDict>>> {
        super::queries::table(py, &self.inner, &self.plan, by_group)
    }

    #[getter]
    fn groups_lacking_curves(&self) -> usize {
        self.inner.groups_lacking_curves
    }

    fn scatter<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        copied(py, self.inner.scatter.points.as_flattened())
    }

    fn bins<'py>(&self, py: Python<'py>, by_group: bool) -> PyResult<Object<'py>> {
        let bins = &self.inner.bins[usize::from(by_group)];
        let sums = memory::collect(
            bins.iter()
                .map(|bin| [bin.weight, bin.positives, bin.expected]),
        )?;
        let shape = [
            bins.len() / self.plan.settings.bins,
            self.plan.settings.bins,
            3,
        ];
        Ok(export(py, sums.into_flattened()).reshape(shape)?.into_any())
    }

    fn gains<'py>(&self, py: Python<'py>, by_group: bool) -> PyResult<(Object<'py>, Object<'py>)> {
        let Swept { table, points, .. } = &self.inner.curves[usize::from(by_group)];
        let weights = memory::collect(table.iter().map(|curve| curve.weights))?;
        Ok((
            export_points(py, &points.gains, self.dtype)?,
            export(py, weights.into_flattened()).into_any(),
        ))
    }

    fn frontier<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        export_points(py, &self.inner.curves[0].points.frontier, self.dtype)
    }

    fn bases<'py>(&self, py: Python<'py>, by_group: bool, metric: usize) -> PyResult<Object<'py>> {
        let all = self.inner.bases[usize::from(by_group)].iter().copied();
        let own = all.skip(metric).step_by(self.inner.bases[0].len().max(1));
        export_bases(py, memory::collect(own)?)
    }

    fn sketch<'py>(&self, py: Python<'py>, by_group: bool) -> PyResult<Object<'py>> {
        let points = run(py, usize::MAX, || self.inner.sketch(&self.plan, by_group))?;
        export_points(py, &points.sketch, self.dtype)
    }
}

/// The result of a range, as arrays that can travel: its first series, the bytes of its table, and
/// for each list of points their series, their keys and their weights.
#[derive(FromPyObject)]
pub struct SweptParts<'py>(
    usize,
    #[pyo3(from_py_with = contiguous)] PyReadonlyArrayDyn<'py, u64>,
    Vec<Object<'py>>,
);

impl SweptParts<'_> {
    pub fn export(py: Python, first: usize, mut swept: Swept) -> PyResult<Bound<PyTuple>> {
        let table = memory::collect(bytemuck::cast_slice::<_, u64>(&swept.table).iter().copied())?;
        let words = |&(series, point): &(usize, Point)| {
            [
                series as u64,
                point.key as u64,
                point.false_positives.to_bits(),
                point.true_positives.to_bits(),
            ]
        };
        let lists = swept
            .points
            .lists()
            .map(|points| export(py, points.iter().flat_map(words).collect()));
        (first, export(py, table), lists).into_pyobject(py)
    }

    pub fn merge_into(&self, whole: &mut Swept) -> PyResult<()> {
        let table = bytemuck::try_cast_slice(self.1.as_slice()?)
            .map_err(|_| PyValueError::new_err("the table is damaged"))?;
        let mut points = CurvePoints::default();
        for (list, words) in points.lists().into_iter().zip(&self.2) {
            let point = |&[series, key, fp, tp]: &[u64; 4]| {
                (
                    series as usize,
                    Point {
                        key: key as i64,
                        false_positives: f64::from_bits(fp),
                        true_positives: f64::from_bits(tp),
                    },
                )
            };
            *list = memory::collect(
                contiguous::<u64>(words)?
                    .as_slice()?
                    .as_chunks()
                    .0
                    .iter()
                    .map(point),
            )?;
        }
        Ok(whole.merge(self.0, table, points)?)
    }
}
