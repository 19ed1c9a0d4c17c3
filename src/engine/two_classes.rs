//! The pass over scores for two classes.

use std::ops::Range;

use super::bins::Edges;
use super::pass::{Part, Pass};
use super::rows::{Block, Classes};
use super::scores::{Losses, check_scores, integer, write_ranked};
use super::{Facts, Key, ScoreType, Scoring};
use crate::column::{Buffer, Column, Dtype, Element, Owned, Precision, blocks};
use crate::fault::{Cause, Fault, Result, both};
use crate::labels::Binary;
use crate::metrics::{Stat, Value};
use crate::simd::vectorized;
use crate::sums::{Paired, Term, Truth, lane_sum, largest_of};

impl Pass<'_> {
    /// The positive class's column comes last.
    fn positive_column(&self) -> &Column<'_> {
        &self.batch.scores.each()[self.batch.scores.width() - 1]
    }

    #[inline]
    pub(super) fn two_classes(
        &self,
        scoring: Scoring,
        rows: Range<usize>,
        part: &mut Part,
    ) -> Result<()> {
        let (plan, column) = (self.plan, self.positive_column());
        let dtype = if scoring.takes_difference() {
            Dtype::F64
        } else {
            column.dtype()
        };
        let has_bins = plan.overall.contains(&Stat::Bins);
        let edges = has_bins.then(|| self.edges(scoring));
        let has_losses = self.gathers_losses();
        let needs_probabilities = has_bins || self.gathers(Value::Score);
        if plan.has_score_lanes() && !scoring.ranks_column() {
            part.rows.scores = Some(Owned::with_room(
                "y_score",
                scoring.ranked_dtype(dtype),
                rows.len(),
            )?);
        }

        let (mut truth, mut predicted, mut bins) = Default::default();
        let (mut scores, mut weights, mut losses) =
            (Buffer::default(), Buffer::default(), Losses::default());
        for rows in blocks(rows) {
            let labels = both(
                self.flags(0, rows.clone(), &mut truth),
                self.flags(1, rows.clone(), &mut predicted),
            );
            let scores = self.binary_scores(scoring, rows.clone(), &mut scores, &mut part.facts);
            let (((truth, given), scores), weights) = both(
                both(labels, scores),
                self.weights(rows.clone(), &mut weights),
            )?;
            let (truth, mut cut) = (truth.unwrap_or_default(), Buffer::default());
            let predicted = match given {
                Some(given) => note_extremes(given, scores, &mut part.facts),
                None => self.beyond_boundary(scoring, column, rows.clone(), scores, &mut cut),
            };
            if let Some(weights) = weights.filter(|_| has_bins || plan.has_score_lanes()) {
                let counts = self.batch.counts.map(|all| &all[rows.clone()]);
                note_norms(truth, weights, counts, &mut part.facts);
            }
            if let Some(ranked) = &mut part.rows.scores {
                write_ranked(scoring, column, rows.clone(), scores, ranked)?;
            }

            let of_losses = &truth[..if has_losses { truth.len() } else { 0 }];
            let (probabilities, operands) =
                losses.read(scoring, dtype, of_losses, scores, needs_probabilities);
            let block = Block {
                len: rows.len(),
                classes: Classes::Flags([truth, predicted]),
                bins: edges
                    .as_ref()
                    .map_or(&[], |edges| edges.cells(probabilities, truth, &mut bins)),
                weights,
                operands: &operands,
                ahead: [&self.batch.truth.codes, column].map(|own| own.stream(rows.end)),
            };
            part.add(&block, plan)?;
        }
        Ok(())
    }

    /// As [`Pass::classes`]. One or two labels that are numbers are compared in their own dtype.
    #[inline]
    fn flags<'b>(
        &self,
        side: usize,
        rows: Range<usize>,
        buffer: &'b mut Buffer<u8>,
    ) -> Result<Option<&'b [u8]>> {
        let Some(coder) = &self.coders[side] else {
            return Ok(None);
        };
        let (keys, classes) = (&self.labels.keys, &self.labels.class_of[..]);
        if let ([0, 1] | [1, 0] | [1], None) = (classes, &coder.column.names) {
            let label = |class| classes.iter().position(|&own| own == class).unwrap_or(0);
            if let (Key::Int(negative), Key::Int(positive)) =
                (keys.get(label(0)), keys.get(label(1)))
            {
                let binary = Binary {
                    labels: coder.column.codes,
                    positive,
                    negative: Some(negative),
                };
                return binary.flags(rows, buffer).map(Some);
            }
        }
        let mut codes = Buffer::default();
        let codes = self.classes(side, rows, &mut codes)?.unwrap_or_default();
        Ok(Some(vectorized!(
            buffer.fill(codes.iter().map(|&code| code as u8))
        )))
    }

    /// One finite score for each row, on the user's scale.
    #[inline]
    fn binary_scores<'b>(
        &'b self,
        scoring: Scoring,
        rows: Range<usize>,
        buffer: &'b mut Buffer<f64>,
        facts: &mut Facts,
    ) -> Result<&'b [f64]> {
        let column = self.positive_column();
        let scores = match self.batch.scores.each() {
            [other, _] if scoring.takes_difference() => {
                difference(*column, *other, rows.clone(), buffer)?
            }
            _ => column.floats(rows.clone(), buffer),
        };
        let mut checked = check_scores(column, rows.clone(), scores, facts);
        if let ([other, _], false) = (self.batch.scores.each(), scoring.takes_difference()) {
            checked = both(
                checked,
                require_sum_of_one(scores, other, rows, scoring.sum_tolerance),
            )
            .map(drop);
        }
        checked.map(|()| scores)
    }

    /// The bins of the probabilities. Those that are worked out here have no rounding to allow for.
    pub(super) fn edges(&self, scoring: Scoring) -> Edges<'_> {
        Edges {
            bins: self.plan.settings.bins,
            listed: self.plan.settings.edges.as_deref(),
            precision: match scoring.score_type {
                ScoreType::Unstated => self.batch.precision,
                _ => Precision::Double,
            },
        }
    }

    #[inline]
    pub(super) fn beyond_boundary<'b>(
        &self,
        scoring: Scoring,
        column: &Column,
        rows: Range<usize>,
        scores: &[f64],
        buffer: &'b mut Buffer<u8>,
    ) -> &'b [u8] {
        const MAX_EXACT: i128 = 1 << (f64::MANTISSA_DIGITS - 1);
        let (whole, is_low) = (scoring.whole_boundary, scoring.low_is_positive);
        let boundary = match column.dtype().is_float() {
            _ if scoring.takes_difference() => scoring.boundary,
            true => self.batch.precision.round(scoring.boundary),
            false if whole.abs() <= MAX_EXACT => whole as f64,
            false => {
                let sign = if is_low { -1 } else { 1 };
                let is_beyond = |row| u8::from(sign * integer(column, row) > sign * whole);
                return buffer.fill(rows.map(is_beyond));
            }
        };
        match is_low {
            true => {
                vectorized!(buffer.fill(scores.iter().map(|&score| u8::from(score < boundary))))
            }
            false => {
                vectorized!(buffer.fill(scores.iter().map(|&score| u8::from(score > boundary))))
            }
        }
    }
}

fn difference<'b>(
    own: Column,
    other: Column,
    rows: Range<usize>,
    buffer: &'b mut Buffer<f64>,
) -> Result<&'b [f64]> {
    let paired = Paired {
        truth: Truth::Values(own),
        predicted: other,
        weights: None,
    };
    paired.read(rows, |block| {
        let mut errors = Buffer::default();
        Ok(&*buffer.fill(block.values(Term::Error(0.0), &mut errors)?.iter().copied()))
    })
}

fn require_sum_of_one(
    scores: &[f64],
    other: &Column,
    rows: Range<usize>,
    tolerance: f64,
) -> Result<()> {
    let mut buffer = Buffer::default();
    let sums = scores
        .iter()
        .zip(other.floats(rows.clone(), &mut buffer))
        .map(|(own, other)| own + other);
    let is_one = |sum: f64| (sum - 1.0).abs() <= tolerance;
    if vectorized!(sums.clone().fold(true, |all, sum| all & is_one(sum))) {
        return Ok(());
    }
    match rows.zip(sums).find(|&(_, sum)| !is_one(sum)) {
        Some((row, sum)) if other.float(row).is_finite() => Err(Fault::Value {
            argument: other.name(),
            row,
            value: sum,
            cause: Cause::BadSum,
        }),
        Some((row, _)) => Err(other.fault(row, Cause::NotFinite)),
        None => Ok(()),
    }
}

fn note_extremes<'a>(predicted: &'a [u8], scores: &[f64], facts: &mut Facts) -> &'a [u8] {
    for class in 0..2 {
        let keys = predicted
            .iter()
            .zip(scores)
            .map(|(&flag, score)| (usize::from(flag) == class, score.key()));
        let widen = |(low, high): (i64, i64), (is_own, key): (bool, i64)| {
            (
                low.min(if is_own { key } else { i64::MAX }),
                high.max(if is_own { key } else { i64::MIN }),
            )
        };
        let (low, high) = vectorized!(keys.fold((i64::MAX, i64::MIN), widen));
        if low <= high {
            facts.lowest[class] = facts.lowest[class].min(f64::from_key(low));
            facts.highest[class] = facts.highest[class].max(f64::from_key(high));
        }
    }
    predicted
}

fn note_norms(truth: &[u8], weights: &[f64], counts: Option<&[f64]>, facts: &mut Facts) {
    let mut buffer = Buffer::default();
    let weights = counts.map_or(weights, |counts| {
        buffer.fill_pairwise(weights, counts, |weight, count| weight / count.sqrt())
    });
    // Relative to the largest, no weight's square can overflow.
    let largest = largest_of(weights).abs().max(f64::MIN_POSITIVE);
    let unit = largest.recip();
    for (class, norm) in (0..).zip(&mut facts.weight_norms) {
        let square = |flag: u8, weight: f64| {
            if flag == class {
                (weight * unit) * (weight * unit)
            } else {
                0.0
            }
        };
        *norm = norm.hypot(vectorized!(lane_sum(truth, weights, square)).sqrt() * largest);
    }
}
