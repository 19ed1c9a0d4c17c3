//! Rows in groups. A group is a code from zero, with one for each row.

mod distribute;

use std::ops::Range;

pub use distribute::{Distribution, Span};

use crate::column::{Buffer, Column, fill_blocks};
use crate::fault::Result;
use crate::labels::{self, Codebook};
use crate::memory;

/// The fewest rows worth handing to another thread.
const TASK_ROWS: usize = 64 * 1024;

#[derive(Clone, Copy)]
pub struct Groups<'a> {
    pub codes: Column<'a>,
    /// The lowest code, which is read as zero.
    pub first: i64,
    pub count: usize,
}

impl Groups<'_> {
    /// A block of codes, all below the count.
    pub fn read<'b>(&self, rows: Range<usize>, buffer: &'b mut Buffer<u32>) -> Result<&'b [u32]> {
        let window = Codebook::Window {
            lowest: self.first,
            len: self.count,
        };
        window.codes(&self.codes, rows, buffer)
    }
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
