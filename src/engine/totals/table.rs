//! The slots of one statistic in every cell: their layout, their growth and how they merge.

use crate::engine::outcomes;
use crate::fault::Result;
use crate::memory;
use crate::metrics::Stat;
use crate::sums::{Moments, Total, largest};

/// The slots of a class in [`Stat::Counts`]. The last counts weighted rows, since a class that has
/// only rows of zero weight still occurs. A label of multilabel rows has its true negatives there.
pub(super) const TP: usize = outcomes::TP as usize;
pub(super) const FP: usize = outcomes::FP as usize;
pub(super) const FN: usize = outcomes::FN as usize;
pub(super) const OCCURS: usize = outcomes::TN as usize;
pub(super) const CLASS_SLOTS: usize = 4;

#[derive(Clone)]
pub struct Table {
    pub stat: Stat,
    pub output: usize,
    /// The slots of a cell. It may have room for more classes than there are.
    pub width: usize,
    pub slots: Vec<Total>,
}

impl Table {
    pub(super) fn slots_per_class(&self) -> Option<usize> {
        match self.stat {
            Stat::Actual => Some(1),
            Stat::Counts => Some(CLASS_SLOTS),
            _ => None,
        }
    }

    pub(super) fn cell(&self, cell: usize) -> &[Total] {
        &self.slots[cell * self.width..][..self.width]
    }

    /// The slots that so many classes use.
    pub fn used_width(&self, classes: usize) -> usize {
        self.slots_per_class()
            .map_or(self.width, |slots| slots * classes)
    }

    #[inline]
    pub(super) fn make_room(&mut self, cells: usize, classes: usize) -> Result<()> {
        let needed = self.used_width(classes);
        if needed > self.width {
            let width = needed.max(self.used_width(self.width / self.used_width(1) * 3 / 2));
            let mut slots =
                memory::zeroed(cells.max(self.slots.len() / self.width.max(1)) * width)?;
            for (new, old) in slots
                .chunks_mut(width)
                .zip(self.slots.chunks(self.width.max(1)))
            {
                new[..old.len()].copy_from_slice(old);
            }
            (self.width, self.slots) = (width, slots);
        }
        if let Some(more @ 1..) = (cells * self.width).checked_sub(self.slots.len()) {
            memory::reserve(&mut self.slots, more)?;
            self.slots.resize(cells * self.width, Total::default());
        }
        Ok(())
    }

    #[inline(always)]
    pub(super) fn count<T: Copy + Into<u32>>(
        &mut self,
        [truth, predicted]: [&[T]; 2],
        weights: Option<&[f64]>,
        cells: impl Iterator<Item = usize>,
    ) {
        let (slots, width) = (&mut self.slots[..], self.width);
        let class = |code: &T| (*code).into() as usize;
        let rows = cells.map(|cell| cell * width).zip(truth.iter().map(class));
        let pairs = |rows| Iterator::zip(rows, predicted.iter().map(class));
        match (self.stat, weights) {
            (Stat::Actual, None) => rows.for_each(|(start, truth)| slots[start + truth].count(1.0)),
            (Stat::Actual, Some(weights)) => rows
                .zip(weights)
                .for_each(|((start, truth), &weight)| slots[start + truth] += weight),
            (_, None) => pairs(rows).for_each(|((start, truth), predicted)| {
                let is_wrong = truth != predicted;
                slots[start + CLASS_SLOTS * truth + if is_wrong { FN } else { TP }].count(1.0);
                slots[start + CLASS_SLOTS * predicted + FP].count(f64::from(is_wrong));
            }),
            (_, Some(weights)) => {
                pairs(rows)
                    .zip(weights)
                    .for_each(|(((start, truth), predicted), &weight)| {
                        let is_wrong = truth != predicted;
                        let [truth, predicted] =
                            [truth, predicted].map(|class| start + CLASS_SLOTS * class);
                        slots[truth + if is_wrong { FN } else { TP }] += weight;
                        slots[predicted + FP] += weight * f64::from(is_wrong);
                        if weight == 0.0 {
                            slots[truth + OCCURS].count(1.0);
                            slots[predicted + OCCURS].count(1.0);
                        }
                    })
            }
        }
    }

    /// Adds another table's cell, whose classes stand at `classes` here, or in the same places.
    #[inline]
    pub(super) fn merge(&mut self, cell: usize, theirs: &[Total], classes: Option<&[u32]>) {
        let per_class = self.slots_per_class();
        let ours = &mut self.slots[cell * self.width..][..self.width];
        match (self.stat, per_class.zip(classes)) {
            (Stat::AnyError | Stat::LargestError, _) => {
                ours[0] = largest(ours[0].value(), theirs[0].value()).into()
            }
            (Stat::Moments(_, power), _) => {
                moments_mut(ours).merge(bytemuck::cast_slice(theirs)[0], power)
            }
            (_, Some((slots, classes))) => {
                for (theirs, &class) in theirs.chunks(slots).zip(classes) {
                    let ours = &mut ours[class as usize * slots..];
                    ours.iter_mut()
                        .zip(theirs)
                        .for_each(|(own, other)| *own += *other);
                }
            }
            _ => ours
                .iter_mut()
                .zip(theirs)
                .for_each(|(own, other)| *own += *other),
        }
    }
}

pub(super) fn moments_mut(slots: &mut [Total]) -> &mut Moments {
    &mut bytemuck::cast_slice_mut(slots)[0]
}

/// `cells` is the confusion matrix, row by row.
pub(super) fn add_two_classes(stat: Stat, slots: &mut [Total], [tn, fp, fn_, tp]: [f64; 4]) {
    if stat == Stat::Actual {
        slots[0] += tn + fp;
        slots[1] += fn_ + tp;
        return;
    }
    for (slots, counts) in slots
        .chunks_mut(CLASS_SLOTS)
        .zip([[tn, fn_, fp], [tp, fp, fn_]])
    {
        slots
            .iter_mut()
            .zip(counts)
            .for_each(|(slot, count)| *slot += count);
    }
}
