//! Ranking within queries.
//!
//! Rows wait in one lane, with the query itself in place of a number from a dictionary, so that
//! nothing is held for a query until all rows are in. They are then brought together and ranked,
//! and from there each query takes the part of a row: in the totals, and in the bootstrap.

mod arrange;
mod identity;
mod intake;
mod scorer;
mod scores;

pub(super) use identity::QueryColumn;
pub use identity::{Identity, identity, number_of};
pub use scorer::Scorer;
pub use scores::{QueryRows, QueryScores};
