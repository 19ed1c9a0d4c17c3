//! A few rows of amounts, spread evenly over all, for a plot of predicted against actual values.

use std::ops::Range;

use crate::column::Column;
use crate::ranking::scramble;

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
    pub fn add(&mut self, columns: [&Column; 2], rows: Range<usize>) {
        let numbers = self.rows..self.rows + rows.len() as u64;
        while numbers.end >> self.shift > MAX_POINTS {
            self.halve();
        }
        for stretch in numbers.start >> self.shift..numbers.end.div_ceil(1 << self.shift) {
            let drawn = (stretch << self.shift) + (scramble(stretch) >> 1 >> (63 - self.shift));
            if numbers.contains(&drawn) {
                let row = rows.start + (drawn - numbers.start) as usize;
                self.points.push(columns.map(|column| column.float(row)));
            }
        }
        self.rows = numbers.end;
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
