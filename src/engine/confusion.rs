//! The confusion matrix, kept as a list of mistakes. Many classes cost nothing until they are
//! confused.

use std::collections::HashMap;
use std::sync::Arc;

use foldhash::fast::FixedState;

use super::{Accumulator, MAX_MATRIX_CLASSES};
use crate::fault::Result;
use crate::formulas::Outcomes;
use crate::labels::Pair;
use crate::memory;
use crate::sums::Total;

/// A pair of classes may be listed several times, until the list is long enough to add them up.
#[derive(Clone, Default)]
pub struct Mistakes {
    /// A report shares them, and a later update then copies them.
    pub pairs: Arc<Vec<Pair>>,
    /// Whether some are not listed, which leaves no matrix.
    pub are_lacking: bool,
    /// How many there were when they were last added up.
    distinct: usize,
}

impl Mistakes {
    pub fn give_up(&mut self) {
        (self.pairs, self.are_lacking) = (Arc::default(), true);
    }

    /// Afterwards, adding so many cannot fail.
    #[inline]
    pub fn make_room(&mut self, more: usize, classes: usize) -> Result<()> {
        /// The list is added up once it has half as many pairs as the matrix has cells, within
        /// these bounds. It must also have doubled, so that the cost of a mistake stays constant.
        const FEW: usize = 1024;
        const MANY: usize = 64 * 1024;
        if more == 0 {
            return Ok(());
        }
        if Arc::get_mut(&mut self.pairs).is_none() {
            self.pairs = Arc::new(memory::collect(self.pairs.iter().copied())?);
        }
        let worth_adding_up = (classes * classes / 2).clamp(FEW, MANY);
        if self.pairs.len() > worth_adding_up.max(2 * self.distinct) {
            self.add_up(classes)?;
        }
        memory::reserve(Arc::make_mut(&mut self.pairs), more)
    }

    /// Adds pairs of labels that stand for these classes.
    #[inline]
    pub fn add(&mut self, pairs: &[Pair], classes: &[u32]) {
        let mistakes = pairs
            .iter()
            .map(|pair| placed(pair, classes))
            .filter(|pair| pair.0 != pair.1);
        if !pairs.is_empty() {
            Arc::make_mut(&mut self.pairs).extend(mistakes);
        }
    }

    fn add_up(&mut self, classes: usize) -> Result<()> {
        let pairs = Arc::make_mut(&mut self.pairs);
        let mut sums = HashMap::<(u32, u32), Total, FixedState>::default();
        sums.try_reserve(pairs.len().min(classes * classes))
            .map_err(|_| memory::exhausted::<Pair>(2 * pairs.len()))?;
        for (truth, predicted, weight) in pairs.drain(..) {
            *sums.entry((truth, predicted)).or_default() += weight;
        }
        let cells = sums.into_iter();
        pairs.extend(cells.map(|((truth, predicted), sum)| (truth, predicted, sum.value())));
        self.distinct = self.pairs.len();
        Ok(())
    }
}

/// A confusion matrix in a report's order. For multilabel rows, the labels' 2 × 2 matrices are
/// stacked.
pub struct Confusion {
    /// The cells that follow from the counts of the classes.
    cells: Vec<Pair>,
    mistakes: Arc<Vec<Pair>>,
    /// Where each of the mistakes' classes stands.
    places: Vec<u32>,
}

impl Confusion {
    /// Cells may repeat.
    pub fn cells(&self) -> impl Iterator<Item = Pair> {
        let mistakes = self.mistakes.iter().map(|pair| placed(pair, &self.places));
        self.cells.iter().copied().chain(mistakes)
    }
}

#[inline(always)]
fn placed(&(truth, predicted, weight): &Pair, places: &[u32]) -> Pair {
    (places[truth as usize], places[predicted as usize], weight)
}

impl Accumulator {
    /// `None` if there are too many classes.
    pub(super) fn confusion(&self, order: &[Option<usize>]) -> Result<Option<Confusion>> {
        let (schema, mut cells) = (&self.plan.schema, Vec::new());
        let is_too_large = !schema.is_multilabel() && order.len() > MAX_MATRIX_CLASSES;
        if is_too_large || self.mistakes.are_lacking {
            return Ok(None);
        }
        memory::reserve(&mut cells, 4 * order.len())?;
        let mut places = memory::zeroed::<u32>(self.classes())?;
        for (place, class) in (0..).zip(order) {
            let Some(class) = *class else { continue };
            let Outcomes { tp, fp, fn_, tn } = self.overall.outcomes(0, class);
            places[class] = place;
            if schema.is_multilabel() {
                let (absent, present) = (2 * place, 2 * place + 1);
                cells.extend([
                    (absent, 0, tn),
                    (absent, 1, fp),
                    (present, 0, fn_),
                    (present, 1, tp),
                ]);
                continue;
            }
            cells.push((place, place, tp));
            cells.extend(
                schema
                    .has_binary_scores()
                    .then_some((place, place ^ 1, fn_)),
            );
        }
        let mistakes = Arc::clone(&self.mistakes.pairs);
        Ok(Some(Confusion {
            cells,
            mistakes,
            places,
        }))
    }
}
