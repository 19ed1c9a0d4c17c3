//! The statistics of a fixed size, in cells: one for all rows or a resample, or one for each group.

mod blocks;
mod groups;
mod table;

pub use table::Table;
use table::{CLASS_SLOTS, FN, FP, OCCURS, TP};

use super::Plan;
use super::bins::{BIN_SLOTS, MAX_BINS};
use crate::fault::Result;
use crate::formulas::Outcomes;
use crate::labels::Counts;
use crate::memory;
use crate::metrics::Stat;
use crate::sums::{Moments, Total};

#[derive(Clone)]
pub struct Totals {
    /// The tables of the first output, then those of the next.
    pub tables: Vec<Table>,
    per_output: usize,
}

impl Totals {
    pub(super) fn new(stats: &[Stat], plan: &Plan, cells: usize, classes: usize) -> Result<Self> {
        assert!(plan.settings.bins <= MAX_BINS);
        let table = |(output, stat): (usize, Stat)| {
            let width = match stat {
                Stat::Moments(..) => size_of::<Moments>() / size_of::<Total>(),
                Stat::Powers(_) => 2,
                Stat::Bins => BIN_SLOTS * plan.settings.bins,
                Stat::Actual => classes,
                Stat::Counts => CLASS_SLOTS * classes,
                _ => 1,
            };
            memory::zeroed(cells * width).map(|slots| Table {
                stat,
                output,
                width,
                slots,
            })
        };
        let per_output = stats.len();
        let all = (0..per_output * plan.schema.outputs)
            .map(|at| (at / per_output, stats[at % per_output]));
        memory::try_collect(all.map(table)).map(|tables| Self { tables, per_output })
    }

    #[inline]
    pub fn make_room(&mut self, cells: usize, classes: usize) -> Result<()> {
        self.tables
            .iter_mut()
            .try_for_each(|table| table.make_room(cells, classes))
    }

    pub(super) fn clear(&mut self) {
        self.tables
            .iter_mut()
            .for_each(|table| table.slots.fill(Total::default()));
    }

    /// Sets the number of rows in the first cell, where each row stands for several.
    pub(super) fn set_rows(&mut self, rows: f64) {
        let tables = self.tables.iter_mut().filter(|own| own.stat == Stat::Rows);
        tables.for_each(|table| table.slots[0] = rows.into());
    }

    /// Adds the counts of some labels, which stand for `classes`, to the first cell.
    pub(super) fn add_counts(&mut self, counts: &Counts, classes: &[u32]) {
        for table in self
            .tables
            .iter_mut()
            .filter(|table| table.stat == Stat::Counts)
        {
            for (counts, &class) in counts.classes.iter().zip(classes) {
                let slots = &mut table.slots[CLASS_SLOTS * class as usize..];
                slots[TP] += counts.true_positives;
                slots[FP] += counts.false_positives;
                slots[FN] += counts.false_negatives;
                slots[OCCURS].count(1.0);
            }
        }
    }

    /// Adds totals whose cells and classes stand at these places here.
    #[inline]
    pub(super) fn merge(&mut self, other: &Self, cells: &[u32], classes: Option<&[u32]>) {
        for (ours, theirs) in self.tables.iter_mut().zip(&other.tables) {
            for (from, &to) in cells.iter().enumerate() {
                ours.merge(to as usize, theirs.cell(from), classes);
            }
        }
    }

    #[inline]
    pub fn slots(&self, stat: Stat, cell: usize) -> Option<&[Total]> {
        self.slots_of(0, stat, cell)
    }

    #[inline]
    pub fn slots_of(&self, output: usize, stat: Stat, cell: usize) -> Option<&[Total]> {
        let tables = &self.tables[output * self.per_output..][..self.per_output];
        let table = tables.iter().find(|table| table.stat == stat);
        table.map(|table| table.cell(cell))
    }

    /// The outcomes of a label of multilabel rows, or zeros if they were not gathered.
    pub fn outcomes(&self, cell: usize, label: usize) -> Outcomes {
        let of_label = |slots: &[Total]| {
            let [tp, fp, fn_, tn] = slots.as_chunks().0[label].map(Total::value);
            Outcomes { tp, fp, fn_, tn }
        };
        self.slots(Stat::Counts, cell)
            .map(of_label)
            .unwrap_or_default()
    }

    /// A class's true positives, false positives and false negatives, and whether it occurs.
    #[inline]
    pub fn counts(&self, cell: usize, class: usize) -> Option<([f64; 3], bool)> {
        let slots = &self.slots(Stat::Counts, cell)?[CLASS_SLOTS * class..][..CLASS_SLOTS];
        let occurs = slots.iter().any(|slot| slot.value() != 0.0);
        Some(([TP, FP, FN].map(|slot| slots[slot].value()), occurs))
    }

    /// The weight of a true class, or zero if that was not gathered.
    #[inline]
    pub fn actual_of(&self, cell: usize, class: usize) -> f64 {
        match self.counts(cell, class) {
            Some(([tp, _, fn_], _)) => tp + fn_,
            None => self
                .slots(Stat::Actual, cell)
                .map_or(0.0, |slots| slots[class].value()),
        }
    }

    #[inline]
    pub(super) fn actual(&self, cell: usize, classes: usize) -> impl Iterator<Item = f64> + Clone {
        (0..classes).map(move |class| self.actual_of(cell, class))
    }

    #[inline]
    pub(super) fn rows(&self, cell: usize, classes: usize) -> f64 {
        let counted = self.slots(Stat::Rows, cell).map(|slots| slots[0].value());
        counted.unwrap_or_else(|| self.actual(cell, classes).sum())
    }

    #[inline]
    pub fn weight(&self, cell: usize, classes: usize) -> f64 {
        let weighed = self.slots(Stat::Weight, cell).map(|slots| slots[0].value());
        weighed.unwrap_or_else(|| self.rows(cell, classes))
    }
}
