//! The kernels of quickscore: all work that grows with the number of rows.
//!
//! Data flows one way. A [`column::Column`] views the caller's memory, and one pass over columns
//! leaves a summary: [`labels`] counts, [`sums`] of errors, or scores in order ([`ranking`]).
//! Values are checked inside that pass. Only the `python` module knows of Python.

pub mod bootstrap;
pub mod column;
pub mod csv;
pub mod fault;
pub mod groups;
pub mod interrupt;
pub mod labels;
pub mod memory;
pub mod multiclass;
pub mod parallel;
pub mod ranking;
pub mod simd;
pub mod sums;

#[cfg(feature = "python")]
mod python;
#[cfg(test)]
mod testing;
