//! Numbers the groups that several columns of keys make, and renumbers those of another
//! accumulator.

use std::ops::Range;

use super::keys::Coder;
use super::{Accumulator, Entries, Key, KeyColumn, Keys};
use crate::column::{Buffer, Column, fill_blocks};
use crate::fault::{Cause, Result};
use crate::memory;

/// Translates the number of an object among the other's keys into its number among ours.
pub type Objects<'a> = &'a (dyn Fn(i64) -> i64 + Sync);

pub(super) fn translated<'a>(key: Key<'a>, objects: Objects) -> Key<'a> {
    match key {
        Key::Object(number) => Key::Object(objects(number)),
        key => key,
    }
}

impl Accumulator {
    /// The groups of some rows, given those that the columns before this one make.
    #[inline]
    pub(super) fn encode_groups(
        &mut self,
        index: usize,
        coder: &mut Coder,
        rows: Range<usize>,
        earlier: Vec<u32>,
    ) -> Result<Vec<u32>> {
        let ids = self.keys[key_slot(index)].encode(coder, rows, true)?;
        if index == 0 {
            return Ok(ids);
        }
        let pairs = memory::collect(earlier.iter().zip(ids).map(|(&group, id)| pair(group, id)))?;
        let column = KeyColumn {
            codes: Column::new("by", &pairs),
            names: None,
        };
        let keys = &mut self.keys[2 * index];
        keys.encode(&mut keys.coder(&column)?, 0..pairs.len(), true)
    }

    /// Restores stored groups, a column of keys at a time. See [`Self::group_keys`].
    pub fn add_key_column(
        &mut self,
        index: usize,
        column: &KeyColumn,
        earlier: Vec<u32>,
    ) -> Result<Vec<u32>> {
        let mut coder = self.keys[key_slot(index)].coder(column)?;
        self.encode_groups(index, &mut coder, 0..column.codes.len(), earlier)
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

/// Where a column's own keys stand in [`Accumulator::keys`].
pub(super) fn key_slot(column: usize) -> usize {
    (2 * column).saturating_sub(1)
}

fn pair(group: u32, id: u32) -> i64 {
    i64::from(group) << 32 | i64::from(id)
}

fn unpair(key: Key) -> (u32, u32) {
    match key {
        Key::Int(pair) => ((pair >> 32) as u32, pair as u32),
        _ => (0, 0),
    }
}

/// Where each of another accumulator's groups stands, given a way to place a key of each
/// dictionary.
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
