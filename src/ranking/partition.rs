//! Splits keys in two, a vector at a time, keeping their order.

use std::hint::black_box;

use fearless_simd::prelude::*;

use super::ByClass;
use super::key::Key;

/// Room after each stretch of keys for two of the widest vectors.
pub const SLACK: usize = 32;

pub type Vector<S, K> = <K as fearless_simd::SimdIntElement>::Native<S>;
type Mask<S, K> = <Vector<S, K> as SimdBase<S>>::Mask;

/// Where `len` keys of one class start, and where as much spare space starts.
#[derive(Clone, Copy, Default)]
pub struct Span {
    pub start: usize,
    pub spare: usize,
    pub len: usize,
}

/// A mask of the first `count` lanes, which may be more than there are.
#[inline(always)]
pub fn first_lanes<S: Simd, K: Key>(simd: S, count: usize) -> Mask<S, K> {
    let lanes = Vector::<S, K>::from_fn(simd, |lane| K::truncate(lane as i64));
    lanes.simd_lt(K::truncate(count.min(SLACK) as i64))
}

#[inline(always)]
pub fn load<S: Simd, K: Key>(simd: S, values: &[K], at: usize) -> Vector<S, K> {
    Vector::<S, K>::from_slice(simd, &values[at..][..Vector::<S, K>::LEN])
}

#[inline(always)]
pub fn store<S: Simd, K: Key>(vector: Vector<S, K>, values: &mut [K], at: usize) {
    vector.store_slice(&mut values[at..][..Vector::<S, K>::LEN]);
}

/// AVX-512 is the one instruction set whose masks are registers of their own.
#[inline(always)]
fn has_mask_registers<S: Simd, K: Key>() -> bool {
    size_of::<Vector<S, K>>() == 64
}

/// A vector of ones for [`tally`]. Its value is hidden from the compiler, which would otherwise
/// replace one masked addition by two instructions.
#[inline(always)]
pub fn one<S: Simd, K: Key>(simd: S) -> Vector<S, K> {
    let one = K::truncate(1);
    Vector::<S, K>::splat(
        simd,
        if has_mask_registers::<S, K>() {
            black_box(one)
        } else {
            one
        },
    )
}

/// Adds [`one`] to the chosen lanes.
#[inline(always)]
pub fn tally<S: Simd, K: Key>(
    simd: S,
    counts: &mut Vector<S, K>,
    chosen: Mask<S, K>,
    one: Vector<S, K>,
) {
    let splat = |value| Vector::<S, K>::splat(simd, K::truncate(value));
    // Elsewhere a mask is a vector of minus ones, and subtracting it takes one instruction.
    *counts = match has_mask_registers::<S, K>() {
        true => chosen.select(*counts + one, *counts),
        false => *counts - chosen.select(splat(-1), splat(0)),
    };
}

/// The chosen lanes first, and anything after them.
#[inline(always)]
fn pack<S: Simd, K: Key>(vector: Vector<S, K>, chosen: Mask<S, K>) -> Vector<S, K> {
    // On AMD's cores the zeroing form waits for the old value of its destination.
    match has_mask_registers::<S, K>() {
        true => vector.compress_merge(chosen, vector),
        false => vector.compress(chosen),
    }
}

/// Moves the keys above `pivot` to the spare space, and returns how many stay. With `WEIGHTED`,
/// the weights at the same positions move alike.
#[inline(always)]
pub fn partition<S: Simd, K: Key, const WEIGHTED: bool>(
    simd: S,
    keys: &mut [K],
    weights: &mut [K],
    span: Span,
    pivot: K,
) -> usize {
    let lanes = Vector::<S, K>::LEN;
    let room = if WEIGHTED {
        keys.len().min(weights.len())
    } else {
        keys.len()
    };
    assert!(span.start.max(span.spare).saturating_add(span.len) < room.saturating_sub(lanes));
    let (mut done, mut moved) = (0, 0);
    macro_rules! step {
        ($count:literal, $valid:expr) => {{
            // SAFETY: `moved <= done <= span.len`, so by the assertion a whole vector fits at each
            // position that is read or written. Checking each would slow the loop by a fifth.
            unsafe {
                // A load that followed a store would wait until the store's place is known.
                let load =
                    |values: &[K], at| window::<S, K>(simd, values, span.start + done + at * lanes);
                let mut vectors = [[load(keys, 0); 2]; $count];
                for (at, [own, weight]) in vectors.iter_mut().enumerate() {
                    *own = load(keys, at);
                    if WEIGHTED {
                        *weight = load(weights, at);
                    }
                }
                for [own, weight] in vectors {
                    let above = own.simd_gt(pivot) & $valid;
                    let (low, high) = (span.start + done - moved, span.spare + moved);
                    spread::<S, K>(own, keys, above, low, high);
                    if WEIGHTED {
                        spread::<S, K>(weight, weights, above, low, high);
                    }
                    moved += above.to_bitmask().count_ones() as usize;
                    done += lanes;
                }
            }
        }};
    }
    while done + 4 * lanes <= span.len {
        step!(4, Mask::<S, K>::splat(simd, true));
    }
    while done + lanes <= span.len {
        step!(1, Mask::<S, K>::splat(simd, true));
    }
    let rest = first_lanes::<S, K>(simd, span.len - done);
    step!(1, rest);
    debug_assert!(done > span.len);
    span.len - moved
}

/// # Safety
/// A whole vector must fit at `at`.
#[inline(always)]
unsafe fn window<S: Simd, K: Key>(simd: S, values: &[K], at: usize) -> Vector<S, K> {
    // SAFETY: the caller's promise.
    Vector::<S, K>::from_slice(simd, unsafe {
        values.get_unchecked(at..at + Vector::<S, K>::LEN)
    })
}

/// Writes the lanes of a vector to `high` if they are `above`, and else to `low`.
///
/// # Safety
/// A whole vector must fit at both positions.
#[inline(always)]
unsafe fn spread<S: Simd, K: Key>(
    vector: Vector<S, K>,
    values: &mut [K],
    above: Mask<S, K>,
    low: usize,
    high: usize,
) {
    let lanes = Vector::<S, K>::LEN;
    // SAFETY: the caller's promise.
    unsafe {
        pack::<S, K>(vector, !above).store_slice(values.get_unchecked_mut(low..low + lanes));
        pack::<S, K>(vector, above).store_slice(values.get_unchecked_mut(high..high + lanes));
    }
}

/// Appends each value to its class's stretch of `into`, and returns the new ends.
#[inline(always)]
pub fn separate<S: Simd, K: Key>(
    simd: S,
    values: &[K],
    flags: &[u8],
    into: &mut [K],
    mut ends: ByClass<usize>,
) -> ByClass<usize> {
    let (value_chunks, other_values) = values.as_chunks::<16>();
    let (flag_chunks, other_flags) = flags.as_chunks::<16>();
    let lanes = Vector::<S, K>::LEN;
    for (values, flags) in value_chunks.iter().zip(flag_chunks) {
        let bits = fearless_simd::u8x16::from_slice(simd, flags)
            .simd_eq(1)
            .to_bitmask();
        for first in (0..16).step_by(lanes) {
            let bits = bits >> first & ((1 << lanes) - 1);
            let positive = Mask::<S, K>::from_bitmask(simd, bits);
            let vector = load::<S, K>(simd, values, first);
            store::<S, K>(pack::<S, K>(vector, !positive), into, ends[0]);
            store::<S, K>(pack::<S, K>(vector, positive), into, ends[1]);
            let positives = bits.count_ones() as usize;
            ends = [ends[0] + lanes - positives, ends[1] + positives];
        }
    }
    for (&value, &flag) in other_values.iter().zip(other_flags) {
        (into[ends[0]], into[ends[1]]) = (value, value);
        ends = [ends[0] + usize::from(1 - flag), ends[1] + usize::from(flag)];
    }
    ends
}

/// Appends the values whose flag is `wanted`. It is quick if those are few.
#[inline(always)]
pub fn pick<S: Simd, T: Copy>(simd: S, values: &[T], flags: &[u8], wanted: u8, into: &mut Vec<T>) {
    let (value_chunks, other_values) = values.as_chunks::<64>();
    let (flag_chunks, other_flags) = flags.as_chunks::<64>();
    for (values, flags) in value_chunks.iter().zip(flag_chunks) {
        let mut bits = fearless_simd::u8x64::from_slice(simd, flags)
            .simd_eq(wanted)
            .to_bitmask();
        while bits != 0 {
            into.push(values[bits.trailing_zeros() as usize]);
            bits &= bits - 1;
        }
    }
    let others = other_values.iter().zip(other_flags);
    into.extend(
        others
            .filter(|&(_, &flag)| flag == wanted)
            .map(|(&value, _)| value),
    );
}
