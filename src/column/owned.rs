//! A column that owns its values.

use std::ops::Range;

use super::{Column, Dtype, Element, Matrix, with_element};
use crate::fault::Result;
use crate::memory;

/// Values of any dtype, packed into words that may have bytes to spare.
#[derive(Clone)]
pub struct Owned {
    name: &'static str,
    dtype: Dtype,
    len: usize,
    words: Vec<u64>,
}

impl Default for Owned {
    fn default() -> Self {
        Self {
            name: "",
            dtype: Dtype::U8,
            len: 0,
            words: Vec::new(),
        }
    }
}

impl Owned {
    pub fn zeroed(name: &'static str, dtype: Dtype, len: usize) -> Result<Self> {
        let words = memory::zeroed((len * dtype.size()).div_ceil(8))?;
        Ok(Self {
            name,
            dtype,
            len,
            words,
        })
    }

    /// Empty, with room for so many values. Untouched room takes no memory.
    pub fn with_room(name: &'static str, dtype: Dtype, room: usize) -> Result<Self> {
        Self::zeroed(name, dtype, room).map(|owned| Self { len: 0, ..owned })
    }

    /// A packed copy of a column, in its own dtype.
    pub fn copy_of(column: &Column) -> Result<Self> {
        let mut owned = Self::zeroed(column.name(), column.dtype(), column.len())?;
        with_element!(column.dtype(), T => column.copy_to::<T>(0, owned.values_mut()));
        Ok(owned)
    }

    /// The values that some keys stand for.
    pub fn from_keys(dtype: Dtype, keys: impl ExactSizeIterator<Item = i64>) -> Result<Self> {
        let mut owned = Self::zeroed("", dtype, keys.len())?;
        with_element!(dtype, T => {
            owned.values_mut::<T>().iter_mut().zip(keys).for_each(|(slot, key)| *slot = T::from_key(key));
        });
        Ok(owned)
    }

    pub fn dtype(&self) -> Dtype {
        self.dtype
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// How many more values fit.
    pub fn room(&self) -> usize {
        8 * self.words.len() / self.dtype.size() - self.len
    }

    /// Starts again with `len` arbitrary values, in the same memory if they fit.
    pub fn reset(&mut self, dtype: Dtype, len: usize) -> Result<()> {
        if 8 * self.words.len() < len * dtype.size() {
            self.words = Vec::new();
            self.words = memory::zeroed((len * dtype.size()).div_ceil(8))?;
        }
        (self.dtype, self.len) = (dtype, len);
        Ok(())
    }

    /// Takes `more` values of the room, for the caller to fill.
    #[inline]
    pub fn grow<T: Element>(&mut self, more: usize) -> &mut [T] {
        self.len += more;
        let start = self.len - more;
        &mut self.values_mut()[start..]
    }

    pub fn truncate(&mut self, len: usize) {
        self.len = self.len.min(len);
    }

    pub fn bytes(&self) -> &[u8] {
        &bytemuck::cast_slice(&self.words)[..self.len * self.dtype.size()]
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        &mut bytemuck::cast_slice_mut(&mut self.words)[..self.len * self.dtype.size()]
    }

    pub fn whole(&self) -> Column<'_> {
        self.column(0..self.len)
    }

    /// The values as rows of `width`.
    pub fn matrix(&self, width: usize) -> Matrix<'_> {
        with_element!(self.dtype, T => Matrix::new::<T>(self.name, &bytemuck::cast_slice(&self.words)[..self.len], width))
    }

    pub fn values_mut<T: Element>(&mut self) -> &mut [T] {
        &mut bytemuck::cast_slice_mut(&mut self.words)[..self.len]
    }

    pub fn column(&self, rows: Range<usize>) -> Column<'_> {
        with_element!(self.dtype, T => Column::new::<T>(self.name, &bytemuck::cast_slice(&self.words)[rows]))
    }

    pub fn into_words(self) -> Vec<u64> {
        self.words
    }
}
