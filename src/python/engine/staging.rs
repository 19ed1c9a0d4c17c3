//! Stages a batch or a merge in the accumulators of all readings, or in none.

use std::sync::Arc;

use pyo3::prelude::*;

use super::accumulator::Accumulator;
use super::batch::{KeyArgument, Own, Shared};
use super::dicts::vector;
use super::disk::run_with_disk;
use crate::engine::Staged;

type Object<'py> = Bound<'py, PyAny>;

/// Commits what was staged before. `stage` is given the position of each accumulator.
#[inline]
pub(super) fn stage_each(
    py: Python,
    accumulators: &[Py<Accumulator>],
    mut stage: impl FnMut(usize, &mut Accumulator) -> PyResult<Staged>,
) -> PyResult<()> {
    let settle_all = |keep| {
        let settle = |own: &Py<Accumulator>| own.try_borrow_mut(py)?.settle(py, keep);
        accumulators.iter().try_for_each(settle)
    };
    settle_all(true)?;
    let staged = accumulators.iter().enumerate().try_for_each(|(at, own)| {
        let own = &mut *own.try_borrow_mut(py)?;
        own.staged = Some(stage(at, own)?);
        Ok(())
    });
    // Ctrl-C would otherwise be raised as soon as this returns, with the rows accepted.
    staged
        .and_then(|()| py.check_signals())
        .or_else(|error| settle_all(false).and(Err(error)))
}

impl Accumulator {
    #[inline]
    pub(super) fn stage(&mut self, py: Python, own: &Own, shared: &Shared) -> PyResult<Staged> {
        let Self { inner, objects, .. } = self;
        let plan = Arc::clone(&inner.plan);
        shared.with_batch(own, &plan.schema, objects, |batch| {
            let values = batch.rows() * batch.width();
            run_with_disk(py, &plan, values, || inner.stage(batch))
        })
    }
}

/// One reading's true and predicted values, and its new labels.
type Sides<'py> = (Object<'py>, Option<Object<'py>>, Vec<(Object<'py>, u32)>);

#[pyfunction]
#[allow(clippy::too_many_arguments)]
#[pyo3(signature = (accumulators, sides, scores, order, weights, by, cluster, lends, counts=None, /))]
pub fn stage_rows<'py>(
    py: Python<'py>,
    accumulators: Vec<Py<Accumulator>>,
    sides: Vec<Sides<'py>>,
    scores: Option<&Object<'py>>,
    order: Option<Vec<usize>>,
    weights: Option<&Object<'py>>,
    by: Vec<Object<'py>>,
    cluster: Option<&Object<'py>>,
    lends: bool,
    counts: Option<&Object<'py>>,
) -> PyResult<()> {
    let by = by
        .iter()
        .map(KeyArgument::new)
        .collect::<PyResult<Vec<_>>>()?;
    let cluster = cluster.map(KeyArgument::new).transpose()?;
    // A copy, since the engine relies on what the caller has checked of them.
    let counts = counts.map(vector::<f64>).transpose()?;
    let shared = Shared {
        counts: counts.as_deref(),
        scores,
        order: order.as_deref(),
        weights,
        by: &by,
        cluster: cluster.as_ref(),
        lends,
    };
    stage_each(py, &accumulators, |at, accumulator| {
        let (truth, predicted, new_labels) = &sides[at];
        let predicted = predicted.as_ref().map(KeyArgument::new).transpose()?;
        let own = Own {
            truth: &KeyArgument::new(truth)?,
            predicted: predicted.as_ref(),
            new_labels,
        };
        accumulator.stage(py, &own, &shared)
    })
}

#[pyfunction]
#[pyo3(signature = (ours, theirs, /))]
pub fn stage_merge(
    py: Python,
    ours: Vec<Py<Accumulator>>,
    theirs: Vec<PyRef<Accumulator>>,
) -> PyResult<()> {
    stage_each(py, &ours, |at, Accumulator { inner, objects, .. }| {
        let their_objects = theirs[at].objects.list(py);
        let numbers = their_objects.iter().map(|object| objects.number(&object));
        let numbers = numbers.collect::<PyResult<Vec<_>>>()?;
        let objects = |number: i64| numbers.get(number as usize).copied().unwrap_or(-1);
        let (plan, size, theirs) = (
            Arc::clone(&inner.plan),
            theirs[at].size(),
            &theirs[at].inner,
        );
        run_with_disk(py, &plan, size, || inner.stage_merge(theirs, &objects))
    })
}
