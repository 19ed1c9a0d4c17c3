//! The engine's classes: a plan, an accumulator, and what finishing one gives.

mod accumulator;
mod batch;
mod dicts;
mod disk;
mod finished;
mod finishing;
mod intervals;
mod keys;
mod parts;
mod plan;
mod queries;
mod repeater;
mod resampler;
mod staging;
mod stored_names;

pub use accumulator::Accumulator;
pub use finished::Finished;
pub use intervals::Model;
pub use keys::decode_keys;
pub use plan::{Metric, Plan};
pub use queries::uneven_weights;
pub use repeater::Repeater;
pub use resampler::Resampler;
pub use staging::{stage_merge, stage_rows};
