//! Deals the rows into ranges of scores that fit in cache, and hands each to a thread.
//!
//! Each tile of consecutive rows is counting-sorted, by bucket and class, into its own stretch of
//! one array. No label or index is stored, threads share nothing, and a bucket's rows keep their
//! order whatever the number of threads.

use std::ops::Range;

use super::ByClass;
use super::key::Key;
use super::partitioner::Partitioner;
use super::scored::Scored;
use super::splitters::{MAX_BUCKETS, Splitters};
use crate::column::{BLOCK, Buffer, Stream, blocks};
use crate::fault::Result;
use crate::memory::{self, Scratch};
use crate::parallel::{self, Tasks};
use crate::simd::vectorized;
use crate::sums::{Total, lane_sum};

/// Up to this many rows make a single bucket.
const SINGLE_BUCKET_ROWS: usize = 24 * 1024;
/// A tile, unsorted and sorted, fits in the L2 cache.
const LARGEST_TILE: usize = 32 * 1024;
/// The size that buckets aim for, so that a partitioner works within the cache.
const BUCKET_ROWS: usize = 8 * 1024;
/// A tile has a run of rows for each bucket and class.
const RUNS: usize = 2 * MAX_BUCKETS;

pub struct Buckets<'a, K> {
    scored: &'a Scored<'a>,
    /// `None` for a small input, which is read straight into a partitioner.
    bucketed: Option<Bucketed<K>>,
    gathers_ties: bool,
}

struct Bucketed<K> {
    splitters: Splitters<K>,
    keys: Scratch<K>,
    /// Empty if the rows have none.
    weights: Scratch<f64>,
    tile_rows: usize,
    /// For each tile, where each run begins, and where the last ends. Run `2 * bucket + class`.
    starts: Vec<u16>,
}

impl<'a, K: Key> Buckets<'a, K> {
    pub fn new(scored: &'a Scored) -> Result<Self> {
        let bucketed = (scored.rows() > SINGLE_BUCKET_ROWS).then(|| Bucketed::new(scored));
        let bucketed = bucketed.transpose()?;
        Ok(Self {
            scored,
            bucketed,
            gathers_ties: false,
        })
    }

    /// Makes a bucket of one score yield its rows, rather than just their totals.
    pub fn gathering_ties(self) -> Self {
        Self {
            gathers_ties: true,
            ..self
        }
    }

    pub fn count(&self) -> usize {
        self.bucketed
            .as_ref()
            .map_or(1, |bucketed| bucketed.splitters.buckets())
    }

    /// The number of rows in each bucket, from the highest scores down.
    pub fn sizes(&self) -> Vec<usize> {
        let Some(bucketed) = &self.bucketed else {
            return vec![self.scored.rows()];
        };
        let size = |bucket| bucketed.rows(bucket).iter().sum();
        (0..self.count()).rev().map(size).collect()
    }

    /// The weight of each class in each bucket, from the highest scores down. `None` if there is
    /// only one, whose partitioner knows.
    pub fn weights(&self) -> Result<Option<Vec<ByClass<f64>>>> {
        let weigh = |bucketed: &Bucketed<K>| {
            parallel::map((0..self.count()).rev(), |bucket| {
                Ok(bucketed.weights(bucket))
            })
        };
        self.bucketed.as_ref().map(weigh).transpose()
    }

    /// Calls `work` with each bucket, from the highest scores down, and the matching item of
    /// `extras`.
    pub fn map<I: Tasks, S: Default, T: Send>(
        &self,
        extras: I,
        work: impl Fn(&mut Partitioner<K>, &mut S, I::Item) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        // Each thread holds two copies of a bucket; this keeps them all within the memory promised.
        let max_threads = (self.count() / 16).max(2);
        let tasks = (0..self.count()).zip(extras);
        parallel::map_with(
            tasks,
            max_threads,
            |(partitioner, scratch), (index, extra)| {
                self.fill(index, partitioner)?;
                work(partitioner, scratch, extra)
            },
        )
    }

    /// Fills a partitioner with a bucket, counted from the highest scores.
    pub fn fill(&self, index: usize, partitioner: &mut Partitioner<K>) -> Result<()> {
        match &self.bucketed {
            Some(bucketed) => {
                bucketed.gather(self.count() - 1 - index, self.gathers_ties, partitioner)
            }
            None => partitioner.read(self.scored),
        }
    }
}

#[derive(Default)]
struct Tile<K> {
    keys: Vec<K>,
    weights: Vec<f64>,
    runs: Vec<u16>,
}

impl<K: Key> Bucketed<K> {
    fn new(scored: &Scored) -> Result<Self> {
        let rows = scored.rows();
        let splitters = Splitters::sample(scored, (rows / BUCKET_ROWS).clamp(4, MAX_BUCKETS / 2));
        // Periodic scores fill all runs equally. If the length of a run were a power of two, all
        // runs would compete for the same few cache sets.
        let tile_rows = (rows / 16).next_power_of_two().clamp(4096, LARGEST_TILE) / 32 * 31;
        let table_len = 2 * splitters.buckets() + 1;
        let mut keys = Scratch::new(rows)?;
        let mut weights = Scratch::new(scored.weights.map_or(0, |_| rows))?;
        let mut starts = memory::zeroed(rows.div_ceil(tile_rows) * table_len)?;

        let mut weight_tiles = weights.chunks_mut(tile_rows);
        let tiles: Vec<_> = parallel::ranges(0..rows, tile_rows)
            .zip(keys.chunks_mut(tile_rows).zip(starts.chunks_mut(table_len)))
            .map(|(rows, (keys, starts))| {
                (rows, keys, weight_tiles.next().unwrap_or_default(), starts)
            })
            .collect();
        parallel::map_with(tiles.into_iter(), usize::MAX, |tile: &mut Tile<K>, task| {
            let (rows, keys, weights, starts) = task;
            let sizes = tile.read(scored, rows, &splitters)?;
            tile.deal(sizes, keys, weights, starts);
            Ok(())
        })?;
        Ok(Self {
            splitters,
            keys,
            weights,
            tile_rows,
            starts,
        })
    }

    /// Where a bucket's rows of one class lie, tile by tile.
    #[inline]
    fn runs(&self, bucket: usize, class: usize) -> impl Iterator<Item = Range<usize>> + Clone {
        let tables = self.starts.chunks_exact(2 * self.splitters.buckets() + 1);
        let run = 2 * bucket + class;
        tables.enumerate().map(move |(tile, starts)| {
            let first = tile * self.tile_rows;
            first + usize::from(starts[run])..first + usize::from(starts[run + 1])
        })
    }

    fn rows(&self, bucket: usize) -> ByClass<usize> {
        [0, 1].map(|class| self.runs(bucket, class).map(|run| run.len()).sum())
    }

    fn weights(&self, bucket: usize) -> ByClass<f64> {
        if self.weights.is_empty() {
            return self.rows(bucket).map(|rows| rows as f64);
        }
        [0, 1].map(|class| {
            let runs = self.runs(bucket, class).map(|run| &self.weights[run]);
            let sums = runs.map(|run| vectorized!(lane_sum(run, run, |weight, _| weight)));
            sums.sum::<Total>().value()
        })
    }

    fn gather(
        &self,
        bucket: usize,
        even_ties: bool,
        partitioner: &mut Partitioner<K>,
    ) -> Result<()> {
        /// A bucket's runs lie a tile apart, so each is prefetched this many tiles early.
        const TILES_AHEAD: usize = 6;
        let (rows, (lowest, highest)) = (self.rows(bucket), self.splitters.bounds(bucket));
        if lowest == highest && !even_ties {
            partitioner.set_tied(lowest, rows, self.weights(bucket));
            return Ok(());
        }
        partitioner.reset(rows, !self.weights.is_empty())?;
        partitioner.is_bucket = true;
        let runs = self.runs(bucket, 0).zip(self.runs(bucket, 1));
        let mut ahead = runs.clone().skip(TILES_AHEAD);
        for (negatives, positives) in runs {
            if let Some((negatives, positives)) = ahead.next() {
                let len = (positives.end - negatives.start).min(512);
                memory::prefetch(
                    self.keys[negatives.start..].as_ptr(),
                    (len + 8) * size_of::<K>(),
                );
            }
            for (class, run) in [negatives, positives].into_iter().enumerate() {
                let weights = self.weights.get(run.clone()).unwrap_or_default();
                partitioner.extend(class, &self.keys[run], weights);
            }
        }
        Ok(())
    }
}

impl<K: Key> Tile<K> {
    /// Returns the size of each run.
    fn read(
        &mut self,
        scored: &Scored,
        rows: Range<usize>,
        splitters: &Splitters<K>,
    ) -> Result<[u32; RUNS]> {
        self.keys.clear();
        self.weights.clear();
        self.keys.reserve(rows.len());
        self.runs.resize(rows.len(), 0);
        let (mut sizes, mut buffer) = ([0; RUNS], Buffer::default());
        for rows in blocks(rows) {
            let next_block = rows.start + BLOCK;
            scored.read(rows, |block| {
                let runs = &mut self.runs[self.keys.len()..][..block.keys.len()];
                self.keys.extend_from_slice(block.keys);
                self.weights.extend_from_slice(block.weights);
                let buckets = splitters.locate(block.keys, &mut buffer);
                vectorized!(for ((run, bucket), &flag) in
                    runs.iter_mut().zip(buckets).zip(block.flags)
                {
                    *run = 2 * bucket + u16::from(flag);
                });
                // With sorted or constant scores, each increment below would wait for the one
                // before.
                let first = buckets[0];
                if first == buckets[buckets.len() - 1]
                    && vectorized!(
                        buckets
                            .iter()
                            .fold(true, |all, &bucket| all & (bucket == first))
                    )
                {
                    let positives =
                        vectorized!(block.flags.iter().map(|&flag| u32::from(flag)).sum::<u32>());
                    sizes[2 * usize::from(first)] += runs.len() as u32 - positives;
                    sizes[2 * usize::from(first) + 1] += positives;
                    return;
                }
                // Counting leaves the memory bus idle, so the next block loads meanwhile.
                let (chunks, rest) = runs.as_chunks::<{ Stream::ROWS }>();
                let streams = scored.streams(next_block);
                for (index, runs) in chunks.iter().enumerate() {
                    streams
                        .iter()
                        .for_each(|stream| stream.prefetch(index * Stream::ROWS));
                    runs.iter()
                        .for_each(|&run| sizes[usize::from(run) % RUNS] += 1);
                }
                rest.iter()
                    .for_each(|&run| sizes[usize::from(run) % RUNS] += 1);
            })?;
        }
        Ok(sizes)
    }

    fn deal(&self, mut next: [u32; RUNS], keys: &mut [K], weights: &mut [f64], starts: &mut [u16]) {
        let mut start = 0;
        for (next, end) in next.iter_mut().zip(&mut starts[1..]) {
            start += std::mem::replace(next, start);
            *end = start as u16;
        }
        if !weights.is_empty() {
            scatter(&self.weights, &self.runs, next, weights);
        }
        scatter(&self.keys, &self.runs, next, keys);
    }
}

#[inline(never)]
fn scatter<T: bytemuck::Pod, const RUNS: usize>(
    values: &[T],
    runs: &[u16],
    mut next: [u32; RUNS],
    into: &mut [T],
) {
    // Lines that another core read last are claimed far more quickly in order than at random.
    into.fill(T::zeroed());
    let place = |run: u16| memory::advance(&mut next[usize::from(run) % RUNS]);
    memory::scatter(runs, values, place, |at, value| into[at] = value);
}

/// The weight of each class above each bucket, followed by the total.
pub fn running_totals(
    start: ByClass<f64>,
    weights: impl IntoIterator<Item = ByClass<f64>>,
) -> Vec<ByClass<f64>> {
    let mut above = vec![start];
    for [negatives, positives] in weights {
        let [fp, tp] = above[above.len() - 1];
        above.push([fp + negatives, tp + positives]);
    }
    above
}
