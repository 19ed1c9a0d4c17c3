//! A curve whose scores are ordered once, and then swept under many different weights.

use super::order::order;
use super::stats::StepSums;
use super::steps::{Stepper, Steps};
use super::{RankRequest, RankStats};
use crate::column::Column;
use crate::fault::Result;
use crate::memory;
use crate::simd::vectorized;
use crate::sums::lane_sum;

struct Entry {
    row: u32,
    is_positive: bool,
    is_step: bool,
}

pub struct Presorted {
    entries: Vec<Entry>,
    /// The key of each entry, if values are being ordered rather than classes ranked.
    keys: Vec<i64>,
    /// How many of each row's scores are of each class.
    per_row: [Vec<f64>; 2],
}

/// A thread's working space.
#[derive(Default)]
pub struct PresortedScratch(Option<Box<Stepper<i64>>>);

impl Presorted {
    /// The flag of an entry that is of neither class.
    pub const ABSENT: u8 = 2;

    /// Each row has `width` consecutive flags and scores.
    pub fn new(flags: &[u8], scores: Column, width: usize, request: &RankRequest) -> Result<Self> {
        let mut entries = Vec::<Entry>::new();
        memory::reserve(&mut entries, flags.len())?;
        for ranked in order(scores)? {
            match (flags[ranked.row()], entries.last_mut()) {
                (Self::ABSENT, Some(last)) => last.is_step |= ranked.ends_tie(),
                (Self::ABSENT, None) => {}
                (flag, _) => entries.push(Entry {
                    row: (ranked.row() / width) as u32,
                    is_positive: flag != 0,
                    is_step: ranked.ends_tie(),
                }),
            }
        }
        let of_values = &entries[..request.quantile.map_or(0, |_| entries.len())];
        let keys = memory::collect(of_values.iter().map(|entry| scores.key(entry.row as usize)))?;
        // No area or gap changes along a run of negatives, so it can be one step.
        let mut starts_tie = true;
        for index in 1 + keys.len()..entries.len() {
            let is_lone_negative = |entry: &Entry| entry.is_step && !entry.is_positive;
            let merges = starts_tie
                && is_lone_negative(&entries[index - 1])
                && is_lone_negative(&entries[index]);
            starts_tie = entries[index - 1].is_step;
            entries[index - 1].is_step &= !merges;
        }
        let count = |wanted: u8| {
            flags
                .chunks(width)
                .map(move |row| row.iter().filter(|&&flag| flag == wanted).count() as f64)
        };
        Ok(Self {
            entries,
            keys,
            per_row: [memory::collect(count(0))?, memory::collect(count(1))?],
        })
    }

    pub fn sweep(
        &self,
        weights: &[f64],
        request: &RankRequest,
        PresortedScratch(batch): &mut PresortedScratch,
    ) -> RankStats {
        let all = [0, 1].map(|class| {
            vectorized!(lane_sum(
                &self.per_row[class],
                weights,
                |count, weight| count * weight
            ))
        });
        let mut sums = StepSums::default();
        let step = |entry: &Entry, key: i64| {
            let weight = weights[entry.row as usize];
            let positive = weight * f64::from(entry.is_positive);
            (key, [weight - positive, positive], entry.is_step)
        };
        let (stepper, entries) = (batch.get_or_insert_with(Stepper::new), self.entries.iter());
        let visit = &mut |steps: Steps<i64>| sums.add(request, &steps, all);
        match &self.keys[..] {
            [] => stepper.sweep_ordered(entries.map(|entry| step(entry, 0)), visit),
            keys => stepper.sweep_ordered(
                entries.zip(keys).map(|(entry, &key)| step(entry, key)),
                visit,
            ),
        }
        sums.finish(all)
    }
}
