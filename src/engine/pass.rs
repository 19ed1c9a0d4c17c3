//! The one pass over a batch. Each block is read and checked once, and feeds every statistic while
//! it is in cache. Nothing here changes the accumulator.

use std::ops::Range;

use super::keys::{Coder, UNKNOWN};
use super::labels::Labels;
use super::rows::{Block, Classes};
use super::{Batch, Facts, Key, Plan, Rows, Task, Totals};
use crate::column::{BLOCK, Buffer, Column, Precision, blocks};
use crate::fault::{Cause, Result, both, earliest};
use crate::labels::{Counts, Labelled};
use crate::metrics::{Stat, Value};
use crate::parallel;
use crate::simd::vectorized;
use crate::sums::{Operands, Paired, Truth};

/// The fewest values worth handing to another thread.
const TASK_VALUES: usize = 32 * BLOCK;
/// Above this, floats cannot hold every integer.
const EXACT_TRUTH_RULE: &str = "within 2**53, for a quantile of the truth";

pub(super) struct Pass<'a> {
    pub plan: &'a Plan,
    pub batch: &'a Batch<'a>,
    pub labels: &'a Labels,
    /// The coders of the true and the predicted labels.
    pub coders: [Option<Coder<'a>>; 2],
}

/// What one task found in its rows.
pub(super) struct Part {
    pub totals: Totals,
    /// The counts of the classes, numbered as in the accumulator. Scores for two classes and
    /// multilabel rows are counted in `totals` instead.
    pub counts: Option<Counts>,
    pub facts: Facts,
    pub rows: Rows,
    /// The relevance of each row of a query, or nothing if a byte cannot hold them all.
    pub grades: Vec<u8>,
    /// How many rows the task has.
    pub len: usize,
}

impl Part {
    /// Returns false if a value may be bad.
    #[inline]
    pub fn add(&mut self, block: &Block, plan: &Plan) -> Result<bool> {
        self.add_output(0, block, plan)
    }

    /// The outputs of the same rows must come in order.
    #[inline]
    fn add_output(&mut self, output: usize, block: &Block, plan: &Plan) -> Result<bool> {
        if output == 0 {
            self.rows.push(block, plan, self.len)?;
        }
        self.rows.push_values(output, block, plan, self.len)?;
        Ok(self.totals.add(output, block))
    }
}

impl<'a> Pass<'a> {
    pub fn new(plan: &'a Plan, batch: &'a Batch<'a>, labels: &'a Labels) -> Result<Self> {
        let coder = |column: Option<&'a _>| {
            let of_labels = column.filter(|_| plan.schema.has_label_keys());
            of_labels
                .map(|column| labels.keys.coder(column))
                .transpose()
        };
        let coders = [coder(Some(&batch.truth))?, coder(batch.predicted.as_ref())?];
        Ok(Self {
            plan,
            batch,
            labels,
            coders,
        })
    }

    #[inline]
    pub fn run(&self, rows: Range<usize>) -> Result<Vec<Part>> {
        if let Some(labelled) = self.countable() {
            return self.count_in_place(labelled).map(|part| vec![part]);
        }
        // Each output has totals of its own, which a task must have the rows to repay.
        let fewest = if self.plan.schema.outputs > 1 {
            BLOCK
        } else {
            16
        };
        // So has each class, and a large batch has tasks to spare.
        let fewest = fewest.max(BLOCK.min(rows.len() / 128));
        let task_rows = (TASK_VALUES / self.batch.width()).max(fewest);
        if rows.len() <= task_rows {
            return self.part(rows).map(|part| vec![part]);
        }
        // A table of counts for each task must stay small beside its rows.
        let task_rows = task_rows.max(8 * self.labels.open_classes(self.plan));
        let tasks = parallel::pieces(rows.len(), task_rows);
        parallel::map(tasks, |own| {
            self.part(rows.start + own.start..rows.start + own.end)
        })
    }

    pub fn start(&self, len: usize) -> Result<Part> {
        let classes = match self.plan.schema.task {
            Task::Multilabel(labels) => labels,
            _ if self.plan.schema.has_binary_scores() => 2,
            _ => 0,
        };
        Ok(Part {
            totals: Totals::new(&self.plan.overall, self.plan, 1, classes)?,
            counts: None,
            facts: Facts {
                has_other_than_bfloat16: self.batch.precision != Precision::Bfloat16,
                ..Facts::default()
            },
            rows: Rows::default(),
            grades: Vec::new(),
            len,
        })
    }

    fn part(&self, rows: Range<usize>) -> Result<Part> {
        let mut part = self.start(rows.len())?;
        let schema = &self.plan.schema;
        match schema.scoring {
            _ if schema.task == Task::Amounts => {
                for rows in blocks(rows) {
                    let mut outputs = 0..schema.outputs;
                    outputs.try_for_each(|output| self.amounts(output, rows.clone(), &mut part))?;
                }
            }
            Some(scoring) if schema.task == Task::Queries => {
                self.queries(scoring, rows, &mut part)?
            }
            _ if schema.is_multilabel() => self.multilabel(rows, &mut part)?,
            None => blocks(rows).try_for_each(|rows| self.predicted_labels(rows, &mut part))?,
            Some(scoring) if scoring.columns <= 2 => self.two_classes(scoring, rows, &mut part)?,
            Some(scoring) => self.class_scores(scoring, rows, &mut part)?,
        }
        if let Classes::Codes([truth, predicted]) = part.rows.classes(0..part.len) {
            let labelled = Labelled {
                truth: Column::new("y_true", truth),
                predicted: Column::new("y_pred", predicted),
                weights: schema
                    .weighted
                    .then(|| Column::new("sample_weight", &part.rows.weights)),
            };
            let last = self.labels.classes(self.plan) as i64 - 1;
            part.counts = Some(self.count(&labelled, Some([0, last]))?);
        }
        if !self.plan.keeps_rows() {
            part.rows = Rows::default();
        }
        Ok(part)
    }

    #[inline]
    pub fn weights<'b>(
        &'b self,
        rows: Range<usize>,
        buffer: &'b mut Buffer<f64>,
    ) -> Result<Option<&'b [f64]>> {
        let Some(column) = &self.batch.weights else {
            return Ok(None);
        };
        let weights = column.floats(rows.clone(), buffer);
        let is_sound = |weight: &f64| (0.0..f64::INFINITY).contains(weight);
        if !vectorized!(
            weights
                .iter()
                .fold(true, |all, weight| all & is_sound(weight))
        ) {
            let sound = weights.iter().take_while(|weight| is_sound(weight)).count();
            return Err(column.fault(
                (rows.start + sound).min(rows.end - 1),
                Cause::Outside("0 or more"),
            ));
        }
        Ok(Some(weights))
    }

    /// The class of each row's true label (side 0) or predicted label (side 1), if it has one.
    #[inline]
    pub fn classes<'b>(
        &self,
        side: usize,
        rows: Range<usize>,
        buffer: &'b mut Buffer<u32>,
    ) -> Result<Option<&'b [u32]>> {
        let Some(coder) = &self.coders[side] else {
            return Ok(None);
        };
        let ids = buffer.fill(std::iter::repeat_n(0, rows.len()));
        if !self.labels.keys.look_up(coder, rows.clone(), ids)? {
            let row = rows.start + ids.iter().take_while(|&&id| id != UNKNOWN).count();
            let codes = &coder.column.codes;
            let is_missing = coder.column.key(codes.label(row)?) == Key::Missing;
            return Err(codes.fault(
                row,
                if is_missing {
                    Cause::Missing
                } else {
                    Cause::StrayLabel
                },
            ));
        }
        if self.plan.schema.task != Task::Labels {
            ids.iter_mut()
                .for_each(|id| *id = self.labels.class_of[*id as usize]);
        }
        Ok(Some(ids))
    }

    fn predicted_labels(&self, rows: Range<usize>, part: &mut Part) -> Result<()> {
        let (mut truth, mut predicted, mut weights) = Default::default();
        let labels = both(
            self.classes(0, rows.clone(), &mut truth),
            self.classes(1, rows.clone(), &mut predicted),
        );
        let ((truth, predicted), weights) = both(labels, self.weights(rows.clone(), &mut weights))?;
        let block = Block {
            ahead: Default::default(),
            len: rows.len(),
            classes: Classes::Codes([truth, predicted].map(Option::unwrap_or_default)),
            bins: &[],
            weights,
            operands: &|_| unreachable!("labels have no values"),
        };
        part.add(&block, self.plan).map(drop)
    }

    #[inline]
    fn amounts(&self, output: usize, rows: Range<usize>, part: &mut Part) -> Result<()> {
        let ([truth, predicted], mut buffer) = (self.batch.amounts(output), Buffer::default());
        let paired = Paired {
            truth: Truth::Values(*truth),
            predicted: *predicted,
            weights: None,
        };
        let weights = self.weights(rows.clone(), &mut buffer);
        let added = paired.read(rows.clone(), |amounts| {
            let operands = |value| match value {
                Value::Term(term) => amounts.operands(term),
                _ => Operands::given(amounts.remainders()),
            };
            let block = Block {
                ahead: Default::default(),
                len: rows.len(),
                classes: Classes::None,
                bins: &[],
                weights: weights.unwrap_or(Some(&[0.0; BLOCK][..rows.len()])),
                operands: &operands,
            };
            // Finite sums vouch for their block. But values that are only put in order have no sum,
            // and a true zero is sound although it has no percentage error.
            let needs_check = !self.plan.lanes.is_empty() || self.gathers(Value::PERCENTAGE_ERROR);
            if !part.add_output(output, &block, self.plan)? || needs_check && !is_sound(&block) {
                let read = self
                    .plan
                    .overall
                    .iter()
                    .flat_map(|&stat| super::plan::values_of(stat));
                let checks = read
                    .chain([Value::ERROR])
                    .map(|value| amounts.require_usable(operands(value).term));
                earliest(checks)?;
                self.require_small_errors(truth, &block, rows.start)?;
            }
            self.require_exact_truth(truth, amounts.remainders(), rows.start)
        });
        both(added, weights).map(drop)
    }

    /// An error that overflows cannot be put in order.
    #[cold]
    fn require_small_errors(&self, truth: &Column, block: &Block, first: usize) -> Result<()> {
        let mut buffer = Buffer::default();
        let errors = (block.operands)(Value::ERROR).values(&mut buffer);
        match errors.iter().position(|error| !error.is_finite()) {
            Some(row) if !self.plan.lanes.is_empty() => {
                let cause =
                    Cause::Outside("close enough to the predictions for a float to hold the error");
                Err(truth.fault(first + row, cause))
            }
            _ => Ok(()),
        }
    }

    #[inline]
    fn require_exact_truth(&self, truth: &Column, remainders: &[f64], first: usize) -> Result<()> {
        if truth.dtype().is_float()
            || !self
                .plan
                .lanes
                .contains(&super::plan::Source::Value(Value::TRUTH, 0))
        {
            return Ok(());
        }
        match remainders.iter().position(|&remainder| remainder != 0.0) {
            Some(row) => Err(truth.fault(first + row, Cause::Outside(EXACT_TRUTH_RULE))),
            None => Ok(()),
        }
    }

    pub fn gathers_losses(&self) -> bool {
        let losses = [Value::LogLoss, Value::Brier, Value::Hinge];
        losses.into_iter().any(|value| self.gathers(value))
    }

    pub fn gathers(&self, value: Value) -> bool {
        self.plan.overall.contains(&Stat::Sum(value))
    }
}

fn is_sound(block: &Block) -> bool {
    (block.operands)(Value::ERROR).sum(None).is_finite()
}
