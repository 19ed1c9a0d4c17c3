//! Picks out a few steps of a curve: those on a grid, and those that could be the best cutoff.

use super::ByClass;
use super::key::Key;
use super::steps::{Steps, precision};
use crate::column::Buffer;
use crate::simd::vectorized;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Point {
    pub key: i64,
    pub false_positives: f64,
    pub true_positives: f64,
}

impl<K: Key> Steps<'_, K> {
    #[inline(always)]
    fn point(&self, index: usize) -> Point {
        Point {
            key: self.keys[index].wide(),
            false_positives: self.false_positives[index + 1],
            true_positives: self.true_positives[index + 1],
        }
    }
}

/// Divides a curve into cells. It holds the number of cells for each unit of weight of each class.
pub struct Grid(ByClass<f64>);

impl Grid {
    pub fn of_weight(cells: usize, all: ByClass<f64>) -> Self {
        Self([cells as f64 / (all[0] + all[1]); 2])
    }

    pub fn of_length(cells: usize, all: ByClass<f64>) -> Self {
        Self(all.map(|all| {
            if all > 0.0 {
                cells as f64 / 2.0 / all
            } else {
                0.0
            }
        }))
    }

    /// Appends each step that reaches a new cell. With `approach`, also the step before, so that a
    /// long jump is drawn from where it starts.
    pub fn mark<K: Key>(&self, steps: &Steps<K>, approach: bool, points: &mut Vec<Point>) {
        // A step that lands on a boundary has reached it, whatever the rounding.
        const NUDGE: f64 = 1e-12;
        let cell = |index: usize| {
            let position =
                steps.false_positives[index] * self.0[0] + steps.true_positives[index] * self.0[1];
            (position * (1.0 + NUDGE)) as u64
        };
        let (mut reached, end) = (0, steps.keys.len());
        while cell(reached) < cell(end) {
            let (mut low, mut high) = (reached, end);
            while high - low > 1 {
                let middle = low.midpoint(high);
                (low, high) = if cell(middle) > cell(reached) {
                    (low, middle)
                } else {
                    (middle, high)
                };
            }
            if approach && low > reached {
                points.push(steps.point(low - 1));
            }
            points.push(steps.point(high - 1));
            reached = high;
        }
        // The next batch cannot look back, and may open with a jump.
        if approach && reached < end && steps.is_last {
            points.push(steps.point(end - 1));
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Limits {
    pub min_precision: f64,
    pub min_recall: f64,
    pub max_fpr: f64,
}

/// The upper convex hull of the steps within limits. Any metric whose contours are straight or
/// bulge towards the perfect corner is best at one of its vertices: F-beta, Youden's J, MCC, cost.
pub struct Frontier {
    limits: Limits,
    all: ByClass<f64>,
    first: Option<Point>,
    /// Each with the step that follows it, since a cutoff goes between the two.
    vertices: Vec<(Point, Option<Point>)>,
}

impl Frontier {
    pub fn new(limits: Limits, all: ByClass<f64>) -> Self {
        Self {
            limits,
            all,
            first: None,
            vertices: Vec::new(),
        }
    }

    pub fn add<K: Key>(&mut self, steps: &Steps<K>) {
        let len = steps.keys.len();
        if len == 0 {
            return;
        }
        self.first.get_or_insert(steps.point(0));
        if let Some((_, next @ None)) = self.vertices.last_mut() {
            *next = Some(steps.point(0));
        }
        let (fp, tp) = (&steps.false_positives[1..], &steps.true_positives[1..]);
        let (
            Limits {
                min_precision,
                min_recall,
                max_fpr,
            },
            [negatives, positives],
        ) = (self.limits, self.all);
        let mut buffer = Buffer::default();
        let allowed = if min_precision > 0.0 || min_recall > 0.0 || max_fpr < 1.0 {
            vectorized!(buffer.fill_pairwise(fp, tp, |fp, tp| {
                let broken = (precision(fp, tp) < min_precision)
                    | (tp / positives < min_recall)
                    | (fp / negatives > max_fpr);
                !broken
            }))
        } else {
            buffer.fill(std::iter::repeat_n(true, len))
        };
        let (mut spare, unit) = (Buffer::default(), (negatives + positives).recip());
        let candidates = spare.fill(allowed.iter().copied());
        // A step under the chord between two allowed ones is no vertex. Trying a few chords, a
        // vector at a time, leaves few steps for the search below, whose branches are
        // unpredictable.
        vectorized!(
            for reach in [1, 3, 10, 40].into_iter().filter(|reach| 2 * reach < len) {
                let count = len - 2 * reach;
                let [fp, tp] = [fp, tp].map(|all| {
                    [
                        &all[..count],
                        &all[reach..][..count],
                        &all[2 * reach..][..count],
                    ]
                });
                let (before, after) = (&allowed[..count], &allowed[2 * reach..][..count]);
                for (at, candidate) in candidates[reach..][..count].iter_mut().enumerate() {
                    let under = is_clearly_under(
                        [fp[0][at], fp[1][at], fp[2][at]],
                        [tp[0][at], tp[1][at], tp[2][at]],
                        unit,
                    );
                    *candidate &= !(before[at] & after[at] & under);
                }
            }
        );
        for index in memchr::memchr_iter(1, bytemuck::cast_slice(candidates)) {
            let point = steps.point(index);
            while let [.., (a, _), (b, _)] = self.vertices[..]
                && is_under(
                    [a, b, point].map(|p| p.false_positives),
                    [a, b, point].map(|p| p.true_positives),
                    unit,
                )
            {
                self.vertices.pop();
            }
            self.vertices
                .push((point, (index + 1 < len).then(|| steps.point(index + 1))));
        }
    }

    /// The vertices, their successors and the first step, from the highest score down.
    pub fn points(self) -> Vec<Point> {
        let vertices = self
            .vertices
            .into_iter()
            .flat_map(|(vertex, next)| [Some(vertex), next]);
        let mut points: Vec<Point> = [self.first].into_iter().chain(vertices).flatten().collect();
        points.dedup();
        points
    }
}

/// Whether the second of three points is on or below the line through the others. `unit` scales
/// weights so that their products cannot overflow.
#[inline(always)]
fn is_under(fp: [f64; 3], tp: [f64; 3], unit: f64) -> bool {
    let (point, line) = heights(fp, tp, unit);
    point <= line
}

/// As [`is_under`], beyond any rounding. A negligible weight makes two steps coincide, and a test
/// that allowed ties would then let each of them rule out the other.
#[inline(always)]
fn is_clearly_under(fp: [f64; 3], tp: [f64; 3], unit: f64) -> bool {
    const MARGIN: f64 = 1.0 + 1e-12;
    let (point, line) = heights(fp, tp, unit);
    let is_dominated = (fp[1] == fp[2]) & (tp[1] < tp[2]) | (tp[0] == tp[1]) & (fp[0] < fp[1]);
    (point * MARGIN < line) | is_dominated
}

/// How far the second point and the line rise above the first point, in a common unit.
#[inline(always)]
fn heights(fp: [f64; 3], tp: [f64; 3], unit: f64) -> (f64, f64) {
    (
        (tp[1] - tp[0]) * ((fp[2] - fp[0]) * unit),
        (tp[2] - tp[0]) * ((fp[1] - fp[0]) * unit),
    )
}
