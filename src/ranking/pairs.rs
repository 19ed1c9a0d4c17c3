//! Counts the pairs of a positive and a negative row that the scores put in the right order. Their
//! share, with ties counting half, is exactly the trapezoid area under the unweighted ROC curve.

use fearless_simd::prelude::*;

use super::buckets::Buckets;
use super::key::{Key, with_key};
use super::partition::{Vector, first_lanes, load, one, tally};
use super::partitioner::{Leaf, Partitioner, Side};
use super::rank_table::{RankTable, Ranks, TableSpace};
use super::{ByClass, Scored, histogram, rare};
use crate::column::Stream;
use crate::fault::Result;
use crate::formulas;
use crate::simd::vectorized;

/// A part is compared all against all if that takes no more vector steps than a table would. These
/// are the steps that a table takes for each row, and to set up.
const TABLE_STEPS: [usize; 2] = [5, 300];
/// Keeps the count of such a part within 32-bit lanes.
const MAX_LEAF_ROWS: usize = 1 << 20;
/// A table with so many bytes of keys stays in the L2 cache.
const CACHED_BYTES: usize = 192 * 1024;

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

    /// The class `rarer` has `few` rows, and `ranks` places the `many` rows of the other class
    /// among them.
    pub(super) fn of_ranks(rarer: usize, few: usize, many: usize, ranks: Ranks) -> Self {
        let (mut rows, below, tied) = ([many as u64; 2], ranks.below.into(), ranks.tied.into());
        rows[rarer] = few as u64;
        let above = (few as u128 * many as u128).saturating_sub(below + tied);
        Self {
            rows,
            won: [below, above][rarer],
            tied,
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
            if let Some(pairs) = rare::pairs::<K>(self)? {
                return Ok(pairs);
            }
            let buckets = Buckets::<K>::new(self)?;
            buckets.map(0..buckets.count(), |partitioner, space, _| count(partitioner, space))?
        });
        Ok(parts.into_iter().fold(Pairs::default(), Pairs::then))
    }
}

/// Divides the rows until each part is tied, or suits a table, or is too small to need one.
pub(super) fn count<K: Key>(
    partitioner: &mut Partitioner<K>,
    space: &mut TableSpace<K>,
) -> Result<Pairs> {
    let fits = |[negatives, positives]: ByClass<Side<K>>| {
        negatives.len.min(positives.len) * size_of::<K>() <= CACHED_BYTES
    };
    let (mut pairs, is_bucket) = (Pairs::default(), partitioner.is_bucket);
    vectorized!(partitioner.begin());
    while let Some(leaf) = vectorized!(simd => partitioner.next_leaf(simd, fits)) {
        let own = match leaf {
            Leaf::Tied(tie) => Some(Pairs::of_tie(tie.rows)),
            Leaf::Mixed { sides, low, high } => {
                match vectorized!(simd => count_if_small(simd, sides)) {
                    None => count_by_table(sides, [low, high], is_bucket, space)?,
                    counted => counted,
                }
            }
        };
        match own {
            Some(own) => pairs = pairs.then(own),
            None => vectorized!(simd => partitioner.divide_last(simd)),
        }
    }
    Ok(pairs)
}

/// The class with fewer rows, its side, and the other side. A draw goes to the positives.
#[inline(always)]
fn rarer_first<K: Key>(sides: ByClass<Side<K>>) -> (usize, Side<K>, Side<K>) {
    let rarer = usize::from(sides[1].len <= sides[0].len);
    (rarer, sides[rarer], sides[1 - rarer])
}

/// `None` if the keys of the rarer class crowd together.
fn count_by_table<K: Key>(
    sides: ByClass<Side<K>>,
    bounds: [K; 2],
    is_bucket: bool,
    space: &mut TableSpace<K>,
) -> Result<Option<Pairs>> {
    let (rarer, few, many) = rarer_first(sides);
    let (few, many) = (few.keys(), many.keys());
    let rank = |table: RankTable<K>| table.ranks(many, Stream::default());
    let ranks = match space.evenly(few, bounds, is_bucket)? {
        Some(table) => rank(table),
        None => space.by_density(few)?.and_then(rank),
    };
    Ok(ranks.map(|ranks| Pairs::of_ranks(rarer, few.len(), many.len(), ranks)))
}

#[inline(always)]
fn count_if_small<S: Simd, K: Key>(simd: S, sides: ByClass<Side<K>>) -> Option<Pairs> {
    let (rows, pairs) = (
        sides[0].len + sides[1].len,
        sides[0].len.saturating_mul(sides[1].len),
    );
    let steps = TABLE_STEPS[0] * rows.min(MAX_LEAF_ROWS) + TABLE_STEPS[1];
    match pairs <= Vector::<S, K>::LEN * steps {
        true => Some(compare_all(simd, sides)),
        false => None,
    }
}

/// Whether comparing all against all is quicker than filling a partitioner.
#[inline(always)]
pub(super) fn are_few<K>(sides: ByClass<Side<K>>) -> bool {
    sides[0].len * sides[1].len <= 4096
}

/// Compares each key of the rarer class with whole vectors of the other.
#[inline(always)]
pub(super) fn compare_all<S: Simd, K: Key>(simd: S, sides: ByClass<Side<K>>) -> Pairs {
    let (rarer, few, many) = rarer_first(sides);
    let one = one::<S, K>(simd);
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
    // `Ranks::below` counts the pairs in which the rarer key is the lower, which is `above` here.
    let tied = (few.len * many.len) as u64 - below - above;
    Pairs::of_ranks(rarer, few.len, many.len, Ranks { below: above, tied })
}
