//! Counts pairs where one class is rare, as in fraud, credit and clicks. Its keys make one table
//! that stays in cache, and all scores stream past that. No other score is copied.

use std::ops::Range;

use super::key::{Key, draw};
use super::partition::pick;
use super::rank_table::{Ranks, TableSpace};
use super::{Pairs, Scored};
use crate::column::{BLOCK, Buffer, Element, Stream, blocks, with_element};
use crate::fault::{Fault, Result};
use crate::simd::vectorized;
use crate::{memory, parallel};

/// One thread fills the table, so that must be a small part of the work.
const ROWS_FOR_EACH: usize = 16;
/// A table of more keys would outgrow the cache.
const MAX_KEYS: usize = 400 * 1024;
/// With fewer rows, the sample would cost more than it could save.
const MIN_ROWS: usize = 32 * 1024;
/// The fewest rows worth handing to another thread.
const TASK_ROWS: usize = 16 * BLOCK;

/// `None` unless a class is rare, and its scores suit a table.
pub fn pairs<K: Key>(scored: &Scored) -> Result<Option<Pairs>> {
    let (rows, most) = (scored.rows(), MAX_KEYS.min(scored.rows() / ROWS_FOR_EACH));
    let Some(rare) = rare_class(scored, most) else {
        return Ok(None);
    };
    let parts = parallel::map(
        parallel::pieces(rows, TASK_ROWS),
        |rows| with_element!(scored.scores.dtype(), T => keys_of_class::<T, K>(scored, rows, rare)),
    );
    // A bad score may come before this bad label, so the general method must find the first fault.
    let keys = match parts {
        Err(Fault::Value { .. }) => return Ok(None),
        parts => memory::concat(parts?)?,
    };
    let mut space = TableSpace::default();
    if !(1..=2 * most).contains(&keys.len()) {
        return Ok(None);
    }
    let Some(table) = space.by_density(&keys)? else {
        return Ok(None);
    };
    // Reading the labels again would take longer than ranking the rare keys among themselves.
    let parts = parallel::map(parallel::pieces(rows, TASK_ROWS), |rows| {
        let (mut all, mut buffer) = (Some(Ranks::default()), Buffer::default());
        for rows in blocks(rows) {
            let ahead = scored.scores.stream(rows.end);
            let own = table.ranks(scored.scores.keys(rows, &mut buffer)?, ahead);
            all = all.zip(own).map(|(all, own)| all + own);
        }
        Ok(all)
    })?;
    let all = parts
        .into_iter()
        .try_fold(Ranks::default(), |all, own| Some(all + own?));
    Ok(all
        .zip(table.ranks(&keys, Stream::default()))
        .map(|(all, own)| {
            // The caller's scores may have changed between the two passes.
            let others = Ranks {
                below: all.below.saturating_sub(own.below),
                tied: all.tied.saturating_sub(own.tied),
            };
            Pairs::of_ranks(usize::from(rare), keys.len(), rows - keys.len(), others)
        }))
}

/// The keys of the rows with this flag. The scores are not checked here.
fn keys_of_class<T: Element, K: Key>(
    scored: &Scored,
    rows: Range<usize>,
    flag: u8,
) -> Result<Vec<K>> {
    let (mut found, mut flags, mut scores) = (Vec::new(), Buffer::default(), Buffer::default());
    for rows in blocks(rows) {
        memory::reserve(&mut found, rows.len())?;
        let flags = scored.classes.flags(rows.clone(), &mut flags)?;
        let scores = scored.scores.block::<T>(rows, &mut scores);
        vectorized!(simd => pick(simd, scores, flags, flag, &mut found));
    }
    memory::collect(found.into_iter().map(|score| K::truncate(score.key())))
}

/// The flag of a class that has at most about so many rows, to judge by a sample.
fn rare_class(scored: &Scored, most: usize) -> Option<u8> {
    /// The sample holds about this many rows of a class that is only just rare enough.
    const EXPECTED: usize = 16;
    let (rows, classes) = (scored.rows(), scored.classes);
    if rows < MIN_ROWS {
        return None;
    }
    let mut met = [0; 2];
    for number in 0..EXPECTED * rows / most {
        met[usize::from(classes.labels.label(draw(number, rows)) == Ok(classes.positive))] += 1;
        if met[0].min(met[1]) > EXPECTED {
            return None;
        }
    }
    Some(u8::from(met[1] < met[0]))
}
