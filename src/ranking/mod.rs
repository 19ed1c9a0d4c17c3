//! Scores ordered by class: the summary behind ROC curves and their relatives.
//!
//! Nothing here sorts a whole array. Scores become integer [`key`]s. A large input is dealt into
//! [`buckets`] by range, at [`splitters`] drawn from a sample. Each bucket, or a small input as it
//! is, goes into a [`partitioner`], which divides both classes around the same pivots. The parts
//! that it leaves are called leaves. A [`rank_table`] counts the [`pairs`] of a leaf that are in
//! the right order, or a [`leaf_sort`] orders the leaf to give the [`steps`] of the curve.

mod areas;
mod buckets;
mod cells;
mod curve;
mod curve_points;
mod gain;
mod histogram;
mod influence;
mod key;
mod leaf_sort;
mod measure;
mod one_vs_one;
mod order;
mod pairs;
mod partition;
mod partitioner;
mod placements;
mod quantile;
mod query;
mod ranges;
mod rank;
mod rank_table;
mod rare;
mod reweighted;
mod scored;
mod series;
mod shortlist;
mod splitters;
mod stats;
mod steps;
mod sweep;
#[cfg(test)]
mod tests;
mod values;

pub use areas::{Area, Share};
pub use curve::Curve;
pub use curve_points::{Limits, Point};
pub use gain::{Discounts, Scratch as GainScratch};
pub use influence::Influence;
pub use measure::{Measure, Measured, each_series};
pub use order::Ranked;
pub use pairs::Pairs;
pub use placements::{Curves, gap_sums, placements};
pub use quantile::{error_quantile, quantile};
pub use query::{Ranker, Relevant, gain_of};
pub use ranges::{EdgeWeights, ScoreCuts, split};
pub use reweighted::{Presorted, PresortedScratch};
pub use scored::Scored;
pub use series::sweep_series;
pub use stats::{RankOffset, RankRequest, RankStats};
pub use sweep::CurvePoints;
pub use values::{QuantileRequest, ValueStats};

pub(crate) use key::{Key, draw, extremes, scramble};

/// One value for each class, negatives first.
pub type ByClass<T> = [T; 2];
