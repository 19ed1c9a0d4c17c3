//! The steps of a ROC curve: each distinct score, from the highest down, with the weight of each
//! class at or above it. Rows of zero weight make no step.

use fearless_simd::prelude::*;

use super::ByClass;
use super::key::Key;
use super::leaf_sort::{LeafSort, MAX_CELL, class_of, value_of};
use super::partitioner::{Leaf, Partitioner};
use crate::column::{BLOCK, Buffer};
use crate::simd::vectorized;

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

/// The working space for finding steps.
#[derive(bytemuck::Zeroable)]
pub struct Stepper<K> {
    sorter: LeafSort,
    batch: Batch<K>,
}

/// Collects steps, and passes them on in batches of at most a [`BLOCK`].
#[derive(bytemuck::Zeroable)]
struct Batch<K> {
    len: usize,
    keys: [K; BLOCK],
    weights: ByClass<[f64; BLOCK + 1]>,
    /// The weight since the batch began. Restarting it keeps rounding errors from piling up.
    running: ByClass<f64>,
}

impl<K: Key> Stepper<K> {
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
        (self.batch.weights[0][0], self.batch.weights[1][0]) = (above[0], above[1]);
        vectorized!(simd => sweep_leaves(simd, partitioner, &mut self.sorter, &mut self.batch, visit));
    }

    /// Visits the steps of entries that are in order already, as for [`Batch::extend`].
    #[inline]
    pub fn sweep_ordered(
        &mut self,
        mut entries: impl ExactSizeIterator<Item = (K, ByClass<f64>, bool)>,
        visit: &mut dyn FnMut(Steps<K>),
    ) {
        let batch = &mut self.batch;
        (batch.weights[0][0], batch.weights[1][0]) = (0.0, 0.0);
        while entries.len() > 0 {
            batch.extend(entries.by_ref().take(BLOCK));
            // The weight since the last step belongs to the next.
            let pending = [0, 1].map(|class| {
                batch.running[class]
                    - if batch.len == 0 {
                        0.0
                    } else {
                        batch.weights[class][batch.len]
                    }
            });
            batch.flush(entries.len() == 0, visit);
            batch.running = pending;
        }
    }
}

impl<K: Key> Batch<K> {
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

    /// Adds the sorted rows of a leaf, whose keys already follow the steps.
    #[inline(always)]
    fn add_counted(&mut self, items: &[u32]) {
        let ([fp, tp], first) = (self.running, self.len + 1);
        let (mut buffer, mut sum) = (Buffer::default(), 0);
        let positives = buffer.fill(items.iter().map(|&item| {
            sum += class_of(item) as i32;
            sum
        }));
        let [all_fp, all_tp] = &mut self.weights;
        for (slot, &positives) in all_tp[first..].iter_mut().zip(&*positives) {
            *slot = tp + f64::from(positives);
        }
        for (row, (slot, &positives)) in all_fp[first..].iter_mut().zip(&*positives).enumerate() {
            *slot = fp + f64::from(row as i32 + 1 - positives);
        }
        self.keep_steps(items.len(), None);
    }

    /// As [`Self::add_counted`].
    #[inline(always)]
    fn add_weighted(&mut self, items: &[u32], weights: ByClass<&[f64]>) {
        let ([mut fp, mut tp], first) = (self.running, self.len + 1);
        let mut buffer = Buffer::default();
        let weights = &*buffer.fill(items.iter().map(|&item| value_of(item, &weights)));
        let [all_fp, all_tp] = &mut self.weights;
        let slots = all_fp[first..].iter_mut().zip(&mut all_tp[first..]);
        for ((slots, &item), weight) in slots.zip(items).zip(weights) {
            let is_positive = (class_of(item) as u64).wrapping_neg();
            fp += f64::from_bits(weight.to_bits() & !is_positive);
            tp += f64::from_bits(weight.to_bits() & is_positive);
            (*slots.0, *slots.1) = (fp, tp);
        }
        let has_zero = weights
            .iter()
            .fold(false, |any, &weight| any | (weight == 0.0));
        self.keep_steps(items.len(), has_zero.then_some(weights));
    }

    /// So many rows follow the steps, each with the weights down to it. Keeps the last row of each
    /// score, unless all of its rows have zero among the `weights`.
    #[inline(always)]
    fn keep_steps(&mut self, rows: usize, weights: Option<&[f64]>) {
        let [fp, tp] = &mut self.weights;
        let keys = &mut self.keys[self.len..][..rows];
        let (fp, tp) = (
            &mut fp[self.len + 1..][..rows],
            &mut tp[self.len + 1..][..rows],
        );
        self.running = [fp[rows - 1], tp[rows - 1]];
        let neighbours = keys.iter().zip(&keys[1..]);
        if weights.is_none() && !neighbours.fold(false, |any, (key, next)| any | (key == next)) {
            self.len += rows;
            return;
        }
        let (mut kept, mut count, mut has_weight) = ([0_u16; BLOCK], 0, false);
        for row in 0..rows {
            let is_last = keys.get(row + 1) != Some(&keys[row]);
            has_weight |= weights.is_none_or(|weights| weights[row] != 0.0);
            kept[count % BLOCK] = row as u16;
            count += usize::from(is_last & has_weight);
            has_weight &= !is_last;
        }
        for (step, row) in kept[..count]
            .iter()
            .map(|&row| usize::from(row))
            .enumerate()
        {
            (keys[step], fp[step], tp[step]) = (keys[row], fp[row], tp[row]);
        }
        self.len += count;
    }

    #[inline(always)]
    fn make_room(&mut self, steps: usize, visit: &mut dyn FnMut(Steps<K>)) {
        if self.len + steps > BLOCK {
            self.flush(false, visit);
        }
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
    Stepper::new().sweep(partitioner, above, visit);
}

#[inline(always)]
fn sweep_leaves<S: Simd, K: Key>(
    simd: S,
    partitioner: &mut Partitioner<K>,
    sorter: &mut LeafSort,
    batch: &mut Batch<K>,
    visit: &mut dyn FnMut(Steps<K>),
) {
    // Leaves set the order of additions, so their size must not follow the vector width.
    let (mut max_rows, mut refused) = (BLOCK, usize::MAX);
    partitioner.begin();
    loop {
        let limit = max_rows.min(std::mem::replace(&mut refused, usize::MAX) - 1);
        let Some(leaf) = partitioner.next_leaf(simd, |sides| sides[0].len + sides[1].len <= limit)
        else {
            return batch.flush(true, visit);
        };
        let (sides, bounds) = match leaf {
            Leaf::Mixed { sides, low, high } => (sides, [low, high]),
            Leaf::Tied(tie) => {
                batch.make_room(1, visit);
                let is_step = tie.weights != [0.0; 2];
                batch.extend(std::iter::once((tie.key, tie.weights, is_step)));
                continue;
            }
        };
        let rows = sides[0].len + sides[1].len;
        // Nearly all the keys between a negative float and a positive one are of tiny numbers.
        if rows > MAX_CELL && (bounds[0].wide() ^ bounds[1].wide()) < 0 {
            refused = rows;
            partitioner.put_back();
            continue;
        }
        batch.make_room(rows, visit);
        let (keys, sorted) = (
            sides.map(|side| side.keys()),
            &mut batch.keys[batch.len..][..rows],
        );
        // Keys that crowd together here probably do so in the next leaves too.
        let Some(items) = sorter.sort(simd, keys, bounds, sorted) else {
            max_rows = MAX_CELL.max(rows / 2);
            partitioner.put_back();
            continue;
        };
        max_rows = BLOCK.min(max_rows + max_rows / 8);
        match sides.map(|side| side.weights()) {
            [Some(negatives), Some(positives)] => batch.add_weighted(items, [negatives, positives]),
            _ => batch.add_counted(items),
        }
    }
}
