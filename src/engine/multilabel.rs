//! The pass over rows that each have several labels. An entry is one label of one row, and is read
//! as a row of two classes would be.

use std::ops::Range;

use super::outcomes::{self, IGNORED};
use super::pass::{Part, Pass};
use super::rows::{Block, Classes};
use super::scores::{Losses, check_scores, write_ranked};
use super::{Facts, Scoring};
use crate::column::{BLOCK, Buffer, Column, Owned, blocks, with_element};
use crate::fault::{Cause, Result, both};
use crate::labels::Binary;
use crate::metrics::{Metric, Stat, Value};
use crate::ranking::{Discounts, GainScratch, Measure, Scored};
use crate::simd::vectorized;
use crate::sums::Operands;
use crate::{memory, parallel};

/// So many entries stay in cache, and are enough rows for counting to pay.
const BLOCK_ENTRIES: usize = 32 * BLOCK;
const ZERO_OR_ONE: &str = "0 or 1, for each label";

/// The entries of some rows, row after row.
struct Flattened<'a> {
    truth: Column<'a>,
    predicted: Option<Column<'a>>,
    scores: Option<Column<'a>>,
}

/// What is worked out for the entries of some rows.
#[derive(Default)]
struct EntryValues {
    outcomes: Vec<u8>,
    /// Scores that are higher for a true label.
    ranked: Owned,
    /// The log loss and the Brier score, if they are gathered.
    losses: [Vec<f64>; 2],
}

const LOSSES: [Value; 2] = [Value::LogLoss, Value::Brier];

impl Pass<'_> {
    pub(super) fn multilabel(&self, rows: Range<usize>, part: &mut Part) -> Result<()> {
        let (plan, width) = (self.plan, self.batch.several[0].width());
        if let (Some(scoring), true) = (plan.schema.scoring, plan.has_score_lanes()) {
            let dtype = scoring.ranked_dtype(self.batch.scores.each()[0].dtype());
            part.rows.scores = Some(Owned::with_room("y_score", dtype, rows.len() * width)?);
        }
        let (mut spaces, mut found) = (<[Owned; 3]>::default(), EntryValues::default());
        for rows in parallel::ranges(rows, (BLOCK_ENTRIES / width).clamp(1, BLOCK)) {
            let mut buffer = Buffer::default();
            let values = self.entries(rows.clone(), &mut spaces).and_then(|entries| {
                self.read_entries(&entries, &mut found, &mut part.facts)?;
                self.row_values(&entries, &found)
            });
            let values = values.map_err(|fault| fault.map_row(|entry| rows.start + entry / width));
            let (values, weights) = both(values, self.weights(rows.clone(), &mut buffer))?;
            if plan.masks_entries() {
                let ignored = |own: &[u8]| memchr::memchr_iter(IGNORED, own).count() as u64;
                part.facts.ignored += match self.batch.counts {
                    None => ignored(&found.outcomes),
                    Some(counts) => {
                        let each = found.outcomes.chunks(width).zip(&counts[rows.clone()]);
                        each.map(|(own, &count)| ignored(own) * count as u64).sum()
                    }
                };
            }
            if let Some(ranked) = &mut part.rows.scores {
                let more = &found.ranked;
                with_element!(more.dtype(), T => more.whole().copy_to::<T>(0, ranked.grow(more.len())));
            }
            let operands = |wanted| {
                let own = values.iter().find(|(value, _)| *value == wanted);
                Operands::given(&own.expect("every sum has its values").1)
            };
            let block = Block {
                ahead: Default::default(),
                len: rows.len(),
                classes: Classes::Outcomes(&found.outcomes),
                bins: &[],
                weights,
                operands: &operands,
            };
            part.add(&block, plan)?;
        }
        Ok(())
    }

    fn entries<'b>(
        &'b self,
        rows: Range<usize>,
        spaces: &'b mut [Owned; 3],
    ) -> Result<Flattened<'b>> {
        let ([truth, predicted], [first, second, third]) = (&self.batch.several, spaces);
        let [predicted, scores] = [(predicted, second), (&self.batch.scores, third)]
            .map(|(all, space)| (all.width() > 0).then(|| all.entries(rows.clone(), space)));
        Ok(Flattened {
            truth: truth.entries(rows, first)?,
            predicted: predicted.transpose()?,
            scores: scores.transpose()?,
        })
    }

    /// Checks the entries, and fills `found`.
    fn read_entries(
        &self,
        entries: &Flattened,
        found: &mut EntryValues,
        facts: &mut Facts,
    ) -> Result<()> {
        let (len, scoring) = (entries.truth.len(), self.plan.schema.scoring);
        found.outcomes.clear();
        found.losses.iter_mut().for_each(Vec::clear);
        memory::reserve(&mut found.outcomes, len)?;
        if let Some((scoring, scores)) = scoring.zip(entries.scores) {
            found
                .ranked
                .reset(scoring.ranked_dtype(scores.dtype()), len)?;
            found.ranked.truncate(0);
        }
        let [mut ignored, mut truth, mut given, mut cut] = Default::default();
        for own in blocks(0..len) {
            let ignored = self.ignored_entries(entries.truth, own.clone(), &mut ignored)?;
            let truth = match self.plan.is_graded {
                true => relevant(entries.truth, own.clone(), &mut truth),
                false => indicators(entries.truth, own.clone(), ignored, &mut truth),
            };
            let given = entries
                .predicted
                .map(|all| indicators(all, own.clone(), ignored, &mut given));
            let (truth, given) = both(truth, given.transpose())?;
            let cut = scoring.zip(entries.scores).map(|(scoring, all)| {
                let scores = without_ignored(all.slice(own.clone()), ignored)?;
                let scores = scores.as_ref().map_or(all.slice(own.clone()), Owned::whole);
                self.read_scores(scoring, scores, truth, found, facts, &mut cut)
                    .map_err(|fault| fault.map_row(|entry| own.start + entry))
            });
            let predicted = given.or(cut.transpose()?).unwrap_or_default();
            let outcome = |((&truth, &predicted), &is_ignored)| match is_ignored {
                0 => outcomes::outcome(truth, predicted),
                _ => IGNORED,
            };
            let outcomes = truth.iter().zip(predicted).zip(ignored).map(outcome);
            vectorized!(found.outcomes.extend(outcomes));
        }
        Ok(())
    }

    fn ignored_entries<'b>(
        &self,
        truth: Column,
        entries: Range<usize>,
        buffer: &'b mut Buffer<u8>,
    ) -> Result<&'b [u8]> {
        match self.plan.settings.ignored_number() {
            Some(label) => Binary::any_other(truth, label).flags(entries, buffer),
            None => Ok(&[0; BLOCK][..entries.len()]),
        }
    }

    /// Checks at most a block of scores and adds them to `found`. Returns which labels they
    /// predict.
    fn read_scores<'b>(
        &self,
        scoring: Scoring,
        column: Column,
        truth: &[u8],
        found: &mut EntryValues,
        facts: &mut Facts,
        predicted: &'b mut Buffer<u8>,
    ) -> Result<&'b [u8]> {
        let (all, mut floats, mut losses) = (0..column.len(), Buffer::default(), Losses::default());
        let scores = column.floats(all.clone(), &mut floats);
        check_scores(&column, all.clone(), scores, facts)?;
        write_ranked(scoring, &column, all.clone(), scores, &mut found.ranked)?;
        if LOSSES.iter().any(|&loss| self.gathers(loss)) {
            let (_, operands) = losses.read(scoring, column.dtype(), truth, scores, true);
            for (loss, terms) in LOSSES.into_iter().zip(&mut found.losses) {
                memory::reserve(terms, truth.len())?;
                terms.extend_from_slice(operands(loss).values(&mut Buffer::default()));
            }
        }
        Ok(self.beyond_boundary(scoring, &column, all, scores, predicted))
    }

    /// Each value that the plan adds up, for each row.
    fn row_values(
        &self,
        entries: &Flattened,
        found: &EntryValues,
    ) -> Result<Vec<(Value, Vec<f64>)>> {
        let width = self.batch.several[0].width();
        let rows = || found.outcomes.chunks_exact(width);
        let of_outcomes = |formula: &dyn Fn(crate::formulas::Outcomes) -> f64| {
            memory::collect(rows().map(|row| formula(vectorized!(outcomes::of_row(row)))))
        };
        let of_losses = |terms: &[f64]| {
            memory::collect(rows().zip(terms.chunks(width)).map(|(row, terms)| {
                let kept = |(&outcome, &term)| if outcome == IGNORED { 0.0 } else { term };
                row.iter().zip(terms).map(kept).sum()
            }))
        };
        let of_rows = |value| match value {
            Value::AllRight => of_outcomes(&|row| f64::from(row.fp + row.fn_ == 0.0)),
            Value::AnyWrong => of_outcomes(&|row| f64::from(row.fp + row.fn_ > 0.0)),
            Value::OfLabels(metric, parameter) => {
                of_outcomes(&|row| Metric::of_labels(metric).or_zero(row, parameter))
            }
            Value::LogLoss => of_losses(&found.losses[0]),
            Value::Brier => of_losses(&found.losses[1]),
            _ => rankings(value, entries.truth, found, width),
        };
        let sums = self.plan.overall.iter().filter_map(|stat| match *stat {
            Stat::Sum(value) => Some(of_rows(value).map(|values| (value, values))),
            _ => None,
        });
        memory::try_collect(sums)
    }
}

/// The flags of entries that must be 0 or 1, unless they are ignored.
fn indicators<'b>(
    labels: Column,
    entries: Range<usize>,
    ignored: &[u8],
    buffer: &'b mut Buffer<u8>,
) -> Result<&'b [u8]> {
    let plain = Binary {
        labels,
        positive: 1,
        negative: Some(0),
    };
    let (ones, are_all_plain) = plain.unchecked_flags(entries.clone(), buffer);
    if !are_all_plain {
        let mut buffer = Buffer::default();
        let zeros = Binary::any_other(labels, 0).flags(entries.clone(), &mut buffer)?;
        let is_stray = |at: usize| ones[at] | zeros[at] | ignored[at] == 0;
        if vectorized!((0..ones.len()).fold(false, |any, at| any | is_stray(at))) {
            let at = (0..ones.len()).find(|&at| is_stray(at)).unwrap_or(0);
            return Err(labels.fault(entries.start + at, Cause::Outside(ZERO_OR_ONE)));
        }
    }
    Ok(ones)
}

fn relevant<'b>(
    relevance: Column,
    entries: Range<usize>,
    buffer: &'b mut Buffer<u8>,
) -> Result<&'b [u8]> {
    let mut floats = Buffer::default();
    let grades = relevance.finite_floats(entries, &mut floats)?;
    Ok(buffer.fill(grades.iter().map(|&grade| u8::from(grade > 0.0))))
}

/// A copy with zeros for the ignored entries, if there are any, so that those pass every check.
fn without_ignored(scores: Column, ignored: &[u8]) -> Result<Option<Owned>> {
    if !ignored.contains(&1) {
        return Ok(None);
    }
    let mut copy = Owned::copy_of(&scores)?;
    with_element!(scores.dtype(), T => {
        let (values, zero) = (copy.values_mut::<T>(), bytemuck::Zeroable::zeroed());
        let entries = values.iter_mut().zip(ignored);
        entries.for_each(|(score, &is_ignored)| *score = if is_ignored == 0 { *score } else { zero });
    });
    Ok(Some(copy))
}

/// How each row's scores order those of its labels that are not ignored.
fn rankings(value: Value, truth: Column, found: &EntryValues, width: usize) -> Result<Vec<f64>> {
    let places = match value {
        Value::Gain(places) | Value::NormalizedGain(places) => width.min(places as usize),
        _ => 0,
    };
    let (discounts, mut scratch) = (Discounts::new(places, 2.0, true)?, GainScratch::default());
    let (all_scores, mut kept) = (found.ranked.whole(), Vec::new());
    let flags = memory::collect(found.outcomes.iter().map(|&own| outcomes::is_true(own)))?;
    let all_flags = Column::new("y_true", &flags);
    memory::reserve(&mut kept, width)?;
    memory::try_collect(parallel::ranges(0..flags.len(), width).map(|entries| {
        kept.clear();
        kept.extend(
            entries
                .filter(|&at| found.outcomes[at] != IGNORED)
                .map(|at| at as u32),
        );
        let (relevance, scores) = (truth.picked(&kept), all_scores.picked(&kept));
        let scored = Scored {
            classes: Binary::any_other(all_flags.picked(&kept), 1),
            scores,
            weights: None,
        };
        let measured = match value {
            _ if kept.is_empty() => Ok(f64::from(value == Value::LabelPrecision)),
            Value::Gain(_) => discounts.gain(relevance, scores, &mut scratch),
            Value::NormalizedGain(_) => discounts.normalized_gain(relevance, scores, &mut scratch),
            Value::Coverage => scored.measure_labels(Measure::Coverage),
            Value::Misranked => scored.measure_labels(Measure::Misranked),
            _ => scored.measure_labels(Measure::AveragePrecision),
        };
        measured.map_err(|fault| fault.map_row(|at| kept[at] as usize))
    }))
}
