//! Prefetching the rows of a column that a kernel will read next.

use super::{Column, Storage, Strided};

/// Rows that will be read soon.
#[derive(Clone, Copy, Default)]
pub struct Stream {
    start: *const u8,
    stride: usize,
}

impl Stream {
    pub const ROWS: usize = 16;

    /// Starts loading [`Self::ROWS`] rows.
    #[inline(always)]
    pub fn prefetch(self, first: usize) {
        let start = self.start.wrapping_add(first * self.stride);
        // With a constant length, the loop of prefetches unrolls.
        match self.stride {
            0 => {}
            1..=4 => crate::memory::prefetch(start, 4 * Self::ROWS),
            5..=8 => crate::memory::prefetch(start, 8 * Self::ROWS),
            _ => crate::memory::prefetch(start, 16 * Self::ROWS),
        }
    }
}

impl Column<'_> {
    /// The rows from `row` on, if they exist and lie close enough together to prefetch.
    pub fn stream(&self, row: usize) -> Stream {
        if let Storage::Picked(all, rows) = self.storage {
            return all.stream(rows.get(row).map_or(all.len, |&row| row as usize));
        }
        match (row < self.len).then(|| self.run_from(row).0) {
            Some(Strided {
                start,
                stride: stride @ 1..=16,
                ..
            }) => Stream {
                start,
                stride: stride.unsigned_abs(),
            },
            _ => Stream::default(),
        }
    }
}
