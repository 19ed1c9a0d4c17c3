//! Adds each row to the cell of its group.

use super::table::add_two_classes;
use super::{Table, Totals};
use crate::column::{BLOCK, Buffer};
use crate::engine::bins::BIN_SLOTS;
use crate::engine::rows::Classes;
use crate::engine::{Plan, Rows, outcomes};
use crate::fault::Result;
use crate::metrics::{Stat, Value};
use crate::simd::vectorized;
use crate::sums::{Moments, largest};
use crate::{memory, parallel};

impl Totals {
    /// `parts` follow one another, and `groups` has the group of each of their rows.
    pub(in crate::engine) fn scatter(
        &mut self,
        parts: &[&Rows],
        groups: &[u32],
        plan: &Plan,
    ) -> Result<()> {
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
}

impl Table {
    /// Adds each row to the cell of its group.
    fn scatter(&mut self, rows: &Rows, groups: &[u32], plan: &Plan) {
        /// Many groups do not fit in cache, so a row's cell is prefetched this many rows early.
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

    /// As [`Self::scatter`], for unweighted rows of two classes that far outnumber the groups.
    /// Whole numbers can be added in any order, so each half of the rows has a small table.
    fn count_in_halves(&mut self, parts: &[&Rows], groups: &[u32]) -> Result<()> {
        let (cells, size) = (self.slots.len() / self.width, parts.len().div_ceil(2));
        let (first, second) = groups.split_at(parts[..size].iter().map(|rows| rows.len).sum());
        let halves = [(&parts[..size], first), (&parts[size..], second)];
        // A place in a table is a group, then a bit for the truth, and perhaps one for the
        // prediction.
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
}
