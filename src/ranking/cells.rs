//! Equal cells over the keys.

use super::key::Key;
use crate::column::Buffer;

/// Cells of at least `1 << 32` keys can be told apart by the upper half of a 64-bit key.
const HALF_KEY_BITS: u32 = 32;

/// The cells cover two ranges of keys. The gap between them takes none: with scores of both signs,
/// the floats near zero would otherwise take nearly all. Keys outside the ranges fall in the
/// nearest cell.
#[derive(Clone, Copy, Default)]
pub struct Cells {
    ranges: [(i64, i64); 2],
    shift: u32,
}

impl Cells {
    /// At most `1 << bits` cells.
    pub fn new(ranges: [(i64, i64); 2], bits: u32) -> Self {
        let with = |ranges: [(i64, i64); 2]| {
            // Each range gets half of the cells at most.
            let [first, second] = ranges.map(|(low, high)| high.abs_diff(low));
            let shift = (u64::BITS - first.max(second).leading_zeros()).saturating_sub(bits - 1);
            Self { ranges, shift }
        };
        // Wide cells begin at round keys, so that the leading half of a key tells its cell.
        let round = with(ranges.map(|(low, high)| (low >> HALF_KEY_BITS << HALF_KEY_BITS, high)));
        match with(ranges) {
            exact if exact.shift < HALF_KEY_BITS => exact,
            _ => round,
        }
    }

    /// For a sorted sample, leaving out its widest gap.
    pub fn spanning(sample: &[i64], bits: u32) -> Self {
        let gap = |&index: &usize| sample[index].abs_diff(sample[index - 1]);
        let after_gap = (1..sample.len()).max_by_key(gap).unwrap_or(1);
        let ranges = [
            (sample[0], sample[after_gap - 1]),
            (sample[after_gap], sample[sample.len() - 1]),
        ];
        Self::new(ranges, bits)
    }

    #[inline(always)]
    pub fn of<K: Key>(self, key: K) -> u32 {
        let climb = |(low, high): (i64, i64)| {
            let inside = Ord::min(Ord::max(key, K::truncate(low)), K::truncate(high));
            inside.distance_above(K::truncate(low), self.shift)
        };
        let crossed = key >= K::truncate(self.ranges[1].0);
        climb(self.ranges[0]) + climb(self.ranges[1]) + u32::from(crossed)
    }

    /// For each key of a block, what `then` makes of its cell.
    #[inline(always)]
    pub fn of_each<'b, K: Key, T: Copy>(
        self,
        keys: &[K],
        buffer: &'b mut Buffer<T>,
        then: impl Fn(u32) -> T,
    ) -> &'b mut [T] {
        if self.shift < HALF_KEY_BITS {
            return buffer.fill(keys.iter().map(|&key| then(self.of(key))));
        }
        // Only AVX-512 has a minimum of 64-bit integers.
        let ranges = self
            .ranges
            .map(|(low, high)| (low >> HALF_KEY_BITS, high >> HALF_KEY_BITS));
        let halves = Self {
            ranges,
            shift: self.shift - HALF_KEY_BITS,
        };
        buffer.fill(
            keys.iter()
                .map(|key| then(halves.of((key.wide() >> HALF_KEY_BITS) as i32))),
        )
    }

    /// The lowest key of the ranges that shares a cell with `key`.
    pub fn start_of(self, key: i64) -> i64 {
        let (low, high) = self.ranges[usize::from(key >= self.ranges[1].0)];
        let offset = key.clamp(low, high).abs_diff(low) >> self.shift << self.shift;
        low.wrapping_add_unsigned(offset)
    }
}
