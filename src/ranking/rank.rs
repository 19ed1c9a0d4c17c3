//! Ranks the keys of a small leaf all against all.

use fearless_simd::prelude::*;

use super::ByClass;
use super::key::Key;
use super::partition::{SLACK, Vector, load, one, store, tally};
use super::partitioner::Side;

/// The work grows with the square of the rows, so a larger part is divided first.
pub const LEAF_ROWS: usize = 64;

/// For each key of a leaf, negatives first, how many are higher.
#[inline(always)]
pub fn rank<S: Simd, K: Key>(
    simd: S,
    sides: &ByClass<Side<K>>,
    ranks: &mut [K; LEAF_ROWS + SLACK],
) {
    let (lanes, len) = (Vector::<S, K>::LEN, sides[0].len + sides[1].len);
    let mut keys = [K::LOWEST; LEAF_ROWS + SLACK];
    for (side, first) in sides.iter().zip([0, sides[0].len]) {
        for at in (0..side.len).step_by(lanes) {
            store::<S, K>(
                load::<S, K>(simd, side.padded_keys, at),
                &mut keys,
                first + at,
            );
        }
    }
    // Several vectors at once, or each addition would wait for the one before.
    let mut at = 0;
    while at < len {
        at += match (len - at).div_ceil(lanes) {
            ..=2 => rank_vectors::<S, K, 2>(simd, &keys, len, at, ranks),
            3..=4 => rank_vectors::<S, K, 4>(simd, &keys, len, at, ranks),
            _ => rank_vectors::<S, K, 6>(simd, &keys, len, at, ranks),
        };
    }
}

/// Ranks `N` vectors of keys from `at`, and returns how many keys that is.
#[inline(always)]
fn rank_vectors<S: Simd, K: Key, const N: usize>(
    simd: S,
    keys: &[K],
    len: usize,
    at: usize,
    ranks: &mut [K],
) -> usize {
    let (lanes, one) = (Vector::<S, K>::LEN, one::<S, K>(simd));
    let mut higher = [Vector::<S, K>::splat(simd, K::truncate(0)); N];
    let mut vectors = higher;
    for (index, vector) in vectors.iter_mut().enumerate() {
        *vector = load::<S, K>(simd, keys, at + index * lanes);
    }
    for &key in &keys[..len] {
        for (higher, vector) in higher.iter_mut().zip(vectors) {
            tally::<S, K>(simd, higher, vector.simd_lt(key), one);
        }
    }
    for (index, higher) in higher.into_iter().enumerate() {
        store::<S, K>(higher, ranks, at + index * lanes);
    }
    N * lanes
}
