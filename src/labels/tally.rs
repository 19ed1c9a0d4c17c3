//! Counts how predicted labels meet true ones, in one pass.
//!
//! Two classes are counted by adding up flags. More are counted in a table that a [`Codebook`]
//! indexes. Both start from a guess at the labels, and a stray label moves on to the next method,
//! so unusual labels cost an extra pass and usual ones none.

use std::ops::Range;

use bytemuck::Zeroable;

use super::counts::Pair;
use super::{Binary, ClassCounts, Codebook, Counts, TASK_ROWS, two_labels};
use crate::column::{BLOCK, Buffer, Column, blocks};
use crate::fault::{Cause, Fault, Result, both};
use crate::simd::vectorized;
use crate::sums::{Total, lane_sum};
use crate::{memory, parallel};

/// Up to this many classes, one increment in a square table beats two in a linear one.
const SQUARE_CLASSES: usize = 64;

/// Columns of equal, non-zero length.
pub struct Labelled<'a> {
    pub truth: Column<'a>,
    pub predicted: Column<'a>,
    pub weights: Option<Column<'a>>,
}

/// The labels of a column, in rising order.
pub fn distinct(column: Column) -> Result<Vec<i64>> {
    let against_itself = Labelled {
        truth: column,
        predicted: column,
        weights: None,
    };
    Ok(against_itself.count(false)?.labels)
}

impl Labelled<'_> {
    /// Without `with_matrix`, memory is linear in the number of classes.
    pub fn count(&self, with_matrix: bool) -> Result<Counts> {
        self.count_pairs(with_matrix, with_matrix)
    }

    /// The counts, and their pairs unless there are more than [`SQUARE_CLASSES`].
    pub fn count_with_few_pairs(&self) -> Result<Counts> {
        let counts = self.count_pairs(false, true)?;
        // A guess at a wide range of labels may have hidden that they are few.
        let lacks_pairs = counts.pairs.is_empty() && counts.labels.len() <= SQUARE_CLASSES;
        if lacks_pairs {
            self.count_many(&Codebook::of(counts.labels)?, true, true)
        } else {
            Ok(counts)
        }
    }

    fn count_pairs(&self, with_matrix: bool, with_pairs: bool) -> Result<Counts> {
        let columns = [self.truth, self.predicted];
        if let Some(counts) = unless_stray(self.count_two(with_pairs))? {
            return Ok(counts);
        }
        // A table much larger than the input would take longer to clear than to fill.
        let cells = self.truth.len().max(SQUARE_CLASSES.pow(2));
        let widest = if with_matrix {
            cells.min(1 << 22).isqrt()
        } else {
            cells.min(1 << 26) / 2
        };
        if let Some(window) = Codebook::guess(&columns, widest)
            && let Some(counts) = unless_stray(self.count_many(&window, with_matrix, with_pairs))?
        {
            return Ok(counts);
        }
        self.count_many(&Codebook::discover(&columns)?, with_matrix, with_pairs)
    }

    fn count_two(&self, with_matrix: bool) -> Result<Counts> {
        let [negative, positive] = two_labels(&[self.truth, self.predicted])?;
        let [truth, predicted] = [self.truth, self.predicted].map(|labels| Binary {
            labels,
            positive,
            negative: Some(negative),
        });
        // Narrow labels are counted so quickly that it takes more rows to repay a hand-off.
        let width = self.truth.dtype().size().max(self.weights.map_or(0, |_| 8));
        let tasks = parallel::pieces(self.truth.len(), TASK_ROWS * 8 / width);
        let parts = parallel::map(tasks, |rows| {
            let mut cells = [Total::default(); 4];
            let mut buffers = (Buffer::default(), Buffer::default());
            let mut weight_buffer = Buffer::default();
            for rows in blocks(rows) {
                let flags = both(
                    truth.flags(rows.clone(), &mut buffers.0),
                    predicted.flags(rows.clone(), &mut buffers.1),
                );
                let ((truth, predicted), weights) =
                    both(flags, self.weights_of(rows, &mut weight_buffer))?;
                let block = vectorized!(count_flags(truth, predicted, weights));
                (0..4).for_each(|cell| cells[cell] += block[cell]);
            }
            Ok(cells)
        })?;
        let cell = |index: usize| {
            parts
                .iter()
                .map(|cells| cells[index])
                .sum::<Total>()
                .value()
        };
        if negative == positive {
            return from_pairs(vec![positive], [(0, 0, cell(3))], with_matrix);
        }
        let pairs = [0, 1, 2, 3].map(|index| (index / 2, index % 2, cell(index)));
        from_pairs(vec![negative, positive], pairs, with_matrix)
    }

    fn weights_of<'b>(
        &'b self,
        rows: Range<usize>,
        buffer: &'b mut Buffer<f64>,
    ) -> Result<Option<&'b [f64]>> {
        let weights = self.weights.as_ref();
        weights
            .map(|weights| weights.finite_floats(rows, buffer))
            .transpose()
    }

    fn count_many(&self, book: &Codebook, with_matrix: bool, with_pairs: bool) -> Result<Counts> {
        let square = with_matrix || book.size() <= SQUARE_CLASSES;
        match self.weights {
            None => self.count_in::<u64>(book, square, with_pairs),
            Some(_) => self.count_in::<WeightedCell>(book, square, with_pairs),
        }
    }

    fn count_in<C: Cell>(&self, book: &Codebook, square: bool, with_pairs: bool) -> Result<Counts> {
        let size = book.size();
        let table_len = if square { size * size } else { 3 * size };
        let task_rows = (self.truth.len() / 32).max(2 * table_len).max(TASK_ROWS);
        let tables = parallel::map(parallel::pieces(self.truth.len(), task_rows), |rows| {
            let mut table = memory::zeroed::<C>(table_len)?;
            let mut buffers = (Buffer::default(), Buffer::default());
            let mut weight_buffer = Buffer::default();
            for rows in blocks(rows) {
                let codes = both(
                    book.codes(&self.truth, rows.clone(), &mut buffers.0),
                    book.codes(&self.predicted, rows.clone(), &mut buffers.1),
                );
                let ((truth, predicted), weights) =
                    both(codes, self.weights_of(rows, &mut weight_buffer))?;
                let weights = weights.unwrap_or(&[1.0; BLOCK]);
                let rows = truth.iter().zip(predicted).zip(weights);
                let rows = rows.map(|((&t, &p), &weight)| (t as usize, p as usize, weight));
                if square {
                    rows.for_each(|(t, p, weight)| table[t * size + p].add(weight));
                } else {
                    // Each class has three cells: hits, misses and false alarms.
                    rows.for_each(|(t, p, weight)| {
                        table[3 * t + usize::from(t != p)].add(weight);
                        table[3 * p + 2].add_if(t != p, weight);
                    });
                }
            }
            Ok(table)
        })?;
        let merged = tables.into_iter().reduce(|mut merged, table| {
            merged
                .iter_mut()
                .zip(table)
                .for_each(|(cell, other)| cell.merge(other));
            merged
        });
        let table = merged.unwrap_or_default();

        let cells = table.iter().enumerate().filter(|(_, cell)| cell.is_used());
        let (mut used, mut pairs) = (memory::zeroed::<bool>(size)?, Vec::new());
        for (index, cell) in cells {
            if square {
                let (t, p) = (index / size, index % size);
                (used[t], used[p]) = (true, true);
                memory::push(&mut pairs, (t, p, cell.weight()))?;
            } else {
                used[index / 3] = true;
            }
        }
        let codes = memory::try_collect((0..size).filter(|&code| used[code]).map(Result::Ok))?;
        let labels = memory::collect(codes.iter().map(|&code| book.label(code)))?;
        if square {
            let position = |code| codes.partition_point(|&known| known < code);
            let pairs = pairs
                .into_iter()
                .map(|(t, p, weight)| (position(t), position(p), weight));
            return from_pairs(labels, pairs, with_pairs);
        }
        let class = |&code: &usize| ClassCounts {
            true_positives: table[3 * code].weight(),
            false_negatives: table[3 * code + 1].weight(),
            false_positives: table[3 * code + 2].weight(),
        };
        Ok(Counts {
            labels,
            classes: memory::collect(codes.iter().map(class))?,
            pairs: Vec::new(),
        })
    }
}

fn unless_stray(counts: Result<Counts>) -> Result<Option<Counts>> {
    match counts {
        Err(Fault::Value {
            cause: Cause::StrayLabel,
            ..
        }) => Ok(None),
        other => other.map(Some),
    }
}

/// The 2 × 2 confusion matrix of a block, row by row.
#[inline(always)]
pub fn count_flags(truth: &[u8], predicted: &[u8], weights: Option<&[f64]>) -> [f64; 4] {
    if let Some(weights) = weights {
        let mut buffer = Buffer::default();
        let cells = buffer.fill(truth.iter().zip(predicted).map(|(t, p)| 2 * t + p));
        let mut sums = [0.0; 4];
        for (wanted, sum) in (0..).zip(&mut sums) {
            *sum = lane_sum(
                cells,
                weights,
                |cell, weight| if cell == wanted { weight } else { 0.0 },
            );
        }
        return sums;
    }
    let (mut actual, mut claimed, mut hits) = (0_u16, 0_u16, 0_u16);
    for (&t, &p) in truth.iter().zip(predicted) {
        actual += u16::from(t);
        claimed += u16::from(p);
        hits += u16::from(t & p);
    }
    let neither = truth.len() as u16 + hits - actual - claimed;
    [neither, claimed - hits, actual - hits, hits].map(f64::from)
}

fn from_pairs(
    labels: Vec<i64>,
    pairs: impl IntoIterator<Item = Pair>,
    with_matrix: bool,
) -> Result<Counts> {
    let (mut classes, mut kept) = (vec![ClassCounts::default(); labels.len()], Vec::new());
    for pair @ (t, p, weight) in pairs.into_iter().filter(|&(.., weight)| weight != 0.0) {
        if t == p {
            classes[t].true_positives = weight;
        } else {
            classes[t].false_negatives += weight;
            classes[p].false_positives += weight;
        }
        if with_matrix {
            memory::push(&mut kept, pair)?;
        }
    }
    Ok(Counts {
        labels,
        classes,
        pairs: kept,
    })
}

trait Cell: Zeroable + Copy + Send {
    fn add_if(&mut self, condition: bool, weight: f64);
    fn merge(&mut self, other: Self);
    fn weight(self) -> f64;
    fn is_used(&self) -> bool;

    #[inline(always)]
    fn add(&mut self, weight: f64) {
        self.add_if(true, weight);
    }
}

impl Cell for u64 {
    #[inline(always)]
    fn add_if(&mut self, condition: bool, _: f64) {
        *self += u64::from(condition);
    }

    fn merge(&mut self, other: Self) {
        *self += other;
    }

    fn weight(self) -> f64 {
        self as f64
    }

    fn is_used(&self) -> bool {
        *self > 0
    }
}

/// Rows are counted beside their weight, since a label of zero weight is still a class.
#[derive(Clone, Copy, Zeroable)]
struct WeightedCell {
    weight: Total,
    rows: u64,
}

impl Cell for WeightedCell {
    #[inline(always)]
    fn add_if(&mut self, condition: bool, weight: f64) {
        self.weight += weight * f64::from(condition);
        self.rows += u64::from(condition);
    }

    fn merge(&mut self, other: Self) {
        self.weight += other.weight;
        self.rows += other.rows;
    }

    fn weight(self) -> f64 {
        self.weight.value()
    }

    fn is_used(&self) -> bool {
        self.rows > 0
    }
}
