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
    /// For scores of two classes, with 1 for the positive class.
    Flags([&'a [u8]; 2]),
    Codes([&'a [u32]; 2]),
    /// Of each label of multilabel rows.
    Outcomes(&'a [u8]),
}

/// At most a block of rows: straight from a batch, or else from [`Rows`].
pub(super) struct Block<'a> {
    pub len: usize,
    pub classes: Classes<'a>,
    /// Twice each row's calibration bin, plus 1 if its probability came true.
    pub bins: &'a [u16],
    pub weights: Option<&'a [f64]>,
    /// A value is worked out only when a statistic reads it.
    pub operands: &'a dyn Fn(Value) -> Operands<'a>,
    /// The next block's columns, which a scalar loop may start loading.
    pub ahead: [Stream; 2],
}

impl<'a> Block<'a> {
    /// Rows that are only to be counted and weighed.
    pub fn of_weights(len: usize, weights: Option<&'a [f64]>) -> Self {
        Self {
            ahead: Default::default(),
            len,
            classes: Classes::None,
            bins: &[],
            weights,
            operands: &|_| unreachable!("these rows have no values"),
        }
    }
}

/// Each vector has an entry for every row, or is empty if nothing will read it.
#[derive(Clone, Default)]
pub struct Rows {
    pub len: usize,
    pub flags: [Vec<u8>; 2],
    pub codes: [Vec<u32>; 2],
    /// This alone has several entries for a row, one for each label.
    pub outcomes: Vec<u8>,
    pub bins: Vec<u16>,
    /// In the order of [`Plan::kept_values`].
    pub values: Vec<Vec<f64>>,
    pub weights: Vec<f64>,
    pub counts: Vec<f64>,
    pub groups: Vec<u32>,
    pub clusters: Vec<u32>,
    /// The scores for the lanes, row after row. It is `None` if the lanes read the batch's own
    /// column.
    pub(super) scores: Option<Owned>,
}

/// Evaluates an expression for each pair of corresponding vectors of two [`Rows`].
macro_rules! each_vector {
    ($ours:expr, $theirs:expr, |$own:ident, $other:ident| $body:expr) => {{
        $ours.values.resize_with($theirs.values.len(), Vec::new);
        let ours = $ours.flags.iter_mut().chain([&mut $ours.outcomes]);
        for ($own, $other) in ours.zip($theirs.flags.iter().chain([&$theirs.outcomes])) {
            $body
        }
        for ($own, $other) in [(&mut $ours.bins, &$theirs.bins)] {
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
        let ours = $ours
            .values
            .iter_mut()
            .chain([&mut $ours.weights, &mut $ours.counts]);
        for ($own, $other) in ours.zip(
            $theirs
                .values
                .iter()
                .chain([&$theirs.weights, &$theirs.counts]),
        ) {
            $body
        }
    }};
}

impl Rows {
    /// Writes down what the plan will read again. `room` is how many rows there will be in all.
    pub(super) fn push(&mut self, block: &Block, plan: &Plan, room: usize) -> Result<()> {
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
            Classes::Outcomes(own) => {
                extend(&mut self.outcomes, own, own.len() / block.len * room)?
            }
            Classes::None => {}
        }
        if let Some(weights) = block.weights {
            extend(&mut self.weights, weights, room)?;
        }
        if plan.rereads(Stat::Bins) {
            extend(&mut self.bins, block.bins, room)?;
        }
        Ok(())
    }

    /// The rest of [`Self::push`], for one output.
    #[inline]
    pub(super) fn push_values(
        &mut self,
        output: usize,
        block: &Block,
        plan: &Plan,
        room: usize,
    ) -> Result<()> {
        let each = plan.row_values.len();
        self.values
            .resize_with(each * plan.schema.outputs, Vec::new);
        for (values, &value) in self.values[output * each..]
            .iter_mut()
            .zip(&plan.row_values)
        {
            extend(
                values,
                (block.operands)(value).values(&mut Buffer::default()),
                room,
            )?;
        }
        Ok(())
    }

    pub fn concat<'a>(pieces: impl IntoIterator<Item = &'a Self>) -> Result<Self> {
        let mut all = Self::default();
        pieces.into_iter().try_for_each(|piece| all.append(piece))?;
        Ok(all)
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
            let width = all.len() / self.len;
            memory::reserve(own, rows.len() * width)?;
            own.extend(
                rows.iter()
                    .flat_map(|&row| &all[row as usize * width..][..width]),
            );
        });
        Ok(taken)
    }

    pub fn value(&self, value: Value, output: usize, plan: &Plan) -> &[f64] {
        let index = plan.row_values.iter().position(|&kept| kept == value);
        let index = index.expect("the plan keeps every value that is read");
        &self.values[output * plan.row_values.len() + index]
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
            _ if self.outcomes.is_empty() => Classes::None,
            _ => {
                let width = self.outcomes.len() / self.len;
                Classes::Outcomes(&self.outcomes[rows.start * width..rows.end * width])
            }
        }
    }

    /// Hands one output of some rows, at most a block, to `visit` with other weights.
    pub(super) fn reweighted<T>(
        &self,
        output: usize,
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
            operands: &|value| Operands::given(&self.value(value, output, plan)[rows.clone()]),
        })
    }
}

fn extend<T: Copy>(vector: &mut Vec<T>, more: &[T], room: usize) -> Result<()> {
    memory::reserve(vector, room - vector.len()).map(|()| vector.extend_from_slice(more))
}
