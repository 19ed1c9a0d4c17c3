//! The calibration bins: which one a probability is in, and their sums.

use super::rows::Block;
use crate::column::{Buffer, Precision, Stream};
use crate::metrics::Value;
use crate::simd::vectorized;
use crate::sums::{ROUNDER, Total};

/// The weight of a bin, that of its positives, and the sum of its scores.
pub(super) const BIN_SLOTS: usize = 3;
/// The sums of so many bins fit in one [`Buffer`].
pub const MAX_BINS: usize = 255;

/// Bins from 0 to 1. Each includes its upper edge, as the scores' own type rounds it.
pub(super) struct Edges<'a> {
    pub bins: usize,
    /// The edges between them, unless they are equal.
    pub listed: Option<&'a [f64]>,
    pub precision: Precision,
}

impl Edges<'_> {
    /// For each row, twice its bin plus its flag.
    pub fn cells<'b>(
        &self,
        scores: &[f64],
        flags: &[u8],
        buffer: &'b mut Buffer<u16>,
    ) -> &'b [u16] {
        if let Some(listed) = self.listed {
            let cells = buffer.fill(flags.iter().map(|&flag| flag.into()));
            for edge in listed.iter().map(|&edge| self.precision.round(edge)) {
                let rows = cells.iter_mut().zip(scores);
                vectorized!(rows.for_each(|(cell, &score)| *cell += 2 * u16::from(score > edge)));
            }
            return cells;
        }
        match self.precision {
            Precision::Double => self.cells_between(scores, flags, buffer, |edge| edge),
            Precision::Single => {
                self.cells_between(scores, flags, buffer, |edge| Precision::Single.round(edge))
            }
            narrow => self.cells_between(scores, flags, buffer, |edge| narrow.round(edge)),
        }
    }

    #[inline(always)]
    fn cells_between<'b>(
        &self,
        scores: &[f64],
        flags: &[u8],
        buffer: &'b mut Buffer<u16>,
        round: impl Fn(f64) -> f64,
    ) -> &'b [u16] {
        let (count, last) = (self.bins as f64, self.bins as i16 - 1);
        let bin = |&score: &f64| {
            let nearest_edge = score * count + ROUNDER;
            let is_below = score <= round((nearest_edge - ROUNDER) / count);
            nearest_edge.to_bits().wrapping_sub(is_below.into()) as u16
        };
        let cells = vectorized!(buffer.fill(scores.iter().map(bin)));
        // Apart from the floats, sixteen rows fit in a vector. A score that is no probability
        // falls in some bin or other, and the bins are then not read.
        let with_flag = |(cell, &flag): (&mut u16, &u8)| {
            *cell = 2 * (*cell as i16).min(last).max(0) as u16 + u16::from(flag);
        };
        vectorized!(cells.iter_mut().zip(flags).for_each(with_flag));
        cells
    }
}

pub(super) fn add_bins(slots: &mut [Total], block: &Block) {
    // Neighbouring rows use separate sums, or each addition would wait for the one before.
    const COPIES: usize = 4;
    const RUN: usize = Stream::ROWS;
    let scores = (block.operands)(Value::Score).truth;
    let (mut buffer, cells) = (Buffer::<[[f64; 2]; COPIES]>::default(), block.bins);
    let sums = buffer.fill(std::iter::repeat_n(
        Default::default(),
        2 * slots.len() / BIN_SLOTS,
    ));
    let mut add = |copy: usize, cell: u16, more: [f64; 2]| {
        let sum = &mut sums[usize::from(cell)][copy];
        *sum = [sum[0] + more[0], sum[1] + more[1]];
    };
    let whole = if block.weights.is_none() {
        cells.len() / RUN * RUN
    } else {
        0
    };
    let runs = cells[..whole]
        .as_chunks::<RUN>()
        .0
        .iter()
        .zip(scores.as_chunks::<RUN>().0);
    vectorized!(for (run, (cells, scores)) in runs.enumerate() {
        for stream in block.ahead {
            stream.prefetch(run * RUN);
        }
        for row in 0..RUN {
            add(row % COPIES, cells[row], [1.0, scores[row]]);
        }
    });
    for row in whole..cells.len() {
        let weight = block.weights.map_or(1.0, |weights| weights[row]);
        add(row % COPIES, cells[row], [weight, weight * scores[row]]);
    }
    for (slots, classes) in slots.chunks_mut(BIN_SLOTS).zip(sums.chunks(2)) {
        let sum =
            |class: usize, part: usize| classes[class].iter().map(|copy| copy[part]).sum::<f64>();
        slots[0] += sum(0, 0) + sum(1, 0);
        slots[1] += sum(1, 0);
        slots[2] += sum(0, 1) + sum(1, 1);
    }
}
