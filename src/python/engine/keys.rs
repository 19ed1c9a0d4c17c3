//! Labels and group keys, between Python objects and the engine's [`Key`].

use numpy::PyReadonlyArrayDyn;
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyFloat, PyList, PyString, PyTuple};

use crate::column::Element;
use crate::engine::Key;
use crate::memory;
use crate::python::arrays::{contiguous, export};

/// Numbers the keys that the engine cannot hold itself, such as dates, in the order met.
#[derive(Default)]
pub struct Objects(Option<Py<PyDict>>);

impl Objects {
    pub fn copy(&self, py: Python) -> PyResult<Self> {
        let copy = self
            .0
            .as_ref()
            .map(|numbers| numbers.bind(py).copy().map(Bound::unbind));
        copy.transpose().map(Self)
    }

    pub fn list<'py>(&self, py: Python<'py>) -> Bound<'py, PyList> {
        self.0
            .as_ref()
            .map_or_else(|| PyList::empty(py), |numbers| numbers.bind(py).keys())
    }

    pub fn number(&mut self, object: &Bound<PyAny>) -> PyResult<i64> {
        if let Some(number) = self.find(object)? {
            return Ok(number);
        }
        let py = object.py();
        let numbers = self
            .0
            .get_or_insert_with(|| PyDict::new(py).unbind())
            .bind(py);
        let number = numbers.len() as i64;
        numbers.set_item(object, number).map(|()| number)
    }

    pub fn find(&self, object: &Bound<PyAny>) -> PyResult<Option<i64>> {
        let Some(numbers) = &self.0 else {
            return Ok(None);
        };
        numbers
            .bind(object.py())
            .get_item(object)?
            .map(|number| number.extract())
            .transpose()
    }

    /// Equal numbers are one key whatever their type.
    pub fn key<'a>(&mut self, object: &'a Bound<PyAny>) -> PyResult<Key<'a>> {
        if object.is_none() {
            return Ok(Key::Missing);
        }
        // Text with a lone surrogate has no UTF-8, and is kept as an object.
        if let Ok(Ok(text)) = object.cast::<PyString>().map(|text| text.to_str()) {
            return Ok(Key::Text(text.as_bytes()));
        }
        let whole = match object.cast::<PyFloat>() {
            Ok(float) => Some(float.value().label())
                .filter(|&(_, is_whole)| is_whole)
                .map(|(number, _)| number),
            Err(_) if object.hasattr(pyo3::intern!(object.py(), "__index__"))? => {
                object.extract().ok()
            }
            Err(_) => None,
        };
        whole.map_or_else(
            || self.number(object).map(Key::Object),
            |number| Ok(Key::Int(number)),
        )
    }
}

pub fn to_python<'py>(key: Key, objects: &Bound<'py, PyList>) -> PyResult<Bound<'py, PyAny>> {
    let py = objects.py();
    match key {
        Key::Missing => Ok(py.None().into_bound(py)),
        Key::Int(number) => number.into_bound_py_any(py),
        Key::Text(text) => Ok(PyString::from_bytes(py, text)?.into_any()),
        Key::Object(number) => objects.get_item(number as usize),
    }
}

const MISSING: u8 = 0;
const INT: u8 = 1;
const TEXT: u8 = 2;
const OBJECT: u8 = 3;

/// Keys as three arrays: the kind of each, its number or where its text ends, and all the text.
pub fn pack<'py, 'a>(
    py: Python<'py>,
    keys: impl ExactSizeIterator<Item = Key<'a>>,
) -> PyResult<Bound<'py, PyTuple>> {
    let (mut kinds, mut numbers, mut text) = (Vec::new(), Vec::new(), Vec::new());
    memory::reserve(&mut kinds, keys.len())?;
    memory::reserve(&mut numbers, keys.len())?;
    for key in keys {
        let (kind, number) = match key {
            Key::Missing => (MISSING, text.len() as i64),
            Key::Int(number) => (INT, number),
            Key::Object(number) => (OBJECT, number),
            Key::Text(own) => {
                memory::reserve(&mut text, own.len())?;
                text.extend_from_slice(own);
                (TEXT, text.len() as i64)
            }
        };
        kinds.push(kind);
        numbers.push(number);
    }
    (export(py, kinds), export(py, numbers), export(py, text)).into_pyobject(py)
}

#[derive(FromPyObject)]
pub struct Packed<'py>(
    #[pyo3(from_py_with = contiguous)] PyReadonlyArrayDyn<'py, u8>,
    #[pyo3(from_py_with = contiguous)] PyReadonlyArrayDyn<'py, i64>,
    #[pyo3(from_py_with = contiguous)] PyReadonlyArrayDyn<'py, u8>,
);

impl Packed<'_> {
    /// Calls `visit` with the first `count` keys.
    pub fn unpack<T>(
        &self,
        count: usize,
        visit: impl FnOnce(Vec<Key>) -> PyResult<T>,
    ) -> PyResult<T> {
        let (text, mut start) = (self.2.as_slice()?, 0);
        let keys =
            self.0
                .as_slice()?
                .iter()
                .zip(self.1.as_slice()?)
                .take(count)
                .map(|(&kind, &number)| {
                    Ok(match kind {
                        MISSING => Key::Missing,
                        INT => Key::Int(number),
                        OBJECT => Key::Object(number),
                        _ => {
                            let own = text.get(
                                std::mem::replace(&mut start, number as usize)..number as usize,
                            );
                            Key::Text(own.ok_or_else(|| {
                                PyValueError::new_err("the stored keys are damaged")
                            })?)
                        }
                    })
                });
        visit(memory::try_collect::<_, PyErr>(keys)?)
    }
}

#[pyfunction]
#[pyo3(signature = (packed, objects, count, /))]
pub fn decode_keys<'py>(
    packed: Packed,
    objects: &Bound<'py, PyList>,
    count: Option<usize>,
) -> PyResult<Bound<'py, PyList>> {
    let list = PyList::empty(objects.py());
    packed.unpack(count.unwrap_or(usize::MAX), |keys| {
        keys.into_iter()
            .try_for_each(|key| list.append(to_python(key, objects)?))
    })?;
    Ok(list)
}
