//! The kernels of quickscore: all work that grows with the number of rows.
//!
//! Data flows one way. A [`column::Column`] views the caller's memory, and one pass over columns
//! leaves a statistic: [`labels`] counts, [`sums`] of errors, or scores in order ([`ranking`]).
//! Values are checked inside that pass, and [`formulas`] turn statistics into numbers. A drop-in
//! function calls one kernel and one formula. The [`engine`] gathers what any of the [`metrics`]
//! need from any number of batches, and what their [`intervals`] need. Only the `python` module
//! knows of Python.

pub mod arrow;
pub mod column;
pub mod csv;
pub mod engine;
pub mod fault;
pub mod formulas;
pub mod groups;
pub mod interrupt;
pub mod intervals;
pub mod labels;
pub mod memory;
pub mod metrics;
pub mod multiclass;
pub mod parallel;
pub mod ranking;
pub mod simd;
pub mod sums;

#[cfg(feature = "python")]
mod python;
#[cfg(test)]
mod testing;
