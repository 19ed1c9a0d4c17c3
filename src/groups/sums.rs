//! Sums for each group.

use super::{Groups, TASK_ROWS};
use crate::column::{BLOCK, Buffer, Column, blocks};
use crate::fault::{Result, both};
use crate::sums::{Paired, Term, Total, accumulate};
use crate::{memory, parallel};

/// The sum of each term in each group: all groups for the first term, then for the next.
pub fn group_sums(output: &Paired, terms: &[Term], groups: Groups) -> Result<Vec<f64>> {
    let cells = terms.len() * groups.count;
    // Each task has a table of its own, which must stay small beside its share of the input.
    let task_rows = (output.rows() / 16).max(TASK_ROWS).max(4 * cells);
    let tables = parallel::map(parallel::pieces(output.rows(), task_rows), |rows| {
        let mut table = memory::zeroed::<Total>(cells)?;
        let (mut code_buffer, mut value_buffer) = (Buffer::default(), Buffer::default());
        for rows in blocks(rows) {
            let codes = groups.read(rows.clone(), &mut code_buffer)?;
            output.read(rows, |block| {
                let weights = block.weights.unwrap_or(&[1.0; BLOCK]);
                for (index, &term) in terms.iter().enumerate() {
                    let values = block.values(term, &mut value_buffer)?;
                    for ((&code, &value), &weight) in codes.iter().zip(values).zip(weights) {
                        let total = &mut table[code as usize * terms.len() + index];
                        match term {
                            _ if weight == 0.0 => {}
                            Term::LargestError => accumulate(term, total, value.into()),
                            _ => *total += value * weight,
                        }
                    }
                }
                Ok(())
            })?;
        }
        Ok(table)
    })?;
    let mut sums = memory::zeroed(cells)?;
    for (index, (&term, sums)) in terms.iter().zip(sums.chunks_mut(groups.count)).enumerate() {
        for (group, sum) in sums.iter_mut().enumerate() {
            let mut total = Total::default();
            tables
                .iter()
                .for_each(|table| accumulate(term, &mut total, table[group * terms.len() + index]));
            *sum = total.value();
        }
    }
    Ok(sums)
}

/// For each group: one of its values, the mean's offset from it, and the weighted sum of squares
/// about the mean. Kept apart, the first two hold a large mean without rounding it.
pub fn group_spreads(
    values: Column,
    weights: Option<Column>,
    groups: Groups,
) -> Result<[Vec<f64>; 3]> {
    #[derive(Clone, Copy, bytemuck::Zeroable)]
    struct Moments {
        centre: f64,
        offset: f64,
        weight: Total,
        sum: Total,
    }

    let mut table = memory::zeroed::<Moments>(groups.count)?;
    each_row(
        values,
        weights,
        groups,
        |group, [value, remainder], weight| {
            let moments = &mut table[group];
            if moments.weight.value() == 0.0 {
                moments.centre = value;
            }
            moments.weight += weight;
            moments.sum += weight * (value - moments.centre + remainder);
        },
    )?;
    for moments in table
        .iter_mut()
        .filter(|moments| moments.weight.value() != 0.0)
    {
        moments.offset = std::mem::take(&mut moments.sum).value() / moments.weight.value();
    }
    each_row(
        values,
        weights,
        groups,
        |group, [value, remainder], weight| {
            let moments = &mut table[group];
            let deviation = value - moments.centre + remainder - moments.offset;
            moments.sum += weight * deviation * deviation;
        },
    )?;
    let parts: [fn(&Moments) -> f64; 3] = [|m| m.centre, |m| m.offset, |m| m.sum.value()];
    let [centres, offsets, sums] = parts.map(|part| memory::collect(table.iter().map(part)));
    Ok([centres?, offsets?, sums?])
}

/// Visits each row's group, its value with what rounding took from it, and its weight.
fn each_row(
    values: Column,
    weights: Option<Column>,
    groups: Groups,
    mut visit: impl FnMut(usize, [f64; 2], f64),
) -> Result<()> {
    let (mut first, mut second, mut third) =
        (Buffer::default(), Buffer::default(), Buffer::default());
    for rows in blocks(0..values.len()) {
        let mut fourth = Buffer::default();
        let remainders = values
            .remainders(rows.clone(), &mut fourth)
            .unwrap_or(&[0.0; BLOCK]);
        let (codes, values) = both(
            groups.read(rows.clone(), &mut first),
            values.finite_floats(rows.clone(), &mut second),
        )?;
        let weights = match &weights {
            Some(weights) => weights.finite_floats(rows, &mut third)?,
            None => &[1.0; BLOCK],
        };
        for (row, &code) in codes.iter().enumerate() {
            visit(code as usize, [values[row], remainders[row]], weights[row]);
        }
    }
    Ok(())
}
