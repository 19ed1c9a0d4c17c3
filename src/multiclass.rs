//! Reduces a matrix with a score for each class to one number a row, which [`crate::sums`] then
//! treats as it does a binary model's score.

use std::ops::Range;

use crate::column::{Buffer, Column, Element, Matrix};
use crate::fault::{Cause, Fault, Result, both};
use crate::labels::Codebook;
use crate::ranking::Key;
use crate::sums::{Domain, lane_sum};
use crate::{memory, parallel};

pub struct ClassScores<'a> {
    pub truth: Column<'a>,
    /// Gives each label's column.
    pub classes: &'a Codebook,
    pub scores: Matrix<'a>,
}

/// The row whose scores add up furthest from one.
#[derive(Clone, Copy, Debug)]
pub struct RowSum {
    pub row: usize,
    pub sum: f64,
}

impl RowSum {
    const PERFECT: Self = Self { row: 0, sum: 1.0 };

    fn worse(self, other: Self) -> Self {
        if (other.sum - 1.0).abs() > (self.sum - 1.0).abs() {
            other
        } else {
            self
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reduction {
    /// The true class's probability.
    Probability,
    /// The squared distance of the probabilities from certainty in the true class.
    SquaredDistance,
    /// How far the true class's score is above the best of the others.
    Margin,
}

impl ClassScores<'_> {
    pub fn reduce(&self, reduction: Reduction) -> Result<(Vec<f64>, RowSum)> {
        let name = self.scores.column(0).name();
        let domain = Domain::PROBABILITY;
        self.each_row(Column::finite_floats, |row, class, scores: &[f64]| {
            if matches!(
                reduction,
                Reduction::Probability | Reduction::SquaredDistance
            ) && !scores
                .iter()
                .fold(true, |all, &score| all & domain.contains(score))
                && let Some(&value) = scores.iter().find(|&&score| !domain.contains(score))
            {
                let cause = Cause::Outside(domain.rule);
                return Err(Fault::Value {
                    argument: name,
                    row,
                    value,
                    cause,
                });
            }
            let value = match reduction {
                Reduction::Probability => scores[class],
                Reduction::SquaredDistance => squared_distance(scores, class),
                Reduction::Margin => margin(scores, class),
            };
            Ok((value, sum(scores, |score| score)))
        })
    }

    /// How many classes come before the true one.
    pub fn ranks(&self) -> Result<(Vec<f64>, RowSum)> {
        self.each_row(Column::keys::<i64>, |_, class, keys: &[i64]| {
            Ok((
                classes_ahead::<i64, i64>(keys, class, Ties::LastWins).into(),
                1.0,
            ))
        })
    }

    /// `reduce` takes a row's number, true class and scores, and gives its value and their sum.
    fn each_row<'a, T: Copy + Default>(
        &'a self,
        convert: impl for<'b> Fn(&'b Column<'a>, Range<usize>, &'b mut Buffer<T>) -> Result<&'b [T]>
        + Sync,
        reduce: impl Fn(usize, usize, &[T]) -> Result<(f64, f64)> + Sync,
    ) -> Result<(Vec<f64>, RowSum)> {
        let width = self.scores.width();
        assert_eq!(self.classes.size(), width);
        let mut values = memory::zeroed(self.scores.rows())?;
        let task_rows = self.scores.tasks().next().map_or(1, |rows| rows.len());
        let sums = parallel::map(
            self.scores.tasks().zip(values.chunks_mut(task_rows)),
            |(rows, values)| {
                let (mut scores, mut buffer, mut worst) =
                    (Vec::new(), Buffer::default(), RowSum::PERFECT);
                let mut values = values.iter_mut();
                for rows in self.scores.batches(rows) {
                    let classes = self.classes.codes(&self.truth, rows.clone(), &mut buffer);
                    let (classes, ()) = both(
                        classes,
                        self.scores.read(rows.clone(), &mut scores, &convert),
                    )?;
                    let rows = rows.zip(classes).zip(scores.chunks_exact(width));
                    for (((row, &class), scores), slot) in rows.zip(&mut values) {
                        let (value, sum) = reduce(row, class as usize, scores)?;
                        (*slot, worst) = (value, worst.worse(RowSum { row, sum }));
                    }
                }
                Ok(worst)
            },
        )?;
        Ok((
            values,
            sums.into_iter().fold(RowSum::PERFECT, RowSum::worse),
        ))
    }
}

/// Which of the classes with equal scores comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ties {
    FirstWins,
    LastWins,
}

/// How many classes come before one, in a row of finite scores whose keys fit in `K`.
#[inline(always)]
pub fn classes_ahead<T: Element, K: Key>(scores: &[T], class: usize, ties: Ties) -> u32 {
    let key = |score: &T| K::truncate(score.key());
    let (own, before, after) = (key(&scores[class]), &scores[..class], &scores[class + 1..]);
    let (winners, losers) = match ties {
        Ties::FirstWins => (before, after),
        Ties::LastWins => (after, before),
    };
    let at_least = winners.iter().map(|score| u32::from(key(score) >= own));
    let above = losers.iter().map(|score| u32::from(key(score) > own));
    at_least.sum::<u32>() + above.sum::<u32>()
}

#[inline(always)]
pub fn squared_distance(probabilities: &[f64], class: usize) -> f64 {
    let (before, after) = (&probabilities[..class], &probabilities[class + 1..]);
    let missed = 1.0 - probabilities[class];
    sum(before, |p| p * p) + sum(after, |p| p * p) + missed * missed
}

#[inline(always)]
pub fn margin(scores: &[f64], class: usize) -> f64 {
    let others = scores[..class].iter().chain(&scores[class + 1..]);
    scores[class] - others.fold(f64::NEG_INFINITY, |best, &score| best.max(score))
}

#[inline(always)]
pub fn sum(values: &[f64], term: impl Fn(f64) -> f64) -> f64 {
    // Lanes take longer to set up than a short row takes to add.
    match values.len() {
        ..64 => values.iter().map(|&value| term(value)).sum(),
        _ => lane_sum(values, values, |value, _| term(value)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;

    #[test]
    fn class_scores_reduce_to_one_number_a_row() {
        for (len, width) in [
            (1, 2),
            (1025, 2),
            (30_000, 3),
            (100, 63),
            (100, 64),
            (40, 2100),
        ] {
            let random = &mut Random::new(width);
            let mut numbers = random.vec(len * width, |r| r.below(9) as f64 / 8.0);
            let labels = random.vec(len, |r| 10 * r.below(width) as i64);
            let classes =
                &Codebook::of((0..width as i64).map(|class| 10 * class).collect()).unwrap();
            let (mut expected, mut worst) = ([const { Vec::new() }; 4], (0, 1.0_f64));
            for (row, scores) in numbers.chunks(width).enumerate() {
                let own = labels[row] as usize / 10;
                let others = || (0..width).filter(|&class| class != own);
                let distances =
                    (0..width).map(|class| (scores[class] - f64::from(class == own)).powi(2));
                let ahead = others().filter(|&class| (scores[class], class) > (scores[own], own));
                expected[0].push(scores[own]);
                expected[1].push(distances.sum());
                expected[2]
                    .push(scores[own] - others().map(|class| scores[class]).fold(0.0, f64::max));
                expected[3].push(ahead.count() as f64);
                let sum: f64 = scores.iter().sum();
                if (sum - 1.0).abs() > (worst.1 - 1.0).abs() {
                    worst = (row, sum);
                }
            }
            let truth = Column::new("truth", &labels);
            each_order("scores", &numbers, width, |scores| {
                let scores = ClassScores {
                    truth,
                    classes,
                    scores,
                };
                let reductions = [
                    Reduction::Probability,
                    Reduction::SquaredDistance,
                    Reduction::Margin,
                ];
                each_level(|| {
                    for (reduction, expected) in reductions.into_iter().zip(&expected) {
                        let (found, sum) = scores.reduce(reduction).unwrap();
                        assert_same(&found, expected, (reduction, width));
                        assert_eq!((sum.row, sum.sum), worst);
                    }
                    assert_same(&scores.ranks().unwrap().0, &expected[3], width);
                });
            });
            (numbers[len / 2 * width + 1], numbers[len * width - 1]) = (1.5, 1.5);
            let scores = ClassScores {
                truth,
                classes,
                scores: Matrix::new("scores", &numbers, width),
            };
            let outside = Cause::Outside(Domain::PROBABILITY.rule);
            assert_eq!(
                fault(scores.reduce(Reduction::Probability)),
                ("scores", len / 2, outside)
            );
            assert!(scores.reduce(Reduction::Margin).is_ok());
        }
    }
}
