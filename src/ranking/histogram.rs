//! Scores of one or two bytes take so few values that counting each beats storing them.

use super::{Pairs, Scored};
use crate::column::blocks;
use crate::fault::Result;
use crate::{memory, parallel};

fn values(scored: &Scored) -> usize {
    1 << (8 * scored.scores.dtype().size())
}

pub fn suits(scored: &Scored) -> bool {
    scored.scores.dtype().size() <= 2 && scored.rows() >= 8 * values(scored)
}

pub fn pairs(scored: &Scored) -> Result<Pairs> {
    let (rows, values) = (scored.rows(), values(scored));
    // The tables together stay smaller than the scores.
    let task_rows = (rows / 32).max(16 * values).max(32 * 1024);
    let tables = parallel::map(parallel::pieces(rows, task_rows), |rows| {
        let mut table = memory::zeroed::<[usize; 2]>(values)?;
        for rows in blocks(rows) {
            scored.read::<i32>(rows, |block| {
                for (&key, &flag) in block.keys.iter().zip(block.flags) {
                    table[(key + values as i32 / 2) as usize][usize::from(flag & 1)] += 1;
                }
            })?;
        }
        Ok(table)
    })?;
    let rows_at =
        |value: usize| [0, 1].map(|class| tables.iter().map(|table| table[value][class]).sum());
    let ties = (0..values).rev().map(|value| Pairs::of_tie(rows_at(value)));
    Ok(ties.fold(Pairs::default(), Pairs::then))
}
