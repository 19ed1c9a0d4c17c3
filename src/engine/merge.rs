//! Adds one accumulator to another that gathers the same statistics.

use std::sync::Arc;

use super::accumulator::{Mark, Stage, Staged, key_slot, pair, retain};
use super::{Accumulator, Entries, Key, Keys, Lane, Rows, Task};
use crate::column::{Buffer, Column, fill_blocks};
use crate::fault::{Cause, Result};
use crate::memory;

/// Translates the number of an object among the other's keys into its number among ours.
pub type Objects<'a> = &'a (dyn Fn(i64) -> i64 + Sync);

fn translated<'a>(key: Key<'a>, objects: Objects) -> Key<'a> {
    match key {
        Key::Object(number) => Key::Object(objects(number)),
        key => key,
    }
}

/// What to go back to.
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
            let mut rows = Rows::default();
            rows.append(piece)?;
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

    /// For each column of keys, which of its keys each group has.
    pub fn group_keys(&self) -> Result<Vec<(&Keys, Vec<u32>)>> {
        let mut earlier = memory::collect(0..self.groups() as u32)?;
        let mut columns = Vec::new();
        for column in (1..self.plan.schema.key_columns).rev() {
            let pairs = &self.keys[2 * column];
            let ids = memory::collect(
                earlier
                    .iter()
                    .map(|&group| unpair(pairs.get(group as usize)).1),
            )?;
            earlier
                .iter_mut()
                .for_each(|group| *group = unpair(pairs.get(*group as usize)).0);
            columns.push((&self.keys[key_slot(column)], ids));
        }
        columns.extend(self.keys.first().map(|keys| (keys, earlier)));
        columns.reverse();
        Ok(columns)
    }
}

fn unpair(key: Key) -> (u32, u32) {
    match key {
        Key::Int(pair) => ((pair >> 32) as u32, pair as u32),
        _ => (0, 0),
    }
}

/// Where each of another accumulator's groups stands, given a way to place a key of each dictionary.
pub(super) fn place_groups(
    theirs: &[Keys],
    objects: Objects,
    mut place: impl FnMut(usize, Key) -> Result<u32>,
) -> Result<Vec<u32>> {
    let (mut groups, mut ids) = (Vec::<u32>::new(), Vec::<u32>::new());
    for (slot, keys) in theirs.iter().enumerate() {
        let are_pairs = slot > 0 && slot % 2 == 0;
        let places = keys.iter().map(|key| match unpair(key) {
            (group, id) if are_pairs => place(
                slot,
                Key::Int(pair(groups[group as usize], ids[id as usize])),
            ),
            _ => place(slot, translated(key, objects)),
        });
        let places = memory::try_collect(places)?;
        *(if slot % 2 == 0 { &mut groups } else { &mut ids }) = places;
    }
    Ok(groups)
}

/// Hands `visit` the entries with their groups at these places.
pub(super) fn regrouped<T>(
    entries: Entries,
    places: &[u32],
    visit: impl FnOnce(Entries) -> Result<T>,
) -> Result<T> {
    let groups = entries
        .groups
        .map(|ids| renumbered(ids, places))
        .transpose()?;
    let groups = groups.as_deref().map(|ids| Column::new("by", ids));
    visit(Entries { groups, ..entries })
}

fn renumbered(ids: Column, places: &[u32]) -> Result<Vec<u32>> {
    fill_blocks(ids.len(), |rows, found: &mut [u32]| {
        let mut buffer = Buffer::default();
        for ((slot, &id), row) in found
            .iter_mut()
            .zip(ids.labels(rows.clone(), &mut buffer)?)
            .zip(rows)
        {
            *slot = *places
                .get(id as usize)
                .ok_or_else(|| ids.fault(row, Cause::StrayLabel))?;
        }
        Ok(())
    })
}
