//! The engine's side of sweeping lanes that lie on many machines.
//!
//! Each part's accumulator gives an outline, and the outlines merge into one of the whole. That
//! tells each part how its groups are numbered, and its sample says where to cut the entries into
//! ranges. Each range is then swept wherever it lands.

use super::grouping::{Objects, place_groups, regrouped};
use super::plan::Source;
use super::sweeps::{Job, scored};
use super::{Accumulator, Entries, Fields, Key, Lane, Swept, Task};
use crate::column::{Buffer, Column, Dtype, Owned, blocks, with_element};
use crate::fault::{Cause, Result};
use crate::groups::Groups;
use crate::memory;
use crate::ranking::{CurvePoints, RankOffset, RankStats, draw, sweep_series};

impl Accumulator {
    /// A copy with only a weighted sample in its lanes, and no retained rows.
    pub fn outline(&self, sample_size: usize) -> Result<Self> {
        let mut outline = self.clone();
        outline.retained = None;
        for lane in &mut outline.lanes {
            let count = (sample_size / self.lanes.len()).max(4).min(lane.held());
            let stands_for = lane.held() as f64 / count as f64;
            let rows = (0..count).map(|number| {
                if count < lane.held() {
                    draw(number, lane.held())
                } else {
                    number
                }
            });
            let sample = lane.in_memory(|entries| {
                entries.try_map(|column| {
                    Owned::from_keys(column.dtype(), rows.clone().map(|row| column.key(row)))
                })
            })?;
            let sample = Entries {
                weights: Some(Column::constant("", &stands_for, count)),
                ..sample.map(Owned::whole)
            };
            *lane = Lane::new(sample.map(Column::dtype));
            lane.extend(sample, count, &mut outline.disk)?;
        }
        Ok(outline)
    }

    /// Copies a job's entries as flags, scores, weights and series. Groups are numbered as in the
    /// `whole`. Without a `whole`, this accumulator is an outline, and the entries are its sample.
    pub fn entries(&self, job: Job, whole: Option<(&Self, Objects)>) -> Result<Fields<Owned>> {
        let (outline, objects) = whole.unwrap_or((self, &|number| number));
        let groups = self.places_in(outline, objects, job.by_group)?;
        let lanes = self.plan.lanes_of(self.plan.sweeps[job.sweep].of);
        let (len, cells) = (
            self.lanes[lanes.clone()].iter().map(Lane::held).sum(),
            outline.totals(job.by_group).1,
        );
        let weights =
            (whole.is_none() || !self.plan.sweeps[job.sweep].request.counted).then_some(Dtype::F64);
        if self.plan.schema.task == Task::Queries {
            return self.query_entries(
                Fields {
                    weights,
                    ..outline.lanes[0].dtypes()
                },
                &groups,
            );
        }
        let series = (outline.series(job) > 1).then_some(Dtype::U32);
        let dtypes = Fields::new(
            Dtype::U8,
            outline.lanes[lanes.start].dtypes().scores,
            weights,
            series,
        );
        let mut found = dtypes.try_map(|&dtype| Owned::with_room("y_score", dtype, len))?;
        for (curve, lane) in lanes.enumerate() {
            self.with_regrouped(lane, &groups, |entries| {
                if let Some(series) = &mut found.groups {
                    let slots = series.grow::<u32>(entries.len());
                    entries.groups.inspect(|groups| groups.copy_to(0, slots));
                    slots.iter_mut().for_each(|slot| *slot += (curve * cells) as u32);
                }
                let mut copy = |scored: crate::ranking::Scored| {
                    let mut buffer = Buffer::default();
                    for rows in blocks(0..entries.len()) {
                        found.labels.grow(rows.len()).copy_from_slice(scored.classes.flags(rows, &mut buffer)?);
                    }
                    with_element!(dtypes.scores, T => scored.scores.convert_to::<T>(0, found.scores.grow(entries.len())));
                    if let (Some(into), Some(weights)) = (&mut found.weights, scored.weights) {
                        weights.copy_to::<f64>(0, into.grow(entries.len()));
                    }
                    Ok(())
                };
                match whole {
                    Some(_) => outline.with_scored(job, lane, entries, copy),
                    None => copy(scored(self.plan.lanes[lane], entries)),
                }
            })?;
        }
        Ok(found)
    }

    /// Where each group stands in the whole. Empty unless `by_group`.
    pub fn places_in(&self, whole: &Self, objects: Objects, by_group: bool) -> Result<Vec<u32>> {
        let find = |slot: usize, key: Key| Ok(whole.keys[slot].find(key).unwrap_or(0));
        place_groups(if by_group { &self.keys } else { &[] }, objects, find)
    }

    /// Visits the entries of a lane with each group renumbered by `places`. If `places` is empty,
    /// the entries have no groups.
    pub(super) fn with_regrouped<T>(
        &self,
        lane: usize,
        places: &[u32],
        visit: impl FnOnce(Entries) -> Result<T>,
    ) -> Result<T> {
        self.lanes[lane].in_memory(|entries| {
            let groups = entries.groups.filter(|_| !places.is_empty());
            regrouped(Entries { groups, ..entries }, places, visit)
        })
    }

    /// Copies the lane of queries into these dtypes, with each group renumbered by `groups`.
    fn query_entries(&self, dtypes: Fields<Dtype>, groups: &[u32]) -> Result<Fields<Owned>> {
        let dtypes = Fields {
            groups: dtypes.groups.filter(|_| !groups.is_empty()),
            ..dtypes
        };
        self.with_regrouped(0, groups, |entries| {
            let mut found =
                dtypes.try_map(|&dtype| Owned::zeroed("y_score", dtype, entries.len()))?;
            for (into, column) in found.iter_mut().zip(entries.iter()) {
                with_element!(into.dtype(), T => column.convert_to::<T>(0, into.values_mut()));
            }
            Ok(found)
        })
    }

    /// Sweeps one range of a job's entries. The job has `all` series, and the range may hold
    /// `count` of them, starting at `first`. A series that goes on in other ranges has its place in
    /// `offsets`, where series are numbered from `first`.
    pub fn sweep_range(
        &self,
        job: Job,
        entries: Entries,
        [all, first, count]: [usize; 3],
        offsets: &[(usize, RankOffset)],
    ) -> Result<Swept> {
        let (request, scored) = (self.request(job, all), scored(Source::AllClasses, entries));
        let offset = |series: usize, _: &RankStats| {
            let known = offsets.iter().find(|(own, _)| *own == series);
            known.map_or_else(RankOffset::default, |&(_, offset)| offset)
        };
        let mut swept = Swept {
            table: memory::zeroed(count)?,
            ..Swept::default()
        };
        match entries.groups.filter(|_| count > 1) {
            Some(codes) if codes.dtype() != Dtype::U32 => {
                return Err(codes.fault(0, Cause::NotALabel));
            }
            Some(codes) => {
                let first = first as u32;
                swept.points = sweep_series(
                    &scored,
                    Groups {
                        codes,
                        first,
                        count,
                    },
                    &request,
                    &offset,
                    &mut swept.table,
                )?;
            }
            None => {
                swept.table[0] =
                    scored.sweep(&request, offset(0, &swept.table[0]), &mut swept.points)?
            }
        }
        swept
            .points
            .lists()
            .into_iter()
            .flatten()
            .for_each(|(series, _)| *series += first);
        Ok(swept)
    }
}

impl Swept {
    /// Adds the result of the next range, whose series begin at `first`.
    pub fn merge(&mut self, first: usize, table: &[RankStats], points: CurvePoints) -> Result<()> {
        let ours = self.table.iter_mut().skip(first);
        ours.zip(table).for_each(|(own, lower)| own.merge(lower));
        self.points.append(points)
    }
}
