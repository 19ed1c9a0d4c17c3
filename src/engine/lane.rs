//! Everything that must be put in order for one curve or one quantile: in memory while it fits the
//! limit, and then on disk.

use super::spill::{Disk, Spilled};
use crate::column::{Chained, Column, Dtype, Owned, Tape};
use crate::fault::Result;

/// One of something for each column of a lane.
#[derive(Clone, Copy)]
pub struct Fields<T> {
    /// Flags for the lane's own class, or else each entry's true class.
    pub labels: T,
    pub scores: T,
    pub weights: Option<T>,
    pub groups: Option<T>,
}

pub type Entries<'a> = Fields<Column<'a>>;

impl<T> Fields<T> {
    #[inline]
    pub fn try_map<'a, U, E>(
        &'a self,
        mut convert: impl FnMut(&'a T) -> std::result::Result<U, E>,
    ) -> std::result::Result<Fields<U>, E> {
        Ok(Fields {
            labels: convert(&self.labels)?,
            scores: convert(&self.scores)?,
            weights: self.weights.as_ref().map(&mut convert).transpose()?,
            groups: self.groups.as_ref().map(&mut convert).transpose()?,
        })
    }

    #[inline]
    pub fn map<'a, U>(&'a self, mut convert: impl FnMut(&'a T) -> U) -> Fields<U> {
        let Ok(fields) = self.try_map(|field| Ok::<_, std::convert::Infallible>(convert(field)));
        fields
    }

    pub fn iter(&self) -> impl Iterator<Item = &T> {
        [&self.labels, &self.scores]
            .into_iter()
            .chain(&self.weights)
            .chain(&self.groups)
    }

    #[inline]
    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut T> {
        [&mut self.labels, &mut self.scores]
            .into_iter()
            .chain(&mut self.weights)
            .chain(&mut self.groups)
    }
}

impl Entries<'_> {
    pub fn len(&self) -> usize {
        self.scores.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }
}

#[derive(Clone)]
pub struct Lane {
    pub(super) tapes: Fields<Tape>,
    pub(super) spilled: Spilled,
}

impl Lane {
    pub(super) fn new(dtypes: Fields<Dtype>) -> Self {
        Self {
            tapes: dtypes.map(|&dtype| Tape::new(dtype)),
            spilled: Spilled::default(),
        }
    }

    pub fn dtypes(&self) -> Fields<Dtype> {
        self.tapes.map(Tape::dtype)
    }

    /// The number of entries in memory.
    pub fn held(&self) -> usize {
        self.tapes.scores.len()
    }

    pub fn has_spilled(&self) -> bool {
        !self.spilled.is_empty()
    }

    pub fn in_memory<T>(&self, visit: impl FnOnce(Entries) -> T) -> T {
        let chained = self.tapes.map(|tape| tape.chained("y_score"));
        visit(chained.map(Chained::column))
    }

    /// Visits all entries, those on disk a part at a time.
    pub fn each_part(
        &self,
        max_entries: usize,
        mut visit: impl FnMut(Entries) -> Result<()>,
    ) -> Result<()> {
        if self.has_spilled() {
            let mut buffers = self
                .dtypes()
                .try_map(|&dtype| Owned::zeroed("y_score", dtype, 0))?;
            self.spilled
                .each_part(max_entries, &mut buffers, &mut visit)?;
        }
        if self.held() > 0 {
            self.in_memory(visit)
        } else {
            Ok(())
        }
    }

    /// The scores in memory are converted now, and those on disk when they are read.
    pub(super) fn widen(&mut self, dtype: Dtype) -> Result<()> {
        if dtype != self.tapes.scores.dtype() {
            self.tapes.scores = self.tapes.scores.converted(dtype)?;
        }
        Ok(())
    }

    /// With `recycle`, the memory is kept for more entries.
    pub(super) fn spill(&mut self, disk: &Disk, recycle: bool) -> Result<()> {
        let chained = self.tapes.map(|tape| tape.chained("y_score"));
        self.spilled.write(chained.map(Chained::column), disk)?;
        self.tapes.iter_mut().for_each(|tape| tape.clear(recycle));
        Ok(())
    }

    /// Adds entries that have this lane's columns, spilling whenever it would hold too many.
    pub(super) fn extend(
        &mut self,
        entries: Entries,
        max_held: usize,
        disk: &mut Disk,
    ) -> Result<()> {
        for rows in crate::parallel::ranges(0..entries.len(), max_held) {
            if self.held() + rows.len() > max_held {
                self.spill(disk.opened()?, true)?;
            }
            self.tapes
                .iter_mut()
                .try_for_each(|tape| tape.reserve(rows.len()))?;
            for (tape, column) in self.tapes.iter_mut().zip(entries.iter()) {
                tape.append(column, rows.clone())?;
            }
        }
        Ok(())
    }
}
