//! Adds one accumulator to another that gathers the same statistics.

use std::sync::Arc;

use super::accumulator::retain;
use super::grouping::{Objects, place_groups, regrouped, translated};
use super::staging::{Mark, Stage, Staged};
use super::{Accumulator, Entries, Lane, Rows, Task};
use crate::column::Column;
use crate::fault::Result;
use crate::memory;

/// The state to restore if a merge is abandoned.
pub(super) struct Before {
    mark: Mark,
    lanes: Vec<Lane>,
    retained: Option<Vec<Arc<Rows>>>,
}

pub(super) struct StagedMerge {
    pub before: Before,
    /// The other accumulator without its rows, and where its classes and groups stand here.
    pub other: Accumulator,
    places: (Vec<u32>, Vec<u32>),
}

impl Accumulator {
    /// As [`Self::stage`], for the rows of another accumulator. A label that
    /// both have keeps the class that it has here.
    pub fn stage_merge(&mut self, other: &Self, objects: Objects) -> Result<Staged> {
        self.spill_before(other.rows as usize)?;
        let before = Before {
            mark: self.mark(),
            lanes: self.lanes.clone(),
            retained: self.retained.clone(),
        };
        let places = match self.merge_all_but_totals(other, objects) {
            Ok(places) => places,
            Err(fault) => return Err(fault).inspect_err(|_| self.abandon_merge(before)),
        };
        let other = Self {
            lanes: Vec::new(),
            retained: None,
            ..other.clone()
        };
        let staged = StagedMerge {
            before,
            other,
            places,
        };
        Ok(Stage::Merge(Box::new(staged)).into())
    }

    pub(super) fn abandon_merge(&mut self, before: Before) {
        (self.lanes, self.retained) = (before.lanes, before.retained);
        self.roll_back(&before.mark);
    }

    pub(super) fn commit_merge(&mut self, staged: StagedMerge) {
        let (other, (classes, groups)) = (staged.other, staged.places);
        self.rows += other.rows;
        self.overall.merge(&other.overall, &[0], Some(&classes));
        self.grouped.merge(&other.grouped, &groups, Some(&classes));
        self.facts.merge(&other.facts);
        self.scatter.merge(&other.scatter);
        self.add_mistakes(&other.mistakes.pairs, &classes);
        self.mistakes.are_lacking |= other.mistakes.are_lacking;
    }

    /// Returns where the other's classes and groups stand here.
    fn merge_all_but_totals(
        &mut self,
        other: &Self,
        objects: Objects,
    ) -> Result<(Vec<u32>, Vec<u32>)> {
        let mut classes = memory::collect(0..other.classes() as u32)?;
        for (label, &class) in other.labels.keys.iter().zip(&other.labels.class_of) {
            classes[class as usize] =
                self.labels
                    .insert(translated(label, objects), class, &self.plan)?;
        }
        let groups = place_groups(&other.keys, objects, |slot, key| {
            self.keys[slot].insert(key)
        })?;
        self.make_room_for_totals()?;
        self.make_room_for_mistakes(other.mistakes.pairs.len())?;

        if let Some(lane) = other.lanes.first() {
            self.admit(lane.dtypes(), other.facts.has_huge_integers)?;
        }
        if self.plan.schema.task == Task::Queries {
            self.remember_queries(other.clusters.iter())?;
        }
        for (index, lane) in other.lanes.iter().enumerate() {
            lane.each_part(self.max_held(index) / 2, |entries| {
                regrouped(entries, &groups, |own| self.extend_lane(index, own))
            })?;
        }

        let fits = self.can_retain(other.rows) && !self.lanes.iter().any(Lane::has_spilled);
        let (Some(ours), Some(theirs), true) = (&mut self.retained, &other.retained, fits) else {
            self.stop_retaining();
            return Ok((classes, groups));
        };
        let clusters = other
            .clusters
            .iter()
            .map(|key| self.clusters.insert(translated(key, objects)));
        let clusters = memory::try_collect(clusters)?;
        for piece in theirs {
            let mut rows = Rows::concat([piece.as_ref()])?;
            let [truth, predicted] = &mut rows.codes;
            for (ids, places) in [
                (truth, &classes),
                (predicted, &classes),
                (&mut rows.groups, &groups),
                (&mut rows.clusters, &clusters),
            ] {
                ids.iter_mut().for_each(|id| *id = places[*id as usize]);
            }
            retain(ours, rows);
        }
        Ok((classes, groups))
    }

    /// How many entries of a lane may be in memory.
    pub fn max_held(&self, lane: usize) -> usize {
        let score_bytes = self.lanes[lane].dtypes().scores.size();
        self.plan.max_held_rows(score_bytes) * self.plan.width(self.plan.lanes[lane])
    }

    /// Takes back stored entries. They stay in memory until more arrive, so that loading needs no
    /// disk.
    pub fn restore_lane(&mut self, lane: usize, entries: Entries) -> Result<()> {
        self.admit(entries.map(Column::dtype), false)?;
        self.lanes[lane].extend(entries, usize::MAX / 2, &mut self.disk)
    }

    /// Adds entries whose scores have been admitted, and whose groups are numbered as ours are.
    fn extend_lane(&mut self, lane: usize, entries: Entries) -> Result<()> {
        let max_held = self.max_held(lane);
        self.lanes[lane].extend(entries, max_held, &mut self.disk)
    }
}
