//! Cuts the range of keys into buckets that hold about equally many rows.
//!
//! The plain method is a binary search among quantiles of a sample. To skip the search, the range
//! is also cut into equal cells, and a quantile moves to the edge of its cell, so that one table
//! look-up gives the bucket. Only in a crowded cell do the quantiles stay put; the look-up is then
//! followed by as many search steps as the most crowded cell needs.

use super::cells::Cells;
use super::key::{Key, draw};
use super::scored::Scored;
use crate::column::Buffer;
use crate::simd::vectorized;

/// With more, the runs of a tile get short and their write positions outgrow the L1 cache.
pub const MAX_BUCKETS: usize = 512;
/// The table of cells then takes 32 KiB, about the size of an L1 cache.
const CELL_BITS: u32 = 14;
/// A bucket's size then varies by about a quarter, and the sample is still quick to sort.
pub const SAMPLES_PER_BUCKET: usize = 16;

/// A cell is crowded past this many buckets' worth of rows. A bucket that is somewhat too large
/// costs less than a search step on every row.
const CROWDED: usize = 4;

pub struct Splitters<K> {
    /// The highest key of each bucket, then padding for the search to run into.
    highest: Vec<K>,
    buckets: usize,
    cells: Cells,
    /// The first bucket that each cell overlaps.
    first_bucket: Box<[u16; 1 << CELL_BITS]>,
    search_steps: u32,
}

impl<K: Key> Splitters<K> {
    /// About `wanted` buckets, and at most twice as many, which must not exceed [`MAX_BUCKETS`].
    pub fn sample(scored: &Scored, wanted: usize) -> Self {
        let positions = (0..wanted * SAMPLES_PER_BUCKET).map(|index| draw(index, scored.rows()));
        Self::of_sample(positions.map(|row| scored.scores.key(row)).collect())
    }

    pub fn of_sample(mut sample: Vec<i64>) -> Self {
        sample.sort_unstable();

        // Outliers would stretch the cells, so the outermost samples are ignored.
        let margin = SAMPLES_PER_BUCKET / 2;
        let cells = Cells::spanning(&sample[margin..sample.len() - margin], CELL_BITS);

        // Each cut is the lowest key of a bucket.
        let mut cuts = Vec::new();
        let span = |same: &dyn Fn(i64) -> std::cmp::Ordering| {
            sample.partition_point(|&key| same(key).is_le())
                - sample.partition_point(|&key| same(key).is_lt())
        };
        for &quantile in sample.iter().step_by(SAMPLES_PER_BUCKET).skip(1) {
            let cell = cells.of(quantile);
            if span(&|key| cells.of(key).cmp(&cell)) <= CROWDED * SAMPLES_PER_BUCKET {
                cuts.push(cells.start_of(quantile));
                continue;
            }
            cuts.push(quantile);
            // A very common score gets a bucket to itself, which needs no further work.
            if span(&|key| key.cmp(&quantile)) > SAMPLES_PER_BUCKET && quantile < K::HIGHEST.wide()
            {
                cuts.push(quantile + 1);
            }
        }
        cuts.sort_unstable();
        cuts.dedup();
        cuts.retain(|&cut| cut > K::LOWEST.wide());
        Self::from_cuts(&cuts, cells)
    }

    fn from_cuts(cuts: &[i64], cells: Cells) -> Self {
        let mut first_bucket: Box<[u16; 1 << CELL_BITS]> = bytemuck::zeroed_box();
        let (mut filled, mut inside, mut most_inside) = (0, 0_usize, 0);
        for (bucket, &cut) in (0..).zip(cuts) {
            let last_cell = cells.of(cut - 1) as usize;
            if last_cell >= filled {
                first_bucket[filled..=last_cell].fill(bucket);
                (filled, inside) = (last_cell + 1, 0);
            }
            inside += usize::from(cells.of(cut) as usize == last_cell);
            most_inside = most_inside.max(inside);
        }
        first_bucket[filled..].fill(cuts.len() as u16);

        let search_steps = usize::BITS - most_inside.leading_zeros();
        let mut highest: Vec<K> = cuts.iter().map(|&cut| K::truncate(cut - 1)).collect();
        highest.resize(MAX_BUCKETS + (1 << search_steps), K::HIGHEST);
        Self {
            highest,
            buckets: cuts.len() + 1,
            cells,
            first_bucket,
            search_steps,
        }
    }

    pub fn buckets(&self) -> usize {
        self.buckets
    }

    /// The lowest and highest key that a bucket can hold.
    pub fn bounds(&self, bucket: usize) -> (K, K) {
        let below = bucket.checked_sub(1);
        let lowest = below.map_or(K::LOWEST, |below| self.highest[below] + K::truncate(1));
        (lowest, self.highest[bucket])
    }

    /// The bucket of each key in a block.
    #[inline]
    pub fn locate<'b>(&self, keys: &[K], buffer: &'b mut Buffer<u16>) -> &'b [u16] {
        /// This many binary searches run in step.
        const TOGETHER: usize = 8;
        let cells = self.cells;
        let buckets = vectorized!(cells.of_each(keys, buffer, |cell| cell as u16));
        for bucket in &mut *buckets {
            *bucket = self.first_bucket[usize::from(*bucket) % (1 << CELL_BITS)];
        }
        if self.search_steps > 0 {
            let (bucket_chunks, other_buckets) = buckets.as_chunks_mut::<TOGETHER>();
            let (key_chunks, other_keys) = keys.as_chunks::<TOGETHER>();
            for (buckets, keys) in bucket_chunks.iter_mut().zip(key_chunks) {
                *buckets = self.search(*buckets, keys);
            }
            for (bucket, &key) in other_buckets.iter_mut().zip(other_keys) {
                [*bucket] = self.search([*bucket], &[key]);
            }
        }
        buckets
    }

    /// Several binary searches in step, so that their loads overlap.
    #[inline(always)]
    fn search<const N: usize>(&self, first: [u16; N], keys: &[K; N]) -> [u16; N] {
        let mut buckets = first.map(usize::from);
        for step in (0..self.search_steps).rev() {
            let probes = &self.highest[(1 << step) - 1..][..MAX_BUCKETS];
            for (bucket, &key) in buckets.iter_mut().zip(keys) {
                *bucket += usize::from(key > probes[*bucket % MAX_BUCKETS]) << step;
            }
        }
        buckets.map(|bucket| bucket as u16)
    }
}
