//! Small batches that wait to be staged together, since a stage costs as much as a thousand rows.
//!
//! A batch may wait only if nothing in it can be refused later. Every rule for numbers allows an
//! interval, so that holds if its labels and keys are known and its numbers lie between some that
//! were accepted. Nor may it need a spill, which can fail.

use super::{Accumulator, Keys, Plan, Task};
use crate::column::{BLOCK, Buffer, Column, Owned, blocks, with_element};
use crate::fault::Result;
use crate::simd::vectorized;

/// Few enough to stay in cache.
const MAX_ROWS: usize = 4 * BLOCK;
/// Below this, floats hold every integer, and no difference of two numbers overflows.
const MAX_SIZE: f64 = (1_u64 << 52) as f64;

#[derive(Default)]
pub struct Backlog {
    /// The truth, predictions, scores, weights and one column of keys, as far as the schema has
    /// them.
    columns: Vec<Owned>,
    /// The lowest and the highest value of each that were accepted.
    accepted: Vec<[f64; 2]>,
}

impl Backlog {
    pub const MAX_BATCH: usize = BLOCK / 2;

    /// Whether a plan can use a backlog. An ignored row's numbers are never checked, so they could
    /// not show which numbers are safe.
    pub fn suits(plan: &Plan) -> bool {
        plan.settings.ignored.is_none() && plan.schema.several().is_none()
    }

    pub fn len(&self) -> usize {
        self.columns.first().map_or(0, Owned::len)
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn columns(&self) -> &[Owned] {
        &self.columns
    }

    /// Copies a column of a batch. The copy is what gets checked, since the caller's arrays may
    /// change.
    #[inline]
    pub fn push(&mut self, index: usize, column: Column) -> Result<()> {
        if index == self.columns.len() {
            let room = MAX_ROWS + Self::MAX_BATCH;
            self.columns
                .push(Owned::with_room("", column.dtype(), room)?);
        }
        let owned = &mut self.columns[index];
        with_element!(column.dtype(), T => column.copy_to::<T>(0, owned.grow(column.len())));
        Ok(())
    }

    pub fn truncate(&mut self, rows: usize) {
        self.columns.iter_mut().for_each(|own| own.truncate(rows));
    }

    /// Whether there is room for the rows from `first` on, and the accumulator is sure to take
    /// them.
    #[inline]
    pub fn may_wait(&self, first: usize, accumulator: &Accumulator) -> bool {
        let (schema, rows) = (&accumulator.plan.schema, first..self.len());
        let dictionary = |index: usize| -> Option<&Keys> {
            match index {
                _ if index <= usize::from(schema.has_predictions) => {
                    (schema.task != Task::Amounts).then_some(&accumulator.labels.keys)
                }
                _ => accumulator
                    .keys
                    .first()
                    .filter(|_| index + 1 == self.columns.len()),
            }
        };
        let is_safe = |(index, (owned, &[low, high])): (usize, (&Owned, &[f64; 2]))| {
            let column = owned.column(rows.clone());
            dictionary(index).map_or_else(
                || {
                    let mut buffer = Buffer::default();
                    let values = column.floats(0..rows.len(), &mut buffer).iter();
                    vectorized!(values.fold(true, |all, &own| all & (low <= own) & (own <= high)))
                },
                |keys| keys.has_all(column),
            )
        };
        let ranged = self.columns.iter().zip(&self.accepted);
        rows.end < MAX_ROWS
            && accumulator.can_hold(rows.end)
            && !self.accepted.is_empty()
            && ranged.enumerate().all(is_safe)
    }

    /// Forgets the rows, which every accumulator has taken.
    pub fn accept(&mut self) {
        self.accepted
            .resize(self.columns.len(), [f64::INFINITY, f64::NEG_INFINITY]);
        for (owned, [low, high]) in self.columns.iter().zip(&mut self.accepted) {
            let (column, mut buffer) = (owned.whole(), Buffer::default());
            for rows in blocks(0..owned.len()) {
                let values = column.floats(rows, &mut buffer);
                if vectorized!(
                    values
                        .iter()
                        .fold(false, |any, own| any | (own < low) | (own > high))
                ) {
                    for &value in values.iter().filter(|value| value.abs() < MAX_SIZE) {
                        (*low, *high) = (low.min(value), high.max(value));
                    }
                }
            }
        }
        self.truncate(0);
    }
}
