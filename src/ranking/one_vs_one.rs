//! The ROC AUC of each class against each other class.

use super::partitioner::Partitioner;
use super::{each_series, pairs};
use crate::column::{Buffer, blocks};
use crate::fault::{Result, both};
use crate::memory;
use crate::multiclass::ClassScores;

impl ClassScores<'_> {
    /// Entry `[a][b]` ranks the rows of classes `a` and `b` by the scores for `a`. It is NaN on the
    /// diagonal and for a class without rows.
    pub fn one_vs_one(&self) -> Result<Vec<Vec<f64>>> {
        let width = self.scores.width();
        // Nothing in here uses threads, so the series count as short.
        each_series(
            width,
            self.scores.rows().min(1 << 16),
            |(partitioner, space): &mut (Partitioner<i64>, _), class| {
                let (column, mut by_class) = (self.scores.column(class), vec![Vec::new(); width]);
                let (mut code_buffer, mut key_buffer) = (Buffer::default(), Buffer::default());
                for rows in blocks(0..column.len()) {
                    let codes = self
                        .classes
                        .codes(&self.truth, rows.clone(), &mut code_buffer);
                    let (codes, keys) = both(codes, column.keys::<i64>(rows, &mut key_buffer))?;
                    for (&code, &key) in codes.iter().zip(keys) {
                        memory::push(&mut by_class[code as usize], key)?;
                    }
                }
                let against = |other: usize| {
                    if other == class {
                        return Ok(f64::NAN);
                    }
                    partitioner.reset([by_class[other].len(), by_class[class].len()], false)?;
                    partitioner.extend(0, &by_class[other], &[]);
                    partitioner.extend(1, &by_class[class], &[]);
                    Ok(pairs::count(partitioner, space)?.roc_auc())
                };
                (0..width).map(against).collect()
            },
        )
    }
}
