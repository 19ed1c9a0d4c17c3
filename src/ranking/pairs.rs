//! Counts the pairs of a positive and a negative row that the scores put in the right order. Their
//! share, with ties counting half, is exactly the trapezoid area under the unweighted ROC curve.

use fearless_simd::prelude::*;

use super::buckets::Buckets;
use super::key::{Key, with_key};
use super::partition::{Vector, first_lanes, load, one, tally};
use super::partitioner::{Leaf, Partitioner, Side};
use super::{ByClass, Scored, histogram};
use crate::fault::Result;
use crate::formulas;
use crate::simd::vectorized;

/// A part is compared all against all once that takes no more vector steps than dividing it would
/// save: a split costs about one for every two rows, and this many besides.
const SPLIT_STEPS: usize = 170;

/// Keeps the count of a leaf within 32-bit lanes.
const MAX_LEAF_ROWS: usize = 1 << 20;

/// Among this many pairs, the top 32 bits of the keys' range tie by chance about once.
const NARROWED_PAIRS: usize = 1 << 31;
const NARROWED_ROWS: usize = 128 * 1024;
/// More ties than this are no chance, and are left to the full keys.
const CHANCE_TIES: u128 = 4;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Pairs {
    pub rows: ByClass<u64>,
    /// Pairs in which the positive has the higher score.
    pub won: u128,
    pub tied: u128,
}

impl Pairs {
    pub fn of_tie(rows: ByClass<usize>) -> Self {
        Self {
            rows: rows.map(|rows| rows as u64),
            won: 0,
            tied: rows[0] as u128 * rows[1] as u128,
        }
    }

    /// Adds rows whose scores are all below those counted so far.
    #[inline(always)]
    pub fn then(self, lower: Self) -> Self {
        Self {
            rows: [self.rows[0] + lower.rows[0], self.rows[1] + lower.rows[1]],
            won: self.won + lower.won + u128::from(self.rows[1]) * u128::from(lower.rows[0]),
            tied: self.tied + lower.tied,
        }
    }

    fn all(&self) -> u128 {
        u128::from(self.rows[0]) * u128::from(self.rows[1])
    }

    /// The share of pairs that were not won. NaN if a class is missing.
    pub fn misranked(&self) -> f64 {
        (self.all() - self.won) as f64 / self.all() as f64
    }

    /// NaN if a class is missing.
    pub fn roc_auc(&self) -> f64 {
        formulas::pair_share(2 * self.won + self.tied, self.rows)
    }
}

impl Scored<'_> {
    /// Ignores any weights.
    pub fn pairs(&self) -> Result<Pairs> {
        if histogram::suits(self) {
            return histogram::pairs(self);
        }
        let parts = with_key!(self, K => {
            let buckets = Buckets::<K>::new(self)?;
            buckets.map(0..buckets.count(), |partitioner, narrow, _| count(partitioner, narrow))?
        });
        Ok(parts.into_iter().fold(Pairs::default(), Pairs::then))
    }
}

/// Twice as many 32-bit keys fit in a vector, so wide keys are first tried by their leading bits.
/// Only a leaf in which those tie across the classes has to be counted again.
pub(super) fn count<K: Key>(
    partitioner: &mut Partitioner<K>,
    narrow: &mut Partitioner<i32>,
) -> Result<Pairs> {
    let (mut pairs, mut worth_trying) = (Pairs::default(), size_of::<K>() > 4);
    vectorized!(partitioner.begin());
    while worth_trying {
        let fits = |[negatives, positives]: ByClass<Side<K>>| {
            negatives.len + positives.len <= NARROWED_ROWS
                && negatives.len * positives.len <= NARROWED_PAIRS
        };
        let counted = match vectorized!(simd => partitioner.next_leaf(simd, fits)) {
            Some(Leaf::Mixed { sides, low, high }) => {
                count_narrowed(sides, Narrowing::new(low.wide(), high.wide()), narrow)?
            }
            Some(Leaf::Tied(tie)) => Some(Pairs::of_tie(tie.rows)),
            None => return Ok(pairs),
        };
        match counted {
            Some(leaf) => pairs = pairs.then(leaf),
            None => {
                partitioner.put_back();
                worth_trying = false;
            }
        }
    }
    Ok(pairs.then(count_exactly(partitioner)))
}

/// Maps keys within some bounds to their leading 32 bits.
#[derive(Clone, Copy)]
struct Narrowing {
    low: i64,
    high: i64,
    shift: u32,
}

impl Narrowing {
    fn new(low: i64, high: i64) -> Self {
        let shift = 33_u32.saturating_sub(high.abs_diff(low).leading_zeros());
        Self { low, high, shift }
    }

    #[inline(always)]
    fn of(self, key: i64) -> i32 {
        ((key >> self.shift) - (self.low >> self.shift) + i64::from(i32::MIN)) as i32
    }

    /// Fills `narrow` and readies it. Returns whether the bits dropped were all zero.
    #[inline(always)]
    fn fill<K: Key>(self, sides: ByClass<Side<K>>, narrow: &mut Partitioner<i32>) -> bool {
        let mut all_bits = 0;
        for (class, side) in sides.into_iter().enumerate() {
            for (slot, key) in narrow.grow(class, side.len).iter_mut().zip(side.keys()) {
                *slot = self.of(key.wide());
                all_bits |= key.wide();
            }
        }
        narrow.begin_within(self.of(self.low), self.of(self.high));
        all_bits.trailing_zeros() >= self.shift
    }
}

/// `None` if the leading bits tie too often.
fn count_narrowed<K: Key>(
    sides: ByClass<Side<K>>,
    narrowing: Narrowing,
    narrow: &mut Partitioner<i32>,
) -> Result<Option<Pairs>> {
    narrow.reset(sides.map(|side| side.len), false)?;
    if vectorized!(narrowing.fill(sides, narrow)) {
        return Ok(Some(count_exactly(narrow)));
    }
    let mut ties = 0;
    let mut recount = |leaf: Pairs, low: i32, high: i32| {
        ties += leaf.tied;
        let mut wide = (ties <= CHANCE_TIES).then(Partitioner::<K>::default)?;
        wide.reset(leaf.rows.map(|rows| rows as usize), false)
            .ok()?;
        for (class, side) in sides.iter().enumerate() {
            let is_inside =
                |key: &&K| narrowing.of(key.wide()).wrapping_sub(low) as u32 <= high.abs_diff(low);
            side.keys()
                .iter()
                .filter(is_inside)
                .for_each(|&key| wide.extend(class, &[key], &[]));
        }
        wide.begin();
        Some(count_exactly(&mut wide))
    };
    Ok(count_rest(narrow, &mut recount))
}

fn count_exactly<K: Key>(partitioner: &mut Partitioner<K>) -> Pairs {
    count_rest(partitioner, &mut |leaf, _, _| Some(leaf)).unwrap_or_default()
}

/// Settles a leaf that has tied pairs, given its bounds, or gives up.
type Settle<'a, K> = dyn FnMut(Pairs, K, K) -> Option<Pairs> + 'a;

fn count_rest<K: Key>(partitioner: &mut Partitioner<K>, settle: &mut Settle<K>) -> Option<Pairs> {
    vectorized!(simd => count_leaves(simd, partitioner, settle))
}

#[inline(always)]
fn count_leaves<S: Simd, K: Key>(
    simd: S,
    partitioner: &mut Partitioner<K>,
    settle: &mut Settle<K>,
) -> Option<Pairs> {
    let (lanes, one) = (Vector::<S, K>::LEN, one::<S, K>(simd));
    let is_small = |[negatives, positives]: ByClass<Side<K>>| {
        let (rows, pairs) = (
            negatives.len + positives.len,
            negatives.len.saturating_mul(positives.len),
        );
        pairs <= lanes * (rows.min(MAX_LEAF_ROWS) / 2 + SPLIT_STEPS)
    };
    let mut pairs = Pairs::default();
    while let Some(leaf) = partitioner.next_leaf(simd, is_small) {
        let (leaf, low, high) = match leaf {
            Leaf::Tied(tie) => (Pairs::of_tie(tie.rows), tie.key, tie.key),
            Leaf::Mixed { sides, low, high } => (compare_all(simd, one, sides), low, high),
        };
        pairs = pairs.then(if leaf.tied > 0 {
            settle(leaf, low, high)?
        } else {
            leaf
        });
    }
    Some(pairs)
}

/// Whether comparing all against all is quicker than filling a partitioner.
#[inline(always)]
pub(super) fn are_few<K>(sides: ByClass<Side<K>>) -> bool {
    sides[0].len * sides[1].len <= 4096
}

#[inline(always)]
pub(super) fn count_few<S: Simd, K: Key>(simd: S, sides: ByClass<Side<K>>) -> Pairs {
    compare_all(simd, one::<S, K>(simd), sides)
}

/// Compares each key of the rarer class with whole vectors of the other.
#[inline(always)]
fn compare_all<S: Simd, K: Key>(
    simd: S,
    one: Vector<S, K>,
    [negatives, positives]: ByClass<Side<K>>,
) -> Pairs {
    let positives_are_rarer = positives.len <= negatives.len;
    let (few, many) = match positives_are_rarer {
        true => (positives, negatives),
        false => (negatives, positives),
    };
    let (lanes, zero) = (
        Vector::<S, K>::LEN,
        Vector::<S, K>::splat(simd, K::truncate(0)),
    );
    let (mut all_below, mut all_above) = (zero, zero);
    let mut at = 0;
    while at < many.len && few.len > 0 {
        // Two vectors at once, or each addition would wait for the one before.
        let vectors = [
            load::<S, K>(simd, many.padded_keys, at),
            load::<S, K>(simd, many.padded_keys, at + lanes),
        ];
        let (mut below, mut above) = ([zero; 2], [zero; 2]);
        for &key in few.keys() {
            for (half, vector) in vectors.into_iter().enumerate() {
                tally::<S, K>(simd, &mut below[half], vector.simd_lt(key), one);
                tally::<S, K>(simd, &mut above[half], vector.simd_gt(key), one);
            }
        }
        for half in 0..2 {
            let valid = first_lanes::<S, K>(simd, many.len.saturating_sub(at));
            all_below += valid.select(below[half], zero);
            all_above += valid.select(above[half], zero);
            at += lanes;
        }
    }
    let (below, above) = (
        all_below.reduce_sum().wide() as u64,
        all_above.reduce_sum().wide() as u64,
    );
    Pairs {
        rows: [negatives.len as u64, positives.len as u64],
        won: u128::from(if positives_are_rarer { below } else { above }),
        tied: u128::from((few.len * many.len) as u64 - below - above),
    }
}
