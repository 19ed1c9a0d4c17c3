//! A cell of a table in which rows are counted.

use bytemuck::Zeroable;

use crate::sums::Total;

pub trait Cell: Zeroable + Copy + Send {
    fn add_if(&mut self, condition: bool, weight: f64);
    fn merge(&mut self, other: Self);
    fn weight(self) -> f64;
    fn is_used(&self) -> bool;

    #[inline(always)]
    fn add(&mut self, weight: f64) {
        self.add_if(true, weight);
    }
}

macro_rules! whole_cells {
    ($($type:ty),*) => {$(
        impl Cell for $type {
            #[inline(always)]
            fn add_if(&mut self, condition: bool, _: f64) {
                *self += Self::from(condition);
            }

            fn merge(&mut self, other: Self) {
                *self += other;
            }

            fn weight(self) -> f64 {
                self as f64
            }

            fn is_used(&self) -> bool {
                *self > 0
            }
        }
    )*};
}
whole_cells!(u32, u64);

/// Rows are counted beside their weight, since a label of zero weight is still a class.
#[derive(Clone, Copy, Zeroable)]
pub struct WeightedCell {
    weight: Total,
    rows: u64,
}

impl Cell for WeightedCell {
    #[inline(always)]
    fn add_if(&mut self, condition: bool, weight: f64) {
        self.weight += weight * f64::from(condition);
        self.rows += u64::from(condition);
    }

    fn merge(&mut self, other: Self) {
        self.weight += other.weight;
        self.rows += other.rows;
    }

    fn weight(self) -> f64 {
        self.weight.value()
    }

    fn is_used(&self) -> bool {
        self.rows > 0
    }
}
