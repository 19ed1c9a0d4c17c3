//! Counts any number of classes in a table that a [`Codebook`] indexes.
//!
//! A square table has a cell for each pair of classes. A linear one has three for each class.

use std::ops::Range;

use super::cell::{Cell, WeightedCell};
use super::tally::from_pairs;
use super::{ClassCounts, Codebook, Counts, Labelled, Pair, TASK_ROWS};
use crate::column::{BLOCK, Stream, blocks};
use crate::fault::{Result, both};
use crate::{memory, parallel};

/// Up to this many classes, one increment in a square table beats two in a linear one.
pub(super) const SQUARE_CLASSES: usize = 64;

impl Labelled<'_> {
    /// Whether a square table is small, or has at least four rows for each cell to repay it.
    pub(super) fn fills_square(&self, book: &Codebook) -> bool {
        book.size() <= SQUARE_CLASSES || book.size() <= (self.truth.len() / 4).isqrt().min(4096)
    }

    pub(super) fn count_many(
        &self,
        book: &Codebook,
        with_matrix: bool,
        with_pairs: bool,
    ) -> Result<Counts> {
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

    /// Fills a table in each task, and adds the tables up. `add` counts a block of rows, and may
    /// also append pairs to a list.
    fn fill_tables<C: Cell>(
        &self,
        cells: usize,
        add: impl Fn(Range<usize>, &mut [C], &mut Vec<Pair>) -> Result<()> + Sync,
    ) -> Result<(Vec<C>, Vec<Pair>)> {
        // Each task clears and merges a whole table, so it takes at least four rows for each cell.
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
    pub(super) fn count_square<C: Cell>(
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

    /// Each class has three cells: true positives, false negatives and false positives.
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

/// Returns the codes that are used, and renumbers the pairs as positions among those codes.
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
