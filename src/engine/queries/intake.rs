//! Checks the rows of queries, and puts them in their lane.

use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

use super::QueryColumn;
use crate::column::{BLOCK, Buffer, Column, Dtype, Element, Owned, blocks, with_element};
use crate::engine::filling::MAX_DRAWN_ROWS;
use crate::engine::pass::{Part, Pass};
use crate::engine::rows::Block;
use crate::engine::scores::{check_scores, write_ranked};
use crate::engine::{Accumulator, Batch, Fields, Key, Lane, Scoring};
use crate::fault::{Cause, Result, both};
use crate::simd::vectorized;
use crate::{memory, parallel};

/// The fewest rows worth handing to another thread.
const TASK_ROWS: usize = 64 * BLOCK;
/// Beyond these, the discounted sums would lose digits or overflow.
const RELEVANCES: RangeInclusive<f64> = 1e-290..=1e290;

impl Pass<'_> {
    pub(in crate::engine) fn queries(
        &self,
        scoring: Scoring,
        rows: Range<usize>,
        part: &mut Part,
    ) -> Result<()> {
        let (truth, column) = (&self.batch.truth.codes, &self.batch.scores.each()[0]);
        if !scoring.ranks_column() {
            let dtype = scoring.ranked_dtype(column.dtype());
            part.rows.scores = Some(Owned::with_room("y_score", dtype, rows.len())?);
        }
        let (mut grades, mut are_bytes) = (memory::zeroed(rows.len())?, true);
        let (mut scores, mut weights) = (Buffer::default(), Buffer::default());
        for (rows, grades) in blocks(rows).zip(grades.chunks_mut(BLOCK)) {
            let scores = column.floats(rows.clone(), &mut scores);
            let checked = check_scores(column, rows.clone(), scores, &mut part.facts);
            let graded = both(read_grades(truth, rows.clone(), grades), checked);
            let ((fit, ()), weights) = both(graded, self.weights(rows.clone(), &mut weights))?;
            are_bytes &= fit;
            if let Some(ranked) = &mut part.rows.scores {
                write_ranked(scoring, column, rows.clone(), scores, ranked)?;
            }
            let block = Block::of_weights(rows.len(), weights);
            part.rows.push(&block, self.plan, part.len)?;
            part.totals.add(0, &block);
        }
        if are_bytes {
            part.grades = grades;
        }
        Ok(())
    }
}

/// Checks a block of relevances. Returns whether the bytes that it writes hold them all.
fn read_grades(truth: &Column, rows: Range<usize>, grades: &mut [u8]) -> Result<bool> {
    let are_bytes = with_element!(truth.dtype(), T => {
        let mut buffer = Buffer::default();
        let values = truth.block::<T>(rows.clone(), &mut buffer);
        vectorized!(grades.iter_mut().zip(values).fold(true, |all, (grade, value)| {
            let (whole, is_whole) = value.label();
            *grade = whole as u8;
            all & is_whole & (whole as u64 <= u8::MAX.into())
        }))
    });
    if !are_bytes {
        let mut buffer = Buffer::default();
        let values = truth.floats(rows.clone(), &mut buffer);
        let is_bad = |own: &f64| *own != 0.0 && !RELEVANCES.contains(own);
        if let Some(at) = values.iter().position(is_bad) {
            let rule = match values[at] > 0.0 {
                true => "0, or from 1e-290 to 1e290",
                false => "a relevance of 0 or more",
            };
            return Err(truth.fault(rows.start + at, Cause::Outside(rule)));
        }
    }
    Ok(are_bytes)
}

impl QueryColumn<'_> {
    /// The dtypes that a lane needs for these parts, given those of their scores and weights.
    pub fn dtypes(&self, others: Fields<Dtype>, parts: &[Part]) -> Fields<Dtype> {
        let are_bytes = parts.iter().all(|part| part.grades.len() == part.len);
        Fields {
            labels: if are_bytes { Dtype::U8 } else { Dtype::F64 },
            queries: Some(Dtype::I64),
            query_tails: self.has_tails.then_some(Dtype::I64),
            ..others
        }
    }

    /// Adds the relevances and the queries of some rows to a lane, which has room for them.
    pub fn extend(
        &self,
        Lane { tapes, .. }: &mut Lane,
        batch: &Batch,
        rows: Range<usize>,
        parts: &[Part],
    ) -> Result<()> {
        if tapes.labels.dtype() == Dtype::U8 {
            for Part { grades, .. } in parts {
                tapes.labels.grow(grades.len()).copy_from_slice(grades);
            }
        } else {
            tapes.labels.append(&batch.truth.codes, rows.clone())?;
        }
        let borrows = self.is_plain() && batch.rows() > MAX_DRAWN_ROWS;
        for (half, tape) in tapes
            .queries
            .iter_mut()
            .chain(&mut tapes.query_tails)
            .enumerate()
        {
            if let Some(lender) = batch.query_lender.as_ref().filter(|_| borrows && half == 0) {
                tape.borrow(Arc::clone(lender), rows.clone());
                continue;
            }
            let slots = tape.grow::<i64>(rows.len()).chunks_mut(TASK_ROWS);
            parallel::map(
                parallel::ranges(rows.clone(), TASK_ROWS).zip(slots),
                |(rows, slots)| {
                    let mut blocks = blocks(rows).zip(slots.chunks_mut(BLOCK));
                    blocks.try_for_each(|(rows, slots)| self.write(half, rows, slots))
                },
            )?;
        }
        Ok(())
    }
}

impl Accumulator {
    /// Only the table of queries needs their names, so those beyond a share of memory are not kept.
    pub(in crate::engine) fn remember_queries<'a>(
        &mut self,
        names: impl Iterator<Item = Key<'a>>,
    ) -> Result<()> {
        for name in names {
            if self.clusters.memory() > self.plan.settings.max_name_bytes {
                break;
            }
            self.clusters.insert(name)?;
        }
        Ok(())
    }
}
