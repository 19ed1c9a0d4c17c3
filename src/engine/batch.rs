//! Some rows of the caller's columns.

use std::sync::Arc;

use super::Key;
use crate::column::{Column, Columns, Lender, Precision};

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
    /// If rows have several labels or outputs, all the true and predicted columns. The two above
    /// are then the first of them.
    pub several: [Columns<'a>; 2],
    /// One column, or one for each class or label in order.
    pub scores: Columns<'a>,
    pub precision: Precision,
    pub weights: Option<Column<'a>>,
    /// How many rows each stands for: whole numbers from 1, which the caller has checked.
    pub counts: Option<&'a [f64]>,
    pub by: Vec<KeyColumn<'a>>,
    pub cluster: Option<KeyColumn<'a>>,
    /// Labels that the accumulator has not met, each with its class. They must occur.
    pub new_labels: &'a [(Key<'a>, u32)],
    /// The one column of scores, if it will not change while the accumulator lives.
    pub lender: Option<Arc<dyn Lender>>,
    /// The same for the queries.
    pub query_lender: Option<Arc<dyn Lender>>,
}

impl Batch<'_> {
    pub fn rows(&self) -> usize {
        self.truth.codes.len()
    }

    /// The number of rows, with each row counted as often as its count says.
    pub(super) fn stands_for(&self) -> usize {
        let counted = self
            .counts
            .map(|counts| counts.iter().sum::<f64>() as usize);
        counted.unwrap_or(self.rows())
    }

    /// The number of values in a row of the widest argument.
    pub fn width(&self) -> usize {
        self.scores.width().max(self.several[0].width()).max(1)
    }

    /// The true and the predicted amounts of an output.
    pub(super) fn amounts(&self, output: usize) -> [&Column<'_>; 2] {
        let predicted = self.predicted.as_ref().unwrap_or(&self.truth);
        match self.several.map(|columns| columns.each().get(output)) {
            [Some(truth), Some(predicted)] => [truth, predicted],
            _ => [&self.truth.codes, &predicted.codes],
        }
    }
}
