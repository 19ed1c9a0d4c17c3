//! Pieces of several columns, joined end to end without a copy.

use std::marker::PhantomData;
use std::ops::Range;

use super::{Chunk, Column, Storage};
use crate::column::Dtype;

/// Stretches of several columns, read as one.
pub struct Chained<'a> {
    name: &'static str,
    dtype: Dtype,
    chunks: Vec<Chunk>,
    memory: PhantomData<Column<'a>>,
}

// SAFETY: as for `Column`.
unsafe impl Send for Chained<'_> {}
// SAFETY: as for `Column`.
unsafe impl Sync for Chained<'_> {}

impl<'a> Chained<'a> {
    pub fn new(name: &'static str, dtype: Dtype) -> Self {
        Self {
            name,
            dtype,
            chunks: Vec::new(),
            memory: PhantomData,
        }
    }

    pub fn push(&mut self, column: Column<'a>, mut rows: Range<usize>) {
        assert!(column.dtype == self.dtype && rows.end <= column.len);
        while !rows.is_empty() {
            let (elements, available) = column.run_from(rows.start);
            let len = available.min(rows.len());
            let end = self.chunks.last().map_or(0, |chunk| chunk.end) + len;
            self.chunks.push(Chunk { end, elements });
            rows.start += len;
        }
    }

    pub fn column(&self) -> Column<'_> {
        let storage = match &self.chunks[..] {
            [only] => Storage::Whole(only.elements),
            chunks => Storage::Chunks(chunks),
        };
        let len = self.chunks.last().map_or(0, |chunk| chunk.end);
        // SAFETY: each chunk is a stretch of a column of this dtype, which outlives `self`.
        unsafe { Column::from_raw(self.name, self.dtype, len, storage) }
    }
}
