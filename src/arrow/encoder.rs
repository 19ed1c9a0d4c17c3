//! Numbers strings in the order met, and recognises short ones without following a pointer.
//!
//! The plain way is one look-up in a [`Dictionary`] for each row. That waits for three loads in
//! turn: the slot, the entry's end and its bytes. So a short string is packed into one integer,
//! which a table in front of the dictionary holds together with its code. If that table is large, a
//! block of rows asks for all its slots before it reads any.

use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::fast::RandomState;

use super::{Error, Result};
use crate::labels::Dictionary;
use crate::memory;

/// An Arrow string view holds this many bytes inline.
pub const MAX_SHORT_BYTES: usize = 12;
/// A slot has the 28 bits beside a key's length for its code.
const CODE_BITS: u128 = 0xffff_fff0;
const CODE_SHIFT: u32 = 4;
/// The most rows for one encoder, whose codes must fit in a slot.
pub const MAX_ROWS: usize = 1 << 24;
/// This many rows prefetch their slots before any is read.
const BLOCK_ROWS: usize = 64;
/// The smallest table stays under half full after a block of new strings.
const MIN_SLOTS: usize = 4 * BLOCK_ROWS;
/// So many stay in cache, and need no prefetching.
const CACHED_SLOTS: usize = 1 << 14;
/// A larger table would miss every cache, as the dictionary does.
const MAX_SLOTS: usize = 1 << 21;

/// A short string's length plus one in the low 32 bits, and then its bytes. So the key of an inline
/// Arrow string view is that view plus one.
pub type Key = u128;
/// The key of a row that must be looked up by its bytes, and an empty slot.
pub const NO_KEY: Key = 0;

pub trait Strings {
    fn key(&self, row: usize) -> Key;
    /// The bytes of a row, or `None` if its offsets are invalid.
    fn get(&self, row: usize) -> Option<&[u8]>;
}

/// The key for the first `len` of some bytes. The rest only let it be read in one load.
#[inline(always)]
pub fn key_of(bytes: &[u8], len: usize) -> Key {
    match bytes.first_chunk() {
        Some(&word) if len <= MAX_SHORT_BYTES => {
            (u128::from_le_bytes(word) & ((1 << (8 * len)) - 1)) << 32 | (len as u128 + 1)
        }
        _ => NO_KEY,
    }
}

#[derive(Default)]
pub struct Encoder {
    pub dictionary: Dictionary,
    hasher: RandomState,
    slots: Vec<u128>,
    used: usize,
}

impl Encoder {
    /// Writes the code of each of the `rows`, or -1 where one is null. Errors count from `first`.
    pub fn encode(
        &mut self,
        strings: &impl Strings,
        is_null: impl Fn(usize) -> bool,
        rows: Range<usize>,
        first: usize,
        codes: &mut [i32],
    ) -> Result<()> {
        for (start, codes) in rows.step_by(BLOCK_ROWS).zip(codes.chunks_mut(BLOCK_ROWS)) {
            self.make_room()?;
            if self.slots.len() > CACHED_SLOTS {
                for row in start..start + codes.len() {
                    let pair = self
                        .slots
                        .as_ptr()
                        .wrapping_add(self.home(strings.key(row)));
                    memory::prefetch(pair, 1);
                    memory::prefetch(pair.wrapping_add(1), 1);
                }
            }
            for (row, code) in (start..).zip(codes) {
                let key = strings.key(row);
                let index = self.probe(key, self.home(key));
                *code = match self.slots[index] {
                    _ if is_null(row) => -1,
                    NO_KEY => {
                        let corrupt = || Error::bad_offsets(first + row);
                        self.look_up(strings.get(row).ok_or_else(corrupt)?, key, index)?
                    }
                    slot => (slot as u32 >> CODE_SHIFT) as i32,
                };
            }
        }
        Ok(())
    }

    /// The first of the pair of slots where a key is sought first.
    #[inline(always)]
    fn home(&self, key: Key) -> usize {
        self.hasher.hash_one(key) as usize & (self.slots.len() - 2)
    }

    /// The slot that holds the key, or else the empty one where it belongs.
    #[inline(always)]
    fn probe(&self, key: Key, home: usize) -> usize {
        // Most keys are in their pair, but no branch could predict in which half.
        let mut index = home + usize::from(self.slots[home + 1] & !CODE_BITS == key);
        while self.slots[index] & !CODE_BITS != key && self.slots[index] != NO_KEY {
            index = (index + 1) & (self.slots.len() - 1);
        }
        index
    }

    fn look_up(&mut self, text: &[u8], key: Key, empty: usize) -> Result<i32> {
        self.dictionary.reserve(1, text.len())?;
        let code = self.dictionary.code(text);
        if key != NO_KEY && 2 * self.used < self.slots.len() {
            self.slots[empty] = key | u128::from(code << CODE_SHIFT);
            self.used += 1;
        }
        Ok(code as i32)
    }

    #[inline]
    fn make_room(&mut self) -> Result<()> {
        let len = self.slots.len();
        if 2 * (self.used + BLOCK_ROWS) > len && len < MAX_SLOTS {
            let larger = memory::zeroed((4 * len).clamp(MIN_SLOTS, MAX_SLOTS))?;
            for slot in std::mem::replace(&mut self.slots, larger) {
                if slot != NO_KEY {
                    let key = slot & !CODE_BITS;
                    let index = self.probe(key, self.home(key));
                    self.slots[index] = slot;
                }
            }
        }
        Ok(())
    }
}
