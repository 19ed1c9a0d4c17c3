//! Objects with Arrow's PyCapsule interface in, and NumPy arrays out.

use std::ffi::CStr;
use std::sync::{Mutex, PoisonError};

use arrow_array::ffi::{FFI_ArrowArray, FFI_ArrowSchema};
use arrow_array::ffi_stream::FFI_ArrowArrayStream;
use arrow_buffer::Buffer;
use numpy::ndarray::ArrayView1;
use numpy::{PyArray1, PyArrayMethods};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyCapsule, PyList};
use pyo3::{IntoPyObjectExt, intern};

use super::arrays::export;
use super::run;
use super::text::Texts;
use crate::arrow::{self, Column, Decimals, Error, Stream};

pyo3::import_exception!(quickscore._errors, InputError);
pyo3::import_exception!(quickscore._errors, InputTypeError);

fn raised(py: Python, argument: &str, error: Error) -> PyErr {
    let argument = argument.to_owned();
    match error {
        Error::Row { row, found, rule } => py
            .import("quickscore._input.forms")
            .and_then(|forms| forms.call_method1("bad_row", (argument, row, found, rule)))
            .map_or_else(|error| error, PyErr::from_value),
        Error::Invalid(why) => InputError::new_err((argument, format!("cannot be read: {why}"))),
        Error::Unsupported(what) => {
            InputTypeError::new_err((argument, format!("holds {what}, which cannot be scored")))
        }
        Error::Fault(fault) => fault.into(),
    }
}

/// The struct in a capsule, which lives as long as the capsule does.
fn inside<T>(capsule: &Bound<PyAny>, name: &CStr) -> PyResult<*mut T> {
    Ok(capsule
        .cast::<PyCapsule>()?
        .pointer_checked(Some(name))?
        .as_ptr()
        .cast())
}

fn open_stream(capsule: &Bound<PyAny>, argument: &str) -> PyResult<Stream> {
    let (py, pointer) = (capsule.py(), inside(capsule, c"arrow_array_stream")?);
    // SAFETY: a capsule of this name holds a C stream, which a consumer may move out.
    let raw = unsafe { FFI_ArrowArrayStream::from_raw(pointer) };
    // SAFETY: as above. The producer's threads may need the interpreter meanwhile.
    py.detach(|| unsafe { Stream::new(raw) })
        .map_err(|error| raised(py, argument, error))
}

/// Keeps a buffer alive for the NumPy array that views it.
#[pyclass(frozen, module = "quickscore._core")]
struct Owner(Buffer);

fn bytes_of(py: Python, buffer: Buffer) -> PyResult<Bound<PyArray1<u8>>> {
    let owner = Bound::new(py, Owner(buffer))?;
    let view = ArrayView1::from(owner.get().0.as_slice());
    // SAFETY: the array holds the owner, whose buffer never moves or changes.
    let array = unsafe { PyArray1::borrow_from_array(&view, owner.clone().into_any()) };
    array.try_readwrite()?.make_nonwriteable();
    Ok(array)
}

#[pyclass(frozen, module = "quickscore._core")]
pub struct ArrowColumn(Column);

#[pymethods]
impl ArrowColumn {
    #[new]
    #[pyo3(signature = (source, argument, /))]
    fn new(source: &Bound<PyAny>, argument: &str) -> PyResult<Self> {
        let py = source.py();
        // Polars has only streams, and takes microseconds to say that it lacks an attribute.
        let column = if let Some(export) = source.getattr_opt(intern!(py, "__arrow_c_stream__"))? {
            let stream = open_stream(&export.call0()?, argument)?;
            py.detach(|| stream.into_column())
        } else {
            let capsules = source.call_method0(intern!(py, "__arrow_c_array__"))?;
            let (schema, array): (Bound<PyAny>, Bound<PyAny>) = capsules.extract()?;
            let schema = inside::<FFI_ArrowSchema>(&schema, c"arrow_schema")?;
            let array = inside(&array, c"arrow_array")?;
            // SAFETY: capsules of these names hold an array, which a consumer may move out, and
            // its schema. Both capsules outlive the call.
            unsafe { arrow::import(&*schema, FFI_ArrowArray::from_raw(array)) }
        };
        column
            .map(Self)
            .map_err(|error| raised(py, argument, error))
    }

    fn __len__(&self) -> usize {
        self.0.rows()
    }

    fn slice(&self, start: usize, end: usize) -> Self {
        Self(self.0.slice(start..end))
    }

    #[getter]
    fn fields(&self) -> Option<Vec<&str>> {
        Some(
            self.0
                .fields()?
                .iter()
                .map(|field| field.name().as_str())
                .collect(),
        )
    }

    fn field(&self, py: Python, index: usize, argument: &str) -> PyResult<Self> {
        self.0
            .field(index)
            .map(Self)
            .map_err(|error| raised(py, argument, error))
    }

    #[getter]
    fn depth(&self) -> usize {
        self.0.depth()
    }

    fn items<'py>(
        &self,
        py: Python<'py>,
        argument: &str,
    ) -> PyResult<(Self, Bound<'py, PyArray1<i64>>)> {
        let (items, lengths) = self
            .0
            .items()
            .map_err(|error| raised(py, argument, error))?;
        Ok((Self(items), export(py, lengths)))
    }

    #[getter]
    fn categories(&self) -> Option<Self> {
        self.0.categories().map(Self)
    }

    #[getter]
    fn is_text(&self) -> bool {
        self.0.value_type().is_string()
    }

    #[getter]
    fn format(&self) -> String {
        let schema = FFI_ArrowSchema::try_from(self.0.value_type());
        schema
            .map(|schema| schema.format().into())
            .unwrap_or_default()
    }

    #[getter]
    fn extension(&self) -> Option<(&str, &str)> {
        self.0.extension()
    }

    #[getter]
    fn row_bytes(&self) -> usize {
        self.0.row_bytes()
    }

    #[getter]
    fn is_in_place(&self) -> bool {
        self.0.is_in_place()
    }

    fn decode<'py>(
        &self,
        py: Python<'py>,
        argument: &str,
        exact_decimals: bool,
    ) -> PyResult<Bound<'py, PyAny>> {
        let decimals = if exact_decimals {
            Decimals::Levels
        } else {
            Decimals::Numbers
        };
        let decoded = run(py, self.0.rows(), || Ok(self.0.decode(decimals)))?
            .map_err(|error| raised(py, argument, error))?;
        let parts = decoded.parts.into_iter().map(|part| bytes_of(py, part));
        let parts = parts.collect::<PyResult<Vec<_>>>()?;
        let levels = match decoded.levels {
            None => None,
            Some(levels) if self.is_text() => Some(Texts(levels).into_bound_py_any(py)?),
            Some(levels) => {
                let entries = levels.entries().map(|bytes| PyBytes::new(py, bytes));
                Some(PyList::new(py, entries)?.into_any())
            }
        };
        let dtype = format!("{}{}", decoded.dtype.0, decoded.dtype.1);
        let missing = decoded.missing.mask.map(|mask| export(py, mask));
        (parts, dtype, decoded.width, levels, missing).into_bound_py_any(py)
    }
}

#[pyclass(frozen, module = "quickscore._core")]
pub struct ArrowStream {
    stream: Mutex<Stream>,
    argument: String,
}

#[pymethods]
impl ArrowStream {
    #[new]
    #[pyo3(signature = (source, argument, /))]
    fn new(source: &Bound<PyAny>, argument: String) -> PyResult<Self> {
        let capsule = source.call_method0("__arrow_c_stream__")?;
        let stream = Mutex::new(open_stream(&capsule, &argument)?);
        Ok(Self { stream, argument })
    }

    fn __iter__(this: Py<Self>) -> Py<Self> {
        this
    }

    fn __next__(&self, py: Python) -> PyResult<Option<ArrowColumn>> {
        let next = || {
            self.stream
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .next_column()
        };
        let column = py
            .detach(next)
            .map_err(|error| raised(py, &self.argument, error))?;
        Ok(column.map(ArrowColumn))
    }
}
