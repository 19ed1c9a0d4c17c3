//! Whole curves: every step, gathered into arrays.

use std::ops::Range;

use super::buckets::{Buckets, running_totals};
use super::key::{Key, with_key};
use super::steps::{precision, sweep};
use super::{ByClass, Scored};
use crate::column::{Dtype, Element, Owned, with_element};
use crate::fault::Result;
use crate::simd::vectorized;
use crate::{memory, parallel};

/// The fewest points worth handing to another thread.
const TASK_POINTS: usize = 32 * 1024;

/// A point for each distinct score, from the highest down, after a first point at the origin.
pub struct Curve {
    pub false_positives: Vec<f64>,
    pub true_positives: Vec<f64>,
    /// The origin's key means nothing.
    keys: Vec<i64>,
    dtype: Dtype,
}

impl Scored<'_> {
    pub fn curve(&self) -> Result<Curve> {
        with_key!(self, K => curve::<K>(self))
    }
}

/// The points of one bucket, counted from its own top.
struct Stretch {
    points: Range<usize>,
    weights: ByClass<f64>,
}

fn curve<K: Key>(scored: &Scored) -> Result<Curve> {
    let buckets = Buckets::<K>::new(scored)?;
    let room = scored.rows() + 1;
    let mut curve = Curve {
        false_positives: memory::zeroed(room)?,
        true_positives: memory::zeroed(room)?,
        keys: memory::zeroed(room)?,
        dtype: scored.scores.dtype(),
    };
    // Ties are not known in advance, so each bucket gets room for a point a row.
    let sizes = buckets.sizes();
    let stretches = buckets.map(
        curve.cut(&sizes).into_iter(),
        |partitioner, (), (first, keys, [fp, tp])| {
            let (mut len, mut weights) = (0, [0.0; 2]);
            sweep(partitioner, [0.0; 2], &mut |steps| {
                let (start, added) = (len, steps.keys.len());
                len += added;
                let slots = keys[start..len].iter_mut().zip(steps.keys);
                vectorized!(slots.for_each(|(slot, key)| *slot = key.wide()));
                fp[start..len].copy_from_slice(&steps.false_positives[1..]);
                tp[start..len].copy_from_slice(&steps.true_positives[1..]);
                weights = [steps.false_positives[added], steps.true_positives[added]];
            });
            let points = first..first + len;
            Ok(Stretch { points, weights })
        },
    )?;
    curve.join(&stretches)?;
    Ok(curve)
}

type Cut<'a> = (usize, &'a mut [i64], ByClass<&'a mut [f64]>);

impl Curve {
    /// The points after the origin in consecutive pieces, each with its position.
    fn cut(&mut self, sizes: &[usize]) -> Vec<Cut<'_>> {
        let mut keys = &mut self.keys[1..];
        let (mut fp, mut tp) = (
            &mut self.false_positives[1..],
            &mut self.true_positives[1..],
        );
        let mut end = 1;
        let piece = |&size: &usize| {
            end += size;
            let weights = [fp.split_off_mut(..size)?, tp.split_off_mut(..size)?];
            Some((end - size, keys.split_off_mut(..size)?, weights))
        };
        sizes.iter().filter_map(piece).collect()
    }

    /// Closes the gaps that ties left, and counts every stretch from the top of the curve.
    fn join(&mut self, stretches: &[Stretch]) -> Result<()> {
        let sizes: Vec<usize> = stretches
            .iter()
            .map(|stretch| stretch.points.len())
            .collect();
        let len = 1 + sizes.iter().sum::<usize>();
        if stretches.len() > 1 {
            let keys = bytemuck::cast_slice_mut(&mut self.keys);
            let arrays = [keys, &mut self.false_positives, &mut self.true_positives];
            parallel::map(arrays.into_iter(), |array| {
                let mut end = 1;
                for Stretch { points, .. } in stretches {
                    if points.start != end {
                        array.copy_within(points.clone(), end);
                    }
                    end += points.len();
                }
                Ok(())
            })?;
            let above = running_totals([0.0; 2], stretches.iter().map(|own| own.weights));
            let tasks: Vec<_> = self.cut(&sizes).into_iter().zip(above).collect();
            parallel::map(tasks.into_iter(), |((_, _, weights), above)| {
                for (weights, above) in weights.into_iter().zip(above) {
                    vectorized!(weights.iter_mut().for_each(|weight| *weight += above));
                }
                Ok(())
            })?;
        }
        self.truncate(len);
        Ok(())
    }

    fn truncate(&mut self, len: usize) {
        self.keys.truncate(len);
        self.false_positives.truncate(len);
        self.true_positives.truncate(len);
    }

    /// The total weight of each class.
    pub fn weights(&self) -> ByClass<f64> {
        let last = self.keys.len() - 1;
        [self.false_positives[last], self.true_positives[last]]
    }

    /// Drops each point that is reached and left by equal steps, but never the first after the
    /// origin.
    pub fn thin_equal_steps(&mut self) {
        let bends = |[a, b, c]: [f64; 3]| b - a != c - b;
        self.thin(2, |fp, tp| bends(fp) | bends(tp));
    }

    /// Drops each point from `first` on whose neighbours both have its true positives.
    pub fn thin_level_steps(&mut self, first: usize) {
        self.thin(first, |_, [a, b, c]| (a != b) | (b != c));
    }

    /// Keeps the points before `first`, the last, and those that `keep` picks by the weights
    /// before, at and after them.
    #[inline(always)]
    fn thin(&mut self, first: usize, keep: impl Fn([f64; 3], [f64; 3]) -> bool) {
        let len = self.keys.len();
        if len <= first + 1 {
            return;
        }
        let (fp, tp) = (
            &mut self.false_positives[..len],
            &mut self.true_positives[..len],
        );
        let (mut kept, mut before) = (first, [fp[first - 1], tp[first - 1]]);
        for point in first..len - 1 {
            let here = [fp[point], tp[point]];
            let wanted = keep(
                [before[0], here[0], fp[point + 1]],
                [before[1], here[1], tp[point + 1]],
            );
            (fp[kept], tp[kept], self.keys[kept]) = (here[0], here[1], self.keys[point]);
            kept += usize::from(wanted);
            before = here;
        }
        (fp[kept], tp[kept], self.keys[kept]) = (fp[len - 1], tp[len - 1], self.keys[len - 1]);
        self.truncate(kept + 1);
    }

    /// Replaces each point's two weights by a function of them.
    #[inline(always)]
    fn convert(&mut self, formula: impl Fn(f64, f64) -> (f64, f64) + Sync + Copy) -> Result<()> {
        let pieces = self.false_positives.chunks_mut(TASK_POINTS);
        let pieces = pieces.zip(self.true_positives.chunks_mut(TASK_POINTS));
        parallel::map(pieces, |(fp, tp)| {
            vectorized!({
                // With a local copy, the compiler knows that the stores below cannot change it.
                let local = formula;
                for (fp, tp) in fp.iter_mut().zip(tp) {
                    (*fp, *tp) = local(*fp, *tp);
                }
            });
            Ok(())
        })
        .map(drop)
    }

    /// The scores as floats, with infinity at the origin.
    fn float_thresholds(mut keys: Vec<i64>, dtype: Dtype) -> Result<Vec<f64>> {
        parallel::map(keys.chunks_mut(TASK_POINTS), |keys| {
            with_element!(dtype, T => vectorized!(for key in keys {
                *key = T::from_key(*key).float().to_bits() as i64;
            }));
            Ok(())
        })?;
        keys[0] = f64::INFINITY.to_bits() as i64;
        Ok(bytemuck::cast_vec(keys))
    }

    /// False positive rates, true positive rates and thresholds. A class without positive weight
    /// has NaN for its rate.
    pub fn roc(mut self) -> Result<[Vec<f64>; 3]> {
        let [negatives, positives] = self
            .weights()
            .map(|all| if all > 0.0 { all } else { f64::NAN });
        self.convert(move |fp, tp| (fp / negatives, tp / positives))?;
        let thresholds = Self::float_thresholds(self.keys, self.dtype)?;
        Ok([self.false_positives, self.true_positives, thresholds])
    }

    /// Precision and recall by rising threshold, ending with the origin as (1, 0). With no
    /// positives, recall is 1.
    pub fn precision_recall(mut self) -> Result<[Vec<f64>; 2]> {
        let [_, positives] = self.weights();
        self.convert(move |fp, tp| {
            (
                precision(fp, tp),
                if positives == 0.0 {
                    1.0
                } else {
                    tp / positives
                },
            )
        })?;
        (self.false_positives[0], self.true_positives[0]) = (1.0, 0.0);
        reversed([self.false_positives, self.true_positives])
    }

    /// False positive rates, false negative rates and thresholds, by rising threshold: from the
    /// first point that misses no positive to the last that raises no false alarm.
    pub fn detection_errors(mut self) -> Result<[Vec<f64>; 3]> {
        let [negatives, positives] = self.weights();
        let start = self
            .false_positives
            .partition_point(|&fp| fp <= 0.0)
            .saturating_sub(1);
        self.truncate(self.true_positives.partition_point(|&tp| tp < positives) + 1);
        self.convert(move |fp, tp| (fp / negatives, (positives - tp) / positives))?;
        let thresholds = Self::float_thresholds(self.keys, self.dtype)?;
        let mut arrays = reversed([self.false_positives, self.true_positives, thresholds])?;
        arrays
            .iter_mut()
            .for_each(|array| array.truncate(array.len().saturating_sub(start)));
        Ok(arrays)
    }

    /// True negatives, false positives, false negatives and true positives, origin included.
    pub fn confusion(self) -> Result<[Vec<f64>; 4]> {
        let [negatives, positives] = self.weights();
        let rest = |all: f64, counted: &[f64]| {
            let mut rest = memory::zeroed::<f64>(counted.len())?;
            map_into(counted, &mut rest, |counted| all - counted).map(|()| rest)
        };
        let (true_negatives, false_negatives) = (
            rest(negatives, &self.false_positives)?,
            rest(positives, &self.true_positives)?,
        );
        Ok([
            true_negatives,
            self.false_positives,
            false_negatives,
            self.true_positives,
        ])
    }

    /// The distinct scores, in their own dtype, packed into words that may have bytes to spare.
    pub fn scores(&self, rising: bool) -> Result<Vec<u64>> {
        let keys = &self.keys[1..];
        let mut owned = Owned::zeroed("", self.dtype, keys.len())?;
        with_element!(self.dtype, T => {
            let scores = owned.values_mut::<T>();
            map_into(keys, scores, T::from_key)?;
            if rising {
                vectorized!(scores.reverse());
            }
        });
        Ok(owned.into_words())
    }
}

fn map_into<A: Copy + Sync, B: Send>(
    from: &[A],
    into: &mut [B],
    map: impl Fn(A) -> B + Sync,
) -> Result<()> {
    parallel::map(
        from.chunks(TASK_POINTS).zip(into.chunks_mut(TASK_POINTS)),
        |(from, into)| {
            vectorized!(
                from.iter()
                    .zip(into)
                    .for_each(|(&from, into)| *into = map(from))
            );
            Ok(())
        },
    )
    .map(drop)
}

fn reversed<const N: usize>(mut arrays: [Vec<f64>; N]) -> Result<[Vec<f64>; N]> {
    let max_threads = arrays[0].len().div_ceil(TASK_POINTS);
    parallel::map_with(arrays.iter_mut(), max_threads, |(), array| {
        vectorized!(array.reverse());
        Ok(())
    })?;
    Ok(arrays)
}
