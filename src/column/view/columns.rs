//! Several columns of the same rows, such as a score for each class.

use std::ops::Range;

use super::Column;
use crate::column::Element;

/// Columns of one dtype and length.
#[derive(Clone, Copy, Default)]
pub struct Columns<'a> {
    each: &'a [Column<'a>],
    are_adjacent: bool,
}

impl<'a> Columns<'a> {
    pub fn new(each: &'a [Column<'a>]) -> Self {
        let are_adjacent = false;
        Self { each, are_adjacent }
    }

    /// # Safety
    /// Each row's values must lie side by side in one allocation, in the order of the columns.
    pub unsafe fn adjacent(each: &'a [Column<'a>]) -> Self {
        let are_adjacent = true;
        Self { each, are_adjacent }
    }

    pub fn each(&self) -> &'a [Column<'a>] {
        self.each
    }

    pub fn are_adjacent(&self) -> bool {
        self.are_adjacent
    }

    /// Hands `visit` only the listed rows, which must rise.
    pub fn with_picked<T>(&self, rows: &[u32], visit: impl FnOnce(Columns) -> T) -> T {
        let each: Vec<Column> = self.each.iter().map(|own| own.picked(rows)).collect();
        visit(Columns {
            each: &each,
            are_adjacent: self.are_adjacent,
        })
    }

    /// As many whole rows from the start of `rows` as lie side by side in memory, if any do.
    pub(in crate::column) fn packed_rows<T: Element>(&self, rows: Range<usize>) -> Option<&'a [T]> {
        let (first, width) = (&self.each[0], self.each.len());
        assert!(rows.start < rows.end && rows.end <= first.len && T::DTYPE == first.dtype);
        let (elements, available) = first.run_from(rows.start);
        let count = match elements.stride == (width * size_of::<T>()) as isize {
            true => available.min(rows.len()),
            false => 1,
        };
        let start = elements.start.cast::<T>();
        // SAFETY: the rows exist, each is adjacent values of type `T`, and they follow one another.
        (self.are_adjacent && !elements.swapped && start.is_aligned())
            .then(|| unsafe { std::slice::from_raw_parts(start, count * width) })
    }
}
