//! The bootstrap: the metrics of rows drawn with replacement.
//!
//! A resample is a new weight for each retained row, under which the usual totals are added up
//! again and scores that were ordered once are swept again. Its draws depend only on the seed, its
//! number and how many units there are: not on the thread, and not on the model, which is what
//! pairs the resamples of two models.

use std::ops::Range;
use std::sync::Arc;

use rand_distr::{Binomial, Distribution};
use rand_xoshiro::SplitMix64;
use rand_xoshiro::rand_core::SeedableRng;

use super::cell::CellLists;
use super::revisit::log_odds;
use super::rows::Block;
use super::sweeps::scored;
use super::{
    Accumulator, Arrangement, Cuts, Key, Keys, Plan, QueryRows, QueryScores, Rows, Totals,
};
use crate::column::{BLOCK, Buffer, Owned, blocks, fill_blocks, with_element};
use crate::fault::Result;
use crate::formulas::{Coefficient, Fit, FitSums, Line, Residuals};
use crate::intervals::Draw;
use crate::metrics::{Need, Ordered as Of, Stat};
use crate::ranking::{Ordered, OrderedScratch, RankRequest};
use crate::simd::vectorized;
use crate::{memory, parallel};

/// The fewest row visits worth handing to another thread.
const TASK_VISITS: usize = 256 * 1024;

/// The retained rows in order of group. Each group is resampled by itself.
pub struct Resampler {
    plan: Arc<Plan>,
    arrangement: Arrangement,
    /// Only those that its metrics read.
    stats: Vec<Stat>,
    classes: usize,
    pub rows: Rows,
    /// The flags and the scores of each lane.
    pub lanes: Vec<(Vec<u8>, Owned)>,
    pub group_ends: Vec<usize>,
}

/// A group, readied for its resamples.
struct Group {
    rows: Range<usize>,
    /// Each row's cluster, numbered in the order of their first rows. Empty if rows are drawn singly.
    clusters: Vec<u32>,
    units: usize,
    /// For each of the plan's sweeps that a metric reads, its curves.
    curves: Vec<Vec<Ordered>>,
    /// Each row's class and its predicted log odds, if a line is fitted.
    to_fit: [Vec<f64>; 2],
}

#[derive(Default)]
struct Scratch {
    draws: Vec<u32>,
    weights: Vec<f64>,
    balanced: Vec<f64>,
    totals: Option<Totals>,
    lists: CellLists,
    ordered: OrderedScratch,
}

impl Accumulator {
    /// `None` if the rows were not retained.
    pub fn resampler(&self, by_group: bool, arrangement: Arrangement) -> Result<Option<Resampler>> {
        let Some(pieces) = &self.retained else {
            return Ok(None);
        };
        let mut rows = Rows::default();
        pieces.iter().try_for_each(|piece| rows.append(piece))?;
        let mut order = memory::collect(0..if by_group { rows.len as u32 } else { 0 })?;
        let mut group_ends = vec![rows.len];
        if by_group {
            order.sort_by_key(|&row| rows.groups[row as usize]);
            rows = rows.take(&order)?;
            group_ends = ends_of_runs(&rows.groups);
        }
        let lanes = self
            .lanes
            .iter()
            .zip(&self.plan.lanes)
            .map(|(lane, &source)| {
                let width = self.plan.width(source);
                let places = || {
                    (0..order.len() * width)
                        .map(|at| order[at / width] as usize * width + at % width)
                };
                lane.in_memory(|entries| {
                    let (len, classes) = (entries.len(), scored(source, entries).classes);
                    let flags = fill_blocks(len, |rows, flags: &mut [u8]| {
                        flags.copy_from_slice(classes.flags(rows.clone(), &mut Buffer::default())?);
                        if let Some(weights) = entries.weights.filter(|_| self.plan.masks_entries())
                        {
                            let ignored =
                                rows.zip(flags).filter(|(at, _)| weights.float(*at) == 0.0);
                            ignored.for_each(|(_, flag)| *flag = Ordered::ABSENT);
                        }
                        Ok(())
                    })?;
                    let mut scores = Owned::zeroed("y_score", entries.scores.dtype(), len)?;
                    with_element!(scores.dtype(), T => {
                        let scores = scores.values_mut::<T>();
                        entries.scores.copy_to(0, scores);
                        if by_group {
                            let ordered = memory::collect(places().map(|at| scores[at]))?;
                            scores.copy_from_slice(&ordered);
                        }
                    });
                    let ordered = by_group.then(|| memory::collect(places().map(|at| flags[at])));
                    Result::Ok((ordered.unwrap_or(Ok(flags))?, scores))
                })
            });
        Ok(Some(Resampler {
            plan: Arc::clone(&self.plan),
            classes: self.classes(),
            stats: self.plan.resampled_for(&arrangement.metrics),
            lanes: memory::try_collect(lanes)?,
            arrangement,
            rows,
            group_ends,
        }))
    }
}

fn ends_of_runs(groups: &[u32]) -> Vec<usize> {
    let sizes = groups.chunk_by(|a, b| a == b).map(<[u32]>::len);
    let ends = sizes.scan(0, |end, size| {
        Some(*end + size).inspect(|&next| *end = next)
    });
    ends.collect()
}

impl Resampler {
    /// Draws whole queries. `None` if they were not kept.
    pub fn of_queries(
        plan: &Arc<Plan>,
        scores: &QueryScores,
        arrangement: Arrangement,
    ) -> Result<Option<Self>> {
        Ok(scores.in_order()?.map(|QueryRows { rows, .. }| Self {
            plan: Arc::clone(plan),
            stats: plan.resampled_for(&arrangement.metrics),
            arrangement,
            classes: 0,
            group_ends: ends_of_runs(&rows.groups),
            rows,
            lanes: Vec::new(),
        }))
    }

    pub fn groups(&self) -> usize {
        self.group_ends.len()
    }

    pub(super) fn rows_of(&self, group: usize) -> Range<usize> {
        let start = group
            .checked_sub(1)
            .map_or(0, |before| self.group_ends[before]);
        start..self.group_ends[group]
    }

    /// Puts the rows in the bins between these cuts, in place of the plan's.
    pub fn rebin(&mut self, cuts: &Cuts) {
        for group in 0..self.groups() {
            let ((flags, scores), rows) = (&self.lanes[0], self.rows_of(group));
            let scores = scores.whole();
            for row in rows {
                self.rows.bins[row] =
                    2 * cuts.bin(group, scores.key(row)) as u16 + u16::from(flags[row]);
            }
        }
    }

    /// How many draws a resample gives: each metric, then any bins of probabilities. A bin has its
    /// share of positives, its weight, and in place of a second total its gap from their probability,
    /// as a share of all.
    pub fn figures(&self) -> usize {
        let has_bins = self.stats.contains(&Stat::Bins);
        self.arrangement.metrics.len() + if has_bins { self.plan.settings.bins } else { 0 }
    }

    /// The figures of each resample of some groups, and how many units each group has. Those of a
    /// group with fewer than `min_units` are NaN.
    pub fn run(
        &self,
        groups: Range<usize>,
        resamples: usize,
        seed: u64,
        min_units: usize,
    ) -> Result<(Vec<Draw>, Vec<usize>)> {
        let figures = self.figures();
        let mut found = memory::zeroed(figures * resamples * groups.len())?;
        let units = parallel::map(
            groups.zip(found.chunks_mut(figures * resamples)),
            |(group, found)| {
                let group = self.ready(self.rows_of(group), min_units)?;
                if group.units < min_units {
                    bytemuck::cast_slice_mut(found).fill(f64::NAN);
                    return Ok(group.units);
                }
                let each = TASK_VISITS.div_ceil(group.rows.len() + self.classes);
                let tasks =
                    parallel::ranges(0..resamples, each).zip(found.chunks_mut(each * figures));
                parallel::map_with(
                    tasks,
                    usize::MAX,
                    |scratch: &mut Scratch, (numbers, found)| {
                        for (number, found) in numbers.zip(found.chunks_mut(figures)) {
                            self.draw(&group, mix(mix(seed).wrapping_add(number as u64)), scratch)?;
                            self.measure(&group, scratch, found)?;
                        }
                        Ok(())
                    },
                )?;
                Ok(group.units)
            },
        )?;
        Ok((found, units))
    }

    fn request(&self, sweep: usize) -> RankRequest {
        RankRequest {
            counted: false,
            variance: false,
            ..self.plan.sweeps[sweep].request
        }
    }

    fn ready(&self, rows: Range<usize>, min_units: usize) -> Result<Group> {
        let mut keys = Keys::default();
        let own_clusters = self.rows.clusters.get(rows.clone()).unwrap_or_default();
        let clusters = memory::try_collect(
            own_clusters
                .iter()
                .map(|&id| keys.insert(Key::Int(id.into()))),
        )?;
        let units = match self.rows.counts.get(rows.clone()) {
            _ if !clusters.is_empty() => keys.len(),
            Some(counts) => counts.iter().sum::<f64>() as usize,
            None => rows.len(),
        };
        let mut to_fit = <[Vec<f64>; 2]>::default();
        if self.arrangement.lines(&self.plan).next().is_some() {
            let (flags, scores) = &self.lanes[0];
            to_fit[0] = memory::collect(flags[rows.clone()].iter().map(|&flag| flag.into()))?;
            memory::reserve(&mut to_fit[1], rows.len())?;
            for rows in blocks(rows.clone()) {
                to_fit[1].extend(log_odds(
                    &self.plan,
                    &scores.whole(),
                    rows,
                    &mut Buffer::default(),
                ));
            }
        }
        let needs = self
            .arrangement
            .metrics
            .iter()
            .map(|&index| &self.plan.metrics[index])
            .filter(|metric| metric.line().is_none())
            .flat_map(|metric| metric.needs());
        let needs: Vec<Need> = needs.filter(|_| units >= min_units).collect();
        let curves = self.plan.sweeps.iter().enumerate().map(|(index, sweep)| {
            let is_read = needs
                .iter()
                .any(|need| matches!(need, Need::Sweep(own) if own.suits(sweep)));
            memory::try_collect(
                self.plan
                    .lanes_of(sweep.of)
                    .filter(|_| is_read)
                    .map(|lane| {
                        let ((flags, scores), width) =
                            (&self.lanes[lane], self.plan.width(self.plan.lanes[lane]));
                        let entries = rows.start * width..rows.end * width;
                        Ordered::new(
                            &flags[entries.clone()],
                            scores.column(entries),
                            width,
                            &self.request(index),
                        )
                    }),
            )
        });
        Ok(Group {
            curves: memory::try_collect(curves)?,
            rows,
            clusters,
            units,
            to_fit,
        })
    }

    /// Sets the weights of a resample.
    fn draw(
        &self,
        group: &Group,
        stream: u64,
        Scratch { draws, weights, .. }: &mut Scratch,
    ) -> Result<()> {
        weights.clear();
        memory::reserve(weights, group.rows.len())?;
        let own_weights = self
            .rows
            .weights
            .get(group.rows.clone())
            .unwrap_or_default();
        if let (Some(counts), []) = (
            self.rows.counts.get(group.rows.clone()),
            &group.clusters[..],
        ) {
            let drawn = multinomial(counts, group.units as u64, stream);
            let rows = drawn.zip(counts.iter().zip(own_weights));
            weights.extend(rows.map(|(drawn, (count, weight))| drawn as f64 * (weight / count)));
            return Ok(());
        }
        draws.clear();
        memory::reserve(draws, group.units)?;
        draws.resize(group.units, 0);
        let mut buffer = Buffer::default();
        for numbers in blocks(0..group.units) {
            let drawn = vectorized!(buffer.fill(numbers.map(|number| unit(
                stream,
                number as u64,
                group.units as u32
            ))));
            drawn.iter().for_each(|&unit| draws[unit as usize] += 1);
        }
        vectorized!({
            match &group.clusters[..] {
                [] => weights.extend(draws.iter().map(|&count| f64::from(count))),
                clusters => weights.extend(
                    clusters
                        .iter()
                        .map(|&cluster| f64::from(draws[cluster as usize])),
                ),
            }
            weights
                .iter_mut()
                .zip(own_weights)
                .for_each(|(weight, own)| *weight *= own);
        });
        Ok(())
    }

    fn measure(&self, group: &Group, scratch: &mut Scratch, found: &mut [Draw]) -> Result<()> {
        let Scratch {
            weights,
            balanced,
            lists,
            ordered,
            ..
        } = scratch;
        let plan = &*self.plan;
        let totals = match &mut scratch.totals {
            Some(totals) => totals,
            none => none.insert(Totals::new(&self.stats, plan, 1, self.classes)?),
        };
        totals.clear();
        for (rows, weights) in blocks(group.rows.clone()).zip(weights.chunks(BLOCK)) {
            for output in 0..plan.schema.outputs {
                let add = |block: &Block| totals.add(output, block);
                self.rows
                    .reweighted(output, rows.clone(), weights, plan, add);
            }
        }
        lists.curves.resize_with(group.curves.len(), Vec::new);
        for (index, (curves, stats)) in group.curves.iter().zip(&mut lists.curves).enumerate() {
            let is_balanced = plan.sweeps[index].of == Of::BalancedScores && !curves.is_empty();
            if is_balanced {
                let rows = weights.iter().zip(&self.rows.codes[0][group.rows.clone()]);
                let share = |(&weight, &class): (&f64, &u32)| {
                    if weight == 0.0 {
                        0.0
                    } else {
                        weight / totals.actual_of(0, class as usize)
                    }
                };
                *balanced = memory::collect(rows.map(share))?;
            }
            let weights = if is_balanced { &*balanced } else { &*weights };
            stats.clear();
            stats.extend(
                curves
                    .iter()
                    .map(|curve| curve.sweep(weights, &self.request(index), ordered)),
            );
        }
        for line in self.arrangement.lines(plan) {
            lists.fits[line as usize] = fitted(line, &group.to_fit, weights);
        }
        let cell = lists.read(plan, totals, 0, self.classes, &self.arrangement);
        let (values, bins) = found.split_at_mut(self.arrangement.metrics.len());
        for (slot, &index) in values.iter_mut().zip(&self.arrangement.metrics) {
            *slot = cell.draw(&plan.metrics[index]);
        }
        let weight = totals.weight(0, self.classes).max(f64::MIN_POSITIVE);
        for (slot, bin) in bins.iter_mut().zip(&lists.bins) {
            slot.value = bin.positives / bin.weight;
            slot.totals = [bin.weight, (bin.positives - bin.expected) / weight];
        }
        Ok(())
    }
}

fn fitted(line: Line, [truth, log_odds]: &[Vec<f64>; 2], weights: &[f64]) -> Coefficient {
    let (mut fit, mut buffer, mut space) = (Fit::new(line), Buffer::default(), Default::default());
    loop {
        let (mut sums, [intercept, slope]) = (FitSums::default(), fit.trial);
        for rows in blocks(0..weights.len()) {
            let own = [truth, log_odds, weights].map(|all| &all[rows.clone()]);
            let fitted = vectorized!(buffer.fill(own[1].iter().map(|x| intercept + slope * x)));
            sums += Residuals::new(own, fitted, &mut space).sums();
        }
        fit.step(&sums);
        if let Some(found) = fit.found {
            return found;
        }
    }
}

/// How often each row of a table of counts is met, when `all` the rows that they stand for are drawn.
fn multinomial(counts: &[f64], all: u64, stream: u64) -> impl Iterator<Item = u64> {
    let (mut random, mut draws, mut rest) = (SplitMix64::seed_from_u64(stream), all, all as f64);
    counts.iter().map(move |count| {
        let law = Binomial::new(draws, (count / rest).clamp(0.0, 1.0));
        let drawn = law.map_or(0, |law| law.sample(&mut random));
        (draws, rest) = (draws - drawn, rest - count);
        drawn
    })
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
