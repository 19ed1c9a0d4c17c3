//! The engine's classes: a plan, an accumulator, and what finishing one gives.

mod accumulator;
mod batch;
mod finished;
mod keys;
mod parts;
mod plan;

pub use accumulator::{Accumulator, Repeater, merge_all, update_all};
pub use finished::{Finished, Resampler};
pub use keys::decode_keys;
pub use plan::{Metric, Plan};
