//! Accurate, repeatable addition of floats.

use std::iter::Sum;
use std::ops::AddAssign;

use bytemuck::{Pod, Zeroable};

/// Independent accumulators: enough to hide the latency of an addition at any vector width. The
/// number is fixed, so the order of additions is the same on every CPU.
const LANES: usize = 32;

/// The sum of `term` over a block of pairs.
#[inline(always)]
pub fn lane_sum<A: Copy, B: Copy>(a: &[A], b: &[B], term: impl Fn(A, B) -> f64) -> f64 {
    lane_fold(a, b, term, |x, y| x + y)
}

/// Combines terms in lanes that start from zero, then the lanes pairwise.
#[inline(always)]
pub fn lane_fold<A: Copy, B: Copy>(
    a: &[A],
    b: &[B],
    term: impl Fn(A, B) -> f64,
    combine: impl Fn(f64, f64) -> f64,
) -> f64 {
    let (a_chunks, a_rest) = a.as_chunks::<LANES>();
    let (b_chunks, b_rest) = b[..a.len()].as_chunks::<LANES>();
    let mut lanes = [0.0; LANES];
    for (a, b) in a_chunks.iter().zip(b_chunks) {
        let mut terms = [0.0; LANES];
        for lane in 0..LANES {
            terms[lane] = term(a[lane], b[lane]);
        }
        lanes = std::array::from_fn(|lane| combine(lanes[lane], terms[lane]));
    }
    // Stored whole and hidden from the optimiser, which then keeps the lanes in vector registers
    // above, rather than shape that loop around the code below.
    let mut stored = [0.0; LANES];
    *std::hint::black_box(&mut stored) = lanes;
    let lanes = std::hint::black_box(&mut stored);
    for ((lane, &a), &b) in lanes.iter_mut().zip(a_rest).zip(b_rest) {
        *lane = combine(*lane, term(a, b));
    }
    for width in [16, 8, 4, 2, 1] {
        for lane in 0..width {
            lanes[lane] = combine(lanes[lane], lanes[lane + width]);
        }
    }
    lanes[0]
}

/// A running sum that keeps the rounding error of each addition (Knuth's two-sum), so its own
/// error does not grow with the number of terms.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Total {
    rounded: f64,
    error: f64,
}

impl Total {
    /// Adds without keeping the error, of which a number of rows leaves none.
    #[inline(always)]
    pub fn count(&mut self, rows: f64) {
        self.rounded += rows;
    }

    #[inline(always)]
    pub fn value(self) -> f64 {
        // After an overflow the error is NaN, and infinity is the answer.
        match self.rounded.is_finite() {
            true => self.rounded + self.error,
            false => self.rounded,
        }
    }
}

impl From<f64> for Total {
    fn from(rounded: f64) -> Self {
        Self {
            rounded,
            error: 0.0,
        }
    }
}

impl AddAssign<f64> for Total {
    #[inline(always)]
    fn add_assign(&mut self, term: f64) {
        let sum = self.rounded + term;
        let absorbed = sum - self.rounded;
        self.error += (self.rounded - (sum - absorbed)) + (term - absorbed);
        self.rounded = sum;
    }
}

impl AddAssign for Total {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        *self += other.rounded;
        self.error += other.error;
    }
}

impl<T> Sum<T> for Total
where
    Self: AddAssign<T>,
{
    fn sum<I: Iterator<Item = T>>(terms: I) -> Self {
        let mut total = Self::default();
        terms.for_each(|term| total += term);
        total
    }
}

pub fn total(terms: impl Iterator<Item = f64>) -> f64 {
    terms.sum::<Total>().value()
}
