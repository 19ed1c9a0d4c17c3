//! Rows that have been checked, and reduced to what the statistics read.

use std::ops::Range;

use super::Plan;
use crate::column::{Buffer, Owned, Stream};
use crate::fault::Result;
use crate::memory;
use crate::metrics::{Stat, Value};
use crate::sums::Operands;

/// The true and the predicted class of each row.
#[derive(Clone, Copy)]
pub(super) enum Classes<'a> {
    None,
    /// Of scores for two classes, where 1 is the positive.
    Flags([&'a [u8]; 2]),
    Codes([&'a [u32]; 2]),
}

/// At most a block of rows: straight from a batch, or else from [`Rows`].
pub(super) struct Block<'a> {
    pub len: usize,
    pub classes: Classes<'a>,
    pub bins: &'a [u8],
    pub weights: Option<&'a [f64]>,
    /// A value is worked out only when a statistic reads it.
    pub operands: &'a dyn Fn(Value) -> Operands<'a>,
    /// The next block's columns, which a scalar loop may start loading.
    pub ahead: [Stream; 2],
}

/// Each vector has an entry for every row, or is empty if nothing will read it.
#[derive(Clone, Default)]
pub struct Rows {
    pub len: usize,
    pub flags: [Vec<u8>; 2],
    pub codes: [Vec<u32>; 2],
    pub bins: Vec<u8>,
    /// In the order of [`Plan::row_values`].
    pub values: Vec<Vec<f64>>,
    pub weights: Vec<f64>,
    pub groups: Vec<u32>,
    pub clusters: Vec<u32>,
    /// On their way to the lanes, row after row, unless those read the batch's own column.
    pub(super) scores: Option<Owned>,
}

/// Evaluates an expression for each pair of corresponding vectors of two [`Rows`].
macro_rules! each_vector {
    ($ours:expr, $theirs:expr, |$own:ident, $other:ident| $body:expr) => {{
        $ours.values.resize_with($theirs.values.len(), Vec::new);
        let ours = $ours.flags.iter_mut().chain([&mut $ours.bins]);
        for ($own, $other) in ours.zip($theirs.flags.iter().chain([&$theirs.bins])) {
            $body
        }
        let ours = $ours
            .codes
            .iter_mut()
            .chain([&mut $ours.groups, &mut $ours.clusters]);
        for ($own, $other) in ours.zip(
            $theirs
                .codes
                .iter()
                .chain([&$theirs.groups, &$theirs.clusters]),
        ) {
            $body
        }
        let ours = $ours.values.iter_mut().chain([&mut $ours.weights]);
        for ($own, $other) in ours.zip($theirs.values.iter().chain([&$theirs.weights])) {
            $body
        }
    }};
}

impl Rows {
    /// Writes down what the plan will read again. `room` is how many rows there will be in all.
    pub(super) fn push(&mut self, block: &Block, plan: &Plan, room: usize) -> Result<()> {
        fn extend<T: Copy>(vector: &mut Vec<T>, more: &[T], room: usize) -> Result<()> {
            memory::reserve(vector, room - vector.len()).map(|()| vector.extend_from_slice(more))
        }
        self.len += block.len;
        match block.classes {
            Classes::Codes(codes) => {
                extend(&mut self.codes[0], codes[0], room)?;
                extend(&mut self.codes[1], codes[1], room)?;
            }
            _ if !plan.keeps_rows() => return Ok(()),
            Classes::Flags(flags) => {
                extend(&mut self.flags[0], flags[0], room)?;
                if plan.rereads(Stat::Counts) {
                    extend(&mut self.flags[1], flags[1], room)?;
                }
            }
            Classes::None => {}
        }
        if let Some(weights) = block.weights {
            extend(&mut self.weights, weights, room)?;
        }
        if plan.rereads(Stat::Bins) {
            extend(&mut self.bins, block.bins, room)?;
        }
        self.values.resize_with(plan.row_values.len(), Vec::new);
        for (values, &value) in self.values.iter_mut().zip(&plan.row_values) {
            extend(
                values,
                (block.operands)(value).values(&mut Buffer::default()),
                room,
            )?;
        }
        Ok(())
    }

    pub fn append(&mut self, other: &Self) -> Result<()> {
        each_vector!(self, other, |own, more| memory::reserve(own, more.len())?);
        each_vector!(self, other, |own, more| own.extend_from_slice(more));
        self.len += other.len;
        Ok(())
    }

    pub(super) fn take(&self, rows: &[u32]) -> Result<Self> {
        let mut taken = Self {
            len: rows.len(),
            ..Self::default()
        };
        each_vector!(taken, self, |own, all| if !all.is_empty() {
            *own = memory::collect(rows.iter().map(|&row| all[row as usize]))?;
        });
        Ok(taken)
    }

    pub(super) fn value(&self, value: Value, plan: &Plan) -> &[f64] {
        let index = plan.row_values.iter().position(|&kept| kept == value);
        &self.values[index.expect("the plan keeps every value that is read")]
    }

    pub(super) fn classes(&self, rows: Range<usize>) -> Classes<'_> {
        match (&self.flags, &self.codes) {
            ([truth, predicted], _) if !truth.is_empty() => Classes::Flags([
                &truth[rows.clone()],
                predicted.get(rows).unwrap_or_default(),
            ]),
            (_, [truth, predicted]) if !truth.is_empty() => {
                Classes::Codes([&truth[rows.clone()], &predicted[rows]])
            }
            _ => Classes::None,
        }
    }

    /// Hands some rows, at most a block, to `visit` with other weights.
    pub(super) fn reweighted<T>(
        &self,
        rows: Range<usize>,
        weights: &[f64],
        plan: &Plan,
        visit: impl FnOnce(&Block) -> T,
    ) -> T {
        visit(&Block {
            ahead: Default::default(),
            len: rows.len(),
            classes: self.classes(rows.clone()),
            bins: self.bins.get(rows.clone()).unwrap_or_default(),
            weights: Some(weights),
            operands: &|value| Operands::given(&self.value(value, plan)[rows.clone()]),
        })
    }
}
