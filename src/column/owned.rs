//! A column that owns its values.

use std::ops::Range;

use super::{Column, Dtype, Element, with_element};
use crate::fault::Result;
use crate::memory;

/// Values of any dtype, packed into words that may have bytes to spare.
pub struct Owned {
    name: &'static str,
    dtype: Dtype,
    len: usize,
    words: Vec<u64>,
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

    /// The values that some keys stand for.
    pub fn from_keys(dtype: Dtype, keys: impl ExactSizeIterator<Item = i64>) -> Result<Self> {
        let mut owned = Self::zeroed("", dtype, keys.len())?;
        with_element!(dtype, T => {
            owned.values_mut::<T>().iter_mut().zip(keys).for_each(|(slot, key)| *slot = T::from_key(key));
        });
        Ok(owned)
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
