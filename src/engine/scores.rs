//! What the passes over one score a row share: checking scores, ranking them, and their losses.

use std::ops::Range;

use super::{Facts, ScoreType, Scoring};
use crate::column::{Buffer, Column, Dtype, Element, Owned, with_element};
use crate::fault::{Cause, Result};
use crate::metrics::Value;
use crate::simd::vectorized;
use crate::sums::{Operands, Term, sigmoid};

impl Scoring {
    pub(super) fn takes_difference(&self) -> bool {
        self.columns == 2 && self.score_type != ScoreType::Unstated
    }

    /// The dtype of the scores that are ranked, where the columns have this one.
    pub fn ranked_dtype(&self, dtype: Dtype) -> Dtype {
        let takes_softmax = self.columns > 2 && self.score_type == ScoreType::Logit;
        match dtype {
            _ if self.takes_difference() || takes_softmax => Dtype::F64,
            _ if self.low_is_positive && !dtype.is_float() => Dtype::I64,
            _ => dtype,
        }
    }

    /// Whether the scores that are ranked are the last column as it is.
    pub(super) fn ranks_column(&self) -> bool {
        self.columns <= 2 && !self.takes_difference() && !self.low_is_positive
    }
}

/// Working space for the losses of a block.
#[derive(Default)]
pub(super) struct Losses {
    targets: Buffer<f64>,
    probabilities: Buffer<f64>,
}

impl Losses {
    /// The scores, or with `needs_probabilities` those of logits; and the operands of each value.
    #[inline(always)]
    pub fn read<'b>(
        &'b mut self,
        scoring: Scoring,
        dtype: Dtype,
        truth: &[u8],
        scores: &'b [f64],
        needs_probabilities: bool,
    ) -> (&'b [f64], impl Fn(Value) -> Operands<'b> + Copy + use<'b>) {
        let is_logit = scoring.score_type == ScoreType::Logit;
        // A loss takes 1 for the class that a high score stands for.
        let flipped = u8::from(scoring.low_is_positive);
        let targets = truth.iter().map(|flag| f64::from(flag ^ flipped));
        let targets = &*vectorized!(self.targets.fill(targets));
        let probabilities = match is_logit && needs_probabilities {
            true => vectorized!(self.probabilities.fill_pairwise(
                scores,
                scores,
                #[inline(always)]
                |score, _| sigmoid(score)
            )),
            false => scores,
        };
        let operands = move |value| {
            let (term, predicted) = match value {
                Value::LogLoss if is_logit => (Term::LogitLoss, scores),
                Value::LogLoss => (Term::LogLoss(dtype.epsilon()), scores),
                Value::Brier => (Term::Brier, probabilities),
                Value::Hinge => (Term::Hinge, scores),
                _ => return Operands::given(probabilities),
            };
            Operands {
                term,
                truth: targets,
                predicted,
            }
        };
        (probabilities, operands)
    }
}

/// Requires the scores of a block to be finite, and notes what else they show.
#[inline(always)]
pub(super) fn check_scores(
    column: &Column,
    rows: Range<usize>,
    scores: &[f64],
    facts: &mut Facts,
) -> Result<()> {
    let all = || scores.iter();
    if vectorized!(all().fold(true, |all, score| all & (0.0..=1.0).contains(score))) {
        return Ok(());
    }
    facts.outside_unit_range = true;
    facts.has_huge_integers |= column
        .remainders(rows.clone(), &mut Buffer::default())
        .is_some();
    if vectorized!(all().fold(true, |all, score| all & score.is_finite())) {
        return Ok(());
    }
    let row = rows.start + all().take_while(|score| score.is_finite()).count();
    let cause = Cause::Outside("close enough to subtract");
    Err(column.fault(row.min(rows.end - 1), cause))
}

pub(super) fn integer(column: &Column, row: usize) -> i128 {
    match column.dtype() {
        Dtype::U64 => column.get::<u64>(row).into(),
        _ => column.label(row).unwrap_or_default().into(),
    }
}

/// Writes scores that are higher for the positives.
pub(super) fn write_ranked(
    scoring: Scoring,
    column: &Column,
    rows: Range<usize>,
    scores: &[f64],
    ranked: &mut Owned,
) -> Result<()> {
    if scoring.takes_difference() {
        ranked.grow(rows.len()).copy_from_slice(scores);
    } else if !scoring.low_is_positive {
        with_element!(column.dtype(), T => column.copy_to::<T>(rows.start, ranked.grow(rows.len())));
    } else if column.dtype().is_float() {
        with_element!(column.dtype(), T => {
            let slots = ranked.grow::<T>(rows.len());
            column.copy_to(rows.start, slots);
            vectorized!(slots.iter_mut().for_each(|slot| *slot = T::from_key(slot.key().wrapping_neg())));
        });
    } else {
        let too_large = |row| {
            column.fault(
                row,
                Cause::Outside("of a size below 2**63, where low scores mean positive"),
            )
        };
        for (slot, row) in ranked.grow::<i64>(rows.len()).iter_mut().zip(rows) {
            *slot = column
                .label(row)
                .ok()
                .and_then(i64::checked_neg)
                .ok_or_else(|| too_large(row))?;
        }
    }
    Ok(())
}
