//! Counts how predicted labels meet true ones, by the quickest method that suits them.
//!
//! Two classes are counted by adding up flags, and more in a table. Both methods start from a guess
//! at the labels. A stray label moves on to the next method, so only unusual labels cost an extra
//! pass.

use std::ops::Range;

use super::tables::SQUARE_CLASSES;
use super::{ClassCounts, Codebook, Counts, Pair};
use crate::column::{Buffer, Column};
use crate::fault::{Cause, Fault, Result};
use crate::memory;

/// A window has cells for labels that may not occur, so its width is capped however many rows
/// there are: for a linear table, and for a square one.
const MAX_LINEAR_WINDOW: usize = 1 << 25;
const MAX_SQUARE_WINDOW: usize = 1 << 11;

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

    /// Counts the rows whose true label is not `ignored`. Returns `None` unless the rows are
    /// unweighted, and the other labels all lie in `span` and are few enough for a square table.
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

    /// The most labels that a window may span, if its table is square or else linear.
    fn widest_window(&self, is_square: bool) -> usize {
        match is_square {
            true => self.max_cells().isqrt().min(MAX_SQUARE_WINDOW),
            false => (self.max_cells() / 2).min(MAX_LINEAR_WINDOW),
        }
    }

    fn window(&self, [lowest, highest]: [i64; 2]) -> Option<Codebook> {
        let len = usize::try_from(highest.checked_sub(lowest)?).ok()? + 1;
        (len <= self.widest_window(false)).then_some(Codebook::Window { lowest, len })
    }

    fn count_pairs(&self, with_matrix: bool, with_pairs: bool) -> Result<Counts> {
        let columns = [self.truth, self.predicted];
        if let Some(counts) = unless_stray(self.count_two(with_pairs))? {
            return Ok(counts);
        }
        if let Some(window) = Codebook::guess(&columns, self.widest_window(with_matrix))
            && let Some(counts) = unless_stray(self.count_many(&window, with_matrix, with_pairs))?
        {
            return Ok(counts);
        }
        self.count_many(&Codebook::discover(&columns)?, with_matrix, with_pairs)
    }

    pub(super) fn weights_of<'b>(
        &'b self,
        rows: Range<usize>,
        buffer: &'b mut Buffer<f64>,
    ) -> Result<Option<&'b [f64]>> {
        let weights = self.weights.as_ref();
        weights
            .map(|weights| weights.finite_floats(rows, buffer))
            .transpose()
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

pub(super) fn from_pairs(
    labels: Vec<i64>,
    mut pairs: Vec<Pair>,
    with_pairs: bool,
) -> Result<Counts> {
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
