//! The outcome of each label of multilabel rows, such as a true positive, and how it is counted.

use crate::column::{BLOCK, Buffer};
use crate::formulas::Outcomes;
use crate::simd::vectorized;
use crate::sums::Total;

/// An outcome is also its slot among a class's counts.
pub(super) const TP: u8 = 0;
pub(super) const FP: u8 = 1;
pub(super) const FN: u8 = 2;
pub(super) const TN: u8 = 3;
pub(super) const IGNORED: u8 = 4;

#[inline(always)]
pub(super) fn outcome(is_true: u8, is_predicted: u8) -> u8 {
    TN - is_true - 2 * is_predicted
}

#[inline(always)]
pub(super) fn is_true(outcome: u8) -> u8 {
    u8::from(outcome == TP) | u8::from(outcome == FN)
}

#[inline(always)]
pub(super) fn of_row(row: &[u8]) -> Outcomes {
    let count = |wanted| row.iter().map(|&own| u32::from(own == wanted)).sum::<u32>();
    Outcomes {
        tp: count(TP).into(),
        fp: count(FP).into(),
        fn_: count(FN).into(),
        tn: count(TN).into(),
    }
}

#[inline(always)]
pub(super) fn add_row(counts: &mut [[Total; 4]], row: &[u8], weight: f64) {
    for (counts, &outcome) in counts.iter_mut().zip(row) {
        if let Some(slot) = counts.get_mut(usize::from(outcome)) {
            *slot += weight;
        }
    }
}

/// Adds rows that have an outcome for each of the labels that `counts` has.
pub(super) fn add_rows(counts: &mut [[Total; 4]], outcomes: &[u8], weights: Option<&[f64]>) {
    /// Few labels are counted several rows abreast, to fill the vectors.
    const MIN_LANES: usize = 64;
    let width = counts.len();
    if let Some(weights) = weights {
        let rows = outcomes.chunks(width).zip(weights);
        return rows.for_each(|(row, &weight)| add_row(counts, row, weight));
    }
    let (lanes, mut buffer) = (width * MIN_LANES.div_ceil(width), Buffer::default());
    for outcomes in outcomes.chunks(lanes * usize::from(u8::MAX)) {
        for (first, wanted) in (0..lanes)
            .step_by(BLOCK)
            .flat_map(|at| (0..4).map(move |own| (at, own)))
        {
            let tally = buffer.fill(std::iter::repeat_n(0_u8, lanes - first));
            vectorized!(for row in outcomes.chunks(lanes) {
                let labels = tally.iter_mut().zip(row.get(first..).unwrap_or_default());
                labels.for_each(|(count, &own)| *count += u8::from(own == wanted));
            });
            for tally in tally.chunks(width) {
                let labels = counts[first..].iter_mut().zip(tally);
                labels.for_each(|(counts, &count)| counts[usize::from(wanted)].count(count.into()));
            }
        }
    }
}
