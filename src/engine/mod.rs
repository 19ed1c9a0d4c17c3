//! The engine: any metrics, from any number of batches, by group, in bounded memory.
//!
//! A [`Plan`] is the union of what some metrics need. An [`Accumulator`] gathers just that, in one
//! pass over each [`Batch`]. Statistics of a fixed size go into totals. Those that take every row
//! in order go into lanes, which spill to disk. Accumulators merge, and finishing one sweeps its
//! lanes and applies the formulas.
//!
//! The engine decides nothing about what the input means. Its caller states the task and the scale
//! of the scores, and says which class each new label is.

mod accumulator;
mod backlog;
mod batch;
mod best_class;
mod bins;
mod budget;
mod cell;
mod class_scores;
mod confusion;
mod counting;
mod disk;
mod exchange;
mod facts;
mod filling;
mod finish;
mod grouping;
mod ignoring;
mod keys;
mod labels;
mod lane;
mod merge;
mod multilabel;
mod outcomes;
mod pass;
mod plan;
mod queries;
mod resample;
mod revisit;
mod rows;
mod scatter;
mod schema;
mod scores;
mod spill;
mod staging;
mod sweeps;
#[cfg(test)]
mod tests;
mod totals;
mod two_classes;

pub use accumulator::Accumulator;
pub use backlog::Backlog;
pub use batch::{Batch, KeyColumn};
pub use bins::MAX_BINS;
pub use confusion::{Confusion, Mistakes};
pub use facts::Facts;
pub use finish::{Arrangement, Finished};
pub use grouping::Objects;
pub use ignoring::Ignored;
pub use keys::{Key, Keys};
pub use lane::{Entries, Field, Fields, Lane};
pub use plan::{Plan, Settings};
pub use queries::{Identity, QueryRows, QueryScores, Scorer, identity, number_of};
pub use resample::Resampler;
pub use revisit::{Cuts, Fits, Visit};
pub use rows::Rows;
pub use scatter::Scatter;
pub use schema::{Schema, ScoreType, Scoring, Task};
pub use staging::Staged;
pub use sweeps::{Job, Swept};
pub use totals::{Table, Totals};

/// Keys and totals never spill, so the number of groups needs a limit of its own.
pub const MAX_GROUPS: usize = 10_000_000;
/// Totals are kept for every class, or every bin, in every group.
pub const MAX_GROUP_CELLS: usize = 25_000_000;
/// The confusion matrix of more classes is not kept, since its size is their square.
pub const MAX_MATRIX_CLASSES: usize = 2000;
