//! Further passes over the scores of two classes, for what needs the result of an earlier one: the
//! rows between cuts that a sweep has found, and each step of a fit. Their sums add up over any
//! parts of the rows, so a cluster needs no exchange for them.

use std::ops::Range;

use super::{Accumulator, Arrangement, Entries, Objects, Plan, ScoreType, Scoring};
use crate::column::{BLOCK, Buffer, Column, blocks};
use crate::fault::{Cause, Result};
use crate::formulas::{Coefficient, Fit, FitSums, Line, Residuals};
use crate::simd::vectorized;
use crate::sums::{Total, ln_ratio, sigmoid};
use crate::{memory, parallel};

/// The fewest rows worth handing to another thread.
const TASK_ROWS: usize = 64 * BLOCK;

/// The key of the lowest score of each bin but the last, from the highest bin down. There is one
/// such list for each cell, or one that all cells share.
pub struct Cuts {
    pub keys: Vec<i64>,
    pub bins: usize,
}

impl Cuts {
    #[inline(always)]
    pub(super) fn bin(&self, cell: usize, key: i64) -> usize {
        let (width, is_shared) = (self.bins - 1, self.keys.len() < self.bins);
        let own = &self.keys[if is_shared { 0 } else { cell * width }..][..width];
        own.partition_point(|&cut| cut > key)
    }
}

pub enum Visit {
    /// Gives the weight of each bin, that of its positives, and that expected of them.
    Tally(Cuts),
    /// Gives the [`FitSums`] of each cell's intercept and slope, unless those are NaN.
    Fit(Vec<[f64; 2]>),
}

/// For all rows and for each group, and then for each [`Line`]: the coefficient of every cell.
pub type Fits = [[Vec<Coefficient>; 2]; 2];

impl Visit {
    fn width(&self) -> usize {
        match self {
            Self::Tally(cuts) => 3 * cuts.bins,
            Self::Fit(_) => size_of::<FitSums>() / size_of::<f64>(),
        }
    }

    fn suits(&self, cells: usize) -> bool {
        match self {
            Self::Tally(cuts) => [1, cells]
                .map(|rows| rows * (cuts.bins - 1))
                .contains(&cuts.keys.len()),
            Self::Fit(lines) => lines.len() == cells,
        }
    }

    fn add(&self, scoring: Scoring, entries: Entries, rows: Range<usize>, sums: &mut [f64]) {
        let [mut truth, mut weights, mut converted, mut fitted] = Default::default();
        let mut cells = [0_u32; BLOCK];
        let cells = &mut cells[..rows.len()];
        entries
            .groups
            .inspect(|groups| groups.copy_to(rows.start, cells));
        if matches!(self, Self::Fit(lines) if cells.iter().all(|&cell| lines[cell as usize][0].is_nan()))
        {
            return;
        }
        let truth = entries.labels.floats(rows.clone(), &mut truth);
        let weights = match &entries.weights {
            Some(column) => column.floats(rows.clone(), &mut weights),
            None => &[1.0; BLOCK][..rows.len()],
        };
        match self {
            Self::Tally(cuts) => {
                let chances = probabilities(scoring, &entries.scores, rows.clone(), &mut converted);
                let bins = sums.as_chunks_mut::<3>().0;
                for (at, row) in rows.enumerate() {
                    let (cell, weight) = (cells[at] as usize, weights[at]);
                    let bin = &mut bins[cell * cuts.bins + cuts.bin(cell, entries.scores.key(row))];
                    *bin = [
                        bin[0] + weight,
                        bin[1] + weight * truth[at],
                        bin[2] + weight * chances[at],
                    ];
                }
            }
            Self::Fit(lines) => {
                let log_odds = log_odds(scoring, &entries.scores, rows, &mut converted);
                let on_line = |(&cell, x): (&u32, &f64)| {
                    lines[cell as usize][0] + lines[cell as usize][1] * x
                };
                let fitted = Buffer::fill(&mut fitted, cells.iter().zip(log_odds).map(on_line));
                let mut space = Default::default();
                let residuals = Residuals::new([truth, log_odds, weights], fitted, &mut space);
                match bytemuck::cast_slice_mut::<_, FitSums>(sums) {
                    [all] => *all += residuals.sums(),
                    each => (0..cells.len())
                        .for_each(|at| each[cells[at] as usize] += residuals.of_row(at)),
                }
            }
        }
    }
}

/// The probability of being positive, for a block of a lane's scores.
fn probabilities<'a>(
    scoring: Scoring,
    scores: &Column,
    rows: Range<usize>,
    into: &'a mut Buffer<f64>,
) -> &'a [f64] {
    let mut buffer = Buffer::default();
    let scores = scores.floats(rows, &mut buffer);
    // Where low scores mean positive, the lane holds them negated.
    let offset = f64::from(scoring.low_is_positive);
    match scoring.score_type {
        ScoreType::Logit => vectorized!(into.fill_pairwise(
            scores,
            scores,
            #[inline(always)]
            |score, _| sigmoid(score)
        )),
        _ => vectorized!(into.fill(scores.iter().map(|score| offset + score))),
    }
}

/// The log odds of being positive. Probabilities of 0 and 1 are clipped, as for the log loss.
pub(super) fn log_odds<'a>(
    scoring: Scoring,
    scores: &Column,
    rows: Range<usize>,
    into: &'a mut Buffer<f64>,
) -> &'a [f64] {
    let mut buffer = Buffer::default();
    let (least, scores) = (scores.dtype().epsilon(), scores.floats(rows, &mut buffer));
    let sign = if scoring.low_is_positive { -1.0 } else { 1.0 };
    match scoring.score_type {
        ScoreType::Logit => into.fill(scores.iter().copied()),
        _ => vectorized!(into.fill_pairwise(
            scores,
            scores,
            #[inline(always)]
            |score, _| {
                let given = (sign * score).max(least).min(1.0 - least);
                sign * ln_ratio(given, 1.0 - given)
            }
        )),
    }
}

impl Accumulator {
    /// The sums of every cell in turn. Given a `whole`, the cells are its groups.
    pub fn revisit(
        &self,
        by_group: bool,
        visit: &Visit,
        whole: Option<(&Self, Objects)>,
    ) -> Result<Vec<f64>> {
        let cells = whole.map_or(self, |(whole, _)| whole).totals(by_group).1;
        let width = cells * visit.width();
        let mut totals = memory::zeroed::<Total>(width)?;
        let mut add = |entries: Entries| {
            let is_suited = self.plan.schema.has_binary_scores() && visit.suits(cells);
            let Some(scoring) = self.plan.schema.scoring.filter(|_| is_suited) else {
                return Err(entries.scores.fault(
                    0,
                    Cause::Outside("for two classes, with a line or cuts for each group"),
                ));
            };
            let entries = Entries {
                groups: entries.groups.filter(|_| by_group),
                ..entries
            };
            // The sums of a task must stay small beside its rows.
            let tasks = parallel::ranges(0..entries.len(), TASK_ROWS.max(8 * width));
            let parts = parallel::map(tasks, |rows| {
                let mut sums = memory::zeroed(width)?;
                blocks(rows).for_each(|rows| visit.add(scoring, entries, rows, &mut sums));
                Ok(sums)
            })?;
            for sums in parts {
                totals
                    .iter_mut()
                    .zip(sums)
                    .for_each(|(total, sum)| *total += sum);
            }
            Ok(())
        };
        match (self.lanes.first(), whole) {
            (None, _) => {}
            (Some(lane), None) => lane.each_part(self.max_held(0), add)?,
            (Some(_), Some((whole, objects))) => {
                self.with_regrouped(0, &self.places_in(whole, objects, by_group)?, &mut add)?
            }
        }
        memory::collect(totals.into_iter().map(Total::value))
    }

    /// Fits the lines that some metrics need. `revisit` makes a pass over all rows, wherever they
    /// are.
    pub fn fits<E: From<crate::fault::Fault>>(
        &self,
        arrangement: &Arrangement,
        mut revisit: impl FnMut(bool, Vec<[f64; 2]>) -> std::result::Result<Vec<f64>, E>,
    ) -> std::result::Result<Fits, E> {
        let mut found = Fits::default();
        for line in arrangement.lines(&self.plan) {
            for by_group in [false, true] {
                let mut fits =
                    memory::collect((0..self.totals(by_group).1).map(|_| Fit::new(line)))?;
                while fits.iter().any(|fit| fit.found.is_none()) {
                    let trial = |fit: &Fit| fit.found.map_or(fit.trial, |_| [f64::NAN; 2]);
                    let sums = revisit(by_group, memory::collect(fits.iter().map(trial))?)?;
                    let sums = bytemuck::cast_slice::<_, FitSums>(&sums);
                    let open = fits
                        .iter_mut()
                        .enumerate()
                        .filter(|(_, fit)| fit.found.is_none());
                    open.for_each(|(cell, fit)| {
                        fit.step(&sums.get(cell).copied().unwrap_or_default())
                    });
                }
                let coefficients = fits.iter().map(|fit| fit.found.unwrap_or_default());
                found[usize::from(by_group)][line as usize] = memory::collect(coefficients)?;
            }
        }
        Ok(found)
    }
}

impl Arrangement {
    pub(super) fn lines(&self, plan: &Plan) -> impl Iterator<Item = Line> {
        self.metrics
            .iter()
            .filter_map(|&index| plan.metrics[index].line())
    }
}
