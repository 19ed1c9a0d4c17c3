//! Reorders columns so that the rows of each part lie together: a stable counting sort.

use std::borrow::Cow;
use std::ops::Range;

use super::{TASK_ROWS, part_rows};
use crate::column::{Buffer, Column, Element, Owned, blocks, with_element};
use crate::fault::Result;
use crate::{memory, parallel};

pub struct Distribution<'a> {
    /// Each row's code, and how its part follows from that.
    codes: Cow<'a, [u32]>,
    span: Span,
    /// Each task's rows, and how many of them are in each part.
    tasks: Vec<(Range<usize>, Vec<usize>)>,
    ends: Vec<usize>,
}

/// Each part takes `2^shift` consecutive codes, from the `first`.
#[derive(Clone, Copy, Default)]
pub struct Span {
    pub first: u32,
    pub shift: u32,
}

impl Span {
    #[inline(always)]
    fn part(self, code: u32) -> usize {
        ((code - self.first) >> self.shift) as usize
    }
}

impl<'a> Distribution<'a> {
    /// A scatter to more parts than this no longer runs at full speed.
    pub const MAX_PARTS: usize = 512;

    /// Every one of `parts` must be below `count`.
    pub fn new(parts: Vec<u32>, count: usize) -> Result<Self> {
        Self::of_codes(parts.into(), Span::default(), count)
    }

    pub fn of_codes(codes: Cow<'a, [u32]>, span: Span, count: usize) -> Result<Self> {
        let task_rows = (codes.len() / 16).max(TASK_ROWS).max(16 * count);
        let tasks = parallel::map(parallel::pieces(codes.len(), task_rows), |rows| {
            let mut sizes = vec![0; count];
            codes[rows.clone()]
                .iter()
                .for_each(|&code| sizes[span.part(code)] += 1);
            Ok((rows, sizes))
        })?;
        let mut end = 0;
        let ends = (0..count).map(|part| {
            end += tasks.iter().map(|(_, sizes)| sizes[part]).sum::<usize>();
            end
        });
        Ok(Self {
            ends: ends.collect(),
            codes,
            span,
            tasks,
        })
    }

    /// Where each part ends in the new order.
    pub fn ends(&self) -> &[usize] {
        &self.ends
    }

    pub fn rows(&self, part: usize) -> Range<usize> {
        part_rows(&self.ends, part)
    }

    pub fn apply(&self, column: Column) -> Result<Owned> {
        let mut sorted = Owned::zeroed(column.name(), column.dtype(), self.codes.len())?;
        with_element!(column.dtype(), T => self.scatter::<T>(column, sorted.values_mut()))?;
        Ok(sorted)
    }

    fn scatter<T: Element>(&self, column: Column, mut sorted: &mut [T]) -> Result<()> {
        // Each task owns one stretch of each part.
        let mut stretches: Vec<_> = self
            .tasks
            .iter()
            .map(|_| Vec::with_capacity(self.ends.len()))
            .collect();
        for part in 0..self.ends.len() {
            for ((_, sizes), stretches) in self.tasks.iter().zip(&mut stretches) {
                stretches.push(
                    sorted
                        .split_off_mut(..sizes[part])
                        .unwrap_or_default()
                        .iter_mut(),
                );
            }
        }
        parallel::map(
            self.tasks.iter().zip(stretches),
            |((rows, _), mut stretches)| {
                let (mut buffer, span) = (Buffer::default(), self.span);
                for rows in blocks(rows.clone()) {
                    let values = column.block::<T>(rows.clone(), &mut buffer);
                    let place = |code| stretches[span.part(code)].next();
                    memory::scatter(&self.codes[rows], values, place, |slot, value| {
                        if let Some(slot) = slot {
                            *slot = value;
                        }
                    });
                }
                Ok(())
            },
        )
        .map(drop)
    }
}
