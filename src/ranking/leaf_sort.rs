//! Sorts up to a block of keys, from the highest down.
//!
//! Each key becomes a 32-bit item: its leading bits within the leaf's bounds, its class and its
//! row. A counting sort by the very first bits leaves a few items in each cell. An odd-even
//! transposition sort then orders them, in as many rounds as the fullest cell has items. Last, an
//! insertion sort orders any keys whose leading bits tie.

use fearless_simd::prelude::*;

use super::ByClass;
use super::key::Key;
use crate::column::{BLOCK, Buffer};
use crate::memory;

/// The low bits of an item hold its row, and the next bit its class.
const ROW_BITS: u32 = BLOCK.ilog2();
/// A fuller cell would take more rounds than dividing the leaf costs.
pub const MAX_CELL: usize = 48;
/// The widest vector of items.
const PADDING: usize = 16;

/// Two lists of items, since each round reads one and writes the other. The padding before the
/// items is 0 and that after them is `u32::MAX`, so neither ever moves.
#[derive(bytemuck::Zeroable)]
pub struct LeafSort([[u32; BLOCK + 2 * PADDING]; 2]);

#[inline(always)]
pub fn class_of(item: u32) -> usize {
    (item >> ROW_BITS & 1) as usize
}

/// Looks up an item's value by its class and its row.
#[inline(always)]
pub fn value_of<T: Copy>(item: u32, values: &ByClass<&[T]>) -> T {
    values[class_of(item)][item as usize % BLOCK]
}

impl LeafSort {
    /// Returns the items in order, and fills `sorted` with their keys. Equal keys keep their order.
    /// `None` if the keys crowd into a small part of their bounds.
    #[inline(always)]
    pub fn sort<S: Simd, K: Key>(
        &mut self,
        simd: S,
        keys: ByClass<&[K]>,
        [low, high]: [K; 2],
        sorted: &mut [K],
    ) -> Option<&[u32]> {
        let (len, high, [from, to]) = (sorted.len(), high.wide(), &mut self.0);
        let spare_bits = high.abs_diff(low.wide()).leading_zeros();
        for (class, first) in [(0, PADDING), (1, PADDING + keys[0].len())] {
            let places = class << ROW_BITS..(class << ROW_BITS) + BLOCK as u32;
            for ((item, key), place) in to[first..].iter_mut().zip(keys[class as usize]).zip(places)
            {
                let depth = (high.wrapping_sub(key.wide()) as u64) << spare_bits;
                *item = ((depth >> (33 + ROW_BITS)) as u32) << (ROW_BITS + 1) | place;
            }
        }
        let fullest = counting_sort(&to[PADDING..][..len], &mut from[PADDING..])?;
        from[PADDING + len..][..PADDING].fill(u32::MAX);
        to[PADDING + len..][..PADDING].fill(u32::MAX);
        for _ in 0..fullest.div_ceil(2) {
            exchange::<S, 0>(simd, from, to, len);
            exchange::<S, 1>(simd, to, from, len);
        }

        let items = &mut from[PADDING..][..len];
        for (slot, &item) in sorted.iter_mut().zip(&*items) {
            *slot = value_of(item, &keys);
        }
        let neighbours = sorted.iter().zip(&sorted[1..]);
        if neighbours.fold(false, |any, (key, next)| any | (key < next)) {
            insertion_sort(items, sorted);
        }
        Some(items)
    }
}

/// A counting sort by the first bits. Returns the size of the fullest cell.
#[inline(always)]
fn counting_sort(items: &[u32], into: &mut [u32]) -> Option<usize> {
    let cells = (items.len().next_power_of_two() / 2).max(2);
    let cell = |item: u32| (item >> (32 - cells.ilog2())) as usize % BLOCK;
    let (mut sizes, mut places) = (Buffer::default(), Buffer::default());
    let sizes = sizes.fill(std::iter::repeat_n(0_u32, cells));
    // Counting and moving are separate loops, or each count would wait for the last move.
    let places = places.fill(
        items
            .iter()
            .map(|&item| memory::advance(&mut sizes[cell(item)]) as u32),
    );
    let fullest = sizes.iter().fold(0, |most, &size| size.max(most)) as usize;
    if fullest > MAX_CELL {
        return None;
    }
    let (starts, mut start) = (sizes, 0);
    for size in starts.iter_mut() {
        start += std::mem::replace(size, start);
    }
    for (&item, place) in items.iter().zip(&mut *places) {
        *place += starts[cell(item)];
    }
    for (&item, &place) in items.iter().zip(&*places) {
        into[place as usize % BLOCK] = item;
    }
    Some(fullest)
}

/// Puts each pair of neighbours in order that begins at an even position, or with `ODD` an odd one.
#[inline(always)]
fn exchange<S: Simd, const ODD: usize>(simd: S, from: &[u32], to: &mut [u32], len: usize) {
    let lanes = S::u32s::LEN;
    let is_second = S::u32s::from_fn(simd, |lane| ((lane + ODD) % 2) as u32).simd_eq(1);
    let len = len.next_multiple_of(lanes);
    let [before, own, after] =
        [PADDING - 1, PADDING, PADDING + 1].map(|first| from[first..][..len].chunks_exact(lanes));
    for (((before, own), after), to) in before
        .zip(own)
        .zip(after)
        .zip(to[PADDING..][..len].chunks_exact_mut(lanes))
    {
        let own = S::u32s::from_slice(simd, own);
        let higher = own.max(S::u32s::from_slice(simd, before));
        is_second
            .select(higher, own.min(S::u32s::from_slice(simd, after)))
            .store_slice(to);
    }
}

/// No key has to leave its cell, so this takes few steps.
#[cold]
fn insertion_sort<K: Key>(items: &mut [u32], keys: &mut [K]) {
    for mut at in 1..keys.len() {
        while at > 0 && keys[at - 1] < keys[at] {
            keys.swap(at - 1, at);
            items.swap(at - 1, at);
            at -= 1;
        }
    }
}
