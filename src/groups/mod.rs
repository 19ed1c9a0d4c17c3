//! Rows in groups. A group is a code from zero, with one for each row.

mod distribute;
mod sums;

use std::ops::Range;

pub use distribute::Distribution;
pub use sums::{group_spreads, group_sums};

use crate::column::{Buffer, Column, fill_blocks};
use crate::fault::{Result, both};
use crate::labels::{self, Codebook};
use crate::memory;
use crate::simd::vectorized;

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

/// One code for each pair: `major * minor.count + minor`.
pub fn combine(major: Groups, minor: Groups) -> Result<Vec<i64>> {
    fill_blocks(major.codes.len(), |rows, combined| {
        let (mut first, mut second) = (Buffer::default(), Buffer::default());
        let (majors, minors) = both(
            major.read(rows.clone(), &mut first),
            minor.read(rows, &mut second),
        )?;
        let count = minor.count as i64;
        vectorized!(
            for ((slot, &major), &minor) in combined.iter_mut().zip(majors).zip(minors) {
                *slot = i64::from(major) * count + i64::from(minor);
            }
        );
        Ok(())
    })
}

/// How many of the rising `edges` each value is above. They have the values' dtype.
pub fn bin(values: Column, edges: Column) -> Result<Vec<u8>> {
    assert!(edges.dtype() == values.dtype() && edges.len() <= usize::from(u8::MAX));
    let edges: Vec<i64> = (0..edges.len()).map(|index| edges.key(index)).collect();
    fill_blocks(values.len(), |rows, bins| {
        let mut buffer = Buffer::default();
        let keys = values.keys::<i64>(rows, &mut buffer)?;
        vectorized!(for &edge in &edges {
            bins.iter_mut()
                .zip(keys)
                .for_each(|(bin, &key)| *bin += u8::from(key > edge));
        });
        Ok(())
    })
}
