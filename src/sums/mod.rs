//! Weighted sums of a [`Term`] over rows: the summary behind the error metrics.

mod math;
mod moments;
mod paired;
mod spread;
mod term;
#[cfg(test)]
mod tests;
mod total;
mod trapezoid;

pub use math::{ROUNDER, exp_and_exp_m1, ln_1p, ln_ratio};
pub use moments::Moments;
pub use paired::{Operands, Paired, Truth, largest, largest_of};
pub use spread::{Spread, spreads};
pub use term::{Domain, Term, sigmoid};
pub use total::{Total, lane_fold, lane_sum, total};
pub use trapezoid::{Trapezoid, trapezoid};

use crate::column::{BLOCK, Buffer, blocks};
use crate::fault::{Fault, Result};
use crate::{memory, parallel};

/// Below this, squares have begun to lose digits.
pub const MIN_SQUARE: f64 = 1e-290;

/// The fewest values worth handing to another thread.
const TASK_VALUES: usize = 16 * 1024;

/// Outputs summed in one task. Neighbours in a row-major matrix share cache lines.
const TASK_OUTPUTS: usize = 16;

/// The sum of each term. Every output has an equal share of `terms`, in order.
pub fn sums(outputs: &[Paired], terms: &[Term]) -> Result<Vec<f64>> {
    let shares = terms.chunks(terms.len() / outputs.len());
    sum_all(outputs, terms).map_err(|fault| first_fault(fault, outputs, shares))
}

/// Outputs are read in turn, so another may be bad in an earlier row than the one that failed.
#[cold]
pub fn first_fault<'a>(
    mut fault: Fault,
    outputs: &[Paired],
    shares: impl Iterator<Item = &'a [Term]>,
) -> Fault {
    for (output, terms) in outputs.iter().zip(shares) {
        for &term in terms {
            let Fault::Value { row, .. } = fault else {
                return fault;
            };
            let check = |rows| output.read(rows, |block| block.sum(term)).err();
            fault = blocks(0..row).find_map(check).unwrap_or(fault);
        }
    }
    fault
}

fn sum_all(outputs: &[Paired], terms: &[Term]) -> Result<Vec<f64>> {
    let (len, terms_each) = (outputs[0].rows(), terms.len() / outputs.len());
    let sum_part = |outputs: &[Paired], terms: &[Term], rows| {
        let mut totals = vec![Total::default(); terms.len()];
        for rows in blocks(rows) {
            let shares = terms.chunks(terms_each).zip(totals.chunks_mut(terms_each));
            for (output, (terms, totals)) in outputs.iter().zip(shares) {
                if let Some(sum) = output.sum_singles(rows.clone(), terms) {
                    totals[0] += sum;
                    continue;
                }
                output.read(rows.clone(), |block| {
                    for (&term, total) in terms.iter().zip(totals) {
                        accumulate(term, total, block.sum(term)?.into());
                    }
                    Ok(())
                })?;
            }
        }
        Ok(totals)
    };
    if len * outputs.len() < 4 * TASK_VALUES {
        let totals = sum_part(outputs, terms, 0..len)?;
        return Ok(totals.into_iter().map(Total::value).collect());
    }

    let width = outputs.len().min(TASK_OUTPUTS);
    let stripes = outputs.len().div_ceil(width);
    let task_rows = (TASK_VALUES / width.next_power_of_two())
        .max((len * (stripes - 1)) / 256)
        .min(len);
    let pieces: Vec<_> = parallel::pieces(len, task_rows).collect();
    let parts = parallel::map(0..pieces.len() * stripes, |task| {
        let first = task % stripes * width;
        let end = outputs.len().min(first + width);
        let terms = &terms[first * terms_each..end * terms_each];
        sum_part(&outputs[first..end], terms, pieces[task / stripes].clone())
    })?;
    let mut totals = memory::zeroed::<Total>(terms.len())?;
    for (index, part) in (0..terms.len()).cycle().zip(parts.into_iter().flatten()) {
        accumulate(terms[index], &mut totals[index], part);
    }
    memory::collect(totals.into_iter().map(Total::value))
}

/// Adds to the running total of a term.
#[inline(always)]
fn accumulate(term: Term, total: &mut Total, more: Total) {
    match term {
        Term::LargestError => *total = paired::largest(total.value(), more.value()).into(),
        _ => *total += more,
    }
}

/// The term of every row, unweighted, for one output after another.
pub fn values(outputs: &[Paired], term: Term) -> Result<Vec<f64>> {
    let len = outputs[0].rows();
    let mut values = memory::zeroed(len * outputs.len())?;
    let mut tasks = Vec::new();
    for (output, values) in outputs.iter().zip(values.chunks_mut(len)) {
        let pieces = parallel::ranges(0..len, TASK_VALUES).zip(values.chunks_mut(TASK_VALUES));
        tasks.extend(pieces.map(|(rows, values)| (output, rows, values)));
    }
    let max_threads = (len * outputs.len()).div_ceil(2 * TASK_VALUES);
    parallel::map_with(
        tasks.into_iter(),
        max_threads,
        |(), (output, rows, values)| {
            let mut buffer = Buffer::default();
            for (rows, values) in blocks(rows).zip(values.chunks_mut(BLOCK)) {
                output.read(rows, |block| {
                    values.copy_from_slice(block.values(term, &mut buffer)?);
                    Ok(())
                })?;
            }
            Ok(())
        },
    )
    .map_err(|fault| first_fault(fault, outputs, std::iter::repeat(&[term][..])))?;
    Ok(values)
}
