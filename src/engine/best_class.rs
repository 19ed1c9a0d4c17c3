//! The first class with the highest score in each row.

use std::ops::Range;

use crate::column::{Buffer, Column, Dtype, Element, Stream};
use crate::memory;
use crate::ranking::{Key, extremes};
use crate::simd::vectorized;

/// A vector of 32-bit keys with AVX2.
const LANES: usize = 8;

/// Fills `best`, and returns the lowest and the highest key of all.
#[inline(always)]
pub(super) fn find_best<T: Element, K: Key>(
    scores: &[T],
    width: usize,
    best: &mut [u32],
) -> (i64, i64) {
    /// A shorter row is not worth a vector loop.
    const LONG_ROW: usize = 64;
    /// So much of the next row is loaded while a long row is searched for its top score.
    const BYTES_AHEAD: usize = 2048;
    /// That search takes this many scores at a time.
    const STRETCH: usize = 32;
    let key = |score: &T| K::truncate(score.key());
    let (mut lowest, mut highest) =
        extreme_keys::<T, K>(if width < LONG_ROW { scores } else { &[] });
    for (row, best) in scores.chunks_exact(width).zip(best) {
        if (LANES..LONG_ROW).contains(&width) {
            *best = best_of_few::<T, K>(row);
            continue;
        }
        if width < LANES {
            let mut high = K::LOWEST;
            for (class, score) in (0..).zip(row) {
                *best = std::hint::select_unpredictable(key(score) > high, class, *best);
                high = Ord::max(high, key(score));
            }
            continue;
        }
        let (low, high) = extreme_keys::<T, K>(row);
        memory::prefetch(row.as_ptr_range().end, size_of_val(row).min(BYTES_AHEAD));
        (lowest, highest) = (Ord::min(lowest, low), Ord::max(highest, high));
        let (top, mut first) = (T::from_key(high.wide()), 0);
        for scores in row.as_chunks::<STRETCH>().0 {
            if scores
                .iter()
                .fold(false, |any, &score| any | (score == top))
            {
                break;
            }
            first += STRETCH;
        }
        let place = row[first..].iter().position(|&score| score == top);
        *best = place.map_or(0, |at| first + at) as u32;
    }
    (lowest.wide(), highest.wide())
}

/// The lowest and the highest key of some scores.
#[inline(always)]
fn extreme_keys<T: Element, K: Key>(scores: &[T]) -> (K, K) {
    if T::DTYPE != Dtype::F32 || scores.is_empty() {
        return extremes(scores.iter().map(|score| K::truncate(score.key())));
    }
    // A float's bits rise with it if it is positive, and else fall. So the extremes are among those
    // of the bits, signed and unsigned, which takes half the work of making every key.
    let (mut least, mut most, mut most_unsigned) = (i32::MAX, i32::MIN, 0);
    for &bits in bytemuck::cast_slice::<T, i32>(scores) {
        (least, most) = (least.min(bits), most.max(bits));
        most_unsigned = (bits as u32).max(most_unsigned);
    }
    let candidates = [least as u32, most as u32, most_unsigned].into_iter();
    extremes(candidates.map(|bits| K::truncate(f32::from_bits(bits).key())))
}

/// Of a row that fills a vector or a few, of which the last may overlap the one before.
#[inline(always)]
fn best_of_few<T: Element, K: Key>(row: &[T]) -> u32 {
    let starts = || {
        (0..row.len())
            .step_by(LANES)
            .map(|start| start.min(row.len() - LANES))
    };
    let keys = |start: usize| -> [K; LANES] {
        let scores = &row[start..][..LANES];
        std::array::from_fn(|lane| K::truncate(scores[lane].key()))
    };
    let mut highs = [K::LOWEST; LANES];
    for start in starts() {
        let keys = keys(start);
        highs = std::array::from_fn(|lane| Ord::max(highs[lane], keys[lane]));
    }
    let (high, mut firsts) = (
        highs.into_iter().fold(K::LOWEST, Ord::max),
        [u32::MAX; LANES],
    );
    for start in starts() {
        let keys = keys(start);
        let class =
            |lane: usize| (start + lane) as u32 | u32::from(keys[lane] != high).wrapping_neg();
        firsts = std::array::from_fn(|lane| firsts[lane].min(class(lane)));
    }
    firsts
        .into_iter()
        .fold(u32::MAX, Ord::min)
        .min(row.len() as u32 - 1)
}

/// As [`find_best`], for a block of rows of each class's column.
pub(super) fn find_best_by_column<T: Element, K: Key>(
    columns: &[Column],
    rows: Range<usize>,
    best: &mut [u32],
) -> (i64, i64) {
    let (mut highs, mut buffer, mut lowest) = (Buffer::default(), Buffer::default(), K::HIGHEST);
    let highs = highs.fill(std::iter::repeat_n(K::LOWEST, rows.len()));
    // Updating one array would take stores under a mask, which some processors make slow.
    let (mut first, mut second) = (Buffer::default(), Buffer::default());
    let [mut before, mut after] =
        [&mut first, &mut second].map(|own| own.fill(best.iter().copied()));
    for (class, column) in (0..).zip(columns) {
        // Each column is a stream of its own, too many for the processor to follow.
        let ahead = match columns.get(class as usize + 1) {
            Some(next) => next.stream(rows.start),
            None => columns[0].stream(rows.end),
        };
        let scores = column.block::<T>(rows.clone(), &mut buffer);
        let low = vectorized!(challenge(class, scores, highs, before, after, ahead));
        (lowest, before, after) = (Ord::min(lowest, low), after, before);
    }
    best.copy_from_slice(before);
    let highest = vectorized!(
        highs
            .iter()
            .fold(K::LOWEST, |high, &key| Ord::max(high, key))
    );
    (lowest.wide(), highest.wide())
}

/// Finds each row's best class `after` one more class's scores, and returns their lowest key.
#[inline(always)]
fn challenge<T: Element, K: Key>(
    class: u32,
    scores: &[T],
    highs: &mut [K],
    before: &[u32],
    after: &mut [u32],
    ahead: Stream,
) -> K {
    /// Long enough for a vector loop, and short enough to spread the prefetching out.
    const RUN: usize = 16 * Stream::ROWS;
    let mut lowest = K::HIGHEST;
    for start in (0..scores.len()).step_by(RUN) {
        let rows = start..scores.len().min(start + RUN);
        rows.clone()
            .step_by(Stream::ROWS)
            .for_each(|row| ahead.prefetch(row));
        let bests = before[rows.clone()].iter().zip(&mut after[rows.clone()]);
        for ((score, high), (&before, after)) in
            scores[rows.clone()].iter().zip(&mut highs[rows]).zip(bests)
        {
            let key = K::truncate(score.key());
            *after = std::hint::select_unpredictable(key > *high, class, before);
            (lowest, *high) = (Ord::min(lowest, key), Ord::max(*high, key));
        }
    }
    lowest
}
