//! Discounted cumulative gain: relevance, weighted by the place that its score earns.

use fearless_simd::Simd;

use super::Scored;
use super::partition::SLACK;
use super::partitioner::{Leaf, Partitioner};
use super::rank::{LEAF_ROWS, rank};
use crate::column::Column;
use crate::fault::{Cause, Result};
use crate::memory;
use crate::simd::vectorized;
use crate::sums::total;

pub struct Discounts {
    /// The discount of each of the first places. Later places count only in [`Self::shared`].
    each: Vec<f64>,
    /// The natural logarithm of the base.
    ln_base: f64,
    /// Whether tied items share their places. Otherwise the later item comes first.
    share_ties: bool,
}

#[derive(Default)]
pub struct Scratch(Partitioner<i64>);

impl Discounts {
    pub fn new(places: usize, log_base: f64, share_ties: bool) -> Result<Self> {
        let ln_base = log_base.ln();
        let each = memory::collect((0..places).map(|place| discount(ln_base, place)))?;
        Ok(Self {
            each,
            ln_base,
            share_ties,
        })
    }

    pub fn gain(
        &self,
        relevance: Column,
        scores: Column,
        Scratch(partitioner): &mut Scratch,
    ) -> Result<f64> {
        partitioner.read(&Scored::one_class(scores, Some(relevance)))?;
        Ok(vectorized!(simd => self.sum_leaves(simd, partitioner)))
    }

    /// The gain as a share of the best possible, or zero if nothing is relevant.
    pub fn normalized_gain(
        &self,
        relevance: Column,
        scores: Column,
        scratch: &mut Scratch,
    ) -> Result<f64> {
        let gain = self.gain(relevance, scores, scratch)?;
        let partitioner = &mut scratch.0;
        partitioner.read(&Scored::one_class(relevance, Some(relevance)))?;
        let values = partitioner.sides()[0].weights().unwrap_or_default();
        if let Some(item) = values.iter().position(|&value| value < 0.0) {
            return Err(relevance.fault(item, Cause::Outside("0 or more")));
        }
        let best = vectorized!(simd => self.sum_leaves(simd, partitioner));
        Ok(Self::share_of_best(gain, best))
    }

    /// Sums in another order can make a perfect ranking look better than the best.
    #[inline(always)]
    pub fn share_of_best(gain: f64, best: f64) -> f64 {
        match gain / best {
            _ if best == 0.0 => 0.0,
            1.0.. => 1.0,
            share => share,
        }
    }

    /// The discount of each of some `tied` items, which share so many `places` from the `first`.
    #[inline(always)]
    pub fn shared(&self, first: u64, places: u64, tied: u64) -> f64 {
        let of = |place: u64| {
            let known = self.each.get(place as usize).copied();
            known.unwrap_or_else(|| discount(self.ln_base, place as usize))
        };
        match (places, tied) {
            (1, 1) => of(first),
            _ => total((first..first + places).map(of)) / tied as f64,
        }
    }

    #[inline(always)]
    fn sum_leaves<S: Simd>(&self, simd: S, partitioner: &mut Partitioner<i64>) -> f64 {
        let (mut gain, mut placed) = (0.0, 0);
        partitioner.begin();
        while placed < self.each.len() {
            match partitioner.next_leaf(simd, |[items, _]| items.len <= LEAF_ROWS) {
                Some(Leaf::Mixed { sides, .. }) => {
                    let mut ranks = [0; LEAF_ROWS + SLACK];
                    rank(simd, &sides, &mut ranks);
                    gain += self.of_leaf(placed, &ranks, sides[0].weights().unwrap_or_default());
                    placed += sides[0].len;
                }
                Some(Leaf::Tied(tie)) => {
                    gain += match self.share_ties {
                        true => tie.weights[0] * self.mean(placed, tie.rows[0]),
                        false => self.in_reverse(
                            placed,
                            partitioner.last_leaf()[0].weights().unwrap_or_default(),
                        ),
                    };
                    placed += tie.rows[0];
                }
                None => break,
            }
        }
        gain
    }

    /// The gain of a few items, given how many of them score higher than each.
    #[inline(always)]
    fn of_leaf(&self, placed: usize, ranks: &[i64], relevance: &[f64]) -> f64 {
        let (mut tied, mut gain) = ([0_u8; LEAF_ROWS], 0.0);
        let items = ranks
            .iter()
            .map(|&rank| rank as usize % LEAF_ROWS)
            .zip(relevance);
        let discount = |place: usize| self.each.get(placed + place).unwrap_or(&0.0);
        for (rank, relevance) in items.clone().rev() {
            gain += relevance * discount(rank + usize::from(tied[rank]));
            tied[rank] += 1;
        }
        if self.share_ties && tied.iter().fold(false, |any, &count| any | (count > 1)) {
            let shared = |(rank, relevance): (usize, &f64)| {
                relevance * self.mean(placed + rank, tied[rank].into())
            };
            return items.map(shared).sum();
        }
        gain
    }

    fn in_reverse(&self, placed: usize, relevance: &[f64]) -> f64 {
        relevance
            .iter()
            .rev()
            .zip(&self.each[placed..])
            .map(|(relevance, discount)| relevance * discount)
            .sum()
    }

    /// The mean discount of `count` places from `first`.
    fn mean(&self, first: usize, count: usize) -> f64 {
        let places = count.min(self.each.len().saturating_sub(first));
        self.shared(first as u64, places as u64, count as u64)
    }
}

/// If this were inlined, the logarithm would be taken even for places that are in the table.
#[inline(never)]
fn discount(ln_base: f64, place: usize) -> f64 {
    ln_base / (place as f64 + 2.0).ln()
}
