//! The rows in order of score, for methods that need to know which row is where.

use fearless_simd::Simd;

use super::Scored;
use super::buckets::Buckets;
use super::partition::SLACK;
use super::partitioner::{Leaf, Partitioner};
use super::rank::{LEAF_ROWS, rank};
use crate::column::{Column, fill_blocks};
use crate::fault::Result;
use crate::memory;
use crate::simd::vectorized;

/// A row's number, and whether it is the last of those with its score.
#[derive(Clone, Copy, Debug, bytemuck::Zeroable)]
pub struct Ranked(u32);

impl Ranked {
    pub const MAX_ROWS: usize = 1 << 31;

    #[inline(always)]
    fn new(row: f64, ends_tie: bool) -> Self {
        Self((row as u32) << 1 | u32::from(ends_tie))
    }

    #[inline(always)]
    pub fn row(self) -> usize {
        (self.0 >> 1) as usize
    }

    #[inline(always)]
    pub fn ends_tie(self) -> bool {
        self.0 & 1 == 1
    }
}

/// From the highest score down. Row numbers travel through the partitioners in the place of
/// weights.
pub fn order(scores: Column) -> Result<Vec<Ranked>> {
    assert!(scores.len() <= Ranked::MAX_ROWS);
    let numbers = fill_blocks(scores.len(), |rows, numbers: &mut [f64]| {
        vectorized!(
            numbers
                .iter_mut()
                .zip(rows.start as i32..)
                .for_each(|(slot, row)| *slot = f64::from(row))
        );
        Ok(())
    })?;
    let scored = Scored::one_class(scores, Some(Column::new("", &numbers)));
    let buckets = Buckets::<i64>::new(&scored)?.gathering_ties();
    let mut order = memory::zeroed(scores.len())?;
    let mut rest = &mut order[..];
    let stretches: Vec<_> = buckets
        .sizes()
        .into_iter()
        .filter_map(|size| rest.split_off_mut(..size))
        .collect();
    buckets.map(stretches.into_iter(), |partitioner, (), stretch| {
        vectorized!(simd => order_bucket(simd, partitioner, stretch));
        Ok(())
    })?;
    Ok(order)
}

#[inline(always)]
fn order_bucket<S: Simd>(simd: S, partitioner: &mut Partitioner<i64>, mut rest: &mut [Ranked]) {
    partitioner.begin();
    while let Some(leaf) = partitioner.next_leaf(simd, |[rows, _]| rows.len <= LEAF_ROWS) {
        let is_tied = matches!(leaf, Leaf::Tied(_));
        let sides = partitioner.last_leaf();
        let rows = sides[0].weights().unwrap_or_default();
        let slots = rest.split_off_mut(..rows.len()).unwrap_or_default();
        if is_tied {
            for (index, (slot, &row)) in slots.iter_mut().zip(rows).enumerate() {
                *slot = Ranked::new(row, index + 1 == rows.len());
            }
            continue;
        }
        let (mut ranks, mut tied) = ([0; LEAF_ROWS + SLACK], [0_u8; LEAF_ROWS]);
        rank(simd, &sides, &mut ranks);
        let ranks = ranks[..rows.len()]
            .iter()
            .map(|&rank| rank as usize % LEAF_ROWS);
        ranks.clone().for_each(|rank| tied[rank] += 1);
        let sizes = tied;
        for (rank, &row) in ranks.zip(rows) {
            slots[rank + usize::from(sizes[rank] - tied[rank])] = Ranked::new(row, tied[rank] == 1);
            tied[rank] -= 1;
        }
    }
}
