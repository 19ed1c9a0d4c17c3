//! Counts how predicted labels meet true ones, in one pass.
//!
//! Two classes are counted by adding up flags. More are counted in a table that a [`Codebook`]
//! indexes. Both start from a guess at the labels, and a stray label moves on to the next method,
//! so unusual labels cost an extra pass and usual ones none.

use std::ops::Range;

use bytemuck::Pod;

use super::cell::{Cell, WeightedCell};
use super::counts::Pair;
use super::{Binary, ClassCounts, Codebook, Counts, TASK_ROWS, two_labels};
use crate::column::{BLOCK, Buffer, Column, Stream, blocks, with_element};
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

    /// As [`Self::count`]. With `with_pairs`, the pairs include every mistake, and among many
    /// classes they may repeat. All labels are expected to lie in `span`, which saves a guess.
    pub fn count_in_span(&self, span: Option<[i64; 2]>, with_pairs: bool) -> Result<Counts> {
        let window = span.and_then(|span| self.window(span));
        if let Some(window) = window.filter(|window| window.size() > 2)
            && let Some(counts) = unless_stray(self.count_many(&window, false, with_pairs))?
        {
            return Ok(counts);
        }
        self.count_pairs(false, with_pairs)
    }

    /// Of the unweighted rows whose true label is not `ignored`. `None` unless the other labels all
    /// lie in `span`, and are few enough for a square table.
    pub fn count_ignoring(&self, span: [i64; 2], ignored: i64) -> Result<Option<Counts>> {
        let window = self.window(span).filter(|own| self.fills_square(own));
        let Some(window) = window.filter(|_| self.weights.is_none()) else {
            return Ok(None);
        };
        match self.count_square::<u64>(&window, Some(ignored), true) {
            Err(Fault::Value { .. }) => Ok(None),
            other => other.map(Some),
        }
    }

    /// A table much larger than the input would take longer to clear than to fill.
    fn max_cells(&self) -> usize {
        self.truth.len().max(SQUARE_CLASSES.pow(2))
    }

    fn window(&self, [lowest, highest]: [i64; 2]) -> Option<Codebook> {
        let len = usize::try_from(highest.checked_sub(lowest)?).ok()? + 1;
        (len <= self.max_cells().min(1 << 26) / 2).then_some(Codebook::Window { lowest, len })
    }

    fn fills_square(&self, book: &Codebook) -> bool {
        book.size() <= SQUARE_CLASSES || book.size() <= (self.truth.len() / 4).isqrt().min(4096)
    }

    fn count_pairs(&self, with_matrix: bool, with_pairs: bool) -> Result<Counts> {
        let columns = [self.truth, self.predicted];
        if let Some(counts) = unless_stray(self.count_two(with_pairs))? {
            return Ok(counts);
        }
        let cells = self.max_cells();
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

    fn count_two(&self, with_pairs: bool) -> Result<Counts> {
        let [negative, positive] = two_labels(&[self.truth, self.predicted])?;
        let [truth, predicted] = [self.truth, self.predicted].map(|labels| Binary {
            labels,
            positive,
            negative: Some(negative),
        });
        let dtype = self.truth.dtype();
        let are_flags = [negative, positive] == [0, 1]
            && self.weights.is_none()
            && self.predicted.dtype() == dtype
            && !dtype.is_float();
        // Among more classes, the first few rows nearly always show a third.
        if !are_flags
            && let Err(
                stray @ Fault::Value {
                    cause: Cause::StrayLabel,
                    ..
                },
            ) = truth.flags(0..self.truth.len().min(16), &mut Buffer::default())
        {
            return Err(stray);
        }
        // Narrow labels are counted so quickly that it takes more rows to repay a hand-off.
        let width = dtype.size().max(self.weights.map_or(0, |_| 8));
        let tasks = parallel::pieces(self.truth.len(), TASK_ROWS * 8 / width);
        let parts = parallel::map(tasks, |rows| {
            let mut cells = [Total::default(); 4];
            let mut buffers = (Buffer::default(), Buffer::default());
            let mut weight_buffer = Buffer::default();
            for rows in blocks(rows) {
                if are_flags && let Some(block) = self.count_as_flags(rows.clone()) {
                    (0..4).for_each(|cell| cells[cell] += block[cell]);
                    continue;
                }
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
            return from_pairs(vec![positive], vec![(0, 0, cell(3))], with_pairs);
        }
        let pairs = [0, 1, 2, 3].map(|index| (index / 2, index % 2, cell(index as usize)));
        from_pairs(vec![negative, positive], pairs.into(), with_pairs)
    }

    /// Integer labels of 0 and 1 are their own flags, so they need not be compared.
    fn count_as_flags(&self, rows: Range<usize>) -> Option<[f64; 4]> {
        with_element!(self.truth.dtype(), T => {
            let (mut first, mut second) = Default::default();
            let truth = self.truth.block::<T>(rows.clone(), &mut first);
            let predicted = self.predicted.block::<T>(rows, &mut second);
            vectorized!(count_ones(truth, predicted))
        })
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
        let is_square =
            with_matrix || book.size() <= SQUARE_CLASSES || (with_pairs && self.fills_square(book));
        match (is_square, self.weights) {
            // Half the size keeps more of a large table in cache.
            (true, None) if u32::try_from(self.truth.len()).is_ok() => {
                self.count_square::<u32>(book, None, with_pairs)
            }
            (true, None) => self.count_square::<u64>(book, None, with_pairs),
            (true, _) => self.count_square::<WeightedCell>(book, None, with_pairs),
            (false, None) => self.count_linear::<u64>(book, with_pairs),
            (false, _) => self.count_linear::<WeightedCell>(book, with_pairs),
        }
    }

    /// Fills a table of so many cells in each task, and adds them up. `add` also has a list of pairs.
    fn fill_tables<C: Cell>(
        &self,
        cells: usize,
        add: impl Fn(Range<usize>, &mut [C], &mut Vec<Pair>) -> Result<()> + Sync,
    ) -> Result<(Vec<C>, Vec<Pair>)> {
        let tasks = 1 << (self.truth.len() / (4 * cells)).clamp(1, 32).ilog2();
        let task_rows = self.truth.len().div_ceil(tasks).max(TASK_ROWS);
        let parts = parallel::map(parallel::pieces(self.truth.len(), task_rows), |rows| {
            let (mut table, mut pairs) = (memory::zeroed::<C>(cells)?, Vec::new());
            blocks(rows).try_for_each(|rows| add(rows, &mut table, &mut pairs))?;
            Ok((table, pairs))
        })?;
        let mut parts = parts.into_iter();
        let (mut table, mut pairs) = parts.next().unwrap_or_default();
        for (more, more_pairs) in parts {
            let cells = table.iter_mut().zip(more);
            cells.for_each(|(cell, other)| cell.merge(other));
            memory::reserve(&mut pairs, more_pairs.len())?;
            pairs.extend(more_pairs);
        }
        Ok((table, pairs))
    }

    /// A cell for each pair of classes, and a last one for the ignored rows.
    fn count_square<C: Cell>(
        &self,
        book: &Codebook,
        ignored: Option<i64>,
        with_pairs: bool,
    ) -> Result<Counts> {
        /// Neighbouring rows of a mask have the same cell, and each addition would wait for the one
        /// before. So they take turns among copies of a small table.
        const COPIES: usize = 4;
        let (size, square) = (book.size(), book.size().pow(2));
        if u32::try_from(square + 1).is_err() {
            return Err(memory::exhausted::<C>(square));
        }
        let is_small = size <= SQUARE_CLASSES && self.truth.len() >= 16 * COPIES * square;
        let copies = if is_small { COPIES } else { 1 };
        let (table, _) = self.fill_tables::<C>(copies * (square + 1), |rows, table, _| {
            let (mut cells, mut weights) = Default::default();
            let ahead = [self.truth.stream(rows.end), self.predicted.stream(rows.end)];
            let (cells, weights) = both(
                book.cells(
                    [&self.truth, &self.predicted],
                    ignored,
                    rows.clone(),
                    &mut cells,
                ),
                self.weights_of(rows, &mut weights),
            )?;
            let weights = &weights.unwrap_or(&[1.0; BLOCK])[..cells.len()];
            match is_small {
                true => add_to_cells::<C, COPIES>(table.as_chunks_mut().0, cells, weights, ahead),
                false => add_to_cells::<C, 1>(table.as_chunks_mut().0, cells, weights, ahead),
            }
            Ok(())
        })?;
        let (mut used, mut pairs) = (memory::zeroed::<bool>(size)?, Vec::new());
        memory::reserve(&mut pairs, square.min(self.truth.len()).min(BLOCK))?;
        for (t, row) in table[..copies * square].chunks(copies * size).enumerate() {
            for (p, copies) in row.chunks(copies).enumerate() {
                let mut cell = copies[0];
                copies[1..].iter().for_each(|&copy| cell.merge(copy));
                if cell.is_used() {
                    (used[t], used[p]) = (true, true);
                    memory::push(&mut pairs, (t as u32, p as u32, cell.weight()))?;
                }
            }
        }
        let codes = renumber(&mut pairs, used.into_iter())?;
        let labels = memory::collect(codes.iter().map(|&code| book.label(code)))?;
        from_pairs(labels, pairs, with_pairs)
    }

    /// Each class has three cells: hits, misses and false alarms.
    fn count_linear<C: Cell>(&self, book: &Codebook, with_pairs: bool) -> Result<Counts> {
        let (table, mut pairs) =
            self.fill_tables::<C>(3 * book.size(), |rows, table, mistakes| {
                let (mut truth, mut predicted, mut weights) = Default::default();
                let codes = both(
                    book.codes(&self.truth, rows.clone(), &mut truth),
                    book.codes(&self.predicted, rows.clone(), &mut predicted),
                );
                let ((truth, predicted), weights) =
                    both(codes, self.weights_of(rows, &mut weights))?;
                let rows = truth
                    .iter()
                    .zip(predicted)
                    .zip(weights.unwrap_or(&[1.0; BLOCK]));
                let rows = rows.map(|((&t, &p), &weight)| (t as usize, p as usize, weight));
                rows.clone().for_each(|(t, p, weight)| {
                    table[3 * t + usize::from(t != p)].add(weight);
                    table[3 * p + 2].add_if(t != p, weight);
                });
                match with_pairs {
                    true => list_mistakes(rows, mistakes),
                    false => Ok(()),
                }
            })?;
        let used = table.chunks(3).map(|cells| cells.iter().any(C::is_used));
        let codes = renumber(&mut pairs, used)?;
        let class = |&code: &usize| ClassCounts {
            true_positives: table[3 * code].weight(),
            false_negatives: table[3 * code + 1].weight(),
            false_positives: table[3 * code + 2].weight(),
        };
        Ok(Counts {
            labels: memory::collect(codes.iter().map(|&code| book.label(code)))?,
            classes: memory::collect(codes.iter().map(class))?,
            pairs,
        })
    }
}

/// Returns the codes that are used, and makes the pairs count only those.
fn renumber(pairs: &mut [Pair], used: impl Iterator<Item = bool>) -> Result<Vec<usize>> {
    let codes = used.enumerate().filter(|&(_, is_used)| is_used);
    let codes: Vec<usize> = memory::try_collect(codes.map(|(code, _)| Result::Ok(code)))?;
    let end = codes.last().map_or(0, |last| last + 1);
    if end > codes.len() && !pairs.is_empty() {
        let mut positions = memory::zeroed::<u32>(end)?;
        (0..)
            .zip(&codes)
            .for_each(|(position, &code)| positions[code] = position);
        for (t, p, _) in pairs {
            (*t, *p) = (positions[*t as usize], positions[*p as usize]);
        }
    }
    Ok(codes)
}

/// Every row is written and only a mistake is kept, since a branch would be mispredicted.
#[inline(always)]
fn list_mistakes(
    rows: impl ExactSizeIterator<Item = (usize, usize, f64)>,
    mistakes: &mut Vec<Pair>,
) -> Result<()> {
    let mut kept = mistakes.len();
    memory::reserve(mistakes, rows.len())?;
    mistakes.resize(kept + rows.len(), Pair::default());
    for (t, p, weight) in rows {
        mistakes[kept] = (t as u32, p as u32, weight);
        kept += usize::from(t != p);
    }
    mistakes.truncate(kept);
    Ok(())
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

/// The rows take turns among the copies of their cell. Those `ahead` are loaded meanwhile.
#[inline(never)]
fn add_to_cells<C: Cell, const COPIES: usize>(
    table: &mut [[C; COPIES]],
    cells: &[u32],
    weights: &[f64],
    ahead: [Stream; 2],
) {
    let (runs, rest) = cells.as_chunks::<{ Stream::ROWS }>();
    let (run_weights, other_weights) = weights.as_chunks::<{ Stream::ROWS }>();
    for (run, (cells, weights)) in runs.iter().zip(run_weights).enumerate() {
        ahead
            .iter()
            .for_each(|stream| stream.prefetch(run * Stream::ROWS));
        for row in 0..Stream::ROWS {
            table[cells[row] as usize][row % COPIES].add(weights[row]);
        }
    }
    for (&cell, &weight) in rest.iter().zip(other_weights) {
        table[cell as usize][0].add(weight);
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
    count_ones(truth, predicted).expect("flags are 0 or 1")
}

/// As [`count_flags`], for integers of any width. `None` unless all are 0 or 1.
///
/// They are added up as the lanes of 64-bit words, which no block is long enough to overflow.
#[inline(always)]
fn count_ones<T: Pod>(truth: &[T], predicted: &[T]) -> Option<[f64; 4]> {
    let (bits, rows) = (8 * size_of::<T>(), truth.len() as u64);
    let [(truth, truth_end), (predicted, predicted_end)] =
        [truth, predicted].map(|values| bytemuck::cast_slice::<T, u8>(values).as_chunks::<8>());
    let add = |[actual, claimed, hits, any]: [u64; 4], (t, p): (&[u8; 8], &[u8; 8])| {
        let (t, p) = (u64::from_ne_bytes(*t), u64::from_ne_bytes(*p));
        [
            actual.wrapping_add(t),
            claimed.wrapping_add(p),
            hits.wrapping_add(t & p),
            any | t | p,
        ]
    };
    let padded = |end: &[u8]| std::array::from_fn(|at| end.get(at).copied().unwrap_or(0));
    let last = add([0; 4], (&padded(truth_end), &padded(predicted_end)));
    let [sums @ .., any] = truth.iter().zip(predicted).fold(last, add);
    let lane = u64::MAX >> (64 - bits);
    let [actual, claimed, hits] = sums.map(|sum| {
        (0..64)
            .step_by(bits)
            .map(|at| sum >> at & lane)
            .sum::<u64>()
    });
    (any & !(u64::MAX / lane) == 0).then(|| {
        [
            rows + hits - actual - claimed,
            claimed - hits,
            actual - hits,
            hits,
        ]
        .map(|own| own as f64)
    })
}

fn from_pairs(labels: Vec<i64>, mut pairs: Vec<Pair>, with_pairs: bool) -> Result<Counts> {
    let mut classes = memory::collect(std::iter::repeat_n(ClassCounts::default(), labels.len()))?;
    for &(t, p, weight) in &pairs {
        if t == p {
            classes[t as usize].true_positives = weight;
        } else {
            classes[t as usize].false_negatives += weight;
            classes[p as usize].false_positives += weight;
        }
    }
    pairs.retain(|&(.., weight)| with_pairs && weight != 0.0);
    Ok(Counts {
        labels,
        classes,
        pairs,
    })
}
