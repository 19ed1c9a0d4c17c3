//! Counts the rows that are predicted correctly, which needs no table of classes.

use super::{Labelled, TASK_ROWS};
use crate::column::{Element, blocks, with_element};
use crate::fault::Result;
use crate::parallel;
use crate::simd::vectorized;

impl Labelled<'_> {
    /// `None` unless the rows are unweighted integers of one dtype, which are all valid labels.
    pub fn matches(&self) -> Result<Option<usize>> {
        let dtype = self.truth.dtype();
        if self.weights.is_some() || dtype.is_float() || self.predicted.dtype() != dtype {
            return Ok(None);
        }
        // Narrow labels are compared so quickly that it takes more rows to repay a hand-off.
        let tasks = parallel::pieces(self.truth.len(), TASK_ROWS * 8 / dtype.size());
        let parts = parallel::map(tasks, |rows| {
            Ok(with_element!(dtype, T => {
                let (mut first, mut second) = Default::default();
                let in_block = |rows: std::ops::Range<usize>| {
                    let truth = self.truth.block::<T>(rows.clone(), &mut first);
                    vectorized!(count_equal(truth, self.predicted.block(rows, &mut second)))
                };
                blocks(rows).map(in_block).sum::<usize>()
            }))
        })?;
        Ok(Some(parts.into_iter().sum()))
    }
}

/// A counter as wide as the values keeps them in the same vector lanes.
#[inline(always)]
fn count_equal<T: Element>(truth: &[T], predicted: &[T]) -> usize {
    let are_equal = truth.iter().zip(predicted).map(|(t, p)| t.key() == p.key());
    match size_of::<T>() {
        8 => are_equal.map(usize::from).sum(),
        4 => are_equal.map(u32::from).sum::<u32>() as usize,
        _ => are_equal.map(u16::from).sum::<u16>().into(),
    }
}
