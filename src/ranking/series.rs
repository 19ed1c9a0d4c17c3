//! Sweeps many curves at once: one for each series of rows, such as a group.
//!
//! Rows are brought together by series in rounds of at most a few hundred parts, which is as many
//! as a scatter can write to at full speed.

use super::key::{Key, with_key};
use super::partition::SLACK;
use super::partitioner::Side;
use super::sweep::{PointSink, Sweeper};
use super::{CurvePoints, Pairs, RankOffset, RankRequest, RankStats, Scored, pairs};
use crate::column::{Column, blocks, fill_blocks};
use crate::fault::Result;
use crate::groups::{Distribution, Groups, Span};
use crate::labels::Binary;
use crate::memory::{self, Scratch};
use crate::parallel;
use crate::simd::vectorized;

/// This many keys are put in order of series within the L2 cache.
const CACHED_ROWS: usize = 48 * 1024;
/// After this many series whose leading halves tie, the ties are taken to be common, and whole keys
/// are compared from the start.
const MAX_TIED_HALVES: u32 = 4;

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
    let runs = fill_blocks(scored.rows(), |rows, runs| {
        let (mut codes, mut flags) = Default::default();
        let codes = series.read(rows.clone(), &mut codes)?;
        let flagged = codes.iter().zip(scored.classes.flags(rows, &mut flags)?);
        let run = |(slot, (code, &flag)): (&mut u32, (&u32, _))| *slot = 2 * code + u32::from(flag);
        vectorized!(runs.iter_mut().zip(flagged).for_each(run));
        Ok(())
    })?;
    let rows = Rows {
        runs: &runs,
        scores: scored.scores,
        weights: scored.weights,
        first: 0,
    };
    let job = Job { request, offset };
    with_key!(scored, K => job.sweep::<K>(rows, table, &mut Sweeper::default()))
}

/// The rows of some consecutive series, from the `first`.
#[derive(Clone, Copy)]
struct Rows<'a> {
    /// Twice each row's series, plus its class.
    runs: &'a [u32],
    scores: Column<'a>,
    weights: Option<Column<'a>>,
    first: usize,
}

struct Job<'a> {
    request: &'a RankRequest,
    offset: &'a (dyn Fn(usize, &RankStats) -> RankOffset + Sync),
}

impl Job<'_> {
    fn sweep<K: Key>(
        &self,
        rows: Rows,
        table: &mut [RankStats],
        sweeper: &mut Sweeper<K>,
    ) -> Result<CurvePoints> {
        let mut points = CurvePoints::default();
        match (rows.runs.len(), &mut *table) {
            (0, _) => {}
            (..=CACHED_ROWS, _) => self.sweep_cached(rows, table, sweeper, &mut points)?,
            (_, [only]) => {
                let scored = Scored {
                    classes: Binary {
                        labels: Column::new("by", rows.runs),
                        positive: 2 * rows.first as i64 + 1,
                        negative: None,
                    },
                    scores: rows.scores,
                    weights: rows.weights,
                };
                let (series, points) = (rows.first, &mut points);
                let (offset, sink) = ((self.offset)(series, only), PointSink { series, points });
                only.merge(&sweeper.sweep(&scored, self.request, offset, sink)?);
            }
            _ => {
                let mut parts = self.divide::<K>(rows, table)?.into_iter();
                parts.try_for_each(|more| points.append(more))?;
            }
        }
        Ok(points)
    }

    fn divide<K: Key>(&self, rows: Rows, table: &mut [RankStats]) -> Result<Vec<CurvePoints>> {
        let parts = rows
            .runs
            .len()
            .div_ceil(CACHED_ROWS / 2)
            .min(Distribution::MAX_PARTS);
        let shift = table.len().div_ceil(parts).next_power_of_two().ilog2();
        let shift = shift.min((table.len() - 1).ilog2());
        let span = Span {
            first: 2 * rows.first as u32,
            shift: shift + 1,
        };
        let count = table.len().div_ceil(1 << shift);
        let distribution = Distribution::of_codes(rows.runs.into(), span, count)?;
        let mut runs = distribution.apply(Column::new("by", rows.runs))?;
        let scores = distribution.apply(rows.scores)?;
        let weights = rows.weights.map(|own| distribution.apply(own));
        let (runs, weights) = (&*runs.values_mut::<u32>(), weights.transpose()?);
        let tasks = table.chunks_mut(1 << shift).enumerate();
        parallel::map_with(tasks, usize::MAX, |sweeper, (part, table)| {
            let own = distribution.rows(part);
            let rows = Rows {
                runs: &runs[own.clone()],
                scores: scores.column(own.clone()),
                weights: weights.as_ref().map(|weights| weights.column(own)),
                first: rows.first + (part << shift),
            };
            self.sweep::<K>(rows, table, sweeper)
        })
    }

    fn sweep_cached<K: Key>(
        &self,
        rows: Rows,
        table: &mut [RankStats],
        sweeper: &mut Sweeper<K>,
        points: &mut CurvePoints,
    ) -> Result<()> {
        let sorted = Sorted::<K>::new(rows, table.len())?;
        let are_counted =
            self.request.needs_only_pairs() && self.request.sketch == 0 && rows.weights.is_none();
        // A vector holds twice as many 32-bit halves as keys. The leading halves give the same
        // counts as the keys, unless some of them tie.
        let mut halves = Scratch::<i32>::default();
        let mut tries: u32 = if are_counted && size_of::<K>() == 8 {
            MAX_TIED_HALVES
        } else {
            0
        };
        halves.reserve(if tries > 0 {
            rows.runs.len() + SLACK
        } else {
            0
        })?;
        vectorized!(simd => {
            let keys = halves.iter_mut().zip(&sorted.keys[..rows.runs.len()]);
            keys.for_each(|(half, key)| *half = (key.wide() >> 32) as i32);
            for (number, stats) in table.iter_mut().enumerate() {
                let series = rows.first + number;
                let sides = sorted.sides(number, &sorted.keys);
                if sides[0].len + sides[1].len == 0 {
                    continue;
                }
                let offset = (self.offset)(series, stats);
                if !are_counted || !pairs::are_few(sides) {
                    let sink = PointSink { series, points };
                    stats.merge(&sweeper.sweep_sides(sides, self.request, offset, sink)?);
                    continue;
                }
                let mut own = Pairs::default();
                if tries > 0 {
                    own = pairs::compare_all(simd, sorted.sides(number, &halves));
                }
                if tries == 0 || own.tied > 0 {
                    (own, tries) = (pairs::compare_all(simd, sides), tries.saturating_sub(1));
                }
                stats.merge(&RankStats::of_lower_pairs(offset.above, own));
            }
            Ok(())
        })
    }
}

/// Keys and any weights in order of run, by a stable counting sort.
struct Sorted<K> {
    /// Where each run begins, and where the last ends.
    starts: Vec<u32>,
    keys: Scratch<K>,
    weights: Scratch<f64>,
}

impl<K: Key> Sorted<K> {
    fn new(rows: Rows, series: usize) -> Result<Self> {
        let (runs, len) = (rows.runs, rows.runs.len());
        let run = |own: u32| own as usize - 2 * rows.first;
        let mut starts = memory::zeroed::<u32>(2 * series + 2)?;
        runs.iter().for_each(|&own| starts[run(own) + 2] += 1);
        (1..starts.len()).for_each(|run| starts[run] += starts[run - 1]);
        let mut keys = Scratch::<K>::new(len + SLACK)?;
        let mut weights = Scratch::new(rows.weights.map_or(0, |_| len + SLACK))?;
        let (mut own_keys, mut own_weights) = Default::default();
        if let Some(column) = &rows.weights {
            let (mut next, weights) = (starts[1..].to_vec(), &mut weights[..]);
            for block in blocks(0..len) {
                let values = column.finite_floats(block.clone(), &mut own_weights)?;
                let place = |own| memory::advance(&mut next[run(own)]);
                memory::scatter(&runs[block], values, place, |at, value| weights[at] = value);
            }
        }
        for block in blocks(0..len) {
            let values = rows.scores.keys::<K>(block.clone(), &mut own_keys)?;
            let (next, keys) = (&mut starts[1..], &mut keys[..]);
            let place = |own| memory::advance(&mut next[run(own)]);
            memory::scatter(&runs[block], values, place, |at, value| keys[at] = value);
        }
        Ok(Self {
            starts,
            keys,
            weights,
        })
    }

    #[inline(always)]
    fn sides<'a, T: Key>(&'a self, series: usize, keys: &'a [T]) -> [Side<'a, T>; 2] {
        [2 * series, 2 * series + 1].map(|run| {
            let start = self.starts[run] as usize;
            Side {
                len: self.starts[run + 1] as usize - start,
                padded_keys: &keys[start..],
                padded_weights: bytemuck::cast_slice(self.weights.get(start..).unwrap_or_default()),
            }
        })
    }
}
