//! NumPy arrays in, as columns, and out.

use numpy::{IntoPyArray, PyArray1, PyArrayDescrMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyFloat, PyInt, PyList, PySlice, PyTuple};

use crate::column::{
    Axes, Chunk, Column, Columns, Dtype, Matrix, Owned, Precision, Storage, Strided,
};
use crate::labels::Binary;
use crate::memory;

pyo3::import_exception!(quickscore._errors, InputError);

/// A vector, a matrix, a tuple of vectors that make one column, or a tuple of one tensor whose last
/// axis has the columns. Holding the Python object keeps its memory alive, and NumPy refuses to
/// resize an array that others refer to.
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
    /// The axes that a tensor's rows run along.
    axes: Option<Axes>,
    owner: std::marker::PhantomData<&'a [u8]>,
}

impl<'a> Array<'a> {
    #[inline]
    pub fn new(name: &'static str, object: &'a Bound<PyAny>) -> PyResult<Self> {
        match object.cast::<PyUntypedArray>() {
            Ok(array) => Self::whole(name, array),
            Err(_) => match tensor_in(object) {
                Some(tensor) => Self::tensor(name, &tensor),
                None => Self::chunked(name, object.cast()?),
            },
        }
    }

    #[inline]
    fn whole(name: &'static str, array: &Bound<PyUntypedArray>) -> PyResult<Self> {
        Self::shaped(name, array, array.shape(), array.strides())
    }

    fn tensor(name: &'static str, array: &Bound<PyUntypedArray>) -> PyResult<Self> {
        let (shape, strides, last) = (array.shape(), array.strides(), array.ndim() - 1);
        let mut axes: Vec<(usize, isize)> = Vec::new();
        for (&len, &stride) in shape.iter().zip(strides).take(last).rev() {
            match axes.last_mut() {
                Some(inner) if inner.0 == 1 => *inner = (len, stride),
                Some(inner)
                    if len == 1 || inner.1.checked_mul(inner.0 as isize) == Some(stride) =>
                {
                    inner.0 *= len
                }
                _ => axes.push((len, stride)),
            }
        }
        let shape = [shape[..last].iter().product(), shape[last]];
        let mut whole = Self::shaped(name, array, &shape, &[axes[0].1, strides[last]])?;
        let swapped = whole.first.swapped;
        whole.axes = Some(Axes { axes, swapped });
        Ok(whole)
    }

    #[inline]
    fn shaped(
        name: &'static str,
        array: &Bound<PyUntypedArray>,
        shape: &[usize],
        strides: &[isize],
    ) -> PyResult<Self> {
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
        let (rows, width, stride, column_stride) = match (shape, strides) {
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
            axes: None,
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
        if (self.chunks.is_empty() && self.axes.is_none()) || self.rows == 0 {
            return Ok(self.matrix()?.column(index));
        }
        if index >= self.width() {
            return Err(bad(self.name, "is empty".into()));
        }
        Ok(self.values_from(index))
    }

    /// Every column, stored in `space`. The array must not be empty.
    #[inline]
    pub fn columns<'b>(&'b self, space: &'b mut Vec<Column<'b>>) -> PyResult<Columns<'b>> {
        *space = memory::try_collect((0..self.width().max(1)).map(|index| self.column(index)))?;
        Ok(match self.column_stride == self.dtype.size() as isize {
            // SAFETY: these are all of one array's columns, in order and one element apart.
            true => unsafe { Columns::adjacent(space) },
            false => Columns::new(space),
        })
    }

    /// The first column, which may be empty.
    pub fn values(&self) -> Column<'_> {
        self.values_from(0)
    }

    /// Only a tensor may be asked for a later column, which must exist.
    #[inline]
    fn values_from(&self, index: usize) -> Column<'_> {
        let offset = index as isize * self.column_stride;
        let storage = match &self.axes {
            Some(axes) => Storage::Axes(self.first.start.wrapping_offset(offset), axes),
            None if self.chunks.is_empty() => Storage::Whole(self.first),
            None => Storage::Chunks(&self.chunks),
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
        if !self.chunks.is_empty() || self.axes.is_some() {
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

/// The array in a tuple, if that has more axes than a matrix.
pub fn tensor_in<'py>(object: &Bound<'py, PyAny>) -> Option<Bound<'py, PyUntypedArray>> {
    let first = object.cast::<PyTuple>().ok()?.get_item(0).ok()?;
    let array = first.cast_into::<PyUntypedArray>().ok();
    array.filter(|array| array.ndim() > 2)
}

/// The float type that the values of an [`Array`] were rounded to. A float32 array that came from
/// bfloat16 says so in the metadata of its dtype.
#[inline]
pub fn precision(object: &Bound<PyAny>, dtype: Dtype) -> Precision {
    let is_bfloat16 = || {
        let py = object.py();
        let array = object.cast::<PyUntypedArray>().ok().cloned();
        let descriptor = array.or_else(|| tensor_in(object))?.dtype();
        let is_plain = descriptor.is(numpy::dtype::<f32>(py));
        let metadata = (!is_plain).then(|| descriptor.getattr(intern!(py, "metadata")))?;
        metadata.ok()?.contains("bfloat16").ok()
    };
    match dtype {
        Dtype::F32 if is_bfloat16() == Some(true) => Precision::Bfloat16,
        _ => dtype.precision(),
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
#[pyo3(signature = (value, like, /))]
pub fn rounded(value: f64, like: &Bound<PyAny>) -> PyResult<f64> {
    Ok(precision(like, Array::new("", like)?.dtype).round(value))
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

/// The array, or a copy if it is not contiguous and aligned. One that came over a network may be
/// unaligned.
pub fn contiguous<'py, T: numpy::Element>(
    object: &Bound<'py, PyAny>,
) -> PyResult<numpy::PyReadonlyArrayDyn<'py, T>> {
    let array = object.cast::<numpy::PyArrayDyn<T>>()?;
    match array.is_c_contiguous() && array.is_aligned() {
        true => Ok(object.extract()?),
        false => Ok(object.call_method0("copy")?.extract()?),
    }
}
