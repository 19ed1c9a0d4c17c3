//! Sweeps many curves at once: one for each series of rows, such as a group.
//!
//! Rows are brought together by series in rounds of at most a few hundred parts, which is as many
//! as a scatter can write to at full speed.

use super::key::{Key, with_key};
use super::partitioner::Side;
use super::sweep::{PointSink, Sweeper};
use super::{CurvePoints, RankOffset, RankRequest, RankStats, Scored, pairs};
use crate::column::{Buffer, Column, Owned, blocks, fill_blocks};
use crate::fault::Result;
use crate::groups::{Distribution, Groups, Span};
use crate::labels::Binary;
use crate::memory;
use crate::parallel;
use crate::simd::vectorized;

const MAX_PARTS: usize = 512;
/// This many keys are put in order of series within the L2 cache.
const CACHED_ROWS: usize = 48 * 1024;
/// Longer series, on average, are each worth a sweep of their own.
const SHORT_SERIES: usize = 2048;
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
        if are_counted && scored.weights.is_none() && scored.rows() / series.count <= SHORT_SERIES {
            let runs = fill_blocks(scored.rows(), |rows, runs| {
                let (mut codes, mut flags) = Default::default();
                let codes = series.read(rows.clone(), &mut codes)?;
                let flagged = codes.iter().zip(scored.classes.flags(rows, &mut flags)?);
                let run = |(slot, (code, &flag)): (&mut u32, (&u32, _))| {
                    *slot = 2 * code + u32::from(flag)
                };
                vectorized!(runs.iter_mut().zip(flagged).for_each(run));
                Ok(())
            })?;
            self.count_pairs::<K>(&runs, scored.scores, [0, skipped], table)?;
            return Ok(CurvePoints::default());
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

    /// Counting pairs only takes each series' keys together by class. A row's run is twice its
    /// series plus its class, and the table begins at the series `first`.
    fn count_pairs<K: Key>(
        &self,
        runs: &[u32],
        scores: Column,
        [first, skipped]: [usize; 2],
        table: &mut [RankStats],
    ) -> Result<()> {
        let place = |run: u32| run - 2 * first as u32;
        if runs.len() > CACHED_ROWS && table.len() > 1 {
            let parts = runs.len().div_ceil(CACHED_ROWS / 2).min(MAX_PARTS);
            let shift = table.len().div_ceil(parts).next_power_of_two().ilog2();
            let shift = shift.min((table.len() - 1).ilog2());
            let span = Span {
                first: 2 * first as u32,
                shift: shift + 1,
            };
            let count = table.len().div_ceil(1 << shift);
            let distribution = Distribution::of_codes(runs.into(), span, count)?;
            let (mut runs, scores) = (
                distribution.apply(Column::new("by", runs))?,
                distribution.apply(scores)?,
            );
            let runs = &*runs.values_mut::<u32>();
            let counted =
                parallel::map(table.chunks_mut(1 << shift).enumerate(), |(part, table)| {
                    let (rows, first) = (distribution.rows(part), first + (part << shift));
                    match rows.is_empty() {
                        true => Ok(()),
                        false => self.count_pairs::<K>(
                            &runs[rows.clone()],
                            scores.column(rows),
                            [first, skipped],
                            table,
                        ),
                    }
                });
            return counted.map(drop);
        }

        let mut starts = memory::zeroed::<usize>(2 * table.len() + 1)?;
        runs.iter()
            .for_each(|&run| starts[place(run) as usize] += 1);
        (1..starts.len()).for_each(|run| starts[run] += starts[run - 1]);
        let mut keys = memory::collect(std::iter::repeat_n(K::LOWEST, runs.len() + PADDING))?;
        let mut buffer = Buffer::default();
        for rows in blocks(0..runs.len()) {
            for (&run, &key) in runs[rows.clone()]
                .iter()
                .zip(scores.keys::<K>(rows, &mut buffer)?)
            {
                let start = &mut starts[place(run) as usize];
                *start -= 1;
                keys[*start] = key;
            }
        }

        let mut partitioners = Default::default();
        vectorized!(simd => {
            for (number, stats) in table.iter_mut().enumerate() {
                let sides = [2 * number, 2 * number + 1].map(|run| Side {
                    len: starts[run + 1] - starts[run],
                    padded_keys: &keys[starts[run]..],
                    padded_weights: &[],
                });
                if sides[0].len + sides[1].len > 0 {
                    let above = (self.offset)(skipped + first + number, stats).above;
                    let own = pairs::count_sides(simd, sides, &mut partitioners)?;
                    stats.merge(&RankStats::of_lower_pairs(above, own));
                }
            }
            Ok(())
        })
    }
}
