//! How a plan divides its memory limit: how many rows it may hold, stage and retain.

use super::plan::Source;
use super::{Plan, Task};

/// This many scores are held however low the limit is. With fewer, the bookkeeping would outweigh
/// them.
const MIN_HELD_SCORES: usize = 16 * 1024;
/// A stage of this many rows stays in the last level of cache.
const MAX_STAGED_ROWS: usize = 1 << 20;
/// The figures of queries take at most the memory limit divided by this. Their rows take the rest.
const QUERY_SHARE: usize = 4;

impl Plan {
    /// How many entries fit the memory limit, together with the space to sweep them.
    pub fn max_held_entries(&self, score_bytes: usize) -> usize {
        let weighted = self.has_weighted_lanes();
        let is_grouped = self.schema.key_columns > 0;
        let label_bytes = self.label_dtype(Source::Class(0)).size();
        let stored =
            label_bytes + score_bytes + 8 * usize::from(weighted) + 4 * usize::from(is_grouped);
        if self.schema.task == Task::Queries {
            // A query may be text, and a relevance may be a float, which the rows have yet to show.
            let bytes = 2 * (stored + 16) + 12;
            let limit = self.settings.memory_limit / QUERY_SHARE * (QUERY_SHARE - 1);
            return (limit / bytes).max(MIN_HELD_SCORES);
        }
        // A sweep copies each score as a key. With weights it takes 8 bytes each for the key, the
        // weight and any balanced weight.
        let keys = if weighted || label_bytes > 1 {
            24
        } else {
            score_bytes.max(4)
        };
        // Sorting by group copies the entries again.
        let regrouped = (2 * stored + 12) * usize::from(is_grouped);
        let bytes = stored + keys + regrouped;
        // A tenth of the limit is left for everything else.
        (self.settings.memory_limit / 10 * 9 / bytes).max(MIN_HELD_SCORES)
    }

    pub fn max_held_rows(&self, score_bytes: usize) -> usize {
        /// A stage takes half of the rows that are held, and must get some however wide they are.
        const MIN_ROWS: usize = 64;
        (self.max_held_entries(score_bytes) / self.entries_per_row().max(1)).max(MIN_ROWS)
    }

    /// The most rows to stage at once.
    pub fn max_staged_rows(&self, score_bytes: usize) -> usize {
        if !self.keeps_rows() {
            return usize::MAX;
        }
        let width = match self.schema.several() {
            None if self.has_score_lanes() => self.schema.score_columns(),
            several => several.unwrap_or(1),
        };
        let by_size = (4 * MAX_STAGED_ROWS / width).clamp(1, MAX_STAGED_ROWS);
        by_size.min(self.max_held_rows(score_bytes) / 2)
    }

    /// How much of the memory limit it takes to retain a row and resample it, or to keep a query.
    pub fn retained_row_bytes(&self) -> usize {
        /// Allowances for each row and each of its lane entries, with the copies that a resampler
        /// makes.
        const ROW_BYTES: usize = 56;
        const ENTRY_BYTES: usize = 48;
        /// A query's identity, sizes, weight and group.
        const QUERY_BYTES: usize = 48;
        if self.schema.task == Task::Queries {
            let scopes = 1 + usize::from(self.schema.key_columns > 0);
            return QUERY_SHARE * scopes * (QUERY_BYTES + 8 * self.row_values.len());
        }
        let outcomes = 2 * self.schema.several().unwrap_or(0);
        ROW_BYTES
            + outcomes
            + 16 * self.kept_values().count()
            + ENTRY_BYTES * self.entries_per_row()
    }

    fn entries_per_row(&self) -> usize {
        match self.lanes.contains(&Source::AllClasses) {
            true => self.lanes.len() - 1 + self.width(Source::AllClasses),
            false => self.lanes.len(),
        }
    }
}
