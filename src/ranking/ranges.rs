//! Splits scored rows into ranges that can each be surveyed alone, on disk or on another machine.
//!
//! Rows are ordered by rising series, then falling score. `n` cuts in that order make `2n + 1`
//! ranges: the odd ones hold the rows equal to a cut, so a very common score shrinks to two totals.

use super::{ByClass, Scored};
use crate::column::{BLOCK, Buffer, Column, blocks};
use crate::fault::Result;
use crate::groups::Distribution;
use crate::sums::Total;
use crate::{memory, parallel};

/// A range's weight in the series of the cut before it, and else in that of the cut after it.
pub type EdgeWeights = [ByClass<f64>; 2];

#[inline(always)]
fn position(series: i64, key: i64) -> i128 {
    (i128::from(series) << 64) - i128::from(key)
}

/// `cuts` are pairs of a series and a key, in order and distinct.
pub fn split(
    scored: &Scored,
    series: Option<Column>,
    cuts: &[(i64, i64)],
) -> Result<(Distribution, Vec<EdgeWeights>)> {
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
