//! A few rows of amounts, spread evenly over all, for a plot of predicted against actual values.

use std::ops::Range;

use super::Batch;
use crate::ranking::{draw, scramble};

/// From half as many up to this many points are kept, once there are enough rows.
const MAX_POINTS: u64 = 4096;

#[derive(Clone, Debug, Default)]
pub struct Scatter {
    pub rows: u64,
    /// One row is drawn from every `2^shift`.
    pub shift: u32,
    /// The true and the predicted amount.
    pub points: Vec<[f64; 2]>,
}

impl Scatter {
    /// The points of the rows that come next, for [`Self::extend`].
    pub fn draw(&self, batch: &Batch, rows: Range<usize>) -> Self {
        let numbers = self.rows..self.rows + rows.len() as u64;
        let mut shift = self.shift;
        while numbers.end >> shift > MAX_POINTS {
            shift += 1;
        }
        let points = (numbers.start >> shift..numbers.end.div_ceil(1 << shift))
            .map(|stretch| (stretch << shift) + (scramble(stretch) >> 1 >> (63 - shift)))
            .filter(|drawn| numbers.contains(drawn))
            .map(|drawn| {
                // Of several outputs, each row shows one.
                let row = rows.start + (drawn - numbers.start) as usize;
                let output = draw(drawn as usize, batch.width());
                batch.amounts(output).map(|column| column.float(row))
            });
        Self {
            rows: rows.len() as u64,
            shift,
            points: points.collect(),
        }
    }

    pub fn extend(&mut self, mut drawn: Self) {
        while self.shift < drawn.shift {
            self.halve();
        }
        self.rows += drawn.rows;
        self.points.append(&mut drawn.points);
    }

    pub fn merge(&mut self, other: &Self) {
        let mut other = other.clone();
        self.rows += other.rows;
        while self.shift < other.shift || self.rows >> self.shift > MAX_POINTS {
            self.halve();
        }
        while other.shift < self.shift {
            other.halve();
        }
        self.points.append(&mut other.points);
    }

    fn halve(&mut self) {
        self.shift += 1;
        let pairs = self.points.chunks(2).zip(self.rows..);
        self.points = pairs
            .filter_map(|(pair, number)| pair.get((scramble(number) >> 63) as usize).copied())
            .collect();
    }
}
