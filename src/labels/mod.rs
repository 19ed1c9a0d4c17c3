//! Class labels, and the counts of how predicted labels meet true ones.

mod binary;
mod cell;
mod codebook;
mod counts;
mod indicators;
mod kinds;
mod matches;
mod order;
mod tables;
mod tally;
#[cfg(test)]
mod tests;
mod text;
mod two_classes;

pub use binary::{Binary, two_labels};
pub use codebook::Codebook;
pub use counts::{ClassCounts, Counts, Pair};
pub use indicators::{Dense, Indicators, Sparse};
pub use kinds::{NumberKinds, number_kinds};
pub use order::natural_order;
pub use tally::{Labelled, distinct};
pub use text::{Dictionary, encode_records, recode};
pub use two_classes::count_flags;

/// The fewest rows worth handing to another thread.
const TASK_ROWS: usize = 32 * 1024;
