//! The class `Accumulator`. `_core.pyi` documents its methods.

use std::sync::Arc;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyTuple};

use super::batch::KeyArgument;
use super::dicts::{FieldArrays, export_fields, vector};
use super::disk::run_with_disk;
use super::finished::{Finished, SweptParts};
use super::finishing::{ArrangementArgument, cuts_in};
use super::keys::{Objects, pack, to_python};
use super::plan::Plan;
use super::resampler::Resampler;
use super::{parts, queries};
use crate::engine::{self, Job, Staged, Visit};
use crate::fault::Result;
use crate::memory;
use crate::metrics::{Stat, Value};
use crate::python::arrays::{Floats, export};
use crate::python::placements::Offset;
use crate::python::run;
use crate::ranking::ByClass;
use crate::sums::Moments;

type Object<'py> = Bound<'py, PyAny>;

#[pyclass(module = "quickscore._core")]
pub struct Accumulator {
    pub(super) inner: engine::Accumulator,
    pub(super) objects: Objects,
    /// An update or a merge that waits for [`Self::settle`], which must come before any other use.
    pub(super) staged: Option<Staged>,
}

impl Accumulator {
    /// Wraps a changed copy of `inner`, whose keys still refer to these objects.
    fn with_inner(&self, py: Python, inner: engine::Accumulator) -> PyResult<Self> {
        Ok(Self {
            inner,
            objects: self.objects.copy(py)?,
            staged: None,
        })
    }

    pub(super) fn job(&self, index: usize) -> PyResult<Job> {
        let job = self.inner.jobs().get(index).copied();
        job.ok_or_else(|| PyValueError::new_err("no such job"))
    }

    /// Hands `visit` the whole, with the number that it has for each of these objects.
    pub(super) fn within<T>(
        &self,
        py: Python,
        whole: Option<&Self>,
        visit: impl FnOnce(Option<(&engine::Accumulator, engine::Objects)>) -> PyResult<T>,
    ) -> PyResult<T> {
        let Some(whole) = whole else {
            return visit(None);
        };
        let numbers = self
            .objects
            .list(py)
            .iter()
            .map(|object| whole.objects.find(&object));
        let numbers = numbers.collect::<PyResult<Vec<_>>>()?;
        let objects = |number: i64| {
            numbers
                .get(number as usize)
                .copied()
                .flatten()
                .unwrap_or(-1)
        };
        visit(Some((&whole.inner, &objects)))
    }

    /// Roughly how many values a sweep or a copy would read.
    pub(super) fn size(&self) -> usize {
        (self.inner.rows as usize).saturating_mul(self.inner.plan.lanes.len()) + self.inner.groups()
    }
}

#[pymethods]
impl Accumulator {
    #[new]
    #[pyo3(signature = (plan, labels=Vec::new(), /))]
    fn new(plan: &Plan, labels: Vec<(Object, u32)>) -> PyResult<Self> {
        let (mut inner, mut objects) = (
            engine::Accumulator::new(Arc::clone(&plan.0))?,
            Objects::default(),
        );
        for (label, class) in &labels {
            inner.labels.insert(objects.key(label)?, *class, &plan.0)?;
        }
        Ok(Self {
            inner,
            objects,
            staged: None,
        })
    }

    pub(super) fn settle(&mut self, py: Python, keep: bool) -> PyResult<()> {
        match self.staged.take() {
            Some(staged) if keep => run(py, staged.size(), || self.inner.commit(staged))?,
            Some(staged) => self.inner.abandon(staged),
            None => {}
        }
        Ok(())
    }

    #[getter]
    fn rows(&self) -> u64 {
        self.inner.rows
    }

    #[getter]
    fn weight(&self) -> f64 {
        self.inner.overall.weight(0, self.inner.classes())
    }

    #[getter]
    fn ignored(&self) -> u64 {
        self.inner.facts.ignored
    }

    #[getter]
    fn is_bfloat16(&self) -> bool {
        !self.inner.facts.has_other_than_bfloat16
    }

    #[getter]
    fn groups(&self) -> usize {
        self.inner.groups()
    }

    fn sums_of_squares(&self) -> Option<[f64; 3]> {
        let slots = |stat| self.inner.overall.slots(stat, 0);
        let spread = |value| {
            let moments = bytemuck::cast_slice::<_, Moments>(slots(Stat::Moments(value, 0.0))?);
            Some(moments[0].deviance)
        };
        let squares = slots(Stat::Sum(Value::SQUARED_ERROR))?[0].value();
        Some([squares, spread(Value::ERROR)?, spread(Value::TRUTH)?])
    }

    #[getter]
    fn label_count(&self) -> usize {
        self.inner.labels.keys.len()
    }

    #[getter]
    fn has_spilled(&self) -> bool {
        self.inner.lanes.iter().any(engine::Lane::has_spilled)
    }

    #[getter]
    fn memory(&self) -> usize {
        self.inner.memory()
    }

    fn fork(&mut self, py: Python, more_rows: usize) -> PyResult<Self> {
        let plan = Arc::clone(&self.inner.plan);
        let inner = run_with_disk(py, &plan, self.size(), || self.inner.fork(more_rows))?;
        self.with_inner(py, inner)
    }

    fn replanned(&self, py: Python, plan: &Plan) -> PyResult<Option<Self>> {
        let (ours, theirs) = (&self.inner.plan, &plan.0);
        let is_gathered = (&ours.lanes, &ours.overall) == (&theirs.lanes, &theirs.overall);
        let replanned = || {
            let mut inner = self.inner.clone();
            inner.plan = Arc::clone(theirs);
            self.with_inner(py, inner)
        };
        is_gathered.then(replanned).transpose()
    }

    pub(super) fn emptied(&self, py: Python) -> PyResult<Self> {
        let mut inner = engine::Accumulator::new(Arc::clone(&self.inner.plan))?;
        inner.labels = self.inner.labels.clone();
        inner.make_room_for_totals()?;
        self.with_inner(py, inner)
    }

    pub(super) fn has_every_label(&self) -> bool {
        let (inner, mut classes) = (&self.inner, self.inner.labels.class_of.iter());
        inner.rows > 0 && classes.all(|&class| inner.overall.actual_of(0, class as usize) > 0.0)
    }

    fn labels<'py>(&self, py: Python<'py>) -> PyResult<Vec<Object<'py>>> {
        let objects = self.objects.list(py);
        self.inner
            .labels
            .keys
            .iter()
            .map(|key| to_python(key, &objects))
            .collect()
    }

    fn unknown_labels<'py>(
        &mut self,
        name: &str,
        column: &Object<'py>,
        truth: &Object<'py>,
        sample: Option<usize>,
        most: usize,
    ) -> PyResult<Vec<(Object<'py>, usize)>> {
        let (py, argument) = (column.py(), KeyArgument::new(column)?);
        let codes = argument.array(if name == "y_true" { "y_true" } else { "y_pred" })?;
        let column = argument.column(&codes, &mut self.objects)?;
        // Only the truth says which rows are ignored.
        let is_read = self.inner.plan.settings.ignored.is_some();
        let truth = is_read.then(|| KeyArgument::new(truth)).transpose()?;
        let true_codes = truth
            .as_ref()
            .map(|own| own.beside(&codes, "y_true"))
            .transpose()?;
        let truth = truth.as_ref().zip(true_codes.as_ref());
        let truth = truth
            .map(|(own, codes)| own.column(codes, &mut self.objects))
            .transpose()?;
        let (inner, columns) = (&self.inner, [&column, truth.as_ref().unwrap_or(&column)]);
        let (found, rows) = run(py, sample.unwrap_or(codes.rows()), || {
            inner.unknown_labels(columns, sample, most)
        })?;
        let objects = self.objects.list(py);
        found
            .iter()
            .zip(rows)
            .map(|(key, row)| Ok((to_python(key, &objects)?, row)))
            .collect()
    }

    fn are_probabilities(&self) -> (bool, bool) {
        let facts = &self.inner.facts;
        (!facts.outside_unit_range, !facts.sums_differ_from_one)
    }

    fn weight_norms(&self) -> ByClass<f64> {
        self.inner.facts.weight_norms
    }

    fn extremes(&self) -> (ByClass<f64>, ByClass<f64>) {
        (self.inner.facts.lowest, self.inner.facts.highest)
    }

    fn counts<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        let (totals, is_multilabel) = (&self.inner.overall, self.inner.plan.schema.is_multilabel());
        let of_class = |class| {
            let ([tp, fp, fn_], occurs) = totals.counts(0, class)?;
            let tn = is_multilabel.then(|| totals.outcomes(0, class).tn);
            Some([tp, fp, fn_, tn.unwrap_or(occurs.into())])
        };
        let counts = (0..self.inner.classes()).filter_map(of_class).flatten();
        export(py, counts.collect()).call_method1("reshape", (-1, 4))
    }

    fn key_ranks<'py>(&self, py: Python<'py>) -> PyResult<Vec<Option<Object<'py>>>> {
        let ranks = run(py, self.inner.groups(), || {
            let columns = self.inner.group_keys()?.into_iter().map(|(keys, ids)| {
                let of_groups =
                    |ranks: Vec<u32>| memory::collect(ids.iter().map(|&id| ranks[id as usize]));
                keys.ranks()?.map(of_groups).transpose()
            });
            columns.collect::<Result<Vec<_>>>()
        })?;
        Ok(ranks
            .into_iter()
            .map(|ranks| ranks.map(|ranks| export(py, ranks).into_any()))
            .collect())
    }

    fn keys<'py>(
        &self,
        py: Python<'py>,
        groups: numpy::PyReadonlyArray1<i64>,
    ) -> PyResult<(Vec<Bound<'py, PyTuple>>, Bound<'py, PyList>)> {
        let groups = groups.as_slice()?;
        if groups
            .iter()
            .any(|&group| group as usize >= self.inner.groups())
        {
            return Err(PyValueError::new_err("no such group"));
        }
        let columns = self.inner.group_keys()?.into_iter();
        let packed = columns.map(|(keys, ids)| {
            // Apart, the loads of many groups overlap.
            let ids = memory::collect(groups.iter().map(|&group| ids[group as usize]))?;
            pack(py, ids.iter().map(|&id| keys.get(id as usize)))
        });
        Ok((packed.collect::<PyResult<_>>()?, self.objects.list(py)))
    }

    #[pyo3(signature = (by_group, given, bins, whole=None, /))]
    fn revisit<'py>(
        &self,
        by_group: bool,
        given: &Object<'py>,
        bins: Option<usize>,
        whole: Option<PyRef<Self>>,
    ) -> PyResult<Floats<'py>> {
        let visit = match bins {
            Some(bins) => Visit::Tally(cuts_in(given, bins)?),
            None => Visit::Fit(vector(given)?.as_chunks().0.to_vec()),
        };
        let sums = self.revisited(given.py(), by_group, &visit, whole.as_deref())?;
        Ok(export(given.py(), sums))
    }

    #[pyo3(signature = (arrangement, swept=None, revisit=None, /))]
    fn finish(
        &mut self,
        py: Python,
        arrangement: ArrangementArgument,
        swept: Option<Vec<Vec<Object>>>,
        revisit: Option<&Object>,
    ) -> PyResult<Finished> {
        let arrangement = self.arrangement(arrangement)?;
        let swept = swept.map(|jobs| self.join_jobs(&jobs)).transpose()?;
        self.finish_with(py, &arrangement, swept, revisit)
    }

    fn resampler(
        &self,
        py: Python,
        by_group: bool,
        arrangement: ArrangementArgument,
        finished: Option<&Finished>,
    ) -> PyResult<Option<Resampler>> {
        let arrangement = self.arrangement(arrangement)?;
        Ok(run(py, self.inner.rows as usize, || {
            match finished.and_then(|own| own.inner.queries[usize::from(by_group)].as_ref()) {
                Some(scores) => {
                    engine::Resampler::of_queries(&self.inner.plan, scores, arrangement)
                }
                None => self.inner.resampler(by_group, arrangement),
            }
        })?
        .map(Resampler))
    }

    fn to_parts<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        parts::dump(self, py)
    }

    #[staticmethod]
    fn from_parts(plan: &Plan, parts: &Bound<PyDict>) -> PyResult<Self> {
        let mut accumulator = Self::new(plan, Vec::new())?;
        parts::load(&mut accumulator, parts).map(|()| accumulator)
    }

    fn jobs(&self) -> Vec<usize> {
        self.inner
            .jobs()
            .into_iter()
            .map(|job| self.inner.series(job))
            .collect()
    }

    fn outline(&self, py: Python, sample_size: usize) -> PyResult<Self> {
        self.with_inner(py, self.inner.outline(sample_size)?)
    }

    fn places<'py>(&self, py: Python<'py>, whole: PyRef<Self>) -> PyResult<Object<'py>> {
        let places = self.within(py, Some(&whole), |within| {
            let (whole, objects) = within.expect("a whole was given");
            Ok(self.inner.places_in(whole, objects, true)?)
        })?;
        Ok(export(py, places).into_any())
    }

    fn entries<'py>(
        &self,
        py: Python<'py>,
        job: usize,
        whole: Option<PyRef<Self>>,
    ) -> PyResult<Bound<'py, PyDict>> {
        let job = self.job(job)?;
        let entries = self.within(py, whole.as_deref(), |whole| {
            run(py, self.size(), || self.inner.entries(job, whole))
        });
        export_fields(py, entries?)
    }

    fn score_range<'py>(
        &self,
        entries: &Bound<'py, PyDict>,
        cells: usize,
        limit: usize,
    ) -> PyResult<Bound<'py, PyDict>> {
        queries::score_range(&self.inner.plan, entries, cells, limit)
    }

    fn sweep_range<'py>(
        &self,
        job: usize,
        entries: &Bound<'py, PyDict>,
        all: usize,
        first: usize,
        count: usize,
        offsets: Vec<Offset>,
    ) -> PyResult<Bound<'py, PyTuple>> {
        let (py, job) = (entries.py(), self.job(job)?);
        let offsets: Vec<_> = offsets.into_iter().map(Offset::of_curve).collect();
        let swept = FieldArrays::new(entries)?.with_entries(|entries| {
            run(py, entries.len(), || {
                self.inner
                    .sweep_range(job, entries, [all, first, count.max(1)], &offsets)
            })
        })?;
        SweptParts::export(py, first, swept)
    }
}
