//! Everything that must be put in order for one curve or one quantile: in memory while it fits the
//! limit, and then on disk.

use super::disk::Disk;
use super::spill::Spilled;
use crate::column::{Chained, Column, Dtype, Owned, Tape};
use crate::fault::Result;

/// A `T` for each column of a lane, such as its dtype or its values.
#[derive(Clone, Copy)]
pub struct Fields<T> {
    /// Flags for the lane's own class, or else each entry's true class or its relevance.
    pub labels: T,
    pub scores: T,
    pub weights: Option<T>,
    pub groups: Option<T>,
    /// The first half of each entry's [`super::Identity`].
    pub queries: Option<T>,
    /// The other half, unless it is always 0.
    pub query_tails: Option<T>,
}

pub type Entries<'a> = Fields<Column<'a>>;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Field {
    Labels,
    #[default]
    Scores,
    Groups,
    Queries,
    QueryTails,
}

impl<T> Fields<T> {
    pub fn new(labels: T, scores: T, weights: Option<T>, groups: Option<T>) -> Self {
        Self {
            labels,
            scores,
            weights,
            groups,
            queries: None,
            query_tails: None,
        }
    }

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
            queries: self.queries.as_ref().map(&mut convert).transpose()?,
            query_tails: self.query_tails.as_ref().map(&mut convert).transpose()?,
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
            .chain(&self.queries)
            .chain(&self.query_tails)
    }

    #[inline]
    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut T> {
        [&mut self.labels, &mut self.scores]
            .into_iter()
            .chain(&mut self.weights)
            .chain(&mut self.groups)
            .chain(&mut self.queries)
            .chain(&mut self.query_tails)
    }
}

impl Fields<Dtype> {
    /// Empty columns of these dtypes, to read spilled entries into.
    pub(super) fn buffers(&self) -> Result<Fields<Owned>> {
        self.try_map(|&dtype| Owned::zeroed("y_score", dtype, 0))
    }
}

impl<'a> Entries<'a> {
    pub fn field(&self, field: Field) -> Column<'a> {
        let found = match field {
            Field::Labels => Some(self.labels),
            Field::Scores => Some(self.scores),
            Field::Groups => self.groups,
            Field::Queries => self.queries,
            Field::QueryTails => self.query_tails,
        };
        found.expect("the lane has it")
    }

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
            spilled: Spilled::by(dtypes.queries.map_or(Field::Scores, |_| Field::Queries)),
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
            let mut buffers = self.dtypes().buffers()?;
            self.spilled
                .each_part(max_entries, &mut buffers, &mut visit)?;
        }
        if self.held() > 0 {
            self.in_memory(visit)
        } else {
            Ok(())
        }
    }

    /// The entries in memory are converted now, and those on disk when they are read.
    pub(super) fn widen(&mut self, labels: Dtype, scores: Dtype) -> Result<()> {
        for (tape, dtype) in self.tapes.iter_mut().zip([labels, scores]) {
            if dtype != tape.dtype() {
                *tape = tape.converted(dtype)?;
            }
        }
        Ok(())
    }

    /// Adds the column of query tails. The entries so far get a tail of 0, on disk too.
    pub(super) fn add_tails(&mut self) -> Result<()> {
        if self.tapes.query_tails.is_none() {
            let mut tails = Tape::new(Dtype::I64);
            tails.reserve(self.held())?;
            tails.grow::<i64>(self.held()).fill(0);
            self.tapes.query_tails = Some(tails);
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
        let zeros = Column::constant("", &0_i64, entries.len());
        let query_tails = entries.query_tails.or(Some(zeros));
        let entries = Entries {
            query_tails: query_tails.filter(|_| self.tapes.query_tails.is_some()),
            ..entries
        };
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
