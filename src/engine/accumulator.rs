//! Everything gathered so far, and the limits on its growth.

use std::sync::Arc;

use super::disk::Disk;
use super::labels::Labels;
use super::{
    Facts, Keys, Lane, MAX_GROUP_CELLS, MAX_GROUPS, MAX_MATRIX_CLASSES, Mistakes, Plan, Rows,
    Scatter, Totals,
};
use crate::fault::{Fault, Result};
use crate::labels::Pair;
use crate::metrics::Stat;

/// Retained rows are joined into pieces of about this many.
const PIECE_ROWS: usize = 16 * 1024;

#[derive(Clone)]
pub struct Accumulator {
    pub plan: Arc<Plan>,
    pub rows: u64,
    pub labels: Labels,
    /// The dictionaries of group keys: `[a, b, ab, c, abc, ...]` for the columns `a`, `b` and `c`.
    /// Here `ab` numbers the pairs of an `a` and a `b`, and `abc` the pairs of an `ab` and a `c`.
    /// So the last dictionary numbers the groups.
    pub keys: Vec<Keys>,
    /// The keys of the clusters. For queries, it has the names that were hashed, while there is
    /// room.
    pub clusters: Keys,
    pub overall: Totals,
    pub grouped: Totals,
    /// It stays empty for scores of two classes, whose counts give the whole matrix, and when there
    /// are too many classes.
    pub mistakes: Mistakes,
    pub facts: Facts,
    pub scatter: Scatter,
    /// Empty until there are rows, which settle the dtype of the scores.
    pub lanes: Vec<Lane>,
    /// Every row, while they all fit the memory limit.
    pub retained: Option<Vec<Arc<Rows>>>,
    pub(super) disk: Disk,
}

impl Accumulator {
    pub fn new(plan: Arc<Plan>) -> Result<Self> {
        let classes = Labels::default().classes(&plan);
        Ok(Self {
            rows: 0,
            labels: Labels::default(),
            keys: vec![Keys::default(); (2 * plan.schema.key_columns).saturating_sub(1)],
            clusters: Keys::default(),
            overall: Totals::new(&plan.overall, &plan, 1, classes)?,
            grouped: Totals::new(&plan.grouped, &plan, 0, classes)?,
            mistakes: Mistakes::default(),
            facts: Facts::default(),
            scatter: Scatter::default(),
            lanes: Vec::new(),
            retained: plan.settings.retains_rows.then(Vec::new),
            disk: Disk::new(plan.settings.spill_dir.clone().unwrap_or_default()),
            plan,
        })
    }

    pub fn classes(&self) -> usize {
        self.labels.classes(&self.plan)
    }

    pub fn groups(&self) -> usize {
        self.keys.last().map_or(0, Keys::len)
    }

    /// A copy to add up to so many rows to.
    pub fn fork(&mut self, more_rows: usize) -> Result<Self> {
        self.spill_before(more_rows).map(|()| self.clone())
    }

    /// About how many bytes it holds.
    pub fn memory(&self) -> usize {
        let entries = self.lanes.iter().map(|lane| {
            lane.held()
                * lane
                    .dtypes()
                    .iter()
                    .map(|dtype| dtype.size())
                    .sum::<usize>()
        });
        let totals = self
            .overall
            .tables
            .iter()
            .chain(&self.grouped.tables)
            .map(|table| size_of_val(&table.slots[..]));
        let keys = self
            .keys
            .iter()
            .chain([&self.labels.keys])
            .map(Keys::memory);
        entries.chain(totals).chain(keys).sum::<usize>() + size_of_val(&self.mistakes.pairs[..])
    }

    #[inline]
    pub fn make_room_for_totals(&mut self) -> Result<()> {
        let (groups, classes) = (self.groups(), self.classes());
        let bins = if self.plan.grouped.contains(&Stat::Bins) {
            self.plan.settings.bins
        } else {
            1
        };
        let cells = classes.max(bins).max(self.plan.schema.outputs);
        if groups > MAX_GROUPS || groups * cells > MAX_GROUP_CELLS {
            return Err(Fault::TooManyGroups { groups, cells });
        }
        self.overall.make_room(1, classes)?;
        self.grouped.make_room(groups, classes)
    }

    #[inline]
    pub(super) fn make_room_for_mistakes(&mut self, more: usize) -> Result<()> {
        match self.classes() {
            classes @ ..=MAX_MATRIX_CLASSES => self.mistakes.make_room(more, classes),
            _ => Ok(()),
        }
    }

    #[inline]
    pub(super) fn add_mistakes(&mut self, pairs: &[Pair], classes: &[u32]) {
        match self.classes() {
            ..=MAX_MATRIX_CLASSES => self.mistakes.add(pairs, classes),
            _ if self.plan.schema.is_multilabel() => {}
            _ => self.mistakes.give_up(),
        }
    }

    pub fn can_retain(&self, more_rows: u64) -> bool {
        let bytes =
            || (self.rows + more_rows).saturating_mul(self.plan.retained_row_bytes() as u64);
        self.retained.is_some() && bytes() <= self.plan.settings.memory_limit as u64
    }

    pub(super) fn stop_retaining(&mut self) {
        self.retained = None;
    }
}

/// Adds rows to the last piece if that is small and not shared, or else as a new piece.
pub(super) fn retain(pieces: &mut Vec<Arc<Rows>>, rows: Rows) {
    let open = pieces
        .last_mut()
        .and_then(Arc::get_mut)
        .filter(|open| open.len < PIECE_ROWS);
    if open.is_none_or(|open| open.append(&rows).is_err()) {
        pieces.push(Arc::new(rows));
    }
}
