//! The keys of one bucket, and their division into small parts from the highest scores down.
//!
//! This is quicksort's partitioning, applied to both classes with the same pivots. Keys above the
//! pivot are compressed into spare space and the rest in place, a vector at a time. The higher
//! part is always finished first, so whatever lies past the end of a part is dead, and whole
//! vectors can be loaded and stored there without a scalar tail.

use fearless_simd::prelude::*;

use super::ByClass;
use super::key::{Key, draw, extremes};
use super::partition::{SLACK, Span, partition, separate};
use super::scored::Scored;
use crate::column::{BLOCK, blocks};
use crate::fault::Result;
use crate::memory::Scratch;
use crate::simd::vectorized;
use crate::sums::{Total, lane_sum};

#[derive(Default)]
pub struct Partitioner<K> {
    keys: Scratch<K>,
    /// The bits of each key's weight, at the same position. Used only with 64-bit keys.
    weights: Scratch<K>,
    weighted: bool,
    /// Whether the rows are one narrow range of many, across which their density varies little.
    pub is_bucket: bool,
    /// The rows as they were put in.
    whole: ByClass<Span>,
    /// Set in place of any keys when all rows are known to have one score.
    tied: Option<Tie<K>>,
    waiting: Vec<Part<K>>,
    /// The part last returned as a leaf.
    last: Option<Part<K>>,
}

#[derive(Clone, Copy)]
struct Part<K> {
    spans: ByClass<Span>,
    /// Bounds on the keys, inclusive.
    low: K,
    high: K,
    /// Whether the next pivot is the middle of the bounds, or the median of a sample. The first is
    /// free and suits smooth scores. Switching after every lopsided split bounds the depth: either
    /// the rows or the range of keys keep shrinking.
    bisect: bool,
}

/// Rows that share one score.
#[derive(Clone, Copy)]
pub struct Tie<K> {
    pub key: K,
    pub rows: ByClass<usize>,
    pub weights: ByClass<f64>,
}

/// The keys of one class in a leaf. Both slices run on for at least [`SLACK`] past `len`.
#[derive(Clone, Copy)]
pub struct Side<'a, K> {
    pub len: usize,
    pub padded_keys: &'a [K],
    /// Empty if the rows have no weights.
    pub padded_weights: &'a [K],
}

impl<'a, K: Key> Side<'a, K> {
    #[inline(always)]
    pub fn keys(&self) -> &'a [K] {
        &self.padded_keys[..self.len]
    }

    #[inline(always)]
    pub fn weights(&self) -> Option<&'a [f64]> {
        let weighted = !self.padded_weights.is_empty();
        weighted.then(|| bytemuck::cast_slice(&self.padded_weights[..self.len]))
    }

    #[inline(always)]
    pub fn weight(&self) -> f64 {
        let Some(weights) = self.weights() else {
            return self.len as f64;
        };
        let sums = weights
            .chunks(BLOCK)
            .map(|block| lane_sum(block, block, |weight, _| weight));
        sums.sum::<Total>().value()
    }
}

pub enum Leaf<'a, K> {
    Tied(Tie<K>),
    Mixed {
        sides: ByClass<Side<'a, K>>,
        low: K,
        high: K,
    },
}

impl<K: Key> Partitioner<K> {
    /// Empties the partitioner, with room for so many rows of each class.
    pub fn reset(&mut self, room: ByClass<usize>, weighted: bool) -> Result<()> {
        let [negatives, positives] = room.map(|rows| rows.next_multiple_of(SLACK) + SLACK);
        let span = |start, room| Span {
            start,
            spare: start + room,
            len: 0,
        };
        self.whole = [span(0, negatives), span(2 * negatives, positives)];
        (self.weighted, self.tied, self.is_bucket) = (weighted, None, false);
        self.waiting.clear();
        let len = 2 * (negatives + positives);
        self.weights.reserve(if weighted { len } else { 0 })?;
        self.keys.reserve(len)
    }

    pub fn set_tied(&mut self, key: K, rows: ByClass<usize>, weights: ByClass<f64>) {
        self.weighted = weights != rows.map(|rows| rows as f64);
        self.waiting.clear();
        self.tied = Some(Tie { key, rows, weights });
    }

    /// Makes room for `len` more keys of a class, for the caller to fill.
    #[inline(always)]
    pub fn grow(&mut self, class: usize, len: usize) -> &mut [K] {
        let span = &mut self.whole[class];
        span.len += len;
        &mut self.keys[span.start + span.len - len..][..len]
    }

    #[inline(always)]
    pub fn extend(&mut self, class: usize, keys: &[K], weights: &[f64]) {
        if self.weighted {
            let Span { start, len, .. } = self.whole[class];
            self.weights[start + len..][..keys.len()]
                .copy_from_slice(bytemuck::cast_slice(weights));
        }
        self.grow(class, keys.len()).copy_from_slice(keys);
    }

    /// Fills the partitioner with all of the rows.
    pub fn read(&mut self, scored: &Scored) -> Result<()> {
        self.reset([scored.rows(); 2], scored.weights.is_some())?;
        for rows in blocks(0..scored.rows()) {
            scored.read::<K>(rows, |block| {
                let ends = self.whole.map(|span| span.start + span.len);
                if self.weighted {
                    let weights = bytemuck::cast_slice(block.weights);
                    vectorized!(simd => separate(simd, weights, block.flags, &mut self.weights, ends));
                }
                let ends = vectorized!(simd => separate(simd, block.keys, block.flags, &mut self.keys, ends));
                for (span, end) in self.whole.iter_mut().zip(ends) {
                    span.len = end - span.start;
                }
            })?;
        }
        Ok(())
    }

    pub fn is_weighted(&self) -> bool {
        self.weighted
    }

    pub fn is_tied(&self) -> bool {
        self.tied.is_some()
    }

    pub fn rows(&self) -> ByClass<usize> {
        self.tied
            .map_or(self.whole.map(|span| span.len), |tie| tie.rows)
    }

    /// The weight of each class. Call it before [`Self::next_leaf`], which moves the rows.
    pub fn weights(&self) -> ByClass<f64> {
        let weigh = || {
            vectorized!([
                self.side(self.whole[0]).weight(),
                self.side(self.whole[1]).weight()
            ])
        };
        self.tied.map_or_else(weigh, |tie| tie.weights)
    }

    #[inline(always)]
    fn side(&self, span: Span) -> Side<'_, K> {
        Side {
            len: span.len,
            padded_keys: &self.keys[span.start..],
            padded_weights: if self.weighted {
                &self.weights[span.start..]
            } else {
                &[]
            },
        }
    }

    /// Readies the rows for [`Self::next_leaf`].
    #[inline(always)]
    pub fn begin(&mut self) {
        if self.tied.is_none() && self.rows() != [0, 0] {
            let (low, high) = self.bounds(self.whole);
            self.waiting.reserve(16);
            self.waiting.push(Part {
                spans: self.whole,
                low,
                high,
                bisect: false,
            });
        }
    }

    /// The highest rows not yet returned: all tied, or few enough for `is_small`. Never empty,
    /// unless the whole partitioner is.
    #[inline(always)]
    pub fn next_leaf<S: Simd>(
        &mut self,
        simd: S,
        is_small: impl Fn(ByClass<Side<K>>) -> bool,
    ) -> Option<Leaf<'_, K>> {
        let Some(mut part) = self.waiting.pop() else {
            return self.tied.take().map(Leaf::Tied);
        };
        loop {
            let Part {
                spans, low, high, ..
            } = part;
            let rows = [spans[0].len, spans[1].len];
            self.last = Some(part);
            if low == high {
                let weights = [self.side(spans[0]).weight(), self.side(spans[1]).weight()];
                return Some(Leaf::Tied(Tie {
                    key: low,
                    rows,
                    weights,
                }));
            }
            if is_small([self.side(spans[0]), self.side(spans[1])]) {
                let sides = [self.side(spans[0]), self.side(spans[1])];
                return Some(Leaf::Mixed { sides, low, high });
            }
            part = self.split(simd, part);
        }
    }

    /// Undoes the return of a mixed leaf, so that it can be divided further.
    pub fn put_back(&mut self) {
        self.waiting.extend(self.last.take());
    }

    /// Undoes the return of a mixed leaf, and divides it once.
    #[inline(always)]
    pub fn divide_last<S: Simd>(&mut self, simd: S) {
        if let Some(part) = self.last.take() {
            let higher = self.split(simd, part);
            self.waiting.push(higher);
        }
    }

    /// The rows of the last leaf, in their original order.
    pub fn last_leaf(&self) -> ByClass<Side<'_, K>> {
        self.last
            .map(|part| part.spans)
            .unwrap_or_default()
            .map(|span| self.side(span))
    }

    /// All of the rows. Call it before [`Self::next_leaf`], which moves them.
    #[inline(always)]
    pub fn sides(&self) -> ByClass<Side<'_, K>> {
        [self.side(self.whole[0]), self.side(self.whole[1])]
    }

    /// Returns the higher half of a part, and leaves the lower waiting.
    #[inline(always)]
    fn split<S: Simd>(&mut self, simd: S, part: Part<K>) -> Part<K> {
        let pivot = self.pivot(&part);
        let (mut lower, mut higher) = (part, part);
        (lower.high, higher.low) = (pivot, pivot + K::truncate(1));
        for (class, span) in part.spans.into_iter().enumerate() {
            let kept = match self.weighted && size_of::<K>() == 8 {
                true => {
                    partition::<S, K, true>(simd, &mut self.keys, &mut self.weights, span, pivot)
                }
                false => partition::<S, K, false>(simd, &mut self.keys, &mut [], span, pivot),
            };
            lower.spans[class].len = kept;
            higher.spans[class] = Span {
                start: span.spare,
                spare: span.start + kept,
                len: span.len - kept,
            };
        }
        let size = |part: &Part<K>| part.spans[0].len + part.spans[1].len;
        let (below, above) = (size(&lower), size(&higher));
        if below.min(above) < size(&part) / 8 {
            let larger = if below < above {
                &mut higher
            } else {
                &mut lower
            };
            // Exact bounds reveal ties, the usual cause.
            (larger.low, larger.high) = self.bounds(larger.spans);
            larger.bisect = !part.bisect;
        }
        if above == 0 {
            return lower;
        }
        if below > 0 {
            self.waiting.push(lower);
        }
        higher
    }

    /// A key in `low..high`.
    #[inline(always)]
    fn pivot(&self, part: &Part<K>) -> K {
        if part.bisect {
            return K::truncate(
                part.low.wide() + (part.high.wide().abs_diff(part.low.wide()) / 2) as i64,
            );
        }
        let [negatives, positives] = part.spans;
        let sample = |index: usize| {
            let position = draw(index, negatives.len + positives.len);
            let beyond = position
                .wrapping_sub(negatives.len)
                .wrapping_add(positives.start);
            self.keys[std::hint::select_unpredictable(
                position < negatives.len,
                negatives.start + position,
                beyond,
            )]
        };
        let median = |a: K, b: K, c: K| Ord::max(Ord::min(a, b), Ord::min(Ord::max(a, b), c));
        let trio = |first| median(sample(first), sample(first + 1), sample(first + 2));
        Ord::min(
            median(trio(0), trio(3), trio(6)),
            part.high - K::truncate(1),
        )
    }

    #[inline(always)]
    fn bounds(&self, spans: ByClass<Span>) -> (K, K) {
        let negatives = extremes(self.side(spans[0]).keys().iter().copied());
        let positives = extremes(self.side(spans[1]).keys().iter().copied());
        (
            Ord::min(negatives.0, positives.0),
            Ord::max(negatives.1, positives.1),
        )
    }
}
