//! The pass over a score for each of three or more classes.

use std::ops::Range;

use super::best_class::{find_best, find_best_by_column};
use super::pass::{Part, Pass};
use super::rows::{Block, Classes};
use super::{Facts, ScoreType, Scoring};
use crate::column::{BLOCK, Buffer, Element, Owned, with_element};
use crate::fault::{Result, both, earliest};
use crate::metrics::{Stat, Value};
use crate::multiclass::{Ties, classes_ahead, margin, squared_distance, sum};
use crate::simd::vectorized;
use crate::sums::{Operands, Term, exp_and_exp_m1, ln_1p};
use crate::{memory, parallel};

/// A block of this many scores stays in cache as floats.
const BLOCK_SCORES: usize = 4096;

/// Working space for the rows of a block as floats, and for one number of each.
#[derive(Default)]
struct Floats {
    scores: Vec<f64>,
    probabilities: Vec<f64>,
    /// The probability of the true class, or for logits the loss itself.
    given: Vec<f64>,
    distances: Vec<f64>,
    margins: Vec<f64>,
    /// The highest probability.
    top: Vec<f64>,
}

impl Pass<'_> {
    pub(super) fn class_scores(
        &self,
        scoring: Scoring,
        rows: Range<usize>,
        part: &mut Part,
    ) -> Result<()> {
        with_element!(self.batch.scores.each()[0].dtype(), T => self.class_scores_of::<T>(scoring, rows, part))
    }

    fn class_scores_of<T: Element>(
        &self,
        scoring: Scoring,
        rows: Range<usize>,
        part: &mut Part,
    ) -> Result<()> {
        let (width, is_logit) = (scoring.columns, scoring.score_type == ScoreType::Logit);
        if self.plan.has_score_lanes() {
            let dtype = scoring.ranked_dtype(T::DTYPE);
            part.rows.scores = Some(Owned::with_room("y_score", dtype, rows.len() * width)?);
        }
        let has_bins = self.plan.overall.contains(&Stat::Bins);
        let has_losses = self.gathers_losses();
        let needs_floats = has_bins || has_losses || (is_logit && self.plan.has_score_lanes());
        let is_top = |stat: &Stat| matches!(stat, Stat::Sum(Value::AmongTop(..)));
        let needs_rows =
            needs_floats || self.plan.has_score_lanes() || self.plan.overall.iter().any(is_top);
        // The best class alone is found a column at a time, if that is how the scores lie.
        let by_row = needs_rows || self.batch.scores.are_adjacent();
        let block_rows = match BLOCK_SCORES / width {
            _ if !by_row => BLOCK,
            // One long row is in place even between ignored ones.
            0 if self.batch.scores.are_adjacent() => 1,
            rows => rows.clamp(16, BLOCK),
        };
        let (mut gathered, mut floats) = (Owned::default(), Floats::default());
        let (mut truth, mut predicted, mut best, mut weights, mut bins) = Default::default();
        for rows in parallel::ranges(rows, block_rows) {
            let scores = match by_row {
                true => self.batch.scores.by_row::<T>(rows.clone(), &mut gathered)?,
                false => &[],
            };
            let best = self.best_classes(scores, rows.clone(), &mut best, &mut part.facts);
            let labels = both(
                self.classes(0, rows.clone(), &mut truth),
                self.classes(1, rows.clone(), &mut predicted),
            );
            let (((truth, given), best), weights) =
                both(both(labels, best), self.weights(rows.clone(), &mut weights))?;
            let truth = truth.unwrap_or_default();
            if needs_floats {
                self.reduce(scoring, scores, truth, best, &mut floats, &mut part.facts)?;
            }
            match &mut part.rows.scores {
                Some(ranked) if is_logit => {
                    ranked.grow(scores.len()).copy_from_slice(&floats.scores)
                }
                Some(ranked) => ranked.grow(scores.len()).copy_from_slice(scores),
                None => {}
            }
            let hits = self.plan.overall.iter().filter_map(|stat| match *stat {
                Stat::Sum(value @ Value::AmongTop(places, ties)) => {
                    Some((value, among_top(scores, truth, places, ties)))
                }
                _ => None,
            });
            let hits: Vec<(Value, Vec<f64>)> = hits.collect();
            let of_true_class = |term, predicted| Operands {
                term,
                truth: &[1.0; BLOCK][..rows.len()],
                predicted,
            };
            let operands = |value| match value {
                Value::LogLoss if is_logit => Operands::given(&floats.given),
                Value::LogLoss => of_true_class(Term::LogLoss(T::DTYPE.epsilon()), &floats.given),
                Value::Hinge => of_true_class(Term::Hinge, &floats.margins),
                Value::Brier => Operands::given(&floats.distances),
                Value::Score => Operands::given(&floats.top),
                _ => {
                    let own = hits.iter().find(|(own, _)| *own == value);
                    Operands::given(&own.expect("every sum has its values").1)
                }
            };
            let bins = has_bins.then(|| {
                let mut is_right = Buffer::default();
                let is_right = is_right.fill(truth.iter().zip(best).map(|(t, p)| u8::from(t == p)));
                self.edges(scoring).cells(&floats.top, is_right, &mut bins)
            });
            let block = Block {
                ahead: Default::default(),
                len: rows.len(),
                classes: Classes::Codes([truth, given.unwrap_or(best)]),
                bins: bins.unwrap_or_default(),
                weights,
                operands: &operands,
            };
            part.add(&block, self.plan)?;
        }
        Ok(())
    }

    /// The first class with the highest score in each row, once all scores are known to be finite.
    /// Without `scores`, row after row, it reads the batch's columns.
    fn best_classes<'b, T: Element>(
        &self,
        scores: &[T],
        rows: Range<usize>,
        buffer: &'b mut Buffer<u32>,
        facts: &mut Facts,
    ) -> Result<&'b [u32]> {
        let columns = self.batch.scores.each();
        let best = buffer.fill(std::iter::repeat_n(0, rows.len()));
        let (low, high) = match (size_of::<T>(), scores) {
            (..=4, []) => find_best_by_column::<T, i32>(columns, rows.clone(), best),
            (_, []) => find_best_by_column::<T, i64>(columns, rows.clone(), best),
            (..=4, _) => vectorized!(find_best::<T, i32>(scores, columns.len(), best)),
            _ => vectorized!(find_best::<T, i64>(scores, columns.len(), best)),
        };
        // The key of a NaN lies beyond that of an infinity.
        let (low, high) = (T::from_key(low).float(), T::from_key(high).float());
        if !(low.is_finite() && high.is_finite()) {
            earliest(columns.iter().map(|own| own.require_finite(rows.clone())))?;
        }
        facts.outside_unit_range |= low < 0.0 || high > 1.0;
        facts.has_huge_integers |= !T::DTYPE.is_float() && high.max(-low) >= 2.0_f64.powi(53);
        Ok(best)
    }

    /// Works out the numbers of each row that the losses read. Logits become log probabilities.
    fn reduce<T: Element>(
        &self,
        scoring: Scoring,
        scores: &[T],
        truth: &[u32],
        best: &[u32],
        floats: &mut Floats,
        facts: &mut Facts,
    ) -> Result<()> {
        let width = scoring.columns;
        refill(&mut floats.scores, scores.iter().map(|score| score.float()))?;
        let each_row = |rows: &[f64], into: &mut Vec<f64>, reduce: fn(&[f64], usize) -> f64| {
            refill(
                into,
                rows.chunks_exact(width)
                    .zip(truth)
                    .map(|(row, &class)| reduce(row, class as usize)),
            )
        };
        if self.gathers(Value::Hinge) {
            each_row(&floats.scores, &mut floats.margins, margin)?;
        }
        let probabilities = if scoring.score_type == ScoreType::Logit {
            floats.log_softmax(width, best)?;
            each_row(&floats.scores, &mut floats.given, |row, class| -row[class])?;
            &floats.probabilities
        } else {
            let rows = floats.scores.chunks_exact(width);
            let is_one =
                |row: &[f64]| (sum(row, |score| score) - 1.0).abs() <= scoring.sum_tolerance;
            facts.sums_differ_from_one |=
                !vectorized!(rows.fold(true, |all, row| all & is_one(row)));
            each_row(&floats.scores, &mut floats.given, |row, class| row[class])?;
            &floats.scores
        };
        if self.gathers(Value::Brier) {
            each_row(probabilities, &mut floats.distances, squared_distance)?;
        }
        if self.plan.overall.contains(&Stat::Bins) {
            let rows = probabilities.chunks_exact(width).zip(best);
            refill(&mut floats.top, rows.map(|(row, &best)| row[best as usize]))?;
        }
        Ok(())
    }
}

/// For each row, 1 if its true class is among so many places.
fn among_top<T: Element>(scores: &[T], truth: &[u32], places: u32, ties: Ties) -> Vec<f64> {
    let mut hits = vec![0.0; truth.len()];
    let rows = scores.chunks_exact(scores.len() / truth.len()).zip(truth);
    vectorized!(for (hit, (row, &class)) in hits.iter_mut().zip(rows) {
        let ahead = match size_of::<T>() {
            ..=4 => classes_ahead::<T, i32>(row, class as usize, ties),
            _ => classes_ahead::<T, i64>(row, class as usize, ties),
        };
        *hit = f64::from(ahead < places);
    });
    hits
}

#[inline(always)]
fn refill(values: &mut Vec<f64>, more: impl ExactSizeIterator<Item = f64>) -> Result<()> {
    values.clear();
    memory::reserve(values, more.len())?;
    vectorized!(values.extend(more));
    Ok(())
}

impl Floats {
    /// The best class is left out of each sum, so that near-certain rows stay distinct.
    fn log_softmax(&mut self, width: usize, best: &[u32]) -> Result<()> {
        refill(&mut self.probabilities, self.scores.iter().copied())?;
        let (logits, powers) = (&mut self.scores[..], &mut self.probabilities[..]);
        let mut buffers = (Buffer::default(), Buffer::default());
        vectorized!({
            for (row, &best) in logits.chunks_exact_mut(width).zip(best) {
                let highest = row[best as usize];
                row.iter_mut()
                    .for_each(|logit| *logit = (*logit - highest).max(f64::MIN));
            }
            for index in 0..logits.len().min(powers.len()) {
                powers[index] = exp_and_exp_m1(logits[index]).0;
            }
            let others = buffers.0.fill(std::iter::repeat_n(0.0, best.len()));
            for ((row, &best), others) in powers.chunks_exact_mut(width).zip(best).zip(&mut *others)
            {
                row[best as usize] = 0.0;
                *others = sum(row, |power| power);
                row[best as usize] = 1.0;
                let share = (1.0 + *others).recip();
                row.iter_mut().for_each(|power| *power *= share);
            }
            let logs = buffers.1.fill_pairwise(
                others,
                others,
                #[inline(always)]
                |others, _| ln_1p(others),
            );
            for (row, &log) in logits.chunks_exact_mut(width).zip(&*logs) {
                row.iter_mut().for_each(|logit| *logit -= log);
            }
        });
        Ok(())
    }
}
