//! The input of the ranking kernels, and its checked reading.

use std::ops::Range;

use super::key::Key;
use crate::column::{Buffer, Column, Element, Stream, with_element};
use crate::fault::{Result, both};
use crate::labels::Binary;
use crate::simd::vectorized;

/// Columns of equal, non-zero length.
#[derive(Clone, Copy)]
pub struct Scored<'a> {
    pub classes: Binary<'a>,
    pub scores: Column<'a>,
    pub weights: Option<Column<'a>>,
}

pub(super) struct Block<'b, K> {
    pub flags: &'b [u8],
    pub keys: &'b [K],
    /// Empty if the rows have none.
    pub weights: &'b [f64],
}

impl<'a> Scored<'a> {
    /// Values to be ordered for their own sake, all as negatives.
    pub(super) fn one_class(scores: Column<'a>, weights: Option<Column<'a>>) -> Self {
        Self {
            classes: Binary::any_other(Column::constant("", &0_u8, scores.len()), 1),
            scores,
            weights,
        }
    }

    pub(super) fn rows(&self) -> usize {
        self.scores.len()
    }

    pub(super) fn streams(&self, row: usize) -> [Stream; 3] {
        let weights = self
            .weights
            .map(|weights| weights.stream(row))
            .unwrap_or_default();
        [
            self.classes.labels.stream(row),
            self.scores.stream(row),
            weights,
        ]
    }

    /// Checks a block of rows and hands it to `visit`.
    #[inline]
    pub(super) fn read<K: Key>(
        &self,
        rows: Range<usize>,
        visit: impl FnOnce(Block<K>),
    ) -> Result<()> {
        let (mut flags, mut keys) = (Buffer::default(), Buffer::default());
        let mut weight_buffer = Buffer::default();
        let flags = self.classes.flags(rows.clone(), &mut flags);
        let keys = self.scores.keys(rows.clone(), &mut keys);
        let weights = match &self.weights {
            Some(weights) => weights.finite_floats(rows, &mut weight_buffer),
            None => Ok(&[][..]),
        };
        let ((flags, keys), weights) = both(both(flags, keys), weights)?;
        visit(Block {
            flags,
            keys,
            weights,
        });
        Ok(())
    }
}

impl Column<'_> {
    /// A block as keys, all of finite scores.
    pub(crate) fn keys<'b, K: Key>(
        &self,
        rows: Range<usize>,
        buffer: &'b mut Buffer<K>,
    ) -> Result<&'b [K]> {
        let (keys, finite) = with_element!(self.dtype(), T => {
            let mut raw = Buffer::default();
            let scores = self.block::<T>(rows.clone(), &mut raw);
            vectorized!({
                let mut finite = true;
                let keys = scores.iter().map(|&score| {
                    finite &= Element::is_finite(score);
                    K::truncate(score.key())
                });
                (buffer.fill(keys), finite)
            })
        });
        if !finite {
            self.require_finite(rows)?;
        }
        Ok(keys)
    }
}
