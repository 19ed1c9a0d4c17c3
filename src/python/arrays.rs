//! NumPy arrays in, as columns, and out.

use numpy::{IntoPyArray, PyArray1, PyArrayDescrMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyFloat, PyInt, PyList, PySlice, PyTuple};

use crate::column::{Chunk, Column, Dtype, Matrix, Owned, Storage, Strided};
use crate::labels::Binary;
use crate::memory;

pyo3::import_exception!(quickscore._errors, InputError);

/// A vector, a matrix, or a tuple of vectors that make one column. Holding the Python object keeps
/// its memory alive, and NumPy refuses to resize an array that others refer to.
pub struct Array<'a> {
    name: &'static str,
    dtype: Dtype,
    rows: usize,
    /// `None` for a vector.
    width: Option<usize>,
    first: Strided,
    /// Bytes from one column to the next.
    column_stride: isize,
    chunks: Vec<Chunk>,
    owner: std::marker::PhantomData<&'a [u8]>,
}

impl<'a> Array<'a> {
    #[inline]
    pub fn new(name: &'static str, object: &'a Bound<PyAny>) -> PyResult<Self> {
        match object.cast::<PyUntypedArray>() {
            Ok(array) => Self::whole(name, array),
            Err(_) => Self::chunked(name, object.cast()?),
        }
    }

    #[inline]
    fn whole(name: &'static str, array: &Bound<PyUntypedArray>) -> PyResult<Self> {
        let descriptor = array.dtype();
        let dtype = match (descriptor.kind(), descriptor.itemsize()) {
            (b'b', 1) => Dtype::Bool,
            (b'i', 1) => Dtype::I8,
            (b'i', 2) => Dtype::I16,
            (b'i', 4) => Dtype::I32,
            (b'i', 8) => Dtype::I64,
            (b'u', 1) => Dtype::U8,
            (b'u', 2) => Dtype::U16,
            (b'u', 4) => Dtype::U32,
            (b'u', 8) => Dtype::U64,
            (b'f', 2) => Dtype::F16,
            (b'f', 4) => Dtype::F32,
            (b'f', 8) => Dtype::F64,
            _ => {
                return Err(PyTypeError::new_err(format!(
                    "{name} has dtype {descriptor}"
                )));
            }
        };
        let (rows, width, stride, column_stride) = match (array.shape(), array.strides()) {
            (&[rows], &[stride]) => (rows, None, stride, 0),
            (&[rows, width], &[stride, across]) => (rows, Some(width), stride, across),
            (shape, _) => {
                return Err(bad(
                    name,
                    format!("has {} dimensions, not 1 or 2", shape.len()),
                ));
            }
        };
        let first = Strided {
            // SAFETY: the pointer is to a live array object.
            start: unsafe { (*array.as_array_ptr()).fields.data }
                .cast_const()
                .cast(),
            stride,
            swapped: descriptor.is_native_byteorder() == Some(false),
        };
        Ok(Self {
            name,
            dtype,
            rows,
            width,
            first,
            column_stride,
            chunks: Vec::new(),
            owner: std::marker::PhantomData,
        })
    }

    fn chunked(name: &'static str, parts: &Bound<PyTuple>) -> PyResult<Self> {
        let mut whole = Self::whole(name, parts.get_item(0)?.cast()?)?;
        whole.rows = 0;
        for part in parts {
            let part = Self::whole(name, part.cast()?)?;
            if (part.dtype, part.width) != (whole.dtype, None) {
                return Err(PyValueError::new_err("chunks must be vectors of one dtype"));
            }
            whole.rows += part.rows;
            whole.chunks.push(Chunk {
                end: whole.rows,
                elements: part.first,
            });
        }
        Ok(whole)
    }

    /// As [`Self::new`], for an argument that must have as many rows as this one.
    #[inline]
    pub fn beside<'b>(&self, name: &'static str, object: &'b Bound<PyAny>) -> PyResult<Array<'b>> {
        let other = Array::new(name, object)?;
        if other.rows != self.rows {
            let problem = format!(
                "has {} rows, but {{{}}} has {}",
                other.rows, self.name, self.rows
            );
            return Err(bad(name, problem));
        }
        Ok(other)
    }

    #[inline]
    pub fn weights<'b>(&self, object: Option<&'b Bound<PyAny>>) -> PyResult<Option<Array<'b>>> {
        object
            .map(|object| self.beside("sample_weight", object))
            .transpose()
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn width(&self) -> usize {
        self.width.unwrap_or(1)
    }

    /// The only column, which must not be empty.
    #[inline]
    pub fn vector(&self) -> PyResult<Column<'_>> {
        if self.width() != 1 {
            return Err(bad(
                self.name,
                format!("has {} columns, but must have one", self.width()),
            ));
        }
        self.column(0)
    }

    /// One column, which must not be empty.
    #[inline]
    pub fn column(&self, index: usize) -> PyResult<Column<'_>> {
        if self.chunks.is_empty() || self.rows == 0 {
            return Ok(self.matrix()?.column(index));
        }
        Ok(self.values())
    }

    /// The first column, which may be empty.
    pub fn values(&self) -> Column<'_> {
        let storage = match self.chunks.is_empty() {
            true => Storage::Whole(self.first),
            false => Storage::Chunks(&self.chunks),
        };
        let len = if self.width() == 0 { 0 } else { self.rows };
        // SAFETY: NumPy's shape and strides describe these elements, and the object is borrowed.
        unsafe { Column::from_raw(self.name, self.dtype, len, storage) }
    }

    /// The whole array, which must not be empty.
    #[inline]
    pub fn matrix(&self) -> PyResult<Matrix<'_>> {
        if self.rows == 0 || self.width() == 0 {
            return Err(bad(self.name, "is empty".into()));
        }
        if !self.chunks.is_empty() {
            return Err(bad(self.name, "must be a matrix".into()));
        }
        let shape = [self.rows, self.width()];
        // SAFETY: as in `values`.
        Ok(unsafe {
            Matrix::from_raw(self.name, self.dtype, shape, self.first, self.column_stride)
        })
    }

    #[inline]
    pub fn require_width_of(&self, other: &Array) -> PyResult<()> {
        if self.width() != other.width() {
            let problem = format!(
                "has {} columns, but {{{}}} has {}",
                self.width(),
                other.name,
                other.width()
            );
            return Err(bad(self.name, problem));
        }
        Ok(())
    }
}

#[inline]
pub fn optional_vector<'a>(array: &'a Option<Array>) -> PyResult<Option<Column<'a>>> {
    array.as_ref().map(Array::vector).transpose()
}

#[cold]
pub fn bad(argument: &'static str, problem: String) -> PyErr {
    InputError::new_err((argument, problem))
}

pub type Floats<'py> = Bound<'py, PyArray1<f64>>;

/// The negative label, if only one is allowed, and the positive.
pub type Classes = (Option<i64>, i64);

pub fn binary(labels: Column, (negative, positive): Classes) -> Binary {
    Binary {
        labels,
        positive,
        negative,
    }
}

/// Hands a vector to NumPy without a copy, returning any room that it does not use.
pub fn export<T: numpy::Element>(py: Python, mut values: Vec<T>) -> Bound<PyArray1<T>> {
    values.shrink_to_fit();
    values.into_pyarray(py)
}

pub fn export_owned(py: Python, owned: Owned) -> PyResult<Bound<PyAny>> {
    let (len, dtype) = (owned.len() as isize, dtype_name(owned.dtype()));
    let values = export(py, owned.into_words()).call_method1("view", (dtype,))?;
    values.get_item(PySlice::new(py, 0, len, 1))
}

pub fn dtype_name(dtype: Dtype) -> String {
    let kind = match dtype {
        Dtype::Bool => return "bool".to_owned(),
        _ if dtype.is_float() => "float",
        _ if dtype.is_signed() => "int",
        _ => "uint",
    };
    format!("{kind}{}", 8 * dtype.size())
}

#[pyfunction]
#[pyo3(signature = (items, /))]
pub fn plain_numbers<'py>(items: &Bound<'py, PyList>) -> PyResult<Option<Bound<'py, PyAny>>> {
    fn all<'py, T: numpy::Element + bytemuck::Zeroable>(
        items: &Bound<'py, PyList>,
        read: impl Fn(&Bound<PyAny>) -> Option<T>,
    ) -> PyResult<Option<Bound<'py, PyAny>>> {
        let mut values = memory::zeroed(items.len())?;
        let filled = values
            .iter_mut()
            .zip(items)
            .try_for_each(|(slot, item)| read(&item).map(|value| *slot = value));
        Ok(filled.map(|()| export(items.py(), values).into_any()))
    }
    match items.iter().next() {
        Some(first) if first.is_exact_instance_of::<PyFloat>() => all(items, |item| {
            Some(item.cast_exact::<PyFloat>().ok()?.value())
        }),
        Some(first) if first.is_exact_instance_of::<PyInt>() => all(items, |item| {
            item.cast_exact::<PyInt>().ok()?.extract::<i64>().ok()
        }),
        _ => Ok(None),
    }
}

/// An array that can be read as a slice. One that came over a network may lie anywhere.
pub fn contiguous<'py, T: numpy::Element>(
    object: &Bound<'py, PyAny>,
) -> PyResult<numpy::PyReadonlyArrayDyn<'py, T>> {
    let array = object.cast::<numpy::PyArrayDyn<T>>()?;
    match array.is_c_contiguous() && array.is_aligned() {
        true => Ok(object.extract()?),
        false => Ok(object.call_method0("copy")?.extract()?),
    }
}
