//! Numbers text labels, so that the other kernels see only integers.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::TASK_ROWS;
use crate::column::{Buffer, Column, fill_blocks};
use crate::fault::{Cause, Result};
use crate::{memory, parallel};

/// Distinct byte strings, numbered in the order met.
#[derive(Default)]
pub struct Dictionary {
    hasher: RandomState,
    codes: HashTable<u32>,
    bytes: Vec<u8>,
    /// Where each entry ends in `bytes`.
    ends: Vec<usize>,
}

impl Dictionary {
    #[inline]
    pub fn code(&mut self, text: &[u8]) -> u32 {
        let Self {
            hasher,
            codes,
            bytes,
            ends,
        } = self;
        let hash = hasher.hash_one(text);
        if let Some(&code) = codes.find(hash, |&code| entry(bytes, ends, code) == text) {
            return code;
        }
        let code = ends.len() as u32;
        bytes.extend_from_slice(text);
        ends.push(bytes.len());
        codes.insert_unique(hash, code, |&code| {
            hasher.hash_one(entry(bytes, ends, code))
        });
        code
    }

    /// Makes room for some new entries, so that `code` need not allocate.
    #[inline]
    pub fn reserve(&mut self, entries: usize, total_bytes: usize) -> Result<()> {
        let Self {
            hasher,
            codes,
            bytes,
            ends,
        } = self;
        memory::reserve(bytes, total_bytes)?;
        memory::reserve(ends, entries)?;
        codes
            .try_reserve(entries, |&code| hasher.hash_one(entry(bytes, ends, code)))
            .map_err(|_| memory::exhausted::<u32>(2 * ends.len()))
    }

    /// Adds the entries of another dictionary, and returns the code that each has here.
    pub fn merge(&mut self, other: &Self) -> Result<Vec<u32>> {
        let code = |text: &[u8]| self.reserve(1, text.len()).map(|()| self.code(text));
        memory::try_collect(other.entries().map(code))
    }

    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    /// The entry for a code, which must be below [`Self::len`].
    #[inline]
    pub fn get(&self, code: u32) -> &[u8] {
        entry(&self.bytes, &self.ends, code)
    }

    /// The entries, end to end.
    pub fn into_bytes(self) -> Vec<u8> {
        self.bytes
    }

    pub fn entries(&self) -> impl ExactSizeIterator<Item = &[u8]> {
        (0..self.ends.len() as u32).map(|code| entry(&self.bytes, &self.ends, code))
    }
}

#[inline(always)]
fn entry<'a>(bytes: &'a [u8], ends: &[usize], code: u32) -> &'a [u8] {
    let code = code as usize;
    // Among a few labels, a branch on the first would often be mispredicted.
    let start = std::hint::select_unpredictable(code == 0, 0, ends[code.saturating_sub(1)]);
    &bytes[start..ends[code]]
}

/// The code of each `width`-byte record, and the dictionary of them.
pub fn encode_records(records: &[u8], width: usize) -> Result<(Vec<u32>, Dictionary)> {
    /// How many records there is room for at a time.
    const RECORDS: usize = 64;
    let mut codes = memory::zeroed::<u32>(records.len() / width)?;
    let task_rows = (codes.len() / 16).max(TASK_ROWS);
    let tasks = records
        .chunks(task_rows * width)
        .zip(codes.chunks_mut(task_rows));
    let dictionaries = parallel::map(tasks, |(records, codes)| {
        let mut dictionary = Dictionary::default();
        for (records, codes) in records
            .chunks(RECORDS * width)
            .zip(codes.chunks_mut(RECORDS))
        {
            dictionary.reserve(codes.len(), records.len())?;
            for (record, code) in records.chunks_exact(width).zip(codes) {
                *code = dictionary.code(record);
            }
        }
        Ok(dictionary)
    })?;
    let mut dictionaries = dictionaries.into_iter();
    let mut merged = dictionaries.next().unwrap_or_default();
    let tables = dictionaries.map(|other| merged.merge(&other));
    let tables = tables.collect::<Result<Vec<_>>>()?;
    parallel::map(
        codes.chunks_mut(task_rows).skip(1).zip(tables),
        |(codes, table)| {
            codes
                .iter_mut()
                .for_each(|code| *code = table[*code as usize]);
            Ok(())
        },
    )?;
    Ok((codes, merged))
}

/// Looks each code up in `table`. A code that is outside it, or finds a negative, is a stray.
pub fn recode(codes: Column, table: &[i32]) -> Result<Vec<i32>> {
    fill_blocks(codes.len(), |rows, recoded| {
        let (mut buffer, mut all_bits) = (Buffer::default(), 0);
        for (slot, &code) in recoded
            .iter_mut()
            .zip(codes.labels(rows.clone(), &mut buffer)?)
        {
            *slot = table.get(code as usize).copied().unwrap_or(-1);
            all_bits |= *slot;
        }
        if all_bits < 0 {
            let known = recoded.iter().take_while(|&&code| code >= 0).count();
            return Err(codes.fault(rows.start + known, Cause::StrayLabel));
        }
        Ok(())
    })
}
