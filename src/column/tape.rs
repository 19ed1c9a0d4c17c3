//! A column that grows without moving its values, and that is cheap to copy.

use std::ops::Range;
use std::sync::Arc;

use super::{BLOCK, Chained, Column, Dtype, Element, Owned, with_element};
use crate::fault::Result;
use crate::{memory, parallel};

/// Segments double up to this size. They are few and large, so that the allocator returns them to
/// the system when they are dropped.
const MAX_SEGMENT_BYTES: usize = 32 << 20;
/// The fewest values worth handing to another thread to copy.
const TASK_VALUES: usize = 128 * BLOCK;

/// Keeps a column's memory alive, so that a tape need not copy it.
pub trait Lender: Send + Sync {
    fn column(&self) -> Column<'_>;
}

#[derive(Clone)]
enum Segment {
    /// It takes more values only while no copy of the tape shares it.
    Owned(Arc<Owned>),
    Lent(Arc<dyn Lender>, Range<usize>),
}

#[derive(Clone)]
pub struct Tape {
    dtype: Dtype,
    len: usize,
    segments: Vec<Segment>,
    /// Emptied segments. Using them again saves the system from clearing fresh pages.
    spare: Vec<Arc<Owned>>,
}

impl Tape {
    pub fn new(dtype: Dtype) -> Self {
        Self {
            dtype,
            len: 0,
            segments: Vec::new(),
            spare: Vec::new(),
        }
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

    pub fn has_loans(&self) -> bool {
        self.segments
            .iter()
            .any(|segment| matches!(segment, Segment::Lent(..)))
    }

    /// The last segment, if it can take more values.
    #[inline]
    fn open(&mut self) -> Option<&mut Owned> {
        match self.segments.last_mut()? {
            Segment::Owned(owned) => Arc::get_mut(owned),
            Segment::Lent(..) => None,
        }
    }

    /// Makes room, so that adding so many values cannot fail.
    #[inline]
    pub fn reserve(&mut self, more: usize) -> Result<()> {
        match self.open() {
            Some(open) if open.room() >= more => Ok(()),
            _ => self.start_segment(more),
        }
    }

    fn start_segment(&mut self, more: usize) -> Result<()> {
        // A copy of the tape closes the last segment and wastes its room. More copies are then
        // likely, so a segment doubles only if the last one is still open.
        let spare_room = self.open().map_or(0, |open| 2 * (open.len() + open.room()));
        let room = more.max(spare_room.min(MAX_SEGMENT_BYTES / self.dtype.size()));
        memory::reserve(&mut self.segments, 1)?;
        self.spare
            .retain(|spare| Arc::strong_count(spare) == 1 && spare.room() >= more);
        let segment = match self.spare.pop() {
            Some(spare) => spare,
            None => Arc::new(Owned::with_room("", self.dtype, room)?),
        };
        self.segments.push(Segment::Owned(segment));
        Ok(())
    }

    /// Takes `more` values of the room that was reserved, for the caller to fill.
    #[inline]
    pub fn grow<T: Element>(&mut self, more: usize) -> &mut [T] {
        self.len += more;
        self.open().expect("room was reserved").grow(more)
    }

    /// Copies rows into the room that was reserved, converting them to this tape's dtype.
    #[inline]
    pub fn append(&mut self, column: &Column, rows: Range<usize>) -> Result<()> {
        with_element!(self.dtype, T => {
            let slots = self.grow::<T>(rows.len());
            if rows.len() <= TASK_VALUES {
                column.convert_to(rows.start, slots);
                return Ok(());
            }
            let tasks = rows.step_by(TASK_VALUES).zip(slots.chunks_mut(TASK_VALUES));
            parallel::map(tasks, |(first, slots)| {
                column.convert_to(first, slots);
                Ok(())
            })
            .map(drop)
        })
    }

    pub fn borrow(&mut self, lender: Arc<dyn Lender>, rows: Range<usize>) {
        assert_eq!(lender.column().dtype(), self.dtype);
        self.len += rows.len();
        self.segments.push(Segment::Lent(lender, rows));
    }

    /// Takes back values that were added since the tape was last copied.
    pub fn truncate(&mut self, len: usize) {
        while self.len > len {
            let excess = self.len - len;
            if let Some(open) = self.open().filter(|open| open.len() >= excess) {
                open.truncate(open.len() - excess);
                self.len = len;
                return;
            }
            self.len -= match self.segments.pop().expect("they hold the values") {
                Segment::Owned(owned) => owned.len(),
                Segment::Lent(_, rows) => rows.len(),
            };
        }
    }

    pub fn converted(&self, dtype: Dtype) -> Result<Self> {
        let mut converted = Self::new(dtype);
        converted.reserve(self.len)?;
        converted.append(&self.chained("").column(), 0..self.len)?;
        Ok(converted)
    }

    /// With `recycle`, the memory is kept for later values.
    pub fn clear(&mut self, recycle: bool) {
        self.len = 0;
        self.spare.clear();
        for segment in self.segments.drain(..).filter(|_| recycle) {
            if let Segment::Owned(mut owned) = segment
                && Arc::get_mut(&mut owned).is_some_and(|open| open.reset(self.dtype, 0).is_ok())
            {
                self.spare.push(owned);
            }
        }
    }

    pub fn chained(&self, name: &'static str) -> Chained<'_> {
        let mut chained = Chained::new(name, self.dtype);
        for segment in &self.segments {
            match segment {
                Segment::Owned(owned) => chained.push(owned.whole(), 0..owned.len()),
                Segment::Lent(lender, rows) => chained.push(lender.column(), rows.clone()),
            }
        }
        chained
    }
}
