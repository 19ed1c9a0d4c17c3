//! Numbers labels and group keys from zero, in the order that they are met.

use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::{KeyColumn, MAX_GROUPS};
use crate::column::{BLOCK, Buffer, Column, blocks};
use crate::fault::{Cause, Fault, Result};
use crate::labels::natural_order;
use crate::simd::vectorized;
use crate::{memory, parallel};

pub(super) const UNKNOWN: u32 = u32::MAX;
/// The fewest rows worth handing to another thread.
const TASK_ROWS: usize = 16 * BLOCK;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Key<'a> {
    Missing,
    Int(i64),
    Text(&'a [u8]),
    /// Any other value, by a number that the caller has given it.
    Object(i64),
}

#[derive(Clone, Copy)]
enum Entry {
    Missing,
    Int(i64),
    Text { len: u32, start: usize },
    Object(i64),
}

#[derive(Clone, Default)]
struct Store {
    entries: Vec<Entry>,
    text: Vec<u8>,
}

impl Store {
    #[inline(always)]
    fn get(&self, id: u32) -> Key<'_> {
        match self.entries[id as usize] {
            Entry::Missing => Key::Missing,
            Entry::Int(number) => Key::Int(number),
            Entry::Text { len, start } => Key::Text(&self.text[start..][..len as usize]),
            Entry::Object(number) => Key::Object(number),
        }
    }
}

#[derive(Clone, Default)]
pub struct Keys {
    store: Store,
    hasher: RandomState,
    ids: HashTable<u32>,
    /// The id of each integer from `lowest` on, which spares most integers their hashing.
    window: Vec<u32>,
    lowest: i64,
    outside_window: usize,
    span: Option<[i64; 2]>,
}

/// A column, and the id of each of its names.
pub(super) struct Coder<'a> {
    pub column: &'a KeyColumn<'a>,
    ids: Vec<u32>,
}

impl KeyColumn<'_> {
    #[inline(always)]
    pub fn key(&self, code: i64) -> Key<'_> {
        match &self.names {
            Some(names) => *names.get(code as usize).unwrap_or(&Key::Missing),
            None => Key::Int(code),
        }
    }
}

impl Keys {
    pub fn len(&self) -> usize {
        self.store.entries.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn get(&self, id: usize) -> Key<'_> {
        self.store.get(id as u32)
    }

    /// The lowest and the highest integer.
    pub fn span(&self) -> Option<[i64; 2]> {
        self.span
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = Key<'_>> + Clone {
        (0..self.len()).map(|id| self.get(id))
    }

    #[inline(always)]
    fn in_window(&self, key: Key) -> Option<usize> {
        let Key::Int(number) = key else { return None };
        Some(number.wrapping_sub(self.lowest) as usize).filter(|&at| at < self.window.len())
    }

    #[inline(always)]
    pub fn find(&self, key: Key) -> Option<u32> {
        match self.in_window(key) {
            Some(at) => Some(self.window[at]).filter(|&id| id != UNKNOWN),
            None => self
                .ids
                .find(self.hasher.hash_one(key), |&id| self.store.get(id) == key)
                .copied(),
        }
    }

    /// Whether at most a block of numbers are all among the keys.
    #[inline]
    pub(super) fn has_all(&self, column: Column) -> bool {
        let mut buffer = Buffer::default();
        let numbers = column.labels(0..column.len(), &mut buffer);
        numbers.is_ok_and(|all| all.iter().all(|&own| self.find(Key::Int(own)).is_some()))
    }

    /// The id of a key, which is added if it is new.
    #[inline]
    pub fn insert(&mut self, key: Key) -> Result<u32> {
        self.find(key).map_or_else(|| self.add(key), Ok)
    }

    fn add(&mut self, key: Key) -> Result<u32> {
        let (id, place) = (self.len() as u32, self.in_window(key));
        let Self {
            store, hasher, ids, ..
        } = self;
        memory::reserve(&mut store.entries, 1)?;
        ids.try_reserve(1, |&id| hasher.hash_one(store.get(id)))
            .map_err(|_| memory::exhausted::<u32>(2 * store.entries.len()))?;
        let entry = match key {
            Key::Missing => Entry::Missing,
            Key::Int(number) => Entry::Int(number),
            Key::Object(number) => Entry::Object(number),
            Key::Text(text) => {
                let len =
                    u32::try_from(text.len()).map_err(|_| memory::exhausted::<u8>(text.len()))?;
                let start = store.text.len();
                memory::reserve(&mut store.text, text.len())?;
                store.text.extend_from_slice(text);
                Entry::Text { len, start }
            }
        };
        store.entries.push(entry);
        self.span = widened(self.span, key);
        // Any later window spans every integer, so what lies in this one never needs its hash.
        if let Some(at) = place {
            self.window[at] = id;
            return Ok(id);
        }
        let hash = |&id: &u32| hasher.hash_one(store.get(id));
        ids.insert_unique(hasher.hash_one(key), id, hash);
        self.outside_window += usize::from(matches!(key, Key::Int(_)));
        Ok(id)
    }

    /// Forgets all keys but the first so many.
    pub fn truncate(&mut self, len: usize) {
        if len < self.len() {
            self.span = self.iter().take(len).fold(None, widened);
        }
        for id in (len..self.len()).rev() {
            let key = self.store.get(id as u32);
            if let Ok(found) = self
                .ids
                .find_entry(self.hasher.hash_one(key), |&own| own as usize == id)
            {
                found.remove();
            }
            if let Some(at) = self.in_window(key) {
                self.window[at] = UNKNOWN;
            }
            if let Some(Entry::Text { start, .. }) = self.store.entries.pop() {
                self.store.text.truncate(start);
            }
        }
    }

    /// Spans the window over all integers, if many lie outside it and they are close together.
    pub(super) fn fit_window(&mut self) -> Result<()> {
        /// Beyond this many slots for each key, or in all, hashing takes less memory and time.
        const MAX_SLOTS: [u64; 2] = [64, 1 << 26];
        // Waiting for an eighth of the keys keeps the work of all refits linear.
        if self.outside_window * 8 <= self.len() {
            return Ok(());
        }
        self.outside_window = 0;
        let numbers = self
            .store
            .entries
            .iter()
            .zip(0..)
            .filter_map(|(entry, id)| match entry {
                Entry::Int(number) => Some((*number, id)),
                _ => None,
            });
        if let Some([lowest, highest]) = self.span
            && highest.abs_diff(lowest) < (MAX_SLOTS[0] * self.len() as u64).min(MAX_SLOTS[1])
        {
            let len = highest.abs_diff(lowest) as usize + 1;
            let mut window = memory::collect(std::iter::repeat_n(UNKNOWN, len))?;
            numbers.for_each(|(number, id)| window[number.abs_diff(lowest) as usize] = id);
            (self.window, self.lowest) = (window, lowest);
        }
        Ok(())
    }

    pub(super) fn coder<'a>(&self, column: &'a KeyColumn<'a>) -> Result<Coder<'a>> {
        let names = column.names.as_deref().unwrap_or_default();
        let ids = memory::collect(names.iter().map(|&name| self.find(name).unwrap_or(UNKNOWN)))?;
        Ok(Coder { column, ids })
    }

    /// Finds the ids of a block, with [`UNKNOWN`] for a key that is new or missing. Returns whether
    /// there was none such.
    #[inline]
    pub(super) fn look_up(
        &self,
        coder: &Coder,
        rows: Range<usize>,
        ids: &mut [u32],
    ) -> Result<bool> {
        let mut buffer = Buffer::default();
        let codes = coder.column.codes.labels(rows, &mut buffer)?;
        let (table, lowest) = match coder.column.names {
            Some(_) => (&coder.ids[..], 0),
            None => (&self.window[..], self.lowest),
        };
        for (id, &code) in ids.iter_mut().zip(codes) {
            *id = *table
                .get(code.wrapping_sub(lowest) as usize)
                .unwrap_or(&UNKNOWN);
        }
        let all_known =
            |ids: &[u32]| vectorized!(ids.iter().fold(0, |most, &id| id.max(most))) != UNKNOWN;
        if all_known(ids) || coder.column.names.is_some() {
            return Ok(all_known(ids));
        }
        for (id, &code) in ids.iter_mut().zip(codes).filter(|(id, _)| **id == UNKNOWN) {
            *id = self.find(Key::Int(code)).unwrap_or(UNKNOWN);
        }
        Ok(all_known(ids))
    }

    /// The id of each row's key. New keys are added, in order of row.
    pub(super) fn encode(
        &mut self,
        coder: &mut Coder,
        rows: Range<usize>,
        allow_missing: bool,
    ) -> Result<Vec<u32>> {
        let mut ids = memory::zeroed::<u32>(rows.len())?;
        // All threads look up the known keys, but only one can add new ones. So the first rounds,
        // in which most keys are new, are short.
        let (mut done, mut round) = (0, if self.is_empty() { BLOCK / 16 } else { BLOCK });
        while done < rows.len() {
            let (first, ids) = (
                rows.start + done,
                &mut ids[done..rows.len().min(done + round)],
            );
            let tasks = parallel::ranges(first..first + ids.len(), TASK_ROWS)
                .zip(ids.chunks_mut(TASK_ROWS));
            let (keys, known_names) = (&*self, &*coder);
            let are_known = parallel::map(tasks, |(rows, ids)| {
                let mut blocks = blocks(rows).zip(ids.chunks_mut(BLOCK));
                blocks.try_fold(true, |all, (rows, ids)| {
                    Ok(keys.look_up(known_names, rows, ids)? && all)
                })
            })?;
            let stretches = (first..).step_by(TASK_ROWS).zip(ids.chunks_mut(TASK_ROWS));
            for ((first, ids), _) in stretches
                .zip(&are_known)
                .filter(|(_, is_known)| !**is_known)
            {
                self.add_unknown(coder, first, ids, allow_missing)?;
            }
            self.fit_window()?;
            done += ids.len();
            round *= if are_known.contains(&false) { 2 } else { 16 };
        }
        Ok(ids)
    }

    fn add_unknown(
        &mut self,
        coder: &mut Coder,
        first: usize,
        ids: &mut [u32],
        allow_missing: bool,
    ) -> Result<()> {
        let (column, mut buffer) = (coder.column, Buffer::default());
        for (rows, ids) in blocks(first..first + ids.len()).zip(ids.chunks_mut(BLOCK)) {
            let codes = column.codes.labels(rows.clone(), &mut buffer)?;
            for ((row, id), &code) in rows
                .zip(ids)
                .zip(codes)
                .filter(|((_, id), _)| **id == UNKNOWN)
            {
                let key = column.key(code);
                if key == Key::Missing && !allow_missing {
                    return Err(column.codes.fault(row, Cause::Missing));
                }
                *id = self.insert(key)?;
                if let Some(known) = coder.ids.get_mut(code as usize) {
                    *known = *id;
                }
            }
            if allow_missing && self.len() > MAX_GROUPS {
                let groups = self.len();
                return Err(Fault::TooManyGroups { groups, cells: 1 });
            }
        }
        Ok(())
    }

    /// The keys of a column that are not among these, up to just over `most`, and the first row of
    /// each.
    pub(super) fn unknown(&self, column: &KeyColumn, most: usize) -> Result<(Self, Vec<usize>)> {
        let (mut found, mut rows_of, len) = (Self::default(), Vec::new(), column.codes.len());
        let mut last = None;
        let mut note = |found: &mut Self, row: usize, code: i64| {
            let key = column.key(code);
            if last.replace(code) != Some(code)
                && key != Key::Missing
                && self.find(key).is_none()
                && found.insert(key)? as usize == rows_of.len()
            {
                memory::push(&mut rows_of, row)?;
            }
            Result::Ok(found.len() > most)
        };
        let (coder, mut buffer, mut ids) = (self.coder(column)?, Buffer::default(), [0; BLOCK]);
        'rows: for rows in blocks(0..len) {
            // In a first batch, the keys that were just found are all that there are.
            let ids = &mut ids[..rows.len()];
            let are_found = column.names.is_none()
                && !found.is_empty()
                && found.look_up(&coder, rows.clone(), ids)?;
            if !are_found && !self.look_up(&coder, rows.clone(), ids)? {
                for (row, &code) in rows.clone().zip(column.codes.labels(rows, &mut buffer)?) {
                    if note(&mut found, row, code)? {
                        break 'rows;
                    }
                }
                found.fit_window()?;
            }
        }
        Ok((found, rows_of))
    }

    pub fn memory(&self) -> usize {
        size_of_val(&self.store.entries[..]) + self.store.text.len()
    }

    /// Each key's place among numbers, or text in natural order, with a missing key last. `None` if
    /// there are other keys, which only the caller can compare.
    pub fn ranks(&self) -> Result<Option<Vec<u32>>> {
        let (mut numbers, mut texts) = (Vec::new(), Vec::new());
        // Those in the window are in order already, which a stable sort makes use of.
        for (&id, number) in self
            .window
            .iter()
            .zip(0..)
            .filter(|(id, _)| **id != UNKNOWN)
        {
            memory::push(&mut numbers, (self.lowest + number, id))?;
        }
        for (key, id) in self.iter().zip(0_u32..) {
            match key {
                Key::Int(_) if self.in_window(key).is_some() => {}
                Key::Int(number) => memory::push(&mut numbers, (number, id))?,
                Key::Text(text) => memory::push(&mut texts, (text, id))?,
                Key::Missing => {}
                Key::Object(_) => return Ok(None),
            }
        }
        numbers.sort_by_key(|&(number, _)| number);
        let text_order = natural_order(texts.iter().map(|&(text, _)| text))?;
        let ordered = numbers
            .iter()
            .map(|&(_, id)| id)
            .chain(text_order.iter().map(|&at| texts[at as usize].1));
        let mut ranks = memory::collect(std::iter::repeat_n(
            (self.len() as u32).saturating_sub(1),
            self.len(),
        ))?;
        ordered
            .zip(0..)
            .for_each(|(id, rank)| ranks[id as usize] = rank);
        Ok(Some(ranks))
    }
}

fn widened(span: Option<[i64; 2]>, key: Key) -> Option<[i64; 2]> {
    let Key::Int(number) = key else { return span };
    let [lowest, highest] = span.unwrap_or([number; 2]);
    Some([lowest.min(number), highest.max(number)])
}
