//! What DeLong's paired test needs of two models' scores for the same rows.

use std::ops::Range;

use super::order::order;
use super::{ByClass, RankOffset};
use crate::column::Column;
use crate::fault::Result;
use crate::groups::part_rows;
use crate::{memory, parallel};

/// The rows of several curves, one curve after another.
#[derive(Clone, Copy)]
pub struct Curves<'a> {
    /// 1 for a positive.
    pub flags: &'a [u8],
    /// How many rows each stands for. Empty if it is one.
    pub counts: &'a [f64],
    pub ends: &'a [usize],
}

impl Curves<'_> {
    fn rows(&self) -> impl ExactSizeIterator<Item = Range<usize>> {
        (0..self.ends.len()).map(|curve| part_rows(self.ends, curve))
    }

    fn class(&self, row: usize) -> usize {
        usize::from(self.flags[row] != 0)
    }

    fn count(&self, row: usize) -> f64 {
        self.counts.get(row).copied().unwrap_or(1.0)
    }

    fn add(&self, [negatives, positives]: ByClass<f64>, row: usize) -> ByClass<f64> {
        let own = self.count(row) * self.class(row) as f64;
        [negatives + (self.count(row) - own), positives + own]
    }

    fn place(
        &self,
        rows: Range<usize>,
        scores: Column,
        at: RankOffset,
        into: &mut [f64],
    ) -> Result<()> {
        if rows.is_empty() {
            return Ok(());
        }
        let order = order(scores.slice(rows.clone()))?;
        let add = |sums, row| self.add(sums, rows.start + row);
        let [negatives, positives] = at
            .all
            .unwrap_or_else(|| (0..rows.len()).fold([0.0; 2], add));
        let mut above = at.above;
        for tie in order.split_inclusive(|ranked| ranked.ends_tie()) {
            let tied = tie.iter().map(|ranked| ranked.row());
            let through = tied.clone().fold(above, add);
            let shares = [
                0.5 * (above[1] + through[1]) / positives,
                (negatives - 0.5 * (above[0] + through[0])) / negatives,
            ];
            tied.for_each(|row| into[row] = shares[self.class(rows.start + row)]);
            above = through;
        }
        Ok(())
    }
}

/// For each row, the share of the other class that it is on the right side of, with ties counting
/// half. `offset` says where a curve's rows stand among any others that it has elsewhere.
pub fn placements(
    curves: Curves,
    scores: Column,
    offset: impl Fn(usize) -> RankOffset + Sync,
) -> Result<Vec<f64>> {
    let mut found = memory::zeroed(curves.flags.len())?;
    let mut rest = &mut found[..];
    let tasks = curves.rows().enumerate().map(|(curve, rows)| {
        (
            rest.split_off_mut(..rows.len()).unwrap_or_default(),
            curve,
            rows,
        )
    });
    parallel::map(
        memory::collect(tasks)?.into_iter(),
        |(into, curve, rows)| curves.place(rows, scores, offset(curve), into),
    )?;
    Ok(found)
}

/// For each curve and class: the rows, the sum of the gaps between two models' placements, and the
/// sum of their squares. These add up over any parts of the rows.
pub fn gap_sums(curves: Curves, [ours, theirs]: [&[f64]; 2]) -> Result<Vec<ByClass<[f64; 3]>>> {
    memory::collect(curves.rows().map(|rows| {
        let mut sums = [[0.0; 3]; 2];
        for row in rows {
            let (gap, count) = (ours[row] - theirs[row], curves.count(row));
            let own = &mut sums[curves.class(row)];
            *own = [
                own[0] + count,
                own[1] + count * gap,
                own[2] + count * gap * gap,
            ];
        }
        sums
    }))
}
