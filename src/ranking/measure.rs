//! One number for how well some scores rank two classes.

use super::key::{Key, extremes, with_key};
use super::partitioner::Partitioner;
use super::{Area, ByClass, Scored};
use crate::fault::Result;
use crate::simd::vectorized;
use crate::{memory, parallel};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Measure {
    /// The mean true positive rate over false positive rates up to this one.
    RocAuc {
        max_fpr: f64,
    },
    AveragePrecision,
    /// The share of pairs in which the positive does not score higher. Unweighted.
    Misranked,
    /// How many rows score at least as high as the lowest positive. Unweighted.
    Coverage,
}

#[derive(Clone, Copy, Debug)]
pub struct Measured {
    /// NaN if a class that the measure needs has no weight.
    pub value: f64,
    pub weights: ByClass<f64>,
    /// Whether negative weights made the false positive rate fall somewhere.
    pub turns_back: bool,
}

impl Scored<'_> {
    /// Measures how the labels of one multilabel row are ranked. If all are true or none is, no
    /// order could be better.
    pub fn measure_labels(&self, measure: Measure) -> Result<f64> {
        let Measured { value, weights, .. } = self.measure(measure)?;
        Ok(match measure {
            Measure::Misranked if weights.contains(&0.0) => 0.0,
            Measure::AveragePrecision if weights.contains(&0.0) => 1.0,
            _ => value,
        })
    }

    pub fn measure(&self, measure: Measure) -> Result<Measured> {
        let area = |area| {
            let (share, weights) = self.area(area)?;
            Ok(Measured {
                value: share.value(),
                weights,
                turns_back: share.turns_back,
            })
        };
        let counted = |value, rows: ByClass<u64>| {
            let weights = rows.map(|rows| rows as f64);
            Measured {
                value,
                weights,
                turns_back: false,
            }
        };
        match measure {
            Measure::RocAuc { max_fpr: 1.0 } if self.weights.is_none() => self
                .pairs()
                .map(|pairs| counted(pairs.roc_auc(), pairs.rows)),
            Measure::RocAuc { max_fpr } => area(Area::Roc { max_fpr }),
            Measure::AveragePrecision => area(Area::Precision),
            Measure::Misranked => self
                .pairs()
                .map(|pairs| counted(pairs.misranked(), pairs.rows)),
            Measure::Coverage => with_key!(self, K => {
                let mut partitioner = Partitioner::<K>::default();
                partitioner.read(self)?;
                Ok(counted(vectorized!(coverage(&partitioner)) as f64, partitioner.rows().map(|rows| rows as u64)))
            }),
        }
    }
}

#[inline(always)]
fn coverage<K: Key>(partitioner: &Partitioner<K>) -> usize {
    let [negatives, positives] = partitioner.sides();
    let (lowest, _) = extremes(positives.keys().iter().copied());
    let reached = negatives
        .keys()
        .iter()
        .filter(|&&key| key >= lowest)
        .count();
    if positives.len == 0 {
        0
    } else {
        positives.len + reached
    }
}

/// Runs `work` on each of `count` series of `len` rows. Short series share out the threads; long
/// ones each use them all in turn, so that only one holds scratch memory.
pub fn each_series<S: Default, T: Send>(
    count: usize,
    len: usize,
    work: impl Fn(&mut S, usize) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    /// The fewest rows worth handing to another thread.
    const TASK_ROWS: usize = 8 * 1024;
    /// A series of this many rows can keep all threads busy by itself.
    const LONG: usize = 512 * 1024;
    let tasks = parallel::pieces(count, TASK_ROWS.div_ceil(len.max(1)));
    let max_threads = if len < LONG { usize::MAX } else { 1 };
    let parts = parallel::map_with(tasks, max_threads, |scratch, series| {
        memory::try_collect(series.map(|index| work(scratch, index)))
    })?;
    memory::concat(parts)
}
