//! Sweeps many curves at once: one for each series of rows, such as a group.
//!
//! Rows are brought together by series in rounds of at most a few hundred parts, which is as many
//! as a scatter can write to at full speed.

use super::key::{Key, with_key};
use super::partitioner::Side;
use super::sweep::{PointSink, Sweeper};
use super::{CurvePoints, RankOffset, RankRequest, RankStats, Scored, pairs};
use crate::column::{Buffer, Owned, blocks, fill_blocks};
use crate::fault::Result;
use crate::groups::{Distribution, Groups};
use crate::labels::Binary;
use crate::memory;
use crate::parallel;
use crate::simd::vectorized;

const MAX_PARTS: usize = 512;
/// This many keys are put in order of series within the L2 cache.
const CACHED_ROWS: usize = 48 * 1024;
/// Two vectors of the narrowest keys.
const PADDING: usize = 32;

/// Adds the rows of each series to its entry of `table`, which holds any rows with higher scores.
/// `offset` places a series, given its number from the first and that entry.
pub fn sweep_series(
    scored: &Scored,
    series: Groups,
    request: &RankRequest,
    offset: &(dyn Fn(usize, &RankStats) -> RankOffset + Sync),
    table: &mut [RankStats],
) -> Result<CurvePoints> {
    assert_eq!(series.count, table.len());
    with_key!(scored, K => Job { request, offset }.run::<K>(scored, series, 0, table))
}

struct Job<'a> {
    request: &'a RankRequest,
    offset: &'a (dyn Fn(usize, &RankStats) -> RankOffset + Sync),
}

impl Job<'_> {
    fn run<K: Key>(
        &self,
        scored: &Scored,
        series: Groups,
        skipped: usize,
        table: &mut [RankStats],
    ) -> Result<CurvePoints> {
        let are_counted = self.request.needs_only_pairs() && self.request.sketch == 0;
        if are_counted && scored.weights.is_none() && scored.rows() <= CACHED_ROWS {
            return self.count_pairs::<K>(scored, series, skipped, table);
        }
        let shift = series.count.div_ceil(MAX_PARTS).next_power_of_two().ilog2();
        let parts = fill_blocks(scored.rows(), |rows, parts| {
            let mut buffer = Buffer::default();
            parts
                .iter_mut()
                .zip(series.read(rows, &mut buffer)?)
                .for_each(|(part, code)| *part = code >> shift);
            Ok(())
        })?;
        let count = series.count.div_ceil(1 << shift);
        let distribution = Distribution::new(parts, count)?;
        let labels = distribution.apply(scored.classes.labels)?;
        let scores = distribution.apply(scored.scores)?;
        let weights = scored
            .weights
            .map(|weights| distribution.apply(weights))
            .transpose()?;
        let codes = (shift > 0)
            .then(|| distribution.apply(series.codes))
            .transpose()?;

        let task_parts = (16 * 1024 * count).div_ceil(scored.rows());
        let tasks =
            parallel::ranges(0..count, task_parts).zip(table.chunks_mut(task_parts << shift));
        let found = parallel::map_with(
            tasks,
            usize::MAX,
            |sweeper: &mut Sweeper<K>, (parts, table)| {
                let mut points = CurvePoints::default();
                for (part, table) in parts.zip(table.chunks_mut(1 << shift)) {
                    if distribution.rows(part).is_empty() {
                        continue;
                    }
                    let column = |owned| Owned::column(owned, distribution.rows(part));
                    let rows = Scored {
                        classes: Binary {
                            labels: column(&labels),
                            ..scored.classes
                        },
                        scores: column(&scores),
                        weights: weights.as_ref().map(column),
                    };
                    let first = skipped + (part << shift);
                    if let Some(codes) = &codes {
                        let series = Groups {
                            codes: column(codes),
                            first: series.first + (part << shift) as i64,
                            count: table.len(),
                        };
                        points.append(self.run::<K>(&rows, series, first, table)?)?;
                    } else {
                        let (series, points) = (first, &mut points);
                        let offset = (self.offset)(series, &table[0]);
                        let sink = PointSink { series, points };
                        table[0].merge(&sweeper.sweep(&rows, self.request, offset, sink)?);
                    }
                }
                Ok(points)
            },
        )?;
        let mut points = CurvePoints::default();
        found.into_iter().try_for_each(|more| points.append(more))?;
        Ok(points)
    }

    /// One counting sort brings each series' keys together by class, which is all that pairs need.
    fn count_pairs<K: Key>(
        &self,
        scored: &Scored,
        series: Groups,
        skipped: usize,
        table: &mut [RankStats],
    ) -> Result<CurvePoints> {
        let (mut runs, mut unsorted) = (Vec::new(), Vec::new());
        memory::reserve(&mut runs, scored.rows())?;
        memory::reserve(&mut unsorted, scored.rows())?;
        for rows in blocks(0..scored.rows()) {
            let mut buffer = Buffer::default();
            let codes = series.read(rows.clone(), &mut buffer)?;
            scored.read::<K>(rows, |block| {
                let flagged = codes.iter().zip(block.flags);
                runs.extend(flagged.map(|(&code, &flag)| 2 * code + u32::from(flag)));
                unsorted.extend_from_slice(block.keys);
            })?;
        }
        let mut starts = memory::zeroed::<u32>(2 * table.len() + 1)?;
        runs.iter().for_each(|&run| starts[run as usize] += 1);
        (1..starts.len()).for_each(|run| starts[run] += starts[run - 1]);
        let mut keys = memory::collect(std::iter::repeat_n(K::LOWEST, runs.len() + PADDING))?;
        for (&run, key) in runs.iter().zip(unsorted) {
            starts[run as usize] -= 1;
            keys[starts[run as usize] as usize] = key;
        }

        let mut partitioners = Default::default();
        vectorized!(simd => {
            for (number, stats) in table.iter_mut().enumerate() {
                let sides = [2 * number, 2 * number + 1].map(|run| Side {
                    len: (starts[run + 1] - starts[run]) as usize,
                    padded_keys: &keys[starts[run] as usize..],
                    padded_weights: &[],
                });
                if sides[0].len + sides[1].len > 0 {
                    let above = (self.offset)(skipped + number, stats).above;
                    let own = pairs::count_sides(simd, sides, &mut partitioners)?;
                    stats.merge(&RankStats::of_lower_pairs(above, own));
                }
            }
            Ok(CurvePoints::default())
        })
    }
}
