//! The bootstrap: the metrics of rows drawn with replacement.
//!
//! A resample is a new weight for each retained row, under which the usual totals are added up
//! again and scores that were ordered once are swept again. Its draws depend only on the seed, its
//! number and how many units there are: not on the thread, and not on the model, which is what
//! pairs the resamples of two models.

mod draws;
mod measure;

use std::ops::Range;
use std::sync::Arc;

use draws::mix;

use super::cell::CellLists;
use super::plan::Source;
use super::sweeps::scored;
use super::{Accumulator, Arrangement, Cuts, Entries, Plan, QueryRows, QueryScores, Rows, Totals};
use crate::column::{Buffer, Owned, fill_blocks, with_element};
use crate::fault::Result;
use crate::groups::part_rows;
use crate::intervals::Draw;
use crate::metrics::Stat;
use crate::ranking::{Presorted, PresortedScratch};
use crate::{memory, parallel};

/// The fewest row visits worth handing to another thread.
const TASK_VISITS: usize = 256 * 1024;

/// The retained rows in order of group. Each group is resampled by itself.
pub struct Resampler {
    plan: Arc<Plan>,
    arrangement: Arrangement,
    /// The statistics that its metrics read.
    stats: Vec<Stat>,
    classes: usize,
    pub rows: Rows,
    /// The flags and the scores of each lane.
    pub lanes: Vec<(Vec<u8>, Owned)>,
    pub group_ends: Vec<usize>,
}

/// A group, readied for its resamples.
struct Group {
    rows: Range<usize>,
    /// Each row's cluster, numbered in the order of their first rows. Empty if rows are drawn
    /// singly.
    clusters: Vec<u32>,
    units: usize,
    /// For each of the plan's sweeps that a metric reads, its curves.
    curves: Vec<Vec<Presorted>>,
    /// Each row's class and its predicted log odds, if a line is fitted.
    to_fit: [Vec<f64>; 2],
}

#[derive(Default)]
struct Scratch {
    draws: Vec<u32>,
    weights: Vec<f64>,
    balanced: Vec<f64>,
    totals: Option<Totals>,
    lists: CellLists,
    ordered: PresortedScratch,
}

impl Accumulator {
    /// `None` if the rows were not retained.
    pub fn resampler(&self, by_group: bool, arrangement: Arrangement) -> Result<Option<Resampler>> {
        let Some(pieces) = &self.retained else {
            return Ok(None);
        };
        let mut rows = Rows::concat(pieces.iter().map(Arc::as_ref))?;
        let mut order = memory::collect(0..if by_group { rows.len as u32 } else { 0 })?;
        let mut group_ends = vec![rows.len];
        if by_group {
            order.sort_by_key(|&row| rows.groups[row as usize]);
            rows = rows.take(&order)?;
            group_ends = ends_of_runs(&rows.groups);
        }
        let order = by_group.then_some(&order[..]);
        let lanes = self
            .lanes
            .iter()
            .zip(&self.plan.lanes)
            .map(|(lane, &source)| {
                lane.in_memory(|entries| flags_and_scores(&self.plan, source, entries, order))
            });
        Ok(Some(Resampler {
            plan: Arc::clone(&self.plan),
            classes: self.classes(),
            stats: self.plan.resampled_for(&arrangement.metrics),
            lanes: memory::try_collect(lanes)?,
            arrangement,
            rows,
            group_ends,
        }))
    }
}

/// Copies the entries of a lane. With an `order` of the rows, the entries follow it.
fn flags_and_scores(
    plan: &Plan,
    source: Source,
    entries: Entries,
    order: Option<&[u32]>,
) -> Result<(Vec<u8>, Owned)> {
    let classes = scored(source, entries).classes;
    let flags = fill_blocks(entries.len(), |rows, flags: &mut [u8]| {
        flags.copy_from_slice(classes.flags(rows.clone(), &mut Buffer::default())?);
        if let Some(weights) = entries.weights.filter(|_| plan.masks_entries()) {
            let ignored = rows.zip(flags).filter(|(at, _)| weights.float(*at) == 0.0);
            ignored.for_each(|(_, flag)| *flag = Presorted::ABSENT);
        }
        Ok(())
    })?;
    let mut scores = Owned::copy_of(&entries.scores)?;
    let Some(order) = order else {
        return Ok((flags, scores));
    };
    let width = plan.width(source);
    let places = (0..order.len() * width).map(|at| order[at / width] as usize * width + at % width);
    with_element!(scores.dtype(), T => {
        let scores = scores.values_mut::<T>();
        let ordered = memory::collect(places.clone().map(|at| scores[at]))?;
        scores.copy_from_slice(&ordered);
    });
    Ok((memory::collect(places.map(|at| flags[at]))?, scores))
}

fn ends_of_runs(groups: &[u32]) -> Vec<usize> {
    let sizes = groups.chunk_by(|a, b| a == b).map(<[u32]>::len);
    let ends = sizes.scan(0, |end, size| {
        Some(*end + size).inspect(|&next| *end = next)
    });
    ends.collect()
}

impl Resampler {
    /// Draws whole queries. `None` if they were not kept.
    pub fn of_queries(
        plan: &Arc<Plan>,
        scores: &QueryScores,
        arrangement: Arrangement,
    ) -> Result<Option<Self>> {
        Ok(scores.in_order()?.map(|QueryRows { rows, .. }| Self {
            plan: Arc::clone(plan),
            stats: plan.resampled_for(&arrangement.metrics),
            arrangement,
            classes: 0,
            group_ends: ends_of_runs(&rows.groups),
            rows,
            lanes: Vec::new(),
        }))
    }

    pub fn groups(&self) -> usize {
        self.group_ends.len()
    }

    pub(super) fn rows_of(&self, group: usize) -> Range<usize> {
        part_rows(&self.group_ends, group)
    }

    /// Puts the rows in the bins between these cuts, in place of the plan's.
    pub fn rebin(&mut self, cuts: &Cuts) {
        for group in 0..self.groups() {
            let ((flags, scores), rows) = (&self.lanes[0], self.rows_of(group));
            let scores = scores.whole();
            for row in rows {
                self.rows.bins[row] =
                    2 * cuts.bin(group, scores.key(row)) as u16 + u16::from(flags[row]);
            }
        }
    }

    /// How many [`Draw`]s a resample gives: one for each metric, then one for each bin of
    /// probabilities. A bin's value is its share of positives. Its totals are its weight, and its
    /// positives less those expected, as a share of all weight.
    pub fn figures(&self) -> usize {
        let has_bins = self.stats.contains(&Stat::Bins);
        self.arrangement.metrics.len() + if has_bins { self.plan.settings.bins } else { 0 }
    }

    /// The figures of each resample of some groups, and how many units each group has. Those of a
    /// group with fewer than `min_units` are NaN.
    pub fn run(
        &self,
        groups: Range<usize>,
        resamples: usize,
        seed: u64,
        min_units: usize,
    ) -> Result<(Vec<Draw>, Vec<usize>)> {
        let figures = self.figures();
        let mut found = memory::zeroed(figures * resamples * groups.len())?;
        let units = parallel::map(
            groups.zip(found.chunks_mut(figures * resamples)),
            |(group, found)| {
                let group = self.prepare(self.rows_of(group), min_units)?;
                if group.units < min_units {
                    bytemuck::cast_slice_mut(found).fill(f64::NAN);
                    return Ok(group.units);
                }
                let each = TASK_VISITS.div_ceil(group.rows.len() + self.classes);
                let tasks =
                    parallel::ranges(0..resamples, each).zip(found.chunks_mut(each * figures));
                parallel::map_with(
                    tasks,
                    usize::MAX,
                    |scratch: &mut Scratch, (numbers, found)| {
                        for (number, found) in numbers.zip(found.chunks_mut(figures)) {
                            self.draw(&group, mix(mix(seed).wrapping_add(number as u64)), scratch)?;
                            self.measure(&group, scratch, found)?;
                        }
                        Ok(())
                    },
                )?;
                Ok(group.units)
            },
        )?;
        Ok((found, units))
    }
}
