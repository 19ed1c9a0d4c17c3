//! Columns: views of the caller's memory, read a block at a time as floats or labels.
//!
//! Converting block by block keeps each kernel's arithmetic in one copy, whatever the dtype.

mod buffer;
mod element;
mod matrix;
mod owned;
mod tape;
#[cfg(test)]
mod tests;
mod view;

use std::ops::Range;

pub use buffer::{BLOCK, Buffer};
pub(crate) use element::with_element;
pub use element::{Bool, Dtype, Element, Half, Precision};
pub use owned::Owned;
pub use tape::{Lender, Tape};
pub use view::{Axes, Chained, Chunk, Column, Columns, Matrix, Storage, Stream, Strided};

use crate::fault::{Cause, Fault, Result};
use crate::parallel::{self, Tasks};
use crate::simd::vectorized;

/// `rows` in ranges that fit a [`Buffer`].
#[inline]
pub fn blocks(rows: Range<usize>) -> impl Tasks<Item = Range<usize>> {
    parallel::ranges(rows, BLOCK)
}

/// Fills a vector, a block at a time, on all threads.
pub fn fill_blocks<T: bytemuck::Zeroable + Send>(
    len: usize,
    fill: impl Fn(Range<usize>, &mut [T]) -> Result<()> + Sync,
) -> Result<Vec<T>> {
    /// The fewest rows worth handing to another thread.
    const TASK_ROWS: usize = 64 * BLOCK;
    let mut values = crate::memory::zeroed(len)?;
    parallel::map(
        parallel::ranges(0..len, TASK_ROWS).zip(values.chunks_mut(TASK_ROWS)),
        |(rows, values)| {
            blocks(rows)
                .zip(values.chunks_mut(BLOCK))
                .try_for_each(|(rows, values)| fill(rows, values))
        },
    )?;
    Ok(values)
}

impl Column<'_> {
    pub fn float(&self, row: usize) -> f64 {
        with_element!(self.dtype(), T => self.get::<T>(row).float())
    }

    /// The key of one row, unchecked.
    pub fn key(&self, row: usize) -> i64 {
        with_element!(self.dtype(), T => self.get::<T>(row).key())
    }

    pub fn label(&self, row: usize) -> Result<i64> {
        match with_element!(self.dtype(), T => self.get::<T>(row).label()) {
            (label, true) => Ok(label),
            _ if self.dtype() == Dtype::U64 => Err(self.fault(row, Cause::HugeLabel)),
            _ => Err(self.fault(row, Cause::NotALabel)),
        }
    }

    /// Copies as many rows from `first` as `into` has room for.
    pub fn copy_to<T: Element>(&self, first: usize, into: &mut [T]) {
        let mut buffer = Buffer::default();
        for (rows, into) in blocks(first..first + into.len()).zip(into.chunks_mut(BLOCK)) {
            into.copy_from_slice(self.block(rows, &mut buffer));
        }
    }

    /// As [`Self::copy_to`], for the type that [`Dtype::common`] gives this column and another.
    pub fn convert_to<T: Element>(&self, first: usize, into: &mut [T]) {
        if self.dtype() == T::DTYPE {
            return self.copy_to(first, into);
        }
        let mut buffer = Buffer::default();
        for (rows, into) in blocks(first..first + into.len()).zip(into.chunks_mut(BLOCK)) {
            let values = rows.clone().zip(self.floats(rows, &mut buffer));
            for (slot, (row, &value)) in into.iter_mut().zip(values) {
                *slot = match T::DTYPE {
                    Dtype::F64 => T::from_key(value.key()),
                    Dtype::F32 => T::from_key((value as f32).key()),
                    _ => self
                        .label(row)
                        .ok()
                        .and_then(T::from_label)
                        .unwrap_or(*slot),
                };
            }
        }
    }

    /// A block as floats, unchecked: a NaN shows in whatever sum it enters.
    #[inline]
    pub fn floats<'b>(&'b self, rows: Range<usize>, buffer: &'b mut Buffer<f64>) -> &'b [f64] {
        match self.dtype() {
            Dtype::F64 => self.block(rows, buffer),
            _ => self.widened(rows, buffer),
        }
    }

    fn widened<'b>(&self, rows: Range<usize>, buffer: &'b mut Buffer<f64>) -> &'b [f64] {
        with_element!(self.dtype(), T => {
            let mut raw = Buffer::default();
            let values = self.block::<T>(rows, &mut raw);
            vectorized!(buffer.fill(values.iter().map(|value| value.float())))
        })
    }

    /// What [`Self::floats`] rounds away, if anything. A float cannot hold every 64-bit integer,
    /// such as a timestamp in nanoseconds.
    #[inline]
    pub fn remainders<'b>(
        &self,
        rows: Range<usize>,
        buffer: &'b mut Buffer<f64>,
    ) -> Option<&'b [f64]> {
        match self.dtype() {
            Dtype::I64 => self.remainders_of::<i64>(rows, buffer),
            Dtype::U64 => self.remainders_of::<u64>(rows, buffer),
            _ => None,
        }
    }

    fn remainders_of<'b, T: Element + Into<i128>>(
        &self,
        rows: Range<usize>,
        buffer: &'b mut Buffer<f64>,
    ) -> Option<&'b [f64]> {
        const EXACT_BELOW: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;
        let mut raw = Buffer::default();
        let values = self.block::<T>(rows, &mut raw);
        let any_rounded = vectorized!(values.iter().fold(false, |any, value| any
            | (value.float().abs() >= EXACT_BELOW)));
        any_rounded.then(|| {
            &*buffer.fill(
                values
                    .iter()
                    .map(|&value| (value.into() - value.float() as i128) as f64),
            )
        })
    }

    /// A block as floats, all of them finite.
    pub fn finite_floats<'b>(
        &'b self,
        rows: Range<usize>,
        buffer: &'b mut Buffer<f64>,
    ) -> Result<&'b [f64]> {
        let values = self.floats(rows.clone(), buffer);
        if !vectorized!(
            values
                .iter()
                .fold(true, |all, value| all & value.is_finite())
        ) {
            self.require_finite(rows)?;
        }
        Ok(values)
    }

    /// A block as class labels.
    pub fn labels<'b>(
        &'b self,
        rows: Range<usize>,
        buffer: &'b mut Buffer<i64>,
    ) -> Result<&'b [i64]> {
        if self.dtype() == Dtype::I64 {
            return Ok(self.block(rows, buffer));
        }
        let (labels, valid) = with_element!(self.dtype(), T => {
            let mut raw = Buffer::default();
            let values = self.block::<T>(rows.clone(), &mut raw);
            vectorized!({
                let mut valid = true;
                let labels = values.iter().map(|value| {
                    let (label, is_label) = value.label();
                    valid &= is_label;
                    label
                });
                (buffer.fill(labels), valid)
            })
        });
        if !valid {
            rows.into_iter()
                .try_for_each(|row| self.label(row).map(drop))?;
        }
        Ok(labels)
    }

    /// Finds the bad row of a block that a vector loop has rejected.
    #[cold]
    pub fn require_finite(&self, mut rows: Range<usize>) -> Result<()> {
        match rows.find(|&row| !self.float(row).is_finite()) {
            Some(row) => Err(self.fault(row, Cause::NotFinite)),
            None => Ok(()),
        }
    }

    /// The fault at `row`: `cause`, unless the value is not even finite.
    #[cold]
    pub fn fault(&self, row: usize, cause: Cause) -> Fault {
        let value = self.float(row);
        Fault::Value {
            argument: self.name(),
            row,
            value,
            cause: if value.is_finite() {
                cause
            } else {
                Cause::NotFinite
            },
        }
    }
}
