//! The arguments of an update, as a [`Batch`].

use std::sync::Arc;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyList, PyTuple};

use super::keys::Objects;
use crate::column::{Column, Columns, Dtype, Lender};
use crate::engine::{Batch, Key, KeyColumn, Schema, Task};
use crate::memory;
use crate::python::arrays::{Array, bad, precision, tensor_in};
use crate::python::text::Texts;

type Object<'py> = Bound<'py, PyAny>;

/// Whole numbers, or a pair of codes and their names.
pub struct KeyArgument<'py> {
    codes: Object<'py>,
    names: Option<Names<'py>>,
}

enum Names<'py> {
    Objects(Vec<Object<'py>>),
    Texts(Bound<'py, Texts>),
}

impl<'py> KeyArgument<'py> {
    #[inline]
    pub fn new(object: &Object<'py>) -> PyResult<Self> {
        if let Ok(pair) = object.cast::<PyTuple>() {
            let last = pair.get_item(pair.len().wrapping_sub(1))?;
            let names = match last.cast::<PyList>() {
                Ok(list) => Some(Names::Objects(memory::collect(list.iter())?)),
                Err(_) => last.cast_into().ok().map(Names::Texts),
            };
            if names.is_some() {
                return pair.get_item(0).map(|codes| Self { codes, names });
            }
        }
        Ok(Self {
            codes: object.clone(),
            names: None,
        })
    }

    pub fn array(&self, name: &'static str) -> PyResult<Array<'_>> {
        Array::new(name, &self.codes)
    }

    #[inline]
    pub fn column<'a>(
        &'a self,
        codes: &'a Array,
        objects: &mut Objects,
    ) -> PyResult<KeyColumn<'a>> {
        let names = self.names.as_ref().map(|names| match names {
            Names::Objects(names) => {
                memory::try_collect(names.iter().map(|name| objects.key(name)))
            }
            Names::Texts(texts) => {
                let texts = &texts.get().0;
                let keys = (0..texts.len() as u32).map(|code| Key::Text(texts.get(code)));
                Ok(memory::collect(keys)?)
            }
        });
        Ok(KeyColumn {
            codes: codes.vector()?,
            names: names.transpose()?,
        })
    }

    /// As [`Self::column`]. Of several labels or outputs, it is the first.
    #[inline]
    fn side<'a>(
        &'a self,
        codes: &'a Array,
        schema: &Schema,
        objects: &mut Objects,
    ) -> PyResult<KeyColumn<'a>> {
        let names = None;
        match schema.several() {
            Some(_) => codes.column(0).map(|codes| KeyColumn { codes, names }),
            None => self.column(codes, objects),
        }
    }
}

/// The arguments that all readings of a batch share.
pub struct Shared<'a, 'py> {
    /// A vector, a matrix, a tensor, or a list of vectors.
    pub scores: Option<&'a Object<'py>>,
    /// For a matrix, the column of each class.
    pub order: Option<&'a [usize]>,
    pub weights: Option<&'a Object<'py>>,
    pub counts: Option<&'a [f64]>,
    pub by: &'a [KeyArgument<'py>],
    pub cluster: Option<&'a KeyArgument<'py>>,
    pub lends: bool,
}

/// The arguments of one reading.
pub struct Own<'a, 'py> {
    pub truth: &'a KeyArgument<'py>,
    pub predicted: Option<&'a KeyArgument<'py>>,
    pub new_labels: &'a [(Object<'py>, u32)],
}

impl Shared<'_, '_> {
    /// Hands the batch to `visit`, once it is known to suit the schema.
    #[inline]
    pub fn with_batch<T>(
        &self,
        own: &Own,
        schema: &Schema,
        objects: &mut Objects,
        visit: impl FnOnce(&Batch) -> PyResult<T>,
    ) -> PyResult<T> {
        let truth = own.truth.array("y_true")?;
        let beside = |name, argument| KeyArgument::beside(argument, &truth, name);
        let predicted = own
            .predicted
            .map(|argument| beside("y_pred", argument))
            .transpose()?;
        let cluster_name = if schema.task == Task::Queries {
            "query"
        } else {
            "cluster"
        };
        let cluster = self
            .cluster
            .map(|argument| beside(cluster_name, argument))
            .transpose()?;
        let by = self
            .by
            .iter()
            .map(|argument| beside("by", argument))
            .collect::<PyResult<Vec<_>>>()?;
        let weights = truth.weights(self.weights)?;

        let listed = self.scores.and_then(|scores| scores.cast::<PyList>().ok());
        let listed: Vec<Object> = listed.into_iter().flatten().collect();
        let lone = self
            .scores
            .filter(|_| listed.is_empty())
            .map(|scores| truth.beside("y_score", scores))
            .transpose()?;
        let arrays = listed
            .iter()
            .map(|scores| truth.beside("y_score", scores))
            .collect::<PyResult<Vec<_>>>()?;
        let (single, mut each_score) = (lone.as_ref().filter(|own| own.width() == 1), Vec::new());
        let single = single.map(Array::vector).transpose()?;
        let scores = match &lone {
            _ if single.is_some() => Columns::new(single.as_slice()),
            Some(matrix) if self.order.is_none() => matrix.columns(&mut each_score)?,
            _ => {
                each_score = self.score_columns(lone.as_ref(), &arrays)?;
                Columns::new(&each_score)
            }
        };
        let dtype = scores.each().first().map_or(Dtype::F64, Column::dtype);
        let (mut each_side, mut several) =
            (<[Vec<Column>; 2]>::default(), <[Columns; 2]>::default());
        let sides = [&truth].into_iter().chain(&predicted).zip(&mut each_side);
        for ((side, space), columns) in sides
            .zip(&mut several)
            .filter(|_| schema.several().is_some())
        {
            side.require_width_of(&truth)?;
            *columns = side.columns(space)?;
        }
        let suits = (
            scores.width(),
            several[0].width(),
            predicted.is_some(),
            weights.is_some(),
            by.len(),
            cluster.is_some(),
        ) == (
            schema.score_columns(),
            schema.several().unwrap_or(0),
            schema.has_predictions,
            schema.weighted,
            schema.key_columns,
            schema.clustered,
        );
        let counted = schema.has_counts.then(|| truth.rows());
        if !suits
            || self.counts.map(<[f64]>::len) != counted
            || arrays.iter().any(|own| own.values().dtype() != dtype)
        {
            return Err(bad(
                "the batch",
                "has other columns than those before it".into(),
            ));
        }

        let new_labels = own
            .new_labels
            .iter()
            .map(|(label, class)| Ok((objects.key(label)?, *class)));
        let new_labels: Vec<(Key, u32)> = memory::try_collect::<_, PyErr>(new_labels)?;
        let can_lend = |own: &&Object| self.lends && single.is_some() && tensor_in(own).is_none();
        let queries = self.cluster.filter(|_| schema.task == Task::Queries);
        let [lender, query_lender] = [self.scores, queries.map(|own| &own.codes)]
            .map(|column| column.filter(can_lend).map(Loan::of).transpose());
        visit(&Batch {
            truth: own.truth.side(&truth, schema, objects)?,
            predicted: own
                .predicted
                .zip(predicted.as_ref())
                .map(|(argument, codes)| argument.side(codes, schema, objects))
                .transpose()?,
            scores,
            several,
            precision: (listed.last().or(self.scores))
                .map_or(dtype.precision(), |own| precision(own, dtype)),
            weights: weights.as_ref().map(Array::vector).transpose()?,
            counts: self.counts,
            by: self
                .by
                .iter()
                .zip(&by)
                .map(|(argument, codes)| argument.column(codes, objects))
                .collect::<PyResult<_>>()?,
            cluster: self
                .cluster
                .zip(cluster.as_ref())
                .map(|(argument, codes)| argument.column(codes, objects))
                .transpose()?,
            new_labels: &new_labels,
            lender: lender?,
            query_lender: query_lender?,
        })
    }

    fn score_columns<'a>(
        &self,
        matrix: Option<&'a Array>,
        vectors: &'a [Array],
    ) -> PyResult<Vec<Column<'a>>> {
        let Some((matrix, order)) = matrix.zip(self.order) else {
            return vectors.iter().map(Array::vector).collect();
        };
        if order.iter().any(|&index| index >= matrix.width()) || order.len() != matrix.width() {
            return Err(PyValueError::new_err("the order does not suit the matrix"));
        }
        order.iter().map(|&index| matrix.column(index)).collect()
    }
}

impl KeyArgument<'_> {
    pub fn beside<'a>(&'a self, truth: &Array, name: &'static str) -> PyResult<Array<'a>> {
        truth.beside(name, &self.codes)
    }
}

/// An array that the engine reads after the call that passed it has returned.
struct Loan {
    array: Array<'static>,
    _owner: Py<PyAny>,
}

// SAFETY: the array is only a description of memory that is read, and `Py` may cross threads.
unsafe impl Send for Loan {}
// SAFETY: as for `Send`.
unsafe impl Sync for Loan {}

impl Loan {
    fn of(object: &Object) -> PyResult<Arc<dyn Lender>> {
        let array = Array::new("y_score", object)?;
        Ok(Arc::new(Self {
            // SAFETY: only the lifetime changes. The reference kept here holds the memory in place.
            array: unsafe { std::mem::transmute::<Array, Array<'static>>(array) },
            _owner: object.clone().unbind(),
        }))
    }
}

impl Lender for Loan {
    fn column(&self) -> Column<'_> {
        self.array.values()
    }
}
