//! Some rows of the caller's columns.

use std::sync::Arc;

use super::Key;
use crate::column::{Column, Lender};

/// Labels or group keys: whole numbers, or else positions among some names.
pub struct KeyColumn<'a> {
    pub codes: Column<'a>,
    /// A code outside these stands for a missing key.
    pub names: Option<Vec<Key<'a>>>,
}

/// Columns of equal length, which are those of a plan's schema.
pub struct Batch<'a> {
    /// Amounts have no names.
    pub truth: KeyColumn<'a>,
    pub predicted: Option<KeyColumn<'a>>,
    /// One column, or one for each class in order. All have the same dtype.
    pub scores: &'a [Column<'a>],
    /// All of those scores row after row, if that is how they lie in memory.
    pub scores_by_row: Option<Column<'a>>,
    pub weights: Option<Column<'a>>,
    pub by: Vec<KeyColumn<'a>>,
    pub cluster: Option<KeyColumn<'a>>,
    /// Labels that the accumulator has not met, each with its class. They must occur.
    pub new_labels: &'a [(Key<'a>, u32)],
    /// The one column of scores, if it will not change while the accumulator lives.
    pub lender: Option<Arc<dyn Lender>>,
}

impl Batch<'_> {
    pub fn rows(&self) -> usize {
        self.truth.codes.len()
    }
}
