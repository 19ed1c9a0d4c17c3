//! The bootstrap: summaries of rows drawn with replacement.
//!
//! A resample is a new weight for each row, so scores are ordered only once. Its draws depend only
//! on the seed, its number and how many units there are: not on the thread, and not on the model,
//! which is what pairs the resamples of two models.

use std::ops::Range;

use crate::column::{Buffer, Column, blocks};
use crate::fault::Result;
use crate::ranking::{FIELDS, Ordered, Sweeper, Wanted};
use crate::simd::vectorized;
use crate::sums::lane_sum;
use crate::{memory, parallel};

/// The fewest row visits worth handing to another thread.
const TASK_VISITS: usize = 256 * 1024;

/// The weighted sum of some values, in each of some cells.
pub struct Sum<'a> {
    /// Each row's cell, and how many cells there are.
    pub cells: Option<(&'a [u32], usize)>,
    /// One, if not given.
    pub values: Option<&'a [f64]>,
}

/// Each row has `width` consecutive flags and scores.
pub struct Curve<'a> {
    pub flags: &'a [u8],
    pub scores: Column<'a>,
    pub width: usize,
}

/// Rows in order of group. Each group is resampled by itself.
pub struct Bootstrap<'a> {
    pub group_ends: &'a [usize],
    /// Each row's cluster, numbered without gaps within its group. Otherwise rows are drawn singly.
    pub clusters: Option<&'a [u32]>,
    pub weights: Option<&'a [f64]>,
    pub sums: Vec<Sum<'a>>,
    pub curves: Vec<Curve<'a>>,
    pub wanted: Wanted,
    pub resamples: usize,
    pub seed: u64,
}

#[derive(Default)]
struct Scratch {
    draws: Vec<u32>,
    weights: Vec<f64>,
    sweeper: Sweeper,
}

impl Bootstrap<'_> {
    /// How many figures a resample gives: the cells of each sum, then the fields of each curve.
    pub fn figures(&self) -> usize {
        let cells = self
            .sums
            .iter()
            .map(|sum| sum.cells.map_or(1, |(_, count)| count));
        cells.sum::<usize>() + FIELDS * self.curves.len()
    }

    /// The figures of each resample of each group.
    pub fn run(&self) -> Result<Vec<f64>> {
        let (figures, mut start) = (self.figures(), 0);
        let mut found = memory::zeroed(figures * self.resamples * self.group_ends.len())?;
        let groups: Vec<_> = self
            .group_ends
            .iter()
            .map(|&end| std::mem::replace(&mut start, end)..end)
            .collect();
        parallel::map(
            groups
                .into_iter()
                .zip(found.chunks_mut(figures * self.resamples)),
            |(rows, found)| {
                let order = |curve: &Curve| {
                    let values = rows.start * curve.width..rows.end * curve.width;
                    Ordered::new(
                        &curve.flags[values.clone()],
                        curve.scores.slice(values),
                        curve.width,
                    )
                };
                let curves = self.curves.iter().map(order).collect::<Result<Vec<_>>>()?;
                let each = TASK_VISITS.div_ceil(rows.len());
                let tasks =
                    parallel::ranges(0..self.resamples, each).zip(found.chunks_mut(each * figures));
                parallel::map_with(
                    tasks,
                    usize::MAX,
                    |scratch: &mut Scratch, (resamples, found)| {
                        for (resample, found) in resamples.zip(found.chunks_mut(figures)) {
                            self.draw(rows.clone(), resample, scratch)?;
                            self.summarise(rows.clone(), &curves, scratch, found);
                        }
                        Ok(())
                    },
                )
            },
        )?;
        Ok(found)
    }

    /// Sets the weights of a resample.
    fn draw(
        &self,
        rows: Range<usize>,
        resample: usize,
        Scratch { draws, weights, .. }: &mut Scratch,
    ) -> Result<()> {
        let clusters = self.clusters.map(|clusters| &clusters[rows.clone()]);
        let units = clusters.map_or(rows.len(), |clusters| {
            1 + vectorized!(clusters.iter().fold(0, |most, &cluster| cluster.max(most))) as usize
        });
        draws.clear();
        memory::reserve(draws, units)?;
        draws.resize(units, 0);
        let (stream, mut buffer) = (
            mix(mix(self.seed).wrapping_add(resample as u64)),
            Buffer::default(),
        );
        for numbers in blocks(0..units) {
            let drawn = vectorized!(buffer.fill(numbers.map(|number| unit(
                stream,
                number as u64,
                units as u32
            ))));
            drawn.iter().for_each(|&unit| draws[unit as usize] += 1);
        }
        weights.clear();
        memory::reserve(weights, rows.len())?;
        vectorized!({
            match clusters {
                Some(clusters) => weights.extend(
                    clusters
                        .iter()
                        .map(|&cluster| f64::from(draws[cluster as usize])),
                ),
                None => weights.extend(draws.iter().map(|&count| f64::from(count))),
            }
            if let Some(own) = self.weights {
                weights
                    .iter_mut()
                    .zip(&own[rows])
                    .for_each(|(weight, own)| *weight *= own);
            }
        });
        Ok(())
    }

    fn summarise(
        &self,
        rows: Range<usize>,
        curves: &[Ordered],
        scratch: &mut Scratch,
        mut found: &mut [f64],
    ) {
        let weights = &scratch.weights[..];
        for sum in &self.sums {
            let totals = found
                .split_off_mut(..sum.cells.map_or(1, |(_, count)| count))
                .unwrap_or_default();
            let values = sum.values.map(|values| &values[rows.clone()]);
            match (
                sum.cells
                    .map(|(cells, _)| cells[rows.clone()].iter().zip(weights)),
                values,
            ) {
                (None, None) => {
                    totals[0] = vectorized!(lane_sum(weights, weights, |weight, _| weight))
                }
                (None, Some(values)) => {
                    totals[0] =
                        vectorized!(lane_sum(values, weights, |value, weight| value * weight))
                }
                (Some(cells), None) => {
                    cells.for_each(|(&cell, weight)| totals[cell as usize] += weight)
                }
                (Some(cells), Some(values)) => {
                    cells.zip(values).for_each(|((&cell, weight), value)| {
                        totals[cell as usize] += weight * value
                    });
                }
            }
        }
        for (curve, fields) in curves.iter().zip(found.chunks_mut(FIELDS)) {
            fields.copy_from_slice(
                &curve
                    .survey(weights, &self.wanted, &mut scratch.sweeper)
                    .fields(),
            );
        }
    }
}

/// The output function of the SplitMix64 generator, with its published constants.
#[inline(always)]
fn mix(state: u64) -> u64 {
    let mixed = (state ^ state >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    mixed ^ mixed >> 31
}

/// One draw of a stream: `random * units / 2^64`, in two halves so that it vectorises.
#[inline(always)]
fn unit(stream: u64, number: u64, units: u32) -> u32 {
    let random = mix(stream.wrapping_add(number.wrapping_mul(0x9e37_79b9_7f4a_7c15)));
    let scaled = |half: u64| u64::from(half as u32) * u64::from(units);
    ((scaled(random >> 32) + (scaled(random) >> 32)) >> 32) as u32
}
