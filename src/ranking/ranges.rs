//! Splits scored rows into ranges that can each be swept alone, on disk or on another machine.

use super::splitters::{SAMPLES_PER_BUCKET, Splitters};
use super::{ByClass, Scored};
use crate::column::{BLOCK, Buffer, Column, Element, blocks};
use crate::fault::Result;
use crate::groups::Distribution;
use crate::simd::vectorized;
use crate::sums::Total;
use crate::{memory, parallel};

/// A range's weight in the series of the cut before it, and else in that of the cut after it.
pub type EdgeWeights = [ByClass<f64>; 2];

#[inline(always)]
fn position(series: i64, key: i64) -> i128 {
    (i128::from(series) << 64) - i128::from(key)
}

/// Splits rows in the order of rising series, then falling score, at distinct `cuts` in that order:
/// pairs of a series and a key. `n` cuts make `2n + 1` ranges. The odd ones hold the rows equal to
/// a cut, so a very common score shrinks to two totals.
pub fn split(
    scored: &Scored,
    series: Option<Column>,
    cuts: &[(i64, i64)],
) -> Result<(Distribution<'static>, Vec<EdgeWeights>)> {
    let positions: Vec<i128> = cuts
        .iter()
        .map(|&(series, key)| position(series, key))
        .collect();
    let count = 2 * cuts.len() + 1;
    let series_of =
        |cut: Option<usize>| cut.and_then(|cut| cuts.get(cut)).map(|&(series, _)| series);
    let edges: Vec<_> = (0..count)
        .map(|range| {
            [
                series_of(range.checked_sub(1).map(|r| r / 2)),
                series_of(Some(range / 2)),
            ]
        })
        .collect();

    let mut ranges = memory::zeroed::<u32>(scored.rows())?;
    let task_rows = (scored.rows() / 16).max(64 * 1024);
    let tasks = parallel::ranges(0..scored.rows(), task_rows).zip(ranges.chunks_mut(task_rows));
    let tables = parallel::map(tasks, |(rows, ranges)| {
        // The third entry takes the rows of any other series.
        let (mut table, mut buffer) = (vec![[[Total::default(); 2]; 3]; count], Buffer::default());
        for (rows, ranges) in blocks(rows).zip(ranges.chunks_mut(BLOCK)) {
            let series = series.as_ref().map_or(Ok(&[0; BLOCK][..]), |series| {
                series.labels(rows.clone(), &mut buffer)
            })?;
            scored.read::<i64>(rows, |block| {
                for ((range, &series), &key) in ranges.iter_mut().zip(series).zip(block.keys) {
                    let here = position(series, key);
                    let passed = positions.partition_point(|&cut| cut < here);
                    *range =
                        (2 * passed + usize::from(positions.get(passed) == Some(&here))) as u32;
                }
                let weights = if block.weights.is_empty() {
                    &[1.0; BLOCK]
                } else {
                    block.weights
                };
                for (((&range, &series), &flag), &weight) in
                    ranges.iter().zip(series).zip(block.flags).zip(weights)
                {
                    let [before, after] =
                        edges[range as usize].map(|edge| usize::from(edge != Some(series)));
                    table[range as usize][before + before * after][usize::from(flag & 1)] += weight;
                }
            })?;
        }
        Ok(table)
    })?;
    let weight = |range: usize, edge: usize, class: usize| {
        tables
            .iter()
            .map(|table| table[range][edge][class])
            .sum::<Total>()
            .value()
    };
    let weights =
        (0..count).map(|range| [0, 1].map(|edge| [0, 1].map(|class| weight(range, edge, class))));
    Ok((Distribution::new(ranges, count)?, weights.collect()))
}

/// Ranges of scores, numbered from the lowest, that hold about equal shares of a sample.
pub struct ScoreCuts {
    splitters: Splitters<i64>,
    /// Whether scores are placed by their value as float64, which suits any later dtype too.
    by_value: bool,
}

impl ScoreCuts {
    /// With fewer, a sample of one very common score might not be cut at all.
    pub const MIN_RANGES: usize = 16;
    pub const MAX_RANGES: usize = 256;

    pub fn sample_size(ranges: usize) -> usize {
        ranges * SAMPLES_PER_BUCKET
    }

    /// From the keys of a sample: those of the scores' own dtype, or `by_value` of float64.
    pub fn new(sample: Vec<i64>, by_value: bool) -> Self {
        Self {
            splitters: Splitters::of_sample(sample),
            by_value,
        }
    }

    pub fn ranges(&self) -> usize {
        self.splitters.buckets()
    }

    /// Finds the range of each score from `first` on.
    pub fn locate(&self, scores: &Column, first: usize, ranges: &mut [u16]) -> Result<()> {
        let (mut floats, mut keys, mut found) = Default::default();
        for (rows, ranges) in blocks(first..first + ranges.len()).zip(ranges.chunks_mut(BLOCK)) {
            let keys: &[i64] = if self.by_value {
                let floats = scores.floats(rows, &mut floats);
                vectorized!(Buffer::fill(
                    &mut keys,
                    floats.iter().map(|value| value.key())
                ))
            } else {
                scores.keys(rows, &mut keys)?
            };
            ranges.copy_from_slice(self.splitters.locate(keys, &mut found));
        }
        Ok(())
    }
}
