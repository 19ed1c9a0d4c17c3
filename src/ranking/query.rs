//! Finds the tiers of one query's ranking, and adds up its measures.
//!
//! Only the relevant rows are sorted. Each is then placed by counting the scores above it, after a
//! long query has been divided into leaves.

use std::cmp::Reverse;

use fearless_simd::prelude::*;

use super::partition::{Vector, load, one, store, tally};
use super::partitioner::{Leaf, Partitioner};
use super::{ByClass, Discounts};
use crate::fault::Result;
use crate::formulas::{OfQuery, Tier};
use crate::sums::Total;

/// So many relevant rows are placed at a time, which is a whole number of the widest vectors.
const PROBES: usize = 16;
/// Dividing rows costs about as much as comparing them with this many relevant ones.
const FEW_RELEVANT: usize = 32;

/// A relevant row's key and the bits of its relevance. A relevance is positive, so its bits order
/// as it does.
pub type Relevant = Reverse<(i64, u64)>;

/// Takes a query's rows from the highest scores down, in one step or in many.
pub struct Ranker<'a> {
    sums: Sums<'a>,
    partitioner: Partitioner<i64>,
}

struct Sums<'a> {
    /// Each with its `k`.
    measures: &'a [(OfQuery, u64)],
    discounts: &'a Discounts,
    /// For each measure, the sum of its terms in the given order and in the best.
    totals: Vec<[Total; 2]>,
    /// How far down the two orders matter.
    depths: [u64; 2],
    /// The rows so far.
    rows: ByClass<u64>,
    /// How many of the highest relevances have been placed.
    placed: u64,
}

impl<'a> Ranker<'a> {
    pub fn new(measures: &'a [(OfQuery, u64)], discounts: &'a Discounts) -> Self {
        let depth = |is_best: bool| {
            let own = measures
                .iter()
                .filter(|own| !is_best || own.0 == OfQuery::Ndcg);
            own.map(|&(measure, k)| measure.depth(k)).max().unwrap_or(0)
        };
        let sums = Sums {
            measures,
            discounts,
            totals: vec![Default::default(); measures.len()],
            depths: [false, true].map(depth),
            rows: [0; 2],
            placed: 0,
        };
        let partitioner = Partitioner::default();
        Self { sums, partitioner }
    }

    /// Adds the rows with the next lower scores. `keys` has all of them, the relevant included.
    #[inline(always)]
    pub fn add_rows<S: Simd>(
        &mut self,
        simd: S,
        keys: &[i64],
        relevant: &mut [Relevant],
    ) -> Result<()> {
        let Self { sums, partitioner } = self;
        let end = sums.after(keys.len(), relevant.len());
        if sums.wants_more() {
            relevant.sort_unstable();
            if relevant.len() <= FEW_RELEVANT {
                sums.add_leaf(simd, keys, relevant);
            } else {
                sums.add_divided(simd, partitioner, keys, relevant)?;
            }
        }
        sums.rows = end;
        Ok(())
    }

    /// Adds rows that all have the next lower score, and this much relevance between them.
    pub fn add_tie(&mut self, rows: ByClass<u64>, gain: f64) {
        let above = self.sums.rows;
        if rows[1] > 0 {
            self.sums.add_tier(Tier { above, rows, gain });
        }
        self.sums.rows = [above[0] + rows[0], above[1] + rows[1]];
    }

    /// Whether [`Self::add_to_best`] has any use for more rows.
    pub fn lacks_best(&self) -> bool {
        self.sums.placed < self.sums.depths[1]
    }

    /// Adds the rows with the next lower relevances to the best order.
    #[inline(always)]
    pub fn add_to_best(&mut self, relevant: &mut [Relevant]) {
        if !self.lacks_best() {
            return;
        }
        let sums = &mut self.sums;
        relevant.sort_unstable_by_key(|own| Reverse(own.0.1));
        let measures = sums.measures.iter().zip(&mut sums.totals);
        for (&(_, k), [_, best]) in measures.filter(|(own, _)| own.0 == OfQuery::Ndcg) {
            for (place, own) in (sums.placed..k).zip(&*relevant) {
                *best += gain_of(own) * sums.discounts.shared(place, 1, 1);
            }
        }
        sums.placed += relevant.len() as u64;
    }

    /// Appends the value of each measure to its column, and starts on the next query. Returns the
    /// rows of this one.
    #[inline(always)]
    pub fn finish(&mut self, columns: &mut [Vec<f64>]) -> ByClass<u64> {
        let sums = &mut self.sums;
        let measures = sums.measures.iter().zip(&mut sums.totals);
        for (column, (&(measure, k), totals)) in columns.iter_mut().zip(measures) {
            column.push(measure.value(std::mem::take(totals).map(Total::value), k, sums.rows));
        }
        sums.placed = 0;
        std::mem::take(&mut sums.rows)
    }
}

impl Sums<'_> {
    #[inline(always)]
    fn after(&self, rows: usize, relevant: usize) -> ByClass<u64> {
        [
            self.rows[0] + (rows - relevant) as u64,
            self.rows[1] + relevant as u64,
        ]
    }

    #[inline(always)]
    fn wants_more(&self) -> bool {
        self.rows[1] == 0 || self.rows[0] + self.rows[1] < self.depths[0]
    }

    #[inline(always)]
    fn add_tier(&mut self, tier: Tier) {
        for (&(measure, k), [sum, _]) in self.measures.iter().zip(&mut self.totals) {
            if tier.first_place() < measure.depth(k) || tier.above[1] == 0 {
                *sum += measure.term(&tier, k, self.discounts);
            }
        }
    }

    #[inline(always)]
    fn add_divided<S: Simd>(
        &mut self,
        simd: S,
        partitioner: &mut Partitioner<i64>,
        keys: &[i64],
        mut relevant: &[Relevant],
    ) -> Result<()> {
        partitioner.reset([keys.len(), relevant.len()], false)?;
        partitioner.extend(0, keys, &[]);
        let slots = partitioner.grow(1, relevant.len()).iter_mut();
        slots.zip(relevant).for_each(|(slot, own)| *slot = own.0.0);
        partitioner.begin();
        while self.wants_more()
            && let Some(leaf) = partitioner.next_leaf(simd, |[_, own]| own.len <= PROBES)
        {
            let [rows, count] = match &leaf {
                Leaf::Tied(tie) => tie.rows,
                Leaf::Mixed { sides, .. } => sides.map(|side| side.len),
            };
            let (own, end) = (
                relevant.split_off(..count).unwrap_or_default(),
                self.after(rows, count),
            );
            match leaf {
                Leaf::Mixed { sides, .. } => self.add_leaf(simd, sides[0].keys(), own),
                Leaf::Tied(_) if count > 0 => self.add_tier(tier_of(own, self.rows, rows as u64)),
                Leaf::Tied(_) => {}
            }
            self.rows = end;
        }
        Ok(())
    }

    /// Adds the tiers of a leaf, whose `relevant` rows must be sorted. The caller advances `rows`.
    #[inline(always)]
    fn add_leaf<S: Simd>(&mut self, simd: S, keys: &[i64], relevant: &[Relevant]) {
        let (mut counts, mut counted, mut at) = ([[0; PROBES]; 2], 0..0, 0);
        for tied in relevant.chunk_by(|a, b| a.0.0 == b.0.0) {
            if !counted.contains(&at) {
                counted = at..relevant.len().min(at + PROBES);
                counts = count(simd, keys, &relevant[counted.clone()]);
            }
            let [higher, equal] = [0, 1].map(|kind| counts[kind][at - counted.start] as u64);
            let above = self.after(higher as usize, at);
            if above[1] > 0 && above[0] + above[1] >= self.depths[0] {
                return;
            }
            self.add_tier(tier_of(tied, above, equal));
            at += tied.len();
        }
    }
}

#[inline(always)]
pub fn gain_of(row: &Relevant) -> f64 {
    f64::from_bits(row.0.1)
}

#[inline(always)]
fn tier_of(relevant: &[Relevant], above: ByClass<u64>, rows: u64) -> Tier {
    let gain = match relevant {
        [only] => gain_of(only),
        _ => crate::sums::total(relevant.iter().map(gain_of)),
    };
    let rows = [rows - relevant.len() as u64, relevant.len() as u64];
    Tier { above, rows, gain }
}

/// For each of a few relevant rows, how many keys are higher and how many are equal.
#[inline(always)]
fn count<S: Simd>(simd: S, keys: &[i64], relevant: &[Relevant]) -> [[i64; PROBES]; 2] {
    let (lanes, one) = (Vector::<S, i64>::LEN, one::<S, i64>(simd));
    let (mut probes, mut counts) = ([0; PROBES], [[0; PROBES]; 2]);
    probes
        .iter_mut()
        .zip(relevant)
        .for_each(|(probe, own)| *probe = own.0.0);
    for at in (0..relevant.len()).step_by(lanes) {
        let own = load::<S, i64>(simd, &probes, at);
        let [mut higher, mut equal] = [Vector::<S, i64>::splat(simd, 0); 2];
        for &key in keys {
            tally::<S, i64>(simd, &mut higher, own.simd_lt(key), one);
            tally::<S, i64>(simd, &mut equal, own.simd_eq(key), one);
        }
        store::<S, i64>(higher, &mut counts[0], at);
        store::<S, i64>(equal, &mut counts[1], at);
    }
    counts
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formulas::ALL_PLACES;
    use crate::ranking::draw;
    use crate::simd::vectorized;
    use crate::testing::each_level;

    #[test]
    fn every_length_agrees_with_comparing_all_pairs() {
        let measures = [
            (OfQuery::Auc, ALL_PLACES),
            (OfQuery::AveragePrecision, ALL_PLACES),
        ];
        let discounts = Discounts::new(0, 2.0, true).unwrap();
        for (len, levels) in (3..300).flat_map(|len| [(len, 5), (len, 1 << 40)]) {
            let keys: Vec<i64> = (0..len)
                .map(|row| draw(row + len, levels) as i64 - 2)
                .collect();
            let hits: Vec<i64> = keys.iter().step_by(3).copied().collect();
            let at_least = |all: &[i64], key| all.iter().filter(|&&own| own >= key).count() as f64;
            let (mut won, mut precisions) = (0.0, 0.0);
            for &key in &hits {
                let others = keys.iter().enumerate().filter(|(row, _)| row % 3 > 0);
                won += others
                    .map(|(_, own)| f64::from(key.cmp(own) as i8 + 1) / 2.0)
                    .sum::<f64>();
                precisions += at_least(&hits, key) / at_least(&keys, key);
            }
            let pairs = (hits.len() * (len - hits.len())) as f64;
            each_level(|| {
                let mut relevant: Vec<_> = hits.iter().map(|&key| Reverse((key, 1))).collect();
                let (mut ranker, mut found) =
                    (Ranker::new(&measures, &discounts), [vec![], vec![]]);
                vectorized!(simd => ranker.add_rows(simd, &keys, &mut relevant)).unwrap();
                ranker.finish(&mut found);
                assert_eq!(found[0], [won / pairs * len as f64]);
                assert!((found[1][0] - precisions / hits.len() as f64).abs() < 1e-14);
            });
        }
    }
}
