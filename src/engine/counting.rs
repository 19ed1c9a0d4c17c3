//! Hands a batch's labels to the kernel that counts them.

use super::pass::{Part, Pass};
use super::rows::Block;
use super::{Key, MAX_MATRIX_CLASSES, Task};
use crate::column::{Buffer, blocks};
use crate::fault::{Cause, Result, both};
use crate::labels::{Counts, Labelled};

impl<'a> Pass<'a> {
    pub(super) fn count(&self, labelled: &Labelled, span: Option<[i64; 2]>) -> Result<Counts> {
        labelled.count_in_span(span, self.labels.classes(self.plan) <= MAX_MATRIX_CLASSES)
    }

    /// The whole batch, if its labels are numbers that only have to be counted.
    pub(super) fn countable(&self) -> Option<Labelled<'a>> {
        let (truth, predicted) = (&self.batch.truth, self.batch.predicted.as_ref()?);
        let are_numbers = truth.names.is_none() && predicted.names.is_none();
        let is_counted = self.plan.schema.task == Task::Labels && !self.plan.keeps_rows();
        (is_counted && are_numbers).then_some(Labelled {
            truth: truth.codes,
            predicted: predicted.codes,
            weights: self.batch.weights,
        })
    }

    pub(super) fn count_in_place(&self, labelled: Labelled) -> Result<Part> {
        let mut part = self.start(self.batch.rows())?;
        let weighed = blocks(0..labelled.weights.map_or(0, |_| part.len)).try_for_each(|rows| {
            let mut buffer = Buffer::default();
            let block = Block::of_weights(rows.len(), self.weights(rows, &mut buffer)?);
            part.totals.add(0, &block);
            Ok(())
        });
        let (counts, ()) = both(self.count(&labelled, self.labels.keys.span()), weighed)?;
        self.with_counts(part, counts)
    }

    /// The whole batch less its ignored rows, if the kernel can skip those as it counts.
    pub(super) fn count_ignoring(&self, ignored: i64) -> Result<Option<Part>> {
        let Some((labelled, span)) = self.countable().zip(self.labels.keys.span()) else {
            return Ok(None);
        };
        let part = |counts: Counts| {
            let (right, wrong) = counts.right_and_wrong();
            self.with_counts(self.start((right + wrong) as usize)?, counts)
        };
        labelled
            .count_ignoring(span, ignored)?
            .map(part)
            .transpose()
    }

    fn with_counts(&self, mut part: Part, mut counts: Counts) -> Result<Part> {
        for label in &mut counts.labels {
            let id = self.labels.keys.find(Key::Int(*label));
            let stray = || self.batch.truth.codes.fault(0, Cause::StrayLabel);
            *label = id.ok_or_else(stray)?.into();
        }
        part.counts = Some(counts);
        Ok(part)
    }
}
