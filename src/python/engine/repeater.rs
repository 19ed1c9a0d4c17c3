//! Adds batches of the very form of one that was added before, with no Python code in between.

use std::sync::Arc;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use super::accumulator::Accumulator;
use super::batch::{KeyArgument, Own, Shared};
use super::staging::stage_each;
use crate::column::{Dtype, Precision};
use crate::engine::Backlog;
use crate::fault::Result;
use crate::python::arrays::{Array, export_owned, precision, tensor_in};

type Object<'py> = Bound<'py, PyAny>;

/// One of something for `y_true`, `y_pred`, `y_score`, `sample_weight` and `by`, if it was given.
type Arguments<T> = [Option<T>; 5];

/// The dtype, the precision and the width of an array.
type Form = (Dtype, Precision, usize);

/// Only NumPy's own arrays need no reading. A tensor is one of those, once its axes are settled.
#[inline]
fn plain<'a>(object: &'a Object) -> Option<(Array<'a>, Form)> {
    let is_plain = object.is_exact_instance_of::<numpy::PyUntypedArray>()
        || (!object.is_exact_instance_of::<PyTuple>() && tensor_in(object).is_some());
    let array = is_plain.then(|| Array::new("", object).ok())??;
    let dtype = array.values().dtype();
    let form = (dtype, precision(object, dtype), array.width());
    (array.rows() > 0).then_some((array, form))
}

fn forms(arguments: Arguments<&Object>) -> Option<Arguments<Form>> {
    let mut forms = [None; 5];
    for (slot, object) in forms.iter_mut().zip(arguments) {
        if let Some(object) = object {
            *slot = Some(plain(object)?.1);
        }
    }
    Some(forms)
}

/// A batch that the engine refuses goes back to Python, whose checks explain the cause.
fn unless_refused<T>(py: Python, outcome: PyResult<T>) -> PyResult<Option<T>> {
    match outcome {
        Err(error) if error.is_instance_of::<PyValueError>(py) => Ok(None),
        other => other.map(Some),
    }
}

enum Intake {
    Held,
    /// Many rows, or a matrix.
    NotHeld,
    OtherForm,
}

#[pyclass(module = "quickscore._core")]
pub struct Repeater {
    accumulators: Vec<Py<Accumulator>>,
    order: Option<Vec<usize>>,
    forms: Arguments<Form>,
    uses_backlog: bool,
    backlog: Backlog,
}

#[pymethods]
impl Repeater {
    #[staticmethod]
    #[pyo3(signature = (accumulators, order, arguments, /))]
    fn of(
        py: Python,
        accumulators: Vec<Py<Accumulator>>,
        order: Option<Vec<usize>>,
        arguments: Arguments<Object>,
    ) -> Option<Self> {
        let forms = forms(arguments.each_ref().map(Option::as_ref))?;
        // The backlog holds vectors, and knows only their dtypes.
        let fits = |&(dtype, precision, width): &Form| width == 1 && dtype.precision() == precision;
        let plan = &*Arc::clone(&accumulators.first()?.try_borrow(py).ok()?.inner.plan);
        // A form does not tell one label in a matrix from a vector, which is no multilabel truth.
        (plan.schema.several() != Some(1)).then(|| Self {
            uses_backlog: Backlog::suits(plan) && forms.iter().flatten().all(fits),
            forms,
            accumulators,
            order,
            backlog: Backlog::default(),
        })
    }

    #[pyo3(signature = (y_true, y_pred, y_score, weights, by, /))]
    fn add<'py>(
        &mut self,
        y_true: &Object<'py>,
        y_pred: Option<&Object<'py>>,
        y_score: Option<&Object<'py>>,
        weights: Option<&Object<'py>>,
        by: Option<&Object<'py>>,
    ) -> PyResult<bool> {
        let (py, arguments) = (y_true.py(), [Some(y_true), y_pred, y_score, weights, by]);
        let waiting = self.backlog.len();
        let outcome = match self.take_in(arguments) {
            Ok(Intake::Held) if self.may_wait(py, waiting) => py.check_signals().map(|()| true),
            Ok(Intake::Held) => self.flush(py).map(|()| true),
            Ok(Intake::NotHeld) => self
                .flush(py)
                .and_then(|()| self.stage(py, arguments))
                .map(|()| true),
            Ok(Intake::OtherForm) => Ok(false),
            Err(fault) => Err(fault.into()),
        };
        if !matches!(outcome, Ok(true)) {
            self.backlog.truncate(waiting);
        }
        Ok(unless_refused(py, outcome)? == Some(true))
    }

    #[pyo3(signature = (y_true, y_pred, y_score, weights, by, /))]
    fn afresh<'py>(
        &self,
        y_true: &Object<'py>,
        y_pred: Option<&Object<'py>>,
        y_score: Option<&Object<'py>>,
        weights: Option<&Object<'py>>,
        by: Option<&Object<'py>>,
    ) -> PyResult<Option<Accumulator>> {
        let (py, arguments) = (y_true.py(), [Some(y_true), y_pred, y_score, weights, by]);
        if forms([Some(y_true), y_pred, y_score, weights, None]) != Some(self.forms) {
            return Ok(None);
        }
        let mut fresh = self.accumulators[0].try_borrow(py)?.emptied(py)?;
        let staged = self.with_batch(arguments, true, |own, shared| fresh.stage(py, own, shared));
        fresh.staged = unless_refused(py, staged)?;
        fresh.settle(py, true)?;
        Ok(fresh.has_every_label().then_some(fresh))
    }

    fn flush(&mut self, py: Python) -> PyResult<()> {
        if self.backlog.is_empty() {
            return Ok(());
        }
        let columns = self.backlog.columns().iter();
        let arrays = columns.map(|column| export_owned(py, column.clone()));
        let arrays = arrays.collect::<PyResult<Vec<_>>>()?;
        let mut arrays = arrays.iter();
        self.stage(py, self.forms.map(|form| form.and_then(|_| arrays.next())))?;
        self.backlog.accept();
        Ok(())
    }
}

impl Repeater {
    /// Copies a small batch to the end of the backlog.
    #[inline]
    fn take_in(&mut self, arguments: Arguments<&Object>) -> Result<Intake> {
        let (mut rows, mut index) = (None, 0);
        for pair in arguments.into_iter().zip(self.forms) {
            let (array, form) = match pair {
                (None, None) => continue,
                (object, form) => (object.and_then(plain), form),
            };
            let Some((array, _)) = array.as_ref().filter(|(own, own_form)| {
                Some(*own_form) == form && *rows.get_or_insert(own.rows()) == own.rows()
            }) else {
                return Ok(Intake::OtherForm);
            };
            if self.uses_backlog && array.rows() <= Backlog::MAX_BATCH {
                self.backlog.push(index, array.values())?;
                index += 1;
            }
        }
        Ok(if index > 0 {
            Intake::Held
        } else {
            Intake::NotHeld
        })
    }

    #[inline]
    fn may_wait(&self, py: Python, first: usize) -> bool {
        let is_sure = |own: PyRef<Accumulator>| self.backlog.may_wait(first, &own.inner);
        let mut accumulators = self.accumulators.iter();
        accumulators.all(|own| own.try_borrow(py).is_ok_and(is_sure))
    }

    fn stage(&self, py: Python, arguments: Arguments<&Object>) -> PyResult<()> {
        self.with_batch(arguments, false, |own, shared| {
            stage_each(py, &self.accumulators, |_, accumulator| {
                accumulator.stage(py, own, shared)
            })
        })
    }

    #[inline]
    fn with_batch<T>(
        &self,
        [y_true, y_pred, scores, weights, by]: Arguments<&Object>,
        lends: bool,
        visit: impl FnOnce(&Own, &Shared) -> PyResult<T>,
    ) -> PyResult<T> {
        let y_true = y_true.ok_or_else(|| PyValueError::new_err("y_true is needed"))?;
        let [predicted, by] = [y_pred, by].map(|own| own.map(KeyArgument::new).transpose());
        let (predicted, by) = (predicted?, by?);
        let own = Own {
            truth: &KeyArgument::new(y_true)?,
            predicted: predicted.as_ref(),
            new_labels: &[],
        };
        let shared = Shared {
            scores,
            order: self.order.as_deref(),
            weights,
            counts: None,
            by: by.as_slice(),
            cluster: None,
            lends,
        };
        visit(&own, &shared)
    }
}
