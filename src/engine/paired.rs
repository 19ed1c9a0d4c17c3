//! What DeLong's test needs of two models that have retained the same rows.

use super::Resampler;
use crate::fault::Result;
use crate::formulas::divide;
use crate::{memory, parallel, ranking};

impl Resampler {
    /// Of each row, within its group.
    pub fn placements(&self) -> Result<Vec<f64>> {
        let (flags, scores) = &self.lanes[0];
        let mut found = memory::zeroed(flags.len())?;
        let mut rest = &mut found[..];
        let tasks = (0..self.groups()).map(|group| {
            let rows = self.rows_of(group);
            (rest.split_off_mut(..rows.len()).unwrap_or_default(), rows)
        });
        parallel::map(memory::collect(tasks)?.into_iter(), |(into, rows)| {
            let counts = self.rows.counts.get(rows.clone()).unwrap_or_default();
            ranking::placements(&flags[rows.clone()], scores.column(rows), counts, into)
        })?;
        Ok(found)
    }

    /// For each group, the variance of the difference in AUC that two models' placements show. It is
    /// NaN with fewer than two rows of a class.
    pub fn paired_variances(&self, [ours, theirs]: [&[f64]; 2]) -> Result<Vec<f64>> {
        let flags = &self.lanes[0].0;
        memory::collect((0..self.groups()).map(|group| {
            let mut sums = [[0.0; 3]; 2];
            for row in self.rows_of(group) {
                let (gap, count) = (
                    ours[row] - theirs[row],
                    self.rows.counts.get(row).unwrap_or(&1.0),
                );
                let own = &mut sums[usize::from(flags[row] != 0)];
                *own = [
                    own[0] + count,
                    own[1] + count * gap,
                    own[2] + count * gap * gap,
                ];
            }
            let variance = |[rows, sum, squares]: [f64; 3]| {
                divide(((squares - sum * sum / rows).max(0.0), rows * (rows - 1.0)))
            };
            variance(sums[0]) + variance(sums[1])
        }))
    }
}
