//! How rows enter an accumulator's lanes: their dtype, the room for them, and when to spill.

use std::ops::Range;
use std::sync::Arc;

use super::pass::Part;
use super::plan::Source;
use super::queries::QueryColumn;
use super::rows::Classes;
use super::{Accumulator, Batch, Fields, Lane, Plan, Rows, Task, outcomes};
use crate::column::{Dtype, Tape};
use crate::fault::{Fault, Result};
use crate::parallel;
use crate::simd::vectorized;

/// Up to this many rows are copied rather than borrowed, so that a report may keep them to draw.
pub(super) const MAX_DRAWN_ROWS: usize = 1 << 19;

impl Accumulator {
    /// Spills now if `more_rows` would cause a spill anyway. The state that is kept for a rollback
    /// then holds few rows in memory.
    pub(super) fn spill_before(&mut self, more_rows: usize) -> Result<()> {
        if let Some(lane) = self.lanes.first() {
            let (held, most) = (
                self.held_rows(),
                self.plan.max_held_rows(lane.dtypes().scores.size()),
            );
            if held > most / 2 && held.saturating_add(more_rows) > most {
                self.spill(false)?;
            }
        }
        Ok(())
    }

    #[inline]
    pub(super) fn ranked_dtype(&self, batch: &Batch) -> Dtype {
        match (self.plan.schema.scoring, batch.scores.each()) {
            (Some(scoring), [first, ..]) => scoring.ranked_dtype(first.dtype()),
            _ => Dtype::F64,
        }
    }

    /// Whether the lane can refer to the batch's scores instead of copying them.
    #[inline]
    fn borrows(&self, batch: &Batch) -> bool {
        let is_plain = self
            .plan
            .schema
            .scoring
            .is_some_and(|scoring| scoring.ranks_column());
        let suits = |lane: &Lane| lane.tapes.scores.dtype() == self.ranked_dtype(batch);
        batch.lender.is_some()
            && batch.rows() > MAX_DRAWN_ROWS
            && is_plain
            && (self.plan.schema.has_binary_scores() || self.plan.schema.task == Task::Queries)
            && self.lanes.iter().all(suits)
    }

    /// Creates the lanes, or widens their dtypes, so that they can take entries of these `dtypes`.
    /// `is_huge` says whether a float would round some of the new scores.
    #[inline]
    pub(super) fn admit(&mut self, dtypes: Fields<Dtype>, is_huge: bool) -> Result<()> {
        if self.lanes.is_empty() {
            let lane = |&source: &Source| {
                Lane::new(Fields {
                    labels: self.plan.label_dtype(source),
                    groups: (self.plan.schema.key_columns > 0).then_some(Dtype::U32),
                    ..dtypes
                })
            };
            self.lanes = self.plan.lanes.iter().map(lane).collect();
        }
        let ours = self.lanes[0].dtypes();
        if dtypes.query_tails.is_some() {
            self.lanes[0].add_tails()?;
        }
        if dtypes.labels == Dtype::F64 {
            self.lanes[0].widen(Dtype::F64, ours.scores)?;
        }
        let (known, dtype) = (ours.scores, dtypes.scores);
        let common = known.common(dtype);
        let would_round =
            |dtype: Dtype, is_huge: bool| is_huge && !dtype.is_float() && common.is_float();
        if would_round(known, self.facts.has_huge_integers) || would_round(dtype, is_huge) {
            return Err(Fault::MixedScores(known, dtype));
        }
        if common != known {
            // All lanes change together, or none does.
            let mut lanes = self.lanes.clone();
            lanes
                .iter_mut()
                .try_for_each(|lane| lane.widen(lane.dtypes().labels, common))?;
            self.lanes = lanes;
        }
        Ok(())
    }

    /// Adds all the rows or none. Returns how many the lanes held in memory before them.
    #[inline]
    pub(super) fn fill_lanes(
        &mut self,
        batch: &Batch,
        rows: Range<usize>,
        parts: &[Part],
        groups: &[u32],
        queries: Option<&QueryColumn>,
    ) -> Result<usize> {
        if self.plan.lanes.is_empty() {
            return Ok(0);
        }
        let is_huge = parts.iter().any(|part| part.facts.has_huge_integers);
        let weights = self.plan.has_weighted_lanes().then_some(Dtype::F64);
        let mut dtypes = Fields::new(Dtype::U8, self.ranked_dtype(batch), weights, None);
        if let Some(queries) = queries {
            dtypes = queries.dtypes(dtypes, parts);
        }
        self.admit(dtypes, is_huge)?;
        let borrows = self.borrows(batch);
        self.make_room_in_lanes(rows.len(), borrows)?;
        let held = self.held_rows();
        extend_lanes(
            &mut self.lanes,
            &self.plan,
            batch,
            borrows,
            rows.clone(),
            parts,
            groups,
        )
        .and_then(|()| {
            queries.map_or(Ok(()), |own| {
                own.extend(&mut self.lanes[0], batch, rows, parts)
            })
        })
        .inspect_err(|_| self.truncate_lanes(held))
        .map(|()| held)
    }

    #[inline]
    fn make_room_in_lanes(&mut self, rows: usize, borrows: bool) -> Result<()> {
        if !self.can_hold(rows) {
            self.spill(true)?;
        }
        for (lane, &source) in self.lanes.iter_mut().zip(&self.plan.lanes) {
            let entries = rows * self.plan.width(source);
            for (index, tape) in lane.tapes.iter_mut().enumerate() {
                // The second tape has the scores, which need no room if they are borrowed.
                if !(borrows && index == 1) {
                    tape.reserve(entries)?;
                }
            }
        }
        Ok(())
    }

    /// Whether so many more rows fit without spilling.
    #[inline]
    pub(super) fn can_hold(&self, rows: usize) -> bool {
        let most = |lane: &Lane| self.plan.max_held_rows(lane.tapes.scores.dtype().size());
        self.lanes
            .first()
            .is_none_or(|lane| self.held_rows() + rows <= most(lane))
    }

    fn held_rows(&self) -> usize {
        let rows = |lane: &Lane| lane.held() / self.plan.width(self.plan.lanes[0]);
        self.lanes.first().map_or(0, rows)
    }

    /// Takes back all but so many of the rows in memory.
    pub(super) fn truncate_lanes(&mut self, rows: usize) {
        for (lane, &source) in self.lanes.iter_mut().zip(&self.plan.lanes) {
            let entries = rows * self.plan.width(source);
            lane.tapes
                .iter_mut()
                .for_each(|tape| tape.truncate(entries));
        }
    }

    /// With `recycle`, the memory is kept for more rows.
    pub(super) fn spill(&mut self, recycle: bool) -> Result<()> {
        let disk = self.disk.opened()?;
        self.lanes
            .iter_mut()
            .try_for_each(|lane| lane.spill(disk, recycle))?;
        self.stop_retaining();
        Ok(())
    }
}

#[inline]
fn extend_lanes(
    lanes: &mut [Lane],
    plan: &Plan,
    batch: &Batch,
    borrows: bool,
    rows: Range<usize>,
    parts: &[Part],
    groups: &[u32],
) -> Result<()> {
    /// Neighbouring classes share cache lines, so one thread takes this many lanes at a time.
    const TASK_LANES: usize = 16;
    /// The fewest entries worth handing to another thread.
    const THREAD_ENTRIES: usize = 32 * 1024;
    let extend = |lanes: &mut [Lane], sources: &[Source]| {
        let mut rest = groups;
        for Part { rows, .. } in parts {
            let groups = rest.split_off(..rows.len).unwrap_or_default();
            for (lane, &source) in lanes.iter_mut().zip(sources) {
                extend_lane(&mut lane.tapes, source, rows, groups, plan)?;
            }
        }
        Ok(())
    };
    if lanes.len() <= 1 {
        extend(lanes, &plan.lanes)?;
    } else {
        let size = TASK_LANES.min(lanes.len().div_ceil(2));
        let max_threads = rows.len() * lanes.len() / THREAD_ENTRIES;
        let tasks = lanes.chunks_mut(size).zip(plan.lanes.chunks(size));
        parallel::map_with(tasks, max_threads, |(), (lanes, sources)| {
            extend(lanes, sources)
        })?;
    }
    if let (Some(lane), Some(column), None) = (
        lanes.first_mut(),
        batch.scores.each().last(),
        &parts[0].rows.scores,
    ) {
        match batch.lender.as_ref().filter(|_| borrows) {
            Some(lender) => lane.tapes.scores.borrow(Arc::clone(lender), rows),
            None => lane.tapes.scores.append(column, rows)?,
        }
    }
    Ok(())
}

#[inline]
fn extend_lane(
    tapes: &mut Fields<Tape>,
    source: Source,
    rows: &Rows,
    groups: &[u32],
    plan: &Plan,
) -> Result<()> {
    let width = plan.width(source);
    let entries = rows.len * width;
    match (source, rows.classes(0..rows.len)) {
        (Source::Queries, _) => {}
        (_, Classes::Flags([truth, _])) => tapes.labels.grow(entries).copy_from_slice(truth),
        (Source::Class(_), Classes::Codes([truth, _])) if tapes.labels.dtype() == Dtype::U32 => {
            tapes.labels.grow(entries).copy_from_slice(truth);
        }
        (Source::Class(class), Classes::Codes([truth, _])) => {
            let flags = tapes.labels.grow::<u8>(entries).iter_mut().zip(truth);
            vectorized!(flags.for_each(|(flag, &truth)| *flag = u8::from(truth == class as u32)));
        }
        (_, Classes::Outcomes(all)) => {
            let (first, step) = match source {
                Source::Class(label) => (label, all.len() / rows.len),
                _ => (0, 1),
            };
            let own = || all[first..].iter().step_by(step);
            let flags = tapes.labels.grow(entries).iter_mut().zip(own());
            flags.for_each(|(flag, &outcome)| *flag = outcomes::is_true(outcome));
            if let Some(tape) = tapes.weights.as_mut().filter(|_| plan.masks_entries()) {
                let weights = tape.grow(entries);
                match plan.schema.weighted {
                    true => repeat_each(&rows.weights, width, weights),
                    false => weights.fill(1.0),
                }
                let weights = weights.iter_mut().zip(own());
                weights.for_each(|(weight, &own)| *weight *= f64::from(own != outcomes::IGNORED));
            }
        }
        (_, classes) => {
            let flags = tapes.labels.grow::<u8>(entries);
            flags.fill(0);
            if let Classes::Codes([truth, _]) = classes {
                flags
                    .chunks_mut(width)
                    .zip(truth)
                    .for_each(|(row, &class)| row[class as usize] = 1);
            }
        }
    }
    match (source, &rows.scores) {
        (Source::Value(value, output), _) => tapes
            .scores
            .grow(entries)
            .copy_from_slice(rows.value(value, output, plan)),
        (Source::Class(class), Some(scores)) if scores.len() > rows.len => {
            let column = scores.matrix(scores.len() / rows.len).column(class);
            tapes.scores.append(&column, 0..entries)?;
        }
        (_, Some(scores)) => tapes.scores.append(&scores.whole(), 0..entries)?,
        (_, None) => {}
    }
    if let Some(tape) = tapes.weights.as_mut().filter(|_| !plan.masks_entries()) {
        repeat_each(&rows.weights, width, tape.grow(entries));
    }
    if let Some(tape) = &mut tapes.groups {
        repeat_each(groups, width, tape.grow(entries));
    }
    Ok(())
}

fn repeat_each<T: Copy>(values: &[T], times: usize, into: &mut [T]) {
    match times {
        1 => into.copy_from_slice(values),
        _ => into
            .chunks_mut(times)
            .zip(values)
            .for_each(|(slots, &value)| slots.fill(value)),
    }
}
