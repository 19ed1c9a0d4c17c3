//! Counts how many keys of one class lie below each key of the other, without sorting either.
//!
//! The plain method sorts the rarer class and searches it for each key of the other. Here it is
//! only dealt into rising cells that hold about one key each. A key of the other class is then
//! above all keys of earlier cells, and is compared with a vector of keys from the start of its
//! own. Those of later cells in that vector are higher, so they do no harm, and there is no branch
//! to mispredict. Only a crowded cell is sorted and searched, and usually it holds just one tied
//! score.

use std::ops::Range;

use fearless_simd::prelude::*;

use super::cells::Cells;
use super::key::{Key, extremes};
use super::partition::{SLACK, Vector, load, one, tally};
use crate::column::{BLOCK, Buffer, Stream};
use crate::fault::Result;
use crate::memory::{self, Scratch};
use crate::simd::vectorized;

/// Each key is compared with at least this many keys of the table. If cells hold one key on
/// average, only about one cell in 300 holds more than this.
const WINDOW: usize = 4;
/// A table is refused if more than one key in so many is in a crowded cell of different keys.
const SEARCHED_SHARE: usize = 3;
/// Enough keys for a stretch to show how dense they are, and few enough stretches for the L1 cache.
const STRETCH_KEYS: usize = 8;
const MAX_STRETCH_BITS: u32 = 11;
/// A key's position within its stretch has up to this many bits.
const FRACTION_BITS: u32 = 12;
/// A cell number and those bits must fit in 32 bits together.
pub const MAX_KEYS: usize = 1 << (32 - FRACTION_BITS);

/// Counts over all pairs of a given key and a key of the table.
#[derive(Clone, Copy, Default)]
pub struct Ranks {
    /// The pairs in which the table's key is the lower.
    pub below: u64,
    pub tied: u64,
}

impl std::ops::Add for Ranks {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            below: self.below + other.below,
            tied: self.tied + other.tied,
        }
    }
}

/// Gives a higher key the same cell or a later one.
enum Layout {
    /// For keys that are spread evenly between known bounds, as those of one bucket are.
    Even { low: i64, shift: u32 },
    /// For keys of uneven density. The `fine` cells form equal stretches, and each stretch gets as
    /// many cells as it has keys. Within a stretch, a slope and an offset turn a fine cell into a
    /// cell.
    Stretched {
        fine: Cells,
        fraction_bits: u32,
        stretches: Vec<[u32; 2]>,
    },
}

impl Layout {
    /// Returns the layout and its number of cells.
    fn even(keys: usize, low: i64, high: i64) -> (Self, usize) {
        let (width, cells) = (high.abs_diff(low), 2 * keys as u64);
        let shift = u64::BITS - (width / cells).leading_zeros();
        (Self::Even { low, shift }, (width >> shift) as usize + 1)
    }

    fn stretched<K: Key>(keys: &[K]) -> (Self, usize) {
        let (low, high) = vectorized!(extremes(keys.iter().copied()));
        let (low, high) = (low.wide(), high.wide());
        let mut ranges = [(low, low), (low, high)];
        if low <= 0 && high > 0 {
            // This finds the gap around zero. Adding the highest key wraps the positive keys round
            // to the bottom, so the extremes are then the keys on either side of that gap.
            let turn = |key: K| K::truncate(key.wide().wrapping_add(K::HIGHEST.wide()));
            let back = |key: K| K::truncate(key.wide().wrapping_sub(K::HIGHEST.wide())).wide();
            let (first, last) = vectorized!(extremes(keys.iter().map(|&key| turn(key))));
            ranges = [(low, back(last)), (back(first), high)];
        }
        let bits = (keys.len() / STRETCH_KEYS)
            .max(2)
            .ilog2()
            .min(MAX_STRETCH_BITS)
            + 1;
        let fine = Cells::new(ranges, bits + FRACTION_BITS);
        let last = fine.of(high);
        let fraction_bits = (u32::BITS - last.leading_zeros()).saturating_sub(bits);
        let mut stretches = vec![[0; 2]; (last >> fraction_bits) as usize + 1];
        let mut buffer = Buffer::default();
        for keys in keys.chunks(BLOCK) {
            let found = vectorized!(fine.of_each(keys, &mut buffer, |cell| cell >> fraction_bits));
            found
                .iter()
                .for_each(|&stretch| stretches[stretch as usize][0] += 1);
        }
        let mut first = 0_u32;
        for (stretch, [slope, offset]) in (0_u32..).zip(&mut stretches) {
            *offset = first.wrapping_sub(stretch.wrapping_mul(*slope)) << fraction_bits;
            first += *slope;
        }
        (
            Self::Stretched {
                fine,
                fraction_bits,
                stretches,
            },
            keys.len(),
        )
    }

    #[inline(always)]
    fn cells<'b, K: Key>(&self, keys: &[K], buffer: &'b mut Buffer<u32>) -> &'b mut [u32] {
        match *self {
            Self::Even { low, shift } => buffer.fill(
                keys.iter()
                    .map(|key| key.distance_above(K::truncate(low), shift)),
            ),
            Self::Stretched {
                fine,
                fraction_bits,
                ref stretches,
            } => {
                let cells = fine.of_each(keys, buffer, |cell| cell);
                for cell in &mut *cells {
                    let [slope, offset] = stretches[(*cell >> fraction_bits) as usize];
                    *cell = cell.wrapping_mul(slope).wrapping_add(offset) >> fraction_bits;
                }
                cells
            }
        }
    }
}

/// Working space for one table after another.
#[derive(Default)]
pub struct TableSpace<K> {
    starts: Scratch<u32>,
    keys: Scratch<K>,
    cell_of_each: Scratch<u32>,
    crowded: Vec<Range<usize>>,
}

pub struct RankTable<'a, K> {
    layout: Layout,
    /// Where the keys of each cell begin, and where the last ends.
    starts: &'a [u32],
    /// In order of cell, and then [`SLACK`] keys of padding.
    keys: &'a [K],
}

impl<K: Key> TableSpace<K> {
    /// Builds a table of equal cells, or returns `None` if the keys crowd together. Keys that are
    /// ranked against it must lie within the same bounds. Unless the keys are known to be `even`,
    /// it gives up as soon as many are in crowded cells, even if those are only ties.
    pub fn evenly(
        &mut self,
        keys: &[K],
        [low, high]: [K; 2],
        even: bool,
    ) -> Result<Option<RankTable<'_, K>>> {
        self.fill(
            keys,
            Layout::even(keys.len(), low.wide(), high.wide()),
            !even,
        )
    }

    /// As [`Self::evenly`], but slower, and for keys of any smooth density and any bounds.
    pub fn by_density(&mut self, keys: &[K]) -> Result<Option<RankTable<'_, K>>> {
        self.fill(keys, Layout::stretched(keys), false)
    }

    fn fill(
        &mut self,
        keys: &[K],
        (layout, cells): (Layout, usize),
        gives_up_early: bool,
    ) -> Result<Option<RankTable<'_, K>>> {
        assert!((1..MAX_KEYS).contains(&keys.len()));
        self.starts.reserve(cells + 1)?;
        self.cell_of_each.reserve(keys.len())?;
        self.keys.reserve(keys.len() + SLACK)?;
        self.crowded.clear();
        memory::reserve(&mut self.crowded, keys.len() / WINDOW)?;
        let (sizes, cell_of_each) = (
            &mut self.starts[..=cells],
            &mut self.cell_of_each[..keys.len()],
        );
        sizes.fill(0);
        let mut buffer = Buffer::default();
        for (keys, into) in keys.chunks(BLOCK).zip(cell_of_each.chunks_mut(BLOCK)) {
            into.copy_from_slice(vectorized!(layout.cells(keys, &mut buffer)));
            into.iter().for_each(|&cell| sizes[cell as usize] += 1);
        }
        let is_too_many = |crowded: usize| SEARCHED_SHARE * crowded > keys.len();
        let if_crowded = |&size: &u32| if size > WINDOW as u32 { size } else { 0 };
        if gives_up_early
            && is_too_many(vectorized!(sizes.iter().map(if_crowded).sum::<u32>()) as usize)
        {
            return Ok(None);
        }
        // Each cell is filled from its end, which leaves its start behind.
        let mut end = 0;
        for size in &mut *sizes {
            if *size as usize > WINDOW {
                self.crowded.push(end as usize..(end + *size) as usize);
            }
            end += *size;
            *size = end;
        }
        let dealt = &mut self.keys[..keys.len() + SLACK];
        dealt[keys.len()..].fill(K::HIGHEST);
        let place = |cell: u32| {
            sizes[cell as usize] -= 1;
            sizes[cell as usize] as usize
        };
        memory::scatter(cell_of_each, keys, place, |at, key| dealt[at] = key);
        self.crowded.retain(|cell| {
            dealt[cell.clone()]
                .iter()
                .any(|&key| key != dealt[cell.start])
        });
        if is_too_many(self.crowded.iter().map(Range::len).sum()) {
            return Ok(None);
        }
        self.crowded
            .drain(..)
            .for_each(|cell| dealt[cell].sort_unstable());
        Ok(Some(RankTable {
            layout,
            starts: sizes,
            keys: dealt,
        }))
    }
}

impl<K: Key> RankTable<'_, K> {
    /// `None` if one of the keys is the highest that there is, and would tie with the padding. The
    /// rows `ahead` are loaded meanwhile.
    pub fn ranks(&self, keys: &[K], ahead: Stream) -> Option<Ranks> {
        let mut buffer = Buffer::default();
        keys.chunks(BLOCK).try_fold(Ranks::default(), |all, keys| {
            let cells = vectorized!(self.layout.cells(keys, &mut buffer));
            let own = vectorized!(simd => self.rank_block(simd, keys, cells, ahead));
            let is_highest = |&key: &K| u32::from(key == K::HIGHEST);
            let is_sound =
                own.tied == 0 || vectorized!(keys.iter().map(is_highest).sum::<u32>()) == 0;
            is_sound.then_some(all + own)
        })
    }

    #[inline(always)]
    fn rank_block<S: Simd>(&self, simd: S, keys: &[K], cells: &[u32], ahead: Stream) -> Ranks {
        let (lanes, one) = (Vector::<S, K>::LEN, one::<S, K>(simd));
        let (window, zero) = (
            WINDOW.max(lanes),
            Vector::<S, K>::splat(simd, K::truncate(0)),
        );
        let (starts, table) = (self.starts, self.keys);
        assert!((cells.iter().fold(0, |most, &cell| most.max(cell)) as usize) + 1 < starts.len());
        let (mut passed, mut below, mut tied) = (Ranks::default(), zero, zero);
        let runs = keys.chunks(Stream::ROWS).zip(cells.chunks(Stream::ROWS));
        for (run, (keys, cells)) in runs.enumerate() {
            ahead.prefetch(run * Stream::ROWS);
            for (&key, &cell) in keys.iter().zip(cells) {
                // SAFETY: the assertion covers the cell, and no cell starts beyond the padding,
                // which is longer than a window. Checking each would slow the loop by a quarter.
                let (start, end, near) = unsafe {
                    let start = *starts.get_unchecked(cell as usize) as usize;
                    let end = *starts.get_unchecked(cell as usize + 1) as usize;
                    (start, end, table.get_unchecked(start..start + window))
                };
                passed.below += start as u64;
                if end - start > window {
                    std::hint::cold_path();
                    passed = passed + rank_in_sorted(&table[start..end], key);
                    continue;
                }
                for own in near.chunks_exact(lanes) {
                    let own = load::<S, K>(simd, own, 0);
                    tally::<S, K>(simd, &mut below, own.simd_lt(key), one);
                    tally::<S, K>(simd, &mut tied, own.simd_eq(key), one);
                }
            }
        }
        let [below, tied] = [below.reduce_sum(), tied.reduce_sum()].map(|sum| sum.wide() as u64);
        passed + Ranks { below, tied }
    }
}

#[inline(always)]
fn rank_in_sorted<K: Key>(cell: &[K], key: K) -> Ranks {
    let (first, len) = (cell[0], cell.len());
    let [below, through] = match first == cell[len - 1] {
        true => [first < key, first <= key].map(|all| usize::from(all) * len),
        false => [
            cell.partition_point(|&own| own < key),
            cell.partition_point(|&own| own <= key),
        ],
    };
    Ranks {
        below: below as u64,
        tied: (through - below) as u64,
    }
}
