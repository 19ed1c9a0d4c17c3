//! The integers that stand for scores: [`crate::column::Element::key`] at the narrowest vector
//! width.

use bytemuck::Pod;
use fearless_simd::SimdIntElement;

pub trait Key: SimdIntElement + Pod + Into<i64> + Send + Sync {
    const LOWEST: Self;
    const HIGHEST: Self;

    /// Keeps the low bits.
    fn truncate(wide: i64) -> Self;

    /// `(self - low) >> shift`, for a key not below `low` and a result that fits.
    fn distance_above(self, low: Self, shift: u32) -> u32;

    #[inline(always)]
    fn wide(self) -> i64 {
        self.into()
    }
}

macro_rules! keys {
    ($($type:ty),*) => {$(
        impl Key for $type {
            const LOWEST: Self = Self::MIN;
            const HIGHEST: Self = Self::MAX;

            #[inline(always)]
            fn truncate(wide: i64) -> Self {
                wide as Self
            }

            #[inline(always)]
            fn distance_above(self, low: Self, shift: u32) -> u32 {
                (self.wrapping_sub(low).cast_unsigned() >> shift) as u32
            }
        }
    )*};
}
keys!(i32, i64);

/// Evaluates an expression with `$K` naming the key type for some [`super::Scored`] rows. Weights
/// move in step with their keys, so they need keys of their own width.
macro_rules! with_key {
    ($scored:expr, $K:ident => $body:expr) => {
        if $scored.scores.dtype().size() <= 4 && $scored.weights.is_none() {
            type $K = i32;
            $body
        } else {
            type $K = i64;
            $body
        }
    };
}
pub(super) use with_key;

/// The lowest and highest of some keys.
#[inline(always)]
pub fn extremes<K: Key>(keys: impl Iterator<Item = K>) -> (K, K) {
    let widen = |(low, high): (K, K), key: K| (Ord::min(low, key), Ord::max(high, key));
    keys.fold((K::HIGHEST, K::LOWEST), widen)
}

/// Spreads consecutive numbers over all 64 bits. Positions drawn through it are repeatable, yet no
/// period in the rows lines up with them.
#[inline(always)]
pub fn scramble(number: u64) -> u64 {
    const ODD_GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;
    let mixed = number.wrapping_add(1).wrapping_mul(ODD_GOLDEN_RATIO);
    (mixed ^ mixed >> 29).wrapping_mul(ODD_GOLDEN_RATIO)
}

/// A position below `len`, drawn by [`scramble`].
#[inline(always)]
pub fn draw(number: usize, len: usize) -> usize {
    ((u128::from(scramble(number as u64)) * len as u128) >> 64) as usize
}
