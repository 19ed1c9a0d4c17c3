//! The statistics of a fixed size, in cells: one for all rows or a resample, or one for each group.

use super::bins::{BIN_SLOTS, MAX_BINS, add_bins};
use super::rows::{Block, Classes};
use super::{Plan, Rows, outcomes};
use crate::column::{BLOCK, Buffer};
use crate::fault::Result;
use crate::formulas::Outcomes;
use crate::labels::{Counts, count_flags};
use crate::metrics::{Stat, Value};
use crate::simd::vectorized;
use crate::sums::{Moments, Operands, Total, lane_sum, largest, largest_of};
use crate::{memory, parallel};

/// The slots of a class in [`Stat::Counts`]. The last counts weighted rows, since a class that has
/// only rows of zero weight still occurs. A label of multilabel rows has its true negatives there.
const TP: usize = outcomes::TP as usize;
const FP: usize = outcomes::FP as usize;
const FN: usize = outcomes::FN as usize;
const OCCURS: usize = outcomes::TN as usize;
const CLASS_SLOTS: usize = 4;

#[derive(Clone)]
pub struct Table {
    pub stat: Stat,
    pub output: usize,
    /// The slots of a cell. It may have room for more classes than there are.
    pub width: usize,
    pub slots: Vec<Total>,
}

#[derive(Clone)]
pub struct Totals {
    /// Those of one output after another.
    pub tables: Vec<Table>,
    per_output: usize,
}

impl Table {
    fn slots_per_class(&self) -> Option<usize> {
        match self.stat {
            Stat::Actual => Some(1),
            Stat::Counts => Some(CLASS_SLOTS),
            _ => None,
        }
    }

    fn cell(&self, cell: usize) -> &[Total] {
        &self.slots[cell * self.width..][..self.width]
    }

    /// The slots that so many classes use.
    pub fn used_width(&self, classes: usize) -> usize {
        self.slots_per_class()
            .map_or(self.width, |slots| slots * classes)
    }

    #[inline]
    fn make_room(&mut self, cells: usize, classes: usize) -> Result<()> {
        let needed = self.used_width(classes);
        if needed > self.width {
            let width = needed.max(self.used_width(self.width / self.used_width(1) * 3 / 2));
            let mut slots =
                memory::zeroed(cells.max(self.slots.len() / self.width.max(1)) * width)?;
            for (new, old) in slots
                .chunks_mut(width)
                .zip(self.slots.chunks(self.width.max(1)))
            {
                new[..old.len()].copy_from_slice(old);
            }
            (self.width, self.slots) = (width, slots);
        }
        if let Some(more @ 1..) = (cells * self.width).checked_sub(self.slots.len()) {
            memory::reserve(&mut self.slots, more)?;
            self.slots.resize(cells * self.width, Total::default());
        }
        Ok(())
    }

    /// Adds a block to the first cell. Returns false if a value may be bad, whatever its weight.
    #[inline]
    fn add(&mut self, block: &Block) -> bool {
        let (slots, weights) = (&mut self.slots[..], block.weights);
        match self.stat {
            Stat::Rows => slots[0].count(block.len as f64),
            Stat::Weight => {
                slots[0] += weights.map_or(0.0, |weights| Operands::given(weights).sum(None))
            }
            Stat::Sum(value) => {
                let operands = (block.operands)(value);
                let sum = operands.sum(weights);
                slots[0] += match weights {
                    Some(weights) if !sum.is_finite() => operands.sum_of_weighted_rows(weights),
                    _ => sum,
                };
                // A true zero is sound but has no percentage error, so the pass checks for itself.
                return sum.is_finite() || value == Value::PERCENTAGE_ERROR;
            }
            Stat::Powers(value) => {
                let (mut buffer, ones) = (Buffer::default(), &[1.0; BLOCK][..block.len]);
                let values = (block.operands)(value).values(&mut buffer);
                let weights = weights.unwrap_or(ones);
                slots[0] += vectorized!(lane_sum(values, weights, |x, weight| weight * x * x));
                slots[1] += vectorized!(lane_sum(values, weights, |x, weight| weight * x * x * x));
            }
            Stat::AnyError if slots[0].value() > 0.0 => {}
            Stat::AnyError | Stat::LargestError => return add_largest(&mut slots[0], block),
            Stat::Moments(value, power) => {
                return add_moments(moments_mut(slots), block, value, power);
            }
            Stat::Bins => add_bins(slots, block),
            Stat::Actual | Stat::Counts => match block.classes {
                Classes::Flags([truth, predicted]) => {
                    let predicted = if predicted.is_empty() {
                        truth
                    } else {
                        predicted
                    };
                    let cells = vectorized!(count_flags(truth, predicted, weights));
                    add_two_classes(self.stat, slots, cells);
                }
                // A table without room for classes leaves them to the kernel that counts labels.
                Classes::Codes(codes) if self.width > 0 => match (self.stat, weights) {
                    (Stat::Counts, Some(weights)) => count_resampled(slots, codes, weights),
                    _ => self.count(codes, weights, std::iter::repeat(0)),
                },
                Classes::Outcomes(own) => outcomes::add_rows(slots.as_chunks_mut().0, own, weights),
                _ => {}
            },
        }
        true
    }

    /// As [`Self::scatter`], for unweighted rows of two classes that far outnumber the groups.
    /// Whole numbers can be added in any order, so each half of the rows has a small table.
    fn count_in_halves(&mut self, parts: &[&Rows], groups: &[u32]) -> Result<()> {
        let (cells, size) = (self.slots.len() / self.width, parts.len().div_ceil(2));
        let (first, second) = groups.split_at(parts[..size].iter().map(|rows| rows.len).sum());
        let halves = [(&parts[..size], first), (&parts[size..], second)];
        // A place in a table is a group, then a bit for the truth, and perhaps one for the prediction.
        let sides = if self.stat == Stat::Counts { 2 } else { 1 };
        let tallies = parallel::map(halves.into_iter(), |(parts, mut groups)| {
            let (mut tally, mut buffer) =
                (memory::zeroed::<u32>(cells << sides)?, Buffer::default());
            for flags in parts
                .iter()
                .map(|rows| [&rows.flags[0], &rows.flags[sides - 1]])
            {
                for (truth, predicted) in flags[0].chunks(BLOCK).zip(flags[1].chunks(BLOCK)) {
                    let groups = groups.split_off(..truth.len()).unwrap_or_default();
                    let place = |(&group, (&truth, &predicted)): (&u32, (&u8, &u8))| {
                        group << sides | u32::from(truth) << (sides - 1) | u32::from(predicted)
                    };
                    let places = groups.iter().zip(truth.iter().zip(predicted)).map(place);
                    vectorized!(buffer.fill(places))
                        .iter()
                        .for_each(|&at| tally[at as usize] += 1);
                }
            }
            Ok(tally)
        })?;
        for (cell, slots) in self.slots.chunks_mut(self.width).enumerate() {
            let count = |at: usize| {
                f64::from(tallies[0][cell << sides | at] + tallies[1][cell << sides | at])
            };
            let counts = if sides == 2 {
                [0, 1, 2, 3].map(count)
            } else {
                [count(0), 0.0, 0.0, count(1)]
            };
            add_two_classes(self.stat, slots, counts);
        }
        Ok(())
    }

    /// Adds each row to the cell of its group.
    fn scatter(&mut self, rows: &Rows, groups: &[u32], plan: &Plan) {
        const ROWS_AHEAD: usize = 24;
        let (start, width) = (self.slots.as_ptr(), self.width);
        let cells = groups.iter().enumerate().map(move |(row, &group)| {
            if let Some(&later) = groups.get(row + ROWS_AHEAD) {
                memory::prefetch(start.wrapping_add(later as usize * width), 1);
            }
            group as usize
        });
        let weights = plan.schema.weighted.then_some(&rows.weights[..]);
        let weighted = cells
            .clone()
            .zip(0..)
            .map(|(cell, row)| (cell, row, weights.map_or(1.0, |weights| weights[row])));
        let weighted = weighted.filter(|&(.., weight)| weight != 0.0);
        let (slots, output) = (&mut self.slots[..], self.output);
        match self.stat {
            Stat::Rows if plan.schema.has_counts => cells
                .zip(&rows.counts)
                .for_each(|(cell, &count)| slots[cell].count(count)),
            Stat::Rows => cells.for_each(|cell| slots[cell].count(1.0)),
            Stat::Weight => weighted.for_each(|(cell, _, weight)| slots[cell] += weight),
            Stat::Sum(value) => {
                let values = rows.value(value, output, plan);
                weighted.for_each(|(cell, row, weight)| slots[cell] += values[row] * weight);
            }
            Stat::Powers(value) => {
                let values = rows.value(value, output, plan);
                for (cell, row, weight) in weighted {
                    let square = weight * values[row] * values[row];
                    slots[2 * cell] += square;
                    slots[2 * cell + 1] += square * values[row];
                }
            }
            Stat::AnyError | Stat::LargestError => {
                let errors = rows.value(Value::ABSOLUTE_ERROR, output, plan);
                weighted.for_each(|(cell, row, _)| {
                    slots[cell] = largest(slots[cell].value(), errors[row]).into()
                });
            }
            Stat::Moments(value, power) => {
                let (values, moments) = (
                    rows.value(value, output, plan),
                    bytemuck::cast_slice_mut::<_, Moments>(slots),
                );
                let remainders =
                    (value == Value::TRUTH).then(|| rows.value(Value::Remainder, output, plan));
                for (cell, row, weight) in weighted {
                    let remainder = remainders.map_or(0.0, |remainders| remainders[row]);
                    moments[cell].merge(Moments::of_row(values[row], remainder, weight), power);
                }
            }
            Stat::Bins => {
                let scores = rows.value(Value::Score, output, plan);
                for (cell, row, weight) in weighted {
                    let bin = &mut slots
                        [cell * self.width + BIN_SLOTS * usize::from(rows.bins[row] / 2)..];
                    bin[0] += weight;
                    bin[1] += weight * f64::from(rows.bins[row] % 2);
                    bin[2] += weight * scores[row];
                }
            }
            Stat::Actual | Stat::Counts => match rows.classes(0..rows.len) {
                Classes::Flags(flags) => self.count(flags, weights, cells),
                Classes::Codes(codes) => self.count(codes, weights, cells),
                Classes::Outcomes(all) => {
                    let labels = all.len() / rows.len;
                    for (cell, row, weight) in weighted {
                        let counts = slots[cell * width..].as_chunks_mut().0;
                        outcomes::add_row(counts, &all[row * labels..][..labels], weight);
                    }
                }
                Classes::None => {}
            },
        }
    }

    #[inline(always)]
    fn count<T: Copy + Into<u32>>(
        &mut self,
        [truth, predicted]: [&[T]; 2],
        weights: Option<&[f64]>,
        cells: impl Iterator<Item = usize>,
    ) {
        let (slots, width) = (&mut self.slots[..], self.width);
        let class = |code: &T| (*code).into() as usize;
        let rows = cells.map(|cell| cell * width).zip(truth.iter().map(class));
        let pairs = |rows| Iterator::zip(rows, predicted.iter().map(class));
        match (self.stat, weights) {
            (Stat::Actual, None) => rows.for_each(|(start, truth)| slots[start + truth].count(1.0)),
            (Stat::Actual, Some(weights)) => rows
                .zip(weights)
                .for_each(|((start, truth), &weight)| slots[start + truth] += weight),
            (_, None) => pairs(rows).for_each(|((start, truth), predicted)| {
                let is_wrong = truth != predicted;
                slots[start + CLASS_SLOTS * truth + if is_wrong { FN } else { TP }].count(1.0);
                slots[start + CLASS_SLOTS * predicted + FP].count(f64::from(is_wrong));
            }),
            (_, Some(weights)) => {
                pairs(rows)
                    .zip(weights)
                    .for_each(|(((start, truth), predicted), &weight)| {
                        let is_wrong = truth != predicted;
                        let [truth, predicted] =
                            [truth, predicted].map(|class| start + CLASS_SLOTS * class);
                        slots[truth + if is_wrong { FN } else { TP }] += weight;
                        slots[predicted + FP] += weight * f64::from(is_wrong);
                        if weight == 0.0 {
                            slots[truth + OCCURS].count(1.0);
                            slots[predicted + OCCURS].count(1.0);
                        }
                    })
            }
        }
    }

    /// Adds another table's cell, whose classes stand at `classes` here, or in the same places.
    #[inline]
    fn merge(&mut self, cell: usize, theirs: &[Total], classes: Option<&[u32]>) {
        let per_class = self.slots_per_class();
        let ours = &mut self.slots[cell * self.width..][..self.width];
        match (self.stat, per_class.zip(classes)) {
            (Stat::AnyError | Stat::LargestError, _) => {
                ours[0] = largest(ours[0].value(), theirs[0].value()).into()
            }
            (Stat::Moments(_, power), _) => {
                moments_mut(ours).merge(bytemuck::cast_slice(theirs)[0], power)
            }
            (_, Some((slots, classes))) => {
                for (theirs, &class) in theirs.chunks(slots).zip(classes) {
                    let ours = &mut ours[class as usize * slots..];
                    ours.iter_mut()
                        .zip(theirs)
                        .for_each(|(own, other)| *own += *other);
                }
            }
            _ => ours
                .iter_mut()
                .zip(theirs)
                .for_each(|(own, other)| *own += *other),
        }
    }
}

/// A class whose rows were not drawn does not occur, and the last bit of a resample means nothing.
/// So this needs neither the branch nor the exact sums of [`Table::count`].
fn count_resampled(slots: &mut [Total], [truth, predicted]: [&[u32]; 2], weights: &[f64]) {
    /// For so many classes, a row goes to one cell of their matrix and not to two counts.
    const FEW: usize = 16;
    let classes = slots.len() / CLASS_SLOTS;
    let mut add = |truth: usize, predicted: usize, weight: f64| {
        let is_wrong = truth != predicted;
        slots[CLASS_SLOTS * truth + if is_wrong { FN } else { TP }].count(weight);
        slots[CLASS_SLOTS * predicted + FP].count(weight * f64::from(is_wrong));
    };
    if classes > FEW || weights.len() < 2 * classes * classes {
        let rows = truth.iter().zip(predicted).zip(weights);
        return rows
            .for_each(|((&own, &guess), &weight)| add(own as usize, guess as usize, weight));
    }
    let (mut matrix, mut buffer) = ([0.0; FEW * FEW], Buffer::default());
    let cell = |(&own, &guess): (&u32, &u32)| (own * FEW as u32 + guess) as u8;
    let cells = vectorized!(buffer.fill(truth.iter().zip(predicted).map(cell)));
    cells
        .iter()
        .zip(weights)
        .for_each(|(&cell, weight)| matrix[usize::from(cell)] += weight);
    for own in 0..classes {
        (0..classes).for_each(|guess| add(own, guess, matrix[own * FEW + guess]));
    }
}

fn moments_mut(slots: &mut [Total]) -> &mut Moments {
    &mut bytemuck::cast_slice_mut(slots)[0]
}

fn add_largest(slot: &mut Total, block: &Block) -> bool {
    let (mut first, mut second) = (Buffer::default(), Buffer::default());
    let errors = (block.operands)(Value::ABSOLUTE_ERROR).values(&mut first);
    let of_all = largest_of(errors);
    let masked = |error, weight| if weight == 0.0 { 0.0 } else { error };
    let found = block.weights.map_or(of_all, |weights| {
        largest_of(second.fill_pairwise(errors, weights, masked))
    });
    *slot = largest(slot.value(), found).into();
    of_all.is_finite()
}

fn add_moments(moments: &mut Moments, block: &Block, value: Value, power: f64) -> bool {
    let mut buffer = Buffer::default();
    let values = (block.operands)(value).values(&mut buffer);
    let remainders = match value {
        Value::TRUTH => (block.operands)(Value::Remainder).truth,
        _ => &[0.0; BLOCK],
    };
    let found = Moments::of_block(values, remainders, block.weights, power);
    moments.merge(found, power);
    found.deviance.is_finite()
        && (block.weights.is_none() || Operands::given(values).sum(None).is_finite())
}

/// `cells` is the confusion matrix, row by row.
fn add_two_classes(stat: Stat, slots: &mut [Total], [tn, fp, fn_, tp]: [f64; 4]) {
    if stat == Stat::Actual {
        slots[0] += tn + fp;
        slots[1] += fn_ + tp;
        return;
    }
    for (slots, counts) in slots
        .chunks_mut(CLASS_SLOTS)
        .zip([[tn, fn_, fp], [tp, fp, fn_]])
    {
        slots
            .iter_mut()
            .zip(counts)
            .for_each(|(slot, count)| *slot += count);
    }
}

impl Totals {
    pub(super) fn new(stats: &[Stat], plan: &Plan, cells: usize, classes: usize) -> Result<Self> {
        assert!(plan.settings.bins <= MAX_BINS);
        let table = |(output, stat): (usize, Stat)| {
            let width = match stat {
                Stat::Moments(..) => size_of::<Moments>() / size_of::<Total>(),
                Stat::Powers(_) => 2,
                Stat::Bins => BIN_SLOTS * plan.settings.bins,
                Stat::Actual => classes,
                Stat::Counts => CLASS_SLOTS * classes,
                _ => 1,
            };
            memory::zeroed(cells * width).map(|slots| Table {
                stat,
                output,
                width,
                slots,
            })
        };
        let per_output = stats.len();
        let all = (0..per_output * plan.schema.outputs)
            .map(|at| (at / per_output, stats[at % per_output]));
        memory::try_collect(all.map(table)).map(|tables| Self { tables, per_output })
    }

    #[inline]
    pub fn make_room(&mut self, cells: usize, classes: usize) -> Result<()> {
        self.tables
            .iter_mut()
            .try_for_each(|table| table.make_room(cells, classes))
    }

    pub(super) fn clear(&mut self) {
        self.tables
            .iter_mut()
            .for_each(|table| table.slots.fill(Total::default()));
    }

    /// As [`Table::add`].
    #[inline]
    pub(super) fn add(&mut self, output: usize, block: &Block) -> bool {
        self.tables[output * self.per_output..][..self.per_output]
            .iter_mut()
            .fold(true, |is_sound, table| table.add(block) & is_sound)
    }

    /// `parts` follow one another, and `groups` has the group of each of their rows.
    pub(super) fn scatter(&mut self, parts: &[&Rows], groups: &[u32], plan: &Plan) -> Result<()> {
        let max_threads = groups.len() / (16 * BLOCK);
        let scattered = parallel::map_with(self.tables.iter_mut(), max_threads, |(), table| {
            let has_flags = plan.schema.has_binary_scores() && table.slots_per_class().is_some();
            let is_dense = parts.len() > 1 && groups.len() * table.width >= 4 * table.slots.len();
            // Nothing has been added if there is no room for a tally.
            if has_flags
                && is_dense
                && !plan.schema.weighted
                && table.count_in_halves(parts, groups).is_ok()
            {
                return Ok(());
            }
            let mut rest = groups;
            for rows in parts {
                table.scatter(rows, rest.split_off(..rows.len).unwrap_or_default(), plan);
            }
            Ok(())
        });
        scattered.map(drop)
    }

    /// Says how many rows those of the first cell stand for.
    pub(super) fn set_rows(&mut self, rows: f64) {
        let tables = self.tables.iter_mut().filter(|own| own.stat == Stat::Rows);
        tables.for_each(|table| table.slots[0] = rows.into());
    }

    /// Adds the counts of some labels, which stand for `classes`, to the first cell.
    pub(super) fn add_counts(&mut self, counts: &Counts, classes: &[u32]) {
        for table in self
            .tables
            .iter_mut()
            .filter(|table| table.stat == Stat::Counts)
        {
            for (counts, &class) in counts.classes.iter().zip(classes) {
                let slots = &mut table.slots[CLASS_SLOTS * class as usize..];
                slots[TP] += counts.true_positives;
                slots[FP] += counts.false_positives;
                slots[FN] += counts.false_negatives;
                slots[OCCURS].count(1.0);
            }
        }
    }

    /// Adds totals whose cells and classes stand at these places here.
    #[inline]
    pub(super) fn merge(&mut self, other: &Self, cells: &[u32], classes: Option<&[u32]>) {
        for (ours, theirs) in self.tables.iter_mut().zip(&other.tables) {
            for (from, &to) in cells.iter().enumerate() {
                ours.merge(to as usize, theirs.cell(from), classes);
            }
        }
    }

    #[inline]
    pub fn slots(&self, stat: Stat, cell: usize) -> Option<&[Total]> {
        self.slots_of(0, stat, cell)
    }

    #[inline]
    pub fn slots_of(&self, output: usize, stat: Stat, cell: usize) -> Option<&[Total]> {
        let tables = &self.tables[output * self.per_output..][..self.per_output];
        let table = tables.iter().find(|table| table.stat == stat);
        table.map(|table| table.cell(cell))
    }

    /// Of a label of multilabel rows, or zeros if they were not gathered.
    pub fn outcomes(&self, cell: usize, label: usize) -> Outcomes {
        let of_label = |slots: &[Total]| {
            let [tp, fp, fn_, tn] = slots.as_chunks().0[label].map(Total::value);
            Outcomes { tp, fp, fn_, tn }
        };
        self.slots(Stat::Counts, cell)
            .map(of_label)
            .unwrap_or_default()
    }

    /// A class's true positives, false positives and false negatives, and whether it occurs.
    #[inline]
    pub fn counts(&self, cell: usize, class: usize) -> Option<([f64; 3], bool)> {
        let slots = &self.slots(Stat::Counts, cell)?[CLASS_SLOTS * class..][..CLASS_SLOTS];
        let occurs = slots.iter().any(|slot| slot.value() != 0.0);
        Some(([TP, FP, FN].map(|slot| slots[slot].value()), occurs))
    }

    /// The weight of a true class, or zero if that was not gathered.
    #[inline]
    pub fn actual_of(&self, cell: usize, class: usize) -> f64 {
        match self.counts(cell, class) {
            Some(([tp, _, fn_], _)) => tp + fn_,
            None => self
                .slots(Stat::Actual, cell)
                .map_or(0.0, |slots| slots[class].value()),
        }
    }

    #[inline]
    pub(super) fn actual(&self, cell: usize, classes: usize) -> impl Iterator<Item = f64> + Clone {
        (0..classes).map(move |class| self.actual_of(cell, class))
    }

    #[inline]
    pub(super) fn rows(&self, cell: usize, classes: usize) -> f64 {
        let counted = self.slots(Stat::Rows, cell).map(|slots| slots[0].value());
        counted.unwrap_or_else(|| self.actual(cell, classes).sum())
    }

    #[inline]
    pub fn weight(&self, cell: usize, classes: usize) -> f64 {
        let weighed = self.slots(Stat::Weight, cell).map(|slots| slots[0].value());
        weighed.unwrap_or_else(|| self.rows(cell, classes))
    }
}
