//! The steps of a ROC curve: each distinct score, from the highest down, with the weight of each
//! class at or above it. Rows of zero weight make no step.

use fearless_simd::prelude::*;

use super::ByClass;
use super::key::Key;
use super::partition::{SLACK, Vector, load, one, store};
use super::partitioner::{Leaf, Partitioner, Side};
use crate::column::BLOCK;
use crate::simd::vectorized;

/// The rows of a leaf are ranked all against all, and marked in the bits of one word.
pub const LEAF_ROWS: usize = 64;

/// Consecutive steps. The weights have one more entry than the keys: the step before, first.
pub struct Steps<'a, K> {
    pub keys: &'a [K],
    pub false_positives: &'a [f64],
    pub true_positives: &'a [f64],
    /// Whether these end the partitioner.
    pub is_last: bool,
}

/// Zero where weights of both signs cancel.
#[inline(always)]
pub fn precision(fp: f64, tp: f64) -> f64 {
    if fp + tp == 0.0 { 0.0 } else { tp / (fp + tp) }
}

/// Collects steps, and passes them on in batches of at most a [`BLOCK`].
#[derive(bytemuck::Zeroable)]
pub struct Batch<K> {
    len: usize,
    keys: [K; BLOCK],
    weights: ByClass<[f64; BLOCK + 1]>,
    /// The weight since the batch began. Restarting it keeps rounding errors from piling up.
    running: ByClass<f64>,
}

impl<K: Key> Batch<K> {
    pub fn new() -> Box<Self> {
        bytemuck::zeroed_box()
    }

    /// As [`sweep`], for a caller with many small partitioners.
    pub fn sweep(
        &mut self,
        partitioner: &mut Partitioner<K>,
        above: ByClass<f64>,
        visit: &mut dyn FnMut(Steps<K>),
    ) {
        (self.weights[0][0], self.weights[1][0]) = (above[0], above[1]);
        vectorized!(simd => sweep_leaves(simd, partitioner, self, visit));
    }

    /// Visits the steps of entries that are in order already, as for [`Self::extend`].
    #[inline]
    pub fn sweep_ordered(
        &mut self,
        mut entries: impl ExactSizeIterator<Item = (K, ByClass<f64>, bool)>,
        visit: &mut dyn FnMut(Steps<K>),
    ) {
        (self.weights[0][0], self.weights[1][0]) = (0.0, 0.0);
        while entries.len() > 0 {
            self.extend(entries.by_ref().take(BLOCK));
            // The weight since the last step belongs to the next.
            let pending = [0, 1].map(|class| {
                self.running[class]
                    - if self.len == 0 {
                        0.0
                    } else {
                        self.weights[class][self.len]
                    }
            });
            self.flush(entries.len() == 0, visit);
            self.running = pending;
        }
    }

    /// Takes keys with their weights and whether they are steps. That is hard to predict where
    /// there are ties, so every key is written and a non-step is written over.
    #[inline(always)]
    fn extend(&mut self, entries: impl Iterator<Item = (K, ByClass<f64>, bool)>) {
        let (mut len, [mut fp, mut tp]) = (self.len, self.running);
        for (key, [negatives, positives], is_step) in entries {
            let at = len % BLOCK;
            (fp, tp) = (fp + negatives, tp + positives);
            (
                self.keys[at],
                self.weights[0][at + 1],
                self.weights[1][at + 1],
            ) = (key, fp, tp);
            len += usize::from(is_step);
        }
        (self.len, self.running) = (len, [fp, tp]);
    }

    #[inline(always)]
    fn flush(&mut self, is_last: bool, visit: &mut dyn FnMut(Steps<K>)) {
        let len = std::mem::take(&mut self.len);
        for weights in &mut self.weights {
            let before = weights[0];
            weights[1..=len]
                .iter_mut()
                .for_each(|weight| *weight += before);
        }
        visit(Steps {
            keys: &self.keys[..len],
            false_positives: &self.weights[0][..=len],
            true_positives: &self.weights[1][..=len],
            is_last,
        });
        self.weights
            .iter_mut()
            .for_each(|weights| weights[0] = weights[len]);
        self.running = [0.0; 2];
    }
}

/// Visits the steps of a partitioner, given the weight of the rows with higher scores.
pub fn sweep<K: Key>(
    partitioner: &mut Partitioner<K>,
    above: ByClass<f64>,
    visit: &mut dyn FnMut(Steps<K>),
) {
    Batch::new().sweep(partitioner, above, visit);
}

#[inline(always)]
fn sweep_leaves<S: Simd, K: Key>(
    simd: S,
    partitioner: &mut Partitioner<K>,
    batch: &mut Batch<K>,
    visit: &mut dyn FnMut(Steps<K>),
) {
    // Leaves set the order of additions, so their size must not follow the vector width.
    let leaf_rows = if size_of::<K>() == 8 { 48 } else { LEAF_ROWS };
    let mut slots = Slots {
        keys: [K::LOWEST; LEAF_ROWS],
        weights: [[0.0; LEAF_ROWS]; 2],
    };
    partitioner.begin();
    while let Some(leaf) =
        partitioner.next_leaf(simd, |sides| sides[0].len + sides[1].len <= leaf_rows)
    {
        match leaf {
            Leaf::Tied(tie) => batch.extend(std::iter::once((
                tie.key,
                tie.weights,
                tie.weights != [0.0; 2],
            ))),
            Leaf::Mixed { sides, .. } => slots.order(simd, sides, batch),
        }
        if batch.len + LEAF_ROWS >= BLOCK {
            batch.flush(false, visit);
        }
    }
    batch.flush(true, visit);
}

/// A row goes to the slot numbered by how many keys are higher, so ties share one.
struct Slots<K> {
    keys: [K; LEAF_ROWS],
    /// All zero between leaves.
    weights: ByClass<[f64; LEAF_ROWS]>,
}

impl<K: Key> Slots<K> {
    #[inline(always)]
    fn order<S: Simd>(&mut self, simd: S, sides: ByClass<Side<K>>, batch: &mut Batch<K>) {
        let (mut used, mut ranks) = (0_u64, [K::LOWEST; LEAF_ROWS + SLACK]);
        rank(simd, &sides, &mut ranks);
        for (class, side) in sides.iter().enumerate() {
            let slots = ranks[class * sides[0].len..]
                .iter()
                .map(|rank| rank.wide() as usize % LEAF_ROWS);
            let Some(weights) = side.weights() else {
                for (&key, slot) in side.keys().iter().zip(slots) {
                    self.keys[slot] = key;
                    self.weights[class][slot] += 1.0;
                    used |= 1 << slot;
                }
                continue;
            };
            for ((&key, slot), &weight) in side.keys().iter().zip(slots).zip(weights) {
                self.keys[slot] = key;
                self.weights[class][slot] += weight;
                used |= u64::from(weight != 0.0) << slot;
            }
        }
        let rows = sides[0].len + sides[1].len;
        let [negatives, positives] = &self.weights;
        let entry = |slot: usize| {
            (
                self.keys[slot],
                [negatives[slot], positives[slot]],
                used >> slot & 1 == 1,
            )
        };
        batch.extend((0..rows.min(LEAF_ROWS)).map(entry));
        self.weights = [[0.0; LEAF_ROWS]; 2];
    }
}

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
            *higher = vector.simd_lt(key).select(*higher + one, *higher);
        }
    }
    for (index, higher) in higher.into_iter().enumerate() {
        store::<S, K>(higher, ranks, at + index * lanes);
    }
    N * lanes
}
