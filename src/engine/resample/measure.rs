//! Sorts a group's scores once, and then finds its metrics under the weights of each resample.

use std::ops::Range;

use super::{Group, Resampler, Scratch};
use crate::column::{BLOCK, Buffer, blocks};
use crate::engine::revisit::log_odds;
use crate::engine::rows::Block;
use crate::engine::{Key, Keys, Totals};
use crate::fault::Result;
use crate::formulas::{Coefficient, Fit, FitSums, Line, Residuals};
use crate::intervals::Draw;
use crate::memory;
use crate::metrics::{Need, Ordered};
use crate::ranking::{Presorted, RankRequest};
use crate::simd::vectorized;

impl Resampler {
    /// Does the work that all of a group's resamples share: numbering its clusters and sorting its
    /// scores.
    pub(super) fn prepare(&self, rows: Range<usize>, min_units: usize) -> Result<Group> {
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
            let scoring = self
                .plan
                .schema
                .scoring
                .expect("a line is fitted to scores");
            let (flags, scores) = &self.lanes[0];
            let (scores, mut buffer) = (scores.whole(), Buffer::default());
            to_fit[0] = memory::collect(flags[rows.clone()].iter().map(|&flag| flag.into()))?;
            memory::reserve(&mut to_fit[1], rows.len())?;
            for rows in blocks(rows.clone()) {
                to_fit[1].extend(log_odds(scoring, &scores, rows, &mut buffer));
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
                        Presorted::new(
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

    /// Writes the figures of the resample whose weights are in `scratch`.
    pub(super) fn measure(
        &self,
        group: &Group,
        scratch: &mut Scratch,
        found: &mut [Draw],
    ) -> Result<()> {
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
            let is_balanced =
                plan.sweeps[index].of == Ordered::BalancedScores && !curves.is_empty();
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

    fn request(&self, sweep: usize) -> RankRequest {
        RankRequest {
            counted: false,
            variance: false,
            ..self.plan.sweeps[sweep].request
        }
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
