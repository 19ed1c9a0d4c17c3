//! The steps of finishing an accumulator: joining what a cluster swept, further passes and fits.

use std::sync::Arc;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::accumulator::Accumulator;
use super::dicts::vector;
use super::disk::run_with_disk;
use super::finished::{Finished, SweptParts};
use super::queries;
use crate::column::Dtype;
use crate::engine::{Arrangement, Cuts, Swept, Task, Visit};
use crate::fault::Fault;
use crate::memory;
use crate::python::arrays::{Array, export};

type Object<'py> = Bound<'py, PyAny>;

/// The cuts between `bins` bins in each cell. The scores must have the lane's dtype.
pub(super) fn cuts_in(scores: &Object, bins: usize) -> PyResult<Cuts> {
    let array = Array::new("y_score", scores)?;
    let scores = array.vector()?;
    let keys = memory::collect((0..scores.len()).map(|row| scores.key(row)))?;
    let cuts = (bins > 0).then_some(Cuts { keys, bins });
    cuts.ok_or_else(|| PyValueError::new_err("there must be a bin"))
}

/// The fields of an [`Arrangement`], with -1 in place of `None` for a class.
#[derive(FromPyObject)]
pub struct ArrangementArgument(Vec<i64>, Option<Vec<bool>>, i64, Vec<usize>);

impl Accumulator {
    pub(super) fn arrangement(
        &self,
        ArrangementArgument(order, averaged, ignored, metrics): ArrangementArgument,
    ) -> PyResult<Arrangement> {
        let is_sound = order
            .iter()
            .all(|&class| class < self.inner.classes() as i64)
            && metrics
                .iter()
                .all(|&index| index < self.inner.plan.metrics.len());
        let order = order
            .into_iter()
            .map(|class| usize::try_from(class).ok())
            .collect();
        let arrangement = Arrangement {
            order,
            averaged,
            ignored: usize::try_from(ignored).ok(),
            metrics,
        };
        is_sound
            .then_some(arrangement)
            .ok_or_else(|| PyValueError::new_err("no such class or metric"))
    }

    pub(super) fn revisited(
        &self,
        py: Python,
        by_group: bool,
        visit: &Visit,
        whole: Option<&Self>,
    ) -> PyResult<Vec<f64>> {
        self.within(py, whole, |whole| {
            let inner = &self.inner;
            run_with_disk(py, &inner.plan, self.size(), || {
                inner.revisit(by_group, visit, whole)
            })
        })
    }

    /// Joins the results of each job's ranges, which were swept on other machines.
    pub(super) fn join_jobs(&self, jobs: &[Vec<Object>]) -> PyResult<Vec<Swept>> {
        let plan = &self.inner.plan;
        let join = |(job, ranges): (usize, &Vec<Object>)| {
            let series = self.inner.series(self.job(job)?);
            if plan.schema.task == Task::Queries {
                return queries::join_ranges(plan, ranges, series).map(Swept::from);
            }
            let mut whole = Swept {
                table: memory::zeroed(series)?,
                ..Swept::default()
            };
            for range in ranges {
                range.extract::<SweptParts>()?.merge_into(&mut whole)?;
            }
            Ok(whole)
        };
        jobs.iter().enumerate().map(join).collect()
    }

    /// On a cluster, `swept` has the result of each job, and `revisit` makes a pass over all rows.
    pub(super) fn finish_with(
        &mut self,
        py: Python,
        arrangement: &Arrangement,
        swept: Option<Vec<Swept>>,
        revisit: Option<&Object>,
    ) -> PyResult<Finished> {
        let plan = Arc::clone(&self.inner.plan);
        let fits = self
            .inner
            .fits(arrangement, |by_group, lines| match revisit {
                Some(revisit) => {
                    let lines = export(py, lines.into_flattened());
                    vector(&revisit.call1((by_group, lines, None::<usize>))?)
                }
                None => self.revisited(py, by_group, &Visit::Fit(lines), None),
            })?;
        let dtype = self
            .inner
            .lanes
            .first()
            .map_or(Dtype::F64, |lane| lane.dtypes().scores);
        let inner = run_with_disk(py, &plan, self.size(), || {
            match self.inner.finish(arrangement, swept, &fits) {
                Err(Fault::UnevenWeights(query, weights)) => Ok(Err((query, weights))),
                other => other.map(Ok),
            }
        })?;
        let inner = inner.map_err(|(query, weights)| {
            queries::uneven_weights(query, weights, &self.inner.clusters)
        })?;
        Ok(Finished { inner, plan, dtype })
    }
}
