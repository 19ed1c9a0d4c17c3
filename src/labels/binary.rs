//! Labels of two classes, read as flags: 1 for the positive class and 0 for the other.

use std::ops::Range;

use crate::column::{Buffer, Column, Element, blocks, with_element};
use crate::fault::{Cause, Fault, Result};
use crate::parallel;
use crate::simd::vectorized;

#[derive(Clone, Copy)]
pub struct Binary<'a> {
    pub labels: Column<'a>,
    pub positive: i64,
    /// The only other label allowed. With `None`, every other label is negative.
    pub negative: Option<i64>,
}

impl<'a> Binary<'a> {
    /// One label against any other.
    pub fn any_other(labels: Column<'a>, positive: i64) -> Self {
        Self {
            labels,
            positive,
            negative: None,
        }
    }

    pub fn flags<'b>(&self, rows: Range<usize>, buffer: &'b mut Buffer<u8>) -> Result<&'b [u8]> {
        let (flags, expected) = self.unchecked_flags(rows.clone(), buffer);
        if !expected && let Some(negative) = self.negative {
            self.require_expected(rows, negative)?;
        }
        Ok(flags)
    }

    /// The flags, and whether all values were one of the two labels.
    #[inline]
    pub fn unchecked_flags<'b>(
        &self,
        rows: Range<usize>,
        buffer: &'b mut Buffer<u8>,
    ) -> (&'b [u8], bool) {
        with_element!(self.labels.dtype(), T => {
            let mut raw = Buffer::default();
            self.compare(self.labels.block::<T>(rows, &mut raw), buffer)
        })
    }

    /// Comparing in the column's own type handles 64 one-byte labels in an instruction.
    #[inline]
    fn compare<'b, T: Element>(
        &self,
        values: &[T],
        buffer: &'b mut Buffer<u8>,
    ) -> (&'b [u8], bool) {
        let negative = self.negative.and_then(T::from_label);
        let Some(positive) = T::from_label(self.positive) else {
            let expected = values.iter().all(|&value| Some(value) == negative);
            return (buffer.fill(values.iter().map(|_| 0)), expected);
        };
        let negative = negative.unwrap_or(positive);
        vectorized!({
            // The compiler would turn an "and" of bools into a chain that it cannot vectorise.
            let mut expected = u8::MAX;
            let flags = values.iter().map(|&value| {
                let flag = u8::from(value == positive);
                expected = expected.min(flag + u8::from(value == negative));
                flag
            });
            (&*buffer.fill(flags), expected > 0)
        })
    }

    #[cold]
    fn require_expected(&self, rows: Range<usize>, negative: i64) -> Result<()> {
        for row in rows {
            if ![negative, self.positive].contains(&self.labels.label(row)?) {
                return Err(self.labels.fault(row, Cause::StrayLabel));
            }
        }
        Ok(())
    }
}

/// The first two labels met, in rising order; the same one twice if the columns hold no other.
/// A third label is left for the pass that reads the flags to find.
pub fn two_labels(columns: &[Column]) -> Result<[i64; 2]> {
    /// Unless one class is rare, both occur among the first this many rows.
    const NEARBY: usize = 16;
    let first = columns[0].label(0)?;
    let sorted = |second: i64| Ok([first.min(second), first.max(second)]);
    for column in columns {
        // The last row settles sorted labels at once.
        for row in (0..column.len().min(NEARBY)).chain([column.len() - 1]) {
            if let Some(second) = column.label(row).ok().filter(|&label| label != first) {
                return sorted(second);
            }
        }
    }
    for &labels in columns {
        let only_first = Binary {
            labels,
            positive: first,
            negative: Some(first),
        };
        let search = parallel::map(parallel::pieces(labels.len(), super::TASK_ROWS), |rows| {
            let mut buffer = Buffer::default();
            blocks(rows).try_for_each(|rows| only_first.flags(rows, &mut buffer).map(drop))
        });
        match search {
            Err(Fault::Value {
                row,
                cause: Cause::StrayLabel,
                ..
            }) => return sorted(labels.label(row)?),
            other => other?,
        };
    }
    sorted(first)
}
