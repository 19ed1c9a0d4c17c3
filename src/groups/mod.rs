//! Rows in groups. A group is a code from zero, with one for each row.

mod distribute;

use std::ops::Range;

pub use distribute::{Distribution, Span};

use crate::column::{Buffer, Column, fill_blocks};
use crate::fault::{Cause, Result};
use crate::labels::{self, Codebook};
use crate::memory;
use crate::simd::vectorized;

/// The fewest rows worth handing to another thread.
const TASK_ROWS: usize = 64 * 1024;

#[derive(Clone, Copy)]
pub struct Groups<'a> {
    /// Of dtype `u32`.
    pub codes: Column<'a>,
    /// The lowest code, which is read as zero.
    pub first: u32,
    pub count: usize,
}

impl Groups<'_> {
    /// A block of codes, all below the count.
    pub fn read<'b>(&self, rows: Range<usize>, buffer: &'b mut Buffer<u32>) -> Result<&'b [u32]> {
        let (first, mut raw) = (self.first, Buffer::default());
        let stored = self.codes.block::<u32>(rows.clone(), &mut raw);
        let codes = vectorized!(buffer.fill(stored.iter().map(|code| code.wrapping_sub(first))));
        if vectorized!(codes.iter().fold(0, |most, &code| code.max(most))) as usize >= self.count {
            return Err(self.codes.fault(rows.start, Cause::StrayLabel));
        }
        Ok(codes)
    }
}

/// The rows of one of several consecutive parts, given where each ends.
#[inline]
pub fn part_rows(ends: &[usize], part: usize) -> Range<usize> {
    part.checked_sub(1).map_or(0, |before| ends[before])..ends[part]
}

/// Numbers the distinct whole values of a column in rising order. Returns the codes and the values.
pub fn factorize(column: Column) -> Result<(Vec<u32>, Vec<i64>)> {
    let values = labels::distinct(column)?;
    let book = Codebook::of(memory::collect(values.iter().copied())?)?;
    let codes = fill_blocks(column.len(), |rows, codes| {
        codes.copy_from_slice(book.codes(&column, rows, &mut Buffer::default())?);
        Ok(())
    })?;
    Ok((codes, values))
}
