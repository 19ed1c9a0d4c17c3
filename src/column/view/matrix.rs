//! A view of a two-dimensional array with any strides.

use std::marker::PhantomData;

use super::{Column, Storage, Strided};
use crate::column::{Dtype, Element};

/// Columns at equal distances in memory.
#[derive(Clone, Copy, Debug)]
pub struct Matrix<'a> {
    name: &'static str,
    dtype: Dtype,
    rows: usize,
    width: usize,
    first_column: Strided,
    column_stride: isize,
    memory: PhantomData<Column<'a>>,
}

// SAFETY: as for `Column`.
unsafe impl Send for Matrix<'_> {}
// SAFETY: as for `Column`.
unsafe impl Sync for Matrix<'_> {}

impl<'a> Matrix<'a> {
    /// Rows of `width` values, one after another.
    pub fn new<T: Element>(name: &'static str, values: &'a [T], width: usize) -> Self {
        let size = size_of::<T>() as isize;
        let first_column = Strided {
            start: values.as_ptr().cast(),
            stride: width as isize * size,
            swapped: false,
        };
        // SAFETY: only whole rows of `values` are described.
        unsafe {
            Self::from_raw(
                name,
                T::DTYPE,
                [values.len() / width, width],
                first_column,
                size,
            )
        }
    }

    /// # Safety
    /// The shape and strides must describe elements of `dtype` that stay readable for `'a`.
    pub unsafe fn from_raw(
        name: &'static str,
        dtype: Dtype,
        [rows, width]: [usize; 2],
        first_column: Strided,
        column_stride: isize,
    ) -> Self {
        Self {
            name,
            dtype,
            rows,
            width,
            first_column,
            column_stride,
            memory: PhantomData,
        }
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn width(&self) -> usize {
        self.width
    }

    #[inline]
    pub fn column(&self, index: usize) -> Column<'a> {
        assert!(index < self.width);
        let mut elements = self.first_column;
        elements.start = elements
            .start
            .wrapping_offset(index as isize * self.column_stride);
        // SAFETY: the column exists.
        unsafe { Column::from_raw(self.name, self.dtype, self.rows, Storage::Whole(elements)) }
    }

    pub fn transposed(mut self) -> Self {
        std::mem::swap(&mut self.rows, &mut self.width);
        std::mem::swap(&mut self.first_column.stride, &mut self.column_stride);
        self
    }

    /// All values as one column, row after row, if they are evenly spaced in that order.
    pub fn flat(&self) -> Option<Column<'a>> {
        let stride = self.column_stride;
        let even = Some(self.first_column.stride) == stride.checked_mul(self.width as isize);
        let storage = Storage::Whole(Strided {
            stride,
            ..self.first_column
        });
        // SAFETY: each row then begins one step after the last value of the row before.
        even.then(|| unsafe {
            Column::from_raw(self.name, self.dtype, self.rows * self.width, storage)
        })
    }
}
